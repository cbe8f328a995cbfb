"""See which documents the tests read, in any language, by the times of access in the checkout."""

from __future__ import annotations

import os

from harness import files
from harness.model import paths

_ENDINGS = (".md", ".markdown", ".rst", ".adoc")
_NAMES = ("readme", "license", "licence", "copying", "notice", "authors", "changelog", "changes", "news")


def is_document(path: str) -> bool:
    name = path.rpartition("/")[2].lower()
    is_manual = name.endswith(".txt") and path.startswith(("doc/", "docs/"))
    return name.endswith(_ENDINGS) or name.removesuffix(".txt") in _NAMES or is_manual


def is_code(path: str) -> bool:
    """As against what Git, editors and the harness itself read at any time."""
    return not (path in paths.REQUIRED or is_document(path) or "/." in f"/{path}" or paths.is_cache(path))


def _date_back(path: str) -> None:
    """Under `relatime`, a read moves the time of access only if that is older than the file."""
    found = os.lstat(path)
    if found.st_atime_ns:
        os.utime(path, ns=(0, found.st_mtime_ns), follow_symlinks=False)


def _was_read(path: str) -> bool:
    try:
        return bool(os.lstat(path).st_atime_ns)
    except OSError:
        return True


class Documents:
    """A warm cache hides later reads, so a document that was read once counts as read from then on."""

    def __init__(self, folder: str, notes: str) -> None:
        self._folder, self._notes = folder, notes
        self._watched: set[str]
        self._read: set[str]
        self._watched, self._read = files.load(notes) or (set(), set())
        self._saved = (set(self._watched), set(self._read))

    def watch(self, names: list[str]) -> None:
        """Call it once Git has written the files, as Git reads some too."""
        documents = set(filter(is_document, names))
        self._watched = documents - self._read
        if self._watched and not self._reads_show():
            self._watched, self._read = set(), self._read | documents
        for path in self._watched:
            _date_back(f"{self._folder}/{path}")
        if self._saved != (self._watched, self._read):
            self._save()

    def unread(self) -> set[str]:
        if read := {path for path in self._watched if _was_read(f"{self._folder}/{path}")}:
            self._watched, self._read = self._watched - read, self._read | read
            self._save()
        return set(self._watched)

    def _save(self) -> None:
        self._saved = (set(self._watched), set(self._read))
        files.save(self._notes, self._saved)

    def _reads_show(self) -> bool:
        """They do not on a disk that is mounted with `noatime`."""
        if not os.path.exists(self._notes):
            self._save()
        _date_back(self._notes)
        files.read(self._notes)
        return _was_read(self._notes)
