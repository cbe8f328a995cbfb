"""Refuse a plan that has far too many features by reading only its start.

A reader takes up to a hundred times the size of its text in memory, and a file may have millions of rows.
"""

from __future__ import annotations

from collections.abc import Callable

from harness.errors import HarnessError
from harness.importers.plan import invalid
from harness.model.limits import MAX_FEATURES

_FIRST_SAMPLE = 128 * 1024
_MARGIN = 1.1


def too_many(name: str, number: int | None = None) -> HarnessError:
    subject = "its features" if number is None else f"{number:,} features"
    problem = f"{subject} are more than the limit of {MAX_FEATURES:,}"
    return invalid(name, None, problem, "split the plan, or make small features steps of larger ones")


def whole_lines(text: str, size: int) -> str:
    return text[: text.rfind("\n", 0, size) + 1]


def refuse_by_start(text: str, name: str, count: Callable[[int], int]) -> None:
    """`count` gives the number of tasks in so many characters. Past half, the whole is as quickly read."""
    size = _FIRST_SAMPLE
    while size <= len(text) // 2:
        try:
            found = count(size)
        except HarnessError:
            found = 0  # The cut may be at fault, as inside a quoted cell.
        if found > MAX_FEATURES:
            raise too_many(name)
        # The next sample should just pass the limit. A long preface makes the guess too large.
        enough = int(size * _MARGIN * MAX_FEATURES / found) if found else 2 * size
        size = min(enough, 8 * size)
