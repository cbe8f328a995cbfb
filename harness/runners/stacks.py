"""Tell a project's stacks from its files: the test command, init.sh and the lines for .gitignore."""

from __future__ import annotations

import os
import re

from harness import resources
from harness.runners import project_files, table
from harness.runners.protocol import Runner, Stack
from harness.runners.scripts import MAKEFILES, can_fail

__all__ = ["can_fail", "describe", "detect_test", "ignore_patterns", "may_have_tests", "setup_script"]

MAKE_RULE = (
    r"(?m)^([^\s#:=][^\n#:=]*)::?(?![:=])([^\n;#]*)(?:;(.*)|#.*)?"
    r"((?:\n(?:\t.*|#.*|ifn?(?:eq|def)\b.*|else\b.*|endif\b.*|$))*)"
)


class _Make(Stack):
    """Make has no runner of its own. Its recipes may start those of the other stacks."""

    name = "Make"
    manifests = MAKEFILES
    setup = "setup/make.sh"

    def may_have_tests(self, root: str) -> bool:
        return project_files.has(root, *MAKEFILES)


class _MakeTest:
    """`make test` or `make check`, with the recipes that it runs."""

    def __init__(self, command: str, recipes: str) -> None:
        self.command = command
        self.recipes = recipes

    def covers(self, stack: Stack) -> bool:
        patterns = [stack.in_recipe, *(runner.in_recipe for runner in _runners(stack))]
        return any(re.search(pattern, self.recipes, re.IGNORECASE) for pattern in patterns if pattern)


def describe(root: str) -> list[str]:
    """The names of the project's stacks, such as `Python (uv)`."""
    return [stack.describe(root) for stack in _present(root)]


def ignore_patterns(root: str) -> list[str]:
    """The .gitignore lines for what setting up and testing leaves behind."""
    # A project that is still empty may turn out to be of any stack.
    stacks = _present(root) or (_known() if all(name[0] == "." for name in os.listdir(root)) else [])
    return [pattern for stack in stacks for pattern in stack.ignored]


def setup_script(root: str) -> str:
    """The text of init.sh. It is the same for any `root`: it looks for each stack when it runs."""
    parts = ["setup/start.sh", *(stack.setup for stack in _known() if stack.setup)]
    return "\n".join(resources.template(part) for part in parts)


def detect_test(root: str) -> str | None:
    """The command that tests the project as it is now, or None if there is none that could fail."""
    stacks, make = _present(root), _make_test(root)
    commands = [
        stack.declared_test(root) or _detect(root, stack, alone=len(stacks) == 1)
        for stack in stacks
        if not (make and make.covers(stack))
    ]
    return " && ".join(filter(None, [*commands, make.command if make else None])) or None


def may_have_tests(root: str) -> bool:
    """False for a scaffold: a manifest, perhaps some code, and no file that could hold a test."""
    return any(stack.may_have_tests(root) for stack in _known())


def _known() -> list[Stack]:
    return [*dict.fromkeys(runner.stack for runner in table.RUNNERS), _Make()]


def _present(root: str) -> list[Stack]:
    return [
        stack
        for stack in _known()
        if project_files.has(root, *stack.manifests) or _detect(root, stack, alone=False)
    ]


def _runners(stack: Stack) -> list[Runner]:
    return [runner for runner in table.RUNNERS if runner.stack is stack]


def _detect(root: str, stack: Stack, alone: bool) -> str | None:
    return next(filter(None, (runner.detect(root, alone) for runner in _runners(stack))), None)


def _make_test(root: str) -> _MakeTest | None:
    name = next((name for name in MAKEFILES if project_files.has(root, name)), None)
    if name is None:
        return None
    text = project_files.text(root, name).replace("\r\n", "\n").replace("\\\n", " ")
    needs: dict[str, list[str]] = {}
    recipes: dict[str, list[str]] = {}
    for targets, prerequisites, inline, body in re.findall(MAKE_RULE, text):
        lines = [inline, *(line for line in body.split("\n") if line.startswith("\t"))]
        for target in targets.split():
            needs.setdefault(target, []).extend([] if "=" in prerequisites else prerequisites.split())
            recipes.setdefault(target, []).extend(line.strip().lstrip("@+") for line in lines)
    for goal in ("test", "check"):
        reached: list[str] = [goal] if goal in needs else []
        for target in reached:
            reached.extend(need for need in needs.get(target, ()) if need not in reached)
        lines = [line for target in reached for line in recipes.get(target, ())]
        # A leading dash tells make to ignore the line's failure.
        if any(can_fail(line) for line in lines if not line.startswith("-")):
            return _MakeTest(f"make {goal}", "\n".join(lines))
    return None
