"""C and C++ under CMake, Meson or Autotools. The test command also builds, so it never tests an old build."""

from __future__ import annotations

import os
import re

from harness.stacks.compiled import started
from harness.stacks.project_files import MAX_FOLDERS, files, has, text
from harness.stacks.stack import Stack

_VERB = "(?:build|enable|enabled|with|opt|option|run|compile|include|make)"
_TESTS = "(?:unit_?)?test(?:s|ing|_?suite)?"
_NEGATIVE = {"no", "not", "disable", "skip", "without", "exclude"}
# Such tests need other tools or much time.
_SPECIAL = {"fuzz", "perf", "performance", "stress", "long", "slow", "valgrind", "integration", "install"}
_EXTRAS = set("doc docs documentation doxygen example examples samples benchmark benchmarks werror".split())

CMAKE_LISTS, CMAKE_BUILD = "CMakeLists.txt", ".cmake-build"
CMAKE_BUILDING = f" && cmake --build {CMAKE_BUILD} --parallel 4"
ENABLES_TESTING = r"(?im)^\s*(enable_testing\s*\(|include\s*\(\s*CTest\s*\))"
CMAKE_PROJECT = r"(?im)^\s*project\s*\(\s*\"?([^\s\")]+)"
CMAKE_OPTION = r"(?i)\b(?:cmake_dependent_)?option\s*\(\s*([\w${}]+)\s+\"[^\"]*\"\s*(\w*)"
CONDITION = r"(?im)^\s*(?:else)?if\s*\(([^)]*)"
OWN_FOLDER = re.compile(r"(?i)|(src|source|lib)(/\w*tests?)?|\w*test(s|ing)?(/unit\w*)?")
OWN_TARGET = r"(?i)\badd_custom_target\s*\(\s*((?:build[-_]?|all[-_])?tests|check)[\s)]"

MESON_BUILD = ".meson-build"
MESON_PROJECT = r"(?m)^\s*project\s*\(\s*'([^']*)'"
MESON_OPTION = r"(?ms)^\s*option\s*\(\s*'([\w-]+)'(.*?)(?=^\s*option\s*\(|\Z)"
TURNED_ON = {"boolean": "true", "feature": "enabled"}

AUTOTOOLS_BUILD = ".autotools-build"
CONFIGURE = ("configure.ac", "configure.in")
# These may first make files that autoreconf misses. Most also overwrite tracked ones, so they come second.
BOOTSTRAPS = ("autogen.sh", "bootstrap.sh", "bootstrap")
# What autoreconf writes beside the sources, wherever the build is.
AUTORECONF_WRITES = (
    "aclocal.m4 configure configure~ compile config.guess config.sub depcomp install-sh ltmain.sh missing "
    "test-driver"
).split()


def turns_tests_on(name: str, project: str) -> bool:
    """True for FOO_BUILD_TESTS and FOO_TESTS, but not for FOO_BUILD_CUDA_TESTS or FOO_WITHOUT_TESTS."""
    name, project = (re.sub(r"\W", "_", words.lower()) for words in (name, project))
    if (_NEGATIVE | _SPECIAL).intersection(name.split("_")):
        return False
    start = rf"(?:\w*_)?{_VERB}_?|(?:{re.escape(project)}|[^_]+)_|"
    # A project made by cmake-init has its tests behind its developer mode.
    return bool(re.fullmatch(rf"(?:{start}){_TESTS}(?:_{_VERB})?|\w+_developer_mode", name))


def turns_extras_on(name: str) -> bool:
    """What the tests do not need: documents, examples, benchmarks, and warnings that count as errors."""
    words = name.lower().split("_")
    return _NEGATIVE.isdisjoint(words) and (words[-1] in _EXTRAS or words[-2:] == ["as", "errors"])


class CMake(Stack):
    name = builds_with = "cmake"
    manifests = (CMAKE_LISTS,)
    ignored = (f"/{CMAKE_BUILD}/",)
    in_recipe = r"\b(cmake|ctest)\b"

    def command(self, root: str, alone: bool = False) -> str | None:
        scripts = _cmake_scripts(root) if self.has_manifest(root) else {}
        # CTest finds tests only from the folder that enables them.
        folder = next((at for at, script in scripts.items() if re.search(ENABLES_TESTING, script)), None)
        if folder is None:
            return None
        source, built = ".", os.path.join(CMAKE_BUILD, folder).rstrip("/")
        outer = "\n".join(script for at, script in scripts.items() if at != folder and folder.startswith(at))
        adding = rf"(?i)add_subdirectory\s*\([^)]*\b{re.escape(os.path.basename(folder))}\b"
        if folder and not re.search(adding, outer) and re.search(CMAKE_PROJECT, scripts[folder]):
            source, built = folder, CMAKE_BUILD
        options = "".join(f" -D{name}=ON" for name in _cmake_switches(_whole(scripts)))
        testing = f"ctest --test-dir {built} --output-on-failure"
        return f"cmake -S {source} -B {CMAKE_BUILD}{options}{CMAKE_BUILDING} && {testing}"

    def other_commands(self, root: str, command: str) -> list[str]:
        """Extras may need a tool that is missing, and the default build may leave out the test programs."""
        script = _whole(_cmake_scripts(root))
        off = "".join(
            f" -D{name}=OFF"
            for name, default in dict(re.findall(CMAKE_OPTION, script)).items()
            if name.isidentifier() and default.upper() != "OFF" and turns_extras_on(name)
        )
        builds = [off + CMAKE_BUILDING] if off else []
        for target in dict.fromkeys(re.findall(OWN_TARGET, script)):
            builds.append(f"{off}{CMAKE_BUILDING}{CMAKE_BUILDING} --target {target}")
        return [command.replace(CMAKE_BUILDING, one) for one in builds]


def _cmake_scripts(root: str) -> dict[str, str]:
    """The text of each folder's CMakeLists.txt, with the project's modules that it includes."""

    def code(path: str) -> str:
        return re.sub(r"(?m)^\s*#.*", "", text(root, path))

    modules = {os.path.basename(path).removesuffix(".cmake"): path for path in files(root, r".*\.cmake")}
    folders = filter(OWN_FOLDER.fullmatch, map(os.path.dirname, files(root, re.escape(CMAKE_LISTS))))
    found = {}
    for folder in sorted(folders, key=lambda folder: (bool(folder), folder.count("/"))):
        own = code(os.path.join(folder, CMAKE_LISTS))
        named = re.findall(r"(?i)\binclude\s*\([^)]*?([\w-]+)(?:\.cmake)?\"?\s*\)", own)
        found[folder] = "\n".join([own, *(code(modules[name]) for name in named if name in modules)])
    return found


def _whole(scripts: dict[str, str]) -> str:
    """The text of all the CMake scripts, with the project's name spelt out."""
    whole = "\n".join(scripts.values())
    project = re.search(CMAKE_PROJECT, whole)
    return whole.replace("${PROJECT_NAME}", project[1]) if project and project[1].isidentifier() else whole


def _cmake_switches(script: str) -> list[str]:
    """Many projects ask for a variable that no `option` declares."""
    project = next(iter(re.findall(CMAKE_PROJECT, script)), "")
    defaults = dict(re.findall(CMAKE_OPTION, script))
    if re.search(r"(?i)\binclude\s*\(\s*CTest\s*\)", script):
        defaults.setdefault("BUILD_TESTING", "ON")
    conditions = re.sub(r"\$\{(\w+)\}(?!\w)", r"\1", " ".join(re.findall(CONDITION, script)))
    conditions = re.sub(r"\b(TEST|TARGET)\s+\S+|\(", " ", conditions)
    # A name such as ENDIAN_TEST holds the result of a check.
    asked = filter(re.compile(r"(?i)tests|testing|build|enable|unit|mode").search, conditions.split())
    return [
        name
        for name in dict.fromkeys([*defaults, *asked])
        if defaults.get(name, "").upper() not in ("ON", "TRUE", "YES", "1")
        if name.isidentifier() and turns_tests_on(name, project)
    ]


class Meson(Stack):
    name = builds_with = "meson"
    manifests = ("meson.build",)
    ignored = (f"/{MESON_BUILD}/",)
    in_recipe = r"\bmeson\b"

    def command(self, root: str, alone: bool = False) -> str | None:
        # A subfolder has such a file too, and a Python package is built by its installer.
        project = re.search(MESON_PROJECT, text(root, "meson.build"))
        if not project or "mesonpy" in text(root, "pyproject.toml") or not _has_meson_tests(root):
            return None
        options = "".join(
            f" -D{name}={value}"
            for name, settings in re.findall(MESON_OPTION, text(root, "meson.options", "meson_options.txt"))
            for kind, value in TURNED_ON.items()
            if f"'{kind}'" in settings and re.search(r"\bvalue\s*:\s*'?(false|disabled)", settings)
            if turns_tests_on(name, project[1])
        )
        return f"meson setup {MESON_BUILD}{options} && meson test -C {MESON_BUILD} --print-errorlogs"


def _has_meson_tests(root: str) -> bool:
    """An example may be a project of its own, which the build never enters."""
    folders = [root]
    for folder in folders:
        script = text(folder, "meson.build")
        if re.search(r"(?m)^\s*test\s*\(", script):
            return True
        inner = re.findall(r"(?m)^\s*subdir\s*\(\s*'(\w[^']*)'", script)
        folders += [os.path.join(folder, name) for name in inner if len(folders) < MAX_FOLDERS]
    return False


class Autotools(Stack):
    name, builds_with = "autotools", "automake"
    manifests = ("Makefile.am",)
    ignored = (
        f"/{AUTOTOOLS_BUILD}/",
        "autom4te.cache/",
        "Makefile.in",
        "config.h.in",
        *(f"/{name}" for name in AUTORECONF_WRITES),
    )
    is_ignored_ahead = False

    def command(self, root: str, alone: bool = False) -> str | None:
        """Autotools refuses to build elsewhere once someone has built among the sources."""
        makefiles = files(root, r"Makefile\.am") if has(root, *CONFIGURE) else ()
        if not re.search(r"(?m)^\s*(TESTS\s*\+?=|check-local\s*:)", text(root, *makefiles)):
            return None
        entering = f"mkdir -p {AUTOTOOLS_BUILD} && cd {AUTOTOOLS_BUILD}"
        apart = f"{entering} && (test -f config.status || ../{_configure(root)})"
        configuring = f"if test ! -f config.status; then {apart}; fi"
        generating = ["test -f configure", "autoreconf --install"]
        if script := next((name for name in BOOTSTRAPS if has(root, name)), None):
            generating.append(f"NOCONFIGURE=1 {started(root, script)}")
        return f"({' || '.join(generating)}) && {configuring} && make -j4 && make -k check"


def _configure(root: str) -> str:
    script = text(root, *CONFIGURE)
    declared = re.findall(r"AC_ARG_ENABLE\(\s*\[?([\w-]+)", script)
    options = [name for name in dict.fromkeys(declared) if turns_tests_on(f"enable_{name}", "")]
    if "AM_MAINTAINER_MODE" in script:
        # Without that mode, such a project would miss a test that is added to a Makefile.am.
        options.append("maintainer-mode")
    return "configure" + "".join(f" --enable-{name}" for name in options)
