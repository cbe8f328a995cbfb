"""Files that change while the tests run, files that the tests write, and what clients leave behind."""

import subprocess

import pytest

ONCE = "[ ! -e .git/once ] || { rm .git/once; unset GIT_INDEX_FILE; %s; }\n"


def meanwhile(project, script):
    """Have something done during the next run of the tests only, as an agent would in another shell."""
    project.write("checks/meanwhile.sh", ONCE % script)
    project.commit("Add the check", "--trailer", "Feature: none")
    project.write(".git/once", "")


def tracked(project):
    return project.git("ls-files").split()


@pytest.mark.parametrize(
    "script",
    [
        "echo x >data.txt",
        "echo x >data.txt; git add data.txt",
        "echo x >app.txt; git add app.txt",
        "git rm -q app.txt",
        "git update-index --assume-unchanged app.txt; echo x >app.txt",
    ],
)
def test_a_change_during_the_run_is_never_green(project, script):
    meanwhile(project, script)
    project.build("F001")
    said = project.harness("done", "F001", code=1).text
    assert "[dirty-tree]" in said and ("data.txt" in said or "app.txt" in said)
    assert project.status()["features"]["passing"] == 0


def test_a_plain_commit_lands_but_not_green(project):
    meanwhile(project, "echo x >data.txt")
    project.write("src/more.txt", "more\n")
    assert "not green (uncommitted: data.txt)" in project.commit("F001: part").text
    project.build("F001")
    assert "data.txt was written while the tests ran" in project.harness("done", "F001", code=1).text
    project.git("add", "data.txt")
    assert project.json("done", "F001")["green"]


def test_an_edit_that_comes_and_goes_does_not_carry_a_pass(project):
    project.write("checks/a.sh", ONCE % "cp app.txt .git/was; echo good >app.txt")
    project.write("checks/z.sh", "[ ! -e .git/was ] || { cat .git/was >app.txt; rm .git/was; }\n")
    project.commit("Add the checks", "--trailer", "Feature: none")
    project.write(".git/once", "")
    project.write("checks/needs.sh", "grep -q good app.txt\n")
    assert "[tests-failed]" in project.harness("done", "F001", code=1).text


def test_what_the_tests_write_is_no_work_and_no_dirt(project):
    project.build("F001")
    project.append("checks/F001.sh", "date +%N >out.log; cp app.txt .git/app; cat .git/app >app.txt\n")
    assert project.json("done", "F001")["green"]
    project.write("src/more.txt", "more\n")
    runs = project.suite_runs()
    project.git("add", "src")
    assert ", green" in project.run("git", "commit", "-m", "F002: part").text
    assert project.suite_runs() == runs + 1 and project.status()["dirty"] == []
    project.build("F002")
    assert project.json("done", "F002")["green"] and "out.log" not in tracked(project)


def test_a_file_that_the_tests_make_only_when_it_is_missing_is_no_work_either(project):
    project.build("F001")
    project.append("checks/F001.sh", "[ -e made.db ] || echo rows >made.db\n")
    assert project.json("done", "F001")["green"]
    project.write("src/more.txt", "more\n")
    project.git("add", "src")
    runs = project.suite_runs()
    assert ", green" in project.run("git", "commit", "-m", "F002: part").text
    assert project.suite_runs() == runs + 1 and "made.db" not in tracked(project)

    project.write("made.db", "by hand\n")
    project.write("checks/F002.sh", "grep -q hand made.db\n")
    assert "made.db" in project.harness("done", "F002", code=1).text


def test_an_output_that_the_tests_only_read_now_is_work_again(project):
    project.write("checks/log.sh", "echo x >data.txt\n")
    project.harness("done", "F001")
    project.write("checks/log.sh", "test -f data.txt\n")
    project.write("checks/more.sh", "true\n")
    assert "data.txt" in project.harness("done", "F002", code=1).text
    assert "data.txt" in project.json("done", "F002")["new_files"]


def test_done_does_not_add_what_the_agent_s_own_run_of_the_tests_left(project):
    project.build("F001")
    project.append("checks/F001.sh", "echo ran >out.log\n")
    project.write("out.log", "ran\n")
    for _ in range(2):
        assert "out.log was written while the tests ran" in project.harness("done", "F001", code=1).text
    (project.path / "out.log").unlink()
    assert project.json("done", "F001")["green"] and "out.log" not in tracked(project)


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
