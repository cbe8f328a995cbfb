"""The log's entries, format 1.

    [v1:ID] TIME KIND FEATURE: SUBJECT
    [v1:ID]   | a line of the body
    [v1:ID]   field: value

The id is six random digits and six of a checksum, so that a look-alike stays free text.
"""

from __future__ import annotations

import io
import os
import sys
import time
import zlib
from collections.abc import Iterator

from harness.model.paths import LOG
from harness.model.text import escape, one_line, unescape, visible
from harness.model.tokens import masked
from harness.values import Value

MARK = b"[v1:"
TAG_WIDTH = len("[v1:123456789abc] ")
_EDITED, _EDITED_BITS = "  edited: ", 36

NOTES = ("fact", "question", "answer", "decision", "deviation", "next")
RETIRE = "retire"  # `note retire` writes a `fact` that only ends another
# Written to the working log, for the next commit to carry.
LOOSE = (*NOTES, "rescue", "attempt", "flaky", "verdict", "session")
# Written by the gate, for a commit that a user made.
JUDGED = ("commit", "chore", "merge", "squash")
# These stand for no change outside the log.
LOG_ONLY = (*LOOSE, "log", "block", "unblock", "approve", "review", "proposal", "exam")
KINDS = (*JUDGED, *LOG_ONLY, "init", "plan", "reopen", "verify", "challenge", "revert", "undo", "git-revert")

Fields = dict[str, str | list[str]]
GREEN, NOT_TESTED = "green", "not green (not tested)"
PARENT_NOT_GREEN = "not green (its parent is not)"
_LIST_FIELDS = frozenset(
    "passes reopens changes files evidence altered weakened closes supersedes voids ran not-run flaky "
    "items concerns calms until holds removed-tests changed-tests "
    "passed failed unsteady idle examined findings".split()
)
PASS, FAIL, MISSING = "pass", "fail", "missing"  # a `verdict` entry's field of that name
ACCEPT, REJECT = "accept", "reject"  # a `review` entry's `decision`
OWNER, OTHER = "owner", "other"  # who an entry is `by`, where the owner or anyone else may write it


class Entry(Value):
    id: str
    time: str
    kind: str
    feature: str | None
    subject: str
    body: str
    fields: dict[str, str]

    @property
    def text(self) -> str:
        return f"{self.subject}\n{self.body}".strip()

    def names(self, field: str) -> list[str]:
        return [unescape(word) for word in self.fields.get(field, "").split()]

    def excused(self) -> list[str]:
        """The features whose tests it was allowed to change. Otherwise `altered` only notes a doubt."""
        return self.names("altered") if "test-change" in self.fields or self.kind == "undo" else []

    @property
    def edits_log(self) -> bool:
        """Whether the owner took text out of the log with this commit."""
        return self.kind == "plan" and LOG in self.names("files")

    def features(self) -> list[str]:
        """Every feature that the entry bears on."""
        fields = ("passes", "reopens", "changes", "altered", "concerns")
        named = [id for field in fields for id in self.names(field)]
        return list(dict.fromkeys(filter(None, [self.feature, *named])))

    def lines(self) -> list[str]:
        about = "" if self.feature is None else " " + escape(self.feature, " :")
        return [
            f"{self.time} {self.kind}{about}: {self.subject}".rstrip(),
            *(f"  | {line}".rstrip() for line in self.body.split("\n") if self.body),
            *(f"  {key}: {value}" for key, value in self.fields.items()),
        ]

    def render(self) -> bytes:
        return "".join(f"[v1:{self.id}] {line}\n" for line in self.lines()).encode()

    def as_json(self) -> dict[str, object]:
        fields = {
            key.replace("-", "_"): self.names(key) if key in _LIST_FIELDS else value
            for key, value in self.fields.items()
        }
        own = {"id": self.id, "time": self.time, "kind": self.kind, "feature": self.feature}
        return {**fields, **own, "subject": self.subject, "body": self.body}


def new(kind: str, feature: str | None, text: str, fields: Fields | None = None) -> Entry:
    """An entry made now. The first line of `text` is its subject. Empty fields are left out."""
    subject, _, body = visible(text.replace("\r\n", "\n")).strip().partition("\n")
    body = "\n".join(line.rstrip() for line in body.strip("\n").split("\n"))
    written = {key: line for key, value in (fields or {}).items() if (line := _as_field(value))}
    entry = Entry("", timestamp(), kind, feature, subject.strip(), body, written)
    entry.id = _checksummed(os.urandom(3).hex(), entry.lines())
    return entry


def _as_field(value: str | list[str]) -> str:
    return (
        " ".join(escape(masked(name), " ") for name in value) if isinstance(value, list) else one_line(value)
    )


def label_of(about: str) -> str:
    """A kind of review item, as people read it. Only programs tell the two claimed kinds apart."""
    return "claimed" if about == "unchallenged" else about


def timestamp(seconds: float | None = None) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def _checksummed(nonce: str, lines: list[str]) -> str:
    checksum = zlib.crc32(nonce.encode())
    for line in lines:
        checksum = zlib.crc32(b"\n" + line.encode(), checksum)
    return f"{nonce}{checksum & 0xFFFFFF:06x}"


def _kept_whole(id: str, lines: list[str]) -> list[str]:
    """An entry's lines after the owner has edited them, and a last field that makes `id` hold again.

    The id must stay, as other entries name it. A checksum is linear in its bits, so the digits can be
    solved for.
    """
    lines = [line for line in lines if not line.startswith(_EDITED)]

    def ending(digits: int) -> list[str]:
        return [f"{_EDITED}{digits:012o}"]

    def checksum(digits: int) -> int:
        return int(_checksummed(id[:6], lines + ending(digits))[6:], 16)

    # Each row has what some bits do to the checksum, and below that, which bits those are.
    plain, rows = checksum(0), list[int]()
    for bit in range(_EDITED_BITS):
        rows.append(_reduced((checksum(1 << bit) ^ plain) << _EDITED_BITS | 1 << bit, rows))
    return lines + ending(_reduced((int(id[6:], 16) ^ plain) << _EDITED_BITS, rows))


def _reduced(row: int, rows: list[int]) -> int:
    for other in rows:
        row = min(row, row ^ other)
    return row


def ids_in(raw: bytes) -> set[str]:
    return {line[len(MARK) : TAG_WIDTH - 2] for line in lines_of(raw) if line.startswith("[v1:")}


def mended(raw: bytes, ids: set[str]) -> bytes:
    """The log in which those of these entries that were edited count again."""
    for id, lines in _groups(raw):
        if id in ids and _checksummed(id[:6], lines) != id:
            tag = f"[v1:{id}] ".encode()
            start = (b"\n" + raw).find(b"\n" + tag)
            rest = b"\n".join(line for line in raw[start:].split(b"\n") if not line.startswith(tag))
            whole = b"".join(tag + line.encode() + b"\n" for line in _kept_whole(id, lines))
            raw = raw[:start] + whole + rest
    return raw


def lines_of(raw: bytes) -> Iterator[str]:
    """One at a time, as all the lines of a long log would take many times its size."""
    return io.TextIOWrapper(io.BytesIO(raw), "utf-8-sig", "replace", newline="\n")


def _groups(raw: bytes) -> Iterator[tuple[str, list[str]]]:
    """Each id that starts an entry, with the lines that it tags."""
    tag, lines = "", list[str]()
    for line in lines_of(raw):
        if not line.startswith("[v1:"):
            continue
        rest = line[TAG_WIDTH:].rstrip()
        if not rest.startswith(" "):
            if tag:
                yield tag[4 : TAG_WIDTH - 2], lines
            tag, lines = line[:TAG_WIDTH], [rest]
        elif tag and line.startswith(tag):
            lines.append(rest)
    if tag:
        yield tag[4 : TAG_WIDTH - 2], lines


def parse(raw: bytes) -> list[Entry]:
    """The whole entries in a log or a part of one, in order. A repeated one counts once."""
    whole = {id: _entry(id, lines) for id, lines in _groups(raw) if _checksummed(id[:6], lines) == id}
    return list(whole.values())


def _entry(id: str, lines: list[str]) -> Entry:
    when, _, rest = lines[0].partition(" ")
    label, _, subject = rest.partition(":")
    kind, _, feature = label.partition(" ")
    body, fields = [], {}
    for line in lines[1:]:
        if line.startswith("  |"):
            body.append(line[4:])
        else:
            key, _, value = line[2:].partition(": ")
            fields[sys.intern(key)] = sys.intern(value)
    # Kinds, features and fields repeat, and one copy of each saves a third of a long log's memory.
    about = sys.intern(unescape(feature)) if feature else None
    return Entry(id, when, sys.intern(kind), about, subject[1:], "\n".join(body), fields)
