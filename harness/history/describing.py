"""The facts for the rules that a staged commit and a past one have in common."""

from __future__ import annotations

from harness.git import graph
from harness.model import entries
from harness.model.memory import Memory
from harness.model.message import Message
from harness.model.plan import NONE
from harness.rules.commit import DescribedCommit
from harness.store.snapshot import Snapshot

_FIXUP_REACH = 500


def add_settings(commit: DescribedCommit, parent: Snapshot, result: Snapshot) -> None:
    """A commit cannot loosen its own gate: it has its parent's settings, or those of a plan change."""
    change = commit.change
    settings = parent if change.unaccounted(change.changed_files, "files") or change.deleted_files else result
    commit.config, commit.assumed = settings.usable_config(), _feature_of_fixup(commit.message, parent)
    if change.own_passes:
        commit.goals = settings.usable_goals()
    if any(phase.approval for phase in commit.goals.phases.values()):
        commit.approved = Memory(entries.parse(parent.log)).approved


def _feature_of_fixup(message: Message, parent: Snapshot) -> str | None:
    """`git commit --fixup` belongs to the feature of the commit that it names."""
    if (target := message.fixes()) is None:
        return None
    line = graph.first_parents(parent.repo.objects, parent.oid)
    for _, commit in zip(range(_FIXUP_REACH), line, strict=False):
        if commit.subject == target:
            return Message(commit.message).feature() or NONE
    return None
