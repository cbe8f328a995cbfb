"""Automake's `make check`, which leaves a .trs file with the result of each test."""

from __future__ import annotations

import os

from harness.runners import project_files, scripts
from harness.runners.protocol import Launch, Runner, Stack
from harness.runners.results import FAILED, PASSED, SKIPPED, SuiteResults

MANIFEST = "Makefile.am"
CONFIGURE = ("configure.ac", "configure.in")
# These make `configure`, and may first make files that autoreconf alone would miss.
BOOTSTRAPS = ("autogen.sh", "bootstrap.sh", "bootstrap")
RESULT = ":test-result:"
OUTCOMES = {"PASS": PASSED, "SKIP": SKIPPED, "XFAIL": SKIPPED}


class Autotools(Stack):
    name = "Autotools"
    manifests = (MANIFEST,)
    ignored = tuple(
        "*.o *.lo *.la *.trs .deps/ .libs/ .dirstamp autom4te.cache/ test-suite.log Makefile Makefile.in "
        "/aclocal.m4 /configure /config.log /config.status".split()
    )
    is_ignored_ahead = False
    setup = "setup/autotools.sh"
    builds_with = "automake"

    def may_have_tests(self, root: str) -> bool:
        import re  # Wiring must not cost this import.

        folders = (folder for folder, names in project_files.walk(root) if MANIFEST in names)
        return project_files.has(root, *CONFIGURE) and any(
            re.search(r"(?m)^\s*(TESTS\s*\+?=|check-local\s*:)", project_files.text(folder, MANIFEST))
            for folder in folders
        )


class Automake(Runner):
    stack = Autotools()

    def wire(self, launch: Launch) -> None:
        uses_it = launch.names("make", "gmake") and project_files.has(launch.root, MANIFEST)
        if uses_it and not launch.writes_junit():
            place, before = launch.place(os.path.join(launch.root, MANIFEST)), _reports(launch)
            launch.readers.append(lambda output: _read(launch, place, before))

    def detect(self, root: str, alone: bool) -> str | None:
        """It builds among the sources, as Autotools refuses to build elsewhere once someone has done so."""
        if not self.stack.may_have_tests(root):
            return None
        script = next((name for name in BOOTSTRAPS if project_files.has(root, name)), None)
        start = "./" if script and os.access(os.path.join(root, script), os.X_OK) else "sh "
        generate = f"NOCONFIGURE=1 {start}{script}" if script else "autoreconf --install"
        # Without it, such a project would miss a test that is added to a Makefile.am.
        mode = " --enable-maintainer-mode" * ("AM_MAINTAINER_MODE" in project_files.text(root, *CONFIGURE))
        return (
            f"(test -f configure || {generate}) && (test -f config.status || ./configure{mode})"
            " && make -j4 && make -k check"
        )


def _reports(launch: Launch) -> dict[str, int]:
    """When each report was written. That of a deleted test stays on disk."""
    builds = [*launch.folders, os.path.join(launch.root, "build")]
    paths = (
        os.path.normpath(os.path.join(folder, name))
        for build in dict.fromkeys(map(os.path.normpath, builds))
        if build == launch.root or project_files.has(build, "config.status")
        for folder, names in project_files.walk(build)
        for name in names
        if name.endswith(".trs")
    )
    return {path: os.lstat(path).st_mtime_ns for path in paths}


def _read(launch: Launch, place: str, before: dict[str, int]) -> SuiteResults | None:
    results = SuiteResults()
    for path, written in _reports(launch).items():
        if written != before.get(path):
            lines = scripts.start_of(path, project_files.MAX_MANIFEST_BYTES).splitlines()
            words = (line[len(RESULT) :].split() for line in lines if line.startswith(RESULT))
            # A program that speaks TAP has a line for each of its cases.
            test = f"{place}::{_name(path, launch.root)}"
            for word in filter(None, words):
                results.merge({test: OUTCOMES.get(word[0], FAILED)})
    results.unprobed_failures = [test for test, outcome in results.outcomes.items() if outcome == FAILED]
    return results if results.outcomes else None


def _name(path: str, root: str) -> str:
    """The test's path from the top of its build, which is the same wherever that lies."""
    top = os.path.dirname(path)
    while top not in (root, os.sep) and not project_files.has(top, "config.status"):
        top = os.path.dirname(top)
    return os.path.relpath(path, top).removesuffix(".trs")
