"""Checkouts take bounded disk, and none is ever stranded."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from harness.git.repo import Repo
from harness.suites import homes
from tests.project import wait_for

CHORE = "Tidy\n\nFeature: none"


def kept():
    return sorted(Path(os.environ["TMPDIR"]).glob("harness-checkouts-*/*"))


def use(folder):
    folder.mkdir(exist_ok=True)
    with homes.Home(Repo(str(folder), str(folder / ".git"), {})) as home:
        return Path(home.folder)


def kill_in_the_tests(project, *argv):
    running = subprocess.Popen(argv, cwd=project.path, env=project.env, start_new_session=True)
    wait_for(lambda: project.noted("began"))
    os.killpg(running.pid, signal.SIGKILL)
    running.wait()


def test_doctor_shows_them_and_uninstall_removes_them(project):
    project.finish("F001")
    (home,) = kept()
    assert f"{home} (0 MB)" in project.harness("doctor").stdout
    project.harness("uninstall", "--as-owner")
    assert kept() == []


def test_those_of_lost_projects_old_ones_and_the_least_used_go(tmp_path):
    made = [use(tmp_path / str(number)) for number in range(homes.MOST_HOMES)]
    for number, home in enumerate(made):
        os.utime(home, (number, number))
    shutil.rmtree(tmp_path / "5")
    os.utime(made[6] / "source", (0, 0))
    new = [use(tmp_path / name) for name in "abc"]
    assert kept() == sorted(made[1:5] + made[7:] + new)


def test_a_folder_that_cannot_be_used_is_passed_over(tmp_path, monkeypatch):
    (hidden := tmp_path / ".cache").mkdir()
    assert homes._bases("/project")[0].startswith(os.environ["TMPDIR"])
    monkeypatch.setenv("TMPDIR", str(hidden))
    assert homes._bases("/project")[-1].startswith(str(hidden))
    assert not any(base.startswith(str(hidden)) for base in homes._bases(str(tmp_path)))
    (tmp_path / "file").touch()
    monkeypatch.setattr(homes, "_bases", lambda root: [f"{tmp_path}/file/base", f"{tmp_path}/base"])
    assert use(tmp_path / "project").parent == tmp_path / "base"


def test_after_a_kill_the_next_commit_takes_the_checkout_over(project):
    project.write("checks/slow.sh", "[ -s ~/began ] || { echo two >app.txt; echo yes >~/began; sleep 60; }\n")
    project.write("checks/whole.sh", "grep -qx one app.txt\n")
    project.git("add", "-A")
    kill_in_the_tests(project, "git", "commit", "-m", CHORE)
    project.commit(CHORE)
    assert project.green() and len(kept()) == 1


@pytest.mark.slow
def test_a_killed_audit_leaves_none(project):
    project.write("init.sh", "echo yes >~/began; sleep 60\n")
    project.commit(CHORE)
    before = kept()
    kill_in_the_tests(project, "harness", "audit", "--retest", "HEAD~..HEAD")
    wait_for(lambda: kept() == before)
