"""What each commit of a straight run of history appended to the log, without reading every version.

Each version holds all the earlier ones, so reading them all would make an audit quadratic. Where
the newest version of a run starts with the oldest, the sizes in between cut it into the additions.
"""

from __future__ import annotations

from harness.model import entries, paths
from harness.store.snapshot import Snapshot

_ALWAYS_HASHED = 64 * 1024


def additions(run: list[Snapshot]) -> dict[str, bytes]:
    """`run` is newest first, each commit the only parent of the one before. Doubtful commits are left out."""
    objects = run[0].repo.objects
    ids = [snapshot.blob_id(paths.LOG) for snapshot in run]
    if len(run) < 4 or None in ids or len(set(ids)) < 3:
        return {}
    newest, oldest = run[0].read(paths.LOG) or b"", run[-1].read(paths.LOG) or b""
    if not newest.startswith(oldest):
        middle = len(run) // 2
        return additions(run[: middle + 1]) | additions(run[middle:])
    found = {}
    start: int | None = len(oldest)
    for position in range(len(run) - 2, -1, -1):
        oid = ids[position]
        if oid == ids[position + 1] or oid is None:
            continue
        end = objects.size(oid)
        piece = newest[start:end] if start is not None and end <= len(newest) else b""
        # A version that ends where a new entry of the newest ends is taken to be its start.
        plausible = end > _ALWAYS_HASHED and piece.startswith(entries.MARK) and piece.endswith(b"\n")
        fits = plausible or objects.hash("blob", memoryview(newest)[:end]) == oid
        is_whole = not (run[position].entry_files or run[position + 1].entry_files)
        if fits and piece and is_whole and (not start or newest[start - 1 : start] == b"\n"):
            found[run[position].oid] = piece
        start = end if fits else None
    return found
