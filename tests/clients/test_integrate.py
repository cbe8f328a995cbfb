import json
import re

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.clients import NAMES, integrate
from harness.clients.parts import Hooks
from harness.errors import HarnessError
from harness.model.json_text import Document
from tests.project import ROOT

CLAUDE, CODEX, GEMINI = ".claude/settings.json", ".codex/hooks.json", ".gemini/settings.json"
AIDER, CURSOR = ".aider.conf.yml", ".cursor/hooks.json"
CLIENT_OF = {path: name for name in NAMES for path in integrate.edits([name])}
MINE = {"matcher": "Bash", "hooks": [{"type": "command", "command": "./lint.sh"}]}

# Files from which our lines can be cut with no record of how they were.
FILES = [
    (CLAUDE, json.dumps({"permissions": {"allow": ["Bash(ls)"]}, "hooks": {"PreToolUse": [MINE]}}, indent=4)),
    (CLAUDE, json.dumps({"env": {"NAME": "é\u2028"}}, indent="\t", ensure_ascii=False) + "\n"),
    (CLAUDE, '{"model":"x","n":1.50,"hooks":{"Stop":[{"hooks":[]}],"Other":7}}'),
    (CLAUDE, '\ufeff{\r\n  "url": "http://example.invalid/*x*/"\r\n}\r\n'),
    (CODEX, json.dumps({"hooks": {"Stop": [MINE]}}, indent=2) + "\n\n"),
    (GEMINI, '// Mine\n{\n  /* a, b */\n  "ui": {"theme": "x"} // last, really\n  // tail\n}\n'),
    (GEMINI, '{\n  "context": {\n    "fileName": ["NOTES.md"]\n  }\n}\n'),
    (GEMINI, '{\n  "context": {\n    "discoveryMaxDirs": 5\n  }\n}\n'),
    (CURSOR, '{\n  "version": 1,\n  "hooks": {\n    "stop": [{"command": "./mine.sh"}]\n  }\n}\n'),
    ("CLAUDE.md", "# Mine\n\nBe brief.\n"),
    ("CLAUDE.md", "# Mine\r\nNo newline"),
    ("CLAUDE.md", "Caf\udce9\n"),
    (".gitignore", ".aider*"),
    (AIDER, "# Mine\nmodel: x\n"),
    (AIDER, "read: NOTES.md  # keep\ngit-commit-verify: false\nmodel: x"),
    (AIDER, "\ufeffread:\r\n  - A.md\r\n  # between\r\n  - B.md\r\nmodel: x\r\n"),
    (AIDER, "read: [A.md,\n  B.md]\nmodel: x\n"),
    (AIDER, "read:\nmodel: x\n"),
]
# These need the saved copy, or history.
AMBIGUOUS = [
    (CLAUDE, "{}\n"),
    (CLAUDE, ""),
    (CURSOR, '{"version": 1, "hooks": {}}'),
    (CURSOR, '{"hooks": {"stop": [{"command": "./mine.sh"}]}}'),
    (CLAUDE, '{"hooks": {"Stop": [ ]}}'),
    (GEMINI, '{"context": {"fileName": "NOTES.md"}}'),
    (GEMINI, '{"context": {"fileName": ["GEMINI.md", "AGENTS.md"]}}'),
    ("CLAUDE.md", ""),
]


def raw(text):
    return text.encode(errors="surrogateescape")


def edited(path, text):
    return integrate.edits([CLIENT_OF[path]])[path](None if text is None else raw(text))


def apply(repo, *names):
    return integrate.apply(str(repo.path), list(names))


def remove(repo):
    return integrate.remove_all(str(repo.path))


def test_everything_is_written_once_and_removed_without_a_trace(repo):
    before = sorted(repo.path.iterdir())
    assert apply(repo, *NAMES, "claude") == list(CLIENT_OF)
    for path in CLIENT_OF:
        assert str(ROOT) not in repo.read(path) and str(repo.path) not in repo.read(path)
    assert apply(repo, *NAMES) == []
    assert remove(repo) == [f"deleted {path}" for path in CLIENT_OF]
    assert sorted(repo.path.iterdir()) == before
    assert remove(repo) == []


@pytest.mark.parametrize(("path", "text"), [*FILES, *AMBIGUOUS, *((path, None) for path in CLIENT_OF)])
def test_an_edit_changes_the_file_once(path, text):
    once = edited(path, text)
    assert once != raw(text or "")
    assert integrate.edits([CLIENT_OF[path]])[path](once) == once
    if "\r\n" in (text or ""):
        assert once.count(b"\n") == once.count(b"\r\n")


@pytest.mark.parametrize(("path", "text"), FILES)
def test_the_users_bytes_come_back_with_no_record_of_them(repo, path, text):
    repo.write(path, edited(path, text))
    assert remove(repo) == [f"took harness's lines out of {path}"]
    assert repo.files()[path] == raw(text)


@pytest.mark.parametrize(("path", "text"), AMBIGUOUS)
def test_the_users_bytes_come_back_from_the_saved_copy_or_from_history(repo, tmp_path, path, text):
    repo.write(path, text)
    apply(repo, CLIENT_OF[path])
    remove(repo)
    assert repo.read(path) == text

    repo.commit("Mine")
    apply(repo, CLIENT_OF[path])
    repo.commit("Integrate")
    clone = repo.clone(tmp_path / "clone")
    remove(clone)
    assert clone.git("diff", "HEAD~") == ""


def test_the_users_hooks_stay_first_and_later_changes_survive(repo):
    repo.write(CLAUDE, json.dumps({"hooks": {"PreToolUse": [MINE]}}))
    apply(repo, "claude")
    current = json.loads(repo.read(CLAUDE))
    assert current["hooks"]["PreToolUse"][0] == MINE
    assert set(current["hooks"]) == {"SessionStart", "PreToolUse", "Stop"}
    current["model"] = "x"
    current["hooks"]["Stop"][0]["hooks"] += MINE["hooks"]
    repo.write(CLAUDE, json.dumps(current, indent=2))
    repo.append("CLAUDE.md", "More.\n")
    remove(repo)
    hooks = {"PreToolUse": [MINE], "Stop": [{"hooks": MINE["hooks"]}]}
    assert repo.read(CLAUDE) == json.dumps({"hooks": hooks, "model": "x"}, indent=2)
    assert repo.read("CLAUDE.md") == "More.\n"


def test_a_hook_that_the_user_pointed_at_their_environment_is_not_added_again(repo):
    apply(repo, "codex")
    repo.replace(CODEX, '"harness agent-hook', '"uv run harness agent-hook')
    assert apply(repo, "codex") == []
    assert remove(repo) == [f"deleted {CODEX}"]


def test_what_an_earlier_release_wrote_is_brought_up_to_date_and_can_be_removed(repo):
    rule = ".cursor/rules/harness.mdc"
    now = "- When a feature is finished, run `harness check` and mend what it finds.\n- Then commit it with"

    def as_it_was():
        repo.replace(CLAUDE, "Bash|Monitor", "Bash")
        repo.replace("CLAUDE.md", "\n\n", "\n")
        repo.replace(rule, now, "- Commit a finished feature with")

    apply(repo, "claude", "cursor")
    current = repo.read(CLAUDE), repo.read(rule)
    as_it_was()
    assert apply(repo, "claude", "cursor") == [CLAUDE, rule]
    assert (repo.read(CLAUDE), repo.read(rule)) == current
    repo.write("CLAUDE.md", repo.read("CLAUDE.md").replace("\n@", "\n\n@"))
    as_it_was()
    remove(repo)
    assert repo.clean()


def test_what_is_added_to_a_file_is_laid_out_as_formatters_want_it(repo):
    repo.write("CLAUDE.md", "- Be brief.\n")
    repo.write(GEMINI, '{\n  "theme": "dark"\n}\n')
    for path in integrate.apply(str(repo.path), list(NAMES), mcp=True):
        text = repo.read(path)
        assert re.search(r"\S\n\Z", text) and not re.search(r'[ \t]\n|\[\n *"|\S  +#', text), path
    assert repo.read("CLAUDE.md").count("\n\n") == 2


def test_gemini_keeps_agents_md_where_the_user_had_named_it(repo):
    repo.write(GEMINI, '{"context": {"fileName": ["AGENTS.md"]}, "a": 1}')
    apply(repo, "gemini")
    repo.replace(GEMINI, '"a": 1', '"a": 2')
    remove(repo)
    assert repo.read(GEMINI) == '{"context": {"fileName": ["AGENTS.md"]}, "a": 2}'


def test_each_client_is_led_to_agents_md():
    assert json.loads(edited(GEMINI, "{}"))["context"]["fileName"] == ["GEMINI.md", "AGENTS.md"]
    named = edited(GEMINI, '{"context": {"fileName": "A.md"}}')
    assert json.loads(named)["context"]["fileName"] == ["A.md", "AGENTS.md"]
    assert edited("CLAUDE.md", "Mine\n").endswith(b"\n@AGENTS.md\n")
    assert edited("CLAUDE.md", "See @AGENTS.md\n") == b"See @AGENTS.md\n"
    assert edited("CLAUDE.md", "AGENTS.md") == b"AGENTS.md"
    aider = yaml.safe_load(edited(AIDER, "read: A.md\ngit-commit-verify: false\nmodel: x\n"))
    assert aider == {"model": "x", "read": ["A.md", "AGENTS.md"], "git-commit-verify": True}


def test_aiders_own_files_are_ignored_but_not_its_settings(repo):
    apply(repo, "aider")
    repo.write(".aider.chat.history.md", "chat")
    assert repo.git("status", "--porcelain").split() == ["??", AIDER, "??", ".gitignore"]


def test_what_the_user_has_edited_is_neither_overwritten_nor_deleted(repo):
    command = ".claude/commands/harness-next.md"
    apply(repo, "claude", "aider")
    repo.append(command, "Mine.\n")
    repo.replace(AIDER, '"AGENTS.md"', '"AGENTS.md", "MINE.md"')
    assert apply(repo, "claude", "aider") == []
    left = [remark for remark in remove(repo) if remark.startswith("left ")]
    assert left == [f"left {path} as it is, because it has been edited" for path in (command, AIDER)]
    assert "Mine." in repo.read(command) and "MINE.md" in repo.read(AIDER)


@pytest.mark.parametrize(
    ("path", "text", "problem"),
    [
        (CLAUDE, '{\n  "a": 1,\n}', "line "),
        (CLAUDE, '{"a": 1} // no comments here', "line 1, column 10"),
        (CLAUDE, "[]", "must be an object"),
        (CLAUDE, '{"hooks": []}', "hooks must be an object"),
        (CLAUDE, '{"hooks": null}', "hooks must be an object"),
        (CLAUDE, '{"hooks": {}, "hooks": {}}', "repeats the key 'hooks'"),
        (CODEX, '{"hooks": {"Stop": {}}}', "hooks.Stop must be an array"),
        (CODEX, '{"hooks": {"Stop": ["x"]}}', "hooks.Stop[0]"),
        (CODEX, "{\0}\0", "not UTF-8"),
        pytest.param(CODEX, "[" * 100_000, "recursion", id="deep"),
        (GEMINI, '{"context": {"fileName": 3}}', "context.fileName must be an array"),
        (GEMINI, '{"context": 3}', "context must be an object"),
        (AIDER, "a: 1\n b: [", "line 2"),
        (AIDER, "- a", "must be a mapping"),
        (AIDER, "read: {a: b}", "`read` must be"),
        (AIDER, "{model: x, read: A.md}", "cannot add to it"),
    ],
)
def test_broken_settings_are_named_and_nothing_is_written(repo, path, text, problem):
    repo.write(path, text)
    before = repo.files()
    with pytest.raises(HarnessError) as raised:
        apply(repo, *NAMES)
    assert raised.value.message.startswith(f"{path}: ") and problem in raised.value.message
    assert repo.files() == before


@pytest.mark.parametrize(
    ("command", "problem"),
    [
        ("mkdir -p .gemini/settings.json", "it is a folder"),
        ("touch .gemini", "is no folder"),
        ("mkdir ../shared && ln -s ../shared .gemini", "other projects may share"),
    ],
)
def test_a_place_that_is_not_ours_to_write_stops_it_all(repo, command, problem):
    repo.run("sh", "-c", command)
    with pytest.raises(HarnessError, match=problem):
        apply(repo, "claude", "gemini")
    assert not (repo.path / ".claude").exists()


def test_settings_that_broke_later_are_left_with_a_remark(repo):
    apply(repo, "claude", "codex")
    repo.append(CLAUDE, "oops")
    remarks = remove(repo)
    assert remarks[0].startswith(f"{CLAUDE}: line ") and f"deleted {CODEX}" in remarks
    assert repo.read(CLAUDE).endswith("oops")


def test_an_unknown_client_is_a_usage_error():
    with pytest.raises(HarnessError) as raised:
        integrate.edits(["claud"])
    assert raised.value.exit_code == 2 and "claude, codex" in raised.value.fix


VALUES = st.recursive(
    st.none() | st.integers() | st.text(',:"\\/*{}[] aé\n'),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text('a,:"/'), inner, max_size=3),
    max_leaves=6,
)


@settings(max_examples=60, deadline=None)
@given(st.dictionaries(st.text('ab,"}'), VALUES, min_size=1, max_size=4), st.sampled_from([None, 0, 3, "\t"]))
def test_any_settings_keep_their_meaning_and_their_bytes(data, indent):
    part, text = Hooks(CLAUDE, "claude.json"), json.dumps(data, indent=indent)
    added = part.add(text)
    assert json.loads(added) == {**data, **json.loads(part.add(""))}
    assert part.strip(added, "") == text


@pytest.mark.parametrize(
    ("text", "key", "left"),
    [
        ('{ // only\n"a": 1}', "a", {}),
        ('{"a": 1, // one\n"b": 2}', "b", {"a": 1}),
        ('{"a": 1 /* , */, // two\n"b": 2}', "a", {"b": 2}),
    ],
)
def test_removal_keeps_the_comments_around_an_item(text, key, left):
    document = Document(text, comments=True)
    document.remove((key,))
    assert document.data == left and "//" in document.text
