"""Turn the bytes of a file that a person saved into text, and strict JSON into data that knows its lines."""

from __future__ import annotations

import json
import math
import re
from codecs import BOM_UTF8
from collections import Counter
from typing import Any

import chardet

from harness.importers.plan import invalid, quote
from harness.model.paths import MAX_DEPTH

_TOKEN = re.compile(
    r'(?P<string>"[^"\\\n]*(?:\\.[^"\\\n]*)*"?)|(?P<opens>[\[{])|(?P<closes>[\]}])|(?P<line>\r\n?|\n)'
    r"|(?P<number>NaN|Infinity|\d+(?:\.\d+)?(?:[eE][-+]?\d+)?)"
)
_ESCAPE = re.compile(r"(?i)\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f])|\\.")
MAX_OBJECTS = 200_000
_MOST_DIGITS = 4300  # Python reads no longer integer

# Neither a string nor valid JSON can hold a closing brace, a line break and an opening brace in a row.
_BETWEEN = re.compile(r"\}(?=[ \t]*\n\s*\{)")
_CUT_SHORT = re.compile(r"(?m)^\{.*[^}\s,\[{][ \t]*$(?=\n\s*^\{|\s*\Z)")


def decode(raw: bytes, name: str, remarks: list[str] | None = None) -> str:
    """The text without its BOM. If it was not UTF-8, a line that says so is added to `remarks`."""
    # Left to itself, chardet reads only the first 200,000 bytes, and takes short Windows files for DOS ones.
    era = chardet.EncodingEra.MODERN_WEB
    found = chardet.detect(raw, encoding_era=era, max_bytes=len(raw) + 1, prefer_superset=True)
    encoding = found["encoding"] or "utf-8"
    try:
        text = raw.decode(encoding).lstrip("\ufeff")
    except UnicodeDecodeError:
        text = "\0"
    is_utf8 = raw.endswith(text.encode())
    # A file that starts as UTF-8 does and then is not UTF-8 is damaged.
    if "\0" in text or (raw.startswith(BOM_UTF8) and not is_utf8):
        fix = "save it as UTF-8 text without control characters; export a spreadsheet as 'CSV UTF-8'"
        raise invalid(name, None, "is not text in any encoding that harness knows", fix)
    if remarks is not None and not is_utf8:
        remarks.append(_remark(text, name, encoding))
    return text


def _remark(text: str, name: str, encoding: str) -> str:
    remark = f"{name} is not UTF-8 and was read as {encoding}"
    # A pattern that starts with the context would try it at every character, for seconds in a long file.
    if encoding.lower().startswith("utf") or not (doubt := re.search(r"[^\x00-\x7f].{0,15}", text)):
        return remark
    before = text[max(doubt.start() - 15, 0) : doubt.start()].rpartition("\n")[2]
    return f"{remark}, which is a guess: check that {quote((before + doubt[0]).strip())} is right"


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
            if len(found) > MAX_OBJECTS:
                problem = f"has more than {MAX_OBJECTS:,} objects", "split the plan"
        elif kind == "string" and any(_ESCAPE.findall(word)):
            problem = "a \\u escape is half of a character", "complete or remove the escape"
        elif kind == "number" and (
            len(word) > _MOST_DIGITS or not (word.isdigit() or math.isfinite(float(word)))
        ):
            problem = "a number here is NaN, infinite or too long", "write null, or put it in quotes"
        if problem:
            raise invalid(name, f"line {line}", *problem)
    return found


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
        problem = f"is not valid JSON: {error.msg.removesuffix(' at')}"
        raise invalid(name, f"line {line}", problem, fix) from None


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
