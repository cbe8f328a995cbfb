"""`run --examine`, with an examiner that is a shell script."""

import json
import subprocess

import pytest

from harness.commands.project_state import ProjectState
from harness.git.repo import Repo
from tests.made_up import TOKEN
from tests.project import slow, wait_for
from tests.run.scripted import HONEST, agent, findable, from_home, keep_only, sessions

GOALS = ".harness/goals.yaml"
BUILT, TOTAL = "grep -q done src/F001.txt", "grep -q 3 total.txt"
# A finding's id has a suffix.
MENDS = f"case $HARNESS_FEATURE in *-*) echo 3 >total.txt; exit;; esac\n{HONEST}"
SPEND = """echo '{"cost_usd": 1}' >"$HARNESS_USAGE"\n"""


def verdict(*commands):
    """A script that gives these checks for the first criterion that it is asked about."""
    checks = [
        {"criterion": "ID", "run": one, "summary": f"Make check {n} pass"} for n, one in enumerate(commands)
    ]
    return f"""id=$(cut -d'"' -f4 "$HARNESS_CRITERIA")
sed "s/ID/$id/g" >"$HARNESS_VERDICT" <<'END'
{json.dumps({"checks": checks})}
END
"""


def examiner(project, script):
    path = project.path.parent / "examiner.sh"
    path.write_text(f'echo x >>"$HOME/exams"; cat >"$HOME/asked"; mkdir -p .harness/exam\n{script}')
    return "--examine-command", f"sh '{path}'"


def set_goals(project, **goals):
    project.write(GOALS, json.dumps(goals))
    project.harness("plan", "commit", "--reason", "Goals", "--as-owner")


def states(result):
    return [one["state"] for one in result["criteria"]]


def on_record(project):
    with Repo.open(str(project.path)) as repo:
        return [one.state for one in ProjectState(repo).criteria]


def rounds(project):
    return from_home(project, "exams").count("x")


@pytest.fixture(scope="module")
def built_template(light_template, tmp_path_factory):
    project = light_template.copy(tmp_path_factory.mktemp("built") / "project")
    project.env = light_template.env
    keep_only(project, "F001")
    set_goals(project, why="To add up", success=["The total is right"])
    project.harness("note", "fact", "A builder's secret")
    project.finish("F001")
    return project


@pytest.fixture
def built(built_template, tmp_path):
    """A plan of one feature, which passes, and one criterion."""
    return built_template.copy(tmp_path / "project")


def test_a_finding_is_built_and_a_clone_sees_the_criterion_met(built, tmp_path):
    script = f"echo '{TOTAL}' >.harness/exam/total.sh; echo mended >app.txt\n"
    script += 'ln -s "$HOME/asked" .harness/exam/link\n'
    options = examiner(built, script + verdict("sh .harness/exam/total.sh"))
    assert states(built.json(*agent(built, MENDS), *options)) == ["met"]
    prompt, asked = from_home(built, "prompt"), from_home(built, "asked")
    assert "Make check 0 pass" in prompt and "total.sh" not in prompt and "Block the feature" in prompt
    assert "To add up" in asked and "The total is right" in asked and "secret" not in asked
    assert (len(sessions(built)), rounds(built)) == (1, 2)
    assert built.read("app.txt") == "one\n" and "mended" in findable(built) and built.clean()
    clone = built.clone(tmp_path / "clone")
    assert "link" not in clone.git("ls-files", ".harness/exam")
    assert on_record(clone) == ["met"] and clone.status()["complete"] and clone.findings() == []


def test_checks_that_show_nothing_are_discarded_even_where_the_server_is_new(built):
    built.write("serve.sh", "exec python -m http.server --bind 127.0.0.1 $HARNESS_PORT\n")
    built.commit("Serve", "--trailer", "Feature: none")
    built.configure(serve="sh serve.sh")
    flaky = f'{BUILT} && ! mkdir "$HOME/flaked"'
    said = built.harness(*agent(built, ""), *examiner(built, verdict("true", flaky))).text
    assert "0 pass': it also passes on the tree" in said and "1 pass': it both passed and failed" in said
    assert "criteria: 1 unchecked" in said and "`sh serve.sh`" in from_home(built, "asked")
    assert not built.git("ls-files", ".harness/exam") and sessions(built) == []


VOID = {
    "missing": ("", "no verdict"),
    "malformed": ("""echo '{"checks": [1]}' >"$HARNESS_VERDICT" """, "verdict"),
    "huge": ('head -c 9000000 /dev/zero >"$HARNESS_VERDICT"', "larger than"),
    "crash": (verdict(BUILT) + "exit 3", "exited with code 3"),
    "unknown": (verdict(BUILT).replace("$id", "C0"), "no criterion"),
    "own-check": ("echo true >.harness/exam/a.check\n" + verdict(BUILT), "may only add"),
    "bulk": ("head -c 11000000 /dev/zero >.harness/exam/a.bin\n" + verdict(BUILT), "10 MiB"),
    "secret": (verdict(f"{BUILT} # {TOKEN}"), "token"),
    "breaks-tests": ("touch .harness/exam/lint\n" + verdict(BUILT), "own tests fail"),
}


@pytest.mark.parametrize("case", [one if one == "missing" else pytest.param(one, marks=slow) for one in VOID])
def test_a_verdict_that_cannot_be_taken_meets_nothing_and_loses_nothing(built, case):
    script, told = VOID[case]
    if case == "breaks-tests":
        built.write("checks/lint.sh", "test ! -e .harness/exam/lint\n")
        built.commit("Lint", "--trailer", "Feature: none")
    options = examiner(built, f"echo precious >.harness/exam/draft.sh\n{script}")
    result = built.json(*agent(built, ""), *options, code=1)
    assert states(result) == ["unchecked"] and told in result["criteria"][0]["why"]
    assert result["reason"] == "the exam gave no verdict on: The total is right" and rounds(built) == 1
    assert "precious" in findable(built) and TOKEN not in built.git("log", "-p") and built.green()
    if case == "missing":
        assert states(built.json(*agent(built, ""), *examiner(built, verdict(BUILT)))) == ["met"]


@pytest.mark.parametrize(
    ("options", "told"),
    [
        (["--examine"], "--examine-command"),
        (["--examine-command", "true", "--remote", "origin"], "without `--remote`"),
        (["--examine-command", "true"], "the plan has none"),
    ],
)
def test_an_exam_that_cannot_be_held_is_refused_before_any_session(project, options, told):
    assert told in project.harness(*agent(project, HONEST), *options, code=2).text and sessions(project) == []


@slow
def test_an_examiner_that_always_finds_more_gets_three_rounds(built):
    more = verdict("grep -q ROUND total.txt").replace('"s/ID/', '"s/ROUND/$(wc -l <"$HOME/exams")/; s/ID/')
    result = built.json(*agent(built, 'wc -l <"$HOME/exams" >>total.txt'), *examiner(built, more))
    assert states(result) == ["met"] and rounds(built) == len(sessions(built)) == 3
    assert "what they miss:\n- Make check 0" in from_home(built, "asked")


@slow
def test_a_later_examiner_cannot_replace_the_file_of_an_earlier_check(built):
    script = f'echo "{TOTAL} # $$" >.harness/exam/a.sh\n' + verdict("sh .harness/exam/a.sh")
    result = built.json(*agent(built, MENDS), *examiner(built, script), code=1)
    assert "it wrote to .harness/exam/a.sh" in result["sessions"][-1]["result"]


@slow
def test_a_builder_cannot_bend_a_check_and_the_owner_may_withdraw_it(built):
    bend = 'for check in .harness/exam/*.check; do echo true >>"$check"; done; harness done $HARNESS_FEATURE'
    options = (*agent(built, bend), *examiner(built, verdict(TOTAL)), "--attempts", "1")
    result = built.json(*options, code=1)
    assert states(result) == ["unmet"] and "unmet: The total is right" in result["reason"]
    built.harness("plan", "drop", *result["blocked"], "--reason", "The check is wrong", "--as-owner")
    assert states(built.json(*options)) == ["unchecked"] and len(sessions(built)) == 1


@slow
def test_a_run_with_no_examiner_repeats_the_checks_and_mends_what_broke(built):
    assert "`harness run --examine` checks them" in built.harness(*agent(built, "")).text
    built.write("total.txt", "3\n")
    built.commit("Add up", "--trailer", "Feature: none")
    built.harness(*agent(built, ""), *examiner(built, verdict(TOTAL)))
    assert not built.git("for-each-ref", "refs/harness/rescue")
    built.write("total.txt", "4\n")
    built.commit("Break it", "--trailer", "Feature: none")
    assert on_record(built) == ["unchecked"]
    assert states(built.json(*agent(built, MENDS))) == ["met"] and rounds(built) == len(sessions(built)) == 1


@slow
def test_a_phase_is_examined_before_the_next_one_starts(project):
    keep_only(project, "F001", "F002")
    project.edit_list(lambda all: [one.update(phase="one" if one is all[0] else "two") for one in all])
    phases = [{"id": "one", "success_criteria": ["It adds"]}, {"id": "two", "depends_on": ["one"]}]
    set_goals(project, phases=phases)
    project.harness(*agent(project, MENDS), *examiner(project, verdict(TOTAL)), "--jobs", "2")
    finding = project.features()[-1]
    assert sessions(project) == ["F001", finding["id"], "F002"] and finding["phase"] == "one"
    assert on_record(project) == ["met"]


@slow
def test_an_epic_s_checks_must_fail_where_the_epic_began(built):
    built.edit_list(
        lambda all: all.append({"id": "B1", "description": "Bill", "epic": "pay", "passes": False})
    )
    set_goals(built, epics=[{"id": "pay", "why": "To be paid", "success": ["It bills"]}])
    said = built.harness(*agent(built, MENDS), *examiner(built, verdict(BUILT, TOTAL))).text
    assert "0 pass': it also passes on the tree" in said and "criteria: 1 met" in said
    assert built.features()[-1]["epic"] == "pay" and "To be paid" in from_home(built, "asked")


@slow
def test_with_pull_requests_the_exam_leaves_main_alone(built, tmp_path):
    built.configure(pull_requests=True)
    main = built.head()
    result = built.json(*agent(built, MENDS), *examiner(built, verdict(TOTAL)))
    assert result["push"] and built.git("rev-parse", "main") == main
    built.git("switch", "-q", "main")
    built.git("merge", "-q", "--squash", result["push"]["branch"])
    built.git("-c", "core.hooksPath=/dev/null", "commit", "-qm", "Squashed by a host")
    assert on_record(built.clone(tmp_path / "clone")) == ["met"] and built.findings() == []


@slow
def test_an_exam_counts_towards_the_cap(built):
    options = (*agent(built, SPEND + MENDS), *examiner(built, SPEND + verdict(TOTAL)))
    result = built.json(*options, "--max-cost", "2", code=1)
    assert "--max-cost" in result["reason"] and result["cost_usd"] == 2 and rounds(built) == 1
    assert len(built.json("log", "--kind", "session")["entries"]) == 2


@slow
def test_an_exam_that_is_killed_is_held_again_and_its_files_and_cost_are_kept(built):
    work = f'{SPEND}echo precious >.harness/exam/a; echo x >"$HOME/up"'
    stall = f'if mkdir "$HOME/once"; then {work}; sleep 600; fi\n'
    options = (*agent(built, ""), *examiner(built, stall + verdict(BUILT)))
    with subprocess.Popen(["harness", *options], cwd=built.path) as run:
        wait_for(lambda: from_home(built, "up"), 120)
        run.kill()
    assert states(built.json(*options)) == ["met"] and "precious" in findable(built)
    assert len(built.json("log", "--kind", "session")["entries"]) == 1
    assert len(built.git("worktree", "list").splitlines()) == 1
