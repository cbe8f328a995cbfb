"""The rules on tests: those on record must go on passing, each new one has an owner, and a flip needs one."""

from __future__ import annotations

from collections.abc import Callable

from harness.model import message, record
from harness.model.plan import NONE, PINNED
from harness.model.record import BORROWED, CHALLENGE, IN_SUITE, MANUAL, NOTHING, PROOF, TEST, Record, tests_in
from harness.model.settings import Config
from harness.model.suite_run import FAILED, GONE, PASSED, SKIPPED, file_of, name_of
from harness.model.tests import outline_of, paired, stem_of
from harness.model.text import one_line, some
from harness.rules import codes, proof
from harness.rules.codes import Violation
from harness.rules.commit import DescribedCommit, Observation, Owned, Weakening

_WRITTEN_TOGETHER = (
    "if that commit holds this feature too, and is not pushed: `git reset --soft HEAD^`, unstage this"
    " feature's part with `git reset -p`, and finish the other with `harness done ID --staged`"
)
_LAPSES = {
    FAILED: "fails",
    SKIPPED: "is skipped",
    GONE: "is gone",
    PASSED: "cannot fail, or is not committed",
}


def first_passes(before: Record, outcomes: dict[str, str], config: Config) -> list[str]:
    """The tests that pass and are not on record."""
    passed = {TEST + test for test, outcome in outcomes.items() if outcome == PASSED}
    new = record.of_kind(frozenset(passed.difference(*before.values())), TEST)
    return [test for test in new if not config.ignores(test)]


def followed(before: Record, heirs: dict[Owned, list[str]]) -> Record:
    """The new lines of each owner whose tests have other ids now."""
    changed = {}
    for owner in dict.fromkeys(owner for owner, _ in heirs if owner in before):
        now: set[str] = set()
        for line in before[owner]:
            kind, _, test = line.partition(" ")
            has_moved = (owner, test) in heirs and not line.startswith(PROOF)
            now.update([f"{kind} {heir}" for heir in heirs[owner, test]] if has_moved else [line])
        if now != before[owner]:
            changed[owner] = frozenset(now)
    return changed


def drifted(before: Record, outcomes: dict[str, str], fresh: list[str]) -> dict[str, str]:
    """Pair the tests that are gone with `fresh` ones, of unchanged files, whose ids are generated anew."""
    files = set(map(file_of, fresh))
    recorded = {test for lines in before.values() for test in tests_in(lines)} if files else set()
    gone = sorted(test for test in recorded.difference(outcomes) if file_of(test) in files)
    return paired(gone, fresh, stem_of, outline_of)


def weakened(
    commit: DescribedCommit, weakening: Weakening, outcomes: dict[str, str] | None = None
) -> list[Violation]:
    """`outcomes` are those of the tests, once they have run."""
    features, detail = [], []
    for (owner, test), account in weakening.assertions.items():
        # A test that a run shows to be gone or skipped is a regression instead.
        runs = outcomes is None or outcomes.get(test, SKIPPED) != SKIPPED or (owner, test) in weakening.heirs
        if runs and not commit.config.ignores(test):
            features.append(owner)
            detail.append(f"{one_line(owner, 80)}: {one_line(test, 160)}: {one_line(account, 200)}")
    if not features or commit.may_change_tests:
        return []
    return [codes.ASSERTION_CHANGED.broken(features, detail=detail[:8])]


class EvidenceUpdate:
    """The evidence, while one run's outcomes are entered in it. `changed` has the owners that differ."""

    def __init__(self, commit: DescribedCommit, seen: Observation) -> None:
        self.commit = commit
        self.seen = seen
        self.outcomes = seen.suite.outcomes
        self.changed = followed(seen.record, seen.weakening.heirs)
        self._released: dict[str, list[str]] = {}  # by owner, the tests that had to pass and no longer must
        self._lapsed = {owner: tests for owner in seen.record if (tests := self._not_passing(owner))}

    def _not_passing(self, owner: str) -> list[str]:
        outcomes, ignores = self.outcomes or {}, self.commit.config.ignores
        lapsed = {test for test in tests_in(self.lines(owner)) if outcomes.get(test) != PASSED}
        return sorted(test for test in lapsed if test not in self.seen.drifted and not ignores(test))

    def lines(self, owner: str) -> frozenset[str]:
        return self.changed.get(owner, self.seen.record.get(owner, NOTHING))

    def enter(self, owner: str, add: list[str], remove: list[str]) -> None:
        self.changed[owner] = self.lines(owner).difference(remove).union(add)
        if self.changed[owner] == self.seen.record.get(owner, NOTHING):
            del self.changed[owner]

    def forget(self, owner: str, tests: list[str]) -> None:
        self.enter(owner, [], [kind + test for test in tests for kind in (TEST, BORROWED)])

    def outcome(self, test: str) -> str:
        return (self.outcomes or {}).get(self.seen.drifted.get(test, test), GONE)

    def take_run(self, feature: str, suite_failed: bool) -> list[Violation]:
        """Enter the run, for a commit that is about `feature`."""
        commit, weakening = self.commit, self.seen.weakening
        found = self._guard(suite_failed) + weakened(commit, weakening, self.outcomes or {})
        if self.seen.suite.run.differing and not commit.may_change_tests:
            self.changed.clear()
        for owner, test in sorted(weakening.emptied):
            # An empty test proves nothing, even where its emptying is allowed.
            self.forget(owner, weakening.heirs.get((owner, test), [test]))
        self._record_new(feature)
        for owner in [owner for owner, lines in self.changed.items() if not record.has_checks(lines)]:
            # The result of a challenge was about checks that are gone, and must not pass to later ones.
            results = [line for line in self.lines(owner) if line.startswith((CHALLENGE, record.NOT_RUN))]
            self.enter(owner, [], results)
        return found

    def place_in_suites(self) -> None:
        """Note which suite runs each test, so that a commit which leaves one out knows what is missing."""
        suite = self.seen.suite
        old = frozenset(line for line in self.lines(NONE) if line.startswith(IN_SUITE))
        if len(suite.checks.config.suites) < 2:
            self.enter(NONE, [], list(old))
            return
        known = {test for owner in {*self.seen.record, *self.changed} for test in tests_in(self.lines(owner))}
        names = {one.name for one in suite.checks.config.suites}
        pairs = {(name, test) for name, result in suite.by_suite.items() for test in result.tests(PASSED)}
        pairs.update(
            (name, test)
            for test, homes in record.suites_by_test(old).items()
            for name in names.intersection(homes)
            if name not in suite.by_suite or suite.heard.get(test) != PASSED
        )
        self.enter(NONE, [f"{IN_SUITE}{name} {test}" for name, test in pairs if test in known], list(old))

    def altered(self) -> list[str]:
        """The owners whose tests changed, as the commit was allowed to or in a way that cannot be judged."""
        weakening = self.seen.weakening
        changed = set(weakening.assertions).union(*weakening.in_doubt.values())
        allowed = {owner for owner, _ in changed if self.commit.may_change_tests}
        return sorted(allowed.union(self._released, weakening.unjudged))

    def removed(self) -> list[str]:
        return sorted({test for tests in self._released.values() for test in tests})

    def changed_tests(self) -> list[str]:
        changed = {test for _, test in self.seen.weakening.assertions}
        return sorted(changed.difference(self.removed())) if self.commit.may_change_tests else []

    def _guard(self, suite_failed: bool) -> list[Violation]:
        """Hold passing features, and `none`, to their tests. Forget what unfinished ones no longer have."""
        flipping, found, broken = self.commit.to_prove, [], {}
        for owner, tests in self._lapsed.items():
            is_held = owner == NONE or (self.commit.change.after.is_passing(owner) and owner not in flipping)
            released = {test for test in tests if self._may_go(test, is_held)}
            self.forget(owner, sorted(released))
            if is_held and released:
                self._released[owner] = sorted(released)
            # A failure may stop the run early, and then most of what is missing has only not been reached.
            kept = [t for t in tests if t not in released and (not suite_failed or self._reached(t))]
            if kept and (is_held or self.outcomes is None or any(map(self._is_unheard, kept))):
                broken[owner] = kept
            elif kept and owner in flipping and not suite_failed:
                found.append(codes.OWN_TEST_LAPSED.broken([owner], problem=self.account(kept)))
        return found + ([self._regression(broken, suite_failed)] if broken else [])

    def _is_unheard(self, test: str) -> bool:
        """Whether its suite gives only an exit code now, although the owner has not changed a command."""
        return not self.seen.runner_changed and (self.outcomes is None or test in self.seen.suite.unheard)

    def _may_go(self, test: str, is_held: bool) -> bool:
        if self._is_unheard(test):
            return False
        if self.commit.may_change_tests:
            return self.outcome(test) in (GONE, SKIPPED)
        return self.outcome(test) == GONE and not is_held

    def _reached(self, test: str) -> bool:
        """Whether the test has an outcome, or its file or package failed to load."""
        holders = (file_of(test), file_of(test).rpartition("/")[0] or ".")
        return self.outcome(test) != GONE or FAILED in map(self.outcome, holders)

    def account(self, tests: list[str]) -> str:
        more = f" (and {len(tests) - 1} more)" if len(tests) > 1 else ""
        outcome = self.outcome(tests[0])
        told = "did not load" if outcome == GONE and self._reached(tests[0]) else _LAPSES[outcome]
        return f"{one_line(tests[0], 160)} {told}{more}"

    def _regression(self, broken: dict[str, list[str]], suite_failed: bool) -> Violation:
        features = [owner for owner in broken if owner != NONE]
        whose = f"of {some(features)}" if features else "that belong to no feature"
        if self.outcomes is None or any(map(self.seen.suite.unheard.intersection, broken.values())):
            return codes.RESULTS_LOST.broken(features, whose=whose)
        detail = [
            ("" if owner == NONE else f"{one_line(owner, 80)}: ") + self.account(tests)
            for owner, tests in list(broken.items())[:8]
        ]
        failing = codes.TESTS_REGRESSED if features else codes.UNOWNED_TESTS_REGRESSED
        return (failing if suite_failed else codes.TESTS_LOST).broken(features, whose=whose, detail=detail)

    def _record_new(self, feature: str) -> None:
        """A new test goes to the commit's feature, unless it is an old one moved, or came in unseen."""
        heirs, shares = self._heirs(self.seen.fresh), dict[str, list[str]]()
        for test in self.seen.fresh:
            shares.setdefault(heirs.get(test) or self._author(test, feature), []).append(TEST + test)
        for owner, lines in shares.items():
            self.enter(owner, lines, [])

    def _author(self, test: str, feature: str) -> str:
        author, plan = self.seen.came_earlier.get(test, feature), self.commit.change.after
        if author == feature:
            return NONE if test in self.seen.came_ungated else feature
        # It must not make a finished feature proven, which no challenge would check.
        return author if author in plan.items and not plan.is_passing(author) else NONE

    def _heirs(self, fresh: list[str]) -> dict[str, str]:
        """New tests that are old ones moved and changed beyond recognition, each with its old owner."""
        gone = [(t, owner) for owner, tests in self._lapsed.items() for t in tests if self.outcome(t) == GONE]
        # An heir has the same name in another file. Where the commit needs no proof, it may instead have
        # the same file, or only take the place of the old one.
        places: list[Callable[[str], str]] = [name_of, file_of, lambda test: ""]
        found: dict[str, str] = {}
        for place in places[:1] if self.commit.change.own_passes else places:
            owners: dict[str, list[str]] = {}
            for test, owner in gone:
                owners.setdefault(place(test), []).append(owner)
            new: dict[str, list[str]] = {}
            for test in fresh:
                new.setdefault(place(test), []).append(test)
            for key, tests in new.items():
                if len(set(owners.get(key, []))) == 1 and len(tests) <= len(owners[key]):
                    found.update((test, owners[key][0]) for test in tests if test not in found)
        return found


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


def prove(update: EvidenceUpdate, id: str) -> Violation | None:
    """Put the feature's proof on record, or say why there is none."""
    feature, worthless = update.commit.change.after[id], update.seen.hollow | update.seen.untracked
    named = proof.named_by(feature, update.outcomes, update.commit.config)
    if fault := _fault_of_named(update, id, named, worthless):
        return fault
    lines = [TEST + test for tests in named.values() for test in tests if test not in worthless]
    lines += [record.BY_CHECKS] * proof.has_commands(feature)
    stale = [line for line in update.lines(id) if not line.startswith(TEST) or line[len(TEST) :] in worthless]
    update.enter(id, lines, stale)
    if PASSED in map(update.outcome, record.of_kind(update.lines(id), TEST)):
        update.enter(id, [record.BY_TESTS], [])
    elif not lines:
        return _claim(update, id, worthless)
    return None


def _fault_of_named(
    update: EvidenceUpdate, id: str, named: dict[str, list[str]], worthless: set[str]
) -> Violation | None:
    """Every test that the feature names or pins must run and pass."""
    pinned, ignores = update.commit.change.after[id].listed(PINNED), update.commit.config.ignores
    for pattern, tests in named.items():
        if not tests:
            return codes.NAMED_TEST_MISSING.broken([id], pattern=pattern)
        if pattern in pinned and (skipped := [test for test in tests if update.outcome(test) == SKIPPED]):
            return codes.PINNED_LEFT_OUT.broken([id], tests=skipped)
        lapsed = [test for test in tests if update.outcome(test) != PASSED]
        if lapsed or worthless.issuperset(tests):
            return codes.NAMED_TEST_LAPSED.broken([id], problem=update.account(lapsed or tests))
    absent = [test for test in update.seen.left_out if file_of(test) in pinned and not ignores(test)]
    return codes.PINNED_LEFT_OUT.broken([id], tests=absent) if absent else None


def _claim(update: EvidenceUpdate, id: str, worthless: set[str]) -> Violation | None:
    """With no test of its own, a feature passes on what the commit offers, or on an exit code."""
    commit = update.commit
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
    if not lines and proof.has_only_exit_codes(update.outcomes):
        lines = [record.BY_EXIT_CODE]
    if not lines and update.seen.came_ungated and id not in commit.change.own_passes:
        lines = [PROOF + "tests that came with an ungated commit"]
    if not lines:
        return _no_new_test(id, update.seen)
    update.enter(id, lines, [])
    return None


def _no_new_test(id: str, seen: Observation) -> Violation:
    causes = {"is ignored by Git": set(map(file_of, seen.untracked)), "cannot fail": seen.hollow}
    causes["is not in the commit"] = set(seen.not_committed)
    told = "".join(f"; {some(sorted(names), 2)} {cause}" for cause, names in causes.items() if names)
    # The usual cause of a missing proof is that its test came one commit early.
    early = [
        f"the last commit put on record for {one_line(owner, 80)}: {some(tests, 3)}"
        for owner, tests in seen.recorded_last.items()
        if owner != id
    ]
    together = [_WRITTEN_TOGETHER] if set(seen.recorded_last) - {id, NONE} else []
    return codes.NO_NEW_TEST.broken([id], causes=told, detail=early[:2] + together)
