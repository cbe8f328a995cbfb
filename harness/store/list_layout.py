"""Under `pull_requests`, keep the list's text such that a host can merge it line by line."""

from __future__ import annotations

import zlib

from harness.errors import HarnessError
from harness.model import paths, plan_text
from harness.model.plan import Plan
from harness.model.plan_text import Layout
from harness.model.text import shell_word
from harness.store import snapshot
from harness.store.snapshot import Snapshot


def _layout(tree: Snapshot, plan: Plan) -> Layout:
    return plan_text.Layout(tree.read(paths.LIST) or b"", plan)


def as_least_edit(parent: Snapshot, tree: Snapshot) -> Snapshot:
    """A script that flips a feature often lays the whole list out anew, which would conflict everywhere."""
    if parent.blob_id(paths.LIST) == tree.blob_id(paths.LIST):
        return tree
    old, new = parent.plan_or_error(), tree.plan_or_error()
    if isinstance(old, HarnessError) or isinstance(new, HarnessError):
        return tree
    if list(old.items) != list(new.items) or old.items == new.items or old.wrapper != new.wrapper:
        return tree
    return tree.with_files({paths.LIST: plan_text.rewrite(parent.read(paths.LIST) or b"", new)})


def for_plan_change(head: Snapshot, tree: Snapshot) -> Snapshot:
    """The list is laid out anew only where that cannot conflict: on the default branch, or as the setting
    comes in. A branch that adds a feature at the end may also give it back the room that it has lost.
    """
    old, new, text = head.plan_or_error(), tree.plan, tree.read(paths.LIST) or b""
    on_default = snapshot.is_on_default(head.repo)
    if isinstance(old, Plan) and old.items != new.items and old.wrapper == new.wrapper:
        adds = new.items.keys() - old.items.keys()
        slot = _free_slot(head, old) if adds and not on_default else 0
        text = head.read(paths.LIST) or b""
        if adds and old.items and not _layout(head, old).is_cramped:
            text = plan_text.with_room(text)
        text = plan_text.rewrite(text, new, slot)
    if on_default or not head.usable_config().pull_requests:
        text = plan_text.with_room(text)
    return tree.with_files({paths.LIST: text})


def _free_slot(head: Snapshot, plan: Plan) -> int:
    """A place for this branch's features that no other known branch has taken. The first is the default's."""
    repo, own = head.repo, head.repo.branch() or head.oid
    name = snapshot.default_branch(repo)
    ids = [repo.objects.resolve(f"refs/{place}/{name}") for place in ("remotes/origin", "heads")]
    shared = [found for oid in ids if oid and (found := Snapshot.of(repo, oid).last_valid_plan())]
    if shared and plan.items and not any(next(reversed(plan.items)) in one.items for one in shared):
        return 0  # right after the feature that this branch has added already
    others = {other.blob_id(paths.LIST): other for other in head.unmerged().values()}
    taken: set[int] = set()
    for other in others.values():
        if isinstance(theirs := other.plan_or_error(), Plan) and other.initialised:
            if added := [id for id in theirs.items if id not in plan.items]:
                taken.update(map(_layout(other, theirs).slot_of, added))
    start = zlib.crc32(own.encode(errors="replace"))
    slots = [1 + (start + step) % (plan_text.ROOM - 1) for step in range(plan_text.ROOM - 1)]
    return next((slot for slot in slots if slot not in taken), slots[0])


def warning(parent: Snapshot, tree: Snapshot) -> str:
    """A line for the summary of a branch's commit whose change to the list a host may be unable to merge."""
    if parent.blob_id(paths.LIST) == tree.blob_id(paths.LIST) or snapshot.is_on_default(tree.repo):
        return ""
    old, new = parent.plan_or_error(), tree.plan_or_error()
    if not (isinstance(old, Plan) and isinstance(new, Plan) and new.items):
        return ""
    had_room = _layout(parent, old).room >= plan_text.ROOM
    if not (_layout(tree, new).is_cramped or (not had_room and new.items.keys() - old.items.keys())):
        return ""
    default = shell_word(f"origin/{snapshot.default_branch(tree.repo) or 'main'}")
    mend = f"`git merge {default}` mends it (or `git rebase`, if the host rebases)"
    return f"\n  as {paths.LIST} is laid out, the host may report a conflict; {mend}"
