"""One task of any format to a feature."""

from __future__ import annotations

import json
import math
import re
from typing import Any

from harness.importers.plan import Task, invalid, quote, some
from harness.importers.vocabulary import NOTHING, fold, keys_by_role, state_of

ORDER = "id description category phase priority steps depends_on tests outputs verify dropped passes".split()
UNFINISHED = "done, but with an open subtask"


def to_feature(task: Task, name: str) -> dict[str, Any]:
    """Its id may still be missing, and its dependencies are as written."""
    rest = dict(task.fields)
    keys = keys_by_role(list(rest))
    feature: dict[str, Any] = {"description": _description(task, rest, keys, name)}
    for role, read in READERS.items():
        for key in keys.get(role, ()):
            # A second id or category is just another key, while steps and dependencies add up.
            if role in feature and role not in ("steps", "depends_on"):
                continue
            value = rest[key]
            if value is None or isinstance(value, str) and not value.strip():
                del rest[key]
            elif (result := read(value)) is not None:
                feature[role] = feature[role] + result if role in feature else result
                if role != "steps" or not _has_more_than_text(value):
                    del rest[key]
            elif role in ("id", "depends_on"):
                problem = f"{quote(key)} holds {quote(value)}, which is no id"
                raise invalid(name, task.place, problem, "write ids as text or whole numbers")
    _read_status(task, rest, keys.get("passes", []), feature, name)
    if feature["passes"] and (task.has_open_subtask or not task.native and _has_open_subtask(task.fields)):
        feature["passes"] = False
        rest["source_status"] = UNFINISHED
    feature = {key: feature[key] for key in ORDER if key in feature}
    for key, value in rest.items():
        # Only `plan add` makes a feature urgent, one at a time and with a trace in the log.
        while key in ORDER or key in feature or (key == "urgent" and value is True):
            key = f"source_{key}"
        feature[key] = value
    return feature


def scalar(value: object) -> str | None:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return (
        str(value).strip() if isinstance(value, (str, int, float)) and not isinstance(value, bool) else None
    )


def as_text(value: object) -> str:
    """A line for a step or a criterion, whatever its shape."""
    if isinstance(value, dict):
        keys = keys_by_role(list(value))
        parts = [scalar(value[keys[role][0]]) for role in ("title", "description") if role in keys]
        # YAML reads the line `- Step 1: open it` as a mapping.
        return _joined([part for part in parts if part]) or "; ".join(
            f"{key}: {as_text(item)}" for key, item in value.items()
        )
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _joined(parts: list[str]) -> str:
    if len(parts) == 2 and not parts[1].casefold().startswith(parts[0].casefold()):
        return f"{parts[0]}{' ' if parts[0][-1] in '.:!?。' else ': '}{parts[1]}"
    return parts[-1] if parts else ""


def _description(task: Task, rest: dict[str, Any], keys: dict[str, list[str]], name: str) -> str:
    title, body = (
        next((key for key in keys.get(role, ()) if scalar(rest[key])), None)
        for role in ("title", "description")
    )
    if body is None and title is None:
        problem = f"this task has no text (it has {some(map(quote, rest)) or 'no keys'})"
        raise invalid(name, task.place, problem, "give it a description, title or name, or remove it")
    if rest.get("description", "") in (None, ""):
        rest.pop("description", None)
    if body is None or title is None or task.native:
        value = rest.pop(body or title or "")
        return value if task.native and isinstance(value, str) else str(value).strip()
    return _joined([str(rest[title]).strip(), str(rest.pop(body)).strip()])


def _read_status(
    task: Task, rest: dict[str, Any], keys: list[str], feature: dict[str, Any], name: str
) -> None:
    feature["passes"] = False
    given = [key for key in keys if rest[key] not in (None, "")]
    if not given:
        for key in keys:
            del rest[key]
        return
    # `completed` may hold a date, so a key that can be understood goes first.
    key = next((key for key in given if fold(key) == "passes" or state_of(rest[key])), given[0])
    value = rest.pop(key)
    state = state_of(value)
    if state is None and fold(key) == "passes":
        raise invalid(name, task.place, f"'passes' is {quote(value)}", "make it true or false")
    feature["passes"] = state == "done"
    if state == "cancelled":
        feature.setdefault("dropped", f"{value} in the imported plan")
    elif state not in ("done", "open"):
        rest["source_status" if "source_status" not in rest else key] = value


def _has_open_subtask(fields: dict[str, Any]) -> bool:
    lists = [value for key, value in fields.items() if fold(key) == "subtasks" and isinstance(value, list)]
    for subtask in (item for value in lists for item in value if isinstance(item, dict)):
        given = (state_of(subtask[key]) for key in keys_by_role(list(subtask)).get("passes", ()))
        state = next(filter(None, given), None)
        if state != "cancelled" and (state in ("open", "underway") or _has_open_subtask(subtask)):
            return True
    return False


def _has_more_than_text(steps: object) -> bool:
    return isinstance(steps, list) and any(
        isinstance(step, dict) and (len(step) > 1 or not all(map(scalar, step.values()))) for step in steps
    )


def _steps(value: object) -> list[str] | None:
    if isinstance(value, list):
        return [as_text(step) for step in value if step is not None]
    text = scalar(value)
    return [line.strip() for line in text.splitlines() if line.strip()] if text else None


def _dependencies(value: object) -> list[str] | None:
    if value is False:
        return []
    items = value if isinstance(value, list) else [value]
    texts = [scalar(item.get("id") if isinstance(item, dict) else item) for item in items if item is not None]
    return None if None in texts else [text for text in texts if text]


def _paths(value: object) -> list[str] | None:
    if isinstance(value, str):
        parts = (part.strip(" \t\r`") for part in re.split(r"[,;|\n]", value))
        return [part for part in parts if part.lower() not in NOTHING | {"n/a"}]
    return value if isinstance(value, list) and all(isinstance(item, str) for item in value) else None


def _tests(value: object) -> object:
    # A parametrised test id may hold a comma, so text is not split.
    if isinstance(value, str):
        return [] if fold(value) in NOTHING else value
    return _paths(value)


def _priority(value: object) -> object:
    text = scalar(value)
    try:
        number = float(text or "")
    except ValueError:
        return text
    return text if not math.isfinite(number) else int(number) if number.is_integer() else number


def _dropped(value: object) -> object:
    # In a table, "no" is not a reason to drop.
    if isinstance(value, str) and fold(value) not in ("true", "yes", "x", "1", "false", "no", "0", "-"):
        return value
    return {"done": True, "open": False}.get(state_of(value) or "")


READERS: dict[str, Any] = {
    "id": scalar,
    "category": scalar,
    "phase": scalar,
    "priority": _priority,
    "steps": _steps,
    "depends_on": _dependencies,
    "tests": _tests,
    "outputs": _paths,
    "verify": lambda value: value if isinstance(value, str) else None,
    "dropped": _dropped,
}
