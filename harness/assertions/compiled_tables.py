"""Turns a table of structs into one of named columns, so that it may gain a column or reword a title."""

from __future__ import annotations

from harness.assertions import terms as t
from harness.assertions.nodes import Guard
from harness.assertions.statements import Condition, Each
from harness.assertions.tables import rows
from harness.assertions.terms import Ref, Term, Var, unwrap
from harness.assertions.traces import Trace

_ZERO = Ref(("zero",), ("zero",))
_TITLES = ("name", "title", "desc", "label", "msg", "message", "comment", "note", "reason", "about", "case")


class Struct(t.Dict):
    """`fields` has all that the type declares, where that is known. The parts leave out zero values."""

    def __init__(self, parts: list[Term], fields: list[str]) -> None:
        self.parts, self.fields = parts, fields


class Cell(Var):
    """A field of the row that a loop has come to."""

    def __init__(self, field: str) -> None:
        super().__init__(_column(field))
        self.literal = True


def _column(field: str) -> str:
    """A field named `out` or `result` holds what is expected, so it must not pass for such a variable."""
    return f"{field}:"


class _Table(Each):
    """`titled` has every row, also those that a condition leaves out, with the strings that may name it."""

    def __init__(self, columns: list[str], table: Term, titled: list[tuple[Term, set[str]]]) -> None:
        self.columns, self.table, self.titled = columns, table, titled


def is_zero(term: Term) -> bool:
    return (isinstance(term, t.Literal) and not term.value) or term in (_ZERO, t.List([]))


def tabulate(trace: Trace, read: set[str]) -> None:
    """Rewrites the loops around each check. `read` has the names that the test uses outside its messages."""
    made: dict[tuple[int, ...], Guard] = {}
    originals = [check.guards for check in trace.checks]
    for check, guards in zip(trace.checks, originals, strict=True):
        for loop in guards:
            if not isinstance(loop, Each) or not (records := _records(loop)):
                continue
            # A condition on a column only chooses rows, so a new one is harmless if the old rows meet it.
            choices = [(one, wanted) for one in check.guards if (wanted := _choice(one, records[0]))]
            key = (id(loop), *(id(one) for one, _ in choices))
            if key not in made:
                made[key] = _table(records, [wanted for _, wanted in choices], read)
            kept = [one for one in check.guards if id(one) not in key[1:]]
            check.guards = tuple(made[key] if one is loop else one for one in kept)


def select(name: str, loop: Each, found: list[Term]) -> list[Term]:
    """The rows that a subtest's name stands for, as the others may belong to other features."""
    if not isinstance(loop, _Table):
        return found
    named = {id(row) for row, titles in loop.titled if any(name.endswith(f"/{one}") for one in titles)}
    return [row for row in found if id(row) in named] if named else found


def subtest_name(title: str) -> str:
    return "".join("_" if character.isspace() else character for character in title)


def _records(loop: Each) -> list[dict[str, Term]]:
    """Each row by column, all with the same columns. Nothing, unless every row is a struct or a tuple."""
    records = [_record(unwrap(row), loop.columns) for row in rows(loop.table) or []]
    if not all(records):
        return []
    columns = dict.fromkeys(column for record in records for column in record)
    return [{column: record.get(column, _ZERO) for column in columns} for record in records]


def _record(row: Term, names: list[str]) -> dict[str, Term]:
    if isinstance(row, Struct):
        given = {t.text_of(one.key) or "": one.value for one in row.parts if isinstance(one, t.Pair)}
        return {_column(field): given.get(field, _ZERO) for field in [*row.fields, *given]}
    if isinstance(row, t.Pair) and len(names) == 2:
        return {names[0]: row.key} | (_record(unwrap(row.value), []) or {names[1]: row.value})
    if isinstance(row, t.List) and 1 < len(names) == len(row.parts) == len(set(names) - {""}):
        return dict(zip(names, row.parts, strict=True))
    return {}


def _choice(guard: Guard, record: dict[str, Term]) -> tuple[str, bool] | None:
    """The column that a condition tests, and whether it wants that to be set."""
    match guard.on if isinstance(guard, Condition) and guard.kind == "if" else None:
        case Cell(name=name) if name in record:
            return name, True
        case t.Not(of=Cell(name=name)) if name in record:
            return name, False
        case t.Comparison(operator="==" | "!=" as operator, left=Cell(name=name), right=right):
            return (name, operator == "!=") if name in record and is_zero(right) else None
    return None


def _table(records: list[dict[str, Term]], choices: list[tuple[str, bool]], read: set[str]) -> _Table:
    columns = [name for name in records[0] if name.removesuffix(":") in read or not _is_title(name)]
    titled, chosen = [], []
    for record in records:
        cells = [record[column] for column in columns]
        row = cells[0] if len(cells) == 1 else t.List(cells)
        titles = {subtest_name(one) for cell in record.values() if (one := t.text_of(unwrap(cell)))}
        titled.append((row, titles))
        if all(is_zero(unwrap(record[column])) != is_set for column, is_set in choices):
            chosen.append(row)
    return _Table(columns, t.List(chosen), titled)


def _is_title(column: str) -> bool:
    return column == "_" or any(word in column.lower() for word in _TITLES)
