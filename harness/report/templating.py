"""What the HTML and the Markdown templates share."""

from __future__ import annotations

import os
from collections.abc import Callable

import jinja2

from harness.model import entries, text
from harness.model.entries import Entry
from harness.report import attention

FOLDER = os.path.join(os.path.dirname(__file__), "templates")
_BOOKKEEPING = ("result", "evidence", "settles", "voids", "closes", "supersedes", "action")
_LISTS = ("passes", "reopens", "changes", "files", "altered", "phase")
_VERDICTS = {entries.PASS: "review passed", entries.FAIL: "review failed"}


def _particulars(entry: Entry) -> list[tuple[str, str]]:
    """The fields of an entry that tell a person something."""
    return [
        (key, text.some(entry.names(key), 12) if key in _LISTS else value)
        for key, value in entry.fields.items()
        if key not in _BOOKKEEPING or (key == "result" and "(" in value)
    ]


def _count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def environment(form: str, as_text: Callable[[str], str]) -> jinja2.Environment:
    """Every plain string that a template prints goes through `as_text`, so none can forget to escape."""

    def finalize(value: object) -> object:
        return value if hasattr(value, "__html__") else as_text(str(value).replace("\r\n", "\n"))

    found = jinja2.Environment(
        loader=jinja2.FileSystemLoader(os.path.join(FOLDER, form)),
        autoescape=form == "html",
        finalize=finalize,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    found.filters.update(
        count=_count,
        line=text.one_line,
        some=text.some,
        word=text.shell_word,
        particulars=_particulars,
        choices=attention.choices,
        verdict=lambda entry: _VERDICTS.get(entry.fields.get("verdict"), "no verdict"),
        reasons=lambda entry: [line for line in entry.body.split("\n") if line.strip()],
        number=lambda number: f"{number:,}",
        when=lambda time: time[:16].replace("T", " "),
        label=lambda name: name.replace("-", " "),
    )
    return found
