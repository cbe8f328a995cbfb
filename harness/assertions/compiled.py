"""What tracing a Go test and a Rust test have in common.

Most of their assertions are syntax, and so are recognised as the source is lowered.
"""

from __future__ import annotations

from harness.assertions import statements as s
from harness.assertions import terms as t
from harness.assertions.compiled_tables import Cell, Struct, select, tabulate
from harness.assertions.constants import truth
from harness.assertions.nodes import Statement
from harness.assertions.tables import rows
from harness.assertions.terms import UNKNOWN, Ref, Term, Var, unwrap
from harness.assertions.traces import Trace
from harness.assertions.tracing import Frame, Tracer


class CompiledFile(Tracer):
    """A language supplies `traces`, `claims` and `is_quiet`."""

    def __init__(self) -> None:
        super().__init__()
        self._read: set[str] = set()

    def follow(self, test: Var) -> tuple[Trace, Frame]:
        """Traces a test's function."""
        assert test.closure
        trace = self.begin()
        trace.select = select
        self._read = set()
        frame = self.enter(test, [], {})
        tabulate(trace, self._read)
        trace.can_fail = not self.is_idle(test.closure.function.body())
        return trace, frame

    def value(self, source: Term) -> Term:
        if isinstance(source, t.Expectation):
            return t.Expectation(
                source.matcher, self.value(source.subject), self.values(source.arguments), []
            )
        return super().value(source)

    def look_up(self, name: str) -> Var | Ref:
        self._read.add(name)
        return super().look_up(name)

    def member(self, of: Term, name: str) -> Term:
        self._read.add(name)
        if self._is_row(of):
            cell = Cell(name)
            self.trace.names.add(cell.name)
            return cell
        return super().member(of, name)

    def _is_row(self, term: Term) -> bool:
        term = unwrap(term)
        while isinstance(term, t.Altered):
            term = unwrap(term.before)
        for loop in self.guards:
            if isinstance(loop, s.Each) and (found := rows(loop.table)):
                first = unwrap(found[0].value if isinstance(found[0], t.Pair) else found[0])
                if not isinstance(first, Struct):
                    continue
                if isinstance(term, Var) and not isinstance(term, Cell) and term.name in loop.columns:
                    return True
                if isinstance(term, t.Index) and isinstance(term.key, Var) and rows(term.of) is found:
                    return True
        return False

    def is_idle(self, body: list[Statement]) -> bool:
        """Whether a body only prints and asserts constants. Anything more may be there to be compiled."""
        for statement in body:
            match statement:
                case s.Exit(how="return", value=value):
                    return _is_constant(value) or self.is_idle([s.Do(value, str)])
                case s.Assert(value=claim) if truth(claim):
                    continue
                case (
                    s.Bind(value=t.Literal(), target=t.Name()) | s.Bind(value=t.Name(), target=t.Name(id="_"))
                ):
                    continue
                case s.Do(value=t.Call(callee=callee, arguments=arguments)):
                    if self.is_quiet(callee) and all(map(_is_constant, arguments)):
                        continue
                case s.Do(value=value) if _is_constant(value):
                    continue
            return False
        return True


def _is_constant(term: Term) -> bool:
    if isinstance(term, t.List):
        return all(map(_is_constant, term.parts))
    return isinstance(term, t.Literal)


def origin(term: Term) -> tuple[str, ...]:
    """The path of the outside name that a value comes from, through any calls, fields and variables."""
    while True:
        match unwrap(term):
            case t.Call(callee=inner) | t.Attribute(of=inner) | t.Index(of=inner) | t.Altered(before=inner):
                term = inner
            case Ref(path=path):
                return path
            case _:
                return ()


def unknown(names: list[str]) -> list[Statement]:
    return [s.Bind(UNKNOWN, str, t.Name(name)) for name in names]
