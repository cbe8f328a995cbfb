"""The exam as a tree holds it: the checks, the files that they need, and the product that they examine."""

from __future__ import annotations

import hashlib

from harness.git import trees
from harness.git.objects import Item
from harness.model import paths
from harness.model.plan import Plan
from harness.rules import exam
from harness.rules.exam import Check
from harness.store.snapshot import Snapshot

_ONLY_WORDS = (paths.LIST, paths.GOALS, paths.RULES, paths.KNOWLEDGE)


def files(tree: Snapshot) -> dict[str, Item]:
    """All that is under the folder, by path."""
    found = trees.difference(tree.repo.objects, None, trees.folder_id(tree.item(paths.EXAM)))
    return {f"{paths.EXAM}/{path}": item for path, (_, item) in sorted(found.items()) if item}


def written_checks(tree: Snapshot) -> list[Check]:
    return [Check.parse(path, tree.read(path) or b"") for path in files(tree) if path.endswith(exam.SUFFIX)]


def checks(tree: Snapshot) -> list[Check]:
    """Those that are in force."""
    written = written_checks(tree)
    return written and exam.in_force(written, tree.usable_goals(), tree.last_valid_plan() or Plan({}))


def product(tree: Snapshot) -> str:
    """Names all the files that a check's result can depend on."""
    rows = [row for row in tree.content() if row[0] not in _ONLY_WORDS]
    return hashlib.sha256(ascii(rows).encode()).hexdigest()[:20]


def behind(tree: Snapshot, command: str) -> dict[str, bytes]:
    """For the owner to read: the check that a feature's `verify` runs, and the exam's files that it names."""
    found = {one.path: tree.read(one.path) or b"" for one in written_checks(tree) if one.command == command}
    script = b"".join(found.values()).decode(errors="replace")
    return found | {path: tree.read(path) or b"" for path in files(tree) if path in script}
