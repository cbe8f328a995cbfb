"""What a feature's evidence proves: the results of its challenge, and what stored evidence may say."""

from __future__ import annotations

from harness.model import gaps, record
from harness.model.gaps import Added
from harness.model.plan import Feature
from harness.model.record import CANNOT_RUN, CHALLENGE, FAILS_WITHOUT, NO_WORK, PASSES_EMPTIED, PASSES_WITHOUT
from harness.model.settings import Config
from harness.model.suite_run import PASSED, file_of
from harness.model.tests import is_makefile
from harness.model.text import one_line, shell_word
from harness.rules import codes
from harness.rules.codes import Violation
from harness.values import Value

_MOST_GAPS = 5
_WHY = {
    FAILS_WITHOUT: "its checks fail without its work",
    PASSES_WITHOUT: "its checks still pass with its work taken away",
    PASSES_EMPTIED: "its checks still pass with its functions emptied, or its values changed",
    NO_WORK: "its commits changed nothing but tests and comments",
    CANNOT_RUN: "the challenge could not run",
}
_ADVICE = {
    PASSES_WITHOUT: "a test that runs the new code, and checks what it does",
    PASSES_EMPTIED: "a test that calls the real code, not a stub or a mock, and checks what it does",
    NO_WORK: "the code that builds the feature, with a test that fails without it (if an earlier commit"
    " brought that code, leave it as it is: the owner can accept the feature as claimed)",
}


class Challenge(Value):
    result: str
    reason: str = ""  # why it could not run
    not_run: list[Added] = []  # the functions of the work that none of its checks runs

    @property
    def why(self) -> str:
        return _WHY.get(self.result, self.result) + (f": {self.reason}" if self.reason else "")

    @property
    def advice(self) -> str:
        """What to commit for a real proof, where the result is an answer against this one."""
        return _ADVICE.get(self.result, "")

    def remedy(self, id: str) -> str:
        """How to prove the feature after this result. It is empty where the result does that."""
        if self.result == CANNOT_RUN:
            return f"to prove it, run `harness challenge {shell_word(id)}` once the challenge can run"
        return f"to prove it, commit for {one_line(id, 80)} {self.advice}" if self.advice else ""

    def refusal(self, id: str) -> Violation:
        """Where `require_proof` allows no such result."""
        rule = codes.CHALLENGE_LOST if self.advice else codes.CHALLENGE_UNANSWERED
        return rule.broken([id], problem=self.why, result=self.result, advice=self.advice)

    def lines(self, id: str, evidence: frozenset[str]) -> list[str]:
        """What the committer needs to hear, once this result is entered in the `evidence`."""
        if (stored := record.challenge(evidence)) != self.result:
            return [f"{self.why}; its earlier result stands ({stored})"]
        not_run = [one_line(f"{one.file}:{one.line}: {one.detail}", 200) for one in gaps.on_record(evidence)]
        if len(not_run) > _MOST_GAPS:
            not_run[_MOST_GAPS:] = [f"and {len(not_run) - _MOST_GAPS} more: `harness show {shell_word(id)}`"]
        if self.result == FAILS_WITHOUT:
            return not_run
        return [f"only claimed: {self.why} ({self.result})", self.remedy(id), *not_run]


def why_claimed(lines: frozenset[str], config: Config) -> str:
    """Why this evidence does not prove its feature. It is empty where it does."""
    if not lines:
        return "it has no evidence on record"
    if not record.has_checks(lines):
        return "it has no test or check of its own"
    if result := record.challenge(lines):
        return "" if result == FAILS_WITHOUT else Challenge(result).why
    if not config.challenge:
        return "the challenge is switched off (`challenge: false`)"
    return "it has had no challenge yet (`harness challenge --all`)"


def entered(lines: frozenset[str], challenge: Challenge) -> frozenset[str]:
    """The evidence with this result. No answer never replaces an answer, for or against the proof."""
    if challenge.result == CANNOT_RUN and record.challenge(lines):
        return lines
    kept = frozenset(line for line in lines if not line.startswith((CHALLENGE, gaps.STORED)))
    return kept | {CHALLENGE + challenge.result} | gaps.evidence_of(challenge.not_run)


def blames_tests(lines: frozenset[str]) -> bool:
    """Whether a sharper assertion could change the result on record."""
    return record.challenge(lines) in (PASSES_WITHOUT, PASSES_EMPTIED)


def is_due_again(before: frozenset[str], after: frozenset[str]) -> bool:
    """A claimed feature is challenged again when a commit for it adds tests."""
    return record.standing(before) == record.CLAIMED and bool(record.of_kind(after - before, record.TEST))


def has_commands(feature: Feature) -> bool:
    return bool(feature.verify or feature.listed("outputs"))


def named_by(feature: Feature, outcomes: dict[str, str] | None, config: Config) -> dict[str, list[str]]:
    """The tests of this run that each of the feature's `tests` patterns names."""
    if outcomes is None:
        return {}
    return {
        pattern: [test for test in outcomes if config.names(pattern, test) and not config.ignores(test)]
        for pattern in feature.test_patterns
    }


def has_only_exit_codes(outcomes: dict[str, str] | None) -> bool:
    """New tests go into the programs that a makefile has already, which tell no more than that."""
    return outcomes is None or bool(outcomes) and all(is_makefile(file_of(test)) for test in outcomes)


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
    if record.BY_CHECKS in proof.lines and not has_commands(proof.feature):
        return "it has no `verify` or `outputs`"
    if problem := _fault_of_tests(proof):
        return problem
    if record.BY_EXIT_CODE in proof.lines and proof.taken and not has_only_exit_codes(proof.outcomes):
        return "the suite gives a result for each test, so its exit code passes no feature"
    may_be_claimed = proof.may_be_claimed or proof.tests_changed or not proof.config.require_proof
    has_no_answer = record.challenge(proof.lines) == CANNOT_RUN and not proof.is_earlier
    if (_is_never_enough(proof.lines) or has_no_answer) and not may_be_claimed:
        return "`require_proof: true` allows no feature that is only claimed"
    return None


def _fault_of_tests(proof: StoredProof) -> str | None:
    def real(tests: list[str]) -> list[str]:
        return [test for test in tests if test not in proof.hollow and not proof.config.ignores(test)]

    named, outcomes = named_by(proof.feature, proof.outcomes, proof.config), proof.outcomes or {}
    # How it was passed is only history once a `Test-Change:` has altered its tests.
    ways = record.NOTHING if proof.tests_changed else proof.lines
    for pattern, tests in named.items() if record.ways(ways) else ():
        if not real(tests) or any(outcomes[test] != PASSED for test in tests):
            return f"its `tests` name {one_line(pattern, 120)}, which does not pass"
    if has_commands(proof.feature) or any(named.values()):
        return None
    own, borrowed = record.of_kind(proof.lines, record.TEST), record.of_kind(proof.lines, record.BORROWED)
    if (own or borrowed or record.BY_TESTS in ways) and not real(own or borrowed):
        return "it has no test on record that runs and can fail"
    if own and proof.taken.issuperset(real(own)):
        return f"{one_line(real(own)[0], 160)} is an older test, and not its own"
    return None


def _is_never_enough(lines: frozenset[str]) -> bool:
    return not record.has_checks(lines) or record.challenge(lines) in record.UNPROVEN


def refuting_tests(lines: frozenset[str], config: Config, is_earlier: bool = False) -> tuple[str, ...]:
    """The results of a new challenge that would show this evidence to be untrue."""
    stored = record.challenge(lines)
    # A release with no challenge stores no result, but does not know `pull_requests` either.
    is_owed = stored is None and config.challenge and config.pull_requests
    if _is_never_enough(lines):
        return ()
    if stored == FAILS_WITHOUT or is_owed:
        return (PASSES_WITHOUT,) if is_earlier else record.UNPROVEN
    # A challenge may fail to run on one machine only, but finds no work on any.
    return (NO_WORK,) if stored == CANNOT_RUN and not is_earlier else ()
