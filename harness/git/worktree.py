"""The index and the working files."""

from __future__ import annotations

import os
import re
import stat
import time

from harness import files
from harness.errors import HarnessError
from harness.git.calls import Git, GitFailure
from harness.git.objects import SUBMODULE, Item
from harness.git.repo import Repo

_PATHS_PER_CALL = 400
_LOCK_TRIES, _LOCK_PAUSE = 40, 0.05
_NO_FILTER = ("unspecified", "unset")
_LITERAL = {"GIT_LITERAL_PATHSPECS": "1"}


def split(output: bytes) -> list[str]:
    return os.fsdecode(output).split("\0")[:-1]


def join(paths: list[str]) -> bytes:
    return b"".join(os.fsencode(path) + b"\0" for path in paths)


def write(repo: Repo, path: str, data: bytes, mode: int | None = None) -> None:
    """A kill leaves no draft among the user's files, for `git add -A` to pick up."""
    files.write(repo.path(path), data, mode, via=repo.git_dir)


class Changes:
    """Paths by how they differ. A nested repository is an untracked path that ends in a slash."""

    def __init__(self, rows: list[tuple[str, str]], hidden: list[str]) -> None:
        """Each row is a path with its two letters from `git status`."""
        self.staged = [path for path, code in rows if code[0] not in " ?"]
        self.unstaged = [path for path, code in rows if code[1] not in " ?"]
        self.untracked = [path for path, code in rows if code == "??"]
        self.conflicts = [path for path, code in rows if "U" in code or code in ("AA", "DD")]
        self.intended = [path for path, code in rows if code == " A"]  # by `git add -N`; also in `unstaged`
        self.hidden = hidden  # edits under assume-unchanged or skip-worktree
        self.beyond_index = self.unstaged + self.hidden + self.untracked
        self.beyond_head = list(dict.fromkeys(self.staged + self.beyond_index))


def _is_foreign(repo: Repo, path: str, tracked: bool) -> bool:
    """Whether this is something that an agent's client put under a dot-name, and no part of the project.

    A sandbox mounts /dev/null over such names, and leaves empty, read-only files where they did not exist.
    A client also keeps worktrees of its own there.
    """
    if "/." not in f"/{path}":
        return False
    try:
        found = os.lstat(repo.path(path))
    except OSError:
        return False
    if stat.S_ISDIR(found.st_mode):
        marker = repo.path(f"{path}/.git")
        link = files.text(marker) if not tracked and os.path.isfile(marker) else ""
        target = os.path.realpath(os.path.join(repo.path(path), link.removeprefix("gitdir:").strip()))
        return bool(link) and os.path.dirname(target) == os.path.realpath(f"{repo.common_dir}/worktrees")
    is_blank = stat.S_ISREG(found.st_mode) and not found.st_size and not found.st_mode & 0o222
    return stat.S_ISCHR(found.st_mode) or (is_blank and not tracked)


class Survey:
    """Starts to look at the work tree at once; `changes` waits for the result. It writes nothing."""

    def __init__(self, repo: Repo) -> None:
        self._repo = repo
        options = ("--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules=none")
        self._status = repo.start("--no-optional-locks", "status", *options)
        self._flags = repo.start("ls-files", "-z", "-v")
        self._changes: Changes | None = None

    def changes(self) -> Changes:
        if self._changes is None:
            rows = [(row[3:], self._code(row[3:], row[:2])) for row in split(self._status.output())]
            self._changes = Changes(rows, self._hidden_edits())
        return self._changes

    def _code(self, path: str, code: str) -> str:
        """What is foreign counts as no change of the working files."""
        if code[1] != " " and _is_foreign(self._repo, path, tracked=code != "??"):
            return "  " if code == "??" else code[0] + " "
        return code

    def _hidden_edits(self) -> list[str]:
        output = self._flags.output()
        if output.count(b"\0") == (b"\0" + output).count(b"\0H "):
            return []
        flagged = [(row[0], row[2:]) for row in split(output) if row[0] in "hsS"]
        # A sparse checkout leaves skip-worktree files out on purpose.
        paths = [path for tag, path in flagged if tag == "h" or os.path.lexists(self._repo.path(path))]
        staged = staged_items(self._repo, paths)
        present = [path for path in staged if os.path.isfile(self._repo.path(path))]
        current = dict(zip(present, hash_files(self._repo, present), strict=True))
        return [
            path
            for path, (mode, oid) in staged.items()
            if mode != SUBMODULE and not os.path.islink(self._repo.path(path)) and current.get(path) != oid
        ]


def _in_calls(paths: list[str]) -> list[list[str]]:
    return [paths[start : start + _PATHS_PER_CALL] for start in range(0, len(paths), _PATHS_PER_CALL)]


def hash_files(repo: Repo, paths: list[str], *options: str) -> list[str]:
    return [
        oid for some in _in_calls(paths) for oid in repo.text("hash-object", *options, "--", *some).split()
    ]


def listed_items(output: bytes) -> dict[str, Item]:
    """What `ls-files -z --stage` says."""
    items = {}
    for row in split(output):
        facts, _, path = row.partition("\t")
        mode, oid, _ = facts.split()
        items[path] = (mode, oid)
    return items


def staged_items(repo: Repo, paths: list[str]) -> dict[str, Item]:
    outputs = (repo.run("ls-files", "-z", "--stage", "--", *some, env=_LITERAL) for some in _in_calls(paths))
    return listed_items(b"".join(outputs))


def stage_items(repo: Repo, items: dict[str, Item | None], same_on_disk: list[str]) -> None:
    """Set index entries. Those in `same_on_disk` also get their file's times, so they look clean at once.

    One of those that has no file is outside a sparse checkout.
    """
    fresh = {path for path in same_on_disk if os.path.lexists(repo.path(path))}
    unstage(repo, [path for path, item in items.items() if item is None])
    present = {path: item for path, item in items.items() if item}
    for some in _in_calls(list(present)):
        entries = [word for path in some for word in ("--cacheinfo", ",".join([*present[path], path]))]
        _update_index(repo, "--add", "--replace", *entries, "--", *(path for path in some if path in fresh))
    if outside := [path for path in same_on_disk if path not in fresh]:
        _update_index(repo, "--skip-worktree", "-z", "--stdin", data=join(outside))


def _update_index(repo: Repo, *arguments: str, data: bytes = b"", env: dict[str, str] | None = None) -> None:
    """An editor's `git status` takes the index's lock for a moment, at any moment."""
    for tries_left in reversed(range(_LOCK_TRIES)):
        try:
            repo.run("update-index", *arguments, data=data, env=env)
            return
        except GitFailure as failure:
            if ".lock" not in failure.said or not tries_left:
                raise
            time.sleep(_LOCK_PAUSE)


def require_unlocked(repo: Repo) -> None:
    lock = os.path.join(repo.git_dir, "index.lock")
    for _ in range(_LOCK_TRIES):
        if not os.path.exists(lock):
            return
        time.sleep(_LOCK_PAUSE)
    fix = "let the other Git command finish; if none runs, delete that file"
    raise HarnessError("in-progress", f"{lock} exists", fix)


def operation(repo: Repo) -> str | None:
    """The Git command that has stopped half way in this worktree, if any."""
    for name, command in (("rebase-merge", "rebase"), ("rebase-apply", "rebase"), ("MERGE_HEAD", "merge")):
        if os.path.exists(os.path.join(repo.git_dir, name)):
            return command
    # With reftable these two are not files.
    for name, command in (("CHERRY_PICK_HEAD", "cherry-pick"), ("REVERT_HEAD", "revert")):
        if repo.objects.resolve(name):
            return command
    return None


def merge_heads(repo: Repo) -> list[str]:
    named = files.text(os.path.join(repo.git_dir, "MERGE_HEAD")).split()
    # `git merge TAG` may name the tag object.
    return [repo.objects.resolve(f"{oid}^{{commit}}") or oid for oid in named]


def is_repository(repo: Repo, path: str) -> bool:
    return not os.path.islink(repo.path(path)) and os.path.lexists(repo.path(f"{path}/.git"))


def unstage(repo: Repo, paths: list[str], env: dict[str, str] | None = None) -> None:
    if paths:
        _update_index(repo, "--force-remove", "-z", "--stdin", data=join(paths), env=env)


def stage_files(repo: Repo, paths: list[str], env: dict[str, str] | None = None) -> None:
    """Stage these paths as they are on disk, or as gone."""
    # Where a link has taken a folder's place, Git refuses to look behind it.
    root, folders = os.path.realpath(repo.root), {os.path.dirname(path) for path in paths} - {""}
    linked = {name for name in folders if os.path.realpath(repo.path(name)) != os.path.join(root, name)}
    unstage(repo, [path for path in paths if os.path.dirname(path) in linked], env)
    if paths := [path for path in paths if os.path.dirname(path) not in linked]:
        repo.run("update-index", "--add", "--remove", "--replace", "-z", "--stdin", data=join(paths), env=env)


def filtered(repo: Repo, paths: list[str]) -> list[str]:
    """Those that go through a filter, such as that of LFS or git-crypt."""
    words = split(repo.run("check-attr", "-z", "--stdin", "filter", data=join(paths))) if paths else []
    return [path for path, name in zip(words[::3], words[2::3], strict=True) if name not in _NO_FILTER]


def ignored(git: Git, paths: list[str], even_tracked: bool = False) -> list[str]:
    """Those that Git ignores, in their order. A folder that is not there needs a slash at its end."""
    if not paths:
        return []
    # With `./` before it, a name that starts with a colon is no pathspec.
    asked = join([f"./{path}" for path in paths])
    answer = git.start("check-ignore", *["--no-index"] * even_tracked, "-z", "--stdin").finish(asked)
    if answer.code > 1 and len(paths) > 1:
        # One path in a submodule, or behind a link, fails the whole call.
        half = len(paths) // 2
        return ignored(git, paths[:half], even_tracked) + ignored(git, paths[half:], even_tracked)
    return [path.removeprefix("./") for path in split(answer.output)]


def ignore_line(path: str) -> bytes:
    """The line that ignores just this path."""
    return b"/" + re.sub(rb"[][*?\\ ]", rb"\\\g<0>", os.fsencode(path)).replace(b"\n", b"?")
