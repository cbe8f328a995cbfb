"""Describe a commit that is about to be made, have it judged, and work out its stamp."""

from __future__ import annotations

import os

from harness.gate import landing, testing
from harness.gate import receipt as receipts
from harness.gate.observing import Observer
from harness.gate.receipt import Receipt
from harness.gate.testing import Extent, TestedTree
from harness.git import trees, worktree
from harness.git.objects import FILE, Item
from harness.git.repo import Repo
from harness.history import changes, checkpoints, past_commit
from harness.history.changes import Merge
from harness.history.past_commit import describe
from harness.model import entries, log_text, message, paths, record
from harness.model.entries import Entry
from harness.model.message import Message
from harness.model.plan import NONE
from harness.model.text import one_line, some
from harness.rules import stages
from harness.rules.codes import Refusal
from harness.rules.commit import DescribedCommit, StateChange
from harness.rules.evidence import weakened
from harness.rules.ownership import WAIVE
from harness.rules.proof import why_claimed
from harness.rules.stages import Judgement
from harness.rules.suite import LEAST
from harness.store import cache, entry_folder, list_layout
from harness.store.snapshot import Snapshot

_MOST_WEAKENED = 5
_REMARKS = {
    "not-run": "not run",
    "flaky": "flaky",
    "ignored": "failing, but ignored",
    "skipped-here": "skipped on this machine",
    "altered": "touches the tests of",
}


class Candidate:
    """`receipt` says what Git is about to commit. The gate fills in the rest of it."""

    def __init__(self, repo: Repo, receipt: Receipt) -> None:
        self.repo = repo
        self.receipt = receipt
        self.head = Snapshot.of(repo, receipt.head)
        self.amends = amends = receipt.head is not None and receipt.parents[:1] != [receipt.head]
        self.parents = self.head.parents() if amends else [Snapshot.of(repo, oid) for oid in receipt.parents]
        self.staged = Snapshot(repo, receipt.tree)
        self.feature: str | None = None  # of the commit that this one replaces
        self.trailers: list[tuple[str, str]] = []  # of that commit, which hold unless the message has its own
        self.merge: Merge | None = None
        self._brought: dict[str, Item] = {}  # the entry files that are staged

    @property
    def adds_to_head(self) -> bool:
        """An amend of a commit that the harness made is judged as a further commit on top of it."""
        return self.amends and self.parents == [self.head]

    def prepare(self) -> None:
        """Make `staged` what is to be judged: with no stamp that it replaces, and with any that it lacks."""
        lagging = self._include_interrupted()
        is_squash = os.path.exists(os.path.join(self.repo.git_dir, "SQUASH_MSG"))
        is_plain = len(self.parents) == 1 and not (self.amends or is_squash)
        for_hosts = self.head.usable_config().pull_requests
        if is_plain and for_hosts:
            self._include_left_behind(lagging)
        self._brought = self.staged.entry_files
        if self.amends:
            self._replace_head()
        elif is_plain:
            self._replace_reset_commit()
        if for_hosts and len(self.parents) == 1 and not is_squash:
            self.staged = list_layout.as_least_edit(self.parents[0], self.staged)
        if len(self.parents) > 1:
            self.merge = changes.merge_of(self.parents, self.staged)
            self.staged = self.merge.with_expected_evidence(self.staged)

    def stored(self) -> Snapshot:
        """The log and the evidence as stored before this commit, with the entry files that it brings."""
        if self.merge:
            is_plain = not (self.merge.has_entry_files or self.staged.usable_config().pull_requests)
            return self.parents[0] if is_plain else self.merge.stored()
        parent = self.parents[0]
        new = {path: item for path, item in self._brought.items() if path not in parent.entry_files}
        if not new:
            return parent
        kept = entry_folder.tags_in(self.staged.log)
        return parent.edited({path: item for path, item in new.items() if entry_folder.tag_of(path) in kept})

    def _include_left_behind(self, lagging: list[str]) -> None:
        """After `git reset HEAD^` its entry file is untracked, and `git commit -a` would miss it."""
        left = list(filter(paths.is_entry_file, worktree.Survey(self.repo).changes().untracked))
        if len(left) == 1 and left[0] not in lagging:
            oid = worktree.hash_files(self.repo, left, "-w")[0]
            self.staged = self.staged.edited({left[0]: (FILE, oid)})
            self.receipt.adopted = {left[0]: oid}

    def _include_interrupted(self) -> list[str]:
        """A hook may not move HEAD, so this commit carries a stamp that is missing. Gives its paths."""
        repo, last = self.repo, self.head.commit
        if last and (pending := landing.unfinished(repo)):
            old, new = pending.old_tree, pending.new_tree
        elif last and not self.amends and (found := receipts.unstamped(repo, last)):
            old, new = last.tree, next(iter(found.values())).stamped_tree
            self.parents[0] = Snapshot(repo, new, last)
        else:
            return []
        items = {
            path: landing.followed_item(repo, path, self.staged.item(path), *pair)
            for path, pair in trees.difference(repo.objects, old, new).items()
        }
        self.staged = self.staged.edited(items)
        return list(items)

    def _own_entries(self, snapshot: Snapshot) -> list[Entry]:
        added = snapshot.log
        for parent in self.parents:
            added = log_text.surplus(added, parent.log)
        return [entry for entry in entries.parse(added) if entry.kind not in entries.LOOSE]

    def _replace_head(self) -> None:
        own = self._own_entries(self.head)
        self.feature = (own[-1].feature or NONE) if own and own[-1].kind != "log" else None
        replaceable = len(own) <= 1 and all(entry.kind in (*entries.JUDGED, "log") for entry in own)
        if not replaceable or not any(parent.initialised for parent in self.parents):
            earlier = Message(self.head.commit.message if self.head.commit else "")
            self.trailers = [(message.PLAN_CHANGE, reason) for reason in earlier.values(message.PLAN_CHANGE)]
            self.parents = [self.head]
        elif own:
            stamped = [paths.EVIDENCE, *own[0].names("files")] if len(self.parents) == 1 else []
            staged, head = self.staged.gathered(), self.head.gathered()
            self._unstamp(own[0], [path for path in stamped if staged.item(path) == head.item(path)])

    def _replace_reset_commit(self) -> None:
        """After `git reset HEAD^` the files still hold that commit's entry and evidence."""
        if self.staged.log_id == self.parents[0].log_id:
            return
        own = self._own_entries(self.staged)
        if len(own) == 1 and own[0].kind in ("commit", "chore"):
            self.feature = own[0].feature or NONE
            self._unstamp(own[0], [*map(record.path_of, own[0].names("evidence")), *own[0].names("files")])

    def _unstamp(self, entry: Entry, stamped: list[str]) -> None:
        self.receipt.by_owner |= entry.fields.get("action") == WAIVE
        if reason := entry.fields.get("test-change"):
            self.trailers.append((message.TEST_CHANGE, reason))
        if entry.feature in entry.names("passes") and entry.feature is not None:
            held = self.staged.record.get(entry.feature, record.NOTHING)
            manual = [how for how in record.of_kind(held, record.PROOF) if how.startswith(record.MANUAL)]
            borrowed = record.of_kind(held, record.BORROWED)
            self.trailers += [(message.PROOF, offer) for offer in manual + borrowed]
        parent = self.parents[0].gathered()
        self.staged = self.staged.gathered().edited({path: parent.item(path) for path in stamped})
        if self.staged.blob_id(paths.LOG):
            self.staged = self.staged.with_log(log_text.without(self.staged.log, [entry]))


def admit(repo: Repo, pid: int, staged: Receipt) -> Receipt | None:
    """Leave the whole receipt for `pid`, unless the branch is without the harness. Raises `Refusal`."""
    candidate = Candidate(repo, staged)
    if not any(side.initialised for side in (candidate.head, *candidate.parents)):
        if candidate.head.ever_initialised():
            past_commit.since_checkpoint(candidate.head).require_settled()
        return None
    candidate.prepare()
    commit = _described(candidate)
    only_logs = commit.adds_no_work and not stages.before_tests(commit).violations
    receipt = _accept_log(candidate, commit) if only_logs else _accept(candidate, commit)
    receipts.save(repo, pid, receipt)
    return receipt


def _tested(candidate: Candidate, commit: DescribedCommit) -> TestedTree:
    parents = candidate.parents
    since = past_commit.since_checkpoint(*parents)
    commit = commit.replace(open_findings=since.findings, unchecked=since.unchecked)
    # The cheap rules come first, so that nobody waits for tests only to hear of a missing trailer.
    if violations := stages.before_tests(commit).violations:
        if not commit.change.invalid:
            # One refusal tells all that is known, and the source shows this with no run.
            violations += weakened(commit, Observer(candidate.staged, parents, since).weakening(commit, None))
        raise Refusal(violations)
    tree = candidate.staged.without_proof(commit.change.own_reopens)
    tested = testing.of_commit(commit, tree, parents, since, Extent(LEAST))
    if tested.judgement.violations:
        raise Refusal(tested.judgement.violations)
    return tested


def _described(candidate: Candidate) -> DescribedCommit:
    change, told, head = _change(candidate), Message(candidate.receipt.message), candidate.head
    committed = [head, *(one for one in candidate.parents if one.oid != head.oid)]
    commit = describe(change, told, candidate.parents[0], candidate.staged, committed)
    return commit.replace(
        adds_no_work=_only_logs(candidate) and not told.values(message.TEST_CHANGE),
        inherited=candidate.trailers,
        assumed=candidate.feature or commit.assumed,
        started=cache.started_feature(candidate.repo),
        by_owner=candidate.receipt.by_owner,
    )


def _change(candidate: Candidate) -> StateChange:
    parent, staged = candidate.parents[0], candidate.staged
    if candidate.merge:
        source = "HEAD" if candidate.amends else changes.before_edits(candidate.repo)
        return candidate.merge.change(staged).replace(restore_from=source)
    change = changes.plain(parent, staged)
    # An entry vouches for a flip only together with the evidence that it left.
    vouched = change.difference.turned_true if change.gated else []
    return change.replace(
        unproven=[id for id in vouched if not staged.record.get(id)],
        restore_from="HEAD" if parent.oid == candidate.head.oid else change.restore_from,
    )


def _only_logs(candidate: Candidate) -> bool:
    staged, (parent, *others) = candidate.staged, candidate.parents
    grows = parent.log_id != staged.log_id
    return not others and (candidate.adds_to_head or grows) and staged.same_but_log(parent)


def _accept_log(candidate: Candidate, commit: DescribedCommit) -> Receipt:
    staged, parent = candidate.staged, candidate.parents[0]
    passed = checkpoints.carried_over(staged, parent) if checkpoints.is_green(parent) else None
    result = entries.PARENT_NOT_GREEN if passed is None else entries.GREEN
    if candidate.adds_to_head:
        return _receipt(candidate, staged, [], candidate.feature, passed, f"reworded, {result}")
    entry = entries.new("log", None, commit.message.story, {"result": result})
    return _receipt(candidate, staged, [entry], None, passed, f"log only, {result}")


def _accept(candidate: Candidate, commit: DescribedCommit) -> Receipt:
    tested = _tested(candidate, commit)
    change, judgement = commit.change, tested.judgement
    feature = None if judgement.feature == NONE else judgement.feature
    kind = "merge" if change.merges else "squash" if change.gated else "commit" if feature else "chore"
    own: entries.Fields = {
        "evidence": list(dict.fromkeys([*judgement.evidence, *change.own_reopens])),
        "reopens": change.own_reopens,
        "test-change": "; ".join(commit.trailer(message.TEST_CHANGE)),
        "action": WAIVE if commit.by_owner else "",
    }
    entry = entries.new(kind, feature, commit.message.story, tested.fields() | own)
    lines = [_headline(commit, tested, entry), *_on_proof(commit, judgement), *_on_tests(tested, entry)]
    summary = "\n  ".join(lines)
    if change.own_flips and commit.config.pull_requests:
        summary += list_layout.warning(candidate.parents[0], candidate.staged)
    passed = tested.passed if judgement.green else None
    receipt = _receipt(candidate, tested.recorded(), [entry], feature, passed, summary)
    return receipt.replace(finished=feature if change.own_passes else None)


def _headline(commit: DescribedCommit, tested: TestedTree, entry: Entry) -> str:
    what, feature = one_line(entry.feature or entry.kind, 80), tested.judgement.feature
    standing = record.standing(tested.judgement.lines(feature))
    if commit.change.own_passes:
        what += f" passes ({standing})"
    elif commit.change.own_reopens:
        what += " reopened"
    elif feature in tested.judgement.challenges:
        what += f" is {standing}"
    return f"{what}, {tested.result}; tests: {tested.suite.counts()}"


def _on_proof(commit: DescribedCommit, judgement: Judgement) -> list[str]:
    """What the challenges showed, and why a feature that passes without one is only claimed."""
    lines = []
    for id in dict.fromkeys([*judgement.passes, *judgement.challenges]):
        evidence = judgement.lines(id)
        if id != judgement.feature:
            lines.append(f"{one_line(id, 80)} is {record.standing(evidence)}")
        if id in judgement.challenges:
            lines += judgement.challenges[id].lines(id, evidence)
        else:
            lines.append(f"only claimed: {why_claimed(evidence, commit.config)}")
    return lines


def _on_tests(tested: TestedTree, entry: Entry) -> list[str]:
    lines = [
        f"{label}: {some(entry.names(key)) if key in ('not-run', 'flaky') else entry.fields[key]}"
        for key, label in _REMARKS.items()
        if key in entry.fields
    ]
    weakened = list(tested.judgement.weakened.items())
    lines += [f"weakened: {one_line(t, 160)}: {one_line(how, 200)}" for t, how in weakened[:_MOST_WEAKENED]]
    if len(weakened) > _MOST_WEAKENED:
        lines.append(f"and {len(weakened) - _MOST_WEAKENED} more, which `harness review` shows")
    lines += [
        f"our probe failed in this runner, so only the exit code of `{one_line(command, 120)}` counts"
        for command, result in tested.suite.run.results.items()
        if result.probe_failed
    ]
    if paths.INIT_SCRIPT in tested.filled:
        lines.append(f"{paths.INIT_SCRIPT} now sets up what the manifests declare")
    if paths.CONFIG in tested.filled:
        lines.append(f"the test command is now `{'`, `'.join(tested.suite.checks.config.commands)}`")
    return lines


def _receipt(
    candidate: Candidate,
    tree: Snapshot,
    new: list[Entry],
    feature: str | None,
    passed: list[str] | None,
    summary: str,
) -> Receipt:
    """`passed` has the `done` suites that a green commit has passed, and is None for any other."""
    green = passed is not None
    final = tree.to_commit(new, candidate.staged.log, candidate.stored())
    own = Message(candidate.receipt.message)
    inherited = [(key, value) for key, value in candidate.trailers if not own.values(key)]
    return candidate.receipt.replace(
        stamped_tree=final.tree,
        trailers=[*inherited, *final.trailers(feature, green, passed or ())],
        summary=summary,
        feature=None if feature == NONE else feature,
        green=green,
    )
