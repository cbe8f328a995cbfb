"""The journal of a `revert` or `undo` that is switching the files, so that the next one can take over."""

from __future__ import annotations

from harness import files
from harness.errors import HarnessError
from harness.gate.landing import SWITCHING
from harness.git import trees, worktree
from harness.git.repo import Repo
from harness.model import entries, log_text, paths
from harness.store.snapshot import Snapshot
from harness.workflows.recovery import rescue
from harness.workflows.recovery.rescue import Rescue, WorkState


class Interruption:
    """`revert` is the record of the revert that was being made or undone; `touched` may be half written."""

    def __init__(self, head: Snapshot) -> None:
        self.head = head
        self.revert: Rescue | None = None
        self.touched: set[str] = set()
        rows = worktree.split(files.read(head.repo.state(SWITCHING)) or b"")
        if rows and head.repo.objects.resolve(rows[0]):
            found = Rescue(head.repo, rows[0])
            if found.undoable_from(head):
                self.revert, self.touched = found, set(rows[1:])

    def logs(self, *snapshots: Snapshot) -> list[bytes]:
        """Their logs, without the entry of a commit that never landed."""
        if self.revert is None:
            return [snapshot.log for snapshot in snapshots]
        logs = []
        for snapshot in snapshots:
            waiting = entries.parse(log_text.surplus(snapshot.log, self.head.log))
            logs.append(log_text.without(snapshot.log, [e for e in waiting if e.kind in ("revert", "undo")]))
        return logs

    def resumed(self, state: WorkState, target: Snapshot) -> Rescue | None:
        """The revert that one to `target` only completes or repeats. Its work stays what `undo` restores."""
        if self.revert or set(state.changed) - {paths.LOG} or target.digest != self.head.digest:
            return self.revert
        last = rescue.latest(state.repo, ("revert", "undo"))
        return last if last and last.fact("Result") == target.digest else None

    def to_undo(self) -> Rescue:
        if self.revert:
            return self.revert
        forget(self.head.repo)
        last = rescue.latest(self.head.repo, ("revert", "undo"))
        if last is None or last.fact("Kind") == "undo":
            fix = f"`git for-each-ref {rescue.REFS}` lists all saved work"
            raise HarnessError("nothing-to-undo", "there is no revert to undo in this worktree", fix)
        if not last.undoable_from(self.head):
            fix = f"take what you need with `git restore --source={last.origin.ref} -- PATH`"
            raise HarnessError(
                "would-abandon", "there are commits since the revert, which an undo would abandon", fix
            )
        return last

    def expect(self, revert: str, now: Snapshot, target: Snapshot) -> None:
        repo = self.head.repo
        touched = self.touched.union(trees.difference(repo.objects, now.tree, target.tree))
        files.write(repo.state(SWITCHING), worktree.join([revert, *touched]))


def forget(repo: Repo) -> None:
    files.remove(repo.state(SWITCHING))
