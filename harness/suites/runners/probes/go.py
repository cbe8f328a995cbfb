"""`go test`: run it with `-json`, record the events, and print them as text again."""

from __future__ import annotations

import glob
import itertools
import json
import os
import re
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from harness.model.suite_run import FAILED, PASSED, SKIPPED
from harness.suites.runners.probes.python.harness_probe_record import Record
from harness.suites.runners.probes.relay import piped

OUTCOMES = {"pass": PASSED, "fail": FAILED, "skip": SKIPPED}
BROKEN = ("", FAILED)  # the result of a package that fails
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
# Before Go 1.24, this line is all that tells of such a package.
NOT_BUILT = re.compile(rb"FAIL\t(\S+) \[(?:build|setup) failed\]")
LOGGED = re.compile(r"\s+\S+\.go:\d+: (.*)")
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
    given = Arguments(rest)
    if given.flags & RUNS_NO_TEST:
        os.execvp("go", ["go", "test", *rest])
    record = Record()
    if record.ignored and "failfast" in given.flags:
        given = given.adding("-failfast=false")
    runs = [Run(one) for one in ([given] if record.chosen is None else _chosen(given, record))]
    by_package = {name: one for one in runs for name in one.results}
    folders = _folders(list(by_package), given)
    for name, first in by_package.items():
        package = Package(name, folders.get(name) or os.path.join(record.root, name), record)
        with tempfile.NamedTemporaryFile(suffix=".json") as overlay:
            package.note(package.built(first, overlay.name))
    code = max((one.code for one in runs), key=abs, default=0)
    if code == 1 and record.only_ignored_failed():
        code = 0
    record.nothing_found = code == 1 and not by_package and _matches_no_package(given)
    record.close()
    return code


class Arguments:
    """The words after `go test`, taken apart."""

    def __init__(self, words: list[str]) -> None:
        end = words.index("-args") if "-args" in words else len(words)
        start = 0
        while start < end and words[start].startswith("-"):
            start += 2 if TAKES_VALUE.fullmatch(words[start]) else 1
        self.words, self.for_tests = words, words[end:]
        self.packages = list(itertools.takewhile(lambda word: not word.startswith("-"), words[start:end]))
        self.before, self.after = words[:start], words[start + len(self.packages) : end]
        own = [*os.environ.get("GOFLAGS", "").split(), *words[:end]]
        self.flags = {word.lstrip("-").partition("=")[0] for word in own if word.startswith("-")}

    def values(self, flag: str) -> list[str]:
        return re.findall(rf"\0--?{flag}[=\0]([^\0]*)", "\0".join(["", *self.before, *self.after]))

    def adding(self, *flags: str, package: str = FROM_FILES) -> Arguments:
        """With `flags`, which overrule the user's own, and perhaps for only one package."""
        named = self.packages if package == FROM_FILES else [package]
        return Arguments([*self.before, *named, *self.after, *flags, *self.for_tests])


def _chosen(arguments: Arguments, record: Record) -> Iterator[Arguments]:
    """For each package that holds a chosen test, since one -run applies to all packages."""
    # Without its build tags, `./...` leaves out a package whose files all need one.
    tags = [f"-tags={tag}" for tag in arguments.values("tags")]
    for package, folder in _package_folders(*tags, *arguments.packages).items():
        names = [name for file in _files_in(folder) for name in record.chosen_in(file) if name]
        names += [name for name, file in _test_files(folder).items() if "" in record.chosen_in(file)]
        if names:
            yield arguments.adding(f"-run={_pattern(names)}", package=package)


class Run:
    """One `go test`, with each package's results. The package's own result has an empty name."""

    def __init__(self, arguments: Arguments) -> None:
        self.arguments = arguments
        self.results: dict[str, list[tuple[str, str]]] = {}
        self.running: set[tuple[str, str]] = set()
        # By package and test. `t.Skip` and `t.Fatal` log their reason last.
        self.last_logged: dict[tuple[str, str], str] = {}
        # A cached result is not a test that ran. The user's own -count comes later, and so wins.
        self.code = piped(["go", "test", "-json", "-count=1", *arguments.words], self._read)

    def again(self, package: str, flag: str) -> Run:
        """Of one package. It writes no profile, as that of the first run has all packages."""
        no_profile = [f"-coverprofile={os.devnull}"] if self.arguments.values("coverprofile") else []
        return Run(self.arguments.adding(flag, *no_profile, package=package))

    def _read(self, line: bytes) -> bytes:
        """Take in one line, and give what to print for it."""
        try:
            event = json.loads(line)
            action, package, test = event["Action"], event.get("Package", ""), event.get("Test", "")
        except (ValueError, TypeError, KeyError):
            if package_line := NOT_BUILT.match(line):
                self.results.setdefault(os.fsdecode(package_line[1]), []).append(BROKEN)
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
        text: str = event.get("Output", "")
        if logged := LOGGED.match(text):
            self.last_logged[package, test] = logged[1]
        if "json" in self.arguments.flags:
            return line
        is_shown = "v" in self.arguments.flags or not ONLY_WHEN_VERBOSE.match(text)
        return text.encode(errors="replace") if is_shown else b""


class Package:
    """One package's tests, under the ids that their files give them."""

    def __init__(self, name: str, folder: str, record: Record) -> None:
        self.name, self.folder, self.record = name, folder, record
        self.files = _test_files(folder)

    def file_of(self, test: str) -> str:
        return self.files.get(test.partition("/")[0], self.folder)

    def results(self, run: Run) -> list[tuple[str, str]]:
        return run.results.get(self.name, [BROKEN])

    def built(self, run: Run, overlay: str) -> Run:
        """The run, or if the package did not build, a new one without the ignored files.

        One test file that does not compile takes all of its package's tests with it.
        """
        files = [file for file in _files_in(self.folder) if self.record.ignores(file, "")]
        if not files or set(self.results(run)) != {BROKEN} or run.arguments.values("overlay"):
            return run
        Path(overlay).write_text(json.dumps({"Replace": dict.fromkeys(files, "")}))
        again = run.again(self.name, f"-overlay={overlay}")
        if set(self.results(again)) == {BROKEN}:
            return run
        for file in files:
            self.record.add(file, "", FAILED)
        return again

    def note(self, run: Run, skipped: frozenset[str] = frozenset()) -> None:
        """Record the results. Where only ignored tests fail, the package runs again without those.

        Such a failure also fails the tests around it, may end the process, and hides a failing TestMain.
        """
        results = self.results(run)
        failed = {test for test, outcome in results if test and outcome == FAILED}
        ignored = {test for test in failed if self.record.ignores(self.file_of(test), test)}
        unfinished = {test for package, test in run.running if package == self.name}
        around = {test for test in failed if any(other.startswith(f"{test}/") for other in ignored)}
        runs_again = ignored - skipped and failed <= ignored | unfinished | around
        for test, outcome in results:
            if test and (not runs_again or test in ignored or outcome == PASSED):
                self.record.add(self.file_of(test), test, outcome, run.last_logged.get((self.name, test), ""))
        if runs_again:
            pattern = "|".join([*run.arguments.values("skip")[-1:], _pattern(sorted(ignored))])
            self.note(run.again(self.name, f"-skip={pattern}"), skipped | ignored)
        elif failed == ignored and (failed or BROKEN in results):
            # The package did not build, its TestMain failed, or skipping did not help.
            self.record.add(self.folder, "", FAILED)


def _pattern(names: Iterable[str]) -> str:
    return "|".join("/".join(f"^{re.escape(part)}$" for part in name.split("/")) for name in names)


def _list(*arguments: str) -> subprocess.CompletedProcess[bytes]:
    return subprocess.run(["go", "list", "-e", *arguments], capture_output=True, stdin=subprocess.DEVNULL)


def _folders(packages: list[str], arguments: Arguments) -> dict[str, str]:
    if packages == [FROM_FILES]:
        files = [word for word in arguments.words if word.endswith(".go")] or ["."]
        return {packages[0]: os.path.dirname(os.path.abspath(files[0]))}
    return _package_folders(*packages) if packages else {}


def _package_folders(*arguments: str) -> dict[str, str]:
    listing = os.fsdecode(_list("-find", "-f", "{{.ImportPath}}\t{{.Dir}}", *arguments).stdout)
    return dict(line.split("\t", 1) for line in listing.splitlines() if "\t" in line)


def _matches_no_package(arguments: Arguments) -> bool:
    patterns = [word for word in arguments.words if word.endswith("...")]
    if not patterns:
        return False
    listed = _list(*patterns)
    return listed.returncode == 0 and not listed.stdout.strip()


def _files_in(folder: str) -> list[str]:
    return sorted(glob.glob(os.path.join(glob.escape(folder), "*_test.go")))


def _test_files(folder: str) -> dict[str, str]:
    """The file of each test function. Where build tags give a name twice, every platform picks the same."""
    files: dict[str, str] = {}
    for path in _files_in(folder):
        with open(path, encoding="utf-8", errors="replace") as file:
            for name in TEST_FUNCTION.findall(file.read()):
                files.setdefault(name, path)
    return files
