"""Where checkouts lie, and when they go.

A work tree has one home, which holds its checkout and what is known of that. Runners skip or refuse files
below a dot folder, and find those inside the project twice. So homes lie in a temporary folder, which is
also where an agent's sandbox may write.
"""

from __future__ import annotations

import os
import time
import zlib
from contextlib import suppress

from harness import files
from harness.errors import ENVIRONMENT, HarnessError
from harness.git.repo import Repo
from harness.process import Piped

MOST_HOMES = 12
# A build's cache only ever grows, so a home is made anew at this age.
MOST_DAYS = 14
_SOURCE, _LOCK = "source", "lock"
_BASE = f"harness-checkouts-{os.getuid()}"
# It outlives a kill of ours, and then lets the tests' own processes end before it removes their folder.
_REMOVER = 'exec 2>/dev/null; read _ || sleep 1; chmod -R u+rwX "$0"; rm -rf "$0"'


def _bases(root: str) -> list[str]:
    """/var/tmp comes before /tmp, which is often memory, and is emptied at a restart."""
    named = [os.path.realpath(one) for one in (os.environ.get("TMPDIR"), "/var/tmp", "/tmp") if one]
    usable = [one for one in named if os.path.isdir(one) and not f"{one}/".startswith(f"{root}/")]
    return [os.path.join(one, _BASE) for one in sorted(usable, key=_is_awkward)]


def _is_awkward(folder: str) -> bool:
    return "/." in folder or bool(os.statvfs(folder).f_flag & getattr(os, "ST_NOEXEC", 0))


def _lock(folder: str, wait: bool = True) -> files.Lock | None:
    lock = files.Lock(os.path.join(folder, _LOCK))
    while lock.acquire(wait):
        if os.path.exists(lock.path):
            return lock
        lock.release()  # Its last holder has removed the home.
    return None


class Home:
    """A folder that only its holder uses. One that is `once` goes afterwards, even if we are killed."""

    def __init__(self, repo: Repo, once: bool = False) -> None:
        self._repo, self._once = repo, once
        self._root = os.path.realpath(repo.root)
        self._remover: Piped | None = None

    def __enter__(self) -> Home:
        name = os.urandom(8).hex() if self._once else f"{zlib.crc32(os.fsencode(self._root)):08x}"
        outer, is_nested, inner = self._root.partition(f"/{_BASE}/")
        # The checkout of a checkout must go with it.
        bases = [f"{outer}/{_BASE}/{inner.partition('/')[0]}/inner"] if is_nested else _bases(self._root)
        problems = []
        for base in bases:
            try:
                self._take(os.path.join(base, name))
                return self
            except OSError as error:
                problems.append(f"{base}: {error.strerror}")
        raise HarnessError(
            "system",
            f"there is no folder for the checkout in which the tests run ({'; '.join(problems)})",
            "set TMPDIR to a folder outside the project that you may write",
            ENVIRONMENT,
        )

    def _take(self, folder: str) -> None:
        self.folder, base = folder, os.path.dirname(folder)
        os.makedirs(base, 0o700, exist_ok=True)
        if os.path.islink(base) or os.stat(base).st_uid != os.getuid():
            raise PermissionError(0, "it is not yours")
        if self._once:
            # The remover starts first, so that there is no moment at which a kill leaves the folder behind.
            self._remover = Piped(["/bin/sh", "-c", _REMOVER, folder], {"PATH": os.defpath}, own_group=True)
        self._held = _lock(folder)
        if _source(folder) != self._root or _is_old(folder):
            self._start_afresh()
        os.utime(folder)

    def _start_afresh(self) -> None:
        _empty(self.folder)
        if not self._once:
            files.save(self._repo.shared_state("checkouts"), sorted({*of(self._repo), self.folder}))
        files.write(os.path.join(self.folder, _SOURCE), os.fsencode(self._root))
        _prune(os.path.dirname(self.folder))

    def __exit__(self, *_: object) -> None:
        if self._remover:
            self._remover.finish(b"\n")
        if self._held:
            self._held.release()


def _source(folder: str) -> str:
    return files.text(os.path.join(folder, _SOURCE))


def _is_old(folder: str) -> bool:
    return time.time() - files.time_of(os.path.join(folder, _SOURCE)) > MOST_DAYS * 86400


def _prune(base: str) -> None:
    """Remove the homes that are old, whose project has gone, or that were used longest ago."""
    by_use = files.oldest(base)
    wanted = [folder for folder in by_use if os.path.isdir(_source(folder)) and not _is_old(folder)]
    for folder in set(by_use).difference(wanted[-MOST_HOMES:]):
        _remove(folder)


def _empty(folder: str) -> None:
    """The source goes first, so that a kill leaves a home that its next user starts afresh."""
    for name in [_SOURCE, *set(os.listdir(folder)) - {_LOCK}]:
        files.remove_tree(os.path.join(folder, name))


def _remove(folder: str) -> None:
    """One that is in use stays, and so does one that a sandbox keeps from us."""
    with suppress(OSError):
        if lock := _lock(folder, wait=False):
            try:
                _empty(folder)
                files.remove_tree(folder)
            finally:
                lock.release()


def of(repo: Repo) -> list[str]:
    """The homes of this clone and its worktrees. A sandbox may have one of its own for the same folder."""
    listed: list[str] = files.load(repo.shared_state("checkouts")) or []
    return [one for one in listed if os.path.basename(os.path.dirname(one)) == _BASE and os.path.isdir(one)]


def remove(repo: Repo, root: str | None = None) -> None:
    """Those of the work tree at `root`, or else all of the clone's."""
    for folder in of(repo):
        if root is None or _source(folder) == os.path.realpath(root):
            _remove(folder)
