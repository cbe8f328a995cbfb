"""What may differ between two terms that count as alike, and a number that is the same for all such terms."""

from __future__ import annotations

import builtins

from harness.proof.assertions import terms as t
from harness.proof.assertions.terms import UNKNOWN, Term, unwrap
from harness.values import Value

_EQUAL = ("==", "===", "is", "equal", "strictly equal")
_UNEQUAL = ("!=", "!==", "is not")
_ABSENT = ("none", "undefined")
_SCRIPT_ERRORS = ("RangeError", "URIError", "EvalError", "AggregateError")

_MIRRORED = {">": "<", ">=": "<="}
_LABELS = ("operator", "matcher", "kind", "name", "id")  # the fields that tell two of a class apart
# What stands for a variable.
_VALUE, _MAKER, _NAME = range(3)


class Leeway(Value):
    dropped: set[str] = set()  # names that the product's changed files have replaced, or use half as often
    coined: set[str] = set()  # names that are new in them
    written: set[str] = set()  # functions that one of them did not define before
    given_up: dict[str, set[str]] = {}  # for each of them and of their folders, the names that have left
    own_dropped: set[str] = set()  # functions that a test file no longer defines, such as a stand-in's
    own_coined: set[str] = set()  # those that one now defines
    helpers: dict[str, set[str]] = {}  # for a name that is new in test files that assert, those files

    def is_renamed(self, old: str, new: str) -> bool:
        if old in self.own_dropped and new in self.own_coined:
            return True
        # A name that only changes its spelling often stays for a while, as a deprecated alias.
        respelled = old.replace("_", "").lower() == new.replace("_", "").lower()
        return new in self.coined and (respelled or old in self.dropped)

    def blurred(self, name: str) -> str:
        """The same for the two names of something that may have been renamed."""
        pairs = (self.dropped, self.coined), (self.own_dropped, self.own_coined)
        return "*" if any(old and (name in old or name in new) for old, new in pairs) else name


def expects_error(claim: t.Expectation) -> bool:
    matcher = claim.matcher.lower()
    return any(word in matcher for word in ("raises", "warns", "throw", "rejects")) and "not" not in matcher


def narrows(old: Term, new: Term) -> bool | None:
    """Whether each error that `new` names is one that `old` did. None where only the product can say."""
    before, after = _errors(old), _errors(new)
    if not before or not after:
        return False
    answers = [{_is_kind_of(name, wider) for wider in before} for name in after]
    if all(True in answer for answer in answers):
        return True
    return False if {False} in answers else None


def _errors(term: Term) -> list[str]:
    term = unwrap(term)
    named = [unwrap(part) for part in term.parts] if isinstance(term, t.List) else [term]
    names = [part.path[-1] for part in named if isinstance(part, t.Ref)]
    return names if len(names) == len(named) else []


def _is_kind_of(name: str, wider: str) -> bool | None:
    if name == wider or wider == "BaseException":
        return True
    kind, base = getattr(builtins, name, None), getattr(builtins, wider, None)
    if isinstance(kind, type):
        return issubclass(kind, base) if isinstance(base, type) else wider == "Error"
    if wider in ("Exception", "Error"):
        return True
    # A name in capitals is a constant, such as a message.
    return False if name in ("Error", *_SCRIPT_ERRORS) or name.isupper() or wider.isupper() else None


def implies(old: Term, new: Term) -> tuple[Term, Term] | None:
    """Where `new` accepts only values that `old` would, the two subjects, which must then be the same."""
    if not isinstance(new, t.Comparison):
        return None
    if isinstance(old, t.Comparison) and old.operator == new.operator == "in":
        match unwrap(old.right), unwrap(new.right):
            case t.List(parts=before) | t.Set(parts=before), t.List(parts=after) | t.Set(parts=after):
                return (old.left, new.left) if all(part in before for part in after) else None
    if new.operator not in _EQUAL or not isinstance(new.right, t.Literal):
        return None
    value = new.right
    if isinstance(old, t.Not):
        return None if value.value or value.type == "undefined" else (old.of, new.left)
    if not isinstance(old, t.Comparison):
        return (old, new.left) if value.value and value.type not in _ABSENT else None
    excluded = old.right.type if old.operator in _UNEQUAL and isinstance(old.right, t.Literal) else ""
    return (old.left, new.left) if excluded in _ABSENT and value.type not in _ABSENT else None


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
            value = term.value
            value = int(value) if isinstance(value, float) and value.is_integer() else value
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
        label = next((fields[key] for key in _LABELS if key in fields), "")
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
