"""Read the issues that Beads, GitHub, Jira and Linear export as that tracker means them."""

from __future__ import annotations

import re
import time
from datetime import datetime
from typing import Any

from harness.importers.plan import Source, Task, add_items, scalar
from harness.importers.vocabulary import fold, state_of
from harness.model.paths import MAX_DEPTH
from harness.model.plan import Data

_GIVEN_UP = re.compile(
    r"(?i)\W*(?:(?:duplicate of|superseded by)\b"
    r"|(?:duplicate|won.?t[ _-]?(?:fix|do)|not[ _]planned|obsolete|cancell?ed|rejected|declined|abandoned"
    r"|aborted|failed|incomplete|can.?n?o?t reproduce)\s*(?:$|[-:;,.(—]|(?:by|as|in|to)\b))"
)
_BEADS_NO_WORK = ("message", "molecule", "merge-request", "agent", "role", "rig")
_BEADS_PAGE = 50
_GITHUB_NAMED = {
    "labels": "name",
    "assignees": "login",
    "author": "login",
    "milestone": "title",
    "parent": "number",
}


def adapt_issues(source: Source, is_json: bool) -> None:
    if any(task.native for task in source.tasks):
        return
    keys = {key for task in source.tasks for key in task.fields}
    if is_json and any(_is_bead(task.fields) for task in source.tasks):
        _adapt_beads(source)
    elif any(_is_github_issue(task.fields) for task in source.tasks):
        _adapt_github(source)
    elif {"issue_key", "summary"} <= keys:
        _adapt_jira(source)
    elif {"id", "title", "status", "team"} <= keys and keys & {"created", "uuid", "creator"}:
        _adapt_linear(source)
    else:
        return
    source.from_tracker = True


def _give_up(fields: Data, status_key: str, why: object) -> None:
    fields |= {status_key: "open", "dropped": f"closed in the imported plan: {why}"}


def _is_open(fields: Data) -> bool:
    return state_of(fields.get("status")) not in ("done", "cancelled") and not fields.get("dropped")


def _ancestors(fields: Data, by_id: dict[str, Task], key: str = "parent") -> list[str]:
    found: list[str] = []
    while (id := scalar(fields.get(key))) and id in by_id and id not in found and len(found) < MAX_DEPTH:
        found.append(id)
        fields = by_id[id].fields
    return found


def _mark_parents(tasks: list[Task], by_id: dict[str, Task], key: str = "parent") -> None:
    for task in tasks:
        for id in _ancestors(task.fields, by_id, key) if _is_open(task.fields) else ():
            by_id[id].has_open_subtask = True


def _by(key: str, tasks: list[Task]) -> dict[str, Task]:
    return {id: task for task in tasks if (id := scalar(task.fields.get(key)))}


def _adapt_jira(source: Source) -> None:
    """An issue has a column for each of its links. It is cited by its key, or by its `Issue id`."""
    by_id = _by("issue_id", source.tasks) | _by("issue_key", source.tasks)
    for task in source.tasks:
        fields = task.fields
        if _GIVEN_UP.match(str(fields.get("resolution"))):
            _give_up(fields, "status", fields["resolution"])
        elif not state_of(fields.get("status", "")) and state_of(fields.get("status_category", "?")):
            fields["status"] = fields["status_category"]
        for column, cited in list(fields.items()):
            other = by_id.get(str(cited))
            if fold(column).startswith("inwardissuelinkblocks"):
                add_items(fields, "dependencies", other.fields.get("issue_key") if other else cited)
            elif fold(column).startswith("outwardissuelinkblocks") and other:
                add_items(other.fields, "dependencies", fields.get("issue_key"))
    for key in ("parent", "parent_id"):
        _mark_parents(source.tasks, by_id, key)


def _adapt_linear(source: Source) -> None:
    """A team names its own statuses, but the dates say how an issue ended."""
    for task in source.tasks:
        if task.fields.get("canceled"):
            _give_up(task.fields, "status", task.fields.get("status"))
        elif task.fields.get("completed"):
            task.fields["status"] = "done"
    _mark_parents(source.tasks, _by("id", source.tasks), "parent_issue")


def _is_bead(fields: Data) -> bool:
    return (
        {"id", "title", "issue_type"} <= fields.keys()
        or fields.get("status") == "tombstone"
        or any("depends_on_id" in link for link in _nodes(fields.get("dependencies")))
    )


def _adapt_beads(source: Source) -> None:
    if len(source.tasks) == _BEADS_PAGE:
        source.remarks.append(
            f"`bd list` stops at {_BEADS_PAGE} issues, as this file does; `bd export` gives all"
        )
    _keep_work(source)
    by_id = _by("id", source.tasks)
    links = {id: _take_links(task.fields) for id, task in by_id.items()}
    for fields in (task.fields for task in source.tasks):
        if fields.get("status") == "closed" and _GIVEN_UP.match(str(fields.get("close_reason"))):
            _give_up(fields, "status", fields["close_reason"])
        if isinstance(criteria := fields.get("acceptance_criteria"), str):
            fields["acceptance_criteria"] = re.sub(r"(?m)^[ \t]*[-*] +(?:\[[ xX]\] +)?", "", criteria)
    _mark_parents(source.tasks, by_id)
    open_ones = {id: task.fields for id, task in by_id.items() if _is_open(task.fields)}
    above = {id: _ancestors(fields, by_id) for id, fields in open_ones.items()}
    blockers = _blockers(links, above)
    for id, task in by_id.items():
        if blockers[id]:
            add_items(task.fields, "dependencies", *blockers[id])
    held = [id for id, fields in open_ones.items() if _is_held(fields, links[id], by_id)]
    _leave_out_held(source, held, {id: [*blockers[id], *above[id]] for id in open_ones})


def _blockers(links: dict[str, dict[str, list[str]]], above: dict[str, list[str]]) -> dict[str, list[str]]:
    """`waits-for` waits for an issue's children too, and an open issue has the blockers of those above it."""
    children: dict[str, list[str]] = {}
    for id, ancestors in above.items():
        if ancestors and ancestors[0] not in links[id]["waits-for"]:
            children.setdefault(ancestors[0], []).append(id)
    found = {}
    for id, own in links.items():
        more = [child for parent in own["waits-for"] for child in children.get(parent, ())]
        for parent in above.get(id, ()):
            # An epic is often blocked by its own children, which must not wait for each other.
            more += [one for one in links[parent]["blocks"] if one in above and parent not in above[one]]
        found[id] = [*own["blocks"], *own["waits-for"], *(other for other in more if other != id)]
    return found


def _is_held(fields: Data, links: dict[str, list[str]], by_id: dict[str, Task]) -> bool:
    """Whether Beads keeps it back for something that no feature's passing can bring about."""
    only_if_failed = [by_id[id].fields if id in by_id else {} for id in links["conditional-blocks"]]
    return (
        fields.get("issue_type") == "gate"
        or fields.get("status") == "deferred"
        or _moment(fields.get("defer_until")) > time.time()
        or not all(other.get("dropped") for other in only_if_failed)
    )


def _leave_out_held(source: Source, held: list[str], waits_for: dict[str, list[str]]) -> None:
    gone = dict.fromkeys(held)
    while more := [id for id, others in waits_for.items() if id not in gone and gone.keys() & others]:
        gone |= dict.fromkeys(more)
    source.tasks = [task for task in source.tasks if scalar(task.fields.get("id")) not in gone]
    what = "gates, deferred issues, those that are only for a failure, and all that waits for them"
    source.remark(f"{what} were left out; import the file again once Beads releases them", gone)


def _keep_work(source: Source) -> None:
    """A merge in Git can leave several versions of an issue. The newest counts, or else the last."""
    versions: dict[object, list[Task]] = {}
    for position, task in enumerate(source.tasks):
        versions.setdefault(scalar(task.fields.get("id")) or position, []).append(task)
    repeated = [str(id) for id, tasks in versions.items() if len(tasks) > 1]
    source.remark("these issues appear more than once, and the newest counts", repeated)
    newest = [
        max(tasks[::-1], key=lambda task: _moment(task.fields.get("updated_at")))
        for tasks in versions.values()
    ]
    source.tasks = [task for task in newest if _is_work(task.fields)]
    others = [task.place for task in newest if not _is_work(task.fields)]
    source.remark("deleted issues, and records that are not work, were left out", others)


def _moment(value: object) -> float:
    # Go writes up to nine decimals and a `Z`, which older Pythons do not read.
    written = re.sub(r"\.\d+", "", str(value)).replace("Z", "+00:00")
    try:
        return datetime.fromisoformat(written).timestamp()
    except (ValueError, OverflowError, OSError):
        return 0


def _is_work(fields: Data) -> bool:
    return not (
        fields.get("status") in ("tombstone", "pinned")
        or fields.get("issue_type") in _BEADS_NO_WORK
        or fields.get("_type", "issue") != "issue"
        or any(fields.get(flag) is True for flag in ("ephemeral", "wisp", "is_template", "pinned"))
    )


def _take_links(fields: Data) -> dict[str, list[str]]:
    """By their kind, the links that hold the issue up. Its others are kept as `parent` and `links`."""
    holding: dict[str, list[str]] = {"blocks": [], "waits-for": [], "conditional-blocks": []}
    for link in fields.pop("dependencies") if _nodes(fields.get("dependencies")) else ():
        target = isinstance(link, dict) and scalar(link.get("depends_on_id", link.get("id")))
        if not target:
            add_items(fields, "dependencies", link)
        elif (kind := str(link.get("dependency_type") or link.get("type") or "blocks")) in holding:
            holding[kind].append(target)
        elif kind != "parent-child" or fields.setdefault("parent", target) != target:
            add_items(fields, "links", f"{kind} {target}")
    return holding


def _get(fields: Data, word: str) -> Any:
    """A table's header and the REST API spell `stateReason` in their own ways."""
    return next((value for key, value in fields.items() if fold(key) == word), None)


def _is_github_issue(fields: Data) -> bool:
    return {"number", "title"} <= fields.keys() and bool(
        fields.get("state") in ("OPEN", "CLOSED")
        or isinstance(fields.get("closed"), bool)
        or isinstance(fields.get("blockedBy"), dict)
        or _get(fields, "statereason")
        or re.match(r"I_|MDU6", str(fields.get("id")))
        or re.search(r"/issues/\d+$", str(fields.get("url")))
    )


def _adapt_github(source: Source) -> None:
    unexplained = []
    for task in source.tasks:
        fields = task.fields
        if "id" in fields and "number" in fields:
            fields["github_id"] = fields.pop("id")
        if "state" not in fields and fold(str(fields.get("closed"))) == "true":
            fields["state"] = "closed"
        if fold(str(fields.get("state"))) == "closed":
            if (reason := _get(fields, "statereason")) is None:
                unexplained.append(str(fields.get("number")))
            elif _GIVEN_UP.match(str(reason)):
                _give_up(fields, "state", str(reason).lower().replace("_", " "))
        task.has_open_subtask = _has_open_sub_issue(fields)
        if boxes := re.findall(r"(?m)^[ \t]*[-*+] \[ \] +(\S.*)", str(fields.get("body"))):
            fields.setdefault("steps", [box.strip() for box in boxes])
        for key in _GITHUB_NAMED.keys() & fields.keys():
            fields[key] = _names(fields[key], _GITHUB_NAMED[key])
    by_number = _by("number", source.tasks)
    for fields in (task.fields for task in source.tasks):
        if isinstance(fields.get("blockedBy"), dict) or _nodes(fields.get("blockedBy")):
            for node in _nodes(fields.pop("blockedBy")):
                homes = {str(one["url"]).rpartition("/")[0] for one in (fields, node) if one.get("url")}
                if scalar(node.get("number")) in by_number and len(homes) < 2:
                    add_items(fields, "dependencies", node["number"])
                elif node.get("state") != "CLOSED":
                    add_items(fields, "dependencies", node.get("url") or node.get("number"))
    source.remark("these count as done, as no stateReason says why they were closed", unexplained)


def _nodes(value: object) -> list[dict[str, Any]]:
    nodes = value.get("nodes") if isinstance(value, dict) else value
    return [node for node in nodes if isinstance(node, dict)] if isinstance(nodes, list) else []


def _has_open_sub_issue(fields: Data) -> bool:
    summary = fields.get("subIssuesSummary")
    if isinstance(summary, dict) and {"completed", "total"} <= summary.keys():
        return bool(summary["completed"] != summary["total"])
    return any(node.get("state") == "OPEN" for node in _nodes(fields.get("subIssues")))


def _names(value: object, key: str) -> object:
    """A label or a person by name alone, without GitHub's ids and colours."""
    if isinstance(value, list):
        return [_names(item, key) for item in value]
    return value.get(key, value) if isinstance(value, dict) else value
