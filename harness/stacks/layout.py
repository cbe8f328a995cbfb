"""The suites of a project, as its files show them: one for each stack in each folder that has its own."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from harness.model.paths import ASIDE
from harness.model.plan import Data
from harness.model.settings import ALWAYS, DONE, SHORT_FORM, Config
from harness.stacks import detection, project_files
from harness.stacks.detection import MAKE, STACKS
from harness.stacks.python import PYTHON, import_roots
from harness.stacks.stack import TEST_FOLDERS, SetUp, Stack, StackTest

# The packages of a product usually lie at the top, or in one of these folders.
HOMES = ("", "apps", "packages", "services")
MAX_DEPTH = 4
MAX_SUITES = 200

Placed = tuple[str, StackTest]


class Layout:
    """`project` is the subfolder of `root` that is to be tested. Every path counts from `root`."""

    def __init__(self, root: str, project: str = "") -> None:
        self.root, self.project = root, project
        self._packages = self._find_packages()
        self._placed = [(project, one) for one in detection.tests(self._at(project))]
        for folder in self._packages:
            found = [] if self._is_aside(folder) else detection.tests(self._at(folder))
            self._placed += [(folder, one) for one in found if self._is_new(folder, one)]
        self._placed = [kept for one in self._placed if (kept := self._without_inner(*one))][:MAX_SUITES]

    def suites(self, only_with_tests: bool = False) -> list[Data]:
        placed = [
            (folder, one)
            for folder, one in sorted(self._placed, key=lambda placed: placed[1].when == DONE)
            if not only_with_tests or one.stack.may_have_tests(self._at(folder))
        ]
        has_others = any(one.when == ALWAYS for _, one in placed)
        found: list[Data] = []
        for folder, one in placed:
            shares_folder = sum(at == folder for at, _ in placed) > 1
            name = self._name(folder, one.name if shares_folder or folder == self.project else "")
            is_taken = any(suite["name"] == name for suite in found)
            name = f"{name}-{len(found) + 1}" if is_taken else name
            found.append(_suite(name, one.run, folder, has_others and one.when == DONE, len(placed) > 1))
        return found

    def settings(self, test: str | None = None) -> Data:
        """The keys of a new config, for the detected suites or for this command."""
        if test is None:
            return settings(self.suites())
        return settings([_suite(SHORT_FORM, test.strip(), self.project)] if test.strip() else [])

    def builds(self) -> list[Data]:
        """A `done` suite for each build and type check that a package declares."""
        return [
            _suite(self._name(folder, name), run, folder, waits=True, has_company=True)
            for folder in self.folders()
            for stack in STACKS
            for name, run in stack.builds(self._at(folder), self._at(self.project)).items()
        ]

    def without_command(self) -> list[str]:
        """The packages that seem to have tests, and no suite: a manifest may be broken, or name no runner."""
        top = self._at(self.project)
        packages = [*self._products(), (self.project, [one for one in STACKS if one.has_manifest(top)])]
        return [
            folder or "."
            for folder, stacks in packages
            if not any(at == folder or _inside(folder, at) or _inside(at, folder) for at, _ in self._placed)
            if any(stack.may_have_tests(self._at(folder)) for stack in stacks)
        ]

    def folders(self) -> list[str]:
        """Those with a stack to set up. A package that has no suite counts only in the usual places."""
        inner = [
            folder
            for folder, stacks in self._products()
            if "/".join(self._parts(folder)[:-1]) in HOMES
            if not all(self._is_part(folder, stack) for stack in stacks)
        ]
        return list(dict.fromkeys([self.project, *inner, *(folder for folder, _ in self._placed)]))

    def set_ups(self) -> Iterator[tuple[str, SetUp]]:
        """A workspace installs its members, and a makefile is asked only where no other stack has steps."""
        folders = self.folders()
        tested = {(folder, stack) for folder, one in self._placed for stack in (one.stack, *one.started)}
        for folder in folders:
            path, has_steps = self._at(folder), False
            for stack in detection.present(path):
                is_own = stack.has_manifest(path) or (folder, stack) in tested
                outer = (at for at in folders if _inside(folder, at))
                if not is_own or any(stack.installs(self._at(at), _inside(folder, at)) for at in outer):
                    continue
                if (set_up := stack.set_up(path)).steps and not (stack is MAKE and has_steps):
                    has_steps = True
                    yield folder, set_up

    def ignore_patterns(self) -> list[str]:
        patterns = [
            _scoped(pattern, folder) if folder else pattern
            for folder in self.folders()
            for pattern in detection.ignore_patterns(self._at(folder))
        ]
        return list(dict.fromkeys(patterns))

    def _at(self, folder: str) -> str:
        return os.path.join(self.root, folder) if folder else self.root

    def _parts(self, folder: str) -> list[str]:
        return _inside(folder, self.project).lower().split("/")

    def _is_aside(self, folder: str) -> bool:
        return any(fnmatchcase(part, pattern) for part in self._parts(folder) for pattern in ASIDE)

    def _is_among_tests(self, folder: str) -> bool:
        """A package there is material for the tests around it, unless it drives a browser."""
        return any(part in TEST_FOLDERS for part in self._parts(folder))

    def _products(self) -> Iterator[tuple[str, list[Stack]]]:
        """The packages that are part of the product, each with its stacks other than make."""
        for folder, stacks in self._packages.items():
            if not (self._is_aside(folder) or self._is_among_tests(folder)):
                yield folder, [stack for stack in stacks if stack is not MAKE]

    def _find_packages(self) -> dict[str, list[Stack]]:
        """The subfolders that are packages, most by their manifest, outer ones first."""
        top, found = self._at(self.project), dict[str, list[Stack]]()
        for path, names in project_files.walk(top):
            stacks = [stack for stack in STACKS if set(names) & set(stack.manifests)]
            if stacks and path != top:
                found[os.path.relpath(path, self.root)] = stacks
        for inner in [] if PYTHON.has_manifest(top) else import_roots(top):
            found.setdefault(os.path.join(self.project, inner), []).append(PYTHON)
        folders = [one for one in sorted(found) if one.isprintable() and len(self._parts(one)) <= MAX_DEPTH]
        ignored = project_files.ignored(self.root, folders)
        return {folder: found[folder] for folder in folders if folder not in ignored}

    def _is_new(self, folder: str, test: StackTest) -> bool:
        """Whether the folder has tests of this stack that no suite so far runs."""
        if test.stack not in self._packages[folder] or not test.stack.may_have_tests(self._at(folder)):
            return False
        if test.when == DONE:
            return True
        around = [(outer, one) for outer, one in self._placed if _inside(folder, outer)]
        if self._is_among_tests(folder) and (around or len(self._parts(folder)) > 1):
            return False
        # With no manifest out there, the runner may have been chosen only for this folder's tests.
        around = [(outer, one) for outer, one in around if one.stack.has_manifest(self._at(outer))]
        if test.stack is MAKE:
            return not around
        return not any(
            test.stack.includes(self._at(outer), _inside(folder, outer), one.run)
            for outer, one in around
            if one.when == ALWAYS and test.stack in (one.stack, *one.started)
        )

    def _is_part(self, folder: str, stack: Stack) -> bool:
        return any(
            stack.has_manifest(self._at(outer))
            and stack.includes(self._at(outer), _inside(folder, outer), "")
            for outer in (self.project, *self._packages)
            if _inside(folder, outer)
        )

    def _without_inner(self, folder: str, test: StackTest) -> Placed | None:
        """A runner that searches subfolders must leave other suites' tests, and examples, alone."""
        if test.when == DONE:
            return folder, test
        apart = [at for at, one in self._placed if test.stack in (one.stack, MAKE)]
        apart += [
            at
            for at, stacks in self._packages.items()
            if test.stack in stacks and self._is_aside(at) and _inside(at, folder)
            if not test.stack.includes(self._at(folder), _inside(at, folder), test.run)
        ]
        inner = sorted({_inside(at, folder) for at in apart} - {""})
        outermost = [at for at in inner if not any(_inside(at, other) for other in inner)]
        run = test.stack.apart_from(self._at(folder), outermost, test.run)
        return (folder, test.replace(run=run)) if run else None

    def _name(self, folder: str, ending: str) -> str:
        place = re.sub(r"[^A-Za-z0-9_./-]+", "-", _inside(folder, self.project)).strip("-")
        return "-".join(filter(None, [place, ending])) or SHORT_FORM


def of_folder(root: str, folder: str) -> Layout:
    """That of the project which is meant in `folder`: the nearest with a manifest, or else that folder."""
    inner = os.path.relpath(os.path.realpath(folder), os.path.realpath(root))
    parts = [] if inner == "." or inner.split("/")[0] == ".." else inner.split("/")
    # A folder of tests, or a Python package, is only a part of its project.
    for at, part in enumerate(parts):
        if part in TEST_FOLDERS or project_files.has(os.path.join(root, *parts[: at + 1]), "__init__.py"):
            del parts[at:]
            break
    tested = [one.stack for one in detection.tests(os.path.join(root, *parts))] if parts else []
    for end in range(len(parts), -1, -1):
        if any(stack.has_manifest(os.path.join(root, *parts[:end])) for stack in tested or STACKS):
            return Layout(root, "/".join(parts[:end]))
    is_empty = not os.listdir(os.path.join(root, *parts))
    return Layout(root, "/".join(parts) if tested or is_empty else "")


def of_config(root: str, config: Config) -> Layout:
    """That of a project under the harness. Where `init` ran in a subfolder, no suite is named after it."""
    folders = [suite.dir for suite in config.suites]
    project = os.path.commonpath(folders) if folders else ""
    is_named = any(project in suite.name for suite in config.suites)
    return Layout(root, "" if is_named or not os.path.isdir(os.path.join(root, project)) else project)


def config(root: str, folder: str | None = None, test: str | None = None) -> Config:
    """The config that `init` would write if it were run in `folder`, perhaps with `--test`."""
    return Config(of_folder(root, folder or root).settings(test))


def suites(root: str, only_with_tests: bool = False) -> list[Data]:
    return Layout(root).suites(only_with_tests)


def settings(found: list[Data]) -> Data:
    """The keys of the config that name these suites."""
    if len(found) == 1 and set(found[0]) == {"name", "run"}:
        return {"test": found[0]["run"]}
    return {"suites": found} if found else {}


def _suite(name: str, run: str, folder: str, waits: bool = False, has_company: bool = False) -> Data:
    suite: Data = {"name": name, "run": run}
    if folder:
        suite["dir"] = folder
    if waits:
        suite["when"] = DONE
    if folder and has_company:
        # By default it would not run for another suite's files, which its code may import any day.
        suite["paths"] = ["."]
    return suite


def _scoped(pattern: str, folder: str) -> str:
    """A plain word, such as `build/`, may name a folder of sources in another part of the repository."""
    if pattern.startswith("/"):
        return f"/{folder}{pattern}"
    return f"/{folder}/**/{pattern}" if pattern.rstrip("/").isalpha() else pattern


def _inside(path: str, folder: str) -> str:
    """The path as seen from the folder, or nothing if it does not lie in there."""
    return path if not folder else path[len(folder) + 1 :] if path.startswith(f"{folder}/") else ""
