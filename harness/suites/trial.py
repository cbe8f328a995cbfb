"""Test a tree: in its checkout, or in place where the trial shows that the tests cannot move.

They can move if they end in a checkout as they do in place, and read none of the project's files in the real
folder. The first run of a command is the trial of it, so a project that can move pays nothing. Only a failure
sets off further runs, to tell a commit that is wrong from a checkout that is.
"""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Callable

from harness import files
from harness.git import worktree
from harness.git.repo import Repo
from harness.model.suite_run import PASSED, SuiteRun, file_of, name_of
from harness.model.text import one_line, some
from harness.suites.checkout import Checkout, is_code
from harness.suites.homes import Home
from harness.suites.placement import Baseline, Placement, differing, run_in_place
from harness.suites.reaching import Reaching
from harness.suites.request import SuiteRequest
from harness.suites.runners import scripts, workspaces

_CONTAINERS = r"\b(docker|docker-compose|podman|vagrant|devcontainer)\b"
_EDITABLE = r"\.pth$|/__editable__[^/]*$"


def test(repo: Repo, tree: str, request: SuiteRequest, baseline: Callable[[], Baseline]) -> SuiteRun:
    """`baseline` is asked only for a trial."""
    if request.config.in_place:
        return run_in_place(repo, tree, request)
    known = Placement.of(repo, request.config, tree)
    if known.why:
        return run_in_place(repo, tree, request.replace(builds=known.builds))
    with Home(repo) as home:
        if not set(request.commands) <= set(known.tried):
            return Trial(repo, home, tree, request, baseline()).hold()
        return _as_tried(repo, Checkout(repo, home), tree, request.replace(builds=known.builds))


def _as_tried(repo: Repo, checkout: Checkout, tree: str, request: SuiteRequest) -> SuiteRun:
    """Since the trial, a test may have come to read the real folder. That matters where the two differ."""
    uncommitted = repo.start("ls-files", "-z", "--modified", "--others", "--exclude-standard")
    checkout.show(tree, repo.head())
    if not (names := list(filter(is_code, worktree.split(uncommitted.output())))):
        return checkout.run(request)
    found = checkout.run(request, reaching := Reaching(repo, names))
    if reaching.suspects:
        checkout.show(tree, repo.head())
        checkout.run(request, reaching)
    return found.replace(strays=found.strays + sorted(reaching.suspects))


def test_apart(repo: Repo, tree: str, request: SuiteRequest) -> SuiteRun:
    """Test in the checkout only, so that no working file changes. `strays` has what they reach outside."""
    with Home(repo) as home:
        watched = Watched(repo, home, tree, request)
        found = watched.run()
        if _may_lack_a_build(request, found) and (builds := watched.untried_builds()):
            built = watched.run(builds)
            if _passes(built) > _passes(found) or not _may_lack_a_build(request, built):
                found, watched.known.builds = built, builds
                watched.known.save(repo)
        return found.replace(strays=found.strays + watched.reached())


def _may_lack_a_build(request: SuiteRequest, run: SuiteRun) -> bool:
    """A failure wants a file, or is one to load the tests."""
    failures = [request.failures(one) for one in run.results.values() if request.has_failed(one)]
    return bool(run.lacking) or any(not tests or not all(map(name_of, tests)) for tests in failures)


def _passes(run: SuiteRun) -> int:
    return sum(len(result.tests(PASSED)) for result in run.results.values())


class Watched:
    """Runs of one tree in the checkout, while the real folder is watched."""

    def __init__(self, repo: Repo, home: Home, tree: str, request: SuiteRequest) -> None:
        self._repo, self._tree, self._request, self._checkout = repo, tree, request, Checkout(repo, home)
        self.known = Placement.of(repo, request.config, tree)
        self._sites = os.path.join(home.folder, "sites")  # Python notes there where its packages lie.
        files.remove(self._sites)
        repo.objects.flush()
        self._reaching = Reaching(repo, worktree.split(repo.run("ls-tree", "-r", "-z", "--name-only", tree)))

    def run(self, builds: list[str] | None = None) -> SuiteRun:
        self._checkout.show(self._tree, self._repo.head())
        variables = self._request.variables | {"HARNESS_SITES": self._sites}
        request = self._request.replace(builds=builds or self.known.builds, variables=variables)
        return self._checkout.run(request, self._reaching)

    def reached(self) -> list[str]:
        """What the tests use of the real folder. That may take another run."""
        if self._reaching.suspects:
            self.run()
        if self._reaching.can_see:
            return sorted(self._reaching.suspects)
        texts = (scripts.reachable_text(one, [self._repo.root]) for one in self._request.commands)
        found = re.search(_CONTAINERS, "\n".join(texts))
        return [f"whatever {found[0]} holds of the real folder"] if found else []

    def untried_builds(self) -> list[str]:
        """Tests often load a build's output, which must then be made from the commit."""
        found = []
        for inner in dict.fromkeys(suite.dir for suite in self._request.config.suites):
            if build := workspaces.build_command(os.path.join(self._checkout.folder, inner)):
                found.append(f"cd {shlex.quote(inner)} && {build}" if inner else build)
        return [] if self.known.builds else found


class Trial(Watched):
    def __init__(self, repo: Repo, home: Home, tree: str, request: SuiteRequest, baseline: Baseline) -> None:
        super().__init__(repo, home, tree, request)
        self._baseline = baseline
        # What a new feature brings is no reason to stop testing in a checkout.
        old = {*request.config.commands, *baseline.verifies}
        commands = [one for one in request.commands if one in old]
        outputs = [path for path in request.outputs if path in baseline.outputs]
        self._settled = SuiteRequest(request.config, commands, outputs, retries=request.retries)

    def hold(self) -> SuiteRun:
        """Gives the run of the tree, from wherever this clone turns out to test."""
        moved = self.run()
        if why := self._why_it_reaches():
            return self._stay(Placement(self.known.key, why=why, reaches_real_folder=True))
        # With no checkpoint, only a run in place shows how the project's own tests end.
        if self._baseline.is_adoption:
            return self._compare(moved)
        is_changed = self._baseline.tree != self._tree
        if self._ends_well(moved) or (is_changed and self._checkpoint_ends_well(self.known.builds)):
            return self._move(moved)
        return self._compare(moved)

    def _why_it_reaches(self) -> str:
        # A Python environment outside the project is not copied, and `pip install -e .` has repointed it.
        for site in set(files.text(self._sites).splitlines()):
            links = [one for one in files.inside(site) if re.search(_EDITABLE, one) and os.path.isfile(one)]
            if any(self._checkout.home in files.text(one) for one in links):
                return f"the tests install the folder in which they run into {site}"
        reached = self.reached()
        return f"the tests read {some(reached, 2)} from a checkout too" if reached else ""

    def _checkpoint_ends_well(self, builds: list[str]) -> bool:
        if self._baseline.tree is None:
            return False
        self._checkout.show(self._baseline.tree, self._baseline.commit)
        return self._ends_well(self._checkout.run(self._settled.replace(builds=builds)))

    def _compare(self, moved: SuiteRun) -> SuiteRun:
        dirty = differing(self._repo, self._tree, self._request.config)
        here = run_in_place(self._repo, self._tree, self._request)
        if not (worse := self._worse(moved, here)):
            self._remove_litter(set(here.differing).difference(dirty))
            # Tests that fail everywhere show nothing of the checkout, and are tried again next time.
            return moved if self._failures(moved) else self._move(moved)
        if builds := self.untried_builds():
            built = self.run(builds)
            if not self._worse(built, here) or self._checkpoint_ends_well(builds):
                self.known.builds = builds
                return self._move(built)
        if self._is_the_commits_fault(moved, bool(dirty)):
            return moved
        wanted = f", for want of {some(moved.lacking, 3)}" if moved.lacking else ""
        placement = Placement(self.known.key, why=f"in a checkout, {worse}{wanted}")
        if (builds := builds or self.known.builds) and self._is_built(builds, moved):
            return self._stay(placement.replace(builds=builds))
        placement.save(self._repo)
        return here

    def _remove_litter(self, written: set[str]) -> None:
        """What the tests have made in both places is theirs, and would end up in the next commit."""
        for path in written:
            is_tracked = self._repo.objects.item(self._tree, path)
            if not is_tracked and os.path.isfile(f"{self._checkout.folder}/{path}"):
                files.remove(self._repo.path(path))

    def _is_built(self, builds: list[str], moved: SuiteRun) -> bool:
        """Whether these write a file that the checkout lacked. In place, the tests would load a stale one."""
        lacked = [self._repo.path(words.rpartition(" (")[0]) for words in moved.lacking + moved.left_out]
        before = {path: os.lstat(path).st_ctime_ns for path in lacked if os.path.exists(path)}
        if before:
            run_in_place(self._repo, self._tree, SuiteRequest(self._request.config, builds))
        return any(os.path.exists(path) and os.lstat(path).st_ctime_ns != was for path, was in before.items())

    def _is_the_commits_fault(self, moved: SuiteRun, was_dirty: bool) -> bool:
        """Where nothing has ever passed, the first tests must not rest on what the commit leaves out."""
        if self._baseline.tree is not None:
            return False
        return was_dirty if self._baseline.is_adoption else bool(moved.lacking or moved.left_out)

    def _failures(self, run: SuiteRun) -> dict[str, str]:
        """In words, by command or by output."""
        found = {
            path: f"{one_line(path, 120)} is missing" for path in run.missing if path in self._settled.outputs
        }
        for command in self._settled.commands:
            if (result := run.results.get(command)) and self._request.has_failed(result):
                failed = self._request.failures(result)
                found[command] = (
                    f"{some(failed, 1)} failed" if failed else f"`{one_line(command, 80)}` {result.problem}"
                )
        return found

    def _ends_well(self, run: SuiteRun) -> bool:
        """For want of a file, a test may also skip itself, or not be collected at all."""
        outcomes = run.outcomes(self._settled.commands)
        ran_all = set(self._request.config.commands) <= set(run.results)
        heard = set(map(file_of, outcomes))
        due = [test for test in self._baseline.tests if ran_all or file_of(test) in heard]
        return not self._failures(run) and all(outcomes.get(test) == PASSED for test in due)

    def _worse(self, moved: SuiteRun, here: SuiteRun) -> str:
        """How the run in the checkout falls short of that in place, if it does."""
        failures, failures_here = self._failures(moved), self._failures(here)
        if only_moved := [words for key, words in failures.items() if key not in failures_here]:
            return only_moved[0]
        there, real = (run.outcomes(self._settled.commands) for run in (moved, here))
        # Some tests get new ids on each run, or have the folder's path in theirs.
        is_fewer = list(there.values()).count(PASSED) < list(real.values()).count(PASSED)
        lost = [test for test, how in real.items() if how == PASSED and there.get(test) != PASSED]
        return f"{some(lost, 1)} did not pass" if is_fewer else ""

    def _move(self, run: SuiteRun) -> SuiteRun:
        self.known.replace(tried=list({*self.known.tried, *run.results})).save(self._repo)
        return run

    def _stay(self, placement: Placement) -> SuiteRun:
        placement.save(self._repo)
        return run_in_place(self._repo, self._tree, self._request.replace(builds=placement.builds))
