"""The record of one runner's results. It runs in the project's Python (3.7 on), without harness."""

from __future__ import annotations

import json
import os
import re

RECORDS = "HARNESS_PROBE_RECORDS"


class Record:
    """Takes the wiring out of the environment, so that runners which the tests start stay unheard."""

    def __init__(self) -> None:
        self.root = os.environ["HARNESS_PROBE_ROOT"]
        self.outcomes: dict[str, str] = {}
        self.reasons: list[tuple[str, str, str]] = []  # each with its test and outcome
        self.nothing_found = False
        self.junit: str | None = None
        self.flaky: list[str] = []  # failed tests that the runner has tried again
        self.complete = False
        self.yields = False
        self.bails = bool(os.environ.get("HARNESS_PROBE_BAILS"))
        self._escaped_root = (self.root + os.sep).encode("unicode_escape").decode("ascii")
        self._places: dict[str, str] = {}
        self._taken = {RECORDS: os.environ.pop(RECORDS)}
        added = os.environ.get("HARNESS_PROBE_ADDED", "")
        for variable, separator, part in re.findall(r"(?m)^(\w+)(.)(.+)", added):
            self.take_out(variable, separator, part)
        # The names to run in each file, of which an empty one stands for all. None where all tests run.
        self.chosen: dict[str, list[str]] | None = None
        if os.environ.get("HARNESS_PROBE_CHOSEN"):
            with open(os.environ["HARNESS_PROBE_CHOSEN"], encoding="ascii") as file:
                self.chosen = json.load(file)
        self.ignored: re.Pattern[str] | None = None
        if os.environ.get("HARNESS_PROBE_IGNORED"):
            with open(os.environ["HARNESS_PROBE_IGNORED"], "rb") as expression:
                self.ignored = re.compile(expression.read().decode())
        self._path = os.path.join(self._taken[RECORDS], os.urandom(8).hex() + ".json")
        # A runner that dies half-way must not pass for one that gives only an exit code.
        self.save()

    def take_out(self, variable: str, separator: str, part: str) -> None:
        value = os.environ.get(variable, "")
        if part not in value:
            return
        self._taken.setdefault(variable, value)
        rest = (separator + value + separator).replace(separator + part + separator, separator)[1:-1]
        if rest:
            os.environ[variable] = rest
        else:
            del os.environ[variable]

    def place(self, path: str) -> str:
        """The path as test ids spell it."""
        if path not in self._places:
            folder, file = os.path.split(path)
            self._places[path] = os.path.relpath(os.path.join(os.path.realpath(folder), file), self.root)
        return self._places[path]

    def _portable(self, name: str) -> str:
        # Parameters are often paths of fixture files, which a runner may spell in ASCII.
        return name.replace(self.root + os.sep, "").replace(self._escaped_root, "")

    def chosen_in(self, path: str) -> list[str]:
        return (self.chosen or {}).get(self.place(path), [])

    def chosen_below(self, path: str) -> list[str]:
        """The files with chosen tests that are at `path`, or in the folder there."""
        start = self.place(path) + "/"
        return [file for file in self.chosen or () if start == "./" or (file + "/").startswith(start)]

    def wants(self, path: str, name: str) -> bool:
        return self.chosen is None or not {"", self._portable(name)}.isdisjoint(self.chosen_in(path))

    def id(self, path: str, name: str) -> str:
        return self.place(path) + ("::" + self._portable(name) if name else "")

    def ignores(self, path: str, name: str) -> bool:
        """Whether the runner must go on, and not fail, if this test fails."""
        return bool(self.ignored and self.ignored.match(self.id(path, name)))

    def only_ignored_failed(self) -> bool:
        failed = [test for test, outcome in self.outcomes.items() if outcome == "failed"]
        return bool(failed and self.ignored and all(map(self.ignored.match, failed)))

    def may_run_nothing(self) -> bool:
        """The chosen tests, or those that are not ignored, may belong to the next runner of the command."""
        return self.chosen is not None or self.only_ignored_failed()

    def add(self, path: str, name: str, outcome: str, reason: str = "") -> None:
        """Note a test in the file at `path`, or with no `name`, the file itself. The worst outcome stays."""
        test = self.id(path, name)
        if outcome == "failed" or self.outcomes.get(test, "passed") == "passed":
            self.outcomes[test] = outcome
        if outcome != "passed" and reason:
            self.reasons.append((test, outcome, reason[:2000]))

    def save(self) -> None:
        fields = ("outcomes", "reasons", "nothing_found", "junit", "complete", "yields")
        record = {field: getattr(self, field) for field in fields}
        record["flaky"] = [test for test in self.flaky if self.outcomes.get(test) == "passed"]
        try:
            os.makedirs(os.path.dirname(self._path), exist_ok=True)
            with open(self._path + ".part", "w", encoding="ascii") as file:
                file.write(json.dumps(record))
            os.replace(self._path + ".part", self._path)
        except OSError:
            # A suite in a sandbox may not reach the folder, and must not fail for that.
            return

    def close(self) -> None:
        """Save, and put the wiring back for a script that goes on to start another runner."""
        self.save()
        os.environ.update(self._taken)
