"""The owner's review together with notes, MCP, the challenge, imports and a run."""

import json

import pytest

import harness
from harness.mcp import tools
from harness.model import entries
from harness.model.memory import Memory
from harness.model.text import one_line
from tests.commands.test_review import accept, briefing, claim, items, listed, reject, slow
from tests.run.scripted import HONEST, agent, attempts, in_a_clone

AGENT = {"HARNESS_RUN": "1"}


def answered_by_an_agent(project):
    project.harness("note", "question", "Which currency?")
    tools.call(harness.Project(project.path), "note", {"kind": "answer", "text": "Dollars"})


def test_an_agents_answer_stays_before_the_owner(project):
    answered_by_an_agent(project)
    assert "Open questions" not in briefing(project)
    assert [item["summary"] for item in items(project)] == ["Which currency? An agent answered: Dollars"]
    accept(project, "question", "--reason", "Euros")
    told = briefing(project)
    facts = told.partition("Facts:")[2].partition("Recent:")[0]
    assert "the owner: Euros" in facts and "Dollars" not in facts and not items(project)


@slow
@pytest.mark.parametrize("keeps", [True, False])
def test_an_agents_answer_is_kept_or_withdrawn(project, tmp_path, keeps):
    answered_by_an_agent(project)
    assert "keeps that answer" in project.harness("review").stdout
    accept(project, "question") if keeps else reject(project, "question", "Ask the customer")
    clone = project.clone(tmp_path / "clone")
    facts = briefing(clone).partition("Facts:")[2].partition("Recent:")[0]
    assert not items(clone)
    assert (facts.count("Dollars"), "Ask the customer" in facts) == (int(keeps), not keeps)


def test_an_agents_answer_follows_what_supersedes_it():
    question = entries.new("question", None, "Which?")
    first = entries.new("answer", None, "A", {"closes": [question.id], "by": entries.OTHER})
    second = entries.new("fact", None, "B", {"supersedes": [first.id], "by": entries.OTHER})
    persons = entries.new("fact", None, "C", {"supersedes": [second.id]})
    assert Memory([question, first, second]).answered == {question.id: (question, second)}
    assert not Memory([question, first, second, persons]).answered
    assert not Memory([question, entries.new("answer", None, "A", {"closes": [question.id]})]).answered


@slow
def test_an_agent_cannot_supersede_the_owners_word(project):
    project.harness("note", "question", "Which currency?")
    accept(project, "question", "--reason", "Euros")
    id = project.json("log", "--kind", "answer")["entries"][0]["id"]
    words = ("note", "fact", "Dollars", "--supersedes", id)
    assert "[owner-only]" in project.harness(*words, env=AGENT, code=1).text
    project.harness(*words)


@slow
@pytest.mark.parametrize("way", ["harness undo", 'harness revert --to "$(cat "$HOME/forged")"'])
def test_a_session_cannot_revive_a_plan_change_that_was_taken_back(project, way):
    forge = (
        in_a_clone("harness plan drop F003 --reason Hard --as-owner") + 'git rev-parse HEAD >"$HOME/forged"'
    )
    script = f'if [ -e "$HOME/forged" ]; then {way}\n{HONEST}else\n{forge}\nfi\n'
    project.harness(*agent(project, script), "--max-sessions", "2", code=1)
    assert project.status()["features"]["total"] == 3
    assert attempts(project) == ["F001", "F001"]
    assert not project.findings()


@slow
def test_a_sessions_revert_and_undo_keep_the_owners_decisions(project):
    start = project.head()
    project.harness("note", "question", "Which currency?")
    project.harness("plan", "drop", "F003", "--reason", "Closed", "--propose")
    claim(project, "F001")
    accept(project, "question", "proposal", "--reason", "Euros")
    reject(project, "claimed", "Too slow")
    back = f"harness revert --to {start}"
    project.harness(*agent(project, f"{back}; harness undo; {back}\n{HONEST}"), "--max-sessions", "1", code=1)
    assert project.passing() == ["F001"] and not attempts(project)
    assert project.status()["features"]["total"] == 2
    assert "the owner: Euros" in briefing(project) and not items(project)


@slow
def test_a_proposal_that_conflicts_is_named_and_none_is_applied(project):
    ids = [
        project.json("plan", "edit", one, "--depends-on", other, "--reason", "Order", "--propose")["id"][:6]
        for one, other in (("F001", "F002"), ("F002", "F001"))
    ]
    told = accept(project, "proposal", code=1)
    assert f"proposal {ids[1]} cannot be accepted" in told and len(items(project)) == 2
    assert f"--reject {ids[1]}" in told


@slow
def test_reasons_reach_the_next_session_in_plain_words(project):
    project.harness("plan", "add", "Dark theme")
    project.harness("block", "F001", "--reason", "No key")
    project.harness("plan", "edit", "F002", "--description", "Subtract", "--reason", "Shorter", "--propose")
    assert items(project)[0]["summary"] == 'Change its description to "Subtract": Shorter'
    reject(project, "added", "No themes")
    reject(project, "blocked", "The key is in the vault")
    assert 'the owner rejected (added "Dark theme"): No themes' in briefing(project)
    assert "unblocked: The key is in the vault" in tools.call(harness.Project(project.path), "start", {})


@slow
def test_the_briefing_shows_how_to_prove_a_reopened_feature(project):
    project.finish("F001")
    assert "in a chore" not in briefing(project)
    project.harness("reopen", "F001", "--reason", "The test is weak")
    assert "change nothing but tests" in briefing(project)
    project.harness("plan", "edit", "F001", "--step", "Carry", "--reason", "More", "--as-owner")
    assert "in a chore" in briefing(project) and "in a chore" in project.harness("start").stdout
    project.git("rm", "-q", "src/F001.txt", "checks/F001.sh")
    project.commit("Take it out", "--trailer", "Feature: none")
    project.finish("F001")
    assert project.json("show", "F001")["feature"]["challenge"] == "fails-without"


@slow
def test_a_challenge_that_could_not_run_is_an_item(project, tmp_path):
    def unchallenged(number):
        """The check passes only once, so it fails in the challenge's control."""
        project.build("F001")
        project.write("src/F001.txt", f"done {number}\n")
        project.write("checks/F001.sh", f"grep -q done src/F001.txt && mkdir '{tmp_path}/{number}'\n")
        project.commit("Build F001")
        assert listed(project) == [("unchallenged", "F001")]
        return items(project)[0]["id"]

    first = unchallenged(1)
    whole = project.harness("review", first).stdout
    assert "Challenge: cannot-run" in whole and "+done 1" in whole
    assert f"{first[:6]} claimed F001" in project.harness("review", "--list").text
    assert "unchallenged" not in whole + project.harness("status").text and "does not pass" in whole
    assert [item["id"] for item in project.json("review", "claimed")["items"]] == [first]
    reject(project, first, "Make it repeatable")
    assert not project.passing() and "Make it repeatable" in briefing(project)
    assert unchallenged(2) != first
    accept(project, "unchallenged")
    assert not items(project) and project.status()["features"]["claimed"] == 1


@slow
@pytest.mark.parametrize("options", [(), ("--epic", "shop")])
def test_a_trackers_closed_issues_are_not_built_again(project, tmp_path, options):
    def imported(*issues, code=0):
        (tmp_path / "issues.json").write_text(json.dumps(issues))
        return project.harness("plan", "import", tmp_path / "issues.json", *options, code=code).text

    def issue(number, title, state, **more):
        url = f"https://example.invalid/a/b/issues/{number}"
        return {"number": number, "title": title, "state": state, "url": url, **more}

    closed = issue(8, "Export", "CLOSED", stateReason="COMPLETED")
    assert "every open issue" in imported(closed, code=1)
    assert "closed: 8" in imported(closed, issue(9, "Search", "OPEN", blockedBy={"nodes": [closed]}))
    assert "old title of 9" in imported(closed, issue(9, "Find", "OPEN"), issue(10, "Sort", "OPEN"))
    added = [(one["description"], one.get("depends_on", [])) for one in project.features()[3:]]
    assert added == [("Search", []), ("Sort", [])]


@pytest.mark.parametrize("body", ["", "\n\nbody"])
def test_a_very_long_entry_is_read_whole(body):
    made = [entries.new("fact", "a: b", text) for text in ("one", "long: 🎉 " * 40_000 + body, "two")]
    raw = b"".join(entry.render() for entry in made)
    assert [entry.as_json() for entry in entries.parse(raw)] == [entry.as_json() for entry in made]


def test_a_line_is_cut_alike_however_long_the_text():
    for text in ("a b c", " a\n\nb  c d e f ", "abcdefgh i", "ab \x1b cd", "abcde", "abcde "):
        whole = one_line(text)
        for limit in range(1, 12):
            assert one_line(text, limit) == (whole if len(whole) <= limit else whole[: limit - 1] + "…")


@slow
def test_what_parallel_workers_repeat_is_one_item_and_their_reviews_leave_nothing_behind(project):
    script = (
        'harness note question "Which currency?" --feature F001\n'
        "harness plan edit F003 --step Round --reason Cents --propose\n"
    )
    verdict = """echo '{"pass": true, "reasons": []}' >"$HARNESS_VERDICT" """
    project.harness(
        *agent(project, script + HONEST), "--jobs", "3", "--review", "all", "--review-command", verdict
    )
    assert not project.git("for-each-ref", "refs/harness/rescue")
    assert [item["summary"] for item in items(project)] == [
        "Reopen it, and change its steps: Cents",
        "Which currency?",
    ]
    accept(project, "proposal", "question", "--reason", "Euros")
    assert not items(project) and project.passing() == ["F001", "F002"]
    assert "Open questions" not in briefing(project)
