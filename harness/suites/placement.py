"""Where a clone's tests run: what the trial has found, and the run in the working folder."""

from __future__ import annotations

from harness import files
from harness.git import worktree
from harness.git.repo import Repo
from harness.model import paths
from harness.model.settings import Config
from harness.model.suite_run import SuiteRun
from harness.suites.environment import Place
from harness.suites.request import SuiteRequest
from harness.values import Value


class Baseline(Value):
    """What the trial goes by: the last checkpoint, where there is one."""

    tree: str | None = None
    commit: str | None = None
    verifies: list[str] = []  # the `verify` commands that passed there
    outputs: list[str] = []
    tests: set[str] = set()  # those on record
    is_adoption: bool = False  # the tested tree is the project as it was before the harness


class Placement(Value):
    key: str
    tried: list[str] = []  # the commands that work in a checkout
    builds: list[str] = []  # what must run before them
    why: str = ""  # the tests cannot move, if they cannot
    reaches_real_folder: bool = False

    @classmethod
    def of(cls, repo: Repo, config: Config, tree: str | None) -> Placement:
        suites = [(suite.command, suite.serve) for suite in config.suites]
        key = repr((suites, repo.objects.item(tree, paths.INCLUDE)))
        return cls(**(files.load(repo.shared_state("trial")) or {}).get(key, {"key": key}))

    def save(self, repo: Repo) -> None:
        """Beside the others, as branches may differ in their suites."""
        known = files.load(repo.shared_state("trial")) or {}
        files.save(repo.shared_state("trial"), known | {self.key: vars(self)})


def forget(repo: Repo) -> None:
    files.remove(repo.shared_state("trial"))


def why_in_place(repo: Repo, config: Config, tree: str | None) -> str:
    """Empty where the tests run in a checkout."""
    return f"{paths.CONFIG} has `in_place: true`" if config.in_place else Placement.of(repo, config, tree).why


def run_in_place(repo: Repo, tree: str, request: SuiteRequest) -> SuiteRun:
    """That says something of the tree only if the working files are the same, before and after."""
    from harness.suites import running  # `status` asks only where the tests run.

    before = differing(repo, tree, request.config)
    found = running.run(request, Place(repo, repo.root))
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
