"""What a report says. The HTML and the Markdown only lay it out."""

from __future__ import annotations

import json
import os
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property

from harness.git.repo import Repo
from harness.model import record
from harness.model.entries import Entry
from harness.model.memory import Memory
from harness.model.plan import WORDING, Feature
from harness.model.settings import Phase
from harness.report import attention, history, long_text, proof
from harness.report.proof import Cost
from harness.rules import progress
from harness.suites import pictures
from harness.suites.pictures import Picture
from harness.workflows.audit import audit
from harness.workflows.briefing import epic_summary
from harness.workflows.briefing import text as briefing
from harness.workflows.overview import Overview

# A feature's state, with `done` split by how well it is shown.
MARKS = ("proven", "claimed", progress.IN_PROGRESS, progress.BLOCKED, progress.NOT_STARTED)
_OWN_PLACE = ("id", "description", "passes", "dropped", "steps", "phase", "depends_on", WORDING)
_MOST_VERDICTS = 3
_NAMING_FIELDS = ("passes", "reopens", "changes", "altered")


@dataclass
class Row:
    """One feature. `number` is its position, which never changes, and is safe in a link as no id is."""

    number: int
    id: str
    description: str
    phase: str | None
    state: str
    proof: str | None
    ready: bool
    steps: list[str]
    needs: list[str]
    waits: list[str]
    tests: list[str]
    borrowed: list[str]
    passed_by: list[str]
    challenge: str
    block: Entry | None
    more: dict[str, str]
    pictures: list[Picture]
    needed_by: list[str] = field(default_factory=list)
    history: list[Entry] = field(default_factory=list)

    @property
    def mark(self) -> str:
        return self.proof or self.state

    @cached_property
    def cost(self) -> Cost | None:
        return proof.cost(self.history)

    @cached_property
    def verdicts(self) -> list[Entry]:
        """The reviewer's last few, newest first."""
        return [entry for entry in reversed(self.history) if entry.kind == "verdict"][:_MOST_VERDICTS]


@dataclass
class Group:
    """A phase of the goals, one that only the list names, or (with no id) the features without one."""

    number: int
    id: str | None
    title: str
    phase: Phase
    rows: list[Row]
    state: str
    approval: str | None
    epic: str | None = None

    @property
    def tally(self) -> Counter[str]:
        return Counter(row.mark for row in self.rows)

    @property
    def passing(self) -> int:
        return sum(row.state == progress.DONE for row in self.rows)

    @property
    def total(self) -> int:
        return sum(row.state != progress.DROPPED for row in self.rows)


def _shown(value: object) -> str:
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return "\n".join(value)
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _row(view: Overview, number: int, feature: Feature) -> Row:
    held = view.head.record.get(feature.id, record.NOTHING)
    is_open = not (feature.passes or feature.dropped)
    return Row(
        number=number,
        id=feature.id,
        description=feature.description,
        phase=feature.phase,
        state=view.progress.state(feature),
        proof=view.standing(feature),
        ready=view.progress.is_ready(feature),
        steps=feature.listed("steps"),
        needs=list(dict.fromkeys(view.plan.dependencies(feature))),
        waits=view.progress.waits(feature) if is_open else [],
        tests=record.of_kind(held, record.TEST),
        borrowed=record.of_kind(held, record.BORROWED),
        passed_by=proof.passed_by(held) if view.standing(feature) else [],
        challenge=proof.challenge(view, feature),
        block=view.progress.blocks.get(feature.id),
        pictures=pictures.of(view.repo, feature.id),
        more={
            key: _shown(value)
            for key, value in feature.data.items()
            if key not in _OWN_PLACE and value not in (None, "", [], {}, feature.description)
        },
    )


def _state(rows: list[Row]) -> str:
    """As `Progress.phase_state`, which has no answer for the features without a phase."""
    states = {row.state for row in rows} - {progress.DROPPED}
    if states == {progress.DONE}:
        return progress.DONE
    if progress.BLOCKED in states and not any(row.ready for row in rows):
        return progress.BLOCKED
    return progress.IN_PROGRESS if states - {progress.NOT_STARTED} else progress.NOT_STARTED


def _groups(view: Overview, rows: list[Row]) -> list[Group]:
    members: dict[str | None, list[Row]] = {id: [] for id in view.goals.phases}
    for row in sorted(rows, key=lambda row: row.phase is None):
        members.setdefault(row.phase, []).append(row)
    groups = []
    for number, (id, own) in enumerate(members.items(), 1):
        phase = view.goals.phases.get(id or "") or Phase({"id": id})
        if id is None:
            title = "Without a phase" if len(members) > 1 else "All features"
        else:
            title = phase.name or f"Phase {id}"
        epic = view.goals.epics.of_phase(id)
        title = f"{epic.id}: {phase.name}" if epic and phase.name else title
        approval = "approved" if id in view.memory.approved else "needs approval"
        groups.append(Group(number, id, title, phase, own, _state(own), approval if phase.approval else None))
        groups[-1].epic = epic.id if epic else None
    return groups


def about(entry: Entry) -> list[str]:
    """The features that an entry concerns."""
    named = [id for name in _NAMING_FIELDS for id in entry.names(name)]
    return list(dict.fromkeys([entry.feature, *named] if entry.feature else named))


def _idle(view: Overview) -> str:
    reason = view.progress.why_idle()
    return f"Nothing is ready: {reason}." if view.progress.open else f"{reason[0].upper()}{reason[1:]}."


def _remarks(view: Overview) -> dict[str, str]:
    """What a reader of an entry should know besides, by the entry's id."""
    remarks = {entry.id: "not committed yet" for entry in view.uncommitted_notes}
    for entry in view.entries:
        if entry.kind == "question" and entry.id not in view.memory.questions:
            remarks[entry.id] = "answered"
        elif entry.kind in ("fact", "decision", "answer") and entry.id not in view.memory.facts:
            remarks[entry.id] = "superseded"
    return remarks | {id: "taken back" for entry in view.entries for id in entry.names("voids")}


class ProgressReport:
    def __init__(self, repo: Repo) -> None:
        self.view = view = Overview(repo)
        # These come first, so that the versions of the log that they read are freed before it is parsed.
        self.audit = audit(repo, view.head.oid)
        self.history = history.read(repo, view.head.oid, set(self.audit.checkpoints))
        self.name = os.path.basename(repo.root)
        self.branch = repo.ask("symbolic-ref", "--quiet", "--short", "HEAD")
        self.free_text = long_text.FreeText(view)
        long_text.shorten(view.entries)
        # The cached memory would hold a second copy of every note.
        view.memory = Memory(view.entries)
        self.needs = attention.needs(view)
        self.test_changes, self.test_changes_total = attention.test_changes(view)
        self.cost = proof.cost(view.entries)
        self.rows = {
            feature.id: _row(view, number, feature) for number, feature in enumerate(view.plan.features(), 1)
        }
        for row in self.rows.values():
            for id in row.needs:
                if id in self.rows:
                    self.rows[id].needed_by.append(row.id)
        void = {id for entry in view.entries for id in entry.names("voids")}
        for entry in view.entries:
            for id in about(entry):
                # A verdict that an agent wrote must not be shown as the reviewer's.
                if id in self.rows and not (entry.kind == "verdict" and entry.id in void):
                    self.rows[id].history.append(entry)
        self.worked = [
            row for row in self.rows.values() if row.proof or row.pictures or row.verdicts or row.cost
        ]
        self.groups = _groups(view, list(self.rows.values()))
        self.epics = epic_summary.summaries(view)
        self.group_of = {group.id: group for group in self.groups}
        self.has_phases = any(group.id is not None for group in self.groups)
        self.tally = Counter(row.mark for row in self.rows.values())
        self.next = self.rows[view.next.id] if view.next else None
        self.idle = "" if view.next else _idle(view)
        self.rules = "\n".join(briefing.rules_of(view))
        self.findings = sorted(self.audit.findings, key=lambda finding: not finding.settled)[::-1]
        self.checkpoints = [point for point in reversed(self.history.points) if point.green]
        self.time = self.history.points[-1].time if self.history.points else ""
        self.remarks = _remarks(view)
