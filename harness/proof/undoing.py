"""Take one old change back out of a file that may have changed since.

Git finds what differs. Its merge is of no use here, as it calls a conflict whenever a later edit is merely
next to the change.
"""

from __future__ import annotations

import io
import re
from collections.abc import Iterator

from harness.git.repo import Repo
from harness.values import Value

# The user's settings must not change how the lines are matched or shown.
_PLAIN_DIFF = (
    "diff --text --no-color --no-ext-diff --no-textconv --unified=0 --inter-hunk-context=0"
    " --diff-algorithm=myers --no-indent-heuristic"
).split()
_HEADER = re.compile(rb"(?m)^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@")


class _Hunk(Value):
    old: range
    new: range


def _lines(text: bytes) -> list[bytes]:
    """A last line gains its ending when something is appended, which is no edit of it."""
    return [line if line.endswith(b"\n") else line + b"\n" for line in io.BytesIO(text)]


def _hunks(repo: Repo, old: list[bytes], new: list[bytes]) -> list[_Hunk]:
    if old == new:
        return []
    if not (old and new):
        return [_Hunk(range(len(old)), range(len(new)))]
    blobs = [repo.objects.put("blob", b"".join(side)) for side in (old, new)]
    repo.objects.flush()
    patch = repo.run(*_PLAIN_DIFF, *blobs, "--", env={"GIT_DIFF_OPTS": ""})
    return [_Hunk(_range(*found[:2]), _range(*found[2:])) for found in _HEADER.findall(patch)]


def _range(first: bytes, count: bytes) -> range:
    """Git counts from one, and places an empty range at the line before it."""
    size = int(count or 1)
    start = int(first) - bool(size)
    return range(start, start + size)


def _followed(change: list[_Hunk], later: list[_Hunk]) -> Iterator[tuple[_Hunk, range, list[_Hunk]]]:
    """Each hunk of the change, with the lines where it stands now and the later edits that are inside it."""
    passed = shift = 0
    for hunk in change:
        place = hunk.new
        while passed < len(later) and later[passed].old.stop <= place.start:
            shift = later[passed].new.stop - later[passed].old.stop
            passed += 1
        end = passed
        while end < len(later) and later[end].old.start < place.stop:
            end += 1
        inside = later[passed:end]
        growth = inside[-1].new.stop - inside[-1].old.stop if inside else shift
        start = min([place.start, *(edit.old.start for edit in inside)]) + shift
        stop = max([place.stop, *(edit.old.stop for edit in inside)]) + growth
        yield hunk, range(start, stop), inside


def undo(repo: Repo, before: bytes, after: bytes, now: bytes) -> bytes | None:
    """`now` without the change from `before` to `after`. None where a later edit is inside that change."""
    if now in (before, after):
        return before
    was, made, lines = map(_lines, (before, after, now))
    result: list[bytes] = []
    done = 0
    for hunk, place, inside in _followed(_hunks(repo, was, made), _hunks(repo, made, lines)):
        old = was[hunk.old.start : hunk.old.stop]
        if inside and lines[place.start : place.stop] != old:
            return None
        result += lines[done : place.start] + old
        done = place.stop
    return b"".join(result + lines[done:])


def written_lines(repo: Repo, before: bytes, after: bytes, now: bytes) -> set[int]:
    """The lines of `now`, from zero, that the change from `before` to `after` wrote, edited since or not."""
    was, made, lines = map(_lines, (before, after, now))
    followed = _followed(_hunks(repo, was, made), _hunks(repo, made, lines))
    return {line for place in {place for hunk, place, _ in followed if hunk.new} for line in place}
