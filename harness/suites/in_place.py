"""Test the working folder. That says something of a tree only if the two are the same, before and after."""

from __future__ import annotations

from harness.git import worktree
from harness.git.repo import Repo
from harness.model import paths
from harness.model.settings import Config
from harness.model.suite_run import SuiteRun
from harness.suites import running
from harness.suites.place import Place
from harness.suites.request import SuiteRequest


def run(repo: Repo, tree: str, request: SuiteRequest, builds: list[str] | None = None) -> SuiteRun:
    before = differing(repo, tree, request.config)
    place = Place(repo, repo.root)
    place.builds = builds or []
    found = running.run(request, place)
    found.differing = list(dict.fromkeys(before + differing(repo, tree, request.config)))
    return found


def differing(repo: Repo, tree: str, config: Config) -> list[str]:
    """The working files that are not as the tree has them."""
    repo.objects.flush()
    survey = worktree.Survey(repo)
    staged = worktree.split(
        repo.run("diff-index", "--cached", "-z", "--name-only", "--no-renames", tree, "--")
    )
    # The gate itself edits these in the tree that it tests.
    found = [path for path in staged if path not in paths.PLAN] + survey.changes().beyond_index
    return config.dirty([path for path in found if not paths.is_stamped(path)])
