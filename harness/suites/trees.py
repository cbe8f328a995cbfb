"""Test a tree: in its checkout, or in place where this clone's tests cannot move."""

from __future__ import annotations

from harness.git import worktree
from harness.git.repo import Repo
from harness.model.suite_run import SuiteRun
from harness.suites import in_place
from harness.suites.checkout import Checkout
from harness.suites.documents import is_code
from harness.suites.homes import Home
from harness.suites.placement import Baseline, Placement
from harness.suites.request import SuiteRequest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable


def test(
    repo: Repo, tree: str, request: SuiteRequest, baseline: Callable[[], Baseline], try_again: bool = False
) -> SuiteRun:
    """`baseline` is asked only for a trial. With `try_again`, a clone that failed its trial has another."""
    if request.config.in_place:
        return in_place.run(repo, tree, request)
    placement = Placement.of(repo, request.config, tree)
    if placement.why and not try_again:
        return in_place.run(repo, tree, request, placement.builds)
    if placement.why or not set(request.commands) <= set(placement.tried):
        from harness.suites.trial import Trial  # Few commits are the first.

        return Trial(repo, tree, request, baseline(), placement).hold()
    return _in_checkout(repo, tree, request, placement.builds)


def _in_checkout(repo: Repo, tree: str, request: SuiteRequest, builds: list[str]) -> SuiteRun:
    """Since the trial, a test may have come to read the real folder. That matters where the two differ."""
    uncommitted = repo.start("ls-files", "-z", "--modified", "--others", "--exclude-standard")
    with Home(repo) as home:
        checkout = Checkout(repo, home)
        place = checkout.show(tree, repo.head())
        if not (names := list(filter(is_code, worktree.split(uncommitted.output())))):
            return checkout.run_shown(place, tree, request, builds)
        from harness.suites.reaching import Reaching  # It loads `ctypes`.

        reaching = Reaching(repo, names)
        checkout.runner = reaching.watch
        found = checkout.run_shown(place, tree, request, builds)
        found.strays += reaching.confirmed(lambda: checkout.run(tree, repo.head(), request, builds))
        return found
