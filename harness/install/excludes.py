"""Which files Git ignores, and our own lines in `.git/info/exclude`."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable

from harness import files
from harness.git.calls import Git
from harness.git.repo import Repo

_MARK = b"# harness: the next line hides a hook of this clone\n"
_OURS = re.compile(re.escape(_MARK) + rb".*\n")


def ignored(git: Git, paths: Iterable[str]) -> list[str]:
    """A tracked file is never ignored. Each is asked alone, as a path in a submodule fails the whole call."""
    calls = {path: git.start("check-ignore", "--quiet", "--", f"./{path}") for path in paths}
    return [path for path, call in calls.items() if call.finish().code == 0]


def _file(repo: Repo) -> str:
    return os.path.join(repo.common_dir, "info", "exclude")


def hide(repo: Repo, path: str) -> bool:
    """Whether the path is ignored now. A `.gitignore` can overrule our line."""
    if ignored(repo, [path]):
        return True
    old = files.read(_file(repo)) or b""
    lines = _MARK + pattern(path) + b"\n"
    if lines not in old:
        files.write(_file(repo), lines + old)
    return bool(ignored(repo, [path]))


def reveal_all(repo: Repo) -> None:
    old = files.read(_file(repo)) or b""
    if _MARK in old:
        files.write(_file(repo), _OURS.sub(b"", old))


def pattern(path: str) -> bytes:
    """The line that ignores just this path."""
    return b"/" + re.sub(rb"[][*?\\ ]", rb"\\\g<0>", os.fsencode(path)).replace(b"\n", b"?")
