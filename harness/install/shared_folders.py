"""Which repositories need our lines in a hooks folder that lies outside them."""

from __future__ import annotations

import hashlib
import os

from harness import files
from harness.git.repo import Repo
from harness.install import layout, slots


def is_shared(repo: Repo, folder: str) -> bool:
    return not layout.inside(folder, repo.root) and not layout.inside(folder, repo.common_dir)


def _digest(path: str) -> str:
    return hashlib.sha256(os.fsencode(os.path.realpath(path))).hexdigest()[:16]


def _users(folder: str) -> str:
    """Who uses a shared folder is noted outside it: it may be a checkout of someone's dotfiles."""
    state = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")
    return os.path.join(state, "git-harness", "shared-hooks", _digest(folder))


def join(repo: Repo, folder: str) -> None:
    slots.update(os.path.join(_users(folder), _digest(repo.common_dir)), os.fsencode(layout.home(repo)))


def leave(repo: Repo, folder: str) -> list[str]:
    """The Git folders of the other repositories that still need our lines in `folder`."""
    users = _users(folder)
    files.remove(os.path.join(users, _digest(repo.common_dir)))
    names = sorted(os.listdir(users)) if os.path.isdir(users) else []
    homes = [os.fsdecode(files.read(os.path.join(users, name)) or b"") for name in names]
    return [
        os.path.dirname(home) for home in homes if home and os.path.isfile(os.path.join(home, "dispatch"))
    ]
