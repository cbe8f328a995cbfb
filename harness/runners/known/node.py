"""What the Node runners share: their stack, and the way to their probes through NODE_OPTIONS."""

from __future__ import annotations

import os

from harness.runners import project_files, scripts
from harness.runners.protocol import PROBES, Launch, Stack

SCRIPT = r".*\.[cm]?[jt]sx?"
TEST_FOLDERS = ("test", "tests", "__tests__", "spec")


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
        return bool(project_files.find(root, rf"(?i:.*(test|spec))(?!.*config){SCRIPT}")) or any(
            project_files.find(os.path.join(root, folder), SCRIPT) for folder in TEST_FOLDERS
        )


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


def _manifest(root: str) -> dict[str, object]:
    # Only detection reads the manifest, and wiring must not cost this import.
    import json

    try:
        manifest = json.loads(project_files.text(root, "package.json"))
    except ValueError:
        return {}
    return manifest if isinstance(manifest, dict) else {}


def _section(root: str, name: str) -> dict[str, object]:
    section = _manifest(root).get(name)
    return section if isinstance(section, dict) else {}


def _package_tool(root: str) -> str:
    declared = str(_manifest(root).get("packageManager", ""))
    for tool, lock in (("pnpm", "pnpm-lock.yaml"), ("yarn", "yarn.lock")):
        if project_files.has(root, lock) or declared.startswith(tool):
            return tool
    return "npm"
