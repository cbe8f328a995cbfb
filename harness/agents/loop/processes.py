"""Start an agent under its keeper, and find a session's processes where the keeper itself was killed."""

from __future__ import annotations

import hashlib
import os
import signal
import subprocess
import sys
from contextlib import suppress

from harness.agents.loop import keeper
from harness.git.repo import Repo
from harness.workflows.live import caller

_MARK = "HARNESS_SESSION"


def _mark(repo: Repo) -> str:
    """A worktree has one session at a time. The inode tells it from one at the same path in a container."""
    place = f"{repo.git_dir} {os.stat(repo.git_dir).st_ino}"
    return hashlib.sha256(os.fsencode(place)).hexdigest()[:20]


def fields(pid: int, name: str) -> list[str]:
    """A process's `environ` or `cmdline`. Empty where it has gone, or is another user's."""
    try:
        with open(f"/proc/{pid}/{name}", "rb") as file:
            return os.fsdecode(file.read()).split("\0")
    except OSError:
        return []


def listed_by_ps(*options: str) -> dict[int, list[str]] | None:
    """The words of each process's command, for a system with no /proc. None where `ps` cannot say."""
    try:
        listing = subprocess.run(["ps", "axww", *options, "-o", "pid=,command="], capture_output=True)
    except OSError:
        return None
    rows = [row.split() for row in os.fsdecode(listing.stdout).splitlines()]
    return {int(row[0]): row[1:] for row in rows if row[1:] and row[0].isdecimal()} or None


def end_strays(repo: Repo) -> None:
    """End what still runs of this worktree's last session."""
    if os.environ.get(_MARK) == _mark(repo):
        return  # we are part of that session ourselves
    word = f"{_MARK}={_mark(repo)}"
    known: set[int] = set()

    def find() -> set[int]:
        if not (alive := keeper.parents()):
            with_environment = listed_by_ps("-E" if sys.platform == "darwin" else "e") or {}
            return {pid for pid, words in with_environment.items() if word in words}
        # A child that cleared its environment stays known after its parent has gone.
        known.intersection_update(alive)
        known.update(pid for pid in alive if word in fields(pid, "environ"))
        known.update(keeper.descendants(known) if known else ())
        return set(known)

    keeper.end_all(find)


class Agent:
    """A shell command and all that it starts, even detached. Leaving the `with` block ends them all."""

    def __init__(self, repo: Repo, command: str, env: dict[str, str], prompt: str, transcript: str) -> None:
        self.code: int | None = None  # stays None for a command that had to be ended
        self._repo = repo
        self._keeper = subprocess.Popen(
            [sys.executable, "-I", "-S", keeper.__file__, command, prompt, transcript],
            cwd=repo.root,
            env={**env, "PWD": repo.root, _MARK: _mark(repo), caller.SESSION_OF: caller.mark(repo)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def runs_after(self, seconds: float) -> bool:
        with suppress(subprocess.TimeoutExpired):
            self._keeper.wait(seconds)
        return self._keeper.returncode is None

    def __enter__(self) -> Agent:
        return self

    def __exit__(self, *_: object) -> None:
        by_itself = self._keeper.returncode is not None
        reported = [int(word) for word in self._keeper.communicate()[0].split()]
        if len(reported) == 1:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(reported[0], signal.SIGKILL)
        end_strays(self._repo)
        if by_itself:
            self.code = reported[1] if reported[1:] else self._keeper.returncode
