"""What to run, and where."""

from __future__ import annotations

from harness.model.settings import Config
from harness.model.suite_run import FAILED, CommandResult
from harness.values import Value

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection


class SuiteRequest(Value):
    folder: str  # any checkout of the project
    logs: str  # the folder that keeps the output of the last few runs
    config: Config  # for the suites, their time limits and their servers
    commands: list[str]  # each is a suite's `command`, or a feature's `verify`
    outputs: list[str] = []  # files that must exist afterwards
    env: dict[str, str] | None = None  # in place of the usual environment for the folder
    tests: list[str] | None = None  # the ids of the tests to run, where the runner can choose; None is all
    retries: int = 0
    # Whether a test, or a whole command, is to prove something, and so must pass at the first try.
    is_proof: Callable[[str], bool] | None = None
    known_flakes: Callable[[], Collection[str]] | None = None  # only a retry asks
    gives_up: bool = False  # after a failure, no `done` suite is started
    shared: str = ""  # a folder for the locks that all checkouts of the project share

    def failures(self, result: CommandResult) -> list[str]:
        """The failed tests that `ignore_tests` does not name, by today's ids or by their former ones."""
        config = self.config.for_run(result.former_ids)
        return [test for test in result.tests(FAILED) if not config.ignores(test)]
