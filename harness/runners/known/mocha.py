"""mocha, whose probe wraps the class that every way of starting it uses."""

from __future__ import annotations

from harness.runners.known import node
from harness.runners.protocol import Launch, Runner


class Mocha(Runner):
    stack = node.STACK
    in_recipe = r"\b_?mocha\b"
    fails_for_no_tests = "^Error: No test files found"

    def wire(self, launch: Launch) -> None:
        if not launch.writes_junit(".mocharc"):
            node.preload(launch, "mocha.cjs")

    def may_leave_no_record(self, text: str) -> bool:
        return "mocha" in text

    def detect(self, root: str, alone: bool) -> str | None:
        return "mocha" if node.depends_on(root, "mocha") else None
