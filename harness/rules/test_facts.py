"""What is known of a commit's tests: their results, and what their source says."""

from __future__ import annotations

from harness.model.record import Record
from harness.rules.suite import SuiteOutcome
from harness.values import Value


class Weakening(Value):
    """How the source of the tests on record has changed. Each mapping is by owner."""

    assertions: dict[str, dict[str, str]] = {}  # for each test, what has changed
    emptied: dict[str, list[str]] = {}  # tests that can no longer fail
    heirs: dict[str, dict[str, list[str]]] = {}  # for each test that has moved, the ids that it now has
    unjudged: list[str] = []  # owners whose tests may be weaker, which is logged and not refused
    sharpened: set[str] = set()  # owners whose challenge was lost, and whose tests now assert more
    unowned: dict[str, str] = {}  # for each weakened test that belongs to no feature, what has changed
    rewritten: set[str] = set()  # owners whose tests read differently, where a `Test-Change:` asks for that
    edited: set[str] = set()  # the changed files that had tests on record


class TestFacts(Value):
    """What a run of the tests showed, and what the source says of the tests that could prove something."""

    suite: SuiteOutcome
    record: Record = {}  # the evidence before the run
    fresh: list[str] = []  # tests that pass for the first time
    drifted: dict[str, str] = {}  # for a test on record whose id is generated anew, its id in this run
    hollow: set[str] = set()  # tests that cannot fail
    untracked: set[str] = set()  # fresh tests in files that Git ignores
    left_out: list[str] = []  # tests in the pinned files of features that turn true, which did not run
    came_ungated: set[str] = set()  # fresh tests that an earlier, ungated commit brought
    came_earlier: dict[str, str] = {}  # fresh tests that could not run when they came, each with its feature
    runner_changed: bool = False  # the owner has changed a test command since the last checkpoint
    not_committed: list[str] = []  # test files that only the real folder has, where a flip brings none
    recorded_last: dict[str, list[str]] = {}  # what the parent put on record, by feature
