"""To follow a refusal's advice works, and one refusal tells all that is known."""

import os
import shutil
from pathlib import Path

import pytest

from tests.gate.conftest import ADD, TEST_ADD, TESTS
from tests.project import CONFIG, LIST

CHORE = "chore: tidy"
MUL, TEST_MUL = (
    "def mul(a, b):\n    return a * b\n",
    "import mul\ndef test_mul():\n    assert mul.mul(2, 3) == 6\n",
)


def test_a_refusal_before_the_tests_or_without_their_results_names_a_changed_assertion_too(added):
    added.replace(TESTS, "== 3", "> 0")
    assert "[test-changed]" in added.refused_commit("no-feature", "Work")
    added.append("run.py", "oops(")
    assert "[test-changed]" in added.refused_commit("tests-failed", CHORE)


@pytest.mark.slow
def test_a_test_that_is_written_first_lands_as_an_expected_failure_and_proves_later(calc):
    calc.write("tests/test_add.py", "import calc" + TEST_ADD)
    assert "xfail" in calc.refused_commit("tests-failed", "F001: the test first")
    calc.replace("tests/test_add.py", "def test", mark := "import pytest\n@pytest.mark.xfail\ndef test")
    calc.commit("F001: the test first")
    calc.append("calc.py", ADD)
    calc.replace("tests/test_add.py", mark, "def test")
    said = calc.harness("done", "F001").text
    assert "F001 passes (proven)" in said and "touches the tests" not in said


@pytest.mark.slow
def test_two_features_that_were_written_together_are_each_proven(quick):
    quick.append("calc.py", ADD)
    quick.append(TESTS, TEST_ADD)
    quick.write("mul.py", MUL)
    quick.write("tests/test_mul.py", TEST_MUL)
    quick.harness("done", "F001")
    assert "`harness done ID --staged`" in quick.refused("no-proof", "harness", "done", "F003")
    quick.git("reset", "--soft", "HEAD^")
    quick.git("reset", "--", "mul.py", "tests/test_mul.py")
    quick.harness("done", "F001", "--staged")
    assert "mul.py" not in quick.git("ls-files")
    quick.harness("done", "F003")
    assert quick.status()["features"]["proven"] == 2 and quick.clean() and quick.findings() == []


def test_a_failure_names_the_sample_of_a_missing_env_file(project):
    project.append(".gitignore", ".env\n")
    project.write(".env.example", "KEY=\n")
    project.write("checks/settings.sh", "grep -q KEY .env\n")
    assert "copy .env.example" in project.refused_commit("tests-failed", CHORE)
    shutil.copy(project.path / ".env.example", project.path / ".env")
    project.commit(CHORE)


def test_an_editor_finds_the_programs_that_a_terminal_found(project, tmp_path):
    project.write("../bin/only-here", "#!/bin/sh\n", 0o755)
    project.write("checks/tool.sh", "only-here\n")
    project.commit(CHORE, env={"PATH": f"{tmp_path / 'bin'}{os.pathsep}{project.env['PATH']}"})
    project.write("app.txt", "two\n")
    assert ", green" in project.commit(CHORE).text


def test_a_file_that_git_overlooks_gets_a_fix_that_works_in_place(project):
    project.configure(in_place=True)
    project.git("update-index", "--skip-worktree", "app.txt")
    project.write("app.txt", "mine\n")
    project.build("F001")
    assert "`skip-worktree`, ask the owner to list it under `dirty_ok`" in project.refused_commit(
        "dirty-tree", "Done"
    )
    project.git("restore", "-SW", LIST)
    project.configure(dirty_ok=["app.txt"])
    project.harness("done", "F001")
    assert project.green() and project.read("app.txt") == "mine\n"


def test_a_formatter_may_rewrite_the_settings_but_not_their_meaning_or_comments(project):
    project.write(CONFIG, '# Our tests.\ntest: "sh suite.sh"\nretries: 1\n')
    project.harness("plan", "commit", "--reason", "Short", "--as-owner")
    project.write(CONFIG, "#   Our tests.\n\ntest:   sh suite.sh\nretries: 1")
    project.append(".harness/rules.md", "\n\n")
    project.commit(CHORE)
    assert project.green() and project.findings() == []
    for text in (
        "# Any tests.\ntest: sh suite.sh\nretries: 1",
        "# Our tests.\ntest: sh suite.sh\nretries: 9",
    ):
        project.write(CONFIG, text)
        project.refused_commit("protected-file", CHORE)


def test_a_new_manifest_is_taken_into_an_unedited_init_sh(project):
    project.write("requirements.txt", "pytest\n")
    assert "init.sh now sets up" in project.commit(CHORE).text
    assert "requirements.txt" in project.read("init.sh") and project.clean() and project.green()
    project.append("init.sh", "echo mine\n")
    project.write("go.mod", "module example.invalid/x\n")
    project.commit(CHORE)
    assert project.read("init.sh").endswith("echo mine\n")


@pytest.mark.parametrize(("says", "is_accepted"), [("1 passed", True), ("1 collected", False)])
def test_a_runner_that_its_probe_no_longer_hears_counts_by_its_exit_code(project, says, is_accepted):
    project.replace("suite.sh", "status=0", "[ -f ~/new-release ] && exec cat ~/new-release\nstatus=0")
    project.commit(CHORE)
    Path(project.env["HOME"], "new-release").write_text(says)
    project.write("app.txt", "two\n")
    said = project.commit(CHORE, code=0 if is_accepted else 1).text
    assert ("only the exit code" if is_accepted else "[regression]") in said
    assert "checks/base.sh::base" in project.read(".harness/evidence/none.txt")


def test_a_commit_that_silences_the_runner_is_not_taken_for_a_failed_probe(project):
    project.write("suite.sh", "echo 1 passed\n")
    project.refused_commit("regression", CHORE)
