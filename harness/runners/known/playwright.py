"""Playwright Test, whose probe is a reporter beside the project's own."""

from __future__ import annotations

from harness.runners import project_files
from harness.runners.known import node
from harness.runners.protocol import Launch, Runner

CONFIGS = tuple(f"playwright.config.{suffix}" for suffix in ("ts", "js", "mts", "mjs", "cts", "cjs"))
SETTINGS = ("playwright.", "playwright-")


class Playwright(Runner):
    stack = node.STACK
    in_recipe = r"\bplaywright test"
    is_end_to_end = True
    direct_call = r"(npx |pnpm exec )?(\S*/)?playwright test"

    def wire(self, launch: Launch) -> None:
        if not launch.writes_junit(*SETTINGS):
            node.preload(launch, "playwright.cjs")
        if "playwright" not in launch.text:
            return
        if "HARNESS_PORT" not in launch.env:
            from harness.runners import ports  # It loads `socket`.

            launch.env["HARNESS_PORT"] = str(ports.free_port())
        named = [word.rpartition("/")[2] for word in launch.words if ".config." in word]
        settings = launch.settings(*SETTINGS, *named)
        launch.has_fixed_port = "webServer" in settings and "HARNESS_PORT" not in settings + launch.command
        if _is_a_second_checkout(launch):
            launch.env["HARNESS_PROBE_OWN_SERVER"] = "1"

    def detect(self, root: str, alone: bool) -> str | None:
        is_installed = node.depends_on(root, "@playwright/test") or node.depends_on(root, "playwright")
        return "playwright test" if is_installed and project_files.has(root, *CONFIGS) else None


def _is_a_second_checkout(launch: Launch) -> bool:
    """There, a server that is running already would show the files of another checkout."""
    is_linked = "/worktrees/" in project_files.text(launch.env["HARNESS_PROBE_ROOT"], ".git")
    return is_linked or "HARNESS_SCRATCH_TREE" in launch.env
