"""The suites of a project, as its files show them."""

from __future__ import annotations

from harness.runners import stacks

TYPE_CHECKING = False
if TYPE_CHECKING:
    from harness.model.plan import Data


def suites(root: str, only_with_tests: bool = False) -> list[Data]:
    command = stacks.detect_test(root) if not only_with_tests or stacks.may_have_tests(root) else None
    return [{"name": "test", "run": command}] if command else []


def settings(found: list[Data]) -> Data:
    """The keys of the config that name these suites."""
    return {"test": found[0]["run"]} if found else {}
