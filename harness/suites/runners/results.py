"""The results of one run of a suite, as its probes and reports tell them."""

from __future__ import annotations

from collections.abc import Callable, Collection

from harness.model import tokens
from harness.model.suite_run import FAILED, PASSED, SKIPPED, file_of, merge_into
from harness.model.text import one_line
from harness.values import Value

_LONGEST_REASON = {SKIPPED: 200, FAILED: 300}


class SuiteResults(Value):
    outcomes: dict[str, str] = {}  # by test id
    reasons: dict[tuple[str, str], str] = {}  # the runner's own words, by test and outcome
    former_ids: dict[str, str] = {}  # the id that the first release gave a test, where that was another
    flaky: list[str] = []  # tests that failed, and then passed on one of the runner's own retries
    pictures: dict[str, list[str]] = {}  # the image files that each test attached
    unprobed_failures: list[str] = []  # those of a runner that cannot be told which tests may fail
    missing: set[str] = set()  # chosen tests that gave no result, which `outcomes` counts as failed
    nothing_found: bool = False  # a failing exit only meant that there are no tests
    broke_off: bool = False  # a report has an error outside any test
    complete: bool = False  # every test ran, and nothing but their outcomes gave the exit code

    def add(self, test: str, outcome: str, reason: str = "") -> None:
        """Where an id comes twice in one run, the worse outcome stays."""
        if outcome == FAILED or self.outcomes.get(test, PASSED) == PASSED:
            self.outcomes[test] = outcome
        if reason:
            self.reasons.setdefault((test, outcome), reason)

    def merge(self, outcomes: dict[str, str]) -> None:
        merge_into(self.outcomes, outcomes)

    @classmethod
    def of(cls, parts: list[SuiteResults]) -> SuiteResults | None:
        """All that several reports say, or None if there are none."""
        results = cls(complete=len(parts) == 1 and parts[0].complete)
        for part in parts:
            results.include(part)
        return results if parts else None

    def include(self, other: SuiteResults) -> None:
        """Take in all that another report says."""
        self.merge(other.outcomes)
        self.reasons = other.reasons | self.reasons
        self.former_ids |= other.former_ids
        self.unprobed_failures += other.unprobed_failures
        self.nothing_found |= other.nothing_found
        self.broke_off |= other.broke_off
        retried = dict.fromkeys(self.flaky + other.flaky)
        self.flaky = [test for test in retried if self.outcomes[test] == PASSED]
        for test, paths in other.pictures.items():
            self.pictures.setdefault(test, []).extend(paths)

    def failed(self) -> list[str]:
        return [test for test, outcome in self.outcomes.items() if outcome == FAILED]

    def unprobed(self) -> SuiteResults:
        return self.replace(unprobed_failures=self.failed())

    def why(self, outcome: str) -> dict[str, str]:
        """One line for each test that ended so, or for each file that did as a whole."""
        return {
            test: line
            for (test, how), reason in self.reasons.items()
            if how == outcome == self.outcomes.get(test, outcome)
            if (line := one_line(reason, _LONGEST_REASON[outcome]))
        }

    def renamed(self, new: Callable[[str], str]) -> SuiteResults:
        results = self.replace(
            outcomes={},
            reasons={(new(test), how): reason for (test, how), reason in self.reasons.items()},
            former_ids={new(test): former for test, former in self.former_ids.items()},
            flaky=[new(test) for test in self.flaky],
            pictures={new(test): paths for test, paths in self.pictures.items()},
            unprobed_failures=[new(test) for test in self.unprobed_failures],
        )
        for test, outcome in self.outcomes.items():
            results.add(new(test), outcome)
        return results

    def masked(self) -> SuiteResults:
        """Ids are stored, so none may hold a token. The plain one becomes the test's former id."""
        if not tokens.find("\0".join(self.outcomes)):
            return self
        results = self.renamed(tokens.masked)
        results.former_ids |= {new: test for test in self.outcomes if (new := tokens.masked(test)) != test}
        return results

    def only(self, tests: Collection[str], whole_files: Collection[str]) -> SuiteResults:
        """The results of these, with the failures to load their files or the folders around them."""
        by_former_id = self.renamed(lambda test: self.former_ids.get(test, test))
        known = by_former_id.outcomes | self.outcomes
        files = {*map(file_of, tests), *whole_files}

        def is_around(place: str) -> bool:
            return place == "." or any(f"{file}/".startswith(f"{place}/") for file in files)

        outcomes = {test: known.get(test, FAILED) for test in tests}
        for test, outcome in self.outcomes.items():
            if file_of(test) in whole_files or (outcome == FAILED and is_around(test)):
                outcomes[test] = outcome
        reasons = by_former_id.reasons | self.reasons
        return SuiteResults(
            outcomes,
            {key: reason for key, reason in reasons.items() if key[0] in outcomes or key[0] in files},
            {test: former for test, former in self.former_ids.items() if test in outcomes},
            [test for test in self.flaky if test in outcomes],
            {test: paths for test, paths in self.pictures.items() if test in outcomes},
            self.unprobed_failures,
            missing=set(tests).difference(known),
            broke_off=self.broke_off,
        )
