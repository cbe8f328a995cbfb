"""node-tap, whose probe reads what the process of each file prints."""

from __future__ import annotations

from harness.runners.known import node
from harness.runners.protocol import Launch, Runner


class Tap(Runner):
    stack = node.STACK

    def wire(self, launch: Launch) -> None:
        if launch.names("tap") and not launch.writes_junit():
            node.preload(launch, "tap.cjs")
