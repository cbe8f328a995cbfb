"""`harness audit --retest`: run each checkpoint's tests again, trusting nothing but its tree."""

from __future__ import annotations

import os
import tempfile

from harness.errors import HarnessError
from harness.gate import challenging, tested_tree
from harness.gate.tree_test import Extent
from harness.git import porcelain
from harness.git.repo import Repo
from harness.history.since_checkpoint import SinceCheckpoint
from harness.model import record
from harness.model.events import RetestStarted
from harness.results import Audit, AuditFinding
from harness.rules import codes
from harness.rules.selection import EVERY
from harness.rules.violation import Violation
from harness.store import evidence
from harness.store.snapshot import Snapshot
from harness.testing import scratch
from harness.workflows import verify
from harness.workflows.overview import Overview


def retest(repo: Repo, audit: Audit) -> None:
    """Add what fails to the audit's findings. Commits that differ only in the log share one run."""
    known: dict[str, list[Violation]] = {}
    previous: Snapshot | None = None
    for oid, moved_on in audit.checkpoints.items():
        audit.retested += 1
        repo.listener(RetestStarted(oid, audit.retested, len(audit.checkpoints)))
        snapshot = Snapshot.of(repo, oid)
        challenged, previous = (
            _newly_challenged(previous or next(iter(snapshot.parents()), None), snapshot),
            snapshot,
        )
        if (seal := snapshot.seal) not in known:
            known[seal] = test_checkout(repo, oid, challenged)
        for violation in known[seal]:
            # The file with the whole output has gone with the checkout.
            told = violation.replace(message=f"it claims to be green, but {violation.message}", output="")
            audit.findings.append(AuditFinding(oid, repo.objects.commit(oid).subject, told, moved_on, True))


def test_checkout(repo: Repo, oid: str, challenged: list[str]) -> list[Violation]:
    """Run `init.sh` and every suite in a clean checkout, and then challenge those features again."""
    with tempfile.TemporaryDirectory(prefix="harness-retest-", ignore_cleanup_errors=True) as folder:
        with _check_out(repo, oid, folder) as checkout:
            return _failures(checkout) or _untrue_challenges(checkout, challenged)


def _check_out(repo: Repo, oid: str, folder: str) -> Repo:
    scratch.borrow_objects(repo, folder, oid)
    porcelain.run(folder, "-c", f"core.hooksPath={os.devnull}", "checkout", "--quiet", "--detach", oid)
    return Repo.open(folder)


def _newly_challenged(before: Snapshot | None, after: Snapshot) -> list[str]:
    """The features that `after` says fail without their work, as `before` did not."""
    found = evidence.difference(
        after.repo.objects, before.evidence_tree if before else None, after.evidence_tree
    )
    return [
        id
        for id, (was, now) in found.items()
        if record.challenge(was) != record.challenge(now) == record.FAILS_WITHOUT
    ]


def _untrue_challenges(checkout: Repo, features: list[str]) -> list[Violation]:
    head, found = Snapshot.head(checkout), []
    for id in filter(head.plan.is_passing, features):
        again = challenging.challenge(
            challenging.Subject(head.plan[id], head, head.config.for_plan(head.plan), head.record, [head])
        )
        if again.result in record.UNPROVEN:
            found.append(codes.CHALLENGE_UNTRUE.broken([id], problem=again.why, result=again.result))
    return found


def _failures(checkout: Repo) -> list[Violation]:
    view = Overview(checkout)
    try:
        if violations := verify.set_up(view):
            return violations
        tested = tested_tree.of_checkout(view.head, [], SinceCheckpoint(), [], Extent(EVERY, cached=False))
    except HarnessError as error:
        return [codes.NOT_TESTABLE.broken(problem=error.message, advice=error.fix)]
    claimed_by_hand = any(view.head.record.values())
    if not (tested.verdict.violations or tested.verdict.green or tested.untested or claimed_by_hand):
        return [codes.NO_TESTS_YET.broken()]
    return tested.verdict.violations
