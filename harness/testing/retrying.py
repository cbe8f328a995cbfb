"""Run failed tests again, without letting a flake hide anything else that is wrong."""

from __future__ import annotations

from harness.model.suite_run import EXITED, FAILED, PASSED, CommandResult
from harness.testing.command import TestCommand

TYPE_CHECKING = False
if TYPE_CHECKING:
    from harness.model.events import Listener


def retried(command: TestCommand, first: CommandResult, listener: Listener) -> CommandResult:
    request, result = command.request, first
    is_proof = request.is_proof or (lambda test: False)
    flaky: list[str] = []
    for _ in range(request.retries):
        failed = request.failures(result)
        if result.ending != EXITED or is_proof(command.command) or any(map(is_proof, failed)):
            break
        if failed and command.suite and all("::" in test for test in failed):
            result, mended = _tests_again(command, result, failed, flaky, listener)
        elif failed or (result.outcomes is None and not result.succeeded):
            result = command.run(listener, None)
            passed = result.succeeded and not request.failures(result)
            mended = (failed or [command.command]) if passed else []
        else:
            break
        flaky += mended
    return result.replace(flaky=list(dict.fromkeys([*result.flaky, *flaky])))


def _tests_again(
    command: TestCommand, result: CommandResult, failed: list[str], earlier: list[str], listener: Listener
) -> tuple[CommandResult, list[str]]:
    """The result with the tests that have now passed, and those tests."""
    again = command.run(listener, failed)
    mended = [test for test in failed if (again.outcomes or {}).get(test) == PASSED]
    if len(mended) == len(failed) and result.complete:
        result = result.replace(exit_code=0, pictures=again.pictures | result.pictures)
    elif len(mended) == len(failed):
        # The failure may have kept other tests from running, or have hidden a later step that fails too.
        result = command.run(listener, None, also_ignored=[*earlier, *mended])
    if result.outcomes is None:
        return result, mended
    patched = result.outcomes | {test: PASSED for test in [*earlier, *mended] if test in result.outcomes}
    if result.failures_explain_exit and FAILED not in patched.values():
        # Plain JUnit XML cannot be told to waive a test. While one fails, the exit code stays in doubt.
        return result, []
    return result.replace(outcomes=patched), mended
