"""The few lines of a command's output that a refusal shows."""

from __future__ import annotations

import os
import re

from harness.model.tokens import masked

_SEARCHED_BYTES = 256 * 1024
_LINES, _LAST_LINES, _WIDTH = 15, 4, 160
# Where pytest, unittest, cargo, Go, TAP, jest and vitest begin to say what went wrong.
_FAILURE = re.compile(
    r"^E {3}|panicked at|^\s*--- FAIL|^\s*not ok |^\s*● |^(#\s*)?\w*Error\b|^error(\[\w+\])?: (?!test|\d)"
)


def end_of(path: str) -> str:
    """Without its colours."""
    with open(path, "rb") as file:
        file.seek(max(0, os.path.getsize(path) - _SEARCHED_BYTES))
        return re.sub(r"\x1b\[[0-9;?]*[A-Za-z]", "", file.read(_SEARCHED_BYTES).decode(errors="replace"))


def of(path: str) -> list[str]:
    """The end, without decoration. Where that shows no failure, the first one comes before it."""
    told = (line.rstrip()[:_WIDTH] for line in masked(end_of(path)).splitlines())
    lines = [line for line in told if line.strip(" -=_") and not line.startswith("Traceback (")]
    failures = [number for number, line in enumerate(lines) if _FAILURE.search(line)]
    if not failures or failures[-1] >= len(lines) - _LINES:
        return lines[-_LINES:]
    return [*lines[failures[0] : failures[0] + _LINES - _LAST_LINES], "…", *lines[-_LAST_LINES:]]
