"""The challenge: change a piece of work in the checkout, and see whether its checks notice.

work = proof.work.find(repo, tree, [Change(base, tree)], checks)
result = challenge(repo, work, checks, head) if work else NO_WORK
"""

from __future__ import annotations

from harness.git import trees
from harness.git.objects import FILE, Item
from harness.git.repo import Repo
from harness.model.suite_run import SuiteRun
from harness.proof import altering
from harness.proof.checks import Checks
from harness.proof.judging import Judge
from harness.proof.work import Work
from harness.suites import checkout
from harness.suites.request import Fence


def challenge(repo: Repo, work: Work, checks: Checks, head: str | None) -> str:
    """Gives the result, or raises `CannotRun`. Git commands in the checkout see the commit `head`."""
    objects = repo.objects

    def run(tree: str, files: dict[str, bytes], fence: Fence) -> SuiteRun:
        items: dict[str, Item | None] = {
            path: ((objects.item(tree, path) or (FILE,))[0], objects.put("blob", source))
            for path, source in files.items()
        }
        return checkout.run(repo, trees.edit(objects, tree, items), head, checks.request(fence))

    return Judge(work, altering.of(repo, work, checks.outputs), checks, run).result()
