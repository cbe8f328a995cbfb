"""What marked code calls: it notes who gets to each mark, and says whether the change there is switched on.

It runs in the project's Python (3.7 on), without harness. node/switches.js does the same for scripts.
"""

from __future__ import annotations

import operator
from os import O_APPEND, O_CREAT, O_WRONLY, close, environ, open, write  # Tests replace these in `os`.
from typing import Any

_OPERATORS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_OTHERS = {"<": "<=", "<=": "<", ">": ">=", ">=": ">"}

folder = ""  # each marked file sets it
_on = int(environ.get("HARNESS_SWITCH", 0))
_test = environ.get("HARNESS_SWITCH_TEST", "") if "HARNESS_SWITCHES" in environ else "?"
_seen: set[int] = set()


def begin(test: str, on: int = 0) -> str:
    """From now on, marks are this test's, also in the processes that it starts. Gives the earlier test."""
    global _on, _test
    earlier, _test, _on = _test, test, on or _on
    environ.update(HARNESS_SWITCH=str(_on), HARNESS_SWITCH_TEST=test)
    _seen.clear()
    return earlier


def at(number: int) -> bool:
    if number not in _seen:
        _seen.add(number)
        if _on in (0, number):
            file = open(f"{folder}/{number}{'.on' if _on else ''}", O_WRONLY | O_APPEND | O_CREAT, 0o666)
            write(file, f"{_test}\n".encode(errors="replace"))
            close(file)
    return number == _on


def test(number: int, value: object) -> object:
    """A condition has one mark for false, and the next for true. Switched on, each gives the opposite."""
    try:
        truth = bool(value)
    except Exception:
        return value  # such as an array, whose truth the code itself may never ask for
    return not truth if at(number + truth) else value


def compare(number: int, left: Any, sign: str, right: Any) -> object:
    """A comparison has one mark for being made, and the next for its boundary."""
    at(number)
    result = _OPERATORS[sign](left, right)
    # A query or an array gives no plain answer, and may hold the boundary anywhere.
    may_differ = not isinstance(result, bool) or left == right
    return _OPERATORS[_OTHERS[sign]](left, right) if may_differ and at(number + 1) else result
