"""What the methods of `Project` give. `as_json()` is the object that the command prints under `--json`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from harness.model.entries import Entry, label_of
from harness.model.events import AgentSession, DemoStep
from harness.model.gaps import Gap
from harness.model.settings import Criterion, Epic, Phase
from harness.model.text import count, some
from harness.rules.codes import Violation
from harness.values import Value


class Result(Value):
    def as_json(self) -> dict[str, Any]:
        return {"version": 1, **super().as_json()}


class Problem(Value):
    """Something that needs attention, in a message that ends with what to do."""

    code: str
    message: str

    def __iter__(self) -> Iterator[str]:
        return iter((self.code, self.message))


class FeatureInfo(Value):
    """`data` is the feature as the list has it, with any keys of the project's own."""

    id: str
    description: str
    steps: list[str]
    tests: list[str]
    outputs: list[str]
    phase: str | None
    depends_on: list[str]
    state: str
    proof: str | None  # "proven" or "claimed", once it passes
    challenge: str | None  # what its challenge showed, if it had one
    data: dict[str, Any]
    waits_for: list[str]
    phase_details: Phase | None
    epic_details: Epic | None = None
    skipped_approvals: list[str] = []  # the unapproved phases that it goes ahead of, being urgent
    why_claimed: str | None = None
    gaps: list[Gap] = []  # the functions that it added, and that its tests did not run
    _unlisted = ("data", "waits_for", "phase_details", "epic_details", "skipped_approvals")

    def as_json(self) -> dict[str, Any]:
        return {**self.data, **super().as_json()}


class FeatureCounts(Value):
    total: int
    passing: int
    proven: int
    claimed: int
    blocked: int
    dropped: int
    challenged: int  # the same as `proven`


class Head(Value):
    commit: str
    green: bool
    waiting: list[str] = []  # the `done` suites that its files have not passed
    in_place: str | None = None  # why this clone tests in place, if it does


class Note(Value):
    id: str
    feature: str | None
    text: str


class LoggedTestChange(Value):
    id: str
    reason: str
    features: list[str]


class StatusCheck(Value):
    passed: bool
    tests: str
    problems: list[Violation]


class ReviewItem(Value):
    """Something that needs the owner. A group is one item that stands for many of a kind."""

    id: str
    kind: str
    feature: str | None
    summary: str
    command: str  # the one that accepts it
    features: list[str] = []  # all that it bears on
    size: int = 1  # how many it stands for
    text: list[str] = []  # the item whole, where one item was asked for
    diff: str = ""
    reject_command: str = ""
    accepting: str = ""  # what each command does, such as "reopens F002"
    rejecting: str = ""

    @property
    def label(self) -> str:
        """Its kind, as people read it."""
        return label_of(self.kind)

    def as_json(self) -> dict[str, Any]:
        return {
            key: value for key, value in super().as_json().items() if self.text or key not in ("text", "diff")
        }


class Review(Result):
    items: list[ReviewItem]  # the most urgent first
    total: int  # counts each member of a group


class Reviewed(Result):
    decision: str  # "accept" or "reject"
    items: list[ReviewItem]
    commits: list[Recorded]


class LiveRun(Value):
    """`cost_usd` and `tokens` are None until a session has reported them."""

    sessions: int = 0  # started so far
    cost_usd: float | None = None
    tokens: float | None = None
    working: list[str] = []  # the features that have a session now
    started: str | None = None
    waiting_until: str | None = None
    stopping: bool = False
    pid: int | None = None


class Steered(Result):
    text: str
    feature: str | None
    run: LiveRun | None  # None where the message waits for the next run


class Stopping(Result):
    now: bool
    run: LiveRun


class Status(Result):
    complete: bool
    features: FeatureCounts
    next: FeatureInfo | None
    idle: str | None  # why no feature is next
    head: Head
    last_green: str | None
    dirty: list[str]
    dirty_total: int
    warnings: list[Problem]
    blocks: list[Note]
    questions: list[Note]
    facts: list[Note]
    test_changes: list[LoggedTestChange]
    check: StatusCheck | None
    briefing: list[str]  # the lines that `harness status` prints
    flaky: list[str] = []  # tests that have failed and passed on one tree
    review: int = 0  # how many items need the owner
    run: LiveRun | None = None
    criteria: list[Criterion] = []
    _unlisted = ("check", "briefing")

    def as_json(self) -> dict[str, Any]:
        return super().as_json() | ({"check": self.check.as_json()} if self.check else {})


class PhaseInfo(Value):
    id: str
    name: str
    state: str
    awaits_approval: bool


class EpicInfo(Value):
    id: str
    why: str
    what: str
    success: list[str]
    state: str
    passing: int
    total: int


class FeatureList(Result):
    total: int
    features: list[FeatureInfo]
    phases: list[PhaseInfo]
    epics: list[EpicInfo] = []


class Evidence(Value):
    tests: list[str]
    borrowed: list[str]
    proof: list[str]


class FeatureDetails(Result):
    feature: FeatureInfo
    waits_for: list[str]
    evidence: Evidence
    entries: list[Entry]  # oldest first
    entries_total: int
    block: Entry | None
    _unlisted = ("entries_total", "block")


class Log(Result):
    total: int
    entries: list[Entry]  # newest first


class Checkpoint(Value):
    commit: str
    time: str
    feature: str | None
    subject: str


class Checkpoints(Result):
    checkpoints: list[Checkpoint]
    more: bool


class Passage(Value):
    source: str
    place: str
    text: str


class Passages(Result):
    results: list[Passage]


class WrittenReport(Result):
    format: str
    path: str
    files: list[str] = []
    removed: list[str] = []
    html: bytes = b""  # the page itself, where the path is "-"
    text: str = ""  # the same for a pull request's description
    _unlisted = ("html", "text")


class CiJob(Result):
    host: str
    path: str
    written: bool  # False where the same file was there already, or the path is "-"
    source: str | None  # None where it is yet to be written into the job
    text: str


class ContextOutput(Value):
    command: str
    output: str
    problem: str


class Started(Result):
    feature: FeatureInfo
    context: list[ContextOutput]
    reasons: list[str] = []  # lines that say why it was edited, reopened or rejected, and what failed


class Noted(Result):
    id: str
    entry: Entry


class Committed(Result):
    commit: str
    green: bool
    feature: str | None
    summary: str  # the line that the command prints
    _unlisted = ("summary", "remarks")


class Done(Committed):
    new_files: list[str]


class Recorded(Committed):
    """A commit that the harness made itself. It lands whatever `problems` its tests then show."""

    problems: list[Violation]


class PlanChanged(Recorded):
    features: list[str]
    reopened: list[str]
    remarks: list[str] = []


class Proposed(PlanChanged):
    """The plan is as it was. `id` names the proposal in `review`."""

    id: str = ""


class Unblocked(Recorded):
    features: list[str]


class TestFinding(Value):
    test: str
    detail: str


class CheckedTests(Value):
    """A command that gives only an exit code counts as one test."""

    passed: int
    skipped: int
    failed: list[TestFinding]  # the change has broken them, or brought them
    failed_at_base: list[str]  # these failed before it too


class Checked(Result):
    ok: bool
    base: str | None  # the commit that the change is counted from
    tests: CheckedTests
    challenge: str | None  # None where no test is new or changed
    weakened: list[TestFinding]
    changed: list[TestFinding]  # tests whose old version fails on the new code
    gaps: list[Gap]  # the most telling first
    unnoticed: list[str]  # the added functions, where the new tests notice none of them
    left_out: list[str]  # what was not checked, and why

    @property
    def is_clean(self) -> bool:
        """What `--strict` asks for."""
        return self.ok and not self.changed and not self.gaps


class Verified(Result):
    commit: str
    green: bool
    recorded: bool  # `commit` is a new checkpoint, as HEAD was not green or had a suite waiting
    tests: str
    exam: dict[str, str] = {}  # the result of each of the exam's checks, by its file


class ChallengeResult(Value):
    feature: str
    challenge: str
    proof: str
    why: str
    advice: str  # what to commit for a real proof, where the checks do not notice the work


class Challenged(Result):
    commit: str | None  # None where every result was on record already
    features: list[ChallengeResult]


class AuditFinding(Value):
    commit: str
    subject: str
    violation: Violation
    settled: bool
    by_retest: bool = False

    def as_json(self) -> dict[str, Any]:
        found = self.violation
        told = {"settled": self.settled, "subject": self.subject, "message": found.message}
        return {"commit": self.commit, "code": found.code, "features": found.features, **told}


class AuditedTestChange(Value):
    commit: str
    reason: str
    features: list[str]


class Audit(Result):
    """Every list is oldest first."""

    commits: int = 0
    findings: list[AuditFinding] = []
    test_changes: list[AuditedTestChange] = []
    retested: int = 0
    tested: list[str] = []  # the tips that `hosted` has tested
    checkpoints: dict[str, bool] = {}  # each with whether the owner or a revert has moved on since
    initialised: bool = False
    _unlisted = ("checkpoints", "initialised")

    @property
    def unsettled(self) -> list[AuditFinding]:
        return [finding for finding in self.findings if not finding.settled]


class Reverted(Result):
    target: str
    abandoned: list[str]  # commits, oldest first
    files: list[str]  # uncommitted ones
    dry_run: bool
    remarks: list[str]
    subjects: dict[str, str]  # of the target and the abandoned commits
    rescue: str | None = None
    commit: str | None = None
    recorded: Recorded | None = None
    _unlisted = ("subjects", "recorded")

    def given_up(self, most_files: int = 5) -> str:
        parts = [count(len(self.abandoned), "commit") * bool(self.abandoned), some(self.files, most_files)]
        return "; ".join(filter(None, parts))


class Undone(Result):
    commit: str
    restored: str
    rescue: str
    replaced: list[str]  # files whose newer edits are saved at `rescue`
    remarks: list[str]
    recorded: Recorded | None
    _unlisted = ("remarks", "recorded")


class FirstRun(Value):
    """What the tests showed at `init`."""

    counts: str
    failed: list[str]
    per_test: bool


class Initialised(Result):
    """Where the project was under the harness already and no test ran, only `remarks` says anything."""

    created: bool
    remarks: list[str]
    recorded: Recorded | None = None
    features: int = 0
    passing: int = 0
    test: str = ""
    first_run: FirstRun | None = None
    cause: str = ""  # why the start is not green
    next_command: str = ""  # what gets past that, where anything does
    _unlisted = ("recorded", "features", "passing", "test", "first_run")

    def as_json(self) -> dict[str, Any]:
        made = (
            {**self.recorded.as_json(), "features": self.features, "test": self.test} if self.recorded else {}
        )
        return made | super().as_json()


class Installed(Result):
    mode: str
    changed: list[str]  # files that now have lines of ours, and are not committed
    remarks: list[str]
    problems: list[Problem]
    advice: list[str]  # those of the remarks that repeat no problem
    initialised: bool
    _unlisted = ("advice", "initialised")


class Uninstalled(Result):
    remarks: list[str]


class DoctorCheck(Value):
    ok: bool
    name: str
    message: str
    code: str | None
    fix: str | None


class Diagnosis(Result):
    ok: bool
    checks: list[DoctorCheck]


class Integrated(Result):
    clients: list[str]
    changed: list[str]
    remarks: list[str]
    ignored: list[str]  # those of the changed files that Git ignores
    check_only: bool  # as there is no plan
    _unlisted = ("ignored",)


class Demo(Result):
    folder: str
    steps: list[DemoStep]


class ToPush(Value):
    branch: str
    base: str | None  # the default branch, as this clone knows it
    command: str


class RunSummary(Result):
    complete: bool
    reason: str | None  # why the plan is not complete
    features: FeatureCounts
    blocked: list[str]
    sessions: list[AgentSession]
    cost_usd: float | None
    tokens: float | None
    push: ToPush | None = None  # with `pull_requests`, where the branch has something for one
    criteria: list[Criterion] = []
