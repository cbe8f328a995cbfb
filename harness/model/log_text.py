"""The log as lines that only ever grow in number. Line endings and trailing blanks are no change."""

from __future__ import annotations

import io

from harness.model.entries import MARK, TAG_WIDTH, Entry, lines_of

_FIRST_WINDOW, _LAST_WINDOW = 4096, 1 << 20
_FEW_LINES, _FEW_TAGS = 200, 8


def terminated(log: bytes) -> bytes:
    return log if not log or log.endswith(b"\n") else log + b"\n"


def append(log: bytes, entries: list[Entry]) -> bytes:
    """The log with those of the entries that it lacks."""
    missing = [entry.render() for entry in entries if MARK + entry.id.encode() not in log]
    return b"".join([terminated(log), *missing]) if missing else log


def without(log: bytes, entries: list[Entry]) -> bytes:
    return without_tags(log, {b"%s%s] " % (MARK, entry.id.encode()) for entry in entries})


def without_tags(log: bytes, tags: set[bytes]) -> bytes:
    return b"".join(line for line in io.BytesIO(log) if line[:TAG_WIDTH] not in tags) if tags else log


def without_repeats(log: bytes) -> bytes:
    """The log with each of its recent entries once. Git's union of two logs can hold some twice."""
    start = log.rfind(b"\n", 0, max(len(log) - _LAST_WINDOW // 4, 0)) + 1
    seen: set[bytes] = set()
    kept, repeated = [], b""
    for line in log[start:].split(b"\n"):
        if line.startswith(MARK) and line[TAG_WIDTH : TAG_WIDTH + 1].strip():
            repeated = line[:TAG_WIDTH] if line in seen else b""
            seen.add(line)
        if not (repeated and line.startswith(repeated)):
            kept.append(line)
    return log[:start] + b"\n".join(kept)


def _key(line: bytes) -> bytes:
    return line.rstrip().removeprefix(b"\xef\xbb\xbf")


def surplus(log: bytes, other: bytes, repeats: bool = True) -> bytes:
    """The lines of `log` that `other` lacks. With `repeats`, each line of `other` stands for only one."""
    if other.startswith(log) and (log.endswith(b"\n") or other[len(log) : len(log) + 1] in b"\r\n"):
        return b""
    if log.startswith(other := terminated(other)):
        return log[len(other) :]
    shared = _shared_start(log, other)
    lines = terminated(log[shared:]).split(b"\n")[:-1]
    keys = list(map(_key, lines))
    lacking = _lacking({key for key in keys if not repeats or key.startswith(MARK)}, other)
    stock: dict[bytes, int] = {}
    if repeats and not all(key.startswith(MARK) for key in keys):
        for key in map(_key, other[shared:].split(b"\n")):
            stock[key] = stock.get(key, 0) + 1
    found = []
    for line, key in zip(lines, keys, strict=True):
        if repeats and not key.startswith(MARK):
            stock[key] = stock.get(key, 0) - 1
        if key in lacking or stock.get(key, 0) < 0:
            found.append(line + b"\n")
    return b"".join(found)


def _shared_start(one: bytes, other: bytes) -> int:
    """The length of the whole lines that both begin with."""
    view, low, high = memoryview(other), 0, min(len(one), len(other))
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if one.startswith(view[low:middle], low) else (low, middle - 1)
    return one.rfind(b"\n", 0, low) + 1


def _lacking(keys: set[bytes], log: bytes) -> set[bytes]:
    """The keys that no line of the log has. A line that is asked for is usually near the end, or new."""
    end, window = len(log), _FIRST_WINDOW
    while keys and end:
        start = log.rfind(b"\n", 0, max(end - window, 0)) + 1
        keys.difference_update(map(_key, log[start:end].split(b"\n")))
        end, window = start, min(2 * window, _LAST_WINDOW)
        # A search is some ten times quicker than cutting the rest into lines.
        if len(keys) <= _FEW_LINES and len(tags := {key[:TAG_WIDTH] for key in keys}) <= _FEW_TAGS:
            if all(log.find(tag, 0, end) < 0 for tag in tags):
                break
    return keys


def first_lost(old: bytes, new: bytes, repeats: bool = True) -> str | None:
    lost = surplus(old, new, repeats).strip()
    return lost.partition(b"\n")[0].decode(errors="replace") if lost else None


def union(first: bytes, second: bytes) -> bytes:
    """All of `first`, then what only `second` has."""
    more = surplus(second, first)
    return terminated(first) + more if more.strip() else first


def follow(working: bytes, old: bytes, new: bytes) -> bytes:
    """The working log after the committed one went from `old` to `new`. Uncommitted lines stay."""
    if working == old:
        return new
    if working.startswith(terminated(old)):
        return terminated(new) + surplus(working[len(terminated(old)) :], surplus(new, old))
    replaced = {line[:TAG_WIDTH] for line in surplus(old, new).split(b"\n") if line.startswith(MARK)}
    return union(without_tags(working, replaced), surplus(new, old))


def free_text(log: bytes) -> str:
    lines = (line.rstrip() for line in lines_of(log) if not line.startswith("[v1:"))
    return "\n".join(lines).strip()
