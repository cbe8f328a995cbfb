import json

import pytest
from jsonschema import Draft202012Validator

from harness import resources
from harness.errors import HarnessError
from harness.model.paths import MAX_FEATURES
from harness.store.validation import validate_config, validate_features, validate_goals
from harness.store.yaml_text import dump_yaml, load_yaml


def refusal(code, check, data, *more):
    with pytest.raises(HarnessError) as caught:
        check(data, "the-file", *more)
    assert (caught.value.code, caught.value.exit_code) == (code, 1)
    assert caught.value.message.startswith("the-file")
    return caught.value.render()


def features(*extras):
    return [{"description": "a", "passes": False} | extra for extra in extras]


def test_the_shipped_list_schema_stands_alone():
    schema = json.loads(resources.text("schemas/feature_list.schema.json"))
    Draft202012Validator.check_schema(schema)
    assert schema["$defs"]["features"]["maxItems"] == MAX_FEATURES
    valid = Draft202012Validator(schema).is_valid
    assert valid(features({})) and valid({"features": features({})})
    assert not valid([{}]) and not valid({"tasks": []})


def test_valid_files_are_left_as_they_are():
    nulls = dict.fromkeys("id category steps priority phase depends_on tests outputs verify dropped".split())
    extras = (nulls, {"id": "F004-k7", "phase": 1, "mine": []}, {"depends_on": [1, "F004"], "dropped": "old"})
    data = features(*extras)
    validate_features(data, "a", ["1"])
    validate_features(data, "a", [])
    validate_config(None, "a")
    validate_config({"version": 1, "test": None, "timeout": 0.5, "dirty_ok": None, "context": "ls"}, "a")
    validate_goals({"why": None, "owner": "me", "phases": [{"id": 1}, {"id": "b", "depends_on": ["1"]}]}, "a")
    assert data == features(*extras)


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        ([{"description": "a"}], "feature 1: 'passes' is missing"),
        (["a"], "must be an object"),
        (features({}, {"passes": "true"}), "feature 2: passes must be true or false"),
        (features({"description": " "}), "description must be text that is not empty"),
        (features({"steps": ["a", 2]}), "steps, item 2 must be text"),
        (features({"id": 1.0}), "id must be"),
        (features({"id": ""}), "the id is empty"),
        (features({"id": "a\nb"}), "control character"),
        (features({"id": "none"}), "reserved"),
        (features({}, {"id": "1"}), "feature 2: the id '1' is already used by feature 1"),
        (features({"id": "login"}, {"depends_on": ["logn"]}), "did you mean 'login'"),
        (features({"id": "F4-a"}, {"id": "F4-b"}, {"depends_on": ["F4"]}), "could be 'F4-a', 'F4-b'"),
        (features({"depends_on": [2]}, {"depends_on": [3]}, {"depends_on": [1]}), "1 -> 2 -> 3 -> 1"),
        (features({"phase": "biuld"}), "did you mean 'build'"),
    ],
)
def test_invalid_features(data, expected):
    assert expected in refusal("list-invalid", validate_features, data, ["build"])


@pytest.mark.slow
def test_the_longest_cycle_is_found_and_shown_briefly():
    chain = features(*({"depends_on": [(at + 1) % MAX_FEATURES + 1]} for at in range(MAX_FEATURES)))
    message = refusal("list-invalid", validate_features, chain)
    assert "1 -> 2 -> 3" in message and "20000 -> 1" in message and len(message) < 400
    assert "limit" in refusal("list-invalid", validate_features, chain + features({}))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("test: true", 'quote it, as in "true"'),
        ("timout: 3", "did you mean 'timeout'"),
        ("timeout: 0", "above 0"),
        ("timeout: .inf", "above 0"),
        ("version: true", "must be 1"),
        ("dirty_ok: build", "as in ['build']"),
        ("- test", "mapping of settings"),
    ],
)
def test_invalid_config(text, expected):
    assert expected in refusal("config-invalid", validate_config, load_yaml(text, "a"))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("phases: [{name: a}]", "phases, item 1: 'id' is missing"),
        ("phases: [{id: 1}, {id: '1'}]", "already used"),
        ("phases: [{id: 1.1}]", "quote it"),
        ("phases: [{id: a, depends_on: [a]}]", "a -> a"),
        ("phases: [{id: a, depends_on: [b]}]", "no phase's id"),
        ("phases: [{id: a, aproval: true}]", "did you mean 'approval'"),
        ("success:\n- Speed: high", "quote text that holds ': '"),
    ],
)
def test_invalid_goals(text, expected):
    assert expected in refusal("goals-invalid", validate_goals, load_yaml(text, "a"))


def test_yaml_gives_plain_data_and_anchors_work():
    data = load_yaml("a: &x {day: 2024-13-01, on: 010, 1: [1:30]}\nb: {<<: *x, on: 2}\nc: *x\n---\n", "a")
    plain = {"day": "2024-13-01", "on": "010", "1": ["1:30"]}
    assert data == {"a": plain, "b": plain | {"on": 2}, "c": plain}
    assert data["a"] is not data["c"]


LAUGHS = "a0: &a0 [x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1},' * 9}]\n" for n in range(1, 20))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a: 1\nb: 2\n'a': 3", "line 3: repeats the key 'a' of line 1"),
        ("a: 1\nb: c: d", "line 2: is not valid YAML"),
        ("a: 1\nb: \x07", "line 2: holds a control character"),
        ("a: &a [*a]", "refers to itself"),
        ("a: {<<: b}", "no mapping"),
        ("a: *.py", "put quotes"),
        ("a: !!python/name:os.getcwd", "uses the tag"),
        ("a: {{x}}", "key that is not text"),
        ("a: 1\n---\nb: 2", "several YAML documents"),
        pytest.param(LAUGHS, "expand to too much data", id="laughs"),
        pytest.param("[" * 100_000, "nested more than 64", id="deep"),
        pytest.param("[" * 65 + "]" * 65, "nested more than 64", id="just too deep"),
        pytest.param(f"a: &a {'[' * 60}{']' * 60}\nb: [[[[*a]]]]", "nested more than 64", id="by an alias"),
    ],
)
def test_invalid_yaml(text, expected):
    assert expected in refusal("yaml-invalid", load_yaml, text)


def test_dumped_yaml_is_readable():
    shared = ["検索"]
    assert (
        dump_yaml({"z": "a\nb", "y": shared, "x": shared}) == "z: |-\n  a\n  b\ny:\n  - 検索\nx:\n  - 検索\n"
    )
