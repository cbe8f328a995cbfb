"""Start programs.

This stands in for `subprocess`, whose import would cost each hook as much as Python's own start. The
commit benchmark does not allow that. Code that no hook loads uses `subprocess` itself.
"""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]  # `signal` would load `enum`.
import os
import select
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from harness.errors import ENVIRONMENT, HarnessError
from harness.values import Value

# Python ignores SIGPIPE and SIGXFSZ, and a child would inherit that.
_RESET_SIGNALS = (13, 25)
_SIGKILL, _SIGTERM = 9, 15
_GRACE_SECONDS = 2.0
_UNKNOWN = 255
_TICK_MILLISECONDS = 1000
# The first member of a group waits on a pipe from us. If we die, even by SIGKILL, it ends the group.
_WATCHER = "trap '' TERM; read _; kill -s KILL 0"


def _keep_exit_codes() -> None:
    """A parent that ignores SIGCHLD passes that on, and the system would then throw every exit code away."""
    if _signal.getsignal(_signal.SIGCHLD) == _signal.SIG_IGN:
        try:
            _signal.signal(_signal.SIGCHLD, _signal.SIG_DFL)
        except ValueError:
            problem = "this process ignores SIGCHLD, so it cannot tell whether a program has failed"
            fix = "call `signal.signal(signal.SIGCHLD, signal.SIG_DFL)` in the main thread"
            raise HarnessError("system", problem, fix, ENVIRONMENT) from None


def spawn(
    argv: list[str], env: dict[str, str], streams: tuple[int, int, int], group: int | None = None
) -> int:
    _keep_exit_codes()
    actions = [(os.POSIX_SPAWN_DUP2, source, target) for target, source in enumerate(streams)]
    start = partial(os.posix_spawnp, argv[0], argv, env, file_actions=actions, setsigdef=_RESET_SIGNALS)
    try:
        return start() if group is None else start(setpgroup=group)
    except FileNotFoundError:
        raise HarnessError(
            "missing-program", f"`{argv[0]}` is not on PATH", f"install {argv[0]}", ENVIRONMENT
        ) from None


def is_alive(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    except PermissionError:
        return True
    try:
        with open(f"/proc/{pid}/stat", "rb") as file:
            return not file.read().rpartition(b") ")[2].startswith(b"Z")
    except OSError:
        return True


def _send(whom: int, number: int) -> None:
    # macOS says "not permitted" where only zombies are left.
    with suppress(ProcessLookupError, PermissionError):
        os.kill(whom, number)


class Ended(Value):
    code: int
    output: bytes
    errors: bytes


class Piped:
    """A running program whose three streams are pipes to us."""

    def __init__(self, argv: list[str], env: dict[str, str], own_group: bool = False) -> None:
        their_input, self.stdin = os.pipe()
        self.stdout, their_output = os.pipe()
        self.stderr, their_errors = os.pipe()
        self._open = [self.stdin, self.stdout, self.stderr]
        self.pid, self._has_group = 0, own_group
        theirs = (their_input, their_output, their_errors)
        try:
            self.pid = spawn(argv, env, theirs, 0 if own_group else None)
        except BaseException:
            self.close()
            raise
        finally:
            for descriptor in theirs:
                os.close(descriptor)

    @property
    def closed(self) -> bool:
        return not self.pid

    def finish(self, data: bytes = b"", tick: Callable[[], None] | None = None) -> Ended:
        """Send `data` and read to the end, as `Popen.communicate` does.

        `tick` is called at least once a second. With it, whatever the program has left running is not
        waited for.
        """
        received: dict[int, list[bytes]] = {self.stdout: [], self.stderr: []}
        waiting, rest = select.poll(), memoryview(data)
        for descriptor in self._open:
            waiting.register(descriptor, select.POLLOUT if descriptor == self.stdin else select.POLLIN)
        os.set_blocking(self.stdin, False)
        while self._open:
            ready = waiting.poll(_TICK_MILLISECONDS if tick else None)
            if tick:
                if not ready and not is_alive(self.pid):
                    break
                tick()
            for descriptor, _ in ready:
                if descriptor != self.stdin:
                    received[descriptor].append(more := os.read(descriptor, 1 << 16))
                    goes_on = bool(more)
                else:
                    try:
                        goes_on = bool(rest := rest[os.write(descriptor, rest[:65536]) :])
                    except BrokenPipeError:
                        goes_on = False
                if not goes_on:
                    waiting.unregister(descriptor)
                    self._open.remove(descriptor)
                    os.close(descriptor)
        return Ended(self.close(), b"".join(received[self.stdout]), b"".join(received[self.stderr]))

    def end(self) -> None:
        """Stop the program, and with a group of its own also all that it has started."""
        if self.closed:
            return
        whom = -self.pid if self._has_group else self.pid
        _send(whom, _SIGTERM)
        deadline = time.monotonic() + _GRACE_SECONDS
        while is_alive(self.pid) and time.monotonic() < deadline:
            time.sleep(0.02)
        _send(whom, _SIGKILL)
        self.close()

    def close(self) -> int:
        """Hang up, wait for the program to end, and give its exit code."""
        while self._open:
            os.close(self._open.pop())
        if not self.pid:
            return 0
        try:
            return os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])
        except ChildProcessError:
            return _UNKNOWN  # something else has collected it, and "cannot tell" is no success
        finally:
            self.pid = 0


class Group:
    """A shell command and all that it starts. Leaving the `with` block ends every one of them.

    `wrapper` is a program, with its arguments, that goes on to run the shell.
    """

    def __init__(
        self, command: str, folder: str, env: dict[str, str], output: str, wrapper: tuple[str, ...] = ()
    ) -> None:
        self.code: int | None = None
        os.makedirs(os.path.dirname(output), exist_ok=True)
        argv = [*wrapper, "/bin/sh", "-c", 'cd "$0" && exec /bin/sh -c "$1" sh', folder, command]
        with open(output, "ab") as sink, open(os.devnull, "rb") as source:
            self._leader = Piped(["/bin/sh", "-c", _WATCHER], {}, own_group=True)
            self.pid = spawn(argv, env, (source.fileno(), sink.fileno(), sink.fileno()), self._leader.pid)

    def wait(self, seconds: float) -> int | None:
        """The exit code, or None where the command still runs after `seconds`."""
        started = time.monotonic()
        while self.code is None:
            pid, status = os.waitpid(self.pid, os.WNOHANG)
            waited = time.monotonic() - started
            if pid:
                self.code = os.waitstatus_to_exitcode(status)
            elif waited >= seconds:
                break
            else:
                time.sleep(min(0.05, 0.0003 + waited / 20))
        return self.code

    def __enter__(self) -> Group:
        return self

    def __exit__(self, *_: object) -> None:
        try:
            if self.code is None:
                _send(-self._leader.pid, _SIGTERM)
                self.wait(_GRACE_SECONDS)
        finally:
            _send(-self._leader.pid, _SIGKILL)
            self._leader.close()
            self.wait(_GRACE_SECONDS)
