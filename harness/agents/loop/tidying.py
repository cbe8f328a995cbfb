"""Bring a worktree that an agent has left in any state to one that can be judged."""

from __future__ import annotations

import os
from contextlib import closing

from harness import files
from harness.agents.loop.journal import Journal
from harness.gate import repair
from harness.git import graph, worktree, writing
from harness.git.repo import Repo
from harness.store.snapshot import Snapshot
from harness.workflows.recovery.rescue import WorkState


def tidy(repo: Repo, journal: Journal) -> str:
    """Gives what the agent did that no session may do, if anything. No work is lost."""
    # Every process of the session has ended, so a lock is a killed one's.
    files.remove(os.path.join(repo.git_dir, "index.lock"))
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
    if repo.head() != head:
        writing.move_head(repo, head, repo.head(), "return to the session's branch")
    return offence
