"""Find the commit that brought a log entry, and show what a commit changed."""

from __future__ import annotations

import bisect
import itertools
import re

from harness.git import graph
from harness.model import entries, paths, record, test_files
from harness.model.suite_run import file_of
from harness.store.snapshot import Snapshot

_BOOKKEEPING = (paths.LOG, f"{paths.FOLDER}/log")
_FILE_START = re.compile(r"(?m)^(?=diff --git )")


def commit_of(tip: Snapshot, entry_id: str) -> Snapshot | None:
    """The log only grows, so a binary search finds it. After a merge, the search goes on in the branch."""
    repo, tag = tip.repo, entries.MARK + entry_id.encode()
    if tag not in tip.log:
        return None

    def lacks(oid: str) -> bool:
        return tag not in Snapshot.of(repo, oid).log

    while True:
        # Most entries that are asked for are recent, so the line is read in steps that double.
        older, line = (commit.oid for commit in graph.first_parents(repo.objects, tip.oid)), list[str]()
        while more := list(itertools.islice(older, len(line) + 1)):
            line += more
            if lacks(line[-1]):
                break
        found = Snapshot.of(repo, line[bisect.bisect_left(line, True, key=lacks) - 1])
        parents = found.parents()
        branch = next((side for side in parents[1:] if tag in side.log), None)
        if branch is None:
            # The oldest commit of a shallow clone seems to bring every entry.
            return found if parents else None
        tip = branch


def patch(commit: Snapshot, with_plan: bool = False, only_tests: bool = False) -> list[str]:
    """The commit's diff against its first parent, one file at a time, with the tests first."""
    parents = commit.parents()
    if not parents:
        return []
    hidden = _BOOKKEEPING if with_plan else (*_BOOKKEEPING, paths.LIST, paths.EVIDENCE)
    # Git calls a file above the threshold binary, and so spares the memory that its lines would take.
    settings = ("-c", "core.quotePath=false", "-c", "core.bigFileThreshold=4m")
    options = ("-r", "-p", "-M", "--no-color", "--no-ext-diff", "--no-textconv")
    others = (f":(top,exclude){path}" for path in hidden)
    raw = commit.repo.run(*settings, "diff-tree", *options, parents[0].oid, commit.oid, "--", *others)
    files = _FILE_START.split(raw.decode(errors="replace").replace("\r\n", "\n"))[1:]
    held = [*parents[0].record.values(), *commit.record.values()]
    tested = {file_of(test) for lines in held for test in record.tests_in(lines)}
    tests = [text for text in files if _path(text) in tested or test_files.is_test_material(_path(text))]
    return tests if only_tests else list(dict.fromkeys([*tests, *files]))


def _path(file_diff: str) -> str:
    return file_diff.partition("\n")[0].rpartition(" b/")[2]
