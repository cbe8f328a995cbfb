"""Run a project's commands in one place: its suites, its `verify` commands, their servers and `init.sh`."""

from __future__ import annotations

import itertools
import os
import time
from collections.abc import Callable, Collection

from harness import files
from harness.errors import HarnessError
from harness.git.repo import Repo
from harness.model import paths, suite_run
from harness.model.events import CommandEnded, CommandRunning, CommandStarted, Listener
from harness.model.settings import DONE
from harness.model.suite_run import EXITED, FAILED, PASSED, SKIPPED, CommandResult, SuiteRun
from harness.process import Group
from harness.suites import environment, logs, runners
from harness.suites.environment import Place
from harness.suites.fence import Enclosure
from harness.suites.request import SuiteRequest
from harness.suites.runners.wiring import Wiring

_LONGEST_LOG_TO_MEND = 16 << 20
_PROBE_STUCK = "its runner got stuck in the harness's probe"
# A real flake may well strike in one of these too.
_WHOLE_RUNS = 2
# Of the timeout, for a suite that hung and runs again with no probe. Mostly the hang is the project's own.
_SHARE_AFTER_A_HANG = 0.2


def run(request: SuiteRequest, place: Place, room: str = "") -> SuiteRun:
    """The folder `room` is for a fence. The output stays among the clone's logs."""
    runs = place.repo.state("runs")
    found = Commands(request, place, new_log_folder(runs), room, place.repo.listener).run()
    logs.prune_runs(runs)
    return found


def run_init_script(repo: Repo, timeout: float) -> CommandResult:
    script, runs = f"./{paths.INIT_SCRIPT}", repo.state("runs")
    command = script if os.access(repo.path(script), os.X_OK) else f"sh {script}"
    output, env = os.path.join(new_log_folder(runs), "init.log"), environment.for_project(repo.root)
    with Clock(repo.listener, command) as clock:
        result = execute(command, repo.root, env, output, timeout, clock.tick)
    if not result.succeeded:
        result.excerpt = _excerpt(output)
    logs.prune_runs(runs)
    return result


def new_log_folder(runs: str) -> str:
    folder = os.path.join(runs, f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(3).hex()}")
    os.makedirs(folder)
    return folder


def _excerpt(output: str) -> list[str]:
    return [f"| {line}" for line in logs.excerpt(output)]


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
    command: str,
    folder: str,
    env: dict[str, str],
    output: str,
    timeout: float,
    look: Callable[[], CommandResult | None] = lambda: None,
    start: Callable[[str, str, dict[str, str], str], Group] = Group,
) -> CommandResult:
    """`look` is called ten times a second, and ends the command by giving a result."""
    deadline = time.monotonic() + timeout
    with start(command, folder, env, output) as group:
        while (code := group.wait(min(0.1, deadline - time.monotonic()))) is None:
            if time.monotonic() >= deadline:
                return CommandResult(suite_run.TIMED_OUT, output, cause=f"{timeout:g} s")
            if result := look():
                return result
    return CommandResult(suite_run.CANNOT_START if code in (126, 127) else EXITED, output, code)


class Commands:
    """Those of one request, each once and in order. Their output goes to the folder `outputs`."""

    def __init__(
        self, request: SuiteRequest, place: Place, outputs: str, room: str, listener: Listener
    ) -> None:
        self.request, self.config, self.place = request, request.config, place
        self.outputs, self.listener = outputs, listener
        self._fence = request.fence and Enclosure(request.fence, place.folder, room, place.repo.root)
        self._start = self._fence.start if self._fence else Group
        self._results: dict[str, CommandResult] = {}

    def run(self) -> SuiteRun:
        began, strays = time.monotonic(), f"{self.outputs}/strays"
        env = self.place.environment(["", *(suite.dir for suite in self.config.suites)], strays)
        env["HARNESS_PROBE_BAILS"] = "1" if self.request.bails else ""
        try:
            self._run_all((self._fence.environment(env) if self._fence else env) | self.request.variables)
        finally:
            if self._fence:
                self._fence.close()
        found = SuiteRun(self._results, seconds=time.monotonic() - began)
        found.peak_memory = self._fence.peak if self._fence else 0
        loaded = files.text(strays).replace(f"{self.place.folder}/", "")
        found.strays = list(dict.fromkeys(loaded.splitlines()))
        for path in self.request.outputs:
            if not os.path.exists(output := os.path.join(self.place.folder, path)):
                found.missing.append(path)
            elif os.path.isfile(output) and not os.path.getsize(output):
                found.empty.append(path)
        return found

    def _run_all(self, env: dict[str, str]) -> None:
        if self.request.commands and all(self._build(one, env) for one in self.request.builds):
            # Neighbours that have the same `serve` share one server.
            for (serve, inner), commands in itertools.groupby(self.request.commands, self._server_of):
                self._serve(serve, inner, list(commands), env)
        here, real = os.fsencode(self.place.folder), os.fsencode(self.place.repo.root)
        for result in self._results.values():
            if result.output and not _is_plain_pass(result):
                # Whoever follows a traceback must not end up mending the checkout.
                if here != real and os.path.getsize(result.output) < _LONGEST_LOG_TO_MEND:
                    files.write(result.output, (files.read(result.output) or b"").replace(here, real))
                result.excerpt = _excerpt(result.output)

    def execute(self, wiring: Wiring, timeout: float, clock: Clock) -> CommandResult:
        output, limit = f"{wiring.scratch}.log", self.request.time_limit(timeout)

        def look() -> CommandResult | None:
            clock.tick()
            if self._fence and (cap := self._fence.passed_cap()):
                return CommandResult(suite_run.OUT_OF_MEMORY, output, cause=f"{cap >> 20} MB")
            if wiring.is_probe_stuck():
                return CommandResult(suite_run.NO_BUILD, output, cause=_PROBE_STUCK)
            return None

        # Two checkouts cannot both have a server on the port that the project's config names.
        lock = files.Lock(self.place.repo.shared_state("port.lock"))
        while wiring.has_fixed_port and not lock.acquire(wait=False):
            time.sleep(0.5)
            clock.tick()
        try:
            return execute(wiring.command, wiring.folder, wiring.env, output, limit, look, self._start)
        finally:
            lock.release()

    def _build(self, command: str, env: dict[str, str]) -> bool:
        """No runner is wired for it."""
        plain = Wiring(command, self.place.folder, self.place.folder, f"{self.outputs}/build", env)
        with Clock(self.listener, command) as clock:
            result = self.execute(plain, self.config.timeout, clock)
        if not result.succeeded:
            unbuilt = CommandResult(suite_run.NO_BUILD, result.output, cause=f"`{command}` {result.problem}")
            self._results[self.request.commands[0]] = unbuilt
        return result.succeeded

    def _server_of(self, command: str) -> tuple[str, str]:
        suite = self.config.suite_of(command)
        return (suite.serve, suite.serve_dir) if suite else (self.config.serve, "")

    def _gives_up(self, command: str) -> bool:
        suite = self.config.suite_of(command)
        may_wait = self.request.gives_up and suite is not None and suite.when == DONE
        return may_wait and any(map(self.request.has_failed, self._results.values()))

    def _serve(self, serve: str, inner: str, commands: list[str], env: dict[str, str]) -> None:
        if not serve or self._gives_up(commands[0]):
            self._test_all(commands, env)
            return
        place, port = self.place, environment.free_port()
        output = f"{self.outputs}/serve{len(self._results) or ''}.log"
        env = env | {"HARNESS_PORT": str(port), "PORT": str(port)}
        own = place.within(env, inner) if inner else env
        patience = self.request.time_limit(self.config.serve_timeout)
        with self._start(place.moved(serve), os.path.join(place.folder, inner), own, output) as server:
            with Clock(self.listener, serve, "serve") as clock:
                problem = _await_port(server, port, patience, clock)
            if problem:
                self._results[commands[0]] = CommandResult(suite_run.NO_SERVER, output, cause=problem)
            else:
                self._test_all(commands, env)

    def _test_all(self, commands: list[str], env: dict[str, str]) -> None:
        for command in commands:
            if not self._gives_up(command):
                self._results[command] = _Tests(self, command, env).result()


def _is_plain_pass(result: CommandResult) -> bool:
    has_only_passes = result.outcomes is None or bool(result.tests(PASSED) and not result.tests(FAILED))
    return result.succeeded and has_only_passes


def _await_port(server: Group, port: int, seconds: float, clock: Clock) -> str:
    """Empty once the server listens; else what went wrong. It may put itself in the background."""
    deadline = time.monotonic() + seconds
    while not environment.is_listening(port):
        if server.wait(0):
            return f"failed (exit {server.code}) before it listened on $HARNESS_PORT"
        if time.monotonic() > deadline:
            return f"did not listen on $HARNESS_PORT within {seconds:g} s"
        clock.tick()
        time.sleep(0.02)
    return ""


class _Tests:
    """A suite, or a feature's `verify`, which may take several runs."""

    def __init__(self, commands: Commands, command: str, env: dict[str, str]) -> None:
        self._commands, self._request, self._command = commands, commands.request, command
        self._suite = suite = commands.config.suite_of(command)
        self._written, self._inner = (suite.run, suite.dir) if suite else (command, "")
        self._name = suite.name if suite and not commands.config.test else ""
        self._folder = os.path.join(commands.place.folder, self._inner)
        self._env = commands.place.within(env, self._inner) if self._inner else env
        self._is_proof = self._request.is_proof or (lambda test: False)
        number = self._request.commands.index(command)
        first = f"{commands.outputs}/{'test' if suite else 'verify'}{f'-{number}' if number else ''}"
        self._scratches = (f"{first}-again-{count}" if count else first for count in itertools.count())

    def result(self) -> CommandResult:
        if not os.path.isdir(self._folder):
            return CommandResult(suite_run.NO_FOLDER, cause=self._inner)
        # Only a suite is narrowed. A `verify` command is a feature's own check, and runs whole.
        result = self._retried(self._run(self._request.tests if self._suite else None))
        if result.outcomes is not None:
            # A runner's own retries do not count for a test that is to prove something either.
            spoilt = [one for one in result.flaky if self._is_proof(one) or self._is_proof(self._command)]
            result.outcomes.update(dict.fromkeys(spoilt, FAILED))
        return result

    def _run(self, tests: list[str] | None, also_ignored: Collection[str] = ()) -> CommandResult:
        """A new release of a runner may break its probe, and that must not fail the project."""
        place, ignored = self._commands.place, [*self._request.config.ignore_tests, *also_ignored]
        # A shell goes by the last line alone. `test` is as it was in the first release.
        line = ("set -e; " if self._name and "\n" in self._written else "") + place.moved(self._written)
        timeout = (self._suite or self._request.config).timeout

        def wire() -> Wiring:
            scratch = next(self._scratches)
            return runners.wire(line, place.folder, scratch, self._env, tests, ignored, self._folder)

        def once(wiring: Wiring, share: float = 1) -> CommandResult:
            return _with_results(self._commands.execute(wiring, share * timeout, clock), wiring)

        with Clock(self._commands.listener, self._written, self._name) as clock:
            result = once(wiring := wire())
            is_stuck, has_hung = result.cause == _PROBE_STUCK, result.ending == suite_run.TIMED_OUT
            has_crashed = result.ending == EXITED and result.exit_code and wiring.may_blame_a_probe(result)
            # A run of chosen tests, or of changed code, is there to be heard, and says nothing without that.
            if tests is not None or self._request.fence or not (is_stuck or has_hung or has_crashed):
                return result
            share = _SHARE_AFTER_A_HANG if has_hung else 1
            bare = once(wire().without_probes(), share)
            # A fault that does not come back with the probe was the project's own.
            if is_stuck or (bare.succeeded and not once(wire(), min(2 * share, 1)).succeeded):
                return bare.replace(outcomes=None, probe_failed=True)
            return result

    def _retried(self, result: CommandResult) -> CommandResult:
        """Run failed tests again, without letting a flake hide anything else that is wrong."""
        flaky: list[str] = []
        passed_alone: set[str] = set()
        for _ in range(self._request.retries):
            failed = self._request.failures(result)
            if result.ending != EXITED or self._is_proof(self._command) or any(map(self._is_proof, failed)):
                break
            if failed and self._suite and all("::" in test for test in failed):
                if left := [test for test in failed if test not in passed_alone]:
                    again = self._run(left)
                    passed_alone.update(again.tests(PASSED))
                    result = result.replace(pictures=again.pictures | result.pictures)
                if passed_alone.issuperset(failed):
                    if not (whole := self._among_the_others(result, failed, flaky)):
                        break
                    result, flaky = whole, flaky + failed
            elif failed or self._broke_off(result):
                result = self._run(None)
                if result.succeeded and not self._request.failures(result):
                    flaky += failed or [self._command]
            else:
                break
        return result.replace(flaky=list(dict.fromkeys([*result.flaky, *flaky])))

    def _broke_off(self, result: CommandResult) -> bool:
        """Whether it failed for no test that it names. That may be a crash of one that is proof."""
        may_be_proof = result.outcomes is not None and self._request.is_proof
        return not (result.succeeded or result.failures_explain_exit or may_be_proof)

    def _among_the_others(
        self, result: CommandResult, failed: list[str], earlier: list[str]
    ) -> CommandResult | None:
        """The whole result, now that the `failed` tests have passed alone. None if they stay failed."""
        known = self._request.known_flakes() if self._request.known_flakes else ()
        doubtful = set(failed).difference(known)
        if result.complete and not doubtful:
            result = result.replace(exit_code=0)
        else:
            # The failure may have kept other tests from running, or hidden a later step that fails too.
            # And a test that passes alone, but never after the others, is broken.
            for _ in range(_WHOLE_RUNS):
                result = self._run(None, [*earlier, *failed])
                doubtful.difference_update(result.tests(PASSED))
                if not doubtful:
                    break
            else:
                return None
        if result.outcomes is None:
            return result
        patched = result.outcomes | {test: PASSED for test in [*earlier, *failed] if test in result.outcomes}
        # Plain JUnit XML cannot waive a test. While one fails, the exit code stays in doubt.
        in_doubt = result.failures_explain_exit and FAILED not in patched.values()
        return None if in_doubt else result.replace(outcomes=patched)


def _with_results(result: CommandResult, wiring: Wiring) -> CommandResult:
    try:
        found = wiring.read(result.output) if result.ending == EXITED else None
    except HarnessError as error:
        return CommandResult(suite_run.BAD_REPORT, result.output, cause=error.message)
    if found is not None:
        result = result.replace(
            exit_code=0 if found.nothing_found else result.exit_code,
            outcomes=found.outcomes,
            failures_explain_exit=wiring.failures_explain(found, result.exit_code),
            former_ids=found.former_ids,
            missing=sorted(found.missing),
            flaky=found.flaky,
            complete=found.complete,
            skip_reasons=found.why(SKIPPED),
            failure_reasons=found.why(FAILED),
            pictures=found.pictures,
        )
    if written := files.below(wiring.artifacts):
        result.pictures[""] = written
    if result.succeeded:
        # Nobody will look at it, and what is kept must be searched for tokens.
        files.remove_tree(wiring.report)
    return result
