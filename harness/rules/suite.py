"""The rules on the project's commands: the tests, and every passing feature's `verify` and `outputs`."""

from __future__ import annotations

from harness.model.plan import Plan
from harness.model.settings import Config
from harness.model.suite_run import CANNOT_START, EXITED, FAILED, PASSED, SKIPPED, TIMED_OUT, SuiteRun
from harness.model.text import some
from harness.rules import codes
from harness.rules.violation import Violation

_BY_ENDING = {TIMED_OUT: codes.COMMAND_HUNG, CANNOT_START: codes.COMMAND_MISSING}


class Checks:
    """What must hold of a tree. `verifies` and `outputs` give the features that ask for each."""

    def __init__(self, plan: Plan, config: Config) -> None:
        self.config = config
        self.verifies: dict[str, list[str]] = {}
        self.outputs: dict[str, list[str]] = {}
        for id, data in plan.items.items():
            if ("verify" in data or "outputs" in data) and plan.is_passing(id):
                if plan[id].verify:
                    self.verifies.setdefault(plan[id].verify, []).append(id)
                for path in plan[id].listed("outputs"):
                    self.outputs.setdefault(path, []).append(id)
        self.commands = list(dict.fromkeys(filter(None, [config.test, *self.verifies])))


class SuiteOutcome:
    """One run of the checks. `outcomes` is None where the test command gave only an exit code."""

    def __init__(self, checks: Checks, run: SuiteRun) -> None:
        self.checks = checks
        self.run = run
        result = run.results.get(checks.config.test)
        self.outcomes = result.outcomes if result else {}
        # Only where the test command came to its end does a missing test mean anything.
        self.finished = (
            not result or (result.ending == EXITED and result.outcomes is not None) or result.succeeded
        )
        self.failed: dict[str, list[str]] = {}  # by command, without those that `ignore_tests` names
        self.ignored: dict[str, list[str]] = {}
        for command, result in run.results.items():
            for test in result.tests(FAILED):
                (self.ignored if checks.config.ignores(test) else self.failed).setdefault(command, []).append(
                    test
                )
        # An ignored failure shows nothing about the code.
        self.ran_tests = (
            self.outcomes is None or PASSED in self.outcomes.values() or checks.config.test in self.failed
        )

    @property
    def checked_something(self) -> bool:
        return self.ran_tests or bool(self.checks.verifies or self.checks.outputs)

    def ignored_failures(self) -> list[str]:
        return sorted({test for tests in self.ignored.values() for test in tests})

    def counts(self) -> str:
        if self.outcomes is None:
            return "exit code only"
        if not self.outcomes:
            return "none ran"
        values = list(self.outcomes.values())
        return ", ".join(f"{values.count(outcome)} {outcome}" for outcome in (PASSED, FAILED, SKIPPED))

    def _problem(self, command: str) -> str:
        result = self.run.results[command]
        if command in self.failed:
            return result.problem or "reported failures"
        if command in self.checks.verifies and result.outcomes is not None and not result.tests(PASSED):
            return result.problem or "ran no test"
        # A known runner does not fail for ignored tests, so there the exit code counts in full.
        excused = command in self.ignored and result.failures_explain_exit and result.tests(PASSED)
        return "" if excused else result.problem

    def violations(self, flipping: list[str]) -> list[Violation]:
        def regression(owners: list[str], problem: str) -> list[Violation]:
            earlier = [id for id in owners if id not in flipping]
            return [codes.CHECK_REGRESSED.broken(earlier, problem=problem)] if earlier else []

        found = []
        for command, result in self.run.results.items():
            if problem := self._problem(command):
                owners = self.checks.verifies.get(command, [])
                rule = codes.TESTS_FAILED if result.outcomes else codes.COMMAND_FAILED
                violation = _BY_ENDING.get(result.ending, rule).broken(
                    owners,
                    command=command,
                    role=f", the `verify` of {some(owners)}," if owners else "",
                    problem=problem,
                    failed_tests=self.failed.get(command, []),
                    detail=result.excerpt,
                    output=result.output,
                )
                found += [violation, *regression(owners, "`verify` fails")]
        if missing := self.run.missing:
            owners = list(dict.fromkeys(id for path in missing for id in self.checks.outputs[path]))
            found.append(codes.OUTPUT_MISSING.broken(owners, paths=missing))
            found += regression(owners, "`outputs` are missing")
        return found
