"""vitest, whose probe adds a reporter to its command line."""

from __future__ import annotations

from harness.runners.known import node
from harness.runners.protocol import Launch, Runner


class Vitest(Runner):
    stack = node.STACK
    in_recipe = r"\bvitest\b"
    fails_for_no_tests = "^No test files found, exiting with code 1"

    def wire(self, launch: Launch) -> None:
        node.preload(launch, "vitest.cjs")

    def detect(self, root: str, alone: bool) -> str | None:
        return "vitest run" if node.depends_on(root, "vitest") else None
