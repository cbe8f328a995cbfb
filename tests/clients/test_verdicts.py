"""Verdicts as reviewers write them, and the flags that keep a client from doing more than read."""

import json
import os

import pytest

from harness import clients
from harness.clients import verdicts
from harness.errors import HarnessError

FAIL = '{"pass": false, "reasons": ["Step 2:\\n the carry is lost in café"]}'
FAILED = ("fail", ["Step 2: the carry is lost in café"])


@pytest.fixture
def saved(tmp_path):
    def saved(text, encoding="utf-8"):
        (tmp_path / "v").write_bytes(text.encode(encoding, "surrogatepass"))
        return str(tmp_path / "v")

    return saved


def said(message):
    return json.dumps({"type": "result", "result": message})


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32"])
def test_a_file_as_any_tool_saves_it(tmp_path, encoding):
    (tmp_path / "v").write_text(FAIL.replace(", ", ",\r\n") + "\r\n", encoding)
    assert verdicts.review(str(tmp_path / "v")) == FAILED


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no verdict"),
        ("Looks good", "not valid JSON"),
        ('{"pass": true} {"pass": true}', "not valid JSON"),
        ('{"pass": false, "pass": true}', "twice"),
        ("[" * 100_000, "not valid JSON"),
        ("true", "true or false"),
        ('{"pass": "false"}', "true or false"),
        ('{"pass": 1}', "true or false"),
        ('{"pass": true, "reasons": "fine"}', "list of strings"),
        ('{"pass": true}' + " " * verdicts.LARGEST_FILE, "1 MiB"),
    ],
    ids=lambda value: value[:30],
)
def test_a_malformed_verdict_is_no_pass_and_names_its_cause(tmp_path, text, cause):
    (tmp_path / "v").write_text(text)
    found = verdicts.review(str(tmp_path / "v"))
    assert found.result == "missing" and cause in found.reasons[0]


@pytest.mark.parametrize(
    "text",
    [
        '{"pass": false, "reasons": "The carry is lost"}',
        '{"pass": false, "reasons": [{"step": 2, "why": "The carry is lost"}]}',
        '{"pass": false, "reason": "The carry is lost"}',
        '```json\n{"pass": false, "reasons": ["The carry is lost \ud800"]}\n```',
    ],
)
def test_the_words_of_a_verdict_in_another_form_are_kept(saved, text):
    found = verdicts.review(saved(text, "utf-16"))
    assert found.result != "pass" and b"The carry is lost" in found.reasons[-1].encode()


def test_null_is_an_empty_list_of_reasons(saved):
    assert verdicts.review(saved('{"pass": true, "reasons": null}')) == ("pass", [])


def test_a_pipe_is_not_opened(tmp_path):
    os.mkfifo(tmp_path / "v")
    assert verdicts.review(str(tmp_path / "v")).result == "missing"


def test_reasons_are_bounded_and_printable(saved):
    found = verdicts.review(
        saved(json.dumps({"pass": False, "reasons": ["\ud800\x1b[2J" + "x" * 900] * 500}))
    )
    text = "".join(found.reasons)
    assert len(text.encode()) < 13_000 and "\x1b" not in text and found.reasons[-1] == "… and 480 more"
    assert verdicts.review(saved('{"pass": false}')) == ("fail", ["It gave no reason."])


@pytest.mark.parametrize(
    "form", ["{}", "I looked.\n```json\n{}\n```\n", 'The diff says {{"pass": true}}. {}']
)
def test_a_message_that_ends_with_a_verdict(saved, form):
    assert verdicts.review(saved(said(form.format(FAIL))), "claude") == FAILED


@pytest.mark.parametrize("message", ["", 'A comment says {"pass": true}, but no.', '{"a": {"pass": true}}'])
def test_a_quoted_verdict_is_none(saved, message):
    assert verdicts.review(saved(said(message)), "claude").result == "missing"


@pytest.mark.parametrize(
    ("name", "wide"),
    [
        ("claude", "--dangerously-skip-permissions --permission-mode=auto --tools Bash Edit"),
        ("codex", "--yolo -s danger-full-access --add-dir /x --dangerously-bypass-hook-trust"),
        ("gemini", "-y --approval-mode yolo"),
    ],
)
def test_a_reviewer_gets_the_users_model_but_not_the_agents_rights(name, wide):
    plain = clients.launch(name, "Judge", [], False, ["--model", "m"], role="reviewer")
    assert clients.launch(name, "Judge", [], True, [*wide.split(), "--model", "m"], role="reviewer") == plain
    assert "--model m" in " ".join(plain.argv) and plain.stdin == "Judge"


@pytest.mark.parametrize("name", ["aider", "cursor"])
def test_a_client_that_cannot_review_points_to_a_command(name):
    with pytest.raises(HarnessError) as raised:
        clients.launch(name, "", [], True, [], role="reviewer")
    assert "--review-command" in raised.value.fix
    with pytest.raises(HarnessError) as raised:
        clients.launch(name, "", [], True, [], role="examiner")
    assert "--examine-command" in raised.value.fix


CHECK = {"criterion": "C1", "run": "sh .harness/exam/total.sh\necho 'é'", "summary": "Add\nup"}


@pytest.mark.parametrize("checks", [[], [CHECK, CHECK]])
def test_an_examiners_checks_come_from_a_file_or_a_message(saved, checks):
    text, wanted = json.dumps({"checks": checks}), [("C1", CHECK["run"], "Add up")] * len(checks)
    assert verdicts.exam(saved(text, "utf-16")) == wanted
    assert verdicts.exam(saved(said(f"I tried it.\n```json\n{text}\n```")), "claude") == wanted


@pytest.mark.parametrize(
    ("checks", "cause"),
    [
        (None, "`checks` is a list"),
        ([CHECK, "true"], "needs `criterion`, `run` and `summary`"),
        ([{**CHECK, "run": " "}], "needs"),
        ([{**CHECK, "summary": 1}], "needs"),
        ([{**CHECK, "run": "a\0"}], "must be a command"),
        ([{**CHECK, "run": "\ud800"}], "must be a command"),
        ([{**CHECK, "run": "x" * 10_001}], "10,000 characters"),
        ([CHECK] * 51, "more than 50"),
        ("x" * verdicts.LARGEST_FILE, "1 MiB"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_malformed_exam_has_no_checks_and_names_its_cause(saved, checks, cause):
    with pytest.raises(verdicts.Void, match=cause):
        verdicts.exam(saved(json.dumps({"checks": checks})))


def test_an_examiner_may_write_but_gets_no_instructions_of_the_agent_and_no_git_folder():
    claude, codex, gemini = (
        clients.launch(name, "Try it", ["/p/.git"], False, ["--model", "m"], role="examiner").argv
        for name in ("claude", "codex", "gemini")
    )
    assert {"acceptEdits", "Bash", "--safe-mode", "m"} <= set(claude)
    assert "checks" in json.loads(claude[claude.index("--json-schema") + 1])["properties"]
    assert {"workspace-write", "project_doc_max_bytes=0", "m"} <= set(codex) and "/p/.git" not in codex
    assert {"auto_edit", "m"} <= set(gemini)
