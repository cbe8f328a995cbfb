"""Puts the marks into a file, and reads the gaps from those that the tests have passed and noticed."""

from __future__ import annotations

import re
from collections import Counter

from harness.git.repo import Repo
from harness.model.gaps import NOT_RUN, SURVIVED, Added, Gap
from harness.model.suite_run import SuiteRun
from harness.model.text import count, one_line
from harness.proof.altering import WorkFile
from harness.proof.gaps import sites, syntax, trials
from harness.proof.gaps.sites import Site
from harness.proof.marks import SCRIPTS, Marks
from harness.proof.source.outline import Function, edited
from harness.values import Value

_SHORT_LINE = 16
_THIN = 3  # the size of a function that does little but call another
_Place = tuple[int, ...]  # of a gap, in the order in which they are told


class Gaps(Value):
    gaps: list[Gap] = []  # the most telling first, and one a line
    left_out: list[str] = []  # sentences on what the budget left, and on what could not be told
    added: list[Added] = []
    notices_nothing: bool = False  # it adds functions, and the tests were seen to notice none of them
    run: SuiteRun | None = None  # of the whole suite, where the search had to make one


class Marked:
    """A file with its marks in it. `starts` has those at the start of the functions that the work adds."""

    def __init__(self, repo: Repo, file: WorkFile, marks: Marks) -> None:
        self.path, self.language, self.functions = file.path, file.now.language, file.functions()
        self.can_switch = self.language in ("python", *SCRIPTS)
        self.starts, edits = file.marked(marks)
        self.sites: list[Site] = []
        if self.can_switch:
            reader = sites.Sites(self.language, file.source, _new_lines(repo, file), marks)
            first_lines = {one.lines.start for one in self.functions if not one.is_stub}
            for body in syntax.bodies(self.language, file.source, first_lines):
                reader.read(body)
            self.sites, edits = reader.found, edits + reader.edits
        top, end = marks.support(file.now, file.source, list(self.starts))
        self.source = edited(file.source, [top, *edits, end]) if edits else b""

    def is_reached(self, marks: Marks) -> bool:
        return any(map(marks.has, [*self.starts, *(site.number for site in self.sites)]))

    def within(self, function: Function) -> list[Site]:
        return [site for site in self.sites if site.line in function.lines]

    def size_of(self, function: Function) -> int:
        return len(self.within(function)) if self.can_switch else len(function.lines)


def _new_lines(repo: Repo, file: WorkFile) -> set[int]:
    """A line that was only moved or indented is not the change's own. A short one cannot be followed."""
    lines = [line.strip() for line in file.source.split(b"\n")]
    gained = Counter(lines) - Counter(line.strip() for line in file.steps[-1][0].split(b"\n"))
    return {n + 1 for n in file.lines(repo) if lines[n] in gained or len(lines[n]) < _SHORT_LINE}


class Search:
    def __init__(self, files: list[Marked], marks: Marks, mocked: set[str]) -> None:
        self._files, self._marks, self._mocked = files, marks, mocked
        self.outcomes: dict[int, str] = {}

    def _emptyings(self, file: Marked) -> list[Site]:
        """A function with no site in it does nothing that a test should notice."""
        return [
            Site(number, one.lines.start, sites.EMPTIED, change=f"if `{one.name}` does nothing")
            for number, one in file.starts.items()
            if file.within(one)
        ]

    def to_try(self) -> list[int]:
        """The changes that some test gets to, but for those on a line that has a gap already."""
        found = []
        for file in self._files:
            lines = {site.line for site in self._unreached(file) + self._unmet(file)}
            found += [site for site in file.sites if site.change and site.is_tried and site.line not in lines]
            found += self._emptyings(file)
        return [
            site.number for site in sorted(found, key=lambda site: site.rank) if self._marks.has(site.number)
        ]

    def shared(self) -> set[int]:
        """The marks in functions whose results are cached, so that only the first test gets to them."""
        return {
            site.number
            for file in self._files
            for function in file.functions
            if function.is_cached
            for site in self._emptyings(file) + file.sites
            if site.line in function.lines
        }

    def _unreached(self, file: Marked) -> list[Site]:
        """The first of each run of statements that no test gets to."""
        found = []
        for function in file.functions:
            is_reached = True
            for site in file.within(function):
                was_reached, is_reached = (
                    is_reached,
                    self._marks.has(site.number) or self._marks.has(site.witness),
                )
                if site.code and not is_reached and was_reached:
                    found.append(site.replace(rank=sites.UNREACHED))
                # Only a statement that is told can stand for a run.
                is_reached |= was_reached and not (site.code and site.is_told)
        return found

    def _unmet(self, file: Marked) -> list[Site]:
        """Tests get to these changes, but never in a case where they make a difference."""
        unreached = {site.line for site in self._unreached(file)}
        return [
            site
            for site in file.sites
            if self._marks.has(site.witness) and not self._marks.has(site.number)
            if site.guarded not in unreached
        ]

    def result(self, held: trials.Trials) -> Gaps:
        ranked: list[tuple[_Place, Gap]] = []
        added: list[Added] = []
        for file in self._files:
            added += [self._added(file, number, function) for number, function in file.starts.items()]
            ranked += self._gaps(file, held)
        lines: dict[tuple[str, int], Gap] = {}
        for _, gap in sorted(ranked, key=lambda pair: (pair[1].is_faint, pair[0])):
            lines.setdefault((gap.file, gap.line), gap)
        tally = Counter(self.outcomes.values())
        sentences = {
            trials.LEFT: f"The budget left {tally[trials.LEFT]} of {len(self.outcomes)} changes untried.",
            trials.UNTOLD: f"The tests gave no clear answer to {count(tally[trials.UNTOLD], 'change')}.",
        }
        left_out = [sentence for outcome, sentence in sentences.items() if tally[outcome]]
        return Gaps([*lines.values()], left_out, added, {one.is_noticed for one in added} == {False})

    def _added(self, file: Marked, number: int, function: Function) -> Added:
        is_run = self._marks.has(number)
        outcomes = [
            self.outcomes.get(one) for one in (number, *(site.number for site in file.within(function)))
        ]
        is_unnoticed = not is_run or outcomes[0] == trials.SURVIVED
        is_noticed = True if trials.NOTICED in outcomes else False if is_unnoticed else None
        return Added(file.path, function.lines.start, function.name, is_run, is_noticed)

    def _gaps(self, file: Marked, held: trials.Trials) -> list[tuple[_Place, Gap]]:
        """Each with its place. A function that the tests miss altogether has only that one gap."""
        found, missed = list[tuple[_Place, Gap]](), set[int]()
        callers = self._largest_callers(file)
        for number, function in file.starts.items():
            added = self._added(file, number, function)
            if not added.is_run:
                found += self._of_uncalled(file, function, added.as_gap(), callers)
                missed.update(function.lines)
            elif function.is_stub:
                found.append(((0, sites.SHORTCUT), added.as_stub()))
            elif added.is_noticed is False:
                missed.update(function.lines[1:])
        every = self._emptyings(file) + file.sites
        survivors = [site for site in every if self.outcomes.get(site.number) == trials.SURVIVED]
        lost = {site.line for site in survivors if site.code}
        survivors = [site for site in survivors if site.guarded not in lost]
        gaps = sorted(self._unreached(file) + survivors + self._unmet(file), key=lambda site: site.rank)
        turns = Counter[int]()
        for site in gaps:
            if site.is_told and site.line not in missed:
                # Each function has its say before any has a third.
                home = max(one.lines.start for one in file.functions if one.lines.start <= site.line)
                gap = self._worded(file.path, site, held).replace(is_faint=site.is_faint)
                found.append(((turns[home] // 2, site.rank), gap))
                turns[home] += not gap.is_faint
        return found

    def _largest_callers(self, file: Marked) -> dict[str, int]:
        """By each name in the functions that no test runs, the size of the largest that has it."""
        uncalled = [one for number, one in file.starts.items() if not self._marks.has(number)]
        found: dict[str, int] = {}
        for one in sorted(uncalled, key=file.size_of):
            found |= dict.fromkeys(
                re.findall(r"\w+", one.code.text.decode(errors="replace")), file.size_of(one)
            )
        return found

    def _of_uncalled(
        self, file: Marked, function: Function, gap: Gap, callers: dict[str, int]
    ) -> list[tuple[_Place, Gap]]:
        """The more it does, the earlier. A getter is no gap, and a helper is part of its larger caller's."""
        name, size = function.name.rpartition(".")[2], file.size_of(function)
        if function.is_stub or name in self._mocked:
            return [((0, sites.SHORTCUT), gap)]
        is_getter = [site.is_told for site in file.within(function)] == [False]
        if is_getter or callers.get(name, 0) > size:
            return []
        return [((0, sites.UNCALLED, -size), gap.replace(is_faint=size <= _THIN))]

    def _worded(self, path: str, site: Site, held: trials.Trials) -> Gap:
        if site.rank == sites.UNREACHED:
            advice = "add a test that gets to this line, and assert what it does"
            return Gap(path, site.line, NOT_RUN, f"no test runs `{site.code}`", advice)
        if not self._marks.has(site.number):
            detail = f"no test has a case where {site.case}, so none notices {site.change}"
            return Gap(
                path, site.line, SURVIVED, detail, f"add a test where {site.case}, and assert the outcome"
            )
        advice = f"assert what differs when {site.case}" if site.case else "assert its effect"
        example = "".join(f"; {one_line(test, 120)} gets there" for test in held.tests_at(site.number)[:1])
        return Gap(path, site.line, SURVIVED, f"no test notices {site.change}", advice + example)
