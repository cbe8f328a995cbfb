"""Move HEAD to a commit that the harness made, and bring the index and the files along.

Only the harness's own files differ between the two commits, and edits to them are kept. A journal
is written first, and each step can be done twice, so the next command can finish after a kill.
"""

from __future__ import annotations

import marshal
import os
import time

from harness import files
from harness.errors import HarnessError
from harness.gate import locks
from harness.git import trees, worktree, writing
from harness.git.calls import GitFailure
from harness.git.objects import EXECUTABLE, LARGE, Item
from harness.git.repo import Repo
from harness.model import entries, log_text, paths
from harness.store import working_log

SWITCHING = "reverting"  # the journal of `revert` and `undo`
_INDEX_LOCK_TRIES = 40
_RACY_SECONDS = 2


class Landing:
    """`adopted` has the working files that the new commit was made from, by path, as blob ids."""

    def __init__(
        self, commit: str, old_tree: str | None, new_tree: str, adopted: dict[str, str] | None = None
    ) -> None:
        self.commit = commit
        self.old_tree = old_tree
        self.new_tree = new_tree
        self.adopted = adopted or {}

    def land(self, repo: Repo, old_head: str | None, reason: str) -> None:
        with locks.landing(repo):
            # The journal counts only while HEAD is its commit, so it may stay where the move fails.
            files.write(repo.state("landing"), marshal.dumps(vars(self)))
            writing.move_head(repo, self.commit, old_head, reason)
            self.finish(repo)

    def finish(self, repo: Repo) -> None:
        difference = trees.difference(repo.objects, self.old_tree, self.new_tree)
        for path in self.adopted:
            item = repo.objects.item(self.new_tree, path)
            difference.setdefault(path, (item, item))
        added = [new for path, (_, new) in difference.items() if new and paths.is_entry_file(path)]
        with working_log.lock(repo):
            if added:
                item = repo.objects.item(self.new_tree, paths.LOG)
                difference.setdefault(paths.LOG, (item, item))
            same = [
                path for path, (old, new) in difference.items() if self._follow_on_disk(repo, path, old, new)
            ]
            if added and paths.LOG not in same and _drop_carried_notes(repo, added, difference[paths.LOG][1]):
                same.append(paths.LOG)
        items = {path: new for path, (_, new) in difference.items()}
        shared = [path for path in items if not paths.is_stamped(path) and path not in self.adopted]
        for path, staged in worktree.staged_items(repo, shared).items():
            if staged not in difference[path]:
                items[path] = followed_item(repo, path, staged, *difference[path])
        if any(map(paths.is_entry_file, difference)) and not added:
            _remove_if_empty(repo.path(paths.ENTRY_FILES))
        repo.objects.flush()
        _stage(repo, items, [path for path in same if items[path] == difference[path][1]])
        files.remove(repo.state("landing"))

    def _follow_on_disk(self, repo: Repo, path: str, old: Item | None, new: Item | None) -> bool:
        """Whether the file now is just as committed."""
        working = files.read(repo.path(path))
        if new is None:
            if paths.is_stamped(path) or (old and working == repo.objects.blob(old[1])):
                files.remove(repo.path(path))
            return False
        source = self.adopted.get(path) or (old[1] if old else None)
        is_log = path == paths.LOG
        grown = working_log.as_expected(repo, working, source, new[1]) if is_log and working else None
        target = grown or repo.objects.blob(new[1])
        if grown or working is None or working == target or (paths.is_stamped(path) and not is_log):
            wanted = target
        else:
            wanted = followed(path, working, repo.objects.blob(source) if source else b"", target)
        if wanted != working:
            worktree.write(repo, path, wanted, 0o755 if new[0] == EXECUTABLE else None)
            if is_log and len(wanted) >= LARGE:
                _backdate(repo.path(path))
        return wanted == target and not os.path.islink(repo.path(path))


def _remove_if_empty(folder: str) -> None:
    try:
        os.rmdir(folder)
    except OSError:
        pass


def _backdate(path: str) -> None:
    """Git distrusts a file of the same second as the index, and would hash it again in every command."""
    earlier = time.time() - _RACY_SECONDS
    try:
        os.utime(path, (earlier, earlier))
    except OSError:
        pass


def _drop_carried_notes(repo: Repo, entry_files: list[Item], log: Item | None) -> bool:
    """Take out of the working log what these new files hold. True if it is then just as committed."""
    working, committed = working_log.read(repo) or b"", repo.objects.blob(log[1]) if log else b""
    carried = {entry.id for _, oid in entry_files for entry in entries.parse(repo.objects.blob(oid))}
    waiting = entries.parse(log_text.surplus(working, committed))
    wanted = log_text.without(working, [entry for entry in waiting if entry.id in carried])
    # A note that followed an unfinished last line had ended that line.
    wanted = committed if wanted == log_text.terminated(committed) else wanted
    if wanted != working:
        worktree.write(repo, paths.LOG, wanted)
    return wanted == committed and not os.path.islink(repo.path(paths.LOG))


def followed(path: str, edited: bytes, old: bytes, new: bytes) -> bytes:
    """A user's version of a file, after the committed one went from `old` to `new`."""
    if edited == old:
        return new
    if path == paths.LOG:
        return log_text.follow(edited, old, new)
    if path != paths.LIST:
        return edited
    from harness.model import merging, plan, plan_text  # An accepted commit does not edit the list.

    try:
        return plan_text.rewrite(edited, merging.merge_plans(*map(plan.parse, (old, edited, new)))[0])
    except HarnessError:
        return edited


def followed_item(
    repo: Repo, path: str, edited: Item | None, old: Item | None, new: Item | None
) -> Item | None:
    if edited == old or (paths.is_stamped(path) and path != paths.LOG):
        return new
    if edited is None or old is None or new is None:
        return edited
    blob = repo.objects.blob
    return edited[0], repo.objects.put("blob", followed(path, blob(edited[1]), blob(old[1]), blob(new[1])))


def _stage(repo: Repo, items: dict[str, Item | None], same: list[str]) -> None:
    """An editor's `git status` takes the index's lock for a moment, at any moment."""
    for tries_left in reversed(range(_INDEX_LOCK_TRIES)):
        try:
            return worktree.stage_items(repo, items, same)
        except GitFailure as failure:
            if ".lock" not in failure.said or not tries_left:
                raise
            time.sleep(0.05)
    return None


def head_moved() -> HarnessError:
    return HarnessError("head-moved", "another commit has landed meanwhile", "run the command again")


def require_whole(repo: Repo) -> None:
    """The files of a switch that was cut short are a mix of two states, which nobody means to commit."""
    if os.path.exists(repo.state(SWITCHING)):
        fix = "`harness revert` finishes it, `harness undo` goes back"
        raise HarnessError("interrupted", "a revert or undo was cut short, and the work is saved", fix)


def unfinished(repo: Repo) -> Landing | None:
    """The landing in the journal, where HEAD has moved but the files may not have followed."""
    try:
        landing = Landing(**marshal.loads(files.read(repo.state("landing")) or b""))
    except (EOFError, ValueError, TypeError):
        return None
    return landing if landing.commit == repo.head() else None
