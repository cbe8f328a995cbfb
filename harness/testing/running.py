"""Run a project's commands: its tests, its `verify` commands, its server and `init.sh`."""

from __future__ import annotations

import os
import time

from harness import runners
from harness.errors import HarnessError
from harness.model import paths
from harness.model.events import CommandStarted
from harness.model.suite_run import (
    BAD_REPORT,
    CANNOT_START,
    EXITED,
    FAILED,
    NO_SERVER,
    PASSED,
    TIMED_OUT,
    CommandResult,
    SuiteRun,
)
from harness.process import Group
from harness.testing import environment, pruning
from harness.testing.request import SuiteRequest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from harness.model.events import Listener


def run(request: SuiteRequest, listener: Listener = lambda event: None) -> SuiteRun:
    """Each command once, in order, with the `serve` command running around them all."""
    results = _served(request, listener) if request.commands else {}
    for result in results.values():
        passed = result.outcomes is None or (PASSED in result.outcomes.values() and not result.tests(FAILED))
        if not (result.succeeded and passed):
            _add_excerpt(result)
    pruning.prune_runs(request.logs)
    return SuiteRun(results, missing_outputs(request))


def missing_outputs(request: SuiteRequest) -> list[str]:
    return [path for path in request.outputs if not os.path.exists(os.path.join(request.folder, path))]


def run_init_script(folder: str, logs: str, timeout: float) -> CommandResult:
    script = f"./{paths.INIT_SCRIPT}"
    command = script if os.access(os.path.join(folder, script), os.X_OK) else f"sh {script}"
    output = os.path.join(new_log_folder(logs), "init.log")
    result = execute(command, folder, environment.for_project(folder), output, timeout)
    if not result.succeeded:
        _add_excerpt(result)
    pruning.prune_runs(logs)
    return result


def execute(command: str, folder: str, env: dict[str, str], output: str, timeout: float) -> CommandResult:
    with Group(command, folder, env, output) as group:
        code = group.wait(timeout)
    if code is None:
        return CommandResult(TIMED_OUT, output, cause=f"{timeout:g} s")
    return CommandResult(CANNOT_START if code in (126, 127) else EXITED, output, code)


def new_log_folder(logs: str) -> str:
    """A fresh place for one run's output."""
    folder = os.path.join(logs, f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(3).hex()}")
    os.makedirs(folder)
    return folder


def _add_excerpt(result: CommandResult) -> None:
    from harness.testing import excerpt  # It loads `re`, which a passing run does not need.

    result.excerpt = [f"| {line}" for line in excerpt.of(result.output)]


def _served(request: SuiteRequest, listener: Listener) -> dict[str, CommandResult]:
    logs, config = new_log_folder(request.logs), request.config
    # Python trusts bytecode whose source has the same size and the same second, which gives false greens.
    env = {**(request.env or environment.for_project(request.folder)), "PYTHONDONTWRITEBYTECODE": "1"}

    def run_all() -> dict[str, CommandResult]:
        results = {}
        for number, command in enumerate(request.commands):
            listener(CommandStarted(command))
            results[command] = _test(
                request, command, env, os.path.join(logs, f"verify-{number}" if number else "test")
            )
        return results

    if not config.serve:
        return run_all()
    from harness.testing import serving  # It loads `socket`.

    port, output = serving.free_port(), os.path.join(logs, "serve.log")
    env["HARNESS_PORT"] = env["PORT"] = str(port)
    with Group(config.serve, request.folder, env, output) as server:
        if problem := serving.await_port(server, port, config.serve_timeout):
            return {request.commands[0]: CommandResult(NO_SERVER, output, cause=problem)}
        return run_all()


def _test(request: SuiteRequest, command: str, env: dict[str, str], scratch: str) -> CommandResult:
    os.mkdir(scratch)
    # Only the test command is narrowed. A `verify` command is a feature's own check, and runs whole.
    chosen = request.tests if command == request.config.test else None
    wiring = runners.wire(command, request.folder, scratch, env, chosen, request.config.ignore_tests)
    result = execute(wiring.command, request.folder, wiring.env, f"{scratch}.log", request.config.timeout)
    try:
        report = wiring.read(result.output) if result.ending == EXITED else None
    except HarnessError as error:
        return CommandResult(BAD_REPORT, result.output, cause=error.message)
    if report is not None:
        result.outcomes, result.former_ids = report.outcomes, report.former_ids
        result.failures_explain_exit = wiring.failures_explain(report, result.exit_code)
        result.exit_code = 0 if report.nothing_found else result.exit_code
    return result
