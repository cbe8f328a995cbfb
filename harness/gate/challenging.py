"""Puts a feature to the challenge: gathers its checks and its commits, and remembers the result."""

from __future__ import annotations

from harness.errors import HarnessError
from harness.history.work import own_changes
from harness.model import record
from harness.model.entries import Entry
from harness.model.events import ChallengeStarted
from harness.model.gaps import Added
from harness.model.plan import NONE, Feature
from harness.model.record import Record
from harness.model.text import one_line
from harness.proof import challenge as proof
from harness.proof import work
from harness.proof.checks import CannotRun, Checks
from harness.rules.proof import Challenge
from harness.store import cache
from harness.store.snapshot import Snapshot


def challenge(
    id: str,
    tree: Snapshot,
    evidence: Record,
    tips: list[Snapshot],
    pending: list[Entry] | None,
    unchecked: list[str],
    cached: bool = False,
) -> Challenge:
    """Of a feature that passes in `tree`. `own_changes` explains `tips`, `pending` and `unchecked`."""
    repo, checks = tree.repo, _checks(tree, tree.plan[id], evidence)
    try:
        spans = own_changes(id, tree, tips, pending, unchecked)
        found = next(filter(None, (work.find(repo, tree.tree or "", span, checks) for span in spans)), None)
        if found is None:
            return Challenge(record.NO_WORK)
        key = repo.objects.hash("blob", ascii((tree.digest, found.steps, id, checks.tests)).encode())
        if cached and (earlier := cache.load(repo, "answers", key)):
            return Challenge(earlier["result"], not_run=[Added(**one) for one in earlier["not_run"]])
        repo.listener(ChallengeStarted(id))
        answer = proof.challenge(repo, found, checks, tips[0].oid)
    except CannotRun as reason:
        return Challenge(record.CANNOT_RUN, str(reason))
    except (HarnessError, OSError) as error:
        return Challenge(record.CANNOT_RUN, f"the checkout could not be made: {one_line(str(error), 200)}")
    cache.save(repo, "answers", key, answer.as_json())
    return Challenge(answer.result, not_run=answer.not_run)


def _checks(tree: Snapshot, feature: Feature, evidence: Record) -> Checks:
    """Of the suites, those that run the feature's tests, or may do so."""
    config = tree.config.for_plan(tree.plan)
    tests = record.of_kind(evidence.get(feature.id, record.NOTHING), record.TEST)
    homes = record.suites_by_test(evidence.get(NONE, record.NOTHING))
    known = {suite.name for suite in config.suites}
    names = {name for test in tests for name in known.intersection(homes.get(test, ())) or known}
    return Checks(
        config,
        suites=[suite.command for suite in config.suites if suite.name in names],
        tests=tests,
        verify=feature.verify,
        outputs=feature.listed("outputs"),
        other_tests=[test for lines in evidence.values() for test in record.tests_in(lines)],
        test_files=tree.plan.pinned(),
    )
