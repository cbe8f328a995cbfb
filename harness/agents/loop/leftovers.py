"""Move what a revert leaves alone out of a worktree, and say where it went."""

from __future__ import annotations

import filecmp
import os
import shutil
from collections.abc import Iterator
from contextlib import suppress

from harness.agents.loop import submodules
from harness.agents.loop.shelf import Shelf
from harness.git import worktree
from harness.git.repo import Repo
from harness.model import events, paths
from harness.model.text import some
from harness.workflows.overview import Overview

_LARGEST_WRITTEN_BY_HAND = 1 << 20


def announce(repo: Repo, feature: str | None, shelf: Shelf, what: str) -> None:
    if shelf.names:
        repo.listener(events.LeftoverSaved(feature, f"left {what}: {some(shelf.names)}", shelf.folder))


def move_nested(repo: Repo, feature: str | None) -> bool:
    """No commit can hold a nested repository, and no run starts beside one. True if there was any."""
    shelf = Shelf(repo)
    for path in Overview(repo).dirty:
        if path.endswith("/"):
            shelf.take(repo.path(path[:-1]), path[:-1])
    announce(repo, feature, shelf, "a nested repository")
    return bool(shelf.names)


def restore_submodules(repo: Repo, feature: str | None, changed: list[str]) -> bool:
    """True if any of the `changed` paths was a submodule."""
    shelf = Shelf(repo)
    saved = submodules.put_back(repo, changed, shelf) if changed else {}
    for path, ref in saved.items():
        repo.listener(events.LeftoverSaved(feature, f"left work in the submodule {path}", f"its {ref}"))
    announce(repo, feature, shelf, "a nested repository")
    return bool(saved)


def clear(repo: Repo, feature: str | None) -> bool:
    """After a revert, this leaves the worktree clean. True if anything was moved."""
    dirty = Overview(repo).dirty
    return bool(dirty) and restore_submodules(repo, feature, dirty) | move_nested(repo, feature)


def _is_cache(repo: Repo, path: str) -> bool:
    signs = ("CACHEDIR.TAG", "pyvenv.cfg")
    tagged = any(os.path.exists(repo.path(f"{path}/{name}")) for name in signs)
    return tagged or paths.is_cache(f"{path}/" if os.path.isdir(repo.path(path)) else path)


def _pieces(repo: Repo, path: str) -> Iterator[str]:
    """The files and the whole repositories at or below `path`, without the caches."""
    if _is_cache(repo, path):
        return
    place = repo.path(path)
    if os.path.islink(place) or not os.path.isdir(place) or worktree.is_repository(repo, path):
        yield path
    else:
        for name in os.listdir(place):
            yield from _pieces(repo, f"{path}/{name}")


def _changed_since(place: str, moment: float) -> bool:
    inside = () if os.path.islink(place) else os.walk(place)
    below = (os.path.join(folder, name) for folder, _, names in inside for name in names)
    return os.lstat(place).st_ctime >= moment or any(os.lstat(path).st_ctime >= moment for path in below)


def shed_ignored(worker: Repo, moment: float) -> Shelf:
    """Shelve the ignored files that were written from `moment` on.

    If there are any, the older ones go too. Those are the work of `init.sh`, which must find none of it
    half there.
    """
    options = ("--porcelain", "-z", "--no-renames", "--untracked-files=normal", "--ignored=matching")
    rows = worktree.split(worker.run("--no-optional-locks", "status", *options))
    vacant = submodules.vacant(worker)
    ignored = [row[3:].rstrip("/") for row in rows if row.startswith("!!")] + vacant
    pieces, shelf = [piece for path in ignored for piece in _pieces(worker, path)], Shelf(worker)
    for piece in pieces:
        if _changed_since(worker.path(piece), moment):
            shelf.take(worker.path(piece), piece)
    for piece in pieces if shelf.names else ():
        _remove(worker.root, piece)
    for path in vacant:
        os.makedirs(worker.path(path), exist_ok=True)
    return shelf


def drop_rebuilt(worker: Repo, shelf: Shelf) -> None:
    """What `init.sh` and the tests have made again is a build's output, which would fill the disk."""
    for name in list(shelf.names):
        old, new = os.path.join(shelf.folder, name), worker.path(name)
        if not (os.path.isfile(old) and os.path.isfile(new)):
            continue
        if os.path.getsize(old) > _LARGEST_WRITTEN_BY_HAND or filecmp.cmp(old, new, shallow=False):
            _remove(shelf.folder, name)
            shelf.names.remove(name)
    with suppress(OSError):
        os.rmdir(shelf.folder)


def _remove(root: str, name: str) -> None:
    """Also the folders that this leaves empty."""
    place = os.path.join(root, name)
    if os.path.isdir(place) and not os.path.islink(place):
        shutil.rmtree(place)
    elif os.path.lexists(place):
        os.unlink(place)
    with suppress(OSError):
        while name := os.path.dirname(name):
            os.rmdir(os.path.join(root, name))
