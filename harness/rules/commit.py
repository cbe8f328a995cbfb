"""A commit as plain data: what it does to the harness's own files, and what its tests have shown."""

from __future__ import annotations

from harness.errors import HarnessError
from harness.model import message as trailers
from harness.model.entries import LOG_ONLY, Entry
from harness.model.message import Message
from harness.model.plan import Difference, Plan, differs
from harness.model.record import Record
from harness.model.settings import Config, Goals
from harness.rules.codes import Rule
from harness.rules.suite import SuiteOutcome
from harness.values import Value

Owned = tuple[str, str]  # an owner, and one of its tests on record


class StateChange(Value):
    """What a commit did to the list, the protected files, the evidence and the log.

    A commit may differ from its parent only as far as the log entries that it adds account for. That
    one idea covers plan changes, reverts, squashes and rebases: each brings its entries along.
    """

    before: Plan  # for a merge or a `git revert`, the plan that Git should have made
    after: Plan
    difference: Difference
    invalid: HarnessError | None = None  # why the new list cannot be read
    merges: bool = False
    changed_files: list[str] = []
    deleted_files: list[str] = []
    changed_evidence: list[str] = []
    edits_entry_files: bool = False  # or deletes some, which is no fault once the log file has them
    entries: list[Entry] = []
    unproven: list[str] = []  # features that turn true with no evidence, whatever the entries say
    lost_line: str | None = None
    restore_from: str = "HEAD"

    @classmethod
    def of_list(cls, before: Plan, after: Plan | HarnessError) -> StateChange:
        if isinstance(after, HarnessError):
            return cls(before, before, Difference(before, before), invalid=after)
        return cls(before, after, Difference(before, after))

    @property
    def gated(self) -> list[Entry]:
        """The added entries that stand for a commit's work."""
        return [entry for entry in self.entries if entry.kind not in LOG_ONLY]

    def unaccounted(self, names: list[str], field: str) -> list[str]:
        accounted = {name for entry in self.gated for name in entry.names(field)}
        return [name for name in names if name not in accounted]

    @property
    def own_passes(self) -> list[str]:
        return list(dict.fromkeys(self.unaccounted(self.difference.turned_true, "passes") + self.unproven))

    @property
    def own_reopens(self) -> list[str]:
        return self.unaccounted(self.difference.turned_false, "reopens")

    @property
    def own_flips(self) -> list[str]:
        return self.own_passes + self.own_reopens

    def unchecked(self) -> list[str]:
        """Features that turned true, or were reworded, with no entry to account for it."""
        edited = self.unaccounted(self.difference.edited, "changes")
        return self.own_passes + [id for id in edited if differs(self.before.items[id], self.after.items[id])]


class Private(Value):
    """A file, or a folder with a slash at its end, and `why` it is private. It never holds the secret."""

    path: str
    why: Rule
    line: int = 0  # of a token
    token: str = ""  # what kind it is


class OpenFinding(Value):
    """A rule on the list, config or evidence that an earlier commit broke, and nothing has settled."""

    commit: str
    key: str
    code: str
    message: str
    features: list[str]
    files: list[str]


class UncheckedFeature(Value):
    """A feature that an earlier commit passed or reworded outside the gate."""

    commit: str
    key: str
    feature: str


def is_named(commit: str, key: str, names: frozenset[str]) -> bool:
    """An exact `git revert` names the commit's id. Older entries have only the first part of its key."""
    return not names.isdisjoint((commit, key, key.partition("-")[0]))


class DescribedCommit(Value):
    """All that is known of a commit before any test has run. Nothing is filled in later."""

    change: StateChange
    config: Config
    message: Message = Message("")
    goals: Goals = Goals({})
    approved: set[str] = set()  # phases
    private: list[Private] = []  # what it adds that must stay out of Git
    adds_no_work: bool = False  # it only appends to the log, undoes a commit, or changes nothing
    inherited: list[tuple[str, str]] = []  # trailers of the commit that this one replaces
    assumed: str | None = None  # the feature of the commit that it amends or fixes up
    started: str | None = None  # the feature chosen with `harness start`
    open_findings: list[OpenFinding] = []
    unchecked: list[UncheckedFeature] = []
    by_owner: bool = False  # made with `done --as-owner`

    @property
    def requires_proof(self) -> bool:
        return self.config.require_proof and not self.by_owner

    def trailer(self, key: str) -> list[str]:
        return self.message.values(key) or [value for name, value in self.inherited if name == key]

    @property
    def may_change_tests(self) -> bool:
        return bool(self.trailer(trailers.TEST_CHANGE))

    @property
    def ungated(self) -> bool:
        """Whether it has work that no log entry stands for. That is so of every commit before its stamp."""
        return bool(self.change.own_flips) or not (self.change.gated or self.adds_no_work)

    @property
    def to_prove(self) -> list[str]:
        """Its own flip, and those that were made outside the gate."""
        earlier = filter(self.change.after.is_passing, (one.feature for one in self.unchecked))
        return list(dict.fromkeys([*self.change.own_passes, *earlier]))

    def as_tested(self, suite: SuiteOutcome) -> DescribedCommit:
        """With the config of that run. Only a test of exactly this tree can vouch for an earlier flip."""
        return self.replace(
            config=suite.checks.config, unchecked=[] if suite.run.differing else self.unchecked
        )


class Weakening(Value):
    """How the source of the tests on record has changed."""

    assertions: dict[Owned, str] = {}  # for each test, what has changed
    emptied: set[Owned] = set()  # tests that can no longer fail
    heirs: dict[Owned, list[str]] = {}  # for each test that has moved, the ids that it now has
    unjudged: set[str] = set()  # owners whose tests may be weaker, which is logged and not refused
    sharpened: set[str] = set()  # owners whose challenge was lost, and whose tests now assert more
    unowned: dict[str, str] = {}  # for each weakened test that belongs to no feature, what has changed
    edited: set[str] = set()  # the changed files that had tests on record
    # By the id of an earlier tree. Since then both the code has changed and what these tests rest on, and
    # only a run of their old version can tell whether they were bent.
    in_doubt: dict[str, set[Owned]] = {}

    def joined(self, other: Weakening) -> Weakening:
        """Where both tell of one test, this one's account stands."""
        return Weakening(*(getattr(other, field) | getattr(self, field) for field in self._fields))


class Observation(Value):
    """What a run of the tests showed, and what the source says of the tests that could prove something."""

    suite: SuiteOutcome
    record: Record = {}  # the evidence before the run
    fresh: list[str] = []  # tests that pass for the first time, can fail, and are in the commit
    weakening: Weakening = Weakening()
    drifted: dict[str, str] = {}  # for a test on record whose id is generated anew, its id in this run
    hollow: set[str] = set()  # tests that cannot fail
    untracked: set[str] = set()  # new tests in files that Git ignores
    left_out: list[str] = []  # tests in the pinned files of features that turn true, which did not run
    came_ungated: set[str] = set()  # fresh tests that an earlier, ungated commit brought
    came_earlier: dict[str, str] = {}  # fresh tests that could not run when they came, each with its feature
    runner_changed: bool = False  # the owner has changed a test command since the last checkpoint
    not_committed: list[str] = []  # test files that only the real folder has, where a flip brings none
    recorded_last: dict[str, list[str]] = {}  # what the parent put on record, by feature
