"""`harness review`, proposals and the owner's reasons, through the commands."""

import os
import pty
import select
import subprocess
import termios
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import harness
from harness.model import entries
from tests.project import LIST, LOG, slow, wait_for
from tests.run.scripted import HONEST, agent

GOALS = ".harness/goals.yaml"


def items(project, *options):
    return project.json("review", *options)["items"]


def listed(project):
    return [(item["kind"], item["feature"]) for item in items(project)]


def first(project, kind):
    return next(item["id"] for item in items(project) if item["kind"] == kind)


def accept(project, *words, **options):
    return project.harness("review", "--accept", *words, "--as-owner", **options).text


def reject(project, name, reason, **options):
    return project.harness("review", "--reject", name, "--reason", reason, "--as-owner", **options).text


def claim(project, id):
    project.append("app.txt", f"work on {id}\n")
    project.harness("done", id, "--proof", "manual: looked")


def log(project, *made):
    project.append(LOG, b"".join(entry.render() for entry in made).decode())


def briefing(project):
    return project.harness("status").stdout


def test_items_are_ranked_decided_and_the_same_in_a_clone(project, tmp_path):
    claim(project, "F001")
    project.harness("note", "deviation", "Used floats")
    project.harness("note", "question", "Which currency?")
    project.harness("block", "F003", "--reason", "Needs a key")
    found = items(project)
    assert [item["kind"] for item in found] == ["question", "blocked", "claimed", "deviation"]
    assert items(project.clone(tmp_path / "clone")) == found
    assert "Review: 4 items for the owner (1 question, 1 blocked," in briefing(project)
    assert "+work on F001" in project.harness("review", found[2]["id"][:5]).stdout

    before = project.state()
    assert "--as-owner" not in project.harness("review", "--accept", "claimed", code=1).text
    assert "needs an answer" in accept(project, "claimed", "question", code=2)
    assert "names no item" in accept(project, "claimed", "ffffffffffff", code=2)
    assert project.state() == before

    accept(project, "question", "--reason", "Euros")
    reject(project, "claimed", "Negative numbers come out wrong")
    reject(project, "deviation", "Use decimals")
    told = briefing(project)
    assert "Euros (asked: Which currency?)" in told and "Use decimals" in told
    assert told.count("Negative numbers") == 1 and "Deviations from" not in told
    assert "rejected (claimed): Negative numbers" in project.harness("start").stdout
    assert items(project) == [found[1]] and project.status()["review"] == 1
    assert "(Negative numbers come out wrong)" in project.harness("show", "F001").stdout
    assert len(project.json("log", "--kind", "review")["entries"]) == 3
    assert project.green() and project.clean() and project.findings() == []


def test_a_proposal_changes_nothing_until_the_owner_accepts_it(project):
    edit = ("plan", "edit", "F001", "--description", "Add  größere\tnumbers", "--reason", "Too vague")
    refusal = project.harness(*edit, code=1).text
    assert "--propose" in refusal and "as-owner" not in refusal
    before = project.read(LIST)
    id = project.json(*edit, "--propose")["id"]
    assert project.json(*edit, "--propose")["id"] == id
    assert project.read(LIST) == before and listed(project) == [("proposal", "F001")]
    assert '-  "description": "Add numbers"' in items(project, id)[0]["diff"]
    accept(project, id)
    assert project.features()[0]["description"] == "Add  größere\tnumbers"
    assert briefing(project).count("edited: Too vague") == 1
    assert items(project) == [] and project.green() and project.findings() == []


def test_several_features_are_unblocked_in_one_commit(project):
    for id in ("F001", "F002", "F003"):
        project.harness("block", id, "--reason", "Needs a key")
    assert project.json("unblock", "F001", "F002", "--reason", "It is in .env", "--as-owner")["features"] == [
        "F001",
        "F002",
    ]
    assert "F002 is not blocked" in project.harness("unblock", "--as-owner", "F003", "F002", code=1).text
    assert "unblocked: It is in .env" in project.harness("start", "F002").stdout
    project.harness("unblock", "--as-owner", code=2)
    assert project.json("unblock", "--all", "--as-owner")["features"] == ["F003"]
    assert project.json("unblock", "--all", "--as-owner")["features"] == [] and project.findings() == []


@slow
def test_a_changed_test_is_shown_first_in_its_diff_even_after_a_merge(project):
    project.finish("F001")
    project.git("switch", "-c", "side")
    project.write("checks/F001.sh", "test -f src/F001.txt\n")
    project.append("app.txt", "two\n")
    project.commit("F002: tidy", "--trailer", "Test-Change: too strict")
    project.git("switch", "main")
    project.finish("F003")
    project.git("merge", "--no-edit", "side")
    (item,) = items(project, "test-change")
    assert item["diff"].index("+test -f src/F001.txt") < item["diff"].index("+two")
    assert "F003" not in item["diff"] and LOG not in item["diff"]
    reject(project, item["id"], "It checks nothing now")
    assert project.passing() == ["F001", "F003"] and "Put those tests back" in briefing(project)


@slow
def test_an_accepted_claim_comes_back_only_when_it_is_made_again(project):
    claim(project, "F001")
    id = first(project, "claimed")
    accept(project, id)
    project.finish("F002")
    assert items(project) == [] and project.status()["features"]["claimed"] == 1
    project.harness("reopen", "F001", "--reason", "Broken")
    claim(project, "F001")
    assert first(project, "claimed") != id


@slow
def test_hundreds_of_old_claims_are_one_item(repo):
    rows = ",".join(f'{{"id": "F{n}", "description": "Thing {n}", "passes": true}}' for n in range(300))
    repo.write(LIST, f"[{rows}]\n")
    repo.commit("Plan")
    repo.harness("init", "--keep-status", "--test", "true")
    (group,) = items(repo)
    assert (group["size"], len(items(repo, "--all"))) == (300, 300)
    assert len(repo.harness("review").stdout.splitlines()) == 4
    reject(repo, items(repo, group["id"])[0]["text"][0].split()[0], "Not true")
    assert len(repo.passing()) == 299 and "names no item" in accept(repo, group["id"], code=2)
    before = repo.head()
    accept(repo, first(repo, "claimed"))
    assert items(repo) == [] and repo.git("rev-parse", "HEAD^") == before and repo.findings() == []


@slow
def test_only_what_others_added_is_listed_and_a_rejection_drops_it(project):
    project.harness("plan", "add", "The owner's", "--as-owner")
    project.write("../more.md", "".join(f"- [ ] Extra {n}\n" for n in range(7)))
    project.harness("plan", "import", "../more.md")
    assert [(item["kind"], item["size"]) for item in items(project)] == [("added", 7)]
    reject(project, "added", "Out of scope")
    (id,) = project.json("plan", "add", "An agent's")["features"]
    assert '+  "description": "An agent\'s"' in items(project, "added")[0]["diff"]
    assert listed(project) == [("added", id)]
    accept(project, "added")
    counts = project.status()["features"]
    assert (counts["total"], counts["dropped"], items(project), project.findings()) == (5, 7, [], [])


@slow
def test_a_phase_is_put_to_the_owner_when_it_is_done_and_waits_until_accepted(project):
    project.write(GOALS, "phases:\n  - {id: one, approval: true}\n  - {id: two}\n")
    project.edit_list(lambda rows: [row.update(phase="two" if n else "one") for n, row in enumerate(rows)])
    project.harness("plan", "commit", "--reason", "Phases", "--as-owner")
    assert items(project) == []
    project.finish("F001")
    assert "F001 (proven)" in project.harness("review", "approval").stdout
    reject(project, "approval", "The totals look wrong")
    assert "The totals look wrong" in items(project)[0]["summary"] and project.status()["next"] is None
    accept(project, "approval")
    assert items(project) == [] and project.status()["next"]["id"] == "F002" and project.findings() == []
    assert "The totals look wrong" not in briefing(project)


@slow
def test_an_unsettled_commit_points_to_the_commands_that_settle_it(project):
    project.harness("note", "question", "Why?")
    project.edit_list(lambda rows: rows[0].update(description="Less"))
    project.commit_ungated("Sneak")
    assert [kind for kind, _ in listed(project)] == ["unsettled", "question"]
    assert '+    "description": "Less"' in items(project, "unsettled")[0]["diff"]
    assert "harness plan commit" in accept(project, "unsettled", code=1)
    assert "harness revert" in reject(project, "unsettled", "No", code=1)


@slow
def test_verdicts_flakes_and_blocks(project):
    project.finish("F001")
    flake = {"flaky": ["checks/F001.sh::F001"]}
    log(
        project,
        entries.new("verdict", "F001", "No verdict", {"verdict": "missing"}),
        entries.new("verdict", "F002", "Sent back\nThe carry is lost\nNo zero", {"verdict": "fail"}),
        entries.new("flaky", None, "Flaky", flake),
    )
    project.harness("block", "F003", "--reason", "Needs a key")
    assert listed(project) == [("blocked", "F003"), ("unreviewed", "F001"), ("flaky", "F001")]
    assert "The reviewer sent it back: The carry is lost; No zero" in briefing(project)
    accept(project, "blocked", "unreviewed", "flaky")
    assert items(project) == [] and project.status()["features"]["blocked"] == 1
    log(project, entries.new("flaky", None, "Flaky", flake))
    project.harness("block", "F002", "--reason", "Needs a key")
    reject(project, "blocked", "Use the sandbox key")
    assert listed(project) == [("flaky", "F001")] and briefing(project).count("Use the sandbox key") == 1


@slow
def test_a_bad_or_declined_proposal_leaves_the_plan(project):
    before = project.read(LIST)
    project.harness("plan", "edit", "F001", "--depends-on", "F001", "--reason", "R", "--propose", code=1)
    assert (
        "larger" in project.harness("plan", "drop", "F001", "--reason", "x" * 70000, "--propose", code=2).text
    )
    with harness.Project.open(project.path) as library:
        id = library.plan_drop("F001", "Impossible", propose=True).id
        library.review_reject(id, "Use the standard library", as_owner=True)
        assert library.review().items == []
    assert project.read(LIST) == before and "rejected (proposal): Use the standard" in briefing(project)


@slow
@pytest.mark.parametrize("words", ["proposal", "question --reason Yes", "blocked"])
def test_what_an_agent_accepts_in_a_run_is_taken_back(project, words):
    project.harness("plan", "drop", "F002", "--reason", "Hard", "--propose")
    project.harness("note", "question", "May I skip it?")
    project.harness("block", "F003", "--reason", "Needs a key")
    before = items(project)
    script = f"harness review --accept {words} --as-owner || exit\n{HONEST}"
    project.harness(*agent(project, script), "--max-sessions", "1", code=1)
    assert items(project) == before and project.status()["facts"] == []
    assert project.status()["features"]["total"] == 3


@slow
@pytest.mark.parametrize(
    ("note", "lasts"),
    [(["Mind the carry"], 0), (["Mind the carry", "--feature", "F002"], 1), (["Mind the carry in F002"], 1)],
)
def test_a_next_note_ends_with_its_feature(project, note, lasts):
    project.harness("note", "next", *note)
    for id in ("F001", "F002")[: lasts + 1]:
        assert "Mind the carry" in briefing(project).partition("Recent:")[0]
        project.finish(id)
    assert "Left for you" not in briefing(project)


@slow
def test_long_reasons_keep_the_budget_and_a_finished_plan_says_how_to_go_on(project):
    for number in range(4):
        words = ("--description", f"Add {number}", "--reason", f"{number} " + "長い理由 " * 900, "--as-owner")
        project.harness("plan", "edit", "F001", *words)
    assert len(briefing(project).encode()) <= 4000 and "edited: 3 長い理由" in briefing(project)
    project.finish("F001")
    project.finish("F002")
    claim(project, "F003")
    told = briefing(project)
    assert (
        "The plan is complete" in told and "Review: 1 item" in told and "plan import FILE --epic NAME" in told
    )


@slow
@pytest.mark.parametrize("jobs", [1, 2])
def test_a_decision_during_a_run_takes_effect_and_is_not_held_against_the_agent(project, jobs):
    project.harness("plan", "drop", "F003", "--reason", "Impossible", "--propose")
    project.harness("note", "question", "Which currency?")
    project.harness("block", "F003", "--reason", "Impossible")
    home = Path(project.env["HOME"])
    script = f'touch "$HOME/began"; until [ -e "$HOME/go" ]; do sleep 0.1; done\n{HONEST}'
    with ThreadPoolExecutor() as pool:
        run = pool.submit(project.json, *agent(project, script), "--jobs", jobs)
        try:
            wait_for((home / "began").exists, 60)
            accept(project, "proposal", "question", "--reason", "Euros")
        finally:
            (home / "go").touch()
        assert run.result()["complete"] and len(run.result()["sessions"]) == 2
    assert items(project) == [] and "Euros" in briefing(project) and project.findings() == []


@slow
def test_decisions_on_a_pull_request_s_branch_survive_a_host_s_squash(project, tmp_path):
    project.configure(pull_requests=True)
    project.git("switch", "-c", "work")
    before = project.read(LOG)
    claim(project, "F001")
    project.harness("plan", "drop", "F003", "--reason", "Impossible", "--propose")
    project.harness("note", "question", "Which currency?")
    assert "+work on F001" in items(project, "claimed")[0]["diff"]
    accept(project, "proposal", "question", "--reason", "Euros")
    reject(project, "claimed", "Too slow")
    assert items(project) == [] and project.git("show", f"HEAD:{LOG}") == before.rstrip("\n")
    project.git("switch", "main")
    host = project.clone(tmp_path / "host")
    host.git("merge", "--squash", "origin/work")
    host.commit_ungated("Squash")
    assert items(host) == [] and "Too slow" in briefing(host) and "Euros" in briefing(host)
    assert len(host.json("log", "--kind", "review")["entries"]) == 3


def on_terminal(project, *dialogue, env=()):
    """Run `harness review`, and type each reply once its cue has been printed."""
    ours, theirs = pty.openpty()
    agents = ("CLAUDECODE", "GEMINI_CLI", "CODEX_THREAD_ID", "CURSOR_AGENT")
    variables = {name: value for name, value in project.env.items() if name not in agents} | dict(env)
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    process = subprocess.Popen(["harness", "review"], cwd=project.path, env=variables, **streams)
    os.close(theirs)
    seen, place, left, deadline = b"", 0, list(dialogue), time.monotonic() + 60
    try:
        while time.monotonic() < deadline:
            if select.select([ours], [], [], 0.1)[0]:
                try:
                    seen += (piece := os.read(ours, 4096))
                except OSError:
                    break
                if not piece:
                    break
            elif left and left[0][0].encode() in seen[place:]:
                if left[0][0] == "[q]uit" and termios.tcgetattr(ours)[3] & termios.ICANON:
                    continue  # A key counts only once the command waits for one.
                place = len(seen)
                os.write(ours, left.pop(0)[1].encode())
        assert not left and process.wait(5) == 0, seen.decode()
    finally:
        process.kill()
        os.close(ours)
    return seen.decode()


@slow
def test_on_a_terminal_each_item_takes_one_key(project):
    claim(project, "F001")
    project.harness("note", "deviation", "Used floats")
    project.harness("note", "question", "Which currency?")
    project.harness("block", "F003", "--reason", "Needs a key")
    keys = [
        ("[q]uit", "a"),
        ("Answer", "Euros\n"),
        ("[q]uit", "\x1b[A"),
        ("[q]uit", "s"),
        ("[q]uit", "d"),
        ("[q]uit", "r"),
    ]
    seen = on_terminal(project, *keys, ("Reason", "Too slow\n"), ("[q]uit", "q"))
    assert "+work on F001" in seen and "2 items left" in seen
    assert [kind for kind, _ in listed(project)] == ["blocked", "deviation"] and project.passing() == []
    assert "[q]uit" not in on_terminal(project, env={"GEMINI_CLI": "1"})


@slow
def test_one_decision_is_one_commit_whatever_its_items(project):
    def decided(*words):
        before = project.head()
        project.harness("review", *words, "--as-owner")
        assert project.git("rev-parse", "HEAD^") == before and project.green() and project.findings() == []

    project.write(GOALS, "phases:\n  - {id: one, approval: true}\n")
    project.edit_list(lambda rows: rows[0].update(phase="one"))
    project.harness("plan", "commit", "--reason", "Phases", "--as-owner")
    claim(project, "F001")
    project.harness("plan", "edit", "F002", "--step", "Borrow", "--reason", "Unclear", "--propose")
    project.harness("plan", "drop", "F003", "--reason", "Too hard", "--propose")
    project.harness("note", "question", "Which currency?")
    decided("--accept", "approval", "proposal", "question", "--reason", "Euros")
    assert [(row["steps"], row.get("dropped")) for row in project.features()[1:]] == [
        (["Borrow"], None),
        ([], True),
    ]
    assert not project.json("list")["phases"][0]["awaits_approval"] and listed(project) == [
        ("claimed", "F001")
    ]

    project.harness("plan", "add", "Dark theme")
    project.harness("block", "F002", "--reason", "Needs a key")
    assert {item["rejecting"].partition("-")[0] for item in items(project)} == {
        "unblocks F002",
        "reopens F001",
        "drops F004",
    }
    decided("--reject", "blocked", "claimed", "added", "--reason", "Not like that")
    counts = project.status()["features"]
    assert (counts["passing"], counts["blocked"], counts["dropped"], items(project)) == (0, 0, 2, [])
    assert briefing(project).count("rejected (claimed): Not like that") == 1


@slow
def test_a_deleted_test_is_named_and_its_rejection_asks_the_deleter_to_put_it_back(project):
    project.write("checks/negative.sh", "grep -q one src/F001.txt\n")
    project.finish("F001")
    project.git("rm", "-q", "checks/negative.sh")
    project.build("F002")
    project.commit("Build F002", "--trailer", "Test-Change: updated tests")
    change, (item,) = project.head(), items(project)
    assert item["summary"] == "F002 deleted negative of F001. Reason given: updated tests"
    assert "`--reject` reopens F002 to put the tests back" in project.harness("review").stdout
    reject(project, item["id"], "It found a real bug")
    told = briefing(project)
    assert project.passing() == ["F001"] and '"F002 deleted negative of F001"): It found a real bug' in told
    assert f"Put those tests back as they were, and make them pass: `git show {change[:10]}`" in told
    project.git("checkout", f"{change}^", "--", "checks/negative.sh")
    project.harness("done", "F002")
    assert project.status()["features"]["proven"] == 2 and items(project) == []


@slow
def test_a_function_that_no_test_runs_is_an_item_until_a_test_does(calc):
    calc.append("calc.py", "\n\ndef add(a, b):\n    return a + b\n\n\ndef warn(total):\n    print(total)\n")
    calc.write("tests/test_add.py", "import calc\n\n\ndef test_add():\n    assert calc.add(1, 2) == 3\n")
    calc.harness("done", "F001")
    (gap,) = calc.json("show", "F001")["feature"]["gaps"]
    assert (gap["file"], gap["kind"]) == ("calc.py", "not-run") and listed(calc) == [("gap", "F001")]
    for words in (("show", "F001"), ("review", "gap"), ("report", "-o", "-")):
        assert f"calc.py:{gap['line']}" in calc.harness(*words).stdout
    reject(calc, "gap", "Test it")
    assert "runs `warn`" in briefing(calc) and calc.json("show", "F001")["feature"]["gaps"] == []
