"""A feature's work: what its own commits changed, and the tree with that backed out or emptied."""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterator

from harness.git import trees, worktree
from harness.git.objects import EXECUTABLE, FILE, Item
from harness.git.repo import Repo
from harness.history.past_commit import PastCommit
from harness.model import entries, paths, test_files, undoing
from harness.model.entries import Entry
from harness.model.memory import Memory
from harness.model.plan import short_id
from harness.model.suite_run import file_of, name_of
from harness.model.text import escape, one_line
from harness.proof import functions
from harness.rules.challenge import CannotRun
from harness.store.snapshot import Snapshot
from harness.values import Value

_HARNESS_FILES = (paths.LIST, paths.LOG, paths.INIT_SCRIPT)
_INTERPRETERS = (
    "sh",
    "bash",
    "zsh",
    "python",
    "pytest",
    "node",
    "deno",
    "bun",
    "tsx",
    "ts-node",
    "ruby",
    "perl",
    "php",
)


class Change(Value):
    tree: str  # as the commit left it
    files: trees.Difference

    @classmethod
    def between(cls, before: Snapshot, after: Snapshot) -> Change:
        return cls(after.tree or "", trees.difference(after.repo.objects, before.tree, after.tree))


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

    If a review sent it back and something has been mended, further lists follow. Each reaches back to
    the time before.

    Where `tree` is about to be committed for the feature, `pending` has the entries that it brings along.
    `unchecked` are commits that passed it outside the gate, and may not name it.
    """
    logged = entries.parse(tree.log)
    memory = Memory(logged)
    for start in (memory.reopened.get(id, ""), *memory.sent_back.get(id, ())):
        first = next((place for place, entry in enumerate(logged, 1) if entry.id == start), 0)
        awaited = {e.id for e in logged[first:] if e.kind == "commit" and e.feature == id}
        boundary = entries.MARK + start.encode() if start else b""
        changes = _changes_after(boundary, awaited, id, tree, tips, pending, unchecked)
        yield changes
        if all(_is_ours(path) for change in changes for path in change.files):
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
        found.append(Change.between(tips[0], tree))
        awaited -= {entry.id for entry in pending}
    walk = ("rev-list", "--no-merges", "--topo-order", *(tip.oid for tip in tips))
    named = repo.text(*walk, *mentions(id), "--").split()
    # A host's squash may have only the pull request's title for a message, but it has the entry files.
    if awaited and tree.usable_config().pull_requests:
        files = [f"{paths.ENTRY_FILES}/*-{entry}.txt" for entry in sorted(awaited)]
        if unnamed := set(repo.text(*walk, "--full-history", "--", *files).split()).difference(named):
            wanted = unnamed.union(named)
            named = [oid for oid in repo.text(*walk, "--").split() if oid in wanted]
    for past in commits_for(repo, id, [*reversed(unchecked), *named]):
        if boundary in past.parents[0].log:
            found.append(Change.between(past.parents[0], past.snapshot))
            awaited -= {entry.id for entry in past.entries}
    if awaited:
        raise CannotRun("some of its commits are squashed together with other work, or are not in this clone")
    return found


def _scripts(command: str) -> set[str]:
    """The files that a command runs, as against those that it only reads."""
    try:
        words = list(shlex.shlex(command, posix=True, punctuation_chars=True))
    except ValueError:
        words = command.split()
    found, expects_script = set(), True
    for word in words:
        if not word.strip("();&|") or word.rpartition("/")[2].rstrip("0123456789.") in _INTERPRETERS:
            expects_script = True
        elif expects_script and not word.startswith("-") and "=" not in word:
            found.add(word.removeprefix("./"))
            expects_script = False
    return found


def test_material(tests: list[str], commands: list[tuple[str, str]], pinned: list[str]) -> set[str]:
    """The files that are no work, whatever their names: those that hold tests, and the checks' scripts.

    Each of the `commands` comes after the folder in which it runs.
    """
    scripts = (os.path.join(folder, script) for folder, command in commands for script in _scripts(command))
    found = {*pinned, *map(os.path.normpath, scripts)}
    # Rust's inline tests and doc tests stand in the very file that they test.
    return found | {
        file_of(test) for test in tests if not (file_of(test).endswith(".rs") or is_doc_test(test))
    }


def is_doc_test(test: str) -> bool:
    path, name = file_of(test), name_of(test)
    if path.endswith(".rs"):
        return name.endswith("(doc)")
    module = path.removesuffix("/__init__.py").removesuffix(".py").rpartition("/")[2]
    return path.endswith(".py") and module in name.split(".")


def _is_ours(path: str) -> bool:
    return path in _HARNESS_FILES or path.startswith(f"{paths.FOLDER}/")


def _is_work(path: str, material: set[str]) -> bool:
    supports = (test_files.is_test_material, test_files.is_runner_setting, test_files.is_build_setting)
    return not (_is_ours(path) or path in material or any(fits(path) for fits in supports))


def backed_out(tree: Snapshot, changes: list[Change], material: set[str]) -> Snapshot:
    edits: dict[str, Item | None] = {}
    for change in changes:
        work = {path: items for path, items in change.files.items() if _is_work(path, material)}
        lost = [path for path, (_, after) in work.items() if after and not edits.get(path, tree.item(path))]
        renamed = _renamed(change, tree.edited(edits)) if lost else {}
        for old_path, (before, after) in work.items():
            path = renamed.get(old_path, old_path)
            edits[path] = _undone(tree, path, before, after, edits.get(path, tree.item(path)))
    return tree.edited(edits)


def _renamed(change: Change, now: Snapshot) -> dict[str, str]:
    """The present paths of the files that other commits have moved since."""
    now.repo.objects.flush()
    options = ("-r", "-z", "-M", "--name-status", "--diff-filter=R")
    words = worktree.split(now.repo.run("diff-tree", *options, change.tree, now.tree or ""))
    return dict(zip(words[1::3], words[2::3], strict=True))


def _undone(
    tree: Snapshot, path: str, before: Item | None, after: Item | None, now: Item | None
) -> Item | None:
    objects, sides = tree.repo.objects, (before, after, now)
    conflict = CannotRun(
        f"later commits changed the same lines of {one_line(path, 120)}, so its work cannot be backed out"
    )
    if now == before:
        return now
    if now is None or any(item and item[0] not in (FILE, EXECUTABLE) for item in sides):
        if now != after:
            raise conflict
        return before
    sources = [objects.blob(item[1]) if item else b"" for item in sides]
    was, made, code = (functions.without_inline_tests(path, source) for source in sources)
    undone = code if was == made else undoing.undo(was, made, code)
    if undone is None:
        raise conflict
    whole = sources[2] if undone == code else functions.with_inline_tests(path, undone, sources[2])
    if before is None and not whole.strip():
        stand_in = functions.stand_in(path, sources[2])
        return (now[0], objects.put("blob", stand_in)) if stand_in else None
    return before[0] if before and after and now[0] == after[0] else now[0], objects.put("blob", whole)


def emptied(tree: Snapshot, without: Snapshot, only_if_added: bool) -> Snapshot | None:
    """The tree with the bodies of the work's functions emptied. None where there are none to empty."""
    found = {
        path: result
        for path, (_, now) in trees.difference(tree.repo.objects, without.tree, tree.tree).items()
        if now and now[0] in (FILE, EXECUTABLE)
        if (result := functions.emptied(path, without.read(path), tree.read(path) or b""))
    }
    if not any(result.added or not only_if_added for result in found.values()):
        return None
    return tree.with_files({path: result.source for path, result in found.items()})
