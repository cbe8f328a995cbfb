"""Finds which of the new tests hold each old test's assertions, whatever they are now called."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable
from functools import cache
from itertools import islice

from harness.model.suite_run import file_of
from harness.model.tests import row_of, title_of, without_row
from harness.proof.assertions import terms as t
from harness.proof.assertions.cases import Case, Cases, Fact, homes, rehomed
from harness.proof.assertions.likeness import Fingerprints, Leeway
from harness.proof.assertions.matching import Versions, changed_or_gone, loss
from harness.values import Value

# Of the candidates that share a key, only so many are tried, which keeps the search linear.
MOST_TRIES = 12
# The case that now holds an assertion, and whether that is sure.
_Host = tuple[Case, bool]


class Pool:
    """Each of the `free` assertions can be taken once. The `others` can only be repeated."""

    def __init__(self, free: list[Fact], others: list[Fact], prints: Fingerprints, leeway: Leeway) -> None:
        self._prints, self._leeway = prints, leeway
        self._free: dict[object, dict[Fact, None]] = {}
        self._twins: dict[tuple[int, int], list[Fact]] = {}
        self._literals = cache(lambda case: prints.within(case.terms, t.Literal))
        # The last is tried first, as a dictionary is slow to skip what was removed from its front.
        for fact in reversed(free):
            for key in self._keys(fact):
                self._free.setdefault(key, {})[fact] = None
        for fact in free + others:
            self._twins.setdefault((fact.exact, fact.setting), []).append(fact)

    def _keys(self, fact: Fact) -> list[object]:
        return [*self.same(fact, [fact.case]), fact.case, self.alike(fact), self.worded(fact)]

    def same(self, fact: Fact, near: list[Case]) -> list[object]:
        """The keys of the assertions that read the same, first those of a `near` case."""
        row = ("row", *map(self._prints.exact, fact.row))
        return [
            *((case, fact.exact) for case in near),
            (fact.exact, fact.setting),
            (fact.exact, row),
            fact.exact,
        ]

    def alike(self, fact: Fact) -> object:
        return "loose", self._prints.loose(fact.check.claim)

    def worded(self, fact: Fact) -> object:
        return "worded", self._prints.worded(fact.check.claim)

    def rarity(self, fact: Fact) -> int:
        return len(self._free.get(fact.exact, ()))

    def twin(self, fact: Fact, allowed: Callable[[Case], bool]) -> Fact | None:
        """The same assertion after the same steps, of which this one was a repetition."""
        twins = self._twins.get((fact.exact, fact.setting), [])[:MOST_TRIES]
        return next((twin for twin in twins if allowed(twin.case) and self._keeps(fact, twin, None)), None)

    def take(self, fact: Fact, keys: Iterable[object], is_telling: bool = True) -> _Host | None:
        """A key may be a case. What is found under one that is not telling is never sure."""
        for key in keys:
            for other in islice(reversed(self._free.get(key, {})), MOST_TRIES):
                sure = self._keeps(fact, other, None)
                if sure or self._keeps(fact, other, self._leeway):
                    for own in self._keys(other):
                        bucket = self._free[own]
                        # Unlike `del`, `popitem` leaves no gap that each later search would have to pass.
                        bucket.popitem() if next(reversed(bucket)) is other else bucket.pop(other)
                    return other.case, sure and is_telling
        return None

    def _keeps(self, old: Fact, new: Fact, leeway: Leeway | None) -> bool:
        versions = Versions(old.trace, new.trace, leeway)
        try:
            return self._has_row(old, new) and versions.keeps(old.check, new.check)
        except RecursionError:
            return False

    def _has_row(self, old: Fact, new: Fact) -> bool:
        """A row's inputs often stand only in set-up, which is otherwise free to change."""
        if not old.row:
            return True
        if new.row:
            wanted = {self._prints.exact(cell) for cell in old.row}
            return wanted <= self._prints.within(new.row, t.Term)
        needed = self._prints.within(old.row, t.Literal) if old.case.steps else set()
        return old.exact == new.exact and needed <= self._literals(new.case)


class Succession(Value):
    """What became of the old tests. One that is named nowhere here is as it was."""

    heirs: dict[str, list[str]] = {}  # the ids under which a test goes on, where they are not just its own
    losses: dict[str, str] = {}  # for a test that goes on, an account of the assertion that it lost
    doubtful: set[str] = set()  # they go on, changed in a way that cannot be judged
    gone: set[str] = set()
    unread: list[str] = []  # the old source does not show them


def follow(
    old: dict[str, bytes],
    new: dict[str, bytes],
    owners: dict[str, list[str]],
    passing: list[str] | None,
    leeway: Callable[[], Leeway] = Leeway,
) -> Succession:
    """`owners` has the old tests, and `passing` the new ones, or None to take those from the source."""
    before, after = Cases(old), Cases(new)
    for test in owners:
        before.add(test)
    for test in [*owners, *after.names()] if passing is None else passing:
        after.add(test)
    search = _Search(before, after, owners)
    search.run(leeway)
    return search.result(None if passing is None else set(passing))


class _Search:
    def __init__(self, before: Cases, after: Cases, owners: dict[str, list[str]]) -> None:
        self.before, self.after, self.owners = before, after, owners
        self.heirs: dict[Case, list[Case]] = {}
        self.losses: dict[Case, str] = {}
        self.doubtful: set[Case] = set()
        self.free = dict.fromkeys(after.all())

    @property
    def waiting(self) -> list[Case]:
        return [old for old in self.before.all() if old not in self.heirs]

    def run(self, read_leeway: Callable[[], Leeway]) -> None:
        for old in self.waiting:
            if (new := self._namesake(old)) and not loss(old.traces, new.traces):
                self._settle(old, new)
        if not self.waiting:
            return
        self.leeway = read_leeway()
        self.prints = Fingerprints(self.leeway)
        self._pair_whole(lambda case: (self._content(case), title_of(case.ids[0])))
        self._pair_whole(self._content)
        for old in self.waiting:
            if (new := self._namesake(old)) and new in self.free:
                self._try(old, new)
        self._pair_whole(lambda case: (title_of(case.ids[0]), row_of(case.ids[0])))
        if self.waiting:
            self._pair_assertions()
            self._pair_weakened()
            self._add_subtests()
        for old in list(self.heirs):
            self._disown_strangers(old)

    def _disown_strangers(self, old: Case) -> None:
        """A test that makes the same calls of another module is no heir, unless the code has moved there."""
        own, heirs = self._namesake(old), self.heirs[old]
        kept = [new for new in heirs if new is own or not self._tests_other_code(old, new, own)]
        if len(kept) == len(heirs):
            return
        del self.heirs[old]
        self.doubtful.discard(old)
        if kept := [own] if own else kept:
            self._weakened(old, kept, [])

    def _tests_other_code(self, old: Case, new: Case, own: Case | None) -> bool:
        """`own` has the old test's id. Where nothing tells, the old test is put in doubt."""
        for name, places in rehomed(old, new).items():
            edited = [self.leeway.given_up[home[-1]] for home in places if home[-1] in self.leeway.given_up]
            if any(name in names for names in edited):
                continue
            stays = own is not None and places <= homes(own).get(name, set())
            if not edited and (stays or name in self.leeway.written):
                return True
            self.doubtful.add(old)
        return False

    def _namesake(self, old: Case) -> Case | None:
        return next((self.after.of[test] for test in old.ids if test in self.after.of), None)

    def _settle(self, old: Case, *heirs: Case) -> None:
        self.heirs[old] = list(heirs)
        for heir in heirs:
            self.free.pop(heir, None)

    def _content(self, case: Case) -> object:
        facts = sorted((fact.exact, fact.setting) for fact in case.facts(self.prints))
        try:
            return tuple(facts) or tuple(map(self.prints.exact, case.steps))
        except RecursionError:
            return case

    def _try(self, old: Case, new: Case) -> bool:
        if old.can_fail and not new.can_fail:
            return False
        if loss(old.traces, new.traces):
            if loss(old.traces, new.traces, self.leeway):
                return False
            self.doubtful.add(old)
        self._settle(old, new)
        return True

    def _pair_whole(self, key: Callable[[Case], object]) -> None:
        """Find the tests that are whole, under another id."""
        offers: dict[object, list[Case]] = {}
        for new in reversed(self.free) if self.waiting else ():
            offers.setdefault(key(new), []).append(new)
        for old in self.waiting:
            offered = offers.get(key(old), [])
            for back in range(1, min(len(offered), MOST_TRIES) + 1):
                if self._try(old, offered[-back]):
                    del offered[-back]
                    break

    def _pool(self) -> Pool:
        """A test that has found its predecessor still offers the assertions that it gained."""
        passed_on = [(heirs[0], fact) for old, heirs in self.heirs.items() for fact in old.facts(self.prints)]
        inherited = Counter((heir, self.prints.loose(fact.check.claim)) for heir, fact in passed_on)
        exactly = {(heir, fact.exact) for heir, fact in passed_on}
        free: list[Fact] = []
        others: list[Fact] = []
        for new in self.after.all():
            for fact in sorted(new.facts(self.prints), key=lambda fact: (new, fact.exact) not in exactly):
                key = new, self.prints.loose(fact.check.claim)
                inherited[key] -= 1
                (others if inherited[key] >= 0 else free).append(fact)
        return Pool(free, others, self.prints, self.leeway)

    def _pair_assertions(self) -> None:
        """Find the tests that were split or merged, one assertion at a time."""
        pool = self._pool()
        hosts: dict[Case, dict[Case, None]] = {old: {} for old in self.waiting}
        missing = {old: sorted(old.facts(self.prints), key=pool.rarity) for old in self.waiting}

        def near(old: Case) -> list[Case]:
            own = self._namesake(old)
            return [*([own] if own else []), *islice(reversed(hosts[old]), 3)]

        def repeated(old: Case, fact: Fact) -> _Host | None:
            twin = pool.twin(fact, lambda new: self._may_repeat(old, new))
            return (twin.case, twin.case in hosts[old] or _is_same_function(old, twin.case)) if twin else None

        searches: list[Callable[[Case, Fact], _Host | None]] = [
            lambda old, fact: pool.take(fact, pool.same(fact, near(old))),
            lambda old, fact: pool.take(fact, near(old)),
            repeated,
            # Its set-up differs, so it may belong to a test of something else.
            lambda old, fact: pool.take(fact, [pool.alike(fact)], is_telling=False),
            # Only its words are the same, which means little unless the rest of its test is found too.
            lambda old, fact: pool.take(fact, [pool.worded(fact)], is_telling=False) if hosts[old] else None,
        ]
        for search in searches:
            for old, facts in missing.items():
                missing[old] = []
                for fact in facts:
                    if not (found := search(old, fact)):
                        missing[old].append(fact)
                        continue
                    host, is_sure = found
                    hosts[old][host] = None
                    if not is_sure:
                        self.doubtful.add(old)
        unclaimed = set(self.free)
        for old, facts in missing.items():
            heirs, own = list(hosts[old]), self._namesake(old)
            if facts or not heirs:
                # To share an assertion with a test that was there already is not to live on in it.
                heirs = [new for new in heirs if new in unclaimed and new is not own]
                heirs += [own] if own else []
                if heirs:
                    self._weakened(old, heirs, facts)
            elif len(heirs) == 1 and _is_swapped(old, heirs[0]):
                self._weakened(old, heirs, [])
            else:
                self._settle(old, *heirs)

    def _may_repeat(self, old: Case, new: Case) -> bool:
        """A test may go where its owner has another that does the same, but may not be weakened for that."""
        if _is_same_function(old, new):
            return True
        mine = self.owners[old.ids[0]]
        return not self._namesake(old) and self.owners.get(new.ids[0], mine) == mine

    def _weakened(self, old: Case, heirs: list[Case], missing: list[Fact]) -> None:
        self._settle(old, *heirs)
        if any(self._calls_new_helper(old, new) for new in heirs):
            self.doubtful.add(old)
        elif heirs[1:] and missing:
            self.losses[old] = changed_or_gone(missing[0].check)
        elif account := loss(old.traces, heirs[0].traces):
            self.losses[old] = account

    def _calls_new_helper(self, old: Case, new: Case) -> bool:
        """Whether the assertions may have gone to a helper in another file, where they cannot be followed."""
        path, names = file_of(new.ids[0]), _calls(new) - _calls(old)
        # A test that moves leaves its helper behind, in a file that gains nothing.
        left = _calls(old, own=True) if path != file_of(old.ids[0]) else set()
        return any(name in left or self.leeway.helpers.get(name, set()) - {path} for name in names)

    def _pair_weakened(self) -> None:
        """A new test succeeds a lost one if it has the same title, or makes most of the same calls."""
        offers: dict[object, list[Case]] = {}
        calls = {new: self._calls_of(new) for new in self.free if new.ids[0] not in self.owners}
        for new in reversed(calls):
            for key in (title_of(new.ids[0]), *calls[new]):
                offers.setdefault(key, []).append(new)
        for old in self.waiting:
            title, made = title_of(old.ids[0]), self._calls_of(old)
            rarest = sorted(made & offers.keys(), key=lambda call: len(offers[call]))[:3]
            scores: dict[Case, float] = {}
            for key in (title, *rarest):
                offered = offers.get(key, [])
                while offered and offered[-1] not in self.free:
                    offered.pop()
                for new in filter(self.free.__contains__, reversed(offered[-MOST_TRIES:])):
                    scores[new] = (title_of(new.ids[0]) == title) + len(made & calls[new]) / (len(made) or 1)
            best = max(scores, key=scores.__getitem__, default=None)
            if best and scores[best] >= 0.5 and not self._try(old, best) and best.can_fail:
                self._weakened(old, [best], [])

    def _add_subtests(self) -> None:
        """Go reports a subtest's assertions under its parent too. Neither is new if they are old ones."""
        came_from = {
            (heir, fact.exact): old
            for old, heirs in self.heirs.items()
            for heir in heirs
            if heir is not self._namesake(old)
            for fact in old.facts(self.prints)
        }
        for new in list(self.free):
            parent = self.after.of.get(without_row(new.ids[0]))
            for fact in new.facts(self.prints) if parent and new.ids[0] not in self.owners else ():
                if parent and (old := came_from.get((parent, fact.exact))) and new not in self.heirs[old]:
                    self.heirs[old].append(new)

    def _calls_of(self, case: Case) -> set[int]:
        try:
            return self.prints.within(case.terms, t.Call)
        except RecursionError:
            return set()

    def result(self, passing: set[str] | None) -> Succession:
        found = Succession(unread=[test for test in self.owners if test not in self.before.of])
        counted = passing is not None
        spare = {new: _SpareIds(new, self.owners) for new in self.after.all()}
        for old in self.before.all():
            heirs = self.heirs.get(old, [])
            # Ids that keep their row choose first.
            for test in sorted(old.ids, key=lambda test: not any(spare[n].has_row(test) for n in heirs[:1])):
                ids = [spare[new].take(test, old, counted) for new in heirs]
                if passing and test in passing and test not in self.after.of:
                    # It still runs, from a source that cannot be read, such as a base class in another file.
                    found.doubtful.add(test)
                    continue
                if not any(ids):
                    found.gone.add(test)
                    continue
                if ids != [test]:
                    found.heirs[test] = [id for id in ids if id]
                if old in self.losses:
                    found.losses[test] = self.losses[old]
                elif old in self.doubtful or (counted and _is_other_row(old, test, ids[0] or test)):
                    found.doubtful.add(test)
        return found


class _SpareIds:
    """The ids of a new case, for its predecessors to take."""

    def __init__(self, case: Case, recorded: dict[str, list[str]]) -> None:
        self._case, self._all = case, set(case.ids)
        self._by_row = {row_of(test) or test: test for test in reversed(case.ids) if test not in recorded}

    def has_row(self, test: str) -> bool:
        return row_of(test) in self._by_row

    def take(self, test: str, old: Case, counted: bool) -> str | None:
        """None where ids are `counted`, and the case runs fewer times than the old one did."""
        if test in self._all:
            return test
        if self._by_row:
            return self._by_row.pop(row_of(test), None) or self._by_row.popitem()[1]
        has_every_row = old.rows and len(self._all) >= self._case.rows
        is_plain = len(old.ids) == 1 and (len(self._all) == 1 or not row_of(test))
        return self._case.ids[0] if is_plain or has_every_row or not counted else None


def _is_other_row(old: Case, test: str, heir: str) -> bool:
    """The rows of a table that is not written out are known only by their ids."""
    return not old.rows and len(old.ids) > 1 and bool(row_of(test)) and row_of(test) != row_of(heir)


def _is_same_function(old: Case, new: Case) -> bool:
    return without_row(old.ids[0]) == without_row(new.ids[0])


def _is_swapped(old: Case, new: Case) -> bool:
    """Whether assertions that are all still there now want their values in another order."""
    versions = Versions(old.traces[0], new.traces[0])
    # A test into which many were merged would be searched once for each.
    is_small = len(versions.new.checks) <= len(versions.old.checks) * MOST_TRIES
    return is_small and bool(versions.swapped(versions.partners()))


def _calls(case: Case, own: bool = False) -> set[str]:
    """The functions that it calls as steps: those from outside its file, or else its file's `own`."""
    calls = [step for step in case.steps if isinstance(step, t.Call)]
    return {t.dotted(call)[-1] for call in calls if bool(t.closure_of(call.callee)) == own}
