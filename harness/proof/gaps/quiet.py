"""Code that tests rightly leave alone, so that it has no gaps. Each rule reads the text of the code."""

from __future__ import annotations

import re
from itertools import takewhile

# To leave these out costs only time or resources.
HOUSEKEEPING = re.compile(
    r"(?i)cache|memo(?!ry)|clean_?up|\b(close|flush|sleep|unref|destroy|dispose|clear(Timeout|Interval))\("
    r"|\bexit\(0\)|\bindex if (not )?exists\b"
)
# This asks only how to word what was thrown.
WORDING = re.compile(r"\w+ instanceof Error")
# Where no test gets to one of these, it is mostly a guard or a fallback that nothing can reach.
COMPUTES_NOTHING = re.compile(r"""(continue|return( (?!true|false)([a-z_][\w.]*|None|''|""|\[\]|\{\}))?);?""")
# A limit on a size is seldom meant to the byte, unless it is written out.
ROUGH_LIMIT = re.compile(r"(?i)(?!.*[<>]=? \d+$).*(len\(|length|size|chars)")
# Such an early way out often only saves work, and then no test could notice its loss.
WAY_OUT = re.compile(rf"{COMPUTES_NOTHING.pattern}|return [Ff]alse;?")
# A lone `return` is often a fallback, and an error of no particular kind guards against what cannot happen.
FALLBACK = re.compile(r"return\b|raise RuntimeError\b")
# A changed condition often leads to the same result, but not where it decides whether input is refused.
REFUSAL = re.compile(r"(raise|throw) (?!RuntimeError\b)")
LITERAL = re.compile(r"""(?s)(\{.*\}|\[.*\]|\(? ?<.*> ?\)?|'[^']*'|"[^"]*"|`[^`]*`|\d+)$""")

_UNREACHABLE = re.compile(rb"(?i)(#|//).*(unreachable|(never|not|can't) (be reached|reach|get here|happen))")
_TYPE_TEST = re.compile(
    r"(not |!)?((isinstance|hasattr|Array\.isArray)\(|typeof ).*"
    r"|[\w.]+( is not None| !==? (null|undefined)| instanceof .*)"
)
_PRESENCE = re.compile(r"(?:not |!)?([\w.]+)(?: is None| ===? (?:null|undefined))?|['\"](\w+)['\"] in [\w.]+")


def guards(condition: str, later: str) -> bool:
    """Whether it only makes sure that a value has the right type, or is there for the code that follows."""
    if asked := _PRESENCE.fullmatch(condition):
        return bool(re.search(rf"\b{re.escape(asked[1] or asked[2])}\b", later))
    return bool(_TYPE_TEST.fullmatch(condition))


def is_called_unreachable(lines: list[bytes], line: int) -> bool:
    """By the comment above the line."""
    comment = takewhile(lambda text: text.lstrip().startswith((b"#", b"//")), reversed(lines[: line - 1]))
    return any(map(_UNREACHABLE.search, comment))
