"""init.sh, really run. It is written while the folder is empty, as for a project that starts with nothing."""

import json
import os
import subprocess
import sys

import pytest

from harness.runners.stacks import detect_test, setup_script

PYPROJECT = """
[build-system]
requires = ["setuptools"]
build-backend = "setuptools.build_meta"
[project]
name = "my-calc"
version = "1"
dependencies = ["six"]
[project.optional-dependencies]
colour = ["colorama"]
test = ["my_calc[colour]"]
[dependency-groups]
dev = [{ include-group = "names" }]
names = ["idna"]
"""


@pytest.fixture
def project(suite, monkeypatch):
    suite.write({"init.sh": setup_script(str(suite.root))})
    suite.env.update(GIT_CONFIG_GLOBAL=os.devnull, GIT_CONFIG_NOSYSTEM="1")
    suite.shell("git init -q")

    def set_up():
        """Run init.sh twice from another folder, and give the test command."""
        suite.shell("git add -A")
        suite.shell(f"sh '{suite.root}/init.sh'", cwd=suite.base)
        assert suite.shell(f"sh '{suite.root}/init.sh'", cwd=suite.base) == ""
        assert suite.shell("git ls-files --others --modified --exclude-standard") == ""
        monkeypatch.setenv("PATH", suite.env["PATH"])
        return detect_test(str(suite.root))

    suite.set_up = set_up
    return suite


def use_python(project, tool):
    project.need(*(["uv"] if tool.startswith("uv") else []))
    project.only(*(["uv"] if tool.startswith("uv") else []))
    (project.base / "only/python3").symlink_to(os.path.realpath(sys.executable))


def test_an_empty_project(project):
    assert project.set_up() is None
    assert sorted(os.listdir(project.root)) == [".git", "init.sh"]


def test_make_runs_its_set_up_target_but_not_install(project):
    project.need("make")
    project.write({"Makefile": "install:\n\tfalse\nsetup:\n\t@sh init.sh && touch ../ready\n"})
    project.set_up()
    assert (project.base / "ready").exists()


def test_a_missing_tool_is_named(project):
    project.write({"package.json": "{}", "pnpm-lock.yaml": ""})
    project.only("dirname", "cat", "cksum", "find", "grep", "sed", "awk")
    env = {"PATH": str(project.base / "only")}
    done = subprocess.run(["/bin/sh", "init.sh"], cwd=project.root, env=env, capture_output=True, text=True)
    assert done.returncode == 1
    assert "package.json needs pnpm, which is not on PATH" in done.stderr


def test_rust(project):
    project.need("cargo")
    project.write(
        {"Cargo.toml": '[package]\nname = "a"\nedition = "2021"\n', "src/lib.rs": "#[test] fn adds() {}"}
    )
    assert project.outcomes(project.set_up()) == {"src/lib.rs::adds": "passed"}


def test_go(project):
    project.need("go")
    test = 'package m\nimport "testing"\nfunc TestA(t *testing.T) {}\n'
    project.write({"go.mod": "module m\n\ngo 1.20\n", "a_test.go": test})
    assert project.outcomes(project.set_up()) == {"a_test.go::TestA": "passed"}


@pytest.mark.network
@pytest.mark.parametrize("tool", ["pip", "uv", "uv.lock"])
def test_a_python_package_with_extras_and_groups(project, tool):
    use_python(project, tool)
    test = "import calc, six, colorama, idna\ndef test_a(): pass\n"
    project.write({"pyproject.toml": PYPROJECT, "src/calc/__init__.py": "", "tests/test_a.py": test})
    if tool == "uv.lock":
        project.shell("uv lock")
    command = project.set_up()
    assert command.startswith("uv run") == (tool == "uv.lock")
    assert project.outcomes(command) == {"tests/test_a.py::test_a": "passed"}
    assert project.shell("git ls-files --others --modified --exclude-standard") == ""
    project.shell(f"'{project.root}/.venv/bin/python' -c 'import calc'", cwd=project.base)
    assert list(project.root.glob(".venv/lib/*/site-packages/__pycache__/six.*.pyc"))


@pytest.mark.network
def test_a_python_application_that_does_not_build_and_gains_a_requirement(project):
    use_python(project, "uv")
    manifest = '[project]\nname = "app"\nversion = "1"\ndependencies = ["six"]\n'
    test = "import one, six, idna\ndef test_a(): pass\n"
    project.write({"pyproject.toml": manifest, "one.py": "", "two.py": "", "tests/test_a.py": test})
    assert project.outcomes(project.set_up(), code=2) == {"tests/test_a.py": "failed"}
    project.write({"requirements-dev.txt": "idna\n"})
    assert project.outcomes(project.set_up()) == {"tests/test_a.py::test_a": "passed"}


@pytest.mark.network
@pytest.mark.parametrize("tool", [None, "npm", "pnpm", "yarn"])
def test_node_with_each_lock_file_or_none(project, tool):
    project.need(tool or "npm")
    package = {"scripts": {"test": "node --test"}, "devDependencies": {"is-number": "7.0.0"}}
    test = "require('is-number'); require('node:test')('a', () => {});"
    project.write({"package.json": json.dumps(package), "a.test.js": test})
    if tool:
        project.shell(f"{tool} install && rm -r node_modules")
    command = project.set_up()
    assert command == f"{tool or 'npm'} test"
    assert project.outcomes(command) == {"a.test.js::a": "passed"}
