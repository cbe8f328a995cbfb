"""`init` never adds a file that Git ignores, so it cannot go on where the harness's own files are ignored."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager

from harness.errors import HarnessError
from harness.git import porcelain
from harness.git.calls import Git
from harness.git.repo import LOCATION_VARIABLES, Repo
from harness.install import excludes
from harness.model.text import some


def target(root: str, name: str) -> str:
    """The file that a name leads to through any links, as a path from the root."""
    return os.path.relpath(os.path.realpath(os.path.join(root, name)), os.path.realpath(root))


def require_none(root: str, repo: Repo | None, names: Iterable[str]) -> None:
    # What a link leads to would be committed under the link's name.
    paths = dict.fromkeys(path for name in names for path in (name, target(root, name)))
    with _asking(root, repo) as git:
        found = excludes.ignored(git, paths)
    if found:
        raise HarnessError(
            "ignored-file",
            f"Git ignores {some(found, 10)}, which the harness must commit",
            f"find the rule with `git check-ignore -v {found[0]}`, and remove it or add an exception "
            "with `!` to .gitignore; then run the command again",
        )


@contextmanager
def _asking(root: str, repo: Repo | None) -> Iterator[Git]:
    """A folder that is no repository yet borrows one, so that a refusal leaves nothing in it."""
    if repo:
        yield repo
        return
    with tempfile.TemporaryDirectory() as scratch:
        porcelain.run(scratch, "init", "--quiet")
        env = {name: value for name, value in os.environ.items() if name not in LOCATION_VARIABLES}
        env |= {"GIT_DIR": os.path.join(scratch, ".git"), "GIT_WORK_TREE": root}
        with closing(Git(root, env)) as git:
            yield git
