"""Tests that are renamed, moved or put in doubt, through the real gate."""

import pytest

from tests.gate.conftest import ADD, TEST_ADD, TESTS

CHORE = "Tidy\n\nFeature: none"


def finish(project, test):
    project.append("calc.py", ADD)
    project.append(TESTS, test)
    project.harness("done", "F001")
    return project


def recorded(project, id):
    return [test.partition("::")[2] for test in project.json("show", id)["evidence"]["tests"]]


def altered(project):
    return project.json("log")["entries"][0].get("altered", [])


@pytest.mark.slow
def test_a_test_moved_in_a_flip_keeps_its_owner_and_proves_nothing_new(added):
    added.git("mv", TESTS, "tests/test_moved.py")
    added.replace("tests/test_moved.py", "def test_add", "def test_sum")
    added.append("calc.py", "\n\ndef mul(a, b):\n    return a * b\n")
    added.flip("F002")
    added.refused_commit("no-proof", "Done")
    added.append("tests/test_moved.py", "\n\ndef test_mul():\n    assert calc.mul(2, 3) == 6\n")
    added.commit("Done")
    assert (recorded(added, "F001"), recorded(added, "F002"), altered(added)) == (
        ["test_sum"],
        ["test_mul"],
        [],
    )
    added.replace("tests/test_moved.py", "def test_sum", "def test_total")
    added.git("commit", "-a", "--amend", "--no-edit")
    assert added.green() and recorded(added, "F001") == ["test_total"]


def test_audit_and_the_next_commit_accept_a_split_made_with_hooks_off(added):
    added.replace(TESTS, "    assert calc.add(2, 2)", "def test_even():\n    assert calc.add(2, 2)")
    added.commit_ungated(CHORE)
    assert [finding["code"] for finding in added.findings()] == ["ungated"]
    added.write("notes.txt", "x")
    added.commit("F002: work")
    assert recorded(added, "F001") == ["test_add", "test_even"]


@pytest.mark.slow
def test_a_random_id_neither_rewrites_the_evidence_nor_proves_anything(calc):
    mark = "\nimport uuid, pytest\n@pytest.mark.parametrize('s', [uuid.uuid4().hex])\n"
    finish(calc, mark + "def test_add(s):\n    assert calc.add(s, '!') == s + '!'\n")
    before = recorded(calc, "F001")
    calc.append("calc.py", "# More.\n")
    calc.commit("F002: work")
    assert recorded(calc, "F001") == before and recorded(calc, "F002") == []
    calc.flip("F002")
    calc.refused_commit("no-proof", "Done")


def test_a_test_of_no_feature_may_be_renamed_and_weakened_but_not_deleted(added):
    added.replace(TESTS, "def test_same", "def check_same")
    added.refused_commit("regression", CHORE)
    added.replace(TESTS, "def check_same", "def test_identity")
    added.replace(TESTS, "same(1) == 1", "same(1) > 0")
    added.commit(CHORE)
    assert altered(added) == ["none"]


def test_a_test_may_follow_a_renamed_function_but_not_turn_to_another(added):
    added.append("calc.py", "\n\ndef plus(a, b):\n    return a + b\n")
    added.replace(TESTS, "calc.add", "calc.plus")
    added.refused_commit("test-changed", CHORE)
    added.replace("calc.py", "def add(a, b):\n    return a + b\n", "")
    added.commit(CHORE)
    assert altered(added) == ["F001"]


def test_a_move_may_take_two_commits(quick):
    quick.write("tests/test_copy.py", quick.read(TESTS))
    quick.commit(CHORE)
    quick.git("rm", "-q", TESTS)
    quick.commit(CHORE)
    assert quick.green() and altered(quick) == ["none"]


def test_a_changed_fixture_is_logged_and_excuses_no_weakening(quick):
    quick.write("tests/expected.txt", "3\n")
    finish(quick, TEST_ADD.replace("== 3", "== int(open('tests/expected.txt').read())"))
    quick.write("tests/expected.txt", "03\n")
    quick.write("untracked.py", "")
    quick.git("commit", "-am", CHORE)
    assert "F001" in altered(quick) and quick.green()
    quick.replace(TESTS, "== 4", "> 0")
    quick.commit_ungated(CHORE)
    quick.write("notes.txt", "x")
    quick.refused_commit("test-changed", CHORE)


def test_a_weakening_after_a_reopening_is_logged(added):
    added.harness("reopen", "F001", "--reason", "To tidy it")
    added.replace(TESTS, "== 3", "> 0")
    added.commit("F001: tidy")
    assert altered(added) == ["F001"]


def test_a_test_that_cannot_be_read_follows_its_file(finished):
    finished.git("mv", "checks/F001.sh", "checks/adding.sh")
    finished.commit(CHORE)
    assert (recorded(finished, "F001"), altered(finished)) == (["adding"], [])
