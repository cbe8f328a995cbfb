"""turbo, which hides the wiring from its tasks, and runs nothing where its cache has their output."""

from __future__ import annotations

from harness.runners import project_files
from harness.runners.known import node, package_scripts
from harness.runners.protocol import Launch, Runner


class Turbo(Runner):
    stack = node.STACK
    in_recipe = r"\bturbo (run )?test"

    def wire(self, launch: Launch) -> None:
        if not launch.names("turbo"):
            return
        launch.set("TURBO_ENV_MODE", "loose")
        # The cache is not written either: a run of chosen tests, or one with a waiver, is no real pass.
        launch.set("TURBO_CACHE", "local:,remote:")
        launch.env.pop("TURBO_FORCE", None)
        node.preload(launch, "turbo.cjs")

    def detect(self, root: str, alone: bool) -> str | None:
        has_task = '"test"' in project_files.text(root, "turbo.json", "turbo.jsonc")
        is_used = has_task and node.depends_on(root, "turbo") and package_scripts.tested_members(root)
        return "turbo run test" if is_used else None
