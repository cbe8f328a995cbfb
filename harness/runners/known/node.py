"""What the Node runners share: their stack, and the way to their probes through NODE_OPTIONS."""

from __future__ import annotations

import os

from harness.runners import project_files, scripts, workspaces
from harness.runners.known import python
from harness.runners.protocol import PROBES, Launch, Stack

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

SCRIPT = r".*\.[cm]?[jt]sx?"
TEST_FOLDERS = ("test", "tests", "__tests__", "spec")
# These patterns match a script that runs a script of each member of its workspace, one that starts a
# runner which looks for tests in every subfolder, and one that starts any runner.
FANS_OUT = (
    r"--workspaces|\s-ws\b|pnpm.*\s(-r|--recursive|--filter|-F)\b|workspaces (foreach|run)"
    r"|\b(turbo|lerna|nx)\b"
)
SEARCHES_ALL = r"\b(jest|vitest)\b|--test\s*$"
RUNS_TESTS = r"(?<![\w:.-])(jest|vitest|_?mocha|ava|tap|tape|uvu|jasmine|borp)(?![\w:.-])|--test\b"


class Node(Stack):
    name = "Node"
    manifests = ("package.json",)
    ignored = ("node_modules/",)
    setup = "setup/node.sh"
    in_recipe = r"\b(p?npm|yarn)\)? (run )?test"

    def describe(self, root: str) -> str:
        return f"Node ({_package_tool(root)})"

    def declared_test(self, root: str) -> str | None:
        script = _section(root, "scripts").get("test")
        if not isinstance(script, str) or not scripts.can_fail(script):
            return None
        # Without CI, react-scripts waits for changes and never exits.
        prefix = "CI=true " if "react-scripts test" in script else ""
        return f"{prefix}{_package_tool(root)} test"

    def may_have_tests(self, root: str) -> bool:
        return _has_tests(root, [])

    def includes(self, root: str, folder: str, command: str) -> bool:
        import re

        steps = "\n".join(script_steps(root, "test"))
        if folder in _only_visited(root) and self.declared_test(os.path.join(root, folder)):
            return False
        if re.search(rf"(?<![\w-]){re.escape(folder)}(?![\w-])", steps):
            # Such a package is tested from here, but only a workspace would install it from here too.
            return bool(command) or os.path.join(root, folder) in workspaces.members(root)
        if self.declared_test(os.path.join(root, folder)):
            # With no script at the root, its runner was only a guess, and the package knows better.
            reaches = re.search(FANS_OUT, steps) or re.search(SEARCHES_ALL, steps)
            return bool(reaches and os.path.join(root, folder) in workspaces.members(root))
        return not re.search(FANS_OUT, steps)

    def apart_from(self, root: str, folders: list[str], command: str) -> str | None:
        import re

        if (visited := _only_visited(root)) and set(visited) <= set(folders):
            return None
        if self.declared_test(root) or not folders:
            return command
        return command if _has_tests(root, folders) and not re.search(FANS_OUT, command) else None

    def test_settings(self, root: str) -> str:
        return "\n".join(script_steps(root, "test"))

    def ignore_files(self, root: str) -> list[str]:
        started = set(scripts.words("\n".join(script_steps(root, "test"))))
        return [f".{tool}ignore" for tool in ("prettier", "markdownlint") if tool in started]

    def other_commands(self, root: str, command: str) -> list[str]:
        """With a build first, for tests that load its output. Then without the linters around them."""
        import re
        import shlex

        steps = script_steps(root, "test") if command == self.declared_test(root) else []
        built = [f"{build} && {command}"] if (build := _missing_build(root, steps)) else []
        wanted = [
            step for step in steps if re.search(RUNS_TESTS, step) or step in script_steps(root, "build")
        ]
        is_narrower = wanted != steps and any(re.search(RUNS_TESTS, step) for step in wanted)
        # A tool that wraps the runner has installed it, though the manifest does not name it.
        installed = [
            run
            for run in ("vitest run", "jest", "mocha")
            if steps and _is_opaque(root) and project_files.has(root, f"node_modules/.bin/{run.split()[0]}")
        ]
        narrower = " && ".join(wanted)
        if project_files.has(root, ".pnp.cjs"):
            # With Plug'n'Play, only Yarn knows where the programs are.
            narrower = f"yarn exec {shlex.quote(narrower)}"
        return [*[narrower] * is_narrower, *installed[:1], *built]


STACK = Node()


def preload(launch: Launch, probe: str) -> None:
    """Have every Node process of the command load `probe`, a file in probes/node or a whole path."""
    # Under its permission model, Node dies on a preloaded file that it may not read.
    if "-permission" in launch.text or "-permission" in launch.env.get("NODE_OPTIONS", ""):
        return
    for name in ("keep_shims.cjs", probe):
        path = os.path.join(PROBES, "node", name).replace("\\", "\\\\").replace('"', '\\"')
        launch.extend("NODE_OPTIONS", " ", f'--require "{path}"')
    launch.shim("node", "harness_restore NODE_OPTIONS", needed="NODE_OPTIONS" in launch.text)


def depends_on(root: str, package: str) -> bool:
    return package in _section(root, "devDependencies") or package in _section(root, "dependencies")


def script_steps(root: str, name: str) -> list[str]:
    """The commands that a script of package.json runs, with the scripts that it calls spelled out."""
    import re
    from fnmatch import filter as matching

    known = {key: text for key, text in _section(root, "scripts").items() if isinstance(text, str)}
    seen: set[str] = set()

    def called(step: str) -> list[str]:
        if one := re.fullmatch(
            r"(?:p?npm|yarn|node)(?: -s| --silent)?(?: run(?:-script)?| --run)? (\S+)", step
        ):
            # pnpm takes a pattern between slashes.
            return matching(known, one[1].strip("\"'").strip("/^$").replace(".*", "*"))
        program, *arguments = scripts.words(step) or [""]
        globs = arguments if program in ("run-s", "run-p", "npm-run-all") else []
        return [key for glob in globs for key in matching(known, glob)]

    def spell(script: str) -> Iterator[str]:
        for key in (f"pre{script}", script, f"post{script}"):
            if key in known and key not in seen:
                seen.add(key)
                for step in re.findall(r"""(?:"[^"]*"|'[^']*'|(?!&&).)+""", known[key]):
                    step = step.lstrip("&").strip()
                    inner = called(step)
                    yield from (part for one in inner for part in spell(one)) if inner else [step]

    return list(filter(None, spell(name))) if name in known else []


def for_members(root: str, script: str) -> str:
    """The command that runs a script in each package of the workspace that has it."""
    if project_files.has(root, "pnpm-workspace.yaml"):
        return f"pnpm --recursive --no-bail run {script}"
    if project_files.has(root, ".yarnrc.yml"):
        return f"yarn workspaces foreach --all{' --topological-dev' * (script != 'test')} run {script}"
    # Yarn 1 fails for a package that has no such script, and npm can run what it has installed.
    return f"npm {'run ' * (script != 'test')}{script} --workspaces --if-present"


def build_command(folder: str) -> str:
    """What runs the folder's `build` script, or else those of its workspace. Empty if there is none."""
    folder = os.path.abspath(folder)
    if script_steps(folder, "build"):
        return f"{_package_tool(folder)} run build"
    has_builds = any(script_steps(member, "build") for member in workspaces.members(folder))
    return for_members(folder, "build") if has_builds else ""


def _missing_build(root: str, steps: list[str]) -> str:
    """The command that builds the project, unless it has none or `steps` do that already."""
    own = script_steps(root, "build")
    return "" if own and set(own) <= set(steps) else build_command(root)


def _only_visited(root: str) -> list[str]:
    """The Node packages that the test script goes to, if it only visits folders, and also one of Python."""
    import re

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
    is_mixed = any(project_files.has(os.path.join(root, one), *python.STACK.manifests) for one in visited)
    return [
        one for one in visited if is_mixed and one != "." and project_files.has(root, f"{one}/package.json")
    ]


def _is_opaque(root: str) -> bool:
    """Whether the test script leaves it to some tool to start the runner, and perhaps much else."""
    import re

    steps = "\n".join(script_steps(root, "test"))
    return bool(steps) and not re.search(
        rf"{RUNS_TESTS}|{FANS_OUT}|\b(node|playwright|react-scripts) ", steps
    )


def _has_tests(root: str, apart: list[str]) -> bool:
    import re

    named = rf"(?i:.*(test|spec))(?!.*config){SCRIPT}"
    return bool(project_files.find(root, named, apart)) or any(
        re.fullmatch(SCRIPT, name)
        for folder, names in project_files.walk(root, apart)
        if not set(os.path.relpath(folder, root).split(os.sep)).isdisjoint(TEST_FOLDERS)
        for name in names
    )


def _section(root: str, name: str) -> dict[str, object]:
    section = workspaces.manifest(root).get(name)
    return section if isinstance(section, dict) else {}


def _package_tool(root: str) -> str:
    """A member of a workspace uses the tool of the workspace's root."""
    declared = str(workspaces.manifest(root).get("packageManager", ""))
    for tool, *marks in (("pnpm", "pnpm-lock.yaml", "pnpm-workspace.yaml"), ("yarn", "yarn.lock")):
        if project_files.has(root, *marks) or declared.startswith(tool):
            return tool
    outer = root
    while not os.path.lexists(os.path.join(outer, ".git")) and outer != (outer := os.path.dirname(outer)):
        if root in workspaces.members(outer):
            return _package_tool(outer)
    return "npm"
