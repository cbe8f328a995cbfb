import json
import os

import pytest

from tests.project import CALC, CONFIG, LIST, LOG, Project

OWN = {
    LIST,
    LOG,
    "init.sh",
    CONFIG,
    ".harness/goals.yaml",
    ".harness/rules.md",
    ".harness/knowledge.md",
    "AGENTS.md",
    ".gitattributes",
}


def committed(project):
    return set(project.git("-c", "core.quotePath=false", "show", "--name-only", "--format=").splitlines())


def test_in_an_empty_folder(folder):
    text = folder.harness("init").stdout
    assert committed(folder) == OWN | {".gitignore"} and folder.clean()
    assert os.access(folder.path / "init.sh", os.X_OK) and "plan add" in text
    assert [feature["passes"] for feature in folder.features()] == [False]
    assert 'test: ""' in folder.read(CONFIG) and folder.status()["last_green"] is None
    folder.run("./init.sh")
    folder.harness("doctor")


def test_a_second_run_changes_nothing(project):
    before = project.state()
    project.harness("init", "--feature", "Another")
    assert project.state() == before


def test_on_an_unborn_branch_with_staged_work(folder):
    folder.git("init")
    folder.write("mine.txt", "mine\n")
    folder.git("add", "mine.txt")
    folder.harness("init", "--feature", "One")
    assert committed(folder) == OWN and folder.git("status", "--porcelain") == "A  mine.txt"


def test_in_a_dirty_repository_it_commits_nothing_of_the_user_s(repo):
    repo.write("AGENTS.md", "Committed\n")
    repo.commit("Agents")
    repo.write("AGENTS.md", "Committed\nStaged\n")
    repo.git("add", "AGENTS.md")
    repo.append("AGENTS.md", "Unstaged\n")
    repo.write(".gitattributes", "*.png binary")
    repo.write("README.md", "Edited\n")
    repo.write("new.txt", "Untracked\n")
    repo.harness("init", "--feature", "One", "--test", "test -f README.md")
    assert committed(repo) == OWN and repo.green()
    patch = repo.git("show")
    assert not any(word in patch for word in ("Staged", "Unstaged", "*.png", "Edited"))
    assert repo.git("diff", "--cached", "-U0").endswith("\n+Staged") and "+Unstaged" in repo.git("diff")
    assert repo.read(".gitattributes").startswith("*.png binary\n") and "merge=union" in repo.read(
        ".gitattributes"
    )


@pytest.mark.slow
def test_a_real_pytest_project_in_a_path_with_spaces_and_japanese(tmp_path):
    project = Project(tmp_path / "my 日本語 project")
    project.git("init")
    for path, text in CALC.items():
        project.write(path, text)
    project.commit("Start")
    project.harness("init", "--feature", "足し算", cwd="tests")
    assert project.green() and project.clean()
    project.write("tests/test_足す.py", "def test_足す():\n    assert sum([1, 2]) == 3\n")
    project.harness("done")
    assert project.json("show", "F001")["evidence"]["tests"] == ["tests/test_足す.py::test_足す"]


def test_a_document_that_a_later_test_reads_is_tested(project):
    project.write("checks/doc.sh", "grep -q add README.md\n")
    project.write("README.md", "Use add.\n")
    project.commit("F001: test the document")
    project.write("README.md", "A calculator.\n")
    assert "checks/doc.sh" in project.refused_commit("tests-failed", "F001: tidy")


def test_an_existing_list_log_and_script_are_adopted_byte_for_byte(repo):
    theirs = {
        LIST: (
            b'\xef\xbb\xbf{"total": 2, "features": [\r\n\t{"description": "A", "passes":'
            b' true},\r\n\t{"description": "B", "passes" :  false}]}'
        ),
        LOG: b"Session 1: caf\xe9\r\nNo newline at the end",
        "init.sh": b"#!/bin/sh\necho mine\n",
    }
    for path, data in theirs.items():
        repo.write(path, data)
    repo.harness("init", "--test", "test -f README.md")
    files = repo.files()
    assert (files[LIST], files["init.sh"]) == (theirs[LIST], theirs["init.sh"]) and files[LOG].startswith(
        theirs[LOG] + b"\n"
    )
    status = repo.status()
    assert (status["features"]["claimed"], status["next"]["id"]) == (1, "2")
    assert "No newline at the end" in repo.harness("status").stdout
    repo.harness("done", "2")
    assert repo.files()[LIST] == theirs[LIST].replace(b"false", b"true") and repo.clean()


def test_a_list_that_must_be_converted_is_saved_first(repo):
    original = '[{"description": "Caf\xe9 \u2014 open, na\xefve", "passes": false}]'.encode("cp1252")
    repo.write(LIST, original)
    text = repo.harness("init").stdout
    assert repo.features()[0]["description"] == "Café — open, naïve"
    place = text.partition("`git show ")[2].partition("`")[0]
    repo.write(".git/original", original)
    assert repo.git("rev-parse", place) == repo.git("hash-object", ".git/original")


@pytest.mark.parametrize(("options", "passing"), [((), []), (("--keep-status",), ["F001"])])
def test_from_a_file(repo, tmp_path, options, passing):
    (tmp_path / "plan.json").write_text(
        json.dumps([{"description": "A", "passes": True}, {"description": "B", "passes": False}])
    )
    said = repo.harness("init", "--from", tmp_path / "plan.json", "--feature", "C", *options).stdout
    assert ("1 feature came as passing, and will count as claimed." in said) == bool(passing)
    assert [feature["id"] for feature in repo.features()] == [
        "F001",
        "F002",
        "F003",
    ] and repo.passing() == passing


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ('[{"description": "A",', "line 1"),
        ('[{"id": 1, "description": "A", "depends_on": [1], "passes": false}]', "depend"),
    ],
)
def test_a_bad_plan_writes_nothing(folder, tmp_path, text, told):
    (tmp_path / "plan.json").write_text(text)
    result = folder.harness("init", "--from", tmp_path / "plan.json", code=1)
    assert "plan.json" in result.text and told in result.text and "\nfix: " in result.text
    assert list(folder.path.iterdir()) == []


def test_without_an_identity_it_says_how_to_set_one_and_writes_nothing(folder):
    env = {
        "GIT_CONFIG_GLOBAL": os.devnull,
        "GIT_CONFIG_COUNT": "1",
        "GIT_CONFIG_KEY_0": "user.useConfigOnly",
        "GIT_CONFIG_VALUE_0": "true",
    }
    assert "user.name" in folder.harness("init", env=env, code=3).text
    assert list(folder.path.iterdir()) == []


def test_a_linked_agents_file_is_edited_where_it_lies(repo):
    repo.write("CLAUDE.md", "Mine\n")
    (repo.path / "AGENTS.md").symlink_to("CLAUDE.md")
    repo.commit("Link")
    repo.harness("init")
    assert (
        (repo.path / "AGENTS.md").is_symlink() and "harness status" in repo.read("CLAUDE.md") and repo.clean()
    )


@pytest.mark.parametrize("rules", [".gitignore", ".git/info/exclude", "~/.config/git/ignore"])
def test_an_ignored_file_gets_our_lines_and_is_never_added(repo, rules):
    private = {"AGENTS.md", "CLAUDE.md", ".claude/settings.json"}
    repo.write(os.path.expanduser(rules), "AGENTS.md\nCLAUDE.md\n.claude/\n")
    repo.commit("Ignore", "--allow-empty")
    repo.write("AGENTS.md", "My own notes\n")
    assert "Git ignores AGENTS.md" in repo.harness("init", "--agent", "claude").text
    assert committed(repo) == OWN - private and repo.clean()
    assert repo.git("ls-files", "--cached", "--ignored", "--exclude-standard") == ""
    assert private <= set(repo.files())
    assert repo.read("AGENTS.md").startswith("My own notes\n") and "harness status" in repo.read("AGENTS.md")


def test_the_ignored_target_of_a_link_is_not_added_but_a_tracked_file_is_edited(repo):
    repo.write(".gitattributes", "*.png binary\n")
    (repo.path / "AGENTS.md").symlink_to("mine.md")
    repo.commit("Link")
    repo.write(".git/info/exclude", "mine.md\n.gitattributes\n")
    repo.write("mine.md", "My own notes\n")
    repo.harness("init")
    assert committed(repo) == OWN - {"AGENTS.md"} and repo.clean()


@pytest.mark.parametrize(("rule", "named"), [("*.txt", LOG), (".harness/", CONFIG), ("mine.sh", "mine.sh")])
def test_an_ignored_file_that_may_be_private_stops_it_before_any_write(repo, rule, named):
    repo.write(".gitignore", rule)
    repo.write(named, "test: 'true'\n")
    repo.write("mine.sh", "export TOKEN=private\n")
    (repo.path / "init.sh").symlink_to("mine.sh")
    before = repo.state()
    text = repo.harness("init", code=1).text
    assert "[ignored-file]" in text and f"git check-ignore -v {named}" in text
    assert repo.state() == before and not (repo.path / ".git/harness-hooks").exists()


@pytest.mark.parametrize("rules", [".*", "*.txt\r\n*.json\r\n*.sh\r\n*.yaml"])
def test_its_own_new_files_get_exceptions_from_a_broad_rule(repo, rules):
    repo.write(".gitignore", rules)
    repo.git("add", "--force", ".gitignore")
    repo.commit("Ignore")
    repo.write(".private.txt", "mine\n")
    assert "!/.harness/" in repo.harness("init").text
    assert committed(repo) == OWN | {".gitignore"} and repo.clean()
    assert set(repo.git("ls-files", "--cached", "--ignored", "--exclude-standard").split()) <= {".gitignore"}


def test_a_folder_that_ignores_the_list_does_not_become_a_repository(folder):
    folder.write(".gitignore", "*.json\n")
    folder.write(LIST, '[{"id": "A", "description": "Mine", "passes": false}]')
    assert "[ignored-file]" in folder.harness("init", code=1).text
    assert sorted(os.listdir(folder.path)) == [".gitignore", LIST]
    folder.append(".gitignore", f"!{LIST}\n")
    folder.harness("init")


def test_it_adds_few_lines_and_keeps_them_out_of_archives(repo):
    repo.write("requirements.txt", "pytest\n")
    repo.commit("Python")
    repo.harness("init", "--feature", "One", "--test", "test -f README.md")
    assert (
        sum(int(line.split()[0]) for line in repo.git("show", "--numstat", "--format=").splitlines()) <= 100
    )
    archived = repo.run("sh", "-c", "git archive HEAD | tar -t").stdout.split()
    assert set(archived) & OWN == {"AGENTS.md", ".gitattributes"}
    assert repo.git("check-attr", "linguist-generated", ".harness/evidence/F001.txt").endswith(": set")


def test_a_second_run_brings_an_unedited_script_up_to_date(project):
    project.write("package.json", "{}")
    assert "Wrote init.sh anew" in project.harness("init").stdout
    assert project.read(".gitignore").endswith("\nnode_modules/\n")
    assert "npm install" in project.read("init.sh") and os.access(project.path / "init.sh", os.X_OK)


def test_a_plan_at_the_top_is_pointed_out_with_a_command_that_works(repo):
    repo.write("prd.json", '{"userStories": [{"id": "US-1", "title": "Log in", "passes": false}]}')
    repo.write("notes/a.txt", "")
    repo.commit("Plan")
    command = repo.harness("init", cwd="notes").stdout.partition("looks like a plan: `")[2].partition("`")[0]
    repo.run(*command.split(), cwd="notes")
    assert repo.features()[-1]["description"] == "Log in"
