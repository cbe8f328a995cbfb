"""Test a tree: in its checkout, or in place where this clone's tests cannot move."""

from __future__ import annotations

from harness.git.repo import Repo
from harness.model.suite_run import SuiteRun
from harness.suites import checkout, in_place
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
    return checkout.run(repo, tree, repo.head(), request)
