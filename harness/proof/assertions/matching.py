"""Finds each of a test's old assertions among its new ones, and says what is lost."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache

from harness.proof.assertions.equivalence import Equivalence
from harness.proof.assertions.likeness import Fingerprints, Leeway
from harness.proof.assertions.statements import Check, Each, Guard, Trace, tables_among
from harness.proof.assertions.tables import cells, show
from harness.proof.assertions.terms import Comparison, List, Literal, Term, variables

_LONGEST_QUOTE = 100
_NEW_GUARD = {
    "swallowed": "can no longer fail the test: its error is caught",
    "unawaited": "is no longer awaited",
    "callback": "is now in a function that may never run",
}


def loss(before: list[Trace], after: list[Trace], leeway: Leeway | None = None, name: str = "") -> str:
    """An account of the first assertion that is lost, or nothing. With a `name`, only its own rows count."""
    for position, old in enumerate(before):
        try:
            # Tests that share a title may have been reordered, so any of them may hold the assertions.
            accounts = [Versions(old, new, leeway, name).loss() for new in after]
        except RecursionError:
            break
        if accounts and all(accounts):
            return accounts[min(position, len(accounts) - 1)]
    return ""


def changed_or_gone(check: Check) -> str:
    return f"{_quoted(check.quote())} is changed or gone"


class Versions:
    """An old test, and a new one that may hold its assertions."""

    def __init__(self, old: Trace, new: Trace, leeway: Leeway | None = None, name: str = "") -> None:
        self.old, self.new, self.name = old, new, name
        self.equivalence = Equivalence(old, new, leeway)
        self._lost_rows: dict[tuple[int, int], str] = {}

    def partners(self) -> dict[int, int]:
        old, new = self.old.checks, self.new.checks
        return _pair(len(old), len(new), cache(lambda i, j: self.keeps(old[i], new[j])))

    def loss(self) -> str:
        old, new = self.old.checks, self.new.checks
        partners = self.partners()
        spare = [check for j, check in enumerate(new) if j not in partners]
        lost = sorted(set(range(len(old))) - set(partners.values()))
        lost = [i for i in lost if not any(_repeats(old[i], old[kept]) for kept in partners.values())]
        if not lost:
            return self.swapped(partners)
        check = old[lost[0]]
        alike = (other for other in spare if self.equivalence.claims(check.claim, other.claim))
        reason = next((self._weakening(check, other) for other in alike), "is changed or gone")
        more = f" (and {len(lost) - 1} more)" if len(lost) > 1 else ""
        return f"{_quoted(check.quote())} {reason}{more}"

    def keeps(self, old: Check, new: Check) -> bool:
        return self.equivalence.follows(old.claim, new.claim) and not self._weakening(old, new)

    def swapped(self, partners: dict[int, int]) -> str:
        """Order is free, except between assertions that want different values of one subject in turn."""
        latest: dict[str, tuple[int, Comparison]] = {}
        for _, place in sorted(partners.items()):
            check = self.old.checks[place]
            match check.claim:
                case Comparison(operator="==" | "===" | "equal", right=Literal() as wanted) as claim:
                    subject = check.quote().rpartition(show(wanted))[0]
                    other_place, other = latest.get(subject, (place, claim))
                    if subject and other_place > place and other.right != wanted:
                        stepped = _is_later_state(other.left, claim.left)
                        if stepped and self.old.checks[other_place].guards == check.guards:
                            return changed_or_gone(check)
                    latest[subject] = place, claim
        return ""

    def _weakening(self, old: Check, new: Check) -> str:
        """How the way to an assertion lets more through than it did, if it does."""
        for table in tables_among(old.guards):
            losses = [self._lost_row(table, other) for other in new.guards if isinstance(other, Each)]
            if all(losses):
                return losses[-1] if losses else "no longer runs for each row of its table"
        for guard in new.guards:
            if not tables_among([guard]) and not any(self._same_guard(other, guard) for other in old.guards):
                return _NEW_GUARD.get(guard.kind, "may now be skipped: the way to it has a new condition")
        return ""

    def _same_guard(self, old: Guard, new: Guard) -> bool:
        return old.kind == new.kind and self.equivalence.claims(old.on, new.on)

    def _lost_row(self, old: Each, new: Each) -> str:
        key = (id(old), id(new))
        if key not in self._lost_rows:
            self._lost_rows[key] = ""
            for position, row in enumerate(self.old.select(self.name, old) if self.name else old.rows):
                nearest = new.rows[position:] + new.rows[:position]
                if not any(self._same_row(row, old.columns, other, new.columns) for other in nearest):
                    self._lost_rows[key] = f"has its case {_quoted(show(row))} changed or gone"
                    break
        return self._lost_rows[key]

    def _same_row(self, old: Term, columns: list[str], new: Term, now: list[str]) -> bool:
        before, after = cells(old, len(columns)), cells(new, len(now))
        if len(before) == len(columns) and len(after) == len(now) and all(columns):
            # Columns may be added, moved or renamed.
            places = [now.index(name) if name in now else i for i, name in enumerate(columns)]
            after = [after[place] for place in places if place < len(after)]
        return self.equivalence.claims(List(before), List(after))


def _repeats(check: Check, other: Check) -> bool:
    """The same assertion, with nothing done in between that could change its answer."""
    if check.moment != other.moment or check.guards != other.guards:
        return False
    exact = Fingerprints(Leeway()).exact
    return not _is_later_state(check.claim, other.claim) and exact(check.claim) == exact(other.claim)


def _is_later_state(first: Term, second: Term) -> bool:
    """Whether two readings of a subject, spelled alike, are of a variable that changed in between."""
    return set(variables(first, deep=False)) != set(variables(second, deep=False))


def _pair(olds: int, news: int, fits: Callable[[int, int], bool]) -> dict[int, int]:
    """A largest matching, from new to old, in which each assertion stands for one other."""
    partners: dict[int, int] = {}

    def place(i: int, start: int, tried: set[int]) -> int | None:
        order: list[int] = [*range(start, news), *range(start)]
        for taken in (False, True):
            for j in order:
                if (j in partners) == taken and j not in tried and fits(i, j):
                    tried.add(j)
                    if not taken or place(partners[j], j, tried) is not None:
                        partners[j] = i
                        return j
        return None

    start = 0
    for i in range(olds):
        start = place(i, start, set()) or start
    return partners


def _quoted(source: str) -> str:
    text = "".join(c if c.isprintable() else "?" for c in " ".join(source[: _LONGEST_QUOTE * 20].split()))
    return f"`{text if len(text) <= _LONGEST_QUOTE else text[: _LONGEST_QUOTE - 1] + '…'}`"
