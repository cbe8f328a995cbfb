"""Add to a described commit what the tests' source and the history say of the tests that ran."""

from __future__ import annotations

import os

from harness.history import suite_passes, test_sources, weakening
from harness.history.since_checkpoint import SinceCheckpoint
from harness.model import message, record
from harness.model.plan import PINNED
from harness.model.suite_run import file_of
from harness.model.suites import DONE
from harness.model.test_files import is_test_material
from harness.rules.commit import DescribedCommit
from harness.rules.evidence import drifted, first_passes, followed, named_by
from harness.rules.test_facts import TestFacts
from harness.store.snapshot import Snapshot


def read_sources(
    commit: DescribedCommit,
    facts: TestFacts,
    snapshot: Snapshot,
    parents: list[Snapshot],
    since: SinceCheckpoint,
) -> None:
    repo, flipping = snapshot.repo, commit.to_prove
    checkpoint = Snapshot.of(repo, since.trusted)
    trusted = [Snapshot.of(repo, oid) for oid in since.baselines]
    commit.weakening = weakening.of_staged(
        snapshot, parents, trusted, checkpoint, flipping, facts.suite.outcomes
    )
    if commit.may_change_tests:
        commit.weakening.rewritten = weakening.rewritten(snapshot, trusted + parents)
    if pinned := [path for id in flipping for path in snapshot.plan[id].listed(PINNED)]:
        from harness.history import pinned_tests  # Few commits need it.

        facts.left_out = pinned_tests.left_out(snapshot, pinned, facts.suite.outcomes or {})
    _read_fresh(commit, facts, snapshot, parents)
    if parents:
        real = [test for test in facts.fresh if test not in facts.hollow and test not in facts.untracked]
        unseen = since.ungated + ([since.adoption] if since.adoption else [])
        facts.came_ungated = test_sources.came_ungated(real, unseen, parents[0], snapshot)
        unheard = _could_not_run(facts, real, parents[0], checkpoint if since.checkpoint else None)
        facts.came_earlier = test_sources.came_earlier(unheard, parents[0])
        if flipping and not real and not commit.trailer(message.PROOF):
            facts.recorded_last = test_sources.recorded_by(parents[0])
            facts.not_committed = _not_committed(snapshot)
    if commit.may_change_tests and since.checkpoint:
        facts.runner_changed = checkpoint.config.commands != commit.config.commands


def _not_committed(snapshot: Snapshot) -> list[str]:
    from harness.suites import lacking  # A flip that brings a test does not need it.

    tests = (test for lines in snapshot.record.values() for test in record.tests_in(lines))
    homes = {os.path.dirname(file_of(test)) for test in tests} - {""}
    found = lacking.unseen(snapshot.repo, snapshot.tree or "", set())
    return [
        f"{path} ({why})"
        for path, why in found.items()
        if is_test_material(path) or os.path.dirname(path) in homes
    ]


def _read_fresh(
    commit: DescribedCommit, facts: TestFacts, snapshot: Snapshot, parents: list[Snapshot]
) -> None:
    """Find the tests that pass for the first time, and those that could prove nothing."""
    outcomes = facts.suite.outcomes or {}
    known = facts.record | followed(facts.record, commit.weakening.heirs)
    fresh = first_passes(known, outcomes, commit.config)
    if parents:
        files = set(map(file_of, fresh)) - commit.weakening.edited
        same = {
            path for path in files if (blob := snapshot.blob_id(path)) and blob == parents[0].blob_id(path)
        }
        facts.drifted = drifted(known, outcomes, [test for test in fresh if file_of(test) in same])
        old = set(facts.drifted.values())
        fresh = [test for test in fresh if test not in old]
    if untested := set(commit.untested):
        # A test in a file that is not committed as it ran would be missed in every clone.
        fresh = [test for test in fresh if file_of(test) not in untested and snapshot.blob_id(file_of(test))]
    offered = [
        test
        for id in commit.to_prove
        for tests in (
            record.tests_in(known.get(id, record.NOTHING)),
            *named_by(snapshot.plan[id], outcomes, commit.config).values(),
        )
        for test in tests
    ]
    facts.fresh = fresh
    facts.hollow = test_sources.hollow(snapshot, list(dict.fromkeys(fresh + offered)))
    facts.untracked = test_sources.uncommitted(snapshot, fresh)


def _could_not_run(facts: TestFacts, fresh: list[str], parent: Snapshot, green: Snapshot | None) -> list[str]:
    """The fresh tests that an earlier commit may have brought, without the gate hearing of them."""
    suite, found = facts.suite, set[str]()
    if not fresh:
        return []
    if green:
        # Until now, the runner of a whole language may have given only an exit code.
        heard = {_language(test) for lines in facts.record.values() for test in record.tests_in(lines)}
        found.update(test for test in fresh if _language(test) not in heard)
    for one in suite.checks.suites:
        result = suite.by_suite.get(one.name)
        own = [test for test in fresh if result and test in (result.outcomes or {})]
        if own and one.when == DONE:
            # A test that was there when the suite last passed was skipped then, and has now been turned on.
            last = suite_passes.last_passed(parent, one.name)
            found.update(t for t in own if not (last and test_sources.mentions(last.read(file_of(t)), t)))
        elif own and green and one.command not in green.usable_config().commands:
            found.update(own)
    return [test for test in fresh if test in found]


def _language(test: str) -> str:
    return os.path.splitext(file_of(test))[1]
