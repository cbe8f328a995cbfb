"""The config and the goals, from data that has passed their schemas."""

from __future__ import annotations

from harness.model import paths
from harness.model.epics import Epics
from harness.model.plan import strings
from harness.model.suites import SHORT_FORM, Suite, tidy
from harness.model.text import matches

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from harness.model.plan import Data, Plan


class Config:
    former_ids: Mapping[str, str] = {}  # no setting: see `for_run`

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
        listed = data.get("suites") or [{"name": SHORT_FORM, "run": self.test}] * bool(self.test)
        self.suites = [Suite(one, self.timeout, self.serve) for one in listed]

    @property
    def commands(self) -> list[str]:
        return [suite.command for suite in self.suites]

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

    def for_run(self, former_ids: Mapping[str, str]) -> Config:
        """A copy that knows the ids which the first release gave the tests of one run."""
        config = Config(self.data)
        config.former_ids = former_ids
        return config

    def for_plan(self, plan: Plan) -> Config:
        """A pinned test is written before its feature's work, and may fail until that passes."""
        awaited = set(plan.pinned(passing=False)) - set(plan.pinned(passing=True))
        return (
            Config({**self.data, "ignore_tests": [*self.ignore_tests, *sorted(awaited)]}) if awaited else self
        )

    def ignores(self, test: str) -> bool:
        return any(self.names(pattern, test) for pattern in self.ignore_tests)

    def names(self, pattern: str, test: str) -> bool:
        """Whether the pattern names the test, by its id or by the one that the first release gave it."""
        former = self.former_ids.get(test)
        return names_test(pattern, test) or (former is not None and names_test(pattern, former))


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
