"""Tests that fail and pass on one tree, `retries`, and the pictures that tests leave."""

import pytest

from harness.git.repo import Repo
from harness.suites import pictures

GLITCH = 'test -f "$HOME/glitch" && rm "$HOME/glitch" && exit 1; exit 0\n'
NET = "checks/net.sh::net"
PYTEST = """\
import os


def test_net():
    glitch = os.path.expanduser("~/glitch")
    assert not (os.path.exists(glitch) and os.remove(glitch) is None)


def test_steady():
    with open(os.path.expanduser("~/steady"), "a") as file:
        assert file.write("x")
"""


def glitch(project):
    project.run("sh", "-c", "touch ~/glitch")


def with_net(project, **settings):
    project.write("checks/net.sh", GLITCH)
    project.commit("Add a check", "-m", "Feature: none")
    if settings:
        project.configure(**settings)
    glitch(project)
    project.append("app.txt", "more\n")


def test_a_flake_is_remembered_and_a_mended_test_is_none(project, tmp_path):
    with_net(project)
    project.write("checks/mended.sh", "false\n")
    project.refused_commit("tests-failed", "F001: start")
    project.write("checks/mended.sh", "test -f app.txt\n")
    glitch(project)
    project.refused_commit("tests-failed", "F001: start")
    assert f"flaky: {NET}" in project.commit("F001: start").text
    assert project.clone(tmp_path / "clone").status()["flaky"] == [NET]


def test_a_flake_with_no_commit_waits_in_the_log(project):
    with_net(project)
    project.git("restore", "app.txt")
    project.harness("verify", code=1)
    project.harness("verify")
    assert project.status()["flaky"] == [NET]


def test_a_retry_is_logged_and_mends_no_real_failure(project):
    with_net(project, retries=1)
    project.commit("F001: start")
    assert project.green() and project.status()["flaky"] == [NET]
    project.write("checks/base.sh", "false\n")
    project.refused_commit("tests-failed", "F001: break it")


def test_a_test_that_is_to_prove_its_feature_gets_no_retry(project):
    project.configure(retries=3)
    project.write("checks/net.sh", GLITCH)
    glitch(project)
    before = project.suite_runs()
    project.refused("tests-failed", "harness", "done", "F001")
    assert project.suite_runs() == before + 1


@pytest.mark.slow
def test_only_the_failed_test_runs_again_but_a_later_step_is_not_hidden(calc):
    calc.write("tests/test_net.py", PYTEST)
    calc.commit("Add tests", "-m", "Feature: none")
    calc.configure(retries=1, test="python -m pytest -q && ! grep -q LINT calc.py")
    calc.append("calc.py", "# LINT\n")
    glitch(calc)
    assert "failed (exit 1)" in calc.refused_commit("tests-failed", "F001: start")
    calc.git("checkout", "HEAD", "calc.py")
    calc.configure(test="python -m pytest -q")
    assert calc.status()["flaky"] == ["tests/test_net.py::test_net"]
    calc.run("sh", "-c", "rm ~/steady; touch ~/glitch")
    calc.append("calc.py", "# More.\n")
    assert "flaky: tests/test_net.py::test_net" in calc.commit("F001: start").text
    assert calc.run("sh", "-c", "cat ~/steady").stdout == "x"


@pytest.mark.slow
def test_a_test_that_passes_only_alone_is_no_flake(calc):
    calc.configure(retries=2)
    calc.write("tests/test_before.py", "import calc\n\n\ndef test_spoil():\n    calc.same = str\n")
    assert "failed: tests/test_calc.py::test_same" in calc.refused_commit("tests-failed", "F001: start")
    calc.write("tests/test_before.py", "def test_nothing():\n    assert __name__\n")
    assert "flaky" not in calc.commit("F001: start").text


@pytest.mark.slow
def test_a_crash_of_the_runner_is_retried(calc):
    calc.configure(retries=1)
    calc.write("tests/test_net.py", PYTEST.replace("is None)", "is None and os._exit(3))"))
    glitch(calc)
    assert "flaky: " in calc.commit("F001: start").text and calc.green()


def test_pictures_stay_with_the_feature_that_first_left_them(project):
    for feature in ("F001", "F002"):
        project.build(feature)
        project.append(f"checks/{feature}.sh", f"grep -q done src/{feature}.txt || exit 1\n")
        project.append(f"checks/{feature}.sh", f'printf "GIF89a" >"$HARNESS_ARTIFACTS/{feature}.gif"\n')
        project.append(f"checks/{feature}.sh", 'echo "<svg/>" >"$HARNESS_ARTIFACTS/script.png"\n')
        project.commit(f"Build {feature}")
    with Repo.open(str(project.path)) as repo:
        kept = [[(one.caption, one.media_type) for one in pictures.of(repo, id)] for id in ("F001", "F002")]
    assert kept == [[("F001.gif", "image/gif")], [("F002.gif", "image/gif")]]


def test_a_flake_in_a_refused_commit_reaches_the_next_entry(project):
    with_net(project)
    project.write("checks/other.sh", "false\n")
    project.refused_commit("tests-failed", "F001: start")
    project.refused_commit("tests-failed", "F001: start")
    project.write("checks/other.sh", "test -f app.txt\n")
    assert f"flaky: {NET}" in project.commit("F001: start").text
    project.append("app.txt", "more\n")
    assert "flaky" not in project.commit("F001: go on").text


def test_a_look_at_unfinished_work_does_not_take_its_picture(project):
    project.write("checks/shot.sh", 'printf "GIF89a" >"$HARNESS_ARTIFACTS/shot.gif"; test -f app.txt\n')
    project.harness("status", "--check")
    project.commit("F001: start")
    with Repo.open(str(project.path)) as repo:
        assert [one.caption for one in pictures.of(repo, "F001")] == ["shot.gif"]
