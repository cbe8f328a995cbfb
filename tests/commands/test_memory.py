"""The briefing, notes, blocks and search."""

import json
import re
import subprocess

from harness.model import entries
from tests.project import LIST, LOG, slow

OWNER = ("--reason", "Because", "--as-owner")


def test_status_json_has_the_contract_s_keys_and_changes_nothing(project):
    head = project.finish("F001")
    project.write("new.txt", "x")
    before = project.state()
    status = project.status()
    assert project.state() == before
    expected = {
        "version": 1,
        "complete": False,
        "head": {"commit": head, "green": True, "waiting": [], "in_place": None},
        "last_green": head,
        "dirty": ["new.txt"],
        "warnings": [],
    }
    assert {key: status[key] for key in expected} == expected
    assert status["features"] == {
        "total": 3,
        "passing": 1,
        "proven": 1,
        "claimed": 0,
        "blocked": 0,
        "dropped": 0,
        "challenged": 1,
    }
    assert (status["next"]["id"], status["next"]["description"]) == ("F002", "Subtract numbers")


def test_a_fresh_clone_knows_the_checkpoints_and_warns(project, tmp_path):
    init, head = project.head(), project.finish("F001")
    project.harness("note", "fact", "It survives")
    project.harness("commit", "-m", "Notes")
    clone = project.clone(tmp_path / "clone")
    assert [row["commit"] for row in clone.json("checkpoints")["checkpoints"]] == [project.head(), head, init]
    assert (
        clone.green()
        and clone.warnings() == ["hooks-missing"]
        and "It survives" in clone.harness("status").stdout
    )


def test_check_runs_the_set_up_and_the_tests_every_time(project):
    runs = project.suite_runs()
    assert project.json("status", "--check")["check"]["passed"] and project.suite_runs() == runs + 1
    project.write("checks/base.sh", "echo RAW OUTPUT; false\n")
    result = project.harness("status", "--check", code=1)
    assert "FAILED" in result.stdout and "RAW OUTPUT" not in result.stdout
    project.configure(init_timeout=0.3)
    project.write("init.sh", "#!/bin/sh\nsleep 60\n")
    assert "init.sh timed out" in project.harness("status", "--check", code=1).text


@slow
def test_the_briefing_is_bounded_and_its_start_is_stable(repo):
    steps = [f"Step {number}: look at the 画面 closely and see that it is right" for number in range(12)]
    repo.write(
        LIST,
        json.dumps(
            [
                {"id": f"F{n:04d}", "description": f"Feature {n}", "steps": steps, "passes": False}
                for n in range(2000)
            ]
        ),
    )
    kinds = ("fact", "question", "deviation", "commit", "block")
    log = [
        entries.new(
            kinds[n % 5], f"F{n % 1000 + 500:04d}" if n % 5 == 4 else None, f"Note {n} " + "long " * 60
        )
        for n in range(5000)
    ]
    repo.write(LOG, b"".join(entry.render() for entry in log))
    repo.write(".harness/goals.yaml", "what: A shop\nwhy: " + "To sell things. " * 200)
    repo.write(".harness/rules.md", "".join(f"- Rule {number} of the house\n" for number in range(200)))
    repo.harness("init", "--test", "test -f README.md")
    texts = []
    for id in ("F0000", "F0001"):
        text = repo.harness("status").stdout
        assert len(text.encode()) <= 4000 and f"Next: {id}" in text and all(step in text for step in steps)
        assert all(
            word in text
            for word in ("A shop", "Rule 0", "Note 4996", "`cat .harness/rules.md`", "`harness log`")
        )
        texts.append(text)
        repo.harness("done")
    stable = texts[0][: texts[0].index("Features:")]
    assert len(stable) > 1000 and texts[1].startswith(stable)
    for budget in (1500, 300, 10):
        assert len(repo.harness("status", "--budget", budget).stdout.encode()) <= budget
    assert steps[-1] in repo.harness("status", "--budget", 1500).stdout
    assert len(repo.harness("list").stdout.splitlines()) == 51


def test_answers_close_questions_and_facts_supersede(project):
    old = project.json("note", "fact", "Pages hold 100")["id"]
    project.harness("note", "fact", "Pages hold 50", "--supersedes", old[:6])
    first = project.json("note", "question", "Which zone?")["id"]
    project.harness("note", "question", "Which font?")
    assert first[:6] in project.harness("note", "answer", "UTC", code=2).text
    project.harness("note", "answer", "UTC", "--closes", first)
    project.harness("note", "deviation", "Used SQLite")
    project.harness("note", "next", "Try the parser")
    status = project.status()
    assert [fact["text"] for fact in status["facts"]] == ["Pages hold 50", "UTC"]
    assert [question["text"] for question in status["questions"]] == ["Which font?"]
    text = project.harness("status").stdout.partition("Recent:")[0]
    assert "Used SQLite" in text and "Try the parser" in text and "Pages hold 100" not in text
    project.harness("note", "answer", "Serif")
    assert project.status()["questions"] == []


def test_the_next_commit_carries_notes_that_are_not_staged(project):
    project.build("F001")
    project.git("add", "-A")
    project.harness("note", "fact", "Carried")
    project.git("commit", "-m", "Done")
    assert project.clean() and project.git("show", f"HEAD:{LOG}").count("Carried") == 1
    project.git("commit", "--amend", "-m", "Again")
    assert project.clean() and project.read(LOG).count("Carried") == 1


@slow
def test_twenty_writers_beside_a_commit_lose_no_note(project):
    project.build("F001")
    project.git("add", "-A")
    commands = [["harness", "note", "fact", f"Note number {number}."] for number in range(20)]
    commands.insert(10, ["git", "commit", "-qm", "Done"])
    writers = [subprocess.Popen(command, cwd=project.path, stdout=subprocess.DEVNULL) for command in commands]
    assert [writer.wait() for writer in writers] == [0] * 21
    subjects = {entry["subject"] for entry in project.json("log", "--all")["entries"]}
    assert subjects >= {"Done", *(f"Note number {number}." for number in range(20))}


def test_a_block_commits_at_once_and_leaves_other_work_alone(project):
    project.write("app.txt", "two\n")
    project.git("add", "app.txt")
    project.harness("block", "F001", "--reason", "No API key")
    status = project.status()
    assert project.git("status", "--porcelain") == "M  app.txt" and status["head"]["green"]
    assert (status["features"]["blocked"], status["next"]["id"]) == (1, "F002")
    assert (
        "No API key" in project.harness("status").stdout
        and "No API key" in project.harness("start", "F001", code=1).text
    )
    project.harness("unblock", "--as-owner", "F001")
    assert project.status()["next"]["id"] == "F001"


def test_start_shows_bounded_context(project):
    project.configure(context=['echo "Ticket $HARNESS_FEATURE"', "yes | head -c 100000", "exit 4"])
    text = project.harness("start", "F002").stdout
    assert "Ticket F002" in text and "exit 4" in text and len(text) < 6000


def test_control_sequences_never_reach_the_terminal(project):
    project.harness("plan", "add", "Red \x1b[31m \x07 \u202e text", "--priority", "0")
    project.harness("note", "fact", "Title \x1b]0;owned\x07")
    for command in (
        ("status",),
        ("list",),
        ("show", "F004"),
        ("log",),
        ("search", "text"),
        ("checkpoints",),
        ("start",),
    ):
        assert not set(project.harness(*command).stdout) & set("\x1b\x07\u202e")


def test_search_ranks_log_knowledge_and_plan_in_any_script(project):
    project.append(
        ".harness/knowledge.md",
        "\n## Billing\nInvoices are rounded to cents.\n\n請求書は東京で発行します。\n",
    )
    project.harness("note", "fact", "数据库连接需要重试")
    project.harness("note", "fact", "Rounding invoices is slow")
    project.harness("note", "fact", "Rounding is hard")

    def found(*words):
        return [(hit["source"], hit["text"]) for hit in project.json("search", *words)["results"]]

    assert found("東京") == [("knowledge", "請求書は東京で発行します。")] and found("京東") == []
    assert found("重试") == found("试") == found("数据库") == [("log", "数据库连接需要重试")]
    assert found("multiplying") == [("plan", "Multiply numbers")]
    assert found("invoice", "rounding")[-1] == ("log", "Rounding is hard") and len(found('round" OR (')) == 3
    assert found("cents") == [("knowledge", "Invoices are rounded to cents.")]


def test_the_briefing_says_how_to_test_and_gives_each_note_whole_and_once(project):
    note = "Layout: " + "one module does one job; " * 60 + "and the ledger has the SQL."
    project.harness("note", "fact", note)
    project.harness("note", "deviation", "Used floats")
    project.append(LOG, entries.new("session", "F001", "It cost $3", {"cost-usd": "3"}).render().decode())
    project.harness("review", "--reject", "deviation", "--reason", "Use decimals", "--as-owner")
    text = project.harness("status").stdout
    assert "Run the tests: `sh suite.sh`" in text and note in text and "$3" not in text
    assert text.count("Layout") == text.count("Use decimals") == 1


def test_notes_that_do_not_fit_are_left_out_whole_and_the_notice_brings_them(project):
    facts = [entries.new("fact", None, f"Fact {number}: " + "word " * 70 + "end.") for number in range(20)]
    project.append(LOG, b"".join(fact.render() for fact in facts).decode())
    text = project.harness("status").stdout
    assert 3 <= text.count("Fact ") == text.count("end.") < 20 and "Fact 19" in text
    assert (
        project.run("sh", "-c", text.partition("… more: `")[2].partition("`")[0]).stdout.count("end.") == 20
    )


def test_what_was_accepted_or_dropped_from_the_branch_is_no_news(project):
    project.append("app.txt", "two\n")
    project.harness("done", "F001", "-m", "Zebra", "--proof", "manual: looked")
    project.write("b.txt", "b\n")
    project.harness("done", "F002", "-m", "Pelican", "--proof", "manual: looked")
    project.harness("note", "deviation", "Used floats")
    assert all(word in project.harness("status").stdout for word in ("Only claimed", "floats", "Zebra"))
    project.harness("review", "--accept", "claimed", "deviation", "--as-owner")
    assert not re.search("Only claimed|floats|accept", project.harness("status").stdout)
    project.git("rebase", "-qi", "HEAD~3", env={"GIT_SEQUENCE_EDITOR": "sed -i.old 1d"})
    text = project.harness("status").stdout
    assert "Pelican" in text and "Zebra" not in text


def test_a_fact_is_retired_but_the_owner_s_word_not_by_an_agent(project):
    fact = project.json("note", "fact", "Pages hold 100")["id"]
    project.harness("note", "retire", fact[:6], "The API has no pages now")
    assert project.status()["facts"] == [] and "ages" not in project.harness("status").stdout
    project.harness("note", "retire", fact, code=2)
    project.harness("note", "question", "Which zone?")
    project.harness("review", "--accept", "question", "--reason", "UTC", "--as-owner")
    (answer,) = project.status()["facts"]
    assert (
        "owner-only" in project.harness("note", "retire", answer["id"], env={"HARNESS_RUN": "1"}, code=1).text
    )


def test_a_feature_that_passes_on_an_unmerged_branch_is_not_handed_out_again(project):
    project.configure(pull_requests=True)
    project.git("switch", "-qc", "one")
    project.finish("F001")
    project.git("switch", "-qc", "two", "main")
    assert project.status()["next"]["id"] == "F002" and "F001 on one" in project.harness("status").stdout
    assert "passes on one already" in project.harness("start", "F001").stdout
    assert project.status()["next"]["id"] == "F001"
    project.harness("start", "F002")

    # Git never counts a squashed branch as merged.
    project.git("switch", "-q", "main")
    project.git("merge", "--squash", "one")
    project.commit_ungated("Squash")
    project.harness("reopen", "F001", "--reason", "Broken")
    assert project.json("show", "F001")["waits_for"] == []


def test_the_briefing_s_test_command_works_as_typed_with_the_project_s_own_programs(project):
    project.append(".git/info/exclude", "node_modules\n")
    project.write("node_modules/.bin/own-runner", "#!/bin/sh\nexec sh suite.sh\n", 0o755)
    project.configure(test="true && own-runner")
    runs = project.suite_runs()
    project.run(
        "sh", "-c", project.harness("status").stdout.partition("Run the tests: `")[2].partition("`")[0]
    )
    assert project.suite_runs() == runs + 1
