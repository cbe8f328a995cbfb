"""The branch's first-parent line, with what the list said at each commit.

The counts come from the list itself and not from the log, so they hold whatever changed it.
"""

from __future__ import annotations

import time
from dataclasses import dataclass

from harness.git import graph
from harness.git.repo import Repo
from harness.history import checkpoints
from harness.model import message, paths
from harness.model.plan import NONE, Plan
from harness.model.text import unescape
from harness.store import cache
from harness.store.snapshot import Snapshot

Counts = tuple[int, int]  # passing and total
_LAST_SECOND = 253402300799  # of the year 9999; Git takes later dates than Python can print


@dataclass(frozen=True)
class Point:
    commit: str
    seconds: int
    subject: str
    feature: str | None
    passing: int
    total: int
    green: bool

    @property
    def time(self) -> str:
        return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(self.seconds))


@dataclass(frozen=True)
class History:
    points: list[Point]  # oldest first, from the list's first readable version
    shallow: bool


def _counts(snapshot: Snapshot) -> Counts | None:
    plan = snapshot.plan_or_error()
    if not isinstance(plan, Plan):
        return None
    return len(plan.passing()), sum(not data.get("dropped") for data in plan.items.values())


def read(repo: Repo, tip: str, sealed: set[str]) -> History:
    """`sealed` has the commits whose `Harness-Green` trailer the audit found true."""
    commits = list(graph.first_parents(repo.objects, tip))[::-1]
    known: dict[tuple[str, bool], Counts | None] = cache.load(repo, "report", "counts") or {}
    size = len(known)
    points: list[Point] = []
    counts: Counts | None = None
    parent, green = None, False
    for commit in commits:
        snapshot = Snapshot(repo, commit.tree, commit)
        if blob := snapshot.blob_id(paths.LIST):
            # A list is read more strictly once it is under the harness.
            key = (blob, snapshot.initialised)
            if key not in known:
                known[key] = _counts(snapshot)
            # While the list is broken or deleted, the last readable one stands, as it does in `status`.
            counts = known[key] or counts
        green = commit.oid in sealed or bool(
            green and parent and len(commit.parents) == 1 and checkpoints.appends_only(parent, snapshot)
        )
        parent = snapshot
        if counts:
            feature = unescape(next(reversed(message.Message(commit.message).values(message.FEATURE)), NONE))
            named = None if feature == NONE else feature
            points.append(
                Point(commit.oid, min(commit.time, _LAST_SECOND), commit.subject, named, *counts, green)
            )
    if len(known) != size:
        cache.save(repo, "report", "counts", known)
    return History(points, bool(commits and commits[0].parents))
