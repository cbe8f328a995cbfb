"""Read and write the evidence folder."""

from __future__ import annotations

from harness.git import trees
from harness.git.objects import FILE, FOLDER, SUBMODULE, Item, Objects
from harness.git.repo import Repo
from harness.model import record
from harness.model.record import NOTHING, Record
from harness.store import cache


def load(repo: Repo, tree: str | None) -> Record:
    """The whole record. Only files that differ from the last one loaded are read."""
    if tree is None:
        return {}
    in_memory = repo.parsed.get("evidence")
    last: tuple[str | None, Record] = in_memory or cache.load(repo, "evidence", "last") or (None, {})
    known_tree, found = last
    if known_tree != tree:
        if known_tree and repo.objects.resolve(known_tree) is None:
            known_tree, found = None, {}
        changed = {owner: lines for owner, (_, lines) in difference(repo.objects, known_tree, tree).items()}
        found = {owner: lines for owner, lines in (found | changed).items() if lines}
        # An audit loads many versions, and must not write each one.
        if not in_memory:
            remember(repo, tree, found)
    repo.parsed["evidence"] = tree, found
    return dict(found)


def remember(repo: Repo, tree: str | None, found: Record) -> None:
    cache.save(repo, "evidence", "last", (tree, found))


def difference(
    objects: Objects, old: str | None, new: str | None
) -> dict[str, tuple[frozenset[str], frozenset[str]]]:
    """For each owner whose lines differ: what they were, and what they are."""
    sides: tuple[Record, Record] = ({}, {})
    for name, pair in trees.difference(objects, old, new).items():
        for side, item in zip(sides, pair, strict=True):
            if item and item[0] not in (FOLDER, SUBMODULE):
                owner, lines = record.parse(name, objects.blob(item[1]))
                # A file counts only under its owner's name, so a stray copy cannot stand in for it.
                side[owner if record.path_of(owner).endswith("/" + name) else name] = lines
    pairs = {
        owner: (sides[0].get(owner, NOTHING), sides[1].get(owner, NOTHING))
        for owner in {**sides[0], **sides[1]}
    }
    return {owner: pair for owner, pair in pairs.items() if pair[0] != pair[1]}


def edits(objects: Objects, changed: Record) -> dict[str, Item | None]:
    """The tree edits that give each owner these lines."""
    return {
        record.path_of(owner): (FILE, objects.put("blob", record.render(owner, lines))) if lines else None
        for owner, lines in changed.items()
    }
