"""Proven or claimed, and when a feature is challenged, on plain data."""

import pytest

from harness.commands.feature_text import stored_challenge
from harness.model import entries, record
from harness.model.gaps import Added
from harness.model.settings import Config
from harness.rules import stages
from harness.rules.commit import Weakening
from harness.rules.proof import Challenge, entered, why_claimed
from tests.rules.test_stages import NEW, OLD, WEAKER, broken, commit, run

BOTH = {OLD: "passed", NEW: "passed"}
CHANGE = "B2: work\n\nTest-Change: why"


def evidence(*results, checks=(f"test {OLD}", "proof tests")):
    return frozenset([*checks, *(record.CHALLENGE + result for result in results)])


@pytest.mark.parametrize(
    ("lines", "config", "why"),
    [
        (evidence("fails-without"), {}, ""),
        (evidence("fails-without"), {"challenge": False}, ""),
        (evidence("fails-without", checks=["proof verify or outputs"]), {}, ""),
        (evidence("fails-without", "cannot-run"), {}, ""),
        (evidence("fails-without", "passes-emptied"), {}, "emptied"),
        (evidence("fails-without", checks=["proof tests"]), {}, "no test or check"),
        (evidence("passes-without"), {}, "taken away"),
        (evidence("no-work"), {}, "nothing but tests"),
        (evidence("cannot-run"), {}, "could not run"),
        (evidence(), {}, "harness challenge --all"),
        (evidence(), {"challenge": False}, "switched off"),
        (evidence(checks=["proof manual: looked"]), {}, "no test or check"),
        (evidence(checks=[]), {}, "no evidence"),
    ],
)
def test_only_an_answer_proves_and_all_else_has_a_reason(lines, config, why):
    said = why_claimed(lines, Config(config))
    assert why in said and bool(said) == bool(why)
    assert record.standing(lines) == ("claimed" if why else "proven")


@pytest.mark.parametrize(
    ("stored", "new", "expected"),
    [
        (["fails-without"], "cannot-run", "fails-without"),
        (["passes-without"], "cannot-run", "passes-without"),
        ([], "cannot-run", "cannot-run"),
        (["cannot-run"], "fails-without", "fails-without"),
        (["fails-without"], "passes-emptied", "passes-emptied"),
        (["no-work", "cannot-run"], "fails-without", "fails-without"),
    ],
)
def test_no_answer_never_replaces_an_answer(stored, new, expected):
    assert entered(evidence(*stored), Challenge(new)) == evidence(expected)


def test_the_functions_that_no_test_runs_are_named_and_stored_until_the_next_challenge():
    result = Challenge("fails-without", not_run=[Added("calc.py", 9, "warn", False)])
    stored = entered(evidence(), result)
    assert result.lines("A1", stored) == ["calc.py:9: no test of the feature runs `warn`"]
    assert entered(stored, Challenge("fails-without")) == evidence("fails-without")


@pytest.mark.parametrize(
    ("result", "facts", "proof", "fix"),
    [
        ("fails-without", {}, "proven", None),
        ("passes-without", {}, "claimed", "add a test"),
        ("cannot-run", {}, "claimed", "mend what keeps the challenge from running"),
        ("cannot-run", {"by_owner": True}, "claimed", None),
        (None, {"settings": {"require_proof": True, "challenge": False}}, "claimed", None),
    ],
)
def test_what_require_proof_asks(result, facts, proof, fix):
    flip = commit(flips=["B2"], **{"settings": {"require_proof": True}, **facts})
    judgement = run(flip, BOTH)
    assert judgement.to_challenge == ["B2"] * bool(result)
    judgement = stages.after_challenge(
        flip, judgement, {id: Challenge(result) for id in judgement.to_challenge}
    )
    assert (record.standing(judgement.lines("B2")), judgement.green) == (proof, not fix)
    assert [one.fix.startswith(fix) for one in judgement.violations] == [True] * bool(fix)


@pytest.mark.parametrize(
    ("stored", "text", "weakening", "outcomes", "due"),
    [
        (["fails-without"], CHANGE, WEAKER, BOTH, ["A1"]),
        (["fails-without"], CHANGE, Weakening(unjudged={"A1"}), BOTH, ["A1"]),
        (["fails-without"], CHANGE, Weakening(in_doubt={"tree": {("A1", OLD)}}), BOTH, ["A1"]),
        (["fails-without"], CHANGE, Weakening(), {NEW: "passed"}, ["A1"]),
        (["fails-without"], CHANGE, Weakening(), BOTH, []),
        (["fails-without"], "B2: work", Weakening(unjudged={"A1"}), BOTH, []),
        (["fails-without"], "A1: more", Weakening(), BOTH, []),
        (["passes-without"], CHANGE, WEAKER, BOTH, []),
        (["cannot-run"], "A1: more", Weakening(), BOTH, ["A1"]),
        ([], "A1: more", Weakening(), BOTH, ["A1"]),
        ([], "A1: more", Weakening(), {OLD: "passed"}, []),
    ],
)
def test_who_is_challenged_again(stored, text, weakening, outcomes, due):
    judgement = run(commit(text), outcomes, weakening=weakening, record={"A1": evidence(*stored)})
    assert (broken(judgement), judgement.to_challenge) == ([], due)


def test_a_result_goes_with_the_last_check_and_with_tests_that_nothing_will_challenge():
    held = {"A1": evidence("fails-without")}
    assert run(commit(CHANGE), {OLD: "skipped", NEW: "passed"}, record=held).evidence["A1"] == {"proof tests"}
    switched_off = commit(CHANGE, settings={"challenge": False})
    assert run(switched_off, {OLD: "passed"}, record=held, weakening=WEAKER).evidence == {"A1": evidence()}


@pytest.mark.parametrize(
    ("feature", "told", "reason"),
    [
        ("A1", "cannot-run (t fails (see out))", "t fails (see out)"),
        ("B2", "cannot-run (t fails)", ""),
        (None, "B2 cannot-run (one); A1 cannot-run (two); C3 no-work", "two"),
        ("A1", "A1 fails-without; B2 cannot-run (one)", ""),
    ],
)
def test_the_log_says_why_a_challenge_could_not_run(feature, told, reason):
    log = [entries.new("commit", feature, "Work", {"challenge": told})]
    assert stored_challenge(log, "A1", "cannot-run").reason == reason
