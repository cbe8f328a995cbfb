"""Compare the tests on record with what they were, and say which owner has lost what."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property, reduce

from harness.git import trees
from harness.model import entries, log_text, paths, record
from harness.model.entries import Entry
from harness.model.plan import NONE, Plan
from harness.model.suite_run import PASSED, file_of
from harness.model.tests import is_runner_setting, is_test_material
from harness.proof import assertions, following
from harness.rules import proof
from harness.rules.commit import Owned, Weakening
from harness.store.snapshot import Snapshot

TYPE_CHECKING = False
if TYPE_CHECKING:
    from harness.proof.assertions.succession import Succession


def of_staged(
    result: Snapshot,
    parents: list[Snapshot],
    trusted: list[Snapshot],
    flipping: list[str],
    outcomes: dict[str, str] | None,
) -> Weakening:
    """Against the parents, and against the `trusted` commits, since which a test may have changed unseen."""
    found = Weakening()
    for baseline in {one.tree: one for one in trusted + parents if one.initialised}.values():
        more = _Comparison(baseline, result, flipping).compare(outcomes)
        if more.assertions and baseline.tree not in [one.tree for one in trusted]:
            # To put back an assertion that an ungated commit changed is to change it again, and is no fault.
            for earlier in trusted:
                for changed in _Comparison(earlier, baseline, flipping).compare().assertions:
                    more.assertions.pop(changed, None)
        found = found.joined(more)
    return found


def of_past(commit: Snapshot, parents: list[Snapshot], flipping: list[str]) -> Weakening:
    """What the commit did itself. A file that a merge took from one side is that side's doing."""
    found = (_Comparison(parent, commit, flipping, sides=parents).compare() for parent in parents)
    return reduce(Weakening.joined, found, Weakening())


def rewritten(result: Snapshot, baselines: list[Snapshot]) -> Weakening:
    """The proven features that have a test which is not as it was, whether or not it is weaker."""
    found: set[str] = set()
    for baseline in {one.tree: one for one in baselines}.values():
        proven = {
            id: [following.located(baseline, test) for test in record.of_kind(lines, record.TEST)]
            for id, lines in baseline.record.items()
            if record.standing(lines) == record.PROVEN
        }
        changed = following.differing(baseline, result, [t for tests in proven.values() for t in tests])
        found.update(id for id, tests in proven.items() if not changed.isdisjoint(tests))
    return Weakening(unjudged=found)


def emptied_on_arrival(since: Snapshot, result: Snapshot, flipping: list[str]) -> Weakening:
    """A flip that came by a squash, rebase or revert has no test to compare with, but emptiness shows."""
    if since.blob_id(paths.LIST) == result.blob_id(paths.LIST):
        return Weakening()
    known = {*(since.last_valid_plan() or result.plan).passing(), *flipping}
    arrived = [id for id in result.plan.passing() if id not in known and id in result.record]
    tests = [(id, test) for id in arrived for test in record.tests_in(result.record[id])]
    empty = following.hollow(result, sorted({test for _, test in tests}))
    emptied = {(id, test) for id, test in tests if test in empty}
    return Weakening(dict.fromkeys(sorted(emptied), "it can no longer fail"), emptied)


def _is_product(path: str) -> bool:
    return not (is_test_material(path) or paths.is_document(path) or path.startswith(f"{paths.FOLDER}/"))


class _Comparison:
    """Of two commits. With `sides`, only files count that `result` has from none of those.

    Within it, the id of a Rust test names the file that holds it, and `_id` gives the runner's id back.
    """

    def __init__(
        self, baseline: Snapshot, result: Snapshot, flipping: list[str], sides: Sequence[Snapshot] = ()
    ) -> None:
        self._baseline, self._result, self._flipping, self._sides = baseline, result, flipping, sides
        difference = trees.difference(result.repo.objects, baseline.tree, result.tree)
        self._changed = [path for path in difference if path != paths.LIST and not paths.is_log(path)]
        old = (path for path in self._changed if difference[path][0])
        self._edited = {path for path in old if all(side.item(path) != difference[path][1] for side in sides)}
        self._has_rust = any(path.endswith(".rs") for path in self._changed)
        self._ids: dict[str, str] = {}
        self._found = Weakening()

    def compare(self, outcomes: dict[str, str] | None = None) -> Weakening:
        found, owners = self._found, self._on_record(self._edited)
        found.edited = {file_of(name) for test in owners for name in (test, self._id(test))}
        unread = self._follow(owners, outcomes) if owners else {}
        if owners and outcomes is not None:
            found.sharpened = self._sharpened(owners)
        # Only the gate writes an entry, so only it needs to know of these.
        if not self._sides:
            resting = self._resting_on_changes(outcomes or {})
            found.unjudged.update(*resting.values())
            if doubted := self._in_doubt(resting | unread):
                found.in_doubt[self._baseline.tree or ""] = doubted
        found.unjudged = self._worth_logging(found.unjudged)
        return found

    def _in_doubt(self, tests: dict[str, list[str]]) -> set[Owned]:
        """An entry that names a feature as altered shows that a gate has passed that change already."""
        if not any(map(is_test_material, self._edited)) or not any(map(_is_product, self._changed)):
            return set()
        others, files = sorted(self._edited - self._found.edited), {file_of(test) for test, _ in self._tests}
        grown = self._on_record(following.resting_on_grown_data(self._baseline, self._result, others, files))
        held = self._held - self._logged("altered")
        return {(id, self._id(test)) for test, ids in (tests | grown).items() for id in ids if id in held}

    def _place(self, tree: Snapshot, test: str) -> str:
        if not self._has_rust:
            return test
        self._ids[place := following.located(tree, test)] = test
        return place

    def _id(self, place: str) -> str:
        return self._ids.get(place, place)

    @cached_property
    def _tests(self) -> list[tuple[str, str]]:
        """Each test on record before, with an owner."""
        held = self._baseline.record.items()
        return [(self._place(self._baseline, t), id) for id, lines in held for t in record.tests_in(lines)]

    def _on_record(self, files: set[str]) -> dict[str, list[str]]:
        """The tests in these files, each with its owners."""
        owners: dict[str, list[str]] = {}
        for test, owner in sorted(row for row in self._tests if file_of(row[0]) in files) if files else ():
            owners.setdefault(test, []).append(owner)
        return owners

    @cached_property
    def _entries(self) -> list[Entry]:
        """Those that the log has gained."""
        return entries.parse(log_text.surplus(self._result.log, self._baseline.log))

    def _logged(self, field: str) -> set[str]:
        return {name for entry in self._entries for name in entry.names(field)}

    @cached_property
    def _passing(self) -> set[str]:
        """The features that pass, and not just from now on."""
        return set((self._result.last_valid_plan() or Plan({})).passing()).difference(self._flipping)

    @cached_property
    def _passed_before(self) -> set[str]:
        return set((self._baseline.last_valid_plan() or self._result.last_valid_plan() or Plan({})).passing())

    @cached_property
    def _held(self) -> set[str]:
        """The features for which a changed assertion is refused."""
        excused = self._logged("reopens").union(*(entry.excused() for entry in self._entries))
        return self._passing & self._passed_before - excused

    def _worth_logging(self, owners: set[str]) -> set[str]:
        """A feature that has never passed has no proof to weaken."""
        new = {id for id in owners if id not in self._logged("altered")}
        drafts = {id for id in new if id != NONE and id not in self._passed_before}
        if drafts and b"reopens" in self._baseline.log:
            drafts -= {id for entry in entries.parse(self._baseline.log) for id in entry.names("reopens")}
        return new - drafts

    def _succession(self, owners: dict[str, list[str]], outcomes: dict[str, str] | None) -> Succession:
        if outcomes is None:
            return following.moves_between(self._baseline, self._result, self._changed, owners, None)
        files = set(self._changed)
        passing = [test for test, how in outcomes.items() if how == PASSED and file_of(test) in files]
        titled = following.namesakes(list(owners), outcomes, files)
        copies = {t: ids for t, ids in self._on_record(set(map(file_of, titled))).items() if t in titled}
        offered = [*passing, *copies]
        return following.moves_between(self._baseline, self._result, self._changed, owners | copies, offered)

    def _follow(self, owners: dict[str, list[str]], outcomes: dict[str, str] | None) -> dict[str, list[str]]:
        """Note what has become of these tests. Gives the changed ones whose language cannot be read."""
        outcomes = outcomes and {self._place(self._result, test): how for test, how in outcomes.items()}
        found, became = self._found, self._succession(owners, outcomes)
        staying = [t for t in owners if t not in became.heirs and not self._passing.isdisjoint(owners[t])]
        hollow = following.hollow(self._result, [*map(self._id, staying)])
        known_weak = self._logged("weakened")
        before, after = self._baseline.record, self._result.record
        followed = {id for id in set[str]().union(*owners.values()) if before[id] != after.get(id)}
        for place, owner in ((place, owner) for place, ids in owners.items() for owner in ids):
            test, loss = self._id(place), became.losses.get(place)
            is_unfinished = owner != NONE and owner not in self._passing
            # Where the record has followed the test already, an id that is still in use may mean another row.
            if place in became.heirs and not (owner in followed and place in (outcomes or {})):
                found.heirs[owner, test] = [*map(self._id, became.heirs[place])]
            if loss and owner in self._held:
                found.assertions[owner, test] = loss
            elif loss or place in became.doubtful or (is_unfinished and place in became.gone):
                found.unjudged.add(owner)
            if loss and owner == NONE and test not in known_weak:
                found.unowned[test] = loss
            if test in hollow and owner in self._passing:
                found.emptied.add((owner, test))
        unread = became.doubtful.intersection(became.unread)
        return {test: ids for test, ids in owners.items() if test in unread}

    def _sharpened(self, owners: dict[str, list[str]]) -> set[str]:
        """A test asserts more than it did if the way back would lose an assertion."""
        baseline, result = self._baseline, self._result
        blind = {id for id in set[str]().union(*owners.values()) if proof.blames_tests(baseline.record[id])}
        tests = [test for test, ids in owners.items() if not blind.isdisjoint(ids)]
        return blind & {
            owner
            for path, names in following.by_file(tests).items()
            for name in assertions.changed(path, result.read(path) or b"", baseline.read(path) or b"", names)
            for owner in owners[f"{path}::{name}"]
        }

    def _resting_on_changes(self, outcomes: dict[str, str]) -> dict[str, list[str]]:
        """The tests that may rest on a changed fixture, snapshot, helper or setting, each with its owners."""
        others = [path for path in self._changed if path not in self._found.edited]
        support = [path for path in others if is_test_material(path) or is_runner_setting(path)]
        # A new file weakens nothing, unless the runner loads it unasked.
        if not any(
            path in self._edited or path.endswith("conftest.py") or is_runner_setting(path)
            for path in support
        ):
            return {}
        files = {file_of(test) for test, _ in self._tests}
        # A file whose tests the run reports, if only as skipped, is no helper unless another names it.
        for path in self._edited.intersection(support, map(file_of, outcomes)):
            stem = path.rpartition("/")[2].partition(".")[0].encode(errors="replace")
            if not any(stem in (self._baseline.read(file) or b"") for file in files):
                support.remove(path)
        return self._on_record(following.touched_support(self._baseline, self._result, support, files))
