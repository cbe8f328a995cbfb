"""What a format's reader finds in a file, and the plan that is made of it."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from harness.errors import HarnessError
from harness.importers.vocabulary import keys_by_role
from harness.model.text import shell_word


@dataclass
class ImportedPlan:
    features: list[dict[str, Any]]
    phases: list[dict[str, Any]] = field(default_factory=list)
    goals: dict[str, Any] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)
    generated_ids: bool = False  # True only where no feature had an id of its own.
    from_tracker: bool = False  # An export of issues: it holds closed ones too, and titles change.


@dataclass
class Task:
    """One task, with the keys and values that its source gave it."""

    fields: dict[str, Any]
    place: str
    number: str | None = None  # The 2 of "Step 2": it can be cited, but may repeat, so it is no id.
    mentions: list[str] = field(default_factory=list)  # Dependencies in prose, which may name no task.
    native: bool = False  # Its description stands alone, so a title is not put before it.
    has_open_subtask: bool = False  # Then it is not done, whatever its own status says.


@dataclass
class Source:
    tasks: list[Task] = field(default_factory=list)
    phases: list[dict[str, Any]] = field(default_factory=list)
    goals: dict[str, Any] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)
    phase_places: list[str] = field(default_factory=list)
    from_tracker: bool = False

    def add_phase(self, phase: dict[str, Any], place: str) -> None:
        self.phases.append(phase)
        self.phase_places.append(place)

    def remark(self, text: str, names: Iterable[str]) -> None:
        """Tell the user of these, if there are any."""
        if listed := some(names):
            self.remarks.append(f"{text}: {listed}")


def invalid(name: str, place: str | None, problem: str, fix: str, code: str = "plan-invalid") -> HarnessError:
    return HarnessError(code, f"{name}{f', {place}' if place else ''}: {problem}", fix)


def by_an_agent(name: str) -> str:
    """The way out for a document that cannot be read as a list of tasks."""
    command = f"harness run --agent NAME --spec {shell_word(name)}"
    return f"let an agent write the plan, with `{command}` (add `--epic NAME` if there is a plan already)"


def quote(value: object) -> str:
    """Text from the file, short and with control characters escaped."""
    text = repr(value)
    return text if len(text) <= 70 else text[:67] + "..."


def some(names: Iterable[str], limit: int = 6) -> str:
    unique = list(dict.fromkeys(names))
    return ", ".join(unique[:limit]) + (f" and {len(unique) - limit:,} more" if len(unique) > limit else "")


def scalar(value: object) -> str | None:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    is_scalar = isinstance(value, (str, int, float)) and not isinstance(value, bool)
    return str(value).strip() if is_scalar else None


def as_text(value: object) -> str:
    """A line for a step or a criterion, whatever its shape."""
    if isinstance(value, dict):
        keys = keys_by_role(list(value))
        parts = [scalar(value[keys[role][0]]) for role in ("title", "description") if role in keys]
        # YAML reads the line `- Step 1: open it` as a mapping.
        return joined([part for part in parts if part]) or "; ".join(
            f"{key}: {as_text(item)}" for key, item in value.items()
        )
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def joined(parts: list[str]) -> str:
    """A title and a description as one text."""
    if len(parts) == 2 and not parts[1].casefold().startswith(parts[0].casefold()):
        return f"{parts[0]}{' ' if parts[0][-1] in '.:!?。' else ': '}{parts[1]}"
    return parts[-1] if parts else ""


def add_items(fields: dict[str, Any], key: str, *items: object) -> None:
    """The source may have given that key a list, one value or none."""
    given = fields.get(key) or []
    fields[key] = [*given, *items] if isinstance(given, list) else [given, *items]


def add_text(target: dict[str, Any], key: str, text: str) -> None:
    if key in ("success", "success_criteria", "goals", "depends_on"):
        target.setdefault(key, []).append(text)
    elif key in target:
        target[key] += f"\n{text}"
    else:
        target[key] = text
