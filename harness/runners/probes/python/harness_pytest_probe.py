"""A pytest plugin that records each test's outcome, and leaves out the tests that are not chosen.

pytest finds it through the entry point beside it. Unlike `-p`, that cannot fail a run whose
PYTHONPATH was replaced.
"""

from __future__ import annotations

import os
from collections.abc import Generator
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from harness.runners.probes.python.harness_probe_record import RECORDS, Record
else:
    from harness_probe_record import RECORDS, Record


@pytest.hookimpl(hookwrapper=True)
def pytest_load_initial_conftests(early_config: Any) -> Generator[None, Any, None]:
    if RECORDS not in os.environ:
        # An xdist worker, whose results reach the controller, or a pytest that a test started.
        yield
        return
    record = Record()
    record.take_out("PYTEST_PLUGINS", ",", "harness_pytest_probe")
    early_config.add_cleanup(record.close)
    early_config.pluginmanager.register(Listener(record, early_config))
    if record.chosen is not None:
        early_config.pluginmanager.register(Chooser(record))
    result = yield
    conftest = getattr(result.excinfo[1], "path", None) if result.excinfo else None
    if conftest:
        record.add(str(conftest), "", "failed")
        for file in record.chosen_below(os.path.dirname(conftest)):
            if file.endswith(".py"):
                record.outcomes[file] = "failed"
        record.save()


def path_of(node: Any) -> str:
    return str(getattr(node, "path", None) or node.fspath)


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

    def pytest_sessionfinish(self, session: Any, exitstatus: int) -> None:
        # The chosen tests may belong to the next runner of the command.
        if exitstatus == 5:
            session.exitstatus = 0


class Listener:
    def __init__(self, record: Record, config: Any) -> None:
        self.record = record
        self.config = config
        self.files: dict[str, str] = {}

    def add(self, node: str, outcome: str) -> None:
        file, _, name = node.partition("::")
        if getattr(self.config.option, "dist", "") == "loadgroup" and name.rfind("@") > name.rfind("]"):
            name = name.rpartition("@")[0]
        base = getattr(self.config, "rootpath", None) or self.config.rootdir
        self.record.add(self.files.get(node) or os.path.join(base, file), name, outcome)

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
            self.add(report.nodeid, report.outcome)

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.failed:
            self.add(report.nodeid, "failed")
        elif hasattr(report, "context"):
            # A subtest that passed or was skipped says nothing about the test around it.
            return
        elif report.skipped or hasattr(report, "wasxfail"):
            self.add(report.nodeid, "skipped")
        elif report.passed and report.when == "call":
            self.add(report.nodeid, "passed")

    def pytest_sessionstart(self) -> None:
        junit = getattr(self.config.option, "xmlpath", None)
        self.record.junit = os.path.realpath(os.path.expandvars(junit)) if junit else None

    def pytest_sessionfinish(self, exitstatus: int) -> None:
        self.record.nothing_found |= exitstatus == 5
        self.record.save()
