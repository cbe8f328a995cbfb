"""Which of the project's commands a commit must run, and the rules on how they end."""

from __future__ import annotations

import re
from collections.abc import Callable

from harness.model import paths, record, suite_run
from harness.model.plan import NONE, Plan
from harness.model.record import Record
from harness.model.settings import ALWAYS, DONE, Config, covers, tidy
from harness.model.suite_run import FAILED, PASSED, SKIPPED, SuiteRun, name_of
from harness.model.text import some
from harness.rules import codes
from harness.rules.codes import Violation
from harness.values import Value

# How much to run.
EVERY = "every"  # every suite
REGULAR = "regular"  # every `always` suite
CHANGED = "changed"  # the `always` suites whose files have changed since they last passed
LEAST = "least"  # the same, but none for a change of untested files, even on a parent that is not green

_NOT_INSTALLED = (
    r"No module named '?([\w.]+)|Cannot find (?:module|package) '([^'./][^']*)'"
    r"|No package metadata was found for ([\w.-]+)"
)
_NEVER_TESTED = (paths.LIST, paths.GOALS, paths.RULES, paths.KNOWLEDGE)


class Impact(Value):
    """What the difference between two trees may have broken."""

    suites: set[str]  # by name
    tested: list[str]  # the changed files that some check may depend on
    untested: list[str]  # those that the config's `untested` covers


def impact(config: Config, changed: list[str], run_by: Callable[[str], set[str] | None]) -> Impact:
    """`run_by` names the suites that are known to run a file's tests on record. It is None for no tests."""
    tested, untested = list[str](), list[str]()
    for path in changed:
        if path not in _NEVER_TESTED and not paths.is_stamped(path):
            is_spared = path != paths.CONFIG and covers(config.untested, path) and run_by(path) is None
            (untested if is_spared else tested).append(path)
    # A `done` suite that depends on everything says nothing of which other suites a file belongs to.
    claimed = [glob for suite in config.suites for glob in suite.paths if glob or suite.when == ALWAYS]
    hits_all = paths.CONFIG in tested or not all(covers(claimed, path) for path in tested)
    hit = {
        suite.name for suite in config.suites if hits_all or any(covers(suite.paths, path) for path in tested)
    }
    if rest := {suite.name for suite in config.suites} - hit:
        # A suite depends on its own tests, whatever its `paths` say.
        hit.update(name for path in tested for name in rest.intersection(run_by(path) or ()))
    return Impact(hit, tested, untested)


class Selection(Value):
    suites: set[str]  # those to run
    standing: set[str] = set()  # those that have passed on the same files before
    # Where no tested file has changed, the untested ones that have. Only a `verify` that names one runs.
    only_untested: list[str] | None = None
    vouched: bool = True  # what is left out has passed before, or may wait

    def runs_verify(self, command: str) -> bool:
        if self.only_untested is None:
            return True
        words = [word for word in (tidy(one.strip("'\";()")) for one in command.split()) if word]
        return any(path in command or covers(words, path) for path in self.only_untested)


def select(config: Config, scope: str, standing: set[str], only_untested: list[str] | None) -> Selection:
    due = {
        suite.name
        for suite in config.suites
        if scope == EVERY or (suite.when == ALWAYS and (scope == REGULAR or suite.name not in standing))
    }
    return Selection(due, standing, only_untested if scope == CHANGED else None)


class DueChecks:
    """What must hold of a tree. `verifies` and `outputs` give the features that ask for each."""

    def __init__(self, plan: Plan, config: Config, selection: Selection | None = None) -> None:
        self.config = config
        self.selection = chosen = selection or Selection({suite.name for suite in config.suites})
        self.suites = [suite for suite in config.suites if suite.name in chosen.suites]
        self.left_out = [suite.name for suite in config.suites if suite.name not in chosen.suites]
        self.verifies: dict[str, list[str]] = {}
        self.outputs: dict[str, list[str]] = {}
        for id, data in plan.items.items():
            if ("verify" in data or "outputs" in data) and plan.is_passing(id):
                if plan[id].verify and chosen.runs_verify(plan[id].verify):
                    self.verifies.setdefault(plan[id].verify, []).append(id)
                for path in plan[id].listed("outputs"):
                    self.outputs.setdefault(path, []).append(id)
        first, last = ([one.command for one in self.suites if one.when == when] for when in (ALWAYS, DONE))
        self.commands = list(dict.fromkeys([*first, *self.verifies, *last]))


class SuiteOutcome:
    """One run of the checks.

    The tests in `evidence` are `carried`, and count as passed, where their suite was left out, or passed
    while our probe failed.
    """

    def __init__(self, checks: DueChecks, run: SuiteRun, evidence: Record | None = None) -> None:
        self.checks = checks
        self.run = run
        self.by_suite = {
            one.name: run.results[one.command] for one in checks.suites if one.command in run.results
        }
        self._evidence = evidence or {}
        self.env_samples: list[str] = []  # such as `.env.example`, where the file that it is for is missing
        self.heard = run.outcomes(one.command for one in checks.suites)
        self.carried: set[str] = set()
        self.skipped_here: dict[str, str] = {}  # tests on record that this machine skips, with the reasons
        self.unheard: set[str] = set()  # tests on record of a suite that now gives only an exit code
        blind = [name for name, one in self.by_suite.items() if one.probe_failed and one.succeeded]
        if evidence and (checks.left_out or blind or len(checks.config.suites) > 1):
            self._place_missing(evidence, {*checks.left_out, *blind})
        results = self.by_suite.values()
        self.only_exit_codes = bool(results) and all(one.outcomes is None for one in results)
        # By test. None where the suites gave only exit codes.
        self.outcomes: dict[str, str] | None = dict.fromkeys(self.carried, PASSED) | self.heard
        if self.only_exit_codes and not self.carried:
            self.outcomes = None
        self.failed: dict[str, list[str]] = {}  # by command, without the `ignored` ones
        self.ignored: set[str] = set()  # the failing tests that `ignore_tests` names
        for command, result in run.results.items():
            for test in result.tests(FAILED):
                if checks.config.ignores(test):
                    self.ignored.add(test)
                else:
                    self.failed.setdefault(command, []).append(test)

    @property
    def finished(self) -> bool:
        """Only where each suite came to its end does a missing test mean anything."""
        failed = [one for one in self.by_suite.values() if not one.succeeded]
        return all(one.ending == suite_run.EXITED and one.outcomes is not None for one in failed)

    @property
    def ran_tests(self) -> bool:
        """An ignored failure shows nothing about the code, and does not count."""
        return (
            any(one.outcomes is None for one in self.by_suite.values())
            or bool(self.carried)
            or PASSED in self.heard.values()
            or any(one.command in self.failed for one in self.checks.suites)
        )

    @property
    def saw_the_tree(self) -> bool:
        """In place, or with code from another folder, the tests may have seen something else."""
        return not (self.run.differing or self.run.strays)

    def _place_missing(self, evidence: Record, left_out: set[str]) -> None:
        homes = record.suites_by_test(evidence.get(NONE, record.NOTHING))
        names = {one.name for one in self.checks.config.suites}
        silent = {name for name, result in self.by_suite.items() if result.outcomes is None}
        for test in {test for lines in evidence.values() for test in record.tests_in(lines)}:
            if self.heard.get(test, SKIPPED) == SKIPPED:
                # A test whose suite is not on record yet may be of any. One whose suite has gone is lost.
                own = names.intersection(homes.get(test, names))
                if own & left_out:
                    self.carried.add(test)
                    self.heard.pop(test, None)
                elif (own or names) <= silent:
                    self.unheard.add(test)

    @property
    def has_skips(self) -> bool:
        return SKIPPED in self.heard.values() or any(one.skip_reasons for one in self.by_suite.values())

    def excuse(self, skipped: dict[str, str]) -> None:
        """These stay on record, as the tests of a suite that was left out do."""
        self.skipped_here = skipped
        if skipped and self.outcomes is not None:
            self.outcomes = self.outcomes | dict.fromkeys(skipped, PASSED)

    @property
    def checked_something(self) -> bool:
        """Or rests on a checkpoint that did."""
        chosen = self.checks.selection
        rests = bool(chosen.standing) or chosen.only_untested is not None
        ran = self.ran_tests and bool(self.by_suite)
        has_checks = rests or ran or bool(self.checks.verifies or self.checks.outputs)
        return chosen.vouched and has_checks and not self.run.strays

    def counts(self) -> str:
        if self.only_exit_codes:
            return "exit code only"
        if self.checks.left_out and not self.by_suite:
            return "not run"
        if not self.heard:
            return "none ran"
        values = list(self.heard.values())
        return ", ".join(f"{values.count(outcome)} {outcome}" for outcome in (PASSED, FAILED, SKIPPED))

    def problem(self, command: str) -> str:
        result = self.run.results[command]
        if command in self.failed:
            return result.problem or "reported failures"
        if command in self.checks.verifies and result.outcomes is not None and not result.tests(PASSED):
            return result.problem or "ran no test"
        # A known runner does not fail for ignored tests, so there the exit code counts in full.
        excused = result.tests(FAILED) and result.failures_explain_exit and result.tests(PASSED)
        return "" if excused else result.problem

    def violations(self, flipping: list[str]) -> list[Violation]:
        run, found = self.run, []
        if flipping and run.strays:
            found.append(codes.STRAY_CODE.broken(flipping, paths=run.strays))
        for command in filter(self.problem, run.results):
            failure = self._failure(command, flipping)
            found += [failure, *_regression(failure, flipping, "`verify` fails")]
        if run.missing:
            owners = [id for path in run.missing for id in self.checks.outputs[path]]
            lacking = [f"the commit lacks {some(run.lacking)}"] if run.lacking else []
            failure = codes.OUTPUT_MISSING.broken(owners, paths=run.missing, detail=lacking)
            found += [failure, *_regression(failure, flipping, "`outputs` are missing")]
        return found

    def _failure(self, command: str, flipping: list[str]) -> Violation:
        run, result, config = self.run, self.run.results[command], self.checks.config
        owners, suite = self.checks.verifies.get(command, []), config.suite_of(command)
        role = f", the suite {suite.name}," if suite and not config.test else ""
        unseen = [f"not in the commit, so not tested: {some(run.left_out)}"] if run.left_out else []
        unseen += [
            f"there is no {path.rpartition('.')[0]}: if the tests need it, copy {path} to it, and fill it in"
            for path in self.env_samples
        ]
        return self._cause(command, flipping).broken(
            owners,
            package=missing_package("\n".join(result.excerpt)),
            command=command,
            role=f", the `verify` of {some(owners)}," if owners else role,
            problem=self.problem(command),
            failed_tests=self.failed.get(command, []),
            lacking=run.lacking,
            detail=result.excerpt + unseen,
            output=result.output,
        )

    def _cause(self, command: str, flipping: list[str]) -> codes.Rule:
        result = self.run.results[command]
        if self.run.lacking:
            return codes.FILES_LACKING
        if result.ending == suite_run.TIMED_OUT:
            return codes.COMMAND_HUNG
        if result.ending in (suite_run.CANNOT_START, suite_run.NO_FOLDER):
            return codes.COMMAND_MISSING
        if missing_package("\n".join(result.excerpt)):
            return codes.PACKAGE_MISSING
        if not flipping and self._only_new_tests_fail(command):
            return codes.NEW_TESTS_FAILED
        return codes.TESTS_FAILED if result.outcomes else codes.COMMAND_FAILED

    def _only_new_tests_fail(self, command: str) -> bool:
        """Whether a suite's failures are tests, and not whole files, of which none has passed before."""
        failed = [] if command in self.checks.verifies else self.failed.get(command, [])
        known = {test for lines in self._evidence.values() for test in record.tests_in(lines)}
        return bool(failed and known) and all(map(name_of, failed)) and known.isdisjoint(failed)


def missing_package(output: str) -> str:
    """The package that Python or Node says it cannot find. Other languages then give no per-test results."""
    found = re.search(_NOT_INSTALLED, output)
    return found[found.lastindex or 0] if found else ""


def _regression(failure: Violation, flipping: list[str], problem: str) -> list[Violation]:
    earlier = [id for id in failure.features if id not in flipping]
    return [codes.CHECK_REGRESSED.broken(earlier, problem=problem)] if earlier else []
