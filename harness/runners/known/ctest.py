"""CTest. Make starts it by its path, past any shim, so its results are read from the command's output."""

from __future__ import annotations

import os

from harness.runners import project_files
from harness.runners.protocol import Launch, Runner, Stack
from harness.runners.results import FAILED, PASSED, SKIPPED, SuiteResults

LISTS = "CMakeLists.txt"
BUILD = ".cmake-build"
MAX_LINE = 4096
# Where a test is repeated, only its first line has the count.
RESULT = r" *(\d+/\d+)? +Test +#\d+: (.+?) \.+ *(Passed|\*\*\*.+?) +[\d.]+ sec\s*"
SKIPS = ("***Skipped", "***Not Run (Disabled)")
ENABLES = r"(?im)^\s*(enable_testing\s*\(|include\s*\(\s*CTest\s*\))"
SWITCH = r"(?im)^\s*option\s*\(\s*((?:\w*_)?(?:BUILD_?|UNIT_?)?TEST(?:S|ING)?)\s+\"[^\"]*\"\s*(?:OFF\s*)?\)"


class CMake(Stack):
    name = "CMake"
    manifests = (LISTS,)
    ignored = (f"/{BUILD}/",)
    setup = "setup/cmake.sh"
    in_recipe = r"\bcmake\b"

    def may_have_tests(self, root: str) -> bool:
        return _test_folder(root) is not None


class CTest(Runner):
    stack = CMake()
    in_recipe = r"\bctest\b"

    def wire(self, launch: Launch) -> None:
        builds = launch.names("make", "ninja") and project_files.has(launch.root, LISTS)
        if (builds or launch.names("ctest", "cmake")) and not launch.writes_junit():
            place = launch.place(os.path.join(launch.root, LISTS))
            launch.readers.append(lambda output: read(output, place))

    def detect(self, root: str, alone: bool) -> str | None:
        import re  # Wiring must not cost this import.

        folder = _test_folder(root)
        if folder is None:
            return None
        switches = "".join(f" -D{name}=ON" for name in re.findall(SWITCH, project_files.text(root, LISTS)))
        return (
            f"cmake -S . -B {BUILD}{switches} && cmake --build {BUILD} --parallel 4"
            f" && ctest --test-dir {os.path.join(BUILD, folder).rstrip('/')} --output-on-failure"
        )


def _test_folder(root: str) -> str | None:
    """CTest finds tests only from the folder that enables them."""
    import re

    folders = ("", "test", "tests") if project_files.has(root, LISTS) else ()
    texts = {folder: project_files.text(root, os.path.join(folder, LISTS)) for folder in folders}
    return next((folder for folder, text in texts.items() if re.search(ENABLES, text)), None)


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
