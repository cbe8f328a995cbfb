"""`harness audit --retest`: run each checkpoint's tests again, trusting nothing but its tree."""

from __future__ import annotations

import os
import shutil
import tempfile

from harness import files
from harness.errors import HarnessError
from harness.gate import tested_tree
from harness.git import porcelain
from harness.git.repo import Repo
from harness.history.since_checkpoint import SinceCheckpoint
from harness.model.events import RetestStarted
from harness.results import Audit, AuditFinding
from harness.rules import codes
from harness.rules.violation import Violation
from harness.store.snapshot import Snapshot
from harness.workflows import verify
from harness.workflows.overview import Overview


def retest(repo: Repo, audit: Audit) -> None:
    """Add what fails to the audit's findings. Commits that differ only in the log share one run."""
    known: dict[str, list[Violation]] = {}
    for oid, moved_on in audit.checkpoints.items():
        audit.retested += 1
        repo.listener(RetestStarted(oid, audit.retested, len(audit.checkpoints)))
        if (seal := Snapshot.of(repo, oid).seal) not in known:
            with tempfile.TemporaryDirectory(prefix="harness-retest-", ignore_cleanup_errors=True) as folder:
                with _check_out(repo, oid, folder) as checkout:
                    known[seal] = _failures(checkout)
        for violation in known[seal]:
            # The file with the whole output has gone with the checkout.
            told = violation.replace(message=f"it claims to be green, but {violation.message}", output="")
            audit.findings.append(AuditFinding(oid, repo.objects.commit(oid).subject, told, moved_on, True))


def _check_out(repo: Repo, oid: str, folder: str) -> Repo:
    """A repository of its own that borrows our objects, so that no test can touch our refs or config."""
    hashing = "sha256" if len(oid) == 64 else "sha1"
    porcelain.run(folder, "init", "--quiet", "--template=", f"--object-format={hashing}")
    objects = os.fsencode(os.path.join(repo.common_dir, "objects"))
    files.write(os.path.join(folder, ".git", "objects", "info", "alternates"), objects + b"\n")
    if os.path.exists(shallow := os.path.join(repo.common_dir, "shallow")):
        shutil.copy(shallow, os.path.join(folder, ".git"))
    porcelain.run(folder, "-c", f"core.hooksPath={os.devnull}", "checkout", "--quiet", "--detach", oid)
    return Repo.open(folder)


def _failures(checkout: Repo) -> list[Violation]:
    view = Overview(checkout)
    try:
        if violations := verify.set_up(view):
            return violations
        tested = tested_tree.of_checkout(view.head, [], SinceCheckpoint(), [], cached=False)
    except HarnessError as error:
        return [codes.NOT_TESTABLE.broken(problem=error.message, advice=error.fix)]
    claimed_by_hand = any(view.head.record.values())
    if not (tested.verdict.violations or tested.verdict.green or tested.untested or claimed_by_hand):
        return [codes.NO_TESTS_YET.broken()]
    return tested.verdict.violations
