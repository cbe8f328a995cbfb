"""Caps on cost and tokens, and the notices that a run sends."""

import json
from contextlib import closing

import pytest

import harness
from harness.cli.run_screen import table
from harness.model.events import AgentSession
from harness.run import state
from harness.run.options import Options
from harness.run.session import Usage, read_usage
from harness.run.state import Limits, Tally
from tests.project import slow
from tests.run.scripted import HONEST, ONCE, agent, from_home, sessions

REPORT = '{"cost_usd": 0.4, "tokens": 900}\r\n'
SPEND = f"echo '{REPORT.strip()}' >\"$HARNESS_USAGE\"\n"
NOTIFY = ("--notify", 'cat >>"$HOME/events"')


def notices(project):
    return [json.loads(line) for line in from_home(project, "events").splitlines()]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32"])
def test_a_report_is_read_however_it_was_saved(tmp_path, encoding):
    (tmp_path / "usage").write_bytes(REPORT.encode(encoding))
    assert read_usage(str(tmp_path / "usage")) == Usage(0.4, 900)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("cost: 1", "not JSON"),
        ("[" * 60000, "not JSON"),
        ("[1]", "no JSON object"),
        ('{"total_cost_usd": 1}', "neither"),
        (" " * 70000 + "{}", "over 64 KiB"),
        *(
            (f'{{"cost_usd": {value}}}', "`cost_usd`")
            for value in ("-1", "NaN", "1e999", "true", '"0.4"', "9" * 5000)
        ),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_report_counts_for_nothing_and_names_its_fault(tmp_path, text, cause):
    (tmp_path / "usage").write_text(text)
    usage = read_usage(str(tmp_path / "usage"))
    assert usage.cost_usd is None and cause in usage.problem


def limit_after(spent, client="codex", problem="", **caps):
    limits = Limits(Options(command="true", **caps), tally := Tally())
    for cost, tokens in spent:
        tally.sessions.append(AgentSession(1, "F001", "", 0, cost_usd=cost, tokens=tokens))
        limits.expect_report(tally.sessions[-1], client, problem)
    return limits.reached()


def test_a_cap_is_reached_at_its_very_value():
    assert limit_after([(0.1, None)] * 10, max_cost=1) and limit_after([(None, 900)], max_tokens=900)
    assert not limit_after([(0.99, 899)], max_cost=1, max_tokens=900) and not limit_after([(1e9, 10**9)])


def test_a_cap_cannot_hold_without_its_own_kind_of_report():
    assert "with --max-tokens instead" in limit_after([(None, 900)], max_cost=5)
    assert "$HARNESS_USAGE is empty" in limit_after([(None, 900)], None, "is empty", max_cost=5)
    assert not limit_after([(None, 900)], max_tokens=5000) and not limit_after([(0.0, 900)], max_cost=5)


@pytest.mark.parametrize("cap", [0, -1, float("nan"), float("inf")])
def test_a_cap_is_a_positive_number(tmp_path, cap):
    with pytest.raises(harness.HarnessError, match="--max-cost cannot be"):
        harness.Project(tmp_path).run(command="true", max_cost=cap)


def test_the_table_has_a_row_for_each_worker():
    held = [
        AgentSession(1, "F002", "", 0, "passed", cost_usd=1.0, tokens=2000, worker=2),
        AgentSession(2, "F001", "", 10, cost_usd=0.25, worker=1),
        AgentSession(3, "F002", "", 3700, worker=2, role="reviewer"),
    ]
    assert table(held, 3, 40, 0, 3725) == [
        "Worker  Feature  Doing   Time     Cost",
        "1       F001     build   1:01:55  $0.25",
        "2       F002     review  0:25     $1.00",
        "3       -",
        "1 passed in 3 sessions | 1:02:05 | $1.25 of $40.00 | 2,000 tokens",
    ]


def test_a_notice_that_hangs_or_fails_is_reported_and_stops_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(state, "NOTICE_SECONDS", 0.2)
    told = []
    with closing(state.Notifier("sleep 600", str(tmp_path), told.append)) as notifier:
        notifier.send("finished", "Why")
    monkeypatch.undo()
    with closing(state.Notifier("echo No route >&2; exit 7", str(tmp_path), told.append)) as notifier:
        notifier.send("finished", "Why")
    assert [event.problem for event in told] == ["was ended after 0.2 s", "exited with code 7: No route"]


def test_no_session_starts_past_the_cap_and_the_owner_hears_of_it(project):
    script = SPEND + 'harness note question "Which key?"; harness block F001 --reason "No key"'
    result = project.json(*agent(project, script), "--max-cost", "0.4", *NOTIFY, code=1)
    assert sessions(project) == ["F001"] and "--max-cost 0.4" in result["reason"]
    (entry,) = project.json("log", "--kind", "session")["entries"]
    assert (entry["feature"], entry["cost_usd"], entry["tokens"]) == (
        "F001",
        "0.4",
        "900",
    ) and project.clean()
    question, blocked, finished = notices(project)
    assert (question["event"], question["item"]["summary"]) == ("needs-owner", "Which key?")
    assert (blocked["event"], blocked["feature"]) == ("blocked", "F001")
    assert (finished["event"], finished["complete"], finished["cost_usd"]) == ("finished", False, 0.4)


@slow
def test_with_no_report_the_run_keeps_the_work_and_stops(project):
    result = project.json(*agent(project, HONEST), "--max-tokens", "100", code=1)
    assert "the cap cannot hold" in result["reason"] and project.passing() == sessions(project) == ["F001"]
    assert project.json("log", "--kind", "session")["entries"] == []


@slow
def test_an_early_report_does_not_stand_in_for_a_total_that_cannot_be_read(project):
    heard = """until harness status --json | grep -q '"cost_usd": 0.4'; do sleep 0.1; done\n"""
    script = SPEND + heard + """echo '{"cost_usd": 50}' >>"$HARNESS_USAGE"\n""" + HONEST
    result = project.json(*agent(project, script), "--max-cost", "10", code=1)
    assert "the cap cannot hold" in result["reason"] and "not JSON" in result["reason"]
    assert sessions(project) == ["F001"]


@slow
def test_the_closing_lines_send_the_owner_to_the_review(project):
    said = project.harness(*agent(project, 'harness block F001 --reason "No key"'), *ONCE, code=1).text
    assert (
        "Review: 1 item for the owner (1 blocked): `harness review`" in said and "ask the owner" not in said
    )


@slow
def test_workers_log_the_cost_of_reviews_and_of_work_that_does_not_land(project):
    both = (
        'touch "$HOME/$HARNESS_FEATURE"; until [ -e "$HOME/F001" -a -e "$HOME/F002" ]; do sleep 0.1; done\n'
    )
    script = SPEND + both + 'echo "$HARNESS_FEATURE" >app.txt\n' + HONEST
    reviewer = SPEND + """echo '{"pass": true, "reasons": []}' >"$HARNESS_VERDICT" """
    options = ("--jobs", "2", "--max-sessions", "2", "--review", "all", "--review-command", reviewer)
    result = project.json(*agent(project, script), *options, "--max-tokens", "9000", code=1)
    logged = [entry["feature"] for entry in project.json("log", "--kind", "session")["entries"]]
    assert sorted(logged) == ["F001", "F001", "F002", "F002"] and result["tokens"] == 3600
    assert len(project.passing()) == 1 and project.findings() == []
    assert [one["verdict"] for one in project.json("log", "--kind", "verdict")["entries"]] == ["pass"]


@slow
def test_the_owner_hears_of_a_wait_and_an_approval_and_may_answer_from_the_notice(project):
    project.write(
        ".harness/goals.yaml", "phases: [{id: one, approval: true}, {id: two, depends_on: [one]}]\n"
    )
    project.edit_list(lambda all: [one.update(phase="one" if one is all[0] else "two") for one in all])
    project.harness("plan", "commit", "--reason", "Phases", "--as-owner")
    script = 'mkdir "$HOME/once" && exit 75\n' + HONEST
    notify = 'cat >>"$HOME/events"; [ "$HARNESS_EVENT" != needs-owner ] || harness approve one --as-owner'
    project.harness(*agent(project, script), "--notify", notify, "--max-wait", "0.01", code=None)
    assert [notice["event"] for notice in notices(project)] == ["waiting", "needs-owner", "finished"]
    assert not project.json("list")["phases"][0]["awaits_approval"]


@slow
def test_a_run_that_breaks_off_says_so_too(project):
    project.write("app.txt", "mine\n")
    project.harness(*agent(project, HONEST), *NOTIFY, code=1)
    (notice,) = notices(project)
    assert notice["event"] == "finished" and "uncommitted work" in notice["reason"]
