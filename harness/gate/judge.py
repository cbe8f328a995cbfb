"""The gate: describe a commit that is about to be made, have it judged, and work out its stamp."""

from __future__ import annotations

from harness.gate import tested_tree
from harness.gate.candidate import Candidate
from harness.gate.receipt import Receipt
from harness.gate.tested_tree import TestedTree
from harness.gate.tree_test import Extent
from harness.history import changes, checkpoints, private_files, since_checkpoint, suite_passes
from harness.history.describing import add_settings
from harness.model import entries, message
from harness.model.entries import Entry
from harness.model.message import Message
from harness.model.plan import NONE
from harness.model.record import NOTHING
from harness.model.text import one_line, some
from harness.rules.challenge import why_claimed
from harness.rules.change import Change
from harness.rules.commit import GATE, DescribedCommit
from harness.rules.ownership import WAIVE
from harness.rules.verdict import judge
from harness.rules.violation import Refusal
from harness.store import started
from harness.store.snapshot import Snapshot

_MOST_WEAKENED = 5
_REMARKS = {
    "not-run": "not run",
    "flaky": "flaky",
    "ignored": "failing, but ignored",
    "skipped-here": "skipped on this machine",
    "altered": "tests changed of",
}


def admit(candidate: Candidate) -> Receipt | None:
    """The receipt for an accepted commit, or None on a branch without the harness. Raises `Refusal`."""
    if not any(side.initialised for side in (candidate.head, *candidate.parents)):
        if candidate.head.ever_initialised():
            since_checkpoint.of(candidate.head).require_settled()
        return None
    candidate.prepare()
    commit = DescribedCommit(GATE, _change(candidate), Message(candidate.receipt.message), candidate.trailers)
    commit.adds_no_work = _only_logs(candidate) and not commit.message.values(message.TEST_CHANGE)
    add_settings(commit, candidate.parents[0], candidate.staged)
    committed = [candidate.head, *(one for one in candidate.parents if one.oid != candidate.head.oid)]
    commit.private = private_files.in_tree(candidate.staged, committed, commit.config)
    if commit.adds_no_work and not judge(commit).violations:
        return _accept_log(candidate, commit)
    since = since_checkpoint.of(*candidate.parents)
    commit.open_findings, commit.unchecked = since.findings, since.unchecked
    commit.assumed, commit.started = candidate.feature or commit.assumed, started.read(candidate.repo)
    commit.by_owner = candidate.receipt.by_owner
    # The cheap rules come first, so that nobody waits for tests only to hear of a missing trailer.
    if violations := judge(commit).violations:
        raise Refusal(violations)
    tree = candidate.staged.without_proof(commit.change.own_reopens)
    extent = Extent(may_idle=True)
    tested = tested_tree.of_commit(commit, tree, candidate.parents, since, extent, candidate.receipt.runs)
    if tested.verdict.violations:
        raise Refusal(tested.verdict.violations)
    return _accept(candidate, commit, tested)


def _change(candidate: Candidate) -> Change:
    parent = candidate.parents[0]
    if len(candidate.parents) > 1:
        merge = changes.merge_of(candidate.parents, candidate.staged)
        candidate.staged, candidate.merge = merge.with_expected_evidence(candidate.staged), merge
        return merge.change(candidate.staged)
    change = changes.plain(parent, candidate.staged)
    change.restore_from = "HEAD" if parent.oid == candidate.head.oid else change.restore_from
    if change.gated:
        # An entry vouches for a flip only together with the evidence that it left.
        change.unproven = [id for id in change.list.turned_true if not candidate.staged.record.get(id)]
    return change


def _only_logs(candidate: Candidate) -> bool:
    staged, (parent, *others) = candidate.staged, candidate.parents
    grows = parent.log_id != staged.log_id
    return not others and (candidate.adds_to_head or grows) and staged.same_but_log(parent)


def _accept_log(candidate: Candidate, commit: DescribedCommit) -> Receipt:
    staged, parent = candidate.staged, candidate.parents[0]
    passed = suite_passes.carried_over(staged, parent) if checkpoints.is_green(parent) else None
    result = entries.PARENT_NOT_GREEN if passed is None else entries.GREEN
    if candidate.adds_to_head:
        return _receipt(candidate, staged, [], candidate.feature, passed, f"reworded, {result}")
    entry = entries.new("log", None, commit.message.story, {"result": result})
    return _receipt(candidate, staged, [entry], None, passed, f"log only, {result}")


def _accept(candidate: Candidate, commit: DescribedCommit, tested: TestedTree) -> Receipt:
    change, verdict = commit.change, tested.verdict
    feature = None if verdict.feature == NONE else verdict.feature
    kind = "merge" if change.merges else "squash" if change.gated else "commit" if feature else "chore"
    fields = tested.fields()
    fields["evidence"] = list(dict.fromkeys([*fields["evidence"], *change.own_reopens]))
    fields |= {"reopens": change.own_reopens, "test-change": "; ".join(commit.trailer(message.TEST_CHANGE))}
    fields["action"] = WAIVE if commit.by_owner else ""
    entry = entries.new(kind, feature, commit.message.story, fields)
    what = one_line(feature, 80) if feature else kind
    if change.own_flips:
        what += f" passes ({verdict.proofs[verdict.feature]})" if change.own_passes else " reopened"
    elif feature in tested.challenges:
        what += f" is {tested.standing(verdict.feature)}"
    summary = f"{what}, {tested.result}; tests: {tested.suite.counts()}"
    summary += "".join(f"\n  {line}" for line in _on_proof(commit, tested))
    for key, label in _REMARKS.items():
        summary += f"\n  {label}: {_shown(entry, key)}" if key in entry.fields else ""
    summary += "".join(f"\n  {line}" for line in _on_weakened(verdict.weakened))
    if tested.filled_test:
        summary += f"\n  the test command is now `{'`, `'.join(tested.suite.checks.config.commands)}`"
    if change.own_flips and commit.config.pull_requests:
        from harness.store import list_layout  # Only `pull_requests` needs it.

        summary += list_layout.warning(candidate.parents[0], candidate.staged)
    candidate.receipt.finished = feature if change.own_passes else None
    candidate.receipt.runs = {} if verdict.green else tested.runs
    passed = tested.passed if verdict.green else None
    return _receipt(candidate, tested.recorded(), [entry], feature, passed, summary)


def _on_proof(commit: DescribedCommit, tested: TestedTree) -> list[str]:
    """What the challenges showed, and why a feature that passes without one is only claimed."""
    verdict, lines = tested.verdict, []
    for id in {**verdict.proofs, **tested.challenges}:
        evidence = verdict.evidence.get(id, tested.snapshot.record.get(id, NOTHING))
        if id != verdict.feature:
            lines.append(f"{one_line(id, 80)} is {tested.standing(id)}")
        if id in tested.challenges:
            lines += tested.challenges[id].lines(id, evidence)
        else:
            lines.append(f"only claimed: {why_claimed(evidence, commit.config)}")
    return lines


def _on_weakened(tests: dict[str, str]) -> list[str]:
    lines = [f"weakened: {one_line(test, 160)}: {one_line(how, 200)}" for test, how in tests.items()]
    rest = len(lines) - _MOST_WEAKENED
    return lines[:_MOST_WEAKENED] + [f"and {rest} more, which `harness review` shows"] * (rest > 0)


def _shown(entry: Entry, key: str) -> str:
    return entry.fields[key] if key in ("ignored", "altered", "skipped-here") else some(entry.names(key))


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
    candidate.expect(final)
    inherited = [(key, value) for key, value in candidate.trailers if not own.values(key)]
    return candidate.receipt.replace(
        stamped_tree=final.tree,
        trailers=[*inherited, *final.trailers(feature, green, passed or ())],
        summary=summary,
        feature=None if feature == NONE else feature,
        green=green,
    )
