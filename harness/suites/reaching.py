"""See whether tests in a checkout read the project's files in the real folder, as a container may."""

from __future__ import annotations

import os
import struct
from contextlib import suppress

from harness.git.calls import Git
from harness.git.repo import Repo
from harness.suites import environment
from harness.suites.checkout import is_code

_IN_OPEN = 0x20
_EVENT = struct.Struct("iIII")
_OURS = os.path.dirname(os.path.dirname(os.path.realpath(__file__)))


class _Opened:
    """The files that any process opens in these folders from now on. Raises `OSError` where none can tell."""

    def __init__(self, folders: set[str]) -> None:
        import ctypes  # Most commits leave nothing to watch.

        libc = ctypes.CDLL(None)
        self._descriptor = (
            libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC) if hasattr(libc, "inotify_init1") else -1
        )
        if self._descriptor < 0:
            raise OSError("no inotify")
        self._folders = {
            libc.inotify_add_watch(self._descriptor, os.fsencode(one), _IN_OPEN): one for one in folders
        }

    def finish(self) -> set[str]:
        found = set()
        with suppress(BlockingIOError):
            while events := os.read(self._descriptor, 1 << 16):
                while events:
                    watch, _, _, length = _EVENT.unpack_from(events)
                    name, events = events[_EVENT.size : _EVENT.size + length], events[_EVENT.size + length :]
                    found.add(os.path.join(self._folders.get(watch, ""), os.fsdecode(name.rstrip(b"\0"))))
        os.close(self._descriptor)
        return found


class Reaching:
    """Watches the files `names` for the time of each `with` block.

    An editor may read one meanwhile, so only a file that is opened in two runs counts as reached.
    """

    def __init__(self, repo: Repo, names: list[str]) -> None:
        # A container that was started for the main work tree also serves its linked ones.
        self._roots = {repo.root, repo.main_root}
        self._indexes = {os.path.join(folder, "index") for folder in (repo.git_dir, repo.common_dir)}
        places = (os.path.join(root, path) for root in self._roots for path in filter(is_code, names))
        # Only those that are opened in every run stay.
        self.suspects = {place for place in places if not place.startswith(f"{_OURS}/")}
        self.can_see = True

    def __enter__(self) -> None:
        try:
            self._watcher = _Opened(set(map(os.path.dirname, self.suspects | self._indexes)))
        except OSError:
            self.can_see = False

    def __exit__(self, *_: object) -> None:
        opened = self._watcher.finish() if self.can_see else set()
        self.suspects &= opened
        if self.suspects and not opened.isdisjoint(self._indexes):
            self.suspects -= self._read_by_git()

    def _read_by_git(self) -> set[str]:
        """Each `git status` of an editor's reads the files that were written a moment before the index."""
        watcher = _Opened(set(map(os.path.dirname, self.suspects)))
        for root in self._roots:
            Git(root, environment.inherited()).ask("--no-optional-locks", "status", "--porcelain", "-uno")
        return watcher.finish()
