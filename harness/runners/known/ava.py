"""AVA, whose probe listens to the worker thread of each file."""

from __future__ import annotations

from harness.runners import scripts
from harness.runners.known import node
from harness.runners.protocol import Launch, Runner


class Ava(Runner):
    stack = node.STACK
    fails_for_no_tests = "^ +\\S Couldn.t find any files to test"

    def wire(self, launch: Launch) -> None:
        if not launch.writes_junit():
            node.preload(launch, "ava.cjs")

    def may_leave_no_record(self, text: str) -> bool:
        return "ava" in scripts.words(text)
