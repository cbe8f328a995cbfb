"""One run of a test command: what its probes are told, and what they and the command leave behind.

All of that lies in the run's scratch folder. The chosen tests are a JSON object, which maps each file to the
names in it; an empty name stands for all. The ignored tests are one regular expression.

A record is one JSON object from one process, with fields of `SuiteResults`. Its `junit` is where that
runner wrote the same results as XML. `yields` says that a JUnit report replaces the record, as its ids are on
record from the time when the runner had no probe.
"""

from __future__ import annotations

import json
import os
import re
import shlex
import sys
import time
from collections.abc import Callable, Collection, Iterator

from harness import files
from harness.model.suite_run import FAILED, SKIPPED, CommandResult, name_of
from harness.model.tokens import CHECKSUM_WIDTH, MASK
from harness.suites import logs
from harness.suites.runners import junit, scripts
from harness.suites.runners.results import SuiteResults

PROBES = os.path.join(os.path.dirname(os.path.abspath(__file__)), "probes")
# A probe that sets itself up for longer than this will never finish.
PROBE_SECONDS = 30
_LOAD_PROBES = ("PATH", "PYTHONPATH", "PYTEST_PLUGINS", "NODE_OPTIONS", "GNUMAKEFLAGS")

# A command that starts one of these runners and nothing else has the runner's exit code.
_DIRECT_CALL = (
    r"\s*(\w+=\S*\s+)*(uv run( --frozen| --with \S+)* |poetry run |npx |pnpm exec )?(\S*/)?"
    r"(pytest|python[\d.]*'? -m (pytest|unittest)|playwright test)(\s|$)"
)
# Some runners that find no test file leave before a probe hears of it. These are their last words.
_MAY_LEAVE_NO_RECORD = r"mocha|--test|\bava\b"
_FAILS_FOR_NO_TESTS = (
    r"(?m)^(No test(s| files) found, exiting with code 1|Error: No test files found|Could not find '"
    r"| +\S Couldn.t find any files to test)"
)
_PASSES_WITH_NO_TESTS = r"(?m)^[#ℹ] tests 0$"
# What these programs exit with when tests fail, beside the usual 1.
_FAILURE_CODES = {"make": 2, "gmake": 2, "phpunit": 2, "bazel": 3, "jasmine": 3, "ctest": 8, "nextest": 100}
# From here on, the shell is saying that a program did not start or was killed.
_FIRST_OF_THE_SHELL = 126

_ANY = r"[\s\S]"
# JavaScript's Unicode mode refuses some of the escapes that `re.escape` writes.
_SPELLING = {**{ord(sign): "\\" + sign for sign in r"\^$.+()[]{}|"}, ord("*"): f"{_ANY}*", ord("?"): _ANY}


class Wiring:
    """`command` starts in `folder`, and test ids count from `root`. Each runner adds what it needs."""

    def __init__(self, command: str, root: str, folder: str, scratch: str, env: dict[str, str]) -> None:
        self.command = command
        self.root, self.folder = os.path.realpath(root), os.path.realpath(folder)
        self.scratch = os.path.abspath(scratch)
        self.report, self._records = f"{self.scratch}/junit.xml", f"{self.scratch}/records"
        self.artifacts = f"{self.scratch}/artifacts"
        os.makedirs(self.artifacts, exist_ok=True)
        self._given = command, env
        self.env = env | {
            "HARNESS_REPORT": self.report,
            "HARNESS_ARTIFACTS": self.artifacts,
            "HARNESS_PROBE_RECORDS": self._records,
            "HARNESS_PROBE_ROOT": self.root,
            **{f"HARNESS_PROBE_{name}": "" for name in ("ADDED", "SHIMS", "CHOSEN", "IGNORED")},
        }
        self.folders = scripts.reachable_folders(command, self.folder)
        self.text = scripts.reachable_text(command, self.folders)  # with the scripts that it leads to
        self.words = set(scripts.words(self.text))
        self.chosen: dict[str, list[str]] = {}  # empty where all tests run
        # For runners that take no probe. Each is called after the run, with the path of its output.
        self.readers: list[Callable[[str], SuiteResults | None]] = []
        self.has_fixed_port = False  # two checkouts cannot run the command at once
        self.tests: Collection[str] | None = None
        self._shims: dict[str, list[str]] = {}

    def choose(self, tests: Collection[str] | None) -> None:
        self.tests = tests
        # No runner knows a test by its masked id, so all run, and the results are cut down afterwards.
        if tests is not None and not any(MASK in test for test in tests):
            for test in sorted(tests):
                place, _, name = test.partition("::")
                self.chosen.setdefault(place, []).append(name)
            self._tell("HARNESS_PROBE_CHOSEN", "chosen.json", json.dumps(self.chosen))

    def ignore(self, patterns: Collection[str]) -> None:
        if patterns:
            self._tell("HARNESS_PROBE_IGNORED", "ignored.txt", ignoring_expression(patterns))

    def _tell(self, variable: str, name: str, text: str) -> None:
        self.env[variable] = f"{self.scratch}/{name}"
        files.write(self.env[variable], text.encode(errors="replace"))

    def names(self, *programs: str) -> bool:
        """Whether the command may start one of these programs, by its name or by a path."""
        return any(word.rpartition("/")[2] in programs for word in self.words)

    def has(self, *names: str) -> bool:
        return any(os.path.isfile(os.path.join(self.folder, name)) for name in names)

    def place(self, path: str) -> str:
        """A path from the command's folder, as test ids spell it."""
        return os.path.relpath(os.path.realpath(os.path.join(self.folder, path)), self.root)

    def settings(self, *starts: str) -> str:
        """The text of the files whose names start so, where the command may look for them."""
        return scripts.settings_text(self.folders, self.words, starts)

    def writes_junit(self, *settings: str) -> bool:
        """Whether the project has set up its own report, whose ids are on record and must stay."""
        return "HARNESS_REPORT" in self.text or "HARNESS_REPORT" in self.settings(*settings)

    def set(self, variable: str, value: str) -> None:
        """Give a variable this value, until a probe takes it out again."""
        self.env.pop(variable, None)
        self.extend(variable, " ", value)

    def extend(self, variable: str, separator: str, part: str, first: bool = False) -> None:
        """Add `part` to the list in a variable. A probe takes it out again before the tests run."""
        self.env["HARNESS_PROBE_ADDED"] += f"{variable}{separator}{part}\n"
        parts = (part, self.env.get(variable)) if first else (self.env.get(variable), part)
        self.env[variable] = separator.join(filter(None, parts))

    def shim(self, program: str, code: str) -> None:
        """Have shell `code` run before `program`. It may change "$@", and use what probes/shim.sh defines."""
        self._shims.setdefault(program, []).append(code)

    def install_shims(self) -> None:
        folder, search = f"{self.scratch}/bin", self.env.setdefault("PATH", os.defpath)
        # A shim for a program that is not there would mislead `command -v`.
        programs = [
            program
            for program in self._shims
            if any(os.access(f"{one}/{program}", os.X_OK) for one in search.split(":"))
        ]
        if not programs or ":" in folder:
            return
        values = {"shims": folder, "probes": PROBES, "python": sys.executable, "search": search}
        settings = [f"harness_{name}={shlex.quote(value)}" for name, value in values.items()]
        start = ["#!/bin/sh", *settings, '. "$harness_probes/shim.sh"']
        for program in programs:
            lines = [*start, *self._shims[program], 'exec "$harness_program" "$@"\n']
            files.write(f"{folder}/{program}", os.fsencode("\n".join(lines)), 0o755)
        self.env["HARNESS_PROBE_SHIMS"] = folder
        self.extend("PATH", ":", folder, first=True)

    def without_probes(self) -> Wiring:
        """For a run with no code of ours in it. Watching and caches are still turned off."""
        self.command, given = self._given
        kept = [name for name in self.env if name not in _LOAD_PROBES and "HARNESS_PROBE" not in name]
        self.env = given | {name: self.env[name] for name in kept}
        return self

    def read(self, output: str) -> SuiteResults | None:
        """The results of the finished run, or None if the suite gave only an exit code."""
        left = [reader(output) for reader in self.readers]
        results = SuiteResults.of([*self._recorded(), *filter(None, left)])
        if results is None or not results.outcomes:
            results = self._explain_silence(results, output)
        if results is None:
            return None
        # Beside real results, a failing command may have been cut short before further runners.
        results.nothing_found &= all(outcome == SKIPPED for outcome in results.outcomes.values())
        results.complete = results.complete and bool(results.failed()) and self._is_direct_call()
        if self.tests is None:
            return results.masked()
        whole = {test for test in self.tests if "::" not in test and os.path.isfile(f"{self.root}/{test}")}
        return results.masked().only([test for test in self.tests if test not in whole], whole)

    def _in_records(self, suffix: str) -> list[str]:
        return [path for path in files.inside(self._records) if path.endswith(suffix)]

    def _recorded(self) -> Iterator[SuiteResults]:
        """Each record and each JUnit file."""
        records = [json.loads(files.read(path) or b"") for path in self._in_records(".json")]
        repeated = {record.pop("junit", None) for record in records}
        paths = [path for path in junit.reports(self.report) if os.path.realpath(path) not in repeated]
        heard: list[str] = []
        for record in records:
            if not (record.pop("yields", False) and paths):
                record["reasons"] = {(test, how): reason for test, how, reason in record["reasons"][::-1]}
                yield (results := SuiteResults(**record))
                heard += results.failed()
        for path in paths:
            written = junit.read(path, self.root, self.folder)
            written.unprobed_failures = [test for test in written.failed() if not _repeats(test, heard)]
            yield written

    def _explain_silence(self, results: SuiteResults | None, output: str) -> SuiteResults | None:
        if results is None and not re.search(_MAY_LEAVE_NO_RECORD, self.text):
            return None
        if re.search(_FAILS_FOR_NO_TESTS, said := logs.end_of(output)):
            return SuiteResults(nothing_found=True)
        return results or (SuiteResults() if re.search(_PASSES_WITH_NO_TESTS, said) else None)

    def _is_direct_call(self) -> bool:
        is_single = not any(sign in self.command for sign in (";", "&", "|", "`", "$(", "\n"))
        return is_single and bool(re.match(_DIRECT_CALL, self.command))

    def failures_explain(self, results: SuiteResults, exit_code: int) -> bool:
        """Whether failing tests that no probe could reach plausibly gave this exit code."""
        if results.broke_off or not (failures := len(results.unprobed_failures)):
            return False
        own = [code for program, code in _FAILURE_CODES.items() if self.names(program)]
        # mocha, among others, exits with the number of failures.
        return exit_code in (1, *own) or exit_code == failures < _FIRST_OF_THE_SHELL

    def is_probe_stuck(self) -> bool:
        """A probe leaves a mark while it waits for something inside its runner."""
        overdue = time.time() - PROBE_SECONDS
        return any(0 < files.time_of(mark) < overdue for mark in self._in_records(".busy"))

    def may_blame_a_probe(self, result: CommandResult) -> bool:
        """For a run that failed: no test did, and a probe has heard nothing, or shows in a traceback."""
        if any(map(name_of, result.tests(FAILED))):
            return False
        records = [json.loads(files.read(path) or b"") for path in self._in_records(".json")]
        is_silent = any(not (record["outcomes"] or record.get("nothing_found")) for record in records)
        return is_silent or PROBES in logs.end_of(result.output)


def _repeats(test: str, heard: list[str]) -> bool:
    """Whether a failure in a report looks like one that a probe `heard`. The two spell ids differently."""
    return any(
        test.endswith(other.rpartition("::")[2].rpartition(" > ")[2])
        if "::" in other
        else os.path.basename(other) in test
        for other in heard
    )


def ignoring_expression(patterns: Collection[str]) -> str:
    """Matches at the start of each id that a pattern of `ignore_tests` names, in Python and JavaScript alike.

    The probes go by it. The rules still go by `names_test`, so a failure that a probe lets through wrongly
    is refused all the same.
    """
    last_part = "|".join(f"{_ANY}*(?={border})(?!{_ANY}+{border}){border}" for border in ("::", " > "))
    start = f"(?:|(?:(?!::){_ANY})*::(?:|{last_part}))"
    return f"^{start}(?:{'|'.join(map(_ignoring_one, patterns))})"


def _ignoring_one(pattern: str) -> str:
    pattern = pattern.removeprefix("./").rstrip("/")
    first, *masked = pattern.split(MASK)
    pattern = "*".join([first, *(rest[CHECKSUM_WIDTH:] for rest in masked)])  # a probe sees the token
    folder = "" if "*" in pattern or "?" in pattern else "|/"
    return pattern.replace("**/", "*").translate(_SPELLING) + rf"(?:(?!{_ANY})|::|\[| > {folder})"
