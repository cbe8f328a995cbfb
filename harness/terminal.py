"""Show on a terminal how long work is getting on. Hooks load this, so it keeps to built-in modules."""

from __future__ import annotations

import os

from harness.model.events import CommandRunning, CommandStarted, Event
from harness.model.text import one_line, visible

CLEAR_LINE = "\r\x1b[K"


def can_redraw() -> bool:
    return os.isatty(2) and os.environ.get("TERM") != "dumb"


def width() -> int:
    return os.get_terminal_size(2).columns or 80


def show(event: Event) -> None:
    """A command's line is written over as its seconds go up, and stays once it has ended."""
    line = visible(f"harness: {event.render()}")
    if not can_redraw():
        text = "" if isinstance(event, CommandRunning) else f"{line}\n"
    elif isinstance(event, (CommandStarted, CommandRunning)):
        # A line that wraps cannot be cleared. Its end has the seconds, so its middle gives way.
        text = CLEAR_LINE + (line if len(line) < width() else one_line(line, max(9, width() - 9)) + line[-7:])
    else:
        text = f"{CLEAR_LINE}{line}\n"
    os.write(2, text.encode(errors="replace"))
