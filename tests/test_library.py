"""`harness.Project`, as a program uses it."""

import os
import re
import sys

import click
import pytest

import harness
from harness import cli
from tests.project import ROOT


def command_names(group=cli.harness, prefix=""):
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        yield from command_names(command, f"{name}_") if isinstance(command, click.Group) else [prefix + name]


def children():
    try:
        return os.waitpid(-1, os.WNOHANG)
    except ChildProcessError:
        return None


def test_every_command_has_a_method_and_the_manual_lists_it():
    methods = {name for name in vars(harness.Project) if not name.startswith("_")} - {"open"}
    assert methods - {"review_accept", "review_reject"} == {
        "features" if name == "list" else name for name in command_names()
    } - {"mcp"}
    page = (ROOT / "docs/library.md").read_text()
    assert [name for name in methods if f"`{name}(" not in page] == []


def test_every_public_name_loads_and_every_result_is_public():
    from harness import results

    assert all(getattr(harness, name).__name__ == name for name in harness.__all__)
    own = {name for name, one in vars(results).items() if getattr(one, "__module__", "") == results.__name__}
    assert own <= set(harness.__all__)


def test_a_program_may_import_every_public_name_at_once():
    exec("from harness import *", names := {})
    assert {"Project", "HarnessError", "Refusal", "Status", "Waiting", "Gap"} < set(names)
    assert not hasattr(harness, "Value") and not hasattr(harness, "Listener")


def test_importing_the_package_loads_nothing(folder):
    code = "import sys; before = set(sys.modules); import harness; print(*set(sys.modules) - before)"
    assert folder.run(sys.executable, "-c", code).stdout.split() == ["harness"]


@pytest.mark.slow
def test_the_manual_s_example(folder):
    folder.write("shop/init.sh", "# The usual one makes a virtual environment, which is slow.\n")
    code, shown = re.findall(r"(?s)```(?:python|text)\n(.*?)```", (ROOT / "docs/library.md").read_text())[:2]
    assert folder.run(sys.executable, "-c", code).text == shown


def test_a_result_is_the_object_that_the_command_prints(project):
    project.finish("F001")
    opened = harness.Project.open(project.path / "checks")
    for words, result in [
        (["status"], opened.status()),
        (["list"], opened.features()),
        (["show", "F001"], opened.show("F001")),
        (["log"], opened.log()),
        (["checkpoints"], opened.checkpoints()),
        (["search", "numbers"], opened.search("numbers")),
        (["audit"], opened.audit()),
        (["revert", "--dry-run"], opened.revert(dry_run=True)),
    ]:
        assert result.as_json() == project.json(*words)


@pytest.mark.slow
def test_it_prints_nothing_and_leaves_nothing_open(project, capfd):
    events, folder = [], os.getcwd()
    descriptors, waiting = len(os.listdir("/dev/fd")), children()
    with harness.Project.open(project.path, events.append) as opened:
        added = opened.plan_add("Divide numbers", steps=["Divide 6 by 3"], depends_on=["F001"]).features[0]
        opened.plan_edit(added, {"priority": "low"}, "It can wait", as_owner=True)
        opened.start("F001")
        opened.note("fact", "Numbers are whole")
        with pytest.raises(harness.Refusal) as refusal:
            opened.done()
        assert [violation.code for violation in refusal.value.violations] == ["no-proof"]
        opened.commit("Keep the notes")
        project.build("F001")
        assert opened.done(message="Add numbers").green
        project.write("app.txt", "broken\n")
        assert opened.revert().files == ["app.txt"] and opened.undo().rescue and opened.revert().rescue
        opened.block(added, "Not yet")
        agent = 'echo true >"checks/$HARNESS_FEATURE.sh"; harness done "$HARNESS_FEATURE"'
        summary = opened.run(command=agent, jobs=2)
        assert (summary.complete, summary.blocked, summary.features.passing) == (False, [added], 3)
        assert opened.verify().green and opened.doctor().ok and os.path.exists(opened.report().path)
        assert opened.audit("HEAD~1..HEAD", retest=True).unsettled == []
    ended = [event.session for event in events if isinstance(event, harness.SessionEnded)]
    assert sorted((one.feature, one.outcome) for one in ended) == [("F002", "passed"), ("F003", "passed")]
    assert harness.CommandStarted("sh suite.sh") in events
    assert (len(os.listdir("/dev/fd")), children(), os.getcwd()) == (descriptors, waiting, folder)
    assert capfd.readouterr() == ("", "")


def test_changing_a_result_changes_nothing_else(project):
    opened = harness.Project.open(project.path)
    opened.show("F001").feature.data["steps"].append("Mine")
    assert opened.show("F001").feature.steps == []


@pytest.mark.parametrize(
    ("call", "code"),
    [
        (lambda project: project.done("F999"), "unknown-feature"),
        (lambda project: project.note("thought", "Text"), "usage"),
        (lambda project: project.features(state="finished"), "usage"),
        (lambda project: project.log(limit=0), "usage"),
        (lambda project: project.block("F001", " "), "usage"),
        (lambda project: project.run(), "usage"),
        (lambda project: project.run(command="true", jobs=0), "usage"),
        (lambda project: project.commit("Text", trailers="no colon"), "usage"),
        (lambda project: project.plan_add("Text", passes=True), "usage"),
        (lambda project: project.plan_add("Text", steps="One step"), "list-invalid"),
        (lambda project: project.report("/dev/null/report.html"), "system"),
        (lambda project: harness.Project.open(os.path.dirname(project.path)), "no-repository"),
        (lambda project: harness.Project.open(project.path + "/missing"), "no-repository"),
    ],
)
def test_a_failure_is_a_harness_error_with_a_code(project, call, code):
    with pytest.raises(harness.HarnessError) as raised:
        call(harness.Project.open(project.path))
    assert raised.value.code == code and raised.value.fix
