"""Run the chosen checks on one tree, and describe what they show."""

from __future__ import annotations

from harness.gate import watching
from harness.gate.run_cache import RunCache
from harness.gate.test_reading import read_sources
from harness.history.since_checkpoint import SinceCheckpoint
from harness.model.record import Record
from harness.model.suite_run import SuiteRun
from harness.rules import former_ids, proof
from harness.rules.commit import DescribedCommit
from harness.rules.selection import CHANGED, Selection
from harness.rules.suite import Checks, SuiteOutcome
from harness.rules.test_facts import TestFacts
from harness.rules.verdict import Verdict, judge
from harness.store.snapshot import Snapshot
from harness.suites import running
from harness.suites.request import SuiteRequest
from harness.values import Value


class Extent(Value):
    """How thorough a test of a tree is to be."""

    scope: str = CHANGED
    cached: bool = True  # a pass of the very same files may stand in for a run
    retries: int = 0  # at least so many, whatever the config says
    may_idle: bool = False  # a change of untested files runs nothing, even if its parent is not green


class TreeTest:
    """A check that has run once is not run again when more are chosen."""

    def __init__(
        self, tree: Snapshot, parents: list[Snapshot], since: SinceCheckpoint, extent: Extent, runs: RunCache
    ) -> None:
        self._tree, self._parents, self._since, self._extent, self._runs = tree, parents, since, extent, runs
        self.ran = False
        self.changed: list[str] = []  # files that changed while the tests ran
        self.renewed: Record = {}

    def _run(self, commit: DescribedCommit, checks: Checks) -> SuiteRun:
        repo, known = self._tree.repo, self._runs.results
        request = SuiteRequest(
            repo.root,
            repo.state("runs"),
            commit.config,
            [command for command in checks.commands if command not in known],
            list(checks.outputs),
            retries=max(self._extent.retries, commit.config.retries),
            is_proof=proof.awaited(commit, self._tree.record) if commit.to_prove else None,
            known_flakes=self._known_flakes,
            gives_up=not commit.adds_no_work,
            shared=repo.shared_state(),
        )
        if request.commands:
            watched = watching.run_tests(request, self._tree, commit.dirty)
            known.update(watched.run.results)
            self.ran, self.changed = True, self.changed + watched.changed
        results = {command: known[command] for command in checks.commands if command in known}
        return SuiteRun(results, running.missing_outputs(request))

    def _known_flakes(self) -> list[str]:
        from harness.store import memory_cache  # A passing run does not need it.

        return list(memory_cache.memory(self._tree.repo, self._tree.log, []).flaky)

    def judged(self, commit: DescribedCommit, chosen: Selection) -> tuple[DescribedCommit, Verdict]:
        tree, parents = self._tree, self._parents
        checks = Checks(tree.plan, commit.config, chosen)
        run = self._run(commit, checks)
        # Where nothing runs, the files around the commit cannot change what is known of it.
        dirty = commit.dirty if checks.commands or checks.outputs or not checks.left_out else []
        commit = commit.replace(config=commit.config.for_run(run.former_ids()), dirty=dirty)
        checks.config = commit.config
        new_ids = former_ids.successors(
            tree.record,
            run.outcomes(suite.command for suite in checks.suites) if run.former_ids() else {},
            commit.config,
            edited=lambda path: any(parent.blob_id(path) != tree.blob_id(path) for parent in parents),
        )
        self.renewed = former_ids.renewed(tree.record, new_ids)
        evidence = tree.record | self.renewed
        commit.tests = TestFacts(
            SuiteOutcome(checks, run, evidence), evidence, changed_meanwhile=self.changed
        )
        if commit.tests.suite.finished:
            read_sources(commit, commit.tests, tree, parents, self._since)
            commit.weakening = former_ids.renamed(commit.weakening, new_ids)
        return commit, judge(commit)
