"""What agents' clients leave in the working folder."""

import subprocess

import pytest


def tracked(project):
    return project.git("ls-files").split()


def test_what_a_client_leaves_is_no_work_and_no_dirt(project):
    project.git("worktree", "add", ".claude/worktrees/side")
    for path in (".bashrc", ".claude/settings.local.json", "src/.mcp.json"):
        project.write(path, "", 0o444)
    assert project.status()["dirty"] == []
    project.build("F001")
    project.write("src/.gitkeep", "")
    done = project.json("done", "F001")
    assert done["green"] and done["new_files"] == ["checks/F001.sh", "src/.gitkeep", "src/F001.txt"]
    project.write("app.txt", "broken\n")
    assert project.json("revert")["files"] == ["app.txt"] and (project.path / ".bashrc").exists()


@pytest.mark.parametrize("path", [".bashrc", ".editorconfig"])
def test_a_dotfile_that_a_sandbox_masks(project, path):
    if subprocess.run("unshare -rm true", shell=True, capture_output=True).returncode:
        pytest.skip("needs a mount namespace")
    project.write(".editorconfig", "root = true\n")
    project.commit("Add it", "--trailer", "Feature: none")
    (project.path / path).touch()
    project.build("F001")
    project.run("unshare", "-rm", "sh", "-c", f"mount --bind /dev/null {path} && harness done F001")
    assert project.green() and ".bashrc" not in tracked(project)
    assert project.git("show", "HEAD:.editorconfig") == "root = true"
