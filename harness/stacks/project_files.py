"""Look for files in a project, and read their beginnings, at a bounded cost."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterator
from contextlib import suppress

from harness.git import worktree
from harness.git.repo import Repo

# A folder with one of these files is an environment, a submodule or the output of a build.
MARKS_OF_OTHERS = {"pyvenv.cfg", ".git", "CMakeCache.txt"}
NOT_THE_PROJECTS = {"node_modules", "venv", "env", "target", "vendor", "build", "dist", "site-packages"}
MAX_FOLDERS = 2000
MAX_MANIFEST_BYTES = 4 * 1024 * 1024


def has(root: str, *names: str) -> bool:
    return any(os.path.isfile(os.path.join(root, name)) for name in names)


def is_shared(root: str, name: str) -> bool:
    """Whether every clone has the file, or will have once it is committed."""
    return has(root, name) and not ignored(root, [name])


def ignored(root: str, names: list[str]) -> list[str]:
    """Those that Git ignores."""
    if not names or not (repo := Repo.find(root)):
        return []
    with repo:
        inner = os.path.relpath(os.path.realpath(root), os.path.realpath(repo.root))
        asked = {os.path.normpath(os.path.join(inner, name)): name for name in names}
        return [asked[path] for path in worktree.ignored(repo, list(asked))]


def text(root: str, *names: str) -> str:
    """A file that cannot be read counts as empty."""
    parts = []
    for name in names:
        with suppress(OSError), open(os.path.join(root, name), "rb") as file:
            parts.append(file.read(MAX_MANIFEST_BYTES).decode("utf-8-sig", "replace"))
    return "\n".join(parts)


def walk(root: str, apart: Collection[str] = ()) -> Iterator[tuple[str, list[str]]]:
    """At most `MAX_FOLDERS` of the project's own folders, with their files. `apart` are left out."""
    left_out = {os.path.join(root, folder) for folder in apart}
    for count, (folder, folders, names) in enumerate(os.walk(root)):
        if count >= MAX_FOLDERS:
            break
        is_foreign = ".git" in folders or not MARKS_OF_OTHERS.isdisjoint(names)
        if folder in left_out or (is_foreign and folder != root):
            folders.clear()
            continue
        yield folder, sorted(names)
        own = (name for name in folders if name[0] != "." and name not in NOT_THE_PROJECTS)
        folders[:] = sorted(own, key=lambda name: (not name.startswith("test"), name))


def files(root: str, pattern: str, apart: Collection[str] = ()) -> Iterator[str]:
    """The project's own files with such a name, as paths from `root`."""
    for folder, names in walk(root, apart):
        for name in filter(re.compile(pattern).fullmatch, names):
            yield os.path.relpath(os.path.join(folder, name), root)


def find(root: str, pattern: str, apart: Collection[str] = ()) -> str | None:
    return next(files(root, pattern, apart), None)


def sections(settings: str, header: str) -> str:
    """The sections of a TOML or INI text whose names match."""
    return "\n".join(re.findall(rf"(?ms)^\[(?:{header})\].*?(?=^\[|\Z)", settings))


def setting(section: str, key: str) -> list[str]:
    """The words of a setting that is one text, or a list of texts."""
    found = re.search(rf"(?m)^{key} *= *(\[[^]]*\]|.*(\n[ \t]+.*)*)", re.sub("#.*", "", section))
    return re.findall(r"[^\s\"',\[\]]+", found[1]) if found else []
