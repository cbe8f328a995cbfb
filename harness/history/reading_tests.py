"""What the source of the tests says: which commit brought each, and which a run left out."""

from __future__ import annotations

import os
import re

from harness.git import trees, worktree
from harness.model import log_text, paths, record
from harness.model.message import Message
from harness.model.plan import NONE
from harness.model.suite_run import file_of, name_of
from harness.proof import assertions
from harness.proof.following import by_file, located
from harness.store import evidence
from harness.store.snapshot import Snapshot

_REACH = 50  # commits of one file
_BORDERS = ("::", "/", " > ")  # between a test's name and that of its subtest
# The marks with which runners leave a test out, or all the others.
_LEAVES_OUT = (
    rb"(?i)(?:\.|@|#\[)(?:skip|xfail|expectedFailure|only\b|todo\b|fixme\b|ignore\b|Disabled)"
    rb"|\b(?:importorskip|x(?:it|test|describe)\b|(?:skip|todo|only)\s*:)"
)


def uncommitted(snapshot: Snapshot, tests: list[str]) -> set[str]:
    """The tests in files that Git ignores, which no clone has. One compiled from a tracked file is not."""
    repo = snapshot.repo
    lacking = (path for path in by_file(tests) if not snapshot.blob_id(path))
    absent = {path for path in lacking if os.path.isfile(repo.path(path))}
    if not absent:
        return set()

    def stem(path: str) -> str:
        return os.path.splitext(os.path.basename(path))[0]

    tracked = {stem(path) for path in worktree.split(repo.run("ls-files", "-z", "--recurse-submodules"))}
    return {test for test in tests if file_of(test) in absent and stem(file_of(test)) not in tracked}


def mentions(source: bytes | None, test: str) -> bool:
    """Whether the test's own name, without groups and parameters, stands in the source."""
    name = test.partition("::")[2].partition("[")[0].rpartition("::")[2].rpartition(" > ")[2]
    name = name.partition("/")[0] if file_of(test).endswith(".go") else name
    return bool(source and _has(source, name))


def came_ungated(tests: list[str], ungated: list[str], parent: Snapshot, result: Snapshot) -> set[str]:
    """Those of the new tests that one of the `ungated` commits brought, and not this one."""
    if not tests or not ungated:
        return set()
    files: dict[str, list[str]] = {}
    for test in tests:
        files.setdefault(file_of(located(result, test)), []).append(test)
    placed = {path: found for path, found in files.items() if result.blob_id(path)}
    unplaced = [test for path, found in files.items() if path not in placed for test in found]
    older = _named_by_no_change(unplaced, parent, result) if unplaced else set()
    for oid in ungated:
        older.update(_brought_by(Snapshot.of(result.repo, oid), placed, result))
    return older


def _brought_by(commit: Snapshot, tests_by_file: dict[str, list[str]], result: Snapshot) -> set[str]:
    earlier = next((one for one in commit.parents() if one.initialised), Snapshot(commit.repo, None))
    found: set[str] = set()
    for path, tests in tests_by_file.items():
        if commit.blob_id(path) == earlier.blob_id(path):
            continue
        now, was = commit.read(path), earlier.read(path)
        untouched = commit.blob_id(path) == result.blob_id(path)
        found.update(test for test in tests if (untouched or mentions(now, test)) and not mentions(was, test))
    return found


def _named_by_no_change(tests: list[str], parent: Snapshot, result: Snapshot) -> set[str]:
    """Where a report gives no file, a test is this commit's only if a file that it changes names it."""
    texts = [
        path.encode(errors="replace") + b"\n" + (result.read(path) or b"")
        for path in trees.difference(result.repo.objects, parent.tree, result.tree)
        if path != paths.LIST and not paths.is_log(path)
    ]
    return {test for test in tests if not any(mentions(text, test) for text in texts)}


def came_earlier(tests: list[str], parent: Snapshot) -> dict[str, str]:
    """Those of the tests that `parent` has already, each with the feature of the commit that brought it."""
    found = {}
    for path, names in by_file(tests).items():
        source = parent.read(path)
        left = [f"{path}::{name}" for name in names if mentions(source, f"{path}::{name}")]
        found.update(dict.fromkeys(left, NONE))
        asked = ("rev-list", f"-{_REACH}", "--no-merges", parent.oid, "--", f":(literal){path}")
        for oid in parent.repo.text(*asked).split() if left else ():
            commit = Snapshot.of(parent.repo, oid)
            assert commit.commit
            before = next((one.read(path) for one in commit.parents()), None)
            brought = {test for test in left if not mentions(before, test)}
            found.update(dict.fromkeys(brought, Message(commit.commit.message).feature() or NONE))
            if not (left := [test for test in left if test not in brought]):
                break
    return found


def recorded_by(commit: Snapshot) -> dict[str, list[str]]:
    """The tests that the commit put on record, by owner."""
    earlier = commit.parents()[:1]
    if not earlier or not earlier[0].initialised:
        return {}
    added = evidence.difference(commit.repo.objects, earlier[0].evidence_tree, commit.evidence_tree)
    gained = {owner: record.of_kind(now - was, record.TEST) for owner, (was, now) in added.items()}
    return {owner: tests for owner, tests in gained.items() if tests}


def pinned_left_out(snapshot: Snapshot, paths: list[str], outcomes: dict[str, str]) -> list[str]:
    """A runner need not report a test that its settings filter away. Only the source shows it."""
    found = []
    for path in dict.fromkeys(paths):
        reported = [test for test in outcomes if file_of(test) == path]
        found += pinned_in_source(path, snapshot.read(path) or b"", reported)
    return found


def pinned_in_source(path: str, source: bytes, reported: list[str]) -> list[str]:
    """The tests that the source declares, and that the `reported` ids do not cover with all their rows."""
    from harness.proof.assertions.cases import Case, Cases  # Few commits need the readers.
    from harness.proof.assertions.javascript_titles import HOLE, fillings

    cases = Cases({path: source})
    try:
        declared = [f"{path}::{name}" for name in cases.files[path].declared()]
    except RecursionError:
        return []
    runs: dict[int, list[Case]] = {}  # by the test in the source that they run
    for test in reported:
        cases.add(test)
        for trace in cases.files[path].traces(name_of(test)) if test in cases.of else ():
            runs.setdefault(id(trace), []).append(cases.of[test])

    def is_covered(test: str) -> bool:
        cases.add(test)
        if test not in cases.of:
            return True
        own = [case for trace in cases.files[path].traces(name_of(test)) for case in runs.get(id(trace), ())]
        if own:
            return sum(case.rows for case in own) >= cases.of[test].rows
        has_subtests = any(one.startswith(test + border) for one in reported for border in _BORDERS)
        # A title that is worked out at run time has holes in the source.
        return has_subtests or (HOLE in test and any(fillings(test, one) is not None for one in reported))

    missing = [test for test in declared if not is_covered(test)]
    # Where no id can be found in the source, as with one id for the whole file, the source cannot tell.
    return [test.replace(HOLE, "…") for test in missing] if runs or missing != declared else []


def may_be_gone(tests: list[str], before: Snapshot, after: Snapshot) -> bool:
    """Whether the step between two trees may have deleted, renamed or skipped one of the tests."""
    return any(
        may_have_lost(path, old, after.read(path) or b"", names)
        for path, names in by_file(tests).items()
        if before.blob_id(path) != after.blob_id(path) and (old := before.read(path))
    )


def may_have_lost(path: str, old: bytes, new: bytes, names: list[str]) -> bool:
    """To add a test, or to edit a body, leaves no doubt. It must not cost a run of a slow suite."""
    if len(re.findall(_LEAVES_OUT, new)) > len(re.findall(_LEAVES_OUT, old)):
        return True
    was, now = (assertions.SourceFile(path, source).traces for source in (old, new))
    for name in names:
        *groups, title = re.split("::| > ", name.partition("[")[0])
        if any(_has(old, part) and not _has(new, part) for part in (*groups, title)):
            return True
        if was(name) and not now(name):
            return True
        # The id of a table's row does not stand in the source.
        if "[" in name and was(name):
            if assertions.changed(path, old, new, [name]):
                return True
        elif ("[" in name or not _has(old, title)) and log_text.surplus(old, new).strip():
            return True
    return False


def _has(source: bytes, words: str) -> bool:
    return bool(re.search(rb"(?<!\w)%s(?!\w)" % re.escape(words.strip().encode(errors="replace")), source))
