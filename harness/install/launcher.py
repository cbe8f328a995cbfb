"""The parts that name this machine's interpreter: the gate and the merge driver."""

from __future__ import annotations

import os
import re
import shlex
import sys

from harness import files, resources
from harness.git.repo import Repo
from harness.install import layout, slots

ENTRY = os.path.join(resources.PACKAGE, "hook_entry.py")
_SECTION = "merge.harness"


def python() -> str:
    # Resolving symlinks would leave the virtual environment.
    return os.path.abspath(sys.executable)


def shims(interpreter: str, entry: str) -> dict[str, bytes]:
    values = {"python": shlex.quote(interpreter), "entry": shlex.quote(entry)}
    gate = re.sub(r"\{\{(python|entry)\}\}", lambda found: values[found[1]], resources.text("hooks/gate"))
    # `dispatch` switches the hooks on, so it comes last.
    return {"gate": os.fsencode(gate), "dispatch": resources.text("hooks/dispatch").encode()}


def is_known(repo: Repo, interpreter: str, entry: str) -> bool:
    """Whether the installed scripts are this version's, or an earlier one's, which go on working."""
    return is_earlier(repo) or all(
        files.read(layout.home(repo, name)) == text for name, text in shims(interpreter, entry).items()
    )


def is_earlier(repo: Repo) -> bool:
    return b"# harness gate, format 1." in layout.start_of(layout.home(repo, "gate"))


def driver(interpreter: str, entry: str) -> str:
    return shlex.join([interpreter, "-E", "-S", entry]).replace("%", "%%") + " merge-list %O %A %B"


def write(repo: Repo) -> None:
    for name, text in shims(python(), ENTRY).items():
        slots.update(layout.home(repo, name), text, 0o755)
    # Git stops a merge at a driver that has a name and no command.
    for key, value in (
        ("driver", driver(python(), ENTRY)),
        ("name", "harness: merge the feature list by id"),
    ):
        if repo.ask("config", "--local", "--get", f"{_SECTION}.{key}") != value:
            repo.run("config", "--local", "--replace-all", f"{_SECTION}.{key}", value)


def start_watch(repo: Repo) -> None:
    """This comes after the hooks are joined, so that it does not take an unfinished install for damage."""
    slots.update(layout.home(repo, "watch"), resources.text("hooks/watch").encode())


def remove(repo: Repo) -> None:
    for name in ("dispatch", "watch", "gate"):
        files.remove(layout.home(repo, name))
    if repo.ask("config", "--local", "--get-regexp", rf"^{re.escape(_SECTION)}\.") is not None:
        repo.run("config", "--local", "--remove-section", _SECTION)
