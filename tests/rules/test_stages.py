"""The rules, on plain data. Nothing here starts Git."""

import pytest

from harness.errors import HarnessError
from harness.model import entries
from harness.model.message import Message
from harness.model.plan import Plan
from harness.model.record import standing
from harness.model.settings import Config, Goals
from harness.model.suite_run import EXITED, TIMED_OUT, CommandResult, SuiteRun
from harness.rules import codes, stages
from harness.rules.codes import Rule
from harness.rules.commit import (
    DescribedCommit,
    Observation,
    OpenFinding,
    StateChange,
    UncheckedFeature,
    Weakening,
)
from harness.rules.evidence import first_passes
from harness.rules.suite import DueChecks, SuiteOutcome

OLD, NEW = "t.py::test_old", "t.py::test_new"
RECORD = {"A1": frozenset([f"test {OLD}", "proof tests"])}
EARLY = {**RECORD, "B2": frozenset([f"test {NEW}"])}
WHOLE = {"result": {"complete": True}}
BEFORE = Plan(
    {
        "A1": {"description": "Done", "passes": True},
        "B2": {"description": "Next", "passes": False},
        "C3": {"description": "Later", "passes": False, "depends_on": ["B2"]},
        "D4": {"description": "Dropped", "passes": False, "dropped": True},
        "E5": {"description": "Second phase", "passes": False, "phase": "two"},
    }
)
PHASES = Goals({"phases": [{"id": "one", "approval": True}, {"id": "two"}]})
FINDING = OpenFinding("f" * 40, "key", "list-changed", "it is edited", ["A1"], [])


def commit(text="B2: work", flips=(), after=None, settings=None, did=None, **facts):
    change = StateChange.of_list(BEFORE, after or BEFORE.with_passes(list(flips), True)).replace(**did or {})
    return DescribedCommit(change, Config({"test": "t", **(settings or {})}), Message(text), **facts)


def run(commit, outcomes, ending=EXITED, record=RECORD, differing=(), result=None, **facts):
    code = int("failed" in (outcomes or {}).values())
    ran = SuiteRun(
        {"t": CommandResult(ending, "out", code, outcomes=outcomes, **result or {})}, differing=[*differing]
    )
    suite = SuiteOutcome(DueChecks(commit.change.after, commit.config), ran, record)
    worthless = {*facts.get("hollow", ()), *facts.get("untracked", ())}
    fresh = [test for test in first_passes(record, outcomes or {}, commit.config) if test not in worthless]
    return stages.after_tests(commit, Observation(suite, record, fresh, **facts))


def judge(commit):
    return stages.before_tests(commit)


def made(commit, weakening=None, claims_green=False):
    return stages.in_history(commit, weakening or Weakening(), claims_green)


def broken(judgement):
    return [violation.code for violation in judgement.violations]


def edited(id, **keys):
    return BEFORE.with_items({id: {**BEFORE.items.get(id, {}), **keys}})


WEAKER = Weakening({("A1", OLD): "`assert f() == 3` is gone"})
WITHOUT_TESTS = [
    ({}, []),
    ({"text": "Work"}, ["no-feature"]),
    ({"text": "Work", "started": "B2"}, []),
    ({"text": "Work", "assumed": "none"}, []),
    ({"text": "Work\n\nFeature: none"}, []),
    ({"text": "Work\n\nFeature: none", "settings": {"allow_chores": False}}, ["no-feature"]),
    ({"text": "Work", "assumed": "none", "settings": {"allow_chores": False}}, ["no-feature"]),
    ({"text": "Work\n\nFeature: Z9"}, ["unknown-feature"]),
    ({"text": "Squash\n\nFeature: B2\n\nThat was the old message."}, ["no-feature"]),
    ({"text": "Work\n\nFeature: B2\nFeature: C3"}, ["many-features"]),
    ({"text": "Work\n\nFeature: B2, C3"}, ["many-features"]),
    ({"text": "Work\n\nFeature: C3", "flips": ["B2"]}, ["many-features"]),
    ({"after": edited("B2", steps=["A step"])}, ["list-changed"]),
    ({"after": edited("B2", dropped=True)}, ["list-changed"]),
    ({"after": Plan({id: BEFORE.items[id] for id in ("A1", "B2")})}, ["list-changed"]),
    ({"text": "B2 and C3"}, ["many-features"]),
    ({"text": "Work\n\nFeature: none", "flips": ["B2"]}, ["many-features"]),
    ({"flips": ["B2", "C3"]}, ["many-features"]),
    ({"flips": ["D4"]}, ["unknown-feature"]),
    ({"flips": ["C3"]}, ["dependency"]),
    ({"flips": ["E5"], "goals": PHASES}, ["dependency"]),
    ({"flips": ["E5"], "goals": PHASES, "approved": {"one"}}, []),
    ({"after": edited("B2", description="Less")}, ["list-changed"]),
    ({"after": edited("F6", description="More", passes=False)}, ["list-changed"]),
    ({"after": Plan(dict(reversed(BEFORE.items.items())))}, ["list-changed"]),
    ({"after": HarnessError("list-invalid", "it is no JSON", "mend it")}, ["list-invalid"]),
    ({"did": {"changed_files": [".harness/config.yaml"]}}, ["protected-file"]),
    ({"did": {"deleted_files": ["init.sh"]}}, ["protected-file"]),
    ({"did": {"changed_evidence": ["A1"]}}, ["protected-file"]),
    ({"did": {"lost_line": "An old line"}}, ["log-rewritten"]),
]


@pytest.mark.parametrize(("facts", "expected"), WITHOUT_TESTS)
def test_a_commit_gets_the_same_answer_before_it_is_made_and_after(facts, expected):
    assert broken(judge(commit(**facts))) == expected
    assert sorted(broken(made(commit(**facts)))) == sorted([*expected, "ungated"])


@pytest.mark.parametrize(
    ("subject", "facts", "feature"),
    [
        ("chore(deps): bump", {"started": "B2"}, "none"),
        ("Docs!: a new guide", {}, "none"),
        ("docs: explain C3", {"started": "B2"}, "C3"),
        ("docs: explain it", {"flips": ["B2"]}, "B2"),
        ("ci: again", {"assumed": "B2"}, "B2"),
        ("build: more", {"started": "B2", "settings": {"allow_chores": False}}, "B2"),
        ("feat: more", {"started": "B2"}, "B2"),
        ("builder: more", {}, None),
        ("Mend C3.py, x-B2 and B22 (E5).", {}, "E5"),
    ],
)
def test_what_a_subject_says(subject, facts, feature):
    found = judge(commit(subject, **facts))
    assert (found.feature if found.named else None) == feature


@pytest.mark.parametrize(("allowed", "expected"), [(True, []), (False, ["no-feature"])])
def test_once_no_feature_is_open_any_commit_is_a_chore(allowed, expected):
    complete = Plan({id: BEFORE.items[id] for id in ("A1", "D4")})
    typo = DescribedCommit(StateChange.of_list(complete, complete), Config({"allow_chores": allowed}))
    assert broken(judge(typo)) == expected


def test_entries_account_for_a_change():
    entry = entries.new("plan", "B2", "Plan: edit", {"changes": ["B2"], "files": [".harness/config.yaml"]})
    did = {"entries": [entry], "changed_files": [".harness/config.yaml"]}
    past = commit("Plan", after=edited("B2", description="Less"), did=did)
    assert broken(made(past)) == []
    entry.kind = "fact"
    assert "list-changed" in broken(made(past))


def test_only_a_fault_in_the_plan_s_files_lasts():
    did = {"changed_files": [".harness/rules.md"], "lost_line": "Old"}
    found = made(commit("Work", did=did)).violations
    assert {one.code: (one.lasting, one.files) for one in found} == {
        "protected-file": (True, [".harness/rules.md"]),
        "log-rewritten": (False, []),
        "ungated": (False, []),
        "no-feature": (False, []),
    }


@pytest.mark.parametrize(
    ("facts", "expected"),
    [
        ({}, ["test-changed"]),
        ({"text": "B2: work\n\nTest-Change: the sum was wrong"}, []),
        ({"settings": {"ignore_tests": ["t.py"]}}, []),
    ],
)
def test_a_changed_assertion_gets_the_same_answer_at_the_gate_and_in_history(facts, expected):
    assert broken(run(commit(**facts), {OLD: "passed"}, weakening=WEAKER)) == expected
    assert broken(made(commit(**facts), WEAKER)) == ["ungated", *expected]


def test_what_each_way_in_adds_or_leaves_out():
    assert stages.unverified(commit("Work", did={"lost_line": "Old"}).change) == []
    assert [one.code for one in stages.unverified(commit(flips=["B2"]).change)] == ["no-proof"]
    assert stages.on_list(commit("Work", flips=["C3"]).change) == []
    assert [one.code for one in stages.on_list(commit(flips=["B2", "C3"]).change)] == ["many-features"]
    assert broken(made(commit(flips=["B2"]), claims_green=True)) == ["ungated", "no-proof"]
    assert broken(judge(commit(open_findings=[FINDING]))) == ["unsettled"]


def test_a_new_test_passes_the_feature_and_is_put_to_the_challenge():
    judgement = run(commit(flips=["B2"]), {OLD: "passed", NEW: "passed"})
    assert (judgement.green, judgement.feature, judgement.to_challenge) == (True, "B2", ["B2"])
    assert judgement.evidence == {"B2": {f"test {NEW}", "proof tests"}}


@pytest.mark.parametrize(
    ("facts", "outcomes", "seen", "expected"),
    [
        ({"flips": ["B2"]}, {OLD: "passed"}, {}, ["no-proof"]),
        ({"flips": ["B2"]}, {OLD: "passed", NEW: "passed"}, {"hollow": {NEW}}, ["no-proof"]),
        ({"flips": ["B2"]}, {OLD: "passed", NEW: "passed"}, {"untracked": {NEW}}, ["no-proof"]),
        ({"flips": ["B2"]}, {OLD: "passed", NEW: "passed"}, {"came_ungated": {NEW}}, ["no-proof"]),
        ({"flips": ["B2"]}, {OLD: "passed", NEW: "passed"}, {"differing": ["a"]}, ["dirty-tree"]),
        ({"flips": ["B2"]}, {OLD: "passed", NEW: "skipped"}, {}, ["no-proof"]),
        ({"flips": ["B2"]}, {OLD: "passed"}, {"record": EARLY}, ["no-proof"]),
        ({"flips": ["B2"]}, {OLD: "passed", NEW: "skipped"}, {"record": EARLY}, ["no-proof"]),
        ({"flips": ["B2"], "text": "Done\n\nProof: nowhere"}, {OLD: "passed"}, {}, ["no-proof"]),
        ({"flips": ["B2"], "text": "Done\n\nProof: manual:"}, {OLD: "passed"}, {}, ["no-proof"]),
        ({"flips": ["B2"]}, {OLD: "failed"}, {}, ["tests-failed", "regression"]),
        ({"flips": ["B2"]}, {OLD: "failed"}, WHOLE, ["tests-failed", "regression", "no-proof"]),
        ({"flips": ["B2"]}, {OLD: "passed", NEW: "failed"}, WHOLE, ["tests-failed"]),
        ({}, {"other.py": "failed"}, {}, ["tests-failed"]),
        ({}, {"t.py": "failed"}, {}, ["tests-failed", "regression"]),
        ({"flips": ["B2"]}, {}, {"record": {}}, ["no-tests", "no-proof"]),
        ({}, {OLD: "failed"}, {}, ["tests-failed", "regression"]),
        ({}, {OLD: "skipped", NEW: "passed"}, {}, ["regression"]),
        ({}, None, {}, ["regression"]),
        ({}, None, {"ending": TIMED_OUT}, ["tests-failed"]),
        ({"text": "B2\n\nTest-Change: why"}, {OLD: "failed"}, {}, ["tests-failed", "regression"]),
        ({"text": "B2\n\nTest-Change: why"}, None, {}, ["regression"]),
        ({"open_findings": [FINDING]}, {OLD: "passed"}, {}, ["unsettled"]),
        ({"unchecked": [UncheckedFeature("c", "k", "A1")]}, {NEW: "passed"}, {"record": {}}, ["unsettled"]),
    ],
)
def test_what_a_run_refuses(facts, outcomes, seen, expected):
    judgement = run(commit(**facts), outcomes, **seen)
    assert (broken(judgement), judgement.green) == (expected, False)


@pytest.mark.parametrize("offer", ["manual: looked at it", OLD])
def test_an_offered_proof_only_claims(offer):
    text = f"Done\n\nProof: {offer}"
    judgement = run(commit(text, ["B2"]), {OLD: "passed"})
    assert (judgement.passes, judgement.to_challenge, standing(judgement.lines("B2"))) == (
        ["B2"],
        [],
        "claimed",
    )
    assert broken(run(commit(text, ["B2"], settings={"require_proof": True}), {OLD: "passed"})) == [
        "no-proof"
    ]


def test_a_renamed_test_stays_with_its_feature():
    judgement = run(commit("B2\n\nTest-Change: a better name"), {NEW: "passed"})
    assert judgement.green and judgement.altered == ["A1"]
    assert judgement.evidence == {"A1": {f"test {NEW}", "proof tests"}}


def test_a_test_that_was_allowed_to_go_is_named():
    judgement = run(commit("B2\n\nTest-Change: obsolete"), {NEW: "passed"}, record=EARLY)
    assert (judgement.removed_tests, judgement.lines("A1")) == ([OLD], {"proof tests"})


@pytest.mark.parametrize(
    ("outcomes", "output", "fix"),
    [
        ({OLD: "failed"}, "AssertionError", "mend the code"),
        ({"t.py": "failed"}, "ModuleNotFoundError: No module named 'flask'", "`./init.sh`"),
        ({"t.js": "failed"}, "Error: Cannot find module 'express'", "`./init.sh`"),
        ({"t.js": "failed"}, "Error: Cannot find module './own.js'", "mend the code"),
        (None, "no required module provides package", "`./init.sh`"),
        ({OLD: "passed", NEW: "failed"}, "AssertionError", "expected failure"),
    ],
)
def test_the_fix_fits_the_failure(outcomes, output, fix):
    ending = EXITED if outcomes else "no-build"
    assert fix in run(commit(), outcomes, ending, result={"excerpt": [f"| {output}"]}).violations[0].fix


def test_where_the_probe_fails_the_exit_code_counts_and_the_tests_stay_on_record():
    judgement = run(commit(), None, result={"probe_failed": True})
    assert judgement.green and judgement.evidence == {}


def test_in_place_a_dirty_tree_lands_but_is_not_green():
    judgement = run(commit(), {OLD: "passed"}, differing=["a.py"])
    assert (broken(judgement), judgement.green) == ([], False)


def test_a_user_s_text_is_never_a_template():
    (found,) = judge(commit("Work\n\nFeature: {advice}\x1b")).violations
    assert "`Feature: {advice}\\x1b`" in found.message


def test_every_rule_has_a_message_and_a_fix():
    rules = [rule for rule in vars(codes).values() if isinstance(rule, Rule)]
    assert {rule.code for rule in rules} == set(codes.CODES)
    assert all(rule.message and rule.fix for rule in rules)
