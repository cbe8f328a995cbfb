"""The challenge: take a feature's work away in a scratch checkout, and see whether its checks notice."""

from __future__ import annotations

import time
from collections.abc import Collection

from harness.errors import HarnessError
from harness.git import trees
from harness.history import work
from harness.model import record
from harness.model.entries import Entry
from harness.model.events import ChallengeStarted
from harness.model.plan import NONE, Feature
from harness.model.record import Record
from harness.model.settings import Config
from harness.model.suite_run import EXITED, FAILED, PASSED, SKIPPED, CommandResult, SuiteRun, file_of
from harness.model.text import one_line, some
from harness.rules.challenge import CannotRun, Challenge
from harness.store import cache
from harness.store.snapshot import Snapshot
from harness.suites import checkout
from harness.suites.request import Fence, SuiteRequest
from harness.values import Value

_PATIENCE, _LEAST_SECONDS = 5, 20


class Subject(Value):
    """A passing feature in a tree. `work.own_changes` explains the last three fields."""

    feature: Feature
    tree: Snapshot
    config: Config
    evidence: Record
    tips: list[Snapshot]
    pending: list[Entry] | None = None
    unchecked: list[str] = []

    @property
    def tests(self) -> list[str]:
        return record.of_kind(self.evidence.get(self.feature.id, record.NOTHING), record.TEST)

    @property
    def commands(self) -> list[str]:
        """The suites that run its tests, or may do so, and its `verify`."""
        homes = record.suites_by_test(self.evidence.get(NONE, record.NOTHING))
        known = {suite.name for suite in self.config.suites}
        names = {name for test in self.tests for name in known.intersection(homes.get(test, ())) or known}
        suites = [suite.command for suite in self.config.suites if suite.name in names]
        return list(dict.fromkeys(filter(None, [*suites, self.feature.verify])))


def challenge(subject: Subject, cached: bool = True) -> Challenge:
    try:
        return Challenge(_result(subject, cached))
    except CannotRun as reason:
        return Challenge(record.CANNOT_RUN, str(reason))
    except (HarnessError, OSError) as error:
        return Challenge(
            record.CANNOT_RUN, f"the scratch checkout could not be made: {one_line(str(error), 200)}"
        )


def _result(subject: Subject, cached: bool) -> str:
    feature, tree = subject.feature, subject.tree
    spans = work.own_changes(feature.id, tree, subject.tips, subject.pending, subject.unchecked)
    known = [test for lines in subject.evidence.values() for test in record.tests_in(lines)]
    commands = [("", feature.verify), *((suite.dir, suite.run) for suite in subject.config.suites)]
    material = work.test_material(known, commands, tree.plan.pinned())
    versions = (work.backed_out(tree, changes, material) for changes in spans)
    if (without := next(versions)).tree != tree.tree:
        return _judged(subject, without, cached)
    try:
        earlier = next((version for version in versions if version.tree != tree.tree), None)
        return _judged(subject, earlier, cached) if earlier else record.NO_WORK
    except CannotRun:
        # That counts as proven, which a mend of tests alone must earn by an answer.
        if record.challenge(subject.evidence.get(feature.id, record.NOTHING)) == record.FAILS_WITHOUT:
            raise
        return record.NO_WORK


def _judged(subject: Subject, without: Snapshot, cached: bool) -> str:
    feature, tree, repo = subject.feature, subject.tree, subject.tree.repo
    key = repo.objects.hash(
        "blob", "\0".join([tree.digest, without.digest, feature.id, *subject.tests]).encode(errors="replace")
    )
    if cached and (earlier := cache.load(repo, "challenges", key)):
        return str(earlier)
    repo.listener(ChallengeStarted(feature.id))
    result = _attempts(subject, without)
    cache.save(repo, "challenges", key, result)
    return result


def _attempts(subject: Subject, without: Snapshot) -> str:
    tree, config = subject.tree, subject.config
    changed = list(trees.difference(tree.repo.objects, without.tree, tree.tree))
    chosen = [command for command in subject.commands if subject.tests and config.suite_of(command)]

    def run(version: Snapshot, seconds: float | None = None) -> SuiteRun:
        outputs, tests = subject.feature.listed("outputs"), subject.tests or None
        fence = Fence(seconds, 1 << 30 if seconds else None)
        request = SuiteRequest(config, subject.commands, outputs, tests, fence=fence)
        return _shared_out(checkout.run(tree.repo, version.tree or "", subject.tips[0].oid, request), chosen)

    began = time.monotonic()
    control = run(tree)
    patience = max(_LEAST_SECONDS, _PATIENCE * (time.monotonic() - began))
    if failure := _failure(control, chosen, strict=True):
        raise CannotRun(f"in a scratch checkout of the whole tree, {failure}")
    if strays := control.strays:
        raise CannotRun(f"the tests load {some(strays, 1)}, and not the scratch checkout's copy")

    def passed(version: Snapshot, apart_from: Collection[str] = ()) -> bool:
        if _failure(run(version, patience), chosen, apart_from=apart_from):
            return False
        _require_no_way_back(tree)
        return True

    # A doc test goes away with the work that it stands in, so only emptying shows whether it notices that.
    doc_tests = {test for test in subject.tests if file_of(test) in changed and work.is_doc_test(test)}
    unnoticed = passed(without, apart_from=doc_tests)
    if unnoticed and not doc_tests:
        return record.PASSES_WITHOUT
    emptied = work.emptied(tree, without, only_if_added=not unnoticed)
    if unnoticed and emptied is None:
        raise CannotRun("its doc tests go away with its work, which has no function to empty")
    return record.PASSES_EMPTIED if emptied and passed(emptied) else record.FAILS_WITHOUT


def _shared_out(run: SuiteRun, chosen: list[str]) -> SuiteRun:
    """Each suite is asked for all the tests. One that another suite has run is not missing."""
    results = [run.results[command] for command in chosen if command in run.results]
    heard = {test for one in results for test in one.outcomes or () if test not in one.missing}
    passed = {test for one in results for test in one.tests(PASSED)}
    for one in results:
        if one.outcomes is not None:
            elsewhere = heard.intersection(one.missing) | passed.intersection(one.tests(SKIPPED))
            one.outcomes = {test: how for test, how in one.outcomes.items() if test not in elsewhere}
    return run


def _failure(run: SuiteRun, chosen: list[str], strict: bool = False, apart_from: Collection[str] = ()) -> str:
    """What failed, if anything. Of the commands that run `chosen` tests, a skip fails only if `strict`."""
    for command, result in run.results.items():
        if failed := [
            test for test in _failed_tests(result, strict and command in chosen) if test not in apart_from
        ]:
            return f"{some(failed, 2)} does not pass (see {result.output})"
        # With tests left out, the exit code may only mean that coverage is low.
        by_outcomes = command in chosen and result.ending == EXITED and result.outcomes is not None
        if not (result.succeeded or by_outcomes):
            return f"`{one_line(command, 80)}` {result.problem} (see {result.output})"
    return f"{some(run.missing, 2)} does not exist" if run.missing else ""


def _failed_tests(result: CommandResult, strict: bool) -> list[str]:
    return [
        test for test, how in (result.outcomes or {}).items() if how == FAILED or (strict and how != PASSED)
    ]


def _require_no_way_back(tree: Snapshot) -> None:
    """Checks that name the real tree by its path would pass whatever the scratch checkout holds."""
    repo = tree.repo
    if found := repo.ask(
        "grep",
        "-lIF",
        "-e",
        f"{repo.root}/",
        tree.tree or "",
        "--",
        ".",
        ":!*.md",
        ":!*.txt",
        ":!*.json",
        ":!.harness",
    ):
        path = found.partition("\n")[0].partition(":")[2]
        raise CannotRun(f"{one_line(path, 120)} names the real tree by its absolute path")
