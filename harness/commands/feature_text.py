"""A feature in words: what it asks for, what the owner said of it, and what failed before."""

from __future__ import annotations

import re

from harness.commands.project_state import ProjectState
from harness.model import record
from harness.model.entries import ACCEPT, REJECT, Entry, label_of
from harness.model.gaps import Gap
from harness.model.memory import Memory
from harness.model.plan import PINNED, Feature, strings
from harness.model.settings import MET, UNCHECKED, UNMET, Criterion, Epic
from harness.model.text import NEXT, Toned, one_line, shell_word, some, visible
from harness.results import ContextOutput, FeatureInfo
from harness.rules import progress
from harness.rules.proof import Challenge

MOST = 3
_LENGTH = 400
_AFRESH = [
    "It was edited, so only code that changes from now on is its work: a mend of tests alone is claimed.",
    "  If the code is right, remove it and its tests in a chore, then bring them back with the better test.",
]
_WORK_STANDS = [
    "It was reopened, and its work is still there. If you change code, a test must notice that change.",
    "  If the code is right, change nothing but tests: they are then challenged against the earlier work.",
]


def feature_lines(feature: FeatureInfo) -> list[str]:
    """The feature whole, below its heading."""
    lines = [f"  {number}. {one_line(step)}" for number, step in enumerate(feature.steps, 1)]
    for key in ("tests", PINNED, "verify", "outputs"):
        if values := strings(feature.data.get(key)):
            lines.append(f"  {key}: {one_line(', '.join(values))}")
    lines += _urgency_lines(feature)
    if phase := feature.phase_details:
        about = ": ".join(filter(None, [phase.name, phase.purpose]))
        lines.append("  " + one_line(f"Phase {phase.id} {about}"))
        lines += [f"    succeeds when: {one_line(criterion)}" for criterion in phase.success_criteria]
    return lines + [f"  {gap_line(gap)}" for gap in feature.gaps]


def gap_line(gap: Gap) -> str:
    return one_line(f"gap: {gap.file}:{gap.line}: {gap.detail}")


def criteria_tally(criteria: list[Criterion]) -> str:
    """Such as "2 met, 1 unmet"."""
    states = [one.state for one in criteria]
    return ", ".join(f"{states.count(state)} {state}" for state in (MET, UNMET, UNCHECKED) if state in states)


def criterion_line(criterion: Criterion) -> str:
    return f"{criterion.state}: {criterion.text}" + f" ({one_line(criterion.why, 300)})" * bool(criterion.why)


def criteria_lines(criteria: list[Criterion]) -> list[str]:
    tally = f"Success criteria: {criteria_tally(criteria)}"
    if not any(one.checks or one.needs_owner for one in criteria):
        tally += "; `harness run --examine` checks them"
    unmet = [f"  - {criterion_line(one)}" for one in criteria if one.state == UNMET]
    return [tally, *unmet] if criteria else []


def next_lines(feature: FeatureInfo) -> list[str]:
    label = "In progress" if feature.state == progress.IN_PROGRESS else "Next"
    heading = f"{label}: {one_line(feature.id)} {one_line(feature.description)}"
    return [Toned(heading, NEXT), *feature_lines(feature)]


def labelled(*rows: tuple[str, str]) -> list[str]:
    return [f"{label}: {one_line(value)}" for label, value in rows if value]


def joined(sentences: list[str]) -> str:
    return "; ".join(one.rstrip(". ") for one in sentences)


def epic_lines(epic: Epic | None) -> list[str]:
    if epic is None:
        return []
    return labelled(
        ("Epic", epic.id), ("Why", epic.why), ("Goal", epic.what), ("Success", joined(epic.success))
    )


def _is_urgent(feature: FeatureInfo) -> bool:
    return Feature(feature.id, feature.data).urgent


def _urgency_lines(feature: FeatureInfo) -> list[str]:
    skipped = feature.skipped_approvals
    ahead = f", and ahead of the owner's approval of phase {some(skipped)}" if skipped else ""
    start = f". Begin with `harness start {shell_word(feature.id)}`" * (feature.state == progress.NOT_STARTED)
    return [f"  Urgent: it goes before other work{ahead}{start}"] if _is_urgent(feature) else []


def tells(feature: FeatureInfo, key: str) -> bool:
    """Whether the lines above already give this key of the feature."""
    return (key == "epic" and feature.epic_details is not None) or (key == "urgent" and _is_urgent(feature))


def tags(feature: FeatureInfo) -> str:
    """What follows a feature's text in `list`."""
    epic = f" [{one_line(feature.epic_details.id, 30)}]" if feature.epic_details else ""
    return epic + " (urgent)" * (_is_urgent(feature) and not feature.proof)


def afresh_lines(view: ProjectState, id: str) -> list[str]:
    """How to prove a feature whose code is there already. With no checks, nothing is challenged."""
    if id not in view.memory.reopened or not view.config.challenge:
        return []
    has_checks = view.plan[id].verify or any(map(record.tests_in, view.head.record.values()))
    lines = _WORK_STANDS if id in view.memory.earlier_starts else _AFRESH
    return lines if has_checks else []


def stored_challenge(log: list[Entry], id: str, result: str) -> Challenge:
    """The result on record. Only the log says why a challenge could not run."""
    for entry in reversed(log) if result == record.CANNOT_RUN else ():
        if told := entry.fields.get("challenge"):
            # The entry leaves the id out where it tells of its own feature alone.
            start = "" if id in (entry.feature, *entry.names("passes")) else f"{id} "
            for opening in (f"{id} {result} (", f"{start}{result} ("):
                if found := re.search(rf"(?:^|; ){re.escape(opening)}(.*?)\)(?:$|; )", told):
                    return Challenge(result, found[1])
    return Challenge(result)


def proof_lines(feature: FeatureInfo, ways: list[str], log: list[Entry]) -> list[str]:
    """How a feature passed, and what its challenge showed."""
    lines = [f"Passed by: {one_line('; '.join(ways))}"] if ways and feature.proof else []
    if feature.challenge:
        shown = stored_challenge(log, feature.id, feature.challenge)
        lines.append(f"Challenge: {shown.result}, as {shown.why}")
        lines += [f"  {remedy}"] if (remedy := shown.remedy(feature.id)) else []
    elif feature.why_claimed:
        lines.append(f"Only claimed: {feature.why_claimed}")
    return lines


def remarks(memory: Memory, id: str) -> list[Entry]:
    """Newest first. A decision and the change that it brought about have one reason, which counts once."""
    found: dict[str, Entry] = {}
    for entry in reversed(memory.remarks.get(id, [])):
        if entry.kind == "review" or _reason(entry) not in found:
            found[_reason(entry)] = entry
    return list(found.values())


def failures(memory: Memory, id: str) -> list[Entry]:
    """Newest first, without those whose reasons a remark or the reviewer's verdict gives."""
    logged = memory.failures.get(id, [])
    told = {_reason(entry) for entry in [*remarks(memory, id), *(e for e in logged if e.kind == "verdict")]}
    return [entry for entry in reversed(logged) if entry.kind != "reopen" or _reason(entry) not in told]


def _reason(entry: Entry) -> str:
    return one_line(entry.body or entry.subject)


def decision(entry: Entry) -> str:
    """What a `review` entry decided, and why."""
    verb = "accepted" if entry.fields.get("decision") == ACCEPT else "rejected"
    if (verb, entry.fields.get("about")) == ("rejected", "blocked"):
        return f"unblocked: {entry.body}"
    matter = entry.fields.get("on") or " ".join(entry.names("calms"))
    about = label_of(entry.fields.get("about", "item")) + f' "{one_line(matter, 160)}"' * bool(matter)
    return f"{verb} ({about}): {entry.body}"


def remark_lines(memory: Memory, id: str) -> list[str]:
    lines = []
    for entry in remarks(memory, id)[:MOST]:
        verb = "unblocked" if entry.kind == "unblock" else "edited"
        told = decision(entry) if entry.kind == "review" else f"{verb}: {_reason(entry)}"
        lines.append(f"  - {entry.time[:10]} {one_line(told)}")
        if (entry.fields.get("about"), entry.fields.get("decision")) == ("test-change", REJECT):
            commit = entry.fields.get("commit")
            where = f": `git show {commit}` has the change" if commit else ""
            lines.append(f"    Put those tests back as they were, and make them pass{where}.")
    return ["From the owner:", *lines] if lines else []


def failure_lines(memory: Memory, id: str) -> list[str]:
    lines = []
    for entry in failures(memory, id)[:MOST]:
        told, room = entry.text, _LENGTH
        if entry.kind == "verdict":
            told = f"The reviewer sent it back: {'; '.join((entry.body or told).splitlines())}"
            room = 2 * _LENGTH
        saved = f" (work saved at {entry.fields['saved']})" if "saved" in entry.fields else ""
        lines.append(f"  - {entry.time[:10]} {one_line(told, room)}{saved}")
        if "said" in entry.fields and len(lines) == 1:
            lines.append(f"    Its last words: {one_line(entry.fields['said'])}")
    return ["What failed before:", *lines] if lines else []


def context_lines(found: list[ContextOutput]) -> list[str]:
    lines = []
    for item in found:
        problem = f", which {item.problem}" if item.problem else ""
        lines.append(f"From `{one_line(item.command, 100)}`{problem}:")
        lines += [f"  {line}" for line in item.output.splitlines()]
    return lines


def entry_line(entry: Entry, limit: int = 100) -> str:
    about = f" {one_line(entry.feature, 40)}" if entry.feature else ""
    result = f" [{entry.fields['result'].partition(' (')[0]}]" if "result" in entry.fields else ""
    return visible(
        f"{entry.time[:16].replace('T', ' ')} {entry.kind}{about}: {one_line(entry.subject, limit)}{result}"
    )
