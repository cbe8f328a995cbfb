"""uvu, whose probe wraps each test as its suite is queued."""

from __future__ import annotations

from harness.runners.known import node
from harness.runners.protocol import Launch, Runner


class Uvu(Runner):
    stack = node.STACK

    def wire(self, launch: Launch) -> None:
        if launch.names("uvu") and not launch.writes_junit():
            node.preload(launch, "uvu.cjs")
