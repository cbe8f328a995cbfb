"""A pytest plugin that records each test's outcome, leaves out those not chosen, and waives ignored ones.

pytest finds it through the entry point beside it. Unlike `-p`, that cannot fail a run whose
PYTHONPATH was replaced.
"""

from __future__ import annotations

import os
import re
import traceback
from collections.abc import Generator
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from harness.suites.runners.probes.python.harness_probe_record import RECORDS, Record
    from harness.suites.runners.probes.python.harness_pytest_trials import Trials
else:
    from harness_probe_record import RECORDS, Record
    from harness_pytest_trials import Trials

IGNORED = "failing, but ignored"


@pytest.hookimpl(hookwrapper=True)
def pytest_load_initial_conftests(early_config: Any) -> Generator[None, Any, None]:
    if RECORDS not in os.environ:
        # An xdist worker, whose results reach the controller, or a pytest that a test started.
        yield
        return
    record = Record()
    record.take_out("PYTEST_PLUGINS", ",", "harness_pytest_probe")
    early_config.add_cleanup(record.close)
    listener = Listener(record, early_config)
    early_config.pluginmanager.register(listener)
    if record.ignored:
        early_config.pluginmanager.register(Waiver(listener))
    if record.chosen is not None:
        early_config.pluginmanager.register(Chooser(record))
    if "HARNESS_SWITCHES" in os.environ:
        early_config.pluginmanager.register(Trials(lambda item: record.id(*listener.locate(item.nodeid))))
    result = yield
    conftest = getattr(result.excinfo[1], "path", None) if result.excinfo else None
    if conftest:
        record.add(str(conftest), "", "failed", str(result.excinfo[1]))
        for file in record.chosen_below(os.path.dirname(conftest)):
            if file.endswith(".py"):
                record.outcomes[file] = "failed"
        record.save()


def pytest_configure(config: Any) -> None:
    # An xdist worker cannot tell which failures count, so it leaves the stopping to the controller.
    if getattr(config, "workerinput", {}).get(IGNORED):
        config.option.maxfail = 0


def path_of(node: Any) -> str:
    return str(getattr(node, "path", None) or node.fspath)


def reason_of(report: Any) -> str:
    """A skip is reported as a file, a line and a message. An expected failure has its own field."""
    if isinstance(report.longrepr, (tuple, list)):
        return re.sub(r"^Skipped(: |$)", "", str(report.longrepr[-1]))
    if not report.failed:
        return str(getattr(report, "wasxfail", ""))
    crash = getattr(report.longrepr, "reprcrash", None)
    # The report of a file that did not load is only text.
    said = crash.message if crash else "".join(re.findall(r"(?m)^E {3}(\w.*)", str(report.longrepr))[-1:])
    return re.sub("^assert ", "AssertionError: assert ", said.partition("\n")[0])


def wide_fixtures(error: BaseException) -> Generator[str, None, None]:
    """The names of the fixtures that outlast one test, and whose teardown the error came out of."""
    for frame, _ in traceback.walk_tb(error.__traceback__):
        fixture = frame.f_locals.get("self") if frame.f_code.co_name == "finish" else None
        if getattr(fixture, "scope", "function") != "function":
            yield getattr(fixture, "argname", "")
    for inner in getattr(error, "exceptions", ()):
        yield from wide_fixtures(inner)


class Chooser:
    def __init__(self, record: Record) -> None:
        self.record = record

    @pytest.hookimpl(hookwrapper=True)
    def pytest_cmdline_main(self, config: Any) -> Generator[None, Any, None]:
        # One chosen file that does not import must not keep the others from running.
        config.option.continue_on_collection_errors = True
        # The workers of xdist would collect every test, as they are not wired.
        if hasattr(config.option, "numprocesses"):
            config.option.numprocesses, config.option.dist, config.option.tx = 0, "no", []
        yield

    # Before pytest 7 this hook takes other arguments, so there every file is imported.
    if hasattr(pytest, "version_tuple"):

        def pytest_ignore_collect(self, collection_path: Any) -> bool | None:
            # pytest 7 finds a package, and so its fixtures, by its __init__.py.
            needed = collection_path.name == "__init__.py" or self.record.chosen_below(str(collection_path))
            # An answer of False would overrule the project's own --ignore.
            return None if needed else True

    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        items[:] = [
            item for item in items if self.record.wants(path_of(item), item.nodeid.partition("::")[2])
        ]


class Listener:
    def __init__(self, record: Record, config: Any) -> None:
        self.record = record
        self.config = config
        self.files: dict[str, str] = {}
        self.loaded_all = True

    def add(self, node: str, outcome: str, reason: str = "") -> None:
        self.record.add(*self.locate(node), outcome, reason)

    def locate(self, node: str) -> tuple[str, str]:
        file, _, name = node.partition("::")
        if getattr(self.config.option, "dist", "") == "loadgroup" and name.rfind("@") > name.rfind("]"):
            name = name.rpartition("@")[0]
        base = getattr(self.config, "rootpath", None) or self.config.rootdir
        return self.files.get(node) or os.path.join(base, file), name

    def pytest_configure(self) -> None:
        if self.record.bails:
            self.config.option.maxfail = 1

    def pytest_itemcollected(self, item: Any) -> None:
        # The node id of a file outside pytest's rootdir does not say where the file is.
        self.files[item.nodeid] = path_of(item)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_collection(self) -> Generator[None, Any, None]:
        result = yield
        if result.excinfo and str(result.excinfo[1]).startswith("file or directory not found"):
            self.record.nothing_found = True

    def pytest_collectreport(self, report: Any) -> None:
        if not report.passed:
            self.add(report.nodeid, report.outcome, reason_of(report))
        self.loaded_all &= not report.failed

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.failed:
            self.add(report.nodeid, "failed", reason_of(report))
        elif report.outcome == "rerun":
            self.record.flaky.append(self.record.id(*self.locate(report.nodeid)))
        elif hasattr(report, "context"):
            # A subtest that passed or was skipped says nothing about the test around it.
            return
        elif report.skipped or hasattr(report, "wasxfail"):
            self.add(report.nodeid, "skipped", reason_of(report))
        elif report.passed and report.when == "call":
            self.add(report.nodeid, "passed")

    def pytest_sessionstart(self) -> None:
        junit = getattr(self.config.option, "xmlpath", None)
        self.record.junit = os.path.realpath(os.path.expandvars(junit)) if junit else None

    def pytest_sessionfinish(self, session: Any, exitstatus: int) -> None:
        # A coverage threshold gives the same exit code as a failing test.
        measures = getattr(self.config.option, "cov_source", None)
        may_stop = session.shouldstop or session.shouldfail or self.config.option.maxfail
        self.record.complete = exitstatus == 1 and self.loaded_all and not (measures or may_stop)
        self.record.nothing_found |= exitstatus == 5
        self.record.save()
        if exitstatus == 5 and self.record.may_run_nothing():
            session.exitstatus = 0


class Waiver:
    """Records an ignored failure, and changes its report before pytest or another plugin counts it."""

    def __init__(self, listener: Listener) -> None:
        self.listener = listener
        self.record = listener.record
        self.shared: set[str] = set()  # the fixtures that tests which count have used

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, item: Any, call: Any) -> Generator[None, Any, None]:
        result = yield
        if not self.record.ignores(*self.listener.locate(item.nodeid)):
            self.shared.update(getattr(item, "fixturenames", ()))
        elif call.when == "teardown" and call.excinfo:
            # pytest lays the failure of a wider fixture at the door of whichever test came last.
            result.get_result().is_shared = not self.shared.isdisjoint(wide_fixtures(call.excinfo.value))

    def waive(self, report: Any) -> bool:
        if getattr(report, "is_shared", False):
            return False
        if not (report.failed and self.record.ignores(*self.listener.locate(report.nodeid))):
            return False
        self.listener.add(report.nodeid, "failed", reason_of(report))
        report.outcome = "skipped"
        return True

    @pytest.hookimpl(hookwrapper=True)
    def pytest_collectreport(self, report: Any) -> Generator[None, Any, None]:
        if self.waive(report):
            cause = str(report.longrepr).strip().rpartition("\n")[2]
            report.longrepr = (report.nodeid, 0, f"{IGNORED}: {cause}")
        yield

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_logreport(self, report: Any) -> Generator[None, Any, None]:
        if self.waive(report):
            report.wasxfail = IGNORED
        yield

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput[IGNORED] = True
