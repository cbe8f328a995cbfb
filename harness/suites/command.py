"""Run one command in its own process group, and get its results."""

from __future__ import annotations

import os
import time

from harness import files, runners
from harness.errors import HarnessError
from harness.model.events import CommandEnded, CommandRunning, CommandStarted
from harness.model.suite_run import BAD_REPORT, CANNOT_START, EXITED, TIMED_OUT, CommandResult
from harness.process import Group
from harness.suites.request import SuiteRequest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection

    from harness.model.events import Listener

ARTIFACTS = "HARNESS_ARTIFACTS"


class Clock:
    """Tells a listener that a command has started, how long it has run, and that it has ended."""

    def __init__(self, listener: Listener, command: str, suite: str = "") -> None:
        self._listener, self._command, self._suite = listener, command, suite
        self._began, self._told = time.monotonic(), 0

    def __enter__(self) -> Clock:
        self._listener(CommandStarted(self._command, self._suite))
        return self

    def tick(self) -> None:
        if (seconds := time.monotonic() - self._began) >= self._told + 1:
            self._told = int(seconds)
            self._listener(CommandRunning(self._command, self._suite, seconds))

    def __exit__(self, *failure: object) -> None:
        self._listener(CommandEnded(self._command, self._suite, time.monotonic() - self._began))


def execute(
    command: str, folder: str, env: dict[str, str], output: str, timeout: float, clock: Clock | None = None
) -> CommandResult:
    deadline = time.monotonic() + timeout
    with Group(command, folder, env, output) as group:
        while (code := group.wait(min(1, deadline - time.monotonic()))) is None:
            if time.monotonic() >= deadline:
                return CommandResult(TIMED_OUT, output, cause=f"{timeout:g} s")
            if clock:
                clock.tick()
    return CommandResult(CANNOT_START if code in (126, 127) else EXITED, output, code)


class TestCommand:
    """A suite, or a feature's `verify`. Each run of it has a folder, whose name starts with `place`."""

    def __init__(self, request: SuiteRequest, command: str, env: dict[str, str], place: str) -> None:
        self.request = request
        self.command = command
        self.suite = request.config.suite_of(command)
        self._env = env
        self._place = place
        self._runs = 0

    def run(
        self, listener: Listener, tests: list[str] | None, also_ignored: Collection[str] = ()
    ) -> CommandResult:
        request, suite = self.request, self.suite
        scratch = f"{self._place}-again-{self._runs}" if self._runs else self._place
        self._runs += 1
        os.makedirs(artifacts := os.path.join(scratch, "artifacts"))
        run, folder = (suite.run, os.path.join(request.folder, suite.dir)) if suite else (self.command, None)
        ignored = [*request.config.ignore_tests, *also_ignored]
        env = {**self._env, ARTIFACTS: artifacts}
        wiring = runners.wire(run, request.folder, scratch, env, tests, ignored, folder)
        # A shell goes by the last line alone. `test` is as it was in the first release.
        stops = "set -e; " if suite and "\n" in run and not request.config.test else ""
        timeout = suite.timeout if suite else request.config.timeout
        # Two checkouts cannot both have a server on the port that the project's config names.
        lock = files.Lock(os.path.join(request.shared, "port.lock"))
        with Clock(listener, run, suite.name if suite and not request.config.test else "") as clock:
            while wiring.has_fixed_port and request.shared and not lock.acquire(wait=False):
                time.sleep(0.5)
                clock.tick()
            try:
                where = folder or request.folder
                result = execute(stops + wiring.command, where, wiring.env, f"{scratch}.log", timeout, clock)
            finally:
                lock.release()
        return _with_report(result, wiring, artifacts)


def _with_report(result: CommandResult, wiring: runners.Wiring, artifacts: str) -> CommandResult:
    try:
        report = wiring.read(result.output) if result.ending == EXITED else None
    except HarnessError as error:
        return CommandResult(BAD_REPORT, result.output, cause=error.message)
    if report is not None:
        result.outcomes, result.former_ids = report.outcomes, report.former_ids
        result.flaky, result.complete, result.pictures = report.flaky, report.complete, report.pictures
        result.missing = sorted(report.missing)
        result.failures_explain_exit = wiring.failures_explain(report, result.exit_code)
        result.exit_code = 0 if report.nothing_found else result.exit_code
    written = [os.path.join(folder, name) for folder, _, names in os.walk(artifacts) for name in names]
    if written:
        result.pictures[""] = sorted(written)
    return result
