"""Run the chosen checks on one tree, and describe what they show."""

from __future__ import annotations

from harness.gate.run_cache import RunCache
from harness.gate.test_reading import read_sources
from harness.history.since_checkpoint import SinceCheckpoint
from harness.model import record
from harness.model.record import Record
from harness.model.suite_run import SuiteRun
from harness.model.suites import tidy
from harness.rules import former_ids, proof
from harness.rules.commit import DescribedCommit
from harness.rules.selection import CHANGED, Selection
from harness.rules.suite import Checks, SuiteOutcome
from harness.rules.test_facts import TestFacts
from harness.rules.verdict import Verdict, judge
from harness.store.snapshot import Snapshot
from harness.suites import in_place, trees
from harness.suites.placement import Baseline
from harness.suites.request import SuiteRequest
from harness.values import Value


class Extent(Value):
    """How thorough a test of a tree is to be."""

    scope: str = CHANGED
    cached: bool = True  # a pass of the very same files may stand in for a run
    retries: int = 0  # at least so many, whatever the config says
    may_idle: bool = False  # a change of untested files runs nothing, even if its parent is not green
    tries_again: bool = False  # a clone that tests in place has another trial
    is_unfinished: bool = False  # the tree holds work that no feature owns yet
    is_start: bool = False  # the project has just been set up, so earlier runs show nothing of it
    is_fresh_clone: bool = False  # the folder is made for this one tree, and so is its checkout
    skips_from: str | None = None  # the commit whose skips are this machine's, if not the last checkpoint


class TreeTest:
    """A check that has run once is not run again when more are chosen."""

    def __init__(
        self, tree: Snapshot, parents: list[Snapshot], since: SinceCheckpoint, extent: Extent, runs: RunCache
    ) -> None:
        self._tree, self._parents, self._since, self._extent, self._runs = tree, parents, since, extent, runs
        self.ran: list[str] = []  # the commands that were not known from earlier
        self.last = SuiteRun()
        self.renewed: Record = {}

    def _run(self, commit: DescribedCommit, checks: Checks) -> SuiteRun:
        repo, tree, known = self._tree.repo, self._tree.tree or "", self._runs.results
        request = SuiteRequest(
            commit.config,
            [command for command in checks.commands if command not in known],
            list(checks.outputs),
            retries=max(self._extent.retries, commit.config.retries),
            is_proof=proof.awaited(commit, self._tree.record) if commit.to_prove else None,
            known_flakes=self._known_flakes,
            gives_up=not commit.adds_no_work,
        )
        is_whole = request.commands == checks.commands and not checks.left_out
        if request.commands or (is_whole and request.outputs):
            earlier = self.last
            if self._extent.is_fresh_clone:
                self.last = in_place.run(repo, tree, request).replace(differing=[])
            else:
                self.last = trees.test(
                    repo, tree, request, lambda: self._baseline(commit), self._extent.tries_again
                )
            self.last.differing += earlier.differing
            self.last.strays += earlier.strays
            known.update(self.last.results)
            self.ran += self.last.results
        results = {command: known[command] for command in checks.commands if command in known}
        return self.last.replace(
            results=results, missing=self.last.missing if is_whole else self._deleted(request)
        )

    def _deleted(self, request: SuiteRequest) -> list[str]:
        """An output that no commit holds is made by some check, which may not have run this time."""
        gone = [path for path in request.outputs if not self._tree.item(tidy(path))]
        return [path for path in gone if any(parent.item(tidy(path)) for parent in self._parents)]

    def _baseline(self, commit: DescribedCommit) -> Baseline:
        if self._since.checkpoint is None or self._extent.is_start:
            return Baseline(is_adoption=commit.adds_no_work)
        green = Snapshot.of(self._tree.repo, self._since.checkpoint)
        checks = Checks(green.plan, commit.config)
        tests = {test for lines in green.record.values() for test in record.tests_in(lines)}
        return Baseline(green.tree, green.oid, list(checks.verifies), list(checks.outputs), tests)

    def _known_flakes(self) -> list[str]:
        from harness.store import memory_cache  # A passing run does not need it.

        return list(memory_cache.memory(self._tree.repo, self._tree.log, []).flaky)

    def judged(self, commit: DescribedCommit, chosen: Selection) -> tuple[DescribedCommit, Verdict]:
        tree, parents = self._tree, self._parents
        checks = Checks(tree.plan, commit.config, chosen)
        run = self._run(commit, checks)
        commit = commit.replace(config=commit.config.for_run(run.former_ids()))
        checks.config = commit.config
        new_ids = former_ids.successors(
            tree.record,
            run.outcomes(suite.command for suite in checks.suites) if run.former_ids() else {},
            commit.config,
            edited=lambda path: any(parent.blob_id(path) != tree.blob_id(path) for parent in parents),
        )
        self.renewed = former_ids.renewed(tree.record, new_ids)
        evidence = tree.record | self.renewed
        commit.tests = TestFacts(suite := SuiteOutcome(checks, run, evidence), evidence)
        if suite.finished:
            if suite.has_skips and (green := self._extent.skips_from or self._since.checkpoint):
                from harness.gate import skipping  # Most suites skip nothing.

                suite.excuse(
                    skipping.skipped_here(commit, suite, evidence, tree, Snapshot.of(tree.repo, green))
                )
            read_sources(commit, commit.tests, tree, parents, self._since)
            commit.weakening = former_ids.renamed(commit.weakening, new_ids)
        return commit, judge(commit)
