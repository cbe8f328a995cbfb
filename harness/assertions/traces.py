"""What tracing a test finds."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from harness.assertions.nodes import Guard
    from harness.assertions.statements import Each
    from harness.assertions.terms import Term, Var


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

    def __init__(self, can_fail: bool = False) -> None:
        self.checks: list[Check] = []
        self.can_fail = can_fail
        self.steps: list[Term] = []  # what it works out besides its assertions, in order
        self.names: set[str] = set()
        self.file_names: set[str] = set()  # shared by all the tests of a file
        self.inputs: set[Var] = set()
        # For each imported name, the paths that it was imported from.
        self.imports: dict[str, set[tuple[str, ...]]] = {}
        # Of a table's rows, those that a test's run-time name stands for.
        self.select: Callable[[str, Each, list[Term]], list[Term]] = lambda name, loop, rows: rows

    def defines(self, name: str) -> bool:
        return name in self.names or name in self.file_names
