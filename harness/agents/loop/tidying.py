"""Bring a worktree that an agent has left in any state to one that can be judged."""

from __future__ import annotations

from contextlib import closing

from harness.agents.loop import processes, stale_locks
from harness.agents.loop.journal import Journal
from harness.gate import repair
from harness.git import graph, worktree, writing
from harness.git.repo import Repo
from harness.store.snapshot import Snapshot
from harness.workflows.recovery import rescue
from harness.workflows.recovery.rescue import WorkState


def tidy(repo: Repo, journal: Journal) -> str:
    """Gives what the agent did that no session may do, if anything. No work is lost."""
    processes.end_strays(repo)
    stale_locks.clear(repo)
    repair.finish_killed(repo)
    changes = worktree.Survey(repo).changes()
    for flag in ("--no-assume-unchanged", "--no-skip-worktree") if changes.hidden else ():
        repo.run("update-index", flag, "-z", "--stdin", data=worktree.join(changes.hidden))
    worktree.stage_files(repo, changes.conflicts)
    offence = ""
    if operation := worktree.operation(repo):
        repo.start(operation, "--quit").finish()
        offence = f"it left a `git {operation}` unfinished"
    head = repo.head()
    if head is None or not graph.is_ancestor(repo.objects, journal.start, head):
        offence = "it rewrote commits from before its session"
        if head:
            with closing(WorkState(Snapshot.head(repo))) as state:
                state.save("What a session made of the history", {"Kind": "session"})
        head = journal.start
    if journal.branch:
        repo.run("symbolic-ref", "HEAD", journal.branch)
    else:
        repo.run("update-ref", "--no-deref", "HEAD", head)
    if (left := repo.head()) != head:
        if left and not graph.is_ancestor(repo.objects, left, head):
            rescue.keep_commits(repo, [left], "Commits that a session left behind on the branch")
        writing.move_head(repo, head, repo.head(), "return to the session's branch")
    return offence
