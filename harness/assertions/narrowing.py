"""Recognises an assertion that has only become stricter."""

from __future__ import annotations

import builtins

from harness.assertions import terms as t
from harness.assertions.terms import Term, unwrap

_EQUAL = ("==", "===", "is", "equal", "strictly equal")
_UNEQUAL = ("!=", "!==", "is not")
_ABSENT = ("none", "undefined")
_SCRIPT_ERRORS = ("RangeError", "URIError", "EvalError", "AggregateError")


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
    """Where `new` pins a value that `old` would accept, the two subjects, which must then be the same."""
    if (
        not isinstance(new, t.Comparison)
        or new.operator not in _EQUAL
        or not isinstance(new.right, t.Literal)
    ):
        return None
    value = new.right
    if isinstance(old, t.Not):
        return None if value.value or value.type == "undefined" else (old.of, new.left)
    if not isinstance(old, t.Comparison):
        return (old, new.left) if value.value and value.type not in _ABSENT else None
    excluded = old.right.type if old.operator in _UNEQUAL and isinstance(old.right, t.Literal) else ""
    return (old.left, new.left) if excluded in _ABSENT and value.type not in _ABSENT else None
