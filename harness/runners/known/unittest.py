"""`python -m unittest`, which has no plugins, so a shim for `python` starts the probe in its place."""

from __future__ import annotations

from harness.runners.known import python
from harness.runners.protocol import Launch, Runner

START_THE_PROBE = """if [ "${1:-} ${2:-}" = "-m unittest" ]; then
    shift 2
    set -- -m harness_unittest_probe "$@"
fi"""


class Unittest(Runner):
    stack = python.STACK
    in_recipe = "unittest"

    def wire(self, launch: Launch) -> None:
        python.offer_probes(launch, python.PROGRAMS)
        for program in python.PROGRAMS:
            launch.shim(program, START_THE_PROBE, needed="unittest" in launch.words)
