"""Turns test ids into cases: a test's source, cut down to the rows that the id runs, with its strength."""

from __future__ import annotations

from itertools import islice, product

from harness.proof.assertions import SourceFile
from harness.proof.assertions import terms as t
from harness.proof.assertions.likeness import Fingerprints, Leeway
from harness.proof.assertions.statements import Check, Each, Trace, tables_among
from harness.proof.assertions.tables import Filling
from harness.proof.assertions.terms import Call, Comparison, Expectation, Literal, Or, Ref, Term, within

_MOST_ROWS = 5000

_NO_PLACE = {"", "index", "super", "crate", "self"}

Home = tuple[str, ...]  # the packages and the module of an import


class Case:
    """It has several `ids` where the source does not say which row each one runs."""

    def __init__(self, traces: list[Trace], rows: int) -> None:
        self.traces = traces
        self.rows = rows  # how many written-out rows it runs, or 0 if it has no such table
        self.ids: list[str] = []
        self._facts: list[Fact] | None = None

    @property
    def can_fail(self) -> bool:
        return any(trace.can_fail for trace in self.traces)

    @property
    def steps(self) -> list[Term]:
        return [step for trace in self.traces for step in trace.steps]

    @property
    def terms(self) -> list[Term]:
        return self.steps + [check.claim for trace in self.traces for check in trace.checks]

    def facts(self, prints: Fingerprints) -> list[Fact]:
        if self._facts is None:
            try:
                self._facts = [fact for trace in self.traces for fact in _facts(self, trace, prints)]
            except RecursionError:
                self._facts = []
        return self._facts


class Fact:
    """One assertion, for one row. `setting` is the fingerprint of the row and the steps before it."""

    def __init__(
        self, case: Case, trace: Trace, check: Check, row: list[Term], exact: int, setting: int
    ) -> None:
        self.case, self.trace, self.check, self.row = case, trace, check, row
        self.exact, self.setting = exact, setting


def _facts(case: Case, trace: Trace, prints: Fingerprints) -> list[Fact]:
    by_tables: dict[tuple[int, ...], list[Check]] = {}
    for check in trace.checks:
        by_tables.setdefault(tuple(map(id, tables_among(check.guards))), []).append(check)
    found = []
    for used, checks in by_tables.items():
        tables = [[(table.columns, row) for row in table.rows] for table in tables_among(checks[0].guards)]
        chosen = list(islice(product(*tables), _MOST_ROWS + 1))
        if len(chosen) > _MOST_ROWS:
            chosen, used = [()], ()
        for row in chosen:
            filling = Filling(list(row))
            settings = [hash(tuple(map(prints.exact, filling.given)))]
            for step in trace.steps[: checks[-1].moment]:
                settings.append(hash((settings[-1], prints.exact(filling.filled(step)))))
            for check in checks:
                guards = tuple(guard for guard in check.guards if id(guard) not in used)
                plain = Check(filling.filled(check.claim), guards, check.quote)
                setting = settings[min(check.moment, len(settings) - 1)]
                found.append(Fact(case, trace, plain, filling.given, prints.exact(plain.claim), setting))
    return found


class Cases:
    """The cases of one version of some test files."""

    def __init__(self, sources: dict[str, bytes]) -> None:
        self.files = {path: SourceFile(path, source) for path, source in sources.items()}
        self.of: dict[str, Case] = {}
        self._alike: dict[tuple[object, ...], Case] = {}

    def all(self) -> list[Case]:
        return list(self._alike.values())

    def names(self) -> list[str]:
        return [f"{path}::{name}" for path, file in self.files.items() for name in file.names()]

    def add(self, test: str) -> None:
        """A test that the source does not show gets no case."""
        path, _, name = test.partition("::")
        if test in self.of or path not in self.files or not (traces := self.files[path].traces(name)):
            return
        try:
            tables = {
                id(table): (table, trace.select(name, table))
                for trace in traces
                for table in _tables_of(trace)
            }
        except RecursionError:
            return
        cut = [(table, chosen) for table, chosen in tables.values() if len(chosen) < len(table.rows)]
        key = (*traces, *(tuple(map(id, chosen)) for _, chosen in cut))
        if key not in self._alike:
            fewer = {id(table): Each(table.columns, t.List(chosen)) for table, chosen in cut}
            most = max((len(chosen) for _, chosen in tables.values()), default=0)
            self._alike[key] = Case([_with_tables(trace, fewer) for trace in traces], most)
        self.of[test] = self._alike[key]
        self.of[test].ids.append(test)


def _tables_of(trace: Trace) -> list[Each]:
    return tables_among({id(guard): guard for check in trace.checks for guard in check.guards}.values())


def _with_tables(trace: Trace, tables: dict[int, Each]) -> Trace:
    checks = [
        Check(check.claim, tuple(tables.get(id(g), g) for g in check.guards), check.quote, check.moment)
        for check in trace.checks
    ]
    return trace.replace(checks=checks)


def rehomed(old: Case, new: Case) -> dict[str, set[Home]]:
    """The names that the two tests take from unrelated modules, each with its homes in `old`."""
    if old.traces[0].imports == new.traces[0].imports:
        return {}
    before, after = homes(old), homes(new)
    return {
        name: before[name]
        for name in before.keys() & after.keys()
        if not any(_are_related(was, now) for was in before[name] for now in after[name])
    }


def homes(case: Case) -> dict[str, set[Home]]:
    found: dict[str, set[Home]] = {}
    for term in within(case.terms):
        if isinstance(term, Ref):
            name = term.written[-1]
            found.setdefault(name, set()).add(tuple(word for word in places(term.path) if word != name))
    return found


def _are_related(first: Home, second: Home) -> bool:
    """A package often passes on the names of its modules."""
    return set(first) <= set(second) or set(second) <= set(first)


def places(path: tuple[str, ...]) -> list[str]:
    """The words by which an import, or a file's path, names a module."""
    return [stem for part in path if (stem := part.partition(".")[0]) not in _NO_PLACE]


_EXACT, _PARTIAL, _BARE = 3, 2, 1
_EQUALS = ("==", "===", "equal", "is")
_DIFFERS = ("!=", "!==", "is not")
_BLURS = ("len", "approx", "type", "bool", "isinstance", "callable", "hasattr")


def strength_of(cases: list[Case]) -> int:
    """An assertion counts for more the fewer results it lets through."""
    traces = [trace for case in cases for trace in case.traces if trace.can_fail]
    return sum(_strength_of_claim(check.claim) for trace in traces for check in trace.checks)


def _strength_of_claim(claim: Term) -> int:
    match claim:
        case Comparison(operator=operator, left=left, right=right) if operator in _EQUALS:
            prints = Fingerprints(Leeway())
            if prints.exact(left) == prints.exact(right):
                return 0
            is_truth = isinstance(right, Literal) and isinstance(right.value, bool)
            return _PARTIAL if is_truth or _is_blurred(left) or _is_blurred(right) else _EXACT
        case Comparison(operator=operator):
            return _BARE if operator in _DIFFERS else _PARTIAL
        case Expectation(arguments=arguments, options=options):
            return _BARE + bool(arguments) + bool(options)
        case Or():
            return _BARE
    return _BARE if _is_blurred(claim) else _PARTIAL


def _is_blurred(term: Term) -> bool:
    return isinstance(term, Call) and isinstance(term.callee, Ref) and term.callee.written[-1] in _BLURS
