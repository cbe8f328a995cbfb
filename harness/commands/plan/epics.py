"""Put features into an epic, and add phases and epics to the goals."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import replace

from harness.errors import USAGE, HarnessError, usage_error
from harness.importers import ImportedPlan
from harness.model import paths
from harness.model.plan import Data, Feature, Plan, strings
from harness.model.settings import SEPARATOR, Epics, Goals, phase_id
from harness.model.text import one_line, some
from harness.rules import ownership
from harness.store import settings
from harness.store.snapshot import Snapshot

_LONGEST_NAME = 60
_NAME_RULE = f"a line of up to {_LONGEST_NAME} characters without `{SEPARATOR}`, such as `billing`"


def extended(head: Snapshot, **lists: list[Data]) -> Snapshot:
    """The tree whose goals have more items in these lists."""
    lists = {key: items for key, items in lists.items() if items}
    if not lists:
        return head
    return head.with_files({paths.GOALS: settings.with_items(head.read(paths.GOALS) or b"", lists)})


def _is_name(name: str) -> bool:
    return 0 < len(name) <= _LONGEST_NAME and name.isprintable() and SEPARATOR not in name


def name_for(goals: Goals, given: str) -> str:
    """The id of the epic that a user named, which may be a new one."""
    if known := goals.epics.named(given):
        return known.id
    name = given.strip()
    if not _is_name(name):
        raise usage_error(f"{one_line(given, 80)!r} cannot name an epic", f"use {_NAME_RULE}")
    if taken := [id for id in goals.phases if id.startswith(name + SEPARATOR)]:
        problem = f"the phase {some(taken)} of the first plan would become part of the epic {name}"
        raise usage_error(problem, "give the epic another name")
    if not isinstance(goals.data.get("epics") or [], list):
        fix = f"rename that key, and {ownership.advise('plan commit', '--reason R')}"
        raise HarnessError("goals-invalid", f"`epics` in {paths.GOALS} is not a list of epics", fix)
    return name


def check(old: Goals, new: Goals) -> None:
    """Only a change of `epics` is checked, since a project may have had a key of that name all along."""
    declared = new.data.get("epics") or []
    if declared == (before := old.data.get("epics") or []):
        return

    def invalid(problem: str, fix: str) -> HarnessError:
        return HarnessError("goals-invalid", f"{paths.GOALS}, epics{problem}", fix)

    if not isinstance(declared, list):
        raise invalid(": is not a list", "start each epic with `- id: NAME`")
    seen = set()
    for position, item in enumerate(declared, 1):
        name = str(item["id"]) if isinstance(item, dict) and item.get("id") is not None else ""
        if name and name.casefold() in seen:
            raise invalid(f", item {position}: repeats the id {one_line(name, 80)}", "give it its own id")
        seen.add(name.casefold())
        if not (isinstance(before, list) and item in before or _is_name(name) and name == name.strip()):
            raise invalid(f", item {position}: has no usable `id`", f"make it {_NAME_RULE}")


def members(plan: Plan, epics: Epics, name: str) -> list[Feature]:
    return [feature for feature in plan.features() if (epic := epics.of(feature)) and epic.id == name]


def renamed(data: Data, ids: dict[str, str]) -> Data:
    """A feature or a phase, once each of these ids has become another."""
    needs = [ids.get(id, id) for id in strings(data.get("depends_on"))]
    return {**data, "id": ids[str(data["id"])]} | ({"depends_on": needs} if needs else {})


def scoped(imported: ImportedPlan, name: str, own: Collection[str], others: Collection[str]) -> ImportedPlan:
    """The plan with its phases, and ids that would clash, named after the epic.

    `own` has the ids that the epic has already, and `others` those of the rest of the list.
    """
    ids = {str(data["id"]): str(data["id"]) for data in imported.features}
    longer = {id: re.sub(r"\s+", "-", name) + f"-{id}" for id in ids}
    if not imported.generated_ids and any(id in others or longer[id] in own for id in ids):
        ids = {id: id if id in own else longer[id] for id in ids}
    features = []
    for data in imported.features:
        moved = renamed(data, ids) | {"epic": name}
        if data.get("epic") not in (None, name):
            moved["source_epic"] = data["epic"]
        if data.get("phase") is not None:
            moved["phase"] = phase_id(name, data["phase"])
        features.append(moved)
    phase_ids = {str(phase["id"]): phase_id(name, phase["id"]) for phase in imported.phases}
    phases = [renamed(phase, phase_ids) for phase in imported.phases]
    return replace(imported, features=features, phases=phases)


def placed(goals: Goals, data: Data, given: Data) -> Data:
    """A feature whose `epic` and `phase` agree. `given` has the keys that the user has just set."""
    if not {"epic", "phase"} & set(given):
        return data
    label, phase = data.get("epic"), Feature("", data).phase
    if isinstance(given.get("epic"), str):
        label = name_for(goals, given["epic"])
    elif not (isinstance(label, str) and label in goals.epics):
        label = None
    if label and "phase" in given and phase and phase_id(label, phase) in goals.phases:
        phase = phase_id(label, phase)
    home = goals.epics.of_phase(phase)
    if home and "epic" not in given:
        label = home.id
    elif phase and label != (home.id if home else None):
        own = [id for id in goals.phases if label and id.startswith(label + SEPARATOR)]
        problem = (
            f"the phase {one_line(phase, 80)} is not in {f'the epic {label}' if label else 'the first plan'}"
        )
        fix = f"give `--phase` one of {some(own)}" if own else "give it no phase, with `--phase ''`"
        raise HarnessError("unknown-phase", problem, fix, USAGE)
    return {**data, "epic": label, **({"phase": phase} if phase else {})} if label else data


def declaring(head: Snapshot, given: Data) -> Snapshot:
    """The tree whose goals have the epic that `given` names."""
    name = given.get("epic")
    if not isinstance(name, str) or head.goals.epics.named(name):
        return head
    return extended(head, epics=[{"id": name_for(head.goals, name)}])


def remarks_on_new(old: Goals, new: Goals) -> list[str]:
    beside = f", beside {some(old.epics)}" if old.epics else ""
    return [
        f"Started the epic {id}{beside}."
        + f" It has no `why` yet: the owner writes one in {paths.GOALS}." * (not epic.why)
        for id, epic in new.epics.items()
        if id not in old.epics
    ]
