"""Get from a red start to the first checkpoint: its cause, `init --set-up` and `init --ignore-failing`."""

from __future__ import annotations

import os
import re
from functools import cache

from harness.commands import verify
from harness.commands.live import in_a_run
from harness.commands.own_commit import OwnCommit
from harness.commands.plan import amend
from harness.commands.project_state import ProjectState
from harness.errors import HarnessError
from harness.gate import testing
from harness.gate.testing import TestedTree
from harness.git.repo import Repo
from harness.model import message, paths
from harness.model.plan import Data
from harness.model.settings import Config, Suite
from harness.model.suite_run import (
    CANNOT_START,
    EXITED,
    FAILED,
    PASSED,
    SKIPPED,
    TIMED_OUT,
    CommandResult,
    SuiteRun,
    name_of,
)
from harness.model.text import count, one_line, some
from harness.rules import ownership
from harness.rules.suite import DueChecks, Selection, SuiteOutcome, missing_package
from harness.stacks import detection, layout
from harness.store import settings
from harness.suites import placement, trial
from harness.suites.checkout import Checkout
from harness.suites.homes import Home
from harness.suites.placement import Baseline
from harness.suites.request import SuiteRequest
from harness.suites.runners import scripts
from harness.values import Value

SET_UP = "harness init --set-up"
GET_GREEN = f"{SET_UP} --ignore-failing"
COMMIT_WORK = 'git add -A && harness commit --feature none -m "Add the work so far"'
_NO_PROGRAM = r"(?m)([\w.-]+): (?:command )?not found$"
# Once a file that does not load is ignored, or the first runner of a command, more failures may show.
MAX_ROUNDS = 4
# No other command is tried once this share of a suite's tests passes.
GOOD_SHARE = 0.9


def red_cause(tested: TestedTree, work: list[str]) -> str:
    """Empty where the start is green, or there is no test yet."""
    suite = tested.suite
    causes = [
        _cause(command, result, len(suite.failed.get(command, [])))
        for command, result in suite.run.results.items()
        if command in suite.failed or not (result.succeeded or result.failures_explain_exit)
    ]
    causes = causes or [one.message for one in tested.judgement.violations[:1]]
    if work:
        causes.append(f"Git has not committed {some(sorted(work), 3)}")
    return "; ".join(list(dict.fromkeys(causes))[:4])


def red_command(tested: TestedTree, work: list[str], has_tried: bool) -> str:
    """`has_tried` says that `GET_GREEN` has just run, and so cannot help."""
    if tested.judgement.violations:
        return "" if has_tried else " && ".join([GET_GREEN, *[COMMIT_WORK] * bool(work)])
    return COMMIT_WORK if work else ""


def skips_many(tested: TestedTree) -> bool:
    """More than one test in ten. Tests often skip themselves where a package is missing."""
    outcomes = list(tested.suite.heard.values())
    return outcomes.count(SKIPPED) > max(1, len(outcomes) / 10)


def _cause(command: str, result: CommandResult, failed: int) -> str:
    shown = f"`{one_line(command, 60)}`"
    output = scripts.start_of(result.output)
    if missing := missing_package(output) or next(iter(re.findall(_NO_PROGRAM, output)), ""):
        return f"{shown} needs {one_line(missing, 60)}, which is not installed"
    if result.ending == TIMED_OUT:
        return f"{shown} takes longer than `timeout` in {paths.CONFIG} allows"
    if failed and result.ending != CANNOT_START:
        return f"{shown} has {count(failed, 'failing test')}"
    return f"{shown} {result.problem}"


def require_outside_run() -> None:
    if in_a_run():
        problem = "`--set-up` and `--ignore-failing` are not for an agent in a run"
        raise HarnessError("owner-only", problem, "mend the tests, or `harness block ID --reason R`")


def require_no_checkpoint(repo: Repo) -> None:
    """On any branch: once tests have been green, to ignore one is to weaken the gate."""
    if repo.text("rev-list", "-1", f"--grep=^{message.GREEN}: ", "HEAD", "--branches", "--remotes", "--tags"):
        raise HarnessError(
            "owner-only",
            "`--set-up` and `--ignore-failing` are for a project that has never had a checkpoint",
            f"run `./{paths.INIT_SCRIPT} && harness verify`; to ignore a test, list it under `ignore_tests` "
            f"in {paths.CONFIG} and {ownership.advise('plan commit', '--reason R')}",
        )


def set_up(repo: Repo) -> list[str]:
    """Run init.sh, and tell how it went. The tests may pass even if it failed."""
    failures = verify.set_up(view := ProjectState(repo))
    # A test that failed for want of a package, and passes now, is not flaky.
    testing.forget_flakes(view.head)
    return [line for one in failures for line in one.lines("Warning")] or [f"Ran ./{paths.INIT_SCRIPT}."]


def checkpoint(repo: Repo) -> OwnCommit:
    """Test HEAD. The commit that says so is made only if it is green, and that or a test is news."""
    view = ProjectState(repo)
    placement.forget(repo)
    tested = verify.test_start(view)
    draft = OwnCommit(view.head, view.head, "verify", None, f"Verify {view.head.oid[:7]}").take(tested)
    is_news = not view.green or draft.tree.tree != view.head.tree
    return draft.land() if draft.green and is_news else draft


def add_builds(repo: Repo, remarks: list[str]) -> OwnCommit | None:
    """From now on, a feature is done only if the builds and type checks that pass today still pass."""
    view = ProjectState(repo)
    # In place, a build would write among the user's files. And with a suite, no tests would be looked for.
    if view.why_in_place or not view.config.suites or paths.CONFIG in view.dirty:
        return None
    taken = {word for suite in view.config.suites for word in (suite.name, suite.command)}
    declared = layout.of_config(repo.root, view.config).builds()
    passing = [data for data in declared if _builds(view, data, taken, remarks)]
    if not passing:
        return None
    changes = {"test": None, "suites": [*view.config.listed, *passing]}
    return _change_config(view, changes, "Check that a finished feature builds").certify()


def _builds(view: ProjectState, data: Data, taken: set[str], remarks: list[str]) -> bool:
    """Whether this suite is new to the config, and passes on HEAD."""
    config = Config({"suites": [data], "timeout": view.config.timeout})
    (suite,) = config.suites
    if suite.name in taken or suite.command in taken:
        return False
    with Home(view.repo) as home:
        checkout = Checkout(view.repo, home)
        checkout.show(view.head.tree or "", view.head.oid)
        result = checkout.run(SuiteRequest(config, [suite.command])).results[suite.command]
    if result.succeeded:
        remarks.append(f"`{suite.command}` passes, so a feature is done only while it does.")
    else:
        remarks.append(
            f"`{suite.command}` {result.problem}, so nothing checks it until it passes in `{SET_UP}`."
            f" Its output: {result.output}"
        )
    return result.succeeded


def _change_config(view: ProjectState, changes: Data, reason: str) -> OwnCommit:
    head = view.head
    tree = head.with_files({paths.CONFIG: settings.with_keys(head.read(paths.CONFIG) or b"", changes)})
    return amend.prepare(head, tree, view.plan, "commit", f"Plan: {reason}", reason).land()


class _Attempt(Value):
    """A command for a suite, and what it takes to make that one green."""

    run: str
    ignored: list[str]
    result: CommandResult
    is_green: bool

    @property
    def passed(self) -> int:
        return len(self.result.tests(PASSED))


def excuse(repo: Repo, red: TestedTree, own_work: set[str], remarks: list[str]) -> OwnCommit | None:
    """Commit the changes to the config that get past all that `red` shows. `remarks` owns up to each.

    `own_work` are the files that were not committed before the set-up.
    """
    view = ProjectState(repo)
    config = view.config
    best = [_best(view, red, suite) for suite in config.suites]
    if not any(attempt.is_green for attempt in best):
        return None
    changes: Data = {}
    if (kept := _kept_suites(config, best, remarks)) != config.listed:
        changes = {"test": kept[0]["run"]} if config.test else {"suites": kept}
    if ignored := [test for attempt in best if attempt.is_green for test in attempt.ignored]:
        changes["ignore_tests"] = list(dict.fromkeys([*config.ignore_tests, *ignored]))
        remarks.append(
            f"Listed what still fails under `ignore_tests` in {paths.CONFIG}, where it proves and guards "
            f"nothing ({count(len(ignored), 'line')}): {one_line(some(ignored, 3), 300)}."
        )
    # Only in place does a changed file keep the tests from counting.
    if view.why_in_place and (changed := written(view, own_work)):
        changes["dirty_ok"] = [*config.dirty_ok, *changed]
        remarks.append(f"Listed {some(changed)} under `dirty_ok`, as setting up or testing writes there.")
    if not changes:
        return None
    commit = _change_config(view, changes, "Leave out what failed before the first checkpoint")
    # As at `init`, no earlier tree has tests that this one must keep.
    return commit.certify(baselines=[], every_suite=True)


def _kept_suites(config: Config, best: list[_Attempt], remarks: list[str]) -> list[Data]:
    kept = []
    for data, suite, attempt in zip(config.listed, config.suites, best, strict=True):
        if not attempt.is_green:
            problem = attempt.result.problem or "passed no test"
            remarks.append(
                f"Took the suite {suite.name} out of {paths.CONFIG}, so nothing tests that part: "
                f"`{one_line(suite.command, 100)}` {problem}. Its output: {attempt.result.output}"
            )
            continue
        kept.append(data | {"run": attempt.run})
        if attempt.run != suite.run:
            remarks.append(
                f"`{suite.run}` is red, and `{attempt.run}` gets further, so that takes its place."
            )
    return kept


def _best(view: ProjectState, red: TestedTree, suite: Suite) -> _Attempt:
    best = _settled(view, red, suite, suite.run)
    for run in detection.other_commands(os.path.join(view.repo.root, suite.dir), suite.run):
        if best.is_green and best.passed >= GOOD_SHARE * (best.passed + len(best.result.tests(FAILED))):
            break
        other = _settled(view, red, suite, run)
        if other.is_green and (not best.is_green or other.passed > best.passed):
            best = other
    return best


def _settled(view: ProjectState, red: TestedTree, suite: Suite, run: str) -> _Attempt:
    """Run the command, ignoring more and more, until it is green or that no longer helps."""
    data, tree, ignored = view.config.data, red.snapshot.tree or "", list[str]()
    listed = [one | {"run": run} for one in data.get("suites") or () if one["name"] == suite.name]
    data = data | ({"suites": listed} if listed else {"test": run})
    result = red.suite.by_suite.get(suite.name) if run == suite.run else None
    for _ in range(MAX_ROUNDS):
        config = Config(data | {"ignore_tests": [*view.config.ignore_tests, *ignored]})
        checks = DueChecks(view.plan, config, Selection({suite.name}))
        command = config.commands[0]
        if result is None or ignored:
            request = SuiteRequest(config, [command])
            result = trial.test(view.repo, tree, request, lambda: Baseline(is_adoption=True)).results[command]
        outcome = SuiteOutcome(checks, SuiteRun({command: result}))
        if not outcome.violations([]):
            return _Attempt(run, ignored, result, outcome.ran_tests or not ignored)
        if result.ending != EXITED or command not in outcome.failed:
            break
        ignored += _patterns(outcome.failed[command], result.outcomes or {})
        if result.complete and all(map(name_of, outcome.failed[command])):
            # Those failures hid nothing, so one more run would only take time.
            return _Attempt(run, ignored, result, bool(result.tests(PASSED)))
    assert result
    return _Attempt(run, ignored, result, False)


def written(view: ProjectState, own_work: set[str]) -> list[str]:
    """The files that have changed since. Their names may vary, so a folder of only those stands for them."""

    @cache
    def holds_more(folder: str) -> bool:
        is_worked_in = any(path.startswith(folder) for path in own_work)
        return is_worked_in or bool(view.repo.text("ls-files", "--", f":(literal){folder}"))

    def outermost(path: str) -> str:
        folders = (path[: at + 1] for at, sign in enumerate(path) if sign == "/")
        return next((folder for folder in folders if not holds_more(folder)), path)

    return list(dict.fromkeys(outermost(path) for path in view.dirty if path not in own_work))


def _patterns(failed: list[str], outcomes: dict[str, str]) -> list[str]:
    """A test is named by its id, so that a new one beside it counts. The cases of one test share a line."""
    passing = {test.partition("[")[0] for test, how in outcomes.items() if how != FAILED}
    stems = (test.partition("[")[0] if test.endswith("]") and name_of(test) else test for test in failed)
    shared = (
        stem if stem not in passing and not stem.endswith((" ", ":")) else test
        for stem, test in zip(stems, failed, strict=True)
    )
    return list(dict.fromkeys(shared))
