"""The output that commands leave: where it lies, what a refusal shows of it, and how it is kept small."""

from __future__ import annotations

import itertools
import os
import re
from collections.abc import Iterator
from contextlib import suppress

from harness import files
from harness.model import tokens

TRANSCRIPTS_BYTES = 100 << 20
RUNS_BYTES = 50 << 20
_KEPT_RUNS = 5
_TEXTS = (".log", ".json", ".xml")
_GAP = b"\n[harness: the middle of this log is left out]\n"

_SEARCHED_BYTES = 256 * 1024
_COLOUR = r"\x1b\[[0-9;?]*[A-Za-z]"
_LINES, _LAST_LINES, _WIDTH = 15, 4, 160
# Where pytest, unittest, cargo, Go, TAP, jest and vitest begin to say what went wrong.
_FAILURE = (
    r"^E {3}|panicked at|^\s*--- FAIL|^\s*not ok |^\s*● |^(#\s*)?\w*Error\b|^error(\[\w+\])?: (?!test|\d)"
)


def lines_of(path: str) -> Iterator[str]:
    """Without their colours. A very long one comes in pieces."""
    with open(path, encoding="utf-8", errors="replace") as file:
        while line := file.readline(8192):
            yield re.sub(_COLOUR, "", line).rstrip()


def end_of(path: str) -> str:
    """Without its colours."""
    with open(path, "rb") as file:
        file.seek(max(0, os.path.getsize(path) - _SEARCHED_BYTES))
        return re.sub(_COLOUR, "", file.read(_SEARCHED_BYTES).decode(errors="replace"))


def excerpt(path: str) -> list[str]:
    """The end, without decoration. Where that shows no failure, the first one comes before it."""
    told = (line.rstrip()[:_WIDTH] for line in tokens.masked(end_of(path)).splitlines())
    lines = [line for line in told if line.strip(" -=_") and not line.startswith("Traceback (")]
    failures = [number for number, line in enumerate(lines) if re.search(_FAILURE, line)]
    if not failures or failures[-1] >= len(lines) - _LINES:
        return lines[-_LINES:]
    return [*lines[failures[0] : failures[0] + _LINES - _LAST_LINES], "…", *lines[-_LAST_LINES:]]


def _sizes(path: str) -> dict[str, int]:
    """Of each file at or below `path`. Another process may be pruning too."""
    sizes = {}
    for file in itertools.filterfalse(os.path.islink, files.below(path)):
        with suppress(OSError):
            sizes[file] = os.path.getsize(file)
    return sizes


def _remove(path: str) -> None:
    with suppress(OSError):
        files.remove_tree(path)


def _shorten(path: str, most: int) -> None:
    """Keep the start and the end, where a command says what it is and why it failed."""
    half = max(0, most - len(_GAP)) // 2
    with open(path, "r+b") as file:
        file.seek(-half, os.SEEK_END)
        end = file.read(half)
        file.seek(half)
        file.writelines([_GAP, end])
        file.truncate()


def _shrink(sizes: dict[str, int], excess: int) -> None:
    """Take `excess` bytes out of the middles of those files that are logs."""
    logs = {path: size for path, size in sizes.items() if path.endswith(".log")}
    share = max(0, sum(logs.values()) - excess) // max(1, len(logs))
    for path, size in logs.items():
        if excess > 0 and size > max(share, len(_GAP)):
            _shorten(path, share)


def prune_runs(folder: str) -> None:
    """Each run is cut down to its share and masked as it ends, so no commit need read the earlier ones."""
    runs = files.oldest(folder)
    for run in runs[:-_KEPT_RUNS]:
        _remove(run)
    sizes = _sizes(runs[-1]) if runs else {}
    _shrink(sizes, sum(sizes.values()) - RUNS_BYTES // _KEPT_RUNS)
    for path in sizes:
        if path.endswith(_TEXTS) and os.path.isfile(path):
            _mask(path)


def _mask(path: str) -> None:
    """Tests print what they find in `.env`, and a test's id can hold it too."""
    with suppress(OSError):
        data = (files.read(path) or b"") if os.path.getsize(path) <= RUNS_BYTES else b""
        if (masked := tokens.masked_bytes(data)) != data:
            files.write(path, masked)


def prune(folder: str, most_bytes: int, spare: tuple[str, ...] = ()) -> None:
    """Remove the oldest files and folders until the rest fit. Those in `spare` are in use, and stay whole.

    The newest is never removed. Where it is too large by itself, its `.log` files lose their middles.
    """
    entries = files.oldest(folder)
    contents = {entry: _sizes(entry) for entry in entries}
    excess = sum(sum(sizes.values()) for sizes in contents.values()) - most_bytes
    for entry in entries[:-1]:
        if excess > 0 and entry not in spare:
            _remove(entry)
            excess -= sum(contents[entry].values())
    if entries and entries[-1] not in spare:
        _shrink(contents[entries[-1]], excess)
