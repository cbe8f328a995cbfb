"""What happens before Git makes a commit. `harness commit` takes the same path as the hooks."""

from __future__ import annotations

import os
import time

from harness import files
from harness.errors import ENVIRONMENT, HarnessError
from harness.gate import landing, locks
from harness.gate import receipt as receipts
from harness.gate.receipt import Receipt
from harness.git import invocation, worktree
from harness.git.calls import Call
from harness.git.invocation import Invocation
from harness.git.repo import Repo
from harness.model.events import CommandEnded, CommandRunning
from harness.model.message import clean
from harness.process import Ended, is_alive
from harness.rules.violation import Refusal

_POLL_SECONDS = 0.05


def _read_message(repo: Repo, written: bytes) -> str:
    text = written.decode(errors="replace")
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
    from harness.gate import judge
    from harness.gate.candidate import Candidate

    tree = writing_tree.output().decode().strip()
    receipts.discard(repo, pid)
    landing.require_whole(repo)
    operation, head = worktree.operation(repo), repo.head()
    if operation in ("rebase", "cherry-pick"):
        return
    if operation == "revert":
        from harness.gate import unverified  # It loads what judges past commits.

        if unverified.admit_git_revert(repo, pid, tree, text):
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


def run_git(repo: Repo, *arguments: str, data: bytes = b"", env: dict[str, str] | None = None) -> Ended:
    """Run a Git command that runs the project's own hooks, for at most `repo.hook_seconds`."""
    began, bound, name, told = time.monotonic(), repo.hook_seconds, f"git {arguments[0]}", 0

    def tick() -> None:
        nonlocal told
        seconds = time.monotonic() - began
        if bound is not None and seconds > bound:
            problem = f"`{name}` and the project's own hooks have not ended within {bound:.0f} s"
            fix = "run `git hook run pre-commit` to see what they wait for"
            raise HarnessError("hooks-timeout", problem, fix, ENVIRONMENT)
        if seconds >= told + 1:
            told = int(seconds)
            repo.listener(CommandRunning(name, seconds=seconds))

    # Only a group can be ended whole, but outside the terminal's own a hook cannot ask for a passphrase.
    call = Call(repo.root, arguments, {**repo.env, **(env or {})}, own_group=bound is not None)
    try:
        return call.finish(data, tick)
    finally:
        # Git must not go on to commit while the caller takes its staging back.
        call.end()
        if told:
            repo.listener(CommandEnded(name, seconds=time.monotonic() - began))


def _take_gate(repo: Repo) -> files.Lock:
    """`git commit -a` has locked the index, which the gate's holder may need before it can let go."""
    lock, holds_index = locks.gate(repo), os.environ.get("GIT_INDEX_FILE", "").endswith(".lock")
    while not lock.acquire(wait=not holds_index):
        # Git would refuse this commit in the end, as its parent is no longer HEAD.
        if landing.unfinished(repo):
            raise landing.head_moved()
        time.sleep(_POLL_SECONDS)
    return lock


def _keep_message(repo: Repo, pid: int, path: str, written: bytes) -> None:
    """Git reads the message back from a file that any other `git commit` may have overwritten meanwhile."""
    if files.read(path) == written:
        return
    head = repo.head()
    for other in receipts.owners(repo):
        # That one has passed the gate first, and is about to read the file.
        if other != pid and is_alive(other) and (ahead := receipts.load(repo, other)) and ahead.head == head:
            receipts.discard(repo, pid)
            raise landing.head_moved()
    files.write(path, written)


def commit_msg(repo: Repo, pid: int, message_path: str) -> None:
    written = files.read(message_path) or b""
    text = _read_message(repo, written)
    # Git is about to abort on an empty message.
    if any(line and not line.startswith("Signed-off-by:") for line in text.split("\n")):
        lock = _take_gate(repo)
        try:
            admit_staged(repo, pid, text, invocation.of_process(pid, text))
            _keep_message(repo, pid, message_path, written)
        finally:
            lock.release()


def prepare_commit_msg(repo: Repo, pid: int, message_path: str) -> None:
    """The shim calls this where pre-commit did not run, which is the only sign of `--no-verify`."""
    text = _read_message(repo, files.read(message_path) or b"")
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
