"""`integrate` where there is no plan."""

import json

import pytest

from harness.clients import events

SETTINGS, SKILL = ".claude/settings.json", ".claude/skills/harness-check/SKILL.md"
WITH_HOOKS = ("claude", "codex", "gemini", "cursor")


def stop(repo, client="claude", **payload):
    return events.respond(client, "check", json.dumps({"cwd": str(repo.path), **payload}).encode())


def test_a_hook_and_a_skill_are_written_and_can_be_taken_out(repo):
    repo.write(SETTINGS, "{}\n")
    repo.commit("Settings")
    before = repo.files()
    output = repo.harness("integrate", *WITH_HOOKS).stdout
    repo.run("sh", "-c", output.rpartition("Next: ")[2])
    assert repo.clean() and len(repo.files()) == len(before) + 5
    assert list(json.loads(repo.read(SETTINGS))["hooks"]) == ["Stop"] and "harness check" in repo.read(SKILL)
    assert repo.json("integrate", "claude")["changed"] == []
    repo.harness("uninstall", "--as-owner")
    assert repo.files() == before and not (repo.path / ".agents").exists()


def test_a_client_without_hooks_is_refused(repo):
    assert "harness init --agent aider" in repo.harness("integrate", "claude", "aider", code=2).text
    assert repo.clean()


@pytest.mark.parametrize("is_committed", [True, False])
def test_init_sets_the_same_clients_up_in_full(repo, is_committed):
    before = repo.files()
    repo.harness("integrate", "claude", "gemini")
    if is_committed:
        repo.commit("Integrate")
    repo.harness("init", "--test", "true")
    assert repo.clean() and repo.json("integrate", "claude", "gemini")["changed"] == []
    assert "agent-hook claude guard" in repo.read(SETTINGS) and "claude check" not in repo.read(SETTINGS)
    assert stop(repo) is None
    repo.harness("uninstall", "--purge", "--as-owner")
    assert repo.files() == before


def test_the_findings_are_handed_over_once(repo, tmp_path):
    runs = tmp_path / "runs"
    repo.write("Makefile", f"test:\n\techo >>{runs}; grep -q fine app.txt || ! echo Error after $$$$ ms\n")
    repo.write("app.txt", "fine\n")
    repo.commit("Base")

    repo.write("app.txt", "broken\n")
    assert stop(repo, background_tasks=[{"type": "shell"}]) is None
    answer = stop(repo)
    assert answer["decision"] == "block" and "Tests that fail with the change" in answer["reason"]
    count = runs.read_text()
    repo.write("app.txt", "still broken\n")
    assert [stop(repo), stop(repo, session_id="another")] == [None, None] and runs.read_text() == count

    repo.write("app.txt", "fine\n")
    assert stop(repo) is None and runs.read_text() == count
    repo.write("app.txt", "broken in the same way\n")
    assert stop(repo, "cursor") == {} and runs.read_text() != count
