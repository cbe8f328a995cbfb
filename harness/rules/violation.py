"""A broken rule is data. The gate shows it as a refusal, and the audit as a finding."""

from __future__ import annotations

from harness.errors import HarnessError
from harness.model.text import BAD, DOUBTFUL, Toned, one_line, shell_word, some, visible
from harness.values import Value

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Iterable
    from typing import Any

_MOST_FAILED = 10


class Violation(Value):
    code: str
    features: list[str]
    message: str
    fix: str
    lasting: bool = False  # it is about the list, config or evidence, so no later green commit settles it
    files: list[str] = []  # the harness's files that it is about
    failed_tests: list[str] = []
    detail: list[str] = []
    output: str = ""  # the file that has all that a failed command printed
    _unlisted = ("lasting", "files", "failed_tests", "detail", "output")

    def explanation(self) -> list[str]:
        """The lines between the message and the fix."""
        failed = [f"failed: {one_line(test, 160)}" for test in self.failed_tests[:_MOST_FAILED]]
        if len(self.failed_tests) > _MOST_FAILED:
            failed.append(f"and {len(self.failed_tests) - _MOST_FAILED} more")
        return [*failed, *self.detail, *([f"full output: {self.output}"] if self.output else [])]

    def lines(self, label: str = "harness: refused") -> list[str]:
        heading = f"{label} [{self.code}]"
        return [
            Toned(f"{heading}: {self.message}", BAD, heading),
            *(f"  {line}" for line in self.explanation()),
            Toned(f"fix: {self.fix}", DOUBTFUL),
        ]


class _Shown:
    """A fact in a template: `{x}` is a line or a short list, `{x:N}` sets its limit, `{x:word}` quotes it."""

    def __init__(self, fact: str | Collection[str]) -> None:
        self._fact = fact

    def __format__(self, form: str) -> str:
        if not isinstance(self._fact, str):
            return some(self._fact, int(form or 5))
        return shell_word(self._fact) if form == "word" else one_line(self._fact, int(form or 0))


class Rule(Value):
    """One way to break a rule. `message` and `fix` are templates, which may name `features` and `files`."""

    code: str
    message: str
    fix: str
    lasting: bool = False

    def broken(self, features: Iterable[str] = (), **facts: Any) -> Violation:
        """Those of the `facts` that are fields of a violation are kept, and all may be quoted."""
        ids = list(features)
        quotable = {"features": ids, "feature": "".join(ids[:1]), **facts}
        shown = {name: _Shown(fact) for name, fact in quotable.items()}
        kept = {name: fact for name, fact in facts.items() if name in Violation._unlisted}
        message, fix = self.message.format_map(shown), self.fix.format_map(shown)
        return Violation(self.code, ids, message, fix, self.lasting, **kept)


class Refusal(HarnessError):
    """A commit that is not made, with every rule that it would break."""

    def __init__(self, violations: list[Violation]) -> None:
        first = violations[0]
        super().__init__(first.code, first.message, first.fix)
        self.violations = violations

    def render(self) -> str:
        return visible("\n".join(line for violation in self.violations for line in violation.lines()))

    def as_json(self) -> dict[str, object]:
        return {**super().as_json(), "refusals": [violation.as_json() for violation in self.violations]}
