"""Keep the entries that `Memory` needs, so that a long log is not parsed for each briefing."""

from __future__ import annotations

import zlib

from harness.git.repo import Repo
from harness.model import entries
from harness.model.entries import Entry
from harness.model.memory import Memory, essence
from harness.store import cache

_WORTH_KEEPING = 32 * 1024
_KEY = "last-2"  # changes whenever `essence` keeps more than it did


def memory(repo: Repo, log: bytes, more: list[Entry]) -> Memory:
    """What the log and `more` add up to. Only the part of the log that is new is parsed."""
    size, checksum, rows = cache.load(repo, "memory", _KEY) or (0, 0, [])
    if size > len(log) or zlib.crc32(memoryview(log)[:size]) != checksum:
        size, rows = 0, []
    known = [Entry(*row) for row in rows] + entries.parse(log[size:])
    if len(log) - size > _WORTH_KEEPING and log.endswith(b"\n"):
        known = essence(known)
        rows = [(e.id, e.time, e.kind, e.feature, e.subject, e.body, e.fields) for e in known]
        cache.save(repo, "memory", _KEY, (len(log), zlib.crc32(log), rows))
    return Memory(known + more)
