"""A commit, described as plain data. Each caller of the rules fills in what it can know."""

from __future__ import annotations

from harness.model import message as trailers
from harness.model.message import Message
from harness.model.private import Private
from harness.model.settings import Config, Goals
from harness.rules.challenge import Challenge
from harness.rules.change import Change
from harness.rules.findings import OpenFinding, UncheckedFeature
from harness.rules.test_facts import TestFacts, Weakening
from harness.values import Value

# How the commit reaches the rules.
GATE = "gate"  # it is about to be made, or it is HEAD and is being tested
NO_VERIFY = "no-verify"  # it is about to be made, and the user has asked to skip the gate
HISTORY = "history"  # it has been made
BEFORE_INIT = "before-init"  # it was made before `harness init`, when there was only the list


class DescribedCommit(Value):
    route: str
    change: Change
    message: Message = Message("")
    inherited: list[tuple[str, str]] = []  # trailers of the commit that this one replaces
    adds_no_work: bool = False  # it only appends to the log, undoes a commit, or changes nothing
    claims_green: bool = False
    config: Config = Config({})
    goals: Goals = Goals({})
    approved: set[str] = set()  # phases
    assumed: str | None = None  # the feature of the commit that it amends or fixes up
    started: str | None = None  # the feature chosen with `harness start`
    open_findings: list[OpenFinding] = []
    unchecked: list[UncheckedFeature] = []
    private: list[Private] = []  # what it adds that must stay out of Git
    weakening: Weakening = Weakening()
    tests: TestFacts | None = None  # None until they have run
    challenges: dict[str, Challenge] = {}  # by feature, once they have run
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
    def untested(self) -> list[str]:
        """The files in which the commit differs from what the tests saw, which can only be in place."""
        return self.tests.suite.run.differing if self.tests else []

    @property
    def to_prove(self) -> list[str]:
        """Its own flip, and those made outside the gate, which a test of exactly this tree can vouch for."""
        earlier = [] if self.untested else [one.feature for one in self.unchecked]
        return list(dict.fromkeys([*self.change.own_passes, *filter(self.change.after.is_passing, earlier)]))
