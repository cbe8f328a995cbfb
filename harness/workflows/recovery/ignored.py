"""What a switch of the files must leave alone: ignored files, and other repositories."""

from __future__ import annotations

import os
import shutil

from harness import files
from harness.errors import HarnessError
from harness.git import trees, worktree
from harness.git.objects import SUBMODULE
from harness.git.repo import Repo
from harness.model.text import some
from harness.store.snapshot import Snapshot

_RULES = ".gitignore"


def require_room(now: Snapshot, target: Snapshot) -> None:
    """Git would overwrite what `now` does not hold, where it stands in the way of a file of the target."""
    blocking = []
    for path, (was, wanted) in trees.difference(now.repo.objects, now.tree, target.tree).items():
        if wanted and wanted[0] != SUBMODULE and (was is None or was[0] == SUBMODULE):
            blocking += [found for found in _occupants(now.repo, path) if not now.blob_id(found)]
    if blocking:
        problem = (
            f"{some(list(dict.fromkeys(blocking)))} is ignored here or belongs to another repository, and"
            " stands where the target has a file"
        )
        raise HarnessError("in-the-way", problem, "move it away, and run the command again")


def _folders_above(path: str) -> list[str]:
    parts = path.rstrip("/").split("/")
    return ["/".join(parts[:depth]) for depth in range(len(parts))]


def _occupants(repo: Repo, path: str) -> list[str]:
    """The files and links at, below or on the way to `path`."""
    for place in [*_folders_above(path)[1:], path]:
        if os.path.islink(repo.path(place)) or os.path.isfile(repo.path(place)):
            return [place]
    if not os.path.isdir(repo.path(path)):
        return []
    if os.path.lexists(repo.path(f"{path}/.git")):
        return [path]
    return [found for name in os.listdir(repo.path(path)) for found in _occupants(repo, f"{path}/{name}")]


def keep_ignored(now: Snapshot, target: Snapshot) -> list[str]:
    """List in info/exclude what the target's rules would not ignore, or `git add -A` might commit a secret.

    This comes before the switch, so that a kill exposes nothing.
    """
    repo = now.repo
    if not any(path.endswith(_RULES) for path in trees.difference(repo.objects, now.tree, target.tree)):
        return []
    options = ("--porcelain", "-z", "--no-renames", "--untracked-files=normal", "--ignored=matching")
    rows = worktree.split(repo.run("--no-optional-locks", "status", *options))
    ignored = [row[3:] for row in rows if row.startswith("!!")]
    exposed = sorted(set(ignored) - _ignored_by(now, target, ignored))
    if exposed:
        special = str.maketrans({**{character: "\\" + character for character in "\\*?[ "}, "\n": "?"})
        exclude = os.path.join(repo.common_dir, "info", "exclude")
        lines = "".join(f"/{path.translate(special)}\n" for path in exposed)
        files.write(exclude, (files.read(exclude) or b"").rstrip(b"\n") + b"\n" + os.fsencode(lines))
    return exposed


def _ignored_by(now: Snapshot, target: Snapshot, paths: list[str]) -> set[str]:
    """Asks Git, in a stand-in work tree that has nothing but the rules as they will be."""
    repo = now.repo
    stand_in = repo.state("ignore-rules")
    shutil.rmtree(stand_in, ignore_errors=True)
    os.makedirs(stand_in)
    for path in {os.path.join(folder, _RULES) for name in paths for folder in _folders_above(name)}:
        rules = target.read(path) if target.item(path) or now.item(path) else files.read(repo.path(path))
        if rules:
            files.write(os.path.join(stand_in, path), rules)
    for path in paths:
        if path.endswith("/"):
            os.makedirs(os.path.join(stand_in, path), exist_ok=True)
    # `./` keeps a leading colon from being read as a pathspec's magic.
    asked = {"./" + path.rstrip("/"): path for path in paths}
    place = ("-C", stand_in, f"--git-dir={repo.git_dir}", "--work-tree=.")
    answer = repo.start(*place, "check-ignore", "--no-index", "-z", "--stdin").finish(worktree.join([*asked]))
    shutil.rmtree(stand_in, ignore_errors=True)
    return {asked[path] for path in worktree.split(answer.output)}
