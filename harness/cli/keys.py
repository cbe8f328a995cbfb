"""Read single keys from a terminal."""

from __future__ import annotations

import os
import select
import termios
import tty

ESCAPE = "\x1b"
_END = (b"", b"\x04", b"\0")  # Ctrl-D reads as NUL where it was typed before the mode changed.


def read() -> str:
    """One key, without Enter. An arrow is its whole sequence, and the end of input is empty."""
    before = termios.tcgetattr(0)
    try:
        tty.setcbreak(0, termios.TCSANOW)
        key = os.read(0, 1)
        if key == ESCAPE.encode() and select.select([0], [], [], 0.05)[0]:
            key += os.read(0, 32)
    finally:
        termios.tcsetattr(0, termios.TCSANOW, before)
    return "" if key in _END else key.decode(errors="replace")


def discard() -> None:
    """Forget what was typed ahead."""
    termios.tcflush(0, termios.TCIFLUSH)
