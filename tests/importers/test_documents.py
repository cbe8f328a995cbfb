import json

import pytest

from harness.errors import HarnessError
from harness.importers import read_plan


def column(plan, key):
    return [feature.get(key) for feature in plan.features]


def test_a_native_list_keeps_its_text_and_unknown_keys(read):
    feature = {
        "name": "Search",
        "description": "Finds notes",
        "tests": "t.py::a[1,2]",
        "passes": True,
        "tier": 2,
    }
    plan = read("plan.json", json.dumps({"total": 1, "features": [feature]}))
    assert plan.features == [{"id": "F001", **feature}]
    assert (plan.generated_ids, plan.remarks) == (True, [])


def test_ralph(read):
    story = {"id": "US-1", "title": "Menu", "description": "I see it", "acceptanceCriteria": ["Lists"]}
    plan = read("prd.json", json.dumps({"description": "A shop", "userStories": [story | {"passes": True}]}))
    assert plan.features == [
        {"id": "US-1", "description": "Menu: I see it", "steps": ["Lists"], "passes": True, "title": "Menu"}
    ]
    assert (plan.goals, plan.generated_ids) == ({"what": "A shop"}, False)


SUBTASKS = [{"id": 1, "title": "Tables", "description": "two of them", "details": "WAL", "status": "done"}]
TASKS = [
    {"id": 1, "title": "Schema", "details": "SQLite", "status": "done", "subtasks": SUBTASKS},
    {"id": 2, "title": "API", "status": "deferred", "dependencies": ["1.1"], "priority": "high"},
    {"id": 3, "title": "Fax", "status": "cancelled", "dependencies": [1, 2]},
]


@pytest.mark.parametrize("data", [{"tasks": TASKS}, {"master": {"tasks": TASKS}, "new": {"tasks": []}}])
def test_task_master(read, data):
    plan = read("tasks.json", json.dumps(data))
    assert column(plan, "id") == ["1", "2", "3"]
    assert column(plan, "passes") == [True, False, False]
    assert column(plan, "depends_on") == [None, ["1"], ["1", "2"]]
    assert column(plan, "dropped") == [None, None, "cancelled in the imported plan"]
    assert column(plan, "source_status") == [None, "deferred", None]
    first = plan.features[0]
    assert (first["steps"], first["subtasks"], first["details"]) == (
        ["Tables: two of them"],
        SUBTASKS,
        "SQLite",
    )


def test_several_tags_need_a_choice(refusal, tmp_path):
    data = {"master": {"tasks": TASKS}, "next": {"tasks": [{"title": "Later"}]}}
    assert "tasks.json#master" in refusal("tasks.json", json.dumps(data))
    assert column(read_plan(f"{tmp_path}/tasks.json#next"), "description") == ["Later"]
    with pytest.raises(HarnessError, match="no list 'old'"):
        read_plan(f"{tmp_path}/tasks.json#old")


def test_statuses(read):
    words = ["done", "PASS", "passing", "pending", "todo", "not-started", "in_progress", "done?", "odd"]
    plan = read("plan.json", json.dumps([{"name": "a", "status": word} for word in words]))
    assert column(plan, "passes") == [True] * 3 + [False] * 6
    assert plan.remarks == ["these statuses are not known and count as not done: 'done?', 'odd'"]


def test_dependencies_by_position_and_name(read):
    tasks = [{"name": "Load, then save"}, {"name": "B", "dependsOn": 1}, {"name": "C", "deps": "b; #1"}]
    plan = read("plan.json", json.dumps([*tasks, {"name": "D", "deps": "load, then save"}]))
    assert column(plan, "depends_on") == [None, ["F001"], ["F002", "F001"], ["F001"]]


def test_a_generated_id_never_takes_a_source_id(read):
    plan = read("plan.json", json.dumps([{"name": "A"}, {"id": "F001", "name": "B"}]))
    assert (column(plan, "id"), plan.generated_ids) == (["F003", "F001"], False)


def test_a_value_that_does_not_fit_is_kept(read):
    plan = read("plan.json", json.dumps([{"name": "A", "category": ["x"], "verify": "make check"}]))
    assert plan.features[0]["source_category"] == ["x"]
    assert "verify commands" in plan.remarks[0] and "source_category" in plan.remarks[1]


def test_yaml_with_phases_and_ids_that_look_like_numbers(read):
    plan = read(
        "plan.yml",
        """why: Queues
phases:
  - name: Base
    goal: A skeleton
    tasks:
      - {id: 1.1, title: A, steps: [{Step 1: open}]}
      - {id: 1.10, title: B, done: yes}
  - name: Pay
    depends_on: [Base]
    approval: true
    tasks:
      - {id: 010, title: C, depends_on: [1.10]}
""",
    )
    assert column(plan, "id") == ["1.1", "1.10", "010"]
    assert column(plan, "phase") == ["1", "1", "2"]
    assert column(plan, "passes") == [False, True, False]
    assert (plan.features[0]["steps"], plan.features[2]["depends_on"]) == (["Step 1: open"], ["1.10"])
    assert plan.phases == [
        {"id": "1", "name": "Base", "goals": ["A skeleton"]},
        {"id": "2", "name": "Pay", "depends_on": ["1"], "approval": True},
    ]
    assert plan.goals == {"why": "Queues"}


def test_yaml_keyed_by_id_or_category(read):
    assert column(read("a.yaml", "features:\n  login: {title: Log in}\n  pay: Pay\n"), "id") == [
        "login",
        "pay",
    ]
    assert column(read("b.yaml", "tasks:\n  ui: [A, B]\n  db: [C]\n"), "category") == ["ui", "ui", "db"]


def test_phases_beside_the_list(read):
    text = "phases:\n  - {id: a, name: Base, tasks: [1]}\n"
    text += "tasks:\n  - {id: 1, title: A}\n  - {title: B, phase: Base}\n"
    plan = read("plan.yaml", text)
    assert (column(plan, "phase"), plan.phases[0]["name"]) == (["a", "a"], "Base")


@pytest.mark.parametrize("needs", [["base", 2], "Phase 1, phase 2", "Phases 1 and 2.", "Base & Pay; none"])
def test_a_phase_cites_others_by_name_or_number(read, needs):
    phases = [{"name": "Base"}, {"name": "Pay"}, {"depends_on": needs}]
    plan = read("a.json", json.dumps({"phases": phases, "tasks": [{"title": "A", "phase": "Phase 3"}]}))
    assert (plan.phases[2]["depends_on"], column(plan, "phase")) == (["1", "2"], ["3"])


DEADLOCK = """phases:
  - tasks:
      - {id: a, title: A, depends_on: [b]}
  - depends_on: [1]
    tasks:
      - {id: b, title: B}
"""


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("a.json", '["age", "income"]', "list of names"),
        ("a.json", '{"summary": {"total": 0}}', "no list of features"),
        ("a.json", '{"features": []}', "holds no features"),
        ("a.json", " \n", "is empty"),
        ("a.json", '[\n{"name": "a"},\n{"name" "b"}]', "line 3: is not valid JSON"),
        ("a.json", '[\n{"name": "a", "name": "b"}]', "line 2: this object repeats the key 'name'"),
        ("a.json", '[\n{"name": "a", "priority": NaN}]', "line 2: a number"),
        ("a.json", '[\n{"name": "\\ud800"}]', "line 2: a \\u escape"),
        ("a.json", '[\n{"name": "a", "passes": "maybe"}]', "line 2: 'passes' is 'maybe'"),
        ("a.json", '[{"name": "a"}, 7]', "item 2: 7 is no task"),
        ("a.json", '[\n{"id": 1, "name": "a"},\n{"id": "1", "name": "b"}]', "line 3: the id '1' is already"),
        ("a.json", '[{"name": "a"}, {"name": "a"}, {"name": "b", "deps": "a"}]', "fits 2 tasks"),
        ("a.json", '[{"id": "x", "name": "a"}, {"id": "y", "name": "b", "deps": 1}]', "no feature's id"),
        ("a.yaml", "- title: a\n- owner: me\n", "line 2: this task has no text"),
        ("a.yaml", DEADLOCK, "line 3: the dependencies of features and phases form a cycle"),
        ("a.py", "import os\nprint(os)\n", "not a format"),
        pytest.param("a.json", "[" * 100_000, "nested more than 64", id="deep"),
        pytest.param("a.json", json.dumps([{"name": "a"}] * 20_001), "limit of 20,000", id="many"),
    ],
)
def test_refusals(refusal, name, text, expected):
    assert expected in refusal(name, text)


@pytest.mark.parametrize("name", ["missing.json", "."])
def test_a_path_that_is_no_file_is_a_usage_error(tmp_path, name):
    with pytest.raises(HarnessError) as caught:
        read_plan(str(tmp_path / name))
    assert caught.value.exit_code == 2


def test_a_pasted_no_break_space_is_named_as_the_cause(refusal):
    told = refusal("a.yaml", "tasks:\n  - id: 1\n    title:\xa0Show the menu\n    status: done\n")
    assert "no-break space on line 3" in told
