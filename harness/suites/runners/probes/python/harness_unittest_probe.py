"""`python -m unittest` and Django's runner, recording each test under the id that pytest would give it."""

from __future__ import annotations

import atexit
import os
import re
import sys
import unittest
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from harness.suites.runners.probes.python.harness_probe_record import RECORDS, Record
else:
    from harness_probe_record import RECORDS, Record


def place_of(test: Any) -> tuple[str, str]:
    """A test's file and name. The name is empty for a module that failed to import, or skipped itself."""
    kind = type(test)
    if kind.__name__ == "_ErrorHolder":
        # A fixture of a class or a module, described as `setUpClass (module.Class)`.
        name, _, where = test.id().rstrip(")").partition(" (")
        module, _, owner = (where, "", "") if name.endswith("Module") else where.rpartition(".")
        name = f"{owner}::{name}" if owner else name
    elif kind.__module__ == "unittest.loader":
        return os.path.abspath(test._testMethodName.replace(".", os.sep) + ".py"), ""
    elif kind.__module__ in ("doctest", "unittest.case"):
        module, name = test.id().rpartition(".")[0], test.id()
    else:
        module, name = kind.__module__, f"{kind.__qualname__}::{test._testMethodName}"
    return getattr(sys.modules.get(module), "__file__", None) or module or name, name


def keep_chosen(record: Record, test: Any) -> bool:
    """Take the tests that are not chosen out of a suite, and say whether anything is left."""
    if isinstance(test, unittest.TestSuite):
        test._tests = [each for each in test._tests if keep_chosen(record, each)]
        return bool(test._tests)
    path, name = place_of(test)
    if name:
        return record.wants(path, name)
    # A module that did not import is known only by its name from the folder where discovery started.
    module = "/" + test._testMethodName.replace(".", "/") + "/"
    return any(module in f"/{os.path.splitext(file)[0]}/" for file in record.chosen or ())


class Recording(unittest.TestResult):
    """Mixed into the class of the runner's own result."""

    record: Record
    with_a_passing_subtest: set[str]

    def note(self, test: Any, outcome: str, reason: str = "") -> None:
        self.record.add(*place_of(test), outcome, reason)

    def addSuccess(self, test: Any) -> None:
        super().addSuccess(test)
        self.note(test, "passed")

    def waive(self, test: Any, error: Any) -> bool:
        """Record an ignored failure, and pass it on as an expected one, which stops and fails nothing."""
        # A subtest that fails is reported on behalf of the test around it.
        test = getattr(test, "test_case", test)
        if not self.record.ignores(*place_of(test)):
            return False
        self.note(test, "failed")
        if error:
            self.addExpectedFailure(test, error)
        return True

    def addError(self, test: Any, err: Any) -> None:
        if not self.waive(test, err):
            super().addError(test, err)

    def addFailure(self, test: Any, err: Any) -> None:
        if not self.waive(test, err):
            super().addFailure(test, err)

    def addSubTest(self, test: Any, subtest: Any, err: Any) -> None:
        if err is None:
            self.with_a_passing_subtest.add(test.id())
        if err is None or not self.waive(test, err):
            super().addSubTest(test, subtest, err)

    def addUnexpectedSuccess(self, test: Any) -> None:
        if not self.waive(test, None):
            super().addUnexpectedSuccess(test)

    def note_the_rest(self) -> None:
        # Django's --debug-sql adds a third field.
        for test, trace, *_ in self.failures + self.errors:
            errors = re.findall(r'(?m)^  File ".*\n(?: .*\n)*(\S.*)', trace)
            self.note(getattr(test, "test_case", test), "failed", "".join(errors[-1:]))
        for test in self.unexpectedSuccesses:
            self.note(test, "failed")
        for test, reason in self.skipped + [(test, "") for test, _ in self.expectedFailures]:
            whole = getattr(test, "test_case", test)
            partly_ran = whole is not test and whole.id() in self.with_a_passing_subtest
            self.note(whole, "passed" if partly_ran else "skipped", str(reason))
        # Tests did not run if their module, or the set-up of their class, failed.
        broken = [test for test, *_ in self.errors]
        all_ran = all(isinstance(test, unittest.TestCase) and place_of(test)[1] for test in broken)
        self.record.complete = all_ran and not self.shouldStop


def listen(record: Record, suite: Any) -> None:
    """Leave the chosen tests in a suite, and record their results whichever runner runs it."""
    if record.chosen is not None:
        keep_chosen(record, suite)
    run = suite.run

    def recorded(result: Any, *arguments: Any, **options: Any) -> Any:
        fields = {"record": record, "with_a_passing_subtest": set()}
        result.__class__ = type(type(result).__name__, (Recording, type(result)), fields)
        result.failfast = getattr(result, "failfast", False) or record.bails
        try:
            return run(result, *arguments, **options)
        finally:
            result.note_the_rest()

    suite.run = recorded


def probe_django(runner: Any) -> None:
    build_suite, run_tests = runner.build_suite, runner.run_tests
    records: list[Record] = []

    def probed_suite(self: Any, *arguments: Any, **options: Any) -> Any:
        if RECORDS not in os.environ:
            return build_suite(self, *arguments, **options)
        record = Record()
        record.yields = True
        records.append(record)
        # A project's own `run_tests` need not call Django's.
        atexit.register(record.save)
        if record.chosen is not None:
            # A parallel suite is split up before tests can be taken out of it.
            self.parallel = 1
        suite = build_suite(self, *arguments, **options)
        listen(record, suite)
        return suite

    def probed_run(self: Any, *arguments: Any, **options: Any) -> Any:
        earlier = len(records)
        try:
            return run_tests(self, *arguments, **options)
        finally:
            if len(records) > earlier:
                records.pop().close()

    runner.build_suite, runner.run_tests = probed_suite, probed_run


class Runner(unittest.TextTestRunner):
    def run(self, test: Any) -> Any:
        listen(record, test)
        return super().run(test)


if __name__ == "__main__":
    record = Record()
    sys.argv[0] = os.path.basename(sys.executable) + " -m unittest"
    try:
        unittest.main(module=None, testRunner=Runner)
    except SystemExit as stop:
        record.nothing_found = stop.code == 5
        if not (record.nothing_found and record.may_run_nothing()):
            raise
    finally:
        record.close()
