"""Have Git replace some working files, through its filters, and never overwrite what it does not know."""

from __future__ import annotations

import os
from contextlib import suppress

from harness import files
from harness.errors import HarnessError
from harness.gate.shelf import FILES, Shelf
from harness.git import trees, worktree
from harness.git.objects import SUBMODULE, Item
from harness.git.repo import Repo
from harness.model.events import FilesShelved
from harness.model.text import some


def occupants(repo: Repo, path: str) -> list[str]:
    """The files, links and repositories that stand at, below or on the way to `path`."""
    parts = path.split("/")
    for depth in range(1, len(parts) + 1):
        place = repo.path(name := "/".join(parts[:depth]))
        if os.path.islink(place) or not os.path.isdir(place):
            return [name] if os.path.lexists(place) else []
    if worktree.is_repository(repo, path):
        return [path]
    return [found for name in os.listdir(repo.path(path)) for found in occupants(repo, f"{path}/{name}")]


def in_the_way(names: list[str]) -> HarnessError:
    problem = f"{some(names)} is not in Git, and stands where a file must be written"
    return HarnessError("in-the-way", problem, "move it away, and run the command again")


def _file(item: Item | None) -> Item | None:
    return None if item and item[0] == SUBMODULE else item


class Replacement:
    """Looks at the files that `changes` names. One that is as it was, or as it is to be, may be replaced.

    `obstacles` has all else that a change would destroy, by the path of that change.
    """

    def __init__(self, repo: Repo, changes: trees.Difference) -> None:
        self._repo, self._changes = repo, changes
        self._index = repo.state(f"index-{os.urandom(4).hex()}.harness-tmp")
        self._env = {"GIT_INDEX_FILE": self._index}
        os.makedirs(repo.state(), exist_ok=True)

    def __enter__(self) -> Replacement:
        repo, changes = self._repo, self._changes
        standing = {path: occupants(repo, path) for path in changes if not self._is_renamed_in_case(path)}
        present = [path for path, found in standing.items() if found == [path] and self._is_file(path)]
        self._found = self._read(present)
        unknown = [path for path in present if not self._is_known(path, self._found[path][1])]
        # A blob may have been committed before its filter was set up.
        plain = [path for path in unknown if not os.path.islink(repo.path(path))]
        raw = dict(zip(plain, worktree.hash_files(repo, plain, "--no-filters"), strict=True))
        known = set(present) - {path for path in unknown if not self._is_known(path, raw.get(path))}
        self.obstacles = {
            path: strangers
            for path, found in standing.items()
            if _file(changes[path][1]) or path in self._found
            if (strangers := [name for name in found if name not in known])
        }
        return self

    def __exit__(self, *_: object) -> None:
        files.remove(self._index)

    @property
    def strangers(self) -> list[str]:
        return list(dict.fromkeys(name for names in self.obstacles.values() for name in names))

    def _is_file(self, path: str) -> bool:
        return os.path.islink(self._repo.path(path)) or os.path.isfile(self._repo.path(path))

    def _is_known(self, path: str, oid: str | None) -> bool:
        return any(item and item[1] == oid for item in self._changes[path])

    def _is_renamed_in_case(self, path: str) -> bool:
        """Where the disk ignores case, what answers to a new name may be the file of the old one."""
        folder, name = os.path.split(place := self._repo.path(path))
        if self._changes[path][0] or not os.path.lexists(place) or name in (names := os.listdir(folder)):
            return False
        others = (other for other in names if other.casefold() == name.casefold())
        return any(os.path.join(os.path.dirname(path), other) in self._changes for other in others)

    def _read(self, paths: list[str]) -> dict[str, Item]:
        """Enter the files in an index of their own. That runs the clean filter, and stores no blob."""
        if not paths:
            return {}
        adding = ("update-index", "--add", "--info-only", "-z", "--stdin")
        self._repo.run(*adding, data=worktree.join(paths), env=self._env)
        return worktree.listed_items(self._repo.run("ls-files", "-z", "--stage", env=self._env))

    def write(self, shelf: Shelf | None) -> list[str]:
        """Obstacles go on the shelf. Without one they stay, and their changes are left out.

        Gives the paths that now are as they are to be.
        """
        repo = self._repo
        if shelf:
            for name in self.strangers:
                shelf.take(repo.path(name), FILES + name)
            if self.strangers:
                repo.listener(FilesShelved(self.strangers, shelf.folder))
        wanted = {
            path: new for path, (_, new) in self._changes.items() if shelf or path not in self.obstacles
        }
        found = {path: item for path, item in self._found.items() if path not in self.obstacles}
        due = {path: _file(new) for path, new in wanted.items() if _file(new) != found.get(path)}
        if due:
            worktree.unstage(
                repo, [path for path in self._found if path not in found or path not in due], self._env
            )
            tree = trees.edit(repo.objects, None, {path: item for path, item in due.items() if item})
            repo.objects.flush()
            # With `-m`, Git stops rather than overwrite a file that has changed since it was read.
            repo.run("read-tree", "-m", "-u", "--no-recurse-submodules", tree, env=self._env)
        for path in wanted:
            self._follow_submodule(path, *self._changes[path])
        return [path for path, new in wanted.items() if _file(new)]

    def _follow_submodule(self, path: str, old: Item | None, new: Item | None) -> None:
        """Git expects at least an empty folder for a submodule. What is in one is never touched."""
        with suppress(OSError):
            if new and not _file(new):
                os.makedirs(self._repo.path(path))
            elif old and not _file(old) and not new:
                os.rmdir(self._repo.path(path))

    def write_outside_cone(self, paths: list[str]) -> None:
        """After `write`, for those files that a sparse checkout has left out, but that must be there."""
        if absent := worktree.join([path for path in paths if not os.path.lexists(self._repo.path(path))]):
            writing = ("checkout-index", "--ignore-skip-worktree-bits", "-z", "--stdin")
            self._repo.run(*writing, data=absent, env=self._env)
