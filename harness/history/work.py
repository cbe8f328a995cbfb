"""Find the commits that are a feature's work, or that brought a log entry."""

from __future__ import annotations

import bisect
import itertools
import re
from collections.abc import Iterator

from harness.git import graph, trees
from harness.git.repo import Repo
from harness.history.past_commit import PastCommit
from harness.model import entries, paths, record
from harness.model.entries import Entry
from harness.model.memory import Memory
from harness.model.plan import short_id
from harness.model.suite_run import file_of
from harness.model.tests import is_test_material
from harness.model.text import escape
from harness.proof.checks import CannotRun
from harness.proof.work import Change, is_harness_file
from harness.store.snapshot import Snapshot

_BOOKKEEPING = (paths.LOG, paths.ENTRY_FILES)


def mentions(id: str) -> list[str]:
    """The options of `git rev-list` that find every commit which may name the feature."""
    if id.isdigit():
        # As mere text, a number is in nearly every commit's trailers.
        return ["-E", f"--grep=(^|[^0-9A-Za-z]){id}([^0-9A-Za-z]|$)"]
    return ["-F", *(f"--grep={name}" for name in {short_id(id), escape(id)})]


def commits_for(repo: Repo, id: str, oids: list[str]) -> Iterator[PastCommit]:
    """Those of the commits that are work on the feature. Each has one parent."""
    for oid in dict.fromkeys(oids):
        past = PastCommit.of(repo, oid)
        is_work = past.ungated or any(entry.kind in entries.JUDGED for entry in past.entries)
        if past.feature == id and is_work and len(past.parents) == 1:
            yield past


def own_changes(
    id: str, tree: Snapshot, tips: list[Snapshot], pending: list[Entry] | None, unchecked: list[str]
) -> Iterator[list[Change]]:
    """What each of the feature's commits changed since it last became failing, newest first.

    If it was reopened and something has been mended, further lists follow. Each reaches back to the time
    before. Commits that have been reverted are left out.

    Where `tree` is about to be committed for the feature, `pending` has the entries that it brings along.
    `unchecked` are commits that passed it outside the gate, and may not name it.
    """
    repo, logged = tree.repo, entries.parse(tree.log)
    memory = Memory(logged)
    # A commit that missed its stamp is there all the same, and a later one has brought its entry.
    unstamped = {repo.objects.commit(oid).subject for oid in unchecked}
    is_pending = pending is not None and all(entry.feature in (id, None) for entry in pending)
    brought = {entry.id for entry in pending or () if is_pending}
    for start in (memory.reopened.get(id, ""), *memory.earlier_starts.get(id, ())):
        first = next((place for place, entry in enumerate(logged, 1) if entry.id == start), 0)
        own = [entry for entry in logged[first:] if entry.kind == "commit" and entry.feature == id]
        awaited = {entry.id for entry in own if entry.subject not in unstamped} - brought
        boundary = entries.MARK + start.encode() if start else b""
        candidates = commits_for(repo, id, [*reversed(unchecked), *_naming(id, awaited, tree, tips)])
        commits = [past for past in candidates if boundary in past.parents[0].log]
        if awaited.difference(entry.id for past in commits for entry in past.entries):
            raise CannotRun(
                "some of its commits are squashed together with other work, or are not in this clone"
            )
        reverted = _reverted(tips, commits[-1].commit.oid) if commits else set()
        kept = [past for past in commits if past.commit.oid not in reverted]
        changes = [Change(tips[0].tree, tree.tree or "")] if is_pending else []
        changes += [Change(past.parents[0].tree, past.commit.tree) for past in kept]
        yield changes
        if all(_changes_nothing(repo, change) for change in changes):
            return


def _naming(id: str, awaited: set[str], tree: Snapshot, tips: list[Snapshot]) -> list[str]:
    """The commits that may name the feature, or that bring one of the `awaited` entries, newest first."""
    repo, walk = tree.repo, ("rev-list", "--no-merges", "--topo-order", *(tip.oid for tip in tips))
    named = repo.text(*walk, *mentions(id), "--").split()
    # A host's squash may have only the pull request's title for a message, but it has the entry files.
    if awaited and tree.usable_config().pull_requests:
        files = [f"{paths.ENTRY_FILES}/*-{entry}.txt" for entry in sorted(awaited)]
        wanted = set(repo.text(*walk, "--full-history", "--", *files).split()).union(named)
        if len(wanted) > len(named):
            return [oid for oid in repo.text(*walk, "--").split() if oid in wanted]
    return named


def _changes_nothing(repo: Repo, change: Change) -> bool:
    return all(map(is_harness_file, trees.difference(repo.objects, change.before, change.after)))


def _reverted(tips: list[Snapshot], oldest: str) -> set[str]:
    """The commits from `oldest` on that a revert has taken back, unless that was taken back in its turn."""
    repo, found = tips[0].repo, set[str]()
    walk = ("rev-list", "--no-merges", "--topo-order", "-i", "--grep=revert", *(tip.oid for tip in tips))
    for oid in repo.text(*walk, f"^{oldest}", "--").split():
        if oid in found:
            continue
        past = PastCommit.of(repo, oid)
        if past.undone:
            # A merge is taken back with the commits of its branch.
            earlier = [f"^{parent.oid}" for parent in past.undone.parents[:1]]
            found.update(repo.text("rev-list", past.undone.commit.oid, *earlier, "--").split())
        elif any(entry.kind in ("revert", "undo") for entry in past.entries):
            # It went back to the last commit that had the same files.
            line = graph.first_parents(repo.objects, past.parents[0].oid)
            same = (one for one in line if _changes_nothing(repo, Change(one.tree, past.commit.tree)))
            if target := next(same, None):
                found.update(repo.text("rev-list", oid, f"^{target.oid}", "--").split())
    return found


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
    files = re.split(r"(?m)^(?=diff --git )", raw.decode(errors="replace").replace("\r\n", "\n"))[1:]
    held = [*parents[0].record.values(), *commit.record.values()]
    tested = {file_of(test) for lines in held for test in record.tests_in(lines)}
    tests = [text for text in files if _path(text) in tested or is_test_material(_path(text))]
    return tests if only_tests else list(dict.fromkeys([*tests, *files]))


def _path(file_diff: str) -> str:
    return file_diff.partition("\n")[0].rpartition(" b/")[2]
