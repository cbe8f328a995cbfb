"""The steps that installing and restoring share. A hook may load this, so it needs no other package."""

from __future__ import annotations

import os

from harness import files
from harness.errors import ENVIRONMENT, HarnessError
from harness.git.repo import Repo
from harness.install import layout, slots


def lock(repo: Repo) -> files.Lock:
    if repo.bare:
        message = f"{repo.root} has no work tree, so nothing is committed here"
        raise HarnessError("no-work-tree", message, "run the command in a clone's work tree", ENVIRONMENT)
    return files.Lock(repo.shared_state("install.lock"))


def folder_name(repo: Repo, folder: str) -> str:
    """Empty for Git's own hooks folder, which linked worktrees reach by different paths."""
    return "" if folder == layout.default_folder(repo) else layout.shown(repo, folder + "/") or "."


def join_hook(folder: str, hook: str) -> list[str]:
    first, path = os.path.join(folder, hook), layout.slot(folder, hook)
    remarks = slots.attach(path, hook)
    if first != path and not os.access(first, os.X_OK):
        os.chmod(first, os.stat(first).st_mode | 0o111)
    return remarks


def join_watcher(repo: Repo, folder: str) -> list[str]:
    """Only in a folder that is this clone's alone, and under a gate that knows this hook."""
    is_private = folder == layout.default_folder(repo) and layout.inside(folder, repo.common_dir)
    if is_private and layout.WATCHER.encode() in layout.start_of(layout.home(repo, "dispatch")):
        return join_hook(folder, layout.WATCHER)
    return []
