"""`run --spec FILE --epic NAME`: take what a session added to the list and the goals as a new epic."""

from __future__ import annotations

from typing import TYPE_CHECKING

from harness.errors import HarnessError
from harness.importers import ImportedPlan, adopt_list
from harness.model import paths, plan
from harness.model.epics import SEPARATOR
from harness.model.plan import strings
from harness.model.settings import Goals
from harness.model.text import some
from harness.store import settings
from harness.workflows.overview import Overview
from harness.workflows.own_commit import OwnCommit
from harness.workflows.plan import importing

if TYPE_CHECKING:
    from harness.model.plan import Data

_GOALS = ("why", "what", "success")


def _local(name: str, data: Data, keys: tuple[str, ...]) -> Data:
    """The import puts the epic's name before each phase, where the session may have put it already."""

    def bare(value: object) -> object:
        if isinstance(value, list):
            return list(map(bare, value))
        return str(value).removeprefix(name + SEPARATOR)

    return {key: bare(value) if key in keys and value is not None else value for key, value in data.items()}


def _features(view: Overview, written: bytes, problems: list[str]) -> list[Data]:
    """A list that has none of the plan's features is the epic's alone, whatever its ids."""
    old, new = view.plan.items, plan.parse(adopt_list(written, paths.LIST)[0]).items
    if not any(id in old and old[id]["description"] == data["description"] for id, data in new.items()):
        old = {}
    if changed := [id for id, data in old.items() if new.get(id, data) != data]:
        problems.append(
            f"only the owner may change {some(changed)}: `git diff {paths.LIST}` shows how it was"
        )
    added = {id: data for id, data in new.items() if id not in old}
    if not added:
        problems.append(f"{paths.LIST} has none of the spec's features yet")
    if passing := [id for id, data in added.items() if data["passes"]]:
        problems.append(f"every new feature must start with `passes: false`, but {some(passing)} does not")
    return list(added.values())


def _goals(view: Overview, name: str, goals: Goals, problems: list[str]) -> Data:
    """Where the session wrote them in place of the project's own, they are taken for the epic's."""
    if epic := goals.epics.named(name):
        found = {key: getattr(epic, key) for key in _GOALS}
    else:
        found = {
            key: getattr(goals, key) for key in _GOALS if getattr(goals, key) != getattr(view.goals, key)
        }
    missing = [key for key in ("why", "success") if not found.get(key)]
    if missing and name not in view.goals.epics:
        problems.append(f"{paths.GOALS} lacks {some(missing)} for the epic {name}, under `epics`")
    return {key: value for key, value in found.items() if value}


def prepare(view: Overview, name: str, written: dict[str, bytes], spec: str) -> OwnCommit:
    """Nothing else that the session did to the two files reaches the commit."""
    problems: list[str] = []
    goals = Goals(settings.parse(paths.GOALS, written[paths.GOALS]))
    features = _features(view, written[paths.LIST], problems)
    own = _goals(view, name, goals, problems)
    known = view.goals.data.get("phases") or []
    phases = [
        _local(name, one, ("id", "depends_on")) for one in goals.data.get("phases") or [] if one not in known
    ]
    features = [_local(name, data, ("phase",)) for data in features]
    ids = {str(phase["id"]) for phase in phases}
    if strays := [id for phase in phases for id in strings(phase.get("depends_on")) if id not in ids]:
        problems.append(
            f"the epic's phases may depend only on each other, and {some(strays)} is not one of them"
        )
    if problems:
        raise HarnessError("plan-invalid", "\n".join(f"- {problem}" for problem in problems), "mend them")
    return importing.prepare_import(view, ImportedPlan(features, phases, own), spec, epic=name).draft
