"""The commits that people made with the harness's commands during a run, which are not its agents' doing."""

from __future__ import annotations

import os
import time

from harness import files
from harness.git import graph
from harness.git.repo import Repo
from harness.values import Value

_FOLDER = "owner-commits"


class OwnerCommit(Value):
    oid: str
    git_dir: str  # of the worktree where it was made


def add(repo: Repo, oid: str) -> None:
    files.write(repo.shared_state(_FOLDER, f"{time.time_ns():020d}-{oid}"), os.fsencode(repo.git_dir))


def _names(repo: Repo) -> list[str]:
    folder = repo.shared_state(_FOLDER)
    return sorted(name for name in os.listdir(folder) if name[0] != ".") if os.path.isdir(folder) else []


def read(repo: Repo) -> list[OwnerCommit]:
    """Those of every worktree, oldest first."""
    return [
        OwnerCommit(name.partition("-")[2], os.fsdecode(place))
        for name in _names(repo)
        if (place := files.read(repo.shared_state(_FOLDER, name)))
    ]


def remove(repo: Repo, oids: list[str]) -> None:
    for name in _names(repo):
        if name.partition("-")[2] in oids:
            files.remove(repo.shared_state(_FOLDER, name))


def forget(repo: Repo) -> None:
    """For when no session of this worktree's run is left to judge."""
    remove(repo, [one.oid for one in read(repo) if one.git_dir == repo.git_dir])


def forget_withdrawn(repo: Repo) -> None:
    """For when no agent has had this checkout, so that whatever has left its branch was the owner's doing."""
    head, own = repo.head() or "", [one.oid for one in read(repo) if one.git_dir == repo.git_dir]
    if gone := [
        oid
        for oid in own
        if not (repo.objects.find_commit(oid) and graph.is_ancestor(repo.objects, oid, head))
    ]:
        remove(repo, gone)
