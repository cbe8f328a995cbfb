"""Remove the lock files that killed Git commands have left.

A lock does not name its holder, and Git often closes the file while it still holds it. But the holder is
among the processes that live when the lock is first seen. Once those have gone, the same lock is stale.
"""

from __future__ import annotations

import glob
import os
import time
from contextlib import suppress

from harness import files
from harness.agents.loop import keeper, processes, submodules
from harness.agents.loop.state import Stop
from harness.git.repo import Repo
from harness.model.text import some
from harness.process import is_alive

_PATIENCE_SECONDS = 5.0
# A holder that we cannot see, as in another container, gets this long to finish.
_QUIET_SECONDS = 1.0
# These may run for hours, and hold no lock while they do.
_READERS = {"cat-file", "log", "show", "fsmonitor--daemon", "credential-cache--daemon"}


def _locks_in(git_dir: str) -> list[str]:
    # `packed-refs.new` is made under a lock, and stops Git just as one does.
    patterns = ("*.lock", "packed-refs.new", "refs/**/*.lock", "logs/**/*.lock", "reftable/*.lock")
    folder = glob.escape(git_dir)
    return [path for pattern in patterns for path in glob.glob(f"{folder}/{pattern}", recursive=True)]


def _identity(path: str) -> tuple[int, int] | None:
    try:
        facts = os.lstat(path)
    except OSError:
        return None
    return facts.st_ino, facts.st_ctime_ns


def _may_lock(words: list[str]) -> bool:
    name = os.path.basename(words[0]) if words else ""
    if name != "git" and not name.startswith("git-"):
        return False
    pairs = zip(words, words[1:], strict=False)
    command = next((word for last, word in pairs if last not in ("-C", "-c") and word[:1] != "-"), "")
    return command not in _READERS


def _works_in(pid: int, places: list[str]) -> bool:
    try:
        folder = os.readlink(f"/proc/{pid}/cwd")
    except OSError as error:
        return isinstance(error, PermissionError)
    words = processes.fields(pid, "cmdline")
    words += [word for word in processes.fields(pid, "environ") if word.startswith("GIT_DIR=")]
    named = [os.path.realpath(os.path.join(folder, word.rpartition("=")[2])) for word in words]
    return any(f"{path}/".startswith(f"{place}/") for path in (folder, *named) for place in places)


def _has_open(pid: int, lock: str) -> bool:
    for link in glob.glob(f"/proc/{pid}/fd/*"):
        with suppress(OSError):
            if os.readlink(link) == lock:
                return True
    return False


def _suspects(lock: str, places: list[str]) -> set[int]:
    """The processes that may hold the lock."""
    if alive := keeper.parents():
        gits = {pid for pid in alive if _may_lock(processes.fields(pid, "cmdline"))}
        real = os.path.realpath(lock)
        return {pid for pid in alive if (pid in gits and _works_in(pid, places)) or _has_open(pid, real)}
    if listed := processes.listed_by_ps():
        return {pid for pid, words in listed.items() if _may_lock(words)}
    return {os.getpid()}  # nothing can be ruled out


def clear(repo: Repo) -> None:
    """Stops the run where a lock that this worktree cannot do without may still be held."""
    folders = {repo.git_dir, repo.common_dir, *submodules.stores(repo)}
    seen = {lock: _identity(lock) for folder in folders for lock in _locks_in(folder)}
    if not seen:
        return
    own = [os.path.join(repo.git_dir, name) for name in ("index.lock", "HEAD.lock")]
    rows = os.fsdecode(repo.run("worktree", "list", "--porcelain", "-z")).split("\0")
    roots = [row.removeprefix("worktree ") for row in rows if row.startswith("worktree ")]
    here, anywhere = (
        [os.path.realpath(place) for place in places]
        for places in ([repo.root, repo.git_dir], [repo.root, repo.common_dir, *roots])
    )
    suspects = {lock: _suspects(lock, here if lock in own else anywhere) for lock in seen}
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while seen and time.monotonic() < deadline:
        for lock, identity in list(seen.items()):
            free = not any(map(is_alive, suspects[lock]))
            if identity is None or _identity(lock) != identity:
                del seen[lock]
            elif free and abs(time.time() - identity[1] / 1e9) > _QUIET_SECONDS:
                files.remove(lock)
        time.sleep(0.05)
    needed = [*own, os.path.join(repo.common_dir, f"{repo.branch()}.lock")]
    if held := [lock for lock in seen if lock in needed]:
        raise Stop(
            f"a live process may hold {some(held)}. Let it finish, or delete the file if no Git command runs"
        )
