"""What this clone has seen of a tree's tests, beyond what its commit says. Any of it may be forgotten."""

from __future__ import annotations

from harness.store import cache
from harness.store.snapshot import Snapshot
from harness.values import Value


class Seen(Value):
    failing: dict[str, str] = {}  # the commands whose last run failed, each with what went wrong
    unread: set[str] = set()  # the documents that its passing tests have never read
    skipped: dict[str, str] = {}  # the tests on record that this machine skips, each with the reason


def of(tree: Snapshot) -> Seen:
    return Seen(**cache.load(tree.repo, "seen", tree.digest) or {})


def note(tree: Snapshot, **changes: object) -> None:
    if (now := (before := of(tree)).replace(**changes)) != before:
        cache.save(tree.repo, "seen", tree.digest, vars(now))
