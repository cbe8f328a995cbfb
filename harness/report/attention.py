"""What the owner should read first: the items of `harness review`, and the diffs of changed tests.

Finding a diff reads several versions of the log, so only the first few of each list get theirs.
"""

from __future__ import annotations

import itertools
from typing import NamedTuple

from harness.history import origins
from harness.model import budget
from harness.model.entries import Entry
from harness.model.plan import NONE
from harness.model.text import visible
from harness.results import ReviewItem
from harness.workflows.overview import Overview
from harness.workflows.review import kinds, listing, whole
from harness.workflows.review.matters import Matter

MOST_ITEMS, MOST_DIFFS = 200, 20
_MOST_LINES, _MOST_DIFF_BYTES = 60, 30_000


class Needs(NamedTuple):
    items: list[ReviewItem]
    total: int  # as `harness review` counts, with each member of a group
    left_out: int


class TestChange(NamedTuple):
    entry: Entry
    reason: str  # empty where nobody declared it, and the gate could not judge it
    features: list[str]
    commit: str
    diff: str


def _cut(diff: str, command: str) -> str:
    shown = budget.clip(diff, _MOST_DIFF_BYTES)
    return diff.rstrip("\n") if shown == diff else f"{shown}\n… more: `{command}`"


def _whole(view: Overview, item: ReviewItem, members: list[Matter]) -> ReviewItem:
    item, command = whole.of_members(view, item, members[-_MOST_LINES - 1 :]), f"harness review {item.id}"
    text = [budget.clip(line, 2000) for line in item.text[:_MOST_LINES]]
    text += [f"… more: `{command}`"] * (text != item.text)
    return item.replace(text=text, diff=_cut(item.diff, command))


def needs(view: Overview) -> Needs:
    lines = listing.groups(view)
    items = list(itertools.islice(listing.worded(view, lines), MOST_ITEMS))
    items[:MOST_DIFFS] = [_whole(view, item, lines[item.id]) for item in items[:MOST_DIFFS]]
    return Needs(items, sum(map(len, lines.values())), len(lines) - len(items))


def choices(item: ReviewItem) -> str:
    kind = kinds.of(item)
    return f"Accepting {kind.accept}. Rejecting {kind.reject}."


def _diff_of_tests(view: Overview, entry: Entry) -> tuple[str, str]:
    """Where no file looks like a test, it is the whole commit's diff."""
    if (commit := origins.commit_of(view.head, entry.id)) is None:
        return "", ""
    files = origins.patch(commit, only_tests=True) or origins.patch(commit)
    start = "".join(text[: _MOST_DIFF_BYTES + 1] for text in files)
    return commit.oid, _cut(visible(start[: _MOST_DIFF_BYTES + 1]), f"git show {commit.oid[:10]}")


def test_changes(view: Overview) -> tuple[list[TestChange], int]:
    """The newest, and how many there are."""
    found = [entry for entry in view.entries if "test-change" in entry.fields or "altered" in entry.fields]
    return [
        TestChange(
            entry,
            entry.fields.get("test-change", ""),
            [id for id in entry.names("altered") if id != NONE],
            *_diff_of_tests(view, entry),
        )
        for entry in found[: -MOST_DIFFS - 1 : -1]
    ], len(found)
