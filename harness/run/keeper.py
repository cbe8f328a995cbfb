"""The parent of one agent. It writes the transcript, and ends every process that the agent leaves.

It is a program of its own, because adopting orphans is a setting of a whole process, and because it must
outlive a run that is killed. It starts without the package on its path.

Usage: keeper.py COMMAND PROMPT TRANSCRIPT. The end of its input tells it to end the session.
It exits as a shell would: with the agent's code, or with 128 plus the signal that ended the agent.
"""

from __future__ import annotations

import ctypes
import os
import select
import signal
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import suppress

import psutil

MOST_TRANSCRIPT_BYTES = 16 << 20
_HEAD_BYTES, _TAIL_BYTES = 1 << 20, 4 << 20
_GAP = b"\n[harness: the middle of this transcript is left out]\n"
_GRACE_SECONDS = 2.0
_PR_SET_CHILD_SUBREAPER = 36


def living(processes: Iterable[psutil.Process]) -> set[int]:
    found = set()
    for process in processes:
        with suppress(psutil.Error):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                found.add(process.pid)
    return found


def end_all(find: Callable[[], set[int]], pause: Callable[[float], object] = time.sleep) -> None:
    """Ask first, so that Git takes its locks away. A process may fork meanwhile, so `find` is asked anew."""
    asked: set[int] = set()
    patience = time.monotonic() + _GRACE_SECONDS
    while (alive := find()) and time.monotonic() < patience + _GRACE_SECONDS:
        late = time.monotonic() > patience
        for pid in alive if late else alive - asked:
            with suppress(ProcessLookupError, PermissionError):
                os.kill(pid, signal.SIGKILL if late else signal.SIGTERM)
        asked |= alive
        pause(0.02)


def _transcribe(file: int, data: bytes) -> None:
    """A client reports its totals and its failure last, so it is the middle that goes."""
    # On a full disk the processes must still be ended.
    with suppress(OSError):
        if (size := os.fstat(file).st_size) + len(data) > MOST_TRANSCRIPT_BYTES:
            data = _GAP + os.pread(file, _TAIL_BYTES, size - _TAIL_BYTES) + data
            os.ftruncate(file, _HEAD_BYTES)
        os.write(file, data)


class _Agent:
    def __init__(self, command: str, prompt: str, transcript: str) -> None:
        self.code: int | None = None
        self._transcript = os.open(transcript, os.O_RDWR | os.O_CREAT | os.O_APPEND, 0o600)
        # Our own copy of `sink` stays open, so that the pipe is ready only when it has something.
        self._output, sink = os.pipe()
        streams = enumerate((os.open(prompt, os.O_RDONLY), sink, sink))
        self.pid = os.posix_spawn(
            "/bin/sh",
            ["/bin/sh", "-c", command, "sh"],
            os.environ,
            file_actions=[(os.POSIX_SPAWN_DUP2, source, target) for target, source in streams],
            setsigdef=(signal.SIGPIPE, signal.SIGXFSZ),
            setpgroup=0,
        )

    def attend(self, seconds: float) -> bool:
        """Copy what there is of the output, and collect the dead. True if there was output."""
        if ready := bool(select.select([self._output], [], [], seconds)[0]):
            _transcribe(self._transcript, os.read(self._output, 1 << 20))
        with suppress(ChildProcessError):
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] == self.pid:
                    self.code = os.waitstatus_to_exitcode(ended[1])
        return ready

    def processes(self) -> set[int]:
        """Where orphans cannot be adopted, the group has them. A negative id stands for it."""
        found = living(psutil.Process().children(recursive=True))
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.pid, 0)
            found.add(-self.pid)
        return found


def main(command: str, prompt: str, transcript: str) -> int:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (1, 0, 0, 0)))
    signals: list[int] = []
    for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
        signal.signal(number, lambda number, _: signals.append(number))
    agent = _Agent(command, prompt, transcript)
    try:
        while agent.code is None and not signals and not select.select([0], [], [], 0)[0]:
            agent.attend(0.02)
    finally:
        end_all(agent.processes, agent.attend)
    # A process that could not be ended may write for ever.
    for _ in range(64):
        if not agent.attend(0):
            break
    code = -signal.SIGKILL if agent.code is None else agent.code
    return code if code >= 0 else 128 - code


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
