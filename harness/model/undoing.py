"""Take one old change back out of a file that may have changed since.

Git's merge is of no use here, as it calls a conflict whenever a later edit is merely next to the change.
"""

from __future__ import annotations

from difflib import SequenceMatcher

from harness.values import Value


class _Hunk(Value):
    old: range
    new: range


def _hunks(old: list[bytes], new: list[bytes]) -> list[_Hunk]:
    # The matcher's time grows with the square of what it is given, so the common ends are left out.
    most = min(len(old), len(new))
    start = next((n for n in range(most) if old[n] != new[n]), most)
    end = next((n for n in range(most - start) if old[-1 - n] != new[-1 - n]), most - start)
    middles = old[start : len(old) - end], new[start : len(new) - end]
    return [
        _Hunk(range(start + a, start + b), range(start + c, start + d))
        for tag, a, b, c, d in SequenceMatcher(None, *middles, autojunk=len(new) > 2000).get_opcodes()
        if tag != "equal"
    ]


def _shared(one: range, other: range) -> range:
    return range(max(one.start, other.start), min(one.stop, other.stop))


def undo(before: bytes, after: bytes, now: bytes) -> bytes | None:
    """`now` without the change from `before` to `after`. None where a later edit is inside that change."""
    if now in (before, after):
        return before
    was, made, lines = (text.splitlines(keepends=True) for text in (before, after, now))
    # A last line gains its ending when something is appended, which is no edit of it.
    was, made, lines = (
        [line if line.endswith(b"\n") else line + b"\n" for line in side] for side in (was, made, lines)
    )
    later, result = _hunks(made, lines), list(lines)
    for hunk in reversed(_hunks(was, made)):
        place, old = hunk.new, was[hunk.old.start : hunk.old.stop]
        inside = [
            edit
            for edit in later
            if _shared(edit.old, place)
            or place.start < edit.old.start < place.stop
            or edit.old.start < place.start < edit.old.stop
        ]
        if not inside:
            start = place.start + sum(
                len(edit.new) - len(edit.old) for edit in later if edit.old.stop <= place.start
            )
            result[start : start + len(place)] = old
        elif [(edit.old, lines[edit.new.start : edit.new.stop]) for edit in inside] != [(place, old)]:
            return None
    return b"".join(result)
