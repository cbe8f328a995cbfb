import json

import pytest


@pytest.mark.slow
def test_the_demo_runs_the_real_commands(folder):
    steps = folder.json("demo", "made")["steps"]
    refusals = [step["output"].partition("]")[0] for step in steps if step["exit_code"]]
    assert refusals == [f"harness: refused [{code}" for code in ("many-features", "no-proof", "tests-failed")]
    told = "\n".join(step["output"] for step in steps)
    assert told.index("passes (claimed)") < told.index("(passes-emptied)") < told.index("F001 is proven")
    status = json.loads(folder.harness("status", "--json", cwd="made").stdout)
    assert status["head"]["green"] and status["features"]["proven"] == 1
    assert "not an empty folder" in folder.harness("demo", "made", code=2).text


def test_help_starts_with_the_everyday_commands_and_has_examples(folder):
    text = folder.harness("--help").stdout
    assert (
        text.index("  check ") < text.index("  revert ") < text.index("uninstall") < text.index("Examples:")
    )
    assert folder.git("harness", "--version").startswith("harness, version")


@pytest.mark.parametrize(
    ("words", "told"), [(("stauts",), "'status'"), (("show", "F02"), "F002"), (("block", "F001"), "--reason")]
)
def test_a_usage_error_is_exit_2_with_a_suggestion(project, words, told):
    assert told in project.harness(*words, code=2).text
    assert project.json(*words, code=2)["error"]["message"]


def test_outside_a_project_is_exit_3_with_the_fix(folder):
    assert "harness init" in folder.harness("status", code=3).text
    folder.git("init")
    assert folder.json("list", code=3)["error"]["code"] == "not-initialised"


def test_feature_ids_are_completed(project):
    env = {"_HARNESS_COMPLETE": "bash_complete", "COMP_WORDS": "harness show F00", "COMP_CWORD": "2"}
    assert project.harness(env=env).stdout.split() == ["plain,F001", "plain,F002", "plain,F003"]


def test_no_color_is_honoured_on_a_terminal(project):
    def on_terminal(**env):
        return project.run("python", "-c", "import pty; pty.spawn(['harness', 'status'])", env=env).stdout

    assert "\x1b[" in on_terminal(NO_COLOR="") and "\x1b[" not in on_terminal(NO_COLOR="1")


@pytest.mark.parametrize("words", [["--version"], ["status"]])
def test_native_windows_is_told_in_one_line_that_it_needs_wsl(folder, words):
    windows = "import signal, sys; del signal.SIGHUP; sys.modules['fcntl'] = None\n"
    said = folder.run("python", "-c", f"{windows}from harness.cli import main; main()", *words, code=3).text
    assert "WSL" in said and said.count("\n") == 1
    library = "import harness\ntry: harness.Project\nexcept harness.HarnessError as error: print(error.code)"
    assert folder.run("python", "-c", windows + library).stdout == "unsupported-platform\n"
