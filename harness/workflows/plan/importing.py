"""`harness plan import`: add another file's features, and its phases, to the plan."""

from __future__ import annotations

import os
import re
import textwrap

from harness.errors import HarnessError
from harness.gate import locks
from harness.git.repo import Repo
from harness.importers import ImportedPlan, read_plan
from harness.model import paths
from harness.model.plan import Plan, strings
from harness.model.text import count, one_line
from harness.results import PlanChanged
from harness.rules import ownership
from harness.store import settings
from harness.store.snapshot import Snapshot
from harness.store.yaml_text import dump_yaml
from harness.workflows.plan import amend
from harness.workflows.setup.first_plan import goals_text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from harness.model.plan import Data


def _new_features(current: Plan, imported: ImportedPlan, source: str) -> dict[str, Data]:
    """Those that the plan has already are left out, so a file that has grown can be imported again."""
    by_text: dict[str, list[str]] = {}
    for feature in current.features():
        by_text.setdefault(feature.description, []).append(feature.id)
    ids: dict[str, str] = {}
    new = []
    for data, generated in zip(
        imported.features, amend.new_ids(current, len(imported.features)), strict=True
    ):
        id, twins = str(data["id"]), by_text.get(data["description"], [])
        numbered = imported.generated_ids or id.isdecimal()
        if id in twins or (twins and numbered):
            ids[id] = twins.pop(twins.index(id) if id in twins else 0)
            continue
        if id in current.items and not numbered:
            problem = f"{source}: the plan has another feature with the id {one_line(id, 80)}"
            raise HarnessError(
                "plan-invalid", problem, f"give it a new id, or {ownership.advise('plan edit')}"
            )
        ids[id] = generated if imported.generated_ids or id in current.items else id
        new.append(data)
    features = {}
    for data in new:
        needs = (
            {"depends_on": [ids.get(id, id) for id in strings(data["depends_on"])]}
            if data.get("depends_on")
            else {}
        )
        features[ids[str(data["id"])]] = {**data, **needs, "id": ids[str(data["id"])], "passes": False}
    return features


def _with_phases(head: Snapshot, new: Plan, imported: ImportedPlan) -> Snapshot:
    known = head.goals
    if not imported.phases and not known.phases:
        return head
    described = {str(phase["id"]): phase for phase in imported.phases}
    labels = [feature.phase for feature in new.features() if feature.phase and feature.phase not in described]
    phases = [
        described.get(id, {"id": id}) for id in dict.fromkeys([*labels, *described]) if id not in known.phases
    ]
    if not phases:
        return head
    wanted = {**known.data, "phases": [*(known.data.get("phases") or []), *phases]}
    # Appending keeps the owner's comments. It works where `phases` comes last, as `init` writes it.
    raw = re.sub(rb"(?m)^phases: *\[\] *$", b"phases:", head.read(paths.GOALS) or b"")
    appended = raw.rstrip(b"\n") + b"\n" + textwrap.indent(textwrap.dedent(dump_yaml(phases)), "  ").encode()
    try:
        fits = settings.parse(paths.GOALS, appended) == wanted
    except HarnessError:
        fits = False
    return head.with_files({paths.GOALS: appended if fits else goals_text(wanted)})


def import_plan(repo: Repo, source: str, reason: str | None) -> PlanChanged:
    imported = read_plan(source)
    with locks.gate(repo):
        view = amend.settled_view(repo)
        features = _new_features(view.plan, imported, source)
        if not features:
            raise HarnessError(
                "no-change", f"the plan has every feature of {source} already", "there is nothing to do"
            )
        new = view.plan.with_items(features)
        told = f"import {count(len(features), 'feature')} from {one_line(os.path.basename(source), 60)}"
        draft = amend.prepare(
            view.head, _with_phases(view.head, new, imported), new, "import", f"Plan: {told}", reason or told
        )
        remarks = list(imported.remarks)
        if known := len(imported.features) - len(features):
            remarks.append(f"Left out, as the plan has them: {count(known, 'feature')}.")
        return amend.finish(draft).replace(remarks=remarks)
