"""Test what is checked out: `harness verify`, and `harness status --check`."""

from __future__ import annotations

from harness import install
from harness.gate import locks, tested_tree
from harness.gate.tested_tree import TestedTree
from harness.git.repo import Repo
from harness.results import StatusCheck, Verified
from harness.rules import codes
from harness.rules.violation import Refusal, Violation
from harness.store.snapshot import Snapshot
from harness.testing import running
from harness.workflows.overview import Overview
from harness.workflows.own_commit import OwnCommit
from harness.workflows.preconditions import require_idle


def test_head(view: Overview, baseline: Snapshot | None = None, cached: bool = False) -> TestedTree:
    """The tests' assertions are also compared with those of `baseline`."""
    return tested_tree.of_checkout(view.head, [baseline or view.head], view.since, view.dirty, cached)


def make_checkpoint(view: Overview, tested: TestedTree) -> None:
    """Where the tests found HEAD green and it does not say so, add a commit that does."""
    if tested.verdict.green and not view.green:
        OwnCommit(view.head, view.head, "verify", None, f"Verify {view.head.oid[:7]}").take(tested).land()


def verify(repo: Repo) -> Verified:
    """Raises `Refusal` where HEAD cannot be made green."""
    with locks.gate(repo):
        require_idle(repo)
        view = Overview(repo)
        violations, dirty = view.since.violations(), view.dirty
        if not (violations or dirty):
            tested = test_head(view)
            violations, dirty = tested.verdict.violations, tested.untested
        if violations := violations + [codes.DIRTY_HEAD.broken(paths=dirty)] * bool(dirty):
            raise Refusal(violations)
        if not (view.green or tested.verdict.green):
            raise Refusal([codes.NO_TESTS_YET.broken()])
        make_checkpoint(view, tested)
        return Verified(repo.head() or "", True, not view.green, tested.suite.counts())


def set_up(view: Overview) -> list[Violation]:
    result = running.run_init_script(view.repo.root, view.repo.state("runs"), view.config.init_timeout)
    # Installing a project's packages often installs its hooks too, even if a later step fails.
    install.restore(view.repo)
    if result.succeeded:
        return []
    return [codes.SET_UP_FAILED.broken(problem=result.problem, detail=result.excerpt, output=result.output)]


def check(repo: Repo) -> StatusCheck:
    """Run `init.sh` and the tests on the files as they are."""
    with locks.gate(repo):
        if violations := set_up(Overview(repo)):
            return StatusCheck(False, "not run", violations)
        tested = test_head(Overview(repo))
        return StatusCheck(not tested.verdict.violations, tested.suite.counts(), tested.verdict.violations)
