"""Which commits are green."""

from __future__ import annotations

from harness.model import log_text, message, paths
from harness.store.snapshot import Snapshot

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator


def seals(snapshot: Snapshot) -> list[str]:
    """What the commit's `Harness-Green` trailers say, true or not."""
    if snapshot.commit is None or b"arness-" not in snapshot.commit.raw_message:
        return []
    return message.Message(snapshot.commit.message).values(message.GREEN)


def is_sealed(snapshot: Snapshot) -> bool:
    claimed = seals(snapshot)
    return bool(claimed) and snapshot.seal in claimed


def is_green(snapshot: Snapshot) -> bool:
    return sealed_origin(snapshot) is not None


def sealed_origin(snapshot: Snapshot) -> Snapshot | None:
    """The commit whose seal makes this one green. One that only appends to the log is as its parent is."""
    while not is_sealed(snapshot):
        parents = snapshot.parents()
        if len(parents) != 1 or not appends_only(parents[0], snapshot):
            return None
        snapshot = parents[0]
    return snapshot


def appends_only(parent: Snapshot, child: Snapshot) -> bool:
    return (
        child.blob_id(paths.LOG) is not None
        and child.log_id != parent.log_id
        and child.same_but_log(parent)
        and log_text.first_lost(parent.log, child.log) is None
    )


def main_line(tip: Snapshot) -> Iterator[Snapshot]:
    """The commit and its first parents, newest first."""
    snapshot = tip if tip.commit else None
    while snapshot:
        yield snapshot
        snapshot = next(iter(snapshot.parents()), None)
