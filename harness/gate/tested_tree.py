"""The costly half of the gate: run the tests on a tree, describe what they show, and judge it."""

from __future__ import annotations

from harness.gate import watching
from harness.gate.test_reading import read_sources
from harness.history.since_checkpoint import SinceCheckpoint
from harness.model import entries, paths, record
from harness.model.entries import Fields
from harness.model.settings import Config
from harness.model.suite_run import CommandResult, SuiteRun
from harness.model.text import some
from harness.rules import former_ids
from harness.rules.challenge import Challenge
from harness.rules.change import Change
from harness.rules.commit import GATE, DescribedCommit
from harness.rules.suite import Checks, SuiteOutcome
from harness.rules.test_facts import TestFacts
from harness.rules.verdict import Verdict, judge
from harness.store import cache, evidence, settings
from harness.store.snapshot import Snapshot
from harness.testing import running
from harness.testing.request import SuiteRequest
from harness.values import Value

TYPE_CHECKING = False
if TYPE_CHECKING:
    from harness.gate.receipt import StoredRuns


class TestedTree(Value):
    snapshot: Snapshot
    suite: SuiteOutcome
    verdict: Verdict
    untested: list[str]  # the files in which the tree differs from what the tests saw
    filled_test: bool  # the tree has a test command that its config lacked
    runs: StoredRuns
    challenges: dict[str, Challenge]

    @property
    def result(self) -> str:
        if self.verdict.green:
            return entries.GREEN
        if self.verdict.violations:
            return f"not green ({self.verdict.violations[0].code})"
        return f"not green ({'uncommitted: ' + some(self.untested, 3) if self.untested else 'no tests yet'})"

    def recorded(self) -> Snapshot:
        """The tree with what this run adds to the evidence."""
        repo, changed = self.snapshot.repo, self.verdict.evidence
        after = self.snapshot.edited(evidence.edits(repo.objects, changed))
        if changed:
            merged = {**self.snapshot.record, **changed}
            evidence.remember(repo, after.evidence_tree, {id: lines for id, lines in merged.items() if lines})
        return after

    def standing(self, id: str) -> str:
        return record.standing((self.snapshot.record | self.verdict.evidence).get(id, record.NOTHING))

    def fields(self) -> Fields:
        """What the log entry says of this run."""
        proofs = list(self.verdict.proofs.values())
        is_plain = list(self.challenges) in ([self.verdict.feature], list(self.verdict.proofs)[:1])
        told = [
            " ".join(filter(None, ["" if is_plain else id, one.result, one.reason and f"({one.reason})"]))
            for id, one in self.challenges.items()
        ]
        return {
            "result": self.result,
            "tests": self.suite.counts(),
            "ignored": some(self.suite.ignored_failures()),
            "passes": list(self.verdict.proofs),
            "proof": proofs[0] if len(proofs) == 1 else "",
            "challenge": "; ".join(told),
            "altered": self.verdict.altered,
            "evidence": list(self.verdict.evidence),
            "files": [paths.CONFIG] if self.filled_test else [],
        }


def of_checkout(
    snapshot: Snapshot, parents: list[Snapshot], since: SinceCheckpoint, dirty: list[str], cached: bool = True
) -> TestedTree:
    """Test a tree that is committed already. Its tests are compared with those of the `parents`."""
    unchanged = Change(snapshot.plan, snapshot.plan)
    commit = DescribedCommit(GATE, unchanged, adds_no_work=True, dirty=dirty)
    commit.open_findings, commit.unchecked = since.findings, since.unchecked
    return of_commit(commit, snapshot, parents, since, cached=cached)


def of_commit(
    commit: DescribedCommit,
    snapshot: Snapshot,
    parents: list[Snapshot],
    since: SinceCheckpoint,
    earlier: StoredRuns | None = None,
    cached: bool = True,
) -> TestedTree:
    """`earlier` has the runs that were made for this same commit."""
    repo, config, given = snapshot.repo, snapshot.config, snapshot
    if not config.test and (command := _detected_test(repo.root)):
        # The first commit that brings a known runner supplies the test command.
        config = Config({**config.data, "test": command})
        if not commit.dirty:
            snapshot = snapshot.with_files(
                {paths.CONFIG: settings.with_test(snapshot.read(paths.CONFIG) or b"", command)}
            )
    if awaited := set(snapshot.plan.pinned(passing=False)) - set(snapshot.plan.pinned(passing=True)):
        # A pinned test is written before its feature's work, and may fail until that passes.
        config = Config({**config.data, "ignore_tests": [*config.ignore_tests, *sorted(awaited)]})
    commit = commit.replace(config=config)
    snapshot.keep_parsed()
    checks = Checks(snapshot.plan, config)
    request = SuiteRequest(repo.root, repo.state("runs"), config, checks.commands, list(checks.outputs))
    key = repo.objects.hash(
        "blob", "\0".join([snapshot.digest, config.serve, *checks.commands]).encode(errors="replace")
    )
    # A run on a dirty tree says nothing of the same tree once it is clean.
    state = " ".join([key, *commit.dirty])
    known, changed = (earlier or {}).get(state), list[str]()
    if known is None and cached and not commit.dirty:
        known = cache.load(repo, "passes", key)
    if known is None:
        watched = watching.run_tests(request, snapshot, commit.dirty)
        run, changed = watched.run, watched.changed
    else:
        results = {command: CommandResult(**fields) for command, fields in known.items()}
        run = SuiteRun(results, running.missing_outputs(request))
    commit.config = checks.config = config.for_run(run.former_ids())
    suite = SuiteOutcome(checks, run)
    new_ids = former_ids.successors(
        snapshot.record,
        suite.outcomes or {},
        commit.config,
        edited=lambda path: any(parent.blob_id(path) != snapshot.blob_id(path) for parent in parents),
    )
    renewed = former_ids.renewed(snapshot.record, new_ids)
    commit.tests = facts = TestFacts(suite, snapshot.record | renewed, changed_meanwhile=changed)
    if facts.suite.finished:
        read_sources(commit, facts, snapshot, parents, since)
        commit.weakening = former_ids.renamed(commit.weakening, new_ids)
    verdict = judge(commit)
    suite_passed = verdict.green
    if verdict.to_challenge and not verdict.violations:
        commit.challenges = _challenges(commit, verdict, snapshot, parents, cached)
        verdict = judge(commit)
    if verdict.green or not renewed.keys().isdisjoint(verdict.evidence):
        verdict.evidence = renewed | verdict.evidence
    stored = {command: vars(result) for command, result in run.results.items()}
    if suite_passed and known is None:
        cache.save(repo, "passes", key, stored)
    elif verdict.violations and not (suite_passed or commit.untested):
        cache.forget(repo, "passes", key)
    runs = {} if changed else {state: stored}
    return TestedTree(
        snapshot, facts.suite, verdict, commit.untested, snapshot is not given, runs, commit.challenges
    )


def _challenges(
    commit: DescribedCommit, verdict: Verdict, tree: Snapshot, parents: list[Snapshot], cached: bool
) -> dict[str, Challenge]:
    from harness.gate import challenging  # Only a commit that proves something needs it.

    is_new, found = not commit.adds_no_work, {}
    for id in verdict.to_challenge:
        subject = challenging.Subject(
            tree.plan[id],
            tree,
            commit.config,
            evidence=(commit.tests.record if commit.tests else {}) | verdict.evidence,
            tips=parents if is_new else [Snapshot.head(tree.repo)],
            pending=commit.change.gated if is_new and len(parents) == 1 and id == verdict.feature else None,
            unchecked=[one.commit for one in commit.unchecked if one.feature == id],
        )
        found[id] = challenging.challenge(subject, cached)
    return found


def _detected_test(root: str) -> str | None:
    from harness.runners import stacks  # Only a project with no test command needs it.

    # A scaffold may name its runner long before that is installed, or has a test to run.
    return stacks.detect_test(root) if stacks.may_have_tests(root) else None
