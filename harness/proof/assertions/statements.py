"""Statements in the form that every language is lowered to, their guards, and what tracing them finds."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cached_property

from harness.proof.assertions.tables import rows
from harness.proof.assertions.terms import NOTHING, Node, Statement, Term, Var, string


class Guard(Node):
    """An `if`, a `case`, a handler or a loop that stands between the start of a test and an assertion."""

    def __init__(self, kind: str, on: Term) -> None:
        self.kind, self.on = kind, on


class Each(Guard):
    """A loop over the table that it is `on`. A column that has no plain name is an empty string."""

    def __init__(self, columns: list[str], table: Term) -> None:
        super().__init__("each", table)
        self.columns = columns

    def __eq__(self, other: object) -> bool:
        """Whether or not the rows have been read yet."""
        return isinstance(other, Each) and (self.columns, self.on) == (other.columns, other.on)

    @cached_property
    def rows(self) -> list[Term]:
        return rows(self.on) or []


def tables_among(guards: Iterable[Guard | None]) -> list[Each]:
    """The loops whose rows are written out in the file."""
    return [guard for guard in guards if isinstance(guard, Each) and guard.rows]


CALLBACK = Guard("callback", NOTHING)
UNAWAITED = Guard("unawaited", NOTHING)
MAY_SKIP = Guard("may-skip", NOTHING)
SWALLOWS_ASSERTIONS = Guard("swallowed", string("assertions"))
SWALLOWS_ALL = Guard("swallowed", string("all"))


class Quoted(Statement):
    """`quote` gives the statement's source, for a message."""

    def __init__(self, value: Term, quote: Callable[[], str]) -> None:
        self.value, self.quote = value, quote


class Do(Quoted):
    pass


class Assert(Quoted):
    pass


class Bind(Quoted):
    """Unless it `declares` the target, it assigns to the nearest variable of that name."""

    def __init__(
        self, value: Term, quote: Callable[[], str], target: Term | None, declares: bool = True
    ) -> None:
        self.value, self.quote, self.target, self.declares = value, quote, target, declares


class Exit(Quoted):
    """`how` is `return`, `break`, `continue` or `raise`."""

    def __init__(self, value: Term, quote: Callable[[], str], how: str) -> None:
        self.value, self.quote, self.how = value, quote, how


class If(Statement):
    def __init__(self, condition: Term, then: list[Statement], otherwise: list[Statement]) -> None:
        self.condition, self.then, self.otherwise = condition, then, otherwise


class Block(Statement):
    """Statements with variables of their own."""

    def __init__(self, body: list[Statement]) -> None:
        self.body = body


class Loop(Statement):
    """A `while` loop has no target, and its table is `UNKNOWN`."""

    def __init__(self, target: Term | None, table: Term, body: list[Statement]) -> None:
        self.target, self.table, self.body = target, table, body


class Guarded(Statement):
    def __init__(self, condition: Guard, body: list[Statement]) -> None:
        self.condition, self.body = condition, body


class Attempt(Statement):
    """The body of a `try`, with the errors that its handlers let go."""

    def __init__(self, swallows: Guard | None, body: list[Statement]) -> None:
        self.swallows, self.body = swallows, body


class Switch(Statement):
    def __init__(self, cases: list[Guarded]) -> None:
        self.cases = cases


class MayRaise(Statement):
    """A step that can fail the test although it asserts nothing."""


class Check:
    """An assertion, with the conditions, loops and handlers that stand between the test and it.

    `moment` is how many of the test's steps come before it.
    """

    def __init__(
        self, claim: Term, guards: tuple[Guard, ...], quote: Callable[[], str], moment: int = 0
    ) -> None:
        self.moment = moment
        self.claim = claim
        self.guards = guards
        self.quote = quote


class Trace:
    """What one test does."""

    def __init__(self) -> None:
        self.checks: list[Check] = []
        self.can_fail = False
        self.steps: list[Term] = []  # what it works out besides its assertions, in order
        self.names: set[str] = set()
        self.file_names: set[str] = set()  # shared by all the tests of a file
        self.inputs: set[Var] = set()
        # For each imported name, the paths that it was imported from.
        self.imports: dict[str, set[tuple[str, ...]]] = {}
        # Of a table's rows, those that a test's run-time name stands for.
        self.select: Callable[[str, Each], list[Term]] = lambda name, loop: loop.rows

    def replace(self, **changes: object) -> Trace:
        copy = Trace()
        vars(copy).update(vars(self), **changes)
        return copy

    def defines(self, name: str) -> bool:
        return name in self.names or name in self.file_names
