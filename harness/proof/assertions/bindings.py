"""What each name stands for while a test is traced, and the results that are plain from the source."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator

from harness.proof.assertions import terms as t
from harness.proof.assertions.statements import Trace
from harness.proof.assertions.terms import UNKNOWN, Guard, Ref, Scope, Term, Var

TYPE_CHECKING = False
if TYPE_CHECKING:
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


class Bindings:
    def __init__(self) -> None:
        self.trace = self.top_level = Trace()
        self.scope = Scope(None, self.trace)
        self.guards: tuple[Guard, ...] = ()
        self._overwritten: list[tuple[Scope, str, Var | Ref]] = []

    def begin(self) -> Trace:
        """Starts on a test, which must not see what the one before it assigned."""
        while self._overwritten:
            scope, name, value = self._overwritten.pop()
            scope.names[name] = value
        self.trace = Trace()
        self.trace.imports = self.top_level.imports
        self.trace.file_names = self.top_level.names
        self.guards = ()
        return self.trace

    def look_up(self, name: str) -> Var | Ref:
        holder = self.scope.holder(name)
        return holder.names[name] if holder else Ref((name,), (name,))

    def member(self, of: Term, name: str) -> Term:
        if isinstance(of, t.Import):
            return t.Import((*of.path, name))
        if isinstance(of, Ref):
            return Ref((*of.written, name), (*of.path, name))
        if isinstance(of, Var) and of.members and name in of.members.names:
            return of.members.names[name]
        return t.Attribute(of, name)

    def bind(self, target: Term | None, value: Term, declares: bool = True) -> None:
        match target:
            case t.Name():
                holder = None if declares else self.scope.holder(target.id)
                self.store(holder or self.scope, target.id, value)
            case t.Unpack():
                for key, part in zip(target.keys, target.targets, strict=True):
                    self.bind(part, self._part(value, key), declares)
            case t.Attribute(of=of, name=name):
                owner = self.look_up(of.id) if isinstance(of, t.Name) else None
                if isinstance(owner, Var) and owner.members:
                    self.store(owner.members, name, value)
                else:
                    self.alter(of, t.Pair(t.Name(name), value))
            case t.Index(of=of, key=index):
                self.alter(of, t.Pair(index if isinstance(index, t.Literal) else UNKNOWN, value))

    def _part(self, value: Term, key: int | str | None) -> Term:
        inner = t.unwrap(value)
        if value is UNKNOWN or key is None:
            return UNKNOWN
        if isinstance(key, str):
            return self.member(value, key)
        if isinstance(inner, t.List) and key < len(inner.parts):
            return inner.parts[key]
        return t.Index(value, t.Literal("number", key))

    def alter(self, place: Term, change: Term) -> None:
        """Notes a change in place, as in `expected.append(3)`, on the variable that `place` starts from."""
        attribute = ""
        while isinstance(place, (t.Attribute, t.Index)):
            attribute = place.name if isinstance(place, t.Attribute) else ""
            place = place.of
        if not isinstance(place, t.Name):
            return
        name, holder = place.id, self.scope.holder(place.id)
        before = holder.names[name] if holder else None
        if isinstance(before, Var) and before.members:
            name, holder = attribute, before.members
            before = holder.names.get(name)
        if holder and isinstance(before, Var) and not before.closure:
            self._put(holder, name, Var(name, t.Altered(before, change)))

    def store(self, scope: Scope, name: str, value: Term) -> None:
        self.trace.names.add(name)
        if isinstance(value, t.Import):
            self.trace.imports.setdefault(name, set()).add(value.path)
            self._put(scope, name, Ref((name,), value.path))
            return
        before = scope.names.get(name)
        if isinstance(before, Var) and before.value is not UNKNOWN and self._is_conditional(before):
            variable = Var(name, t.Either([before, value]))
        else:
            variable = Var(name, value)
        if isinstance(value, Var):
            variable.closure, variable.members = value.closure, value.members
            variable.receiver = value.receiver
        self._put(scope, name, variable)

    def closure(self, function: t.Function) -> Var:
        return Var("", closure=t.Closure(function, self.scope))

    def _is_conditional(self, before: Var) -> bool:
        return any(all(guard is not known for known in before.guards) for guard in self.guards)

    def _put(self, scope: Scope, name: str, value: Var | Ref) -> None:
        if scope.owner is not self.trace and name in scope.names:
            self._overwritten.append((scope, name, scope.names[name]))
        if isinstance(value, Var):
            value.guards, value.owner = self.guards, scope.owner
        scope.names[name] = value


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
