"""Which flips a worktree still owes a review. It is written before a session, so a kill skips none."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass

from harness import files
from harness.git.repo import Repo


@dataclass
class Owed:
    start: str  # HEAD before the session
    scope: str | None  # the value of `--review`
    features: list[str] | None = None  # None until the session's flips have been found


def save(repo: Repo, owed: Owed) -> None:
    files.write(repo.state("reviews-owed"), json.dumps(asdict(owed)).encode())


def read(repo: Repo) -> Owed | None:
    try:
        return Owed(**json.loads(files.read(repo.state("reviews-owed")) or b""))
    except (ValueError, TypeError):
        return None


def forget(repo: Repo) -> None:
    files.remove(repo.state("reviews-owed"))
