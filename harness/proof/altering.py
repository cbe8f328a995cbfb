"""The ways to change a piece of work that keep its names: empty its functions, or change its values."""

from __future__ import annotations

import bisect
import re
from collections.abc import Callable, Collection

from harness.git.objects import Item
from harness.git.repo import Repo
from harness.model.paths import is_document
from harness.proof.marks import Marks, can_mark
from harness.proof.source import outline_of
from harness.proof.source.outline import Edit, Function, Outline, When, edited
from harness.proof.work import Work, content, is_file, written_lines
from harness.values import Value

_MOST_PARTS = 16  # into which the values of one file are divided
_FOR_DEBUGGING = re.compile(r"__repr__$|\.inspect\.custom")


class Alteration(Value):
    """One function emptied, or a few values changed. `dormant` adds the same code, switched off."""

    path: str
    edits: list[Edit]
    dormant: list[Edit] = []


class Alterations(Value):
    sources: dict[str, bytes] = {}  # of the work's files
    main: list[Alteration] = []
    at_load: list[Alteration] = []  # for the functions that `main` spares while their module loads
    has_stubs: bool = False
    has_code: bool = False
    adds_names: bool = False  # if not, backing the work out keeps its names too
    unreadable: list[str] = []  # files that cannot be parsed, or are of no known kind

    def miss_the_work(self) -> bool:
        """Where the work has code, tests rightly ignore the documents beside it."""
        return not self.has_stubs and all(self.has_code and is_document(one.path) for one in self.main)

    def files(self, chosen: list[Alteration], is_dormant: bool = False) -> dict[str, bytes]:
        edits: dict[str, list[Edit]] = {}
        for one in chosen:
            edits.setdefault(one.path, []).extend(one.dormant if is_dormant else one.edits)
        return {path: edited(self.sources[path], found) for path, found in edits.items() if found}


class WorkFile:
    """One file of the work, with what it was before and after each step of that work."""

    def __init__(self, path: str, source: bytes, steps: list[tuple[bytes, bytes]]) -> None:
        self.path, self.source, self.steps = path, source, steps
        self.is_readable = outline_of(path, source) is not None
        self.now = self._outline(source)

    def _outline(self, source: bytes) -> Outline:
        return outline_of(self.path, source) or Outline()

    def adds_names(self) -> bool:
        return any(self.now.adds_names_to(self._outline(before)) for before, _ in self.steps)

    def functions(self) -> list[Function]:
        """Those that a step added or changed, as they are now."""
        found = set()
        for before, after in self.steps:
            old = self._outline(before)
            keys = {function.key for function in self._outline(after).functions_unlike(old)}
            found |= {id(one) for one in self.now.functions_unlike(old) if one.key in keys}
        return [function for function in self.now.functions if id(function) in found]

    def marked(self, marks: Marks) -> tuple[dict[int, Function], list[Edit]]:
        """Puts a mark at the start of each function that the work adds. Gives them by their marks."""
        added = [
            self._outline(after).functions_added_to(self._outline(before)) for before, after in self.steps
        ]
        keys = {function.key for functions in added for function in functions}
        found, edits = {}, []
        for function in self.functions() if can_mark(self.now.language) else ():
            if function.key in keys and function.name and not _FOR_DEBUGGING.search(function.name):
                number = marks.new()
                if own := function.emptying(marks.condition(self.now.language, number)):
                    found[number] = function
                    edits += own
        return found, edits

    def lines(self, repo: Repo) -> set[int]:
        """Those that a step wrote, from zero."""
        return {line for sides in self.steps for line in written_lines(repo, *sides, self.source)}

    def values(self, repo: Repo) -> list[Edit]:
        """Those on the lines that a step wrote."""
        lines = self.lines(repo) if self.now.values else set()
        breaks = [found.start() for found in re.finditer(b"\n", self.source)]
        return [
            (start, end, replacement)
            for start, end, replacement in self.now.values
            if not lines.isdisjoint(
                range(bisect.bisect_left(breaks, start), bisect.bisect_left(breaks, end) + 1)
            )
        ]


def files_of(repo: Repo, work: Work) -> list[WorkFile]:
    def text(item: Item | None) -> bytes:
        return content(repo, item) if is_file(item) else b""

    present = {path: item for path in work.steps if (item := repo.objects.item(work.tree, path))}
    return [
        WorkFile(path, text(item), [(text(before), text(after)) for before, after in work.steps[path]])
        for path, item in present.items()
        if is_file(item)
    ]


def of(repo: Repo, work: Work, outputs: Collection[str]) -> Alterations:
    files = files_of(repo, work)
    found = Alterations({file.path: file.source for file in files})
    found.has_code = any(file.now.language for file in files)
    found.unreadable = [file.path for file in files if not file.is_readable]
    present = [path for path in work.steps if repo.objects.item(work.tree, path)]
    has_new_file = any(before is None for path in present for before, _ in work.steps[path])
    found.adds_names = has_new_file or bool(found.unreadable) or any(file.adds_names() for file in files)
    for file in files:
        for function in file.functions():
            if function.is_stub:
                found.has_stubs |= not function.is_argument
            else:
                found.main += _emptied(file.path, function.emptying)
                found.at_load += _emptied(file.path, function.emptying_at_load)
    if not (found.main or found.has_stubs):
        for file in files:
            # An output only has to hold something, so that is what is taken from it.
            edits = [(0, len(file.source), b"")] if file.path in outputs else file.values(repo)
            size = len(edits) // _MOST_PARTS + 1
            found.main += [Alteration(file.path, edits[n : n + size]) for n in range(0, len(edits), size)]
    return found


def _emptied(path: str, emptying: Callable[[When], list[Edit]] | None) -> list[Alteration]:
    return [Alteration(path, edits, emptying(False))] if emptying and (edits := emptying(True)) else []
