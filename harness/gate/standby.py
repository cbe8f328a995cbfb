"""Keep commit-msg's Python alive until post-commit, which saves starting a second one.

The two talk through named pipes. Post-commit starts Python as usual unless it is told "taken", so the
stamp never depends on this process.
"""

from __future__ import annotations

import os
import select

from harness import files
from harness.gate import receipt as receipts
from harness.git.repo import Repo
from harness.process import is_alive

_POLL_SECONDS = 0.05


def await_post_commit(repo: Repo, pid: int) -> str | None:
    """Fork. The child gives the name of the hook for which it is to stamp, and has that hook's stderr."""
    if not pid or not (receipt := receipts.load(repo, pid)):
        return None
    try:
        for path in receipts.pipes(repo, pid):
            os.mkfifo(path, 0o600)
        # Opened for both ways, a pipe needs nobody at its other end.
        ask, answer = (os.open(path, os.O_RDWR) for path in receipts.pipes(repo, pid))
        if os.fork():
            return None
    except OSError:
        return None
    try:
        # Whoever runs the hooks may read their output to its end before Git goes on.
        nowhere = os.open(os.devnull, os.O_RDWR)
        for stream in range(3):
            os.dup2(nowhere, stream)
        while not (is_asked := select.select([ask], [], [], _POLL_SECONDS)[0]) and is_alive(pid):
            pass
        # A pipe that is left behind would stop any program that copies or searches the folder.
        for path in receipts.pipes(repo, pid):
            files.remove(path)
        if not is_asked:
            os._exit(0)
        # commit-msg may have been given a temporary index.
        repo.env.pop("GIT_INDEX_FILE", None)
        hook, _, index = os.fsdecode(os.read(ask, 1 << 16)).removesuffix("\n").partition(" ")
        if index:
            repo.env["GIT_INDEX_FILE"] = index
        commit = repo.objects.commit(repo.head() or "")
        # To sign again or to judge again takes the hook's own terminal and environment.
        if not commit.signed and receipt.is_for(commit):
            os.write(answer, b"taken\n")
            os.dup2(answer, 2)
            return hook
    except BaseException:
        os._exit(0)
    os._exit(0)
