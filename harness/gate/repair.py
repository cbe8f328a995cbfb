"""Finish or take back a commit whose process was killed."""

from __future__ import annotations

import os
from collections.abc import Callable

from harness import files
from harness.errors import HarnessError
from harness.gate import landing, locks
from harness.gate import receipt as receipts
from harness.git import worktree
from harness.git.repo import Repo
from harness.model import paths

_JOURNAL, _BEFORE, _AFTER = "staging", "index-before", "index-staged"


class Staging:
    """Around our own `git add` and flip of the list, which a refusal or a kill takes back."""

    def __init__(self, repo: Repo, head: str | None, was: bytes = b"", flipped: bytes = b"") -> None:
        self._repo = repo
        self._index = os.path.join(repo.git_dir, "index")
        self._head, self._was, self._flipped = head, was, flipped

    def __enter__(self) -> Staging:
        self._forget()
        self._keep_index(_BEFORE)
        files.save(self._repo.state(_JOURNAL), (os.getpid(), self._head, self._was, self._flipped))
        return self

    def staged(self) -> None:
        self._keep_index(_AFTER)

    def __exit__(self, failure: object, *_: object) -> None:
        # The signal that interrupted us may have ended the object reader too, or cut an answer in two.
        if failure and self._repo.ask("rev-parse", "--quiet", "--verify", "HEAD") == self._head:
            self._take_back()
        self._forget()

    def _keep_index(self, name: str) -> None:
        # Git judges by the index's own time which of its entries to trust, so the copy keeps it.
        if os.path.exists(self._index):
            import shutil  # It loads three compressors, which `status` would feel.

            shutil.copy2(self._index, self._repo.state(name))

    def _take_back(self) -> None:
        repo = self._repo
        if os.path.exists(repo.state(_BEFORE)):
            os.replace(repo.state(_BEFORE), self._index)
        if self._was != self._flipped == files.read(repo.path(paths.LIST)):
            worktree.write(repo, paths.LIST, self._was)

    def _forget(self) -> None:
        for name in (_JOURNAL, _BEFORE, _AFTER):
            files.remove(self._repo.state(name))

    def _staged_since(self) -> bool:
        repo = self._repo
        if not os.path.exists(repo.state(_BEFORE)):
            return False
        listing = ("ls-files", "-z", "--stage")
        known = [repo.start(*listing, env={"GIT_INDEX_FILE": repo.state(name)}) for name in (_BEFORE, _AFTER)]
        return repo.run(*listing) not in [call.finish().output for call in known]

    @classmethod
    def repair(cls, repo: Repo) -> None:
        """With the gate's lock held. Work that was staged after the kill is left as it is."""
        if not isinstance(journal := files.load(repo.state(_JOURNAL)), tuple):
            return
        pid, *facts = journal
        left = cls(repo, *facts)
        # With a receipt the gate has passed it, and its `git commit` may be running still.
        if left._head == repo.head() and not receipts.load(repo, pid) and not left._staged_since():
            left._take_back()
        left._forget()


def _unless_held(lock: files.Lock, repair: Callable[[Repo], None], repo: Repo) -> None:
    """Whoever holds the lock is alive and at work, and may be running tests that call the harness."""
    if lock.acquire(wait=False):
        try:
            repair(repo)
        finally:
            lock.release()


def finish_killed(repo: Repo) -> None:
    """Finish what a killed commit left half done."""
    if os.path.exists(repo.state(landing.JOURNAL)):
        with locks.landing(repo):
            if pending := landing.unfinished(repo):
                pending.finish(repo)
            files.remove(repo.state(landing.JOURNAL))
    if os.path.exists(repo.state(_JOURNAL)) and "HARNESS_RECEIPT" not in os.environ:
        _unless_held(locks.gate(repo), Staging.repair, repo)
    # HEAD must not move under a merge or a rebase.
    if receipts.owners(repo) and not worktree.operation(repo):
        _unless_held(locks.stamp(repo), _stamp_for_others, repo)


def _stamp_for_others(repo: Repo) -> None:
    """Also for a process that lives: what is built on its commit would lack the entry and the evidence."""
    dead = receipts.dead_owners(repo)
    head = repo.head()
    found = receipts.unstamped(repo, repo.objects.commit(head)) if head else {}
    # A commit that has been pushed must keep its id; `harness verify` can still make it green.
    if head and found and not repo.text("for-each-ref", "--count=1", "--contains", head, "refs/remotes"):
        pid, receipt = next(iter(found.items()))
        try:
            receipts.save(repo, pid, receipts.stamp(repo, repo.objects.commit(head), receipt))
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
