"""JSON Lines, as Beads and `jq` write it: one object after another, with no array around them."""

from __future__ import annotations

import re

from harness.importers.plan import invalid

# Neither a string nor valid JSON can hold a closing brace, a line break and an opening brace in a row.
_BETWEEN = re.compile(r"\}(?=[ \t]*\n\s*\{)")
_CUT_SHORT = re.compile(r"(?m)^\{.*[^}\s,\[{][ \t]*$(?=\n\s*^\{|\s*\Z)")


def is_json_lines(text: str) -> bool:
    """Whether the first object is followed by another, so that the text cannot be one JSON value."""
    return bool(re.match(r"\s*\{(?:.*|\n(?:[ \t].*\n)+)\}[ \t]*\n\s*\{", text))


def as_array(text: str, name: str) -> str:
    """The same objects as one JSON array, each on the line that it had."""
    if cut := _CUT_SHORT.search(text):
        line = text.count("\n", 0, cut.start()) + 1
        problem = "this line does not end its object"
        raise invalid(name, f"line {line}", problem, "complete or remove the line, or export the file again")
    return "[" + _BETWEEN.sub("},", text) + "]"
