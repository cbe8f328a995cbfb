"""`python -m unittest`, which has no plugins, so a shim for `python` starts the probe in its place."""

from __future__ import annotations

from harness.runners.known import python
from harness.runners.protocol import Launch, Runner

# Python's own options may come first. Under -I or -E it would not find the probe.
START_THE_PROBE = """harness_at=option
for harness_word do
    shift
    case $harness_at:$harness_word in
    option:-munittest) harness_word=-mharness_unittest_probe harness_at=rest ;;
    module:unittest) harness_word=harness_unittest_probe harness_at=rest ;;
    value:* | option:-[WX]?*) harness_at=option ;;
    option:-m?* | option:-*[cIE]*) harness_at=rest ;;
    option:-*m) harness_at=module ;;
    option:-*[WX]) harness_at=value ;;
    option:-[!-]*) ;;
    *) harness_at=rest ;;
    esac
    set -- "$@" "$harness_word"
done"""


class Unittest(Runner):
    stack = python.STACK
    in_recipe = "unittest"
    direct_call = r"(\S*/)?python[\d.]* -m unittest"

    def wire(self, launch: Launch) -> None:
        python.offer_probes(launch, python.PROGRAMS)
        needed = "unittest" in launch.words or "-munittest" in launch.words
        for program in python.PROGRAMS:
            launch.shim(program, START_THE_PROBE, needed)
