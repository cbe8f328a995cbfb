"""A place that is never pruned, for what no rescue ref can hold: other repositories, and ignored files."""

from __future__ import annotations

import os
import shutil
import time

from harness.git import porcelain
from harness.git.repo import Repo


class Shelf:
    """One folder, which exists once something is on it."""

    def __init__(self, repo: Repo) -> None:
        self._repo = repo
        name = f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{os.urandom(3).hex()}"
        # Not under `.git/harness/`, which holds only what may be deleted.
        self.folder = os.path.join(repo.common_dir, "harness-rescue", name)
        self.names: list[str] = []

    def take(self, source: str, name: str) -> None:
        target = os.path.join(self.folder, name)
        os.makedirs(os.path.dirname(target), exist_ok=True)
        shutil.move(source, target, copy_function=_copy)
        self.names.append(name)
        if os.path.isfile(os.path.join(target, ".git")):
            # Git would prune a linked worktree that it cannot find, and with it that worktree's HEAD.
            porcelain.attempt(self._repo.common_dir, "worktree", "repair", target)


def _copy(source: str, target: str) -> None:
    """A socket or a named pipe holds nothing, and cannot be copied to another disk."""
    if os.path.isfile(source):
        shutil.copy2(source, target)
