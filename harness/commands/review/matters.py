"""Find what needs the owner. All of it follows from HEAD and the log's memory, so a clone finds the same."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from harness.commands.feature_text import criteria_tally
from harness.commands.project_state import ProjectState
from harness.model import entries, record
from harness.model.entries import Entry
from harness.model.plan import NONE, WORDING, Data, differs, reworded
from harness.model.text import clip, one_line, some

UNSETTLED, APPROVAL, PROPOSAL, QUESTION, BLOCKED = "unsettled", "approval", "proposal", "question", "blocked"
TEST_CHANGE, CLAIMED, UNCHALLENGED, UNREVIEWED = "test-change", "claimed", "unchallenged", "unreviewed"
UNCHECKED, GAP, ADDED, DEVIATION, FLAKY = "unchecked", "gap", "added", "deviation", "flaky"


class Kind(NamedTuple):
    """What each decision does. `{}` stands for the features that it acts on."""

    accept: str
    reject: str
    plural: str = ""  # what a group of them is called. A kind without one is never grouped.


_CLEARS, _REOPENS, _NOTES = "clears it", "reopens {}", "tells later sessions your reason"
_ONLY_CLAIMED = Kind("leaves it claimed", _REOPENS, "features are only claimed")
KINDS = {
    UNSETTLED: Kind("keeps its changes", "takes them back"),
    APPROVAL: Kind("approves the phase", "holds it back, and " + _NOTES),
    PROPOSAL: Kind("applies it", "leaves {} as it is"),
    QUESTION: Kind("answers it", "closes it unanswered"),
    BLOCKED: Kind("leaves {} blocked", "unblocks {}", "features are blocked"),
    UNCHECKED: Kind("leaves it unchecked", _NOTES, "success criteria were left unchecked"),
    TEST_CHANGE: Kind("lets the change stand", "reopens {} to put the tests back", "commits changed tests"),
    CLAIMED: _ONLY_CLAIMED,
    UNCHALLENGED: _ONLY_CLAIMED,
    UNREVIEWED: Kind(_CLEARS, _REOPENS, "features got no verdict from the reviewer"),
    GAP: Kind("leaves the code untested", _REOPENS, "features have functions that no test runs"),
    ADDED: Kind("keeps {}", "drops {}", "features were added by someone other than the owner"),
    DEVIATION: Kind(_CLEARS, _NOTES, "deviations from the plan were noted"),
    FLAKY: Kind(_CLEARS, _NOTES, "tests are flaky"),
}
REOPENING = (TEST_CHANGE, CLAIMED, UNCHALLENGED, UNREVIEWED, GAP)
# What a commit did to tests, with the field of its entry that names them.
DEEDS = {"deleted": "removed-tests", "changed": "changed-tests", "weakened": "weakened"}


class Matter(NamedTuple):
    """One thing to decide. Matters of one kind and `cause` may be grouped."""

    kind: str
    id: str
    features: list[str]  # those that a decision acts on
    summary: str
    entry: Entry | None = None
    name: str = ""  # the commit, phase, test or criterion that it is about
    cause: str = ""
    repeats: Sequence[str] = ()  # the ids of later notes that say the same, which one decision ends too


def id_of(*parts: str) -> str:
    return hashlib.blake2s("\0".join(parts).encode(errors="surrogatepass"), digest_size=6).hexdigest()


def find(view: ProjectState) -> list[Matter]:
    """By rank, and within a kind the oldest first."""
    found = [*_unsettled(view), *_approvals(view)]
    for source in (_notes, _criteria, _test_changes, _claims, _doubts, _additions, _flakes):
        found += [matter for matter in source(view) if matter.id not in view.memory.reviews]
    ranks = {kind: rank for rank, kind in enumerate(KINDS)}
    return sorted(found, key=lambda matter: ranks[matter.kind])


def _about(view: ProjectState, id: str, why: str) -> str:
    return f"{clip(view.plan[id].description, 100)}: {why}"


def _unsettled(view: ProjectState) -> Iterator[Matter]:
    for key in dict.fromkeys(finding.key for finding in view.since.findings):
        own = [finding for finding in view.since.findings if finding.key == key]
        features = list(dict.fromkeys(id for finding in own for id in finding.features))
        told = f"Commit {own[0].commit[:7]} skipped the gate: {'; '.join(one.message for one in own)}"
        yield Matter(UNSETTLED, id_of(UNSETTLED, key), features, told, name=own[0].commit)


def _approvals(view: ProjectState) -> Iterator[Matter]:
    """A phase is put to the owner once none of its work can go on. A rejection leaves it waiting."""
    progress = view.progress
    for phase in filter(progress.awaits_approval, view.goals.phases):
        is_finished = not any(progress.is_open(feature.id) for feature in progress.members(phase))
        if (is_finished or view.next is None) and not progress.phase_waits(phase):
            id = id_of(APPROVAL, phase)
            title = " ".join(dict.fromkeys(filter(None, [phase, view.goals.phases[phase].name])))
            told = f"Phase {title} waits for approval"
            if criteria := [one for one in view.criteria if one.phase == phase]:
                told += f". Its criteria: {criteria_tally(criteria)}"
            if earlier := view.memory.reviews.get(id):
                told += f". You held it back: {earlier.body}"
            yield Matter(APPROVAL, id, [], told, earlier, phase)


def _notes(view: ProjectState) -> Iterator[Matter]:
    """These have the id of their entry, which the briefing and the log show too."""
    memory = view.memory
    notes = [(PROPOSAL, e, _proposed(view, e)) for e in memory.proposals.values() if not _is_moot(view, e)]
    notes += [(QUESTION, entry, entry.text) for entry in memory.questions.values()]
    for question, answer in memory.answered.values():
        notes.append((QUESTION, question, f"{one_line(question.text, 120)} An agent answered: {answer.text}"))
    notes += [(BLOCKED, entry, entry.body or entry.subject) for entry in view.progress.blocks.values()]
    notes += [(DEVIATION, entry, entry.text) for entry in memory.deviations]
    # Parallel workers and repeated attempts do not see that something is said already.
    alike: dict[tuple[str | None, ...], list[Matter]] = {}
    for kind, entry, told in notes:
        if entry.id not in memory.reviews:
            gist = (entry.fields.get("values", entry.id),) if kind == PROPOSAL else (entry.text, told)
            matter = Matter(kind, entry.id, [entry.feature] if entry.feature else [], told, entry)
            alike.setdefault((kind, entry.feature, *gist), []).append(matter)
    for first, *later in alike.values():
        yield first._replace(repeats=[one.id for one in later])


def proposed_values(proposal: Entry) -> Data:
    """The keys that it sets. Whatever an entry says, no proposal renames a feature or passes it."""
    try:
        values = json.loads(proposal.fields.get("values", ""))
    except (ValueError, RecursionError):
        return {}
    pairs = values.items() if isinstance(values, dict) else ()
    return {key: value for key, value in pairs if key != "id" and (key != "passes" or value is False)}


def _is_moot(view: ProjectState, proposal: Entry) -> bool:
    if proposal.feature not in view.plan.items:
        return True
    return proposal.fields.get("action") == "drop" and view.plan[proposal.feature].dropped


def _proposed(view: ProjectState, proposal: Entry) -> str:
    values, feature = proposed_values(proposal), view.plan[proposal.feature or ""]
    new, verb = {**feature.data, **values}, "Change"
    if view.plan.is_passing(feature.id) and differs(feature.data, new):
        verb = "Reopen it, and change" if reworded(feature.data, new) else "Keep its proof, and change"
    keys = [key for key in values if key not in (WORDING, "dropped", "passes")]
    if "dropped" in values:
        what = "Drop it" if values["dropped"] else "Restore it"
        what += f", and change its {some(keys)}" if keys else ""
    elif len(keys) == 1 and isinstance(values[keys[0]], str):
        what = f'{verb} its {some(keys)} to "{one_line(values[keys[0]], 100)}"'
    else:
        what = f"{verb} its {some(keys)}"
    return f"{what}: {proposal.body}"


def _criteria(view: ProjectState) -> Iterator[Matter]:
    for one in view.criteria:
        if one.needs_owner:
            yield Matter(UNCHECKED, id_of(UNCHECKED, one.id), [], f"{one.text}: {one.why}", name=one.text)


def _test_changes(view: ProjectState) -> Iterator[Matter]:
    """The feature that made the change answers for it. For a chore, those whose tests it changed do."""
    for entry in sorted(view.memory.test_changes + view.memory.weakenings, key=lambda one: one.time):
        maker = entry.feature or ""
        is_wanted = maker in view.plan.items and not view.plan[maker].dropped
        features = [maker] if is_wanted else [id for id in entry.names("altered") if id != NONE]
        told = what_changed(entry)
        if record.CANNOT_RUN in entry.fields.get("challenge", ""):
            told += ", which could not be challenged again"
        told += f". Reason given: {entry.fields['test-change']}" if "test-change" in entry.fields else ""
        yield Matter(TEST_CHANGE, id_of(TEST_CHANGE, entry.id), features, told, entry)


def what_changed(entry: Entry) -> str:
    """Such as "F002 deleted test_negative of F001". The entries of earlier releases name no tests."""
    deeds = [
        f"{verb} {clip(some([test.partition('::')[2] or test for test in tests], 3), 100)}"
        for verb, field in DEEDS.items()
        if (tests := entry.names(field))
    ]
    owners = [id for id in entry.names("altered") if id != NONE]
    whose = f" of {some(owners, 3)}" if owners else ""
    return f"{entry.feature or 'A chore'} {' and '.join(deeds) or 'changed tests'}{whose}"


def _claims(view: ProjectState) -> Iterator[Matter]:
    """A feature that is reopened and passes again is a new matter, with a new id."""
    unchecked = view.since.unchecked_ids()
    for id in view.plan.passing():
        if not (cause := view.why_claimed(id)):
            continue
        lines, since = view.evidence(id), view.memory.reopened.get(id, "")
        result, told = record.challenge(lines) or "", _about(view, id, cause)
        # An owner who has switched the challenge off knows that no feature with checks has had one.
        is_expected = record.has_checks(lines) and not (result or view.config.challenge or id in unchecked)
        if view.challenge(id) == record.CANNOT_RUN:
            yield Matter(UNCHALLENGED, id_of(UNCHALLENGED, id, since), [id], told, cause=cause)
        elif not is_expected:
            yield Matter(CLAIMED, id_of(CLAIMED, id, since, result), [id], told, cause=cause)


def _doubts(view: ProjectState) -> Iterator[Matter]:
    """Passing features that no reviewer judged, or that have code which no test runs."""
    for id, entry in view.memory.verdicts.items():
        if entry.fields.get("verdict") == entries.MISSING and view.plan.is_passing(id):
            told = " ".join(["it has no verdict.", *entry.body.splitlines()[:1]])
            yield Matter(UNREVIEWED, entry.id, [id], _about(view, id, told), entry)
    for id in view.plan.passing():
        if gaps := view.gaps(id):
            told = some([f"{gap.detail} ({gap.file}:{gap.line})" for gap in gaps], 2)
            seen = (view.memory.reopened.get(id, ""), *sorted(gap.file + gap.detail for gap in gaps))
            yield Matter(GAP, id_of(GAP, id, *seen), [id], told)


def _additions(view: ProjectState) -> Iterator[Matter]:
    for id, entry in view.memory.added.items():
        if id not in view.plan.items or view.plan[id].dropped:
            continue
        cause = f"urgent, {entry.fields['urgent']}" if "urgent" in entry.fields else ""
        if id in view.memory.held:
            cause = "a follow-up, which no session takes until you accept it"
        told = _about(view, id, "added by someone other than the owner" + f" as {cause}" * bool(cause))
        yield Matter(ADDED, id_of(ADDED, id, entry.id), [id], told, entry, cause=cause)


def _flakes(view: ProjectState) -> Iterator[Matter]:
    """A test that flakes again after the owner has seen it is a new matter."""
    memory = view.memory
    for test in filter(memory.restless.__contains__, memory.flaky):
        owners = [id for id, held in view.head.record.items() if id != NONE and record.TEST + test in held]
        id = id_of(FLAKY, test, memory.calmed.get(test, ""))
        told = f"{test} failed and passed on the same files"
        yield Matter(FLAKY, id, owners[-1:], told, memory.flaky[test], test)
