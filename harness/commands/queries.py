"""`status`, `list`, `show`, `log` and `checkpoints`, as data."""

from __future__ import annotations

import itertools

from harness import results
from harness.commands import briefing
from harness.commands.live import live_run_of, run_line
from harness.commands.project_state import ProjectState
from harness.commands.review import matters
from harness.errors import USAGE, HarnessError
from harness.history import checkpoints
from harness.model import entries, paths, record
from harness.model.entries import Entry
from harness.model.message import Message
from harness.model.plan import NONE
from harness.model.settings import Epic, phase_id
from harness.model.text import one_line, some
from harness.rules import ownership, progress

STATES = (*progress.STATES, "ready", record.PROVEN, record.CLAIMED)
KINDS = (*entries.KINDS, "test-change")
_MOST_DIRTY = 200


def status(view: ProjectState, budget: int, check: results.StatusCheck | None) -> results.Status:
    def newest(notes: dict[str, Entry]) -> list[results.Note]:
        return [results.Note(e.id, e.feature, one_line(e.text, 240)) for e in list(notes.values())[-5:]]

    memory, waiting, run = view.memory, matters.find(view), live_run_of(view.repo)
    live = [run_line(run)] if run else []
    budget -= sum(len(line.encode()) + 1 for line in live)
    return results.Status(
        complete=view.complete,
        features=results.FeatureCounts(**view.counts),
        next=view.describe(view.next) if view.next else None,
        idle=None if view.next else view.progress.why_idle(),
        head=results.Head(view.head.oid, view.green, view.waiting, view.why_in_place or None),
        last_green=view.since.checkpoint,
        dirty=view.dirty[:_MOST_DIRTY],
        dirty_total=len(view.dirty),
        warnings=view.warnings,
        blocks=newest(view.progress.blocks),
        questions=newest(memory.questions),
        facts=newest(memory.facts),
        test_changes=[
            results.LoggedTestChange(e.id, e.fields["test-change"], e.names("altered"))
            for e in memory.test_changes[-5:]
        ],
        check=check,
        briefing=briefing.lines(view, budget, view.next, waiting, check) + live,
        review=len(waiting),
        run=run,
        criteria=view.criteria,
        flaky=list(memory.flaky)[-_MOST_DIRTY:],
    )


def _require_epic(view: ProjectState, name: str) -> Epic:
    if known := view.goals.epics.named(name):
        return known
    start = f"to start one, {ownership.advise('plan import', 'FILE --epic NAME')}"
    fix = f"the epics are {some(view.goals.epics, 10)}" if view.goals.epics else start
    raise HarnessError("unknown-epic", f"{one_line(name, 80)!r} is no epic of {paths.GOALS}", fix, USAGE)


def features(
    view: ProjectState, state: str | None, phase: str | None, limit: int | None, epic: str | None = None
) -> results.FeatureList:
    """Where there are more than `limit`, the open ones come first."""
    standing, chosen = view.progress, None if epic is None else _require_epic(view, epic)
    found = view.plan.features()
    if chosen:
        found = [feature for feature in found if view.goals.epics.of(feature) is chosen]
    if phase is not None:
        names = (phase, phase_id(chosen.id, phase)) if chosen else (phase,)
        found = [feature for feature in found if feature.phase in names]
    if state == "ready":
        found = list(filter(standing.is_ready, found))
    elif state:
        found = [feature for feature in found if state in (standing.state(feature), view.standing(feature))]
    too_many = limit is not None and len(found) > limit
    shown = sorted(found, key=lambda feature: not standing.is_open(feature.id))[:limit] if too_many else found
    phases = [
        results.PhaseInfo(id, one.name, standing.phase_state(id), standing.awaits_approval(id))
        for id, one in view.goals.phases.items()
        if chosen is None or view.goals.epics.of_phase(id) is chosen
    ]
    epics = [one for one in view.epics if chosen is None or one.id == chosen.id]
    return results.FeatureList(len(found), [view.describe(feature) for feature in shown], phases, epics)


def show(view: ProjectState, name: str, limit: int | None) -> results.FeatureDetails:
    feature = view.describe(view.plan.require(name))
    held = view.evidence(feature.id)
    evidence = results.Evidence(
        record.of_kind(held, record.TEST), record.of_kind(held, record.BORROWED), record.ways(held)
    )
    history = [entry for entry in view.entries if feature.id in entry.features()]
    block = view.progress.blocks.get(feature.id)
    return results.FeatureDetails(
        feature, feature.waits_for, evidence, history[-(limit or 0) :], len(history), block
    )


def log(view: ProjectState, name: str | None, kind: str | None, limit: int | None) -> results.Log:
    feature = view.plan.require(name).id if name else None
    found = [
        entry
        for entry in reversed(view.entries)
        if (feature in (None, entry.feature) or feature in entry.names("concerns"))
        and (kind in (None, entry.kind) or (kind == "test-change" and kind in entry.fields))
    ]
    return results.Log(len(found), found[:limit])


def green_commits(view: ProjectState, limit: int | None) -> results.Checkpoints:
    line = itertools.takewhile(
        lambda snapshot: snapshot.blob_id(snapshot.list_path) or snapshot.initialised or snapshot.log,
        checkpoints.main_line(view.head),
    )
    commits = (snapshot.commit for snapshot in line if snapshot.commit and checkpoints.is_green(snapshot))
    found = []
    for commit in itertools.islice(commits, limit and limit + 1):
        feature = Message(commit.message).feature()
        named = None if feature == NONE else feature
        found.append(results.Checkpoint(commit.oid, entries.timestamp(commit.time), named, commit.subject))
    return results.Checkpoints(found[:limit], len(found[:limit]) < len(found))
