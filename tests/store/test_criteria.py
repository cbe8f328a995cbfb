"""The states of the success criteria, and when an exam is due."""

import pytest

from harness.model import entries
from harness.model.memory import Memory
from harness.model.plan import Plan
from harness.model.settings import Goals
from harness.rules.progress import Progress
from harness.store import exam
from harness.store.exam import Check

GOALS = Goals({"success": ["It adds up"]})
(ID,) = [one.id for one in exam.listed(GOALS)]
CHECKS = [Check("a", ["It adds up"], "Add up"), Check("b", [f"{ID} in older words"])]


def sat(product="now", **fields):
    return entries.new("exam", None, "Exam", {"product": product, **fields})


@pytest.mark.parametrize(
    ("exams", "state", "why"),
    [
        ([], "unchecked", "harness verify"),
        ([sat(passed=["a", "b"])], "met", ""),
        ([sat(passed=["a"])], "unchecked", "harness verify"),
        ([sat("then", passed=["a", "b"])], "unchecked", "harness verify"),
        ([sat("then", passed=["b"], failed=["a"])], "unmet", "Add up"),
        ([sat("then", failed=["a"]), sat(passed=["a", "b"])], "met", ""),
        ([sat(passed=["a", "b"]), sat(failed=["b"])], "unmet", "b fails"),
        ([sat(passed=["a"], unsteady=["b"])], "unchecked", "both passed and failed"),
        ([sat(passed=["a"], idle=["b"])], "met", ""),
        ([sat(idle=["a", "b"])], "unchecked", "show nothing"),
    ],
)
def test_met_says_no_more_than_was_checked_on_these_files(exams, state, why):
    (found,) = exam.criteria(GOALS, CHECKS, exams, "now")
    assert found.state == state and why in found.why and not found.needs_owner


def test_only_a_criterion_that_an_exam_left_without_a_check_needs_the_owner():
    assert not exam.criteria(GOALS, [], [], "now")[0].needs_owner
    (found,) = exam.criteria(GOALS, [], [sat(examined=[ID], problem="It crashed")], "now")
    assert (found.state, found.needs_owner, found.why) == ("unchecked", True, "It crashed")


def test_a_check_lapses_with_its_criterion_s_words_and_with_its_feature():
    dropped = Plan({"F1": {"passes": False, "dropped": True, "verify": "sh a"}})
    assert exam.in_force(CHECKS, GOALS, dropped) == CHECKS[1:]
    assert exam.in_force(CHECKS, Goals({"success": ["It adds up fast"]}), Plan({})) == []


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_a_check_is_read_however_it_was_saved(encoding, end):
    script = end.join(["#criterion:  It adds   up ", "# criterion: Und grüßt", "# summary: Add", "true"])
    assert Check.parse("a", script.encode(encoding)) == Check("a", ["It adds up", "Und grüßt"], "Add")


def due(goals, features, exams=()):
    plan = Plan({str(number): data for number, data in enumerate(features)})
    return [one.text for one in exam.due(exam.listed(goals), Progress(plan, goals, Memory(list(exams))))]


@pytest.mark.parametrize(
    ("passing", "texts"),
    [
        ("", []),
        ("a", ["One"]),
        ("b", ["Bill"]),
        ("bc", ["Bill", "Epic"]),
        ("abc", ["One", "Bill", "All", "Epic"]),
    ],
)
def test_an_exam_is_due_when_its_phase_its_epic_or_the_plan_is_built(passing, texts):
    phases = [{"id": "1", "success_criteria": "One"}, {"id": "pay/1", "success_criteria": "Bill"}]
    goals = Goals({"success": "All", "phases": phases, "epics": [{"id": "pay", "success": "Epic"}]})
    places = {"a": {"phase": "1"}, "b": {"phase": "pay/1"}, "c": {"epic": "pay"}, "d": {"dropped": True}}
    assert due(goals, [{**place, "passes": name in passing} for name, place in places.items()]) == texts


FOUND, CLEAN, VOID = sat(examined=[ID], findings=[ID]), sat(examined=[ID]), sat(examined=[ID], problem="None")


@pytest.mark.parametrize(
    ("exams", "is_due"),
    [
        ([CLEAN], False),
        ([FOUND] * 2, True),
        ([FOUND, CLEAN], False),
        ([FOUND] * 3, False),
        ([VOID] * 3, True),
    ],
)
def test_rounds_go_on_while_they_find_faults_and_end_after_three(exams, is_due):
    assert bool(due(GOALS, [{"passes": True}], exams)) == is_due
