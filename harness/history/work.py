"""Finds the commits that are a feature's work."""

from __future__ import annotations

from collections.abc import Iterator

from harness.git import graph, trees
from harness.git.repo import Repo
from harness.history.past_commit import PastCommit
from harness.model import entries, paths
from harness.model.entries import Entry
from harness.model.memory import Memory
from harness.model.plan import short_id
from harness.model.text import escape
from harness.proof.judging import CannotRun
from harness.proof.work import Change, is_harness_file
from harness.store.snapshot import Snapshot


def mentions(id: str) -> list[str]:
    """The options of `git rev-list` that find every commit which may name the feature."""
    if id.isdigit():
        # As mere text, a number is in nearly every commit's trailers.
        return ["-E", f"--grep=(^|[^0-9A-Za-z]){id}([^0-9A-Za-z]|$)"]
    return ["-F", *(f"--grep={name}" for name in {short_id(id), escape(id)})]


def commits_for(repo: Repo, id: str, oids: list[str]) -> Iterator[PastCommit]:
    """Those of the commits that are work on the feature. Each has one parent."""
    for oid in dict.fromkeys(oids):
        commit = Snapshot.of(repo, oid)
        past = PastCommit(commit, commit.parents())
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
    logged = entries.parse(tree.log)
    memory = Memory(logged)
    for start in (memory.reopened.get(id, ""), *memory.earlier_starts.get(id, ())):
        first = next((place for place, entry in enumerate(logged, 1) if entry.id == start), 0)
        # A commit that missed its stamp is there all the same, and a later one has brought its entry.
        unstamped = {tree.repo.objects.commit(oid).subject for oid in unchecked}
        own = [entry for entry in logged[first:] if entry.kind == "commit" and entry.feature == id]
        awaited = {entry.id for entry in own if entry.subject not in unstamped}
        boundary = entries.MARK + start.encode() if start else b""
        changes = _changes_after(boundary, awaited, id, tree, tips, pending, unchecked)
        yield changes
        if all(_changes_nothing(tree.repo, change) for change in changes):
            return


def _changes_after(
    boundary: bytes,
    awaited: set[str],
    id: str,
    tree: Snapshot,
    tips: list[Snapshot],
    pending: list[Entry] | None,
    unchecked: list[str],
) -> list[Change]:
    """Of the commits whose parent's log has the `boundary`. They must bring all the `awaited` entries."""
    repo, found = tree.repo, []
    if pending is not None and all(entry.feature in (id, None) for entry in pending):
        found.append(_change(tips[0], tree))
        awaited -= {entry.id for entry in pending}
    walk = ("rev-list", "--no-merges", "--topo-order", *(tip.oid for tip in tips))
    named = repo.text(*walk, *mentions(id), "--").split()
    # A host's squash may have only the pull request's title for a message, but it has the entry files.
    if awaited and tree.usable_config().pull_requests:
        files = [f"{paths.ENTRY_FILES}/*-{entry}.txt" for entry in sorted(awaited)]
        if unnamed := set(repo.text(*walk, "--full-history", "--", *files).split()).difference(named):
            wanted = unnamed.union(named)
            named = [oid for oid in repo.text(*walk, "--").split() if oid in wanted]
    own = [
        past
        for past in commits_for(repo, id, [*reversed(unchecked), *named])
        if boundary in past.parents[0].log
    ]
    if awaited.difference(entry.id for past in own for entry in past.entries):
        raise CannotRun("some of its commits are squashed together with other work, or are not in this clone")
    reverted = _reverted(tips, own[-1].commit.oid) if own else set()
    return found + [
        _change(past.parents[0], past.snapshot) for past in own if past.commit.oid not in reverted
    ]


def _change(before: Snapshot, after: Snapshot) -> Change:
    return Change(before.tree, after.tree or "")


def _changes_nothing(repo: Repo, change: Change) -> bool:
    return all(map(is_harness_file, trees.difference(repo.objects, change.before, change.after)))


def _reverted(tips: list[Snapshot], oldest: str) -> set[str]:
    """The commits from `oldest` on that a revert has taken back, unless that was taken back in its turn."""
    repo, found = tips[0].repo, set[str]()
    walk = ("rev-list", "--no-merges", "--topo-order", "-i", "--grep=revert", *(tip.oid for tip in tips))
    for oid in repo.text(*walk, f"^{oldest}", "--").split():
        commit = Snapshot.of(repo, oid)
        if oid in found or not commit.parents():
            continue
        past = PastCommit(commit, commit.parents())
        if past.undone:
            found |= _brought_by(past.undone)
        elif any(entry.kind in ("revert", "undo") for entry in past.entries):
            # It went back to the last commit that had the same files.
            line = graph.first_parents(repo.objects, past.parents[0].oid)
            target = next(
                (one for one in line if _changes_nothing(repo, Change(one.tree, past.commit.tree))), None
            )
            found.update(repo.text("rev-list", oid, f"^{target.oid}", "--").split() if target else ())
    return found


def _brought_by(past: PastCommit) -> set[str]:
    """The commit, and for a merge also those of its branch."""
    earlier = [f"^{parent.oid}" for parent in past.parents[:1]]
    return set(past.snapshot.repo.text("rev-list", past.commit.oid, *earlier, "--").split())
