"""The rules of the challenge: which features get one, and what its result does to their proof."""

from __future__ import annotations

from harness.model import record
from harness.model.record import CANNOT_RUN, CHALLENGE, FAILS_WITHOUT, NO_WORK, PASSES_EMPTIED, PASSES_WITHOUT
from harness.model.settings import Config
from harness.model.text import one_line, shell_word
from harness.values import Value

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
    NO_WORK: "the code that builds the feature, with a test that fails without it (if that code is older,"
    " first remove it in a chore, while the feature is open)",
}


class Challenge(Value):
    result: str
    reason: str = ""  # why it could not run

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

    def lines(self, id: str, evidence: frozenset[str]) -> list[str]:
        """What the committer needs to hear, once this result is entered in the `evidence`."""
        if (stored := record.challenge(evidence)) != self.result:
            return [f"{self.why}; its earlier result stands ({stored})"]
        if self.result == FAILS_WITHOUT:
            return []
        return [f"only claimed: {self.why} ({self.result})", self.remedy(id)]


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
    return frozenset(line for line in lines if not line.startswith(CHALLENGE)) | {
        CHALLENGE + challenge.result
    }


def blames_tests(lines: frozenset[str]) -> bool:
    """Whether a sharper assertion could change the result on record."""
    return record.challenge(lines) in (PASSES_WITHOUT, PASSES_EMPTIED)


def is_due_again(before: frozenset[str], after: frozenset[str]) -> bool:
    """A claimed feature is challenged again when a commit for it adds tests."""
    return record.standing(before) == record.CLAIMED and bool(record.of_kind(after - before, record.TEST))
