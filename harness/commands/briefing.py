"""What a fresh session needs to know, in a bounded number of bytes."""

from __future__ import annotations

import copy
import itertools
import os
import re
from collections import Counter
from collections.abc import Iterable

from harness import resources
from harness.commands import feature_text
from harness.commands.feature_text import (
    MOST,
    criteria_lines,
    epic_lines,
    labelled,
    next_lines,
)
from harness.commands.project_state import ProjectState
from harness.commands.review import matters
from harness.commands.review.matters import Matter
from harness.history import checkpoints
from harness.model import paths, text
from harness.model.entries import OWNER, Entry, label_of
from harness.model.message import Message
from harness.model.plan import NONE, Feature
from harness.model.settings import DONE, UNCHECKED, UNMET, Suite
from harness.model.text import DOUBTFUL, Section, Toned, count, one_line, shell_word, some, visible
from harness.results import FeatureCounts, StatusCheck
from harness.suites import environment

BUDGET = 4000
_RECENT, _MOST_SEARCHED = 5, 50  # commits
_AFTER_THE_PLAN = [
    "To go on: `harness plan import FILE --epic NAME` adds the next epic, with its own why and phases.",
    "  `harness plan add TEXT` adds one feature, and `harness report` shows what was built.",
]


def render(view: ProjectState, budget: int = BUDGET, feature: Feature | None = None) -> str:
    """`feature` stands in for the next one."""
    return "\n".join(lines(view, budget, feature or view.next, matters.find(view)))


def lines(
    view: ProjectState,
    budget: int,
    feature: Feature | None,
    waiting: list[Matter],
    check: StatusCheck | None = None,
) -> list[str]:
    """`waiting` is what the owner has yet to review. What they have accepted is no news."""
    # The stable part is cut by the budget alone, never by what follows, so that prompt caches hold.
    stable = [
        Section(4, _goal(view, feature), f"cat {paths.GOALS}").capped(budget * 3 // 20),
        Section(4, _titled("Rules", rules_of(view), "  "), f"cat {paths.RULES}").capped(budget // 5),
        Section(3, _how_to_test(view), f"cat {paths.CONFIG}").capped(budget // 8),
        Section(3, resources.template("briefing.txt").splitlines() + [""], "harness --help"),
    ]
    criteria = criteria_lines(view.criteria) if view.memory.exams else []
    standing = [
        Section(0, _warnings(view, check), "harness status --json"),
        Section(2, [_counts(view)], "harness list"),
        Section(3, criteria, "harness status --json").capped(budget // 5),
        Section(3, review_lines(Counter(label_of(one.kind) for one in waiting)), "harness review"),
        _next(view, feature),
    ]
    past, notes = _past(view, feature), _notes(view, feature, waiting, budget)
    position = Section(5, _position(view), "git status")
    # Each list has an equal share, which is as large as the budget allows.
    for share in (budget, budget // 2, budget // 4, budget // 6, budget // 8):
        shared = [[_whole_lines(one, max(share, 200)) for one in lists] for lists in (past, notes)]
        sections = [*stable, *standing, *shared[0], position, *shared[1]]
        if sum(text.size(section.whole()) for section in sections) <= budget:
            break
    return text.lines_within([*sections, _recent(view)], budget)


def _whole_lines(section: Section, share: int) -> Section:
    """The title, and the lines that fit whole. Only where none does is one cut."""
    kept, room = [], share - text.size([section.notice])
    for line in section.lines:
        if text.size([line]) <= room:
            kept.append(line)
            room -= text.size([line])
    shown = copy.copy(section)
    if kept[1:] and text.size(section.whole()) > share:
        shown.lines, shown.partial = kept, True
    return shown.capped(share)


def _titled(title: str, rows: list[str], bullet: str = "  - ") -> list[str]:
    return [f"{title}:", *(bullet + row for row in rows)] if rows else []


def _goal(view: ProjectState, feature: Feature | None) -> list[str]:
    """For a feature of an epic, the project's own goal comes last, so it is cut first."""
    goals = view.goals
    if feature and (epic := goals.epics.of(feature)):
        why = "" if epic.why else goals.why
        return epic_lines(epic) + labelled(("The project's goal", goals.what), ("The project's why", why))
    return labelled(("Goal", goals.what), ("Why", goals.why), ("Success", feature_text.joined(goals.success)))


def rules_of(view: ProjectState) -> list[str]:
    raw = (view.head.read(paths.RULES) or b"").decode("utf-8-sig", "replace")
    lines = map(visible, re.sub(r"(?s)<!--.*?-->", "", raw).splitlines())
    return [line.rstrip() for line in lines if line.strip() not in ("", "# Rules")]


def _how_to_test(view: ProjectState) -> list[str]:
    found = []
    for suite in view.config.suites:
        needs = f", with `{suite.serve}` running" if suite.serve else ""
        when = " (the gate runs it for a finished feature)" if suite.when == DONE else ""
        found.append(one_line(f"Run the tests: `{_path_of(view, suite)}{suite.command}`{needs}{when}"))
    return found


def _path_of(view: ProjectState, suite: Suite) -> str:
    """What makes the command work as typed: the gate puts the project's own programs first on PATH."""
    root, usual = view.repo.root, os.environ.get("PATH", os.defpath).split(os.pathsep)
    folders = dict.fromkeys([os.path.join(root, suite.dir).rstrip("/"), root])
    searched = os.pathsep.join(environment.for_project(folder)["PATH"] for folder in folders)
    own = [
        f'"$PWD"/{shell_word(os.path.relpath(one, root))}' if one.startswith(root + "/") else shell_word(one)
        for one in searched.split(os.pathsep)
        if one not in usual
    ]
    return f'export PATH={":".join(own)}:"$PATH"; ' if own else ""


def _warnings(view: ProjectState, check: StatusCheck | None) -> list[str]:
    found: list[str] = [
        Toned(f"Warning [{w.code}]: {one_line(w.message, 500)}", DOUBTFUL) for w in view.warnings
    ]
    if check:
        verdict = "passed" if check.passed else f"FAILED, {check.problems[0].code}"
        found.append(f"Check: {verdict}; tests: {check.tests}")
    return found


def tally(counts: FeatureCounts) -> str:
    return "Features: {passing} of {total} pass ({proven} proven, {claimed} claimed)".format(**vars(counts))


def _counts(view: ProjectState) -> str:
    others = [f"{view.counts[state]} {state}" for state in ("blocked", "dropped") if view.counts[state]]
    line = ", ".join([tally(FeatureCounts(**view.counts)), *others])
    return f"{line}. {completion(view)}" if view.complete else line


def completion(view: ProjectState) -> str:
    """For a plan that is complete, which says no more than was checked."""
    if unchecked := sum(one.state == UNCHECKED for one in view.criteria):
        which = f"{unchecked} of its {len(view.criteria)} success criteria"
        return f"The plan is complete, but nobody checked {which} on these files."
    return "The plan is complete."


def review_lines(waiting: dict[str, int]) -> list[str]:
    if not waiting:
        return []
    kinds = some([f"{number} {kind}" for kind, number in waiting.items()], len(waiting))
    return [f"Review: {count(sum(waiting.values()), 'item')} for the owner ({kinds}): `harness review`"]


def _next(view: ProjectState, feature: Feature | None) -> Section:
    if feature:
        return Section(1, next_lines(view.describe(feature)), f"harness show {shell_word(feature.id)}")
    if view.complete:
        return Section(1, _AFTER_THE_PLAN, "harness list")
    if view.progress.open or not view.counts["passing"]:
        return Section(1, [f"Nothing is ready: {view.progress.why_idle()}"], "harness list")
    way = "its tests have not all passed on HEAD. `harness verify` runs them."
    if any(one.state == UNMET for one in view.criteria):
        way = "a criterion is unmet. Mend the product, and `harness verify` runs its checks again."
    return Section(1, [f"Every feature passes, but the plan is not complete: {way}"], "harness list")


def _past(view: ProjectState, feature: Feature | None) -> list[Section]:
    if feature is None:
        return []
    memory, id = view.memory, feature.id
    more = f"harness log --feature {shell_word(id)} --all"
    remarks, failures = feature_text.remarks(memory, id), feature_text.failures(memory, id)
    return [
        Section(2, feature_text.remark_lines(memory, id), more, len(remarks) > MOST),
        Section(2, feature_text.failure_lines(memory, id), more, len(failures) > MOST),
        Section(5, feature_text.afresh_lines(view, id), "harness start"),
    ]


def _position(view: ProjectState) -> list[str]:
    lines = ["Last checkpoint: none yet"]
    if oid := view.since.checkpoint:
        where = "HEAD" if view.green else f"{view.since.length} behind HEAD"
        lines = [f"Last checkpoint: {oid[:7]} ({where})"]
    if elsewhere := [f"{id} on {branch}" for id, branch in sorted(view.progress.elsewhere.items())]:
        lines.append(f"Not handed out, as they pass on a branch that is not merged here: {some(elsewhere)}")
    if view.waiting:
        lines.append(f"Not yet run on these files: {some(view.waiting)} (`harness verify`, or the next flip)")
    if view.why_in_place:
        lines.append(f"Tests run in place: {one_line(view.why_in_place, 300)}")
    if flaky := [test for test in view.memory.flaky if test in view.memory.restless]:
        lines.append(f"Flaky: {text.clip(some(flaky[::-1], 3), 300)}")
    if view.dirty:
        lines.append(f"Uncommitted: {text.clip(some(view.dirty, 6), 300)}")
    if view.uncommitted_notes:
        lines.append(f"Notes that the next commit will carry: {len(view.uncommitted_notes)}")
    return lines


def _notes(view: ProjectState, feature: Feature | None, waiting: list[Matter], budget: int) -> list[Section]:
    """Each list has its newest first."""
    most, more = budget // 16, f"harness status --budget {4 * budget}"

    def section(rank: int, title: str, notes: Iterable[Entry | None]) -> Section:
        found = list(filter(None, notes))
        rows = [_note(one) for one in found[::-1][:most]]
        return Section(rank, _titled(title, rows), more, len(found) > most)

    deviations = [one.entry for one in waiting if one.kind == matters.DEVIATION]
    changes = [one_line(one.summary, 240) for one in waiting if one.kind == matters.TEST_CHANGE]
    return [
        Section(6, _titled("Only claimed", _claimed(waiting)), "harness list --state claimed"),
        section(6, "Blocked", view.progress.blocks.values()),
        section(6, "Open questions", view.memory.questions.values()),
        section(6, "Left for you", [_hand_over(view)]),
        section(7, "Facts", _facts(view, feature)),
        section(7, "Deviations from the plan", deviations),
        Section(7, _titled("Test changes", changes[::-1]), "harness review test-change"),
    ]


def _claimed(waiting: list[Matter]) -> list[str]:
    """One line for each reason, with the last features first."""
    by_reason: dict[str, list[str]] = {}
    for matter in reversed(waiting):
        if label_of(matter.kind) == matters.CLAIMED:
            by_reason.setdefault(matter.cause, []).extend(matter.features)
    return [f"{text.clip(some(ids, 3), 150)}: {why}" for why, ids in by_reason.items()]


def _hand_over(view: ProjectState) -> Entry | None:
    """The last `next` note, until the features that it was left for are done."""
    note = view.memory.hand_over
    ids = (note.names("until") or ([note.feature] if note.feature else [])) if note else []
    return note if not ids or any(map(view.progress.is_open, ids)) else None


def _facts(view: ProjectState, feature: Feature | None) -> list[Entry]:
    """Those on the next feature count as the newest. The owner's words on it stand beside it already."""
    id = feature.id if feature else ""
    told = {entry.id for entry in feature_text.remarks(view.memory, id)[:MOST]}
    facts = (entry for entry in view.memory.facts.values() if entry.id not in told)
    return sorted(facts, key=lambda entry: entry.feature == id)


def _note(entry: Entry) -> str:
    told = entry.body if entry.kind == "block" else entry.text
    if entry.kind == "review":
        told = f"the owner {feature_text.decision(entry)}"
    elif entry.kind == "decision":
        told = f"decided: {told}"
    elif entry.kind == "answer" and entry.fields.get("by") == OWNER:
        told = f"the owner: {told}"
    about = f"{one_line(entry.feature, 40)}: " if entry.feature else ""
    question = f" (asked: {one_line(entry.fields['question'])})" if "question" in entry.fields else ""
    return f"[{entry.id[:6]}] {about}{one_line(told)}{question}"


def _recent(view: ProjectState) -> Section:
    """The branch's last commits that changed more than the log. The log also tells of dropped commits."""
    rows: list[str] = []
    for snapshot in itertools.islice(checkpoints.main_line(view.head), _MOST_SEARCHED):
        commit, parents = snapshot.commit, snapshot.parents()
        if not (commit and snapshot.initialised) or len(rows) == _RECENT:
            break
        if not (parents and snapshot.same_but_log(parents[0])):
            feature = Message(commit.message).feature()
            about = "" if not feature or feature == NONE or feature in commit.subject else f"{feature}: "
            rows.append(f"{commit.oid[:7]} {one_line(about + commit.subject, 80)}")
    lines = _titled("Recent", rows, "  ")
    # In a project that has just adopted the harness, the hand-over is what earlier sessions wrote by hand.
    if len(rows) < _RECENT:
        written = [line for line in view.free_text.split("\n") if line and line[0] != "#"]
        last = [one_line(line, 160) for line in written[-5:]]
        lines += _titled(f"The end of the free text in {paths.LOG}", last, "  ")
    return Section(8, lines, "harness log", len(rows) == _RECENT)
