"""Describe a run of the tests for the rules: its outcomes, and what source and history say of them."""

from __future__ import annotations

import os
import re

from harness.errors import HarnessError
from harness.git.trees import Tree
from harness.history import checkpoints, reading_tests, weakening
from harness.history.past_commit import SinceCheckpoint
from harness.model import message, record
from harness.model.plan import PINNED
from harness.model.record import Record
from harness.model.settings import DONE
from harness.model.suite_run import PASSED, SKIPPED, CommandResult, SuiteRun, file_of
from harness.model.tests import is_test_material
from harness.proof import following
from harness.rules import evidence, former_ids, proof
from harness.rules.commit import DescribedCommit, Observation, Weakening
from harness.rules.suite import DueChecks, SuiteOutcome
from harness.store.snapshot import Snapshot
from harness.suites import checkout, lacking, logs, placement
from harness.suites.request import SuiteRequest

_SAMPLE_ENDINGS = (".example", ".sample", ".template", ".dist")
_TESTS_PASSED = r"\b[1-9]\d* (tests? )?(passed|passing|specs?)\b|\bpass +[1-9]|\bRan [1-9]"


class Observer:
    """Of one tree. Its tests are compared with those of the `parents`, and of the checkpoints before them."""

    def __init__(self, tree: Snapshot, parents: list[Snapshot], since: SinceCheckpoint) -> None:
        self.tree, self.parents, self.since = tree, parents, since
        self._trusted = Snapshot.of(tree.repo, since.trusted)

    def observe(
        self, commit: DescribedCommit, checks: DueChecks, run: SuiteRun, skips_from: str | None
    ) -> Observation:
        """A test that this machine also skips at the commit `skips_from` counts as passed."""
        tree, checks.config = self.tree, former_ids.MigratedConfig(checks.config, run)
        migrated = former_ids.heirs(tree.record, run, checks.config, self._is_edited)
        held = tree.record | evidence.followed(tree.record, migrated)
        suite, green = SuiteOutcome(checks, run, held), Snapshot.of(tree.repo, skips_from)
        if skips_from and (deaf := _with_deaf_probes(suite, held, green)):
            for result in deaf:
                result.outcomes, result.probe_failed = None, True
            suite = SuiteOutcome(checks, run, held)
        if any(map(suite.problem, run.results)):
            suite.env_samples = self._env_samples(checks)
        commit = commit.as_tested(suite)
        if not suite.finished:
            return Observation(suite, tree.record, weakening=self.weakening(commit, None))
        if suite.has_skips and skips_from:
            suite.excuse(self._skipped_here(commit, suite, held, green))
        weaker = Weakening(heirs=migrated).joined(self.weakening(commit, suite.outcomes))
        return self._with_history(commit, self._with_new_tests(commit, suite, weaker))

    def weakening(self, commit: DescribedCommit, outcomes: dict[str, str] | None) -> Weakening:
        tree, flipping = self.tree, commit.to_prove
        trusted = [Snapshot.of(tree.repo, oid) for oid in self.since.baselines]
        found = weakening.of_staged(tree, self.parents, trusted, flipping, outcomes)
        found = found.joined(weakening.emptied_on_arrival(self._trusted, tree, flipping))
        if commit.may_change_tests:
            return found.joined(weakening.rewritten(tree, trusted + self.parents))
        return found

    def with_old_tests(self, seen: Observation) -> Observation:
        """Where the old version of a passing test dislikes what the new code does, the test was changed."""
        tree, config, outcomes = self.tree, seen.suite.checks.config, seen.suite.outcomes or {}
        in_doubt = {} if seen.suite.violations([]) else seen.weakening.in_doubt
        if not in_doubt or placement.why_in_place(tree.repo, config, tree.tree):
            return seen
        from harness.proof import old_tests  # A plain commit needs no reader of source.

        bent = {}
        for before, doubted in in_doubt.items():
            tests = sorted({test for _, test in doubted if outcomes.get(test) == PASSED})
            old = Tree(tree.repo, before)
            failures = old_tests.failures(old, tree, config, tests, tree.repo.head()) if tests else {}
            for owner, test in sorted(doubted):
                if test in failures and failures[test].by_behaviour:
                    bent[owner, test] = f"its old version fails on the new code: {failures[test].why}"
        return seen.replace(weakening=seen.weakening.joined(Weakening(bent)))

    def _env_samples(self, checks: DueChecks) -> list[str]:
        wanted = sorted({".env", *(os.path.join(suite.dir, ".env") for suite in checks.suites)})
        missing = [path for path in wanted if not os.path.exists(self.tree.repo.path(path))]
        return [path + end for path in missing for end in _SAMPLE_ENDINGS if self.tree.blob_id(path + end)]

    def _is_edited(self, path: str) -> bool:
        return any(parent.blob_id(path) != self.tree.blob_id(path) for parent in self.parents)

    def _skipped_here(
        self, commit: DescribedCommit, suite: SuiteOutcome, held: Record, green: Snapshot
    ) -> dict[str, str]:
        """The tests on record that are skipped, and for the same reason at the checkpoint `green`."""
        skipped = _skips(suite.run, _tests_of(held) - suite.carried)
        if commit.to_prove:
            is_proof = evidence.awaited(commit, held)
            skipped = {test: reason for test, reason in skipped.items() if not is_proof(test)}
        if not skipped or green.digest == self.tree.digest:
            return skipped
        before = checkpoints.seen_of(green).skipped
        if unknown := skipped.keys() - before.keys():
            runs = {command: SuiteRun({command: result}) for command, result in suite.run.results.items()}
            holders = [one for one in commit.config.commands if one in runs and _skips(runs[one], unknown)]
            request = SuiteRequest(commit.config, holders, tests=sorted(unknown))
            try:
                before |= _skips(checkout.run(green.repo, green.tree or "", green.oid, request), unknown)
            except HarnessError:
                return {}
            checkpoints.note_seen(green, skipped=before)
        return {test: reason for test, reason in skipped.items() if before.get(test) == reason}

    def _with_new_tests(self, commit: DescribedCommit, suite: SuiteOutcome, weaker: Weakening) -> Observation:
        """Find the tests that pass for the first time, and those that could prove nothing."""
        tree, outcomes = self.tree, suite.outcomes or {}
        known = tree.record | evidence.followed(tree.record, weaker.heirs)
        new = evidence.first_passes(known, outcomes, commit.config)
        unchanged = set(filter(self._is_as_in_parent, set(map(file_of, new)) - weaker.edited))
        drifted = evidence.drifted(known, outcomes, [test for test in new if file_of(test) in unchanged])
        new = sorted(set(new).difference(drifted.values()))
        if untested := set(suite.run.differing):
            # A test in a file that is not committed as it ran would be missed in every clone.
            new = [test for test in new if file_of(test) not in untested and tree.blob_id(file_of(test))]
        offered, pinned = set(new), list[str]()
        for id in commit.to_prove:
            offered.update(record.tests_in(known.get(id, record.NOTHING)))
            offered.update(*proof.named_by(tree.plan[id], outcomes, commit.config).values())
            pinned += tree.plan[id].listed(PINNED)
        hollow, untracked = following.hollow(tree, sorted(offered)), reading_tests.uncommitted(tree, new)
        fresh = [test for test in new if test not in hollow and test not in untracked]
        left_out = reading_tests.pinned_left_out(tree, pinned, outcomes)
        return Observation(suite, tree.record, fresh, weaker, drifted, hollow, untracked, left_out)

    def _is_as_in_parent(self, path: str) -> bool:
        blob = self.tree.blob_id(path)
        return any(blob and blob == parent.blob_id(path) for parent in self.parents[:1])

    def _with_history(self, commit: DescribedCommit, seen: Observation) -> Observation:
        """Find the new tests that an earlier commit brought."""
        if not self.parents:
            return seen
        since, parent = self.since, self.parents[0]
        unseen = since.ungated + ([since.adoption] if since.adoption else [])
        lacks_a_test = commit.to_prove and not seen.fresh and not commit.trailer(message.PROOF)
        may_change_runner = commit.may_change_tests and since.checkpoint is not None
        return seen.replace(
            came_ungated=reading_tests.came_ungated(seen.fresh, unseen, parent, self.tree),
            came_earlier=reading_tests.came_earlier(self._could_not_run(seen) if seen.fresh else [], parent),
            runner_changed=may_change_runner and self._trusted.config.commands != commit.config.commands,
            recorded_last=reading_tests.recorded_by(parent) if lacks_a_test else {},
            not_committed=self._not_committed() if lacks_a_test else [],
        )

    def _could_not_run(self, seen: Observation) -> list[str]:
        """The fresh tests that an earlier commit may have brought, without the gate hearing of them."""
        suite, found = seen.suite, set[str]()
        if self.since.checkpoint:
            # Until now, the runner of a whole language may have given only an exit code.
            heard = set(map(_language, _tests_of(seen.record)))
            found.update(test for test in seen.fresh if _language(test) not in heard)
        for one in suite.checks.suites:
            own = suite.run.outcomes([one.command]).keys() & seen.fresh
            if own and one.when == DONE:
                # A test that was there when the suite last passed was skipped then, and is now turned on.
                last = checkpoints.last_passed(self.parents[0], one.name)
                found |= {t for t in own if not (last and reading_tests.mentions(last.read(file_of(t)), t))}
            elif own and self.since.checkpoint and one.command not in self._trusted.usable_config().commands:
                found |= own
        return sorted(found)

    def _not_committed(self) -> list[str]:
        homes = {os.path.dirname(file_of(test)) for test in _tests_of(self.tree.record)} - {""}
        found = lacking.unseen(self.tree.repo, self.tree.tree or "", set())
        return [
            f"{path} ({why})"
            for path, why in found.items()
            if is_test_material(path) or os.path.dirname(path) in homes
        ]


def _with_deaf_probes(suite: SuiteOutcome, held: Record, green: Snapshot) -> list[CommandResult]:
    """The results whose runner reports passing tests, of which its probe hears nothing.

    The tests on record must go unheard at the checkpoint `green` too, or the commit may have silenced them.
    """
    passed = [one for one in suite.by_suite.values() if one.succeeded]
    silent = [one for one in passed if not (one.outcomes or one.probe_failed) and os.path.exists(one.output)]
    if not (silent and (lost := _tests_of(held) - suite.heard.keys() - suite.carried)):
        return []
    deaf = [one for one in silent if re.search(_TESTS_PASSED, logs.end_of(one.output))]
    config, commands = suite.checks.config, [one.command for one in suite.checks.suites]
    if not deaf or green.usable_config().commands != config.commands:
        return []
    before = checkout.run(green.repo, green.tree or "", green.oid, SuiteRequest(config, commands))
    has_passed = all(one.succeeded for one in before.results.values())
    return deaf if has_passed and lost.isdisjoint(before.outcomes(commands)) else []


def _tests_of(held: Record) -> set[str]:
    return {test for lines in held.values() for test in record.tests_in(lines)}


def _language(test: str) -> str:
    return os.path.splitext(file_of(test))[1]


def _skips(run: SuiteRun, tests: set[str]) -> dict[str, str]:
    """The reasons of those that are skipped, alone or with their whole file. A runner may give none."""
    outcomes = run.outcomes(run.results)
    told = {name: reason for result in run.results.values() for name, reason in result.skip_reasons.items()}
    return {
        test: told.get(test) or told.get(file_of(test), "")
        for test in sorted(tests)
        if outcomes.get(test) == SKIPPED or (outcomes.get(test) != PASSED and file_of(test) in told)
    }
