"""What Git calls: the hooks of a commit, and the merge driver. `harness commit` takes the same path."""

from __future__ import annotations

import os
import time

from harness import files
from harness.errors import ENVIRONMENT, HarnessError
from harness.gate import admitting, landing, locks, testing
from harness.gate import receipt as receipts
from harness.gate.receipt import Receipt
from harness.git import worktree, writing
from harness.git.calls import Call
from harness.git.objects import Commit
from harness.git.repo import Repo
from harness.history import changes, private_files
from harness.history.changes import Merge
from harness.history.past_commit import PastCommit
from harness.model import entries, log_text, paths, plan, plan_text
from harness.model.events import CommandEnded, CommandRunning
from harness.model.message import Message, clean
from harness.model.plan import Plan
from harness.model.text import some
from harness.process import Ended, Piped, is_alive
from harness.rules import stages
from harness.rules.codes import Refusal
from harness.store.snapshot import Snapshot

_POLL_SECONDS = 0.05
_GLOBALS_WITH_VALUE = ("-c", "-C", "--git-dir", "--work-tree", "--namespace", "--config-env")
_SHORT_WITH_VALUE = "mFCct"
_LONG_WITH_VALUE = (
    "--author --cleanup --date --file --fixup --message --pathspec-from-file --reedit-message --reuse-message"
    " --squash --template --trailer"
).split()


def commit_msg(repo: Repo, pid: int, message_path: str) -> None:
    written = files.read(message_path) or b""
    text = _read_message(repo, written)
    # Git is about to abort on an empty message.
    if any(line and not line.startswith("Signed-off-by:") for line in text.split("\n")):
        testing.use_known_path(repo)
        lock = _take_gate(repo)
        try:
            admit_staged(repo, pid, text, of_process(pid, text))
            _keep_message(repo, pid, message_path, written)
        finally:
            lock.release()


def admit_staged(repo: Repo, pid: int, text: str, asked: Invocation, by_owner: bool = False) -> None:
    """Judge what is staged, and leave a receipt for `pid`. Raises `Refusal`."""
    writing_tree = repo.start("write-tree")
    repo.objects.warm()
    tree = writing_tree.output().decode().strip()
    receipts.discard(repo, pid)
    landing.require_whole(repo)
    operation, head = worktree.operation(repo), repo.head()
    if operation in ("rebase", "cherry-pick"):
        return
    if operation == "revert" and _admit_git_revert(repo, pid, tree, text):
        return
    parents = [*filter(None, [head]), *worktree.merge_heads(repo)]
    if head and asked.amend:
        parents = repo.objects.commit(head).parents
    staged = Receipt(head, parents, tree, text, signing_key=asked.signing_key, by_owner=by_owner)
    try:
        admitting.admit(repo, pid, staged)
    except Refusal as refusal:
        if operation == "revert" and (first := refusal.violations[0]).lasting:
            problem = "this is not the exact inverse of one commit, so it is judged as any other"
            fix = "`git revert --abort`, then revert without `-n`; or `harness revert --to REV`"
            raise Refusal([first.replace(message=f"{problem}: {first.message}", fix=fix)]) from None
        raise


def _read_message(repo: Repo, written: bytes) -> str:
    text = written.decode(errors="replace")
    # Git sets the editor to `:` where it opens none, and then keeps lines that look like comments.
    if os.environ.get("GIT_EDITOR") == ":" and "\n# Conflicts:\n" not in text:
        return clean(text, None)
    comment = repo.ask("config", "core.commentString") or repo.ask("config", "core.commentChar") or "#"
    return clean(text, text.rstrip().rpartition("\n")[2][:1] if comment == "auto" else comment)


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


def post_commit(repo: Repo, pid: int) -> Receipt | None:
    with locks.stamp(repo):
        stamped = _stamp_own(repo, pid)
        receipts.discard(repo, pid)
        for other in receipts.dead_owners(repo):
            receipts.discard(repo, other)
    return stamped


def _stamp_own(repo: Repo, pid: int) -> Receipt | None:
    receipt, head = receipts.load(repo, pid), repo.head()
    if not receipt or not head or head == receipt.head:
        return None
    if receipt.stamped_as:
        return receipt
    commit = repo.objects.commit(head)
    if not receipt.is_for(commit):
        receipt = _judge_again(repo, pid, commit, receipt)
    return receipts.stamp(repo, commit, receipt) if receipt else None


def _judge_again(repo: Repo, pid: int, commit: Commit, receipt: Receipt) -> Receipt | None:
    """Another hook changed the commit, or it was an amend that could not be seen. The real one counts."""
    before = repo.objects.commit(receipt.head) if receipt.head else None
    on_top = commit.parents[:1] == ([before.oid] if before else [])
    if not on_top and not (before and commit.parents == before.parents):
        return None  # someone else's commit has landed since
    if receipt.replay:
        return receipt if commit.tree == receipt.tree else None
    made = Receipt(receipt.head, commit.parents, commit.tree, clean(commit.message, None))
    made.signing_key, made.by_owner = receipt.signing_key, receipt.by_owner
    try:
        return admitting.admit(repo, pid, made)
    except Refusal:
        if before:
            writing.move_head(repo, before.oid, commit.oid, "take back a refused commit")
        receipts.discard(repo, pid)
        raise


def prepare_commit_msg(repo: Repo, pid: int, message_path: str) -> None:
    """The shim calls this where pre-commit did not run, which is the only sign of `--no-verify`."""
    text = _read_message(repo, files.read(message_path) or b"")
    asked = of_process(pid, text)
    replays = worktree.operation(repo) in ("rebase", "cherry-pick")
    if asked.command in ("commit", "merge", "pull") and not (asked.no_verify or replays):
        return
    receipts.discard(repo, pid)
    head = Snapshot.head(repo)
    if not head.initialised:
        return
    staged = Snapshot(repo, tree := repo.text("write-tree"))
    if replays:
        # `git add -A` after a conflict takes more than the commit that is replayed had.
        picked = filter(None, map(repo.objects.resolve, ("REBASE_HEAD", "CHERRY_PICK_HEAD")))
        _refuse_private(staged, head, [Snapshot.of(repo, oid) for oid in picked])
        return
    if _admit_git_revert(repo, pid, tree, text) or asked.command == "revert":
        return
    if not asked.command and files.read(repo.state("verifying")):
        # With no command line to read, the mark from pre-commit is all there is, and it serves once.
        files.remove(repo.state("verifying"))
        return
    _guard_unverified(head, staged, asked.amend)
    if asked.no_verify:
        os.write(2, b"harness: the gate is skipped, so no test runs; `harness verify` makes up for it\n")


def _refuse_private(staged: Snapshot, head: Snapshot, incoming: list[Snapshot]) -> None:
    private_files.refuse(private_files.in_tree(staged, [head, *incoming], head.usable_config()))


def _guard_unverified(head: Snapshot, staged: Snapshot, amends: bool) -> None:
    merged = [Snapshot.of(head.repo, oid) for oid in worktree.merge_heads(head.repo)]
    _refuse_private(staged, head, merged)
    if merged:
        change = changes.merge_of([head, *merged], staged).change(staged)
    elif head.blob_id(paths.LIST) != staged.blob_id(paths.LIST) or amends:
        change = changes.plain(head, staged)
    else:
        return
    parents, unproven = head.parents(), []
    if amends and len(parents) == 1 and parents[0].initialised and not staged.same_but_log(head):
        # The commit that is replaced passed its feature on another tree.
        unproven = changes.plain(parents[0], staged).difference.turned_true
    source = changes.before_edits(head.repo) if merged else "HEAD"
    change = change.replace(entries=[], deleted_files=[], unproven=unproven, restore_from=source)
    if violations := stages.unverified(change):
        raise Refusal(violations)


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


def _admit_git_revert(repo: Repo, pid: int, tree: str, text: str) -> bool:
    """Whether this is a `git revert`. If so, it gets a receipt that gives the log its lines back."""
    head, staged, told = Snapshot.head(repo), Snapshot(repo, tree), Message(text)
    named = repo.objects.resolve("REVERT_HEAD") or told.reverted()
    merge = changes.inverse(head, staged, named) if head.initialised else None
    steps_left, start = _sequence(repo)
    # Git keeps the index in memory from one step to the next, so only the last may be stamped.
    if merge is None or steps_left > 1 or not staged.initialised:
        return merge is not None
    first = Snapshot.of(repo, start) if start else head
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
    stamped = staged.to_commit([entry], log_text.union(first.log, head.log), first)
    summary = f"git revert, {entries.NOT_TESTED}; `harness verify` makes it a checkpoint"
    receipt = Receipt(head.oid, [head.oid], tree, text, stamped.tree or tree, stamped.trailers(feature))
    receipts.save(repo, pid, receipt.replace(summary=summary, replay=True))
    return True


def merge_list(repo: Repo, base_path: str, our_path: str, their_path: str) -> str | None:
    """The merge driver. Leaves the result at `our_path`, and gives the reason for any conflict."""
    raws = [files.read(path) or b"" for path in (base_path, our_path, their_path)]
    try:
        base = plan.parse(raws[0]) if raws[0].strip() else Plan({})
        ours, theirs = plan.parse(raws[1]), plan.parse(raws[2])
    except HarnessError as error:
        return error.message if _merge_lines(repo, base_path, our_path, their_path) else None
    merged, conflicts = plan_text.merge_plans(base, ours, theirs)
    # What their branch added keeps its place among the blank lines, which other branches have left free.
    added = next((id for id in theirs.items if id not in ours.items), None)
    slot = plan_text.Layout(raws[2], theirs).slot_of(added) if added else 0
    files.write(our_path, plan_text.rewrite(raws[1], merged, slot))
    if not conflicts:
        return None
    # Three versions that differ only in the disputed features put the markers around just those.
    for path, side in ((base_path, base), (their_path, theirs)):
        items = {id: side.items.get(id) if id in conflicts else data for id, data in merged.items.items()}
        version = Plan({id: data for id, data in items.items() if data is not None}, merged.wrapper)
        files.write(path, plan_text.rewrite(raws[1], version, slot))
    _merge_lines(repo, base_path, our_path, their_path)
    return f"both sides changed {some(conflicts)} in {paths.LIST}"


def _merge_lines(repo: Repo, base_path: str, our_path: str, their_path: str) -> bool:
    labels = ("-L", "ours", "-L", "base", "-L", "theirs")
    return repo.start("merge-file", *labels, our_path, base_path, their_path).finish().code != 0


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


class Invocation:
    """Only a hint: `command` is empty where the command line cannot be read."""

    def __init__(self, argv: list[str]) -> None:
        self.command = ""
        self.amend = False
        self.no_verify = False
        self.signing_key = ""
        words = iter(argv[1:])
        for word in words:
            if word in _GLOBALS_WITH_VALUE:
                next(words, None)
            elif not word.startswith("-"):
                self.command = word
                break
        for word in words:
            if word == "--":
                break
            if word in _LONG_WITH_VALUE or (word.startswith("-") and self._take(word)):
                next(words, None)

    def _take(self, option: str) -> bool:
        """Note one option, and say whether the next word is its value."""
        if option.startswith("--"):
            # Git accepts any prefix that is not ambiguous.
            if len(option) >= 4 and "--amend".startswith(option):
                self.amend = True
            elif len(option) >= 9 and "--no-verify".startswith(option):
                self.no_verify = True
            elif option == "--verify":
                self.no_verify = False
            elif option.startswith("--gpg-sign="):
                self.signing_key = option.partition("=")[2]
            return False
        for position, letter in enumerate(option[1:], 2):
            if letter == "n" and self.command == "commit":
                self.no_verify = True
            elif letter == "S":
                self.signing_key = option[position:]
            if letter in _SHORT_WITH_VALUE + "Su":
                return letter in _SHORT_WITH_VALUE and position == len(option)
        return False


def of_process(pid: int, message: str) -> Invocation:
    raw = files.read(f"/proc/{pid}/cmdline")
    if raw is not None:
        return Invocation(os.fsdecode(raw).split("\0")[:-1])
    if pid and os.path.exists("/bin/ps"):
        # Without /proc, as on macOS, the words of a message run together with the options.
        output = Piped(["/bin/ps", "-ww", "-o", "args=", "-p", str(pid)], {}).finish().output
        words, told = os.fsdecode(output).replace("\\012", " ").split(), set(message.split())
        opens_message = [word.startswith("--message") or (word[0], word[-1]) == ("-", "m") for word in words]
        start = opens_message.index(True) + 1 if any(opens_message) else len(words)
        return Invocation(words[:start] + ["text" if word in told else word for word in words[start:]])
    return Invocation([])
