"""The issues of a tracker: Beads or GitHub.

Those of Beads come from `.beads/issues.jsonl`, `bd export` or `bd list --json`. Those of GitHub come from
`gh issue list --json`, or from a table with the same columns.
"""

from __future__ import annotations

import re
from datetime import datetime
from typing import Any

from harness.importers.features import scalar
from harness.importers.plan import Source, Task, some
from harness.importers.vocabulary import fold

_BLOCKING = ("blocks", "conditional-blocks", "waits-for")
_PARENT = "parent-child"
_NOT_WORK = ("ephemeral", "wisp", "is_template", "pinned")
_BEADS_GIVEN_UP = re.compile(
    r"(?i)\W*(?:(?:duplicate of|superseded by)\b"
    r"|(?:duplicate|won.?t[ _-]?(?:fix|do)|not[ _]planned|obsolete|cancell?ed)\s*(?:$|[-:;,.(—]))"
)

_GITHUB_GIVEN_UP = {"notplanned": "not planned", "duplicate": "a duplicate"}
_NAMED = {"labels": "name", "assignees": "login", "author": "login", "milestone": "title", "parent": "number"}
_OPEN_BOX = re.compile(r"(?m)^[ \t]*[-*+] \[ \] +(\S.*)")


def adapt_issues(source: Source, is_json: bool) -> None:
    """Where the tasks are a tracker's issues, read their keys as that tracker means them."""
    if any(task.native for task in source.tasks):
        return
    if is_json and _is_beads(source.tasks):
        _adapt_beads(source)
    elif any(_is_github_issue(task.fields) for task in source.tasks):
        _adapt_github(source)
    else:
        return
    source.from_tracker = True


def _is_beads(tasks: list[Task]) -> bool:
    return any(
        {"id", "title", "issue_type"} <= task.fields.keys()
        or task.fields.get("status") == "tombstone"
        or any("depends_on_id" in link for link in _links(task.fields))
        for task in tasks
    )


def _adapt_beads(source: Source) -> None:
    _keep_work(source)
    by_id = {scalar(task.fields.get("id")): task for task in source.tasks}
    missing = []
    for task in source.tasks:
        fields = task.fields
        blockers = _sort_links(fields)
        missing += [id for id in blockers if id not in by_id]
        if present := [id for id in blockers if id in by_id]:
            fields["dependencies"] = [*fields.get("dependencies", ()), *present]
        if fields.get("status") == "closed" and _BEADS_GIVEN_UP.match(str(fields.get("close_reason") or "")):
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


def _get(fields: dict[str, Any], word: str) -> Any:
    """A table's header and the REST API spell `stateReason` in their own ways."""
    return next((value for key, value in fields.items() if fold(key) == word), None)


def _is_github_issue(fields: dict[str, Any]) -> bool:
    return {"number", "title"} <= fields.keys() and bool(
        fields.get("state") in ("OPEN", "CLOSED")
        or isinstance(fields.get("closed"), bool)
        or isinstance(fields.get("blockedBy"), dict)
        or _get(fields, "statereason")
        or re.match(r"I_|MDU6", str(fields.get("id")))
        or re.search(r"/issues/\d+$", str(fields.get("url")))
    )


def _adapt_github(source: Source) -> None:
    numbers = {scalar(task.fields.get("number")) for task in source.tasks}
    missing, unexplained = [], []
    for task in source.tasks:
        fields = task.fields
        if "id" in fields and "number" in fields:
            fields["github_id"] = fields.pop("id")
        if "state" not in fields and fold(str(fields.get("closed"))) == "true":
            fields["state"] = "closed"
        if fold(str(fields.get("state"))) == "closed":
            reason = _get(fields, "statereason")
            if given_up := _GITHUB_GIVEN_UP.get(fold(str(reason))):
                fields |= {"state": "open", "dropped": f"closed as {given_up} in the imported plan"}
            elif reason is None:
                unexplained.append(str(fields.get("number")))
        missing += _read_blockers(fields, numbers)
        task.has_open_subtask = _has_open_sub_issue(fields)
        if isinstance(body := fields.get("body"), str) and (boxes := _OPEN_BOX.findall(body)):
            fields.setdefault("steps", [box.strip() for box in boxes])
        for key in _NAMED.keys() & fields.keys():
            fields[key] = _names(fields[key], _NAMED[key])
    if missing:
        source.remarks.append(f"open blockers that are not in the file were left out: {some(missing)}")
    if unexplained:
        source.remarks.append(
            f"these issues count as done, as no stateReason says why they were closed: {some(unexplained)}"
        )


def _nodes(value: object) -> list[dict[str, Any]]:
    nodes = value.get("nodes") if isinstance(value, dict) else value
    return [node for node in nodes if isinstance(node, dict)] if isinstance(nodes, list) else []


def _read_blockers(fields: dict[str, Any], numbers: set[str | None]) -> list[str]:
    """Turn `blockedBy` into numbers, and give the open blockers that the file does not have."""
    nodes = _nodes(fields.get("blockedBy"))
    if not nodes and not isinstance(fields.get("blockedBy"), dict):
        return []
    del fields["blockedBy"]
    missing = []
    for node in nodes:
        homes = {str(one["url"]).rpartition("/")[0] for one in (fields, node) if one.get("url")}
        if (number := scalar(node.get("number"))) and number in numbers and len(homes) < 2:
            fields.setdefault("blockedBy", []).append(number)
        elif node.get("state") != "CLOSED":
            missing.append(str(node.get("url") or number))
    return missing


def _has_open_sub_issue(fields: dict[str, Any]) -> bool:
    summary = fields.get("subIssuesSummary")
    if isinstance(summary, dict) and {"completed", "total"} <= summary.keys():
        return bool(summary["completed"] != summary["total"])
    return any(node.get("state") == "OPEN" for node in _nodes(fields.get("subIssues")))


def _names(value: object, key: str) -> object:
    """A label or a person by name alone, without GitHub's ids and colours."""
    if isinstance(value, list):
        return [_names(item, key) for item in value]
    return value.get(key, value) if isinstance(value, dict) else value
