"""Wire the build tools of C, C++ and Java. Their results are read afterwards, from what they have left."""

from __future__ import annotations

import json
import os
import re
import sys
from collections.abc import Callable, Iterator
from functools import cache, partial

from harness import files
from harness.model.suite_run import FAILED, PASSED, SKIPPED
from harness.suites import logs
from harness.suites.runners import junit, scripts
from harness.suites.runners.results import SuiteResults
from harness.suites.runners.wiring import PROBES, Wiring

# Where a test is repeated, only its first line has the count. The words on a failure may take several lines.
_CTEST_RESULT = r" *(\d+/\d+)? +Test +#\d+: (.+?) \.{3,}(   Passed|\*\*\*|\w[\w ]*\*\*\*)(.*)"
_CTEST_SKIPS = ("Skipped", "Not Run (Disabled)")
_LONGEST_CTEST_CHOICE = 8000  # its regular expressions have a bounded size
_CTEST_CHOOSES = """case " $* " in
*" --build-and-test "* | *" -S "* | *" -- "*) ;;
*) set -- "$@" --no-tests=ignore --tests-regex "$HARNESS_PROBE_CTEST" ;;
esac"""

_MESON_LOG = "Full log written to "
_MESON_HAS_NO_TESTS = ("No tests defined.", "No suitable tests defined.")
_MESON_OUTCOMES = {"OK": PASSED, "SKIP": SKIPPED, "EXPECTEDFAIL": SKIPPED, "IGNORED": SKIPPED}
_TRS_OUTCOMES = {"PASS": PASSED, "SKIP": SKIPPED, "XFAIL": SKIPPED}

_C_SOURCES = (".c", ".cc", ".cpp", ".cxx", ".o")
_COMPILERS = {"CC", "CXX", "CFLAGS", "CXXFLAGS", "cc", "c++", "gcc", "g++", "clang", "clang++"}
# Only GNU make reads GNUMAKEFLAGS, from version 4 on, and it hands the setting down to every inner make.
_MAKE_OPTION = r"--eval=.SHELLFLAGS=$$(or\ $$(HARNESS_PROBE_MAKE),-c)"
# The shell stays the makefile's own. For a target that tests, it runs probes/make.sh before the line.
# `.POSIX` asks for `-e`, and shows only in that it defines SCCSGETFLAGS.
_SHELL_FLAGS = (
    "$(and $(filter sh bash dash,$(notdir $(lastword $(SHELL)))),"
    "$(findstring test,$@)$(findstring check,$@)$(filter run%,$@),"
    "$(if $(findstring ',$@),,{probe} '$(SHELL)' '$@')) -$(if $(SCCSGETFLAGS),e)c"
)

_JVM_SOURCES = (".java", ".kt", ".groovy", ".scala")


def _walk(top: str, *left_out: str) -> Iterator[tuple[str, list[str]]]:
    for folder, folders, names in os.walk(top):
        yield folder, sorted(names)
        folders[:] = sorted(
            one for one in folders if one[0] != "." and one not in ("node_modules", *left_out)
        )


def _written_from_now(find: Callable[[], list[str]]) -> Callable[[], list[str]]:
    """The report of a test that was deleted stays on disk, so only fresh ones count."""

    def stamp(path: str) -> tuple[int, int, int]:
        status = os.lstat(path)
        return status.st_mtime_ns, status.st_ino, status.st_size

    before = {path: stamp(path) for path in find()}
    return lambda: [path for path in find() if stamp(path) != before.get(path)]


def _is_used(wiring: Wiring, manifest: str, *programs: str) -> bool:
    builds = wiring.names("make", "gmake", "ninja") and wiring.has(manifest)
    return (builds or wiring.names(*programs)) and not wiring.writes_junit()


def ctest(wiring: Wiring) -> None:
    """make starts CTest by its path, so no option could ask for a report, and its output is read."""
    if not _is_used(wiring, "CMakeLists.txt", "ctest", "cmake"):
        return
    place = wiring.place("CMakeLists.txt")
    wiring.readers.append(lambda output: read_ctest(output, place))
    names = wiring.chosen.get(place, [])
    spelt = "|".join(re.sub(r"[\\^$.*+?()[\]|]", r"\\\g<0>", name) for name in names)
    if names and all(names) and len(spelt) <= _LONGEST_CTEST_CHOICE:
        wiring.set("HARNESS_PROBE_CTEST", f"^({spelt})$")
        wiring.shim("ctest", _CTEST_CHOOSES)


def read_ctest(output: str, place: str) -> SuiteResults | None:
    runs: list[SuiteResults] = []
    for line in logs.lines_of(output):
        if line.startswith("Test project "):
            runs.append(SuiteResults())
        elif runs and (found := re.match(_CTEST_RESULT, line)):
            count, name, verdict, said = found.groups()
            run, test = runs[-1], f"{place}::{name}"
            otherwise = SKIPPED if said.startswith(_CTEST_SKIPS) else FAILED
            if not count and run.outcomes.pop(test, None) == FAILED:
                run.flaky.append(test)
            run.add(test, PASSED if verdict == "   Passed" else otherwise)
    return SuiteResults.of([run.unprobed() for run in runs])


def meson(wiring: Wiring) -> None:
    if _is_used(wiring, "meson.build", "meson"):
        wiring.readers.append(lambda output: read_meson(output, wiring.place("meson.build")))


def read_meson(output: str, place: str) -> SuiteResults | None:
    """The last line that `meson test` prints names its log."""
    results, has_no_tests = SuiteResults(), False
    for line in logs.lines_of(output):
        has_no_tests |= line.startswith(_MESON_HAS_NO_TESTS)
        if line.startswith(_MESON_LOG):
            try:
                for name, outcome in _meson_log(line.removeprefix(_MESON_LOG).removesuffix(".txt") + ".json"):
                    results.merge({f"{place}::{name}": outcome})
            except (OSError, ValueError, LookupError):
                continue  # The command has removed its build, or a test has printed such a line.
    return results.unprobed() if results.outcomes or has_no_tests else None


def _meson_log(log: str) -> Iterator[tuple[str, str]]:
    """It puts the project and the suites before a name, in a way that differs between versions."""
    with open(os.path.join(os.path.dirname(log), "..", "meson-info", "intro-tests.json"), "rb") as file:
        names = {test["name"] for test in json.load(file)}
    with open(log, "rb") as file:
        for test in map(json.loads, file):
            shown = test["name"]
            ends = (shown[at:] for at in range(len(shown)) if not at or shown[:at].endswith((":", " / ")))
            yield next(filter(names.__contains__, ends), shown), _MESON_OUTCOMES.get(test["result"], FAILED)


def automake(wiring: Wiring) -> None:
    """`make check` leaves a .trs file with the result of each test."""
    if not _is_used(wiring, "Makefile.am"):
        return

    def reports() -> list[str]:
        builds = map(os.path.normpath, [*wiring.folders, f"{wiring.folder}/.autotools-build"])
        tops = [wiring.folder, *(one for one in builds if os.path.isfile(f"{one}/config.status"))]
        found = (f"{folder}/{name}" for top in tops for folder, names in _walk(top) for name in names)
        return list(dict.fromkeys(path for path in found if path.endswith(".trs")))

    fresh = _written_from_now(reports)
    wiring.readers.append(lambda output: _read_automake(wiring, fresh()))


def _read_automake(wiring: Wiring, reports: list[str]) -> SuiteResults | None:
    results = SuiteResults()
    for path in reports:
        # A test's path from the top of its build is the same wherever that lies.
        top = os.path.dirname(path)
        while top not in (wiring.folder, os.sep) and not os.path.isfile(f"{top}/config.status"):
            top = os.path.dirname(top)
        test = f"{wiring.place('Makefile.am')}::{os.path.relpath(path, top).removesuffix('.trs')}"
        # A program that speaks TAP has a line for each of its cases.
        for line in logs.lines_of(path):
            if found := re.match(r":test-result:\s*(\S+)", line):
                results.merge({test: _TRS_OUTCOMES.get(found[1], FAILED)})
    return results.unprobed() if results.outcomes or _expects_reports(wiring) else None


def _expects_reports(wiring: Wiring) -> bool:
    """Where `configure` has left the tests out, for want of a library, `init`'s command passes in silence."""
    texts = (
        scripts.start_of(f"{folder}/{name}")
        for folder, names in _walk(wiring.folder)
        for name in {"Makefile.am", "configure.ac", "configure.in"}.intersection(names)
    )
    is_ours = "test -f config.status" in wiring.command
    return is_ours and not any(re.search(r"check-local|serial-tests|DEJA", text) for text in texts)


def make(wiring: Wiring) -> None:
    """Each test program that a plain makefile builds and runs counts as one test."""
    is_generated = wiring.has("CMakeCache.txt", "Makefile.am")
    if not wiring.names("make", "gmake") or is_generated or wiring.writes_junit():
        return
    compiles = any(word in _COMPILERS or word.endswith(_C_SOURCES) for word in wiring.words)
    # The first hands the shell its flags in another way, and the second may paste ours into a command.
    has_own_flags = ".ONESHELL" in wiring.text or "MAKEFLAGS)" in wiring.text
    # Folders are listed, as some file systems ignore the case of a name.
    folders = [folder for folder in wiring.folders if os.access(folder, os.R_OK)]
    makefiles = [f"{one}/{name}" for one in folders for name in scripts.MAKEFILES if name in os.listdir(one)]
    probe, notes = f"{PROBES}/make.sh", f"{wiring.scratch}/programs"
    if compiles and makefiles and not (has_own_flags or "'" in probe or "$" in probe):
        wiring.env |= {
            "HARNESS_PROBE_MAKE": _SHELL_FLAGS.format(probe=f"'{probe}'" if " " in probe else probe),
            "HARNESS_PROBE_INTERPRETER": sys.executable,
            "HARNESS_PROBE_MAKEFILE": makefiles[0],
            "HARNESS_PROBE_PROGRAMS": notes,
        }
        wiring.extend("GNUMAKEFLAGS", " ", _MAKE_OPTION)
        wiring.readers.append(lambda output: _read_programs(notes, wiring.place(makefiles[0])))


def _read_programs(notes: str, place: str) -> SuiteResults | None:
    """Each line of the notes has a target, unless that is phony, and how its programs ended."""
    results = SuiteResults()
    for target, outcomes in map(json.loads, (files.read(notes) or b"").splitlines()):
        # The recipe of a file is left out once that is up to date, and its tests would then seem gone.
        if not os.path.isfile(target):
            results.merge({f"{place}::{name}": outcome for name, outcome in outcomes.items()})
    return results if results.outcomes else None


def maven(wiring: Wiring) -> None:
    if wiring.names("mvn", "mvnw", "mvnd") and not wiring.writes_junit("pom.xml"):
        _hear_modules(wiring, "target", "surefire-reports", "failsafe-reports")


def gradle(wiring: Wiring) -> None:
    """Its test tasks do not run while they are up to date, and no option could reach a `./gradlew`."""
    if not wiring.names("gradle", "gradlew") or wiring.writes_junit("build.gradle"):
        return
    wiring.extend("GRADLE_OPTS", " ", "-Dorg.gradle.caching=false")
    # A task whose output has changed runs again.
    by_task = {os.path.dirname(path): path for path in _jvm_reports(wiring, "build", "test-results")}
    for path in by_task.values():
        if os.access(path, os.W_OK):
            with open(path, "ab") as file:
                file.write(b"\n")
    _hear_modules(wiring, "build", "test-results")


def _jvm_reports(wiring: Wiring, build: str, *places: str) -> list[str]:
    """Each module has one for each class. TestNG writes the same results a second time in `junitreports`."""
    return [
        f"{folder}/{name}"
        for module, _ in _walk(wiring.folder, "src", "target", "build")
        for place in places
        for folder, names in _walk(f"{module}/{build}/{place}", "junitreports")
        for name in names
        if name.startswith("TEST-") and name.endswith(".xml")
    ]


def _hear_modules(wiring: Wiring, build: str, *places: str) -> None:
    fresh = _written_from_now(lambda: _jvm_reports(wiring, build, *places))

    def read(output: str) -> SuiteResults | None:
        parts, renamer = [], cache(partial(_by_source, wiring))
        for path in fresh():
            module = path.rpartition(f"/{build}/")[0]
            # Gradle names the rows of each JUnit 5 table in a class `[1] …`, without their method.
            written = junit.read(path, module, numbers_namesakes=True)
            parts.append(written.renamed(renamer(module)).unprobed())
        return SuiteResults.of(parts)

    wiring.readers.append(read)


def _by_source(wiring: Wiring, module: str) -> Callable[[str], str]:
    """`a.B$C::d()` becomes `src/test/java/a/B.java::B::C::d`, if the module has such a file."""
    sources: dict[str, list[str]] = {}
    for folder, names in [*_walk(f"{module}/src"), *_walk(f"{module}/test")]:
        for name in filter(lambda name: name.endswith(_JVM_SOURCES), names):
            sources.setdefault(name.rpartition(".")[0], []).append(f"{folder}/{name}")

    def renamed(test: str) -> str:
        classname, _, name = test.partition("::")
        package, _, classes = classname.rpartition(".")
        parts = [*classes.split("$"), name.removesuffix("()")]
        if not (found := sources.get(parts[0])):
            return test.removesuffix("()")
        # Kotlin's folders need not follow its packages.
        in_package = [path for path in found if os.path.dirname(path).endswith(package.replace(".", "/"))]
        return "::".join(filter(None, [wiring.place((in_package or found)[0]), *parts]))

    return renamed
