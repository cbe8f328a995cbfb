"""The test programs of a C or C++ project that a makefile builds and runs. Each counts as one test."""

from __future__ import annotations

import os
import sys

from harness.runners import project_files, scripts
from harness.runners.protocol import PROBES, Launch, Runner, Stack
from harness.runners.results import SuiteResults

SOURCES = (".c", ".cc", ".cpp", ".cxx", ".o")
COMPILERS = {"CC", "CXX", "CFLAGS", "CXXFLAGS", "cc", "c++", "gcc", "g++", "clang", "clang++"}
# With these files, another runner tells of the tests.
GENERATED = ("CMakeCache.txt", "Makefile.am")
# The first hands the shell its flags in another way, and the second may paste ours into a command.
OWN_FLAGS = (".ONESHELL", "MAKEFLAGS)")
# Only GNU make reads GNUMAKEFLAGS, from version 4 on, and it hands the setting down to every inner make.
EVAL = r"--eval=.SHELLFLAGS=$$(or\ $$(HARNESS_PROBE_MAKE),-c)"
# The shell stays the makefile's own. For a target that tests, it runs probes/make.sh before the line.
# `.POSIX` asks for `-e`, and shows only in that it defines SCCSGETFLAGS.
FLAGS = (
    "$(and $(filter sh bash dash,$(notdir $(lastword $(SHELL)))),"
    "$(findstring test,$@)$(findstring check,$@)$(filter run%,$@),"
    "$(if $(findstring ',$@),,{probe} '$(SHELL)' '$@')) -$(if $(SCCSGETFLAGS),e)c"
)


class C(Stack):
    name = "C"


class Programs(Runner):
    stack = C()

    def wire(self, launch: Launch) -> None:
        if not launch.names("make", "gmake") or project_files.has(launch.root, *GENERATED):
            return
        compiles = not COMPILERS.isdisjoint(launch.words) or any(w.endswith(SOURCES) for w in launch.words)
        if not compiles or launch.writes_junit() or any(word in launch.text for word in OWN_FLAGS):
            return
        probe, makefile = os.path.join(PROBES, "make.sh"), _makefile(launch)
        if makefile and "'" not in probe and "$" not in probe:
            launch.env["HARNESS_PROBE_MAKE"] = FLAGS.format(probe=f"'{probe}'" if " " in probe else probe)
            launch.env["HARNESS_PROBE_PYTHON"] = sys.executable
            launch.env["HARNESS_PROBE_MAKEFILE"] = makefile
            launch.env["HARNESS_PROBE_PROGRAMS"] = notes = launch.env["HARNESS_PROBE_RECORDS"] + ".make"
            launch.extend("GNUMAKEFLAGS", " ", EVAL)
            launch.readers.append(lambda output: _read(notes, launch.place(makefile)))


def _read(notes: str, place: str) -> SuiteResults | None:
    """Each line of the notes has a target, unless that is phony, and how its programs ended."""
    if not os.path.exists(notes):
        return None
    import json  # A makefile that runs no program does not need it.

    results = SuiteResults()
    with open(notes, encoding="ascii") as file:
        for target, outcomes in map(json.loads, file):
            # The recipe of a file is left out once that is up to date, and its tests would then seem gone.
            if not os.path.isfile(target):
                results.merge({f"{place}::{name}": outcome for name, outcome in outcomes.items()})
    return results if results.outcomes else None


def _makefile(launch: Launch) -> str | None:
    """The one that starts every id. A folder is listed, as some file systems ignore the case of a name."""
    for folder in filter(lambda folder: os.access(folder, os.R_OK), launch.folders):
        if names := [name for name in scripts.MAKEFILES if name in os.listdir(folder)]:
            return os.path.join(folder, names[0])
    return None
