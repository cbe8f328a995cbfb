"""Compare the source of the passing features' tests with what it was."""

from __future__ import annotations

from harness import assertions
from harness.git import trees
from harness.history.test_sources import by_file, hollow
from harness.model import entries, log_text, paths, record
from harness.model.plan import Plan
from harness.model.suite_run import file_of
from harness.rules.test_facts import Weakening
from harness.store.snapshot import Snapshot

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence


def of_staged(
    result: Snapshot,
    parents: list[Snapshot],
    trusted: list[Snapshot],
    checkpoint: Snapshot,
    flipping: list[str],
) -> Weakening:
    """Against the parents, and against the `trusted` commits, since which a test may have changed unseen."""
    found = Weakening()
    for baseline in {one.tree: one for one in trusted + parents if one.initialised}.values():
        more = _against(baseline, result, flipping)
        if more.assertions and baseline.tree not in [one.tree for one in trusted]:
            # To put back an assertion that an ungated commit changed is to change it again, and is no fault.
            for earlier in trusted:
                for owner, tests in _against(earlier, baseline, flipping).assertions.items():
                    more.assertions[owner] = {
                        test: how for test, how in more.assertions.get(owner, {}).items() if test not in tests
                    }
        _merge(found, more)
    _merge(found, _emptied_on_arrival(checkpoint, result, flipping))
    return found


def of_past(commit: Snapshot, parents: list[Snapshot], flipping: list[str]) -> Weakening:
    """What the commit did itself. A file that a merge took from one side is that side's doing."""
    found = Weakening()
    for parent in parents:
        _merge(found, _against(parent, commit, flipping, parents))
    return found


def _merge(found: Weakening, more: Weakening) -> None:
    for owner, tests in more.assertions.items():
        if tests:
            found.assertions[owner] = tests | found.assertions.get(owner, {})
    for owner, emptied in more.emptied.items():
        found.emptied.setdefault(owner, []).extend(emptied)
    found.unread += more.unread


def _against(
    baseline: Snapshot, result: Snapshot, flipping: list[str], sides: Sequence[Snapshot] = ()
) -> Weakening:
    found, plan = Weakening(), result.last_valid_plan() or Plan({})
    edited = {
        path
        for path, (was, now) in trees.difference(result.repo.objects, baseline.tree, result.tree).items()
        if was
        and now
        and path not in (paths.LIST, paths.LOG)
        and all(side.item(path) != now for side in sides)
    }
    guarded = _guarded(baseline, edited, plan, flipping)
    if not guarded:
        return found
    for test in sorted(hollow(result, list(guarded))):
        for owner in guarded[test]:
            found.emptied.setdefault(owner, []).append(test)
    then, since = (
        baseline.last_valid_plan() or plan,
        entries.parse(log_text.surplus(result.log, baseline.log)),
    )
    excused = {id for entry in since for field in ("altered", "reopens") for id in entry.names(field)}
    owners = {
        test: [id for id in ids if then.is_passing(id) and id not in excused] for test, ids in guarded.items()
    }
    for path, names in by_file([test for test, ids in owners.items() if ids]).items():
        old, new = baseline.read(path) or b"", result.read(path) or b""
        if assertions.compares(path):
            for name, account in assertions.changed(path, old, new, names).items():
                for owner in owners[f"{path}::{name}"]:
                    found.assertions.setdefault(owner, {})[f"{path}::{name}"] = account
        elif log_text.first_lost(old, new) is not None:
            found.unread += [owner for name in names for owner in owners[f"{path}::{name}"]]
    return found


def _guarded(baseline: Snapshot, files: set[str], plan: Plan, flipping: list[str]) -> dict[str, list[str]]:
    """The tests in these files that `baseline` has on record, each with those of its owners that pass now."""
    lines = "\n".join(line for held in baseline.record.values() for line in held) if files else ""
    owners: dict[str, list[str]] = {}
    if files := {path for path in files if f" {path}::" in lines}:
        for owner, held in baseline.record.items():
            if plan.is_passing(owner) and owner not in flipping:
                for test in record.tests_in(held):
                    if file_of(test) in files:
                        owners.setdefault(test, []).append(owner)
    return owners


def _emptied_on_arrival(since: Snapshot, result: Snapshot, flipping: list[str]) -> Weakening:
    """A flip that came by a squash, rebase or revert has no test to compare with, but emptiness shows."""
    found = Weakening()
    if since.blob_id(paths.LIST) == result.blob_id(paths.LIST):
        return found
    known = {*(since.last_valid_plan() or result.plan).passing(), *flipping}
    arrived = {
        id: record.tests_in(result.record.get(id, record.NOTHING))
        for id in result.plan.passing()
        if id not in known
    }
    empty = hollow(result, sorted({test for tests in arrived.values() for test in tests}))
    for owner, tests in arrived.items():
        if emptied := sorted(empty.intersection(tests)):
            found.emptied[owner] = emptied
            found.assertions[owner] = dict.fromkeys(emptied, "it can no longer fail")
    return found
