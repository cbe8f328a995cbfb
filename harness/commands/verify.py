"""Test what is checked out: `harness verify`, `harness challenge` and `harness status --check`."""

from __future__ import annotations

from harness import files, install
from harness.commands import exam
from harness.commands.own_commit import OwnCommit
from harness.commands.project_state import ProjectState, require_idle
from harness.errors import HarnessError
from harness.gate import challenging, locks, testing
from harness.gate.testing import Extent, TestedTree
from harness.git import worktree
from harness.git.repo import Repo
from harness.history import private_files
from harness.model import entries, paths, record
from harness.model.suite_run import SuiteRun
from harness.model.text import count, one_line, some
from harness.results import Challenged, ChallengeResult, StatusCheck, Verified
from harness.rules import codes
from harness.rules import proof as rules
from harness.rules.codes import Refusal, Violation
from harness.rules.suite import EVERY
from harness.store import working_log
from harness.store.snapshot import Snapshot
from harness.suites import placement, running

_AFRESH = Extent(EVERY, cached=False)


def test_head(view: ProjectState, baseline: Snapshot | None = None, extent: Extent = _AFRESH) -> TestedTree:
    """The tests' assertions are also compared with those of `baseline`."""
    return testing.of_committed(view.head, [baseline or view.head], view.since, extent)


def test_start(view: ProjectState) -> TestedTree:
    """The project has just been set up, so no earlier checkpoint shows how its tests behave."""
    return testing.of_committed(view.head, [view.head], view.since.replace(checkpoint=None), _AFRESH)


def make_checkpoint(view: ProjectState, tested: TestedTree) -> bool:
    """Where the tests have shown more of HEAD than it says, add a commit that says so."""
    is_news = tested.judgement.green and (not view.green or not set(view.waiting).isdisjoint(tested.passed))
    if is_news:
        OwnCommit(view.head, view.head, "verify", None, f"Verify {view.head.oid[:7]}").take(tested).land()
    else:
        note_flakes(view, tested)
    return is_news


def note_flakes(view: ProjectState, tested: TestedTree) -> None:
    """With no commit to say so, an entry waits in the log for the next."""
    if new := [test for test in tested.flaky if test not in view.memory.flaky]:
        entry = entries.new("flaky", None, f"Failed and passed on one tree: {some(new, 2)}", {"flaky": new})
        working_log.append(view.repo, [entry], view.head.log)


def verify(repo: Repo) -> Verified:
    """Raises `Refusal` where HEAD cannot be made green."""
    with locks.gate(repo):
        require_idle(repo)
        view = ProjectState(repo)
        view.since.require_settled()
        if view.why_in_place:
            placement.forget(repo)  # What kept the tests from moving may have been mended.
        tested = test_head(view)
        violations, run = tested.judgement.violations, tested.suite.run
        for rule, names in ((codes.DIRTY_HEAD, run.differing), (codes.STRAY_CODE, run.strays)):
            violations += [rule.broken(paths=names)] if names else []
        if violations:
            raise Refusal(violations)
        if not (view.green or tested.judgement.green):
            raise Refusal([codes.NO_TESTS_YET.broken()])
        recorded = make_checkpoint(view, tested)
        results = exam.verify(ProjectState(repo))
        return Verified(repo.head() or "", True, recorded, tested.suite.counts(), results)


def set_up(view: ProjectState) -> list[Violation]:
    result = running.run_init_script(view.repo, view.config.init_timeout)
    # Installing a project's packages often installs its hooks too, even if a later step fails.
    install.restore(view.repo)
    if result.succeeded:
        return []
    return [codes.SET_UP_FAILED.broken(problem=result.problem, detail=result.excerpt, output=result.output)]


def with_work(head: Snapshot, dirty: list[str]) -> Snapshot:
    """HEAD with the uncommitted work. The plan stays as it is committed, and secrets stay out of Git."""
    repo = head.repo
    work = [path for path in dirty if not (path in paths.PLAN or paths.is_stamped(path) or path[-1] == "/")]
    private = set(private_files.covered(private_files.in_folder(head, work), work))
    work = [path for path in work if head.item(path) or path not in private]
    if not work:
        return head
    files.remove(index := repo.state("index-check"))
    files.remove(f"{index}.lock")
    repo.run("read-tree", head.oid, env=(env := {"GIT_INDEX_FILE": index}))
    worktree.stage_files(repo, work, env)
    return Snapshot(repo, repo.text("write-tree", env=env))


def test_work(view: ProjectState) -> TestedTree:
    """Test all that a commit of the working files would hold."""
    return testing.of_committed(with_work(view.head, view.dirty), [view.head], view.since, _AFRESH)


def run_for_check(view: ProjectState, tree: Snapshot) -> SuiteRun:
    """Run every suite. A commit of the same files, with or without a flip, need not run them again."""
    return testing.for_check(tree, view.since)


def check(repo: Repo) -> StatusCheck:
    """Run `init.sh` and the tests."""
    with locks.gate(repo):
        if violations := set_up(ProjectState(repo)):
            return StatusCheck(False, "not run", violations)
        view = ProjectState(repo)
        tested = test_work(view)
        note_flakes(view, tested)
        violations = tested.judgement.violations
        if violations and view.dirty and view.complete:
            test_head(view)  # The plan is not complete if the fault is HEAD's.
        return StatusCheck(not violations, tested.suite.counts(), violations)


def _chosen(view: ProjectState, name: str | None) -> list[str]:
    """A flip that was made outside the gate is challenged when the gate first vouches for it."""
    unchecked = view.since.unchecked_ids()
    with_checks = {id for id, lines in view.head.record.items() if record.has_checks(lines)}
    able = [id for id in view.plan.passing() if id in with_checks and id not in unchecked]
    if name is None:
        return able
    if (id := view.plan.require(name).id) in able:
        return [id]
    shown = one_line(id, 80)
    if not view.plan.is_passing(id):
        raise HarnessError("not-passing", f"{shown} does not pass", "it is challenged when it does")
    problem = f"{shown} has no checks of its own on record"
    if id in unchecked:
        raise HarnessError("no-proof", problem, "`harness verify` tests it")
    raise HarnessError("no-proof", problem, "commit a test for it, and that commit challenges it")


def challenge(repo: Repo, name: str | None) -> Challenged:
    """Without a `name`, every passing feature that has checks."""
    with locks.gate(repo):
        require_idle(repo)
        view = ProjectState(repo)
        view.since.require_settled()
        head, held = view.head, view.head.record
        found = {id: challenging.challenge(id, head, held, [head], None, []) for id in _chosen(view, name)}
        after = {id: rules.entered(held[id], one) for id, one in found.items()}
        rows = [
            ChallengeResult(id, one.result, record.standing(after[id]), one.why, one.advice)
            for id, one in found.items()
        ]
        changed = {id: lines for id, lines in after.items() if lines != held[id]}
        if not changed:
            return Challenged(None, rows)
        feature = next(iter(found)) if len(found) == 1 else None
        told = "\n".join(f"{one_line(row.feature, 80)}: {row.challenge}, as {row.why}" for row in rows)
        text = f"Challenge {one_line(feature, 80) if feature else count(len(found), 'feature')}\n\n{told}"
        unanswered = [f"{id} {one.result} ({one.reason})" for id, one in found.items() if one.reason]
        fields: entries.Fields = {"challenge": "; ".join(unanswered)}
        commit = OwnCommit(head, head.with_evidence(changed), "challenge", feature, text, fields)
        # Only the evidence differs, so the files that passed the tests are the same.
        commit.as_green_as(head)
        return Challenged(commit.land().recorded().commit, rows)
