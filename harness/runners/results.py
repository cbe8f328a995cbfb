"""The results of one run of a suite."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection

PASSED = "passed"
SKIPPED = "skipped"
FAILED = "failed"


class SuiteResults:
    """`outcomes` maps test ids to outcomes. `nothing_found` says that a failing exit only meant no tests.

    `missing` holds the chosen tests that gave no result, which `outcomes` counts as failed.
    """

    def __init__(self, outcomes: dict[str, str] | None = None, nothing_found: bool = False) -> None:
        self.outcomes = {} if outcomes is None else outcomes
        self.nothing_found = nothing_found
        self.missing: frozenset[str] = frozenset()

    def __repr__(self) -> str:
        return f"SuiteResults({self.outcomes!r}, nothing_found={self.nothing_found})"

    def add(self, test: str, outcome: str) -> None:
        """Record a result. Where an id comes twice, the worse outcome stays."""
        if outcome == FAILED or self.outcomes.get(test, PASSED) == PASSED:
            self.outcomes[test] = outcome

    def merge(self, outcomes: dict[str, str]) -> None:
        if not self.outcomes:
            self.outcomes.update(outcomes)
            return
        for test, outcome in outcomes.items():
            self.add(test, outcome)

    def only(self, tests: Collection[str]) -> SuiteResults:
        """The results of `tests`, with the failures to load their files or the folders around them."""
        chosen = SuiteResults({test: self.outcomes.get(test, FAILED) for test in tests})
        chosen.missing = frozenset(tests).difference(self.outcomes)
        files = {test.partition("::")[0] for test in tests}
        for place, outcome in self.outcomes.items():
            if outcome == FAILED and any(
                f"{file}/".startswith(f"{place}/") or place == "." for file in files
            ):
                chosen.outcomes[place] = FAILED
        return chosen
