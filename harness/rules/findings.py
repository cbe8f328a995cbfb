"""What commits outside the gate have left open, and the rule that nothing is built on it."""

from __future__ import annotations

from harness.model.text import one_line
from harness.rules import codes
from harness.rules.violation import Violation
from harness.values import Value


class OpenFinding(Value):
    """A rule on the list, config or evidence that an earlier commit broke, and nothing has settled."""

    commit: str
    key: str
    code: str
    message: str
    features: list[str]
    files: list[str]


class UncheckedFeature(Value):
    """A feature that an earlier commit passed or reworded outside the gate."""

    commit: str
    key: str
    feature: str


def unsettled(findings: list[OpenFinding]) -> list[Violation]:
    """Nothing is committed, and nothing is green, on top of an open finding."""
    if not findings:
        return []
    first = findings[0]
    more = f" (and {len(findings) - 1} more: `harness audit`)" if len(findings) > 1 else ""
    features = dict.fromkeys(id for finding in findings for id in finding.features)
    problem = one_line(first.message, 300) + more
    return [codes.UNSETTLED.broken(features, commit=first.commit[:10], broken=first.code, problem=problem)]


def is_named(commit: str, key: str, names: frozenset[str]) -> bool:
    """An exact `git revert` names the commit's id. Older entries have only the first part of its key."""
    return not names.isdisjoint((commit, key, key.partition("-")[0]))
