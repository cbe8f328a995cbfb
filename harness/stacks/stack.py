"""What `init` asks of each stack."""

from __future__ import annotations

import re

from harness.model.settings import ALWAYS
from harness.stacks import project_files
from harness.values import Value

TEST_FOLDERS = ("test", "tests", "__tests__", "spec")


class Stack:
    """A language with its package tool. `root` is always the folder of one package."""

    name = ""  # also that of its suite
    manifests: tuple[str, ...] = ()
    # These lines go into .gitignore.
    ignored: tuple[str, ...] = ()
    # Whether they are safe in a project that is still empty, and may turn out to be of another stack.
    is_ignored_ahead = True
    # A makefile's recipe that matches this pattern runs the stack's tests.
    in_recipe = ""
    # The program of a build system for C and C++. Several in one folder would build the same tests.
    builds_with = ""
    # For a tool that finds the tests itself: its command, and the pattern of a file that may hold a test.
    testing = tests_in = ""

    def has_manifest(self, root: str) -> bool:
        return project_files.has(root, *self.manifests)

    def command(self, root: str, alone: bool = False) -> str | None:
        """What runs the tests. `alone` says that the folder has no other stack."""
        return self.testing if self.has_manifest(root) else None

    def tests(self, root: str, alone: bool) -> list[StackTest]:
        run = self.command(root, alone)
        return [StackTest(self, run, self.name)] if run else []

    def may_have_tests(self, root: str) -> bool:
        """False for a scaffold: a manifest, perhaps some code, and no file that could hold a test."""
        return bool(project_files.find(root, self.tests_in) if self.tests_in else self.command(root))

    def includes(self, root: str, folder: str, command: str) -> bool:
        """Whether `command`, at `root`, also tests the package of this stack in that subfolder."""
        return True

    def apart_from(self, root: str, folders: list[str], command: str) -> str | None:
        """The command for `root` without these subfolders, or None if it has no tests beside theirs."""
        return command

    def other_commands(self, root: str, command: str) -> list[str]:
        """What to try, best first, where the detected command is red even after set-up."""
        return []

    def builds(self, root: str, top: str) -> dict[str, str]:
        """By name, the package's declared type check and build, unless those of `top` cover it."""
        return {}

    def set_up(self, root: str) -> SetUp:
        """What init.sh does in the folder."""
        return SetUp([])

    def installs(self, root: str, folder: str) -> bool:
        """Whether setting up `root` also sets up the package in that subfolder."""
        return False


class SetUp(Value):
    """Lines of shell. Each installs only what is missing, as every session runs them."""

    steps: list[str]
    helpers: list[str] = []  # what the steps need before them, once for all folders


class StackTest(Value):
    """A command that tests one stack in one folder."""

    stack: Stack
    run: str
    name: str  # for its suite
    when: str = ALWAYS
    started: list[Stack] = []  # those whose tests a makefile's recipe runs


def can_fail(script: str) -> bool:
    """Whether a shell script's exit code can depend on the project, unlike `echo none && exit 1`."""
    bare = re.sub(r"(?m)(^|\s)#.*", "", re.sub(r"\"[^\"]*\"|'[^']*'", "TEXT", script)).strip()
    if "\n" not in bare and re.search(r"(\|\||;)\s*(true|:|exit 0|echo\b[^;&|]*)\s*;?$", bare):
        return False
    programs = {part.split()[0] for part in re.split(r"&&|\|\||[;\n]", bare) if part.strip()}
    return bool(programs - {"echo", "printf", "exit", "true", "false", ":"})
