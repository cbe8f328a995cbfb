"""The commits that a revert would give up, and the parts of them that outlive it."""

from __future__ import annotations

from collections.abc import Callable

from harness.errors import HarnessError
from harness.history import checkpoints
from harness.history.past_commit import PastCommit
from harness.model import entries, paths
from harness.model.entries import Entry
from harness.model.plan import Plan, reworded
from harness.model.text import one_line
from harness.store.snapshot import Snapshot


def holds_work(past: PastCommit) -> bool:
    own = [entry.kind for entry in past.entries if entry.kind not in entries.LOG_ONLY]
    return past.ungated or any(kind not in ("plan", "reopen") for kind in own)


def require_own_red_work(commits: list[PastCommit], target: Snapshot) -> None:
    """Without `--to`, a revert gives up nothing that someone else made, or that was good once."""
    me = target.repo.text("var", "GIT_AUTHOR_IDENT").partition("<")[2].partition(">")[0].lower()
    for past in filter(holds_work, commits):
        name, address, _ = past.commit.identity("author")
        if past.passed_gate and (checkpoints.seals(past.snapshot) or not past.ungated):
            why = "passed the gate before a rebase, squash or merge"
        elif address.lower() != me:
            why = f"is by {one_line(name, 60)}"
        else:
            continue
        raise HarnessError(
            "would-abandon",
            f"the revert would abandon {past.commit.oid[:7]} ({one_line(past.commit.subject, 60)}), which"
            f" {why}",
            "`harness verify` makes HEAD a checkpoint if it passes; to go back anyway, `harness revert --to"
            f" {target.oid[:10]}`",
        )


def with_plan_changes(
    target: Snapshot, commits: list[PastCommit], takes_back: Callable[[Entry], bool]
) -> Snapshot:
    """The target's tree with the recorded plan changes and reopenings that came after it."""
    undone = {entry.fields.get("reverts") for past in commits for entry in past.entries}
    tree, plan = target, target.plan
    for past in commits:
        source = past.snapshot.last_valid_plan()
        if source is None or past.commit.oid in undone:
            continue
        for entry in past.entries:
            if entry.kind in ("plan", "reopen") and not takes_back(entry):
                plan = _replay(plan, entry, source)
                names = [path for path in entry.names("files") if path != paths.LIST]
                tree = tree.edited({path: item for path in names if (item := past.snapshot.item(path))})
    return tree.with_plan(plan)


def _replay(plan: Plan, entry: Entry, source: Plan) -> Plan:
    changed = {
        id: {**data, "passes": not reworded(plan.items.get(id), data) and plan[id].passes}
        for id in entry.names("changes")
        if (data := source.items.get(id))
    }
    plan = plan.with_items(changed)
    plan = plan.with_passes([id for id in entry.names("reopens") if id in plan.items], False)
    if paths.LIST in entry.names("files"):
        plan = Plan(
            {**{id: plan.items[id] for id in source.items if id in plan.items}, **plan.items}, source.wrapper
        )
    return plan
