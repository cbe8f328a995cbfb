"""Turn the plans that people already have into features, phases and goals.

A format's reader finds the tasks of a file, and `assembly` makes a checked plan of them.
"""

from __future__ import annotations

import os
import re
from contextlib import suppress

from harness.errors import USAGE, HarnessError
from harness.importers import documents, markdown_tasks, outline
from harness.importers.assembly import assemble
from harness.importers.decoding import as_array, decode, is_json_lines, load_json
from harness.importers.documents import adopt_list
from harness.importers.markdown import read_markdown
from harness.importers.plan import ImportedPlan, Source, Task, by_an_agent, invalid, quote
from harness.importers.tables import find_header, read_csv
from harness.importers.trackers import adapt_issues
from harness.model.paths import MAX_FEATURES, MAX_FILE_BYTES
from harness.model.plan import Data

__all__ = ["ImportedPlan", "adopt_list", "plan_files", "read_plan"]

FORMATS = dict.fromkeys((".json", ".jsonl", ".ndjson"), "json") | {
    ".yaml": "yaml",
    ".yml": "yaml",
    ".csv": "table",
    ".tsv": "table",
    ".md": "markdown",
    ".markdown": "markdown",
}
TEXT_SUFFIXES = ("", ".txt", ".text", ".list", ".todo")
# The readers of formats other than JSON take a hundred times the size of their text in memory.
MAX_TEXT_BYTES = 4 * 1024 * 1024
MAX_TEXT_LINES, MAX_TABLE_LINES = 25_000, 100_000
_USUAL_NAME = (
    r"(?i)(?:prd|(?:implementation[_-])?plan|todo|tasks|roadmap|backlog|features)\.(?:md|json|ya?ml|csv|txt)"
)
_USUAL_PLACES = (".beads/issues.jsonl", ".taskmaster/tasks/tasks.json", "backlog/tasks")
_QUICK_BYTES = 256 * 1024


def read_plan(path: str) -> ImportedPlan:
    """`path` is a file, or a folder with a file for each task. `FILE#NAME` picks one list or section."""
    choice = None
    if not os.path.exists(path):
        splits = ((path[: mark.start()], path[mark.end() :]) for mark in re.finditer("#", path))
        path, choice = next((split for split in splits if os.path.isfile(split[0])), (path, None))
    remarks: list[str] = []
    source = _read_folder(path, remarks) if os.path.isdir(path) else _read_file(path, choice, remarks)
    source.remarks[:0] = remarks
    return assemble(source, path)


def plan_files(root: str) -> list[str]:
    """What lies in a repository where plans usually do, and can be imported. A large file is not tried."""
    found = []
    names = sorted(name for name in os.listdir(root) if re.fullmatch(_USUAL_NAME, name))
    for name in (*names, *_USUAL_PLACES):
        path = os.path.join(root, name)
        with suppress(HarnessError, OSError):
            if os.path.getsize(path) <= _QUICK_BYTES and os.path.isfile(path):
                read_plan(path)
            found.append(name)
    return found


def _read_file(path: str, choice: str | None, remarks: list[str]) -> Source:
    suffix = os.path.splitext(path)[1].lower()
    kind = FORMATS.get(suffix)
    text = _read_text(path, MAX_FILE_BYTES if kind == "json" else MAX_TEXT_BYTES, remarks)
    if not text.strip():
        raise invalid(path, None, "is empty", "write one feature a line, each starting with '- '", "no-plan")
    is_one_line = suffix in (".jsonl", ".ndjson") and text.lstrip()[0] == "{"
    if is_one_line or (kind in (None, "json") and is_json_lines(text)):
        kind, text = "json", as_array(text, path)
    kind = kind or _guess_format(text, path)
    if kind != "json":
        _limit_lines(text, path, MAX_TABLE_LINES if kind == "table" else MAX_TEXT_LINES)
    source = _read_source(kind, text, path, choice)
    adapt_issues(source, is_json=kind == "json")
    if not source.tasks:
        in_prose = f"list them as `- [ ] text` or under `Task 1: text` headings; or {by_an_agent(path)}"
        fix = (
            in_prose
            if kind in ("markdown", "outline", "lines")
            else "add an entry with a description for each feature"
        )
        raise invalid(path, None, "holds no features", fix, "no-plan")
    return source


def _read_folder(folder: str, remarks: list[str]) -> Source:
    """Claude Code keeps each task as a JSON object, and Backlog.md as Markdown with front matter."""
    files = [
        one for one in os.scandir(folder) if re.fullmatch(r"[^.].*\.(json|md)", one.name) and one.is_file()
    ]
    if len(files) > MAX_FEATURES or sum(file.stat().st_size for file in files) > MAX_FILE_BYTES:
        problem = f"has more than {MAX_FEATURES:,} files or {MAX_FILE_BYTES >> 20} MiB"
        raise invalid(folder, None, problem, "split the plan")
    source, others = Source(from_tracker=True), []
    for file in sorted(files, key=lambda file: re.sub(r"\d+", lambda number: number[0].zfill(9), file.name)):
        if fields := _one_task(_read_text(file.path, MAX_TEXT_BYTES, remarks), file.path):
            source.tasks.append(Task(fields, quote(file.name)))
        else:
            others.append(quote(file.name))
    if not source.tasks:
        fix = "give the path of the plan's file, or of a folder that has a file for each task"
        raise HarnessError("no-file", f"{folder}: is a folder without tasks", fix, USAGE)
    source.remark("these files are not one task each, and were left out", others)
    return source


def _one_task(text: str, path: str) -> Data | None:
    if path.endswith(".md"):
        _limit_lines(text, path, MAX_TEXT_LINES)
        return markdown_tasks.front_matter_task(text, path)
    data = load_json(text, path)
    return data if isinstance(data, dict) and {"id", "status"} <= data.keys() else None


def _read_text(path: str, limit: int, remarks: list[str]) -> str:
    """Without what terminals, chats and old Windows tools add. Every line keeps its number."""
    try:
        with open(path, "rb") as file:
            raw = file.read(limit + 1)
    except OSError as error:
        message = f"{path}: cannot be read: {error.strerror}"
        raise HarnessError("no-file", message, "give the path of the plan's file", USAGE) from None
    if len(raw) > limit:
        raise invalid(path, None, f"is larger than {limit >> 20} MiB", "split the plan")
    text = re.sub(r"\r{1,2}\n|\r", "\n", decode(raw, path, remarks)).removesuffix("\x1a")
    text = re.sub(r"\x1b\[[0-9;]*m", "", text)
    fenced = re.fullmatch(r"(?s)(\s*)```\w*(\n.*\n)```\s*", text)
    return fenced[1] + fenced[2] if fenced and "\n```" not in fenced[2] else text


def _limit_lines(text: str, name: str, limit: int) -> None:
    if text.count("\n") > limit:
        raise invalid(name, None, f"has more than {limit:,} lines", "split the plan")


def _guess_format(text: str, path: str) -> str:
    if re.match(r'\s*(\[\s*)?\{\s*"|\s*\[\s*["\]]', text):
        return "json"
    if re.search(r"(?m)^\s?\|? ?:?-{3,}:? ?\|", text):
        return "markdown"
    if find_header(text).known > 1:
        return "table"
    if (suffix := os.path.splitext(path)[1].lower()) not in TEXT_SUFFIXES:
        fix = f"save the plan as one of {', '.join(FORMATS)} or .txt"
        raise invalid(path, None, f"{quote(suffix)} is not a format that harness reads", fix, "no-plan")
    if re.search(r"(?m)^ *- (id|description|title|name): .*\n +\w+:", text):
        return "yaml"
    return "outline" if outline.has_markup(text) else "lines"


def _read_source(kind: str, text: str, name: str, choice: str | None) -> Source:
    if kind in ("json", "yaml"):
        return documents.read_data(text, name, choice, is_json=kind == "json")
    if choice is not None and kind in ("table", "lines"):
        raise invalid(name, None, "has no named lists", f"remove {quote('#' + choice)} from the path")
    if kind == "table":
        return read_csv(text, name)
    if kind == "lines":
        tasks = [markdown_tasks.item_task(item) for item in outline.read_lines(text, name)]
        markdown_tasks.settle_ids(tasks)
        return Source(tasks, remarks=[f"{name} has no bullets, so each line was read as a feature"])
    if choice is None and (fields := markdown_tasks.front_matter_task(text, name)):
        remark = "took 1 feature, as the front matter names one task"
        return Source([Task(fields, "line 1")], remarks=[remark], from_tracker=True)
    return read_markdown(text, name, choice, indented_code=kind == "markdown")
