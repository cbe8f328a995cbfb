"""CMake as `init` sees it: where a project's tests are, and the options that turn them on."""

from __future__ import annotations

import os

from harness.runners import project_files
from harness.runners.known import switches
from harness.runners.protocol import Stack

LISTS = "CMakeLists.txt"
BUILD = ".cmake-build"
ENABLES = r"(?im)^\s*(enable_testing\s*\(|include\s*\(\s*CTest\s*\))"
PROJECT = r"(?im)^\s*project\s*\(\s*\"?([^\s\")]+)"
OPTION = r"(?i)\b(?:cmake_dependent_)?option\s*\(\s*([\w${}]+)\s+\"[^\"]*\"\s*(\w*)"
CONDITION = r"(?im)^\s*(?:else)?if\s*\(([^)]*)"
OWN_TARGET = r"(?i)\badd_custom_target\s*\(\s*((?:build[-_]?|all[-_])?tests|check)[\s)]"


class CMake(Stack):
    name = "CMake"
    manifests = (LISTS,)
    ignored = (f"/{BUILD}/",)
    setup = "setup/cmake.sh"
    in_recipe = r"\bcmake\b"
    builds_with = "cmake"

    def may_have_tests(self, root: str) -> bool:
        return command(root) is not None

    def other_commands(self, root: str, command: str) -> list[str]:
        """Extras may need a tool that is missing, and the default build may leave out the test programs."""
        import re

        text, build = _whole(_scripts(root)), f" && cmake --build {BUILD} --parallel 4"
        off = "".join(
            f" -D{name}=OFF"
            for name, default in dict(re.findall(OPTION, text)).items()
            if name.isidentifier() and default.upper() != "OFF" and switches.turns_extras_on(name)
        )
        targets = dict.fromkeys(re.findall(OWN_TARGET, text))
        builds = [off + build] * bool(off) + [f"{off}{build}{build} --target {one}" for one in targets]
        return [command.replace(build, one) for one in builds]


def command(root: str) -> str | None:
    """What builds and runs the tests, if the project enables any."""
    import re  # Wiring must not cost this import.

    scripts = _scripts(root) if project_files.has(root, LISTS) else {}
    # CTest finds tests only from the folder that enables them.
    folder = next((folder for folder, text in scripts.items() if re.search(ENABLES, text)), None)
    if folder is None:
        return None
    source, built = ".", os.path.join(BUILD, folder).rstrip("/")
    outer = "\n".join(text for at, text in scripts.items() if at != folder and folder.startswith(at))
    is_added = re.search(rf"(?i)add_subdirectory\s*\([^)]*\b{re.escape(os.path.basename(folder))}\b", outer)
    if folder and not is_added and re.search(PROJECT, scripts[folder]):
        source, built = folder, BUILD
    options = "".join(f" -D{name}=ON" for name in _switches(_whole(scripts)))
    return (
        f"cmake -S {source} -B {BUILD}{options} && cmake --build {BUILD} --parallel 4"
        f" && ctest --test-dir {built} --output-on-failure"
    )


def _scripts(root: str) -> dict[str, str]:
    """The text of each folder's CMakeLists.txt, with the project's modules that it includes."""
    import re

    def text(path: str) -> str:
        return re.sub(r"(?m)^\s*#.*", "", project_files.text(root, path))

    folders, modules = [], dict[str, str]()
    for path, names in project_files.walk(root):
        folder = "" if path == root else os.path.relpath(path, root)
        modules |= {name[:-6]: os.path.join(folder, name) for name in names if name.endswith(".cmake")}
        is_own = re.fullmatch(r"(?i)|(src|source|lib)(/\w*tests?)?|\w*test(s|ing)?(/unit\w*)?", folder)
        if is_own and LISTS in names:
            folders.append(folder)
    found = {}
    for folder in sorted(folders, key=lambda folder: (bool(folder), folder.count("/"))):
        own = text(os.path.join(folder, LISTS))
        named = re.findall(r"(?i)\binclude\s*\([^)]*?([\w-]+)(?:\.cmake)?\"?\s*\)", own)
        found[folder] = "\n".join([own, *(text(modules[name]) for name in named if name in modules)])
    return found


def _whole(scripts: dict[str, str]) -> str:
    """All their text, with the project's name spelt out."""
    import re

    text = "\n".join(scripts.values())
    project = re.search(PROJECT, text)
    return text.replace("${PROJECT_NAME}", project[1]) if project and project[1].isidentifier() else text


def _switches(text: str) -> list[str]:
    """Many projects ask for a variable that no `option` declares."""
    import re

    project = next(iter(re.findall(PROJECT, text)), "")
    defaults = dict(re.findall(OPTION, text))
    if re.search(r"(?i)\binclude\s*\(\s*CTest\s*\)", text):
        defaults.setdefault("BUILD_TESTING", "ON")
    conditions = re.sub(r"\$\{(\w+)\}(?!\w)", r"\1", " ".join(re.findall(CONDITION, text)))
    conditions = re.sub(r"\b(TEST|TARGET)\s+\S+|\(", " ", conditions)
    # A name such as ENDIAN_TEST holds the result of a check.
    asked = [
        word for word in conditions.split() if re.search(r"(?i)tests|testing|build|enable|unit|mode", word)
    ]
    return [
        name
        for name in dict.fromkeys([*defaults, *asked])
        if defaults.get(name, "").upper() not in ("ON", "TRUE", "YES", "1")
        if name.isidentifier() and switches.turns_tests_on(name, project)
    ]
