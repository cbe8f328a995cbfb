"""The folder and the variables with which a project's own commands run."""

from __future__ import annotations

import os
import re
from contextlib import suppress

from harness import files
from harness.git.repo import LOCATION_VARIABLES, SETTING_VARIABLES, Repo
from harness.process import Piped

# Python and Node load the files in this folder as they start.
STARTUP = os.path.join(os.path.dirname(os.path.abspath(__file__)), "startup")
IN_CHECKOUT = "HARNESS_CHECKOUT"
# Left in place, these would point a suite's own `git init` and `git commit` at the real repository.
_FROM_GIT = frozenset((*LOCATION_VARIABLES, *SETTING_VARIABLES, "GIT_REFLOG_ACTION", "HARNESS_RECEIPT"))
_FROM_GIT_PREFIXES = ("GIT_AUTHOR_", "GIT_CONFIG_KEY_", "GIT_CONFIG_VALUE_", "GITHEAD_")
_CODE_PATHS = ("PYTHONPATH", "NODE_PATH")
# These tools keep a project's environment outside it, under a name made from its path.
_ASK_FOR_ENVIRONMENT = {"poetry.lock": "poetry env info --path", "Pipfile": "pipenv --venv"}


def for_project(root: str) -> dict[str, str]:
    return _with_programs(inherited(), root, own_environment(root))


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


def _with_programs(env: dict[str, str], root: str, python: str) -> dict[str, str]:
    """What is installed for this folder comes first on PATH."""
    folders = [f"{python}/bin"] * bool(python) + [f"{root}/node_modules/.bin"]
    env = env | {"PATH": os.pathsep.join([*filter(os.path.isdir, folders), env.get("PATH", os.defpath)])}
    if python:
        env["CONDA_PREFIX" if os.path.isdir(f"{python}/conda-meta") else "VIRTUAL_ENV"] = python
    return env


def own_environment(root: str) -> str:
    """The folder of the project's Python environment, or nothing."""
    return _virtual_environment(root) or _other_environment(root)


def _virtual_environment(root: str) -> str:
    """One under an unusual name gives way to an environment that the user has activated."""
    for name in (".venv", "venv"):
        if os.path.isfile(f"{root}/{name}/pyvenv.cfg"):
            return f"{root}/{name}"
    return "" if "VIRTUAL_ENV" in os.environ else _holding(root, "pyvenv.cfg")


def _holding(root: str, mark: str) -> str:
    """The environment in this folder that has such a mark. Of several, only `env` is surely for the tests."""
    marked = [one for one in files.inside(root) if os.path.exists(f"{one}/{mark}")]
    found = [one for one in marked if os.path.exists(f"{one}/bin/python")]
    return found[0] if len(found) == 1 else next((one for one in found if one.endswith("/env")), "")


def _other_environment(root: str, note: str = "") -> str:
    """That of conda, Poetry or Pipenv, which is used where it lies. The file `note` spares asking again."""
    if "VIRTUAL_ENV" in os.environ:
        return ""
    ask = next((ask for name, ask in _ASK_FOR_ENVIRONMENT.items() if os.path.exists(f"{root}/{name}")), "")
    return _holding(root, "conda-meta") or _named_by_conda(root) or (ask and _asked(root, ask, note))


def _named_by_conda(root: str) -> str:
    manifest = files.text(f"{root}/environment.yml") or files.text(f"{root}/environment.yaml")
    if not (named := re.search(r"(?m)^name:\s*['\"]?([\w.-]+)", manifest)):
        return ""
    known = files.text(os.path.expanduser("~/.conda/environments.txt")).splitlines()
    return next((one for one in known if os.path.basename(one) == named[1] and os.path.isdir(one)), "")


def _asked(root: str, ask: str, note: str) -> str:
    known: dict[str, tuple[str, float]] = files.load(note) or {}
    found, changed = known.get(root, ("", 0))
    if not os.path.isdir(found) or changed != _last_change(found):
        answer = Piped(["/bin/sh", "-c", f'cd "$0" && {ask}', root], inherited()).finish()
        found = os.fsdecode(answer.output).strip()
        if note:
            files.save(note, known | {root: (found, _last_change(found))})
    return found if os.path.isfile(f"{found}/pyvenv.cfg") else ""


def _last_change(folder: str) -> float:
    """Of any of the tool's environments."""
    return max(map(files.time_of, files.inside(os.path.dirname(folder))), default=0)


def free_port() -> int:
    import socket  # Few commits start a server.

    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def is_listening(port: int) -> bool:
    import socket

    # A server told to use `localhost` may take either address.
    for host in ("127.0.0.1", "::1"):
        with suppress(OSError), socket.create_connection((host, port), timeout=1):
            return True
    return False


def work_trees(common_dir: str) -> list[str]:
    """Every folder that shows this repository, or one from which it borrows its objects."""
    found = [os.path.dirname(common_dir)] if os.path.basename(common_dir) == ".git" else []
    for linked in files.inside(f"{common_dir}/worktrees"):
        if marker := files.text(f"{linked}/gitdir").strip():
            found.append(os.path.dirname(os.path.join(linked, marker)))
    for lender in filter(os.path.isabs, files.text(f"{common_dir}/objects/info/alternates").splitlines()):
        found += work_trees(os.path.dirname(lender))
    return [os.path.realpath(root) for root in found]


class Place:
    """A checkout of `repo`, or its own work tree, where commands load the project from that folder alone."""

    def __init__(self, repo: Repo, folder: str) -> None:
        self.repo, self.folder = repo, os.path.realpath(folder)
        roots = {self.folder, repo.root, os.path.realpath(repo.root), *work_trees(repo.common_dir)}
        # One work tree may lie inside another, so the longest path must be tried first.
        self._roots = sorted(roots, key=len, reverse=True)

    def moved(self, text: str) -> str:
        """A path, a command or a script, with each other work tree's place changed to this one."""
        if not any(root in text for root in self._roots if root != self.folder):
            return text
        roots = "|".join(map(re.escape, self._roots))
        return re.sub(rf"(?<![\w.-])(?:{roots})(?![\w.-])", lambda found: self.folder, text)

    def _moved_variable(self, name: str, value: str) -> str:
        """Tools and data that only the other folder has are still found there. Code never is."""
        if name in _CODE_PATHS:
            return self.moved(value)
        parts = [(part, self.moved(part)) for part in value.split(os.pathsep)]
        chosen = (here if here != part and os.path.exists(here) else part for part, here in parts)
        return value if name == "HOME" else os.pathsep.join(chosen)

    def within(self, env: dict[str, str], inner: str) -> dict[str, str]:
        """With the programs that are installed for this subfolder."""
        here, real = (os.path.normpath(f"{top}/{inner}") for top in (self.folder, self.repo.main_root))
        note = self.repo.shared_state("environments")
        return _with_programs(env, here, _virtual_environment(here) or _other_environment(real, note))

    def environment(self, code_folders: list[str], strays: str) -> dict[str, str]:
        """Python and Node note in the file `strays` what they load of the project from somewhere else."""
        moved = {name: self._moved_variable(name, value) for name, value in inherited().items()}
        env = self.within(moved, "")
        is_real_folder = self.folder == os.path.realpath(self.repo.root)
        return env | {
            "PYTHONPATH": os.pathsep.join(filter(None, [STARTUP, env.get("PYTHONPATH")])),
            "NODE_OPTIONS": f'{env.get("NODE_OPTIONS", "")} --require "{STARTUP}/strays.cjs"'.strip(),
            # Python trusts bytecode whose source has the same size and second. A checkout weeds that out,
            # and keeps the rest, which can halve the time of a run.
            "PYTHONDONTWRITEBYTECODE": "1" if is_real_folder else "",
            IN_CHECKOUT: "" if is_real_folder else "1",
            "HARNESS_TREE": self.folder,
            "HARNESS_WORK_TREES": "\n".join(self._roots),
            "HARNESS_CODE_FOLDERS": "\n".join(code_folders),
            "HARNESS_STRAYS": strays,
        }
