"""Run failed tests again, without letting a flake hide anything else that is wrong."""

from __future__ import annotations

from harness.model.suite_run import EXITED, FAILED, PASSED, CommandResult
from harness.suites.command import TestCommand

# A real flake may well strike in one of these too.
_WHOLE_RUNS = 2


def retried(command: TestCommand, first: CommandResult) -> CommandResult:
    request, result = command.request, first
    is_proof = request.is_proof or (lambda test: False)
    flaky: list[str] = []
    passed_alone: set[str] = set()
    for _ in range(request.retries):
        failed = request.failures(result)
        if result.ending != EXITED or is_proof(command.command) or any(map(is_proof, failed)):
            break
        if failed and command.suite and all("::" in test for test in failed):
            if left := [test for test in failed if test not in passed_alone]:
                again = command.run(left)
                passed_alone.update(again.tests(PASSED))
                result = result.replace(pictures=again.pictures | result.pictures)
            if passed_alone.issuperset(failed):
                if not (whole := _among_the_others(command, result, failed, flaky)):
                    break
                result, flaky = whole, flaky + failed
        elif failed or _broke_off(command, result):
            result = command.run(None)
            if result.succeeded and not request.failures(result):
                flaky += failed or [command.command]
        else:
            break
    return result.replace(flaky=list(dict.fromkeys([*result.flaky, *flaky])))


def _broke_off(command: TestCommand, result: CommandResult) -> bool:
    """Whether it failed for no test that it names. That may be a crash of one that is to prove something."""
    may_be_proof = result.outcomes is not None and command.request.is_proof
    return not (result.succeeded or result.failures_explain_exit or may_be_proof)


def _among_the_others(
    command: TestCommand, result: CommandResult, failed: list[str], earlier: list[str]
) -> CommandResult | None:
    """The whole command's result, now that the `failed` tests have passed alone. None if they stay failed."""
    known = command.request.known_flakes() if command.request.known_flakes else ()
    doubtful = [test for test in failed if test not in known]
    if result.complete and not doubtful:
        result = result.replace(exit_code=0)
    else:
        # The failure may have kept other tests from running, or have hidden a later step that fails too.
        # And a test that passes alone, but never after the others, is broken.
        for _ in range(_WHOLE_RUNS):
            result = command.run(None, also_ignored=[*earlier, *failed])
            if not (doubtful := [test for test in doubtful if (result.outcomes or {}).get(test) != PASSED]):
                break
        else:
            return None
    if result.outcomes is None:
        return result
    patched = result.outcomes | {test: PASSED for test in [*earlier, *failed] if test in result.outcomes}
    # Plain JUnit XML cannot be told to waive a test. While one fails, the exit code stays in doubt.
    in_doubt = result.failures_explain_exit and FAILED not in patched.values()
    return None if in_doubt else result.replace(outcomes=patched)
