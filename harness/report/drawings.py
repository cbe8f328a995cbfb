"""The report's two drawings: the chart of progress, and the graph of dependencies.

Places in the chart are percentages, so that it stretches and its text does not. Dependencies are laid out
as `git log --graph` does: one row each, joined by lines in a narrow gutter. Boxes and arrows would grow in
both directions. This only grows down, so it fits a phone at any size.
"""

from __future__ import annotations

import itertools
import time
from dataclasses import dataclass, field
from typing import NamedTuple

from harness.model import entries

_MINUTE, HOUR, _DAY = 60, 3600, 86400
_TIME_STEPS = (
    *(1, 2, 5, 15, 30),
    *(n * _MINUTE for n in (1, 2, 5, 15, 30)),
    *(n * HOUR for n in (1, 2, 3, 6, 12)),
)
_MOST_TICKS = 5


class Point(NamedTuple):
    """One commit, with what the list said there."""

    commit: str
    seconds: int
    subject: str
    feature: str | None
    passing: int
    total: int
    green: bool

    @property
    def time(self) -> str:
        return entries.timestamp(self.seconds)


def _round_step(span: float) -> int:
    steps = (digit * 10**power for power in itertools.count() for digit in (1, 2, 5))
    return int(next(step for step in steps if step * _MOST_TICKS >= span))


def _steps(xs: list[float], ys: list[float]) -> str:
    """A path that keeps each value until the next commit changes it."""
    moves = (f"H{x:g}V{y:g}" for x, y, before in zip(xs[1:], ys[1:], ys, strict=False) if y != before)
    return f"M0 {ys[0]:g}{''.join(moves)}H100"


class Chart:
    """`places` has one for each point, in the unit of the `ticks`."""

    def __init__(self, points: list[Point], places: list[int], ticks: list[tuple[int, str]]) -> None:
        most = max(1, *(point.total for point in points))
        step = _round_step(most)
        self.top = -(-most // step) * step
        self._start, self._span = places[0], places[-1] - places[0]
        self.xs = [self._x(place) for place in places]
        self.passing = _steps(self.xs, [self._y(point.passing) for point in points])
        self.total = _steps(self.xs, [self._y(point.total) for point in points])
        self.setbacks = [
            (x, self._y(point.passing), point)
            for x, point, before in zip(self.xs[1:], points[1:], points, strict=False)
            if point.passing < before.passing
        ]
        self.x_ticks = [(self._x(place), label) for place, label in ticks]
        self.y_ticks = [(self._y(number), f"{number:,}") for number in range(0, self.top + 1, step)]

    def _x(self, place: int) -> float:
        # The last value needs some width to be seen.
        return round((place - self._start) / self._span * 98, 2) if self._span else 0

    def _y(self, number: int) -> float:
        return round(100 - number / self.top * 100, 2)


def by_commit(points: list[Point]) -> Chart:
    step = _round_step(len(points))
    ticks = sorted({1, *range(step, len(points) + 1, step)})
    return Chart(points, list(range(1, len(points) + 1)), [(number, f"{number:,}") for number in ticks])


def by_time(points: list[Point]) -> Chart:
    # Clocks differ between machines, and the line must not run backwards.
    times = list(itertools.accumulate((point.seconds for point in points), max))
    span = times[-1] - times[0]
    step = next((step for step in _TIME_STEPS if step * _MOST_TICKS >= span), 0)
    step = step or _round_step(span / _DAY) * _DAY

    def label(seconds: int) -> str:
        if span > 365 * _DAY:
            pattern = "%b %Y"
        elif seconds % _DAY == 0:
            pattern = "%d %b"
        else:
            pattern = "%H:%M:%S" if step < _MINUTE else "%H:%M"
        return time.strftime(pattern, time.gmtime(seconds))

    first = -(-times[0] // step) * step
    return Chart(points, times, [(at, label(at)) for at in range(first, times[-1] + 1, step)])


MOST_LANES = 7
Needs = dict[str, list[str]]


class GraphRow(NamedTuple):
    """Lines run in lanes, which are counted from the left."""

    id: str
    lane: int
    through: list[int]  # lanes that pass from the top of the row to its bottom
    joins: list[int]  # lanes whose line comes into this row's dot
    leaves: int | None  # the lane that carries the line from this row's dot


@dataclass
class Drawing:
    rows: list[GraphRow] = field(default_factory=list)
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
        drawing.rows.append(GraphRow(id, own, through, joins, leaves))
        drawing.lanes = max(drawing.lanes, own + 1)
    return drawing
