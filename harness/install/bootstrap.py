"""What the pre-commit framework's `harness` entry does.

The framework hides unstaged edits from its hooks, and loses them if a hook changes the same files.
So its entry only installs the real hooks. Git looks for each hook as its turn comes, and so finds
the new ones within the same commit.
"""

from __future__ import annotations

import os

from harness.errors import HarnessError
from harness.git.repo import Repo
from harness.install import health, launcher, layout
from harness.install.installation import NATIVE
from harness.model import paths

# The name of the environments that the framework builds, and replaces when `rev` changes.
_FRAMEWORK_ENVIRONMENT = "/py_env-"


def _is_superseded(repo: Repo) -> bool:
    gate = health.gate_paths(repo)
    return gate is not None and _FRAMEWORK_ENVIRONMENT in gate.python and gate.python != launcher.python()


def prepare(repo: Repo, arguments: list[str]) -> list[str] | None:
    """Install what is missing. Gives the command for the turn that the gate has just missed, if any."""
    # Git sets this for a commit's hooks; `pre-commit run` by hand or in CI does not.
    if "GIT_INDEX_FILE" not in os.environ or not os.path.exists(repo.path(paths.CONFIG)):
        return None
    site = layout.Site(repo)
    found = health.problems(repo, site)
    if not found and not _is_superseded(repo):
        return None
    if site.setting is not None:
        # That folder may be tracked or shared, and must not change unasked.
        if found:
            raise HarnessError(
                found[0].code, "the harness hooks are not set up in this clone", health.REINSTALL
            )
        return None
    # This entry runs in every commit, and nearly always returns above.
    from harness.install import adding

    hook = _stage(site, arguments)
    missed = not os.path.isfile(layout.home(repo, "dispatch")) or health.fault(site, hook)
    adding.install(repo, NATIVE, private=True)
    return ["/bin/sh", layout.home(repo, "gate"), hook, *arguments[:1]] if missed else None


def _stage(site: layout.Site, arguments: list[str]) -> str:
    """The framework does not name the stage, but this is the first in which it has called us."""
    if not arguments:
        return "pre-commit"
    earlier = layout.is_framework(os.path.join(site.folder, "prepare-commit-msg"))
    return "prepare-commit-msg" if earlier else "commit-msg"
