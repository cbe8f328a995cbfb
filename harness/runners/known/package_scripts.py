"""The scripts of npm, pnpm and yarn, which start other runners, in one package or in a whole workspace."""

from __future__ import annotations

from harness.runners import scripts, workspaces
from harness.runners.known import node
from harness.runners.protocol import Launch, Runner


class PackageScripts(Runner):
    stack = node.STACK

    def wire(self, launch: Launch) -> None:
        if launch.names("nx", "lerna"):
            # A cache hit would run no test.
            launch.set("NX_SKIP_NX_CACHE", "true")
        # Many test scripts wait for changes for ever, unless this is set.
        if launch.env.get("CI") or launch.words.isdisjoint(scripts.PACKAGE_TOOLS):
            return
        if "CI=" in launch.text:
            # A probe could not tell the project's own setting from ours, so it takes out neither.
            launch.env["CI"] = "true"
        else:
            launch.set("CI", "true")

    def detect(self, root: str, alone: bool) -> str | None:
        return node.for_members(root, "test") if tested_members(root) else None


def tested_members(root: str) -> list[str]:
    """The packages of the workspace at `root` that have a test script which can fail."""

    def is_tested(folder: str) -> bool:
        found = workspaces.manifest(folder).get("scripts")
        script = found.get("test") if isinstance(found, dict) else None
        return isinstance(script, str) and scripts.can_fail(script)

    return [folder for folder in workspaces.members(root) if is_tested(folder)]
