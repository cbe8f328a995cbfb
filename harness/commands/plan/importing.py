"""`harness plan import`: add another file's features, and its phases, to the plan."""

from __future__ import annotations

import os
from dataclasses import replace

from harness.commands.own_commit import OwnCommit
from harness.commands.plan import amend, epics
from harness.commands.project_state import ProjectState
from harness.errors import HarnessError
from harness.gate import locks
from harness.git.repo import Repo
from harness.importers import ImportedPlan, read_plan
from harness.importers.outline import plain_spaces
from harness.model import paths
from harness.model.plan import Data, Feature, Plan, strings
from harness.model.settings import Goals, Phase
from harness.model.text import count, one_line, some
from harness.results import PlanChanged
from harness.rules import ownership
from harness.values import Value

# What tells one issue of a tracker from another with the same number, whatever its title has become.
_ISSUE_MARKS = ("url", "github_id", "issue_id", "uuid", "createdAt", "created_at", "created_date", "body")


def _open_issues(imported: ImportedPlan, peers: list[Feature]) -> tuple[ImportedPlan, list[str]]:
    """A tracker's export without the closed issues, which would be built again, and with no issue twice."""
    if not imported.from_tracker:
        return imported, []
    by_id, texts = {peer.id: peer for peer in peers}, {peer.description for peer in peers}
    kept, closed, retitled = [], {}, []
    for data in imported.features:
        id = str(data["id"])
        peer = by_id.get(id)
        if peer and peer.description != data["description"] and _is_same_issue(peer.data, data):
            retitled.append(id)
            kept.append({**data, "description": peer.description})
        elif (data["passes"] or data.get("dropped")) and data["description"] not in texts:
            closed[id] = data
        else:
            kept.append(data)
    for place, data in enumerate(kept):
        if needs := strings(data.get("depends_on")):
            kept[place] = {**data, "depends_on": [id for id in needs if id not in closed]}
    remarks = [f"Left out, as they are closed: {some(closed)}."] * bool(closed)
    if retitled:
        fix = ownership.advise("plan edit")
        remarks.append(f"The plan keeps the old title of {some(retitled)}. To change it, {fix}.")
    return replace(imported, features=kept), remarks


def _is_same_issue(old: Data, new: Data) -> bool:
    return next((old[key] == new[key] for key in _ISSUE_MARKS if old.get(key) and new.get(key)), False)


def _new_features(
    current: Plan, peers: list[Feature], imported: ImportedPlan, source: str
) -> dict[str, Data]:
    """Those that are among `peers` already are left out, so a file that has grown can be imported again."""
    by_text: dict[str, list[str]] = {}
    for feature in peers:
        by_text.setdefault(plain_spaces(feature.description), []).append(feature.id)
    ids: dict[str, str] = {}
    new = []
    fresh_ids = amend.new_ids(current, len(imported.features))
    for data, generated in zip(imported.features, fresh_ids, strict=True):
        id, twins = str(data["id"]), by_text.get(plain_spaces(data["description"]), [])
        numbered = imported.generated_ids or id.isdecimal()
        if id in twins or (twins and numbered):
            ids[id] = twins.pop(twins.index(id) if id in twins else 0)
            continue
        if id in current.items and not numbered:
            problem = f"{source}: the plan has another feature with the id {one_line(id, 80)}"
            fix = f"give it a new id, or {ownership.advise('plan edit')}"
            raise HarnessError("plan-invalid", problem, fix)
        ids[id] = generated if imported.generated_ids or id in current.items else id
        new.append(data)
    return {ids[str(data["id"])]: epics.renamed(data, ids) | {"passes": False} for data in new}


def _new_phases(goals: Goals, new: Plan, imported: ImportedPlan) -> list[Data]:
    """Once the goals have phases, they must also have those that only the list has named so far."""
    if not imported.phases and not goals.phases:
        return []
    described = {str(phase["id"]): phase for phase in imported.phases}
    labels = [feature.phase for feature in new.features() if feature.phase and feature.phase not in described]
    if all(label.isdecimal() for label in labels):
        labels.sort(key=int)
    ids = dict.fromkeys([*labels, *described])
    return [described.get(id, {"id": id}) for id in ids if id not in goals.phases]


def _remarks(goals: Goals, imported: ImportedPlan, epic: str | None) -> list[str]:
    """What the file says, and the goals already say otherwise."""
    remarks = []
    known = goals.epics.get(epic or "")
    if known and Goals(imported.goals).why not in ("", known.why):
        remarks.append(
            f"The epic {known.id} keeps its `why`, which only the owner changes, in {paths.GOALS}."
        )
    if joined := [
        phase.id
        for phase in map(Phase, imported.phases)
        if phase.id in goals.phases and phase.name not in ("", goals.phases[phase.id].name)
    ]:
        advice = "" if epic else " `--epic NAME` keeps the phases of a second plan apart."
        remarks.append(f"The plan has the phase {some(joined)} under another name, which it keeps.{advice}")
    return remarks


class PreparedImport(Value):
    draft: OwnCommit
    remarks: list[str]


def prepare_import(
    view: ProjectState,
    imported: ImportedPlan,
    source: str,
    reason: str | None = None,
    epic: str | None = None,
) -> PreparedImport:
    """The checked commit that adds a plan, for `amend.finish`. The caller holds the gate's lock.

    `source` is what messages call the plan. With `epic`, the plan's goals and phases become that epic's.
    """
    goals, peers = view.head.goals, view.plan.features()
    if epic is not None:
        epic = epics.name_for(goals, epic)
        peers = epics.members(view.plan, goals.epics, epic)
        own = {feature.id for feature in peers}
        imported = epics.scoped(imported, epic, own, view.plan.items.keys() - own)
    imported, left_out = _open_issues(imported, peers)
    features = _new_features(view.plan, peers, imported, source)
    if not features:
        holder = "the plan" if epic is None else f"the epic {epic}"
        which = "open issue" if imported.from_tracker else "feature"
        fix = " ".join(["there is nothing to do" + "." * bool(left_out), *left_out])
        raise HarnessError("no-change", f"{holder} has every {which} of {source} already", fix)
    new = view.plan.with_items(features)
    declared = [] if epic is None or epic in goals.epics else [{"id": epic, **imported.goals}]
    tree = epics.extended(view.head, phases=_new_phases(goals, new, imported), epics=declared)
    file = one_line(os.path.basename(source.rstrip("/")), 60)
    told = f"import {count(len(features), 'feature')} from {file}"
    told += f" into the epic {epic}" if epic else ""
    draft = amend.prepare(view.head, tree, new, "import", f"Plan: {told}", reason or told)
    remarks = [*imported.remarks, *left_out, *_remarks(goals, imported, epic)]
    fresh = {data["description"] for data in features.values()}
    if done := sum(data["passes"] and data["description"] in fresh for data in imported.features):
        remarks.append(f"{source} marks {count(done, 'feature')} done. They start failing, like the others.")
    if known := len(imported.features) - len(features):
        remarks.append(f"Left out, as the plan has them: {count(known, 'feature')}.")
    return PreparedImport(draft, remarks)


def import_plan(
    repo: Repo, source: str, reason: str | None, epic: str | None = None, as_owner: bool = False
) -> PlanChanged:
    imported = read_plan(source)
    with locks.gate(repo):
        prepared = prepare_import(amend.settled_view(repo), imported, source, reason, epic)
        changed = amend.finish(amend.signed(prepared.draft, as_owner))
        return changed.replace(remarks=[*prepared.remarks, *changed.remarks])
