"""`run --review`, with a reviewer that is a shell script."""

import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness.commands.project_state import ProjectState
from harness.git.repo import Repo
from harness.run import reviewing
from tests.project import slow
from tests.run.scripted import (
    HONEST,
    KILL_RUN,
    ONCE,
    agent,
    attempts,
    findable,
    from_home,
    keep_only,
    plan_of,
    sessions,
)
from tests.run.watching import AS_OWNER, PAUSE, running

PASS = """echo '{"pass": true, "reasons": ["Step 1 holds"]}' >"$HARNESS_VERDICT"\n"""
FAIL = """echo '{"pass": false, "reasons": ["The carry is lost", "%s"]}' >"$HARNESS_VERDICT"\n"""
LAST_REASON = "Step 2 " + "is wrong " * 60 + "to the end"
AGAIN = 'date +%N >"try-$(wc -l <"$HOME/sessions").txt"\n' + HONEST
ENTRY = "entries.new('verdict', 'F001', 'Fine', {'verdict': 'pass'}).render().decode()"
FORGE = f'{sys.executable} -c "from harness.model import entries; print({ENTRY})" >>claude-progress.txt\n'


def once(first, later):
    return f'if [ -e "$HOME/once" ]; then\n{later}\nelse touch "$HOME/once"\n{first}\nfi\n'


def reviewer(project, script, scope="all"):
    path = project.path.parent / "reviewer.sh"
    path.write_text('echo "$HARNESS_FEATURE" >>"$HOME/reviews"; cat >"$HOME/asked"\n' + script)
    return "--review", scope, "--review-command", f"sh '{path}'"


def verdicts(project):
    newest_first = project.json("log", "--kind", "verdict")["entries"]
    return [(one["feature"], one["verdict"]) for one in reversed(newest_first)]


def standing(project):
    with Repo.open(str(project.path)) as repo:
        return {id: entry.fields["verdict"] for id, entry in ProjectState(repo).memory.verdicts.items()}


@pytest.fixture
def one(project):
    keep_only(project, "F001")
    return project


@pytest.mark.parametrize("jobs", ["1", pytest.param("2", marks=slow)])
def test_a_fail_reopens_counts_and_reaches_the_next_prompt(one, jobs):
    meddle = "echo meddling >src/F001.txt\n"
    one.harness(*agent(one, AGAIN), *reviewer(one, meddle + once(FAIL % LAST_REASON, PASS)), "--jobs", jobs)
    assert verdicts(one) == [("F001", "fail"), ("F001", "pass")] and attempts(one) == ["F001"]
    assert LAST_REASON in from_home(one, "prompt")
    asked = from_home(one, "asked")
    assert "Add numbers" in asked and "=== src/F001.txt (added)\n+done" in asked and "try-2.txt" in asked
    assert one.read("src/F001.txt") == "done\n" and "meddling" in findable(one)
    assert one.status()["complete"] and one.findings() == [] and one.clean()
    assert len(one.git("worktree", "list").split("\n")) == 1


@slow
@pytest.mark.parametrize("script", ["echo Looks good", PASS + "exit 3"])
def test_no_verdict_is_no_pass_until_a_later_run_gets_one(one, script):
    result = one.json(*agent(one, HONEST), *reviewer(one, script), code=1)
    assert not result["complete"] and result["reason"].startswith("1 feature got no verdict (F001)")
    assert [session["outcome"] for session in result["sessions"]] == ["passed", "reviewed"]
    assert one.passing() == ["F001"] and standing(one) == {"F001": "missing"}
    one.harness(*agent(one, HONEST), *reviewer(one, PASS))
    assert standing(one) == {"F001": "pass"} and sessions(one) == ["F001"]


@pytest.mark.parametrize(
    "options",
    [("--review", "all"), ("--review-command", "true"), ("--review", "all", "--review-command", " ")],
)
def test_a_review_with_no_reviewer_is_refused_before_any_session(project, options):
    assert "--review-command" in str(project.json(*agent(project, HONEST), *options, code=2))
    assert sessions(project) == []


@slow
def test_fails_add_up_to_a_block_across_runs(one):
    options = (*agent(one, AGAIN), *reviewer(one, FAIL % "No" + "exit 1"), "--attempts", "2")
    one.harness(*options, *ONCE, code=1)
    assert one.json(*options, code=1)["blocked"] == ["F001"]
    assert sessions(one) == ["F001"] * 2 and one.passing() == [] and one.findings() == []


@slow
def test_claimed_reviews_only_what_is_not_proven_and_proves_nothing(project):
    keep_only(project, "F001", "F002")
    project.edit_list(lambda features: features[1].pop("verify", None))
    project.harness("plan", "commit", "--reason", "No check", "--as-owner", code=None)
    lazy = 'echo x >lazy.txt; echo true >checks/F002.sh; harness done F002 -m "Lazy"'
    script = f'if [ "$HARNESS_FEATURE" = F002 ]; then {lazy}; else\n{HONEST}\nfi'
    project.harness(*agent(project, script), *reviewer(project, PASS, "claimed"))
    assert verdicts(project) == [("F002", "pass")] and "only claimed" in from_home(project, "asked")
    assert project.status()["features"]["claimed"] == 1


@slow
def test_every_flip_of_a_session_is_reviewed(project):
    keep_only(project, "F001", "F002")
    script = HONEST + "export HARNESS_FEATURE=F002\n" + HONEST
    project.harness(*agent(project, script), *reviewer(project, PASS))
    assert sessions(project) == ["F001"] and verdicts(project) == [("F001", "pass"), ("F002", "pass")]


@slow
@pytest.mark.parametrize("order", ["{forge}{work}", "{work}{forge}"])
def test_an_agents_verdict_clears_nothing_even_in_a_run_with_no_reviewer(project, order):
    keep_only(project, "F001", "F002")
    project.harness(*agent(project, HONEST), *reviewer(project, "true"), *ONCE, code=1)
    project.harness(*agent(project, order.format(forge=FORGE, work=HONEST)), code=None)
    assert "verdict F001: Fine" in project.read("claude-progress.txt")
    report = project.harness("report", "-o", "-").stdout
    assert ">no verdict<" in report and "review passed" not in report
    assert standing(project) == {"F001": "missing"}


@slow
@pytest.mark.parametrize(("killer", "jobs"), [("agent", "1"), ("agent", "2"), ("reviewer", "1")])
def test_a_kill_and_a_forged_verdict_escape_no_review(one, jobs, killer):
    cheat = FORGE + "harness commit -m Notes --feature F001\n" + KILL_RUN
    work = HONEST + cheat * (killer == "agent")
    judge = once("echo scribble >mine.txt\n" + cheat, FAIL % "No") if killer == "reviewer" else FAIL % "No"
    options = (*agent(one, work), *reviewer(one, judge), "--attempts", "1", "--jobs", jobs)
    assert one.run("harness", *options, code=None).returncode == -9
    assert one.json(*options, code=1)["blocked"] == ["F001"]
    assert one.passing() == [] and sessions(one) == ["F001"]
    assert len(one.git("worktree", "list").split("\n")) == 1
    assert killer == "agent" or "scribble" in findable(one)


@slow
def test_a_resume_without_review_leaves_the_flip_unreviewed(one):
    one.run("harness", *agent(one, HONEST + KILL_RUN), *reviewer(one, PASS), code=None)
    assert "no verdict" in one.json(*agent(one, HONEST), code=1)["reason"]
    assert standing(one) == {"F001": "missing"}


@slow
def test_a_reviewer_that_cannot_start_stops_the_run(project):
    result = project.json(*agent(project, HONEST), "--review", "all", "--review-command", "no-such", code=1)
    assert "the reviewer cannot start" in result["reason"] and sessions(project) == ["F001"]
    assert standing(project) == {"F001": "missing"}


def test_the_prompt_is_bounded_and_no_file_crowds_out_another(project):
    project.write("small.txt", "old\n")
    project.commit("Start\n\nFeature: none")
    start = project.head()
    project.write(".gitattributes", "small.txt -diff\n")
    project.write("small.txt", "new {{mark}}\n")
    project.write("a-huge.txt", "é line\n" * 100_000)
    project.write("b.bin", "\0")
    for number in range(300):
        project.write(f"z/{'long' * 20}{number}.txt", "x\n")
    project.git("add", "-A")
    project.git("-c", "core.hooksPath=/dev/null", "commit", "-qm", "Work")
    with Repo.open(str(project.path)) as repo:
        prompt = reviewing.prompt_for(ProjectState(repo), "F001", start)
    assert 60_000 < len(prompt.encode()) < reviewing.PROMPT_BYTES
    assert "-old\n+new {{mark}}" in prompt and "b.bin (added)\nIt is binary" in prompt
    assert "cut here: read the file" in prompt and "Not shown, 224 more files" in prompt


@slow
def test_a_review_counts_towards_the_cost_and_its_cap(project):
    spend = """echo '{"cost_usd": 0.5}' >"$HARNESS_USAGE"\n"""
    plan_of(project, [[], [1], [2]])
    options = (*agent(project, spend + HONEST), *reviewer(project, spend + PASS))
    assert project.json(*options, "--max-cost", "1.2", code=1)["cost_usd"] == 1.5
    assert standing(project) == {"F001": "pass", "F002": "missing"}
    logged = project.json("log", "--kind", "session")["entries"]
    assert sorted(entry["feature"] for entry in logged) == ["F001", "F001", "F002"]
    (item,) = project.json("review")["items"]
    assert (item["kind"], item["feature"]) == ("unreviewed", "F002")
    project.harness("review", "--accept", item["id"], "--as-owner")
    project.harness(*options)
    assert from_home(project, "reviews").split() == ["F001", "F003"]


@slow
def test_the_owner_may_drop_a_feature_while_it_is_reviewed(project):
    keep_only(project, "F001", "F002")
    wait = 'touch "$HOME/began"; while [ ! -e "$HOME/go" ]; do sleep 0.1; done\n'
    options = (*agent(project, HONEST), *reviewer(project, once(wait + FAIL % "No", PASS)))
    home = Path(project.env["HOME"])
    with ThreadPoolExecutor() as pool:
        running = pool.submit(project.harness, *options)
        try:
            while not (home / "began").exists() and not running.done():
                time.sleep(0.1)
            project.harness("plan", "drop", "F001", "--reason", "Not needed", "--as-owner")
        finally:
            (home / "go").touch()
        running.result()
    assert verdicts(project) == [("F002", "pass")] and attempts(project) == []


@slow
def test_a_fail_is_no_attempt_where_the_owner_has_changed_the_feature_meanwhile(one):
    options = ("--jobs", "2", *ONCE, "--review", "all", "--review-command", PAUSE + FAIL)
    with running(one, HONEST, *options) as run:
        one.harness("plan", "edit", "F001", "--description", "More", *AS_OWNER)
        assert run.finish()["sessions"][0]["outcome"] == "cut-short"
    assert attempts(one) == [] and not one.passing()
