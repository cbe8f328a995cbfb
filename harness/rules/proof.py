"""The rules on a feature that turns true: what proves it, and what only claims it."""

from __future__ import annotations

from harness.model import message
from harness.model.plan import PINNED
from harness.model.record import BORROWED, BY_CHECKS, BY_EXIT_CODE, BY_TESTS, MANUAL, PROOF, TEST, Record
from harness.model.suite_run import PASSED, SKIPPED, file_of
from harness.model.test_files import is_makefile
from harness.model.text import one_line, some
from harness.rules import codes
from harness.rules.commit import DescribedCommit
from harness.rules.evidence import EvidenceUpdate, named_by
from harness.rules.violation import Violation

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable


def awaited(commit: DescribedCommit, evidence: Record) -> Callable[[str], bool]:
    """Tells whether a test, or a `verify` command, is one that may prove what the commit turns true."""
    features, config = [commit.change.after[id] for id in commit.to_prove], commit.config
    patterns = [*commit.trailer(message.PROOF), *(name for one in features for name in one.test_patterns)]

    def is_proof(test: str) -> bool:
        if any(test == one.verify for one in features):
            return True
        if config.suite_of(test) or any(test == one.verify for one in commit.change.after.features()):
            return False
        owners = {owner for owner, lines in evidence.items() if TEST + test in lines}
        is_named = any(config.names(pattern, test) for pattern in patterns)
        return is_named or not owners or not owners.isdisjoint(commit.to_prove)

    return is_proof


def has_only_exit_codes(outcomes: dict[str, str] | None) -> bool:
    """New tests go into the programs that a makefile has already, which tell no more than that."""
    return outcomes is None or bool(outcomes) and all(is_makefile(file_of(test)) for test in outcomes)


def prove(update: EvidenceUpdate, id: str) -> Violation | None:
    """Put the feature's proof on record, or say why there is none."""
    commit, facts = update.commit, update.tests
    feature, worthless = commit.change.after[id], facts.hollow | facts.untracked
    lines = [BY_CHECKS] if feature.verify or feature.listed("outputs") else []
    pinned = feature.listed(PINNED)
    named = {} if update.outcomes is None else named_by(feature, update.outcomes, commit.config)
    for pattern, tests in named.items():
        real = [test for test in tests if test not in worthless]
        if pattern in pinned and (skipped := [test for test in tests if update.outcome(test) == SKIPPED]):
            return codes.PINNED_LEFT_OUT.broken([id], tests=skipped)
        if bad := [test for test in tests if update.outcome(test) != PASSED] or ([] if real else tests):
            return codes.NAMED_TEST_LAPSED.broken([id], problem=update.account(bad))
        if not tests:
            return codes.NAMED_TEST_MISSING.broken([id], pattern=pattern)
        lines += [TEST + test for test in real]
    if absent := [t for t in facts.left_out if file_of(t) in pinned and not commit.config.ignores(t)]:
        return codes.PINNED_LEFT_OUT.broken([id], tests=absent)
    stale = [line for line in update.lines(id) if not line.startswith(TEST) or line[len(TEST) :] in worthless]
    update.enter(id, lines, stale)
    if any(
        line.startswith(TEST) and update.outcome(line[len(TEST) :]) == PASSED for line in update.lines(id)
    ):
        update.enter(id, [BY_TESTS], [])
    elif not lines:
        return _claim(update, id, worthless)
    return None


def _claim(update: EvidenceUpdate, id: str, worthless: set[str]) -> Violation | None:
    commit, facts = update.commit, update.tests
    if commit.requires_proof:
        return codes.PROOF_REQUIRED.broken([id])
    lines = []
    for offer in commit.trailer(message.PROOF):
        word, _, checked = offer.partition(":")
        if f"{word.strip().lower()}:" == MANUAL and checked.strip():
            lines.append(f"{PROOF}{MANUAL} {one_line(checked, 500)}")
            continue
        named = [test for test in update.outcomes or {} if commit.config.names(offer, test)]
        tests = [test for test in named if update.outcome(test) == PASSED and test not in worthless]
        if not tests and update.outcomes is not None:
            return codes.PROOF_UNKNOWN.broken([id], offer=offer)
        lines += [BORROWED + test for test in tests]
    if not lines and has_only_exit_codes(update.outcomes):
        lines = [BY_EXIT_CODE]
    if not lines and facts.came_ungated and id not in commit.change.own_passes:
        lines = [PROOF + "tests that came with an ungated commit"]
    if lines:
        update.enter(id, lines, [])
        return None
    causes = {"is ignored by Git": set(map(file_of, facts.untracked)), "cannot fail": facts.hollow}
    causes["is not in the commit"] = set(facts.not_committed)
    told = "".join(f"; {some(sorted(names), 2)} {cause}" for cause, names in causes.items() if names)
    # The usual cause of a missing proof is that its test came one commit early.
    early = [
        f"the last commit put on record for {one_line(owner, 80)}: {some(tests, 3)}"
        for owner, tests in facts.recorded_last.items()
        if owner != id
    ]
    return codes.NO_NEW_TEST.broken([id], causes=told, detail=early[:2])
