"""Keep a long log from taking many times its size: a string with one emoji takes four bytes a character."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterator

from harness import resources
from harness.model import entries, log_text, paths
from harness.model.entries import Entry
from harness.store import working_log
from harness.workflows.overview import Overview

MOST_OF_AN_ENTRY = 50_000
_PIECE = 1 << 16
_ENTRY_LINE = re.compile(rb"(?m)^%s.*\n?" % re.escape(entries.MARK))


def shorten(log: list[Entry]) -> None:
    for entry in log:
        entry.subject, entry.body = _start(entry.subject), _start(entry.body)


def _start(text: str) -> str:
    more = len(text) - MOST_OF_AN_ENTRY
    return text if more <= 0 else f"{text[:MOST_OF_AN_ENTRY]}… and {more:,} more characters, in the log"


class FreeText:
    """What people and other tools wrote in the log. It is kept as bytes, and decoded a piece at a time."""

    def __init__(self, view: Overview) -> None:
        log = log_text.union(view.head.log, working_log.read(view.repo) or b"").removeprefix(b"\xef\xbb\xbf")
        free = _ENTRY_LINE.sub(b"", log).replace(b"\r\n", b"\n").strip()
        self._raw = free.removeprefix(resources.template(paths.LOG).strip().encode()).strip()

    def __bool__(self) -> bool:
        return bool(self._raw)

    @property
    def lines(self) -> int:
        return self._raw.count(b"\n") + 1

    def __iter__(self) -> Iterator[str]:
        starts = range(0, len(self._raw), _PIECE)
        return codecs.iterdecode((self._raw[at : at + _PIECE] for at in starts), "utf-8", "replace")

    @property
    def longest_backticks(self) -> int:
        return max((len(run[0]) for run in re.finditer(b"`+", self._raw)), default=0)
