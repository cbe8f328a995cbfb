"""Code that tests rightly leave alone, so that it has no gaps. Each rule reads the text of the code."""

from __future__ import annotations

import re
from itertools import takewhile

# To leave these out costs only time or resources.
HOUSEKEEPING = re.compile(
    r"(?i)cache|memo(?!ry)|clean_?up|\b(close|flush|sleep|unref|destroy|dispose|clear(Timeout|Interval))\("
    r"|\bexit\(0\)"
)
# This asks only how to word what was thrown.
WORDING = re.compile(r"\w+ instanceof Error")
GIVES_NOTHING = re.compile(r"""(continue|return( (None|null|undefined|''|""|\[\]|\{\}))?);?""")
SAYS_NO = re.compile(r"return [Ff]alse;?")
LITERAL = re.compile(r"""(?s)(\{.*\}|\[.*\]|\(? ?<.*> ?\)?|'[^']*'|"[^"]*"|`[^`]*`|\d+)$""")

_UNREACHABLE = re.compile(rb"(?i)(#|//).*(unreachable|(never|not|can't) (be reached|reach|get here|happen))")
_TYPE_GUARD = re.compile(
    r"(?:not |!)?(?:(?:isinstance|hasattr|Array\.isArray)\(|typeof )([\w.]+).*"
    r"|(?:not |!)?([\w.]+)(?: is (?:not )?None| [!=]==? (?:null|undefined)| instanceof .*)?"
    r"|['\"](\w+)['\"] in [\w.]+"
)


def guards(condition: str, later: str) -> bool:
    """Whether it only makes sure that a value is there, or has the right type, for the code that follows."""
    guard = _TYPE_GUARD.fullmatch(condition)
    return bool(guard and re.search(rf"\b{re.escape(guard[guard.lastindex or 0])}\b", later))


def is_called_unreachable(lines: list[bytes], line: int) -> bool:
    """By the comment above the line."""
    comment = takewhile(lambda text: text.lstrip().startswith((b"#", b"//")), reversed(lines[: line - 1]))
    return any(map(_UNREACHABLE.search, comment))
