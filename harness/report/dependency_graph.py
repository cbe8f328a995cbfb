"""Lay out dependencies as `git log --graph` does: one row each, joined by lines in a narrow gutter.

Boxes and arrows would grow in both directions. This only grows down, so it fits a phone at any size.
"""

from __future__ import annotations

from dataclasses import dataclass, field

MOST_LANES = 7
Needs = dict[str, list[str]]


@dataclass
class Row:
    """Lines run in lanes, which are counted from the left."""

    id: str
    lane: int
    through: list[int]  # lanes that pass from the top of the row to its bottom
    joins: list[int]  # lanes whose line comes into this row's dot
    leaves: int | None  # the lane that carries the line from this row's dot


@dataclass
class Drawing:
    rows: list[Row] = field(default_factory=list)
    lanes: int = 1
    partial: bool = False  # whether lines are left out, for want of room or because of a cycle


def _ordered(needs: Needs, starts: list[str]) -> list[str]:
    """Each of `starts` after all that it needs. No recursion, as a chain may be thousands long."""
    seen: set[str] = set()
    order: list[str] = []
    stack = [("", iter(starts))]
    while stack:
        id = next((id for id in stack[-1][1] if id not in seen), None)
        if id is None:
            order.append(stack.pop()[0])
        else:
            seen.add(id)
            stack.append((id, iter(needs[id])))
    return order[:-1]


def _followers(needs: Needs, place: dict[str, int]) -> dict[str, set[str]]:
    """Where each row's line must go. A need that follows from two others gets no line of its own."""
    followers: dict[str, set[str]] = {id: set() for id in place}
    behind: dict[str, int] = {}  # a bit for each row that must come before
    for id in place:
        reached = 0
        for need in sorted(needs[id], key=place.__getitem__, reverse=True):
            if need in behind and not reached >> place[need] & 1:
                followers[need].add(id)
                reached |= behind[need] | 1 << place[need]
        behind[id] = reached
    return followers


def lay_out(needs: Needs, keep_order: bool = False) -> Drawing:
    """Unless `keep_order`, rows move so that each chain stays together, which takes fewer lanes."""
    needs = {id: [need for need in own if need in needs] for id, own in needs.items()}
    needed = {need for own in needs.values() for need in own}
    starts = list(needs) if keep_order else sorted(needs, key=needed.__contains__)
    place = {id: place for place, id in enumerate(_ordered(needs, starts))}
    drawing = Drawing(partial=any(place[need] >= place[id] for id in needs for need in needs[id]))
    bound_for: list[set[str]] = [set() for _ in range(MOST_LANES)]
    for id, followers in _followers(needs, place).items():
        joins = [lane for lane, ids in enumerate(bound_for) if id in ids]
        for lane in joins:
            bound_for[lane].remove(id)
        through = [lane for lane, ids in enumerate(bound_for) if ids]
        own = next((lane for lane in (*joins, *range(MOST_LANES)) if lane not in through), MOST_LANES)
        leaves = next((lane for lane in through if bound_for[lane] == followers), None)
        if followers and leaves is None:
            if own < MOST_LANES:
                leaves, bound_for[own] = own, followers
            else:
                drawing.partial = True
        drawing.rows.append(Row(id, own, through, joins, leaves))
        drawing.lanes = max(drawing.lanes, own + 1)
    return drawing
