import pytest

from tests.project import LOG


def without_log(files):
    return {path: data for path, data in files.items() if path != LOG}


def make_a_mess(project):
    for number in (1, 2):
        project.write("src/F001.txt", f"broken {number}\n")
        project.write(f"red-{number}.txt", "red\n")
        project.commit(f"Red {number}", "--no-verify")
    project.write("staged.txt", "staged\n")
    project.write("app.txt", "staged\n")
    project.git("add", "-A")
    project.write("app.txt", "unstaged\n")
    project.write("deep/untracked.txt", "untracked\n")
    project.write("secret.local", "ignored\n")
    (project.path / "red-1.txt").unlink()


def test_revert_reaches_the_green_tree_and_undo_restores_everything(project):
    green = project.finish("F001")
    good = project.files()
    make_a_mess(project)
    red, files, status, staged = (
        project.head(),
        project.files(),
        project.git("status", "-s"),
        project.git("diff", "--cached"),
    )
    ignored = (project.path / "secret.local").stat()

    result = project.json("revert", "--reason", "A dead end")
    assert without_log(project.files()) == {**without_log(good), "secret.local": b"ignored\n"}
    assert (project.path / "secret.local").stat().st_mtime_ns == ignored.st_mtime_ns
    assert project.green() and project.clean() and project.git("rev-parse", "HEAD^") == red
    assert (result["target"], len(result["abandoned"])) == (green, 2)
    entry = project.json("log")["entries"][0]
    assert (
        "A dead end" in entry["subject"] and "Red 2" in entry["body"] and entry["saved"] == result["rescue"]
    )
    assert project.read(LOG).startswith(files[LOG].decode())

    project.git("gc", "-q", "--prune=now")
    project.harness("undo")
    assert without_log(project.files()) == without_log(files)
    assert (project.git("status", "-s"), project.git("diff", "--cached")) == (status, staged)
    assert not project.green() and "no revert to undo" in project.harness("undo", code=1).text


def test_a_dry_run_changes_nothing(project):
    project.finish("F001")
    make_a_mess(project)
    before = project.state()
    assert "2 commits" in project.harness("revert", "--dry-run").stdout
    assert project.state() == before and project.git("for-each-ref", "refs/harness") == ""


def test_on_a_green_head_only_the_files_go_back(project):
    head = project.head()
    assert "nothing to revert" in project.harness("revert").stdout
    project.write("app.txt", "two\n")
    project.harness("revert", "--reason", "Wrong idea")
    assert project.head() == head and project.read("app.txt") == "one\n"
    assert "Wrong idea" in project.harness("status").stdout
    project.harness("undo")
    assert (
        project.read("app.txt") == "two\n"
        and "Wrong idea" not in project.harness("status").stdout.partition("Recent")[0]
    )


def test_notes_and_plan_changes_survive_and_the_result_is_tested(project):
    project.write("checks/base.sh", "false\n")
    project.commit("Red", "--no-verify")
    project.harness("note", "fact", "Committed note")
    project.harness("plan", "add", "Divide")
    project.configure(timeout=77)
    project.harness("note", "fact", "Waiting note")
    assert not project.green()
    runs = project.suite_runs()
    project.harness("revert")
    assert project.green() and project.clean() and project.suite_runs() == runs + 1
    assert project.features()[-1]["description"] == "Divide" and "77" in project.read(".harness/config.yaml")
    assert len(project.status()["facts"]) == 2
    project.harness("audit")


def test_it_stops_before_another_author_s_commit(project):
    green = project.head()
    project.write("app.txt", "theirs\n")
    project.commit_ungated("Theirs", "--author", "Other <other@example.invalid>")
    before = project.state()
    text = project.harness("revert", code=1).text
    assert "harness verify" in text and f"--to {green[:10]}" in text and project.state() == before
    project.harness("revert", "--to", green)
    assert project.read("app.txt") == "one\n"


def test_it_stops_before_work_that_was_green_before_a_rebase(project):
    project.git("switch", "-c", "side")
    project.finish("F002")
    project.git("switch", "main")
    project.finish("F001")
    project.git("rebase", "main", "side")
    assert "passed the gate before" in project.harness("revert", code=1).text


def test_with_no_checkpoint_it_goes_to_the_init_commit(folder):
    folder.harness("init")
    folder.write("scaffold.txt", "x")
    folder.commit("Scaffold\n\nFeature: none")
    assert "not tested" in folder.harness("revert").stdout
    assert not (folder.path / "scaffold.txt").exists() and not folder.green()


def test_it_refuses_in_the_middle_of_a_merge(project):
    project.git("switch", "-c", "side")
    project.finish("F002")
    project.git("switch", "main")
    project.git("merge", "--no-ff", "--no-commit", "side")
    assert "git merge --abort" in project.harness("revert", code=1).text


def test_undo_does_not_abandon_later_commits(project):
    project.write("app.txt", "two\n")
    saved = project.json("revert")["rescue"]
    project.finish("F001")
    assert saved in project.harness("undo", code=1).text


def test_a_revert_is_a_failed_attempt_only_of_the_feature_that_was_worked_on(project):
    def blamed(*options):
        project.harness("revert", *options)
        return project.json("log")["entries"][0]["feature"]

    project.write("app.txt", "chore\n")
    project.commit_ungated("Tidy", "--trailer", "Feature: none")
    assert blamed() is None
    project.write("app.txt", "third\n")
    project.commit_ungated("F003: begin")
    assert blamed() == "F003"
    project.write("app.txt", "gated chore\n")
    project.commit("Upgrade", "--trailer", "Feature: none")
    assert "`--to`" in project.harness("revert").text
    assert blamed("--to", "HEAD^") is None


@pytest.mark.slow
def test_on_a_green_wrong_path_it_offers_the_commit_where_the_feature_began(project):
    project.finish("F001")
    for step in ("two", "three"):
        project.write("app.txt", step)
        project.commit(f"F002: {step}")
        project.harness("note", "fact", f"Tried {step}")
        project.harness("commit", "-m", "Notes")
    said = project.harness("revert", "--reason", "It's a wrong path").stdout
    project.run("sh", "-c", said.partition("give them up too: `")[2].partition("`")[0])
    assert project.read("app.txt") == "one\n" and project.passing() == ["F001"] and project.green()
    assert "It's a wrong path" in project.harness("start", "F002").stdout
    assert "give them up" not in project.harness("revert").stdout


def test_a_hidden_edit_that_the_owner_allows_is_left_alone(project):
    project.configure(dirty_ok=["app.txt"])
    project.write("app.txt", "red\n")
    project.commit_ungated("Red")
    project.git("update-index", "--skip-worktree", "app.txt")
    project.write("app.txt", "my setting\n")
    project.harness("revert")
    assert project.read("app.txt") == "my setting\n" and project.git("show", "HEAD:app.txt") == "one"
