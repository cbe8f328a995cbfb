"""Commits that commit-msg will not see: `--no-verify`, `git revert`, and the steps of a rebase."""

from __future__ import annotations

import os

from harness import files
from harness.gate import receipt as receipts
from harness.gate.receipt import Receipt
from harness.git.repo import Repo
from harness.history import changes, private_files
from harness.history.changes import Merge
from harness.history.past_commit import PastCommit
from harness.model import entries, log_text, paths
from harness.model.message import Message
from harness.rules import private
from harness.rules.commit import NO_VERIFY, DescribedCommit
from harness.rules.verdict import judge
from harness.rules.violation import Refusal
from harness.store.snapshot import Snapshot


def guard(head: Snapshot, merged: list[Snapshot], staged: Snapshot, amends: bool) -> None:
    private.refuse(private_files.in_tree(staged, [head, *merged], head.usable_config()))
    if merged:
        change = changes.merge_of([head, *merged], staged).change(staged)
    elif head.blob_id(paths.LIST) != staged.blob_id(paths.LIST) or amends:
        change = changes.plain(head, staged)
    else:
        return
    change.entries, change.deleted_files, change.restore_from = [], [], "HEAD"
    parents = head.parents()
    if amends and len(parents) == 1 and parents[0].initialised and not staged.same_but_log(head):
        # The commit that is replaced passed its feature on another tree.
        change.unproven = changes.plain(parents[0], staged).list.turned_true
    if violations := judge(DescribedCommit(NO_VERIFY, change)).violations:
        raise Refusal(violations)


def guard_replay(head: Snapshot, staged: Snapshot) -> None:
    """`git add -A` after a conflict takes more than the commit that is replayed had."""
    repo = head.repo
    picked = filter(None, map(repo.objects.resolve, ("REBASE_HEAD", "CHERRY_PICK_HEAD")))
    committed = [head, *(Snapshot.of(repo, oid) for oid in picked)]
    private.refuse(private_files.in_tree(staged, committed, head.usable_config()))


def _sequence(repo: Repo) -> tuple[int, str | None]:
    """For `git revert A B …`: how many steps are left, counting this one, and where it began."""
    folder = os.path.join(repo.git_dir, "sequencer")
    todo = files.read(os.path.join(folder, "todo")) or b""
    start = (files.read(os.path.join(folder, "head")) or b"").decode().strip()
    return len(todo.strip().splitlines()), start or None


def _with_evidence_reverted(staged: Snapshot, head: Snapshot, last: Merge, start: str | None) -> Snapshot:
    """Git takes evidence back only where it still is in the entry file that brought it."""
    steps = [last]
    while start and head.oid != start and head.commit and len(parents := head.parents()) == 1:
        if step := changes.inverse(parents[0], head, Message(head.commit.message).reverted()):
            steps.append(step)
        head = parents[0]
    for step in reversed(steps):
        last = Merge(step.base, head, step.theirs, reverts=True)
        head = last.expected()
    return last.with_expected_evidence(staged)


def admit_git_revert(repo: Repo, pid: int, tree: str, text: str) -> bool:
    """Whether this is a `git revert`. If so, it gets a receipt that gives the log its lines back."""
    head, staged, told = Snapshot.head(repo), Snapshot(repo, tree), Message(text)
    named = repo.objects.resolve("REVERT_HEAD") or told.reverted()
    merge = changes.inverse(head, staged, named) if head.initialised else None
    steps_left, start = _sequence(repo)
    # Git keeps the index in memory from one step to the next, so only the last may be stamped.
    if merge is None or steps_left > 1 or not staged.initialised:
        return merge is not None
    log = log_text.union(Snapshot.of(repo, start).log, head.log) if start else head.log
    if merge.has_entry_files:
        staged = _with_evidence_reverted(staged, head, merge, start)
    undone = entries.parse(log_text.surplus(merge.base.log, merge.theirs.log))
    feature = next((entry.feature for entry in reversed(undone) if entry.kind in entries.JUDGED), None)
    fields: entries.Fields = {"result": entries.NOT_TESTED, "reverts": merge.base.oid}
    # The entry must still account for the commit when an amend or a rebase has made it no exact inverse.
    past = PastCommit(merge.base, merge.base.parents())
    if not past.settles:
        fields |= {**changes.account(head, staged), "settles": past.key}
    entry = entries.new("git-revert", feature, told.story, fields)
    stamped = staged.to_commit([entry], log, Snapshot.of(repo, start) if start else head)
    summary = f"git revert, {entries.NOT_TESTED}; `harness verify` makes it a checkpoint"
    receipt = Receipt(
        head.oid, [head.oid], tree, text, stamped.tree or tree, stamped.trailers(feature), summary
    )
    receipts.save(repo, pid, receipt.replace(replay=True))
    return True
