"""What a release made, and what was written against it, works with today's code."""

import json
import shutil
import subprocess
import sys

import pytest

from tests.project import LIGHT, ROOT, Project

RELEASES = ("1360129", "61142d1")
# The release and today's code each run this, to print every command with its options.
OPTIONS = """
import click, json
from harness.cli import harness

def commands(group, path):
    for name in [*group.list_commands(None), *["hook", "agent-hook"] * (not path)]:
        command = group.get_command(None, name)
        yield path + name, [word for one in command.params for word in one.opts if word[0] == "-"]
        if isinstance(command, click.Group):
            yield from commands(command, f"{name} ")

print(json.dumps(dict(commands(harness, ""))))
"""


@pytest.fixture(params=RELEASES)
def installed(tmp_path, request):
    """The folder in which the release is installed."""
    paths = ("harness", "hooks", "init_templates")
    archive = subprocess.run(["git", "-C", ROOT, "archive", request.param, *paths], capture_output=True)
    if archive.returncode:
        pytest.skip("this checkout lacks the released commit")
    (place := tmp_path / "site-packages").mkdir()
    subprocess.run(["tar", "-x", "-C", place], input=archive.stdout, check=True)
    return place


def keys(value, path=""):
    """Every key of a JSON value, at any depth."""
    if isinstance(value, list):
        return {key for item in value for key in keys(item, path)}
    pairs = value.items() if isinstance(value, dict) else ()
    return {key for name, item in pairs for key in (f"{path}.{name}", *keys(item, f"{path}.{name}"))}


def test_the_released_commands_and_options_remain(folder, installed):
    old = json.loads(folder.run(sys.executable, "-c", OPTIONS, env={"PYTHONPATH": str(installed)}).stdout)
    new = json.loads(folder.run(sys.executable, "-c", OPTIONS).stdout)
    assert "--reason" in old["plan commit"] and old != new
    assert {name: lost for name, options in old.items() if (lost := set(options) - set(new[name]))} == {}


@pytest.mark.slow
def test_a_repository_of_the_release_goes_on_after_an_upgrade(folder, installed):
    project = Project(folder.path, {**folder.env, "PYTHONPATH": str(installed)})
    for path, text in LIGHT.items():
        project.write(path, text)
    project.git("init")
    project.commit("Start")
    features = [word for text in ("Add", "Subtract", "Multiply") for word in ("--feature", text)]
    project.harness("init", *features, "--test", "sh suite.sh", "--agent", "claude")
    project.finish("F001")
    project.replace("feature_list.json", "Subtract", "Do less")
    project.commit_ungated("Reword")
    project.harness("plan", "commit", "--reason", "Accepted", "--as-owner")
    project.harness("note", "fact", "Numbers are whole")
    project.harness("block", "F003", "--reason", "Later")
    project.harness("start", "F002")
    project.write("draft.txt", "unfinished\n")
    project.harness("revert")
    looks = [
        ["status"],
        ["list"],
        ["show", "F001"],
        ["log"],
        ["checkpoints"],
        ["audit"],
        ["doctor"],
        ["search", "whole"],
    ]
    before = [project.json(*words) for words in looks]
    shims = {path: path.read_bytes() for path in (project.path / ".git").glob("*hooks/*")}
    assert str(installed).encode() in shims[project.path / ".git/harness-hooks/gate"]

    for name in ("harness", "hooks", "init_templates"):
        shutil.rmtree(installed / name)
        shutil.copytree(ROOT / name, installed / name)

    for words, old in zip(looks, before, strict=True):
        new = project.json(*words)
        assert keys(old) <= keys(new), words
        assert (
            words == ["doctor"]
            or {key: new[key] for key in old if not keys(new[key]) - keys(old[key])}.items() <= old.items()
        )
    assert "`harness install` brings them up to date" in project.harness("doctor").text
    assert project.warnings() == []
    shown = project.json("show", "F001")["feature"]
    if "challenge" in before[2]["feature"]:
        assert (shown["proof"], shown["challenge"]) == ("proven", "fails-without")
    else:
        assert "F001  claimed      Add (it has had no challenge yet" in project.harness("list").text
    project.harness("undo")
    assert project.read("draft.txt") == "unfinished\n"
    project.commit("Work that names no feature, as one is started")
    project.write("checks/F001.sh", "false\n")
    project.refused_commit("tests-failed", "F002: break it")
    project.git("checkout", "HEAD", "checks")
    project.git("switch", "-c", "side")
    project.finish("F002")
    project.git("switch", "main")
    project.harness("unblock", "--as-owner", "F003")
    project.finish("F003")
    project.git("merge", "--no-edit", "side")
    assert project.status()["complete"] and all(finding["settled"] for finding in project.findings())
    assert {path: path.read_bytes() for path in shims} == shims
    project.harness("uninstall", "--as-owner")
    assert not (project.path / ".git/hooks/commit-msg").exists()
