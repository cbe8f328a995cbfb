"""A user's earlier hooks run as they did, and come back byte for byte."""

import itertools
import os
import sys

import pytest

from tests.install.hooking import HOOKS, assert_gated, assert_stamped, codes, put_in, set_up, take_out, tool

# Each notes its name and what it found beside itself and two folders up, and refuses on request.
SHELL = """\
here=$(dirname "$0")
cat >/dev/null
echo "$(basename "$0") $(cat "$here/neighbour") $(head -n 1 "$here/../../app.txt") $#" >>calls.local
test ! -f "refuse-$(basename "$0").local"
"""
PYTHON = """\
import os, sys
here, name = os.path.split(sys.argv[0])
sys.stdin.read()
words = [open(os.path.join(here, path)).readline().strip() for path in ("neighbour", "../../app.txt")]
print(name, *words, len(sys.argv) - 1, file=open("calls.local", "a"), flush=True)
sys.exit(os.path.exists(f"refuse-{name}.local"))
"""
SCRIPTS = {
    "sh": f"#!/bin/sh -eu\n{SHELL}exit 0",
    "bash": f'#!/usr/bin/env bash\nmain() {{\n{SHELL}}}\n[[ $BASH_SOURCE != "$0" ]] || main "$@"\n',
    "re-exec": f'#!/bin/sh\n[ -n "${{AGAIN:-}}" ] || AGAIN=1 exec bash "$0" "$@"\n{SHELL}',
    "no shebang": SHELL,
    "python": f"#!{sys.executable} -S\n{PYTHON}",
    "symlink": f"#!/bin/sh\n{SHELL}",
}
CALLS = [
    "pre-commit near one 0",
    "prepare-commit-msg near one 2",
    "commit-msg near one 1",
    "post-commit near one 0",
]


def give_hooks(project, kind):
    project.write(".git/hooks/neighbour", "near\n")
    for hook in HOOKS:
        if kind == "symlink":
            project.write(".git/hooks/every-hook", SCRIPTS[kind], 0o755)
            (project.path / ".git/hooks" / hook).symlink_to("every-hook")
        else:
            project.write(f".git/hooks/{hook}", SCRIPTS[kind], 0o750)


@pytest.mark.parametrize("kind", SCRIPTS)
def test_an_earlier_hook_of_any_kind_runs_once_as_before(repo, kind):
    repo.write("app.txt", "one\n")
    give_hooks(repo, kind)
    before = set_up(repo)[:3]
    put_in(repo)
    repo.commit("Add the app")
    assert repo.read("calls.local").splitlines() == CALLS
    assert take_out(repo) == []
    assert set_up(repo)[:3] == before


@pytest.mark.parametrize("kind", ["sh", "python"])
def test_an_earlier_hook_runs_refuses_and_comes_back(unhooked, kind):
    project = unhooked
    give_hooks(project, kind)
    before = set_up(project)[:3]
    put_in(project)
    put_in(project)
    project.build("F001")
    project.write("refuse-commit-msg.local", "")
    runs = project.suite_runs()
    project.commit("Build F001", code=1)
    assert project.suite_runs() == runs

    (project.path / "refuse-commit-msg.local").unlink()
    project.write("calls.local", "")
    project.commit("Build F001")
    assert project.read("calls.local").splitlines() == CALLS
    assert_stamped(project, "F001")
    project.append("app.txt", "more\n")
    assert "[no-feature]" in project.commit("Tinker", code=1).text

    assert take_out(project) == []
    assert set_up(project)[:3] == before


@pytest.mark.slow
def test_the_users_post_hooks_see_the_stamped_commit(unhooked):
    project = unhooked
    for hook, start in (("post-commit", ""), ("post-merge", "#!/bin/sh\n")):
        project.write(f".git/hooks/{hook}", f"{start}git rev-parse HEAD >seen.local\n", 0o755)
    put_in(project)
    project.git("switch", "-c", "other")
    assert project.finish("F001") == project.read("seen.local").strip()
    project.git("switch", "main")
    project.finish("F003")
    project.git("merge", "--no-edit", "other")
    assert project.green()
    assert project.head() == project.read("seen.local").strip()


def test_the_gate_reads_the_message_as_the_users_hook_left_it(unhooked):
    unhooked.write(".git/hooks/commit-msg", "#!/bin/sh\nprintf '\\nFeature: F002\\n' >>\"$1\"\n", 0o755)
    put_in(unhooked)
    unhooked.append("app.txt", "more\n")
    unhooked.commit("Names no feature itself")
    assert unhooked.green()


def test_a_commit_made_by_a_hook_is_gated_too(unhooked, light_template, tmp_path):
    other = light_template.copy(tmp_path / "other")
    other.append("app.txt", "more\n")
    script = f"#!/bin/sh\nunset GIT_INDEX_FILE\ngit -C '{other.path}' commit -am Tinker 2>inner.local\ntrue\n"
    unhooked.write(".git/hooks/commit-msg", script, 0o755)
    put_in(unhooked)
    unhooked.finish("F001")
    assert "refused [no-feature]" in unhooked.read("inner.local")


@pytest.mark.parametrize("start", ["#!/bin/sh\n", ""])
def test_another_hook_that_links_to_one_of_ours_runs_once_by_its_own_name(repo, start):
    repo.write(".git/hooks/commit-msg", f'{start}basename "$0"; cat\n', 0o755)
    (repo.path / ".git/hooks/pre-push").symlink_to("commit-msg")
    put_in(repo)
    assert repo.run(".git/hooks/pre-push", input="refs\n").text == "pre-push\nrefs\n"


@pytest.mark.parametrize("kind", ["not executable", "dangling", "folder", "binary", "bare shebang", "empty"])
def test_odd_things_in_a_hooks_place_come_back(repo, kind):
    path = repo.path / ".git/hooks/pre-commit"
    if kind == "dangling":
        path.symlink_to("nowhere")
    elif kind == "folder":
        repo.write(".git/hooks/pre-commit/inner", "kept")
    elif kind == "not executable":
        repo.write(".git/hooks/pre-commit", "#!/bin/sh\nexit 1\n", 0o644)
    else:
        content = {"binary": b"#!/bin/sh\nexit 0\n\0\xff", "bare shebang": b"#!/bin/sh\n", "empty": b""}
        repo.write(".git/hooks/pre-commit", content[kind], 0o755)
    before = set_up(repo)
    put_in(repo)
    assert codes(repo) == []
    repo.git("hook", "run", "pre-commit")
    take_out(repo)
    assert set_up(repo) == before


def test_what_a_hook_writes_beside_itself_is_kept(repo):
    repo.write(".git/hooks/pre-commit", 'echo run >>"$(dirname "$0")/count"\n', 0o755)
    put_in(repo)
    for _ in range(2):
        repo.git("hook", "run", "pre-commit")
    take_out(repo)
    assert repo.read(".git/hooks/count") == "run\nrun\n"


def test_a_tool_that_replaces_our_hook_loses_neither_version(repo):
    repo.write(".git/hooks/pre-commit", "echo first\n", 0o755)
    put_in(repo)
    repo.write(".git/hooks/pre-commit", "echo second\n", 0o755)
    assert "pre-commit.before-harness.1" in " ".join(put_in(repo).remarks)
    assert repo.run("git", "hook", "run", "pre-commit").text == "second\n"
    take_out(repo)
    assert repo.read(".git/hooks/pre-commit") == "echo second\n"
    assert repo.read(".git/hooks/pre-commit.before-harness.1") == "echo first\n"


class Killed(BaseException):
    pass


@pytest.mark.slow
@pytest.mark.parametrize("step", [put_in, take_out])
@pytest.mark.parametrize("install_again", [True, False])
def test_a_kill_at_any_write_loses_nothing(repo, monkeypatch, step, install_again):
    repo.write(".git/hooks/pre-commit", "#!/bin/sh\necho own\n", 0o755)
    repo.write(".git/hooks/commit-msg", "echo own\n", 0o755)
    (repo.path / ".git/hooks/post-merge").symlink_to("../../own.sh")
    repo.write("own.sh", "#!/bin/sh\necho own\n", 0o755)
    before, replace = set_up(repo), os.replace
    for last in itertools.count():
        if step is take_out:
            put_in(repo)
        writes = itertools.count()

        def dying(*paths, writes=writes, last=last):
            if next(writes) == last:
                raise Killed
            replace(*paths)

        with monkeypatch.context() as patch:
            patch.setattr(os, "replace", dying)
            try:
                step(repo)
                break
            except Killed:
                pass
        for hook in ("pre-commit", "commit-msg", "post-merge"):
            assert repo.run("git", "hook", "run", hook, "--", "none", code=None).text == "own\n"
        if install_again:
            put_in(repo)
            assert codes(repo) == []
        take_out(repo)
        assert set_up(repo) == before
    assert last >= 3


def test_lefthook_runs_beside_us(unhooked):
    project, lefthook = unhooked, tool("lefthook")
    project.write("lefthook.yml", "pre-commit:\n  commands:\n    own:\n      run: echo run >>.git/own\n")
    project.commit_ungated("Add lefthook")
    project.run(lefthook, "install")
    assert "lefthook rewrites" in " ".join(put_in(project).remarks)
    assert_gated(project)
    assert project.read(".git/own") == "run\nrun\n"
    project.run(lefthook, "install", "--force")
    assert codes(project) == ["hooks-missing"]
