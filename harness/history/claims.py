"""What a range of commits newly claims of each passing feature, and which commits made the claim."""

from __future__ import annotations

from collections.abc import Iterable

from harness.git import trees
from harness.history.past_commit import PastCommit
from harness.model import paths, record
from harness.model.plan import reworded
from harness.rules.ownership import WAIVE
from harness.store.snapshot import Snapshot
from harness.values import Value


class Claim(Value):
    """How a feature came to pass with the evidence that it has."""

    feature: str
    before: list[Snapshot]  # the trees that are trusted, and do not have the claim
    commits: list[str] = []  # those that work on the feature or pass it, oldest first
    origin: str | None = None  # the newest commit that makes the claim
    is_blurred: bool = False  # its work cannot be told from other work
    may_be_claimed: bool = False
    changed_tests: set[str] = set()  # the owners whose tests a `Test-Change:` has altered

    @property
    def passed_before(self) -> bool:
        plans = (tree.last_valid_plan() for tree in self.before)
        return any(plan.is_passing(self.feature) for plan in plans if plan)


def _agree(one: Snapshot, other: Snapshot, id: str) -> bool:
    """Whether both trees say that the same feature passes, and in the same way."""
    plans = [side.last_valid_plan() for side in (one, other)]
    if not (plans[0] and plans[1] and plans[0].is_passing(id) and plans[1].is_passing(id)):
        return False
    lines = [side.record.get(id, record.NOTHING) for side in (one, other)]
    said = [(record.has_checks(held), record.of_kind(held, record.PROOF)) for held in lines]
    return said[0] == said[1] and not reworded(plans[0].items[id], plans[1].items[id])


def blurs(past: PastCommit, id: str) -> bool:
    """Whether the commit holds more than the feature's own work, as a squash or a revert may."""
    is_mixed = any(entry.kind == "chore" or id in entry.excused() for entry in past.entries)
    if past.feature == id and not past.restores and not (is_mixed and len(past.entries) > 1):
        return False
    changed = trees.difference(past.snapshot.repo.objects, past.parents[0].tree, past.snapshot.tree)
    return any(
        not (path in (paths.LIST, paths.LOG) or path.startswith(f"{paths.FOLDER}/")) for path in changed
    )


def newly_made(tip: Snapshot, trusted: list[Snapshot], history: Iterable[PastCommit]) -> list[Claim]:
    """Those of the `tip` that no `trusted` tree has. `history` has the commits between, newest first."""
    plan, changed_tests = tip.last_valid_plan(), set[str]()
    claims = {
        id: Claim(id, trusted, changed_tests=changed_tests)
        for id in (plan.passing() if plan else [])
        if not any(_agree(one, tip, id) for one in trusted)
    }
    for past in history if claims else ():
        changed_tests.update(*(entry.excused() for entry in past.entries))
        worked = {entry.feature for entry in past.entries if entry.kind == "commit"}
        worked.update([past.feature, *past.unchecked], *(entry.names("passes") for entry in past.entries))
        touched = worked.union(*(entry.names("evidence") for entry in past.entries))
        for id in claims.keys() & touched if past.parents else ():
            claim = claims[id]
            if id in worked and len(past.parents) == 1:
                claim.commits.insert(0, past.commit.oid)
                claim.is_blurred |= blurs(past, id)
            claim.may_be_claimed |= past.restores or any(
                entry.kind == "challenge" or entry.fields.get("action") == WAIVE for entry in past.entries
            )
            if not claim.origin and _agree(past.snapshot, tip, id):
                if not any(_agree(parent, tip, id) for parent in past.parents):
                    claim.origin = past.commit.oid
    return list(claims.values())
