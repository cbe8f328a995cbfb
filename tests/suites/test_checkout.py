"""The tests see the commit, with the project's dependencies, and leave the real folder alone."""

import os
import shutil
import sys

import pytest

from tests.project import LIST

CHORE = "Tidy\n\nFeature: none"
TEST = "import unittest, calc\nclass T(unittest.TestCase):\n  def test_%s(self): self.assertEqual(%s)\n"
FINDER = """\
import importlib.util, sys
class Finder:
    def find_spec(self, name, path=None, target=None):
        return importlib.util.spec_from_file_location(name, %r) if name == "calc" else None
sys.meta_path.append(Finder())
"""
FETCH = """\
import http.client, os
server = http.client.HTTPConnection("127.0.0.1", int(os.environ["HARNESS_PORT"]))
server.request("GET", "/page.html")
raise SystemExit(server.getresponse().read() != b"Hello\\n")
"""
SAME, ADD = "def same(a):\n    return a\n", "def add(a, b):\n    return a + b\n"


def begin(folder, test, files):
    folder.git("init")
    for path, text in {"init.sh": "", ".gitignore": ".venv/\nnode_modules/\n", **files}.items():
        folder.write(path, text)
    folder.commit("Start")
    folder.harness("init", "--feature", "Add", "--test", test)


def result(folder):
    folder.harness("done", "F001")
    return folder.json("show", "F001")["feature"]["challenge"]


def check(project, script):
    """Commit a test that runs this."""
    project.write(f"checks/{len(os.listdir(project.path / 'checks'))}.sh", f"set -e\n{script}\n")
    project.git("add", "checks")
    project.git("commit", "-m", CHORE)
    assert project.status()["head"] | {"commit": ""} == {
        "commit": "",
        "green": True,
        "waiting": [],
        "in_place": None,
    }


def test_a_flip_is_green_beside_unfinished_work(project):
    project.build("F001")
    project.git("add", "-A")
    project.write("checks/base.sh", "half (written\n")
    project.write("scratch.txt", "x")
    assert "F001 passes (proven), green" in project.run("git", "commit", "-m", "Done").text
    assert project.status()["dirty"] == ["checks/base.sh", "scratch.txt"]


@pytest.mark.parametrize(
    ("path", "script", "told"),
    [
        ("src/F001.txt", "cat src/F001.txt", "the commit lacks src/F001.txt (untracked)"),
        ("rates.local", "cat rates.local", "the commit lacks rates.local (ignored)"),
        ("rates.local", "test -f rates.local", "not tested: rates.local (ignored)"),
        ("app.txt", "grep -q done app.txt", "not tested: app.txt (edited, and not staged)"),
        ("adder.py", f"'{sys.executable}' -S -c 'import adder'", "the commit lacks adder.py (untracked)"),
    ],
)
def test_the_refusal_names_what_the_commit_lacks(project, path, script, told):
    project.write(path, "done = 1\n")
    project.write("checks/F001.sh", f"{script}\n")
    project.flip("F001")
    project.git("add", LIST, "checks")
    assert told in project.refused("tests-failed", "git", "commit", "-m", "Done")


def test_a_test_that_reads_uncommitted_work_by_its_path_makes_nothing_green(project):
    check(project, f"grep -qx one '{project.path}/app.txt'")
    project.write("app.txt", "broken\n")
    project.git("add", "app.txt")
    project.write("app.txt", "one\n")
    assert "not green (the tests load" in project.run("git", "commit", "-m", CHORE).text


def test_a_failure_speaks_of_the_real_files(project):
    project.write("checks/where.sh", 'echo "Error: in $PWD/app.txt"; false\n')
    assert f"Error: in {project.path}/app.txt" in project.refused_commit("tests-failed", CHORE)


def test_what_the_tests_do_stays_in_the_checkout_and_lasts_one_run(project):
    script = """
        test ! -e litter && test ! -e locked && test -z "$(git tag)" && grep -qx one app.txt
        echo two >app.txt; mkdir -p litter/deep locked; touch locked/file; chmod 0 locked; git tag spoilt
    """
    check(project, script)
    check(project, "true")
    assert project.clean() and project.read("app.txt") == "one\n" and not project.git("tag")


def test_the_checkout_has_the_history_the_local_settings_and_the_neighbours(project):
    project.git("tag", "v1.0")
    project.append(".git/info/exclude", "\n.env*\n")
    for path in (".env", ".env.test", ".env.example", "../shared/rates", "seed.local", "other.local"):
        project.write(path, "real\n")
    project.write(".worktreeinclude", "seed.local\n")
    project.harness("plan", "commit", "--reason", "Seeds", "--as-owner")
    script = """
        git describe --tags | grep -q v1.0; test -f .env.test; test -f ../shared/rates
        test "$(git branch --show-current)" = main; test ! -e .env.example; test ! -e other.local
        grep -qx real seed.local; echo spoilt >seed.local
    """
    check(project, script)
    project.write(".env", "newer\n")
    check(project, "grep -q newer .env")
    assert project.read("seed.local") == "real\n"


def test_files_are_written_anew_when_their_attributes_change(project):
    check(project, "wc -c <app.txt >~/size")
    project.append(".gitattributes", "app.txt eol=crlf\n")
    project.commit(CHORE)
    assert project.noted("size").strip() == str(len("one\r\n"))


def test_a_submodule_is_shown_at_the_commit_that_the_tree_names(project, tmp_path):
    library = project.clone(tmp_path / "library")
    project.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", library.path, "vendor")
    project.write("vendor/app.txt", "edited\n")
    project.write("vendor/new.txt", "untracked\n")
    check(project, "grep -qx one vendor/app.txt; test ! -e vendor/new.txt; touch vendor/new.txt")
    check(project, "git -C vendor rev-parse HEAD")


def test_dependencies_are_copies_that_follow_the_real_ones(project):
    project.append(".git/info/exclude", "\nnode_modules\n")
    for name in ("kept", "edited", "removed"):
        project.write(f"node_modules/{name}/index.js", "real\n")
    check(project, "grep -qx real node_modules/kept/index.js; echo 1234 >node_modules/kept/index.js")
    project.write("node_modules/edited/index.js", "anew\n")
    project.write("node_modules/added/index.js", "real\n")
    shutil.rmtree(project.path / "node_modules/removed")
    check(project, "cd node_modules; grep -qx anew edited/index.js; test -d added; test ! -e removed")
    assert project.read("node_modules/kept/index.js") == "real\n"


def test_the_cache_of_a_known_build_tool_is_kept(project):
    script = """
        mkdir -p out/debug; touch out/debug/CMakeCache.txt; echo x >>out/debug/builds; echo x >>out/other
        cat out/debug/builds out/other >~/kept
    """
    check(project, script)
    check(project, "true")
    assert project.noted("kept") == "x\nx\nx\n"


def test_bytecode_is_kept_until_its_source_changes(project):
    script = "ls __pycache__ >~/cached || :\n"
    script += f"'{sys.executable}' -S -c 'import calc'"
    project.write("calc.py", "one = 1\n")
    project.git("add", "calc.py")
    check(project, script)
    project.append("app.txt", "two\n")
    project.commit(CHORE)
    assert project.noted("cached").startswith("calc.")
    project.write("calc.py", "one = 2\n")
    project.commit(CHORE)
    assert project.noted("cached") == ""


def environment(folder, place):
    folder.run(sys.executable, "-m", "venv", "--without-pip", place)
    (site,) = (folder.path / place).glob("lib/python*/site-packages")
    return site


@pytest.mark.slow
@pytest.mark.parametrize(("install", "place"), [("path", ".venv"), ("finder", "../env")])
def test_an_editable_install_leads_to_the_commit(folder, install, place):
    site = environment(folder, place)
    (site / "project_finder.py").write_text(FINDER % f"{folder.path}/src/calc.py")
    (site / "project.pth").write_text(
        f"{folder.path}/src\n" if install == "path" else "import project_finder\n"
    )
    files = {"src/calc.py": SAME, "tests/test_same.py": TEST % ("same", "calc.same(1), 1")}
    folder.env["PATH"] = f"{os.path.normpath(folder.path / place)}/bin:{folder.env['PATH']}"
    begin(folder, "python -m unittest discover -s tests", files)
    folder.write("src/calc.py", "syntax error (\n")
    folder.git("add", "-A")
    folder.write("src/calc.py", SAME + ADD)
    folder.refused("tests-failed", "git", "commit", "-m", CHORE)
    folder.write("tests/test_add.py", TEST % ("add", "calc.add(1, 2), 3"))
    assert result(folder) == "fails-without"


@pytest.mark.parametrize("in_place", [False, True])
def test_a_linked_worktree_does_not_test_the_main_one(folder, tmp_path, in_place):
    (environment(folder, "../env") / "project.pth").write_text(f"{folder.path}/src\n")
    files = {"src/calc.py": SAME, "tests/test_same.py": TEST % ("same", "calc.same(1), 1")}
    begin(folder, f"{tmp_path}/env/bin/python -m unittest discover -s tests", files)
    folder.configure(in_place=in_place)
    folder.git("worktree", "add", "-q", "-b", "side", "../side")
    side = type(folder)(tmp_path / "side")
    side.write("src/calc.py", "syntax error (\n")
    assert "[tests-failed]" in side.commit(CHORE, code=1).text


@pytest.mark.parametrize(("holder", "is_stray"), [(None, True), ("calc", True), ("another", False)])
def test_an_installed_copy_of_the_project_makes_nothing_green(folder, holder, is_stray):
    site = environment(folder, ".venv")
    (site / "calc.py").write_text(SAME)
    if holder:
        (site / f"{holder}-1.0.dist-info").mkdir()
        (site / f"{holder}-1.0.dist-info/RECORD").write_text("calc.py,,\n")
    files = {"src/calc.py": SAME, "tests/test_same.py": TEST % ("same", "calc.same(1), 1")}
    begin(folder, "python -m unittest discover -s tests", files | {"pyproject.toml": 'name = "calc"\n'})
    assert folder.green()
    folder.write("src/calc.py", "syntax error (\n")
    assert ("site-packages/calc.py" in folder.commit(CHORE).text, folder.green()) == (is_stray, not is_stray)
    if is_stray:
        assert "pip install -e" in folder.refused("tests-failed", "harness", "verify")


def test_a_tool_may_have_a_release_of_the_project_of_its_own(folder, tmp_path):
    site = environment(folder, "../tool")
    folder.write(site / "calc.py", "older = True\n")
    folder.write(site / "calc-1.0.dist-info/RECORD", "calc.py,,\n")
    files = {"src/calc.py": SAME, "pyproject.toml": 'name = "calc"\n'}
    begin(folder, f"{tmp_path}/tool/bin/python -c 'import calc'", files)
    assert folder.green()


def test_an_environment_that_a_tool_names_after_the_real_folder_is_used(folder, tmp_path):
    folder.write("../envs/of-project/pyvenv.cfg", "")
    own = f"[ $PWD != {folder.path} ] || VIRTUAL_ENV={tmp_path}/envs/of-project"
    folder.write("../bin/poetry", f'#!/bin/sh\n{own}\n[ -d "$VIRTUAL_ENV" ] && echo "$VIRTUAL_ENV"\n', 0o755)
    folder.env = {**folder.env, "PATH": f"{tmp_path}/bin:{folder.env['PATH']}"}
    begin(folder, "poetry run tests", {"poetry.lock": ""})
    assert folder.green() and not folder.status()["head"]["in_place"]


def test_an_install_in_the_checkout_leaves_the_real_environment_alone(folder):
    site = environment(folder, ".venv")
    tool = f"#!{folder.path}/.venv/bin/python\nimport os, site\n"
    tool += "open(site.getsitepackages()[0] + '/project.pth', 'w').write(os.getcwd())\n"
    folder.write(".venv/bin/install", tool, 0o755)
    begin(folder, "install && grep -q fine app.txt", {"app.txt": "fine\n"})
    folder.append("app.txt", "more\n")
    folder.commit(CHORE)
    assert (site / "project.pth").read_text() == str(folder.path) and not folder.status()["head"]["in_place"]


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("npm"), reason="needs npm")
def test_a_package_of_an_npm_workspace_comes_from_the_commit(folder):
    use = 'const test = require("node:test"), assert = require("assert"), calc = require("@shop/calc");\n'
    folder.write("package.json", '{"private": true, "workspaces": ["packages/*"]}')
    folder.write("packages/calc/package.json", '{"name": "@shop/calc", "version": "1.0.0"}')
    folder.run("npm", "install", "--offline", "--no-audit", "--no-fund")
    files = {
        "packages/calc/index.js": "exports.one = 1;\n",
        "test/one.test.js": use + 'test("one", () => assert(calc.one));\n',
    }
    begin(folder, "node --test", files)
    folder.append("packages/calc/index.js", "exports.add = (a, b) => a + b;\n")
    folder.write("test/add.test.js", use + 'test("add", () => assert.equal(calc.add(1, 2), 3));\n')
    assert result(folder) == "fails-without"


def test_the_server_is_started_from_the_checkout(project):
    project.configure(serve=f"'{sys.executable}' -S -m http.server -b 127.0.0.1 $HARNESS_PORT")
    project.write("page.html", "Hello\n")
    project.write("checks/F001.sh", f"'{sys.executable}' -S checks/fetch.py\n")
    project.write("checks/fetch.py", FETCH)
    assert result(project) == "fails-without"
