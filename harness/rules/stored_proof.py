"""The rules on evidence that is already stored: it may say no more than a run of the tests bears out."""

from __future__ import annotations

from harness.model import record
from harness.model.plan import Feature
from harness.model.record import BORROWED, BY_CHECKS, BY_EXIT_CODE, BY_TESTS, TEST
from harness.model.settings import Config
from harness.model.suite_run import PASSED
from harness.model.text import one_line
from harness.rules.evidence import named_by
from harness.rules.proof import has_only_exit_codes
from harness.values import Value

# One entry of a log has this field. What was proven before it met rules that asked less.
RULES_FIELD, RULES_VERSION = "proof-rules", "2"


def has_todays_rules(log: bytes) -> bool:
    return f"]   {RULES_FIELD}: {RULES_VERSION}\n".encode() in log


class StoredProof(Value):
    """A passing feature's evidence, in a tree whose tests on record have just passed."""

    feature: Feature
    lines: frozenset[str]
    config: Config
    outcomes: dict[str, str] | None  # None where the suites gave only exit codes
    hollow: set[str] = set()  # tests that cannot fail
    taken: set[str] = set()  # tests that were on record for other owners before
    tests_changed: bool = False  # a `Test-Change:` may have taken away what it was passed by
    may_be_claimed: bool = False  # in spite of `require_proof`
    is_earlier: bool = False  # it was stored under the earlier rules


def fault(proof: StoredProof) -> str | None:
    """Why the gate cannot have left this evidence, if it cannot."""
    feature, lines, outcomes = proof.feature, proof.lines, proof.outcomes or {}
    has_commands = bool(feature.verify or feature.listed("outputs"))
    if BY_CHECKS in lines and not has_commands:
        return "it has no `verify` or `outputs`"

    def real(tests: list[str]) -> list[str]:
        return [test for test in tests if test not in proof.hollow and not proof.config.ignores(test)]

    named = {} if proof.outcomes is None else named_by(feature, outcomes, proof.config)
    # How it was passed is only history once a `Test-Change:` has altered its tests.
    ways = lines if not proof.tests_changed else record.NOTHING
    for pattern, tests in named.items() if record.ways(ways) else ():
        if not real(tests) or any(outcomes[test] != PASSED for test in tests):
            return f"its `tests` name {one_line(pattern, 120)}, which does not pass"
    own, borrowed = record.of_kind(lines, TEST), record.of_kind(lines, BORROWED)
    if not (has_commands or any(named.values())):
        if (own or borrowed or BY_TESTS in ways) and not real(own or borrowed):
            return "it has no test on record that runs and can fail"
        if own and proof.taken.issuperset(real(own)):
            return f"{one_line(real(own)[0], 160)} is an older test, and not its own"
    if BY_EXIT_CODE in lines and proof.taken and not has_only_exit_codes(proof.outcomes):
        return "the suite gives a result for each test, so its exit code passes no feature"
    may_be_claimed = proof.may_be_claimed or proof.tests_changed or not proof.config.require_proof
    has_no_answer = record.challenge(lines) == record.CANNOT_RUN and not proof.is_earlier
    if (_is_never_enough(lines) or has_no_answer) and not may_be_claimed:
        return "`require_proof: true` allows no feature that is only claimed"
    return None


def _is_never_enough(lines: frozenset[str]) -> bool:
    return not record.has_checks(lines) or record.challenge(lines) in record.UNPROVEN


def refuting(lines: frozenset[str], config: Config, is_earlier: bool = False) -> tuple[str, ...]:
    """The results of a new challenge that would show this evidence to be untrue."""
    stored = record.challenge(lines)
    # A release with no challenge stores no result, but does not know `pull_requests` either.
    is_owed = stored is None and config.challenge and config.pull_requests
    if _is_never_enough(lines):
        return ()
    if stored == record.FAILS_WITHOUT or is_owed:
        return (record.PASSES_WITHOUT,) if is_earlier else record.UNPROVEN
    # A challenge may fail to run on one machine only, but finds no work on any.
    return (record.NO_WORK,) if stored == record.CANNOT_RUN and not is_earlier else ()
