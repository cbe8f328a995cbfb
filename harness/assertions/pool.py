"""The assertions of the new tests, among which a test that was split or merged finds its own."""

from __future__ import annotations

from itertools import islice

from harness.assertions import terms as t
from harness.assertions.cases import Case, Fact
from harness.assertions.fingerprints import Fingerprints
from harness.assertions.leeway import Leeway
from harness.assertions.matching import keeps

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

# Of the candidates that share a key, only so many are tried, which keeps the search linear.
MOST_TRIES = 12


class Pool:
    """Each of the `free` assertions can be taken once. The `others` can only be repeated."""

    def __init__(self, free: list[Fact], others: list[Fact], prints: Fingerprints, leeway: Leeway) -> None:
        self._prints, self._leeway = prints, leeway
        self._free: dict[object, dict[Fact, None]] = {}
        self._twins: dict[tuple[int, int], list[Fact]] = {}
        self._literals: dict[Case, set[int]] = {}
        # The last is tried first, as a dictionary is slow to skip what was removed from its front.
        for fact in reversed(free):
            for key in self._keys(fact):
                self._free.setdefault(key, {})[fact] = None
        for fact in free + others:
            self._twins.setdefault((fact.exact, fact.setting), []).append(fact)

    def _keys(self, fact: Fact) -> list[object]:
        row = ("row", *map(self._prints.exact, fact.row))
        return [
            (fact.case, fact.exact),
            (fact.exact, fact.setting),
            (fact.exact, row),
            fact.exact,
            fact.case,
            ("loose", self._prints.loose(fact.check.claim)),
            ("worded", self._prints.worded(fact.check.claim)),
        ]

    def rarity(self, fact: Fact) -> int:
        return len(self._free.get(fact.exact, ()))

    def take_same(self, fact: Fact, near: list[Case]) -> tuple[Fact, bool] | None:
        """An assertion that reads the same, from a `near` case if possible, and whether that is sure."""
        return self._take(fact, [*((case, fact.exact) for case in near), *self._keys(fact)[1:4]])

    def take_near(self, fact: Fact, near: list[Case]) -> tuple[Fact, bool] | None:
        return self._take(fact, near)

    def take_alike(self, fact: Fact) -> tuple[Fact, bool] | None:
        """Its set-up differs, so it may belong to a test of something else."""
        found = self._take(fact, self._keys(fact)[-2:-1])
        return found and (found[0], False)

    def take_worded(self, fact: Fact) -> tuple[Fact, bool] | None:
        """Only its words are the same, which means little unless the rest of its test is found too."""
        found = self._take(fact, self._keys(fact)[-1:])
        return found and (found[0], False)

    def twin(self, fact: Fact, allowed: Callable[[Case], bool]) -> Fact | None:
        """The same assertion after the same steps, of which this one was a repetition."""
        twins = self._twins.get((fact.exact, fact.setting), [])[:MOST_TRIES]
        return next((twin for twin in twins if allowed(twin.case) and self._keeps(fact, twin, None)), None)

    def _take(self, fact: Fact, keys: Iterable[object]) -> tuple[Fact, bool] | None:
        for key in keys:
            for other in islice(reversed(self._free.get(key, {})), MOST_TRIES):
                sure = self._keeps(fact, other, None)
                if sure or self._keeps(fact, other, self._leeway):
                    for own in self._keys(other):
                        bucket = self._free[own]
                        # Unlike `del`, `popitem` leaves no gap that each later search would have to pass.
                        bucket.popitem() if next(reversed(bucket)) is other else bucket.pop(other)
                    return other, sure
        return None

    def _keeps(self, old: Fact, new: Fact, leeway: Leeway | None) -> bool:
        try:
            return self._has_row(old, new) and keeps(old.trace, old.check, new.trace, new.check, leeway)
        except RecursionError:
            return False

    def _has_row(self, old: Fact, new: Fact) -> bool:
        """A row's inputs often stand only in set-up, which is otherwise free to change."""
        if not old.row:
            return True
        if new.row:
            wanted = {self._prints.exact(cell) for cell in old.row}
            return wanted <= self._prints.within(new.row, t.Term)
        if new.case not in self._literals:
            self._literals[new.case] = self._prints.within(new.case.terms, t.Literal)
        needed = self._prints.within(old.row, t.Literal) if old.case.steps else set()
        return old.exact == new.exact and needed <= self._literals[new.case]
