"""A place for what no rescue ref may hold: private and ignored files, and other repositories.

Only its owner can read it, no push publishes it, and nothing prunes it.
"""

from __future__ import annotations

import errno
import os
import shutil
import time

from harness import files
from harness.git.repo import Repo

FILES, STAGED = "files/", "staged/"  # where a shelf has working files, and their versions in the index


class Shelf:
    """One folder, which exists once something is on it. Without a `name`, it is a new one."""

    def __init__(self, repo: Repo, name: str = "") -> None:
        self._repo = repo
        self.name = name or f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{os.urandom(3).hex()}"
        # Not under `.git/harness/`, which holds only what may be deleted.
        self.folder = os.path.join(repo.common_dir, "harness-rescue", self.name)
        self.names: list[str] = []

    def path(self, name: str) -> str:
        return os.path.join(self.folder, name)

    def has(self, name: str) -> bool:
        return os.path.lexists(self.path(name))

    def place(self, name: str) -> str:
        """Make room for one more thing, and give its path. What is there already stays."""
        os.makedirs(self.folder, 0o700, exist_ok=True)
        target = self.path(name)
        while os.path.lexists(target):
            target += "~"
        os.makedirs(os.path.dirname(target), exist_ok=True)
        self.names.append(name)
        return target

    def take(self, source: str, name: str) -> None:
        self._move(source, self.place(name))

    def give_back(self, name: str, target: str) -> None:
        os.makedirs(os.path.dirname(target), exist_ok=True)
        self._move(self.path(name), target)

    def _move(self, source: str, target: str) -> None:
        """The target is whole or absent, also on another disk."""
        try:
            os.replace(source, target)
        except OSError as error:
            if error.errno != errno.EXDEV:
                raise
            files.remove_tree(draft := f"{target}.harness-tmp")
            if os.path.isdir(source) and not os.path.islink(source):
                shutil.copytree(source, draft, symlinks=True, copy_function=copy)
            else:
                copy(source, draft)
            if os.path.lexists(draft):
                os.replace(draft, target)
            files.remove_tree(source)
        if os.path.isfile(os.path.join(target, ".git")):
            # Git would prune a linked worktree that it cannot find, and with it that worktree's HEAD.
            self._repo.start("worktree", "repair", target).finish()


def copy(source: str, target: str) -> None:
    """A socket or a named pipe holds nothing, and cannot be copied."""
    if os.path.islink(source) or os.path.isfile(source):
        shutil.copy2(source, target, follow_symlinks=False)
