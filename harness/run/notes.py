"""Notes, costs, failed attempts and verdicts wait in a working log, and ride with the next real commit.

Between rounds they wait in the user's checkout. A worker borrows a copy for its round, and whichever commit
lands first has carried them.
"""

from __future__ import annotations

from harness.commands.own_commit import OwnCommit
from harness.gate import locks
from harness.git import worktree
from harness.git.repo import Repo
from harness.model import log_text, paths
from harness.model.entries import Entry, Fields
from harness.rules import ownership
from harness.run.state import Run
from harness.store import working_log
from harness.store.snapshot import Snapshot


def waiting(repo: Repo) -> list[Entry]:
    return working_log.uncommitted(repo, Snapshot.head(repo).log)


def take(repo: Repo) -> list[Entry]:
    """Remove those that wait, for a caller that keeps them elsewhere."""
    if taken := waiting(repo):
        worktree.write(repo, paths.LOG, log_text.without(working_log.read(repo) or b"", taken))
    return taken


def put(repo: Repo, notes: list[Entry]) -> None:
    """Let them wait here, unless a commit has carried them meanwhile."""
    committed = Snapshot.head(repo).log
    if lacking := [entry for entry in notes if entry.id.encode() not in committed]:
        working_log.append(repo, lacking)


def lend(worker: Repo, notes: list[Entry]) -> None:
    """The owner's stay behind: in an agent's commit they would look forged."""
    put(worker, [entry for entry in notes if not ownership.is_owners(entry)])


def record(repo: Repo, subject: str, fields: Fields) -> None:
    """A commit of the log alone."""
    with locks.gate(repo):
        head = Snapshot.head(repo)
        OwnCommit(head, head, "log", None, subject, fields).land()


def commit(repo: Repo) -> None:
    """For when no further commit of work is about to carry them."""
    if waiting(repo):
        record(repo, "Keep the session's notes", {})


def commit_if_needed(run: Run, repo: Repo) -> None:
    """Only a commit reaches another machine, and no agent may carry the owner's notes."""
    if run.options.remote or any(map(ownership.is_owners, waiting(repo))):
        commit(repo)
