"""What the gate refuses, and what it lets through. `refused` also checks that nothing changed."""

import json

import pytest

from harness.process import is_alive
from tests.project import CONFIG, LIST, LOG, wait_for


def test_no_feature(project):
    project.write("app.txt", "two\n")
    project.refused_commit("no-feature", "Fix 2, see #1")


def test_an_unknown_feature_suggests_the_nearest(project):
    project.write("app.txt", "two\n")
    assert "did you mean F001" in project.refused_commit("unknown-feature", "Work\n\nFeature: F0O1")


def test_two_flips_also_by_amending_or_resetting(finished):
    finished.build("F002")
    finished.refused_commit("many-features", "Both", "--amend")
    finished.git("reset", "--soft", "HEAD^")
    assert "F001, F002" in finished.refused_commit("many-features", "Both")


@pytest.mark.parametrize("options", [(), ("--no-verify",)])
def test_list_changed(project, options):
    project.edit_list(lambda features: features[1].update(description="Easier"))
    project.refused_commit("list-changed", "F001: work\n\nPlan-Change: trust me", *options)


@pytest.mark.parametrize(
    ("old", "new", "place"),
    [
        ('"passes": false', '"passes": "true"', "feature F001"),
        ('"passes": false', '"passes": false, "passes": true', "'passes'"),
        ('"steps": [],', '"steps": [', "line 6"),
    ],
)
def test_list_invalid(project, old, new, place):
    project.replace(LIST, old, new)
    text = project.refused_commit("list-invalid", "F001: work")
    assert LIST in text and place in text


def test_reindenting_is_no_change(project):
    project.write(LIST, json.dumps(project.features(), sort_keys=True))
    project.commit("Compact\n\nFeature: none")
    assert project.green()


@pytest.mark.parametrize(
    "path",
    [LIST, LOG, CONFIG, ".harness/evidence/none.txt"],
)
def test_a_harness_file_deleted(project, path):
    project.git("rm", "-q", path)
    project.refused_commit("protected-file", "F001: tidy")


def test_the_gate_cannot_be_loosened_in_the_same_commit(project):
    project.write("checks/base.sh", "false\n")
    project.replace(CONFIG, "sh suite.sh", "exit 0")
    assert CONFIG in project.refused_commit("protected-file", "F001: work")


def test_evidence_is_not_written_by_hand(project):
    project.flip("F001")
    project.write(".harness/evidence/F001.txt", "# harness evidence 1: F001\ntest checks/base.sh::base\n")
    project.append(
        LOG, "[v1:0123456789ab] 2026-01-01T00:00:00Z commit F001: x\n[v1:0123456789ab]   evidence: F001\n"
    )
    project.refused_commit("protected-file", "Done")


@pytest.mark.parametrize("edit", [lambda lines: lines[:-1], lambda lines: ["Other\n", *lines[1:]]])
def test_log_rewritten(project, edit):
    project.write(LOG, "".join(edit(project.read(LOG).splitlines(keepends=True))))
    project.refused_commit("log-rewritten", "F001: work")


def test_cheap_rules_are_reported_together_and_run_no_test(project):
    project.edit_list(lambda features: features.pop())
    project.write(LOG, "")
    runs = project.suite_runs()
    text = project.refused_commit("list-changed", "Work")
    assert "[log-rewritten]" in text and "[no-feature]" in text and project.suite_runs() == runs


def test_failing_tests_are_named_with_a_bounded_tail_and_never_cached(project):
    project.write("checks/noisy.sh", "seq 1 50000; printf '\\033[31mthe end\\033[0m\\n'; false\n")
    text = project.refused_commit("tests-failed", "F001: work")
    assert "checks/noisy.sh::noisy" in text and "| the end" in text and len(text) < 2500
    with open(text.partition("full output: ")[2].splitlines()[0]) as output:
        assert len(output.readlines()) == 50001
    runs = project.suite_runs()
    project.refused_commit("tests-failed", "F001: work")
    assert project.suite_runs() == runs + 1


def test_the_tail_reaches_back_to_the_failure(project):
    project.write(
        "checks/noisy.sh", "seq 1 99; echo 'thread panicked at lib.rs'; echo 'left: 4'; seq 1 99; false\n"
    )
    assert "| left: 4\n" in project.refused_commit("tests-failed", "F001: work")


def test_a_missing_test_program(project):
    project.configure(test="no-such-runner")
    project.write("app.txt", "two\n")
    assert "could not start" in project.refused_commit("tests-failed", "F001: work")


def test_a_hung_test_ends_with_its_children(project):
    project.configure(timeout=1)
    project.write("checks/hang.sh", "(trap '' TERM; exec sleep 600) &\necho $! >~/child\nsleep 600\n")
    assert "timed out" in project.refused_commit("tests-failed", "F001: work")
    wait_for(lambda: not is_alive(int(project.noted("child"))))


@pytest.mark.parametrize("options", [("--no-verify",), ("-qn",)])
def test_a_flip_under_no_verify(project, options):
    project.build("F001")
    project.refused_commit("no-proof", "Done", *options)


def test_no_verify_cannot_change_what_passed_a_feature(finished):
    finished.write("src/F001.txt", "broken\n")
    finished.refused_commit("no-proof", "Done", "--amend", "--no-verify")


def test_no_verify_otherwise_lands_not_green(project):
    green = project.head()
    project.write("checks/base.sh", "false\n")
    project.commit("Anything", "--no-verify")
    status = project.status()
    assert (status["head"]["green"], status["last_green"]) == (False, green)
    assert project.warnings() == ["ungated", "not-green"]


def test_a_copied_green_trailer_does_not_survive(finished):
    finished.write("app.txt", "two\n")
    copied = finished.git("log", "-1", "--format=%(trailers:key=Harness-Green)").strip()
    finished.git("commit", "-a", "-C", "HEAD")
    assert copied not in finished.git("log", "-1", "--format=%B") and finished.green()


def test_half_a_feature_by_trailer_subject_or_start(project):
    for number, message in enumerate(["One\n\nFeature: F002", "feat(F003): two", "Three"]):
        project.harness("start", "F001")
        project.write("app.txt", f"{number}\n")
        project.commit(message)
    assert [entry["feature"] for entry in project.json("log", "-n", "3")["entries"]] == [
        "F001",
        "F003",
        "F002",
    ]
    assert project.green() and project.passing() == []


def test_a_chore_runs_the_tests_and_can_be_forbidden(project):
    project.write("app.txt", "two\n")
    runs = project.suite_runs()
    project.commit("Tidy", "-m", "Feature: none")
    assert project.json("log")["entries"][0]["kind"] == "chore" and project.suite_runs() == runs + 1
    project.configure(allow_chores=False)
    project.write("app.txt", "three\n")
    assert "allow_chores" in project.refused_commit("no-feature", "Tidy\n\nFeature: none")


def test_a_patch_commit_is_green_and_keeps_the_rest(project):
    lines = [f"{number}\n" for number in range(20)]
    project.write("app.txt", "".join(lines))
    project.commit("F001: lines")
    project.write("app.txt", "".join(["first\n", *lines, "last\n"]))
    project.git("add", "-p", input="y\nn\n")
    project.git("commit", "-m", "F001: the first part")
    assert project.green()
    assert "last" not in project.git("show", "HEAD:app.txt") and "+last" in project.git("diff")


def test_only_appending_to_the_log_needs_no_feature_and_no_run(project):
    runs = project.suite_runs()
    project.append(LOG, "Handing over.\n")
    project.commit("Hand over")
    project.append(LOG, "And more.\n")
    project.commit_ungated("With hooks off")
    assert project.green() and project.suite_runs() == runs and project.findings() == []


def test_dependencies_come_first(project):
    project.harness("plan", "edit", "F001", "--depends-on", "F002", "--reason", "Order", "--as-owner")
    project.build("F001")
    assert "waits for F002" in project.refused_commit("dependency", "Early")


@pytest.mark.slow
def test_a_scaffold_lands_and_the_first_runner_is_taken_up(folder):
    folder.harness("init", "--feature", "Greet")
    folder.write("greet.py", "def greet():\n    return 'hi'\n")
    folder.write("package.json", '{"scripts": {"test": "not-installed-yet"}}')
    folder.write("vitest.config.js", "export default {}\n")
    folder.commit("Scaffold\n\nFeature: none")
    folder.git("rm", "-q", "package.json")
    assert not folder.green() and "no-tests" in folder.warnings()
    folder.flip("F001")
    folder.refused_commit("no-tests", "Done")

    folder.write("test_greet.py", "from greet import greet\n\n\ndef test_it():\n    assert greet() == 'hi'\n")
    folder.commit("Done")
    folder.git("commit", "--amend", "-m", "Greet")
    assert "pytest" in folder.git("show", f"HEAD:{CONFIG}") and folder.clean()
    assert folder.status()["complete"] and folder.findings() == []
