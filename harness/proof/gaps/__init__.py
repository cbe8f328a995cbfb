"""Finds the changed lines that the tests do not hold.

One tree has every change in it, each switched off behind a mark. A run of the whole suite shows which tests
get to which mark. Then each change is switched on in turn, for those tests alone.
"""

from __future__ import annotations

import re
from fnmatch import fnmatchcase

from harness.git.repo import Repo
from harness.git.trees import Tree
from harness.model.paths import ASIDE
from harness.model.suite_run import FAILED, PASSED, SuiteRun
from harness.model.text import one_line, some
from harness.proof import altering, old_tests
from harness.proof.checks import Checks
from harness.proof.gaps import trials
from harness.proof.gaps.search import Gaps, Marked, Search
from harness.proof.marks import SCRIPTS, Marks, can_mark, sees_scripts
from harness.proof.work import Work
from harness.suites import checkout, trial
from harness.suites.request import SuiteRequest

__all__ = ["Gaps", "find"]

_MOCKING = re.compile(r"(?i)mock|patch|stub|spy")
# Other tools run these: migrations, and the steps of scenarios.
_RUN_ELSEWHERE = re.compile(r"(^|/)(migrations|alembic|features/steps|step_definitions)/")
_EXEMPTIONS = re.compile(rb"/\* (eslint-disable|prettier-ignore) \*/|// (@ts-nocheck|prettier-ignore)")


def find(repo: Repo, work: Work, checks: Checks, head: str | None, seconds: float) -> Gaps:
    """`checks` has every suite, and the new tests. `seconds` count from the end of the first run."""
    every = altering.files_of(repo, work)
    with Marks(repo) as marks:
        marked = [Marked(repo, file, marks) for file in every if can_mark(file.now.language)]
        if not (files := [file for file in marked if file.source]):
            found = Gaps()
        elif seconds <= 0:
            found = Gaps(left_out=["There was no time to look for gaps."])
        else:
            found = _observe(Tree(repo, work.tree), files, marks, checks, head, seconds)
    if unread := [file.path for file in every if not file.is_readable and b"\0" not in file.source]:
        found.left_out.append(f"No gaps were looked for in {some(unread, 2)}, which cannot be parsed here.")
    return found


def _observe(
    plain: Tree, files: list[Marked], marks: Marks, checks: Checks, head: str | None, seconds: float
) -> Gaps:
    tree, control, run = _first_run(plain, files, marks, checks)
    if not (why := _why_unusable(control, run)):
        unseen = _unseen(plain, files, marks, control)
        shown = [file for file in files if file.is_reached(marks) or not _is_aside(file.path)]
        search = Search(
            [file for file in shown if file not in unseen], marks, _mocked(plain, checks.test_files)
        )
        held = trials.Trials(checks, marks, control, seconds)
        if numbers := search.to_try():
            with checkout.shown(plain.repo, tree, head, checks.config) as runner:
                search.outcomes = held.hold(numbers, search.shared(), runner, plain.repo.listener)
        return _without(search.result(held).replace(run=run), unseen)
    # A page's script may be compared as text, as in a snapshot, and never be run.
    others = {file: f"as {why}" for file in files if file.language in SCRIPTS and not file.is_reached(marks)}
    if others and (kept := [file for file in files if file not in others]):
        return _without(_observe(plain, kept, marks, checks, head, seconds), others)
    return Gaps(left_out=[f"No gaps were looked for, as {why}."], run=run)


def _without(found: Gaps, unseen: dict[Marked, str]) -> Gaps:
    """Says which files were left out, and why."""
    for why in dict.fromkeys(unseen.values()):
        paths = [file.path for file in unseen if unseen[file] == why]
        found.left_out.append(f"No gaps were looked for in {some(paths, 2)}, {why}.")
    found.notices_nothing &= not any(file.starts for file in unseen)
    return found


def _unseen(plain: Tree, files: list[Marked], marks: Marks, control: SuiteRun) -> dict[Marked, str]:
    """The files whose marks may say nothing of their tests, each with why."""
    scripts = [file for file in files if file.language in SCRIPTS]
    is_seen = not scripts or sees_scripts(plain, control.outcomes(control.results))
    found = {} if is_seen else dict.fromkeys(scripts, "which may run in a browser")
    for command in _broken_suites(control):
        untouched = (file for file in files if not file.is_reached(marks))
        found |= dict.fromkeys(untouched, f"as `{one_line(command, 80)}` fails")
    return found


def _is_aside(path: str) -> bool:
    """Of examples only the top folder counts, as Java's own packages are often called `example` or `demo`."""
    is_example = any(fnmatchcase(path.partition("/")[0].lower(), pattern) for pattern in ASIDE)
    return is_example or bool(_RUN_ELSEWHERE.search(path))


def _broken_suites(run: SuiteRun) -> list[str]:
    return [command for command, one in run.results.items() if not (one.succeeded or one.tests(PASSED))]


def _mocked(tree: Tree, test_files: list[str]) -> set[str]:
    """The names on the lines of the tests that may put a stand-in in the place of a function."""
    sources = ((tree.read(path) or b"").decode(errors="replace") for path in test_files)
    lines = (line for source in sources for line in source.splitlines() if _MOCKING.search(line))
    return {name for line in lines for name in re.findall(r"\w+", line)}


def _first_run(
    plain: Tree, files: list[Marked], marks: Marks, checks: Checks
) -> tuple[str, SuiteRun, SuiteRun]:
    """The marked tree, its run, and a run that speaks for the plain tree. If all passes, the two are one."""
    request = SuiteRequest(checks.config, checks.suites)
    watching = request.replace(retries=1, variables={"HARNESS_SWITCHES": marks.folder})
    exempt = plain.with_files({file.path: file.source for file in files}).tree or ""
    # An exemption from linters and compilers would also hide the faults of the change itself.
    tree = plain.with_files({file.path: _EXEMPTIONS.sub(b"", file.source) for file in files}).tree or ""
    run = control = trial.test_apart(plain.repo, tree, watching)
    if not _fails_alike(plain, request, control):
        run = trial.test_apart(plain.repo, plain.tree or "", request)
    if exempt != tree and _why_unusable(control, run):
        return exempt, trial.test_apart(plain.repo, exempt, watching), run
    return tree, control, run


def _fails_alike(plain: Tree, request: SuiteRequest, control: SuiteRun) -> bool:
    """Whether all that fails with the marks also fails without them. Only that much runs again."""
    failing = {command: one for command, one in control.results.items() if request.has_failed(one)}
    tests = [test for one in failing.values() for test in one.tests(FAILED)]
    if any(one.flaky for one in control.results.values()) or not all(
        one.tests(FAILED) for one in failing.values()
    ):
        return False
    if not tests:
        return True
    again = trial.test_apart(plain.repo, plain.tree or "", request.replace(commands=[*failing], tests=tests))
    return set(map(old_tests.heard(again).get, tests)) == {FAILED}


def _why_unusable(control: SuiteRun, plain: SuiteRun) -> str:
    if control.strays:
        return f"the tests load {some(control.strays, 1)}, and not the checkout's copy"
    broken = _broken_suites(plain)
    if len(broken) == len(plain.results):
        return f"`{one_line(''.join(broken[:1]), 80)}` fails"
    for command, result in plain.results.items():
        marked = control.results.get(command)
        passed = set(marked.tests(PASSED)) if marked else set()
        if len(passed) < len(result.tests(PASSED)):
            lost = [test for test in result.tests(PASSED) if test not in passed]
            return f"{some(lost, 1)} does not pass with marks in the code"
        if command not in broken and not (passed or (marked and marked.succeeded)):
            return f"`{one_line(command, 80)}` fails with marks in the code"
    return ""
