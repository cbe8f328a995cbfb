"""Merge, rebase, cherry-pick, squash and `git revert` each end in a true state."""

import json

import pytest

from tests.commands.test_advice import offered
from tests.gate.conftest import built_once
from tests.project import CONFIG, LIST, LOG, Project

pytestmark = pytest.mark.slow

HOOKS_OFF = ("-c", "core.hooksPath=/dev/null")


@built_once("project")
def forked(project):
    """`side` has passed F002 and added a feature. So has `main`, with F001."""
    for branch, id in (("side", "F002"), ("main", "F001")):
        project.git("switch", "-C", branch, "main")
        project.finish(id)
        project.harness("plan", "add", f"From {branch}")
        project.harness("note", "fact", f"Learnt on {branch}\nin two lines")
        project.harness("commit", "-m", "Notes")


def assert_true_state(project):
    features = project.features()
    assert len({feature["id"] for feature in features}) == 5
    assert {"From side", "From main"} < {feature["description"] for feature in features}
    status = project.status()
    assert status["head"]["green"] and status["features"]["proven"] == 2 and project.clean()
    assert sorted(fact["text"] for fact in status["facts"]) == [
        f"Learnt on {b} in two lines" for b in ("main", "side")
    ]
    assert {"Build F001", "Build F002"} <= {
        entry["subject"] for entry in project.json("log", "--all")["entries"]
    }
    project.harness("audit")


def test_merge(forked):
    forked.git("merge", "side")
    assert_true_state(forked)
    assert forked.findings() == [] and len(forked.git("log", "-1", "--format=%P").split()) == 2
    forked.git("commit", "--amend", "-m", "Reworded merge")
    assert_true_state(forked)
    assert len(forked.json("log", "--kind", "merge")["entries"]) == 1


def test_merge_in_a_linked_worktree(forked, tmp_path):
    forked.git("worktree", "add", tmp_path / "linked", "side")
    linked = Project(tmp_path / "linked")
    linked.git("merge", "main")
    assert_true_state(linked)


def test_a_hosted_merge_needs_one_verify(forked):
    forked.git(*HOOKS_OFF, "merge", "side")
    assert not forked.green()
    forked.harness("verify")
    assert_true_state(forked)


def test_rebase(forked):
    forked.git("rebase", "main", "side")
    assert not forked.green() and forked.findings() == []
    forked.harness("verify")
    assert_true_state(forked)


def test_a_fixup_belongs_to_its_target_s_feature_and_squashes_into_it(project):
    start = project.head()
    project.finish("F001")
    project.git("commit", "--amend", "-m", "Add numbers")
    first = project.head()
    project.finish("F002")
    project.write("app.txt", "two\n")
    project.git("commit", "-a", "--fixup", first)
    assert project.json("log")["entries"][0]["feature"] == "F001"
    project.git("rebase", "-i", "--autosquash", start, env={"GIT_SEQUENCE_EDITOR": "true"})
    project.harness("verify")
    assert project.status()["features"]["proven"] == 2 and project.findings() == []


def test_cherry_picks_in_any_order(forked):
    for commit in ("side", "side^", "side^^"):
        forked.git("cherry-pick", "--keep-redundant-commits", commit)
    assert forked.findings() == []
    forked.harness("verify")
    assert_true_state(forked)


@pytest.mark.parametrize("hosted", [False, True])
def test_squash(forked, hosted):
    forked.git("switch", "side")
    forked.finish("F003")
    forked.git("switch", "main")
    forked.git("merge", "--squash", "side")
    if hosted:
        forked.commit_ungated("Side (#7)\n\n" + forked.git("log", "--format=* %B", "main..side"))
        forked.write("app.txt", "two\n")
        forked.commit("The next one\n\nFeature: none")
    else:
        forked.git("commit", "--no-edit")
    assert forked.green() and forked.status()["features"]["proven"] == 3 and forked.findings() == []


def test_a_squash_accounts_only_for_what_its_entries_name(forked):
    forked.git("merge", "--squash", "side")
    forked.flip("F003")
    forked.refused_commit("many-features", "Squash")
    forked.flip("F003", to=False)
    forked.edit_list(lambda features: features[2].update(description="Easier"))
    forked.refused_commit("list-changed", "Squash")


def test_a_commit_that_was_reset_is_judged_afresh(finished):
    finished.git("reset", "HEAD^")
    (finished.path / "checks/F001.sh").rename(finished.path / "checks/renamed.sh")
    assert "F001 passes (proven)" in finished.commit("Again").text
    assert [entry["subject"] for entry in finished.json("log", "--feature", "F001")["entries"]] == ["Again"]
    assert finished.clean() and finished.findings() == []


@pytest.mark.parametrize(
    ("code", "way"),
    [
        ("no-proof", ("cherry-pick", "-n", "side")),
        ("test-changed", ("merge", "--squash", "side")),
        ("test-changed", None),
    ],
)
def test_a_flip_that_arrives_with_its_entry_cannot_bring_an_emptied_test(quick, code, way):
    quick.git("switch", "-c", "side")
    quick.write("tests/test_new.py", "def test_new():\n    assert len('a') == 1\n")
    quick.harness("done", "F001")
    if way:
        quick.git("switch", "main")
        quick.git(*way)
    quick.write("tests/test_new.py", "def test_new():\n    pass\n")
    if way:
        quick.refused_commit(code, "Take it")
    else:
        quick.commit_ungated("As in a rebase", "--amend")
        quick.refused(code, "harness", "verify")


def test_an_entry_without_its_evidence_proves_nothing(finished):
    finished.git("reset", "--soft", "HEAD^")
    finished.git("rm", "-qf", ".harness/evidence/F001.txt", "checks/F001.sh")
    finished.refused_commit("no-proof", "Again")


@pytest.mark.parametrize(
    ("code", "tamper"),
    [
        ("no-proof", lambda project: project.flip("F003")),
        ("list-changed", lambda project: project.edit_list(lambda features: features.pop())),
        ("protected-file", lambda project: project.append(CONFIG, "allow_chores: true\n")),
        ("log-rewritten", lambda project: project.git("checkout", "HEAD", "--", LOG)),
    ],
)
def test_a_merge_brings_nothing_of_its_own(forked, code, tamper):
    forked.git("merge", "--no-commit", "side")
    tamper(forked)
    refusal = forked.refused_commit(code, "Merge")
    if code != "no-proof":
        forked.run("sh", "-c", offered(refusal.partition("\nfix: ")[2], ""))
        assert "merge, green" in forked.commit("Merge").text


def test_two_green_branches_that_are_red_together(project):
    project.git("switch", "-c", "side")
    project.write("checks/F002.sh", "grep -q one app.txt\n")
    project.harness("done", "F002")
    project.git("switch", "main")
    project.write("app.txt", "two\n")
    project.commit("F001: change")
    head = project.head()
    text = project.run("git", "merge", "side", code=1).text
    assert "refused [regression]" in text and "F002" in text and project.head() == head
    project.write("app.txt", "one, two\n")
    project.commit("Merge side")
    assert project.green() and project.findings() == []


def test_a_branch_with_unsettled_commits_does_not_merge(project):
    project.git("switch", "-c", "side")
    project.flip("F001", "F002")
    project.commit_ungated("All done")
    project.git("switch", "main")
    assert "refused [unsettled]" in project.run("git", "merge", "--no-ff", "side", code=1).text


def test_a_plan_change_on_a_branch_judges_the_merge(project):
    project.git("switch", "-c", "side")
    project.configure(ignore_tests=["checks/flaky.sh"])
    project.write("checks/flaky.sh", "false\n")
    project.commit("F002: flaky")
    project.git("switch", "main")
    project.finish("F001")
    project.git("merge", "side")
    assert project.green() and project.findings() == []


def test_adjacent_flips_merge_in_a_list_of_one_feature_a_line(project):
    def write(features):
        project.write(LIST, "[\n" + ",\n".join(map(json.dumps, features)) + "\n]\n")

    write(project.features())
    project.commit("Compact\n\nFeature: none")
    before = project.read(LIST)
    for branch, id in (("side", "F002"), ("main", "F001")):
        project.git("switch", "-C", branch, "main")
        project.harness("done", id, "--proof", "manual: seen")
    project.git("merge", "side")
    assert project.read(LIST) == before.replace("false", "true", 2)


def test_a_feature_reworded_on_one_side_and_passed_on_the_other_fails(project):
    project.git("switch", "-c", "side")
    project.finish("F001")
    project.git("switch", "main")
    project.harness(
        "plan", "edit", "F001", "--description", "Add fractions", "--reason", "More", "--as-owner"
    )
    project.git("merge", "side")
    assert project.passing() == [] and project.green() and project.findings() == []


def test_both_sides_rewording_a_feature_is_a_conflict_to_resolve(project):
    for branch in ("side", "main"):
        project.git("switch", "-C", branch, "main")
        project.harness(
            "plan", "edit", "F002", "--description", f"By {branch}", "--reason", "R", "--as-owner"
        )
    assert "both sides changed F002" in project.run("git", "merge", "side", code=1).text
    assert project.read(LIST).count("<<<<<<<") == 1
    project.git("checkout", "--theirs", LIST)
    project.commit("Merge")
    assert project.green() and project.findings() == []


def test_an_octopus(project):
    for id in ("F001", "F002"):
        project.git("switch", "-c", id, "main")
        project.finish(id)
    project.git("switch", "main")
    project.finish("F003")
    tree = project.head()
    for id in ("F001", "F002"):
        project.git(*HOOKS_OFF, "merge", id)
    octopus = project.git("commit-tree", "-m", "All", "-p", tree, "-p", "F001", "-p", "F002", "HEAD^{tree}")
    project.git("reset", "--hard", octopus)
    project.harness("verify")
    assert project.status()["complete"]


@pytest.mark.parametrize("how", [("--edit",), ("--no-commit",)])
def test_git_revert_keeps_the_log_and_gains_an_entry(project, how):
    first = project.finish("F001")
    project.finish("F002")
    for commit in (first, "HEAD^"):
        log = project.read(LOG)
        project.git("revert", *how, commit, env={"GIT_EDITOR": "true"})
        if "--no-commit" in how:
            project.git("commit", "--no-edit")
        assert project.read(LOG).startswith(log) and project.clean()
    assert len(project.json("log", "--kind", "git-revert")["entries"]) == 2
    assert project.passing() == [] and project.findings() == []
    project.harness("verify")
    assert project.green()


def test_git_revert_of_several_commits_and_of_a_plan_change(project):
    start = project.head()
    project.finish("F001")
    project.harness("plan", "add", "Divide")
    project.finish("F002")
    log = project.read(LOG)
    project.git("revert", "--no-edit", f"{start}..HEAD")
    assert project.read(LOG).startswith(log) and len(project.features()) == 3 and project.findings() == []
    project.harness("verify")


def test_several_reverts_in_one_commit_get_a_way_on(project):
    for id in ("F001", "F002"):
        project.finish(id)
    project.git("revert", "-n", "HEAD", "HEAD^")
    assert "without `-n`" in project.refused_commit("many-features", "Back out both")


@pytest.mark.parametrize("reverted", ["HEAD", "HEAD^"])
def test_a_git_revert_can_be_amended(project, reverted):
    project.harness("plan", "add", "Divide")
    project.finish("F001")
    project.git("revert", "--no-edit", reverted)
    project.write("app.txt", "two\n")
    project.commit("Back out, and more", "--amend")
    assert project.green() and project.findings() == []


def test_git_revert_of_a_merge(forked):
    forked.git("merge", "side")
    forked.git("revert", "--no-edit", "-m", "1", "HEAD")
    forked.harness("verify")
    assert forked.passing() == ["F001"] and forked.findings() == []


def test_a_message_that_only_claims_to_revert_is_no_way_round(project):
    commit = project.finish("F001")
    project.flip("F002")
    project.refused_commit("no-proof", f"Revert\n\nThis reverts commit {commit}.", "--no-verify")
