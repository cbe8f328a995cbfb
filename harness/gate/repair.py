"""Finish a commit whose process was killed, or has not yet got to its stamp."""

from __future__ import annotations

import os

from harness import files
from harness.errors import HarnessError
from harness.gate import landing, locks, stamp
from harness.gate import receipt as receipts
from harness.git import worktree
from harness.git.repo import Repo
from harness.process import is_alive


def _repair_staging(repo: Repo) -> None:
    from harness.gate.staging import Staging  # It loads `shutil`, which `status` does not need.

    lock = locks.gate(repo)
    if lock.acquire(wait=False):
        try:
            Staging.repair(repo)
        finally:
            lock.release()


def finish_killed(repo: Repo) -> None:
    """Finish what a killed commit left half done."""
    if os.path.exists(repo.state(landing.JOURNAL)):
        with locks.landing(repo):
            if pending := landing.unfinished(repo):
                pending.finish(repo)
            files.remove(repo.state(landing.JOURNAL))
    if os.path.exists(repo.state("staging")) and "HARNESS_RECEIPT" not in os.environ:
        _repair_staging(repo)
    # HEAD must not move under a merge or a rebase.
    if receipts.owners(repo) and not worktree.operation(repo):
        # Whoever holds this is stamping, and may be running tests that call the harness.
        lock = locks.stamp(repo)
        if lock.acquire(wait=False):
            try:
                _stamp_for_others(repo)
            finally:
                lock.release()


def _stamp_for_others(repo: Repo) -> None:
    """Also for a process that lives: what is built on its commit would lack the entry and the evidence."""
    dead = [pid for pid in receipts.owners(repo) if not pid or not is_alive(pid)]
    head = repo.head()
    found = receipts.unstamped(repo, repo.objects.commit(head)) if head else {}
    # A commit that has been pushed must keep its id; `harness verify` can still make it green.
    if head and found and not repo.text("for-each-ref", "--count=1", "--contains", head, "refs/remotes"):
        pid, receipt = next(iter(found.items()))
        try:
            receipt.stamped_as = stamp.apply(repo, repo.objects.commit(head), receipt).commit
            receipts.save(repo, pid, receipt)
        except HarnessError:
            if repo.head() != head:
                raise
    for pid in dead:
        receipts.discard(repo, pid)


def require_head(repo: Repo, expected: str | None) -> None:
    """A plain `git commit` holds no lock between its hooks, so it may land while a command is at work."""
    if receipts.owners(repo):
        with locks.stamp(repo):
            _stamp_for_others(repo)
    if repo.head() != expected:
        raise landing.head_moved()
