"""An honest commit, in each form that Git offers, lands green with its entry and a clean tree."""

import shutil

import pytest

from harness import files
from tests.project import LOG, Project


def entries(project, kind="commit"):
    return project.json("log", "--kind", kind)["entries"]


def assert_landed(project, subject, feature="F001"):
    assert project.green() and project.clean()
    assert [(entry["subject"], entry["feature"]) for entry in entries(project)] == [(subject, feature)]
    assert subject in project.git("show", "--format=", "HEAD", "--", LOG)
    trailers = project.git("log", "-1", "--format=%(trailers:only,unfold)").splitlines()
    assert f"Feature: {feature}" in trailers
    assert sum(line.startswith("Harness-Green: ") for line in trailers) == 1


def test_message_option(project):
    project.build("F001")
    result = project.commit("Add numbers\n\nWith a body.")
    assert_landed(project, "Add numbers")
    assert f"committed {project.head()[:7]}" in result.text
    entry = entries(project)[0]
    assert (entry["body"], entry["result"], entry["passes"]) == ("With a body.", "green", ["F001"])
    assert entry["tests"] == "2 passed, 0 failed, 0 skipped"
    assert project.json("show", "F001")["evidence"]["tests"] == ["checks/F001.sh::F001"]


@pytest.mark.parametrize("comment", ["#", ";"])
def test_editor_with_comments_and_a_verbose_diff(project, comment):
    project.build("F001")
    project.git("add", "-A")
    editor = """f() { { echo 'From the editor'; cat "$1"; } >"$1.new" && mv "$1.new" "$1"; }; f"""
    project.git("-c", f"core.commentChar={comment}", "commit", "-v", env={"GIT_EDITOR": editor})
    assert_landed(project, "From the editor")
    assert entries(project)[0]["body"] == ""


def test_an_empty_message_still_aborts(project):
    project.build("F001")
    project.git("add", "-A")
    head = project.head()
    assert "empty commit message" in project.run("git", "commit", env={"GIT_EDITOR": "true"}, code=1).text
    assert project.head() == head


def test_all_option(project):
    project.write("app.txt", "two\n")
    project.git("commit", "-am", "F001: half")
    assert_landed(project, "F001: half")


def test_path_commits_only_that_path(project):
    project.write("app.txt", "two\n")
    project.git("commit", "-m", "feat(F001): half", "app.txt")
    assert_landed(project, "feat(F001): half", "F001")

    project.write("app.txt", "three\n")
    project.write("other.txt", "staged\n")
    project.git("add", "other.txt")
    project.git("commit", "-m", "[F001] more", "app.txt")
    assert project.git("status", "--porcelain") == "A  other.txt"
    assert project.green()


def test_from_a_subfolder(project):
    project.build("F001")
    project.git("add", "-A")
    project.git("commit", "-m", "Below", cwd="checks")
    assert_landed(project, "Below")


def test_in_a_linked_worktree(project, tmp_path):
    before = project.state()
    project.git("worktree", "add", "-b", "side", tmp_path / "side")
    side = Project(tmp_path / "side")
    side.finish("F001")
    assert_landed(side, "Build F001")
    assert project.state() == before


def test_a_retry_after_a_refusal_leaves_one_entry(project):
    project.build("F001")
    project.write("src/F001.txt", "not yet\n")
    project.refused_commit("tests-failed", "Try")
    project.write("src/F001.txt", "done\n")
    project.commit("Try")
    assert_landed(project, "Try")


def test_an_amend_replaces_its_entry_and_evidence(project):
    parent = project.head()
    project.finish("F001")
    (project.path / "checks/F001.sh").rename(project.path / "checks/renamed.sh")
    project.commit("Better", "--amend")
    assert_landed(project, "Better")
    assert project.git("rev-parse", "HEAD^") == parent
    assert project.json("show", "F001")["evidence"]["tests"] == ["checks/renamed.sh::renamed"]
    assert project.findings() == []


def test_rewording_runs_no_test_and_keeps_the_feature(project):
    project.write("app.txt", "two\n")
    project.commit("Half", "--trailer", "Feature: F002")
    runs = project.suite_runs()
    project.git("commit", "--amend", "-m", "Reworded")
    project.git("commit", "--amend", "--no-edit")
    assert_landed(project, "Reworded", "F002")
    assert project.suite_runs() == runs


@pytest.mark.parametrize(
    "command", [("plan", "add", "Divide"), ("block", "F002", "--reason", "No key"), None]
)
def test_the_harness_s_own_commits_can_be_reworded_but_not_stretched(project, command):
    if command:
        project.harness(*command)
    log = project.read(LOG)
    project.git("commit", "--amend", "-m", "In my words")
    assert project.green() and project.read(LOG) == log and project.findings() == []
    project.edit_list(lambda features: features[-1].update(description="Easier"))
    project.refused_commit("list-changed", "F001: stretch", "--amend")


def test_an_amend_behind_a_shell_that_hides_it_is_still_judged(project):
    """post-commit sees the real parent. Here the hooks are told of no Git process at all."""
    gate = project.path / ".git/harness-hooks/gate"
    gate.write_text(gate.read_text().replace('[ "$pid" -gt 1 ] || pid=0', "pid=0"))
    first = project.finish("F001")
    project.build("F002")
    result = project.commit("Two at once", "--amend")
    assert "refused [many-features]" in result.text and "taken back" in result.text
    assert project.head() == first and "F002.sh" in project.git("diff", "--cached", "--name-only")


def test_author_dates_and_encoding_are_kept(project):
    project.build("F001")
    project.git("add", "-A")
    project.write(".git/message", "Caf\xe9\n".encode("latin-1"))
    author = ("--author", "Other <other@example.invalid>", "--date", "2001-02-03T04:05:06+09:00")
    env = {"GIT_COMMITTER_DATE": "2002-02-03T04:05:06-05:00"}
    project.git("-c", "i18n.commitEncoding=ISO-8859-1", "commit", "-F", ".git/message", *author, env=env)
    told = project.git("log", "-1", "--format=%an|%aI|%cI|%e|%s")
    assert told == "Other|2001-02-03T04:05:06+09:00|2002-02-03T04:05:06-05:00|ISO-8859-1|Café"
    assert_landed(project, "Café")


@pytest.mark.skipif(not shutil.which("ssh-keygen"), reason="needs ssh-keygen")
def test_a_one_off_signature_is_made_again_with_the_same_key(project, tmp_path):
    key = tmp_path / "key"
    project.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key)
    (tmp_path / "signers").write_text("tester@example.invalid " + key.with_suffix(".pub").read_text())
    project.git("config", "gpg.format", "ssh")
    project.git("config", "gpg.ssh.allowedSignersFile", tmp_path / "signers")
    project.build("F001")
    project.commit("Signed", f"-S{key}")
    assert_landed(project, "Signed")
    assert project.git("log", "-1", "--format=%G?") == "G"


def test_unstaged_free_text_in_the_log_stays_and_the_next_commit_keeps_the_entry(project):
    project.build("F001")
    project.git("add", "-A")
    project.append(LOG, "A thought, by hand.\n")
    project.git("commit", "-m", "First")
    assert project.green() and project.git("status", "--porcelain") == f" M {LOG}"
    project.git("commit", "-am", "Only the log")
    committed = project.git("show", f"HEAD:{LOG}")
    assert "A thought, by hand." in committed and "First" in committed and project.green()


def test_a_message_that_git_cleans_further_does_not_cost_a_second_run(project):
    project.build("F001")
    runs = project.suite_runs()
    project.git("add", "-A")
    project.git("commit", "--cleanup=strip", "-m", "Subject", "-m", "# stripped by Git", "--signoff")
    assert_landed(project, "Subject")
    assert project.suite_runs() == runs + 1
    assert "stripped" not in project.read(LOG)


def test_a_receipt_from_before_an_upgrade_is_stamped(project):
    (project.path / ".git/hooks/post-commit").chmod(0o644)
    project.build("F001")
    project.commit("Cut short")
    (receipt,) = map(str, project.path.glob(".git/harness/receipt-*"))
    files.save(receipt, files.load(receipt) | {"runs": {}})
    project.status()
    assert_landed(project, "Cut short")


def test_a_branch_without_the_harness_is_left_alone(project):
    project.git("switch", "-c", "old", "HEAD^")
    project.write("app.txt", "free\n")
    project.commit("Anything")
    assert project.git("log", "-1", "--format=%B") == "Anything"
