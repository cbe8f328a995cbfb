"""Which commits are green, which suites each has passed, and what this clone has seen beyond that."""

from __future__ import annotations

from collections.abc import Iterator

from harness.git import trees
from harness.git.objects import FILE, Item
from harness.model import log_text, message, paths, record
from harness.model.plan import NONE
from harness.model.settings import ALWAYS, DONE, Config
from harness.model.suite_run import file_of
from harness.rules import suite as selection
from harness.rules.suite import Impact, Selection
from harness.store import cache
from harness.store.snapshot import Snapshot
from harness.values import Value


def seals(snapshot: Snapshot) -> list[str]:
    """What the commit's `Harness-Green` trailers say, true or not."""
    if snapshot.commit is None or b"arness-" not in snapshot.commit.raw_message:
        return []
    return message.Message(snapshot.commit.message).values(message.GREEN)


def is_sealed(snapshot: Snapshot) -> bool:
    claimed = seals(snapshot)
    return bool(claimed) and snapshot.seal in claimed


def is_green(snapshot: Snapshot) -> bool:
    return sealed_origin(snapshot) is not None


def sealed_origin(snapshot: Snapshot) -> Snapshot | None:
    """The commit whose seal makes this one green. One that only appends to the log is as its parent is."""
    while not is_sealed(snapshot):
        parents = snapshot.parents()
        if len(parents) != 1 or not appends_only(parents[0], snapshot):
            return None
        snapshot = parents[0]
    return snapshot


def appends_only(parent: Snapshot, child: Snapshot) -> bool:
    return (
        child.blob_id(paths.LOG) is not None
        and child.log_id != parent.log_id
        and child.same_but_log(parent)
        and log_text.first_lost(parent.log, child.log) is None
    )


def main_line(tip: Snapshot) -> Iterator[Snapshot]:
    """The commit and its first parents, newest first."""
    snapshot = tip if tip.commit else None
    while snapshot:
        yield snapshot
        snapshot = next(iter(snapshot.parents()), None)


class Seen(Value):
    failing: dict[str, str] = {}  # the commands whose last run failed, each with what went wrong
    unread: set[str] = set()  # the documents that its passing tests have never read
    skipped: dict[str, str] = {}  # the tests on record that this machine skips, each with the reason


def seen_of(tree: Snapshot) -> Seen:
    return Seen(**cache.load(tree.repo, "seen", tree.digest) or {})


def note_seen(tree: Snapshot, **changes: object) -> None:
    if (now := (before := seen_of(tree)).replace(**changes)) != before:
        cache.save(tree.repo, "seen", tree.digest, vars(now))


def _named_as_passed(one: Snapshot) -> list[str]:
    return " ".join(message.Message(one.commit.message).values(message.PASSED)).split() if one.commit else []


def _passed_at(green: Snapshot, config: Config) -> set[str]:
    """Every `always` suite, and the `done` suites that its `Harness-Passed` trailer names."""
    found = {suite.name for suite in config.suites if suite.when == ALWAYS}
    sealed = sealed_origin(green) if len(found) < len(config.suites) else None
    found.update(_named_as_passed(sealed) if sealed else ())
    # The trailer may name a suite that the config has lost since.
    return found & {suite.name for suite in config.suites}


def _impact(before: Snapshot, tree: Snapshot, config: Config) -> Impact:
    files: dict[str, set[str]] = {}

    def run_by(path: str) -> set[str] | None:
        if not files:
            homes = record.suites_by_test(tree.record.get(NONE, record.NOTHING))
            for test in (test for lines in tree.record.values() for test in record.tests_in(lines)):
                files.setdefault(file_of(test), set()).update(homes.get(test, ()))
        return files.get(path)

    difference, unread = trees.difference(tree.repo.objects, before.tree, tree.tree), seen_of(before).unread
    changed = [path for path, pair in difference.items() if not (path in unread and _is_edit(tree, *pair))]
    return selection.impact(config, changed, run_by)


def _is_edit(tree: Snapshot, old: Item | None, new: Item | None) -> bool:
    """A test may see that a file is there, or that it is not empty, without reading it."""
    return bool(old and new and old[0] == new[0] == FILE and tree.repo.objects.blob(new[1]).strip())


def vouches(one: Snapshot) -> bool:
    """Whether it is green, and has not been seen to fail since."""
    return is_green(one) and not seen_of(one).failing


def slow_ones(config: Config, passed: set[str]) -> list[str]:
    """What the `Harness-Passed` trailer names, of the suites that a green tree has passed."""
    return [suite.name for suite in config.suites if suite.when == DONE and suite.name in passed]


def carried_over(tree: Snapshot, green: Snapshot) -> list[str]:
    """The `done` suites whose files are the same in `tree` as in the checkpoint that passed them."""
    config = tree.usable_config()
    if not any(suite.when == DONE for suite in config.suites):
        return []
    return slow_ones(config, _passed_at(green, config) - _impact(green, tree, config).suites)


def waiting(tree: Snapshot, checkpoint: str | None, config: Config) -> list[str]:
    """The `done` suites that the tree's files have not passed."""
    slow = [suite.name for suite in config.suites if suite.when == DONE]
    passed = carried_over(tree, Snapshot.of(tree.repo, checkpoint)) if slow and checkpoint else []
    return [name for name in slow if name not in passed]


def last_passed(tip: Snapshot, suite: str) -> Snapshot | None:
    """The newest commit up to `tip` that says it has passed this `done` suite."""
    for oid in tip.repo.text("rev-list", "-50", f"--grep=^{message.PASSED}:", tip.oid, "--").split():
        if suite in _named_as_passed(found := Snapshot.of(tip.repo, oid)):
            return found
    return None


def _newly_passing(before: Snapshot, tree: Snapshot) -> bool:
    if before.blob_id(paths.LIST) == tree.blob_id(paths.LIST):
        return False
    earlier, now = before.last_valid_plan(), tree.last_valid_plan()
    return not (earlier and now and set(earlier.passing()).issuperset(now.passing()))


def select(tree: Snapshot, earlier: list[Snapshot], config: Config, scope: str) -> Selection:
    """What to run on `tree`. Those of the `earlier` commits that are green may vouch for some suites."""
    greens = list(filter(vouches, {one.oid: one for one in earlier if one.oid}.values()))
    # A flip that a merge or a rebase brings along has not been tested in this company.
    if scope == selection.EVERY or (greens and all(_newly_passing(one, tree) for one in greens)):
        return selection.select(config, selection.EVERY, set(), None)
    impacts = [(one, _impact(one, tree, config)) for one in greens]
    passed = {name for one, impact in impacts for name in _passed_at(one, config) - impact.suites}
    quiet = [impact.untested for one, impact in impacts if not (impact.tested or _newly_passing(one, tree))]
    return selection.select(config, scope, passed, quiet[0] if quiet else None)


def without_running(tree: Snapshot, parent: Snapshot, config: Config) -> Selection | None:
    """For a commit of untested files on a parent that is not green: it runs nothing, and is not green."""
    if not config.suites or tree.same_but_log(parent) or is_green(parent):
        return None
    impact = _impact(parent, tree, config)
    if impact.tested or _newly_passing(parent, tree) or _newly_passing(tree, parent):
        return None
    return Selection(set(), set(), impact.untested, vouched=False)
