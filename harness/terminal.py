"""Show on stderr how long work is getting on. Hooks load this, so it keeps to built-in modules."""

from __future__ import annotations

import os
import time

from harness.model.events import (
    CommandRunning,
    CommandStarted,
    Event,
    FilesShelved,
    HooksRestored,
    WaitingForTurn,
)
from harness.model.text import one_line, visible

CLEAR_LINE = "\r\x1b[K"
QUIET_SECONDS = 30  # some agent clients end a command that prints nothing for long
_ALWAYS_TOLD = (FilesShelved, HooksRestored, WaitingForTurn)


def can_redraw() -> bool:
    return os.isatty(2) and os.environ.get("TERM") != "dumb"


class Progress:
    """A listener. On a terminal, a command's line is written over as its seconds go up, and then stays.

    Elsewhere quick work prints nothing, and slow work a line every `QUIET_SECONDS`.
    """

    def __init__(self) -> None:
        self._last_word = time.monotonic()

    def __call__(self, event: Event) -> None:
        is_due = isinstance(event, _ALWAYS_TOLD) or time.monotonic() - self._last_word >= QUIET_SECONDS
        if not (is_due or can_redraw() or (os.isatty(2) and not isinstance(event, CommandRunning))):
            return
        self._last_word = time.monotonic()
        try:
            os.write(2, _text(event).encode(errors="replace"))
        except OSError:
            pass  # the work goes on when its reader has gone


def _text(event: Event) -> str:
    line = visible(f"harness: {event.render()}")
    if not can_redraw():
        return f"{line}\n"
    if isinstance(event, (CommandStarted, CommandRunning)):
        # A line that wraps cannot be cleared. Its end has the seconds, so its middle gives way.
        width = os.get_terminal_size(2).columns or 80
        return CLEAR_LINE + (line if len(line) < width else one_line(line, max(9, width - 9)) + line[-7:])
    return f"{CLEAR_LINE}{line}\n"
