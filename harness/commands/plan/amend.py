"""`harness plan`: the only way to change the list, the config, the goals and the rules.

Each command makes a draft with `prepare`, which checks it, and lands it with `finish`. With `--propose`,
anyone may ask for an edit, which then waits in the log for the owner.
"""

from __future__ import annotations

import json
import os
import re
import secrets
from collections.abc import Iterable

from harness import files
from harness.commands import exam, own_commit
from harness.commands.own_commit import OwnCommit
from harness.commands.plan import epics, states
from harness.commands.project_state import ProjectState, require_idle
from harness.errors import USAGE, HarnessError, usage_error
from harness.gate import locks
from harness.git import worktree
from harness.git.objects import EXECUTABLE, FILE, Item
from harness.git.repo import Repo
from harness.history.changes import account
from harness.model import entries, log_text, message, paths, plan, plan_text
from harness.model.plan import PINNED, Data, Difference, Feature, Plan, reworded
from harness.model.settings import Goals
from harness.model.text import count, one_line, shell_word, some
from harness.results import PlanChanged, Proposed
from harness.rules import ownership
from harness.store import settings, validation
from harness.store.exam import MEANINGS, checks, listed, written_checks
from harness.store.snapshot import Snapshot

_LETTERS = "abcdefghjkmnpqrstuvwxyz"
_MOST_PROPOSED_BYTES = 64 * 1024


def new_ids(existing: Plan, number: int) -> list[str]:
    """The random suffix keeps apart what two branches add."""
    used = [int(found[1]) for id in existing.items if (found := re.match(r"F(\d{1,6})(-|$)", id))]
    start = max([len(existing.items), *used]) + 1
    suffix = secrets.choice(_LETTERS) + "".join(secrets.choice(_LETTERS + "23456789") for _ in range(3))
    return [f"F{position:03d}-{suffix}" for position in range(start, start + number)]


def settled_view(repo: Repo) -> ProjectState:
    require_idle(repo)
    view = ProjectState(repo)
    view.since.require_settled()
    return view


def prepare(head: Snapshot, tree: Snapshot, new: Plan, action: str, subject: str, reason: str) -> OwnCommit:
    """A checked plan change, in which all that is new or reworded fails. `tree` has the list's text."""
    old = head.last_valid_plan() or Plan({})
    new = new.with_passes([id for id, data in new.items.items() if reworded(old.items.get(id), data)], False)
    if not ownership.COMMANDS[f"plan {action}"].owners and set(new.pinned()) - set(old.pinned()):
        problem = f"`{plan.PINNED}` is for the project's owner to set"
        fix = f"leave it out, and {ownership.advise('plan pin', 'ID FILE')}"
        raise HarnessError("owner-only", problem, fix)
    settings.parse(paths.CONFIG, tree.read(paths.CONFIG) or b"")
    goals = Goals(settings.parse(paths.GOALS, tree.read(paths.GOALS) or b""))
    epics.check(head.usable_goals(), goals)
    validation.validate_features(list(new.items.values()), paths.LIST, list(goals.phases))
    tree = tree.with_files({paths.LIST: plan_text.rewrite(tree.read(paths.LIST) or b"", new)})
    change = Difference(old, new)
    feature = change.redefined[0] if len(change.redefined) == 1 else None
    body = "" if reason in subject and action != "edit" else reason
    tree = tree.without_proof(change.turned_false)
    draft = OwnCommit(head, tree, "plan", feature, f"{subject}\n\n{body}", {"action": action})
    draft.trailers = [(message.PLAN_CHANGE, reason)]
    return draft


def signed(draft: OwnCommit, as_owner: bool) -> OwnCommit:
    """Anyone may add features, so the entry says who did. The owner reviews what others added."""
    draft.fields["by"] = entries.OWNER if as_owner else entries.OTHER
    return draft


def finish(draft: OwnCommit) -> PlanChanged:
    return _result(draft.land().certify(), [])


def _result(draft: OwnCommit, remarks: list[str]) -> PlanChanged:
    remarks += epics.remarks_on_new(draft.head.usable_goals(), draft.tree.goals)
    if how := draft.fields.get("urgent"):
        remarks.append(f"It is urgent, so it goes {how}. The log tells the owner that.")
    changed, reopened = draft.accounts["changes"], draft.accounts["reopens"]
    return PlanChanged(**vars(draft.recorded()), features=changed, reopened=reopened, remarks=remarks)


def _resolved(current: Plan, values: Data) -> Data:
    if not values.get("depends_on"):
        return values
    return {**values, "depends_on": [current.require(name).id for name in plan.strings(values["depends_on"])]}


def add(
    repo: Repo, description: str, values: Data, reason: str | None, as_owner: bool = False
) -> PlanChanged:
    with locks.gate(repo):
        view = settled_view(repo)
        id = new_ids(view.plan, 1)[0]
        data = {
            "id": id,
            "description": description.strip(),
            "steps": [],
            **{key: value for key, value in _resolved(view.plan, values).items() if value is not None},
            "passes": False,
        }
        told = one_line(description, 100)
        subject = f"Plan: add {id}, {told}"
        new = view.plan.with_items({id: epics.placed(view.goals, data, values)})
        draft = prepare(view.head, epics.declaring(view.head, values), new, "add", subject, reason or told)
        if new[id].urgent:
            skipped = view.progress.skipped_approvals(new[id])
            ahead_of = f"the approval of phase {some(skipped, 10)}" if skipped else "other work"
            draft.fields["urgent"] = f"ahead of {ahead_of}"
        return finish(signed(draft, as_owner))


def edited(view: ProjectState, feature: Feature, values: Data) -> Data:
    """The feature with these values. A value of None removes its key."""
    merged = {**feature.data, **values}
    data = {key: value for key, value in merged.items() if value is not None or key not in values}
    if mark := data.get(plan.WORDING):
        # It goes first, so that the line of `passes` stays as it is, and a host can merge a flip with it.
        data = {key: data[key] for key in ("id",) if key in data} | {plan.WORDING: mark} | data
    return epics.placed(view.goals, data, values)


def _as_wording(feature: Feature, values: Data) -> Data:
    """The values, with the mark that lets the feature keep its proof."""
    new = {**feature.data, **values}
    if others := [key for key in (*plan.CHECKS, "dropped") if plan.differs(feature.data, new, (key,))]:
        problem = f"`--wording` keeps the proof, so it cannot change {some(others)}"
        raise usage_error(problem, "make that change by itself, without `--wording`")
    is_new = plan.differs(feature.data, new, plan.WORDS)
    return {**values, plan.WORDING: plan.wording(feature.data, new)} if is_new else values


def edit_draft(view: ProjectState, edits: list[tuple[str, Data]], reason: str) -> OwnCommit | None:
    """One commit that sets these values on these features. None where the plan is like that already."""
    tree, new = view.head, view.plan
    for id, values in edits:
        new = new.with_items({id: edited(view, new[id], _resolved(new, values))})
        tree = epics.declaring(tree, values)
    change = Difference(view.plan, new)
    if not (ids := change.redefined or change.flips):
        return None
    action = "drop" if all(new[id].dropped and not view.plan[id].dropped for id in ids) else "edit"
    is_wording = all(plan.differs(view.plan.items[id], new.items[id], (plan.WORDING,)) for id in ids)
    subject = f"Plan: {'reword' if is_wording else action} {one_line(some(ids, 3), 80)}"
    return prepare(view.head, tree, new, action, subject, reason)


def _one_edit(
    view: ProjectState, name: str, values: Data, reason: str, wording: bool
) -> tuple[Data, OwnCommit]:
    """The values as they are to be set, and the commit that sets them."""
    feature, values = view.plan.require(name), _resolved(view.plan, values)
    values = _as_wording(feature, values) if wording else values
    if draft := edit_draft(view, [(feature.id, values)], reason):
        return values, draft
    fix = "give new values, such as `--description TEXT`"
    raise HarnessError("no-change", f"{one_line(feature.id, 80)} is like that already", fix, USAGE)


def edit(repo: Repo, name: str, values: Data, reason: str, wording: bool = False) -> PlanChanged:
    with locks.gate(repo):
        return finish(_one_edit(settled_view(repo), name, values, reason, wording)[1])


def propose(repo: Repo, name: str, values: Data, reason: str, wording: bool = False) -> Proposed:
    """A proposal is checked as the edit itself would be. One that is open already is not made twice."""
    with locks.gate(repo):
        view = settled_view(repo)
        values, draft = _one_edit(view, name, values, reason, wording)
        id, action = view.plan.require(name).id, draft.fields["action"]
        # A field is one line with single spaces, and JSON's escapes carry all else through it.
        written = json.dumps(values, sort_keys=True).replace("  ", " \\u0020")
        if len(written) + len(reason) > _MOST_PROPOSED_BYTES:
            problem = f"the proposal is larger than {_MOST_PROPOSED_BYTES >> 10} KiB"
            raise usage_error(problem, "shorten it, or put the details in a file")
        if twin := _open_proposal(view, id, written):
            told = f"this is proposed already, as {twin[:6]}"
            return Proposed(view.head.oid, view.green, id, told, [], [], [], [], twin)
        text = f"Propose to {action} {one_line(id, 80)}\n\n{reason}"
        commit = OwnCommit(view.head, view.head, "proposal", id, text, {"action": action, "values": written})
        recorded, made = commit.land().recorded(), _open_proposal(ProjectState(repo), id, written)
        remark = f"Nothing changes yet: {ownership.advise('review --accept', made[:6])}."
        return Proposed(**vars(recorded), features=[], reopened=[], remarks=[remark], id=made)


def _open_proposal(view: ProjectState, id: str, written: str) -> str:
    own = (entry for entry in view.memory.proposals.values() if entry.feature == id)
    return next((entry.id for entry in own if entry.fields.get("values") == written), "")


def _edited_by_hand(view: ProjectState) -> dict[str, bytes]:
    found = {}
    for path in (*paths.PLAN, *(path for path in paths.REQUIRED if not view.head.blob_id(path))):
        data = files.read(view.repo.path(path))
        if data is None and view.head.blob_id(path) and path not in view.dirty:
            continue  # outside a sparse checkout
        if data is None:
            source = "HEAD" if view.head.blob_id(path) else (view.since.trusted or "REV")[:10]
            fix = f"restore it with `git checkout {source} -- {path}`"
            raise HarnessError("protected-file", f"{path} is missing", fix)
        found[path] = data
    return own_commit.as_stored(view.head, found)


def with_working_files(tree: Snapshot, names: Iterable[str], folder: Repo) -> Snapshot:
    """The tree with these files as the folder has them, and without those that it lacks."""
    items = dict[str, Item | None].fromkeys(names)
    found = {path: data for path in items if (data := files.read(folder.path(path))) is not None}
    for path, data in own_commit.as_stored(tree, found).items():
        mode = EXECUTABLE if os.access(folder.path(path), os.X_OK) else FILE
        items[path] = mode, tree.repo.objects.put("blob", data)
    return tree.edited(items)


def _is_optional(path: str) -> bool:
    """Whether it is one of the owner's files that a project need not have."""
    return path == paths.INCLUDE or (path.startswith(f"{paths.EXAM}/") and not paths.is_cache(path))


def _log_edits(head: Snapshot, changed: list[str]) -> dict[str, bytes]:
    """The working log and entry files that have lost committed text. One that is deleted is no edit."""
    edits = {}
    for path in filter(paths.is_log, changed):
        old, working = head.read(path), files.read(head.repo.path(path))
        if old is not None and working is not None and (lost := log_text.surplus(old, working)).strip():
            edits[path] = entries.mended(
                own_commit.as_stored(head, {path: working})[path], entries.ids_in(lost)
            )
    return edits


def _keeping_every_feature(view: ProjectState, new: Plan) -> Plan:
    """A removal by hand is an error. One that is committed already becomes a drop."""
    if removed := [id for id in view.plan.items if id not in new.items]:
        fix = f"put it back, and use {ownership.quote('plan drop', f'{shell_word(removed[0])} --reason R')}"
        problem = f"{some(removed)} is removed from {paths.LIST}, but features are only ever dropped"
        raise HarnessError("list-changed", problem, fix)
    trusted = Snapshot.of(view.repo, view.since.trusted).last_valid_plan() or Plan({})
    flagged = {id for finding in view.since.findings for id in finding.features}
    lost = {
        id: data
        for id, data in trusted.items.items()
        if id in flagged and id not in new.items and "id" in data
    }
    return new.with_items({id: {**data, "passes": False, "dropped": True} for id, data in lost.items()})


def _unproven(view: ProjectState, new: Plan) -> list[str]:
    """The features that may not pass in a list that was edited by hand."""
    flipped = Difference(view.plan, new).turned_true
    ungated = [id for id in view.since.unchecked_ids() if id in new.items]
    # Only `plan edit --wording` keeps a proof, whatever a hand has written into the list.
    changed = [id for id, data in new.items.items() if plan.differs(view.plan.items.get(id), data)]
    return flipped + ungated + changed


def commit(repo: Repo, reason: str) -> PlanChanged:
    """Take the owner's hand edits, and accept what was committed outside the gate."""
    with states.holding(repo) as view:
        changed = worktree.Survey(repo).changes().beyond_head
        head, required = view.head, _edited_by_hand(view)
        optional = [path for path in changed if _is_optional(path)]
        log_edits = _log_edits(head, changed)
        tree = with_working_files(head.with_files(required | log_edits), optional, repo)
        if tree is head and not view.since.keys():
            fix = f"edit {some([paths.LIST, *paths.OWNERS])} first"
            raise HarnessError("no-change", "the plan has no edits, and nothing is unsettled", fix)
        _require_criteria(tree, optional)
        new = _keeping_every_feature(view, plan.parse(tree.read(paths.LIST) or b""))
        new = new.with_passes(_unproven(view, new), False)
        draft = prepare(head, tree, new, "commit", f"Plan: {one_line(reason, 66)}", reason)
        draft.adopted = {path: tree.blob_id(path) or "" for path in (*required, *optional)}
        if log_edits:
            draft.stored = head.with_files(log_edits)
            draft.accounts["files"].append(paths.LOG)
            for path in log_edits:
                draft.adopted[path] = repo.objects.put("blob", files.read(repo.path(path)) or b"")
        if view.since.keys():
            _settle(draft, view)
        draft.land().certify()
        outcomes = _examine(draft) if tree.item(paths.EXAM) != head.item(paths.EXAM) else {}
        return _result(
            draft, [f"{path}: {MEANINGS[outcomes[path]]}" for path in optional if path in outcomes]
        )


def _examine(draft: OwnCommit) -> dict[str, str]:
    """Run the exam's checks on the landed commit, and replace it with one that has their results."""
    view = ProjectState(draft.repo)
    if outcomes := exam.results(view, view.head, checks(view.head)):
        states.carrying(draft, [entries.new("exam", None, *exam.account(view.head, outcomes))]).land()
    return outcomes


def _require_criteria(tree: Snapshot, changed: list[str]) -> None:
    """A check that rests on no criterion would never run."""
    criteria = listed(tree.goals) if changed else []
    for check in written_checks(tree):
        if check.path in changed and not any(map(check.rests_on, criteria)):
            line = f"# criterion: {criteria[0].text if criteria else 'TEXT'}"
            fix = f"give it a line such as `{line}`, in the words of one under `success` in {paths.GOALS}"
            raise HarnessError("plan-invalid", f"{check.path} names no success criterion of the goals", fix)


def _settle(draft: OwnCommit, view: ProjectState) -> None:
    """The entry names what is accepted, so that it survives a revert and a squash."""
    trusted = Snapshot.of(view.repo, view.since.trusted)
    for field, names in account(trusted, draft.tree).items():
        if field != "passes":
            draft.accounts[field] = list(dict.fromkeys(draft.accounts[field] + names))
    draft.fields["settles"] = view.since.keys()
    draft.fields["accepts"] = count(len(view.since.keys()), "ungated commit")


def _relative(repo: Repo, name: str) -> str:
    path = os.path.relpath(os.path.realpath(name), os.path.realpath(repo.root))
    if not os.path.isfile(name) or path.split(os.sep)[0] in ("..", ".git"):
        problem, fix = "is no file of this repository", "name each test file by its path"
    elif path in (*paths.REQUIRED, *paths.OWNERS) or path.startswith(f"{paths.FOLDER}/"):
        problem, fix = "is one of the harness's own files", "name a test file"
    elif worktree.ignored(repo, [path]):
        problem, fix = "is ignored by Git", "take it out of .gitignore, so that every clone has it"
    else:
        return path
    raise HarnessError("no-file", f"{one_line(name, 200)} {problem}", fix, USAGE)


def pin(repo: Repo, name: str, given: list[str], reason: str) -> PlanChanged:
    with locks.gate(repo):
        view = settled_view(repo)
        feature, names = view.plan.require(name), [_relative(repo, path) for path in given]
        tree = with_working_files(view.head, names, repo)
        pinned = list(dict.fromkeys([*feature.listed(PINNED), *names]))
        if tree is view.head and pinned == feature.listed(PINNED):
            raise HarnessError(
                "no-change", f"{some(names)} is pinned as it is already", "edit it first", USAGE
            )
        # A feature that passed the old version has yet to pass this one.
        changed = {path for path in names if tree.item(path) != view.head.item(path)}
        stale = [id for id in view.plan.passing() if changed.intersection(view.plan[id].listed(PINNED))]
        new = view.plan.with_items({feature.id: {**feature.data, PINNED: pinned}}).with_passes(stale, False)
        subject = f"Plan: pin {some(names, 2)} for {one_line(feature.id, 80)}"
        commit = prepare(view.head, tree, new, "pin", subject, reason or subject.removeprefix("Plan: "))
        commit.feature, commit.adopted = feature.id, {path: tree.blob_id(path) or "" for path in names}
        return finish(commit)
