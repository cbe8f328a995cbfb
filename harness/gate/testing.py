"""The costly half of the gate: run the tests on a tree, and have it judged after them and the challenge."""

from __future__ import annotations

import os
import re
from functools import partial

from harness import files
from harness.gate.observing import Observer
from harness.git import trees
from harness.git.repo import Repo
from harness.history import checkpoints, reading_tests
from harness.history.past_commit import SinceCheckpoint
from harness.model import entries, paths, record, tokens
from harness.model.entries import Fields
from harness.model.plan import NONE
from harness.model.settings import tidy
from harness.model.suite_run import FAILED, PASSED, CommandResult, SuiteRun, file_of
from harness.model.text import some
from harness.rules import stages
from harness.rules.commit import DescribedCommit, Observation, StateChange
from harness.rules.evidence import awaited
from harness.rules.proof import RULES_FIELD, RULES_VERSION, Challenge, has_todays_rules
from harness.rules.stages import Judgement
from harness.rules.suite import CHANGED, EVERY, LEAST, DueChecks, Selection, SuiteOutcome
from harness.store import cache, evidence, settings
from harness.store.snapshot import Snapshot, memory_of
from harness.suites import pictures, placement, trial
from harness.suites.checkout import Checkout
from harness.suites.homes import Home
from harness.suites.placement import Baseline
from harness.suites.request import SuiteRequest
from harness.values import Value

_MOST_NAMED = 20  # tests in one field of an entry
_MANIFEST = (
    r"package\.json|pnpm-(lock|workspace)\.yaml|yarn\.lock|pyproject\.toml|setup\.(py|cfg)|tox\.ini|Pipfile"
    r"|.*requirements.*\.txt|(uv|poetry|Cargo)\.lock|go\.mod|pom\.xml|build\.gradle(\.kts)?|\.gitmodules"
)
_UNLOGGED_FLAKES = "flakes"


class Extent(Value):
    """How thorough a test of a tree is to be."""

    scope: str = CHANGED
    cached: bool = True  # a pass of the very same files may stand in for a run
    retries: int = 0  # at least so many, whatever the config says


class TestedTree(Value):
    snapshot: Snapshot
    suite: SuiteOutcome
    judgement: Judgement
    filled: list[str]  # of the config and `init.sh`, those that now know the project's new stack
    flaky: list[str]

    @property
    def passed(self) -> list[str]:
        """The `done` suites that the tree has passed, if it is green."""
        checks = self.suite.checks
        return checkpoints.slow_ones(checks.config, checks.selection.standing.union(self.suite.by_suite))

    @property
    def result(self) -> str:
        checks, run = self.suite.checks, self.suite.run
        if self.judgement.green:
            return entries.GREEN
        if self.judgement.violations:
            return f"not green ({self.judgement.violations[0].code})"
        if not checks.selection.vouched:
            return entries.PARENT_NOT_GREEN
        if run.differing:
            return f"not green (uncommitted: {some(run.differing, 3)})"
        if run.strays:
            return f"not green (the tests load {some(run.strays, 1)}, and not this commit's code)"
        if checks.left_out and not checks.suites:
            return "not green (every suite waits)"
        return "not green (no tests yet)"

    def recorded(self) -> Snapshot:
        """The tree with what this run adds to the evidence."""
        after = self.snapshot.with_evidence(changed := self.judgement.evidence)
        if changed:
            whole = {id: lines for id, lines in (self.snapshot.record | changed).items() if lines}
            evidence.remember(after.repo, after.evidence_tree, whole)
        return after

    def fields(self) -> Fields:
        """What the log entry says of this run."""
        suite, found = self.suite, self.judgement
        is_plain = list(found.challenges) in ([found.feature], found.passes[:1])
        challenges = [
            " ".join(filter(None, ["" if is_plain else id, one.result, one.reason and f"({one.reason})"]))
            for id, one in found.challenges.items()
        ]
        skipped = [f"{test} ({why})" if why else test for test, why in suite.skipped_here.items()]
        return {
            "result": self.result,
            "tests": suite.counts(),
            "ran": [] if suite.checks.config.test else list(suite.by_suite),
            "not-run": [] if suite.checks.config.test else suite.checks.left_out,
            "flaky": self.flaky,
            "ignored": some(sorted(suite.ignored)),
            "skipped-here": some(skipped, 3),
            "passes": found.passes,
            "proof": record.standing(found.lines(found.passes[0])) if len(found.passes) == 1 else "",
            "challenge": "; ".join(challenges),
            RULES_FIELD: "" if has_todays_rules(self.snapshot.log) else RULES_VERSION,
            "altered": found.altered,
            "removed-tests": found.removed_tests[:_MOST_NAMED],
            "changed-tests": found.changed_tests[:_MOST_NAMED],
            "weakened": list(found.weakened),
            "evidence": list(found.evidence),
            "files": [paths.CONFIG] if paths.CONFIG in self.filled else [],
        }


def of_commit(
    commit: DescribedCommit, given: Snapshot, parents: list[Snapshot], since: SinceCheckpoint, extent: Extent
) -> TestedTree:
    """Take the commit through the three stages."""
    tree = _with_new_stack(given, [] if commit.adds_no_work else parents)
    tree.keep_parsed()
    test = _TreeTest(commit, Observer(tree, parents, since), extent)
    seen = test.observe()
    judgement = stages.after_tests(commit, seen)
    if seen.suite.saw_the_tree:
        test.remember(seen.suite, judgement)
    if judgement.to_challenge:
        results = {id: test.challenge(id, judgement) for id in judgement.to_challenge}
        judgement = stages.after_challenge(commit, judgement, results)
    filled = [path for path in (paths.CONFIG, paths.INIT_SCRIPT) if tree.item(path) != given.item(path)]
    return TestedTree(tree, seen.suite, judgement, filled, _flakes(tree, seen.suite, judgement))


def of_committed(
    tree: Snapshot, parents: list[Snapshot], since: SinceCheckpoint, extent: Extent
) -> TestedTree:
    """Test a tree that is committed already. Its tests are compared with those of the `parents`."""
    return of_commit(as_committed(tree, since), tree, parents, since, extent)


def as_committed(tree: Snapshot, since: SinceCheckpoint) -> DescribedCommit:
    commit = DescribedCommit(StateChange.of_list(tree.plan, tree.plan), tree.config, adds_no_work=True)
    return commit.replace(open_findings=since.findings, unchecked=since.unchecked)


def for_check(tree: Snapshot, since: SinceCheckpoint) -> SuiteRun:
    """Run every suite for `harness check`, and keep a plain pass for the commit that follows."""
    config = tree.config.for_plan(tree.plan)
    request = SuiteRequest(config, config.commands, retries=config.retries)
    found = trial.test(tree.repo, tree.tree or "", request, partial(_baseline, tree, since, False))
    is_plain = all(one.succeeded and not (one.flaky or one.tests(FAILED)) for one in found.results.values())
    if is_plain and not (found.differing or found.strays or _holds_token(found)):
        kept = {command: vars(result) for command, result in found.results.items()}
        cache.save(tree.repo, "checked", _without_list(tree), kept, keep=1)
    else:
        cache.forget(tree.repo, "checked", _without_list(tree))
    return found


def _baseline(tree: Snapshot, since: SinceCheckpoint, is_committed: bool) -> Baseline:
    """What a trial of the checkout goes by."""
    if since.checkpoint is None:
        return Baseline(is_adoption=is_committed)
    green = Snapshot.of(tree.repo, since.checkpoint)
    checks = DueChecks(green.plan, tree.config)
    tests = {test for lines in green.record.values() for test in record.tests_in(lines)}
    return Baseline(green.tree, green.oid, list(checks.verifies), list(checks.outputs), tests)


def _without_list(tree: Snapshot) -> str:
    """A key that a flip does not change."""
    rows = [row for row in tree.content() if row[0] != paths.LIST]
    return tree.repo.objects.hash("blob", ascii(rows).encode())


def _holds_token(run: SuiteRun) -> bool:
    """A masked test id has its token in its former id."""
    return bool(tokens.find("\0".join(run.former_ids().values())))


def use_known_path(repo: Repo) -> None:
    """An editor may lack the user's PATH, so the folders with which the tests last passed are added to it."""
    folders = [*os.get_exec_path(), *filter(os.path.isdir, files.load(repo.shared_state("path")) or ())]
    os.environ["PATH"] = os.pathsep.join(dict.fromkeys(folders))


def _with_new_stack(tree: Snapshot, parents: list[Snapshot]) -> Snapshot:
    """A commit that brings a stack renews an unedited `init.sh`, and the first supplies the test command."""
    changed = trees.difference(tree.repo.objects, parents[0].tree, tree.tree) if len(parents) == 1 else {}
    added = (path.rpartition("/")[2] for path, (was, _) in changed.items() if was is None)
    if tree.config.suites and not any(re.fullmatch(_MANIFEST, name) for name in added):
        return tree
    from harness.stacks import layout, script  # No other commit may load the detection.

    with Home(tree.repo) as home:
        folder = Checkout(tree.repo, home).show(tree.tree or "", tree.repo.head()).folder
        # A scaffold may name its runner long before that is installed, or has a test to run.
        found = {} if tree.config.suites else layout.settings(layout.suites(folder, only_with_tests=True))
        if found:
            tree = tree.with_files({paths.CONFIG: settings.with_tests(tree.read(paths.CONFIG) or b"", found)})
        renewed = script.renewed(tree.read(paths.INIT_SCRIPT) or b"", layout.of_config(folder, tree.config))
    # Tests in place would see the old script.
    if not renewed or placement.why_in_place(tree.repo, tree.config, tree.tree):
        return tree
    return tree.with_files({paths.INIT_SCRIPT: renewed})


class _TreeTest:
    """Chooses the checks of one tree and runs them, each at most once."""

    def __init__(self, commit: DescribedCommit, observer: Observer, extent: Extent) -> None:
        self._commit, self._observer, self._extent = commit, observer, extent
        tree, parents, since = observer.tree, observer.parents, observer.since
        self._tree, self._parents, self._since = tree, parents, since
        self._repo, self._config = tree.repo, tree.config.for_plan(tree.plan)
        others = {since.checkpoint or "", *since.baselines} - {"", *(one.oid for one in parents)}
        self._before = [*parents, *(Snapshot.of(tree.repo, oid) for oid in others)]
        self._results: dict[str, CommandResult] = {}
        self._ran: list[str] = []  # the commands that were not known from earlier
        self._last = SuiteRun()

    def observe(self) -> Observation:
        chosen = self._select()
        seen = self._observe(chosen)
        waiting = {one.name for one in self._config.suites} - chosen.suites - chosen.standing
        if waiting and chosen.vouched and self._leaves_a_test_in_doubt(seen):
            seen = self._observe(chosen.replace(suites=chosen.suites | waiting))
        return seen if self._commit.may_change_tests else self._observer.with_old_tests(seen)

    def _select(self) -> Selection:
        commit, tree, scope = self._commit, self._tree, self._extent.scope
        parent = self._parents[0] if len(self._parents) == 1 else None
        if commit.to_prove:
            return checkpoints.select(tree, [], self._config, EVERY)
        if scope == LEAST and parent and not (commit.may_change_tests or commit.unchecked):
            if idle := checkpoints.without_running(tree, parent, self._config):
                return idle
        chosen = checkpoints.select(tree, self._before, self._config, CHANGED if scope == LEAST else scope)
        changes_nothing = parent and (chosen.only_untested is not None or tree.same_but_log(parent))
        if commit.may_change_tests and changes_nothing:
            # With no change of its own, the reason is for tests that went earlier. Only a run shows which.
            return checkpoints.select(tree, [], self._config, EVERY)
        return chosen

    def _observe(self, chosen: Selection) -> Observation:
        checks = DueChecks(self._tree.plan, self._config, chosen)
        return self._observer.observe(self._commit, checks, self._run(checks), self._since.checkpoint)

    def _run(self, checks: DueChecks) -> SuiteRun:
        commit, tree = self._commit.replace(config=self._config), self._tree
        if self._extent.cached and not self._results:
            self._results = self._passed_before(checks)
        request = SuiteRequest(
            self._config,
            [command for command in checks.commands if command not in self._results],
            list(checks.outputs),
            retries=max(self._extent.retries, self._config.retries),
            is_proof=awaited(commit, tree.record) if commit.to_prove else None,
            known_flakes=lambda: memory_of(tree.repo, tree.log, []).flaky,
            gives_up=not commit.adds_no_work,
        )
        is_whole = request.commands == checks.commands and not checks.left_out
        if request.commands or (is_whole and request.outputs):
            baseline = partial(_baseline, tree, self._since, commit.adds_no_work)
            earlier, self._last = self._last, trial.test(tree.repo, tree.tree or "", request, baseline)
            self._last.differing += earlier.differing
            self._last.strays += earlier.strays
            self._results |= self._last.results
            self._ran += self._last.results
        results = {command: self._results[command] for command in checks.commands if command in self._results}
        missing = self._last.missing if is_whole else list(filter(self._is_deleted, checks.outputs))
        return self._last.replace(results=results, missing=missing)

    def _passed_before(self, checks: DueChecks) -> dict[str, CommandResult]:
        kept = cache.load(self._repo, "passes", self._tree.digest)
        # A pass from `harness check` serves once, and not where an output must exist, which a suite may make.
        if not kept and not checks.outputs:
            kept = cache.load(self._repo, "checked", key := _without_list(self._tree))
            cache.forget(self._repo, "checked", key)
        return {command: CommandResult(**fields) for command, fields in (kept or {}).items()}

    def _is_deleted(self, output: str) -> bool:
        """An output that no commit holds is made by some check, which may not have run this time."""
        return not self._tree.item(tidy(output)) and any(one.item(tidy(output)) for one in self._parents)

    def _leaves_a_test_in_doubt(self, seen: Observation) -> bool:
        """Whether only a suite that waits can tell what has become of a test that must keep passing."""
        suite, weaker, tree = seen.suite, seen.weakening, self._tree
        if not suite.finished or suite.violations([]):
            return False
        owners = [owner for owner in seen.record if owner == NONE or tree.plan.is_passing(owner)]
        held = {test for owner in owners for test in record.tests_in(seen.record[owner])}
        moved = {test for _, test in weaker.heirs}
        outcomes, ignores = suite.outcomes or {}, suite.checks.config.ignores
        lost = [test for test in held - moved if outcomes.get(test) != PASSED and not ignores(test)]
        if self._commit.may_change_tests:
            # Only a test that still stands in its file may have gone to another suite.
            lost = [test for test in lost if reading_tests.mentions(tree.read(file_of(test)), test)]
        else:
            lost += [test for _, test in weaker.assertions if test in suite.carried]
        if lost or not suite.carried.isdisjoint(moved):
            return True
        edited = [test for test in suite.carried & held if file_of(test) in weaker.edited]
        return any(reading_tests.may_be_gone(edited, before, tree) for before in self._before)

    def remember(self, suite: SuiteOutcome, judgement: Judgement) -> None:
        """Keep what a run of exactly this tree has shown, for later commits, `status` and the report."""
        tree, known = self._tree, checkpoints.seen_of(self._tree)
        problems = known.failing | {command: suite.problem(command) for command in suite.run.results}
        checkpoints.note_seen(
            tree,
            failing={command: problem for command, problem in problems.items() if problem},
            unread=self._unread(suite.checks) if judgement.green else known.unread,
            skipped=suite.skipped_here or known.skipped,
        )
        if judgement.violations:
            cache.forget(self._repo, "passes", tree.digest)
            return
        if judgement.green and self._ran and not _holds_token(suite.run):
            kept = {command: vars(result) for command, result in self._results.items()}
            cache.save(self._repo, "passes", tree.digest, kept)
        if self._ran and files.load(self._repo.shared_state("path")) != os.get_exec_path():
            files.save(self._repo.shared_state("path"), os.get_exec_path())
        if any(result.pictures for result in suite.run.results.values()):
            self._keep_pictures(suite, judgement)

    def _unread(self, checks: DueChecks) -> set[str]:
        """The documents that were read neither in this run, nor in any earlier one that the tree rests on."""
        found = [self._last.unread] if self._ran else []
        if not set(checks.commands) <= set(self._ran):
            found.append(checkpoints.seen_of(self._tree).unread)
        if not (self._ran and checks.selection.standing.isdisjoint(checks.left_out)):
            found += [checkpoints.seen_of(one).unread for one in self._before if checkpoints.vouches(one)]
        return set.intersection(*found) if found else set()

    def _keep_pictures(self, suite: SuiteOutcome, judgement: Judgement) -> None:
        if self._commit.adds_no_work and self._tree.digest != Snapshot.head(self._repo).digest:
            return  # The tree holds uncommitted work, which no feature owns yet.
        # `verify` is about no feature, but may be the first to run a test that a feature has brought.
        gainers = [id for id in judgement.evidence if id != NONE]
        feature = gainers[0] if judgement.feature == NONE and len(gainers) == 1 else judgement.feature
        held = judgement.record | judgement.evidence
        pictures.keep(self._repo, suite.run, held, suite.checks.verifies, feature)

    def challenge(self, id: str, judgement: Judgement) -> Challenge:
        from harness.gate import challenging  # A plain commit loads none of the challenge.

        commit, evidence = self._commit, judgement.record | judgement.evidence
        tips = [Snapshot.head(self._repo)] if commit.adds_no_work else self._parents
        is_its_work = id == judgement.feature and not commit.adds_no_work and len(tips) == 1
        pending = commit.change.gated if is_its_work else None
        unchecked = [one.commit for one in commit.unchecked if one.feature == id]
        return challenging.challenge(id, self._tree, evidence, tips, pending, unchecked, self._extent.cached)


def _flakes(tree: Snapshot, suite: SuiteOutcome, judgement: Judgement) -> list[str]:
    """The tests that have both failed and passed on one tree, and that no entry has told of yet."""
    waiting, results = tree.repo.state(_UNLOGGED_FLAKES), suite.run.results.values()
    found = {*(files.load(waiting) or ()), *(test for result in results for test in result.flaky)}
    if suite.saw_the_tree:
        before = set(cache.load(tree.repo, "failures", tree.digest) or ())
        now = {test for result in results for test in result.tests(FAILED)}
        if (failed := (before | now) - suite.ignored) != before:
            cache.save(tree.repo, "failures", tree.digest, failed)
        if recovered := before - now:
            found |= recovered.intersection(test for result in results for test in result.tests(PASSED))
    flaky = sorted(found)[:_MOST_NAMED]
    if flaky and judgement.violations:
        files.save(waiting, flaky)  # A refused commit has no entry, so the next accepted one tells of them.
    elif flaky:
        forget_flakes(tree)
    return flaky


def forget_flakes(tree: Snapshot) -> None:
    files.remove(tree.repo.state(_UNLOGGED_FLAKES))
    cache.forget(tree.repo, "failures", tree.digest)
