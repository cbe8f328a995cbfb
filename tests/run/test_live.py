"""Watching, steering and stopping a run from another terminal."""

import json
import threading

import pytest

from harness.clients import events
from harness.store import live_run
from tests.project import slow, wait_for
from tests.run.scripted import BUILD, HONEST, agent, attempts, from_home, rescued, sessions
from tests.run.watching import KEEP_PROMPT, PAUSE, running

SPEND = """echo '{"cost_usd": 0.5}' >"$HARNESS_USAGE"\n"""


def test_status_shows_a_run_until_it_is_killed(project):
    with running(project, SPEND + PAUSE) as run:
        wait_for(lambda: project.status()["run"]["cost_usd"])
        shown = project.status()["run"]
        assert (shown["sessions"], shown["working"], shown["cost_usd"]) == (1, ["F001"], 0.5)
        project.harness("stop", "--as-owner")
        assert "A run is stopping, working on F001 (1 session, $0.50)" in project.harness("status").text
        run.process.kill()
        run.process.wait()
        assert project.status()["run"] is None
    assert project.json("stop", "--as-owner", code=1)["error"]["code"] == "no-run"


@pytest.mark.parametrize("client", ["claude", "codex", "gemini"])
def test_a_hook_hands_over_each_message_once(client, tmp_path, monkeypatch):
    def answer(**more):
        payload = {"cwd": str(tmp_path), "tool_input": {"command": "ls"}, **more}
        return json.dumps(events.respond(client, "guard", json.dumps(payload).encode()))

    monkeypatch.setenv(live_run.HEARD, str(tmp_path / "heard"))
    monkeypatch.setenv("HARNESS_FEATURE", "F001")
    live_run.add_steering(str(tmp_path), "Use decimals", None)
    live_run.add_steering(str(tmp_path), "For another", "F002")
    assert "Use decimals" not in answer(agent_id="a subagent")
    first = answer()
    assert "Use decimals" in first and "deny" in first and "For another" not in first
    assert "deny" not in answer()


def test_bad_steering_is_refused(project):
    project.harness("plan", "drop", "F003", "--reason", "Not needed", "--as-owner")
    for words, code in (
        ([" "], "usage"),
        (["x" * 6001], "usage"),
        (["Go", "--feature", "F9"], "unknown-feature"),
        (["Go", "--feature", "F003"], "not-open"),
    ):
        assert project.json("steer", *words, "--as-owner", code=None)["error"]["code"] == code
    assert project.json("steer", "Go", code=1)["error"]["code"] == "owner-only"


@slow
def test_steering_reaches_the_running_session_and_later_prompts(project):
    hook = 'echo {} | harness agent-hook claude stop >"$HOME/hook-$HARNESS_FEATURE"\n'
    project.harness("steer", "Said before the run", "--as-owner")
    script = KEEP_PROMPT + PAUSE + hook + HONEST
    with running(project, script, "--jobs", 2, at=["F001", "F002"]) as run:
        project.harness("steer", "Use {{decimals}}", "--as-owner")
        project.harness("steer", "Mind the zero", "--feature", "F003", "--as-owner")
        assert run.finish()["complete"]
    assert "Said before the run" in from_home(project, "prompt-F001")
    heard, prompt = from_home(project, "hook-F001"), from_home(project, "prompt-F003")
    assert "Use {{decimals}}" in heard and "Said before" not in heard and "zero" not in heard
    assert "- Use {{decimals}}\n- Mind the zero" in prompt and from_home(project, "hook-F003") == ""
    project.harness("plan", "add", "More")
    project.harness(*agent(project, HONEST))
    assert "decimals" not in from_home(project, "prompt")


@slow
def test_stop_lets_the_sessions_finish_and_binds_no_later_run(project):
    ids = ["F001", "F002"]
    with running(project, PAUSE + HONEST, "--jobs", 2, at=ids) as run:
        project.harness("steer", "Mind the zero", "--feature", "F003", "--as-owner")
        project.harness("stop", "--as-owner")
        assert run.finish()["reason"] == "the owner stopped the run"
    assert project.passing() == sorted(sessions(project)) == ids and project.green()
    project.harness(*agent(project, HONEST))
    assert "Mind the zero" in from_home(project, "prompt")


@slow
@pytest.mark.parametrize("jobs", [1, 2])
def test_stop_now_saves_the_work_and_counts_no_attempt(project, jobs):
    with running(project, SPEND + BUILD + PAUSE, "--jobs", jobs, at=["F001", "F002"][:jobs]) as run:
        project.harness("stop", "--as-owner", "--now")
        assert run.result()["reason"] == "the owner stopped the run"
    assert rescued(project, "src/F001.txt") and attempts(project) == [] and project.clean()
    assert len(project.json("log", "--kind", "session")["entries"]) == jobs


@slow
def test_during_a_wait_the_owner_can_change_the_plan_and_stop(project):
    with running(project, "exit 75", at=()) as run:
        wait_for(lambda: (project.status()["run"] or {}).get("waiting_until"))
        project.harness("block", "F003", "--reason", "Later")
        project.harness("stop", "--as-owner")
        assert run.result()["blocked"] == ["F003"] and sessions(project) == ["F001"]


@slow
def test_a_program_can_steer_the_run_that_it_holds(project):
    import harness

    opened = harness.Project(project.path)

    def on_event(event):
        if isinstance(event, harness.SessionStarted) and event.session.number == 1:
            opened.plan_drop("F003", "Not needed", as_owner=True)

    command, results = agent(project, PAUSE + HONEST)[2], []
    thread = threading.Thread(target=lambda: results.append(opened.run(command=command, on_event=on_event)))
    thread.start()
    try:
        wait_for(lambda: sessions(project))
        project.run("sh", "-c", "harness plan drop F002 --reason Later --as-owner")
    finally:
        project.run("touch", f"{project.env['HOME']}/go")
        thread.join()
    assert results[0].complete and sessions(project) == ["F001"] and attempts(project) == []
