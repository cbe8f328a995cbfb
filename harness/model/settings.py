"""The config and the goals, from data that has passed their schemas."""

from __future__ import annotations

import re
import shlex
from functools import cache

from harness.model import paths
from harness.model.plan import Data, Feature, Plan, strings
from harness.model.text import matches
from harness.values import Value

MET, UNMET, UNCHECKED = "met", "unmet", "unchecked"
ALWAYS, DONE = "always", "done"
SHORT_FORM = "test"  # the name of the one suite that the `test` key stands for
# Brackets are themselves, as in the folder `[id]` of a web app.
_GLOB_PART = r"(?s)(?<![^/])\*\*/|\*+|\{[^{}]*,[^{}]*\}|."


def tidy(path: str) -> str:
    """A folder or a pattern, counted from the root. The root itself is empty."""
    return "/".join(part for part in path.strip().split("/") if part not in ("", "."))


def covers(patterns: list[str], path: str) -> bool:
    """Whether one of the tidy patterns names the file, or a folder around it."""
    return any(not glob or _expression(glob).match(path) for glob in patterns)


@cache
def _expression(glob: str) -> re.Pattern[str]:
    def spelled(found: re.Match[str]) -> str:
        part = found[0]
        if len(part) > 1 and part[0] == "{":
            return f"(?:{'|'.join(re.sub(_GLOB_PART, spelled, one) for one in part[1:-1].split(','))})"
        return {"**/": "(?:.*/)?", "?": "."}.get(part) or (".*" if part[0] == "*" else re.escape(part))

    return re.compile(rf"(?s)(?:{re.escape(glob)}|{re.sub(_GLOB_PART, spelled, glob)})(?:/|\Z)")


class Suite:
    """`command` is what to type at the root to run it, and tells it from every other check."""

    def __init__(self, data: Data, timeout: float, serve: str) -> None:
        self.name = str(data["name"])
        self.run = str(data["run"]).strip()
        self.dir = tidy(data.get("dir") or "")
        given = [tidy(path) for path in strings(data.get("paths"))]
        # Someone who counts them from `dir` would otherwise have a suite that no change ever runs.
        self.paths = given + [f"{self.dir}/{path}" for path in given if self.dir and path] or [self.dir]
        self.when: str = data.get("when") or ALWAYS
        self.timeout: float = data.get("timeout") or timeout
        has_own = data.get("serve") is not None
        self.serve: str = data["serve"].strip() if has_own else serve
        self.serve_dir = self.dir if has_own else ""
        self.command = f"cd {shlex.quote(self.dir)} && {self.run}" if self.dir else self.run


SEPARATOR = "/"  # `billing/1` is phase 1 of the epic `billing`


class Epic:
    def __init__(self, data: Data) -> None:
        self.id = str(data["id"])
        self.why = str(data.get("why") or "").strip()
        self.what = str(data.get("what") or "").strip()
        self.success = strings(data.get("success"))


class Epics(dict[str, Epic]):
    """The epics of the goals, in order. What belongs to none of them belongs to the first plan.

    The list and the goals may carry keys of a project's own, so an `epic` that the goals do not declare is
    only a label, and `epics` of another shape are passed over.
    """

    def __init__(self, declared: object) -> None:
        items = declared if isinstance(declared, list) else []
        found = (Epic(item) for item in items if isinstance(item, dict) and "id" in item)
        super().__init__((epic.id, epic) for epic in found)

    def of_phase(self, phase: str | None) -> Epic | None:
        name, separator, _ = (phase or "").partition(SEPARATOR)
        return self.get(name) if separator else None

    def of(self, feature: Feature) -> Epic | None:
        if not self:
            return None
        label = feature.data.get("epic")
        return self.of_phase(feature.phase) or (None if label is None else self.get(str(label)))

    def named(self, name: str) -> Epic | None:
        """The epic that a user means, in whatever case they typed it."""
        wanted = name.strip().casefold()
        return self.get(name) or next((one for one in self.values() if one.id.casefold() == wanted), None)


def phase_id(epic: str, phase: object) -> str:
    return f"{epic}{SEPARATOR}{phase}"


class Config:
    def __init__(self, data: Data) -> None:
        self.data = data
        self.test: str = (data.get("test") or "").strip()
        self.timeout: float = data.get("timeout") or 600
        self.init_timeout: float = data.get("init_timeout") or 900
        self.serve: str = (data.get("serve") or "").strip()
        self.serve_timeout: float = data.get("serve_timeout") or 60
        self.allow_chores = data.get("allow_chores") is not False
        self.require_proof = bool(data.get("require_proof"))
        self.challenge = data.get("challenge") is not False
        self.pull_requests = bool(data.get("pull_requests"))
        self.in_place = bool(data.get("in_place"))
        self.dirty_ok = strings(data.get("dirty_ok"))
        self.allow_files = strings(data.get("allow_files"))
        self.ignore_tests = strings(data.get("ignore_tests"))
        self.context = strings(data.get("context"))
        self.untested = [tidy(path) for path in strings(data.get("untested"))]
        self.retries: int = data.get("retries") or 0
        self.suites = [Suite(one, self.timeout, self.serve) for one in self.listed]

    @property
    def listed(self) -> list[Data]:
        """The suites as they are written. A lone `test` is short for one."""
        short = [{"name": SHORT_FORM, "run": self.test}] if self.test else []
        return self.data.get("suites") or short

    @property
    def commands(self) -> list[str]:
        return [suite.command for suite in self.suites]

    def running(self, runs: list[str]) -> Config:
        """The same suites, with these commands."""
        suites = [one | {"run": run} for one, run in zip(self.listed, runs, strict=True)]
        return Config(self.data | {"suites": suites})

    def suite_of(self, command: str) -> Suite | None:
        """None for a feature's `verify`."""
        return next((suite for suite in self.suites if suite.command == command), None)

    def dirty(self, changed: list[str]) -> list[str]:
        """Those of the changed paths that could make a test run say something else."""
        return [
            path
            for path in changed
            if path != paths.LOG and not paths.is_cache(path) and not _names_file(self.dirty_ok, path)
        ]

    def allows(self, path: str) -> bool:
        """Whether the owner lets it be committed, however private it looks."""
        return _names_file(self.allow_files, path)

    def for_plan(self, plan: Plan) -> Config:
        """A pinned test is written before its feature's work, and may fail until that passes."""
        awaited = set(plan.pinned(passing=False)) - set(plan.pinned(passing=True))
        return Config(self.data | {"ignore_tests": self.ignore_tests + sorted(awaited)}) if awaited else self

    def ignores(self, test: str) -> bool:
        return any(self.names(pattern, test) for pattern in self.ignore_tests)

    def names(self, pattern: str, test: str) -> bool:
        return names_test(pattern, test)


def _names_file(patterns: list[str], path: str) -> bool:
    """A pattern is a file's path or name, a folder that holds it, or a glob of those."""
    return any(
        matches(glob, path) or matches(glob + "/*", path) or matches(glob, path.rpartition("/")[2])
        for glob in (pattern.strip("/").removeprefix("./") for pattern in patterns)
    )


def names_test(pattern: str, test: str) -> bool:
    """A pattern is a test's id or name, the file, folder or group that holds it, or a glob of those."""
    pattern = pattern.removeprefix("./").rstrip("/")
    name = test.partition("::")[2]
    texts = (test, name, name.rpartition("::")[2], name.rpartition(" > ")[2])
    borders = ("::", "[", "/", " > ")
    if "*" not in pattern and "?" not in pattern:
        return pattern in test and any(
            text == pattern or text.startswith(tuple(pattern + border for border in borders))
            for text in texts
        )
    return any(matches(pattern + ending, text) for text in texts for ending in ("", "::*", "[*", " > *"))


class Phase:
    def __init__(self, data: Data) -> None:
        self.id = str(data["id"])
        self.name = str(data.get("name") or "")
        self.purpose = str(data.get("purpose") or "")
        self.why = str(data.get("why") or "")
        self.goals = strings(data.get("goals"))
        self.success_criteria = strings(data.get("success_criteria"))
        self.depends_on = strings(data.get("depends_on"))
        self.approval = bool(data.get("approval"))


class Goals:
    def __init__(self, data: Data) -> None:
        self.data = data
        self.why = str(data.get("why") or "").strip()
        self.what = str(data.get("what") or "").strip()
        self.success = strings(data.get("success"))
        self.epics = Epics(data.get("epics"))
        self.phases = {phase.id: phase for phase in map(Phase, data.get("phases") or [])}


class Criterion(Value):
    """A success criterion of a phase, of an epic or of the whole plan.

    `state` is "met", "unmet" or "unchecked". Its `id` changes with its words.
    """

    id: str
    text: str
    phase: str | None = None
    epic: str | None = None
    state: str = UNCHECKED
    why: str = ""  # it is not met
    checks: list[str] = []  # the files of those that count
    needs_owner: bool = False  # an exam was held, and left it without a check
