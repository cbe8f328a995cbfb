"""CTest. Make starts it by its path, past any shim, so its results are read from the command's output."""

from __future__ import annotations

import os

from harness.runners import project_files
from harness.runners.known import cmake
from harness.runners.protocol import Launch, Runner
from harness.runners.results import FAILED, PASSED, SKIPPED, SuiteResults

MAX_LINE = 4096
# Where a test is repeated, only its first line has the count.
RESULT = r" *(\d+/\d+)? +Test +#\d+: (.+?) \.+ *(Passed|\*\*\*.+?) +[\d.]+ sec\s*"
SKIPS = ("***Skipped", "***Not Run (Disabled)")
# CTest's regular expressions have a bounded size.
MAX_CHOICE = 8000
CHOOSE = """case " $* " in
*" --build-and-test "* | *" -S "* | *" -- "*) ;;
*) set -- "$@" --no-tests=ignore --tests-regex "$HARNESS_PROBE_CTEST" ;;
esac"""


class CTest(Runner):
    stack = cmake.CMake()
    in_recipe = r"\bctest\b"

    def wire(self, launch: Launch) -> None:
        builds = launch.names("make", "ninja") and project_files.has(launch.root, cmake.LISTS)
        if (builds or launch.names("ctest", "cmake")) and not launch.writes_junit():
            place = launch.place(os.path.join(launch.root, cmake.LISTS))
            launch.readers.append(lambda output: read(output, place))
            if choice := _choice(launch.chosen_in(place)):
                launch.set("HARNESS_PROBE_CTEST", choice)
                launch.shim("ctest", CHOOSE, True)

    def detect(self, root: str, alone: bool) -> str | None:
        return cmake.command(root)


def _choice(names: list[str]) -> str:
    spelt = "|".join("".join(f"\\{c}" if c in "\\^$.*+?()[]|" else c for c in name) for name in names)
    return f"^({spelt})$" if 0 < len(spelt) <= MAX_CHOICE else ""


def read(output: str, place: str) -> SuiteResults | None:
    """The results in a command's output, or None if CTest did not run."""
    import re

    result = re.compile(RESULT).fullmatch
    runs: list[SuiteResults] = []
    with open(output, encoding="utf-8", errors="replace") as file:
        while line := file.readline(MAX_LINE):
            line = re.sub(r"\x1b\[[0-9;]*m", "", line) if "\x1b" in line else line
            if line.startswith("Test project "):
                runs.append(SuiteResults())
            elif runs and " sec" in line and (found := result(line)):
                run, test = runs[-1], f"{place}::{found[2]}"
                outcome = PASSED if found[3] == "Passed" else SKIPPED if found[3] in SKIPS else FAILED
                if not found[1] and run.outcomes.pop(test, None) == FAILED:
                    run.flaky.append(test)
                run.add(test, outcome)
    results = SuiteResults()
    for run in runs:
        results.include(run)
    results.unprobed_failures = [test for test, outcome in results.outcomes.items() if outcome == FAILED]
    return results if runs else None
