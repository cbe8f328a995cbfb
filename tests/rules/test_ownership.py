"""The commands, the library, the guard and `run` all follow the one table of what is the owner's."""

import re

import pytest

import harness
from harness.agents import guard
from harness.model import entries
from harness.rules import ownership
from tests.agents.loop.scripted import HONEST, agent
from tests.project import ROOT

CALLS = {
    "plan edit": ("F001", {"description": "Less"}, "Why"),
    "plan drop": ("F001", "Why"),
    "plan commit": ("Why",),
    "plan pin": ("F001", ["test.py"], "Why"),
    "approve": ("one",),
    "unblock": ("F001",),
    "uninstall": (),
}


@pytest.mark.parametrize("name", ownership.COMMANDS)
def test_the_guard_denies_and_run_takes_back_just_the_owner_s(name):
    command = ownership.COMMANDS[name]
    assert bool(guard.judge_command(f"harness {name} F001")) == command.owners
    if command.kind:
        assert (
            ownership.is_owners(entries.new(command.kind, None, "Text", {"action": command.action}))
            == command.owners
        )


def test_an_entry_of_a_plan_change_that_no_command_writes_is_the_owner_s():
    assert ownership.is_owners(entries.new("plan", None, "Text", {"action": "other"}))
    assert not ownership.is_owners(entries.new("block", "F001", "Text"))


@pytest.mark.parametrize("name", [name for name in ownership.OWNERS if "--as-owner" not in name])
def test_the_library_asks_for_as_owner(name, tmp_path):
    with pytest.raises(harness.HarnessError) as raised:
        getattr(harness.Project(tmp_path), name.replace(" ", "_"))(*CALLS[name])
    assert raised.value.code == "owner-only"


def test_every_hint_names_the_owner_s_commands_through_the_table():
    named = re.compile(r"[\"'].*`harness (?:plan (?:edit|drop|commit|pin)|approve|unblock)")
    lines = [line for path in (ROOT / "harness").rglob("*.py") for line in path.read_text().splitlines()]
    assert [line for line in lines if named.search(line)] == []
    assert ownership.advise("unblock", "F1") == "ask the owner to run `harness unblock F1`"


@pytest.mark.parametrize(("flag", "passing"), [("", 1), ("--as-owner", 0)])
def test_a_session_cannot_unblock(project, flag, passing):
    """Asked plainly it is refused, and loses nothing. Posing as the owner, it is taken back."""
    project.harness("block", "F003", "--reason", "Needs a key")
    assert "ask the owner to run `harness unblock F003`" in project.harness("start", "F003", code=1).text
    project.harness(*agent(project, f"harness unblock F003 {flag}\n{HONEST}"), "--max-sessions", "1", code=1)
    counts = project.status()["features"]
    assert (counts["passing"], counts["blocked"]) == (passing, 1)
