"""What is plain without a run: the rows of a table, an assertion filled with one, and a constant's truth."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator

from harness.proof.assertions import terms as t
from harness.proof.assertions.terms import UNKNOWN, Term, dotted, unwrap

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_SAME_ROWS = {"enumerate", "sorted", "reversed", "list", "tuple", "set", "frozenset", "freeze", "Map", "Set"}
_VIEWS = {"items", "entries", "keys", "values"}
_LONGEST = 5000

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


def rows(table: Term) -> list[Term] | None:
    """None where the table is not written out in the file."""
    match table:
        case t.Var():
            if not table.rows_are_read:
                table.rows, table.rows_are_read = rows(table.value), True
            return table.rows
        case t.List(parts=parts) | t.Set(parts=parts) | t.Dict(parts=parts):
            return _joined([(rows(row.of) if isinstance(row, t.Spread) else None) or [row] for row in parts])
        case t.Operation(operator="+", parts=[left, right]):
            return _joined([rows(left) or [left], rows(right) or [right]])
        case t.Altered(change=t.Call() as change) if before := rows(table.before):
            method, added = dotted(change)[-1], change.arguments
            if method in ("append", "push", "add"):
                return _joined([before, added])
            if method == "extend" and len(added) == 1:
                return _joined([before, rows(added[0]) or added])
        case t.Syntax(kind="ListComp" | "GeneratorExp", parts=[_, t.Syntax(parts=[_, source])]):
            return rows(source)
        case t.Call():
            return _made_by(table.callee, table.arguments)
    return None


def _made_by(callee: Term, arguments: list[Term]) -> list[Term] | None:
    name = dotted(callee)[-1]
    returned = unwrap(callee)
    if isinstance(returned, t.Returns) and len(returned.parts) == 1:
        return rows(returned.parts[0])
    if name in _SAME_ROWS | _VIEWS and arguments:
        return rows(arguments[0])
    if (name in _VIEWS or name == "map") and isinstance(callee, t.Attribute):
        return rows(callee.of)
    if name == "product" and arguments:
        return _joined([rows(factor) or [factor] for factor in arguments])
    if name == "zip" and arguments:
        columns = [column for column in map(rows, arguments) if column is not None]
        if len(columns) == len(arguments):
            return [t.List(list(row)) for row in zip(*columns, strict=False)]
    return _range(arguments) if name == "range" else None


def _range(arguments: list[Term]) -> list[Term] | None:
    match arguments:
        case [t.Call(arguments=[*_, measured]) as length] if dotted(length) == ("len",):
            return rows(measured)
    values = [end.value for end in map(unwrap, arguments) if isinstance(end, t.Literal)]
    ends = [value for value in values if isinstance(value, int) and abs(value) < _LONGEST]
    if len(ends) == len(arguments) and 1 <= len(ends) <= 2:
        return [t.Literal("number", number) for number in range(*ends)]
    return None


def _joined(parts: list[list[Term]]) -> list[Term] | None:
    return [row for part in parts for row in part] if sum(map(len, parts)) <= _LONGEST else None


def cells(row: Term, width: int) -> list[Term]:
    """A row's value for each of `width` columns, without the id and marks of a `pytest.param`."""
    inner = unwrap(row)
    if isinstance(inner, t.Call) and dotted(inner)[-1] == "param":
        return inner.arguments
    return t.parts_of(inner) if width > 1 and isinstance(inner, (t.List, t.Pair)) else [row]


def is_printable(literal: t.Literal) -> bool:
    """Python refuses to print a huge integer."""
    return not (isinstance(literal.value, int) and literal.value.bit_length() > 200)


def show(term: Term, depth: int = 3) -> str:
    """A row, roughly as it was written, for a message."""
    term = unwrap(term)
    if isinstance(term, t.Literal):
        return repr(term.value) if is_printable(term) else "…"
    if depth and isinstance(term, t.Pair):
        return f"{show(term.key, depth)}: {show(term.value, depth)}"
    if depth and isinstance(term, (t.List, t.Set, t.Dict)):
        items = ", ".join(show(part, depth - 1) for part in term.parts[:8])
        return f"[{items}]" if isinstance(term, t.List) else f"{{{items}}}"
    if depth and isinstance(term, t.Call):
        return f"{dotted(term)[-1]}({show(t.List(term.arguments), depth)[1:-1]})"
    return dotted(term)[-1] or "…"


class Filling:
    """`rows` has one row of each table, with the names of that table's columns."""

    def __init__(self, rows: list[tuple[list[str], Term]]) -> None:
        self._cells: dict[str, Term] = {}
        self._done: dict[int, Term] = {}
        self.given: list[Term] = []
        for columns, row in rows:
            values = cells(row, len(columns))
            self.given += values
            named = [entry(row, t.string(column)) for column in columns]
            self._cells.update(
                (column, cell)
                for column, cell in zip(columns, named if all(named) else values, strict=False)
                if cell
            )

    def filled(self, term: Term) -> Term:
        if not self._cells:
            return term
        if id(term) not in self._done:
            self._done[id(term)] = self._fill(term)
        return self._done[id(term)]

    def _fill(self, term: Term) -> Term:
        if isinstance(term, t.Var):
            if term.value is UNKNOWN:
                return term if term.closure else self._cells.get(term.name, term)
            value = self.filled(term.value)
            return term if value is term.value else t.Var(term.name, value, term.closure)
        if all(self.filled(part) is part for part in t.parts_of(term)):
            return term
        made = t.rebuilt(term, self.filled, self._spliced)
        if isinstance(made, t.Attribute):
            return entry(made.of, t.string(made.name)) or made
        if isinstance(made, t.Index):
            return entry(made.of, made.key) or made
        return t.joined(made.parts) if isinstance(made, t.Text) else made

    def _spliced(self, terms: list[Term]) -> list[Term]:
        parts = []
        for part in map(self.filled, terms):
            spread = unwrap(part.of) if isinstance(part, t.Spread) else None
            parts += spread.parts if isinstance(spread, (t.List, t.Dict)) else [part]
        return parts


def entry(row: Term, key: Term) -> Term | None:
    """A cell of a written-out row, by its name or position."""
    row = unwrap(row)
    if isinstance(row, t.List) and isinstance(key, t.Literal) and isinstance(key.value, int):
        return row.parts[key.value] if 0 <= key.value < len(row.parts) else None
    pairs = row.parts if isinstance(row, t.Dict) else row.keywords if isinstance(row, t.Call) else []
    return next((pair.value for pair in pairs if isinstance(pair, t.Pair) and pair.key == key), None)


def truth(term: Term, test: object = None) -> bool | None:
    """None where it takes a run to tell. Only the variables that `test` owns count: others may change."""
    if test and isinstance(term, t.Comparison) and term.operator in _REFLEXIVE:
        if isinstance(term.left, t.Var) and term.left is term.right:
            return True
    try:
        return bool(_value(term, test, iter(range(_MOST_STEPS))))
    except (LookupError, TypeError, ArithmeticError):
        return None


def _value(term: Term, test: object, steps: Iterator[int]) -> object:
    if next(steps, None) is None:
        raise LookupError
    if isinstance(term, t.Var) and test and term.owner is test:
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


def is_inert(term: Term, test: object) -> bool:
    """Whether working out this traced expression cannot raise."""
    if isinstance(term, (t.Var, t.Literal, t.Callback)) or term is UNKNOWN:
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
