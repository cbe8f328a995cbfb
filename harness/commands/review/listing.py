"""The review in words: the ranked list, and one item whole with its diff."""

from __future__ import annotations

import difflib
import json
from collections.abc import Iterator

from harness.commands.feature_text import criterion_line, gap_line, proof_lines
from harness.commands.project_state import ProjectState
from harness.commands.review import matters
from harness.commands.review.matters import Matter
from harness.errors import USAGE, HarnessError
from harness.history import work
from harness.model import entries, paths, record
from harness.model.entries import Entry, label_of
from harness.model.plan import Data, Feature
from harness.model.text import clip, count, one_line, shell_word, some, visible
from harness.results import Review, ReviewItem
from harness.rules import ownership
from harness.store import exam
from harness.store.snapshot import Snapshot

_MOST_APART = 5  # more like matters than this make a group
_SUMMARY = 240
_SHOWN_ID = 6
_MOST_DIFF_BYTES, _MOST_COMMITS = 100_000, 10
_ANSWERED = matters.Kind("keeps that answer, unless you give your own as a reason", "withdraws it")


def review(view: ProjectState, names: list[str], grouped: bool) -> Review:
    """The list, or else the named items whole."""
    if names:
        found = [whole(view, item_of(view, id, own), own) for id, own in named(view, names).items()]
    else:
        found = items(view, grouped)
    return Review(found, sum(item.size for item in found))


def groups(view: ProjectState) -> dict[str, list[Matter]]:
    """The matters behind each line of the list, by the line's id."""
    alike: dict[tuple[str, str], list[Matter]] = {}
    for matter in matters.find(view):
        alike.setdefault((matter.kind, matter.cause), []).append(matter)
    found: dict[str, list[Matter]] = {}
    for (kind, _), members in alike.items():
        if len(members) > _MOST_APART and matters.KINDS[kind].plural:
            # The id changes with the members, so that the owner never accepts what they have not seen.
            found[matters.id_of(*sorted(matter.id for matter in members))] = members
        else:
            found |= {matter.id: [matter] for matter in members}
    return found


def items(view: ProjectState, grouped: bool = True) -> list[ReviewItem]:
    """What needs the owner, the most urgent first."""
    lines = groups(view) if grouped else {matter.id: [matter] for matter in matters.find(view)}
    return list(worded(view, lines))


def worded(view: ProjectState, lines: dict[str, list[Matter]]) -> Iterator[ReviewItem]:
    starts = [id[:_SHOWN_ID] for id in {*lines, *(one.id for members in lines.values() for one in members)}]
    is_short_enough = len(set(starts)) == len(starts)
    return (
        item_of(view, id, members, _SHOWN_ID if is_short_enough else None) for id, members in lines.items()
    )


def item_of(view: ProjectState, id: str, members: list[Matter], id_length: int | None = None) -> ReviewItem:
    first, shown_id = members[0], id[:id_length]
    features = list(dict.fromkeys(feature for matter in members for feature in matter.features))
    kind = _ANSWERED if first.id in view.memory.answered else matters.KINDS[first.kind]
    if first.kind == matters.TEST_CHANGE and not any(map(view.plan.is_passing, features)):
        kind = kind._replace(reject="asks for the tests back")
    command = f"harness review --accept {shown_id}" + " --reason ANSWER" * (first.id in view.memory.questions)
    reject_command = f"harness review --reject {shown_id} --reason R"
    if first.kind == matters.UNSETTLED:
        command, reject_command = "harness plan commit --reason R", "harness revert"
    summary = first.summary
    if members[1:]:
        names = [matter.name for matter in members if matter.name] or features
        summary = f"{len(members)} {kind.plural}" + f" (each: {first.cause})" * bool(first.cause)
        summary += f": {some(names, 3)}" * bool(names)
    return ReviewItem(
        id=id,
        kind=first.kind,
        feature=features[0] if features and len(members) == 1 else None,
        summary=one_line(summary, _SUMMARY),
        command=command,
        features=features,
        size=len(members),
        reject_command=reject_command,
        accepting=kind.accept.format(some(features, 3)),
        rejecting=kind.reject.format(some(features, 3)),
    )


def named(view: ProjectState, names: list[str]) -> dict[str, list[Matter]]:
    """What the names mean, by id. Each is a kind, or the start of the id of an item or a group's member."""
    lines = groups(view)
    known = {matter.id: [matter] for members in lines.values() for matter in members} | lines
    found: dict[str, list[Matter]] = {}
    for name in names:
        start = name.strip().strip("[]").lower()
        if start in matters.KINDS:
            ids = [
                id for id, members in lines.items() if start in (members[0].kind, label_of(members[0].kind))
            ]
        else:
            ids = [start] if start in known else [id for id in known if start and id.startswith(start)]
            if len(ids) > 1:
                problem = f"{one_line(name, 40)!r} is the start of {len(ids)} items' ids"
                raise HarnessError("unknown-item", problem, f"name one of them: {some(ids)}", USAGE)
        if not ids:
            problem = f"{one_line(name, 40)!r} names no item that needs review"
            fix = "`harness review` shows the ids. An item leaves the list once it is dealt with"
            raise HarnessError("unknown-item", problem, fix, USAGE)
        found |= {id: known[id] for id in ids}
    return found


def whole(view: ProjectState, item: ReviewItem, members: list[Matter]) -> ReviewItem:
    """The item with its `text` and its `diff`."""
    if len(members) > 1:
        text = [
            one_line(" ".join([one.id, *one.features[:1], one.summary]), _SUMMARY) for one in members[::-1]
        ]
        newest = [m.entry for m in members[-_MOST_COMMITS:] if m.entry and m.kind == matters.TEST_CHANGE]
        return item.replace(text=text, diff=_of_entries(view, newest[::-1]))
    text = [visible(line) for part in _text(view, members[0]) for line in part.split("\n")]
    return item.replace(text=text or [item.summary], diff=_diff(view, members[0]))


def _text(view: ProjectState, matter: Matter) -> Iterator[str]:
    kind, entry = matter.kind, matter.entry
    if kind == matters.UNSETTLED:
        yield from (f"{one.code}: {one.message}" for one in view.since.findings if one.commit == matter.name)
        return
    if kind == matters.APPROVAL:
        yield from _phase(view, matter.name)
        return
    if entry:
        yield f"{entry.time[:16].replace('T', ' ')} {entry.kind}: {entry.text}"
    if entry and kind == matters.TEST_CHANGE:
        for verb, field in matters.DEEDS.items():
            yield from (f"{verb.capitalize()}: {test}" for test in entry.names(field))
        for key in filter(entry.fields.get, ("test-change", "challenge")):
            yield f"{key.title()}: {entry.fields[key]}"
    if matter.id in view.memory.answered:
        yield f"An agent answered: {view.memory.answered[matter.id][1].text}"
    for feature in [view.plan[id] for id in matter.features if id in view.plan.items][:_MOST_APART]:
        yield _heading(view, feature)
        yield from (f"  {number}. {one_line(step)}" for number, step in enumerate(feature.listed("steps"), 1))
        if kind in matters.REOPENING:
            yield from _proof(view, feature.id)
        if kind == matters.BLOCKED:
            yield from _obstacles(view, feature)


def _heading(view: ProjectState, feature: Feature, limit: int = 0) -> str:
    state = view.standing(feature) or view.progress.state(feature)
    return f"{one_line(feature.id)} ({state}): {one_line(feature.description, limit)}"


def _phase(view: ProjectState, id: str) -> Iterator[str]:
    phase = view.goals.phases[id]
    yield one_line(f"Phase {id} " + ": ".join(filter(None, [phase.name, phase.purpose])))
    for criterion in view.criteria:
        if criterion.phase == id:
            yield f"  {criterion_line(criterion)}"
            yield from (f"    checked by {path}" for path in criterion.checks)
    yield from (f"  {_heading(view, feature, 200)}" for feature in view.progress.members(id))


def _obstacles(view: ProjectState, feature: Feature) -> Iterator[str]:
    """The last attempts, and the exam's check where the builder disputes one."""
    for one in view.memory.failures.get(feature.id, [])[-3:]:
        yield f"  failed: {one_line(one.text, 400)}"
        if "said" in one.fields:
            yield f"    its last words: {one.fields['said']}"
    behind = exam.behind(view.head, feature.verify)
    for path, data in behind.items():
        text = "(not text)" if b"\0" in data else clip(data.decode(errors="replace"), _MOST_DIFF_BYTES)
        yield from [f"The exam's {path}:", *(f"  {line}" for line in text.splitlines())]
    if behind:
        mend, drop = ownership.quote("plan commit", "--reason R"), f"{shell_word(feature.id)} --reason R"
        yield f"If the check is wrong, edit it and run {mend} before you unblock the feature."
        yield f"{ownership.quote('plan drop', drop)} withdraws the check."


def _proof(view: ProjectState, id: str) -> list[str]:
    held, feature = view.evidence(id), view.describe(view.plan[id])
    lines = proof_lines(feature, record.ways(held), view.entries)
    if tests := sorted(record.tests_in(held)):
        lines.append(f"Tests: {some(tests, 10)}")
    return [f"  {line}" for line in (*lines, *map(gap_line, feature.gaps))]


def _diff(view: ProjectState, matter: Matter) -> str:
    kind, entry = matter.kind, matter.entry
    if kind == matters.UNSETTLED:
        return _of_commits([Snapshot.of(view.repo, matter.name)], with_plan=True)
    if entry and kind in (matters.TEST_CHANGE, matters.DEVIATION):
        return _of_entries(view, [entry])
    if kind in (matters.APPROVAL, matters.QUESTION, matters.UNCHECKED, matters.FLAKY):
        return ""
    feature = view.plan[matter.features[0]]
    if entry and kind == matters.PROPOSAL:
        from harness.commands.plan import amend  # It loads jsonschema, which the list does not need.

        return _of_feature(feature.data, amend.edited(view, feature, matters.proposed_values(entry)))
    if kind == matters.ADDED:
        return _of_feature(None, feature.data)
    return _of_entries(view, _work(view, feature.id)[::-1])


def _work(view: ProjectState, id: str) -> list[Entry]:
    """The entries of the feature's commits. Those from before it was reopened built it too."""
    judged = (entry for entry in view.entries if entry.kind in entries.JUDGED and entry.kind != "merge")
    return [entry for entry in judged if entry.feature == id or id in entry.names("passes")]


def _of_feature(old: Data | None, new: Data) -> str:
    sides = [
        json.dumps(data, indent=2, ensure_ascii=False).split("\n") if data else [] for data in (old, new)
    ]
    lines = difflib.unified_diff(sides[0], sides[1], f"a/{paths.LIST}", f"b/{paths.LIST}", n=50, lineterm="")
    return visible("".join(f"{line}\n" for line in lines))


def _of_entries(view: ProjectState, newest_first: list[Entry]) -> str:
    found = (work.commit_of(view.head, entry.id) for entry in newest_first[:_MOST_COMMITS])
    text = _of_commits(list({commit.oid: commit for commit in found if commit}.values()))
    if (older := len(newest_first) - _MOST_COMMITS) > 0:
        text += f"… and {count(older, 'older commit')}\n"
    return text


def _of_commits(commits: list[Snapshot], with_plan: bool = False) -> str:
    """The commits share the room equally, and one that is cut says where the rest is."""
    parts = []
    for commit in commits:
        assert commit.commit
        patch = visible("".join(work.patch(commit, with_plan)))
        shown = clip(patch, _MOST_DIFF_BYTES // len(commits))
        if shown != patch:
            shown += f"\n… more: `git show {commit.oid[:10]}`\n"
        if shown:
            parts.append(f"commit {commit.oid[:10]} {one_line(commit.commit.subject, 100)}\n{shown}")
    return "".join(parts)
