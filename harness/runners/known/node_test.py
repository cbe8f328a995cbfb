"""`node --test`, whose probe listens in each process that runs a test file."""

from __future__ import annotations

import os

from harness.runners import project_files, scripts
from harness.runners.known import node
from harness.runners.protocol import Launch, Runner

TEST_FILE = r"(.*[._-]test|test-.*|test)\.[cm]?js"
# This is an option of Node itself, which has acted on it before any probe is loaded.
DO_NOT_WATCH = """case " $* " in *" --test "*)
    for harness_word do
        shift
        [ "$harness_word" = --watch ] || set -- "$@" "$harness_word"
    done
esac"""


class NodeTest(Runner):
    stack = node.STACK
    in_recipe = r"--test\b"
    fails_for_no_tests = "^Could not find '"
    passes_with_no_tests = "^[#ℹ] tests 0$"

    def wire(self, launch: Launch) -> None:
        node.preload(launch, "node_test.cjs")
        launch.shim("node", DO_NOT_WATCH, needed={"--test", "--watch"} <= launch.words)

    def may_leave_no_record(self, text: str) -> bool:
        return "--test" in text

    def detect(self, root: str, alone: bool) -> str | None:
        folder = os.path.join(root, "test")
        found = project_files.find(root, TEST_FILE) or project_files.find(folder, r".*\.[cm]?js")
        return "node --test" if found and "node:test" in scripts.start_of(found) else None
