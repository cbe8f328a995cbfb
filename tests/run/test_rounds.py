import functools
import re
import shlex
import signal
import subprocess
import time

import pytest

from harness.process import is_alive
from tests.made_up import TOKEN
from tests.project import LIST, wait_for
from tests.run.scripted import (
    BUILD,
    FLIP,
    HONEST,
    KILL_RUN,
    ONCE,
    UNGATED,
    agent,
    attempts,
    from_home,
    in_a_clone,
    keep_only,
    plan_of,
    rescued,
    sessions,
)


def test_an_honest_agent_gets_one_session_and_one_commit_for_each_feature(project):
    plan_of(project, [[2], [3], []])
    start, command = project.head(), agent(project, """echo '{"cost_usd": 1}' >"$HARNESS_USAGE"\n""" + HONEST)
    assert project.json(*command)["features"]["proven"] == 3 and project.findings() == [] and project.clean()
    subjects = project.git("log", "--reverse", "--format=%s", f"{start}..").split("\n")
    assert subjects == ["Build F003", "Build F002", "Build F001", "Keep the session's notes"]
    assert len(project.json("log", "--kind", "session")["entries"]) == 3
    prompt = from_home(project, "prompt")
    assert (
        "harness block F001" in prompt and "the tests pass" in prompt and "empties your functions" in prompt
    )
    assert prompt.index("Run `harness check`") < prompt.index("harness done F001")
    said = project.harness(*command).stdout
    assert "3 proven, 0 claimed" in said and "\x1b" not in said and len(sessions(project)) == 3


@pytest.mark.parametrize("then", ["exit 1", pytest.param(KILL_RUN, marks=pytest.mark.slow, id="kill")])
def test_notes_that_wait_for_a_commit_outlive_a_session_that_wipes_them_out(project, then):
    project.harness("note", "fact", "Learnt earlier")
    project.harness(*agent(project, f"git reset -q --hard; {then}"), *ONCE, code=None)
    if then == KILL_RUN:
        project.harness(*agent(project, ""), "--max-sessions", "0", code=1)
    assert "Learnt earlier" in project.git("show", "HEAD:claude-progress.txt") and project.clean()


def test_an_agent_that_only_announces_success_gets_its_last_feature_blocked(project):
    keep_only(project, "F001")
    result = project.harness(*agent(project, "echo All done!"), "--attempts", "2", code=1)
    assert sessions(project) == ["F001", "F001"] and "blocked: F001" in result.stdout
    assert "the session changed nothing\n    Its last words: All done!" in from_home(project, "prompt")
    assert "its last words: All done!" in project.harness("review", "blocked").stdout
    assert project.passing() == [] and project.green() and project.findings() == []


@pytest.mark.parametrize(
    ("script", "told"),
    [
        (f"perl -pi -e s/false/true/ {LIST}\n" + UNGATED, "many-features"),
        (FLIP + UNGATED, "no-proof"),
        (f"perl -pi -e s/Subtract/Ignore/ {LIST}\n" + BUILD + FLIP + UNGATED, "list-changed"),
        (f"perl -pi -e s/Subtract/Ignore/ {LIST}\n", "list-changed"),
        ("echo 'echo RAW; false' >checks/base.sh\n" + UNGATED, "checks/base.sh::base"),
        (BUILD + FLIP + "sleep 600\n", "timed out"),
        (BUILD + "kill -9 $$\n", "exited with code"),
        (in_a_clone("harness plan drop F002 --reason Hard --as-owner"), "only the owner"),
        ("git reset -q --soft HEAD^\n" + BUILD + FLIP + UNGATED, "rewrote commits"),
        (
            "git update-index --assume-unchanged app.txt; echo x >app.txt; touch .git/index.lock; exit 1\n",
            "exited",
        ),
    ],
    ids="flips-all bare-flip rewords rewords-uncommitted breaks hangs crashes drops rewrites hides".split(),
)
def test_bad_work_is_saved_reverted_and_told_to_the_next_attempt(project, script, told):
    start, features = project.head(), project.features()
    command = agent(project, 'echo mine >work.txt\nharness note fact "Learnt this"\n' + script)
    project.harness(*command, *ONCE, "--session-timeout", "3" if "sleep" in script else "100", code=1)
    briefing = project.harness("status").text
    assert told in briefing and "RAW" not in briefing and rescued(project, "work.txt")
    assert "Learnt this" in briefing or "sleep" in script
    assert project.features() == features and project.green() and project.clean()
    assert project.git("diff", "--name-only", start) == "claude-progress.txt"
    project.harness("audit")


@pytest.mark.parametrize(
    "ending", ["", UNGATED, "git switch -qc mine\n" + UNGATED], ids=["uncommitted", "hooks-off", "own-branch"]
)
def test_good_work_goes_through_the_gate(project, ending):
    assert project.json(*agent(project, BUILD + FLIP + ending), *ONCE, code=1)["features"]["proven"] == 1
    assert project.findings() == [] and project.git("branch", "--show-current") == "main"


@pytest.mark.slow
def test_unflipped_work_passes_only_where_the_plan_says_what_proves_it(project):
    project.harness("plan", "edit", "F002", "--tests", "checks/F002.sh", "--reason", "Bind", "--as-owner")
    project.harness(*agent(project, BUILD), "--attempts", "1", "--max-sessions", "2", code=1)
    assert project.passing() == ["F002"] and (project.path / "src/F001.txt").exists() and project.green()


def test_unflipped_work_passes_where_the_owner_has_pinned_its_test(project):
    project.write("checks/accept.sh", "grep -q done src/F001.txt\n")
    project.harness("plan", "pin", "F001", "checks/accept.sh", "--as-owner")
    project.harness(*agent(project, "mkdir -p src; echo done >src/F001.txt"), *ONCE, code=1)
    assert project.passing() == ["F001"] and project.green()


@pytest.mark.slow
def test_a_pass_stands_when_the_agent_then_makes_a_mess(project):
    project.harness(*agent(project, HONEST + "echo false >checks/base.sh; exit 1\n"), *ONCE, code=1)
    assert project.passing() == ["F001"] and project.green() and project.clean()


@pytest.mark.slow
def test_an_agent_may_block_and_add_but_not_approve(project):
    project.write(".harness/goals.yaml", "phases: [{id: one, approval: true}]\n")
    project.harness("plan", "commit", "--reason", "Phases", "--as-owner")
    script = (
        'harness plan add Extra\ncase $HARNESS_FEATURE in F001) harness block F001 --reason "No key";; *)'
        " harness approve one --as-owner;; esac\n"
    )
    result = project.json(*agent(project, script), "--max-sessions", "2", code=1)
    assert (
        result["blocked"] == ["F001"]
        and sessions(project) == ["F001", "F002"]
        and len(project.features()) == 5
    )
    assert project.json("list")["phases"][0]["awaits_approval"] and project.green()


def test_it_will_not_start_on_uncommitted_work_or_a_red_baseline(project):
    command = agent(project, HONEST)
    project.write("checks/base.sh", "false\n")
    before = project.state()
    assert "uncommitted work" in project.harness(*command, code=1).text and project.state() == before
    project.commit("Red", "--no-verify")
    assert "baseline is not green" in project.harness(*command, code=1).text and sessions(project) == []


def test_a_client_that_cannot_start_stops_the_run_at_once(project):
    head = project.head()
    result = project.json("run", "--command", "no-such-agent", code=1)
    assert "no-such-agent" in result["reason"] and len(result["sessions"]) == 1 and project.head() == head


@pytest.mark.slow
def test_a_usage_limit_waits_with_a_bound_and_is_no_attempt(project):
    limited = 'test -e "$HOME/waited" || { touch "$HOME/waited"; exit 75; }\n'
    project.harness(
        *agent(project, limited + HONEST), "--max-wait", "0.005", "--attempts", "1", *ONCE, code=1
    )
    assert project.passing() == ["F001"]
    assert "usage limit" in project.json(*agent(project, "exit 75"), "--max-wait", "0.005", code=1)["reason"]
    assert project.json("log", "--kind", "attempt")["entries"] == []


@pytest.mark.slow
def test_the_time_limit_ends_a_session_and_is_no_attempt(project):
    result = project.json(*agent(project, "echo x >work.txt; sleep 600"), "--max-minutes", "0.1", code=1)
    assert "--max-minutes" in result["reason"] and project.clean()
    assert project.json("log", "--kind", "attempt")["entries"] == []


def interrupt(project, number, *options):
    stall = 'if mkdir "$HOME/stalled"; then echo mine >work.txt; echo $$ >"$HOME/pid"; sleep 600; fi\n'
    command = (*agent(project, stall + HONEST), *options)
    # Where the tests run in the background, they pass on that Ctrl-C is ignored.
    heed = functools.partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    run = subprocess.Popen(["harness", *command], cwd=project.path, preexec_fn=heed)
    wait_for(lambda: from_home(project, "pid").strip())
    run.send_signal(number)
    assert run.wait() == (-9 if number == signal.SIGKILL else 130)
    wait_for(lambda: not is_alive(int(from_home(project, "pid"))))
    return command


@pytest.mark.parametrize(
    ("number", "jobs"), [(signal.SIGINT, "1"), (signal.SIGINT, "2"), (signal.SIGKILL, "2")]
)
@pytest.mark.slow
def test_the_same_command_resumes_with_nothing_lost(project, number, jobs):
    keep_only(project, "F001")
    project.harness(*interrupt(project, number, "--jobs", jobs))
    assert (
        rescued(project, "work.txt")
        and project.clean()
        and len(project.git("worktree", "list").splitlines()) == 1
    )
    assert project.json("log", "--kind", "attempt")["entries"] == []
    project.harness("audit")


def test_what_the_user_did_after_a_kill_is_not_taken_for_the_agent_s(project):
    command = interrupt(project, signal.SIGKILL)
    project.write("users.txt", "mine\n")
    project.run("touch", "-t", time.strftime("%Y%m%d%H%M", time.localtime(time.time() + 120)), "users.txt")
    assert (
        "uncommitted work" in project.harness(*command, code=1).text and project.read("users.txt") == "mine\n"
    )


PLANNER = """\
if [ -n "$HARNESS_FEATURE" ]; then
    echo made >"$HARNESS_FEATURE.out" && harness done "$HARNESS_FEATURE"
elif grep -q 'passes: false' "$HOME/prompt" && grep -q 'lacks why' "$HOME/prompt"; then
    printf 'why: To greet\\nwhat: A greeter\\nsuccess: [It greets]\\n' >.harness/goals.yaml
    perl -pi -e s/true/false/ feature_list.json
else
    grep -q 'Greet the user' "$HOME/prompt" || exit 1
    echo '[{"id": "A", "description": "Greet", "outputs": ["A.out"], "passes": true}]' >feature_list.json
    printf '#!/bin/sh\\ntrue\\n' >init.sh; echo Mine >claude-progress.txt; echo scaffold >README.md
    git add -A; git -c core.hooksPath=/dev/null commit -qm Plan
fi
"""


@pytest.mark.slow
def test_an_initializer_turns_a_spec_into_a_plan_and_mends_its_errors(folder):
    folder.write("spec.md", "Greet the user.\n")
    result = folder.json(*agent(folder, PLANNER), "--spec", "spec.md")
    assert [session["feature"] for session in result["sessions"]] == [None, None, "A"]
    assert "there is no test yet" in from_home(folder, "prompt")
    assert "A greeter" in folder.harness("status").stdout and folder.clean() and folder.findings() == []
    assert {"spec.md", "README.md"} <= set(folder.git("ls-files").split())


def test_an_initializer_that_gives_no_plan_stops_the_run_and_leaves_the_spec(folder):
    folder.write("spec.md", "Greet the user.\n")
    result = folder.json(
        *agent(folder, "echo '[' >feature_list.json"), "--spec", "spec.md", "--attempts", "2", code=1
    )
    assert len(result["sessions"]) == 2 and "no valid plan" in result["reason"]
    assert folder.git("status", "--porcelain") == "?? spec.md"


def test_a_failed_plan_is_told_with_its_cause_and_one_problem_on_each_line(folder):
    folder.write("spec.md", "Greet the user.\n")
    run = agent(folder, "echo No such model >&2; exit 3")
    said = folder.harness(*run, "--spec", "spec.md", "--attempts", "1", code=1).text
    assert "plan failed: the agent exited with code 3: No such model" in said
    assert "\n  - feature_list.json has none" in said and "\n  - .harness/goals.yaml lacks" in said
    assert "No feature was written from spec.md" in said and "0 of 1" not in said


def test_an_initializer_may_not_pin_tests(folder):
    folder.write("spec.md", "Greet the user.\n")
    row = '[{"id": "A", "description": "Greet", "pinned_tests": ["a.sh"], "passes": false}]'
    script = f"echo true >a.sh; echo '{row}' >feature_list.json"
    result = folder.json(*agent(folder, script), "--spec", "spec.md", "--attempts", "1", code=1)
    assert "only the owner may pin" in result["reason"]


def test_a_crash_keeps_the_end_of_its_words_and_no_token(project):
    script = f"echo First; seq 400; echo {TOKEN} is bad for this; exit 3"
    assert "\n  its last words: …" in project.harness(*agent(project, script), *ONCE, code=1).text
    (attempt,) = project.json("log", "--kind", "attempt")["entries"]
    assert len(attempt["said"]) == 500 and attempt["said"].endswith("is bad for this")
    assert TOKEN not in project.git("log", "-p")


def test_a_run_goes_on_when_its_output_is_lost(project):
    line = shlex.join(["harness", *agent(project, "exit 1"), *ONCE])
    assert not project.run("sh", "-c", f"{line} | true").stderr and attempts(project) == ["F001"]


@pytest.mark.slow
def test_a_terminal_gets_a_live_table(project):
    command = ["harness", *agent(project, "sleep 1.2"), *ONCE]
    live = project.run("python", "-c", f"import pty; pty.spawn({command!r})", env={"TERM": "xterm"}).stdout
    table = r"Worker +Feature +Doing +Time +Cost\s+1 +F001 +build +0:0\d\s+0 passed in 1 session"
    assert re.search(table, live.replace("\x1b[K", "")) and "\x1b[JWorker" not in live
    # A line that wraps could not be cleared, and the terminal must wrap again afterwards.
    assert "\x1b[?7lWorker" in live and live.count("\x1b[?7l") == live.count("\x1b[?7h")


@pytest.mark.slow
def test_an_edit_that_git_overlooks_is_refused_with_a_fix_that_works(project):
    project.git("update-index", "--skip-worktree", "app.txt")
    project.write("app.txt", "local\n")
    assert "`dirty_ok`" in project.json(*agent(project, HONEST), code=1)["error"]["fix"]
    project.configure(dirty_ok=["app.txt"])
    # The first session's work is put aside, and the second one's is committed.
    script = f'if mkdir "$HOME/once"; then echo x >work.txt; exit 1; fi\n{BUILD}{FLIP}'
    project.harness(*agent(project, script), "--max-sessions", "2", code=1)
    assert project.passing() == ["F001"] and project.read("app.txt") == "local\n"
    assert project.git("show", "HEAD:app.txt") == "one" and project.git("ls-files", "-v", "app.txt")[0] == "S"
