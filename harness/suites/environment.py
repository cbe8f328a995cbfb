"""The environment in which a project's own commands run."""

from __future__ import annotations

import os

from harness.git.repo import LOCATION_VARIABLES, SETTING_VARIABLES

# Left in place, these would point a suite's own `git init` and `git commit` at the real repository.
_FROM_GIT = frozenset((*LOCATION_VARIABLES, *SETTING_VARIABLES, "GIT_REFLOG_ACTION", "HARNESS_RECEIPT"))
_FROM_GIT_PREFIXES = ("GIT_AUTHOR_", "GIT_CONFIG_KEY_", "GIT_CONFIG_VALUE_", "GITHEAD_")


def for_project(root: str) -> dict[str, str]:
    return within(inherited(), root)


def inherited() -> dict[str, str]:
    """Ours, without what Git has set for its hooks."""
    env = {
        name: value
        for name, value in os.environ.items()
        if name not in _FROM_GIT and not name.startswith(_FROM_GIT_PREFIXES)
    }
    if env.get("GIT_EDITOR") == ":":
        del env["GIT_EDITOR"]
    # The agent's own server may listen there, and the tests would take it for theirs.
    if "HARNESS_RUN" in env:
        env.pop("HARNESS_PORT", None)
    return env


def within(env: dict[str, str], root: str) -> dict[str, str]:
    """The environment with the programs that are installed in this folder first on PATH."""
    env = dict(env)
    folders = [os.path.join(root, "node_modules", ".bin")]
    for name in (".venv", "venv"):
        if os.path.isfile(os.path.join(root, name, "pyvenv.cfg")):
            env["VIRTUAL_ENV"] = os.path.join(root, name)
            folders.insert(0, os.path.join(root, name, "bin"))
            break
    env["PATH"] = os.pathsep.join([*filter(os.path.isdir, folders), env.get("PATH", os.defpath)])
    return env
