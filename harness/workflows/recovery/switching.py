"""What `revert` and `undo` share: switch the files, the index and HEAD to another state."""

from __future__ import annotations

from harness.git import writing
from harness.model import log_text, paths
from harness.model.text import some
from harness.store.snapshot import Snapshot
from harness.workflows.own_commit import OwnCommit
from harness.workflows.recovery import ignored, interruption
from harness.workflows.recovery.rescue import Rescue, WorkState


def whole_log(*logs: bytes) -> bytes:
    log = b""
    for later in logs:
        # The later text keeps its order where it has lost nothing.
        log = log_text.union(log, later) if log_text.first_lost(log, later) else later
    return log


def left_alone(state: WorkState) -> list[str]:
    return [f"Left alone, as repositories of their own: {some(state.nested)}"] if state.nested else []


def switch(
    state: WorkState,
    commit: OwnCommit | None,
    work: Snapshot,
    index: Snapshot,
    log: bytes,
    saved: Rescue | None = None,
) -> list[str]:
    """Switch the files, then HEAD, and give remarks. The files' log is the new commit's, or else `log`."""
    new = commit.build() if commit else state.head
    if any(tree.entry_files for tree in (new, work, index)):
        work, index = work.stamped_as(new), index.stamped_as(new)
        log = log_text.terminated(new.read(paths.LOG) or b"") + log_text.surplus(log, new.log)
    committed = {paths.LOG: new.item(paths.LOG)}
    work = work.edited(committed) if commit else work.with_files({paths.LOG: log})
    if commit or not saved or new.item(paths.LOG) != saved.head.item(paths.LOG):
        index = index.edited(committed)
    kept = ignored.keep_ignored(state.work, work)
    state.switch(work, index, saved)
    if commit and new.commit:
        writing.move_head(state.repo, new.oid, state.head.oid, new.commit.subject)
        commit.landed = new
    interruption.forget(state.repo)
    return [f"To stay ignored, these are now listed in .git/info/exclude: {some(kept)}"] if kept else []
