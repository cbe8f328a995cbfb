"""What the challenge says of a flip, and where that shows."""

import pytest

from tests.project import LIGHT, LIST
from tests.report.reading import page_of

CHORE = ("--trailer", "Feature: none")


def standing(project, id="F001"):
    feature = project.json("show", id)["feature"]
    return feature["proof"], feature["challenge"]


def lazy(project, id="F001"):
    project.build(id)
    project.write(f"checks/{id}.sh", "test -f app.txt\n")


def test_honest_work_is_proven_in_a_clone_too_and_the_files_are_left_alone(project, tmp_path):
    project.build("F001")
    project.git("add", "-A")
    times = {path: (project.path / path).stat().st_ctime_ns for path in ("src/F001.txt", "app.txt")}
    assert "F001 passes (proven), green" in project.commit("Build it").text
    assert times == {path: (project.path / path).stat().st_ctime_ns for path in times} and project.clean()
    clone = project.clone(tmp_path / "clone")
    assert standing(clone) == ("proven", "fails-without") and clone.status()["features"]["challenged"] == 1
    assert clone.json("audit", "HEAD^..HEAD", "--retest")["findings"] == []


def test_a_lazy_test_only_claims_and_a_later_real_one_proves(project):
    lazy(project)
    said = project.commit("Build it").text
    assert "F001 passes (claimed), green" in said and "  only claimed: " in said and "  to prove it, " in said
    assert standing(project) == ("claimed", "passes-without")
    assert "F001: its checks still pass" in project.harness("status").text
    assert "(its checks still pass with its work taken away)" in project.harness("list").text
    assert "passes-without" in page_of(project)["f1"].text
    project.write("checks/real.sh", "grep -q done src/F001.txt\n")
    assert "F001 is proven" in project.commit("F001: a real test").text
    assert standing(project) == ("proven", "fails-without")


@pytest.mark.slow
def test_a_sharper_assertion_is_challenged_again_and_another_edit_is_not(calc):
    test = "def test_add():\n    with pytest.raises(Exception):\n        calc.add(1, None)\n"
    calc.append("calc.py", "def add(a, b):\n    return a + b\n")
    calc.write("tests/test_add.py", "import calc, pytest\n\n" + test)
    calc.harness("done", "F001")
    assert standing(calc) == ("claimed", "passes-without")
    calc.append("tests/test_add.py", "# A remark.\n")
    assert "claimed" not in calc.commit("Tidy", *CHORE).text
    calc.append("tests/test_add.py", "    assert calc.same(2) == 2\n")
    assert "F001 is claimed" in calc.commit("F001: check more").text
    calc.replace("tests/test_add.py", "(Exception)", "(TypeError)")
    assert "F001 is proven" in calc.commit("Narrow it", *CHORE).text
    assert standing(calc) == ("proven", "fails-without") and calc.findings() == []
    assert "F001 fails-without" in calc.read("claude-progress.txt")


def test_what_only_supports_tests_is_no_work(project):
    project.append("suite.sh", "# marker\n")
    project.write("checks/F001.sh", "grep -q marker suite.sh\n")
    project.harness("done", "F001")
    assert standing(project) == ("claimed", "no-work")


@pytest.mark.parametrize(
    ("option", "expected"),
    [
        (("--verify", "sh check.sh"), ("claimed", "passes-without")),
        (("--verify", "grep -q done made.txt"), ("proven", "fails-without")),
        (("--output", "made.txt"), ("proven", "fails-without")),
    ],
)
def test_verify_and_outputs_are_checks_and_a_script_of_theirs_is_no_work(project, option, expected):
    (id,) = project.json("plan", "add", "More", *option)["features"]
    project.write("made.txt", "done\n")
    project.write("check.sh", "true\n")
    project.harness("done", id)
    assert standing(project, id) == expected


@pytest.mark.slow
def test_work_in_earlier_commits_counts_until_the_feature_is_reopened(project):
    project.append("app.txt", "first\n")
    project.commit_ungated("F001: begin")
    project.append("app.txt", "other\n")
    project.commit("F002: beside it")
    project.write("checks/F001.sh", "grep -q first app.txt\n")
    project.harness("done", "F001")
    assert standing(project) == ("proven", "fails-without")
    project.write("checks/F002.sh", "grep -q first app.txt\n")
    project.harness("done", "F002")
    assert standing(project, "F002") == ("claimed", "passes-without")
    project.harness("plan", "edit", "F001", "--description", "More", "--reason", "Wider", "--as-owner")
    assert standing(project) == (None, None)
    project.harness("done", "F001")
    assert standing(project) == ("claimed", "no-work")


def test_work_is_followed_into_a_file_that_another_commit_has_renamed(project):
    project.write("app.txt", "one\ntwo\nthree\nfour\n")
    project.commit("Grow", *CHORE)
    project.append("app.txt", "first\n")
    project.commit("F001: begin")
    project.git("mv", "app.txt", "moved.txt")
    project.commit("Move it", *CHORE)
    project.write("checks/F001.sh", "grep -q first moved.txt\n")
    project.harness("done", "F001")
    assert standing(project) == ("proven", "fails-without")


@pytest.mark.slow
def test_a_feature_whose_id_is_a_number_has_its_earlier_work_found(repo):
    for path, text in LIGHT.items():
        repo.write(path, text)
    repo.write(LIST, '[{"id": 1, "description": "One", "passes": false}]')
    repo.harness("init", "--test", "sh suite.sh")
    repo.git("add", "-A")
    repo.commit("Start", *CHORE)
    repo.write("made.txt", "done\n")
    repo.commit("Begin", "--trailer", "Feature: 1")
    repo.write("checks/one.sh", "grep -q done made.txt\n")
    repo.harness("done", "1")
    assert standing(repo, "1") == ("proven", "fails-without")


def test_work_that_cannot_be_backed_out_is_only_changed(project):
    project.write("app.txt", "first\n")
    project.commit("F001: begin")
    project.write("app.txt", "first and second\n")
    project.commit("F002: the same line")
    project.write("checks/F001.sh", "grep -q first app.txt\n")
    project.harness("done", "F001")
    project.write("checks/F002.sh", "grep -q . app.txt\n")
    project.harness("done", "F002")
    assert standing(project) == ("proven", "fails-without")
    assert standing(project, "F002") == ("claimed", "passes-without")


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ([("git", "revert", "--no-edit", "HEAD")], "no-work"),
        ([("harness", "revert", "--to", "HEAD^")], "no-work"),
        ([("git", "revert", "--no-edit", "HEAD")] * 2, "fails-without"),
        ([("harness", "revert", "--to", "HEAD^"), ("harness", "undo")], "fails-without"),
    ],
)
def test_a_reverted_commit_is_no_work_even_if_another_brings_the_same(project, steps, expected):
    project.write("made.txt", "done\n")
    project.commit("F001: try")
    for step in steps:
        project.run(*step)
    project.write("made.txt", "done\n")
    project.append("app.txt", "more\n")
    project.commit("F002: build it")
    project.write("checks/F001.sh", "grep -q done made.txt\n")
    project.harness("done", "F001")
    assert standing(project)[1] == expected


def test_work_that_is_squashed_with_other_work_cannot_be_challenged(project):
    project.git("switch", "-c", "side")
    project.finish("F001")
    project.finish("F002")
    project.git("switch", "main")
    project.git("merge", "--squash", "side")
    project.git("commit", "--no-edit")
    assert standing(project) == ("proven", "fails-without")
    assert project.json("challenge", "F001")["features"][0]["challenge"] == "cannot-run"


@pytest.mark.slow
def test_a_hang_without_the_work_is_a_failure(project, monkeypatch):
    monkeypatch.setattr("harness.proof.checks._LEAST_SECONDS", 0.5)
    project.build("F001")
    project.write("checks/F001.sh", "grep -q done src/F001.txt || sleep 30\n")
    project.harness("done", "F001")
    assert standing(project) == ("proven", "fails-without")


def test_switched_off_it_leaves_a_feature_claimed_until_asked(project):
    project.configure(challenge=False)
    lazy(project)
    project.commit("Build it")
    assert standing(project) == ("claimed", None) and "switched off" in project.harness("list").text
    assert "F001 is claimed" in project.harness("challenge", "F001").text
    assert standing(project) == ("claimed", "passes-without") and project.green() and project.findings() == []
    assert project.json("challenge", "F001")["commit"] is None
    assert project.json("challenge", "F002", code=1)["error"]["code"] == "not-passing"
    project.harness("challenge", code=2)


def test_require_proof_refuses_a_claim_unless_the_owner_makes_it(project):
    project.configure(require_proof=True)
    lazy(project)
    assert "(passes-without)" in project.refused_commit("no-proof", "Build it")
    project.harness("done", "F001", "--as-owner")
    project.git("commit", "--amend", "-m", "Build it, as the owner allows")
    assert standing(project) == ("claimed", "passes-without") and project.findings() == []


def test_a_flip_with_hooks_off_is_challenged_by_the_next_gated_commit(project):
    project.write("checks/F001.sh", "test -f app.txt\n")
    project.commit("F001: a test")
    project.write("src/F001.txt", "done\n")
    project.flip("F001")
    project.commit_ungated("Finished")
    project.harness("verify")
    assert standing(project) == ("claimed", "passes-without")


def test_a_retest_finds_a_stored_result_that_is_untrue(project):
    project.build("F001")
    project.write("checks/F001.sh", 'grep -q done src/F001.txt || test -n "$LENIENT"\n')
    project.commit("Build it")
    assert standing(project) == ("proven", "fails-without")
    found = project.json("audit", "HEAD^..HEAD", "--retest", env={"LENIENT": "1"}, code=1)["findings"]
    assert [(one["code"], one["features"]) for one in found] == [("no-proof", ["F001"])]


def test_a_flip_names_the_functions_that_its_tests_do_not_run_until_one_does(project):
    project.write("calc.py", "def add(a, b):\n    return a + b\ndef warn():\n    pass\n    return 0\n")
    project.write("checks/F001.sh", "python -Sc 'import calc; assert calc.add(1, 2) == 3'\n")
    assert "calc.py:3: no test of the feature runs `warn`" in project.harness("done", "F001").text
    assert "proof not-run 3 warn calc.py\n" in project.read(".harness/evidence/F001.txt")
    assert standing(project) == ("proven", "fails-without") and project.findings() == []
    project.write("checks/warn.sh", "python -Sc 'import calc; calc.warn()'\n")
    project.commit("F001: test the rest")
    project.harness("challenge", "F001")
    assert "not-run" not in project.read(".harness/evidence/F001.txt")
