"""Atomic writes and locks. Hooks load this, so it keeps to modules that load quickly."""

from __future__ import annotations

import fcntl
import marshal
import os
from contextlib import suppress

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_OTHER_DISK = 18  # EXDEV, on Linux and on macOS


def read(path: str) -> bytes | None:
    """The file's bytes, or None where there is no such file."""
    try:
        with open(path, "rb") as file:
            return file.read()
    except (FileNotFoundError, NotADirectoryError):
        return None


def text(path: str) -> str:
    """Decoded as paths are, so that no byte is lost. Empty where there is no such file."""
    return os.fsdecode(read(path) or b"")


def write(path: str, data: bytes, mode: int | None = None, via: str | None = None) -> None:
    """Replace the file whole or not at all. It keeps its mode, and a symlink stays a symlink.

    A kill leaves the draft behind: in the folder `via` if that is on the same disk, else beside the file.
    """
    if os.path.islink(path):
        path = os.path.realpath(path)
    folder, name = os.path.split(path)
    os.makedirs(folder or ".", exist_ok=True)
    if mode is None and os.path.exists(path):
        mode = os.stat(path).st_mode & 0o7777
    draft = os.path.join(via or folder, f".{name[:50]}.{os.urandom(4).hex()}.harness-tmp")
    try:
        with open(draft, "wb") as file:
            if mode is not None:
                os.chmod(draft, mode)
            file.write(data)
        os.replace(draft, path)
    except BaseException as error:
        remove(draft)
        if not isinstance(error, OSError):
            raise
        if via is None or error.errno != _OTHER_DISK:
            error.filename = path
            raise
        write(path, data, mode)


def remove(path: str) -> None:
    with suppress(FileNotFoundError, NotADirectoryError):
        os.unlink(path)


def remove_tree(path: str) -> None:
    """Remove a file, a link or a folder, even a read-only one. A commit would feel `shutil`'s import."""
    if os.path.islink(path) or not os.path.isdir(path):
        return remove(path)
    if not os.access(path, os.R_OK | os.W_OK | os.X_OK):
        os.chmod(path, 0o700)
    for name in os.listdir(path):
        remove_tree(os.path.join(path, name))
    return os.rmdir(path)


def load(path: str) -> Any:
    """What `save` has put there. None where that is missing or spoilt."""
    try:
        return marshal.loads(read(path) or b"")
    except (OSError, EOFError, ValueError, TypeError):
        return None


def save(path: str, value: Any) -> None:
    write(path, marshal.dumps(value))


def time_of(path: str) -> float:
    """When it was last written, or 0 where it has gone."""
    try:
        return os.lstat(path).st_mtime
    except OSError:
        return 0


def inside(folder: str) -> list[str]:
    """The paths of the things in a folder, by name. There are none where it cannot be read."""
    try:
        return [os.path.join(folder, name) for name in sorted(os.listdir(folder))]
    except OSError:
        return []


def below(path: str) -> list[str]:
    """The files and links in a folder at any depth, or else the one at `path` itself."""
    if os.path.isdir(path) and not os.path.islink(path):
        return [file for one in inside(path) for file in below(one)]
    return [path] if os.path.lexists(path) else []


def oldest(folder: str, keep: int = 0) -> list[str]:
    """All but the newest `keep` things in the folder, the oldest first."""
    found = inside(folder)
    return sorted(found, key=time_of)[: len(found) - keep] if len(found) > keep else []


class Lock:
    """An exclusive lock that the kernel frees when its holder dies, so it is never stale."""

    def __init__(self, path: str) -> None:
        self.path = path
        self._descriptor: int | None = None

    def acquire(self, wait: bool = True) -> bool:
        os.makedirs(os.path.dirname(self.path), exist_ok=True)
        descriptor = os.open(self.path, os.O_RDWR | os.O_CREAT, 0o666)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        except BlockingIOError:
            os.close(descriptor)
            return False
        self._descriptor = descriptor
        return True

    def release(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None

    def __enter__(self) -> Lock:
        self.acquire()
        return self

    def __exit__(self, *_: object) -> None:
        self.release()
