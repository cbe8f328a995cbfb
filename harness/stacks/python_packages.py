"""The commands that install what a Python project declares for its tests, by the project's own tool."""

from __future__ import annotations

import os
import re
import shlex
import shutil
import sys
from collections.abc import Iterator
from glob import glob
from importlib import import_module
from typing import Any

from harness.stacks.project_files import has, is_shared, sections, setting, text
from harness.stacks.stack import SetUp
from harness.suites import environment

tomllib = import_module("tomllib" if sys.version_info >= (3, 11) else "tomli")

# The names of extras and groups, and the files of requirements: for tests, and then for other tools.
TEST_NAMES, DEV_NAMES = ("test", "tests", "testing"), ("dev", "develop", "development")
TEST_LISTS = (
    "requirements.txt requirements[-_.]test*.txt test[-_]requirements.txt requirements/base.txt "
    "requirements/test*.txt test/requirements.txt tests/requirements.txt"
).split()
DEV_LISTS = (
    "requirements[-_.]dev.txt dev[-_]requirements.txt requirements/dev*.txt requirements/local.txt".split()
)
# pytest does not start, or runs no test, without the plugin for a setting that it is given.
PLUGINS = {
    "--cov": "pytest-cov",
    "timeout": "pytest-timeout",
    "--numprocesses": "pytest-xdist",
    "asyncio_mode": "pytest-asyncio",
    "DJANGO_SETTINGS_MODULE": "pytest-django",
}
PIP = "python -m pip install --quiet"
USE_VENV = """\
use_venv() {
    [ -x "$1/bin/python" ] || "${2:-python3}" -m venv "$1" || return
    [ -e "$1/.gitignore" ] || echo '*' >"$1/.gitignore"
    export VIRTUAL_ENV="$PWD/$1" PATH="$PWD/$1/bin:$PATH"
    [ -x "$1/bin/pip" ] || python -m ensurepip --default-pip
}"""
# What follows `use_venv` depends on the machine on which the script was written.
CHOICE_OF_VENV = r"use_venv [\w.-]+( python3\.\d+)?"
# A machine that lacks the project's tool gets it apart. The tests cannot ask that one where it has put
# the project's environment, so it must lie in the project.
FETCH_TOOL = """\
if ! command -v {0} >/dev/null; then
    tool="$HOME/.cache/init-sh/{0}"
    [ -x "$tool/bin/{0}" ] || {{ python3 -m venv "$tool" && "$tool/bin/pip" install --quiet {0}; }}
    export PATH="$PATH:$tool/bin"{1}
fi"""
IN_PROJECT = {
    "uv": "",
    "poetry": " POETRY_VIRTUALENVS_IN_PROJECT=true",
    "pipenv": " PIPENV_VENV_IN_PROJECT=1",
}


def set_up(root: str, pytest_settings: str | None, script: str = "") -> SetUp:
    """`pytest_settings` is None where another runner runs the tests. Python runs `script` at the end."""
    manifest = _Manifest(root)
    own = environment.own_environment(root) or os.environ.get("VIRTUAL_ENV", "")
    inner = os.path.basename(own) if os.path.dirname(own) == root else ""
    runner = [] if pytest_settings is None else ["pytest"]
    runner += [plugin for sign, plugin in PLUGINS.items() if sign in (pytest_settings or "")]
    if own and has(own, "conda-meta/history") and has(root, "environment.yml"):
        place = ["--prefix", inner] if inner else []
        return SetUp([shlex.join(["conda", "env", "update", "--file", "environment.yml", *place])])
    if installing := _own_tool(root, manifest):
        tool, steps = installing[0], [shlex.join(installing)]
        pip, run = ("uv pip", "uv run --no-sync") if tool == "uv" else (f"{tool} run pip", f"{tool} run")
        if undeclared := [name for name in runner if name not in text(root, "pyproject.toml", "Pipfile")]:
            steps.append(" ".join([pip, "install --quiet", *undeclared]))
        python, helper = f"{run} python", FETCH_TOOL.format(tool, IN_PROJECT[tool])
    else:
        entering = shlex.join(["use_venv", inner or ".venv", *_newer_python(manifest)])
        steps, python, helper = [entering, *_pip_steps(root, manifest, runner)], "python", USE_VENV
    return SetUp([*steps, f"{python} {script}"] if script else steps, [helper])


def is_member(root: str, folder: str) -> bool:
    """Whether the uv workspace at `root` installs the package in that subfolder."""
    members = _strings(_Manifest(root).at("tool.uv.workspace").get("members"))
    return any(folder in map(os.path.normpath, glob(pattern, root_dir=root)) for pattern in members)


def _own_tool(root: str, manifest: _Manifest) -> list[str]:
    """The command of uv, Poetry or Pipenv, if the project uses one."""
    names = manifest.wanted(*TEST_NAMES, *DEV_NAMES)
    extras = [name for name in names if name in manifest.extras]
    # pip would fetch a package of the same name from the registry, in place of one of uv's sources.
    if (is_locked := is_shared(root, "uv.lock")) or {"sources", "workspace"} & set(manifest.at("tool.uv")):
        options = ["--frozen"] if is_locked else []
        options += ["--all-packages"] if manifest.at("tool.uv.workspace") else []
        options += [f"--group={name}" for name in names if name in manifest.at("dependency-groups")]
        return ["uv", "sync", "--quiet", "--inexact", *options, *(f"--extra={name}" for name in extras)]
    if manifest.at("tool.poetry") and (has(root, "poetry.lock") or not manifest.at("project")):
        groups = [
            f"--with={name}" for name in names if manifest.at(f"tool.poetry.group.{name}").get("optional")
        ]
        return ["poetry", "install", *groups, *(f"--extras={name}" for name in extras)]
    if has(root, "Pipfile") and not has(root, "requirements.txt"):
        return ["pipenv", "sync" if is_shared(root, "Pipfile.lock") else "install", "--dev"]
    return []


def _pip_steps(root: str, manifest: _Manifest, runner: list[str]) -> Iterator[str]:
    names = manifest.wanted(*TEST_NAMES, *DEV_NAMES)
    lists = [*_lists(root, TEST_LISTS), *manifest.tox_requirements()]
    if manifest.is_package:
        # To build the project takes seconds and a network, so it waits for a change of the manifest.
        source = next(name for name in ("setup.cfg", "setup.py", "pyproject.toml") if manifest.declares(name))
        extras = ",".join(name for name in names if name in manifest.extras)
        installing = f"{PIP} -e {shlex.quote(f'.[{extras}]' if extras else '.')}"
        stamp = '"$VIRTUAL_ENV/built"'
        yield f"[ {stamp} -nt {source} ] || {{ {installing} && touch {stamp}; }}"
    tested = manifest.requirements(manifest.wanted(*TEST_NAMES), with_own=not manifest.is_package)
    if needed := [*lists, *map(shlex.quote, [*tested, *runner])]:
        yield " ".join([PIP, *dict.fromkeys(needed)])
    if tools := [*_lists(root, DEV_LISTS), *map(shlex.quote, manifest.requirements(list(DEV_NAMES)))]:
        yield " ".join([PIP, *dict.fromkeys(tools), "|| echo 'The tools for development did not install.'"])


def _lists(root: str, patterns: list[str]) -> list[str]:
    return [f"-r {shlex.quote(path)}" for one in patterns for path in sorted(glob(one, root_dir=root))]


def _newer_python(manifest: _Manifest) -> list[str]:
    """The program to make the environment with, if the project needs a newer one than `python3` here."""
    least = re.search(r"[>~=]=\s*3\.(\d+)", str(manifest.at("project").get("requires-python")))
    here = re.search(r"3\.(\d+)", os.path.realpath(shutil.which("python3") or ""))
    if not least or int(least[1]) <= (int(here[1]) if here else sys.version_info.minor):
        return []
    newer = [f"python3.{int(least[1]) + step}" for step in range(6)]
    return [next(filter(shutil.which, newer), newer[0])]


def _strings(value: object) -> list[str]:
    return [item for item in value if isinstance(item, str)] if isinstance(value, list) else []


def _plain(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


class _Manifest:
    """pyproject.toml, with what setuptools and tox declare beside it."""

    def __init__(self, root: str) -> None:
        self._root = root
        try:
            self._data = tomllib.loads(text(root, "pyproject.toml"))
        except (ValueError, RecursionError):
            # As a package it goes to pip, which says what is wrong with it.
            self._data = {"build-system": {"requires": []}}
        self._tox = sections(text(root, "tox.ini", "setup.cfg"), "testenv")
        self.is_package = bool(self.at("build-system")) or any(map(self.declares, ("setup.py", "setup.cfg")))
        # setup.py is a program, so its extras are only looked for by name.
        older = text(root, "setup.py") + sections(text(root, "setup.cfg"), r"options\.extras_require")
        self.extras = self.at("project.optional-dependencies") or self.at("tool.poetry.extras")
        if not self.extras and "extras_require" in older:
            self.extras = {name: [] for name in re.findall(r"(?m)(?:^|[\"'])(\w+)[\"']? *[:=]", older)}

    def at(self, keys: str) -> dict[str, Any]:
        found: Any = self._data
        for key in keys.split("."):
            found = found.get(key) if isinstance(found, dict) else None
        return found if isinstance(found, dict) else {}

    def declares(self, name: str) -> bool:
        """Whether that file describes the package, and not only the settings of tools."""
        if name == "pyproject.toml":
            return bool(self._data)
        return not self.at("project") and bool(re.search(r"\bsetup\(|\[options\]", text(self._root, name)))

    def wanted(self, *names: str) -> list[str]:
        """These names of extras and groups, with those that tox asks for."""
        return list(dict.fromkeys([*names, *setting(self._tox, "(?:extras|dependency_groups)")]))

    def tox_requirements(self) -> list[str]:
        """As arguments for pip. A line that is meant for only some of tox's environments is left out."""
        found = re.search(r"(?m)^deps *=(.*(\n[ \t]+.*)*)", re.sub(r"#.*|\{tox\w+\}/", "", self._tox))
        lines = [line.strip() for line in found[1].splitlines()] if found else []
        plain = [shlex.quote(line) for line in lines if re.fullmatch(r"\w[^:{}/]*", line)]
        return plain + _lists(self._root, [line[2:].strip() for line in lines if line.startswith("-r")])

    def requirements(self, names: list[str], with_own: bool = False) -> list[str]:
        """Those of the groups with these names. An extra counts where pip does not install the project."""
        tables = [self.at("dependency-groups"), self.at("tool.pdm.dev-dependencies")]
        tables += [{name: self.at(f"tool.hatch.envs.{name}").get("dependencies") for name in names}]
        tables += [{"dev": self.at("tool.uv").get("dev-dependencies")}]
        found = _strings(self.at("project").get("dependencies")) if with_own else []
        reached = list(names)
        for name in reached:
            lists = [table.get(name) for table in (tables if self.is_package else [*tables, self.extras])]
            for item in (item for items in lists if isinstance(items, list) for item in items):
                if (included := self._included(item)) is None:
                    found.append(str(item))
                else:
                    reached += [one for one in included if one not in reached]
        return found

    def _included(self, item: object) -> list[str] | None:
        """The groups or extras that an item stands for. No registry has the application itself."""
        if isinstance(item, dict):
            return _strings([item.get("include-group")])
        name, *extras = re.split(r"[^\w.-]+", str(item))
        is_own = _plain(name) == _plain(str(self.at("project").get("name")))
        return extras if is_own and not self.is_package else None
