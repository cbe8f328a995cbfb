"""`meson test`, whose last line of output names the folder of its log."""

from __future__ import annotations

import os

from harness.runners import project_files
from harness.runners.known import switches
from harness.runners.protocol import Launch, Runner, Stack
from harness.runners.results import FAILED, PASSED, SKIPPED, SuiteResults

MANIFEST = "meson.build"
BUILD = ".meson-build"
MAX_LINE = 8192
LOGGED = b"Full log written to "
NO_TESTS = (b"No tests defined.", b"No suitable tests defined.")
OUTCOMES = {"OK": PASSED, "SKIP": SKIPPED, "EXPECTEDFAIL": SKIPPED, "IGNORED": SKIPPED}
PROJECT = r"(?m)^\s*project\s*\(\s*'([^']*)'"
OPTION = r"(?ms)^\s*option\s*\(\s*'([\w-]+)'(.*?)(?=^\s*option\s*\(|\Z)"
TURNED_ON = {"boolean": "true", "feature": "enabled"}


class Meson(Stack):
    name = "Meson"
    manifests = (MANIFEST,)
    ignored = (f"/{BUILD}/",)
    setup = "setup/meson.sh"
    in_recipe = r"\bmeson\b"
    builds_with = "meson"

    def may_have_tests(self, root: str) -> bool:
        import re  # Wiring must not cost this import.

        # A subfolder has such a file too, and a Python package is built by its installer.
        is_project = re.search(PROJECT, project_files.text(root, MANIFEST))
        if not is_project or "mesonpy" in project_files.text(root, "pyproject.toml"):
            return False
        # An example may be a project of its own, which the build never enters.
        folders = [root]
        for folder in folders:
            text = project_files.text(folder, MANIFEST)
            if re.search(r"(?m)^\s*test\s*\(", text):
                return True
            inner = re.findall(r"(?m)^\s*subdir\s*\(\s*'(\w[^']*)'", text)
            folders += [
                os.path.join(folder, name) for name in inner if len(folders) < project_files.MAX_FOLDERS
            ]
        return False


class MesonTest(Runner):
    stack = Meson()

    def wire(self, launch: Launch) -> None:
        builds = launch.names("make", "ninja") and project_files.has(launch.root, MANIFEST)
        if (builds or launch.names("meson")) and not launch.writes_junit():
            place = launch.place(os.path.join(launch.root, MANIFEST))
            launch.readers.append(lambda output: read(output, place))

    def detect(self, root: str, alone: bool) -> str | None:
        if not self.stack.may_have_tests(root):
            return None
        return f"meson setup {BUILD}{_options(root)} && meson test -C {BUILD} --print-errorlogs"


def _options(root: str) -> str:
    import re

    project = re.findall(PROJECT, project_files.text(root, MANIFEST))[0]
    declared = re.findall(OPTION, project_files.text(root, "meson.options", "meson_options.txt"))
    return "".join(
        f" -D{name}={value}"
        for name, settings in declared
        for kind, value in TURNED_ON.items()
        if f"'{kind}'" in settings and re.search(r"\bvalue\s*:\s*'?(false|disabled)", settings)
        if switches.turns_tests_on(name, project)
    )


def read(output: str, place: str) -> SuiteResults | None:
    """The results in the logs that a command's output names, or None if `meson test` did not run."""
    results = SuiteResults()
    with open(output, "rb") as file:
        lines = iter(lambda: file.readline(MAX_LINE), b"")
        told = [line.rstrip() for line in lines if line.startswith((LOGGED, *NO_TESTS))]
    logs = [os.fsdecode(line[len(LOGGED) :]) for line in told if line.startswith(LOGGED)]
    for log in dict.fromkeys(logs):
        try:
            results.merge(_outcomes(log.removesuffix(".txt") + ".json", place))
        except (OSError, ValueError, LookupError):
            # The command has removed its build, or a test has printed such a line.
            continue
    results.unprobed_failures = [test for test, outcome in results.outcomes.items() if outcome == FAILED]
    return results if results.outcomes or len(told) > len(logs) else None


def _outcomes(log: str, place: str) -> dict[str, str]:
    """The log puts the project and the suites before a name, in a way that differs between versions."""
    import json

    with open(os.path.join(os.path.dirname(log), "..", "meson-info", "intro-tests.json"), "rb") as file:
        names = {test["name"] for test in json.load(file)}
    results = SuiteResults()
    with open(log, "rb") as file:
        for test in map(json.loads, file):
            shown = test["name"]
            ends = (shown[at:] for at in range(len(shown)) if not at or shown[:at].endswith((":", " / ")))
            name = next(filter(names.__contains__, ends), shown)
            results.merge({f"{place}::{name}": OUTCOMES.get(test["result"], FAILED)})
    return results.outcomes
