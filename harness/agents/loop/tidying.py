"""Bring a worktree that an agent has left in any state to one that can be judged."""

from __future__ import annotations

import os
from contextlib import closing

from harness import files
from harness.agents.loop import leftovers, processes, stale_locks
from harness.agents.loop.journal import Journal
from harness.agents.loop.shelf import Shelf
from harness.gate import repair
from harness.git import graph, porcelain, worktree, writing
from harness.git.repo import Repo
from harness.store.snapshot import Snapshot
from harness.workflows.recovery import rescue
from harness.workflows.recovery.rescue import WorkState


def _relink(repo: Repo, feature: str | None) -> None:
    """A scaffolder may remove a worker's `.git` file, and start a repository of its own there.

    Without the file, Git would take a repository further up for this one.
    """
    link = repo.path(".git")
    if repo.git_dir == repo.common_dir or os.path.isfile(link):
        return
    shelf = Shelf(repo)
    if os.path.lexists(link):
        shelf.take(link, "repository/.git")
    files.write(link, os.fsencode(f"gitdir: {repo.git_dir}\n"))
    leftovers.announce(repo, feature, shelf, "a repository in place of its worktree's")


def _mend_index(repo: Repo, feature: str | None) -> None:
    """A crash of the machine can leave it cut off. The files are still there."""
    index = os.path.join(repo.git_dir, "index")
    if os.path.isfile(index) and porcelain.attempt(repo.root, "ls-files", "--unmerged")[0]:
        shelf = Shelf(repo)
        shelf.take(index, "index")
        repo.run("read-tree", repo.head() or "--empty")
        leftovers.announce(repo, feature, shelf, "a file that Git cannot read")


def tidy(repo: Repo, journal: Journal) -> str:
    """Gives what the agent did that no session may do, if anything. No work is lost."""
    processes.end_strays(repo)
    _relink(repo, journal.feature)
    stale_locks.clear(repo)
    _mend_index(repo, journal.feature)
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
