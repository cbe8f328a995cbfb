"""`harness audit --retest`: run each checkpoint's tests again, trusting nothing but its tree."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator

from harness.commands import exam, verify
from harness.commands.project_state import ProjectState
from harness.errors import HarnessError
from harness.gate import challenging, testing
from harness.gate.observing import Observer
from harness.git import trees
from harness.git.repo import Repo
from harness.history.past_commit import PastCommit, SinceCheckpoint
from harness.model import paths, record
from harness.model.events import RetestStarted
from harness.model.plan import reworded
from harness.proof import following
from harness.results import Audit, AuditFinding
from harness.rules import codes, stages
from harness.rules.codes import Violation
from harness.rules.ownership import WAIVE
from harness.rules.proof import StoredProof, fault, has_todays_rules, named_by, refuting_tests
from harness.rules.suite import DueChecks, SuiteOutcome
from harness.store.exam import Check
from harness.store.snapshot import Snapshot
from harness.suites.checkout import Checkout
from harness.suites.homes import Home
from harness.suites.placement import run_in_place
from harness.suites.request import SuiteRequest
from harness.values import Value


class Claim(Value):
    """How a feature came to pass with the evidence that it has."""

    feature: str
    before: list[Snapshot]  # the trees that are trusted, and do not have the claim
    commits: list[str] = []  # those that work on the feature or pass it, oldest first
    origin: str | None = None  # the newest commit that makes the claim
    is_blurred: bool = False  # its work cannot be told from other work
    may_be_claimed: bool = False
    changed_tests: set[str] = set()  # the owners whose tests a `Test-Change:` has altered

    @property
    def passed_before(self) -> bool:
        plans = (tree.last_valid_plan() for tree in self.before)
        return any(plan.is_passing(self.feature) for plan in plans if plan)


def _agree(one: Snapshot, other: Snapshot, id: str) -> bool:
    """Whether both trees say that the same feature passes, and in the same way."""
    plans = [side.last_valid_plan() for side in (one, other)]
    if not (plans[0] and plans[1] and plans[0].is_passing(id) and plans[1].is_passing(id)):
        return False
    lines = [side.record.get(id, record.NOTHING) for side in (one, other)]
    said = [(record.has_checks(held), record.of_kind(held, record.PROOF)) for held in lines]
    return said[0] == said[1] and not reworded(plans[0].items[id], plans[1].items[id])


def _blurs(past: PastCommit, id: str) -> bool:
    """Whether the commit holds more than the feature's own work, as a squash or a revert may."""
    if len(past.parents) != 1:
        return False
    is_mixed = any(entry.kind == "chore" or id in entry.excused() for entry in past.entries)
    if past.feature == id and not past.restores and not (is_mixed and len(past.entries) > 1):
        return False
    changed = trees.difference(past.snapshot.repo.objects, past.parents[0].tree, past.snapshot.tree)
    return not all(path.partition("/")[0] in (paths.LIST, paths.LOG, paths.FOLDER) for path in changed)


def newly_made(tip: Snapshot, trusted: list[Snapshot], history: Iterable[PastCommit]) -> list[Claim]:
    """Those of the `tip` that no `trusted` tree has. `history` has the commits between, newest first."""
    plan, changed_tests = tip.last_valid_plan(), set[str]()
    claims = {
        id: Claim(id, trusted, changed_tests=changed_tests)
        for id in (plan.passing() if plan else [])
        if not any(_agree(one, tip, id) for one in trusted)
    }
    for past in history if claims else ():
        changed_tests.update(*(entry.excused() for entry in past.entries))
        worked = _worked_on(past)
        touched = worked.union(*(entry.names("evidence") for entry in past.entries))
        for id in claims.keys() & touched if past.parents else ():
            _trace(claims[id], past, tip, is_work=id in worked)
    return list(claims.values())


def _worked_on(past: PastCommit) -> set[str]:
    named = [past.feature, *(entry.feature for entry in past.entries if entry.kind == "commit")]
    return {*filter(None, named), *past.unchecked}.union(*(entry.names("passes") for entry in past.entries))


def _trace(claim: Claim, past: PastCommit, tip: Snapshot, is_work: bool) -> None:
    """Take one more commit, older than those before it, into the claim's history."""
    id = claim.feature
    if is_work and len(past.parents) == 1:
        claim.commits.insert(0, past.commit.oid)
        claim.is_blurred |= _blurs(past, id)
    is_waived = any(one.kind == "challenge" or one.fields.get("action") == WAIVE for one in past.entries)
    claim.may_be_claimed |= past.restores or is_waived
    if not claim.origin and _agree(past.snapshot, tip, id):
        if not any(_agree(parent, tip, id) for parent in past.parents):
            claim.origin = past.commit.oid


class CleanCheckout(Value):
    """A temporary checkout in which `init.sh` and every suite have run."""

    repo: Repo
    failures: list[Violation]
    suite: SuiteOutcome | None = None


def retest(repo: Repo, audit: Audit) -> None:
    """Add what fails to the audit's findings. Commits that differ only in the log share one run."""
    known: dict[tuple[str, ...], list[Violation]] = {}
    previous: Snapshot | None = None
    for oid, moved_on in audit.checkpoints.items():
        audit.retested += 1
        repo.listener(RetestStarted(oid, audit.retested, len(audit.checkpoints)))
        snapshot = Snapshot.of(repo, oid)
        before, previous = previous or next(iter(snapshot.parents()), None), snapshot
        checks = exam.said_to_pass(snapshot)
        if (key := (snapshot.seal, *(check.path for check in checks))) not in known:
            known[key] = _retested(snapshot, before, checks)
        for violation in known[key]:
            # The file with the whole output has gone with the checkout.
            told = violation.replace(message=f"it claims to be green, but {violation.message}", output="")
            audit.findings.append(AuditFinding(oid, repo.objects.commit(oid).subject, told, moved_on, True))


def _retested(snapshot: Snapshot, before: Snapshot | None, checks: list[Check]) -> list[Violation]:
    with clean_checkout(snapshot.repo, snapshot.oid, before.oid if before else None) as checkout:
        if checkout.failures:
            return checkout.failures
        found = []
        for id in snapshot.plan.passing():
            is_new = _is_proven(snapshot, id) and not (before and _is_proven(before, id))
            if is_new and not _blurs(PastCommit(snapshot, snapshot.parents()), id):
                found += _untrue_challenge(checkout.repo, id, [])
        return [*found, *exam.failures(ProjectState(checkout.repo), checks)]


def _is_proven(tree: Snapshot, id: str) -> bool:
    return record.standing(tree.record.get(id, record.NOTHING)) == record.PROVEN


@contextlib.contextmanager
def clean_checkout(repo: Repo, oid: str, earlier: str | None) -> Iterator[CleanCheckout]:
    """What this machine skips at the commit `earlier` too is no fault of this one."""
    with Home(repo, once=True) as home:
        # `init.sh` installs the dependencies that this very commit asks for.
        place = Checkout(repo, home).show(repo.objects.commit(oid).tree, oid, with_dependencies=False)
        with Repo.open(place.folder) as checkout:
            yield _tested(checkout, earlier)


def _untrue_challenge(checkout: Repo, id: str, commits: list[str]) -> list[Violation]:
    head = Snapshot.head(checkout)
    lines, is_earlier = head.record.get(id, record.NOTHING), not has_todays_rules(head.log)
    if not (refuting := refuting_tests(lines, head.config, is_earlier)):
        return []
    again = challenging.challenge(id, head, head.record, [head], None, commits, cached=True)
    if again.result not in refuting:
        return []
    return [codes.CHALLENGE_UNTRUE.broken([id], problem=again.why, result=again.result)]


def untrue_claim(checkout: CleanCheckout, claim: Claim) -> list[Violation]:
    """Hold the feature's evidence against the tests that have just passed, and challenge it again."""
    head, id = Snapshot.head(checkout.repo), claim.feature
    assert checkout.suite
    lines = head.record.get(id, record.NOTHING)
    config, outcomes = checkout.suite.checks.config, checkout.suite.outcomes
    named = [test for tests in named_by(head.plan[id], outcomes, config).values() for test in tests]
    taken = {
        test
        for tree in claim.before
        for owner, held in tree.record.items()
        if owner != id and owner not in claim.changed_tests
        for test in record.of_kind(held, record.TEST)
    }
    proof = StoredProof(
        head.plan[id],
        lines,
        config,
        outcomes,
        hollow=following.hollow(head, [*record.tests_in(lines), *named]),
        taken=taken,
        tests_changed=id in claim.changed_tests,
        may_be_claimed=claim.may_be_claimed or claim.passed_before,
        is_earlier=not has_todays_rules(head.log),
    )
    if problem := fault(proof):
        return [codes.EVIDENCE_UNTRUE.broken([id], problem=problem)]
    return [] if claim.is_blurred else _untrue_challenge(checkout.repo, id, claim.commits)


def _tested(checkout: Repo, earlier: str | None) -> CleanCheckout:
    view = ProjectState(checkout)
    try:
        if violations := verify.set_up(view):
            return CleanCheckout(checkout, violations)
        head, config = view.head, view.head.config.for_plan(view.head.plan)
        checks, commit = DueChecks(head.plan, config), testing.as_committed(head, SinceCheckpoint())
        request = SuiteRequest(config, checks.commands, list(checks.outputs), retries=config.retries)
        # The folder is made for this one tree, so what `init.sh` and the tests write there is no fault.
        run = run_in_place(checkout, head.tree or "", request).replace(differing=[])
        # As its own parent, it shows that a test with a new id stands in an unchanged file.
        seen = Observer(head, [head], SinceCheckpoint()).observe(commit, checks, run, earlier)
    except HarnessError as error:
        return CleanCheckout(checkout, [codes.NOT_TESTABLE.broken(problem=error.message, advice=error.fix)])
    if run.strays:
        return CleanCheckout(checkout, [codes.STRAY_CODE.broken(paths=run.strays)])
    judgement, claimed_by_hand = stages.after_tests(commit, seen), any(head.record.values())
    if not (judgement.violations or judgement.green or claimed_by_hand):
        return CleanCheckout(checkout, [codes.NO_TESTS_YET.broken()])
    return CleanCheckout(checkout, judgement.violations, seen.suite)
