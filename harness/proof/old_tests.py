"""Run tests as they were before a change, on the code as it is after it, in any language."""

from __future__ import annotations

import re

from harness.git import trees
from harness.git.objects import Item
from harness.git.trees import Tree
from harness.model.settings import Config
from harness.model.suite_run import FAILED, PASSED, SuiteRun, file_of, merge_into
from harness.model.tests import C_HEADERS, C_SOURCES, is_test_material
from harness.model.text import one_line
from harness.proof import source
from harness.suites import checkout
from harness.suites.request import SuiteRequest
from harness.values import Value

# How Python and JavaScript say that a name, or a parameter, is no longer there. Compilers fail the build.
_LACKS_A_NAME = re.compile(
    r"\b(ImportError|ModuleNotFoundError|AttributeError|NameError|ReferenceError)\b"
    r"|is not a (function|constructor)|Cannot find module|does not provide an export"
    r"|unexpected keyword argument|positional arguments?\b"
)


class Failure(Value):
    why: str
    by_behaviour: bool  # the test reached the code and disliked what it did; no name was missing


def heard(run: SuiteRun) -> dict[str, str]:
    """The outcome of each test that gave one. A command with nothing but an exit code stands for a test."""
    found: dict[str, str] = {}
    for command, result in run.results.items():
        if result.outcomes is None:
            found[command] = PASSED if result.succeeded else FAILED
        else:
            merge_into(
                found, {test: how for test, how in result.outcomes.items() if test not in result.missing}
            )
    return found


def why_failed(run: SuiteRun, test: str) -> str:
    """In the runner's words, of the test or else of its file."""
    if failed := run.results.get(test):
        said = [line for line in failed.excerpt if re.search("(?i)error|fail", line)] or failed.excerpt[-1:]
        return ": ".join([failed.problem, *(one_line(line.removeprefix("| ")) for line in said[:1])])
    reasons = {name: why for result in run.results.values() for name, why in result.failure_reasons.items()}
    return reasons.get(test) or reasons.get(file_of(test), "")


def failures(
    before: Tree, after: Tree, config: Config, tests: list[str], head: str | None
) -> dict[str, Failure]:
    """Those of the `tests`, which passed at `before`, whose old version fails on the code of `after`."""
    chosen = tests if set(config.commands).isdisjoint(tests) else None
    request = SuiteRequest(config, config.commands, tests=chosen, retries=1)
    return failures_in(
        checkout.run(after.repo, with_old_tests(before, after).tree or "", head, request), tests
    )


def failures_in(run: SuiteRun, tests: list[str]) -> dict[str, Failure]:
    outcomes, found = heard(run), {}
    for test in (test for test in tests if outcomes.get(test, FAILED) == FAILED):
        why = why_failed(run, test)
        if test in outcomes:
            # An exit code cannot tell a test that failed from one that did not build.
            is_by_behaviour = test not in run.results and not _LACKS_A_NAME.search(why)
            found[test] = Failure(why or "it fails", is_by_behaviour)
        else:
            found[test] = Failure(why or "it no longer builds or loads", by_behaviour=False)
    return found


def with_old_tests(before: Tree, after: Tree) -> Tree:
    """New tests go, as they may clash with the old ones. A build of C names its files, so those stay."""
    objects = after.repo.objects
    old: dict[str, Item | None] = {}
    inline = {}
    for path, (was, now) in trees.difference(objects, before.tree, after.tree).items():
        if is_test_material(path) and (was or not path.endswith(C_SOURCES + C_HEADERS)):
            old[path] = was
        elif was and now and path.endswith(".rs"):
            code = source.without_inline_tests(path, objects.blob(now[1]))
            inline[path] = source.with_inline_tests(path, code, objects.blob(was[1]))
    return after.edited(old).with_files(inline)
