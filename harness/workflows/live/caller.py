"""Whether this process is a run's agent.

An agent can pass any flag and unset any variable, but it cannot choose the processes that it descends from.
"""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Iterator

from harness import files
from harness.git.repo import Repo

SESSION_OF = "HARNESS_SESSION_OF"  # in a session: the repository whose run started it
IN_RUN = "HARNESS_RUN"  # in a session
NOTICE = "HARNESS_EVENT"  # in the owner's `--notify` command
# Clients set these for the commands that their agent runs. Some give it a real terminal too.
_AGENT_VARIABLES = (IN_RUN, "CLAUDECODE", "GEMINI_CLI", "CODEX_THREAD_ID", "CURSOR_AGENT")


def in_a_run() -> bool:
    return bool(os.environ.get(IN_RUN))


def is_under_client() -> bool:
    """A sign of an agent that also holds outside a run, though an agent could hide it."""
    return any(map(os.environ.get, _AGENT_VARIABLES))


def mark(repo: Repo) -> str:
    """The same in every worktree, and one word, as `ps` shows no quotes."""
    found = os.stat(repo.common_dir)
    return f"{found.st_dev}:{found.st_ino}"


def _from_proc(pid: int) -> tuple[int, list[str]]:
    found = []
    for name in ("stat", "environ"):
        try:
            found.append(files.read(f"/proc/{pid}/{name}") or b"")
        except OSError:
            found.append(b"")
    parent = found[0].rpartition(b") ")[2].split()[1:2]
    return int(parent[0]) if parent else 0, os.fsdecode(found[1]).split("\0")


def _from_ps(pid: int) -> tuple[int, list[str]]:
    command = ["ps", "ww", "-E" if sys.platform == "darwin" else "e", "-o", "ppid=,command=", "-p", str(pid)]
    try:
        words = os.fsdecode(subprocess.run(command, capture_output=True).stdout).split()
    except OSError:
        words = []
    return int(words[0]) if words and words[0].isdecimal() else 0, words


def _lineage() -> Iterator[tuple[int, list[str]]]:
    """This process and its ancestors, each with the environment that it was started with."""
    pid, describe = os.getpid(), _from_proc if os.path.exists("/proc/self/stat") else _from_ps
    while pid:
        parent, environment = describe(pid)
        yield pid, environment
        pid = parent


def _group(pid: int) -> int | None:
    try:
        return os.getpgid(pid)
    except OSError:
        return None


def is_agent(repo: Repo, run_pid: int | None) -> bool:
    """A session's keeper adopts what the agent detaches, so it stays an ancestor.

    The tests and `init.sh` are agents' code too. The run starts those in process groups of their own, which
    tells them from other children of a program that holds a run.
    """
    word, groups, is_notice = f"{SESSION_OF}={mark(repo)}", set[int | None](), False
    for pid, environment in _lineage():
        if word in environment:
            return True
        if pid == run_pid:
            return bool(groups - {_group(pid), None}) and not is_notice
        groups.add(_group(pid))
        is_notice = any(one.startswith(f"{NOTICE}=") for one in environment)
    return False
