"""The files of trackers, task managers, Kiro and GSD, and headings in other languages."""

import json

import pytest

from harness.importers import read_plan


def column(plan, key):
    return [feature.get(key) for feature in plan.features]


def bead(id, status="open", links=(), **keys):
    needs = [{"issue_id": id, "depends_on_id": target, "type": kind} for kind, target in links]
    return {
        "id": id,
        "title": f"Do {id}",
        "status": status,
        "issue_type": "task",
        "dependencies": needs,
        **keys,
    }


def lines(*records, **options):
    return "".join(json.dumps(record, **options) + "\n" for record in records)


BEADS = [
    bead("a", "closed", priority=0, acceptance_criteria="- [ ] It loads\n- It saves"),
    bead("b", "in_progress", [("blocks", "a"), ("related", "c"), ("parent-child", "c"), ("blocks", "gone")]),
    bead("c", "closed", [("discovered-from", "b"), ("blocks", "external:other:1")]),
    bead("d", "closed", [("waits-for", "a"), ("parent-child", "a")], close_reason="Duplicate of a"),
    bead("e", "closed", close_reason="Duplicate detection works"),
    bead("gone", "tombstone"),
    bead("mail", issue_type="message"),
    {"_type": "memory", "key": "style", "value": "Tabs"},
]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("issues.jsonl", lines(*BEADS)),
        ("issues.ndjson", ("\n" + lines(*BEADS)).replace("\n", " \r\n\r\n").encode("utf-16")),
        ("issues.json", lines(*BEADS)),
        ("issues.txt", lines(*BEADS, indent=2)),
        ("issues.jsonl", json.dumps(BEADS, indent=2)),
    ],
    ids=["export", "windows", "other suffix", "through jq", "array"],
)
def test_beads(read, name, content):
    plan = read(name, content)
    assert column(plan, "id") == ["a", "b", "c", "d", "e"]
    assert column(plan, "passes") == [True, False, False, False, True]
    assert [needs or None for needs in column(plan, "depends_on")] == [None, ["a"], None, ["a"], None]
    assert column(plan, "links") == [None, ["related c"], ["discovered-from b"], None, None]
    assert column(plan, "parent") == [None, "c", None, "a", None]
    assert column(plan, "dropped")[3:] == ["closed in the imported plan: Duplicate of a", None]
    assert (plan.features[0]["steps"], plan.features[0]["priority"]) == (["It loads", "It saves"], 0)
    assert any(remark.endswith("left out: gone, external:other:1") for remark in plan.remarks)


def test_of_two_versions_of_a_bead_the_newest_counts(read):
    new = bead("a", "closed", updated_at="2026-01-02T01:00:00.123456789-08:00")
    old = bead("a", updated_at="2026-01-02T05:00:00Z")
    for versions in ((new, old), (old, new)):
        assert column(read("a.jsonl", lines(*versions)), "passes") == [True]


def needs(plan):
    return {feature["id"]: feature.get("depends_on", []) for feature in plan.features}


def test_a_bead_waits_for_what_blocks_its_epic_and_for_the_children_that_it_gathers(read):
    beads = [
        bead("schema"),
        bead("epic", links=[("blocks", "schema"), ("blocks", "one"), ("blocks", "two")]),
        bead("one", links=[("parent-child", "epic")]),
        bead("two", links=[("parent-child", "epic")]),
        bead("deep", links=[("parent-child", "two")]),
        bead("sum", links=[("waits-for", "two")]),
    ]
    found = needs(read("a.jsonl", lines(*beads)))
    assert found["one"] == found["two"] == found["deep"] == ["schema"] and found["sum"] == ["two", "deep"]


@pytest.mark.parametrize(
    ("keys", "is_held"),
    [
        ({"issue_type": "gate"}, True),
        ({"status": "deferred"}, True),
        ({"defer_until": "2999-01-01T00:00:00Z"}, True),
        ({"defer_until": "2001-01-01T00:00:00Z"}, False),
        ({"links": [("conditional-blocks", "open")]}, True),
        ({"links": [("conditional-blocks", "passed")]}, True),
        ({"links": [("conditional-blocks", "failed")]}, False),
    ],
)
def test_what_beads_holds_back_is_left_out_with_all_that_waits_for_it(read, keys, is_held):
    others = [bead("open"), bead("passed", "closed"), bead("failed", "closed", close_reason="Rejected by QA")]
    waiting = [bead("next", links=[("blocks", "it")]), bead("child", links=[("parent-child", "next")])]
    plan = read("a.jsonl", lines(*others, bead("it", **keys), *waiting))
    assert column(plan, "id")[3:] == ([] if is_held else ["it", "next", "child"])
    assert column(plan, "passes")[:3] == [False, True, False]
    assert any(remark.endswith("releases them: it, next, child") for remark in plan.remarks) == is_held


def test_a_list_of_beads_that_may_be_cut_short_gets_a_remark(read):
    assert (
        "`bd export` gives all" in read("a.json", json.dumps([bead(f"b{n}") for n in range(50)])).remarks[0]
    )


def test_jira(read):
    link = "issue link (Blocks)"
    plan = read(
        "jira.csv",
        f"Summary,Issue key,Issue id,Status,Status Category,Resolution,Parent,Inward {link},Inward {link},"
        f"Outward {link}\nA,P-1,11,Live,Done,Fixed,,,,P-4\nB,P-2,12,Done,Done,Won't Do,,,,\n"
        "C,P-3,13,To Do,To Do,,15,11,OTHER-9,\nD,P-4,14,QA,In Progress,,,P-3,,\n"
        "E,P-5,15,Done,Done,Done,,,,\n",
    )
    assert column(plan, "passes") == [True, False, False, False, False] and plan.from_tracker
    assert column(plan, "dropped")[:3] == [None, "closed in the imported plan: Won't Do", None]
    assert needs(plan) == {"P-1": [], "P-2": [], "P-3": ["P-1"], "P-4": ["P-1", "P-3"], "P-5": []}
    assert plan.remarks[0].endswith("left out: OTHER-9")


def test_linear(read):
    plan = read(
        "linear.csv",
        "ID,Team,Title,Status,Created,Completed,Canceled,Blocked by\nE-1,Eng,A,Live,May,June,,\n"
        'E-2,Eng,B,Icebox,May,,June,\nE-3,Eng,C,Duplicate,May,,,\nE-4,Eng,D,Todo,May,,,"E-1, OPS-9"\n',
    )
    assert column(plan, "passes") == [True, False, False, False] and needs(plan)["E-4"] == ["E-1"]
    assert [bool(reason) for reason in column(plan, "dropped")] == [False, True, True, False]


BACKLOG_TASK = """---
id: TASK-{0}
title: Do {0}
status: {1}
assignee: @sam
dependencies: [task-2]
---
## Acceptance Criteria
<!-- AC:BEGIN -->
- [x] #1 It shows
<!-- AC:END -->
## Definition of Done
- [ ] #1 Lint is clean
## Implementation Plan
1. Read the store
"""


@pytest.mark.parametrize("line_end", ["\n", " \r\n"])
def test_a_file_of_backlog_md_is_one_task(read, line_end):
    [feature] = read("task-4.md", BACKLOG_TASK.format(4, "Done").replace("\n", line_end)).features
    assert [feature[key] for key in ("id", "description", "steps")] == ["TASK-4", "Do 4", ["It shows"]]
    assert feature["passes"] and "Read the store" in feature["details"]


def test_the_criteria_of_a_task_follow_a_step_in_its_front_matter(read):
    text = BACKLOG_TASK.format(4, "Done").replace("assignee:", "steps: Open it\nassignee:")
    assert read("task-4.md", text).features[0]["steps"] == ["Open it", "It shows"]


def test_a_folder_has_a_task_in_each_file(folder):
    task = {
        "id": "TASK-2",
        "subject": "List",
        "description": "By name",
        "status": "completed",
        "blockedBy": [],
    }
    folder.write("tasks/task-2.json", json.dumps(task))
    folder.write("tasks/task-10.md", BACKLOG_TASK.format(10, "To Do"))
    folder.write("tasks/readme.md", "- Not a task\n")
    folder.write("tasks/.lock", "")
    plan = read_plan(str(folder.path / "tasks"))
    assert column(plan, "description") == ["List: By name", "Do 10"] and column(plan, "passes") == [
        True,
        False,
    ]
    assert needs(plan)["TASK-10"] == ["TASK-2"] and plan.remarks[0].endswith("left out: 'readme.md'")


def test_one_line_is_a_plan_too(read):
    assert column(read("a.jsonl", lines({"title": "Only"})), "description") == ["Only"]


@pytest.mark.parametrize("broken", ['{"id": "b", "title": "Cut"', '{"id": "b", "ti', "<<<<<<< HEAD", "{b}"])
def test_a_broken_line_is_named(refusal, broken):
    assert "a.jsonl, line 2:" in refusal("a.jsonl", lines(bead("a")) + broken + "\n" + lines(bead("c")))


def issue(number, state="OPEN", reason="", **keys):
    url = f"https://github.com/shop/web/issues/{number}"
    fixed = {"id": f"I_kw{number}", "number": number, "title": f"Do {number}", "url": url}
    return {**fixed, "state": state, "stateReason": reason, **keys}


def test_github_issues(read):
    elsewhere = {**issue(1), "url": "https://github.com/shop/api/issues/1"}
    issues = [
        issue(5, reason="REOPENED", blockedBy={"nodes": [issue(4), issue(9, "CLOSED"), elsewhere]}),
        issue(4, "CLOSED", "COMPLETED", labels=[{"id": "LA_1", "name": "bug"}], blockedBy={"nodes": []}),
        issue(3, "CLOSED", "NOT_PLANNED", body="- [x] I have searched\r\n- [ ] It prints\r\n"),
        issue(2, "CLOSED", "DUPLICATE", milestone={"number": 1, "title": "Spring"}),
        issue(1, "CLOSED", "COMPLETED", subIssuesSummary={"total": 2, "completed": 1}),
    ]
    for content in (json.dumps(issues), lines(*issues)):
        plan = read("gh.json", content)
        assert column(plan, "id") == ["5", "4", "3", "2", "1"]
        assert column(plan, "passes") == [False, True, False, False, False]
        assert [bool(reason) for reason in column(plan, "dropped")] == [False, False, True, True, False]
        assert column(plan, "depends_on") == [["4"], None, None, None, None]
        assert (plan.features[1]["labels"], plan.features[3]["milestone"]) == (["bug"], "Spring")
        assert plan.features[2]["steps"] == ["It prints"]
        assert plan.remarks[0].endswith("left out: https://github.com/shop/api/issues/1")


def test_github_issues_from_a_spreadsheet(read):
    plan = read("gh.csv", "Number;Title;State;State Reason\n7;A;CLOSED;NOT_PLANNED\n8;B;CLOSED;COMPLETED\n")
    assert column(plan, "passes") == [False, True] and plan.features[0]["dropped"]


def test_a_closed_issue_with_no_reason_gets_a_remark(read):
    plan = read("gh.json", json.dumps([{"number": n, "title": "A", "closed": n == 1} for n in (1, 2)]))
    assert column(plan, "passes") == [True, False] and plan.remarks[0].endswith("were closed: 1")


@pytest.mark.parametrize("star", ["*", "\\*"])
def test_kiro_s_optional_tasks(read, star):
    text = "- [x] 1. Store\n  - [x] 1.1 Save\n  - [ ]* 1.2 Fuzz\n"
    text += "- [ ]* 2. Time it\n- [-] 3. List\n- [ ] *All* of it\n"
    plan = read("tasks.md", text.replace("]*", "]" + star))
    assert column(plan, "description") == ["Store", "Time it", "List", "*All* of it"]
    assert column(plan, "passes") == [True, False, False, False]
    assert column(plan, "optional") == [None, True, None, None] and plan.features[1]["priority"] == "low"
    assert plan.features[0]["steps"] == ["1.1 Save", "1.2 Fuzz (optional)"]


def test_kiro_s_subtasks_without_an_indent(read):
    text = "- [x] 1. Store\n\n\n- [x] 1.1 Save\n  - To a file\n- [ ] 1.2 Load\n"
    text += "- [x] 2. List\n- [ ]* 2.1 Fuzz\n- [ ] 3.1 Print\n"
    plan = read("tasks.md", text)
    assert column(plan, "description") == ["Store", "List", "3.1 Print"]
    assert column(plan, "passes") == [False, True, False]
    assert plan.features[0]["steps"] == ["1.1 Save", "To a file", "1.2 Load"]


def test_a_listed_phase_with_no_tasks_yet_is_kept(read):
    plan = read("ROADMAP.md", "- **Phase 1**: Store\n  - [x] Save\n- **Phase 2**: Search\n")
    assert column(plan, "description") == ["Save", "Search"] and column(plan, "phase") == ["1", "2"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.md", "- [x] In\n  - [x] One\n    - [ ] Deep\n- [x] Out\n  - A note\n  - [ ] ~~Given up~~\n"),
        ("a.md", "## Task 1: In ✅\n- [ ] One\n## Task 2: Out\n- [x] One\n- [ ]* Two\n"),
        ("a.md", "## [x] In\n### [ ] One\n## [x] Out\n"),
        ("a.md", "## Task 1: In\nStatus: done\n\n- [ ] One\n## Task 2: Out\nStatus: done\n"),
        ("a.txt", "[x] In\n    [ ] One\n[x] Out\n"),
        (
            "a.yaml",
            "- {title: In, status: done, subtasks: [{title: One, status: pending}]}\n"
            "- {title: Out, status: done, subtasks: [{title: One, status: cancelled}, Two]}\n",
        ),
    ],
)
def test_a_ticked_parent_with_an_open_subtask_is_not_done(read, name, text):
    plan = read(name, text)
    assert column(plan, "passes") == [False, True]
    assert plan.remarks[-1].endswith("have an open subtask, so they count as not done: F001")


@pytest.mark.parametrize(
    "heading",
    [
        *"Задача {}:|ЗАДАЧА №{}.|Aufgabe {} –|Tâche {} :|Tache {}:|Étape {}.|Tarefa {}:|Zadanie {}:".split(
            "|"
        ),
        *"任务 {}：|タスク{}:|第{}步：|{}단계:|작업 {}:|Görev {}:|{}. feladat:|Nhiệm vụ {}:|कार्य {}:".split(
            "|"
        ),
        *"งานที่ {}:|المهمة {}:|משימה {}:|Εργασία {}:|📦 Завдання {}:|დავალება {}:|Vazifa {}:".split("|"),
    ],
)
def test_task_headings_in_any_language(read, heading):
    one, two = heading.format(1), heading.format(2)
    plan = read("a.md", f"# X\n\n### {one} Aa\n- [x] p\n- [x] q\n\n### {two} Bb\n- [x] r\n- [ ] s\n")
    assert column(plan, "description") == ["Aa", "Bb"]
    assert column(plan, "steps") == [["p", "q"], ["r", "s"]] and column(plan, "passes") == [True, False]


@pytest.mark.parametrize("word", ["Week", "Неделя", "Semana", "Mapping", "M"])
def test_other_numbered_headings_stay_groups(read, word):
    plan = read("a.md", f"## {word} 1: Aa\n- [ ] Add one\n- [ ] Two\n## {word} 2: Bb\n- [ ] Three\n")
    assert column(plan, "category") == [f"{word} 1: Aa", f"{word} 1: Aa", f"{word} 2: Bb"]


@pytest.mark.parametrize(
    ("phase", "task"),
    [("## Этап 12:", "### Задача 1:"), ("## 第十二阶段：", "### 任务一："), ("## Etapa 12:", "### Tarea ١:")],
)
def test_phases_in_other_languages(read, phase, task):
    plan = read("a.md", f"{phase} Aa\n{task} Bb\n#### Шаг 1: Cc\n")
    assert plan.phases == [{"id": "12", "name": "Aa"}]
    assert [(one["description"], one["phase"], one["steps"]) for one in plan.features] == [
        ("Bb", "12", ["Шаг 1: Cc"])
    ]


def test_headings_without_marks_in_another_language(read):
    plan = read("a.txt", "Задача 1: Читать\n- открыть\n\nЗадача 2: Печатать\n- сложить\n")
    assert column(plan, "steps") == [["открыть"], ["сложить"]]


ROADMAP = """# Roadmap: Links

## Overview
A place for links.

## Milestones
- ✅ **v1.0 Start** - Phases 1-2 (shipped)

## Phases

**Phase Numbering:**
- Integer phases (1, 2, 3): Planned work

<details>
<summary>Shipped</summary>

- [x] Phase 2: Accounts (2/2 plans) — Sign in

</details>

- [x] **Phase 3: Capture** - save links
- [x] **Phase 3.1: Mend** - a fix
- [ ] **Phase 4: Search** - find them

## Phase Details

### Phase 3: Capture
**Goal**: Save links
**Depends on**: Phase 1, Phase 2 (not Phase 4)
**Success Criteria** (what must be TRUE):
  1. A link is kept
     after a restart
  2. It has a title
**Plans**: 2 plans
Plans:
- [x] 03-01-PLAN.md — Store a link
- [ ] 03-02: Fetch its title

### Phase 03.1: Mend (INSERTED)
**Goal:** No link is doubled
**Plans:** TBD

### Phase 4: Search
**Goal**: Find them
**Depends on**: Phase 3.1
**Success Criteria** (what must be TRUE):
  1. A word finds a link
**Plans**: 0 plans

Plans:
- [ ] TBD (run /gsd:plan-phase 4 to break down)

## Progress
| Phase | Plans Complete | Status |
|---|---|---|
| 3. Capture | 1/2 | In progress |

## Later
- [ ] Tags
"""


def test_a_roadmap(read):
    plan = read("ROADMAP.md", ROADMAP)
    assert [(one["id"], one["phase"], one["description"], one["passes"]) for one in plan.features] == [
        ("phase-2", "2", "Accounts: Sign in", True),
        ("03-01", "3", "Store a link", True),
        ("03-02", "3", "Fetch its title", False),
        ("phase-03.1", "03.1", "Mend: No link is doubled", True),
        ("phase-4", "4", "Search: Find them", False),
    ]
    assert plan.features[-1]["steps"] == ["A word finds a link"]
    assert plan.phases[1]["success_criteria"] == ["A link is kept after a restart", "It has a title"]
    assert [phase.get("depends_on") for phase in plan.phases] == [None, ["2"], None, ["03.1"]]
    assert plan.goals == {"what": "A place for links."}
    assert plan.remarks[1:] == [
        "left out what stands under 'Milestones' (1), 'Phases' (1), 'Progress' (1), 'Later' (1)",
        "these phases are marked done, but have tasks that are not: 3",
    ]


def test_a_roadmap_of_shipped_phases_alone(read):
    plan = read("ROADMAP.md", ROADMAP.partition("- [x] **Phase 3:")[0])
    assert column(plan, "description") == ["Accounts: Sign in"]


def test_success_criteria_with_an_aside_in_any_plan(read):
    plan = read(
        "a.md", "## Phase 1: A\n**Success criteria** (all of them):\n1. Loads\n\n**Tasks:**\n- Build\n"
    )
    assert column(plan, "description") == ["Build"] and plan.phases[0]["success_criteria"] == ["Loads"]
