"""Tell a test that this machine skips from one that a commit has made to skip."""

from __future__ import annotations

from harness.errors import HarnessError
from harness.model import record
from harness.model.record import Record
from harness.model.suite_run import PASSED, SKIPPED, SuiteRun, file_of
from harness.rules import proof
from harness.rules.commit import DescribedCommit
from harness.rules.suite import SuiteOutcome
from harness.store import seen
from harness.store.snapshot import Snapshot
from harness.suites import checkout
from harness.suites.request import SuiteRequest


def skipped_here(
    commit: DescribedCommit, suite: SuiteOutcome, evidence: Record, tree: Snapshot, green: Snapshot
) -> dict[str, str]:
    """The tests on record that are skipped, and for the same reason at the checkpoint `green`."""
    held = {test for lines in evidence.values() for test in record.tests_in(lines)} - suite.carried
    skipped = _reasons(suite.run, held)
    if commit.to_prove:
        is_proof = proof.awaited(commit, evidence)
        skipped = {test: reason for test, reason in skipped.items() if not is_proof(test)}
    if not skipped or green.digest == tree.digest:
        return skipped
    before = seen.of(green).skipped
    if unknown := skipped.keys() - before.keys():
        holders = [
            one.command for one in suite.checks.suites if _reasons(_only(suite.run, one.command), unknown)
        ]
        request = SuiteRequest(commit.config, holders, tests=sorted(unknown))
        try:
            before |= _reasons(checkout.run(green.repo, green.tree or "", green.oid, request), unknown)
        except HarnessError:
            return {}
        seen.note(green, skipped=before)
    return {test: reason for test, reason in skipped.items() if before.get(test) == reason}


def _only(run: SuiteRun, command: str) -> SuiteRun:
    return SuiteRun({one: result for one, result in run.results.items() if one == command})


def _reasons(run: SuiteRun, tests: set[str]) -> dict[str, str]:
    """Of those that are skipped, alone or with their whole file. A runner may give no reason."""
    outcomes = run.outcomes(run.results)
    told = {name: reason for result in run.results.values() for name, reason in result.skip_reasons.items()}
    return {
        test: told.get(test) or told.get(file_of(test), "")
        for test in sorted(tests)
        if outcomes.get(test) == SKIPPED or (outcomes.get(test) != PASSED and file_of(test) in told)
    }
