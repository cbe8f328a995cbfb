"""Find the private files that a commit, or the working folder, would add to what is committed already."""

from __future__ import annotations

import os

from harness import files
from harness.git import trees, worktree
from harness.git.objects import EXECUTABLE, FILE, Item, Objects
from harness.model import log_text, paths, private, tokens
from harness.model.private import GENERATED, HUGE, LARGEST, SECRET_FILE, TOKEN, Private
from harness.values import Value

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Sequence

    from harness.model.settings import Config
    from harness.store.snapshot import Snapshot

_STORED_ELSEWHERE = (b"lfs", b"git-crypt", b"crypt")


class _Before:
    """What is committed already. A file or a line may move from any of the `touched` paths."""

    def __init__(self, objects: Objects, sides: Sequence[Snapshot], touched: Iterable[str]) -> None:
        self._objects, self._sides, self._touched = objects, sides, list(touched)
        self._old: dict[str, list[str]] | None = None
        self._secrets: dict[str, set[str]] = {}

    def items(self, path: str) -> list[Item]:
        return [item for side in self._sides if (item := side.item(path.rstrip("/")))]

    def _versions(self) -> dict[str, list[str]]:
        if self._old is None:
            found = {
                path: [oid for mode, oid in self.items(path) if _is_file(mode)] for path in self._touched
            }
            self._old = {path: oids for path, oids in found.items() if oids}
        return self._old

    def has_file(self, path: str, size: int) -> bool:
        """Whether it is there, or has moved from a file of the same name or size."""
        name = os.path.basename(path)
        return any(
            os.path.basename(old) == name or size in map(self._objects.size, oids)
            for old, oids in self._versions().items()
        )

    def has_folder(self, folder: str) -> bool:
        """Whether that folder of generated files is there, or has moved."""
        name = os.path.basename(folder.rstrip("/"))
        moved = (private.generated(old) or "" for old in self._versions())
        return bool(self.items(folder)) or any(os.path.basename(one.rstrip("/")) == name for one in moved)

    def was_huge(self, path: str, size: int) -> bool:
        sizes = {old: max(map(self._objects.size, oids)) for old, oids in self._versions().items()}
        return sizes.get(path, 0) > LARGEST or size in sizes.values()

    def has_secret(self, path: str, value: str) -> bool:
        versions = self._versions()
        # Nearly always it is in the same file, which spares reading the others.
        return any(
            value in self._secrets_of(old, oid)
            for old in sorted(versions, key=lambda old: old != path)
            for oid in versions[old]
        )

    def _secrets_of(self, path: str, oid: str) -> set[str]:
        if oid not in self._secrets:
            data = self._objects.blob(oid) if self._objects.size(oid) <= LARGEST else b""
            self._secrets[oid] = {one.value for one in private.secrets_in(path, private.text_of(data))}
        return self._secrets[oid]


def _is_file(mode: str) -> bool:
    return mode in (FILE, EXECUTABLE)


class _File(Value):
    size: int
    read: Callable[[], bytes]


def _as_a_whole(path: str, file: _File, before: _Before) -> Private | None:
    if file.size > LARGEST:
        return None if before.was_huge(path, file.size) else Private(path, HUGE)
    is_secret = private.is_secret_file(path, file.read) and not before.has_file(path, file.size)
    return Private(path, SECRET_FILE) if is_secret else None


def _by_its_lines(path: str, file: _File, before: _Before) -> Private | None:
    text = private.text_of(file.read()) if file.size <= LARGEST else ""
    for secret in private.secrets_in(path, text):
        if not before.has_secret(path, secret.value):
            return Private(path, TOKEN, text.count("\n", 0, secret.start) + 1, secret.kind)
    return None


def _find(
    changed: Iterable[str], look: Callable[[str], _File], before: _Before, config: Config, lines: bool = True
) -> list[Private]:
    """A new folder of generated files is named once, and none of its files is looked at."""
    found: list[Private] = []
    is_new: dict[str, bool] = {}
    for path in changed:
        if config.allows(path):
            continue
        if (folder := private.generated(path)) and folder not in is_new:
            is_new[folder] = not before.has_folder(folder)
            found += [Private(folder, GENERATED)] * is_new[folder]
        if folder and is_new[folder]:
            continue
        file = look(path)
        if one := _as_a_whole(path, file, before) or (lines and _by_its_lines(path, file, before)):
            found.append(one)
    return found


def in_tree(tree: Snapshot, committed: Sequence[Snapshot], config: Config) -> list[Private]:
    """What `tree` has, and none of the `committed` ones: its parents, or the commit that it replaces."""
    objects = tree.repo.objects
    differences = [trees.difference(objects, side.tree, tree.tree) for side in committed]
    first, *others = differences or [trees.difference(objects, None, tree.tree)]
    changed = {
        path: now[1]
        for path, (_, now) in first.items()
        if now and _is_file(now[0]) and all(path in other for other in others)
    }
    if committed and paths.LOG in changed:
        # The log is long and only grows, so its new lines tell whether the whole is worth a look.
        if not tokens.find(private.text_of(log_text.surplus(tree.log, committed[0].log))):
            del changed[paths.LOG]
    before = _Before(objects, committed, {path for difference in differences for path in difference})

    def look(path: str) -> _File:
        oid = changed[path]
        # Git cannot tell the size of an object that we have yet to write.
        return _File(objects.size(oid) or len(objects.blob(oid)), lambda: objects.blob(oid))

    return _find(changed, look, before, config)


def in_folder(head: Snapshot, changed: Sequence[str], lines: bool = True) -> list[Private]:
    """The same for working files that differ from `head`. Name deleted ones too, so that a move is seen.

    Without `lines`, it finds only the files that are private as a whole, and reads next to none.
    """
    repo = head.repo
    present = [
        path for path in changed if os.path.isfile(repo.path(path)) and not os.path.islink(repo.path(path))
    ]

    def look(path: str) -> _File:
        place = repo.path(path)
        return _File(
            os.path.getsize(place), lambda: (files.read(place) or b"") if os.access(place, os.R_OK) else b""
        )

    found = _find(present, look, _Before(repo.objects, [head], changed), head.usable_config(), lines)
    if not found:
        return found
    # Git LFS, git-crypt and transcrypt commit something else than the working file.
    answers = repo.run(
        "check-attr", "-z", "--stdin", "filter", data=worktree.join([one.path for one in found])
    )
    filters = answers.split(b"\0")[2::3]
    return [one for one, name in zip(found, filters, strict=True) if name not in _STORED_ELSEWHERE]


def covered(found: list[Private], changed: Iterable[str]) -> list[str]:
    """Those of the paths that were found, or lie in a folder that was."""
    places = {one.path for one in found}
    return [path for path in changed if path in places or private.generated(path) in places]
