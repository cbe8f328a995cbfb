"""The fence for code that nobody meant to run: a throwaway HOME, a cap on memory, and few places to write."""

from __future__ import annotations

import os
import sys
from contextlib import suppress

from harness import files
from harness.process import Group
from harness.suites.request import Fence

_LANDLOCK = os.path.join(os.path.dirname(os.path.abspath(__file__)), "landlock.py")
# The path of a socket has at most 104 bytes, of which Chromium needs 45 below TMPDIR.
_LONGEST_TMPDIR = 56
# What compilers, runners and their version managers need of the real HOME. None of it is the user's data.
_TOOLS = """
.asdf .bun .cache/ms-playwright .cache/node .cache/puppeteer .cache/pypoetry .config/git/config .config/go/env
.config/mise .config/pypoetry .gitconfig .local/lib .local/share/mise .local/share/pnpm .local/share/uv
.local/share/virtualenvs .m2 .nvm .pyenv .rustup .sdkman .tool-versions .volta .yarn/berry
Library/Caches/ms-playwright Library/Caches/pypoetry Library/Python
""".split()
# The places of these are part of what a build is cached by, so a link in their stead would rebuild it all.
_BY_VARIABLE = {
    "CARGO_HOME": ".cargo",
    "GOPATH": "go",
    "GOCACHE": "Library/Caches/go-build" if sys.platform == "darwin" else ".cache/go-build",
    "GRADLE_USER_HOME": ".gradle",
}
# These tools build nothing without writing to their cache, which they key by content.
_WRITTEN = ("GOCACHE", "GRADLE_USER_HOME")
_USER_FOLDERS = {
    "XDG_CACHE_HOME": ".cache",
    "XDG_CONFIG_HOME": ".config",
    "XDG_DATA_HOME": ".local/share",
    "XDG_STATE_HOME": ".local/state",
}


def _in_real_home(path: str) -> str:
    for name, usual in _USER_FOLDERS.items():
        if os.environ.get(name) and path.startswith(f"{usual}/"):
            return os.environ[name] + path[len(usual) :]
    return os.path.expanduser(f"~/{path}")


def _temporary_folder(room: str) -> str:
    if len(os.fsencode(folder := f"{room}/tmp")) > _LONGEST_TMPDIR:
        with suppress(OSError):
            os.mkdir(short := f"/tmp/harness-{os.urandom(6).hex()}", 0o700)
            return short
    os.makedirs(folder)
    return folder


class Enclosure:
    """A fence around one run in the checkout at `folder`. `room` is a folder for its HOME and its TMPDIR."""

    def __init__(self, fence: Fence, folder: str, room: str, real_folder: str) -> None:
        self._cap, self._room, self._real_folder = fence.memory, room, real_folder
        self._writable = [folder, room, *fence.writable, "/dev"]
        self._groups: list[Group] = []
        self.peak = 0
        files.remove_tree(room)
        self._temporary = _temporary_folder(room)
        os.makedirs(f"{room}/home")
        for path in _TOOLS:
            real, here = _in_real_home(path), f"{room}/home/{path}"
            if os.path.isdir(real):
                os.makedirs(os.path.dirname(here), exist_ok=True)
                os.symlink(real, here)
            elif os.path.exists(real):
                files.write(here, files.read(real) or b"")

    def environment(self, env: dict[str, str]) -> dict[str, str]:
        tools = {
            name: real for name, path in _BY_VARIABLE.items() if os.path.isdir(real := _in_real_home(path))
        }
        java = f'"-Djava.io.tmpdir={self._temporary}"'
        return {
            **tools,
            **{name: value for name, value in env.items() if name not in (*_USER_FOLDERS, "UV_CACHE_DIR")},
            "HOME": f"{self._room}/home",
            "TMPDIR": self._temporary,
            "JAVA_TOOL_OPTIONS": f"{env.get('JAVA_TOOL_OPTIONS', '')} {java}".strip(),
            # A daemon that is running already stands outside the fence.
            "GRADLE_OPTS": f"{env.get('GRADLE_OPTS', '')} -Dorg.gradle.daemon=false".strip(),
        }

    def start(self, command: str, folder: str, env: dict[str, str], output: str) -> Group:
        writable = [*self._writable, self._temporary, os.path.dirname(output)]
        writable += [env[name] for name in _WRITTEN if name in env]
        # Many tests name it outright.
        shared = os.path.realpath("/tmp")
        protected = map(os.path.realpath, (self._real_folder, _in_real_home("")))
        if not any(f"{one}/".startswith(f"{shared}/") for one in protected):
            writable.append(shared)
        wrapper = (sys.executable, "-I", "-S", _LANDLOCK, *writable, "--") if sys.platform == "linux" else ()
        self._groups.append(Group(command, folder, env, output, wrapper=wrapper))
        return self._groups[-1]

    def close(self) -> None:
        files.remove_tree(self._temporary)

    def passed_cap(self) -> int:
        """The cap, if the run now holds more than that. A limit on addresses would stop Node, Go and Java."""
        import psutil  # It takes as long to load as the rest of a commit.

        used = 0
        for pid in [group.pid for group in self._groups if group.code is None]:
            with suppress(psutil.Error):
                for process in (first := psutil.Process(pid), *first.children(recursive=True)):
                    with suppress(psutil.Error):
                        used += process.memory_info().rss
        self.peak = max(self.peak, used)
        return self._cap if self._cap and used > self._cap else 0
