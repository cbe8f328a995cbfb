"""Strict JSON that remembers the line of each object."""

from __future__ import annotations

import json
import math
import re
from collections import Counter
from typing import Any

from harness.importers.plan import invalid, quote
from harness.model.limits import MAX_DEPTH

_TOKEN = re.compile(
    r'(?P<string>"[^"\\\n]*(?:\\.[^"\\\n]*)*"?)|(?P<opens>[\[{])|(?P<closes>[\]}])|(?P<line>\r\n?|\n)'
    r"|(?P<number>NaN|Infinity|\d+(?:\.\d+)?(?:[eE][-+]?\d+)?)"
)
_STRUCTURE = re.compile(r'"[^"\\\n]*(?:\\.[^"\\\n]*)*"?|[\[\]{},]')
_ESCAPE = re.compile(r"(?i)\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f])|\\.")
_MOST_DIGITS = 4300  # Python reads no longer integer


class JsonObject(dict[str, Any]):
    line: int


def _object_lines(text: str, name: str) -> list[int]:
    """The line on which each object starts, in the order in which they end. It also checks the limits."""
    line, opened, found = 1, list[int](), []
    for token in _TOKEN.finditer(text):
        kind, word, problem = token.lastgroup, token[0], None
        if kind == "line":
            line += 1
        elif kind == "opens":
            opened.append(line)
            if len(opened) > MAX_DEPTH:
                problem = f"is nested more than {MAX_DEPTH} levels deep", "flatten it"
        elif kind == "closes" and opened:
            start = opened.pop()
            found += [start] if word == "}" else []
        elif kind == "string" and any(_ESCAPE.findall(word)):
            problem = "a \\u escape is half of a character", "complete or remove the escape"
        elif kind == "number" and (
            len(word) > _MOST_DIGITS or not (word.isdigit() or math.isfinite(float(word)))
        ):
            problem = "a number here is NaN, infinite or too long", "write null, or put it in quotes"
        if problem:
            raise invalid(name, f"line {line}", *problem)
    return found


def closed_start(text: str, size: int) -> str:
    """The text up to a comma of its first `size` characters, with its open brackets closed."""
    closers, cut = "", (0, "")
    for token in _STRUCTURE.finditer(text, 0, size):
        word = token[0]
        if word in ("[", "{"):
            closers = ("]" if word == "[" else "}") + closers[:MAX_DEPTH]
        elif word in ("]", "}"):
            closers = closers[1:]
        elif word == ",":
            cut = token.start(), closers
    return text[: cut[0]] + cut[1]


def load_json(text: str, name: str) -> object:
    lines = iter(_object_lines(text, name))

    def make_object(pairs: list[tuple[str, Any]]) -> JsonObject:
        result = JsonObject(pairs)
        result.line = next(lines)
        if len(result) < len(pairs):
            key = Counter(key for key, _ in pairs).most_common(1)[0][0]
            problem = f"this object repeats the key {quote(key)}"
            raise invalid(name, f"line {result.line}", problem, "keep one of the two")
        return result

    try:
        return json.loads(text, object_pairs_hook=make_object)
    except json.JSONDecodeError as error:
        fix = "mend the syntax there; JSON has double quotes, no comments and no comma after a last item"
        line = len(re.split(r"\r\n?|\n", text[: error.pos]))
        raise invalid(
            name, f"line {line}", f"is not valid JSON: {error.msg.removesuffix(' at')}", fix
        ) from None
