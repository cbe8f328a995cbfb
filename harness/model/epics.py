"""Epics: the bodies of work that come after the first plan, each with its own why and phases."""

from __future__ import annotations

from harness.model.plan import strings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from harness.model.plan import Data, Feature

SEPARATOR = "/"  # `billing/1` is phase 1 of the epic `billing`


class Epic:
    def __init__(self, data: Data) -> None:
        self.id = str(data["id"])
        self.why = str(data.get("why") or "").strip()
        self.what = str(data.get("what") or "").strip()
        self.success = strings(data.get("success"))


class Epics(dict[str, Epic]):
    """The epics of the goals, in order. What belongs to none of them belongs to the first plan.

    The list and the goals may carry keys of a project's own, so an `epic` that the goals do not declare is
    only a label, and `epics` of another shape are passed over.
    """

    def __init__(self, declared: object) -> None:
        items = declared if isinstance(declared, list) else []
        found = (Epic(item) for item in items if isinstance(item, dict) and "id" in item)
        super().__init__((epic.id, epic) for epic in found)

    def of_phase(self, phase: str | None) -> Epic | None:
        name, separator, _ = (phase or "").partition(SEPARATOR)
        return self.get(name) if separator else None

    def of(self, feature: Feature) -> Epic | None:
        if not self:
            return None
        label = feature.data.get("epic")
        return self.of_phase(feature.phase) or (None if label is None else self.get(str(label)))

    def named(self, name: str) -> Epic | None:
        """The epic that a user means, in whatever case they typed it."""
        wanted = name.strip().casefold()
        return self.get(name) or next((one for one in self.values() if one.id.casefold() == wanted), None)


def phase_id(epic: str, phase: object) -> str:
    return f"{epic}{SEPARATOR}{phase}"
