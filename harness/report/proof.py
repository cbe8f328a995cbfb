"""How a feature was shown to work, what the reviewer made of it, and what it cost."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import NamedTuple

from harness.model import record
from harness.model.entries import Entry
from harness.model.plan import Feature
from harness.model.text import count
from harness.workflows.briefing.reasons import stored_challenge
from harness.workflows.overview import Overview


def passed_by(held: frozenset[str]) -> list[str]:
    """How a passing feature was passed. Where it is only claimed, this is the reader's clue to why."""
    ways = record.ways(held)
    if not record.tests_in(held):
        ways = ["tests that are no longer on record" if way == "tests" else way for way in ways]
    return ways if held else ["no proof on record"]


def challenge(view: Overview, feature: Feature) -> str:
    """What the challenge showed, or why a passing feature has had none."""
    if result := view.challenge(feature.id):
        return f"{result}, as {stored_challenge(view.entries, feature.id, result).why}"
    return f"none, as {why}" if (why := view.why_claimed(feature.id)) else ""


class Cost(NamedTuple):
    """A figure is None where no session reported it, which is not the same as nothing spent."""

    sessions: int
    usd: float | None
    tokens: float | None

    @property
    def amounts(self) -> list[str]:
        found = [] if self.usd is None else ["under $0.01" if 0 < self.usd < 0.01 else f"${self.usd:,.2f}"]
        return found if self.tokens is None else [*found, f"{self.tokens:,.0f} tokens"]

    def __str__(self) -> str:
        return f"{' and '.join(self.amounts)} in {count(self.sessions, 'session')}"


def _figure(entry: Entry, field: str) -> float | None:
    try:
        figure = float(entry.fields[field])
    except (KeyError, ValueError):
        return None
    return figure if math.isfinite(figure) and figure >= 0 else None


def cost(log: Iterable[Entry]) -> Cost | None:
    """That of failed attempts counts too."""
    figures = [(_figure(one, "cost-usd"), _figure(one, "tokens")) for one in log if one.kind == "session"]
    reported = [pair for pair in figures if pair != (None, None)]
    usd, tokens = ([one for pair in reported if (one := pair[at]) is not None] for at in (0, 1))
    return (
        Cost(len(reported), sum(usd) if usd else None, sum(tokens) if tokens else None) if reported else None
    )
