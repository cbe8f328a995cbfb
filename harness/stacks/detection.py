"""The stacks of one folder and their test commands. A makefile's target may stand in for some of them."""

from __future__ import annotations

import os
import re
import shutil

from harness.model.settings import DONE
from harness.stacks import c, compiled
from harness.stacks.node import NODE
from harness.stacks.project_files import has, text
from harness.stacks.python import PYTHON
from harness.stacks.python_packages import USE_VENV
from harness.stacks.stack import SetUp, Stack, StackTest
from harness.stacks.stack import can_fail as can_fail
from harness.suites.runners.scripts import MAKEFILES

# A runner that is started in one of these ways gives only an exit code, or needs one more tool.
HIDES_RESULTS = (
    r"\b([tn]ox|docker|podman|nextest|poetry|pipenv|hatch|pdm|uv|env -i)\b|\$[({](TOX|NOX|POETRY|UV)"
)
RUNS_TEST = r"\./(test\b|\$[<^])"
LINKS_TEST = r"(\$[({](CC|CXX)[)}]|g?cc|[cg]\+\+|clang(\+\+)?)\s[^;&]*(?<=\s)-o ?(\$@|test)(\s[^;&]*)?"
MAKE_RULE = (
    r"(?m)^([^\s#:=][^\n#:=]*)::?(?![:=])([^\n;#]*)(?:;(.*)|#.*)?"
    r"((?:\n(?:\t.*|#.*|ifn?(?:eq|def)\b.*|else\b.*|endif\b.*|$))*)"
)


class Makefile:
    """`command` is `make test` or its like, if there is such a target, and `recipes` are what that runs."""

    def __init__(self, root: str) -> None:
        names = [name for name in MAKEFILES if has(root, name)]
        self.text = text(root, *names[:1]).replace("\r\n", "\n").replace("\\\n", " ")
        self.needs: dict[str, list[str]] = {}
        self._lines: dict[str, list[str]] = {}
        for targets, prerequisites, inline, body in re.findall(MAKE_RULE, self.text):
            lines = [inline, *(line for line in body.split("\n") if line.startswith("\t"))]
            needs = [] if "=" in prerequisites else prerequisites.split()
            for target in targets.split():
                self.needs.setdefault(target, []).extend(needs)
                self._lines.setdefault(target, []).extend(line.strip().lstrip("@+") for line in lines)
        self.command, self.recipes = self._testing()

    def covers(self, stack: Stack) -> bool:
        return bool(stack.in_recipe and re.search(stack.in_recipe, self.recipes, re.IGNORECASE))

    def _testing(self) -> tuple[str | None, str]:
        # Where `test` is a program, to make it only builds the tests.
        running = [
            goal
            for goal in ("check", "run")
            if "test" in self.needs.get(goal, ()) and re.search(RUNS_TEST, " ".join(self._lines[goal]))
        ]
        last = next(filter(None, reversed(self._lines.get("test", []))), "")
        if not running and re.fullmatch(LINKS_TEST, last):
            return "make test && ./test", last
        for goal in running or ("test", "check", "run_tests", "run-tests", "runtests"):
            reached = [goal]
            for target in reached:
                reached.extend(need for need in self.needs.get(target, ()) if need not in reached)
            lines = [line for target in reached for line in self._lines.get(target, ())]
            # A leading dash tells make to ignore the line's failure.
            if any(can_fail(line) for line in lines if not line.startswith("-")):
                return f"make {goal}", "\n".join(lines)
        return None, ""


class Make(Stack):
    """Make has no runner of its own. Its recipes may start those of the other stacks."""

    name = "make"
    manifests = MAKEFILES

    def command(self, root: str, alone: bool = False) -> str | None:
        return Makefile(root).command

    def apart_from(self, root: str, folders: list[str], command: str) -> str | None:
        """A recipe that only visits the subfolders would run their tests without their environments."""
        lines = filter(can_fail, Makefile(root).recipes.split("\n"))
        names = "|".join(map(re.escape, folders))
        visits = rf"(\bcd|-C|--prefix|--dir(ectory)?)[ =]+(\./)?({names})(?![\w-])"
        return None if folders and all(re.search(visits, line) for line in lines) else command

    def other_commands(self, root: str, command: str) -> list[str]:
        """The runners that the recipe starts, without all else that it does."""
        direct = [stack.command(root) for stack in filter(Makefile(root).covers, present(root))]
        return [" && ".join(filter(None, direct))] if any(direct) else []

    def set_up(self, root: str) -> SetUp:
        """Not `install`, which writes outside the project, nor a target that may call init.sh in turn."""
        make = Makefile(root)
        targets = [one for one in ("setup", "deps", "bootstrap") if one in make.needs][:1]
        if not targets or "init.sh" in make.text:
            return SetUp([])
        if re.search(r"(?i)\bpip3?\b", make.text):
            return SetUp(["use_venv .venv", f"make {targets[0]}"], [USE_VENV])
        return SetUp([f"make {targets[0]}"])


MAKE = Make()
STACKS: list[Stack] = [
    PYTHON,
    NODE,
    compiled.Go(),
    compiled.Rust(),
    c.CMake(),
    c.Meson(),
    c.Autotools(),
    compiled.Maven(),
    compiled.Gradle(),
    MAKE,
]


def present(root: str) -> list[Stack]:
    return [stack for stack in STACKS if stack.has_manifest(root) or stack.command(root)]


def ignore_patterns(root: str) -> list[str]:
    """The .gitignore lines for what setting up and testing leaves behind."""
    # A project that is still empty may turn out to be of any stack.
    is_empty = all(name[0] == "." for name in os.listdir(root))
    stacks = present(root) or [stack for stack in STACKS if is_empty and stack.is_ignored_ahead]
    return [pattern for stack in stacks for pattern in stack.ignored]


def tests(root: str) -> list[StackTest]:
    """The commands that test this folder as it is now. None of them is one that could never fail."""
    stacks, make = [stack for stack in present(root) if stack is not MAKE], Makefile(root)
    spare = _builds(root)[1:]
    found = [one for stack in stacks if stack not in spare for one in stack.tests(root, len(stacks) == 1)]
    direct_tell_more = any(one.stack.builds_with for one in found) or re.search(HIDES_RESULTS, make.recipes)
    if not make.command or (found and direct_tell_more):
        return found
    beside = [one for one in found if one.when == DONE or not make.covers(one.stack)]
    return [*beside, StackTest(MAKE, make.command, MAKE.name, started=[*filter(make.covers, stacks)])]


def other_commands(root: str, run: str) -> list[str]:
    """What to try in place of a detected command that is red. A command of the user's own has none."""
    stack = next((one.stack for one in tests(root) if one.run == run), None)
    if stack is None:
        return []
    spare = [*_builds(root)[1:], MAKE] if stack.builds_with else []
    return [*stack.other_commands(root, run), *filter(None, (one.command(root) for one in spare))]


def _builds(root: str) -> list[Stack]:
    """The build systems that have tests here, with those first that are installed."""
    found = [stack for stack in STACKS if stack.builds_with and stack.command(root)]
    return sorted(found, key=lambda stack: not shutil.which(stack.builds_with))
