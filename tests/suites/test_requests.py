"""Running tests takes one request, in any folder, and gives one result."""

import sys

from harness.model.settings import Config
from harness.suites.request import SuiteRequest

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
