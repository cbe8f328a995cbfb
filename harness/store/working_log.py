"""The log in the work tree, which many processes may write at once."""

from __future__ import annotations

import os

from harness import files
from harness.git import worktree
from harness.git.objects import LARGE
from harness.git.repo import Repo
from harness.model import entries, log_text, paths
from harness.model.entries import Entry
from harness.store import cache


def lock(repo: Repo) -> files.Lock:
    return files.Lock(repo.state("log.lock"))


def read(repo: Repo) -> bytes | None:
    return files.read(repo.path(paths.LOG))


def append(repo: Repo, new: list[Entry], committed: bytes = b"") -> None:
    """`committed` is where to start from if the file has been deleted, and HEAD has none either."""
    with lock(repo):
        working = read(repo)
        # What waits in entry files must stay out of it: there, it would count as moved.
        if working is None and (oid := repo.objects.resolve(f"HEAD:{paths.LOG}")):
            working = repo.objects.blob(oid)
        worktree.write(repo, paths.LOG, log_text.append(committed if working is None else working, new))


def uncommitted(repo: Repo, committed: bytes) -> list[Entry]:
    """The notes that wait for a commit to carry them."""
    extra = log_text.surplus(read(repo) or b"", committed)
    return [entry for entry in entries.parse(extra) if entry.kind in entries.LOOSE]


def _is_long(repo: Repo) -> bool:
    return os.path.isfile(path := repo.path(paths.LOG)) and os.path.getsize(path) >= LARGE


def offer(repo: Repo, oid: str | None) -> None:
    """Where the working log is that blob, reading it is much quicker than having Git inflate it."""
    if _is_long(repo):
        repo.objects.offer(read(repo) or b"", oid)


def expect(repo: Repo, old: str | None, new: str | None) -> None:
    """Keep what a stamp will add to a long log, so that post-commit need inflate neither blob."""
    if old and new and _is_long(repo):
        before, after = repo.objects.blob(old), repo.objects.blob(new)
        if after.startswith(before):
            cache.save(repo, "log", "expected", (old, new, after[len(before) :]))
            objects = os.path.join(repo.common_dir, "objects")
            repo.objects.flush_grown(new, objects, repo.shared_state("cache", "compressed-log"))


def as_expected(repo: Repo, working: bytes, old: str | None, new: str) -> bytes | None:
    """The blob `new`, where the working log is the blob `old` and gains what was expected."""
    expected = cache.load(repo, "log", "expected") if len(working) >= LARGE else None
    if not expected or expected[:2] != (old, new):
        return None
    grown: bytes = working + expected[2]
    return grown if repo.objects.is_blob(grown, new) else None
