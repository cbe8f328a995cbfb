"""The scratch checkout is what the tests really use, and it never outlasts the challenge."""

import os
import shutil
import signal
import subprocess
import sys

import pytest

from tests.project import wait_for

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
raise SystemExit(server.getresponse().status != 200)
"""


def begin(folder, test, files):
    folder.git("init")
    for path, text in {"init.sh": "", ".gitignore": ".venv/\nnode_modules/\n", **files}.items():
        folder.write(path, text)
    folder.commit("Start")
    folder.harness("init", "--feature", "Add", "--test", test)


def result(folder):
    folder.harness("done", "F001")
    return folder.json("show", "F001")["feature"]["challenge"]


@pytest.mark.parametrize(
    ("install", "expected"), [("path", "fails-without"), ("finder", "fails-without"), ("copy", "cannot-run")]
)
def test_an_install_of_the_project_does_not_stand_in_for_the_scratch_tree(folder, install, expected):
    folder.run(sys.executable, "-m", "venv", "--without-pip", ".venv")
    (site,) = folder.path.glob(".venv/lib/python*/site-packages")
    code = "def add(a, b):\n    return a + b\n"
    if install == "path":
        (site / "project.pth").write_text(f"{folder.path}/src\n")
    elif install == "finder":
        (site / "project_finder.py").write_text(FINDER % f"{folder.path}/src/calc.py")
        (site / "project.pth").write_text("import project_finder\n")
    else:
        (site / "calc.py").write_text(code)
    begin(
        folder,
        "python -m unittest discover -s tests",
        {"tests/test_start.py": TEST.replace(", calc", "") % ("start", "1, 1")},
    )
    folder.write("src/calc.py", code)
    folder.write("tests/test_add.py", TEST % ("add", "calc.add(1, 2), 3"))
    assert result(folder) == expected


@pytest.mark.skipif(not shutil.which("npm"), reason="needs npm")
def test_a_package_of_an_npm_workspace_comes_from_the_scratch_tree(folder):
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


def test_the_server_is_started_from_the_scratch_tree(project):
    project.configure(serve=f"'{sys.executable}' -S -m http.server -b 127.0.0.1 $HARNESS_PORT")
    project.write("page.html", "Hello\n")
    project.write("checks/F001.sh", f"'{sys.executable}' -S checks/fetch.py\n")
    project.write("checks/fetch.py", FETCH)
    assert result(project) == "fails-without"


def test_a_check_that_names_the_real_tree_cannot_be_challenged(project):
    project.write("src/F001.txt", "done\n")
    project.write("checks/F001.sh", f"test -f '{project.path}/src/F001.txt'\n")
    assert result(project) == "cannot-run"


def test_what_one_run_built_does_not_reach_the_next(project):
    project.write("src/F001.txt", "done\n")
    project.write("checks/F001.sh", "cp src/F001.txt built.local 2>/dev/null; grep -q done built.local\n")
    assert result(project) == "fails-without"


def test_a_kill_leaves_nothing_behind(project, tmp_path):
    (temporary := tmp_path / "temporary").mkdir()
    project.build("F001")
    project.append(
        "checks/F001.sh", f"case $PWD in *harness-scratch-*) touch '{tmp_path}/began'; sleep 60 ;; esac\n"
    )
    before = project.files()
    env = {**project.env, "TMPDIR": str(temporary)}
    done = subprocess.Popen(["harness", "done", "F001"], cwd=project.path, env=env, start_new_session=True)
    wait_for((tmp_path / "began").exists)
    assert list(temporary.iterdir())
    os.killpg(done.pid, signal.SIGKILL)
    done.wait()
    wait_for(lambda: not list(temporary.iterdir()))
    assert project.status()["features"]["passing"] == 0 and project.files() == before
    assert project.git("worktree", "list").count("\n") == 0
