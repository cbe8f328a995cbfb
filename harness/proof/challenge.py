"""The challenge: change a piece of work in the checkout, and see whether its checks notice."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Collection

from harness.git.repo import Repo
from harness.git.trees import Tree
from harness.model.gaps import Added
from harness.model.record import FAILS_WITHOUT, PASSES_EMPTIED, PASSES_WITHOUT
from harness.model.suite_run import SuiteRun
from harness.model.text import some
from harness.proof import altering
from harness.proof.altering import Alteration, Alterations
from harness.proof.checks import (
    BROKEN,
    COMMAND_FAILS,
    OVERRUNS,
    PASSES,
    TEST_FAILS,
    CannotRun,
    Checks,
    allowance,
)
from harness.proof.marks import SCRIPTS, Marks, sees_scripts
from harness.proof.source.outline import edited
from harness.proof.work import Work
from harness.suites import checkout
from harness.suites.request import Fence
from harness.values import Value

# Runs the checks on a tree, with these files in place of its own.
Runner = Callable[[str, dict[str, bytes], Fence], SuiteRun]

_MOST_TRIES = 12
_NOTICING = (COMMAND_FAILS, OVERRUNS, TEST_FAILS)


class Answer(Value):
    result: str
    not_run: list[Added] = []  # the functions that the work adds, and its checks do not run


def challenge(repo: Repo, work: Work, checks: Checks, head: str | None) -> Answer:
    """Raises `CannotRun` where there is no answer. Git commands in the checkout see the commit `head`."""

    def run(tree: str, files: dict[str, bytes], fence: Fence) -> SuiteRun:
        changed = Tree(repo, tree).with_files(files).tree or tree
        return checkout.run(repo, changed, head, checks.request(fence.replace(writable=[marks.folder])))

    with Marks(repo) as marks:
        marked, added = _marked(repo, work, checks, marks)
        judge = Judge(work, altering.of(repo, work, checks.outputs), checks, run)
        is_watched = bool(added) and judge.accepts(marked)
        return Answer(judge.result(), [one for n, one in added.items() if is_watched and not marks.has(n)])


def _marked(
    repo: Repo, work: Work, checks: Checks, marks: Marks
) -> tuple[dict[str, bytes], dict[int, Added]]:
    """The work's files with every emptying in them, switched off, and marks on the functions that it adds."""
    files, added = {}, dict[int, Added]()
    is_blind = not sees_scripts(Tree(repo, work.tree), checks.tests)
    for file in altering.files_of(repo, work):
        starts, edits = ({}, []) if is_blind and file.now.language in SCRIPTS else file.marked(marks)
        for function in file.functions():
            if not (function.is_stub or function in starts.values()):
                edits += function.emptying(False)
        if starts:
            top, end = marks.support(file.now, file.source, list(starts))
            edits = [top, *edits, end]
        files[file.path] = edited(file.source, edits)
        added |= {n: Added(file.path, one.lines.start, one.name, False) for n, one in starts.items()}
    return files, added


class Judge:
    """Runs the checks on changed trees until they have noticed the work, or cannot."""

    def __init__(self, work: Work, alterations: Alterations, checks: Checks, run: Runner) -> None:
        self._work, self._alterations, self._checks, self._run = work, alterations, checks, run
        self._controls: list[SuiteRun] = []
        self._control_files: dict[str, bytes] = {}
        self._faults: dict[tuple[tuple[str, bytes], ...], str] = {}

    def accepts(self, files: dict[str, bytes]) -> bool:
        """Whether the tree with these files can be the control. They must hold all the dormant edits."""
        return not self._fault(files)

    def result(self) -> str:
        work, found = self._work, self._alterations
        # With the dormant edits in it, the control also shows that they build, and how long that takes.
        builds = bool(self._controls) or self.accepts(found.files(found.main, is_dormant=True))
        if not builds and (fault := self._fault({})):
            raise CannotRun(fault)
        if work.without:
            reaction = self._reaction(work.without, {})
            if reaction == PASSES:
                return PASSES_WITHOUT
            if reaction in _NOTICING and not (found.adds_names or found.has_stubs):
                return FAILS_WITHOUT
        undecided = self._search(found.main, _NOTICING, builds)
        # An exit code cannot tell a check that noticed from a module that no longer loads.
        if undecided is None or self._search(found.at_load, [TEST_FAILS], builds=True) is None:
            return FAILS_WITHOUT
        if undecided:
            paths = list(dict.fromkeys(one.path for one in undecided))
            raise CannotRun(
                f"with the work in {some(paths, 2)} emptied, the checks fail before any test runs"
            )
        if found.unreadable and not found.has_stubs:
            raise CannotRun(f"{some(found.unreadable, 2)} cannot be parsed here, so it cannot be emptied")
        if found.miss_the_work():
            raise CannotRun("its work has no function to empty, and no value to change")
        return PASSES_EMPTIED

    def _search(
        self, every: list[Alteration], noticing: Collection[int], builds: bool
    ) -> list[Alteration] | None:
        """None once the checks notice a group of the alterations, and otherwise those that gave no answer.

        The first group is all of them. One that breaks the tree is tried again in halves.
        """
        found, groups, undecided = self._alterations, deque([every] if every else []), []
        for _ in range(_MOST_TRIES):
            if not groups:
                break
            group, reaction = groups.popleft(), BROKEN
            if builds or self.accepts(found.files(group, is_dormant=True)):
                reaction = self._reaction(self._work.tree, found.files(group))
            if reaction in noticing:
                return None
            if reaction != PASSES and len(group) == 1:
                undecided += group
            elif reaction != PASSES:
                groups += [group[: len(group) // 2], group[len(group) // 2 :]]
        return undecided + [one for group in groups for one in group]

    def _fault(self, files: dict[str, bytes]) -> str:
        """Try the tree with these files as the control, and say what is wrong with it."""
        key = tuple(files.items())
        if key not in self._faults:
            run = self._run(self._work.tree, files, Fence())
            self._faults[key] = self._checks.fault(run)
            if not self._faults[key]:
                self._controls.append(run)
                self._control_files = files
        return self._faults[key]

    def _reaction(self, tree: str, files: dict[str, bytes]) -> int:
        control, fence = self._controls[0], allowance(*self._controls)
        reaction = self._checks.reaction(self._run(tree, files, fence), control)
        if reaction == OVERRUNS:
            # The control may have found all built. Now it must rebuild what the changed tree had to.
            self._controls.append(self._run(self._work.tree, self._control_files, Fence()))
            if (wider := allowance(*self._controls)) != fence:
                return self._checks.reaction(self._run(tree, files, wider), control)
        return reaction
