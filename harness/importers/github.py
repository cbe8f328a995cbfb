"""The issues of GitHub, from `gh issue list --json`, or from a table with the same columns."""

from __future__ import annotations

import re
from typing import Any

from harness.importers.features import scalar
from harness.importers.plan import Source, Task, some
from harness.importers.vocabulary import fold

_GIVEN_UP = {"notplanned": "not planned", "duplicate": "a duplicate"}
_NAMED = {"labels": "name", "assignees": "login", "author": "login", "milestone": "title", "parent": "number"}
_OPEN_BOX = re.compile(r"(?m)^[ \t]*[-*+] \[ \] +(\S.*)")


def _get(fields: dict[str, Any], word: str) -> Any:
    """A table's header and the REST API spell `stateReason` in their own ways."""
    return next((value for key, value in fields.items() if fold(key) == word), None)


def _is_issue(fields: dict[str, Any]) -> bool:
    return {"number", "title"} <= fields.keys() and bool(
        fields.get("state") in ("OPEN", "CLOSED")
        or isinstance(fields.get("closed"), bool)
        or isinstance(fields.get("blockedBy"), dict)
        or _get(fields, "statereason")
        or re.match(r"I_|MDU6", str(fields.get("id")))
        or re.search(r"/issues/\d+$", str(fields.get("url")))
    )


def fits(tasks: list[Task]) -> bool:
    return any(_is_issue(task.fields) for task in tasks)


def adapt(source: Source) -> None:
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
            if given_up := _GIVEN_UP.get(fold(str(reason))):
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
