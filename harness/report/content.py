"""What a report says. The HTML and the Markdown only lay it out."""

from __future__ import annotations

import itertools
import json
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from harness import resources
from harness.commands import briefing
from harness.commands.audit import audit
from harness.commands.feature_text import criteria_tally, stored_challenge
from harness.commands.project_state import ProjectState
from harness.commands.review import listing
from harness.commands.review.matters import Matter
from harness.git import graph
from harness.git.objects import Commit
from harness.git.repo import Repo
from harness.history import checkpoints, work
from harness.model import paths, record
from harness.model.entries import Entry
from harness.model.message import Message
from harness.model.plan import NONE, WORDING, Feature, Plan
from harness.model.settings import MET, UNCHECKED, UNMET, Criterion, Phase
from harness.model.text import clip, count, visible
from harness.report.drawings import Point
from harness.results import ReviewItem
from harness.rules import progress
from harness.store.snapshot import Snapshot
from harness.suites import pictures

MOST_ITEMS, MOST_DIFFS = 200, 20
_MOST_LINES, _MOST_DIFF_BYTES = 60, 30_000

_LAST_SECOND = 253402300799  # of the year 9999; Git takes later dates than Python can print
# A feature's state, with `done` split by how well it is shown.
MARKS = ("proven", "claimed", progress.IN_PROGRESS, progress.BLOCKED, progress.NOT_STARTED)
_OWN_PLACE = ("id", "description", "passes", "dropped", "steps", "phase", "depends_on", WORDING)
_MOST_VERDICTS = 3
_FIGURE = re.compile(r"\d+(\.\d+)?")


def passed_by(held: frozenset[str]) -> list[str]:
    """How a passing feature was passed. Where it is only claimed, this is the reader's clue to why."""
    ways = record.ways(held)
    if not record.tests_in(held):
        ways = ["tests that are no longer on record" if way == "tests" else way for way in ways]
    return ways if held else ["no proof on record"]


def challenge(view: ProjectState, feature: Feature) -> str:
    """What the challenge showed, or why a passing feature has had none."""
    if result := view.challenge(feature.id):
        return f"{result}, as {stored_challenge(view.entries, feature.id, result).why}"
    return f"none, as {why}" if (why := view.why_claimed(feature.id)) else ""


def ranked_criteria(view: ProjectState) -> list[Criterion]:
    return sorted(view.criteria, key=lambda one: (UNMET, UNCHECKED, MET).index(one.state))


class Cost(NamedTuple):
    sessions: int
    amounts: list[str]  # only those that a session reported, as no report does not mean nothing spent

    def __str__(self) -> str:
        return f"{' and '.join(self.amounts)} in {count(self.sessions, 'session')}"


def _reported(log: list[Entry], field: str) -> dict[str, float]:
    """By the id of each session's entry."""
    written = {entry.id: entry.fields.get(field, "") for entry in log if entry.kind == "session"}
    return {id: float(figure) for id, figure in written.items() if _FIGURE.fullmatch(figure)}


def cost(log: list[Entry]) -> Cost | None:
    """That of failed attempts counts too."""
    usd, tokens, amounts = _reported(log, "cost-usd"), _reported(log, "tokens"), []
    if usd:
        spent = sum(usd.values())
        amounts.append("under $0.01" if 0 < spent < 0.01 else f"${spent:,.2f}")
    if tokens:
        amounts.append(f"{sum(tokens.values()):,.0f} tokens")
    return Cost(len(usd | tokens), amounts) if amounts else None


def _cut(diff: str, command: str) -> str:
    shown = clip(diff, _MOST_DIFF_BYTES)
    return diff.rstrip("\n") if shown == diff else f"{shown}\n… more: `{command}`"


def _whole(view: ProjectState, item: ReviewItem, members: list[Matter]) -> ReviewItem:
    item, command = listing.whole(view, item, members[-_MOST_LINES - 1 :]), f"harness review {item.id}"
    text = [clip(line, 2000) for line in item.text[:_MOST_LINES]]
    text += [f"… more: `{command}`"] * (text != item.text)
    return item.replace(text=text, diff=_cut(item.diff, command))


class Needs:
    """The items of `harness review`. A diff takes several reads of the log, so only the first get one."""

    def __init__(self, view: ProjectState) -> None:
        lines = listing.groups(view)
        self.items = list(itertools.islice(listing.worded(view, lines), MOST_ITEMS))
        self.items[:MOST_DIFFS] = [_whole(view, item, lines[item.id]) for item in self.items[:MOST_DIFFS]]
        self.total = sum(map(len, lines.values()))  # as `harness review` counts, with each member of a group
        self.left_out = len(lines) - len(self.items)


class TestChange:
    """`reason` is empty where nobody declared it, and the gate could not judge it."""

    def __init__(self, view: ProjectState, entry: Entry) -> None:
        self.entry, self.reason = entry, entry.fields.get("test-change", "")
        self.features = [id for id in entry.names("altered") if id != NONE]
        self.commit = self.diff = ""
        if commit := work.commit_of(view.head, entry.id):
            # Where no file looks like a test, it is the whole commit's diff.
            patch = "".join(work.patch(commit, only_tests=True) or work.patch(commit))
            self.commit, self.diff = commit.oid, _cut(visible(patch), f"git show {commit.oid[:10]}")


def _shown(value: object) -> str:
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return "\n".join(value)
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


class FeatureRow:
    """`number` is the feature's position, which never changes, and is safe in a link as no id is."""

    def __init__(self, view: ProjectState, number: int, feature: Feature, history: list[Entry]) -> None:
        held = view.head.record.get(feature.id, record.NOTHING)
        self.number, self.id, self.history = number, feature.id, history
        self.description, self.steps = feature.description, feature.listed("steps")
        self.phase = feature.phase
        self.state, self.proof = view.progress.state(feature), view.standing(feature)
        self.mark = self.proof or self.state
        self.ready = view.progress.is_ready(feature)
        self.needs = list(dict.fromkeys(view.plan.dependencies(feature)))
        self.needed_by: list[str] = []
        self.waits = view.progress.waits(feature) if view.progress.is_open(feature.id) else []
        self.block = view.progress.blocks.get(feature.id)
        self.tests = record.of_kind(held, record.TEST)
        self.borrowed = record.of_kind(held, record.BORROWED)
        self.passed_by = passed_by(held) if self.proof else []
        self.challenge = challenge(view, feature)
        self.gaps = view.gaps(feature.id)
        self.pictures = pictures.of(view.repo, feature.id)
        self.cost = cost(history)
        self.verdicts = [entry for entry in reversed(history) if entry.kind == "verdict"][:_MOST_VERDICTS]
        self.more = {
            key: _shown(value)
            for key, value in feature.data.items()
            if key not in _OWN_PLACE and value not in (None, "", [], {}, feature.description)
        }


def _rows(view: ProjectState) -> dict[str, FeatureRow]:
    histories: dict[str, list[Entry]] = defaultdict(list)
    void = {id for entry in view.entries for id in entry.names("voids")}
    for entry in view.entries:
        # A verdict that an agent wrote must not be shown as the reviewer's.
        if not (entry.kind == "verdict" and entry.id in void):
            for id in entry.features():
                histories[id].append(entry)
    features = enumerate(view.plan.features(), 1)
    rows = {one.id: FeatureRow(view, number, one, histories[one.id]) for number, one in features}
    for row in rows.values():
        for id in filter(rows.__contains__, row.needs):
            rows[id].needed_by.append(row.id)
    return rows


class Group:
    """A phase of the goals, one that only the list names, or (with no id) the features without one."""

    def __init__(self, view: ProjectState, number: int, id: str | None, rows: list[FeatureRow]) -> None:
        self.number, self.id, self.rows = number, id, rows
        self.phase = phase = view.goals.phases.get(id or "") or Phase({"id": id})
        epic = view.goals.epics.of_phase(id)
        self.epic = epic.id if epic else None
        self.title = f"{epic.id}: {phase.name}" if epic and phase.name else phase.name or f"Phase {id}"
        if id is None:
            self.title = "Without a phase" if number > 1 else "All features"
        self.approval = (
            "approved" if id in view.memory.approved else "needs approval" if phase.approval else ""
        )
        wanted = [view.plan[row.id] for row in rows if row.state != progress.DROPPED]
        self.state = view.progress.joint_state(wanted)
        self.passing, self.total = sum(feature.passes for feature in wanted), len(wanted)
        self.tally = Counter(row.mark for row in rows)


def _groups(view: ProjectState, rows: Iterable[FeatureRow]) -> list[Group]:
    members: dict[str | None, list[FeatureRow]] = {id: [] for id in view.goals.phases}
    for row in sorted(rows, key=lambda row: row.phase is None):
        members.setdefault(row.phase, []).append(row)
    return [Group(view, number, id, own) for number, (id, own) in enumerate(members.items(), 1)]


def _points(repo: Repo, commits: list[Commit]) -> Iterator[Point]:
    """The counts come from the list and not from the log, so they hold whatever changed it."""
    counts = None
    for commit in commits:
        snapshot = Snapshot(repo, commit.tree, commit)
        # While the list is broken or deleted, the last readable one stands, as it does in `status`.
        if isinstance(plan := snapshot.plan_or_error(), Plan):
            counts = len(plan.passing()), sum(not data.get("dropped") for data in plan.items.values())
        if counts:
            feature, seconds = Message(commit.message).feature(), min(commit.time, _LAST_SECOND)
            named = None if feature == NONE else feature
            yield Point(commit.oid, seconds, commit.subject, named, *counts, checkpoints.is_green(snapshot))


def _idle(view: ProjectState) -> str:
    reason = view.progress.why_idle()
    return f"Nothing is ready: {reason}." if view.progress.open else f"{reason[0].upper()}{reason[1:]}."


def _remarks(view: ProjectState) -> dict[str, str]:
    """What a reader of an entry should know besides, by the entry's id."""
    remarks = {entry.id: "not committed yet" for entry in view.uncommitted_notes}
    for entry in view.entries:
        if entry.kind == "question" and entry.id not in view.memory.questions:
            remarks[entry.id] = "answered"
        elif entry.kind in ("fact", "decision", "answer") and entry.id not in view.memory.facts:
            remarks[entry.id] = "retired" if "retired" in entry.fields else "superseded"
    return remarks | {id: "taken back" for entry in view.entries for id in entry.names("voids")}


class ProgressReport:
    def __init__(self, repo: Repo) -> None:
        self.view = view = ProjectState(repo)
        self.name = os.path.basename(repo.root)
        self.branch = repo.ask("symbolic-ref", "--quiet", "--short", "HEAD")
        self.needs = Needs(view)
        altering = [entry for entry in view.entries if entry.fields.keys() & {"test-change", "altered"}]
        self.test_changes = [TestChange(view, entry) for entry in reversed(altering[-MOST_DIFFS:])]
        self.test_changes_total = len(altering)
        self.cost = cost(view.entries)
        self.criteria, self.criteria_tally = ranked_criteria(view), criteria_tally(view.criteria)
        self.completion = briefing.completion(view) if view.complete else ""
        self.rules = "\n".join(briefing.rules_of(view))
        self.free_text = view.free_text.removeprefix(resources.template(paths.LOG).strip()).strip()
        self.remarks = _remarks(view)

        self.rows = _rows(view)
        self.tally = Counter(row.mark for row in self.rows.values())
        self.worked = [
            row for row in self.rows.values() if row.proof or row.pictures or row.verdicts or row.cost
        ]
        self.next = self.rows[view.next.id] if view.next else None
        self.idle = "" if view.next else _idle(view)
        self.groups = _groups(view, self.rows.values())
        self.group_of = {group.id: group for group in self.groups}
        self.has_phases = any(group.id is not None for group in self.groups)
        self.epics = view.epics

        self.audit = audit(repo, view.head.oid)
        self.findings = sorted(self.audit.findings, key=lambda finding: not finding.settled)[::-1]
        commits = list(graph.first_parents(repo.objects, view.head.oid))[::-1]
        self.shallow = bool(commits[0].parents)
        self.points = list(_points(repo, commits))
        self.checkpoints = [point for point in reversed(self.points) if point.green]
        self.time = self.points[-1].time if self.points else ""
