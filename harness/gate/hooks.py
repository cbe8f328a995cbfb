"""What happens before Git makes a commit. `harness commit` takes the same path as the hooks."""

from __future__ import annotations

import os
import time

from harness import files
from harness.gate import landing, locks
from harness.gate import receipt as receipts
from harness.gate.receipt import Receipt
from harness.git import invocation, worktree
from harness.git.invocation import Invocation
from harness.git.repo import Repo
from harness.model.message import clean
from harness.rules.violation import Refusal

_POLL_SECONDS = 0.05


def _read_message(repo: Repo, path: str) -> str:
    text = (files.read(path) or b"").decode(errors="replace")
    # Git sets the editor to `:` where it opens none, and then keeps lines that look like comments.
    if os.environ.get("GIT_EDITOR") == ":" and "\n# Conflicts:\n" not in text:
        return clean(text, None)
    comment = repo.ask("config", "core.commentString") or repo.ask("config", "core.commentChar") or "#"
    return clean(text, text.rstrip().rpartition("\n")[2][:1] if comment == "auto" else comment)


def admit_staged(repo: Repo, pid: int, text: str, asked: Invocation, by_owner: bool = False) -> None:
    """Judge what is staged, and leave a receipt for `pid`. Raises `Refusal`."""
    writing_tree = repo.start("write-tree")
    repo.objects.warm()
    # The gate loads while Git writes the tree.
    from harness.gate import judge, unverified
    from harness.gate.candidate import Candidate

    tree = writing_tree.output().decode().strip()
    receipts.discard(repo, pid)
    landing.require_whole(repo)
    operation, head = worktree.operation(repo), repo.head()
    if operation in ("rebase", "cherry-pick"):
        return
    if operation == "revert" and unverified.admit_git_revert(repo, pid, tree, text):
        return
    amends = asked.amend and head is not None
    parents = repo.objects.commit(head).parents if head and amends else [head, *worktree.merge_heads(repo)]
    staged = Receipt(
        head, [parent for parent in parents if parent], tree, text, signing_key=asked.signing_key
    )
    staged.by_owner = by_owner
    try:
        receipt = judge.admit(Candidate(repo, staged, amends))
    except Refusal as refusal:
        if operation == "revert" and (first := refusal.violations[0]).lasting:
            problem = "this is not the exact inverse of one commit, so it is judged as any other"
            fix = "`git revert --abort`, then revert without `-n`; or `harness revert --to REV`"
            raise Refusal([first.replace(message=f"{problem}: {first.message}", fix=fix)]) from None
        raise
    if receipt:
        receipts.save(repo, pid, receipt)


def _take_gate(repo: Repo) -> files.Lock:
    """`git commit -a` has locked the index, which the gate's holder may need before it can let go."""
    lock, holds_index = locks.gate(repo), os.environ.get("GIT_INDEX_FILE", "").endswith(".lock")
    while not lock.acquire(wait=not holds_index):
        # Git would refuse this commit in the end, as its parent is no longer HEAD.
        if landing.unfinished(repo):
            raise landing.head_moved()
        time.sleep(_POLL_SECONDS)
    return lock


def commit_msg(repo: Repo, pid: int, message_path: str) -> None:
    text = _read_message(repo, message_path)
    # Git is about to abort on an empty message.
    if any(line and not line.startswith("Signed-off-by:") for line in text.split("\n")):
        lock = _take_gate(repo)
        try:
            admit_staged(repo, pid, text, invocation.of_process(pid, text))
        finally:
            lock.release()


def prepare_commit_msg(repo: Repo, pid: int, message_path: str) -> None:
    """The shim calls this where pre-commit did not run, which is the only sign of `--no-verify`."""
    text = _read_message(repo, message_path)
    asked = invocation.of_process(pid, text)
    replays = worktree.operation(repo) in ("rebase", "cherry-pick")
    if asked.command in ("commit", "merge", "pull") and not (asked.no_verify or replays):
        return
    from harness.gate import unverified
    from harness.store.snapshot import Snapshot

    receipts.discard(repo, pid)
    head = Snapshot.head(repo)
    if not head.initialised:
        return
    tree = repo.text("write-tree")
    if replays:
        unverified.guard_replay(head, Snapshot(repo, tree))
        return
    if unverified.admit_git_revert(repo, pid, tree, text) or asked.command == "revert":
        return
    verifying = files.read(repo.state("verifying")) if not asked.command else None
    if verifying:
        # With no command line to read, the mark from pre-commit is all there is, and it serves once.
        files.remove(repo.state("verifying"))
        return
    merged = [Snapshot.of(repo, oid) for oid in worktree.merge_heads(repo)]
    unverified.guard(head, merged, Snapshot(repo, tree), asked.amend)
    if asked.no_verify:
        os.write(2, b"harness: the gate is skipped, so no test runs; `harness verify` makes up for it\n")
