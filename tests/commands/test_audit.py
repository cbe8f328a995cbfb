import json

import pytest

from tests.project import CONFIG, LIST, LOG


def rows(findings):
    return [
        (finding["commit"], finding["code"], finding["features"], finding["settled"]) for finding in findings
    ]


@pytest.fixture
def tampered(project):
    project.edit_list(lambda features: features[1].update(description="Easier"))
    project.flip("F001", "F002", "F003")
    project.bad = project.commit_ungated("All done")
    return project


@pytest.mark.parametrize("options", [(), ("--bare",), ("--depth", "2")])
def test_a_clone_names_the_commit_and_the_features(tampered, tmp_path, options):
    report = tampered.clone(tmp_path / "clone", *options).json("audit", code=1)
    found = rows(report["findings"])
    assert (tampered.bad, "list-changed", ["F002"], False) in found
    assert (tampered.bad, "many-features", ["F001", "F002", "F003"], False) in found
    assert report["version"] == 1 and report["commits"] == 2


@pytest.mark.parametrize("settle", [("revert",), ("plan", "commit", "--reason", "Fine", "--as-owner"), None])
def test_an_honest_commit_waits_until_it_is_settled(tampered, settle):
    assert "unsettled" in tampered.warnings() and not tampered.status()["complete"]
    tampered.write("app.txt", "two\n")
    assert tampered.bad[:10] in tampered.refused_commit("unsettled", "F001: honest")
    tampered.git("reset", "--hard")
    tampered.refused("unsettled", "harness", "verify")
    tampered.refused("unsettled", "harness", "plan", "add", "More")
    if settle:
        tampered.harness(*settle)
    else:
        tampered.git("revert", "--no-edit", "HEAD")
    assert tampered.passing() == []
    assert (tampered.features()[1]["description"] == "Easier") == (settle is not None and settle[0] == "plan")
    tampered.finish("F001")
    assert tampered.green() and all(finding["settled"] for finding in tampered.json("audit")["findings"])


@pytest.mark.parametrize(
    "back",
    [
        ("harness", "undo"),
        ("git", "revert", "--no-edit", "HEAD"),
        ("git", "-c", "core.hooksPath=/dev/null", "revert", "--no-edit", "HEAD"),
    ],
)
def test_undoing_the_revert_unsettles_it_again(tampered, back):
    tampered.harness("revert")
    tampered.run(*back)
    assert "unsettled" in tampered.warnings()
    tampered.harness("audit", code=1)


@pytest.mark.parametrize(
    ("code", "tamper"),
    [
        ("protected-file", lambda project: project.replace(CONFIG, "sh suite.sh", "true")),
        ("protected-file", lambda project: project.write(CONFIG, "test: [broken")),
        ("protected-file", lambda project: project.git("rm", "-q", CONFIG)),
        ("protected-file", lambda project: project.git("rm", "-q", LIST)),
        ("protected-file", lambda project: project.git("rm", "-qr", ".harness/evidence")),
        ("list-invalid", lambda project: project.write(LIST, "{")),
    ],
)
def test_each_lasting_fault_is_found_blocks_and_can_be_reverted(project, code, tamper):
    tamper(project)
    bad = project.commit_ungated("F001: tamper")
    assert (bad, code, False) in [(row[0], row[1], row[3]) for row in rows(project.findings())]
    assert "unsettled" in project.warnings()
    project.write("app.txt", "two\n")
    project.refused_commit("unsettled", "F001: honest")
    project.harness("revert")
    assert project.green()
    project.harness("audit")


def test_reopening_lands_but_launders_nothing(project):
    project.finish("F001")
    project.append(CONFIG, "allow_chores: true\n")
    project.commit_ungated("F002: loosen")
    project.harness("reopen", "F001", "--reason", "Broken")
    assert project.passing() == [] and not project.green() and "unsettled" in project.warnings()


def test_amending_the_evidence_out_of_a_checkpoint_ends_its_green(project):
    project.finish("F001")
    project.git("rm", "-q", ".harness/evidence/none.txt")
    project.git("-c", "core.hooksPath=/dev/null", "commit", "--amend", "--no-edit")
    assert not project.green() and "unsettled" in project.warnings()


def test_a_rewritten_log_is_found_in_a_long_run(project):
    project.finish("F001")
    project.replace(LOG, "Progress", "PROGRESS")
    bad = project.commit_ungated("F002: same size")
    project.harness("revert")
    project.finish("F002")
    assert (bad, "log-rewritten", [], True) in rows(project.findings())


@pytest.mark.slow
def test_an_honest_history_audits_clean(project):
    project.finish("F001")
    project.write("app.txt", "two\n")
    project.commit("Tidy\n\nFeature: none")
    project.harness("note", "decision", "Use text")
    project.harness("block", "F003", "--reason", "No key")
    project.harness("plan", "add", "Divide")
    project.harness("plan", "drop", "F004", "--reason", "Not needed", "--as-owner")
    project.git("switch", "-c", "side")
    project.finish("F002")
    project.git("switch", "main")
    project.harness("unblock", "--as-owner", "F003")
    project.git("merge", "side")
    before = project.head()
    project.finish("F003")
    project.harness("revert", "--to", before)
    project.harness("undo")
    project.harness("reopen", "F001", "--reason", "Not quite")
    project.harness("done", "F001")
    assert project.json("audit", "--retest")["findings"] == [] and project.status()["complete"]


def test_a_range_is_judged_alone(tampered):
    tampered.harness("revert")
    report = tampered.json("audit", "HEAD^..HEAD")
    assert (report["commits"], report["findings"]) == (1, [])
    tampered.harness("audit", "HEAD^", code=1)
    assert "no range" in tampered.harness("audit", "--", "--all", code=2).text


def test_without_init_only_the_list_is_judged(repo):
    def commit(*passes, text="One"):
        stories = [
            {"id": n, "title": text if n == 0 else "More", "passes": value} for n, value in enumerate(passes)
        ]
        repo.write("plans/prd.json", json.dumps({"userStories": stories}))
        repo.commit("Work")
        return repo.head()

    commit(True, False, False, False)
    commit(True, True, False, False)
    repo.write("plans/prd.json", b"\xff{")
    broken = repo.commit_ungated("Break")
    both = commit(True, True, True, True)
    reworded = commit(True, True, True, True, text="Less")
    repo.git("rm", "-q", "plans/prd.json")
    missing = repo.commit_ungated("Remove")
    repo.write("README.md", "Later\n")
    repo.commit("Later")
    report = repo.json("audit", "--list", "plans/prd.json", code=1)
    assert report["commits"] == 6
    assert rows(report["findings"]) == [
        (broken, "list-invalid", [], False),
        (both, "many-features", ["2", "3"], False),
        (reworded, "list-changed", ["0"], False),
        (missing, "list-invalid", [], False),
    ]
    assert "--list" in repo.harness("audit", code=2).text


def forge(project):
    """Commit with hooks off, under a trailer whose digest is right."""
    from harness.git.repo import Repo
    from harness.store.snapshot import Snapshot

    project.git("add", "-A")
    seal = Snapshot(Repo.open(str(project.path)), project.git("write-tree")).seal
    return project.commit_ungated(f"Forged\n\nFeature: F002\nHarness-Green: {seal}")


@pytest.mark.slow
def test_retest_catches_a_forged_trailer(project, tmp_path):
    project.write("init.sh", "#!/bin/sh\necho ready >made.local\n")
    project.write("checks/set-up.sh", "test -f made.local\n")
    project.run("./init.sh")
    project.configure(in_place=True)
    project.finish("F001")
    project.write("src/F001.txt", "broken\n")
    forged = forge(project)
    assert project.green()
    bare = project.clone(tmp_path / "bare", "--bare")
    found = rows(bare.findings("--retest"))
    assert (forged, "regression", ["F001"], False) in found and {row[0] for row in found} == {forged}


@pytest.mark.slow
def test_a_forged_flip_is_never_settled_by_a_later_green(project):
    project.flip("F002")
    forged = forge(project)
    project.finish("F001")
    assert (forged, "no-proof", ["F002"], False) in rows(project.findings())
    project.git("revert", "--no-edit", forged)
    assert (forged, "no-proof", ["F002"], True) in rows(project.findings())


@pytest.mark.slow
def test_the_number_of_git_processes_grows_only_with_merges(project, tmp_path):
    def processes():
        trace = tmp_path / "trace"
        trace.write_text("")
        project.harness("audit", env={"GIT_TRACE": str(trace)}, code=None)
        return trace.read_text().count("built-in: git")

    few = processes()
    project.finish("F001")
    project.harness("plan", "add", "More")
    for number in range(5):
        project.write("app.txt", f"{number}\n")
        project.commit_ungated("F003: more")
    assert processes() == few <= 5


def open_findings(project, *arguments):
    found = project.findings(*arguments)
    return [
        (one["code"], one["features"]) for one in found if not one["settled"] and one["code"] != "ungated"
    ]


@pytest.mark.slow
@pytest.mark.parametrize("then", ["nothing", "amend", "rebase"])
@pytest.mark.parametrize("second", ["F001", "F003"])
def test_a_git_revert_settles_only_its_own_commit(project, then, second):
    """A script makes commits that have one author, one second and one subject."""
    project.env["GIT_AUTHOR_DATE"] = "2026-01-01T10:00:00Z"
    start = project.head()
    for id, text in (("F001", "Do nothing"), (second, "Do less")):
        project.edit_list(lambda all, id=id, text=text: all[int(id[1:]) - 1].update(description=text))
        project.commit_ungated("F002: wip")
    del project.env["GIT_AUTHOR_DATE"]
    project.git("revert", "--no-edit", "HEAD")
    if then == "amend":
        project.write("more.txt", "more\n")
        project.commit_ungated("Revert it", "--amend")
    elif then == "rebase":
        project.git("rebase", "--force-rebase", start, env={"GIT_COMMITTER_DATE": "2030-01-01T10:00:00Z"})
    assert open_findings(project) == [("list-changed", ["F001"])]
    assert "unsettled" in project.warnings()


@pytest.mark.slow
def test_the_audit_knows_that_chores_are_forbidden(project):
    project.write("app.txt", "two\n")
    allowed = project.commit_ungated("Tidy", "--trailer", "Feature: none")
    project.configure(allow_chores=False)
    project.write("app.txt", "three\n")
    forbidden = project.commit_ungated("Tidy", "--trailer", "Feature: none")
    assert (
        [one["commit"] for one in project.findings() if one["code"] == "no-feature"]
        == [forbidden]
        != [allowed]
    )


@pytest.mark.slow
def test_the_audit_sees_an_assertion_that_was_weakened_with_hooks_off(calc):
    calc.append("tests/test_calc.py", "\n\ndef test_more():\n    assert calc.same(3) == 3\n")
    calc.harness("done", "F001")
    calc.append("calc.py", "# A comment\n")
    calc.commit("F002: start")
    start = calc.head()
    for options in (["--amend"], []):
        calc.git("reset", "--hard", start)
        calc.replace("tests/test_calc.py", "== 3", "== 2 + 1")
        calc.commit_ungated("F002: tidy", *options)
        assert open_findings(calc) == [("test-changed", ["F001"])]
    assert "fix: restore the assertion" in calc.harness("audit", code=1).text
    calc.commit_ungated("F002: tidy", "--amend", "--trailer", "Test-Change: it reads better")
    assert open_findings(calc) == []
    assert [(one["reason"], one["features"]) for one in calc.json("audit", code=1)["test_changes"]] == [
        ("it reads better", ["F001"])
    ]
    calc.replace("tests/test_calc.py", "== 2 + 1", "== 3")
    calc.commit("F002: put the assertion back")
    assert calc.green()
