"""The locks of one worktree."""

from __future__ import annotations

import os

from harness.files import Lock
from harness.git.repo import Repo


def gate(repo: Repo) -> Lock:
    """Held while tests run or the harness commits, so that two never share a work tree."""
    # A hook that `harness commit` has set off must not wait for the very command that waits for it.
    return Lock(repo.state("inner.lock" if "HARNESS_RECEIPT" in os.environ else "gate.lock"))


def stamp(repo: Repo) -> Lock:
    return Lock(repo.state("stamp.lock"))


def landing(repo: Repo) -> Lock:
    return Lock(repo.state("landing.lock"))
