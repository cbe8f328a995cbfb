"""Changes a value as it is written, so that it is another value of the same kind."""

from __future__ import annotations

import re
import string

QUOTED = r"""(?:"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')"""
LITERAL = rf"\"{{3}}(?s:.*?)\"{{3}}|{QUOTED}|(?<![\w.])\d[\w.:+-]*|\b(?:true|false)\b"

_PAIRS = [("true", "false"), ("True", "False"), ("TRUE", "FALSE"), ("yes", "no"), ("on", "off")]
_OPPOSITES = dict(_PAIRS) | {second: first for first, second in _PAIRS}
_NEXT_LETTER = dict(
    zip(
        string.ascii_letters,
        (string.ascii_lowercase[1:] + "a" + string.ascii_uppercase[1:] + "A"),
        strict=True,
    )
)
# Escapes, placeholders, entities and ranges of letters belong to the syntax, so they come before the words.
_PARTS = re.compile(
    r"\\[uUx][0-9a-fA-F]+|\\.|%(?:\(\w+\))?[-#.\d]*\w|\{[^{}\s]*\}|\$\{[^}]*\}|\$\w+|&#?\w+;"
    r"|\b\w-\w\b|\(\?P?<?\w+|(?P<bits>\b0[xXoObB][\da-fA-F]+)"
    r"|(?P<number>(?<![^\W_])\d+)(?P<rest>[-:]\d[\w:.+-]*)?|(?P<word>[^\W\d_]+)"
)


def changed_text(text: str) -> str:
    """Every word and number is another."""
    return _PARTS.sub(_changed_part, text)


def _changed_part(found: re.Match[str]) -> str:
    if bits := found["bits"]:
        return bits[:-1] + ("0" if bits[-1] == "1" else "1")
    if number := found["number"]:
        # Of a date only the year changes, so that it is still a date.
        last = 8 if number[-1] == "9" else int(number[-1]) + 1
        return f"{number[:-1]}{last}{found['rest'] or ''}"
    if word := found["word"]:
        return _OPPOSITES.get(word) or "".join(_NEXT_LETTER.get(letter, "x") for letter in word)
    return found[0]


def changed_literal(literal: str) -> str:
    """A string keeps its prefix and its quotes, and a number its unit or type."""
    if found := re.fullmatch(r"""(?s)([\w#]*("{3}|'{3}|["'`]))(.*)(\2#*)""", literal):
        opening, _, content, closing = found.groups()
        changed = changed_text(content)
        return opening + (changed if changed != content else "x" + content) + closing
    return _PARTS.sub(_changed_part, literal, count=1)
