"""Run the exam's checks, and put their results on record. A model writes them, but never judges."""

from __future__ import annotations

from collections.abc import Iterator

from harness.commands.own_commit import OwnCommit
from harness.commands.project_state import ProjectState
from harness.model import paths
from harness.model.entries import Fields
from harness.model.settings import Config
from harness.model.suite_run import NO_BUILD, NO_SERVER, CommandResult
from harness.model.text import count
from harness.rules import codes
from harness.rules.codes import Refusal, Violation
from harness.store import exam
from harness.store.exam import FAILED, IDLE, PASSED, UNSTEADY, Check
from harness.store.snapshot import Snapshot, memory_of
from harness.suites import checkout, placement
from harness.suites.request import SuiteRequest

_TRIES_OF_A_NEW_CHECK = 3


def _run(view: ProjectState, tree: Snapshot, check: Check, config: Config | None = None) -> CommandResult:
    """Each check gets a clean checkout and a new server, so that none depends on what another has left."""
    request = SuiteRequest(config or view.config, [check.command])
    if view.why_in_place and tree.tree == view.head.tree:
        found = placement.run_in_place(view.repo, tree.tree or "", request)
    else:
        found = checkout.run(view.repo, tree.tree or "", view.head.oid, request)
    if others := found.differing + found.strays:
        return CommandResult(NO_BUILD, cause=f"{others[0]} is not as the commit has it")
    return found.results[check.command]


def _can_fail(view: ProjectState, tree: Snapshot, check: Check) -> bool:
    """On the commit that began the plan, or the epic, whose criterion the check rests on."""
    if view.why_in_place:
        return True  # No other tree can be tried. It is the owner's check, as no examiner works here.
    epic = next(one.epic for one in exam.listed(view.goals) if check.rests_on(one))
    oids = view.repo.text("rev-list", "--reverse", "--topo-order", view.head.oid, "--", paths.GOALS).split()
    commits = (Snapshot.of(view.repo, oid) for oid in oids)
    beginning = next((one for one in commits if epic is None or epic in one.usable_goals().epics), view.head)
    before = beginning.edited({paths.EXAM: tree.item(paths.EXAM)})
    result = _run(view, before, check)
    if result.ending in (NO_BUILD, NO_SERVER):
        # The check itself has not run, and even `true` would count as failing.
        result = _run(view, before, check, Config({"timeout": view.config.timeout}))
    return not result.succeeded


def _result(view: ProjectState, tree: Snapshot, check: Check, is_new: bool) -> str:
    passes = _run(view, tree, check).succeeded
    if is_new and passes and not _can_fail(view, tree, check):
        return IDLE
    for _ in range(_TRIES_OF_A_NEW_CHECK - 1 if is_new else not passes):
        if _run(view, tree, check).succeeded != passes:
            return UNSTEADY
    return PASSED if passes else FAILED


def results(view: ProjectState, tree: Snapshot, checks: list[Check]) -> dict[str, str]:
    """By check. One that has counted before, with the exam's files as they are, need not earn that again."""
    folder = (view.head.item(paths.EXAM) or ("", ""))[1]
    same = [entry for entry in view.memory.exams if entry.fields.get("exam") == folder]
    known = {path for entry in same for path in entry.names(PASSED) + entry.names(FAILED)}
    return {one.path: _result(view, tree, one, one.path not in known) for one in checks}


def account(tree: Snapshot, found: dict[str, str]) -> tuple[str, Fields]:
    """The subject and the fields of an `exam` entry."""
    by_result = {result: [path for path in found if found[path] == result] for result in exam.MEANINGS}
    subject = f"Exam: {len(by_result[PASSED])} of {count(len(found), 'check')} passed"
    folder = (tree.item(paths.EXAM) or ("", ""))[1]
    return subject, {**by_result, "product": exam.product(tree), "exam": folder}


def repeat(view: ProjectState) -> dict[str, str]:
    """Run every check on HEAD, and commit the results if they are news. The caller holds the gate's lock."""
    if view.why_in_place and view.dirty:
        return {}  # They would run on other files than HEAD's.
    found = results(view, view.head, exam.checks(view.head))
    on_record = exam.last_results(view.memory.exams, exam.product(view.head))
    if not found.items() <= on_record.items():
        OwnCommit(view.head, view.head, "exam", None, *account(view.head, found)).land()
    return found


def verify(view: ProjectState) -> dict[str, str]:
    """A check may fail only while the feature that it has become is open."""
    found, awaited = repeat(view), {feature.verify for feature in view.progress.open}
    failed = [one for one in exam.checks(view.head) if found.get(one.path) == FAILED]
    if violations := list(failures(view, [one for one in failed if one.command not in awaited])):
        raise Refusal(violations)
    return found


def failures(view: ProjectState, checks: list[Check]) -> Iterator[Violation]:
    """Run these checks on HEAD, and give those that fail with their output."""
    for check in checks:
        if not (result := _run(view, view.head, check)).succeeded:
            yield codes.EXAM_FAILED.broken(check=check.path, detail=result.excerpt, output=result.output)


def said_to_pass(tree: Snapshot) -> list[Check]:
    """Those that the log says have passed on these very files."""
    if not (checks := exam.checks(tree)):
        return []
    results = exam.last_results(memory_of(tree.repo, tree.log, []).exams, exam.product(tree))
    return [check for check in checks if results.get(check.path) == PASSED]
