"""What users have stored opens whole in every later release. These samples of format 1 never change."""

from tests.project import CONFIG, LIST, LOG

FILES = {
    LIST: (
        '[{"id": "F001", "description": "Add", "passes": true}, {"description": "Next", "passes": false}]\n'
    ),
    LOG: """\
Free text.
[v1:ab5e807f2d18] 2026-12-25T13:42:13Z commit F001: Add
[v1:ab5e807f2d18]   | A body.
[v1:ab5e807f2d18]   result: green
[v1:ab5e807f2d18]   passes: F001
[v1:ab5e807f2d18]   evidence: F001
[v1:ca30fdc4ddb7] 2026-12-25T13:42:13Z fact: Café is
[v1:ca30fdc4ddb7]   | two lines
""",
    CONFIG: 'version: 1\ntest: "test -f app.txt"\ntimeout: 600\n',
    ".harness/goals.yaml": "version: 1\nwhat: A calculator\n",
    ".harness/evidence/F001.txt": (
        "# harness evidence 1: F001\nproof tests\ntest test_calc.py::test_add[100%25]\n"
    ),
    "app.txt": "one\n",
}
GREEN = "v1-0e00b519e1ba282a40da393dbc3fc4b5-33238104"


def stored(folder):
    folder.git("init")
    for path, text in FILES.items():
        folder.write(path, text)
    folder.commit(f"Add\n\nFeature: F001\nHarness-Green: {GREEN}")
    return folder


def test_list_log_config_evidence_and_trailer(folder):
    status = stored(folder).status()
    assert status["head"]["green"] and status["features"]["claimed"] == 1 and status["next"]["id"] == "2"
    assert [fact["text"] for fact in status["facts"]] == ["Café is two lines"]
    shown = folder.json("show", "F001")
    assert shown["evidence"]["tests"] == ["test_calc.py::test_add[100%]"]
    assert [(entry["subject"], entry["body"], entry["passes"]) for entry in shown["entries"]] == [
        ("Add", "A body.", ["F001"])
    ]


def test_rescue_ref(folder):
    head = stored(folder).head()
    index = folder.git("commit-tree", "-p", head, "-m", "The index", "HEAD^{tree}")
    folder.write("app.txt", "saved\n")
    folder.git("add", "app.txt")
    facts = (
        f"Rescue-Version: 1\nRescue-Worktree: .\nRescue-Kind: revert\nRescue-Result: {GREEN.split('-')[1]}"
    )
    work = folder.git(
        "commit-tree", "-p", head, "-p", index, "-m", f"Revert: why\n\n{facts}", folder.git("write-tree")
    )
    folder.git("update-ref", "refs/harness/rescue/20260101-000000-000000", work)
    folder.git("reset", "--hard")
    folder.harness("undo")
    assert folder.read("app.txt") == "saved\n" and folder.git("diff", "--cached") == ""
