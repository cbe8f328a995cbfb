"""Fills a table's row into an assertion, which then reads like one that was written out."""

from __future__ import annotations

from harness.assertions import terms as t
from harness.assertions.tables import cells
from harness.assertions.terms import UNKNOWN, Term, unwrap


class Filling:
    """`rows` has one row of each table, with the names of that table's columns."""

    def __init__(self, rows: list[tuple[list[str], Term]]) -> None:
        self._cells: dict[str, Term] = {}
        self._done: dict[int, Term] = {}
        self.given: list[Term] = []
        for columns, row in rows:
            values = cells(row, len(columns))
            self.given += values
            named = [_entry(row, t.string(column)) for column in columns]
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
        made = type(term)(**{name: self._field(field) for name, field in vars(term).items()})
        if isinstance(made, t.Attribute):
            return _entry(made.of, t.string(made.name)) or made
        if isinstance(made, t.Index):
            return _entry(made.of, made.key) or made
        return t.joined(made.parts) if isinstance(made, t.Text) else made

    def _field(self, field: object) -> object:
        if not isinstance(field, list):
            return self.filled(field) if isinstance(field, Term) else field
        parts = []
        for part in map(self.filled, field):
            spread = unwrap(part.of) if isinstance(part, t.Spread) else None
            parts += spread.parts if isinstance(spread, (t.List, t.Dict)) else [part]
        return parts


def _entry(row: Term, key: Term) -> Term | None:
    """A cell of a written-out row, by its name or position."""
    row = unwrap(row)
    if isinstance(row, t.List) and isinstance(key, t.Literal) and isinstance(key.value, int):
        return row.parts[key.value] if 0 <= key.value < len(row.parts) else None
    pairs = row.parts if isinstance(row, t.Dict) else row.keywords if isinstance(row, t.Call) else []
    return next((pair.value for pair in pairs if isinstance(pair, t.Pair) and pair.key == key), None)
