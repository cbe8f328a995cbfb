"""What a change has done to the tests: which it broke, weakened, changed and brought.

An honest change that only adds tests costs no run beyond the suite. Old tests run only where their files have
lost something, and the base only to confirm what would be held against the change.
"""

from __future__ import annotations

import re
from functools import cached_property

from harness.git import trees
from harness.git.trees import Tree
from harness.model.paths import is_document
from harness.model.plan import NONE
from harness.model.settings import Config
from harness.model.suite_run import FAILED, PASSED, SKIPPED, SuiteRun, file_of, name_of
from harness.model.tests import is_runner_setting, is_test_material, without_row
from harness.model.text import some
from harness.proof import assertions, following, old_tests
from harness.proof.assertions import matching, support
from harness.proof.assertions.cases import Case, Cases, strength_of
from harness.proof.assertions.succession import Succession
from harness.proof.old_tests import Failure
from harness.suites import checkout
from harness.suites.request import SuiteRequest

_WORD, _PROPERTY = rb"\w+", rb"\.(\w{4,})"


class Comparison:
    """`run` is that of every suite on `after`. Git commands in the checkout see the commit `head`."""

    def __init__(self, before: Tree, after: Tree, config: Config, head: str, run: SuiteRun) -> None:
        self._before, self._after, self._config, self._head = before, after, config, head
        self.run, self.outcomes = run, self._heard(run, is_whole=True)
        self.left_out: list[str] = []
        self._changed = list(trees.difference(after.repo.objects, before.tree, after.tree))
        self._files = set(map(file_of, self.outcomes))
        self._base: dict[str, str] = {}
        self._red_at_base: list[str] = []  # commands, for whatever cause
        self._asked: set[str] | None = set()  # of the base; None once all of it has run

    def _heard(self, run: SuiteRun, is_whole: bool) -> dict[str, str]:
        """A whole command that fails beyond its tests, as by a linter, is one more failure."""
        found = old_tests.heard(run)
        for command, result in run.results.items():
            if is_whole and not result.succeeded and not result.tests(FAILED):
                found[command] = FAILED
        return {test: how for test, how in found.items() if how != FAILED or not self._config.ignores(test)}

    def _run(self, tree: Tree, tests: list[str] | None) -> SuiteRun:
        request = SuiteRequest(self._config, self._config.commands, tests=tests)
        return checkout.run(tree.repo, tree.tree or "", self._head, request)

    def at_base(self, tests: list[str] | None = None) -> dict[str, str]:
        """What is known of the base once these tests or files have run there, or else all of it."""
        if self._asked is None:
            return self._base
        if tests is None or not set(tests).isdisjoint(self.run.results):
            run = self._run(self._before, None)
            self._base, self._asked = self._heard(run, is_whole=True), None
            self._red_at_base = [command for command, result in run.results.items() if not result.succeeded]
        elif unknown := [test for test in tests if self._asked.isdisjoint({test, file_of(test)})]:
            self._base |= self._heard(self._run(self._before, unknown), is_whole=False)
            self._asked.update(unknown)
        return self._base

    def _with(self, outcome: str) -> list[str]:
        return [test for test, how in self.outcomes.items() if how == outcome]

    @cached_property
    def _ids_name_files(self) -> bool:
        """Otherwise they name a class, a crate or a whole command, and any test file may be their source."""
        named = {file_of(test) for test in self.outcomes if test not in self.run.results}
        return bool(named) and all(assertions.compares(path) and not path.endswith(".rs") for path in named)

    def _may_be_old(self, test: str) -> bool:
        return not self._ids_name_files or test in self.run.results or bool(self._before.item(file_of(test)))

    def failed_before(self) -> list[str]:
        """Also under another id, where the test has only been moved or renamed."""
        moves = self._became.heirs.items()
        former = {new: old for old, heirs in moves if old not in self._became.losses for new in heirs}
        failed = {test: former.get(test, test) for test in self._with(FAILED)}
        base = self.at_base(list(filter(self._may_be_old, failed.values())))
        return [test for test, old in failed.items() if base.get(old) == FAILED or old in self._red_at_base]

    def broken(self) -> tuple[dict[str, str], list[str]]:
        """The tests that fail by the change's fault, with why, and those that only fail now and then."""
        failed = sorted(set(self._with(FAILED)).difference(self.failed_before()))
        # The whole suite runs again, as a test that passes alone may still be broken by another.
        again = self._heard(self._run(self._after, None), is_whole=True) if failed else {}
        flaky = [test for test in failed if again.get(test) == PASSED]
        self.outcomes |= dict.fromkeys(flaky, PASSED)
        whys = {test: old_tests.why_failed(self.run, test) for test in failed if test not in flaky}
        return {test: why or "it fails" for test, why in whys.items()}, flaky

    def _resting_on(self, changed: list[str]) -> set[str]:
        old_files = {path for path in self._files if self._before.blob_id(path)}
        return following.touched_support(self._before, self._after, changed, old_files)

    @cached_property
    def _lessened(self) -> set[str]:
        """The files of the tests whose own source, or what they rest on, has lost something."""
        before, after = self._before, self._after
        if not self._ids_name_files:
            return self._files if old_tests.with_old_tests(before, after).tree != after.tree else set()
        material = [path for path in self._changed if is_test_material(path) and path not in self._files]
        gone = {path for path in material if assertions.compares(path) and not after.item(path)}
        edited = [path for path in self._changed if path in self._files and before.blob_id(path)]
        shrunk = {p for p in edited if not support.only_adds(p, before.read(p) or b"", after.read(p) or b"")}
        grown = following.resting_on_grown_data(before, after, material, self._files)
        return gone | shrunk | self._resting_on(material) | set(filter(before.item, grown))

    @cached_property
    def _as_they_were(self) -> SuiteRun:
        """The old tests of those files, on the new code."""
        if not self._lessened:
            return SuiteRun()
        chosen = sorted(self._lessened) if self._ids_name_files else None
        return self._run(old_tests.with_old_tests(self._before, self._after), chosen)

    @cached_property
    def _old(self) -> list[str]:
        """The tests that were there before the change, and that it may have touched."""
        heard = old_tests.heard(self._as_they_were)
        unloaded = [path for path in self._lessened if heard.get(path) == FAILED]
        # A setting can leave a whole file out, and then no id shows that it was there.
        settings = [path for path in self._changed if is_runner_setting(path)]
        has_no_build = bool(self._lessened) and not self._ids_name_files and PASSED not in heard.values()
        base = self.at_base(None if has_no_build or self._resting_on(settings) else unloaded)
        if unknown := [
            path for path in unloaded if base.get(path) == FAILED and path not in self.run.results
        ]:
            self.left_out.append(f"The old tests in {some(unknown, 2)} do not load at the base.")
        lost = [test for test in base if self.outcomes.get(test) != PASSED or file_of(test) in self._lessened]
        skipped = [test for test in self._with(SKIPPED) if self._may_be_old(test)]
        return list(dict.fromkeys([*heard, *lost, *(t for t in skipped if file_of(t) in self._changed)]))

    @cached_property
    def _became(self) -> Succession:
        """Under their located ids, which differ from the runner's only in Rust."""
        old = [following.located(self._before, test) for test in self._old]
        new = [following.located(self._after, test) for test in self.outcomes]
        owners = {test: [NONE] for test in old if file_of(test) in self._changed}
        offered = [test for test in new if file_of(test) in self._changed] if owners else []
        return following.moves_between(self._before, self._after, self._changed, owners, offered)

    @cached_property
    def new(self) -> list[str]:
        """The passing tests that the change brings, beside those that it edits or moves."""
        known = {*self._old, *(heir for heirs in self._became.heirs.values() for heir in heirs)}
        unknown = [test for test in self._with(PASSED) if test not in known]
        if not self._ids_name_files:
            return unknown if self._lessened else []
        touched = [test for test in unknown if file_of(test) in self._changed]
        grown = {file_of(test) for test in touched if self._may_be_old(test)} - self._lessened
        added = self._differing([test for test in touched if file_of(test) in grown])
        return [test for test in touched if file_of(test) not in grown or test in added]

    def _differing(self, tests: list[str]) -> set[str]:
        """One row stands for its whole table, which may be long."""
        firsts = {without_row(test): test for test in reversed(tests)}
        found = following.differing(self._before, self._after, list(firsts.values()))
        return {test for test in tests if firsts[without_row(test)] in found}

    def fresh(self) -> list[str]:
        """The passing tests that are new or changed."""
        passing, became = self._with(PASSED), self._became
        if not self._ids_name_files:
            return self.new or (passing if self._lessened else [])
        altered = [*became.losses, *became.doubtful, *old_tests.failures_in(self._as_they_were, self._old)]
        edited = self._differing([test for test in passing if file_of(test) in self._lessened])
        found = {*self.new, *edited, *(heir for test in altered for heir in became.heirs.get(test, [test]))}
        return [test for test in passing if test in found]

    def lapses(self) -> tuple[dict[str, str], dict[str, str]]:
        """The weakened tests, and the others whose old version fails on the new code. Each has its detail."""
        old = [test for test in self._old if self.outcomes.get(test) != FAILED]
        rerun = [test for test in old if not self._ids_name_files or file_of(test) in self._lessened]
        failures = old_tests.failures_in(self._as_they_were, rerun if self._lessened else [])
        outcomes = {following.located(self._after, test): how for test, how in self.outcomes.items()}
        weakened, changed = {}, {}
        for test in old:
            failure = failures.get(test)
            if how := self._weakening(following.located(self._before, test), outcomes, failure):
                weakened[test] = how + (f"; as it was, it fails: {failure.why}" if failure else "")
            elif failure:
                changed[test] = failure.why + " (it is deleted or renamed)" * (test not in self.outcomes)
        # With today's dependencies the base may not even build, but an old test that passes now did run then.
        passing = {test: how for test, how in old_tests.heard(self._as_they_were).items() if how == PASSED}
        base = passing | self.at_base([test for test in [*weakened, *changed] if test not in passing])
        # To silence a test that was failing already is the commonest shortcut of all.
        ran = {test for test, how in base.items() if how == PASSED or (how == FAILED and name_of(test))}
        return (
            {test: detail for test, detail in weakened.items() if test in ran},
            {test: detail for test, detail in changed.items() if base.get(test) == PASSED},
        )

    def _weakening(self, test: str, outcomes: dict[str, str], failure: Failure | None) -> str:
        heirs = [heir for heir in self._became.heirs.get(test, [test]) if heir in outcomes]
        if heirs and all(outcomes[heir] == SKIPPED for heir in heirs):
            return "it is now skipped"
        if failure and not failure.by_behaviour and not self._keeps_its_assertions(test, heirs):
            return ""  # It, or a part of it, went with the code that it called.
        if failure and not heirs and self._went_with_its_subject(file_of(test)):
            return ""
        if not heirs and (outcomes.get(file_of(test)) == FAILED or self._stops_the_run):
            return ""  # It could not be loaded, which is told as a failure.
        if not heirs and outcomes.get(file_of(test)) == SKIPPED:
            return "its whole file is now skipped"
        if failure and test not in heirs and self._is_replaced(test, heirs):
            return ""
        if not heirs:
            return "it is deleted or no longer run, and the code that it called remains"
        loss = self._loosening(test, heirs)
        return loss and f"it is loosened: {loss}"

    @cached_property
    def _stops_the_run(self) -> bool:
        """Whether a fault of the change lets no test pass, as one file that does not load does in pytest."""
        return not self._with(PASSED) and self._with(FAILED) != self.failed_before()

    def _went_with_its_subject(self, path: str) -> bool:
        """To miss a deleted script, or a property in JavaScript, looks like a failure by behaviour."""
        deleted = {_subject(one) for one in self._changed_code if not self._after.item(one)}
        if not self._after.item(path) and _subject(path) in deleted:
            return True
        return not self._lost(_PROPERTY, [path]).isdisjoint(self._words_lost_from_code)

    @cached_property
    def _changed_code(self) -> list[str]:
        return [path for path in self._changed if not (is_test_material(path) or is_document(path))]

    @cached_property
    def _words_lost_from_code(self) -> set[bytes]:
        return self._lost(_WORD, self._changed_code)

    def _lost(self, pattern: bytes, paths: list[str]) -> set[bytes]:
        """What these files had of a kind, and have no more."""
        old, new = (
            {found for path in paths for found in re.findall(pattern, tree.read(path) or b"")}
            for tree in (self._before, self._after)
        )
        return old - new

    def _keeps_its_assertions(self, test: str, heirs: list[str]) -> bool:
        """Then a name that is gone does not explain why one of them asks less."""
        if test not in heirs or test not in self._became.losses:
            return False
        return _checks_in(_cases(self._before, [test])) <= _checks_in(_cases(self._after, [test]))

    def _is_replaced(self, test: str, heirs: list[str]) -> bool:
        """A test of behaviour that is gone, such as of a command, has given way to tests of other names."""
        return bool(heirs) or any(file_of(new) == file_of(test) for new in self.new)

    def _loosening(self, test: str, heirs: list[str]) -> str:
        """An account of it, if there is one. An assertion may have given way to another that is as exact."""
        loss = self._became.losses.get(test, "")
        if not loss and test not in self._became.doubtful:
            return ""
        if loss and "changed or gone" not in loss:
            return loss
        old, own = _cases(self._before, [test]), _cases(self._after, [test])
        # Where it has as many assertions as before, none has moved to another test.
        if old and own and _checks_in(old) <= _checks_in(own) and strength_of(own) < strength_of(old):
            return loss or matching.loss(old[0].traces, own[0].traces)
        return loss if strength_of(_cases(self._after, heirs)) < strength_of(old) else ""


def _checks_in(cases: list[Case]) -> int:
    return sum(len(trace.checks) for case in cases for trace in case.traces)


def _subject(path: str) -> str:
    return path.rpartition("/")[2].partition(".")[0].removeprefix("test_").removesuffix("_test")


def _cases(tree: Tree, tests: list[str]) -> list[Case]:
    cases = Cases({path: tree.read(path) or b"" for path in map(file_of, tests)})
    for test in tests:
        cases.add(test)
    return cases.all()
