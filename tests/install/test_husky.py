"""The real husky, which `npm install` runs through the `prepare` script."""

import pytest

from harness import install
from tests.install.hooking import assert_gated, call, codes, picture, put_in, take_out, tool
from tests.project import Project

OWN = "echo run >>.git/own\ntest ! -f refuse.local\necho passed >>.git/own\nexit 0"


def husky(project, *arguments):
    tool("node")
    project.run(tool("husky"), *arguments)


@pytest.fixture
def node(unhooked):
    unhooked.write("package.json", '{"scripts": {"prepare": "husky"}}\n')
    unhooked.write(".husky/pre-commit", OWN)
    unhooked.commit("Add husky")
    return unhooked


def share(project):
    project.commit("Add the harness to husky\n\nFeature: none")


@pytest.mark.slow
def test_husky_first_then_us_then_husky_again(node):
    husky(node)
    before = picture(node.path / ".husky")
    assert all(path.startswith(".husky/") and "/_/" not in path for path in put_in(node).edits)
    share(node)
    husky(node)
    assert codes(node) == []
    assert node.git("config", "core.hooksPath") == ".husky/_"
    node.write(".git/own", "")
    node.harness("doctor")
    assert node.read(".git/own") == ""
    assert_gated(node)
    assert node.read(".git/own") == "run\npassed\n" * 2

    node.write("refuse.local", "")
    node.build("F002")
    assert "husky - pre-commit script failed" in node.commit("Build F002", code=1).text
    take_out(node)
    assert picture(node.path / ".husky") == before


@pytest.mark.slow
def test_installed_before_npm_install_the_gate_holds_before_and_after(node):
    put_in(node)
    share(node)
    assert_gated(node, "F001")
    husky(node)
    assert codes(node) == []
    assert_gated(node, "F002")


@pytest.mark.slow
def test_a_fresh_clone_is_idle_until_install_which_changes_no_file(node, tmp_path):
    husky(node)
    put_in(node)
    share(node)
    clone = node.clone(tmp_path / "clone")
    husky(clone)
    assert codes(clone) == ["hooks-missing"]
    clone.git("commit", "--allow-empty", "-m", "Names no feature")
    assert clone.read(".git/own") == "run\npassed\n"
    put_in(clone)
    assert clone.clean()
    assert_gated(clone)


@pytest.mark.slow
def test_husky_arriving_later_is_noticed(project):
    husky(project, "tools/git")
    assert codes(project) == ["hooks-missing"]
    assert "tools/git/commit-msg" in put_in(project).edits
    share(project)
    assert_gated(project)


@pytest.mark.slow
def test_a_linked_worktree_needs_its_own_run_of_husky(node, tmp_path):
    husky(node)
    node.write(".husky/pre-commit", "true\n")
    put_in(node)
    share(node)
    node.git("worktree", "add", tmp_path / "linked")
    linked = Project(tmp_path / "linked")
    [(code, message)] = call(install.problems, linked)
    assert code == "hooks-missing" and "`npx husky`" in message
    husky(linked)
    assert_gated(linked)


def test_husky_switched_off_by_its_variable_or_its_init_file(node, monkeypatch):
    husky(node)
    put_in(node)
    Project(node.env["HOME"]).write(".config/husky/init.sh", "export HUSKY=0\n")
    assert "did not reach the gate" in node.harness("doctor", code=1).text
    monkeypatch.setenv("HUSKY", "0")
    assert "HUSKY=0" in call(install.problems, node)[0][1]
