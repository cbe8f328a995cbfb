"""Works out the expressions whose result is plain from the source."""

from __future__ import annotations

import operator

from harness.assertions import terms as t
from harness.assertions.terms import Term, Var
from harness.assertions.traces import Trace

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

# The operands are whatever values the test wrote, and a wrong pair raises TypeError.
_OPERATORS: dict[str, Callable[[Any, Any], object]] = {
    **dict.fromkeys(("==", "===", "is", "equal", "strictly equal"), operator.eq),
    **dict.fromkeys(("!=", "!==", "is not"), operator.ne),
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "in": lambda item, items: item in items,
    "not in": lambda item, items: item not in items,
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
}
_REFLEXIVE = ("==", "===", "is", "equal", "strictly equal", "<=", ">=")
_MOST_STEPS = 500


def truth(term: Term, test: Trace | None = None) -> bool | None:
    """None where it takes a run to tell. Only `test`'s own variables count: others may change elsewhere."""
    if test and isinstance(term, t.Comparison) and term.operator in _REFLEXIVE:
        if isinstance(term.left, Var) and term.left is term.right:
            return True
    try:
        return bool(_value(term, test, iter(range(_MOST_STEPS))))
    except (LookupError, TypeError, ArithmeticError):
        return None


def _value(term: Term, test: Trace | None, steps: Iterator[int]) -> object:
    if next(steps, None) is None:
        raise LookupError
    if isinstance(term, Var) and test and term.owner is test:
        return _value(term.value, test, steps)
    if isinstance(term, t.Literal):
        return term.value
    if isinstance(term, t.Not):
        return not _value(term.of, test, steps)
    if isinstance(term, (t.And, t.Or)):
        return (all if isinstance(term, t.And) else any)(_value(part, test, steps) for part in term.parts)
    if isinstance(term, (t.List, t.Dict, t.Pair, t.Set)):
        return [_value(part, test, steps) for part in t.parts_of(term)]
    if isinstance(term, t.Comparison):
        return _OPERATORS[term.operator](_value(term.left, test, steps), _value(term.right, test, steps))
    if isinstance(term, t.Operation) and len(term.parts) == 2:
        left, right = (_value(part, test, steps) for part in term.parts)
        # Repeating a string could fill the memory.
        if term.operator != "*" or all(isinstance(side, (int, float)) for side in (left, right)):
            return _OPERATORS[term.operator](left, right)
    raise LookupError


def is_inert(term: Term, test: Trace) -> bool:
    """Whether working out this traced expression cannot raise."""
    if isinstance(term, (Var, t.Literal, t.Callback)) or term is t.UNKNOWN:
        return True
    if isinstance(term, t.Ref):
        return len(term.written) == 1
    if isinstance(term, t.Claimed):
        return all(truth(claim, test) for claim in term.parts)
    # A function of this file answers for itself, as its statements are traced.
    known = isinstance(term, t.Call) and t.closure_of(term.callee)
    if known or isinstance(term, (t.List, t.Dict, t.Set, t.Pair, t.Text, t.Quiet)):
        return all(is_inert(part, test) for part in t.parts_of(term))
    return truth(term, test) is not None
