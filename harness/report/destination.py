"""Put a report on disk without losing anything that a person wrote.

Each file ends with a checksum of its text. Only a file whose checksum still holds is replaced or removed.
"""

from __future__ import annotations

import hashlib
import io
import itertools
import os
import re
from collections.abc import Iterable
from typing import NamedTuple

from harness import files
from harness.errors import HarnessError
from harness.model.text import shell_word

FILE = "report.html"
_BATCH = 100
_PIECE, _WHITE_SPACE = 1 << 20, b" \t\n\r\v\f"
_SEAL = re.compile(rb"<!-- written by harness report: ([0-9a-f]{16}) -->")
# The pages that come and go with the plan. A copy that a person saved under another name is theirs.
_PHASE_PAGE = re.compile(r"phase-\d+(-[\w-]+)?\.md|no-phase\.md")


class Written(NamedTuple):
    path: str
    files: list[str]
    removed: list[str]


def _checksum(*parts: bytes | memoryview) -> bytes:
    # Without white space, so that a committed report is still one after Git has changed its line endings.
    hasher = hashlib.sha256()
    for part in parts:
        for start in range(0, len(part), _PIECE):
            hasher.update(bytes(part[start : start + _PIECE]).translate(None, _WHITE_SPACE))
    return hasher.hexdigest()[:16].encode()


def sealed(pieces: Iterable[str]) -> bytes:
    """The text is encoded as it comes: one emoji would make all of it four times as large as a string."""
    page, blank = io.BytesIO(), ""
    rest = iter(pieces)
    while batch := list(itertools.islice(rest, _BATCH)):
        piece = "".join(batch)
        if text := piece.rstrip():
            page.write(f"{blank}{text}".encode())
            blank = ""
        blank += piece[len(text) :]
    page.write(b"\n\n<!-- written by harness report: %s -->\n" % _checksum(page.getvalue()))
    return page.getvalue()


def _objection(path: str) -> str | None:
    """Why the path may not be replaced."""
    if not os.path.lexists(path):
        return None
    if not os.path.isfile(path):
        return "is not a plain file"
    data = files.read(path) or b""
    seals = list(_SEAL.finditer(data))
    if not seals:
        return "is not an earlier report" if data else None
    seal = seals[-1]  # the log's free text may quote another
    intact = seal[1] == _checksum(memoryview(data)[: seal.start()], data[seal.end() :])
    return None if intact else "is a report that has been edited since"


def _refusal(path: str, objection: str) -> HarnessError:
    fix = f"name another place with `-o PATH`, or move {shell_word(path)} away"
    return HarnessError("output-exists", f"{path} {objection}, so nothing was written", fix)


def write_file(path: str, text: Iterable[str]) -> Written:
    if os.path.isdir(path) or path.endswith("/"):
        path = os.path.join(path, FILE)
    path = _absolute(path)
    if objection := _objection(path):
        raise _refusal(path, objection)
    files.write(path, sealed(text))
    return Written(path, [path], [])


def write_folder(folder: str, pages: dict[str, Iterable[str]]) -> Written:
    folder = _absolute(folder)
    if os.path.lexists(folder) and not os.path.isdir(folder):
        raise _refusal(folder, "is not a folder")
    texts = {os.path.join(folder, name): text for name, text in pages.items()}
    for path in texts:
        if objection := "is a link" if os.path.islink(path) else _objection(path):
            raise _refusal(path, objection)
    for path, text in texts.items():
        files.write(path, sealed(text))
    earlier = [os.path.join(folder, name) for name in os.listdir(folder) if _PHASE_PAGE.fullmatch(name)]
    stale = sorted(path for path in earlier if path not in texts and _is_own(path))
    for path in stale:
        files.remove(path)
    return Written(folder, list(texts), stale)


def _is_own(path: str) -> bool:
    return not os.path.islink(path) and _objection(path) is None and os.path.getsize(path) > 0


def _absolute(path: str) -> str:
    """`abspath` alone would take `link/..` for the folder that holds the link."""
    return os.path.realpath(path) if ".." in path.split("/") else os.path.abspath(path)
