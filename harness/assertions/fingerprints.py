"""Gives terms that read alike the same number, so that a moved assertion is found without a search."""

from __future__ import annotations

from harness.assertions import terms as t
from harness.assertions.leeway import Leeway
from harness.assertions.narrowing import expects_error
from harness.assertions.terms import UNKNOWN, Term

_EQUAL = ("==", "===", "is", "equal", "strictly equal")
_MIRRORED = {">": "<", ">=": "<="}
# What stands for a variable.
_VALUE, _MAKER, _NAME = range(3)


class Fingerprints:
    """A fingerprint only proposes a pair. Whether one assertion keeps another is for `matching` to say."""

    def __init__(self, leeway: Leeway) -> None:
        self._blurred = leeway.blurred
        # Each holds on to its term, whose id could otherwise be given to another.
        self._known: dict[tuple[int, int], tuple[int, Term]] = {}

    def exact(self, term: Term) -> int:
        """With each variable replaced by its value."""
        return self._of(term, _VALUE)

    def loose(self, term: Term) -> int:
        """With each variable replaced by the name of what made it, so that set-up may differ."""
        return self._of(term, _MAKER)

    def worded(self, term: Term) -> int:
        """With each variable known by its name, so that it may be made another way."""
        return self._of(term, _NAME)

    def _of(self, term: Term, by: int) -> int:
        key = id(term), by
        if key not in self._known:
            self._known[key] = self._work_out(term, by), term
        return self._known[key][0]

    def _work_out(self, term: Term, by: int) -> int:
        if isinstance(term, t.Literal):
            value = (
                int(term.value) if isinstance(term.value, float) and term.value.is_integer() else term.value
            )
            # Python gives -1 and -2 the same hash, and refuses to print a huge integer in decimal.
            return hash((term.type, hex(value) if isinstance(value, int) else self._blurred(str(value))))
        if isinstance(term, (t.Ref, t.Import)):
            return hash(self._blurred(term.path[-1]) if term.path else "")
        if isinstance(term, t.Var):
            return self._variable(term, by)
        if isinstance(term, t.Returns) and len(term.parts) == 1:
            return self._of(term.parts[0], by)
        if isinstance(term, t.Expectation) and expects_error(term):
            return hash((term.matcher, self._of(term.subject, by)))
        parts = [self._of(part, by) for part in t.parts_of(term)]
        fields = vars(term)
        label = next(
            (fields[key] for key in ("operator", "matcher", "kind", "name", "id") if key in fields), ""
        )
        if isinstance(term, t.Comparison):
            label = "==" if label in _EQUAL else _MIRRORED.get(label, label)
        if isinstance(term, (t.Comparison, t.Dict, t.Set)):
            parts.sort()
        return hash((type(term).__name__, self._blurred(label), *parts))

    def _variable(self, variable: t.Var, by: int) -> int:
        if by == _NAME and not variable.literal:
            return hash(variable.name)
        if by == _VALUE:
            return hash(variable.name) if variable.value is UNKNOWN else self._of(variable.value, _VALUE)
        made: Term = variable
        while True:
            made = t.unwrap(made)
            if isinstance(made, t.Altered):
                made = made.before
            elif isinstance(made, t.Returns) and len(made.parts) == 1:
                made = made.parts[0]
            else:
                return self.exact(made) if t.is_literal(made) else hash(self._blurred(t.dotted(made)[-1]))

    def within(self, terms: list[Term], kind: type[Term]) -> set[int]:
        """The fingerprints of all the terms of one kind in these, and in their variables."""
        return {self.exact(term) for term in t.within(terms) if isinstance(term, kind)}
