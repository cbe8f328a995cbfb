"""Look for files in a project, and read their beginnings, at a bounded cost."""

from __future__ import annotations

import os

from harness.runners import scripts

NOT_THE_PROJECTS = {"node_modules", "venv", "env", "target", "vendor", "build", "dist", "site-packages"}
MAX_FOLDERS = 2000
MAX_MANIFEST_BYTES = 4 * 1024 * 1024


def has(root: str, *names: str) -> bool:
    return any(os.path.isfile(os.path.join(root, name)) for name in names)


def text(root: str, *names: str) -> str:
    return "\n".join(scripts.start_of(os.path.join(root, name), MAX_MANIFEST_BYTES) for name in names)


def find(root: str, pattern: str) -> str | None:
    """The first of the project's own files with such a name, searching a bounded number of folders."""
    # Every runner imports this module, and wiring one must not cost the import of `re`.
    import re

    matches = re.compile(pattern).fullmatch
    for count, (folder, folders, names) in enumerate(os.walk(root)):
        if count > MAX_FOLDERS:
            break
        if folder != root and ("pyvenv.cfg" in names or ".git" in names or ".git" in folders):
            folders.clear()
            continue
        for name in sorted(filter(matches, names)):
            return os.path.join(folder, name)
        own = (name for name in folders if name[0] != "." and name not in NOT_THE_PROJECTS)
        folders[:] = sorted(own, key=lambda name: (not name.startswith("test"), name))
    return None
