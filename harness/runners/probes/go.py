"""`go test`: run it with `-json`, record the events, and print them as text again."""

from __future__ import annotations

import glob
import itertools
import json
import os
import re
import subprocess
from collections.abc import Iterator

from harness.runners.probes import piped
from harness.runners.probes.python.harness_probe_record import Record
from harness.runners.results import FAILED, PASSED, SKIPPED

OUTCOMES = {"pass": PASSED, "fail": FAILED, "skip": SKIPPED}
# Go gives this name to a package that the command spells out as files.
FROM_FILES = "command-line-arguments"
RUNS_NO_TEST = {"c", "n", "h", "help", "list"}
# The word after one of these flags is its value, and not a package.
TAKES_VALUE = re.compile(
    r"--?(test\.)?(\w+flags|\w+profile(rate|fraction)?|\w+time|bench|buildmode|compiler|count|covermode|coverpkg"
    r"|cpu|exec|fuzz|installsuffix|mod|modfile|o|outputdir|overlay|p|parallel|pgo|pkgdir|run|shuffle|skip|tags"
    r"|timeout|toolexec|trace|vet)"
)
ONLY_WHEN_VERBOSE = re.compile(r"=== [A-Z]+ |\s*--- PASS: |PASS$")
TEST_FUNCTION = re.compile(r"(?m)^func ((?:Test|Example|Fuzz|Benchmark)\w*)\s*\(")


def run(arguments: list[str]) -> int:
    """Stand in for `go ARGUMENTS`, and give its exit code."""
    match arguments:
        case ["-C", folder, "test", *rest] | ["test", "-C", folder, *rest]:
            os.chdir(folder)
        case ["test", *rest]:
            pass
        case _:
            os.execvp("go", ["go", *arguments])
    own = [
        *os.environ.get("GOFLAGS", "").split(),
        *(rest[: rest.index("-args")] if "-args" in rest else rest),
    ]
    flags = {word.lstrip("-").partition("=")[0] for word in own if word.startswith("-")}
    if flags & RUNS_NO_TEST:
        os.execvp("go", ["go", "test", *rest])
    record = Record()
    events = Events(as_json="json" in flags, verbose="v" in flags)
    code = 0
    for words in [rest] if record.chosen is None else _chosen_runs(rest, record):
        # A cached result is not a test that ran. The user's own -count comes later, and so wins.
        code = piped.run(["go", "test", "-json", "-count=1", *words], events.read) or code
    folders = _folders(list(events.results), rest)
    for package, results in events.results.items():
        place = folders.get(package) or os.path.join(record.root, package)
        files = _test_files(place)
        for test, outcome in results:
            if test:
                record.add(files.get(test.partition("/")[0], place), test, outcome)
        # The package did not build, or its TestMain failed.
        if {test for test, outcome in results if outcome == FAILED} == {""}:
            record.add(place, "", FAILED)
    record.nothing_found = code == 1 and not events.results and _matches_no_package(rest)
    record.close()
    return code


def _chosen_runs(arguments: list[str], record: Record) -> Iterator[list[str]]:
    """The arguments for each package that holds a chosen test, since one -run applies to all packages."""
    end = arguments.index("-args") if "-args" in arguments else len(arguments)
    start = 0
    while start < end and arguments[start].startswith("-"):
        start += 2 if TAKES_VALUE.fullmatch(arguments[start]) else 1
    packages = list(itertools.takewhile(lambda word: not word.startswith("-"), arguments[start:end]))
    before, after = arguments[:start], arguments[start + len(packages) : end]
    # Without its build tags, `./...` leaves out a package whose files all need one.
    tags = re.findall(r"\0--?tags[=\0]([^\0]*)", "\0".join(["", *before, *after]))
    for package, folder in _package_folders(*(f"-tags={tag}" for tag in tags), *packages).items():
        files = glob.glob(os.path.join(glob.escape(folder), "*_test.go"))
        names = [name for file in files for name in record.chosen_in(file) if name]
        if names:
            pattern = "|".join("/".join(f"^{re.escape(part)}$" for part in name.split("/")) for name in names)
            named = packages if package == FROM_FILES else [package]
            yield [*before, *named, *after, f"-run={pattern}", *arguments[end:]]


class Events:
    """Collects each package's results. The package's own result has an empty name."""

    def __init__(self, as_json: bool, verbose: bool) -> None:
        self.as_json = as_json
        self.verbose = verbose
        self.results: dict[str, list[tuple[str, str]]] = {}
        self.running: set[tuple[str, str]] = set()

    def read(self, line: bytes) -> bytes:
        """Take in one line, and give what to print for it."""
        try:
            event = json.loads(line)
            action, package, test = event["Action"], event.get("Package", ""), event.get("Test", "")
        except (ValueError, TypeError, KeyError):
            return line
        if action == "run" and not test.startswith("Benchmark"):
            self.running.add((package, test))
        elif action in OUTCOMES:
            self.running.discard((package, test))
            results = self.results.setdefault(package, [])
            results.append((test, OUTCOMES[action]))
            if not test and action == "fail":
                # A timeout or a crash leaves its tests with no result.
                results.extend((name, FAILED) for where, name in self.running if where == package)
        if self.as_json:
            return line
        text: str = event.get("Output", "")
        return text.encode(errors="replace") if self.verbose or not ONLY_WHEN_VERBOSE.match(text) else b""


def _list(*arguments: str) -> subprocess.CompletedProcess[bytes]:
    return subprocess.run(["go", "list", "-e", *arguments], capture_output=True, stdin=subprocess.DEVNULL)


def _folders(packages: list[str], arguments: list[str]) -> dict[str, str]:
    if packages == [FROM_FILES]:
        files = [word for word in arguments if word.endswith(".go")] or ["."]
        return {packages[0]: os.path.dirname(os.path.abspath(files[0]))}
    return _package_folders(*packages) if packages else {}


def _package_folders(*arguments: str) -> dict[str, str]:
    listing = os.fsdecode(_list("-find", "-f", "{{.ImportPath}}\t{{.Dir}}", *arguments).stdout)
    return dict(line.split("\t", 1) for line in listing.splitlines() if "\t" in line)


def _matches_no_package(arguments: list[str]) -> bool:
    patterns = [word for word in arguments if word.endswith("...")]
    if not patterns:
        return False
    listed = _list(*patterns)
    return listed.returncode == 0 and not listed.stdout.strip()


def _test_files(folder: str) -> dict[str, str]:
    """The file of each test function. Where build tags give a name twice, every platform picks the same."""
    files: dict[str, str] = {}
    for path in sorted(glob.glob(os.path.join(glob.escape(folder), "*_test.go"))):
        with open(path, encoding="utf-8", errors="replace") as file:
            for name in TEST_FUNCTION.findall(file.read()):
                files.setdefault(name, path)
    return files
