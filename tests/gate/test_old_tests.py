"""Where a commit changes the code and what a test rests on, the old test runs on the new code."""

import pytest

from tests.gate.conftest import built_once

WORK = "F002: work"
TEST = "import calc\n\ndef test_show():\n    assert calc.show(1) == open('tests/shown.txt').read().strip()\n"


@built_once("quick")
def golden(project):
    project.append("calc.py", "\n\ndef show(a):\n    return str(-a)\n")
    project.write("tests/test_show.py", TEST)
    project.write("tests/shown.txt", "-1\n")
    project.harness("done", "F001")


def bend(project):
    project.replace("calc.py", "str(-a)", "str(a)")
    project.write("tests/shown.txt", "1\n")


def test_a_rewritten_snapshot_needs_a_reason(golden):
    bend(golden)
    assert "test_show: its old version fails" in golden.refused_commit("test-changed", WORK)
    golden.commit(WORK, "--trailer", "Test-Change: no sign")
    assert golden.green() and golden.json("log")["entries"][0]["altered"] == ["F001"]


@pytest.mark.slow
def test_a_snapshot_that_only_grows_is_refused_only_if_the_old_one_fails(golden):
    golden.append("tests/shown.txt", "more\n")
    golden.replace("calc.py", "str(-a)", "str(-a) + '\\nmore'")
    golden.refused_commit("test-changed", WORK)
    golden.commit(WORK, "--trailer", "Test-Change: it says more")
    assert golden.json("log")["entries"][0]["altered"] == ["F001"]
    golden.write("tests/cases.txt", "1\n")
    golden.commit(WORK)
    golden.append("tests/cases.txt", "2\n")
    golden.append("calc.py", "# More.\n")
    golden.commit(WORK)
    assert "altered" not in golden.json("log")["entries"][0]


def test_skipping_the_gate_does_not_launder_it(golden):
    bend(golden)
    golden.commit_ungated(WORK)
    golden.refused("test-changed", "harness", "verify")


@pytest.mark.parametrize(("name", "code"), [("show", "str(0 - a)"), ("display", "str(-a)")])
def test_a_change_that_the_old_test_accepts_or_cannot_call_is_only_logged(golden, name, code):
    golden.replace("calc.py", "show(a):\n    return str(-a)", f"{name}(a):\n    return {code}")
    golden.replace("tests/test_show.py", "calc.show", f"calc.{name}")
    golden.write("tests/shown.txt", " -1\n")
    golden.commit(WORK)
    assert golden.json("log")["entries"][0]["altered"] == ["F001"]


def test_so_does_a_test_in_a_language_that_cannot_be_read(project):
    project.replace("suite.sh", "checks/*.sh", "checks/*.sh tests/*.sh")
    project.write("tests/total.sh", "grep -q 3 total.txt\n")
    project.write("total.txt", "3\n")
    project.harness("done", "F001")
    project.write("tests/total.sh", "grep -q 4 total.txt\n")
    project.write("total.txt", "4\n")
    project.refused_commit("test-changed", WORK)
