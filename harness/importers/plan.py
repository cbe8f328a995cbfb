"""What a format's reader finds in a file, and the plan that is made of it."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from harness.errors import HarnessError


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


def invalid(name: str, place: str | None, problem: str, fix: str, code: str = "plan-invalid") -> HarnessError:
    return HarnessError(code, f"{name}{f', {place}' if place else ''}: {problem}", fix)


def quote(value: object) -> str:
    """Text from the file, short and with control characters escaped."""
    text = repr(value)
    return text if len(text) <= 70 else text[:67] + "..."


def some(names: Iterable[str]) -> str:
    unique = list(dict.fromkeys(names))
    return ", ".join(unique[:6]) + (f" and {len(unique) - 6:,} more" if len(unique) > 6 else "")
