"""Take over a feature_list.json that is already in the project, changing as little as possible."""

from __future__ import annotations

import json
from typing import Any, NamedTuple

from harness.errors import HarnessError
from harness.importers.assembly import assemble
from harness.importers.decoding import decode_with_remarks
from harness.importers.documents import (
    GROUPS,
    Document,
    Path,
    find_list,
    json_document,
    read_document,
    refuse_names,
    task_lists,
)
from harness.importers.json_text import closed_start
from harness.importers.plan import ImportedPlan, invalid, quote
from harness.importers.sampling import refuse_by_start
from harness.importers.vocabulary import fold
from harness.store.validation import validate_features


class AdoptedList(NamedTuple):
    data: bytes
    remarks: list[str]


def adopt_list(data: bytes, name: str) -> AdoptedList:
    """The bytes to keep, and remarks on what had to be converted. No remarks means the same bytes."""
    text, remarks = decode_with_remarks(data, name)
    if not text.strip():
        raise invalid(name, None, "is empty", "delete it, or write [] for a list with no features", "no-plan")
    refuse_by_start(text, name, lambda size: _count(closed_start(text, size), name))
    document = json_document(text, name)
    reason = _fault(document.data, name)
    if reason is None:
        if not remarks:
            return AdoptedList(data, [])
        remarks.append(f"{name} was converted to UTF-8; nothing else in it changed")
        return AdoptedList(text.encode(), remarks)
    path = find_list(document)
    refuse_names(document.at(path), name)
    plan = assemble(read_document(document, path), name, id_format="{}")
    converted = json.dumps(_wrapped(document, path, plan), indent=2, ensure_ascii=False) + "\n"
    remarks.append(f"{name} was converted to harness's format, with each feature's status kept: {reason}")
    return AdoptedList(converted.encode(), remarks + plan.remarks)


def _count(text: str, name: str) -> int:
    document = json_document(text, name)
    return len(read_document(document, find_list(document)).tasks)


def _fault(data: Any, name: str) -> str | None:
    """Why the list cannot stay as it is."""
    if isinstance(data, dict) and "features" not in data:
        return "its tasks were not under 'features'"
    try:
        validate_features(data["features"] if isinstance(data, dict) else data, name)
    except HarnessError as error:
        return error.message.removeprefix(name).lstrip(",: ")
    return None


def _wrapped(document: Document, path: Path, plan: ImportedPlan) -> object:
    if not path:
        return plan.features
    if path[0] != "features" and document.data.get("features"):
        problem = f"its tasks are under {quote(path[0])}, but 'features' holds something else"
        raise invalid(document.name, None, problem, "rename the key 'features'", "plan-ambiguous")
    holder, key = document.at(path[:-1]), path[-1]
    if fold(str(key)) in GROUPS:
        holder[key] = _without_tasks(holder[key])
    elif path != ("features",):
        del holder[key]
    if path[0] == "features" and len(path) > 1 and holder:
        document.data["source_features"] = holder
    return {**document.data, "features": plan.features}


def _without_tasks(groups: Any) -> Any:
    def emptied(group: Any) -> Any:
        if not isinstance(group, dict):
            return {}
        return {key: value for key, value in group.items() if key not in task_lists(group)}

    if isinstance(groups, dict):
        return {key: emptied(group) for key, group in groups.items()}
    return [emptied(group) for group in groups]
