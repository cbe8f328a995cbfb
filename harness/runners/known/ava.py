"""AVA, whose probe listens to the worker thread of each file."""

from __future__ import annotations

from harness.runners.known import node
from harness.runners.protocol import Launch, Runner


class Ava(Runner):
    stack = node.STACK

    def wire(self, launch: Launch) -> None:
        if not launch.writes_junit():
            node.preload(launch, "ava.cjs")
