"""`harness check`: what the tests make of a change, in any repository."""

from __future__ import annotations

import os
from collections.abc import Iterator

from harness.commands import verify
from harness.commands.project_state import ProjectState, require_idle, require_work_tree
from harness.errors import ENVIRONMENT, USAGE, HarnessError, usage_error
from harness.gate import locks
from harness.git import graph, trees
from harness.git.repo import Repo
from harness.history.work import own_changes
from harness.model import message, record
from harness.model.settings import Config
from harness.model.suite_run import PASSED, SKIPPED, SuiteRun, file_of
from harness.model.tests import is_test_material
from harness.model.text import one_line, some
from harness.proof import challenge, gaps, work
from harness.proof.checks import CannotRun, Checks
from harness.proof.comparing import Comparison
from harness.results import Checked, CheckedTests, TestFinding
from harness.stacks import detection, layout, node
from harness.store.snapshot import Snapshot, default_branch
from harness.suites import trial
from harness.suites.request import SuiteRequest

_NAME_A_BASE = "name where the change begins, as in `harness check HEAD~1` or `harness check origin/main`"


class _NoTestPasses(HarnessError):
    pass


def check(repo: Repo, base_name: str | None, test: str | None, seconds: float) -> Checked:
    require_work_tree(repo)
    with locks.gate(repo):
        require_idle(repo)
        view = ProjectState(repo)
        before = _base(view, base_name)
        after = verify.with_work(view.head, view.dirty)
        if before.content() == after.content():
            raise HarnessError(
                "no-change", f"nothing has changed since {before.oid[:7]}", _NAME_A_BASE, USAGE
            )
        given, failures = _config(view, test), []
        for config in [given] if test else _to_try(view, given):
            try:
                found = _Check(view, before, after, config).result(seconds)
            except _NoTestPasses as failure:
                failures.append(failure)
                continue
            for ran, meant in zip(config.commands, given.commands, strict=True):
                found.left_out += [f"`{ran}` ran in place of `{meant}`."] * (ran != meant)
            return found
        raise failures[0]


def _base(view: ProjectState, name: str | None) -> Snapshot:
    repo, head = view.repo, view.head
    if not head.oid:
        raise HarnessError("no-change", "there is no commit to compare with", "make a first commit", USAGE)
    if name is None and head.initialised and view.started:
        return _before_feature(head, view.started)
    if name is not None:
        tips = [_named(repo, name)]
    else:
        branch = default_branch(repo)
        names = (f"refs/heads/{branch}", f"refs/remotes/origin/{branch}") if branch else ()
        tips = [oid for one in names if (oid := repo.objects.resolve(one))]
        # On the default branch itself, the change is what has not been pushed.
        tips = tips[-1:] if repo.branch() in names else tips
    base = repo.ask("merge-base", head.oid, *tips) if tips else None
    if base is None:
        problem = f"this clone has no commit that HEAD shares with {one_line(name or 'a default branch', 80)}"
        fix = f"in a shallow clone, run `git fetch --unshallow`; otherwise {_NAME_A_BASE}"
        raise HarnessError("unknown-revision", problem, fix, USAGE)
    return Snapshot.of(repo, base)


def _named(repo: Repo, name: str) -> str:
    try:
        return repo.revision(name)
    except HarnessError as error:
        error.fix = "give a branch or a commit that this clone has; `git branch -a` lists the branches"
        raise


def _before_feature(head: Snapshot, id: str) -> Snapshot:
    """The commit that the feature's first one was made on."""
    try:
        starts = [change.before for change in next(own_changes(id, head, [head], None, []))]
    except CannotRun as reason:
        raise usage_error(f"the work on {one_line(id, 80)} cannot be told: {reason}", _NAME_A_BASE) from None
    if not starts:
        return head
    line = graph.first_parents(head.repo.objects, head.oid)
    return Snapshot.of(head.repo, next((one.oid for one in line if one.tree == starts[-1]), head.oid))


def _config(view: ProjectState, test: str | None) -> Config:
    if test is not None and not test.strip():
        raise usage_error("`--test` is empty", "give a shell command")
    own = view.config.for_plan(view.plan) if view.head.initialised else Config({})
    if test is None and own.suites:
        return own
    found = Config({**own.data, "suites": None, **layout.config(view.repo.root, test=test).data})
    if not found.suites:
        raise _cannot_check("no test command was found", "give yours with `--test CMD`")
    return found


def _to_try(view: ProjectState, given: Config) -> Iterator[Config]:
    """Linters would reject the marks in the code, and run again for each change of a line."""
    root = view.repo.root
    runs = [node.without_linters(os.path.join(root, suite.dir), suite.run) for suite in given.suites]
    if runs != [suite.run for suite in given.suites]:
        yield given.running(runs)
    yield given
    if given.test and not (view.head.initialised and view.config.suites):
        yield from (given.running([run]) for run in detection.other_commands(root, given.test))


def _cannot_check(problem: str, fix: str) -> HarnessError:
    return HarnessError("cannot-check", problem, fix, ENVIRONMENT)


class _Check:
    def __init__(self, view: ProjectState, before: Snapshot, after: Snapshot, config: Config) -> None:
        self._view, self._repo, self._head = view, view.repo, view.head.oid
        self._before, self._after, self._config = before, after, config
        self._left_out: list[str] = []

    def result(self, seconds: float) -> Checked:
        changed = trees.difference(self._repo.objects, self._before.tree, self._after.tree)
        every = Checks(
            self._config, self._config.commands, [], test_files=[*filter(is_test_material, changed)]
        )
        piece = self._work(every)
        found = gaps.find(self._repo, piece, every, self._head, seconds) if piece else gaps.Gaps()
        tests = Comparison(self._before, self._after, self._config, self._head, self._run(found.run))
        self._require_a_working_suite(tests)
        failed, flaky = tests.broken()
        weakened, altered = tests.lapses()
        if self._has_test_change():
            weakened, altered = {}, altered | weakened
        answer = self._challenge(tests, tests.fresh())
        self._left_out += [f"Failed once, and passed once: {some(flaky)}."] if flaky else []
        skipped = [
            test for test, how in tests.outcomes.items() if how == SKIPPED and file_of(test) in changed
        ]
        is_unnoticed = found.notices_nothing and tests.new and not skipped
        unnoticed = [one.name for one in found.added] if is_unnoticed else []
        if skipped and found.gaps:
            self._left_out.append(
                f"Skipped here, so what they hold may be among the gaps: {some(skipped, 2)}."
            )
        self._left_out += tests.left_out
        outcomes = list(tests.outcomes.values())
        return Checked(
            ok=not (failed or weakened or unnoticed or answer == record.PASSES_EMPTIED),
            base=self._before.oid,
            tests=CheckedTests(
                outcomes.count(PASSED), outcomes.count(SKIPPED), _findings(failed), tests.failed_before()
            ),
            challenge=answer,
            weakened=_findings(weakened),
            changed=_findings(altered),
            gaps=found.gaps,
            unnoticed=unnoticed,
            left_out=self._left_out + found.left_out,
        )

    def _work(self, checks: Checks) -> work.Work | None:
        tree = self._after.tree or ""
        return work.find(self._repo, tree, [work.Change(self._before.tree, tree)], checks)

    def _run(self, known: SuiteRun | None) -> SuiteRun:
        """Under a plan the gate makes the run, so that `done` finds it."""
        if self._view.head.initialised and self._config.commands == self._view.config.commands:
            return verify.run_for_check(self._view, self._after)
        request = SuiteRequest(self._config, self._config.commands)
        return known or trial.test_apart(self._repo, self._after.tree or "", request)

    def _require_a_working_suite(self, tests: Comparison) -> None:
        """Where nothing passes with the change or without it, the fault lies in the set-up."""
        run = tests.run
        if run.strays:
            problem = f"the tests read {some(run.strays, 2)}, and not the copy of it that is being checked"
            raise _cannot_check(problem, "install the project as editable, and test it outside a container")
        if PASSED in tests.outcomes.values() or PASSED in tests.at_base().values():
            return
        command, result = next(iter(run.results.items()))
        said = "".join(f"\n  {line}" for line in result.excerpt)
        problem = f"no test passes, with the change or before it: `{one_line(command, 100)}` "
        fix = "install the project's dependencies, or give the right command with `--test CMD`"
        if run.lacking:
            fix = f"the tests want {some(run.lacking, 2)}: commit that, or name it in .worktreeinclude"
        raise _NoTestPasses("cannot-check", problem + (result.problem or "ran none") + said, fix, ENVIRONMENT)

    def _has_test_change(self) -> bool:
        commits = graph.listed(self._repo, self._head, f"^{self._before.oid}")
        texts = (self._repo.objects.commit(oid).message for oid, _ in commits)
        return any(message.Message(text).values(message.TEST_CHANGE) for text in texts)

    def _challenge(self, tests: Comparison, fresh: list[str]) -> str | None:
        """A command that gives only an exit code is challenged whole."""
        if not fresh:
            return None
        chosen = [test for test in fresh if test not in self._config.commands]
        suites = [
            command
            for command, result in tests.run.results.items()
            if not set(fresh).isdisjoint(result.outcomes or [command])
        ]
        checks = Checks(self._config, suites, chosen, other_tests=list(tests.run.outcomes(suites)))
        if (piece := self._work(checks)) is None:
            return record.NO_WORK
        try:
            return challenge.challenge(self._repo, piece, checks, self._head).result
        except CannotRun as reason:
            self._left_out.append(f"The new tests could not be challenged: {reason}.")
            return record.CANNOT_RUN


def _findings(details: dict[str, str]) -> list[TestFinding]:
    return [TestFinding(test, detail) for test, detail in sorted(details.items())]
