import pytest

from harness.runners import stacks
from tests.runners.conftest import slow

LISTS = """cmake_minimum_required(VERSION 3.20)
project(calc NONE)
option(CALC_BUILD_TESTS "Build the tests" OFF)
if(CALC_BUILD_TESTS)
  enable_testing()
  add_test(NAME "adds two... numbers" COMMAND true)
  add_test(NAME breaks COMMAND sh -c "echo no; exit 1")
  add_test(NAME crashes COMMAND sh -c "kill -SEGV $$")
  add_test(NAME absent COMMAND no-such-program)
  add_test(NAME skips COMMAND sh -c "exit 77")
  add_test(NAME disabled COMMAND true)
  add_test(NAME wobbles COMMAND sh -c "test -f tried || { touch tried; exit 1; }")
  set_tests_properties(skips PROPERTIES SKIP_RETURN_CODE 77)
  set_tests_properties(disabled PROPERTIES DISABLED ON)
endif()
"""
OUTCOMES = {"adds two... numbers": "passed", "skips": "skipped", "disabled": "skipped"}
OUTCOMES |= dict.fromkeys(("breaks", "crashes", "absent", "wobbles"), "failed")
EXPECTED = {f"lib/CMakeLists.txt::{name}": outcome for name, outcome in OUTCOMES.items()}
WOBBLES = "lib/CMakeLists.txt::wobbles"


@pytest.fixture
def detected(suite):
    suite.need("cmake", "make")
    suite.write({"lib/CMakeLists.txt": LISTS})
    return stacks.detect_test(str(suite.root / "lib"))


def test_the_detected_command_gives_each_result_and_so_does_make(suite, detected):
    report = suite.run(detected, folder="lib")
    assert (report.outcomes, suite.code) == (EXPECTED, 8) and suite.wiring.failures_explain(report, 8)
    report = suite.run("make -C .cmake-build test", folder="lib")
    assert (report.outcomes, suite.code) == (EXPECTED | {WOBBLES: "passed"}, 2)


@pytest.mark.parametrize("options", ["", "--parallel 3 --verbose"])
def test_its_own_retries_are_flakes(suite, detected, options):
    report = suite.run(f"{detected} --repeat until-pass:2 {options}", folder="lib")
    assert (report.outcomes, report.flaky) == (EXPECTED | {WOBBLES: "passed"}, [WOBBLES])


def test_a_report_of_the_projects_own_keeps_its_ids(suite, detected):
    report = suite.run(f'{detected} -R breaks --output-junit "$HARNESS_REPORT"', folder="lib")
    assert report.outcomes == {"breaks::breaks": "failed"}


@slow
def test_a_build_that_fails_gives_no_results(suite, detected):
    suite.write({"lib/CMakeLists.txt": "not cmake"})
    assert (suite.run(detected, folder="lib"), suite.code) == (None, 1)
