"""A client is one module and its name. A toy client shows that nothing else has to know of it."""

import json
import subprocess
import sys
import types

import pytest

from harness import clients
from harness.clients import events, integrate, outcomes
from harness.clients.contract import Client, Launch, SessionOutcome
from harness.clients.parts import Block
from harness.errors import HarnessError


class Toy(Client):
    parts = (Block(".toy/rules.md", "claude-import.md", "@AGENTS.md"),)
    next_step = "Wind it up."

    def launch(self, request):
        return Launch(["toy", *request.extra], stdin=request.prompt)

    def read(self, transcript):
        return SessionOutcome(answered=True, message=transcript.last("oops")["why"], tokens=7)

    def answer(self, event, text):
        return {event: text}

    def shows_compaction(self, line):
        return line == b"forgot\n"


@pytest.fixture
def toy(monkeypatch):
    monkeypatch.setitem(sys.modules, "harness.clients.toy", types.SimpleNamespace(CLIENT=Toy()))
    monkeypatch.setattr(clients, "NAMES", (*clients.NAMES, "toy"))


def respond(project, event, **payload):
    return events.respond("toy", event, json.dumps({"cwd": str(project.path), **payload}).encode())


def test_a_new_client_is_launched_and_read(toy, tmp_path):
    assert clients.launch("toy", "Do it", [], False, ["-x"]) == Launch(["toy", "-x"], {}, "Do it")
    (tmp_path / "output").write_text('{"type": "oops", "why": "Overloaded"}\n')
    outcome = outcomes.read_outcome("toy", 1, str(tmp_path / "output"))
    assert outcome == SessionOutcome(outcomes.USAGE_LIMIT, "Overloaded", tokens=7, answered=True)


def test_a_new_client_is_integrated_and_taken_out(toy, repo):
    changed = integrate.apply(str(repo.path), ["toy"])
    assert changed == [".toy/rules.md"] and "@AGENTS.md" in repo.read(".toy/rules.md")
    assert integrate.remarks(["toy"], changed) == ["Wind it up."]
    assert integrate.remove_all(str(repo.path)) == ["deleted .toy/rules.md"]
    assert not (repo.path / ".toy").exists()


def test_a_new_clients_hooks_answer_in_its_own_form(toy, project, tmp_path):
    assert "Add numbers" in respond(project, "brief")["brief"]
    assert "skips the hooks" in respond(project, "guard", tool_input={"command": "git commit -n"})["guard"]
    project.write("new.txt", "work\n")
    assert "new.txt" in respond(project, "stop")["stop"]
    chat = tmp_path / "chat"
    chat.write_text("hello\n")
    assert respond(project, "rebrief", transcript_path=str(chat)) is None
    chat.write_text("hello\nforgot\n")
    assert "Add numbers" in respond(project, "rebrief", transcript_path=str(chat))["rebrief"]


@pytest.mark.parametrize("name", clients.NAMES)
def test_a_client_has_hooks_exactly_where_the_clients_settings_call_them(name):
    written = b"".join(edit(None) for edit in integrate.edits([name]).values())
    assert (f"agent-hook {name} ".encode() in written) == clients.load(name).has_hooks


def test_a_client_without_hooks_gets_no_answer():
    with pytest.raises(HarnessError) as raised:
        events.respond("aider", "guard", b"{}")
    assert raised.value.code == "unknown-hook"


def test_only_hooks_need_harness_on_the_path_and_only_a_change_has_a_next_step(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    step, warning = integrate.remarks(["codex", "codex"], [".codex/hooks.json"])
    assert "trusted the project" in step and "not on PATH" in warning
    assert integrate.remarks(["codex"], []) == [warning]
    assert integrate.remarks(["aider"], []) == []


def test_a_command_that_is_let_through_loads_nothing_heavy():
    code = (
        "import sys; from harness.clients import events\n"
        """events.respond('codex', 'guard', b'{"tool_input": {"command": "npm test"}}')\n"""
        "print(*sys.modules)"
    )
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert "harness.clients.guard" in loaded
    heavy = {"tree_sitter", "yaml", "tomllib", "git", "harness.commands", "harness.clients.outcomes"}
    assert heavy & set(loaded.split()) == set()
