"""What this clone has learnt of the files that its tests write, which are nobody's work."""

from __future__ import annotations

import marshal
import os

from harness import files
from harness.git.repo import Repo
from harness.values import Value


class ByProducts(Value):
    outputs: set[str] = set()  # the tests pass without these, and then write them
    rewritten: set[str] = set()  # the tests write these again, with the bytes that they had
    appeared: dict[str, int] = {}  # made during a run by someone unknown, with the time of their last change
    made_once: dict[str, int] = {}  # outputs that the tests leave as they find them, by full path, likewise

    def is_made_once(self, repo: Repo, path: str) -> bool:
        """Whether the file is still as it was when the tests were seen to make it."""
        return self.made_once.get(repo.path(path), -1) == changed_at(repo, path)

    def note_made_once(self, repo: Repo, paths: list[str]) -> None:
        self.outputs.update(paths)
        self.made_once = {path: time for path, time in self.made_once.items() if os.path.lexists(path)}
        self.made_once.update({repo.path(path): changed_at(repo, path) or 0 for path in paths})

    def doubtful(self, repo: Repo, paths: list[str]) -> list[str]:
        """Those of the new files that may be the tests' doing, and may as well be needed by them."""
        return [
            path
            for path in paths
            if path in self.rewritten
            or (path in self.appeared and self.appeared[path] == changed_at(repo, path))
        ]


def changed_at(repo: Repo, path: str) -> int | None:
    """No program can set this time back, as it can the time of modification."""
    try:
        return os.lstat(f"{repo.root}/{path}").st_ctime_ns
    except OSError:
        return None


def load(repo: Repo) -> ByProducts:
    try:
        return ByProducts(**marshal.loads(files.read(repo.shared_state("by-products")) or b""))
    except (EOFError, ValueError, TypeError):
        return ByProducts()


def save(repo: Repo, found: ByProducts) -> None:
    files.write(repo.shared_state("by-products"), marshal.dumps(vars(found)))
