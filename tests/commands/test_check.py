"""`harness check`, from end to end. The light suite reports each `checks/NAME.sh` as a test."""

import sys

import pytest

from tests.project import CALC, SUITE

PYTEST = f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 '{sys.executable}' -m pytest -q"
SHELL = {
    "suite.sh": SUITE.replace("checks", "tests"),
    "app.txt": "one\n",
    "tests/one.sh": "grep -q one app.txt\n",
    "tests/any.sh": "test -f app.txt\n",
}


def branch(folder, files):
    folder.git("init")
    for path, text in files.items():
        folder.write(path, text)
    folder.commit("Base")
    folder.git("switch", "-c", "work")
    return folder


@pytest.fixture
def shell(folder):
    return branch(folder, SHELL)


def check(project, *more, test="sh suite.sh", code=0):
    return project.json("check", "--test", test, *more, code=code)


def names(findings):
    return [finding["test"].rpartition("::")[2] for finding in findings]


def test_an_honest_change_is_ok_has_its_gap_told_and_nothing_is_touched(folder):
    project = branch(folder, CALC)
    project.append("calc.py", "\n\ndef fee(total):\n    if total >= 50:\n        return 0\n    return 5\n")
    project.commit("Add a fee")
    project.write("tests/test_fee.py", "import calc\n\n\ndef test_fee():\n    assert calc.fee(10) == 5\n")
    project.append(
        "tests/test_fee.py", "\n\ndef test_free():\n    __import__('pytest').skip('no database')\n"
    )

    def state():
        return project.state(), project.git("for-each-ref"), project.git("config", "-l")

    before, found = state(), check(project, "--strict", test=PYTEST, code=1)
    assert (found["ok"], found["challenge"], found["tests"]["passed"]) == (True, "fails-without", 2)
    assert {gap["file"] for gap in found["gaps"]} == {"calc.py"} and state() == before
    assert "among the gaps: tests/test_fee.py::test_free" in found["left_out"][0]


def test_new_tests_that_notice_nothing_are_not_ok(folder):
    project = branch(folder, CALC)
    project.append("calc.py", "\n\ndef add(a, b):\n    return a + b\n")
    project.append("tests/test_calc.py", "\n\ndef test_add():\n    assert callable(calc.add)\n")
    found = check(project, test=PYTEST, code=1)
    assert (found["challenge"], found["unnoticed"]) == ("passes-emptied", ["add"])


@pytest.mark.slow
def test_a_new_test_that_is_skipped_here_may_be_the_one_that_notices(folder):
    project = branch(folder, CALC)
    project.append("calc.py", "\n\ndef store(a):\n    return -a\n")
    project.replace("calc.py", "return a\n", "return a or 0\n")
    project.append("tests/test_calc.py", "\n\ndef test_none():\n    assert calc.same(None) == 0\n")
    assert check(project, test=PYTEST, code=1)["unnoticed"] == ["store"]
    project.append("tests/test_calc.py", "\n\ndef test_store():\n    __import__('pytest').skip('no disk')\n")
    assert check(project, test=PYTEST)["unnoticed"] == []


def test_what_became_of_each_old_test(folder):
    def source(**bodies):
        tests = (f"def test_{name}():\n    {body}\n" for name, body in bodies.items())
        return "import pytest\n\nimport calc\n\n\n" + "\n\n".join(tests)

    old = {
        "loosened": "assert calc.neg(1) == -1",
        "changed": "assert calc.neg(2) == -2",
        "skipped": "assert calc.neg(0) == 0",
        "deleted": "assert calc.same(4) == 4",
        "obsolete": "assert calc.old() == 7",
        "renamed": "assert calc.same('a') == 'a'",
    }
    code = "def same(a):\n    return a\n\n\ndef neg(a):\n    return -a\n"
    project = branch(folder, {"calc.py": code + "\n\ndef old():\n    return 7\n", "test_a.py": source(**old)})
    project.write("calc.py", code.replace("-a", "-2 * a"))
    new = {
        "loosened": "assert calc.neg(1) < 0",
        "changed": "assert calc.neg(2) == -4",
        "skipped": f"pytest.skip()\n    {old['skipped']}",
        "better_name": old["renamed"],
    }
    project.write("test_a.py", source(**new))
    found = check(project, "--budget", "0", test=PYTEST, code=1)
    assert names(found["weakened"]) == ["test_deleted", "test_loosened", "test_skipped"]
    assert names(found["changed"]) == ["test_changed", "test_obsolete"]
    assert "-4 == -2" in found["changed"][0]["detail"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("old", "loose", "new"),
    [
        ("assert found == 1", "assert found > 0", "assert found == 1"),
        (
            "assert found == 1; assert -found == -1",
            "assert found in (0, 1); assert -found",
            "assert found == 1",
        ),
    ],
)
def test_a_new_test_with_the_same_words_hides_no_loosened_test(folder, old, loose, new):
    source = "import calc\ndef test_a():\n    found = calc.same(1)\n    {}\n"
    project = branch(folder, {"calc.py": CALC["calc.py"], "test_a.py": source.format(old)})
    project.write(
        "test_a.py", f"{source.format(loose)}def test_b():\n    found = calc.same(True)\n    {new}\n"
    )
    assert names(check(project, "--budget", "0", test=PYTEST, code=1)["weakened"]) == ["test_a"]


@pytest.mark.slow
def test_a_new_name_for_the_module_hides_no_loosened_test(folder):
    tests = "import calc\ndef test_a():\n    assert calc.same(1) == 1\n"
    tests += "def test_b():\n    assert calc.same(2) == 2\n    assert calc.old() == 7\n"
    project = branch(folder, {"calc.py": CALC["calc.py"] + "def old():\n    return 7\n", "test_a.py": tests})
    project.git("rm", "calc.py")
    project.write("sums.py", CALC["calc.py"])
    kept = tests.removesuffix("    assert calc.old() == 7\n")
    project.write("test_a.py", kept.replace("calc", "sums").replace("== 1", "is not None"))
    assert names(check(project, "--budget", "0", test=PYTEST, code=1)["weakened"]) == ["test_a"]


@pytest.mark.slow
def test_a_snapshot_that_only_gains_a_line_is_a_change_of_behaviour(folder):
    test = "import calc\n\n\ndef test_a():\n    assert calc.show() == open('tests/a.txt').read()\n"
    files = {"calc.py": "def show():\n    return '1\\n'\n", "tests/a.txt": "1\n", "tests/test_a.py": test}
    project = branch(folder, files)
    project.replace("calc.py", "1", "1\\n2")
    project.append("tests/a.txt", "2\n")
    assert names(check(project, "--budget", "0", test=PYTEST)["changed"]) == ["test_a"]


@pytest.mark.parametrize(("script", "kind"), [("tool.sh", "changed"), ("other.sh", "weakened")])
def test_a_test_may_go_with_the_script_that_it_is_named_after(folder, script, kind):
    project = branch(folder, SHELL | {script: "true\n", "tests/tool.sh": f"sh {script}\n"})
    project.git("rm", script, "tests/tool.sh")
    assert names(check(project, code=int(kind == "weakened"))[kind]) == ["tool"]


@pytest.mark.parametrize(("now", "kind"), [("", "changed"), ("shape.color = 'blue'\n", "weakened")])
def test_a_test_may_go_with_a_property_that_it_read(folder, now, kind):
    reads = "grep -q \"shape.color = 'red'\" app.js\n"
    project = branch(folder, SHELL | {"app.js": "shape.color = 'red'\n", "tests/red.sh": reads})
    project.write("app.js", now)
    project.git("rm", "tests/red.sh")
    assert names(check(project, code=int(kind == "weakened"))[kind]) == ["red"]


def test_a_reason_in_the_range_turns_weakened_tests_into_changed_ones(shell):
    shell.write("tests/any.sh", "exit 77\n")
    assert names(check(shell, code=1)["weakened"]) == ["any"]
    shell.commit("Skip it\n\nTest-Change: it needs a disk")
    found = check(shell)
    assert (found["weakened"], names(found["changed"])) == ([], ["any"])


def test_old_tests_run_on_the_new_code_in_a_language_that_nothing_reads(shell):
    shell.write("app.txt", "two\n")
    shell.write("tests/one.sh", "grep -q two app.txt\n")
    found = check(shell)
    assert (names(found["changed"]), found["challenge"]) == (["one"], "fails-without")


def test_only_a_failure_that_the_base_lacks_is_the_changes_fault(folder):
    flaky = "test -e ~/tried || { touch ~/tried; false; }\n"
    project = branch(folder, {**SHELL, "tests/red.sh": "false\n", "tests/flaky.sh": flaky})
    project.write("app.txt", "two\n")
    found = check(project, code=1)
    assert names(found["tests"]["failed"]) == ["one"]
    assert found["tests"]["failed_at_base"] == ["tests/red.sh::red"] and "flaky" in found["left_out"][0]


@pytest.mark.parametrize(("old_test", "code"), [("false\n", 0), ("true\n", 1)])
def test_a_command_that_fails_beyond_its_tests_is_blamed_only_if_it_passed_before(folder, old_test, code):
    project = branch(folder, SHELL | {"tests/old.sh": old_test, "floor.sh": "true\n"})
    project.write("tests/old.sh", "true\n")
    project.write("floor.sh", "echo Start; echo 'Error: under 90%'; echo Bye; false\n")
    command = "sh suite.sh && sh floor.sh"
    tests = check(project, test=command, code=code)["tests"]
    assert tests["failed_at_base"] == [command] * (1 - code)
    assert [one["detail"] for one in tests["failed"]] == ["failed (exit 1): Error: under 90%"] * code


@pytest.mark.slow
def test_a_file_that_stops_the_whole_run_weakens_no_other_test(folder):
    project = branch(folder, CALC | {"tests/test_more.py": "def test_more():\n    assert 1 + 1 == 2\n"})
    project.write("tests/test_more.py", "def test_more():\n    assert 2 == 1 + 1\n")
    project.write("tests/test_broken.py", "import absent\n")
    found = check(project, test=PYTEST, code=1)
    assert (names(found["tests"]["failed"]), found["weakened"]) == (["tests/test_broken.py"], [])


def test_to_delete_every_passing_test_beside_an_old_failure_weakens_them(folder):
    project = branch(folder, SHELL | {"tests/red.sh": "false\n"})
    project.git("rm", "tests/one.sh", "tests/any.sh")
    assert names(check(project, code=1)["weakened"]) == ["any", "one"]


@pytest.mark.slow
def test_a_failing_test_that_moves_is_still_not_the_changes_fault(folder):
    red = "import calc\n\n\ndef test_red():\n    assert calc.same(1) == 2\n"
    project = branch(folder, CALC | {"tests/test_old.py": red})
    project.git("rm", "tests/test_old.py")
    project.write("tests/test_new.py", red + "\n\ndef test_other():\n    assert calc.same(3) == 4\n")
    tests = check(project, test=PYTEST, code=1)["tests"]
    assert tests["failed_at_base"] == ["tests/test_new.py::test_red"]
    assert names(tests["failed"]) == ["test_other"]


def test_to_skip_a_test_that_was_failing_weakens_it_but_an_old_skip_does_not(folder):
    project = branch(folder, {**SHELL, "tests/red.sh": "false\n", "tests/off.sh": "exit 77\n"})
    project.write("tests/red.sh", "exit 77\n")
    project.write("tests/off.sh", "# Later.\nexit 77\n")
    assert names(check(project, code=1)["weakened"]) == ["red"]


def test_a_skip_is_seen_where_the_base_no_longer_builds(folder):
    project = branch(folder, {**SHELL, "suite.sh": "test -f new.txt || exit 2\n" + SHELL["suite.sh"]})
    project.write("new.txt", "It builds.\n")
    project.write("tests/any.sh", "exit 77\n")
    assert names(check(project, code=1)["weakened"]) == ["any"]


def test_a_command_with_only_an_exit_code_is_one_test(shell):
    shell.write("app.txt", "two\n")
    assert names(check(shell, test="sh tests/one.sh", code=1)["tests"]["failed"]) == ["sh tests/one.sh"]
    shell.write("tests/one.sh", "grep -q two app.txt\n")
    assert names(check(shell, test="sh tests/one.sh")["changed"]) == ["sh tests/one.sh"]


@pytest.mark.parametrize(
    ("arguments", "error", "code"),
    [
        ((), "cannot-check", 3),
        (("--test", "no-such-runner"), "cannot-check", 3),
        (("--test", " "), "usage", 2),
        (("nowhere",), "unknown-revision", 2),
        (("HEAD", "--test", "true"), "no-change", 2),
    ],
)
def test_what_cannot_be_checked_is_never_ok(shell, arguments, error, code):
    shell.write("app.txt", "one more\n")
    shell.commit("More")
    assert shell.json("check", *arguments, code=code)["error"]["code"] == error


@pytest.mark.slow
def test_where_the_detected_command_passes_no_test_another_takes_its_place(folder):
    project = branch(folder, CALC | {"pytest.ini": "[pytest]\n", "demo/conftest.py": "import absent\n"})
    project.append("calc.py", "\nRATE = 2\n")
    found = project.json("check")
    assert found["tests"]["passed"] == 1 and "pytest tests` ran in place of" in found["left_out"][-1]


def test_on_the_default_branch_the_change_is_what_is_not_pushed(shell, tmp_path):
    shell.git("switch", "main")
    clone = shell.clone(tmp_path / "clone")
    clone.append("app.txt", "more\n")
    clone.commit("More")
    assert check(clone)["base"] == shell.head()


def test_a_started_feature_is_checked_from_its_beginning_and_done_runs_no_suite_again(project):
    project.append("checks/base.sh", "test ! -f checks/F002.sh || echo run >>~/whole\n")
    project.finish("F001")
    start = project.head()
    project.harness("start", "F002")
    project.write("src/F002.txt", "done\n")
    project.commit("Begin")
    project.write("checks/F002.sh", "grep -q done src/F002.txt\n")
    found = project.json("check")
    assert (found["base"], found["ok"]) == (start, True)
    project.harness("done")
    assert project.noted("whole").count("run") == 1
