"""Automake's `make check`, which leaves a .trs file with the result of each test."""

from __future__ import annotations

import os

from harness.runners import project_files, scripts
from harness.runners.known import switches
from harness.runners.protocol import Launch, Runner, Stack
from harness.runners.results import FAILED, PASSED, SKIPPED, SuiteResults

MANIFEST = "Makefile.am"
CONFIGURE = ("configure.ac", "configure.in")
# These may first make files that autoreconf misses. Most also overwrite tracked ones, so they come second.
BOOTSTRAPS = ("autogen.sh", "bootstrap.sh", "bootstrap")
BUILD = ".autotools-build"
# What autoreconf writes beside the sources, wherever the build is.
GENERATED = (
    "aclocal.m4 configure configure~ compile config.guess config.sub depcomp install-sh ltmain.sh missing "
    "test-driver"
).split()
CHECK = "make -j4 && make -k check"
# In a clone, committed output of Automake seems old, and make asks for the very version that wrote it.
AS_COMMITTED = "ACLOCAL=: AUTOCONF=: AUTOHEADER=: AUTOMAKE=:"
RESULT = ":test-result:"
OUTCOMES = {"PASS": PASSED, "SKIP": SKIPPED, "XFAIL": SKIPPED}


class Autotools(Stack):
    name = "Autotools"
    manifests = (MANIFEST,)
    ignored = (
        f"/{BUILD}/",
        "autom4te.cache/",
        "Makefile.in",
        "config.h.in",
        *(f"/{name}" for name in GENERATED),
    )
    is_ignored_ahead = False
    setup = "setup/autotools.sh"
    builds_with = "automake"

    def may_have_tests(self, root: str) -> bool:
        return project_files.has(root, *CONFIGURE) and _says(root, r"^\s*(TESTS\s*\+?=|check-local\s*:)")

    def other_commands(self, root: str, command: str) -> list[str]:
        """Some projects can only be built among their sources."""
        among_sources = _command(root, f"(test -f config.status || ./{_configure(root)})")
        return [command.replace(CHECK, CHECK.replace("make", f"make {AS_COMMITTED}")), among_sources]


class Automake(Runner):
    stack = Autotools()

    def wire(self, launch: Launch) -> None:
        uses_it = launch.names("make", "gmake") and project_files.has(launch.root, MANIFEST)
        if uses_it and not launch.writes_junit():
            place, before = launch.place(os.path.join(launch.root, MANIFEST)), _reports(launch)
            launch.readers.append(lambda output: _read(launch, place, before))

    def detect(self, root: str, alone: bool) -> str | None:
        """Autotools refuses to build elsewhere once someone has built among the sources."""
        if not self.stack.may_have_tests(root):
            return None
        apart = f"mkdir -p {BUILD} && cd {BUILD} && (test -f config.status || ../{_configure(root)})"
        return _command(root, f"if test ! -f config.status; then {apart}; fi")


def _says(root: str, pattern: str) -> bool:
    import re  # Wiring must not cost this import.

    folders = (folder for folder, names in project_files.walk(root) if MANIFEST in names)
    return any(re.search(pattern, project_files.text(at, MANIFEST, *CONFIGURE), re.M) for at in folders)


def _command(root: str, configuring: str) -> str:
    generating = ["test -f configure", "autoreconf --install"]
    if script := next((name for name in BOOTSTRAPS if project_files.has(root, name)), None):
        start = "./" if os.access(os.path.join(root, script), os.X_OK) else "sh "
        generating.append(f"NOCONFIGURE=1 {start}{script}")
    return f"({' || '.join(generating)}) && {configuring} && {CHECK}"


def _configure(root: str) -> str:
    import re

    text = project_files.text(root, *CONFIGURE)
    declared = re.findall(r"AC_ARG_ENABLE\(\s*\[?([\w-]+)", text)
    options = [name for name in dict.fromkeys(declared) if switches.turns_tests_on(f"enable_{name}", "")]
    # Without that mode, such a project would miss a test that is added to a Makefile.am.
    options += ["maintainer-mode"] * ("AM_MAINTAINER_MODE" in text)
    return "configure" + "".join(f" --enable-{name}" for name in options)


def _reports(launch: Launch) -> dict[str, int]:
    """When each report was written. That of a deleted test stays on disk."""
    builds = [*launch.folders, *(os.path.join(launch.root, name) for name in ("build", BUILD))]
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
    # Where `configure` has left the tests out, for want of a library, `make check` passes in silence.
    expects_reports = (
        not results.outcomes
        and "test -f config.status" in launch.command
        and not _says(launch.root, r"check-local|serial-tests|DEJA")
    )
    return results if results.outcomes or expects_reports else None


def _name(path: str, root: str) -> str:
    """The test's path from the top of its build, which is the same wherever that lies."""
    top = os.path.dirname(path)
    while top not in (root, os.sep) and not project_files.has(top, "config.status"):
        top = os.path.dirname(top)
    return os.path.relpath(path, top).removesuffix(".trs")
