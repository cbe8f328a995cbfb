"""`harness revert`: return to a checkpoint. It only adds a commit, and saves everything first."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import closing

from harness.errors import HarnessError
from harness.gate import locks, repair
from harness.git import graph
from harness.git.repo import Repo
from harness.history import checkpoints, past_commit, since_checkpoint
from harness.history.past_commit import PastCommit
from harness.model import entries, log_text, paths
from harness.model.entries import Entry, Fields
from harness.model.plan import NONE
from harness.model.text import one_line, some
from harness.results import Reverted
from harness.store import working_log
from harness.store.snapshot import Snapshot
from harness.workflows.overview import Overview
from harness.workflows.own_commit import OwnCommit
from harness.workflows.preconditions import require_idle
from harness.workflows.recovery import abandoned, interruption, switching
from harness.workflows.recovery.interruption import Interruption
from harness.workflows.recovery.rescue import WorkState


def _target(view: Overview, to: str | None) -> Snapshot:
    oid = view.repo.revision(to) if to else view.since.trusted
    target = Snapshot.of(view.repo, oid)
    if not oid or not target.initialised or not graph.is_ancestor(view.repo.objects, oid, view.head.oid):
        problem = (
            f"{to} is no commit of this branch under the harness" if to else "this clone has no checkpoint"
        )
        raise HarnessError(
            "no-checkpoint",
            problem,
            "pick one from `harness checkpoints`; in a shallow clone, `git fetch --unshallow`",
        )
    if since_checkpoint.of(target).findings:
        raise HarnessError(
            "unsettled", f"{to} has unsettled changes itself", "pick one from `harness checkpoints`"
        )
    return target


def _vouched(target: Snapshot, tree: Snapshot) -> Snapshot:
    """A target that is not green may have features that turned true outside the gate."""
    unchecked = [id for id in since_checkpoint.of(target).unchecked_ids() if tree.plan.is_passing(id)]
    return tree.with_plan(tree.plan.with_passes(unchecked, False))


def _save(state: WorkState, cut: Interruption, tree: Snapshot, reason: str, result: Reverted) -> None:
    earlier = cut.resumed(state, tree)
    facts = {"Kind": "revert", "Result": tree.digest, "Resumes": earlier.origin.ref if earlier else ""}
    ref = state.save(f"Revert: {reason}", facts, tree)
    result.rescue = facts["Resumes"] or ref
    if earlier and (newer := [path for path in result.files if path not in cut.touched]):
        result.remarks.append(f"Saved apart, at {ref}: {some(newer)}")
    cut.expect(ref, state.work, tree)


def _blamed(view: Overview, commits: list[PastCommit]) -> str | None:
    """The feature whose attempt has failed. Work that was never committed is taken to be on the next one."""
    work = [past for past in commits if abandoned.holds_work(past)]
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


def revert(
    repo: Repo,
    to: str | None = None,
    reason: str = "",
    dry_run: bool = False,
    feature: str | None = None,
    takes_back: Callable[[Entry], bool] = lambda entry: False,
) -> Reverted:
    """Plan changes and approvals outlive the revert, but for those that it `takes_back`."""
    with locks.gate(repo):
        require_idle(repo)
        view = Overview(repo)
        repair.require_head(repo, view.head.oid)
        head, target = view.head, _target(view, to)
        commits = past_commit.between(target, head)
        if to is None:
            abandoned.require_own_red_work(commits, target)
        tree = _vouched(target, abandoned.with_plan_changes(target, commits, takes_back))
        logged = [entry for past in commits for entry in past.entries]
        voids = [entry.id for entry in logged if entry.kind in entries.LOG_ONLY and takes_back(entry)]
        differs = voids or view.since.keys() or not tree.same_but_log(head) or (commits and not view.green)
        commit, reason = None, reason or "back to the last checkpoint"
        with working_log.lock(repo), closing(WorkState(head)) as state:
            result, cut = _outlook(state, target, commits, to), Interruption(head)
            state.require_room(tree)
            log = switching.whole_log(target.log, head.log, *cut.logs(state.index, state.work))
            if dry_run:
                return result
            result.dry_run = False
            if not (differs or result.files or log != state.work.log):
                if cut.revert:
                    # An undo that got no further than its record must not count as the last word.
                    _save(state, cut, tree, reason, result)
                interruption.forget(repo)
                return result
            _save(state, cut, tree, reason, result)
            fields: Fields = {"abandoned": result.given_up(8), "saved": result.rescue or ""}
            feature = None if feature == NONE else feature or _blamed(view, commits)
            if differs:
                fields |= {"settles": view.since.keys(), "voids": voids}
                commit = OwnCommit(
                    head, tree.with_log(log), "revert", feature, _message(result, reason), fields
                )
                commit.green = False
                if tree.same_but_log(target):
                    commit.as_green_as(target)
            else:
                note = entries.new("rescue", feature, f"Uncommitted work put aside: {reason}", fields)
                log = log_text.append(log, [note])
            result.remarks += switching.switch(state, commit, tree, tree, log)
        if commit:
            result.recorded = (commit if tree.same_but_log(target) else commit.certify([target])).recorded()
            result.commit = result.recorded.commit
        return result
