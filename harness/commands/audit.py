"""`harness audit`: replay the rules over history, also where a host made the commits."""

from __future__ import annotations

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

from harness.commands import retest
from harness.commands.retest import Claim
from harness.errors import USAGE, HarnessError
from harness.git import graph
from harness.git.repo import Repo
from harness.history import checkpoints
from harness.history.past_commit import PastCommit
from harness.model import entries, log_text, message, paths, record
from harness.results import Audit, AuditedTestChange, AuditFinding
from harness.rules import codes
from harness.rules.codes import Violation
from harness.rules.commit import is_named
from harness.store.snapshot import Snapshot

_KEPT_PARENTS = 4
# A pass of the tests says nothing of these.
_NEVER_EXCUSED = (codes.LOG_REWRITTEN.code, codes.ASSERTION_CHANGED.code)
_SILENT = "it does not say how the feature was passed"
Row = tuple[str, list[str]]


class _Later(NamedTuple):
    """What the descendants of a commit have settled."""

    green: bool = False
    adopted: bool = False
    reset: bool = False
    names: frozenset[str] = frozenset()

    def joined(self, other: _Later) -> _Later:
        names = self.names | other.names if other.names else self.names
        return _Later(
            self.green or other.green, self.adopted or other.adopted, self.reset or other.reset, names
        )


def _rows(repo: Repo, revisions: str | None) -> list[Row]:
    if revisions is None:
        if repo.head():
            return graph.listed(repo, "HEAD")
        raise HarnessError(
            "no-commits", "HEAD has no commits", "name a branch: `harness audit BRANCH`", USAGE
        )
    try:
        return graph.listed(repo, revisions or "HEAD")
    except HarnessError:
        problem = f"{revisions!r} is no range of commits here"
        fix = (
            "give a commit or a range, such as `origin/main..HEAD`; a shallow clone may need `git fetch"
            " --unshallow`"
        )
        raise HarnessError("unknown-revision", problem, fix, USAGE) from None


def judged(
    repo: Repo, rows: list[Row], list_path: str = paths.LIST, assertions: bool = False
) -> Iterator[PastCommit]:
    """Each commit of the rows, in their order."""
    # A parent is judged soon after its child, and need not read its log again.
    kept: dict[str, Snapshot] = {}
    starts = _log_starts(repo, [oid for oid, _ in rows])
    for oid, parent_ids in rows:
        snapshot, *parents = [kept.get(id) or Snapshot.of(repo, id, list_path) for id in (oid, *parent_ids)]
        for one in (snapshot, *parents):
            one.log_start = starts.get(one.blob_id(paths.LOG))
        kept.pop(oid, None)
        kept = dict([*kept.items(), *((parent.oid, parent) for parent in parents)][-_KEPT_PARENTS:])
        yield PastCommit(snapshot, parents, assertions)


def _log_starts(repo: Repo, commits: list[str]) -> dict[str | None, memoryview]:
    """By id, the versions of the log with which the longest begins. Hashing that spares reading each."""
    sizes = repo.objects.blob_sizes(f"{oid}:{paths.LOG}" for oid in commits)
    longest = memoryview(repo.objects.blob(max(sizes, key=sizes.__getitem__)) if sizes else b"")
    starts = [longest[:size] for size in sizes.values() if size and longest[size - 1] == ord("\n")]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return dict(zip(pool.map(partial(repo.objects.hash, "blob"), starts), starts, strict=True))


def _test_changes(past: PastCommit) -> list[AuditedTestChange]:
    logged = [
        (e.fields["test-change"], e.names("altered")) for e in past.entries if "test-change" in e.fields
    ]
    declared = past.message.values(message.TEST_CHANGE) if past.ungated and not logged else []
    changes = logged + [(reason, list(past.weakened)) for reason in declared]
    return [AuditedTestChange(past.commit.oid, reason, features) for reason, features in changes]


def _findings(past: PastCommit, later: _Later, is_green: bool) -> Iterator[AuditFinding]:
    is_settled = is_named(past.commit.oid, past.key, later.names)
    for violation in past.violations:
        if violation.files == [paths.INCLUDE]:
            # Earlier releases took this for an ordinary change, so it is told only while it is open.
            if later.green or is_settled:
                continue
            violation = violation.replace(lasting=False)
        elif violation.lasting:
            fix = codes.TAKE_BACK if is_green or later.green else codes.SETTLE
            violation = violation.replace(fix=fix.format(commit=past.commit.oid[:10]))
        settled = later.adopted or is_settled or (later.green and not violation.lasting)
        yield AuditFinding(past.commit.oid, past.commit.subject, violation, settled)


def audit(repo: Repo, revisions: str | None = None, list_path: str = paths.LIST) -> Audit:
    """It goes from the newest commit back, and gives all in the order of history."""
    rows, result = _rows(repo, revisions), Audit()
    waiting: dict[str, _Later] = {}
    for past in judged(repo, rows, list_path, assertions=True):
        snapshot, later = past.snapshot, waiting.pop(past.commit.oid, _Later())
        result.commits += any(one.initialised or one.blob_id(list_path) for one in (snapshot, *past.parents))
        result.initialised |= snapshot.initialised
        if green := snapshot.initialised and checkpoints.is_sealed(snapshot):
            result.checkpoints[snapshot.oid] = later.reset
        result.findings[:0] = _findings(past, later, green)
        result.test_changes[:0] = _test_changes(past)
        resets = any(
            entry.kind == "revert" or entry.fields.get("action") == "commit" for entry in past.entries
        )
        onward = later.joined(_Later(green, past.adopts, resets, past.settles))
        for parent in past.parents:
            waiting[parent.oid] = onward.joined(waiting.get(parent.oid, _Later()))
    if rows and not result.commits:
        fix = "name the list with `--list PATH`, from the top of the repository"
        raise HarnessError("no-list", f"no commit there has {list_path}", fix, USAGE)
    return result.replace(checkpoints=dict(reversed(result.checkpoints.items())))


def settle_hosted(repo: Repo, audit: Audit, revisions: str | None) -> None:
    """Test the range's tip. Where it passes, drop the findings that only say that the gate was skipped."""
    rows = dict(graph.listed(repo, revisions or "HEAD"))
    parents = {parent for ids in rows.values() for parent in ids}
    before = _latest(repo, parents - rows.keys())
    trusted = [one for one in before if one.initialised] or _adoption(repo, rows)
    tips = [tip for oid in rows if oid not in parents and (tip := Snapshot.of(repo, oid)).initialised]
    passed, of_tips = bool(tips), list[AuditFinding]()
    for tip in tips:
        passes, found = _test_tip(tip, trusted, list(rows.items()))
        passed &= passes
        audit.tested.append(tip.oid)
        subject = repo.objects.commit(tip.oid).subject
        of_tips += [AuditFinding(tip.oid, subject, one.replace(output=""), False) for one in found]
    if passed:
        audit.findings = [one for one in audit.findings if not _is_excused(one, tips)]
    # A flip that is reported where it was made need not be reported again.
    flagged = {id for finding in audit.unsettled for id in finding.violation.features}
    repeats = [codes.EVIDENCE_UNTRUE.broken([id], problem=_SILENT) for id in flagged]
    audit.findings += [one for one in of_tips if one.violation not in repeats]


def _test_tip(tip: Snapshot, trusted: list[Snapshot], rows: list[Row]) -> tuple[bool, list[Violation]]:
    """Whether its tests pass, and all that is wrong with it."""
    unvouched = _unvouched(trusted, tip)
    made = retest.newly_made(tip, trusted, judged(tip.repo, rows))
    claims = [one for one in made if one.feature not in unvouched]
    with retest.clean_checkout(tip.repo, tip.oid, trusted[0].oid if trusted else None) as checkout:
        untrue = [] if checkout.failures else _untrue_claims(tip, checkout, claims)
    # With no test command nothing is excused, but nothing has failed either.
    found = [one for one in checkout.failures if one != codes.NO_TESTS_YET.broken()]
    found += [codes.EVIDENCE_UNTRUE.broken([id], problem=_SILENT) for id in unvouched]
    return not checkout.failures, found + untrue


def _latest(repo: Repo, commits: set[str]) -> list[Snapshot]:
    """Without those that another follows: what a branch started from may have been reopened since."""
    found = repo.text("merge-base", "--independent", *sorted(commits)).split() if commits else []
    return [Snapshot.of(repo, oid) for oid in found]


def _untrue_claims(tip: Snapshot, checkout: retest.CleanCheckout, made: list[Claim]) -> list[Violation]:
    """Later work can outdate an honest proof, so what fails at the tip is tried where it was stored."""
    found = []
    for claim in made:
        if untrue := retest.untrue_claim(checkout, claim):
            found += [] if claim.origin != tip.oid and _held_at_first(tip.repo, claim) else untrue
    return found


def _held_at_first(repo: Repo, claim: Claim) -> bool:
    if claim.origin is None:
        return False
    earlier = [oid for oid in claim.commits if graph.is_ancestor(repo.objects, oid, claim.origin)]
    then = claim.replace(before=Snapshot.of(repo, claim.origin).parents(), commits=earlier)
    with retest.clean_checkout(repo, claim.origin, then.before[0].oid if then.before else None) as checkout:
        return not (checkout.failures or retest.untrue_claim(checkout, then))


def _is_excused(finding: AuditFinding, tips: list[Snapshot]) -> bool:
    found = finding.violation
    if found.code == codes.UNGATED.code and found.features:
        return _is_checked_since(Snapshot.of(tips[0].repo, finding.commit), found.features, tips)
    return not (found.lasting or found.code in _NEVER_EXCUSED)


def _is_checked_since(commit: Snapshot, flipped: list[str], tips: list[Snapshot]) -> bool:
    """After a host's rebase the commit that checked a flip is green no more, but its entry still says so."""
    later = [entry for tip in tips for entry in entries.parse(log_text.surplus(tip.log, commit.log))]
    checked = {id for entry in later for id in entry.names("passes") + entry.names("reopens")}
    plan = commit.last_valid_plan()
    return plan is not None and all(id in checked for id in flipped if plan.is_passing(id))


def _adoption(repo: Repo, rows: dict[str, list[str]]) -> list[Snapshot]:
    """The first `init` commit, or the edge of a shallow clone. Unlike a later one, it is taken as it is."""
    for oid, parents in reversed(rows.items()):
        if (snapshot := Snapshot.of(repo, oid)).initialised:
            return [] if any(Snapshot.of(repo, one).initialised for one in parents) else [snapshot]
    return []


def _without_evidence(snapshot: Snapshot) -> list[str]:
    """The features that pass although the evidence does not say how."""
    plan = snapshot.last_valid_plan()
    held = {id: snapshot.record.get(id, record.NOTHING) for id in (plan.passing() if plan else [])}
    return [
        id for id, lines in held.items() if not (record.ways(lines) or record.of_kind(lines, record.BORROWED))
    ]


def _unvouched(trusted: list[Snapshot], tip: Snapshot) -> list[str]:
    """A made-up entry or seal accounts for a flip, but the gate would also have left evidence."""
    known = {id for one in trusted for id in _without_evidence(one)}
    if found := [id for id in _without_evidence(tip) if id not in known]:
        # A `Test-Change:` may have taken away the one test that a claimed feature had borrowed.
        known.update(*(entry.excused() for entry in entries.parse(tip.log)))
    return [id for id in found if id not in known]
