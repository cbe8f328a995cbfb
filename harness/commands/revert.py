"""`harness revert` returns to a checkpoint, and `undo` comes back. Each saves all, and adds a commit."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Collection
from contextlib import closing

from harness.commands import rescue, switching
from harness.commands.own_commit import OwnCommit
from harness.commands.project_state import ProjectState, require_idle
from harness.commands.rescue import Rescue, WorkState
from harness.errors import HarnessError
from harness.gate import locks, repair
from harness.git import graph
from harness.git.repo import Repo
from harness.history import checkpoints, past_commit
from harness.history.past_commit import PastCommit
from harness.model import entries, log_text, paths
from harness.model.entries import Entry, Fields
from harness.model.plan import NONE, Data, Plan, reworded
from harness.model.text import one_line, shell_word
from harness.results import Reverted, Undone
from harness.store.snapshot import Snapshot

_PICK = "pick one from `harness checkpoints`"


def _holds_work(past: PastCommit) -> bool:
    own = [entry.kind for entry in past.entries if entry.kind not in entries.LOG_ONLY]
    return past.ungated or any(kind not in ("plan", "reopen") for kind in own)


def _require_own_red_work(commits: list[PastCommit], target: Snapshot) -> None:
    """Without `--to`, a revert gives up nothing that someone else made, or that was good once."""
    me = target.repo.text("var", "GIT_AUTHOR_IDENT").partition("<")[2].partition(">")[0].lower()
    for past in filter(_holds_work, reversed(commits)):
        name, address, _ = past.commit.identity("author")
        if past.passed_gate and (checkpoints.seals(past.snapshot) or not past.ungated):
            why = "passed the gate before a rebase, squash or merge"
        elif address.lower() != me:
            why = f"is by {one_line(name, 60)}"
        else:
            continue
        raise HarnessError(
            "would-abandon",
            f"the revert would abandon {past.commit.oid[:7]} ({one_line(past.commit.subject, 60)}), which"
            f" {why}",
            f"`harness revert --to {_first_with(past, commits[-1])[:10]}` keeps it, and gives up only what"
            " came later; `harness verify` makes HEAD a checkpoint if it passes; to go back anyway,"
            f" `harness revert --to {target.oid[:10]}`",
        )


def _first_with(kept: PastCommit, tip: PastCommit) -> str:
    """The oldest commit on the tip's first-parent line that holds the `kept` one."""
    objects, oid = tip.snapshot.repo.objects, kept.commit.oid
    line = (commit.oid for commit in graph.first_parents(objects, tip.commit.oid))
    return list(itertools.takewhile(lambda one: graph.is_ancestor(objects, oid, one), line))[-1]


def with_plan_changes(
    target: Snapshot, commits: list[PastCommit], takes_back: Callable[[Entry], bool]
) -> Snapshot:
    """The target's tree with the recorded plan changes and reopenings that came after it."""
    undone = {
        entry.fields.get("reverts") for past in commits for entry in past.entries if not takes_back(entry)
    }
    tree, plan = target, target.plan
    spoilt: set[str] = set()  # features whose later versions hold a change that is taken back
    for past in commits:
        source = past.snapshot.last_valid_plan()
        if source is None or past.commit.oid in undone:
            continue
        for entry in past.entries:
            if entry.kind in ("plan", "reopen") and takes_back(entry):
                spoilt.update(entry.names("changes"))
            elif entry.kind in ("plan", "reopen"):
                plan = _replay(plan, entry, source, _versions_before(past, spoilt))
                tree = _with_files(tree, past, entry)
    return tree.with_plan(plan)


def with_change(target: Snapshot, past: PastCommit, entry: Entry) -> Snapshot:
    """The target's tree with this one change, and with nothing that came before it."""
    before = _versions_before(past, entry.names("changes"))
    plan = _replay(target.plan, entry, past.snapshot.plan, before)
    return _with_files(target, past, entry).with_plan(plan)


def _with_files(tree: Snapshot, past: PastCommit, entry: Entry) -> Snapshot:
    names = [path for path in entry.names("files") if path not in (paths.LIST, paths.LOG)]
    items = {path: past.snapshot.item(path) for path in names}
    deletable = (paths.INCLUDE, f"{paths.EXAM}/")
    return tree.edited({path: item for path, item in items.items() if item or path.startswith(deletable)})


def _versions_before(past: PastCommit, ids: Collection[str]) -> dict[str, Data]:
    plan = past.parents[0].last_valid_plan() if ids and past.parents else None
    return {id: plan.items[id] for id in ids if id in plan.items} if plan else {}


def _with_keys_changed(data: Data, old: Data, new: Data) -> Data:
    changed = [key for key in {**old, **new} if old.get(key) != new.get(key)]
    merged = {**data, **{key: new.get(key) for key in changed}}
    return {key: value for key, value in merged.items() if key in new or key not in changed}


def _replay(plan: Plan, entry: Entry, source: Plan, before: dict[str, Data]) -> Plan:
    """A feature that `before` has gets only the keys that changed since. Any other is taken whole."""
    changed = {}
    for id in entry.names("changes"):
        if data := source.items.get(id):
            if id in before and id in plan.items:
                data = _with_keys_changed(plan.items[id], before[id], data)
            changed[id] = {**data, "passes": not reworded(plan.items.get(id), data) and plan[id].passes}
    plan = plan.with_items(changed)
    plan = plan.with_passes([id for id in entry.names("reopens") if id in plan.items], False)
    if paths.LIST in entry.names("files"):
        reordered = {id: plan.items[id] for id in source.items if id in plan.items}
        plan = Plan(reordered | plan.items, source.wrapper)
    return plan


def _target(view: ProjectState, to: str | None) -> Snapshot:
    oid = view.repo.revision(to) if to else view.since.trusted
    target = Snapshot.of(view.repo, oid)
    if not oid or not target.initialised or not graph.is_ancestor(view.repo.objects, oid, view.head.oid):
        problem = (
            f"{to} is no commit of this branch under the harness" if to else "this clone has no checkpoint"
        )
        raise HarnessError("no-checkpoint", problem, f"{_PICK}; in a shallow clone, `git fetch --unshallow`")
    if past_commit.since_checkpoint(target).findings:
        raise HarnessError("unsettled", f"{to} has unsettled changes itself", _PICK)
    return target


def _vouched(target: Snapshot, tree: Snapshot) -> Snapshot:
    """A target that is not green may have features that turned true outside the gate."""
    unchecked = past_commit.since_checkpoint(target).unchecked_ids()
    return tree.with_plan(tree.plan.with_passes(list(filter(tree.plan.is_passing, unchecked)), False))


def _repeated(state: WorkState, tree: Snapshot) -> str:
    """The earlier revert that this one only repeats, whose work stays what `undo` restores."""
    if set(state.changed) - {paths.LOG} or tree.digest != state.head.digest:
        return ""
    last = rescue.latest(state.repo, ("revert", "undo"))
    return last.origin.ref if last and last.fact("Result") == tree.digest else ""


def _blamed(view: ProjectState, commits: list[PastCommit]) -> str | None:
    """The feature whose attempt has failed. Work that was never committed is taken to be on the next one."""
    work = [past for past in commits if _holds_work(past)]
    named = [past.feature for past in work if past.feature not in (None, NONE)]
    if named or (work and all(past.feature == NONE for past in work)):
        return named[-1] if named else None
    return view.started or (view.next.id if view.next else None)


def _outlook(state: WorkState, target: Snapshot, commits: list[PastCommit], to: str | None) -> Reverted:
    """What a revert would give up, which is all that a dry run gives."""
    ids = [past.commit.oid for past in commits]
    files = [path for path in state.changed if not paths.is_log(path)]
    subjects = {oid: state.repo.objects.commit(oid).subject for oid in (target.oid, *ids)}
    remarks = switching.left_alone(state)
    if not checkpoints.is_green(target):
        which = "That commit" if to else "There is no checkpoint yet. This is the `init` commit, which"
        remarks.append(f"{which} was not tested green.")
    return Reverted(target.oid, ids, files, True, remarks, subjects)


def _message(result: Reverted, reason: str) -> str:
    listed = [f"- {oid[:7]} {one_line(result.subjects[oid], 72)}" for oid in result.abandoned[-10:]]
    return "\n".join([f"Revert to {result.target[:7]}: {one_line(reason, 300)}", "", *listed])


def _surviving_log(state: WorkState, target: Snapshot, kept: list[Entry]) -> bytes:
    """Every line that any side has. What the owner has taken out of the log since the target stays out."""
    oldest = b"" if any(entry.edits_log for entry in kept) else target.log
    return switching.whole_log(oldest, state.head.log, state.index.log, state.work.log)


def _way_back(view: ProjectState, reason: str) -> list[str]:
    """A wrong path can be green at every step. This offers the commit where its feature began."""
    feature, start = None, None
    for snapshot in itertools.takewhile(lambda one: one.initialised, checkpoints.main_line(view.head)):
        past = PastCommit(snapshot, snapshot.parents())
        if not _holds_work(past):
            continue
        is_own_work = all(entry.kind in ("commit", *entries.LOG_ONLY) for entry in past.entries)
        if not is_own_work or past.feature in (None, NONE) or feature not in (None, past.feature):
            break
        feature, start = past.feature, past.parents[0]
    if not (feature and start):
        return ["To go further back, pick one of `harness checkpoints` for `--to`."]
    command = f"harness revert --to {start.oid[:10]} --reason {shell_word(reason) if reason else 'R'}"
    return [f"The commits on {one_line(feature, 80)} are green, and stay. To give them up too: `{command}`"]


def revert(
    repo: Repo,
    to: str | None = None,
    reason: str = "",
    dry_run: bool = False,
    feature: str | None = None,
    takes_back: Callable[[Entry], bool] = lambda entry: False,
    owners: Collection[str] = (),
    makes_room: bool = False,
) -> Reverted:
    """Plan changes and approvals outlive the revert, but for those that it `takes_back`.

    The files that `owners` covers are neither saved nor removed.
    An ignored file in the way stops it, unless it `makes_room` by shelving that.
    """
    repair.finish_killed(repo)
    with locks.gate(repo):
        require_idle(repo)
        view = ProjectState(repo)
        repair.require_head(repo, view.head.oid)
        head, target = view.head, _target(view, to)
        commits = past_commit.between(target, head)
        if to is None:
            _require_own_red_work(commits, target)
        tree = _vouched(target, with_plan_changes(target, commits, takes_back))
        logged = [entry for past in commits for entry in past.entries]
        voids = [entry.id for entry in logged if entry.kind in entries.LOG_ONLY and takes_back(entry)]
        settles = view.since.keys()
        needs_commit = voids or settles or not tree.same_but_log(head) or (commits and not view.green)
        with closing(WorkState(head, owners, tree)) as state:
            result = _outlook(state, target, commits, to).replace(dry_run=dry_run)
            if to is None and not commits:
                result.remarks += _way_back(view, reason)
            shelved = switching.clearing(state, tree, state.private_on_disk(), makes_room)
            log = _surviving_log(state, target, [entry for entry in logged if not takes_back(entry)])
            has_loose_work = result.files or state.staged.tree != state.index.tree or log != state.work.log
            if dry_run or not (needs_commit or has_loose_work):
                return result
            reason, repeated = reason or "back to the last checkpoint", _repeated(state, tree)
            facts = {"Kind": "revert", "Result": tree.digest, "Resumes": repeated}
            record = state.record(f"Revert: {reason}", facts, tree, shelved)
            result.rescue = repeated or record.ref
            fields: Fields = {"abandoned": result.given_up(8), "saved": result.rescue}
            feature = None if feature == NONE else feature or _blamed(view, commits)
            if not needs_commit:
                note = entries.new("rescue", feature, f"Uncommitted work put aside: {reason}", fields)
                log = log_text.append(log, [note])
                result.remarks += switching.switch(state, record, None, tree, tree, log)
                return result
            fields |= {"settles": settles, "voids": voids}
            commit = OwnCommit(head, tree.with_log(log), "revert", feature, _message(result, reason), fields)
            is_target = tree.same_but_log(target)
            commit.green = False
            if is_target:
                commit.as_green_as(target)
            result.remarks += switching.switch(state, record, commit, tree, tree, log)
        result.recorded = (commit if is_target else commit.certify([target])).recorded()
        result.commit = result.recorded.commit
        return result


def _undoing(head: Snapshot, saved: Rescue, log: bytes, voids: list[str]) -> OwnCommit:
    """What was outside the rules before the revert is outside them again: the entry does not vouch for it."""
    before, tree = past_commit.since_checkpoint(saved.head), saved.head.with_log(log)
    commit = OwnCommit(head, tree, "undo", None, f"Undo the revert of {saved.head.oid[:7]}")
    unchecked = set(before.unchecked_ids())
    flagged = {name for finding in before.findings for name in finding.features + finding.files} | unchecked
    commit.accounts = {
        key: [name for name in names if name not in (flagged - unchecked if key == "evidence" else flagged)]
        for key, names in commit.accounts.items()
    }
    since = entries.parse(log_text.surplus(saved.head.log, Snapshot.of(head.repo, before.checkpoint).log))
    commit.fields = {"voids": voids, "altered": [id for entry in since for id in entry.excused()]}
    commit.as_green_as(saved.head)
    return commit


def _last_revert(head: Snapshot) -> Rescue:
    last = rescue.latest(head.repo, ("revert", "undo"))
    if last is None or last.fact("Kind") == "undo":
        fix = f"`git for-each-ref {rescue.REFS}` lists all saved work"
        raise HarnessError("nothing-to-undo", "there is no revert to undo in this worktree", fix)
    if not last.undoable_from(head):
        fix = f"take what you need with `git restore --source={last.origin.ref} -- PATH`"
        raise HarnessError(
            "would-abandon", "there are commits since the revert, which an undo would abandon", fix
        )
    return last.origin


def undo(repo: Repo) -> Undone:
    with locks.gate(repo):
        require_idle(repo)
        view = ProjectState(repo)
        repair.require_head(repo, view.head.oid)
        head = view.head
        saved, commit = _last_revert(head), None
        with closing(WorkState(head)) as state:
            work, clashes = rescue.with_newer(saved.work, head, state.work)
            index, staged = rescue.with_newer(saved.index.edited(saved.staged_on_shelf()), head, state.staged)
            returning = saved.shelved()
            clashes += [path for path in returning if path in state.changed]
            work = work.edited(dict.fromkeys(returning))
            state.spared.update(saved.paths("Spared"))
            shelved = switching.clearing(state, work, [], False, returning)
            log = switching.whole_log(head.log, state.index.log, state.work.log)
            voids = [entry.id for entry in view.entries if entry.fields.get("saved") == saved.ref]
            if saved.head.same_but_log(head):
                note = entries.new("rescue", None, "The work that was put aside is back", {"voids": voids})
                log = log_text.append(log, [note])
            else:
                commit = _undoing(head, saved, log, voids)
            record = state.record("Undo", {"Kind": "undo", "Undoes": saved.ref}, work, shelved)
            remarks = switching.left_alone(state)
            remarks += switching.switch(state, record, commit, work, index, log, saved)
        recorded, replaced = commit.recorded() if commit else None, sorted({*clashes, *staged})
        return Undone(repo.head() or "", saved.head.oid, record.ref, replaced, remarks, recorded)
