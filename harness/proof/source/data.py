"""Outlines a file that is no program: text, settings, styles and markup."""

from __future__ import annotations

import re
from collections.abc import Callable

from harness.proof.source.literals import LITERAL, QUOTED, changed_literal, changed_text
from harness.proof.source.outline import Outline

# Each pattern cuts a file into a `comment`, a `literal`, a `text`, and what holds names and must stay.
_TEXT = r"(?P<text>.+)"
_DOCUMENT = rf"(?P<comment><!--(?s:.*?)-->)|{_TEXT}"
_TABLE = rf"\A.*|{_TEXT}"
_TYPED = (
    rf"(?P<comment>(?:#|//|--).*)|^\[[\w.\[\]-]+\]|^msgid.*|{QUOTED}(?=\s*[:=])|(?P<literal>{LITERAL})|\w+"
)
_SETTINGS = (
    r"(?P<comment>(?<!\S)#.*|^;.*)|^\[.*\]|^export |(?<![^\s,{])[\w.\"'-]+(?= *=|:(?!\S))|[&*!]+\w+"
    r"|\$\{.*?\}+|\bnull\b|(?P<text>[^\s,\[\]{}]+)"
)
_STYLES = r"(?P<comment>/\*(?s:.*?)\*/)|[^{};/\s][^{};/]{0,500}\{|[-$\w]+\s*:|@.*|(?P<text>[^{};\s]+)"
_MARKUP = (
    r"(?P<comment><!--(?s:.*?)-->|\{#.*?#\})|<script(?s:.*?)</script>|\{+[^{}]*\}+|<[!?][^>]*>|</?[\w:.-]+"
    rf"|(?<!\S)(?:id|class|name|xmlns\S*|[:@#]\S+|v-\S+)={QUOTED}|[\w:-]+=|(?<==)(?P<literal>{QUOTED})"
    r"|(?P<text>(?:(?<=[>}])|\A)[^<>{}]+)|\w+"
)
MARKUP_SUFFIXES = ".html .htm .xml .svg .vue .svelte .jinja .jinja2 .j2 .hbs .njk"
_FORMATS = {
    suffix: pattern
    for suffixes, pattern in {
        ".txt .text .rst .adoc .log": _TEXT,
        ".md .markdown": _DOCUMENT,
        ".csv .tsv": _TABLE,
        ".json .jsonc .jsonl .toml .sql .po": _TYPED,
        ".yaml .yml .ini .cfg .conf .properties .env": _SETTINGS,
        ".css .scss .less": _STYLES,
        MARKUP_SUFFIXES: _MARKUP,
    }.items()
    for suffix in suffixes.split()
} | {"": _TEXT}
_CHANGES: dict[str | None, Callable[[str], str]] = {"literal": changed_literal, "text": changed_text}


def outline(suffix: str, source: bytes) -> Outline | None:
    """None for a format that is not known here, as a change might only break its syntax."""
    if suffix not in _FORMATS or b"\0" in source:
        return None
    text = source.decode(errors="surrogateescape")
    found, code = Outline(), []
    done = offset = 0
    for part in re.finditer(_FORMATS[suffix], text, re.MULTILINE):
        between = text[done : part.start()]
        start = offset + len(_encoded(between))
        done, offset = part.end(), start + len(_encoded(part[0]))
        code += between.split() + ([] if part.lastgroup == "comment" else part[0].split())
        if part.lastgroup is None:
            found.names.append(part[0])
        elif (change := _CHANGES.get(part.lastgroup)) and (changed := change(part[0])) != part[0]:
            found.values.append((start, offset, _encoded(changed)))
    return found.replace(code=(*code, *text[done:].split()))


def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogateescape")
