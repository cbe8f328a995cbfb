"""See whether tests in a checkout read the project's files in the real folder, as a container may."""

from __future__ import annotations

import ctypes
import os
import re
import struct
from collections.abc import Callable
from contextlib import suppress

from harness import files
from harness.git import worktree
from harness.git.calls import Git
from harness.git.repo import Repo
from harness.model import paths
from harness.model.suite_run import SuiteRun
from harness.model.text import some
from harness.runners import scripts
from harness.suites import environment, running
from harness.suites.documents import is_document
from harness.suites.place import Place
from harness.suites.request import SuiteRequest

_IN_OPEN = 0x20
_EVENT = struct.Struct("iIII")
_OURS = os.path.dirname(os.path.dirname(os.path.realpath(__file__)))
_CONTAINERS = re.compile(r"\b(docker|docker-compose|podman|vagrant|devcontainer)\b")


class _Opened:
    """The files that any process opens in these folders from now on. Raises `OSError` where none can tell."""

    def __init__(self, folders: set[str]) -> None:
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
    def __init__(self, repo: Repo, tree: str, commands: list[str], home: str) -> None:
        self._repo, self._commands, self._home = repo, commands, home
        self._sites = os.path.join(home, "sites")
        files.remove(self._sites)
        # A container that was started for the main work tree also serves its linked ones.
        self._roots = {repo.root, repo.main_root}
        self._indexes = {os.path.join(folder, "index") for folder in (repo.git_dir, repo.common_dir)}
        repo.objects.flush()
        code = list(filter(_is_code, worktree.split(repo.run("ls-tree", "-r", "-z", "--name-only", tree))))
        places = (os.path.join(root, path) for root in self._roots for path in code)
        self._suspects = {place for place in places if not place.startswith(f"{_OURS}/")}
        self._can_see = True

    def watch(self, request: SuiteRequest, place: Place) -> SuiteRun:
        """Run the tests. Only a file that is opened in every such run stays a suspect."""
        place.variables["HARNESS_SITES"] = self._sites
        try:
            watcher = _Opened(set(map(os.path.dirname, self._suspects | self._indexes)))
        except OSError:
            self._can_see = False
            return running.run(request, place)
        try:
            found = running.run(request, place)
        finally:
            opened = watcher.finish()
        self._suspects &= opened
        if self._suspects and not opened.isdisjoint(self._indexes):
            self._suspects -= self._read_by_git()
        return found

    def _read_by_git(self) -> set[str]:
        """Each `git status` of an editor's reads the files that were written a moment before the index."""
        watcher = _Opened(set(map(os.path.dirname, self._suspects)))
        for root in self._roots:
            Git(root, environment.inherited()).ask("--no-optional-locks", "status", "--porcelain", "-uno")
        return watcher.finish()

    def _installed_elsewhere(self) -> str:
        """A Python environment outside the project is not copied, and `pip install -e .` would repoint it."""
        for site in set(os.fsdecode(files.read(self._sites) or b"").splitlines()):
            names = [
                name for name in os.listdir(site) if name.endswith(".pth") or name.startswith("__editable__")
            ]
            links = [path for name in names if os.path.isfile(path := os.path.join(site, name))]
            if any(os.fsencode(self._home) in (files.read(path) or b"") for path in links):
                return site
        return ""

    def confirmed(self, run_again: Callable[[], SuiteRun]) -> str:
        """What the tests reach, in words. An editor may have read a file meanwhile, so it takes two runs."""
        if installed := self._installed_elsewhere():
            return f"the tests install the folder in which they run into {installed}"
        if self._can_see and self._suspects:
            run_again()
        if self._can_see:
            return (
                f"the tests read {some(sorted(self._suspects), 2)} from a checkout too"
                if self._suspects
                else ""
            )
        texts = (scripts.reachable_text(one, [self._repo.root]) for one in self._commands)
        found = _CONTAINERS.search("\n".join(texts))
        return f"the tests use {found[0]}, which may hold the real folder" if found else ""


def _is_code(path: str) -> bool:
    """Git, editors and the harness itself read the others at any time."""
    return not (path in paths.REQUIRED or is_document(path) or "/." in f"/{path}")
