"""`harness undo`: bring back what the last revert put aside. It only adds a commit, and saves all first."""

from __future__ import annotations

from contextlib import closing

from harness.gate import locks, repair
from harness.git.repo import Repo
from harness.history import since_checkpoint
from harness.model import entries, log_text
from harness.model.entries import Fields
from harness.results import Undone
from harness.store import working_log
from harness.store.snapshot import Snapshot
from harness.workflows.overview import Overview
from harness.workflows.own_commit import OwnCommit
from harness.workflows.preconditions import require_idle
from harness.workflows.recovery import rescue, switching
from harness.workflows.recovery.interruption import Interruption
from harness.workflows.recovery.rescue import Rescue, WorkState


def _commit(head: Snapshot, saved: Rescue, log: bytes, fields: Fields) -> OwnCommit:
    """What was outside the rules before the revert is outside them again: the entry does not vouch for it."""
    before, tree = since_checkpoint.of(saved.head), saved.head.with_log(log)
    commit = OwnCommit(head, tree, "undo", None, f"Undo the revert of {saved.head.oid[:7]}")
    unchecked = set(before.unchecked_ids())
    flagged = {name for finding in before.findings for name in finding.features + finding.files} | unchecked
    commit.accounts = {
        key: [name for name in names if name not in (flagged - unchecked if key == "evidence" else flagged)]
        for key, names in commit.accounts.items()
    }
    since = entries.parse(log_text.surplus(saved.head.log, Snapshot.of(head.repo, before.checkpoint).log))
    commit.fields = {**fields, "altered": [id for entry in since for id in entry.excused()]}
    commit.as_green_as(saved.head)
    return commit


def undo(repo: Repo) -> Undone:
    with locks.gate(repo):
        require_idle(repo)
        view = Overview(repo)
        repair.require_head(repo, view.head.oid)
        head, cut = view.head, Interruption(view.head)
        last = cut.to_undo()
        saved, commit = last.origin, None
        with working_log.lock(repo), closing(WorkState(head)) as state:
            work, clashes = rescue.with_newer(
                saved.work, saved.work if cut.revert else head, state.work, cut.touched
            )
            index, staged = (
                (saved.index, []) if cut.revert else rescue.with_newer(saved.index, head, state.index, set())
            )
            state.require_room(work)
            log = switching.whole_log(
                head.log, *cut.logs(state.index, state.work, *[saved.work] * bool(cut.revert))
            )
            fields: Fields = {
                "voids": [entry.id for entry in view.entries if entry.fields.get("saved") == saved.ref]
            }
            if saved.head.same_but_log(head):
                log = log_text.append(
                    log, [entries.new("rescue", None, "The work that was put aside is back", fields)]
                )
            else:
                commit = _commit(head, saved, log, fields)
            cut.expect(last.ref, state.work, work)
            ref = state.save("Undo", {"Kind": "undo", "Undoes": saved.ref}, work)
            remarks = switching.left_alone(state)
            remarks += [f"The files as the interruption left them are at {ref}"] if cut.revert else []
            remarks += switching.switch(state, commit, work, index, log, saved)
        recorded = commit.recorded() if commit else None
        return Undone(repo.head() or "", saved.head.oid, ref, sorted({*clashes, *staged}), remarks, recorded)
