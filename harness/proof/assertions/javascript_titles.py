"""Matches a test's title at run time to a title in the source, which may have holes in it."""

from __future__ import annotations

import re

from harness.proof.assertions import terms as t
from harness.proof.assertions.tables import show
from harness.proof.assertions.terms import Term, text_of, unwrap

HOLE = "\0"
SEPARATOR = " > "
_PLACEHOLDER = re.compile(r"%%|%[sdifjoOpc#$]|\$(?:#|\w+(?:\.\w+)*)")


def pattern(title: Term, formatted: bool, depth: int = 20) -> str:
    """The title, with `HOLE` for whatever is filled in at run time."""
    title = unwrap(title)
    if formatted and (text := text_of(title)):
        return _PLACEHOLDER.sub(lambda found: "%" if found[0] == "%%" else HOLE, text)
    if isinstance(title, t.Literal) and title.type in ("str", "number"):
        return str(title.value)
    if not depth or not (isinstance(title, t.Text) or _joins_text(title)):
        return HOLE
    return "".join(
        pattern(piece, formatted, depth - 1 if isinstance(piece, t.Expression) else depth // 4)
        for piece in t.parts_of(title)
    )


def _joins_text(term: Term) -> bool:
    """`${a + b}` may be a sum, so one side must look like text."""
    sides = term.parts if isinstance(term, t.Operation) and term.operator == "+" else []
    return any(isinstance(side, (t.Text, t.Operation)) or text_of(side) is not None for side in sides)


def fillings(title: str, name: str) -> list[str] | None:
    """What stands in each hole of `title` to give `name`. None if nothing can."""
    # Reports do not keep runs of white space, or white space next to a separator.
    first, *rest = re.split(f"{HOLE}+", " ".join(title.split()))
    name = " ".join(name.split())
    if not rest:
        return [] if first == name else None
    if not name.startswith(first.rstrip()) or not name.endswith(rest[-1].lstrip()):
        return None
    found, at, end = [], len(first.rstrip()), len(name) - len(rest[-1].lstrip())
    for fixed in rest[:-1]:
        place = name.find(fixed, at, end)
        if place < 0:
            fixed = fixed.strip()
            place = name.find(fixed, at, end)
        if place < 0:
            return None
        found.append(name[at:place])
        at = place + len(fixed)
    return [filling.strip().strip("'\"") for filling in (*found, name[at:end])] if at <= end else None


def words(row: Term, depth: int = 3) -> set[str]:
    """How the values in a table's row would read in a title."""
    row = unwrap(row)
    if isinstance(row, t.Literal):
        written = str(row.value)
        spelled = {"none": "null", "undefined": "undefined", "bool": written.lower()}
        return {" ".join(written.split()) if row.type == "str" else spelled.get(row.type) or show(row)}
    if depth and isinstance(row, (t.List, t.Dict, t.Pair)):
        return {word for cell in t.parts_of(row) for word in words(cell, depth - 1)}
    return set()


class TableWords:
    """The positions of the rows in which each word stands."""

    def __init__(self, rows: list[Term]) -> None:
        self._rows = rows
        self.places: dict[str, set[int]] = {}
        for position, row in enumerate(rows):
            for word in words(row):
                self.places.setdefault(word, set()).add(position)

    def rows_for(self, filled: list[str]) -> list[Term]:
        """The rows that could have filled a title's holes. All of them, where that cannot be told."""
        telling = [word for word in filled if word in self.places]
        if not telling:
            return self._rows
        rarest, *others = sorted((self.places[word] for word in telling), key=len)
        fitting = [self._rows[position] for position in sorted(rarest.intersection(*others))]
        return [row for row in fitting if _in_order(row, telling)] or fitting or self._rows


def _in_order(row: Term, filled: list[str]) -> bool:
    row = unwrap(row)
    cells = iter(row.parts if isinstance(row, t.List) else ())
    return all(any(word in words(cell) for cell in cells) for word in filled)
