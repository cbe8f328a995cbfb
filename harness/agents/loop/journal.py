"""The mark that a worktree's uncommitted work is an agent's, which lets a killed run resume."""

from __future__ import annotations

import json
import os
from dataclasses import asdict, dataclass

from harness import files
from harness.git.repo import Repo

_SLACK_SECONDS, _SLACK_SECONDS_FOR_HEAD = 3, 1


@dataclass
class Journal:
    feature: str | None  # None for the initializer
    start: str
    branch: str | None
    settled: bool = False  # the session is judged, and `start` is its result, which has yet to land
    epic: str | None = None  # that the initializer is to write


def begin(repo: Repo, feature: str | None, settled: bool = False, epic: str | None = None) -> Journal:
    journal = Journal(feature, repo.head() or "", repo.branch(), settled, epic)
    files.write(repo.state("session"), json.dumps(asdict(journal)).encode())
    return journal


def read(repo: Repo) -> Journal | None:
    try:
        return Journal(**json.loads(files.read(repo.state("session")) or b""))
    except (ValueError, TypeError):
        return None


def beat(repo: Repo) -> None:
    """The file's time says until when the session lived."""
    try:
        os.utime(repo.state("session"))
    except FileNotFoundError:
        pass


def touched_since(repo: Repo, dirty: list[str]) -> bool:
    """Whether someone has committed or edited since the session ended. Then the work is theirs to settle."""
    ended = os.path.getmtime(repo.state("session")) + _SLACK_SECONDS
    head = repo.head()
    times = [os.lstat(repo.path(path)).st_mtime for path in dirty if os.path.lexists(repo.path(path))]
    return max([*times, repo.objects.commit(head).time if head else 0]) > ended


def switched_since(repo: Repo, entry: Journal) -> bool:
    """Whether someone has checked out another branch since the session ended. Its agent may have, before."""
    if repo.branch() == entry.branch:
        return False
    ended = os.path.getmtime(repo.state("session")) + _SLACK_SECONDS_FOR_HEAD
    places = (os.path.join(repo.git_dir, name) for name in ("HEAD", "reftable/tables.list"))
    return any(os.path.exists(place) and os.path.getmtime(place) > ended for place in places)


def expect_files(repo: Repo) -> None:
    """Note from when on the ignored files here may be an agent's."""
    if not os.path.exists(repo.state("unshed")):
        files.write(repo.state("unshed"), b"")


def unshed_since(repo: Repo) -> float:
    """By the disk's clock, as the files' own times are."""
    return os.path.getmtime(repo.state("unshed")) if os.path.exists(repo.state("unshed")) else float("inf")


def files_shed(repo: Repo) -> None:
    files.remove(repo.state("unshed"))


def end(repo: Repo) -> None:
    files.remove(repo.state("session"))
