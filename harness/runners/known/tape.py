"""tape, whose probe listens to each test as it is declared."""

from __future__ import annotations

from harness.runners.known import node
from harness.runners.protocol import Launch, Runner


class Tape(Runner):
    stack = node.STACK

    def wire(self, launch: Launch) -> None:
        if not launch.writes_junit():
            node.preload(launch, "tape.cjs")
