"""Epics and urgent features: the order of work on plain data, and the commands in real repositories."""

import pytest
import yaml

from harness.commands.plan import epics
from harness.errors import HarnessError
from harness.importers import ImportedPlan
from harness.model.memory import Memory
from harness.model.plan import Plan
from harness.model.settings import Goals
from harness.rules.progress import Progress
from harness.store.validation import validate_goals

GOALS = ".harness/goals.yaml"
TWO_PLANS = {
    "phases": [{"id": 1, "approval": True}, {"id": 2}, {"id": "pay/1", "approval": True}, {"id": "pay/2"}],
    "epics": [{"id": "docs"}, {"id": "pay"}],
}
BILLING = """# Billing

## Why
Invoices go out late.

## Success criteria
- An invoice goes out the same day

## Phase 1: Drafts
- [ ] T001 Add numbers

## Phase 2: Sending
Depends on: Phase 1
- [ ] T002 Send it (depends on T001)
"""


def standing(goals=TWO_PLANS, started=None, **features):
    items = {id: {"description": id, "passes": False, **keys} for id, keys in features.items()}
    return Progress(Plan(items), Goals(goals), Memory([]), started)


def ready(progress):
    return [feature.id for feature in progress.ready()]


def test_the_first_plan_comes_first_and_then_each_epic():
    progress = standing(a={"phase": "pay/1"}, b={"epic": "docs"}, c={}, d={"phase": 1}, e={"epic": "label"})
    assert ready(progress) == ["d", "c", "e", "b", "a"]


def test_an_approval_holds_only_its_own_epic_and_what_depends_on_it():
    features = {"a": {"phase": 2}, "b": {"phase": "pay/1"}, "c": {"phase": "pay/2"}}
    progress = standing(**features)
    assert ready(progress) == ["b"]
    assert progress.waits(progress.plan["c"]) == ["`harness approve pay/1`"]
    held = {**TWO_PLANS, "phases": [*TWO_PLANS["phases"][:2], {"id": "pay/1", "depends_on": [1]}]}
    assert ready(standing(held, b={"phase": "pay/1"})) == []


def test_an_urgent_feature_overtakes_work_phases_and_approvals():
    progress = standing(started="a", a={"phase": 1}, b={"phase": 2, "urgent": True}, c={"urgent": "yes"})
    assert ready(progress) == ["b", "a", "c"]
    assert progress.skipped_approvals(progress.plan["b"]) == ["1"]
    assert progress.skipped_approvals(progress.plan["c"]) == []
    assert progress.overtaken().id == "a"


def test_what_an_urgent_feature_needs_moves_up_but_skips_no_approval():
    progress = standing(started="a", a={}, b={}, c={"phase": 2}, d={"urgent": True, "depends_on": ["b", "c"]})
    assert ready(progress) == ["b", "a"]


@pytest.mark.parametrize("own", [{"epics": ["One", "Two"]}, {"epics": "none"}, {"epic": "One"}])
def test_goals_with_a_like_key_of_their_own_stay_valid(own):
    validate_goals(own, GOALS)
    epics.check(Goals(own), Goals({**own, "why": "Changed"}))
    assert not Goals(own).epics


@pytest.mark.parametrize(
    ("declared", "problem"),
    [
        ({"pay": {}}, "is not a list"),
        ([{"why": "Late"}], "item 1: has no usable `id`"),
        ([{"id": "a/b"}], "item 1: has no usable `id`"),
        ([{"id": "pay"}, {"id": "Pay"}], "item 2: repeats the id"),
    ],
)
def test_a_faulty_edit_of_the_epics_is_refused(declared, problem):
    with pytest.raises(HarnessError, match=problem):
        epics.check(Goals({}), Goals({"epics": declared}))


@pytest.mark.parametrize("name", ["", " ", "a/b", "two\nlines", "x" * 61, "ui"])
def test_a_name_that_cannot_keep_phases_apart_is_refused(name):
    with pytest.raises(HarnessError) as caught:
        epics.name_for(Goals({"phases": [{"id": "ui/1"}]}), name)
    assert caught.value.code == "usage"


@pytest.mark.parametrize(
    ("own", "others", "ids"),
    [
        ([], ["F1"], ["T1", "T2"]),
        ([], ["T2"], ["my-pay-T1", "my-pay-T2"]),
        (["my-pay-T1"], [], ["my-pay-T1", "my-pay-T2"]),
        (["T1"], ["T2"], ["T1", "my-pay-T2"]),
    ],
)
def test_ids_get_the_name_of_the_epic_only_to_avoid_a_clash(own, others, ids):
    imported = ImportedPlan([{"id": "T1", "epic": "Old"}, {"id": "T2", "depends_on": ["T1"]}])
    first, second = epics.scoped(imported, "my pay", own, others).features
    assert [first["id"], second["id"]] == ids and second["depends_on"] == ids[:1]
    assert (first["epic"], first["source_epic"]) == ("my pay", "Old")


def test_a_feature_s_epic_and_phase_must_agree():
    def placed(**given):
        return epics.placed(Goals(TWO_PLANS), given, given)

    assert placed(epic="PAY", phase="1") == placed(phase="pay/1") == {"epic": "pay", "phase": "pay/1"}
    assert placed(phase="1") == {"phase": "1"}
    for phase in ("pay/1", "1"):
        with pytest.raises(HarnessError, match="is not in the epic docs"):
            placed(epic="docs", phase=phase)


@pytest.mark.slow
def test_two_epics_from_like_files_stay_apart(project, tmp_path):
    source = tmp_path / "billing.md"
    source.write_text(BILLING)
    project.harness("plan", "import", source, "--epic", "billing")
    source.write_text(BILLING.replace("Invoices go out late", "Refunds get lost"))
    project.harness("plan", "import", source, "--epic", "refunds")
    source.write_text(source.read_text() + "- [ ] T003 Count them\n")
    assert "the plan has them: 2" in project.harness("plan", "import", source, "--epic", "Refunds").text
    listed = project.json("list", "--epic", "refunds")
    assert [(one["id"], one["phase"], one["depends_on"]) for one in listed["features"]] == [
        ("refunds-T001", "refunds/1", []),
        ("refunds-T002", "refunds/2", ["refunds-T001"]),
        ("refunds-T003", "refunds/2", []),
    ]
    assert [(one["why"], one["total"]) for one in listed["epics"]] == [("Refunds get lost.", 3)]
    assert project.read(GOALS).startswith("# Why the project exists")
    assert yaml.safe_load(project.read(GOALS))["phases"][3]["depends_on"] == ["refunds/1"]
    assert "Epic:" not in project.harness("status").text
    project.harness("start", "T001")
    assert "Epic: billing\nWhy: Invoices go out late.\nSuccess: An invoice" in project.harness("status").text
    assert "Why: Refunds get lost." in project.harness("show", "refunds-T003").text
    assert "the epics are billing, refunds" in project.harness("list", "--epic", "biling", code=2).text
    assert "Started the epic tax, beside" in project.harness("plan", "add", "Add VAT", "--epic", "tax").text
    assert "refunds not-started (0 of 3), tax not-started (0 of 1)" in project.harness("list").text
    page = project.harness("report", "-o", "-").stdout.partition('id="epics"')[2].partition("</section>")[0]
    assert "Refunds get lost." in page and "refunds: Sending" in page and "0 of 3 passing" in page
    project.harness("report", "--format", "md", "-o", tmp_path / "pages")
    design = (tmp_path / "pages/design.md").read_text()
    assert (
        "## Epic refunds\n\nNot started: 0 of 3 features passing.\n\n### Why\n\nRefunds get lost." in design
    )
    assert project.findings() == []


def test_an_urgent_feature_passes_an_approval_in_plain_sight(project):
    project.write(GOALS, "phases:\n  - {id: 1, approval: true}\n  - {id: 2}\n")
    project.harness("plan", "commit", "--reason", "Phases", "--as-owner")
    project.harness("start", "F002")
    added = project.harness("plan", "add", "Mend the total", "--phase", "2", "--urgent")
    id, trace = project.features()[-1]["id"], "ahead of the approval of phase 1"
    assert trace in added.text and trace in project.harness("log").text
    assert f"Next: {id} Mend the total\n  Urgent:" in project.harness("status").text
    assert "F002 is in progress, but the urgent" in project.harness("done", code=1).text
    (item,) = [item for item in project.json("review")["items"] if item["kind"] == "added"]
    assert item["feature"] == id and f"urgent, {trace}" in item["summary"]
    project.harness("start")
    project.finish(id)
    assert project.passing() == [id] and project.findings() == []
    assert "ahead of the owner's approval of phase 1" in project.harness("show", id).text


def test_an_import_makes_nothing_urgent(read):
    (feature,) = read("a.json", '[{"title": "One", "urgent": true}]').features
    assert "urgent" not in feature and feature["source_urgent"] is True


@pytest.mark.slow
def test_an_issue_that_was_given_up_is_left_out_of_a_later_import(project, tmp_path):
    rows = "number,title,state,stateReason\n7,Dark theme,CLOSED,NOT_PLANNED\n9,Search,OPEN,\n"
    (tmp_path / "issues.csv").write_text(rows)
    assert "closed: 7" in project.harness("plan", "import", tmp_path / "issues.csv").text
    assert [one["description"] for one in project.features()[3:]] == ["Search"]


def test_a_folder_of_tasks_can_be_imported_again_after_one_was_retitled(project, tmp_path):
    def task(number, title, status="To Do"):
        keys = f"id: T-{number}\ntitle: {title}\nstatus: {status}\ncreated_date: '2030-01-0{number}'"
        (tmp_path / "tasks" / f"{number}.md").write_text(f"---\n{keys}\n---\n")

    (tmp_path / "tasks").mkdir()
    task(1, "Menu")
    task(2, "Fax", "Done")
    assert "import 1 feature from tasks" in project.harness("plan", "import", f"{tmp_path}/tasks/").text
    task(1, "The menu")
    task(3, "Cart")
    assert "keeps the old title of T-1" in project.harness("plan", "import", tmp_path / "tasks").text
    assert [feature["description"] for feature in project.features()[3:]] == ["Menu", "Cart"]
