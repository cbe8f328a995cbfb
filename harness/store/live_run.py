"""What a run shows of itself to other processes, and how they ask it to stop.

A run counts as live while it holds a lock, which the kernel frees however the run ends.
"""

from __future__ import annotations

import fcntl
import json
import os
from contextlib import suppress

from harness import files
from harness.git.repo import Repo

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

AFTER_SESSIONS, NOW = "after-sessions", "now"
_FOLDER = "live"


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
    try:
        shown = json.loads(files.read(repo.state(_FOLDER, "shown")) or b"")
    except ValueError:
        shown = None
    return {**(shown if isinstance(shown, dict) else {}), "stopping": _asked(repo) is not None}


def ask_to_stop(repo: Repo, when: str) -> None:
    files.write(repo.state(_FOLDER, f"stop-{when}"), b"")


def _asked(repo: Repo) -> str | None:
    return next((w for w in (NOW, AFTER_SESSIONS) if os.path.exists(repo.state(_FOLDER, f"stop-{w}"))), None)


class Presence:
    """The run's own side. It is live inside the `with` block."""

    def __init__(self, repo: Repo) -> None:
        self._repo = repo
        self._alive = files.Lock(repo.state(_FOLDER, "lock"))
        self._shown = b""

    def __enter__(self) -> Presence:
        self._forget()
        self.show({})
        self._alive.acquire()
        return self

    def __exit__(self, *_: object) -> None:
        self._alive.release()
        self._forget()

    def _forget(self) -> None:
        for name in ("shown", f"stop-{NOW}", f"stop-{AFTER_SESSIONS}"):
            files.remove(self._repo.state(_FOLDER, name))

    def show(self, facts: dict[str, Any]) -> None:
        data = json.dumps({"pid": os.getpid(), **facts}).encode()
        # On a full disk the run must still get to save its sessions' work.
        with suppress(OSError):
            if data != self._shown:
                files.write(self._repo.state(_FOLDER, "shown"), data)
                self._shown = data

    def asked_to_stop(self) -> str | None:
        return _asked(self._repo)
