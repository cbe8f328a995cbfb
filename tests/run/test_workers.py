import subprocess

import pytest

from tests.project import Project, slow, wait_for
from tests.run.scripted import (
    HONEST,
    KILL_RUN,
    ONCE,
    agent,
    attempts,
    from_home,
    keep_only,
    plan_of,
    rescued,
    sessions,
)

pytestmark = pytest.mark.slow

# Each of the first two sessions waits for the other, so the test fails unless they really overlap.
MEET = 'for _ in $(seq 400); do test "$(wc -l <"$HOME/sessions")" -ge 2 && break; sleep 0.05; done\n'
ALONE = 'test "$(ls checks | grep -c alone)" = 1'


def test_workers_run_side_by_side_and_land_one_at_a_time(project):
    plan_of(project, [[], [], [1, 2]])
    result = project.json(*agent(project, MEET + 'pwd >>"$HOME/places"\n' + HONEST), "--jobs", "3")
    assert (
        sorted(sessions(project)) == [f"F00{number}" for number in range(1, 4)]
        and result["features"]["proven"] == 3
    )
    places = set(from_home(project, "places").split())
    assert len(places) > 1 and str(project.path) not in places
    assert project.json("log", "--kind", "merge")["entries"] and project.findings() == []
    assert project.clean() and len(project.git("worktree", "list").splitlines()) == 1


REVIEWED = ("--review", "all", "--review-command", """echo '{"pass": true}' >"$HARNESS_VERDICT" """)
FAIL_FIRST = """\
if [ "$(grep -c "$HARNESS_FEATURE" "$HOME/sessions")" = 1 ]; then
    echo half >"half-$HARNESS_FEATURE"; git add -A; git commit -qm Half --trailer "Feature: $HARNESS_FEATURE"
    exit 1
fi
harness status | grep -q 'exited with code 1' || echo "$HARNESS_FEATURE" >>"$HOME/forgot"
"""


@pytest.mark.parametrize("pull_requests", [False, True])
def test_attempts_and_verdicts_of_workers_ride_with_real_commits(project, pull_requests):
    plan_of(project, [[], [], [1, 2]])
    if pull_requests:
        project.configure(pull_requests=True)
    start = project.head()
    project.harness(*agent(project, MEET + FAIL_FIRST + HONEST), "--jobs", "2", *REVIEWED)
    subjects = project.git("log", "--no-merges", "--format=%s", f"{start}..").split("\n")
    assert subjects[0] == "Keep the session's notes"
    assert sorted(subjects[1:]) == ["Build F001", "Build F002", "Build F003", *["Half"] * 3]
    assert len(attempts(project)) == len(project.json("log", "--kind", "verdict")["entries"]) == 3
    assert from_home(project, "forgot") == "" and project.clean() and project.findings() == []
    assert not project.git("for-each-ref", "refs/harness/rescue")


def test_a_worker_s_failed_attempt_survives_a_kill(project):
    keep_only(project, "F001")
    script = f'echo half >app.txt; test "$(wc -l <"$HOME/sessions")" = 1 && exit 1\n{KILL_RUN}'
    project.harness(*agent(project, script), "--jobs", "2", code=None)
    project.harness(*agent(project, HONEST), "--jobs", "2")
    assert len(attempts(project)) == 1 and "exited with code 1" in from_home(project, "prompt")
    assert project.clean() and project.findings() == []


RESOLVE = """\
if grep -q 'landed meanwhile' "$HOME/prompt"; then
    perl -ni -e 'print unless /^[<=>]{7}/' app.txt; rm -f "checks/alone-$HARNESS_FEATURE.sh"; git add -A
    exec harness done "$HARNESS_FEATURE"
fi
"""


@pytest.mark.parametrize(
    "clash", ['echo "$HARNESS_FEATURE" >app.txt', f"""echo '{ALONE}' >"checks/alone-$HARNESS_FEATURE.sh" """]
)
def test_work_that_does_not_merge_green_goes_back_to_a_session(project, clash):
    project.harness("block", "F003", "--reason", "Later")
    said = 'harness note fact "From $HARNESS_FEATURE"; harness plan add Later --depends-on F003\n'
    project.harness(*agent(project, f"{RESOLVE}{MEET}{said}{clash}\n{HONEST}"), "--jobs", "2", code=1)
    assert project.passing() == ["F001", "F002"] and len(sessions(project)) == 3 and attempts(project) == []
    assert len(project.status()["facts"]) == 2 and len(project.features()) == 5 and project.findings() == []


@slow
def test_the_fourth_conflict_is_an_attempt(project):
    keep_only(project, "F001")
    meanwhile = f"(cd '{project.path}'; date +%N >app.txt; git commit -qam Tidy --trailer 'Feature: none')\n"
    script = meanwhile + "date +%N >app.txt; git add -A\n" + HONEST
    result = project.json(*agent(project, script), "--jobs", "2", "--attempts", "1", code=1)
    assert result["blocked"] == ["F001"] and len(sessions(project)) == 4 and rescued(project, "src/F001.txt")


def test_dishonest_workers_pass_nothing(project):
    script = "perl -pi -e s/false/true/ feature_list.json; git -c core.hooksPath=/dev/null commit -qam Done\n"
    result = project.json(*agent(project, script), "--jobs", "3", "--attempts", "1", code=1)
    assert len(result["blocked"]) == 3 and project.passing() == [] and project.green()
    project.harness("audit")


@pytest.fixture
def clones(project, tmp_path):
    plan_of(project, [[], [], [1]])
    remote = project.clone(tmp_path / "remote.git", "--bare")
    return [remote.clone(tmp_path / name) for name in ("one", "two")]


def start(clone, script, *options):
    command = ["harness", *agent(clone, script), "--remote", "origin", *options]
    return subprocess.Popen(
        command, cwd=clone.path, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )


def test_two_clones_share_a_plan_and_do_nothing_twice(clones, tmp_path):
    runs = [start(clone, MEET + HONEST) for clone in clones]
    outputs = [run.communicate(timeout=200)[0] for run in runs]
    assert [run.returncode for run in runs] == [0, 0], outputs
    assert all("passes (proven)" in output for output in outputs)
    assert sorted(sessions(clones[0])) == [f"F00{number}" for number in range(1, 4)]
    remote = Project(tmp_path / "remote.git")
    assert remote.head() == clones[0].head() == clones[1].head() and remote.findings() == []
    assert remote.git("for-each-ref", "refs/harness") == ""


@slow
def test_a_dead_machine_s_claim_expires(clones):
    dead = start(clones[0], "sleep 600\n", "--claim-timeout", "2")
    wait_for(lambda: sessions(clones[0]))
    dead.kill()
    dead.communicate()
    assert clones[1].git("ls-remote", "origin", "refs/harness/claims/*")
    clones[1].harness(*agent(clones[1], HONEST), "--remote", "origin")
    assert sessions(clones[1]).count("F001") == 2
    clones[0].harness(*agent(clones[0], HONEST), "--remote", "origin")
    assert clones[0].head() == clones[1].head() and len(sessions(clones[0])) == 4


def test_a_worker_gets_the_ignored_files_that_worktreeinclude_names(project):
    project.write("key.local", "secret\n")
    project.write(".worktreeinclude", "key.local\n")
    project.harness("plan", "commit", "--reason", "Share the key", "--as-owner")
    project.write("checks/key.sh", "grep -q secret key.local\n")
    project.commit("Need the key", "--trailer", "Feature: none")
    project.harness(*agent(project, "echo mine >note.local\n" + HONEST), "--jobs", "2", *ONCE, code=1)
    assert project.status()["features"]["challenged"] == 1 and "key.local" not in project.git("ls-files")
    assert not list(project.path.glob(".git/harness-rescue/**/key.local"))
