"""The exam's checks in a tree, and where the success criteria stand by them and by the log.

Each `exam` entry of the log lists the checks by their results, and says in `product` which files they ran on.
"""

from __future__ import annotations

import hashlib
import re
import zlib

from harness.git import trees
from harness.git.objects import Item
from harness.model import paths
from harness.model.entries import Entry
from harness.model.plan import Plan
from harness.model.settings import MET, UNCHECKED, UNMET, Criterion, Goals
from harness.model.text import one_line, shell_word
from harness.rules.progress import Progress
from harness.store.snapshot import Snapshot
from harness.values import Value

PASSED, FAILED, UNSTEADY, IDLE = "passed", "failed", "unsteady", "idle"
MEANINGS = {
    PASSED: "it passes",
    FAILED: "it fails, so its criterion is unmet",
    UNSTEADY: "it both passed and failed, so it does not count",
    IDLE: "it also passes on the tree where the plan began, so it does not count",
}
SUFFIX = ".check"
MOST_ROUNDS = 3
_ONLY_WORDS = (paths.LIST, paths.GOALS, paths.RULES, paths.KNOWLEDGE)


class Check(Value):
    """A shell script, `.harness/exam/NAME.check`, with lines such as `# criterion: TEXT`."""

    path: str
    criteria: list[str]  # each is a criterion's whole text, or starts with its id
    summary: str = ""  # what the product must do, in words that a builder may read

    @classmethod
    def parse(cls, path: str, script: bytes) -> Check:
        def told(key: str) -> list[str]:
            found = re.findall(rf"(?m)^#[^\S\n]*{key}:[^\S\n]*(\S.*)", script.decode("utf-8-sig", "replace"))
            return [one_line(text) for text in found]

        return cls(path, told("criterion"), " ".join(told("summary")))

    @property
    def command(self) -> str:
        """Also the `verify` of the feature that is to make it pass, so a prompt never has its text."""
        return f"sh {shell_word(self.path)}"

    def rests_on(self, criterion: Criterion) -> bool:
        return any(named == criterion.text or named.startswith(criterion.id) for named in self.criteria)


def listed(goals: Goals) -> list[Criterion]:
    """Those of the phases first, as they are examined first."""
    rows: list[tuple[str | None, str | None, list[str]]] = []
    for phase in goals.phases.values():
        epic = goals.epics.of_phase(phase.id)
        rows.append((phase.id, epic.id if epic else None, phase.success_criteria))
    rows += [(None, None, goals.success), *((None, epic.id, epic.success) for epic in goals.epics.values())]
    return [
        Criterion(f"C{zlib.crc32(ascii((phase, epic, text)).encode()):08x}", text, phase, epic)
        for phase, epic, texts in rows
        for text in dict.fromkeys(filter(None, map(one_line, texts)))
    ]


def in_force(checks: list[Check], goals: Goals, plan: Plan) -> list[Check]:
    """A check lapses when its criterion is reworded, and when the owner drops the feature that it became."""
    withdrawn, known = {one.verify for one in plan.features() if one.dropped}, listed(goals)
    return [one for one in checks if one.command not in withdrawn and any(map(one.rests_on, known))]


def files(tree: Snapshot) -> dict[str, Item]:
    """All that is under the folder, by path."""
    found = trees.difference(tree.repo.objects, None, trees.folder_id(tree.item(paths.EXAM)))
    return {f"{paths.EXAM}/{path}": item for path, (_, item) in sorted(found.items()) if item}


def written_checks(tree: Snapshot) -> list[Check]:
    return [Check.parse(path, tree.read(path) or b"") for path in files(tree) if path.endswith(SUFFIX)]


def checks(tree: Snapshot) -> list[Check]:
    """Those that are in force."""
    written = written_checks(tree)
    return written and in_force(written, tree.usable_goals(), tree.last_valid_plan() or Plan({}))


def product(tree: Snapshot) -> str:
    """Names all the files that a check's result can depend on."""
    rows = [row for row in tree.content() if row[0] not in _ONLY_WORDS]
    return hashlib.sha256(ascii(rows).encode()).hexdigest()[:20]


def behind(tree: Snapshot, command: str) -> dict[str, bytes]:
    """For the owner to read: the check that a feature's `verify` runs, and the exam's files that it names."""
    found = {one.path: tree.read(one.path) or b"" for one in written_checks(tree) if one.command == command}
    script = b"".join(found.values()).decode(errors="replace")
    return found | {path: tree.read(path) or b"" for path in files(tree) if path in script}


def last_results(exams: list[Entry], product: str) -> dict[str, str]:
    """By check. A failure stands until the check is run again, but a pass only for the files that it saw."""
    found = {}
    for entry in exams:
        for result in MEANINGS:
            is_stale = result == PASSED and entry.fields.get("product") != product
            found.update(dict.fromkeys(entry.names(result), "" if is_stale else result))
    return found


def criteria(goals: Goals, checks: list[Check], exams: list[Entry], product: str) -> list[Criterion]:
    """`checks` are those in force, `exams` the log's entries, and `product` names today's files."""
    results = last_results(exams, product)
    examined = {id: entry for entry in exams for id in entry.names("examined")}
    found = listed(goals)
    for criterion in found:
        own = [one for one in checks if one.rests_on(criterion)]
        counted = [one for one in own if results.get(one.path) != IDLE]
        criterion.checks = [one.path for one in counted]
        if counted:
            criterion.state, criterion.why = _state(counted, results)
        elif own:
            criterion.why = "its checks also pass on the tree where the plan began, so they show nothing"
        elif entry := examined.get(criterion.id):
            criterion.needs_owner = True
            criterion.why = entry.fields.get("problem") or "the exam left it with no check that counts"
        else:
            criterion.why = "nobody has written a check for it"
    return found


def _state(checks: list[Check], results: dict[str, str]) -> tuple[str, str]:
    if failed := [one for one in checks if results.get(one.path) == FAILED]:
        return UNMET, "; ".join(one.summary or f"{one.path} fails" for one in failed)
    if unsteady := [one for one in checks if results.get(one.path) == UNSTEADY]:
        return UNCHECKED, f"{unsteady[0].path} both passed and failed on the same files"
    if all(results.get(one.path) == PASSED for one in checks):
        return MET, ""
    return UNCHECKED, "it has not been checked on these files: `harness verify` runs its checks"


def is_built(criterion: Criterion, progress: Progress) -> bool:
    """Whether all the features of its phase or its epic pass. Where that has none, all of the plan's must."""
    features = [one for one in progress.plan.features() if not one.dropped]
    if criterion.phase:
        features = progress.members(criterion.phase) or features
    elif epic := progress.goals.epics.get(criterion.epic or ""):
        features = [one for one in features if progress.goals.epics.of(one) is epic] or features
    return bool(features) and all(one.passes for one in features)


def due(criteria: list[Criterion], progress: Progress) -> list[Criterion]:
    """Those that are built and have had no round, or whose last one found a fault, which may hide more."""

    def wants_round(id: str) -> bool:
        answered = (entry for entry in progress.memory.exams if "problem" not in entry.fields)
        rounds = [entry for entry in answered if id in entry.names("examined")]
        return not rounds or (len(rounds) < MOST_ROUNDS and id in rounds[-1].names("findings"))

    return [one for one in criteria if wants_round(one.id) and is_built(one, progress)]
