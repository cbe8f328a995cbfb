"""Private files stay out of Git by every way in, and what the harness stores has no token."""

import os
import re

import pytest

from harness.git.objects import Objects
from harness.git.repo import Repo
from harness.history import past_commit, private_files
from harness.history.private_files import LARGEST
from harness.rules import codes
from harness.store.snapshot import Snapshot
from tests.made_up import TOKEN, token
from tests.project import CALC, LIST, LOG

OWNER = ("--reason", "R", "--as-owner")
CODE = f"import os\n\nTOKEN = '{TOKEN}'\n"


def follow_the_fix(project, refusal, *ignored):
    project.append(".gitignore", "".join(f"{line}\n" for line in ignored))
    for command in re.findall("`(git reset .*?)`", refusal):
        project.run("sh", "-c", command)


def holders(project, folder):
    files = (path for path in (project.path / folder).rglob("*") if path.is_file())
    return [path.name for path in files if TOKEN.encode() in path.read_bytes()]


@pytest.mark.parametrize(
    "way",
    [
        ("git", "commit", "-m", "F001: work"),
        ("git", "commit", "-m", "F001: work", "--no-verify"),
        ("git", "commit", "-m", "F001: work", "--amend"),
        ("git", "commit", "-m", "F001: work", "--no-verify", "settings.py"),
        ("harness", "commit", "-m", "F001: work"),
        ("harness", "done", "F001"),
    ],
    ids=" ".join,
)
def test_a_token_is_refused_by_its_line_and_never_shown(project, way):
    project.write("settings.py", CODE)
    project.git("add", "-A")
    said = project.refused("private-file", *way)
    assert "settings.py:3 (a GitHub token)" in said and TOKEN[4:12] not in said
    assert project.suite_runs() == 0


def test_a_token_is_found_in_the_middle_of_a_long_file(project):
    half = "pass\n" * 20_000
    project.write("long.py", half + half)
    project.commit("F001: begin")
    project.write("long.py", half + CODE + half)
    assert "long.py:20003" in project.refused_commit("private-file", "F001: work")


def test_the_fix_works_and_the_owner_can_allow_a_file(project):
    for path in ("my app/.env", "node_modules/a/i.js", "node_modules/b/i.js", "keys/id_rsa"):
        project.write(path, "x\n")
    said = project.refused_commit("private-file", "F001: work")
    assert "node_modules/ is installed or built" in said
    follow_the_fix(project, said, ".env", "node_modules/")
    project.configure(allow_files=["keys/"])
    project.commit("F001: work")
    assert project.git("ls-files", "keys", "my app", "node_modules") == "keys/id_rsa"


def test_what_was_committed_before_may_move_but_hides_nothing_new(project):
    for path, text in {"a.py": CODE, "web/.env": "A=1\n", "lib/node_modules/a.js": "x\n"}.items():
        project.write(path, text)
    project.commit_ungated("From before")
    project.git("mv", "web", "site")
    project.git("mv", "lib", "third")
    project.append("site/.env", "B=2\n")
    project.write("a.py", "import b\n")
    project.write("b.py", f"moved = '{TOKEN}'\n".encode("utf-16"))
    project.commit("F001: move things")
    assert "private-file" not in {finding["code"] for finding in project.findings()}

    project.append("site/.env", "C=3\n")
    project.write("api/.env", "A=1\nB=2\n")
    project.append("third/node_modules/a.js", "y\n")
    project.write("node_modules/a.js", "x\n")
    project.write("b.py", f"moved = '{TOKEN}'\nnew = '{token('new')}'\n")
    named = re.findall(r"\[private-file\]: (.*)", project.refused_commit("private-file", "F001: more"))
    assert named == [
        "api/.env is a file for secrets",
        "a secret would be committed: b.py:2 (a GitHub token)",
        "node_modules/ is installed or built",
    ]


@pytest.mark.parametrize("command", ["merge", "rebase", "cherry-pick"])
def test_a_conflict_lets_in_what_a_side_has_and_nothing_else(project, command):
    project.git("switch", "-c", "side")
    project.write("app.txt", "side\n")
    project.write("theirs.py", CODE)
    project.commit_ungated("F001: side")
    project.git("switch", "main")
    project.write("app.txt", "main\n")
    project.commit("F001: main")
    project.git(command, *(["main", "side"] if command == "rebase" else ["side"]), code=1)
    project.write("app.txt", "both\n")
    project.write(".env", "A=1\n")
    project.git("add", "-A")
    go_on = ("git", "-c", "core.editor=true", command, "--continue")
    stopped = project.run(*go_on, code=None)
    assert stopped.returncode and "[private-file]: .env is" in stopped.text and "theirs" not in stopped.stderr
    follow_the_fix(project, stopped.text, ".env")
    project.git("add", "-A")
    project.run(*go_on)
    assert project.git("ls-tree", "--name-only", "HEAD", ".env", "theirs.py") == "theirs.py"


def test_a_huge_file_is_refused_unread(project, monkeypatch):
    project.write("model.bin", "")
    os.truncate(project.path / "model.bin", LARGEST + 1)
    stored = project.git("count-objects")
    assert "model.bin is over 50 MiB" in project.refused("private-file", "harness", "done", "F001")
    assert project.git("count-objects") == stored

    project.git("add", "-A")
    read, plain = [], Objects.blob
    monkeypatch.setattr(Objects, "blob", lambda objects, oid: read.append(oid) or plain(objects, oid))
    with Repo.open(project.path) as repo:
        head, staged = Snapshot.head(repo), Snapshot(repo, project.git("write-tree"))
        assert [one.why for one in private_files.in_tree(staged, [head], head.config)] == [codes.HUGE]
        assert read and staged.blob_id("model.bin") not in read


def test_a_session_s_commits_are_judged_though_no_hook_saw_them(project):
    start = project.head()
    project.write(".env", "A=1\n")
    project.commit_ungated("F001: work")
    with Repo.open(project.path) as repo:
        (past,) = past_commit.between(Snapshot.of(repo, start), Snapshot.head(repo))
    assert [one.path for one in past.private] == [".env"] and past.violations[0].code == "private-file"


def test_the_plan_takes_no_secret(project):
    assert LIST in project.refused("private-file", "harness", "plan", "add", f"Log in with {TOKEN}")
    project.write("checks/login.sh", CODE)
    project.refused("private-file", "harness", "plan", "pin", "F001", "checks/login.sh", "--as-owner")
    project.append(".harness/rules.md", f"Use {TOKEN}\n")
    project.refused("private-file", "harness", "plan", "commit", *OWNER)


def test_init_writes_nothing_of_a_plan_with_a_secret(repo):
    repo.refused("private-file", "harness", "init", "--feature", f"Log in with {TOKEN}")
    assert repo.clean()


@pytest.mark.slow
def test_init_s_advice_commits_the_work_and_nothing_private(repo):
    for path, text in {**CALC, ".env": "A=1", "a [b]/.env": "A=1", "node_modules/a/i.js": "x"}.items():
        repo.write(path, text)
    said = repo.harness("init", "--feature", "One", "--test", "python -m pytest").text
    assert "node_modules/" in said
    repo.run("sh", "-c", said.partition("Next: ")[2].partition("\n")[0])
    assert repo.green() and repo.clean()
    assert repo.git("ls-files", "calc.py", "*.env", "node_modules") == "calc.py"


def test_notes_messages_and_output_are_masked(project):
    project.harness("note", "fact", f"The token is {TOKEN}")
    project.write("checks/loud.sh", 'echo "$KEY"; false\n')
    assert TOKEN not in project.refused("tests-failed", "harness", "done", "F001", env={"KEY": TOKEN})
    project.write("checks/loud.sh", 'echo "$KEY"\n')
    project.harness("done", "F001", "-m", f"Use {TOKEN}", env={"KEY": TOKEN})
    project.harness("block", "F002", "--reason", f"{TOKEN} has expired")
    assert TOKEN not in project.git("log", "-p") and holders(project, ".git/harness") == []
    assert project.read(LOG).count("MASKED-") == 3


def test_a_token_written_into_the_log_by_hand_is_refused(project):
    project.append(LOG, f"The token is {TOKEN}\n")
    assert LOG in project.refused_commit("private-file", "Notes")


@pytest.mark.slow
def test_a_masked_test_id_still_names_its_test(calc):
    calc.env["KEY"] = TOKEN
    calc.append("calc.py", "\n\ndef add(a, b):\n    return a + b\n")
    calc.write(
        "tests/test_add.py",
        "import os, calc, pytest\n\n@pytest.mark.parametrize('key', [os.environ['KEY']])\n"
        "def test_add(key):\n    assert calc.add(1, 2) == 3\n",
    )
    assert "(proven)" in calc.harness("done", "F001").text
    assert "test_add[MASKED-" in calc.read(".harness/evidence/F001.txt")
    calc.append("calc.py", "# more\n")
    calc.commit("F002: more")
    assert calc.green()
    calc.replace("calc.py", "a + b", "a - b")
    assert "test_add[MASKED-" in calc.refused_commit("regression", "F002: break it")
    assert TOKEN not in calc.git("log", "-p") and holders(calc, ".git/harness") == []


@pytest.mark.slow
@pytest.mark.parametrize("on_a_branch", [False, True])
def test_the_owner_takes_text_out_of_the_log(project, on_a_branch):
    if on_a_branch:
        project.configure(pull_requests=True)
        project.git("switch", "-c", "work")
    project.harness("block", "F002", "--reason", "The door code swordfish is wrong")
    before = project.finish("F001")
    project.harness("note", "fact", "This one waits")
    (path,) = project.git("grep", "-l", "swordfish").split()
    project.replace(path, "swordfish", "REMOVED")
    project.git("add", path)
    project.refused("log-rewritten", "git", "commit", "-m", "F002: hide it")
    project.harness("plan", "commit", *OWNER)

    project.git("grep", "swordfish", "HEAD", code=1)
    assert project.clean() and project.green() and project.findings() == []
    assert project.git("grep", "-c", "This one waits", "HEAD").endswith(":1")
    assert "The door code REMOVED is wrong" in project.harness("show", "F002").text
    project.harness("unblock", "--as-owner", "F002")
    project.finish("F002")
    project.harness("revert", "--to", before)
    project.git("grep", "swordfish", "HEAD", code=1)
    assert project.findings() == []
