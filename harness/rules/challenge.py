"""The rules of the challenge: which features get one, and what its result does to their proof."""

from __future__ import annotations

from harness.model import record
from harness.model.record import CANNOT_RUN, CHALLENGE, FAILS_WITHOUT, NO_WORK, PASSES_EMPTIED, PASSES_WITHOUT
from harness.model.text import one_line
from harness.values import Value

_WHY = {
    FAILS_WITHOUT: "its checks fail without its work",
    PASSES_WITHOUT: "its checks still pass with its work taken away",
    PASSES_EMPTIED: "its checks still pass with the bodies of its functions emptied",
    NO_WORK: "its commits changed nothing but tests",
    CANNOT_RUN: "the challenge could not run",
}
_ADVICE = {
    PASSES_WITHOUT: "a test that runs the new code, and checks what it does",
    PASSES_EMPTIED: "a test that calls the real functions, not mocks, and checks what they do",
    NO_WORK: "the code that builds the feature, with a test that fails without it (if that code is older,"
    " first remove it in a chore, while the feature is open)",
}


class CannotRun(Exception):
    """The challenge has no answer, for the reason given."""


class Challenge(Value):
    result: str
    reason: str = ""  # why it could not run

    @property
    def why(self) -> str:
        return _WHY.get(self.result, self.result) + (f": {self.reason}" if self.reason else "")

    @property
    def advice(self) -> str:
        """What would make a real proof. It is empty unless the result leaves the feature claimed."""
        return _ADVICE.get(self.result, "")

    def lines(self, id: str) -> list[str]:
        """What the committer needs to hear."""
        if not self.advice:
            return [f"not challenged: {self.reason}"] if self.result == CANNOT_RUN else []
        return [
            f"only claimed: {self.why} ({self.result})",
            f"to prove it, commit for {one_line(id, 80)} {self.advice}",
        ]


def entered(lines: frozenset[str], challenge: Challenge) -> frozenset[str]:
    """The evidence with this result. Having no answer now does not undo an earlier one against the proof."""
    if challenge.result == CANNOT_RUN and record.challenge(lines) in record.UNPROVEN:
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
