"""What a clone has seen of its tests: the documents that they read, their skips and their failures."""

import pytest

from harness.commands import verify
from harness.commands.project_state import ProjectState
from harness.git.repo import Repo
from harness.suites import checkout

CHORE = "Tidy\n\nFeature: none"
NEEDS_DATABASE = """\
import os, pytest
{}
def test_rows():
    assert os.environ["DATABASE"]
"""


def runs_of(project, path, text):
    before = project.suite_runs()
    project.write(path, text) if text is not None else (project.path / path).unlink()
    project.commit(CHORE)
    assert project.green()
    return project.suite_runs() - before


def test_only_an_edit_of_a_document_that_no_test_has_read_runs_nothing(project):
    project.write("docs/api.md", "Use add.\n")
    project.write("checks/api.sh", "grep -q add docs/api.md\n")
    assert runs_of(project, "README.md", "New\n") == 1
    assert [runs_of(project, "README.md", text) for text in ("Edited\n", "Again\n", "", None)] == [0, 0, 1, 1]
    assert runs_of(project, "docs/api.md", "Use add, please.\n") == 1
    assert runs_of(project, "app.txt", "No test reads this, but it is no document.\n") == 1


def test_a_later_test_of_a_document_is_seen(project):
    runs_of(project, "README.md", "Use add.\n")
    runs_of(project, "checks/doc.sh", "grep -q add README.md\n")
    project.write("README.md", "Nothing.\n")
    project.refused_commit("tests-failed", CHORE)


def test_a_cache_hides_no_read(project):
    project.write("README.md", "Use add.\n")
    build = "mkdir -p out; touch out/CACHEDIR.TAG; [ out/doc -nt README.md ] || cp README.md out/doc\n"
    runs_of(project, "checks/doc.sh", build + "grep -q add out/doc\n")
    runs_of(project, "app.txt", "two\n")
    project.write("README.md", "Nothing.\n")
    project.refused_commit("tests-failed", CHORE)


def test_where_reads_do_not_show_no_document_counts_as_unread(folder, monkeypatch):
    folder.write("README.md", "Words\n")
    seeing, blind = (checkout.Documents(str(folder.path), str(folder.path / name)) for name in "ab")
    seeing.watch(["README.md"])
    assert seeing.unread() == {"README.md"}
    monkeypatch.setattr(checkout, "_was_read", lambda path: False)
    blind.watch(["README.md"])
    assert blind.unread() == set()


@pytest.mark.slow
@pytest.mark.parametrize(
    "skip",
    [
        '@pytest.mark.skipif("DATABASE" not in os.environ, reason="needs a database")',
        'if "DATABASE" not in os.environ: pytest.skip("needs a database", allow_module_level=True)',
    ],
)
def test_a_test_that_this_machine_skips_stays_on_record(calc, skip):
    calc.write("tests/test_rows.py", NEEDS_DATABASE.format(skip))
    calc.commit(CHORE, env={"DATABASE": "here"})
    calc.append("calc.py", "# More.\n")
    assert "test_rows.py::test_rows (needs a database)" in calc.commit(CHORE).text
    assert calc.green() and "test_rows" in calc.read(".harness/evidence/none.txt")
    calc.replace(
        "tests/test_calc.py", "def test", "import pytest\n@pytest.mark.skip('needs a database')\ndef test"
    )
    assert "test_same is skipped" in calc.refused_commit("regression", CHORE)


def test_a_plan_is_not_complete_once_its_tests_were_seen_to_fail(project):
    project.write("README.md", "Words\n")
    project.write("checks/service.sh", "test ! -e ~/down\n")
    for id in ("F002", "F003"):
        project.harness("plan", "drop", id, "--reason", "Later", "--as-owner")
    project.finish("F001")
    assert project.status()["complete"]
    project.run("sh", "-c", "touch ~/down; harness verify", code=1)
    assert not project.status()["complete"] and project.warnings() == ["tests-failed"]
    project.append("README.md", "More\n")
    project.refused_commit("tests-failed", CHORE)
    project.run("sh", "-c", "rm ~/down; harness verify")
    assert project.status()["complete"]


@pytest.mark.parametrize(("edits", "runs"), [(False, 0), (True, 1)])
def test_a_flip_does_not_run_again_what_a_check_has_just_run(project, edits, runs):
    project.configure(challenge=False)
    project.build("F001")
    project.flip("F001", to=False)
    project.write("checks/service.sh", "test -e ~/up\n")
    project.refused("tests-failed", "harness", "done", "F001")
    project.run("sh", "-c", "touch ~/up")
    with Repo.open(str(project.path)) as repo:
        view = ProjectState(repo)
        verify.run_for_check(view, verify.with_work(view.head, view.dirty))
    project.append("app.txt", "more\n" * edits)
    before = project.suite_runs()
    project.harness("done", "F001")
    assert project.suite_runs() - before == runs and project.green() and project.warnings() == []
