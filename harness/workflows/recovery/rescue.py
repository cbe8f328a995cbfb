"""Save all of a work tree under a ref, and switch it to another state. `revert` and `undo` share this.

Format 1: the ref names a commit of the working files. Its parents are HEAD, a commit of the index,
and a commit of the files at risk as their own bytes, which Git's filters would change on the way in or out.
Its trailers hold what a tree cannot: unusual file modes, and the paths named by `git add -N`.
"""

from __future__ import annotations

import os
import shutil
import time

from harness import files
from harness.errors import HarnessError
from harness.git import trees, worktree, writing
from harness.git.objects import EXECUTABLE, FILE, SUBMODULE, Item
from harness.git.repo import Repo
from harness.model import paths
from harness.model.message import Message
from harness.model.text import escape, one_line, some, unescape
from harness.store.snapshot import Snapshot
from harness.workflows.recovery import ignored

REFS = "refs/harness/rescue/"
_USUAL_MODES = {FILE: 0o644, EXECUTABLE: 0o755}


def _publish(repo: Repo, tree: str, parents: list[str], subject: str, facts: dict[str, str]) -> str:
    now = time.time()
    ref = f"{REFS}{time.strftime('%Y%m%d-%H%M%S', time.gmtime(now))}-{int(now % 1 * 1e6):06d}"
    facts = {"Version": "1", "Worktree": _worktree_name(repo), **facts}
    text = f"{one_line(subject, 200)}\n\n" + "".join(
        f"Rescue-{key}: {value}\n" for key, value in facts.items() if value
    )
    repo.run("update-ref", ref, writing.create_private(repo, tree, parents, text), "")
    return ref


def _worktree_name(repo: Repo) -> str:
    return escape(os.path.relpath(repo.git_dir, repo.common_dir), " ")


def keep_file(repo: Repo, path: str, data: bytes) -> str:
    tree = trees.edit(repo.objects, None, {path: (FILE, repo.objects.put("blob", data))})
    return _publish(repo, tree, [], f"Keep {path} as it was", {"Kind": "file"})


def keep_commits(repo: Repo, oids: list[str], subject: str) -> str:
    """A ref whose commit has these as its parents, and the files of the first."""
    return _publish(repo, repo.objects.commit(oids[0]).tree, oids, subject, {"Kind": "commits"})


class Rescue:
    def __init__(self, repo: Repo, ref: str) -> None:
        self.ref = ref
        self.work = Snapshot.of(repo, repo.objects.resolve(ref))
        assert self.work.commit
        self._message = Message(self.work.commit.message)
        self._parts = self.work.parents()

    def fact(self, key: str) -> str:
        return "".join(self._message.values(f"Rescue-{key}"))

    @property
    def head(self) -> Snapshot:
        return self._parts[0]

    @property
    def index(self) -> Snapshot:
        return self._parts[1]

    @property
    def origin(self) -> Rescue:
        """A revert that took over from an interrupted one points to that one, which has the work whole."""
        return Rescue(self.work.repo, self.fact("Resumes")) if self.fact("Resumes") else self

    def undoable_from(self, head: Snapshot) -> bool:
        return head.digest in (self.fact("Result"), self.head.digest, self.origin.head.digest)

    def paths(self, key: str) -> list[str]:
        return [unescape(word) for word in self.fact(key).split()]

    def restore_details(self, work: Snapshot, env: dict[str, str]) -> bool:
        """Give their own bytes and modes to the files that `work` has as they were saved. True if any."""
        repo = work.repo
        raw = trees.difference(repo.objects, None, self._parts[2].tree) if self._parts[2:] else {}
        own = {
            path: item[1]
            for path, (_, item) in raw.items()
            if item and work.item(path) == self.work.item(path) and os.path.isfile(repo.path(path))
        }
        own.pop(paths.LOG, None)
        found = zip(own, worktree.hash_files(repo, list(own), "--no-filters"), strict=True)
        filtered = [path for path, oid in found if oid != own[path]]
        for path in filtered:
            worktree.write(repo, path, repo.objects.blob(own[path]))
        for mode, _, path in (word.partition(":") for word in self.paths("Modes")):
            if path in own:
                os.chmod(repo.path(path), int(mode, 8))
        # Git would take a file of another size for modified, without a look at it.
        worktree.stage_files(repo, filtered, env)
        return bool(filtered)


def latest(repo: Repo, kinds: tuple[str, ...]) -> Rescue | None:
    for ref in repo.text("for-each-ref", "--sort=-refname", "--format=%(refname)", REFS).split():
        found = Rescue(repo, ref)
        if found.fact("Kind") in kinds and found.fact("Worktree") == _worktree_name(repo):
            return found
    return None


def with_newer(saved: Snapshot, base: Snapshot, now: Snapshot, skip: set[str]) -> tuple[Snapshot, list[str]]:
    """`saved` with what was done since `base`. Also gives the paths where both differ, and `saved` wins."""
    kept: dict[str, Item | None] = {}
    clashes = []
    for path, (was, item) in trees.difference(now.repo.objects, base.tree, now.tree).items():
        if paths.is_log(path) or path in skip:
            continue
        above = [path[:end] for end, character in enumerate(path) if character == "/"]
        if saved.item(path) in (was, item) and not any(saved.blob_id(p) and p not in kept for p in above):
            kept[path] = item
        else:
            clashes.append(path)
    return saved.edited(kept), clashes


class WorkState:
    """The index and the files as they are now. Ignored files, caches and nested repositories are no part."""

    def __init__(self, head: Snapshot) -> None:
        self.repo = repo = head.repo
        self.head = head
        changes = worktree.Survey(repo).changes()
        if changes.conflicts:
            fix = "resolve the conflicts and `git add` them; nothing is lost by that"
            raise HarnessError(
                "in-progress", f"{some(changes.conflicts)} has conflicts, which cannot be saved", fix
            )
        if changes.hidden:
            fix = "show them with `git update-index --no-assume-unchanged PATH` or `--no-skip-worktree PATH`"
            raise HarnessError(
                "hidden-edits", f"{some(changes.hidden)} has edits that Git is told to overlook", fix
            )
        inner = [path for path in changes.unstaged if worktree.is_repository(repo, path)]
        untracked = [path for path in changes.untracked if not paths.is_cache(path)]
        self.nested = inner + [path for path in untracked if path.endswith("/")]
        self.on_disk = [path for path in changes.unstaged + untracked if path not in self.nested]
        self.changed = list(dict.fromkeys(changes.staged + self.on_disk))
        self.intended = changes.intended
        self._index_path = repo.state("index-rescue")
        self._env = {"GIT_INDEX_FILE": self._index_path}
        os.makedirs(repo.state(), exist_ok=True)
        files.remove(self._index_path + ".lock")
        shutil.copy2(os.path.join(repo.git_dir, "index"), self._index_path)
        self.index = Snapshot(repo, repo.text("write-tree", env=self._env))
        replaced = [path for path in inner if (self.index.item(path) or ("",))[0] != SUBMODULE]
        worktree.unstage(repo, replaced, self._env)
        self.changed += replaced
        worktree.stage_files(repo, self.on_disk, self._env)
        self.work = Snapshot(repo, repo.text("write-tree", env=self._env))

    def save(self, subject: str, facts: dict[str, str], target: Snapshot | None = None) -> str:
        """`target` is where the files go next. A filter can hide bytes even in a file that looks clean."""
        repo, head = self.repo, self.head.oid
        assert self.index.tree and self.work.tree
        parents = [head, writing.create_private(repo, self.index.tree, [head], "The index\n")]
        at_risk = [*self.changed, *trees.difference(repo.objects, self.work.tree, (target or self.work).tree)]
        plain = {
            path: item
            for path in at_risk
            if (item := self.work.item(path)) and item[0] in _USUAL_MODES and os.path.isfile(repo.path(path))
        }
        own = zip(plain, worktree.hash_files(repo, list(plain), "-w", "--no-filters"), strict=True)
        raw: dict[str, Item | None] = {path: (FILE, oid) for path, oid in own}
        if raw:
            parents.append(
                writing.create_private(repo, trees.edit(repo.objects, None, raw), [], "Unfiltered bytes\n")
            )
        modes = [
            f"{mode:04o}:{path}"
            for path, item in plain.items()
            if (mode := os.stat(repo.path(path)).st_mode & 0o7777) != _USUAL_MODES[item[0]]
        ]
        details = {"Modes": modes, "Intended": self.intended}
        facts = facts | {key: " ".join(escape(word, " ") for word in words) for key, words in details.items()}
        return _publish(repo, self.work.tree, parents, subject, facts)

    def require_room(self, target: Snapshot) -> None:
        ignored.require_room(self.work, target)
        if os.path.exists(lock := os.path.join(self.repo.git_dir, "index.lock")):
            raise HarnessError(
                "in-progress",
                f"{lock} exists",
                "let the other Git command finish; if none runs, delete that file",
            )

    def switch(self, work: Snapshot, index: Snapshot, saved: Rescue | None = None) -> None:
        """Make the files and the index these, with the details that `saved` has of them."""
        repo, env = self.repo, self._env
        assert self.work.tree and work.tree and index.tree
        repo.objects.flush()
        repo.run("update-index", "-q", "--ignore-submodules", "--refresh", env=env)
        # A two-way merge stops rather than overwrite a file that has changed since it was saved.
        repo.run("read-tree", "-m", "-u", "--no-recurse-submodules", self.work.tree, work.tree, env=env)
        unstaged = [
            path for path, pair in trees.difference(repo.objects, index.tree, work.tree).items() if pair[1]
        ]
        # A sparse checkout leaves out even the files that the index will not hold.
        if absent := worktree.join([path for path in unstaged if not os.path.lexists(repo.path(path))]):
            repo.run("checkout-index", "--ignore-skip-worktree-bits", "-z", "--stdin", data=absent, env=env)
        if (saved and saved.restore_details(work, env)) or index.tree != work.tree:
            repo.run("read-tree", "--reset", "--no-recurse-submodules", index.tree, env=env)
        if saved and (intended := [path for path in saved.paths("Intended") if path in unstaged]):
            adding = ("add", "-N", "--force", "--sparse", "--pathspec-from-file=-", "--pathspec-file-nul")
            repo.run("--literal-pathspecs", *adding, data=worktree.join(intended), env=env)
        os.replace(self._index_path, os.path.join(repo.git_dir, "index"))

    def close(self) -> None:
        files.remove(self._index_path)
