"""Node: the scripts of package.json, and the runners that a package without a script depends on."""

from __future__ import annotations

import os
import re
import shutil

from harness.model.settings import DONE
from harness.stacks.project_files import files, find, has, is_shared, text
from harness.stacks.python import PYTHON
from harness.stacks.stack import TEST_FOLDERS, SetUp, Stack, StackTest, can_fail
from harness.suites import environment
from harness.suites.runners import scripts, workspaces
from harness.suites.runners.workspaces import script_steps, section

SOURCE = r".*\.[cm]?[jt]sx?"
NODE_TEST_FILE = r"(.*[._-]test|test-.*|test)\.[cm]?js"
RUNNERS = {"vitest": "vitest run", "jest": "jest", "mocha": "mocha"}
PLAYWRIGHT_CONFIGS = [f"playwright.config.{suffix}" for suffix in ("ts", "js", "mts", "mjs", "cts", "cjs")]
# These patterns match a script that runs a script of each member of its workspace, one that starts a
# runner which looks for tests in every subfolder, and one that starts any runner but a browser's.
FANS_OUT = (
    r"--workspaces|\s-ws\b|pnpm.*\s(-r|--recursive|--filter|-F)\b|workspaces (foreach|run)"
    r"|\b(turbo|lerna|nx)\b"
)
SEARCHES_ALL = r"\b(jest|vitest)\b|--test\s*$"
RUNS_TESTS = r"(?<![\w:.-])(jest|vitest|_?mocha|ava|tap|tape|uvu|jasmine|borp)(?![\w:.-])|--test\b"
LINTS = (
    r"(npx )?(eslint|prettier|xo|(ts-|semi)?standard|biome|oxlint|[tj]s[lh]int|stylelint|markdownlint)(\s|$)"
)
# The suites that a package may declare beside its tests, each with the names of its script.
BUILDS = {"typecheck": ("typecheck", "type-check", "check-types", "check:types"), "build": ("build",)}
# A build with such a step changes something outside the project, or never ends.
HAS_EFFECTS = r"(?i)migrat|deploy|publish|upload|seed|\bpush\b|docker|--watch"
# These are the versions of a tool that write each version of its lock file.
LOCKED_TOOLS = {
    r"lockfileVersion: '?5": "pnpm@7",
    r"lockfileVersion: '?6": "pnpm@8",
    r"__metadata:\s+version: [56]": "@yarnpkg/cli-dist@3",
    r"__metadata:": "@yarnpkg/cli-dist@4",
}


class Node(Stack):
    name = "node"
    manifests = ("package.json",)
    ignored = ("node_modules/",)
    in_recipe = rf"\b(p?npm|yarn|turbo|playwright)\)? (run )?test|{RUNS_TESTS}"

    def command(self, root: str, alone: bool = False) -> str | None:
        return _test_script(root) or _for_members(root) or _runner(root)

    def tests(self, root: str, alone: bool) -> list[StackTest]:
        """Tests that drive a browser wait until a feature is done. The project's script may start them."""
        found, steps = super().tests(root, alone), _test_steps(root)
        if "playwright test" in steps:
            is_mixed = re.search(RUNS_TESTS, steps)
            return found if is_mixed else [one.replace(name="e2e", when=DONE) for one in found]
        if _depends_on(root, "@playwright/test", "playwright") and has(root, *PLAYWRIGHT_CONFIGS):
            found.append(StackTest(self, "playwright test", "e2e", DONE))
        return found

    def may_have_tests(self, root: str) -> bool:
        return _has_tests(root, [])

    def includes(self, root: str, folder: str, command: str) -> bool:
        steps, inner = _test_steps(root), os.path.join(root, folder)
        is_member = inner in workspaces.members(root)
        if folder in _only_visited(root) and _test_script(inner):
            return False
        if re.search(rf"(?<![\w-]){re.escape(folder)}(?![\w-])", steps):
            # Such a package is tested from here, but only a workspace would install it from here too.
            return bool(command) or is_member
        if _test_script(inner):
            # With no script at the root, its runner was only a guess, and the package knows better.
            return is_member and bool(re.search(f"{FANS_OUT}|{SEARCHES_ALL}", steps))
        return not re.search(FANS_OUT, steps)

    def apart_from(self, root: str, folders: list[str], command: str) -> str | None:
        if (visited := _only_visited(root)) and set(visited) <= set(folders):
            return None
        if _test_script(root) or not folders:
            return command
        return command if _has_tests(root, folders) and not re.search(FANS_OUT, command) else None

    def other_commands(self, root: str, command: str) -> list[str]:
        """Without the linters around the tests. Then with a build first, for tests that load its output."""
        steps = script_steps(root, "test") if command == _test_script(root) else []
        building, others = script_steps(root, "build"), []
        wanted = [step for step in steps if re.search(RUNS_TESTS, step) or step in building]
        if wanted != steps and any(re.search(RUNS_TESTS, step) for step in wanted):
            others.append(" && ".join(wanted))
        builds_already = building and set(building) <= set(steps)
        if not builds_already and (build := workspaces.build_command(root)):
            others.append(f"{_startable(root, build)} && {command}")
        return others

    def builds(self, root: str, top: str) -> dict[str, str]:
        found = {}
        for name, keys in BUILDS.items():
            key = next((key for key in keys if can_fail(section(root, "scripts").get(key, ""))), "")
            is_covered = self.installs(top, os.path.relpath(root, top)) and script_steps(top, key)
            if key and not is_covered and not re.search(HAS_EFFECTS, "\n".join(script_steps(root, key))):
                found[name] = _startable(root, f"{workspaces.package_tool(root)} run {key}")
        return found

    def set_up(self, root: str) -> SetUp:
        """No lock file is written, but by Yarn 2 or later."""
        tool, package = workspaces.package_tool(root), _tool_package(root)
        if tool == "npm":
            return SetUp(["npm install --no-save --no-audit --no-fund", *_browsers(root)])
        if tool == "pnpm":
            option = "--frozen-lockfile" if is_shared(root, "pnpm-lock.yaml") else "--no-lockfile"
        else:
            option = "--pure-lockfile" if package.startswith("yarn@") else ""
        stand_in = f'command -v {tool} >/dev/null || {tool}() {{ npx --yes {package} "$@"; }}'
        return SetUp([f"{tool} install {option}".strip(), *_browsers(root)], [stand_in])

    def installs(self, root: str, folder: str) -> bool:
        """pnpm does not read the workspaces of package.json."""
        is_read = workspaces.package_tool(root) != "pnpm" or has(root, "pnpm-workspace.yaml")
        return is_read and os.path.join(root, folder) in workspaces.members(root)


NODE = Node()


def ignore_files(root: str) -> list[str]:
    """The ignore files of the project's formatters, whose settings may differ from the harness's style."""
    started = scripts.words("\n".join(section(root, "scripts").values()))
    return [f".{tool}ignore" for tool in ("prettier", "markdownlint") if tool in started]


def without_linters(root: str, command: str) -> str:
    """The steps of the package's test script but its linters, if that is the command and it has any."""
    steps = script_steps(root, "test") if command == _test_script(root) else []
    kept = [step for step in steps if not re.match(LINTS, step) or re.search("[;|]", step)]
    return " && ".join(kept) if kept and kept != steps else command


def _test_steps(root: str) -> str:
    return "\n".join(script_steps(root, "test"))


def _depends_on(root: str, *packages: str) -> bool:
    declared = section(root, "devDependencies") | section(root, "dependencies")
    return any(package in declared for package in packages)


def _test_script(root: str) -> str | None:
    script = section(root, "scripts").get("test", "")
    if not can_fail(script):
        return None
    # Without CI, react-scripts waits for changes and never exits.
    prefix = "CI=true " if "react-scripts test" in script else ""
    return prefix + _startable(root, f"{workspaces.package_tool(root)} test")


def _for_members(root: str) -> str | None:
    if not any(map(_test_script, workspaces.members(root))):
        return None
    has_task = _depends_on(root, "turbo") and '"test"' in text(root, "turbo.json", "turbo.jsonc")
    return "turbo run test" if has_task else _startable(root, workspaces.for_members(root, "test"))


def _runner(root: str) -> str | None:
    for package, command in RUNNERS.items():
        if _depends_on(root, package):
            return command
    in_folder = (path for path in files(root, r".*\.[cm]?js") if path.startswith("test/"))
    file = find(root, NODE_TEST_FILE) or next(in_folder, None)
    return "node --test" if file and "node:test" in text(root, file) else None


def _tool_package(root: str) -> str:
    """What npx must fetch for the project's pnpm or Yarn, in the version that the project asks for."""
    top = workspaces.top(root)
    if named := re.match(r"(pnpm|yarn)@(\d[\w.-]*)", str(workspaces.manifest(top).get("packageManager"))):
        is_berry = named[1] == "yarn" and not named[2].startswith("1.")
        return f"@yarnpkg/cli-dist@{named[2]}" if is_berry else named[0]
    lock = text(top, "pnpm-lock.yaml", "yarn.lock")[:1000]
    usual = "pnpm@10" if workspaces.package_tool(root) == "pnpm" else "yarn@1"
    return next((package for sign, package in LOCKED_TOOLS.items() if re.search(sign, lock)), usual)


def _startable(root: str, command: str) -> str:
    """Where the machine lacks pnpm or Yarn, npm runs a script that has no need of it, and npx any other."""
    tool, _, arguments = command.partition(" ")
    if tool == "npm" or shutil.which(tool, path=environment.for_project(root)["PATH"]):
        return command
    script = re.fullmatch(r"(?:run )?(\S+)", arguments)
    calls = "\n".join(section(root, "scripts").values())
    needs_it = (
        not script or has(workspaces.top(root), ".yarnrc.yml") or re.search(f"{tool}|{FANS_OUT}", calls)
    )
    return f"npx --yes {_tool_package(root)} {arguments}" if needs_it else f"npm {arguments}"


def _browsers(root: str) -> list[str]:
    """The step that fetches those which Playwright's config names, unless it brings its own."""
    settings = re.sub(r"(?m)^\s*//.*", "", text(root, *PLAYWRIGHT_CONFIGS))
    if not has(root, *PLAYWRIGHT_CONFIGS) or re.search("executablePath|channel:", settings):
        return []
    signs = {"chromium": "", "firefox": "firefox", "webkit": "webkit|safari|iphone"}
    names = " ".join(name for name, sign in signs.items() if re.search(sign, settings, re.IGNORECASE))
    return [f'[ -n "$PLAYWRIGHT_SKIP_BROWSER_DOWNLOAD" ] || npx --no playwright install {names}']


def _only_visited(root: str) -> list[str]:
    """The Node packages that the test script goes to, if it only visits folders, and also one of Python."""
    here, visited = ".", []
    for step in script_steps(root, "test"):
        if moved := re.fullmatch(r"\(?cd (\S+)", step):
            here = os.path.normpath(os.path.join(here if moved[1].startswith("..") else ".", moved[1]))
            visited.append(here)
        elif named := re.match(r"(?:p?npm|yarn)\b.*\s(?:-C|--prefix|--dir|--cwd)[ =](\S+)", step):
            visited.append(os.path.normpath(named[1]))
        elif here == ".":
            return []
    # That one's tests would run without its .venv.
    if not any(PYTHON.has_manifest(os.path.join(root, one)) for one in visited):
        return []
    return [one for one in visited if one != "." and has(root, f"{one}/package.json")]


def _has_tests(root: str, apart: list[str]) -> bool:
    is_in_folder = any(set(path.split("/")) & set(TEST_FOLDERS) for path in files(root, SOURCE, apart))
    return is_in_folder or bool(find(root, rf"(?i:.*(test|spec))(?!.*config){SOURCE}", apart))
