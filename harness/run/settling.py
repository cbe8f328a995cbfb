"""Judge what a session left, by the audit's rules and the tests. Keep what is good, and save the rest."""

from __future__ import annotations

import os
from contextlib import suppress
from dataclasses import dataclass

from harness import files
from harness.errors import REFUSED, HarnessError
from harness.gate import locks, repair
from harness.gate.tree_test import Extent
from harness.git import graph, porcelain, worktree, writing
from harness.git.repo import Repo
from harness.history import checkpoints, past_commit
from harness.history.past_commit import PastCommit
from harness.model import message
from harness.model.plan import Feature
from harness.model.text import one_line
from harness.rules import codes
from harness.rules.selection import EVERY, REGULAR
from harness.rules.violation import Refusal, Violation
from harness.run import committing, leftovers, processes
from harness.run.committing import Protected
from harness.run.leftovers import Shelf
from harness.run.others import Interventions
from harness.run.worker import Journal, Worker
from harness.store.snapshot import Snapshot
from harness.workflows import verify
from harness.workflows.overview import Overview
from harness.workflows.recovery import rescue
from harness.workflows.recovery.revert import revert


@dataclass
class Setback:
    problem: str = ""  # why work was put aside
    saved: str = ""
    moved: bool = False  # a nested repository, or work in a submodule, was moved out of the way
    protection: str = ""  # how the project's hook forbids commits on this branch, so that the run must stop
    excused: bool = False  # the owner's changes may be the cause


def account(violations: list[Violation]) -> str:
    """What failed, for the next attempt: the rules and the tests by name, never a test's output."""
    told = []
    for violation in violations[:3]:
        names = [f"failed: {one_line(test, 160)}" for test in violation.failed_tests[:3]]
        if violation.code == codes.GIT_REFUSED.code:
            names = violation.detail[-5:]
        told.append(" ".join([f"[{violation.code}] {violation.message}", *names]))
    return one_line("; ".join(told), 380)


def _mend_git_files(repo: Repo, feature: str | None) -> None:
    """A scaffolder may put a repository of its own in a worker's place, and a crash may cut the index off."""
    link, index = repo.path(".git"), os.path.join(repo.git_dir, "index")
    with Shelf(repo, feature, "what Git cannot use") as shelf:
        if repo.git_dir != repo.common_dir and not os.path.isfile(link):
            if os.path.lexists(link):
                shelf.take(link, "repository/.git")
            files.write(link, os.fsencode(f"gitdir: {repo.git_dir}\n"))
        processes.clear_locks(repo)
        if os.path.isfile(index) and porcelain.attempt(repo.root, "ls-files", "--unmerged")[0]:
            shelf.take(index, "index")
            repo.run("read-tree", repo.head() or "--empty")


def tidy(worker: Worker, journal: Journal) -> str:
    """Bring a worker in any state to one that can be judged. Gives the session's offence, if any."""
    repo = worker.repo
    processes.end_strays(repo)
    _mend_git_files(repo, journal.feature)
    repair.finish_killed(repo)
    changes = worktree.Survey(repo).changes()
    for flag in ("--no-assume-unchanged", "--no-skip-worktree") if changes.hidden else ():
        repo.run("update-index", flag, "-z", "--stdin", data=worktree.join(changes.hidden))
    worktree.stage_files(repo, changes.conflicts)
    offence = ""
    if operation := worktree.operation(repo):
        repo.start(operation, "--quit").finish()
        offence = f"it left a `git {operation}` unfinished"
    head = repo.head()
    if head is None or not graph.is_ancestor(repo.objects, journal.start, head):
        offence = "it rewrote commits from before its session"
        if head:
            worker.save("What a session made of the history")
        head = journal.start
    if journal.branch:
        repo.run("symbolic-ref", "HEAD", journal.branch)
    else:
        repo.run("update-ref", "--no-deref", "HEAD", head)
    if (left := repo.head()) != head:
        if left and not graph.is_ancestor(repo.objects, left, head):
            rescue.keep_commits(repo, [left], "Commits that a session left behind on the branch")
        writing.move_head(repo, head, repo.head(), "return to the session's branch")
    return offence


def _offence(past: PastCommit, owners: Interventions) -> str:
    if owners.has(past):
        return ""
    if lasting := [violation for violation in past.violations if violation.lasting]:
        return account(lasting)
    if past.undoes_plan:
        return "it undid a change of the plan, which only the owner may"
    forbidden = [entry for entry in past.entries if owners.is_usurped(entry)]
    return f"it did what only the owner may: {one_line(forbidden[0].subject, 100)}" if forbidden else ""


def _extent(view: Overview, start: Snapshot) -> Extent:
    """How to test what a session has made of `start`. A tree that has passed gets one retry."""
    flipped = set(view.plan.passing()) - set((start.last_valid_plan() or view.plan).passing())
    return Extent(EVERY if flipped else REGULAR, cached=False, retries=int(view.green))


def _retest(repo: Repo, start: Snapshot) -> str:
    """Trailers and the cache are within an agent's reach, so the tests run once more."""
    with locks.gate(repo):
        view = Overview(repo)
        if view.head.same_but_log(start):
            return ""
        tested = verify.test_head(view, start, _extent(view, start))
        verify.make_checkpoint(view, tested)
    return account(tested.verdict.violations)


def _may_pass_unflipped(view: Overview, feature: Feature) -> bool:
    """Where the plan itself says what proves the feature, the agent's word is not needed."""
    has_checks = feature.verify or feature.test_patterns or feature.listed("outputs")
    return bool(has_checks) and view.progress.is_ready(view.plan[feature.id])


def _through_gate(repo: Repo, journal: Journal, commits: list[PastCommit]) -> str:
    """Commit again, as one, all that the session did from its first ungated commit among `commits` on."""
    view = Overview(repo)
    ungated = [past for past in commits if past.ungated and past.commit.oid in view.since.ungated]
    feature = view.plan[journal.feature or ""]
    if not ungated and not view.dirty and not _may_pass_unflipped(view, feature):
        return ""
    base = ungated[0].commit.parents[0] if ungated else view.head.oid
    told = [past.message for past in ungated]
    trailers = [
        (key, value)
        for one in told
        for key in (message.PROOF, message.TEST_CHANGE)
        for value in one.values(key)
    ]
    paragraphs = [one.story for one in reversed(told) if one.story] or [
        f"Work on {one_line(feature.description, 64)}"
    ]
    writing.move_head(repo, base, view.head.oid, "take ungated commits through the gate")
    try:
        if _may_pass_unflipped(Overview(repo), feature):
            with suppress(Refusal):
                committing.finish(repo, feature.id, paragraphs, trailers)
                return ""
        if Overview(repo).dirty or ungated:
            committing.commit_all(repo, feature.id, paragraphs, trailers)
    except HarnessError as error:
        if repo.head() == base:
            writing.move_head(repo, view.head.oid, base, "put refused commits back")
        if error.exit_code != REFUSED:
            raise
        if error.code != "nothing-staged":
            return account(error.violations) if isinstance(error, Refusal) else error.message
    return ""


def _last_good(start: Snapshot, head: Snapshot, commits: list[PastCommit], owners: Interventions) -> Snapshot:
    """The newest checkpoint that the session reached before it broke any rule."""
    line = set()
    for snapshot in checkpoints.main_line(head):
        if snapshot.oid == start.oid:
            break
        line.add(snapshot.oid)
    good = start
    for past in commits:
        if _offence(past, owners):
            break
        if past.commit.oid in line and checkpoints.is_green(past.snapshot):
            good = past.snapshot
    return good


def _put_aside(worker: Worker, journal: Journal, target: Snapshot, problem: str) -> str:
    repo, owners = worker.repo, Interventions(worker, journal.start)
    reverted = revert(repo, target.oid, problem, feature=journal.feature, takes_back=owners.is_usurped)
    leftovers.clear(repo, journal.feature)
    return reverted.rescue or ""


def _why_unwanted(view: Overview, feature: str | None) -> str:
    if feature in view.plan.items and view.plan[feature or ""].dropped:
        return "the feature is dropped"
    return "the feature is blocked" if feature in view.progress.blocks else ""


def settle(worker: Worker, journal: Journal, trouble: str, cut_short: bool = False) -> Setback:
    """After `trouble`, such as a crash, only what went through the gate is kept."""
    repo, problem = worker.repo, tidy(worker, journal)
    moved = leftovers.move_nested(repo, journal.feature)
    start = Snapshot.of(repo, journal.start)
    commits = past_commit.between(start, Snapshot.head(repo))
    owners = Interventions(worker, journal.start)
    problem = problem or next(filter(None, (_offence(past, owners) for past in commits)), "")
    view = Overview(repo)
    if not problem and (view.dirty or any(past.commit.oid in view.since.ungated for past in commits)):
        problem = trouble or _why_unwanted(view, journal.feature)
    try:
        if not (problem or trouble):
            # An owner's commit must stay, and so must what it stands on.
            fixed = max((place for place, past in enumerate(commits, 1) if owners.has(past)), default=0)
            problem = _through_gate(repo, journal, commits[fixed:])
        elif view.dirty and not cut_short:
            committing.require_open(repo)
    except Protected as stop:
        saved = _put_aside(worker, journal, Snapshot.head(repo), "the project's hook protects the branch")
        owners.restore()
        return Setback(saved=saved, protection=str(stop))
    setback = Setback(problem, moved=moved)
    if problem:
        setback.saved = _put_aside(
            worker, journal, _last_good(start, Snapshot.head(repo), commits, owners), problem
        )
    elif leftovers.clear(repo, journal.feature):
        setback.moved, setback.problem = True, "it left uncommitted work in a submodule"
    owners.restore()
    if failure := _retest(repo, start):
        setback.problem = failure
        setback.saved = _put_aside(worker, journal, start, failure) or setback.saved
    setback.excused = owners.shared_the_checkout and bool(setback.problem or trouble) and not cut_short
    return setback
