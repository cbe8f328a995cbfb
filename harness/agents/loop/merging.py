"""What a worker's finished work must get through before it lands."""

from __future__ import annotations

from contextlib import suppress

from harness.agents.loop import committing, journal, leftovers, worker_tree
from harness.agents.loop.aftermath import Setback, account
from harness.agents.loop.interventions import Interventions
from harness.agents.loop.project_hooks import Hooks
from harness.errors import HarnessError
from harness.gate import locks
from harness.gate.tree_test import Extent
from harness.git import graph, porcelain, worktree
from harness.git.repo import Repo
from harness.install import launcher
from harness.model.text import one_line, some
from harness.rules.selection import EVERY, REGULAR
from harness.rules.violation import Refusal
from harness.store.snapshot import Snapshot
from harness.suites import furnishing
from harness.workflows import verify
from harness.workflows.overview import Overview


def without_ignored_files(worker: Repo, checkout: Repo, id: str, resumed: bool) -> Setback | None:
    """The ignored files that a session wrote will not land, so the tests must pass without them.

    A run that was killed may have shelved them already, so `resumed` work is always tested.
    """
    shelf, violations = leftovers.shed_ignored(worker, journal.unshed_since(worker)), []
    names = some(shelf.names, 3)
    if shelf.names or resumed:
        furnishing.furnish(checkout, worker)
        with locks.gate(worker):
            view = Overview(worker)
            scope = EVERY if view.plan.is_passing(id) else REGULAR
            extent = Extent(scope, cached=False, retries=int(view.green))
            violations = (
                verify.set_up(view) or verify.test_head(Overview(worker), extent=extent).verdict.violations
            )
    leftovers.drop_rebuilt(worker, shelf)
    leftovers.announce(worker, id, shelf, "ignored files")
    journal.files_shed(worker)
    if not violations:
        return None
    problem = (
        f"it fails without the ignored files that the session wrote{f' ({names})' if names else ''}."
        f" Commit them, or have init.sh make them: {account(violations)}"
    )
    return Setback(problem, worker_tree.save(worker, problem))


def require_open(worker: Repo, checkout: Repo, work: Snapshot, branch: str | None) -> None:
    """A landing runs no commit hook on the branch, so they are asked here, with the work staged."""
    try:
        Hooks(worker, checkout).require_open(branch)
    finally:
        worker_tree.go_to(worker, work.oid)


def _start_merge(repo: Repo, oid: str) -> tuple[int, str, str]:
    # A fresh clone has no merge driver yet.
    driver = f"merge.harness.driver={launcher.driver(launcher.python(), launcher.ENTRY)}"
    return porcelain.attempt(repo.root, "-c", driver, "merge", "--no-ff", "--no-commit", oid)


def join_owners_commits(checkout: Repo, remote: str) -> bool:
    """Merge what other machines have landed, where the owner's commands are why this branch has parted."""
    if not Interventions(checkout, remote).commits or Overview(checkout).dirty:
        return False
    with suppress(Refusal):
        if not _start_merge(checkout, remote)[0] and not verify.set_up(Overview(checkout)):
            committing.commit_tracked(checkout, "Merge what other machines have landed", [])
            return True
    porcelain.attempt(checkout.root, "merge", "--abort")
    return False


def merge(worker: Repo, id: str, work: Snapshot, tip: str) -> Setback | None:
    """Leave HEAD at the work on top of `tip`, tested. Else save the work, and say why."""
    if graph.is_ancestor(worker.objects, tip, work.oid):
        worker_tree.go_to(worker, work.oid)
        return None
    worker_tree.go_to(worker, tip)
    code, output, errors = _start_merge(worker, work.oid)
    problem = ""
    try:
        if code:
            conflicts = worktree.Survey(worker).changes().conflicts
            problem = (
                "it conflicts with work that landed meanwhile:"
                f" {some(conflicts) or one_line(errors or output, 200)}"
            )
        else:
            worker_tree.follow_submodules(worker)
            # The work that landed meanwhile may need something installed.
            if failed := verify.set_up(Overview(worker)):
                raise Refusal(failed)
            committing.commit_tracked(worker, f"Merge the work on {one_line(id, 60)}", [])
    except Refusal as refusal:
        problem = f"merged with work that landed meanwhile, it fails: {account(refusal.violations)}"
    except HarnessError:
        worker_tree.go_to(worker, work.oid)
        raise
    if not problem:
        return None
    worker_tree.go_to(worker, work.oid)
    return Setback(problem, worker_tree.save(worker, problem))
