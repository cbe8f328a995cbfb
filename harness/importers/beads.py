"""The issues of Beads, from `.beads/issues.jsonl`, `bd export` or `bd list --json`."""

from __future__ import annotations

import re
from datetime import datetime
from typing import Any

from harness.importers.features import scalar
from harness.importers.plan import Source, Task, some

_BLOCKING = ("blocks", "conditional-blocks", "waits-for")
_PARENT = "parent-child"
_NOT_WORK = ("ephemeral", "wisp", "is_template", "pinned")
_GIVEN_UP = re.compile(
    r"(?i)\W*(?:(?:duplicate of|superseded by)\b"
    r"|(?:duplicate|won.?t[ _-]?(?:fix|do)|not[ _]planned|obsolete|cancell?ed)\s*(?:$|[-:;,.(—]))"
)


def fits(tasks: list[Task]) -> bool:
    return any(
        {"id", "title", "issue_type"} <= task.fields.keys()
        or task.fields.get("status") == "tombstone"
        or any("depends_on_id" in link for link in _links(task.fields))
        for task in tasks
    )


def adapt(source: Source) -> None:
    _keep_work(source)
    by_id = {scalar(task.fields.get("id")): task for task in source.tasks}
    missing = []
    for task in source.tasks:
        fields = task.fields
        blockers = _sort_links(fields)
        missing += [id for id in blockers if id not in by_id]
        if present := [id for id in blockers if id in by_id]:
            fields["dependencies"] = [*fields.get("dependencies", ()), *present]
        if fields.get("status") == "closed" and _GIVEN_UP.match(str(fields.get("close_reason") or "")):
            fields["dropped"] = f"closed in the imported plan: {fields['close_reason']}"
            fields["status"] = "open"
        if isinstance(criteria := fields.get("acceptance_criteria"), str):
            fields["acceptance_criteria"] = re.sub(r"(?m)^[ \t]*[-*] +(?:\[[ xX]\] +)?", "", criteria)
    for task in source.tasks:
        if task.fields.get("status") != "closed" and not task.fields.get("dropped"):
            _mark_parents(task, by_id)
    if missing:
        source.remarks.append(f"blockers that are deleted or not in the file were left out: {some(missing)}")


def _keep_work(source: Source) -> None:
    """A merge in Git can leave several versions of an issue. The newest counts."""
    newest: dict[object, Task] = {}
    repeated = []
    for position, task in enumerate(source.tasks):
        id = scalar(task.fields.get("id"))
        if id and (earlier := newest.get(id)):
            repeated.append(id)
            if _updated(earlier) > _updated(task):
                continue
        newest[id or position] = task
    source.tasks = [task for task in newest.values() if _is_work(task.fields)]
    if repeated:
        source.remarks.append(f"these issues appear more than once, and the newest counts: {some(repeated)}")
    if others := [task.place for task in newest.values() if not _is_work(task.fields)]:
        source.remarks.append(f"deleted issues, and records that are not work, were left out: {some(others)}")


def _updated(task: Task) -> float:
    # Go writes up to nine decimals and a `Z`, which older Pythons do not read.
    written = re.sub(r"\.\d+", "", str(task.fields.get("updated_at"))).replace("Z", "+00:00")
    try:
        return datetime.fromisoformat(written).timestamp()
    except (ValueError, OverflowError, OSError):
        return 0


def _is_work(fields: dict[str, Any]) -> bool:
    return not (
        fields.get("status") in ("tombstone", "pinned")
        or fields.get("issue_type") == "message"
        or fields.get("_type", "issue") != "issue"
        or any(fields.get(flag) is True for flag in _NOT_WORK)
    )


def _links(fields: dict[str, Any]) -> list[dict[str, Any]]:
    given = fields.get("dependencies")
    return [link for link in given if isinstance(link, dict)] if isinstance(given, list) else []


def _sort_links(fields: dict[str, Any]) -> list[str]:
    """The ids that block the issue. Its other links are kept as `parent` and `links`."""
    blockers, unread = [], []
    for link in fields["dependencies"] if _links(fields) else ():
        target = isinstance(link, dict) and scalar(link.get("depends_on_id", link.get("id")))
        if not target:
            unread.append(link)
            continue
        kind = link.get("dependency_type") or link.get("type") or "blocks"
        if kind in _BLOCKING:
            blockers.append(target)
        elif kind == _PARENT and fields.setdefault("parent", target) == target:
            continue
        elif isinstance(fields.setdefault("links", []), list):
            fields["links"].append(f"{kind} {target}")
    if unread:
        fields["dependencies"] = unread
    elif _links(fields):
        del fields["dependencies"]
    return blockers


def _mark_parents(task: Task, by_id: dict[str | None, Task]) -> None:
    while (id := scalar(task.fields.get("parent"))) and id in by_id and not by_id[id].has_open_subtask:
        task = by_id[id]
        task.has_open_subtask = True
