"""Running tests takes one request, in any folder, and gives one result."""

import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.git.repo import Repo
from harness.model.settings import Config
from harness.suites import checkout, trial
from harness.suites.request import Fence, SuiteRequest
from harness.suites.runners import wiring

TEST = f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 '{sys.executable}' -m pytest -q"


def request(commands, timeout=60, **more):
    config = Config({"test": commands[0], "timeout": timeout})
    return SuiteRequest(config, commands, **more)


def test_chosen_tests_run_in_a_folder_that_is_no_repository(folder):
    folder.write("test_a.py", "def test_one():\n    pass\n\n\ndef test_two():\n    open('two', 'w')\n")
    run = folder.run_suite(
        request([TEST, "touch made"], outputs=["made", "two"], tests=["test_a.py::test_one"])
    )
    assert run.results[TEST].outcomes == {"test_a.py::test_one": "passed"}
    assert run.results["touch made"].succeeded and run.missing == ["two"]


def test_each_way_to_end_is_data(folder):
    commands = ["echo Broken; exit 4", "sleep 5", "no-such-program", 'echo "<" >"$HARNESS_REPORT"']
    results = list(folder.run_suite(request(commands, timeout=0.5)).results.values())
    assert [one.ending for one in results] == ["exited", "timed-out", "cannot-start", "bad-report"]
    assert (results[0].exit_code, results[0].excerpt) == (4, ["| Broken"])


def test_only_the_last_few_runs_keep_their_output(folder):
    for _ in range(7):
        folder.run_suite(request(["true"]))
    assert len(list((folder.path.parent / "state/harness/runs").iterdir())) == 5


def test_a_suite_of_several_lines_stops_at_the_first_that_fails(folder):
    config = Config({"suites": [{"name": "all", "run": "test -e linted\ntouch tested\n"}]})
    run = folder.run_suite(request(config.commands).replace(config=config))
    assert [one.exit_code for one in run.results.values()] == [1]
    assert "tested" not in folder.files()


def test_the_wait_for_a_server_is_announced(folder):
    config, events = Config({"test": "true", "serve": "exit 3"}), []
    folder.run_suite(request(["true"]).replace(config=config), events.append)
    assert [event.render().partition(" in ")[0] for event in events] == [
        "running serve (`exit 3`)",
        "ran serve (`exit 3`)",
    ]


def test_a_run_that_bails_names_its_first_failure(folder):
    folder.write("test_a.py", "def test_one():\n    assert 1 == 2\n\n\ndef test_two():\n    pass\n")
    result = folder.run_suite(request([TEST], bails=True)).results[TEST]
    assert result.outcomes == {"test_a.py::test_one": "failed"}
    assert result.failure_reasons == {"test_a.py::test_one": "AssertionError: assert 1 == 2"}


@pytest.mark.parametrize(
    ("conftest", "code", "probe_failed"),
    [
        ("if probe := sys.modules.get('harness_pytest_probe'):\n    del probe.Listener.locate", 0, True),
        ("assert False", 4, False),
        ("if not os.path.exists('once'):\n    open('once', 'w')\n    os._exit(3)", 3, False),
    ],
)
def test_only_a_failure_that_comes_with_the_probe_falls_back_to_the_exit_code(
    folder, conftest, code, probe_failed
):
    folder.write("conftest.py", f"import os, sys\n{conftest}\n")
    folder.write("test_a.py", "def test_one():\n    pass\n")
    result = folder.run_suite(request([TEST])).results[TEST]
    assert (result.exit_code, result.probe_failed, result.outcomes is None) == (
        code,
        probe_failed,
        probe_failed,
    )


def test_a_probe_that_is_stuck_does_not_hang_the_suite(folder, monkeypatch):
    monkeypatch.setattr(wiring, "PROBE_SECONDS", 0)
    stuck = 'mkdir "$HARNESS_PROBE_RECORDS"; touch "$HARNESS_PROBE_RECORDS/1.busy"; sleep 600'
    command = f'if [ "$HARNESS_PROBE_RECORDS" ]; then {stuck}; fi'
    result = folder.run_suite(request([command])).results[command]
    assert result.succeeded and result.probe_failed


@pytest.mark.slow
@pytest.mark.parametrize(("hangs", "probe_failed"), [('[ "$HARNESS_PROBE_RECORDS" ]', True), ("true", False)])
def test_only_a_hang_that_comes_with_the_probe_falls_back_to_the_exit_code(folder, hangs, probe_failed):
    command = f"if {hangs}; then sleep 600; fi"
    result = folder.run_suite(SuiteRequest(Config({"test": command, "timeout": 2}), [command])).results[
        command
    ]
    assert result.succeeded == result.probe_failed == probe_failed


def test_several_runs_share_one_checkout_at_a_time(repo, tmp_path):
    # Each ends only once the other has begun.
    command = f"cd {tmp_path}/met; touch $ME; until [ -e $OTHER ]; do sleep 0.01; done; echo $HOME; exit 3"
    (tmp_path / "met").mkdir()
    asked = request([command], fence=Fence(writable=[f"{tmp_path}/met"]))
    both = [asked.replace(variables={"ME": me, "OTHER": other}) for me, other in ("ab", "ba")]
    with Repo.open(str(repo.path)) as opened:
        with checkout.shown(opened, repo.git("write-tree"), opened.head(), asked.config) as run:
            first, second = (one.results[command] for one in ThreadPoolExecutor().map(run, both))
    assert first.exit_code == second.exit_code == 3 and first.excerpt != second.excerpt


def apart(repo, command):
    repo.commit("More", "--allow-empty")
    before = repo.state(), repo.git("for-each-ref"), repo.read(".git/config")
    with Repo.open(str(repo.path)) as opened:
        run = trial.test_apart(opened, repo.git("write-tree"), request([command]))
    assert (repo.state(), repo.git("for-each-ref"), repo.read(".git/config")) == before
    return run


def test_a_run_apart_never_falls_back_to_the_real_folder(repo):
    repo.write(".gitignore", "*.local\n")
    repo.write("seed.local", "x")
    assert apart(repo, "touch litter; cat seed.local").lacking == ["seed.local (ignored)"]


def test_a_run_apart_tells_when_it_tests_the_real_files(repo):
    repo.write("app.txt", "one\n")
    assert apart(repo, "cat app.txt").strays == []
    repo.write("check.sh", f"cat {repo.path}/app.txt\n")
    assert apart(repo, "sh check.sh").strays == [f"{repo.path}/app.txt"]


def test_a_run_apart_builds_what_the_tests_load(repo, tmp_path, monkeypatch):
    repo.write("../bin/npm", "#!/bin/sh\nmkdir dist; touch dist/app.js\n", 0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}/bin", prepend=":")
    repo.write("package.json", '{"scripts": {"build": "tsc"}}')
    assert apart(repo, "cat dist/app.js").results["cat dist/app.js"].succeeded
