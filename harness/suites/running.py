"""Run a project's commands: its suites, its `verify` commands, their servers and `init.sh`."""

from __future__ import annotations

import os
import time

from harness.model import paths
from harness.model.suite_run import FAILED, NO_FOLDER, NO_SERVER, PASSED, CommandResult, SuiteRun
from harness.model.suites import DONE
from harness.process import Group
from harness.suites import environment, pruning
from harness.suites.command import Clock, TestCommand, execute
from harness.suites.request import SuiteRequest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from harness.model.events import Listener


def run(request: SuiteRequest, listener: Listener = lambda event: None) -> SuiteRun:
    """Each command once, in order. Neighbours that have the same `serve` share one server."""
    results: dict[str, CommandResult] = {}
    if request.commands:
        logs = new_log_folder(request.logs)
        for (serve, folder), commands in _by_server(request):
            if not _gives_up(request, commands[0], results):
                _served(request, serve, folder, commands, logs, listener, results)
        for result in results.values():
            outcomes = result.outcomes
            passed = outcomes is None or (PASSED in outcomes.values() and not result.tests(FAILED))
            if result.output and not (result.succeeded and passed):
                _add_excerpt(result)
        pruning.prune_runs(request.logs)
    return SuiteRun(results, missing_outputs(request))


def missing_outputs(request: SuiteRequest) -> list[str]:
    return [path for path in request.outputs if not os.path.exists(os.path.join(request.folder, path))]


def run_init_script(
    folder: str, logs: str, timeout: float, listener: Listener = lambda event: None
) -> CommandResult:
    script = f"./{paths.INIT_SCRIPT}"
    command = script if os.access(os.path.join(folder, script), os.X_OK) else f"sh {script}"
    output, env = os.path.join(new_log_folder(logs), "init.log"), environment.for_project(folder)
    with Clock(listener, command) as clock:
        result = execute(command, folder, env, output, timeout, clock)
    if not result.succeeded:
        _add_excerpt(result)
    pruning.prune_runs(logs)
    return result


def new_log_folder(logs: str) -> str:
    """A fresh place for one run's output."""
    folder = os.path.join(logs, f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(3).hex()}")
    os.makedirs(folder)
    return folder


def _add_excerpt(result: CommandResult) -> None:
    from harness.suites import excerpt  # It loads `re`, which a passing run does not need.

    result.excerpt = [f"| {line}" for line in excerpt.of(result.output)]


def _by_server(request: SuiteRequest) -> list[tuple[tuple[str, str], list[str]]]:
    groups: list[tuple[tuple[str, str], list[str]]] = []
    for command in request.commands:
        suite = request.config.suite_of(command)
        server = (suite.serve, suite.serve_dir) if suite else (request.config.serve, "")
        if not groups or groups[-1][0] != server:
            groups.append((server, []))
        groups[-1][1].append(command)
    return groups


def _gives_up(request: SuiteRequest, command: str, results: dict[str, CommandResult]) -> bool:
    suite = request.config.suite_of(command)
    if not (request.gives_up and suite and suite.when == DONE):
        return False
    return any(
        not (one.succeeded or one.failures_explain_exit) or request.failures(one) for one in results.values()
    )


def _served(
    request: SuiteRequest,
    serve: str,
    folder: str,
    commands: list[str],
    logs: str,
    listener: Listener,
    results: dict[str, CommandResult],
) -> None:
    # Python trusts bytecode whose source has the same size and the same second, which gives false greens.
    env = {**(request.env or environment.for_project(request.folder)), "PYTHONDONTWRITEBYTECODE": "1"}

    def run_all() -> None:
        for command in commands:
            if not _gives_up(request, command, results):
                results[command] = _test(request, command, env, logs, listener)

    if not serve:
        return run_all()
    from harness.suites import serving  # It loads `socket`.

    port, output = serving.free_port(), os.path.join(logs, f"serve{len(results) or ''}.log")
    env["HARNESS_PORT"] = env["PORT"] = str(port)
    place = os.path.join(request.folder, folder)
    with Group(serve, place, environment.within(env, place) if folder else env, output) as server:
        with Clock(listener, serve, "serve") as clock:
            problem = serving.await_port(server, port, request.config.serve_timeout, clock)
        if problem:
            results[commands[0]] = CommandResult(NO_SERVER, output, cause=problem)
            return None
        return run_all()


def _test(
    request: SuiteRequest, command: str, env: dict[str, str], logs: str, listener: Listener
) -> CommandResult:
    suite, number = request.config.suite_of(command), request.commands.index(command)
    name = f"{'test' if suite else 'verify'}{f'-{number}' if number else ''}"
    if suite and suite.dir:
        if not os.path.isdir(os.path.join(request.folder, suite.dir)):
            return CommandResult(NO_FOLDER, cause=suite.dir)
        env = environment.within(env, os.path.join(request.folder, suite.dir))
    test = TestCommand(request, command, env, os.path.join(logs, name))
    # Only a suite is narrowed. A `verify` command is a feature's own check, and runs whole.
    result = test.run(listener, request.tests if suite else None)
    if request.retries and (not result.succeeded or result.tests(FAILED)):
        from harness.suites import retrying  # A passing run does not need it.

        result = retrying.retried(test, result, listener)
    if result.flaky and request.is_proof and result.outcomes is not None:
        # A runner's own retries do not count for such a test either.
        spoilt = [one for one in result.flaky if request.is_proof(one) or request.is_proof(command)]
        result.outcomes.update(dict.fromkeys(spoilt, FAILED))
    return result
