"""Jasmine on Node, whose probe adds a reporter."""

from __future__ import annotations

from harness.runners.known import node
from harness.runners.protocol import Launch, Runner


class Jasmine(Runner):
    stack = node.STACK

    def wire(self, launch: Launch) -> None:
        if launch.names("jasmine") and not launch.writes_junit():
            node.preload(launch, "jasmine.cjs")
