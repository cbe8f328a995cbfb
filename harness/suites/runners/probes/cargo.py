"""`cargo test`: read libtest's text, the only format on stable Rust, and cargo's JSON for the files.

To run chosen tests, or to get past an ignored file, it is split into one call for each target. A filter on
names alone would apply to every target, and a target that does not build would stop the rest.
"""

from __future__ import annotations

import argparse
import fnmatch
import json
import os
import re
import subprocess
from collections.abc import Iterator
from typing import Any

from harness.model.suite_run import FAILED, PASSED, SKIPPED
from harness.suites.runners.probes.python.harness_probe_record import Record
from harness.suites.runners.probes.relay import piped

RUNS_NO_TEST = {"--no-run", "--list", "-h", "--help"}
# These print a dot for each test in place of its name.
QUIET = {"-q", "--quiet", "--format=terse"}
FAILURE = 101
TAKES_VALUE = {"--color", "--config", "-Z", "-C"}
COLOUR = re.compile(r"\x1b(\[[0-9;]*m|\(B)")
BINARY = re.compile(r"\s+Running (?:.* \((.+)\)|`(?:.*? )??(\S*/deps/[^\s`']+).*`)$")
TEST = re.compile(r"test (.+?)(?: - should panic| - compile fail| - compile)? \.\.\. ?(.*)")
KILLED = re.compile(r"\s+process didn't exit successfully: .*\(signal: ")
DOC_TEST = re.compile(r"(.+?) - (.*?) ?\(line \d+\)")
PANIC = re.compile(r"thread '(.+?)'.* panicked at ")
DOC = " (doc)"
PLURALS = {"bin": "bins", "test": "tests", "example": "examples", "bench": "benches"}
SWITCHES = ("lib", "doc", "all_targets", *PLURALS.values())

# The arguments after `cargo test`, and the file that fails if they do not build.
Call = tuple[list[str], str]


def run(arguments: list[str]) -> int:
    """Stand in for `cargo ARGUMENTS`, and give its exit code."""
    at = 0
    while at < len(arguments) and arguments[at].startswith(("-", "+")):
        at += 2 if arguments[at] in TAKES_VALUE else 1
    if arguments[at : at + 1] not in (["test"], ["t"]) or RUNS_NO_TEST.intersection(arguments):
        os.execvp("cargo", ["cargo", *arguments])
    formats = [word for word in arguments if word.startswith("--message-format")]
    added = [] if formats else ["--message-format=json-render-diagnostics"]
    # Otherwise one failing test would make those of all later targets look deleted.
    added += [] if "--no-fail-fast" in arguments else ["--no-fail-fast"]
    start = ["cargo", *(word for word in arguments[:at] if word not in QUIET)]
    joined = "\0".join(arguments[at:]).replace("\0--format\0", "\0--format=")
    rest = [word for word in joined.split("\0")[1:] if word not in QUIET]
    os.environ["CARGO_TERM_QUIET"] = "false"
    record = Record()
    locks = {os.path.join(folder, "Cargo.lock") for folder in (record.root, os.getcwd())}
    new_locks = [lock for lock in locks if not os.path.lexists(lock)]
    calls = [(rest, os.path.abspath("Cargo.toml"))]
    # If the manifest is broken, cargo says how when the command runs as it is.
    if record.chosen is not None and (selection := Selection(start, rest, record)).workspace:
        calls = list(selection.calls())
    code, may_split = 0, record.ignored and record.chosen is None
    while calls:
        words, source = calls.pop(0)
        output = Output(record, show_json=bool(formats))
        status = piped([*start, "test", *added, *words], output.read, merge_stderr=True)
        output.finish()
        # One target that does not build stops them all.
        was_stopped = may_split and status and not output.source
        if was_stopped and (calls := Selection(start, rest, record).around_ignored()):
            may_split = False
            continue
        if status and not output.failed:
            record.add(output.source or source, "", FAILED)
        if not (status == FAILURE and record.only_ignored_failed()):
            code = status or code
    record.close()
    # Cargo cannot test without writing a lock file, which would dirty the tree of a project that keeps none.
    for lock in filter(os.path.exists, new_locks):
        os.remove(lock)
    return code


class Output:
    """Follows the output from one test binary to the next."""

    def __init__(self, record: Record, show_json: bool) -> None:
        self.record = record
        self.show_json = show_json
        self.sources: dict[str, str] = {}
        self.libraries: dict[str, str] = {}
        self.source = ""
        self.in_docs = False
        self.built = False
        self.failed = False
        self.target_failed = False
        # How many runs are open: a test may start another test binary, which prints to the same place.
        self.depth = 0
        self.results: dict[str, str | None] = {}
        self.reasons: dict[str, str] = {}
        self.listing = ""  # the heading in the summary at the end of a run, once that has begun
        self.panicked = ""  # the test whose message is the next line

    def read(self, raw: bytes) -> bytes:
        """Take in one line, and give what to print for it."""
        line = COLOUR.sub("", raw[:8192].decode(errors="replace")).rstrip()
        if not self.built and line.startswith('{"reason":'):
            self._message(raw)
            return raw if self.show_json else b""
        if re.search(r"error: (doc)?test failed, to rerun", line):
            self.finish()
            # A target with a harness of its own names no test, and must not hide behind another's failure.
            if not self.target_failed and self.source:
                self._fail_target()
        elif not self.depth and self.record.ignored and self.target_failed and KILLED.match(line):
            self._fail_target()
        elif not self.depth and (binary := BINARY.match(line)) and " --test " not in line:
            # With --verbose, cargo also shows its calls of rustc and rustdoc.
            named = line.split(" (")[0].split()[-1]
            self.source = self.sources.get(os.path.basename(binary[1] or binary[2])) or os.path.abspath(named)
            self.in_docs = self.target_failed = False
        elif not self.depth and line.lstrip().startswith("Doc-tests "):
            self.source = self.libraries.get(line.split()[-1].replace("-", "_"), os.getcwd())
            self.in_docs, self.target_failed = True, False
        elif re.fullmatch(r"running \d+ tests?", line) and not self.listing:
            self.depth += 1
        elif re.match(r"test result: (ok|FAILED)\. ", line) and self.depth:
            self.depth -= 1
            if not self.depth:
                self.finish(undecided=PASSED)
        elif self.depth == 1:
            self._test_line(line)
        return raw

    def _message(self, raw: bytes) -> None:
        try:
            message = json.loads(raw)
        except ValueError:
            return
        self.built = message["reason"] == "build-finished"
        if message["reason"] == "compiler-artifact":
            target = message["target"]
            if message.get("executable"):
                self.sources[os.path.basename(message["executable"])] = target["src_path"]
            if target.get("doctest"):
                self.libraries[target["name"].replace("-", "_")] = target["src_path"]

    def _test_line(self, line: str) -> None:
        if line in ("failures:", "successes:"):
            self.listing = line
        elif self.panicked:
            self.reasons[self.panicked], self.panicked = line, ""
        elif self.listing and (panic := PANIC.match(line)):
            self.panicked = panic[1]
        elif self.listing:
            # What the tests printed is repeated here, so only the list of failures is believed.
            name = line.removeprefix("    ")
            if self.listing == "failures:" and self.results.get(name, PASSED) is None:
                self.results[name] = FAILED
        elif test := TEST.search(line):
            word = re.match(r"(ok|FAILED|ignored)(,|$| <)", test[2])
            # With --nocapture, a test's own output can stand between its name and its result.
            self.results[test[1]] = word and {"ok": PASSED, "FAILED": FAILED, "ignored": SKIPPED}[word[1]]
            self.reasons[test[1]] = test[2].partition("ignored, ")[2]

    def finish(self, undecided: str = FAILED) -> None:
        """Record the open run. One that never reached its summary has crashed."""
        for name, outcome in self.results.items():
            self.record.add(*self._locate(name), outcome or undecided, self.reasons[name])
            if (outcome or undecided) == FAILED:
                self.failed = self.target_failed = True
        if self.depth:
            self._fail_target()
        self.results, self.depth, self.listing = {}, 0, ""

    def _fail_target(self) -> None:
        self.failed = self.target_failed = True
        self.record.add(self.source, "", FAILED)

    def _locate(self, name: str) -> tuple[str, str]:
        doc = DOC_TEST.fullmatch(name) if self.in_docs else None
        if doc is None:
            return self.source, name
        # The path is relative to the workspace or, with older versions, to the package.
        folder = os.path.dirname(self.source)
        while folder != os.sep and not os.path.exists(os.path.join(folder, doc[1])):
            folder = os.path.dirname(folder)
        return os.path.join(folder, doc[1]), f"{doc[2]} (doc)".lstrip()


class Selection:
    """The packages and targets that the arguments of a `cargo test` ask for."""

    def __init__(self, cargo: list[str], arguments: list[str], record: Record) -> None:
        end = arguments.index("--") if "--" in arguments else len(arguments)
        self.record, self.for_tests = record, arguments[end + 1 :]
        self.asked, options = _parser().parse_known_args(arguments[:end])
        manifest = [f"--manifest-path={self.asked.manifest_path}"] if self.asked.manifest_path else []
        self.options = [*options, *manifest]
        self.has_features = any(word.startswith(("--features", "-F")) for word in options)
        self.names_targets = any(getattr(self.asked, name) for name in (*PLURALS, *SWITCHES))
        metadata = [*cargo, "metadata", "--no-deps", "--format-version=1", *manifest]
        listed = subprocess.run(metadata, capture_output=True)
        self.workspace = {} if listed.returncode else json.loads(listed.stdout)
        self.packages = list(filter(self._has_package, self.workspace.get("packages", ())))

    def around_ignored(self) -> list[Call]:
        """The calls that get past a target whose file is ignored, if there is one."""
        sources = (target["src_path"] for package in self.packages for target in package["targets"])
        return list(self.calls()) if any(self.record.ignores(source, "") for source in sources) else []

    def calls(self) -> Iterator[Call]:
        """Each target apart: with its chosen tests, or with all where none are chosen."""
        parts = self._all_of if self.record.chosen is None else self._chosen_of
        for package in self.packages:
            # Cargo refuses a feature that none of the selected packages has, so then they all stay selected.
            selected = self.packages if self.has_features else [package]
            options = [*self.options, *(f"--package={each['name']}" for each in selected)]
            for target in package["targets"]:
                yield from (([*options, *words], target["src_path"]) for words in parts(target))

    def _all_of(self, target: Any) -> Iterator[list[str]]:
        # Cargo passes over a target whose features are off, but fails if that target is asked for by name.
        if target.get("required-features") and not (self.has_features or "--all-features" in self.options):
            return
        if self._runs_tests(target):
            yield [_flag(target), "--", *self.for_tests]
        elif target["kind"][0] == "example" and not self.names_targets:
            yield [_flag(target), "--no-run"]
        if self._runs_docs(target):
            yield ["--doc", "--", *self.for_tests]

    def _chosen_of(self, target: Any) -> Iterator[list[str]]:
        chosen = self.record.chosen_in(target["src_path"]) if self._runs_tests(target) else []
        inexact = [word for word in self.for_tests if word != "--exact"]
        if "" in chosen:
            yield [_flag(target), "--", *self.for_tests]
        elif names := [name for name in chosen if not _is_doc(name)]:
            yield [_flag(target), "--", *inexact, "--exact", *names]
        if self._runs_docs(target) and (filters := self._doc_filters(target)):
            yield ["--doc", "--", *inexact, *filters]

    def _has_package(self, package: Any) -> bool:
        if self.asked.workspace:
            return not _matches(package["name"], self.asked.exclude)
        if self.asked.package:
            return _matches(package["name"], self.asked.package)
        members = self.workspace.get("workspace_default_members", self.workspace["workspace_members"])
        return package["id"] in members

    def _runs_tests(self, target: Any) -> bool:
        asked, kind = self.asked, target["kind"][0]
        if kind == "custom-build":
            return False
        if asked.all_targets or (target.get("test", True) and (asked.tests or not self.names_targets)):
            return True
        if kind not in PLURALS:
            return bool(asked.lib)
        return getattr(asked, PLURALS[kind]) or _matches(target["name"], getattr(asked, kind))

    def _runs_docs(self, target: Any) -> bool:
        return bool(target.get("doctest") and (self.asked.doc or not self.names_targets))

    def _owner(self, path: str) -> str:
        """The innermost package around `path`, since a workspace's root may be a package too."""
        folders = [os.path.dirname(each["manifest_path"]) + os.sep for each in self.workspace["packages"]]
        return max(filter(path.startswith, folders), key=len, default="")

    def _doc_filters(self, library: Any) -> list[str]:
        """rustdoc splits filters at spaces, which a doc test's full name has, so these are parts of names."""
        return [
            f" {name}".removesuffix(DOC).strip() or os.path.basename(file)
            for file, names in (self.record.chosen or {}).items()
            if self._owner(os.path.join(self.record.root, file)) == self._owner(library["src_path"])
            for name in filter(_is_doc, names)
        ]


def _parser() -> argparse.ArgumentParser:
    """Reads the options that select packages and targets, and leaves the others."""
    parser = argparse.ArgumentParser(prog="cargo test", add_help=False, allow_abbrev=False)
    parser.add_argument("--manifest-path")
    parser.add_argument("--package", "-p", action="append", default=[])
    parser.add_argument("--workspace", "--all", action="store_true")
    for name in ("exclude", *PLURALS):
        parser.add_argument(f"--{name}", action="append", default=[])
    for name in SWITCHES:
        parser.add_argument(f"--{name.replace('_', '-')}", action="store_true")
    return parser


def _matches(name: str, patterns: list[str]) -> bool:
    return any(fnmatch.fnmatchcase(name, pattern.partition("@")[0]) for pattern in patterns)


def _flag(target: Any) -> str:
    kind = target["kind"][0]
    return f"--{kind}={target['name']}" if kind in PLURALS else "--lib"


def _is_doc(name: str) -> bool:
    return f" {name}".endswith(DOC)
