"""Entry files, format 1: what one commit of a branch adds to the log and does to the evidence.

    .harness/log/ORDER-ID.txt

    [v1:ID] …                       the log's new lines, which end with the commit's own entry
    [e1:ID] + OWNER LINE            a line that the evidence gains
    [e1:ID] - OWNER SOURCES LINE    one that it loses, with the files that had added it

A file never changes and no two have one name, so no merge can conflict in them. A removal names what it
removes, so the evidence is the same in whatever order branches are merged.
"""

from __future__ import annotations

from harness.model import paths
from harness.model.entries import MARK, TAG_WIDTH
from harness.model.log_text import terminated
from harness.model.text import escape, unescape

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Container

ADDS, REMOVES = "+", "-"
_SETTLED = "evidence"  # the source of a line that the evidence folder holds

Edit = tuple[str, str, str, tuple[str, ...]]  # sign, owner, line and sources
Content = tuple[bytes, list[Edit]]


def id_of(path: str) -> str:
    return path[-len("123456789abc.txt") : -len(".txt")]


def tag_of(path: str) -> bytes:
    """How each line of the file's own entry starts."""
    return MARK + id_of(path).encode() + b"] "


def new_path(id: str, now: float, earlier: list[str]) -> str:
    """It sorts after the `earlier` files, even where they were written by a clock that is ahead."""
    last = max((int(path.rpartition("/")[2][: paths.ORDER_WIDTH]) for path in earlier), default=0)
    order = min(max(int(now * 1000), last + 1), 10**paths.ORDER_WIDTH - 1)
    return f"{paths.ENTRY_FILES}/{order:0{paths.ORDER_WIDTH}d}-{id}.txt"


def render(id: str, text: bytes, edits: list[Edit]) -> bytes:
    rows = []
    for sign, owner, line, sources in edits:
        named = [",".join(sources)] * (sign == REMOVES)
        shown = escape(line, " " if line != line.strip() else "")
        rows.append(" ".join([f"[e1:{id}]", sign, escape(owner, " "), *named, shown]) + "\n")
    return terminated(text) + "".join(rows).encode()


def parse(id: str, raw: bytes) -> Content:
    mark, text, edits = f"[e1:{id}] ".encode(), [], list[Edit]()
    for row in terminated(raw.removeprefix(b"\xef\xbb\xbf")).split(b"\n")[:-1]:
        if not row.startswith(mark):
            text.append(row + b"\n")
            continue
        sign, _, rest = row[len(mark) :].decode(errors="replace").strip().partition(" ")
        owner, _, rest = rest.partition(" ")
        sources, _, line = rest.partition(" ") if sign == REMOVES else ("", "", rest)
        if sign in (ADDS, REMOVES) and line:
            edits.append((sign, unescape(owner), unescape(line), tuple(filter(None, sources.split(",")))))
    return b"".join(text), edits


def tags_in(text: bytes) -> set[bytes]:
    return {MARK + piece[: TAG_WIDTH - len(MARK)] for piece in (b"\n" + text).split(b"\n" + MARK)[1:]}


def without_tags(text: bytes, tags: set[bytes]) -> bytes:
    return b"".join(line + b"\n" for line in text.split(b"\n")[:-1] if line[:TAG_WIDTH] not in tags)


class OwnerEdits:
    """What the files that wait do to one owner's lines. `waiting` has the ids of all those files."""

    def __init__(self, edits: list[tuple[str, Edit]], waiting: Container[str]) -> None:
        self.added: dict[str, set[str]] = {}  # each line, with the files whose addition stands
        self.removed: set[str] = set()  # from the evidence folder
        for id, (sign, _, line, _) in edits:
            if sign == ADDS:
                self.added.setdefault(line, set()).add(id)
        for _, (sign, _, line, sources) in edits:
            if sign == REMOVES:
                self.added.get(line, set()).difference_update(sources)
                # What a file added is in the folder once that file has been moved.
                if not all(source in waiting for source in sources):
                    self.removed.add(line)

    def applied(self, settled: frozenset[str]) -> frozenset[str]:
        return settled.difference(self.removed).union(line for line, ids in self.added.items() if ids)

    def sources(self, line: str, settled: frozenset[str]) -> tuple[str, ...]:
        """All that a removal of the line must name."""
        return (*sorted(self.added.get(line, ())), *[_SETTLED] * (line in settled))
