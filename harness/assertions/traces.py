"""What tracing a test finds."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from harness.assertions.nodes import Guard
    from harness.assertions.statements import Each
    from harness.assertions.terms import Term, Var


class Check:
    """An assertion, with the conditions, loops and handlers that stand between the test and it."""

    def __init__(self, claim: Term, guards: tuple[Guard, ...], quote: Callable[[], str]) -> None:
        self.claim = claim
        self.guards = guards
        self.quote = quote


class Trace:
    """What one test does."""

    def __init__(self, can_fail: bool = False) -> None:
        self.checks: list[Check] = []
        self.can_fail = can_fail
        self.names: set[str] = set()
        self.inputs: set[Var] = set()
        # For each imported name, the paths that it was imported from.
        self.imports: dict[str, set[tuple[str, ...]]] = {}
        # Of a table's rows, those that a test's run-time name stands for.
        self.select: Callable[[str, Each, list[Term]], list[Term]] = lambda name, loop, rows: rows
