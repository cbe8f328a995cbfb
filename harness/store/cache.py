"""Results kept under `.git/harness/cache`. Any of them may be missing, and none is ever needed."""

from __future__ import annotations

import marshal
import os

from harness import files
from harness.git.repo import Repo

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_FORMAT = "2"


def _folder(repo: Repo, shelf: str) -> str:
    return repo.shared_state("cache", _FORMAT, shelf)


def load(repo: Repo, shelf: str, key: str) -> Any:
    try:
        return marshal.loads(files.read(os.path.join(_folder(repo, shelf), key)) or b"")
    except (OSError, EOFError, ValueError, TypeError):
        return None


def save(repo: Repo, shelf: str, key: str, value: Any, keep: int = 32) -> None:
    folder = _folder(repo, shelf)
    try:
        files.write(os.path.join(folder, key), marshal.dumps(value))
        for path in files.oldest(folder, keep):
            files.remove(path)
    except OSError:
        pass


def has(repo: Repo, shelf: str, key: str) -> bool:
    return os.path.exists(os.path.join(_folder(repo, shelf), key))


def forget(repo: Repo, shelf: str, key: str) -> None:
    files.remove(os.path.join(_folder(repo, shelf), key))
