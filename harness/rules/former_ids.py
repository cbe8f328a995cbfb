"""The migration of test ids. Earlier releases left a JUnit `classname` or a suite's folder out of an id.

A run tells the former id of each such test. To the rules, a test on record under that id has only moved.
"""

from __future__ import annotations

from collections.abc import Callable

from harness.model.record import TEST, Record, tests_in
from harness.model.settings import Config, names_test
from harness.model.suite_run import SuiteRun, file_of
from harness.rules.commit import Owned


class MigratedConfig(Config):
    """Patterns that were written for former ids still name their tests."""

    def __init__(self, config: Config, run: SuiteRun) -> None:
        super().__init__(config.data)
        self._former = run.former_ids()

    def names(self, pattern: str, test: str) -> bool:
        return names_test(pattern, test) or (test in self._former and names_test(pattern, self._former[test]))


def heirs(
    record: Record, run: SuiteRun, config: Config, is_edited: Callable[[str], bool]
) -> dict[Owned, list[str]]:
    """For each owner's former ids, the tests of this run that each stood for."""
    if not (former_ids := run.former_ids()):
        return {}
    outcomes = run.outcomes(config.commands)
    on_record = {test for lines in record.values() for test in tests_in(lines)}
    is_migrated = not on_record.isdisjoint(former_ids)
    found: dict[str, list[str]] = {}
    for test, former in former_ids.items():
        if former not in on_record or test not in outcomes or config.ignores(former):
            continue
        # A test that is on record under its own id must not stand in for another that somebody owns.
        if test in on_record and any(TEST + former in lines for lines in record.values()):
            continue
        if former not in outcomes:
            found.setdefault(former, []).append(test)
        elif not is_migrated and not is_edited(file_of(test)):
            # A test outside any group still has this id, so a namesake in an edited file may well be new.
            found.setdefault(former, [former]).append(test)
    return {(id, old): found[old] for id, lines in record.items() for old in tests_in(lines) if old in found}
