"""Read a plan from a file of any known format."""

from __future__ import annotations

import os
import re

from harness.errors import USAGE, HarnessError
from harness.importers import beads, github
from harness.importers.assembly import assemble
from harness.importers.decoding import decode_with_remarks
from harness.importers.documents import (
    Document,
    find_list,
    json_document,
    read_document,
    refuse_names,
    yaml_document,
)
from harness.importers.json_lines import as_array, is_json_lines
from harness.importers.json_text import closed_start
from harness.importers.markdown import read_markdown
from harness.importers.plain_text import has_markup, read_lines
from harness.importers.plan import ImportedPlan, Source, invalid, quote
from harness.importers.sampling import refuse_by_start, too_many, whole_lines
from harness.importers.tables import find_header, read_csv
from harness.model.limits import MAX_FEATURES, MAX_FILE_BYTES
from harness.store.yaml_text import load_yaml

FORMATS = {
    ".json": "json",
    ".jsonl": "json",
    ".ndjson": "json",
    ".yaml": "yaml",
    ".yml": "yaml",
    ".csv": "table",
    ".tsv": "table",
    ".md": "markdown",
    ".markdown": "markdown",
}
_LINES = (".jsonl", ".ndjson")
TEXT_SUFFIXES = ("", ".txt", ".text", ".list", ".todo")
HOW_TO_LIST = {
    "json": "add an object with a description for each feature",
    "yaml": "add an item with a description for each feature",
    "table": "add a row for each feature below the header",
}


def read_plan(path: str) -> ImportedPlan:
    """`tasks.json#TAG` picks one list of a JSON or YAML file that holds several."""
    choice = None
    if not os.path.exists(path) and os.path.isfile(path.rpartition("#")[0]):
        path, _, choice = path.rpartition("#")
    text, remarks = decode_with_remarks(_read_bytes(path), path)
    text = _cleaned(text)
    if not text.strip():
        raise invalid(path, None, "is empty", "write one feature a line, each starting with '- '", "no-plan")
    suffix = os.path.splitext(path)[1].lower()
    known = FORMATS.get(suffix)
    if (known in (None, "json") and is_json_lines(text)) or (suffix in _LINES and text.lstrip()[0] == "{"):
        known, text = "json", as_array(text, path)
    refuse_by_start(text, path, lambda size: _count(known, text, size, path, choice))
    kind = known or _guess_format(text, path)
    source = _read_source(kind, text, path, choice)
    _adapt_issues(source, kind, path)
    if not source.tasks:
        fix = HOW_TO_LIST.get(kind, "list them as '- [ ] text', as bullets, or under 'Step 1: text' headings")
        raise invalid(path, None, "holds no features", fix, "no-plan")
    source.remarks[:0] = remarks
    return assemble(source, path)


def _adapt_issues(source: Source, kind: str, name: str) -> None:
    """Read an issue tracker's keys as it means them. The limit counts its records, as the samples do."""
    if len(source.tasks) > MAX_FEATURES:
        raise too_many(name, len(source.tasks))
    if any(task.native for task in source.tasks):
        return
    if kind == "json" and beads.fits(source.tasks):
        beads.adapt(source)
    elif github.fits(source.tasks):
        github.adapt(source)
    else:
        return
    source.from_tracker = True


def _read_bytes(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        message = f"{path}: cannot be read: {error.strerror}"
        raise HarnessError("no-file", message, "give the path of the plan's file", USAGE) from None


def _cleaned(text: str) -> str:
    """Without what terminals, chats and old Windows tools add. Every line keeps its number."""
    text = re.sub(r"\r{1,2}\n|\r", "\n", text).removesuffix("\x1a")
    text = re.sub(r"\x1b\[[0-9;]*m", "", text)
    fenced = re.fullmatch(r"(?s)(\s*)```\w*(\n.*\n)```\s*", text)
    return fenced[1] + fenced[2] if fenced and "\n```" not in fenced[2] else text


def _guess_format(text: str, path: str) -> str:
    if re.match(r'\s*(\[\s*)?\{\s*"|\s*\[\s*["\]]', text):
        return "json"
    if re.search(r"(?m)^\s?\|? ?:?-{3,}:? ?\|", text):
        return "markdown"
    if find_header(text).known > 1:
        return "table"
    if (suffix := os.path.splitext(path)[1].lower()) not in TEXT_SUFFIXES:
        fix = f"save the plan as one of {', '.join(FORMATS)} or .txt"
        raise invalid(
            path, None, f"{quote(suffix)} is not a format of plans that harness reads", fix, "no-plan"
        )
    if re.search(r"(?m)^ *- (id|description|title|name): .*\n +\w+:", text):
        return "yaml"
    return "outline" if has_markup(text) else "lines"


def _count(kind: str | None, text: str, size: int, name: str, choice: str | None) -> int:
    """The tasks in the first `size` characters. YAML may be written as JSON is."""
    kind = kind or _guess_format(text[:size], name)
    if kind == "json" or kind == "yaml" and re.match(r"\s*(\w+:\s+)?[\[{]", text):
        start = closed_start(text, size)
    else:
        start = whole_lines(text, size)
    if kind == "yaml":
        # Finding each value's line would parse it once more.
        document = Document(load_yaml(start, name), name, lambda path: None)
        return len(read_document(document, find_list(document, choice)).tasks)
    return len(_read_source(kind, start, name, choice).tasks) if start.strip() else 0


def _read_source(kind: str, text: str, name: str, choice: str | None) -> Source:
    if kind not in ("json", "yaml"):
        if choice is not None:
            raise invalid(name, None, "has no named lists", f"remove {quote('#' + choice)} from the path")
        if kind in ("markdown", "outline"):
            return read_markdown(text, name, indented_code=kind == "markdown")
        return read_csv(text, name) if kind == "table" else read_lines(text, name)
    document = json_document(text, name) if kind == "json" else yaml_document(text, name)
    path = find_list(document, choice)
    if kind == "json" and not path:
        refuse_names(document.data, name)
    return read_document(document, path)
