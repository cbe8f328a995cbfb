"""Read, compare and edit trees without an index."""

from __future__ import annotations

from harness.git.objects import FILE, FOLDER, SUBMODULE, Commit, Item, Listing, Objects, parse_rows
from harness.git.repo import Repo

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypeVar

    Same = TypeVar("Same", bound="Tree")

Difference = dict[str, tuple[Item | None, Item | None]]


class Tree:
    """The files of one commit, or of a tree that is not committed. With no id, it is empty."""

    def __init__(self, repo: Repo, tree: str | None, commit: Commit | None = None) -> None:
        self.repo = repo
        self.tree = tree
        self.commit = commit

    @classmethod
    def of(cls, repo: Repo, oid: str | None) -> Tree:
        commit = repo.objects.commit(oid) if oid else None
        return cls(repo, commit.tree if commit else None, commit)

    @property
    def oid(self) -> str:
        """The commit's id; empty for a tree that is not committed."""
        return self.commit.oid if self.commit else ""

    def item(self, path: str) -> Item | None:
        return self.repo.objects.item(self.tree, path)

    def blob_id(self, path: str) -> str | None:
        item = self.item(path)
        return item[1] if item and item[0] not in (FOLDER, SUBMODULE) else None

    def read(self, path: str) -> bytes | None:
        oid = self.blob_id(path)
        return self.repo.objects.blob(oid) if oid else None

    def edited(self: Same, changes: dict[str, Item | None]) -> Same:
        changes = {path: item for path, item in changes.items() if item != self.item(path)}
        return type(self)(self.repo, edit(self.repo.objects, self.tree, changes)) if changes else self

    def with_files(self: Same, contents: dict[str, bytes]) -> Same:
        """Each keeps its mode."""
        put = self.repo.objects.put
        return self.edited(
            {path: ((self.item(path) or (FILE,))[0], put("blob", data)) for path, data in contents.items()}
        )


def folder_id(item: Item | None) -> str | None:
    return item[1] if item and item[0] == FOLDER else None


def apart(objects: Objects, old: str | None, new: str | None) -> tuple[Listing, Listing]:
    """What only the one has at its top, and what only the other has."""
    old_rows, new_rows = set(objects.rows(old)), set(objects.rows(new))
    return parse_rows(sorted(old_rows - new_rows)), parse_rows(sorted(new_rows - old_rows))


def difference(objects: Objects, old: str | None, new: str | None, prefix: str = "") -> Difference:
    """Each file that differs, with what it was and what it is."""
    found: Difference = {}
    if old == new:
        return found
    before, after = apart(objects, old, new)
    for name in sorted({*before, *after}):
        was, now = before.get(name), after.get(name)
        found.update(difference(objects, folder_id(was), folder_id(now), f"{prefix}{name}/"))
        pair = (None if folder_id(was) else was, None if folder_id(now) else now)
        if pair != (None, None):
            found[prefix + name] = pair
    return found


def edit(objects: Objects, tree: str | None, changes: dict[str, Item | None]) -> str:
    """The tree with each path set, or removed where its item is None."""
    if tree and not changes:
        return tree
    return objects.put("tree", _serialise(_edited(objects, tree, changes)))


def _edited(objects: Objects, oid: str | None, changes: dict[str, Item | None]) -> Listing:
    tree = dict(objects.tree(oid))
    below: dict[str, dict[str, Item | None]] = {}
    for path, item in changes.items():
        name, slash, rest = path.partition("/")
        if slash:
            below.setdefault(name, {})[rest] = item
        elif item is None:
            tree.pop(name, None)
        else:
            tree[name] = item
    for name, inner in below.items():
        if folder := _edited(objects, folder_id(tree.get(name)), inner):
            tree[name] = (FOLDER, objects.put("tree", _serialise(folder)))
        elif folder_id(tree.get(name)):
            del tree[name]
    return tree


def _serialise(tree: Listing) -> bytes:
    rows = []
    for name, (mode, oid) in tree.items():
        raw = name.encode(errors="surrogateescape")
        # Git sorts a folder as if its name ended in a slash.
        rows.append(
            (raw + b"/" if mode == FOLDER else raw, b"%s %s\0%s" % (mode.encode(), raw, bytes.fromhex(oid)))
        )
    return b"".join(row for _, row in sorted(rows))
