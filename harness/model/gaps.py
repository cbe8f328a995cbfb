"""A gap is a changed line that the tests do not hold."""

from __future__ import annotations

from harness.model import record
from harness.model.events import Event
from harness.values import Value

NOT_RUN, SURVIVED = "not-run", "survived"
STORED = record.NOT_RUN


class Gap(Value):
    """`detail` is what was seen, and `advice` what a test should do about it. Both quote the source."""

    file: str
    line: int
    kind: str
    detail: str
    advice: str = ""
    is_faint: bool = False  # gaps of its sort are less often worth a test
    _unlisted = ("is_faint",)


class GapsTried(Event):
    done: int
    total: int

    def render(self) -> str:
        return f"looking for gaps, {self.done} of {self.total} changes tried"


class Added(Value):
    """A function that a change adds. `is_noticed` is None where that could not be told."""

    file: str
    line: int
    name: str
    is_run: bool
    is_noticed: bool | None = None

    def as_gap(self, tests: str = "test") -> Gap:
        advice = f"call `{self.name}` in a test, and assert what it does"
        return Gap(self.file, self.line, NOT_RUN, f"no {tests} runs `{self.name}`", advice)

    def as_stub(self) -> Gap:
        detail = f"no test notices that `{self.name}` is only a stub"
        return Gap(self.file, self.line, SURVIVED, detail, "write its body, and assert what it does")


def evidence_of(not_run: list[Added]) -> set[str]:
    return {f"{STORED}{one.line} {''.join(one.name.split())} {one.file}" for one in not_run}


def on_record(evidence: frozenset[str]) -> list[Gap]:
    """The functions that a feature added, and that its checks did not run when it was challenged."""
    rows = [row for line in record.of_kind(evidence, STORED) if len(row := line.split(" ", 2)) == 3]
    places = sorted((file, int(line), name) for line, name, file in rows if line.isdecimal())
    return [Added(*place, False).as_gap("test of the feature") for place in places]
