"""The name by which a log entry settles a commit. Unlike the commit's id, it survives a rebase."""

from __future__ import annotations

import zlib

from harness.git import trees
from harness.model import paths
from harness.rules.change import Change
from harness.store.snapshot import Snapshot


def _checksum(parts: list[str]) -> str:
    return f"{zlib.crc32(chr(0).join(parts).encode(errors='replace')):08x}"


def of(commit: Snapshot, parent: Snapshot, change: Change) -> str:
    """Who made the commit, when and under what subject; and what it did to the plan's files.

    A script makes many commits with one subject in one second, and only the second part tells them apart.
    """
    assert commit.commit
    did = [change.invalid.message if change.invalid else "", *change.deleted_files]
    did += list(change.after.items) * change.list.moved + [repr(change.after.wrapper)] * change.list.wrapper
    for id in sorted({*change.list.redefined, *change.list.flips}):
        old, new = change.before.items.get(id) or {}, change.after.items.get(id) or {}
        did += [repr((id, key, new.get(key))) for key in sorted({*old, *new}) if old.get(key) != new.get(key)]
    old_folder, new_folder = (trees.folder_id(side.item(paths.FOLDER)) for side in (parent, commit))
    inside = trees.difference(commit.repo.objects, old_folder, new_folder, f"{paths.FOLDER}/")
    # Earlier releases made their keys without the list of files to include.
    for path in {**inside, **{path: None for path in change.changed_files if path != paths.INCLUDE}}:
        was, now = (set((side.read(path) or b"").splitlines()) for side in (parent, commit))
        did += [path, repr(sorted(was - now)), repr(sorted(now - was))] * (path != paths.KNOWLEDGE)
    return f"{_checksum([*commit.commit.identity('author'), commit.commit.subject])}-{_checksum(did)}"
