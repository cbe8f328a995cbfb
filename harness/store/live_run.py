"""The files through which a live run and other processes speak to each other.

They say that a run is live, ask it to stop, tell the owner's commits from an agent's, and carry steering.
"""

from __future__ import annotations

import fcntl
import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from harness import files
from harness.git.repo import Repo
from harness.values import Value

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

AFTER_SESSIONS, NOW = "after-sessions", "now"
STEERING = "steering"
HEARD = "HARNESS_STEERING"  # in a session: the file, in that folder, that lists what it has heard
_FOLDER, _OWNERS, _MESSAGE, _LIST = "live", "by-owner", ".json", "heard-"


def _names(folder: str) -> list[str]:
    """Oldest first, as each starts with its time. A draft starts with a dot."""
    return sorted(name for name in os.listdir(folder) if name[0] != ".") if os.path.isdir(folder) else []


# A run counts as live while it holds a lock, which the kernel frees however the run ends.


def read(repo: Repo) -> dict[str, Any] | None:
    """What the run in this worktree has last shown. None where none is live."""
    try:
        probe = os.open(repo.state(_FOLDER, "lock"), os.O_RDONLY)
    except OSError:
        return None
    try:
        # A shared lock, so that two who ask at once do not take each other for a run.
        fcntl.flock(probe, fcntl.LOCK_SH | fcntl.LOCK_NB)
        return None
    except BlockingIOError:
        pass
    finally:
        os.close(probe)
    return {**(files.load(repo.state(_FOLDER, "shown")) or {}), "stopping": asked_to_stop(repo) is not None}


def ask_to_stop(repo: Repo, when: str) -> None:
    files.write(repo.state(_FOLDER, f"stop-{when}"), b"")


def asked_to_stop(repo: Repo) -> str | None:
    return next((w for w in (NOW, AFTER_SESSIONS) if os.path.exists(repo.state(_FOLDER, f"stop-{w}"))), None)


@contextmanager
def being_live(repo: Repo) -> Iterator[None]:
    # An earlier run's stop must not bind this one.
    for name in (f"stop-{NOW}", f"stop-{AFTER_SESSIONS}"):
        files.remove(repo.state(_FOLDER, name))
    show(repo, {})
    with files.Lock(repo.state(_FOLDER, "lock")):
        yield


def show(repo: Repo, facts: dict[str, Any]) -> None:
    path, facts = repo.state(_FOLDER, "shown"), {"pid": os.getpid(), **facts}
    # On a full disk the run must still get to save its sessions' work.
    with suppress(OSError):
        if facts != files.load(path):
            files.save(path, facts)


def owner_commits(repo: Repo) -> list[str]:
    """Those that the owner's commands have made in this worktree during a run, oldest first."""
    return files.load(repo.state(_OWNERS)) or []


def set_owner_commits(repo: Repo, oids: list[str]) -> None:
    """The caller has the turn at this worktree."""
    files.save(repo.state(_OWNERS), oids)


# Steering. A client's hook reads it before each command, so it needs no repository.


class Steering(Value):
    name: str
    text: str
    feature: str | None  # None where it is for every session


def add_steering(folder: str, text: str, feature: str | None) -> None:
    path = os.path.join(folder, f"{time.time_ns():020d}-{os.getpid()}{_MESSAGE}")
    files.write(path, json.dumps([text, feature]).encode())


def steerings(folder: str) -> list[Steering]:
    """Oldest first."""
    found = []
    for name in _names(folder):
        if name.endswith(_MESSAGE):
            try:
                text, feature = json.loads(files.read(os.path.join(folder, name)) or b"")
            except (ValueError, TypeError):
                continue
            found.append(Steering(name, str(text), feature))
    return found


def new_list(folder: str) -> str:
    return os.path.join(folder, f"{_LIST}{os.urandom(6).hex()}")


def _heard(list_path: str) -> list[str]:
    return (files.read(list_path) or b"").decode(errors="replace").split()


def collect_heard(folder: str) -> set[str]:
    """The names of the messages that any session has heard. The sessions' lists are removed."""
    names: set[str] = set()
    for path in (os.path.join(folder, name) for name in _names(folder) if name.startswith(_LIST)):
        names.update(_heard(path))
        files.remove(path)
    return names


def take_news(list_path: str, feature: str | None) -> list[Steering]:
    """What a session on `feature` has not heard yet. From now on it has."""
    known = _heard(list_path)
    news = [
        one
        for one in steerings(os.path.dirname(list_path))
        if one.feature in (None, feature) and one.name not in known
    ]
    if news:
        files.write(list_path, "\n".join([*known, *(one.name for one in news)]).encode())
    return news


def listed_steering(messages: list[Steering]) -> str:
    """Each as an item of a list, so that no line of it can pass for a part of the prompt."""
    return "\n".join("- " + "\n  ".join(one.text.splitlines()) for one in messages)
