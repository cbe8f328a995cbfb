"""jest, whose probe wraps the function that every way of starting it ends in."""

from __future__ import annotations

from harness.runners.known import node
from harness.runners.protocol import Launch, Runner


class Jest(Runner):
    stack = node.STACK
    in_recipe = r"\bjest\b"
    fails_for_no_tests = "^No tests found, exiting with code 1"

    def wire(self, launch: Launch) -> None:
        node.preload(launch, "jest.cjs")

    def detect(self, root: str, alone: bool) -> str | None:
        return "jest" if node.depends_on(root, "jest") else None
