"""Judge commits that are in history, with no run: one, or all that are not yet behind a checkpoint."""

from __future__ import annotations

import itertools
import zlib
from collections.abc import Callable, Sequence

from harness.errors import HarnessError
from harness.git import graph, trees
from harness.git.repo import Repo
from harness.history import changes, checkpoints, private_files, weakening
from harness.model import entries, log_text, message, paths
from harness.model.entries import Entry
from harness.model.memory import Memory
from harness.model.message import Message
from harness.model.plan import NONE, Plan
from harness.model.settings import Goals
from harness.rules import stages
from harness.rules.codes import Refusal, Violation
from harness.rules.commit import (
    DescribedCommit,
    OpenFinding,
    Private,
    StateChange,
    UncheckedFeature,
    Weakening,
    is_named,
)
from harness.store import cache
from harness.store.snapshot import Snapshot
from harness.values import Value

_FIXUP_REACH = 500


def _checksum(parts: list[str]) -> str:
    return f"{zlib.crc32(chr(0).join(parts).encode(errors='replace')):08x}"


def _key_of(commit: Snapshot, parent: Snapshot, change: StateChange) -> str:
    """Who made the commit, when and under what subject; and what it did to the plan's files.

    A script makes many commits with one subject in one second, and only the second part tells them apart.
    """
    assert commit.commit
    did = [change.invalid.message if change.invalid else "", *change.deleted_files]
    did += list(change.after.items) * change.difference.moved
    did += [repr(change.after.wrapper)] * change.difference.wrapper
    for id in sorted({*change.difference.redefined, *change.difference.flips}):
        old, new = change.before.items.get(id) or {}, change.after.items.get(id) or {}
        did += [repr((id, key, new.get(key))) for key in sorted({*old, *new}) if old.get(key) != new.get(key)]
    old_folder, new_folder = (trees.folder_id(side.item(paths.FOLDER)) for side in (parent, commit))
    inside = trees.difference(commit.repo.objects, old_folder, new_folder, f"{paths.FOLDER}/")
    # Earlier releases made their keys without the list of files to include.
    for path in {**inside, **{path: None for path in change.changed_files if path != paths.INCLUDE}}:
        was, now = (set((side.read(path) or b"").splitlines()) for side in (parent, commit))
        did += [path, repr(sorted(was - now)), repr(sorted(now - was))] * (path != paths.KNOWLEDGE)
    return f"{_checksum([*commit.commit.identity('author'), commit.commit.subject])}-{_checksum(did)}"


def describe(
    change: StateChange, told: Message, parent: Snapshot, result: Snapshot, committed: Sequence[Snapshot]
) -> DescribedCommit:
    """All that the commit itself shows. Private files are sought only if it is new beside the `committed`."""
    # A commit cannot loosen its own gate: it has its parent's settings, or those of a plan change.
    settings = parent if change.unaccounted(change.changed_files, "files") or change.deleted_files else result
    config, goals = settings.usable_config(), settings.usable_goals() if change.own_passes else Goals({})
    has_approvals = any(phase.approval for phase in goals.phases.values())
    return DescribedCommit(
        change,
        config,
        told,
        goals,
        approved=Memory(entries.parse(parent.log)).approved if has_approvals else set(),
        private=private_files.in_tree(result, committed, config) if committed else [],
        assumed=_feature_of_fixup(told, parent),
    )


def _feature_of_fixup(message: Message, parent: Snapshot) -> str | None:
    """`git commit --fixup` belongs to the feature of the commit that it names."""
    if (target := message.fixes()) is None:
        return None
    for commit in itertools.islice(graph.first_parents(parent.repo.objects, parent.oid), _FIXUP_REACH):
        if commit.subject == target:
            return Message(commit.message).feature() or NONE
    return None


class PastCommit:
    """A judged commit. With `assertions`, its tests are compared too.

    A commit that `is_new` cannot have passed the gate of an earlier release.
    """

    def __init__(
        self, snapshot: Snapshot, parents: list[Snapshot], assertions: bool = False, is_new: bool = False
    ) -> None:
        assert snapshot.commit
        self.snapshot = snapshot
        self.commit = snapshot.commit
        self.parents = parents
        self.message = Message(self.commit.message)
        self.violations: list[Violation] = []
        self.private: list[Private] = []  # what it adds that must stay out of Git, if it is new
        self.entries: list[Entry] = []
        self.settles: frozenset[str] = frozenset()  # the names of the commits whose findings it settles
        self.unchecked: list[str] = []  # features that it passed or reworded outside the gate
        self.weakened: list[str] = []  # features whose assertions it changed, allowed or not
        self.feature: str | None = None  # `none` for a chore, and None where it does not say
        self.key = ""  # set where it leaves something to settle
        self.ungated = False
        self.restores = False  # a `git revert` or `harness revert`
        self.undone: PastCommit | None = None  # by a `git revert`
        managed = any(parent.initialised for parent in parents) or self._brings_config_back()
        self.adopts = snapshot.initialised and not managed  # the `init` commit
        if managed:
            self._judge(assertions, is_new)
        elif not self.adopts and (change := self._change_of_list()):
            self.violations = stages.on_list(change)
            self._name_if_open(change)

    @classmethod
    def of(cls, repo: Repo, oid: str, is_new: bool = False) -> PastCommit:
        snapshot = Snapshot.of(repo, oid)
        return cls(snapshot, snapshot.parents(), is_new=is_new)

    def _judge(self, assertions: bool, is_new: bool) -> None:
        snapshot, parent, change = self.snapshot, self.parents[0], self._change()
        if not change.gated and len(self.parents) == 1 and not self.undone:
            change = change.replace(entries=change.entries + self._own_entry_from_before())
        self.entries = change.entries
        if not self.undone:
            self.settles = frozenset(key for entry in change.gated for key in entry.names("settles"))
        self.restores |= any(entry.kind == "revert" for entry in change.gated)
        committed = self.parents if is_new and not self.restores else []
        commit = describe(change, self.message, parent, snapshot, committed).replace(
            adds_no_work=self.restores or (not change.gated and snapshot.same_but_log(parent))
        )
        self.ungated, self.private = commit.ungated, commit.private
        if not (self.ungated or is_new) and paths.INCLUDE in change.changed_files:
            # Earlier releases let any commit change it.
            change.changed_files.remove(paths.INCLUDE)
        compares = assertions and self._may_have_weakened()
        weaker = weakening.of_past(snapshot, self.parents, change.own_passes) if compares else Weakening()
        judgement = stages.in_history(commit, weaker, self.ungated and checkpoints.is_sealed(snapshot))
        self.violations = judgement.violations
        self.weakened = sorted({owner for owner, _ in weaker.assertions})
        self.feature = judgement.feature if judgement.named else None
        self.unchecked = change.unchecked()
        self._name_if_open(change)

    def _name_if_open(self, change: StateChange) -> None:
        if self.unchecked or any(violation.lasting for violation in self.violations):
            self.key = _key_of(self.snapshot, self.parents[0] if self.parents else self.snapshot, change)

    @property
    def passed_gate(self) -> bool:
        """Whether its entry says that it was green, as it was when it was first made."""
        return any(e.kind in entries.JUDGED and e.fields.get("result") == entries.GREEN for e in self.entries)

    @property
    def undoes_plan(self) -> bool:
        undone = self.undone
        return undone is not None and (undone.adopts or any(entry.kind == "plan" for entry in undone.entries))

    def without_logs(self) -> PastCommit:
        """For a long list of commits, which would otherwise hold every version of the log."""
        light = [
            Snapshot(one.repo, one.tree, one.commit, one.list_path) for one in (self.snapshot, *self.parents)
        ]
        self.snapshot, *self.parents = light
        self.undone = self.undone and self.undone.without_logs()
        return self

    def _brings_config_back(self) -> bool:
        """Where the parent had lost its config, only a new `init` entry starts afresh."""
        if not (self.snapshot.initialised and self.parents and entries.MARK in self.parents[0].log):
            return False
        added = entries.parse(log_text.surplus(self.snapshot.log, self.parents[0].log))
        return not any(entry.kind == "init" for entry in added)

    def _change_of_list(self) -> StateChange | None:
        """Before `init` there is no gate, and only the rules on the list apply."""
        path, listed = self.snapshot.list_path, self.snapshot.blob_id(self.snapshot.list_path)
        if self.parents and all(parent.blob_id(path) == listed for parent in self.parents[:2]):
            return None
        if any(parent.last_valid_plan() for parent in self.parents):
            return self._change()
        found = self.snapshot.plan_or_error()
        return StateChange.of_list(Plan({}), found) if listed and isinstance(found, HarnessError) else None

    def _may_have_weakened(self) -> bool:
        """An amend with hooks off keeps the entry of the tree that the gate saw, but is no longer green."""
        return not self.restores and (
            self.ungated or (self.passed_gate and not checkpoints.is_sealed(self.snapshot))
        )

    def _change(self) -> StateChange:
        if len(self.parents) > 1:
            change = changes.merge_of(self.parents, self.snapshot).change(self.snapshot)
        else:
            change = changes.plain(self.parents[0], self.snapshot)
            change = self._as_inverse(change) or change
        path = self.snapshot.list_path
        if any(parent.blob_id(path) == self.snapshot.blob_id(path) for parent in self.parents):
            return change.replace(invalid=None)  # the finding belongs to the commit that broke the list
        return change

    def _as_inverse(self, change: StateChange) -> StateChange | None:
        own = [entry for entry in change.entries if entry.kind == "git-revert"]
        named = own[-1].fields.get("reverts") if own else self.message.reverted()
        merge = changes.inverse(self.parents[0], self.snapshot, named)
        if merge is None and not change.gated and (title := self.message.reverted_title()):
            merge = changes.inverse_by_title(self.parents[0], self.snapshot, title)
        if merge is None:
            return None
        undone = PastCommit(merge.base, merge.base.parents())
        # Undoing what settled a finding brings the fault back.
        if undone.settles:
            return None
        self.undone, self.restores = undone, True
        self.settles = frozenset([undone.commit.oid] if undone.key else [])
        return merge.change(self.snapshot).replace(lost_line=None, deleted_files=[], entries=own)

    def _own_entry_from_before(self) -> list[Entry]:
        """A cherry-pick brings the entries before its own along, so a later pick may add none."""
        if not (self.message.values(message.FEATURE) or self.message.values(message.PLAN_CHANGE)):
            return []
        subject = entries.new("", None, self.message.subject).subject
        if subject.encode() not in self.snapshot.log:
            return []
        known = [entry for entry in entries.parse(self.snapshot.log) if entry.subject == subject]
        # An entry that a commit of this branch already stands for cannot vouch for a second one.
        line = checkpoints.main_line(self.parents[0])
        if any(earlier.commit and earlier.commit.subject == self.commit.subject for earlier in line):
            return []
        return known[-1:]


def between(older: Snapshot, tip: Snapshot) -> list[PastCommit]:
    """The commits that `tip` has and `older` has not, oldest first, judged as the work of a session."""
    rows = graph.listed(tip.repo, tip.oid, f"^{older.oid}")
    return [PastCommit.of(tip.repo, oid, is_new=True).without_logs() for oid, _ in reversed(rows)]


class SinceCheckpoint(Value):
    """Plain data, so that it can be cached for a commit and extended for that commit's children."""

    checkpoint: str | None = None  # the last green commit on the first-parent line
    adoption: str | None = None  # the `init` commit, where there is no checkpoint
    baselines: list[str] = []  # the last commits whose tests are known not to be weakened
    ungated: list[str] = []
    findings: list[OpenFinding] = []
    unchecked: list[UncheckedFeature] = []
    length: int = 0

    @property
    def trusted(self) -> str | None:
        """The commit to return to."""
        return self.checkpoint or self.adoption

    def keys(self) -> list[str]:
        """The names of the commits that have left something to settle."""
        return list(dict.fromkeys([one.key for one in self.findings] + [one.key for one in self.unchecked]))

    def unchecked_ids(self) -> list[str]:
        return list(dict.fromkeys(one.feature for one in self.unchecked))

    def violations(self) -> list[Violation]:
        return stages.unsettled(self.findings)

    def require_settled(self) -> None:
        if self.findings:
            raise Refusal(self.violations())

    def _settle(self, is_settled: Callable[[OpenFinding | UncheckedFeature], bool]) -> None:
        self.findings = [one for one in self.findings if not is_settled(one)]
        self.unchecked = [one for one in self.unchecked if not is_settled(one)]

    def _add(self, past: PastCommit) -> None:
        oid, kinds = past.commit.oid, {entry.kind for entry in past.entries}
        self.length += 1
        if past.adopts:
            self.adoption, self.baselines, self.findings, self.unchecked = oid, [oid], [], []
            return
        self._settle(lambda one: is_named(one.commit, one.key, past.settles))
        vouched = {id for entry in past.entries for id in entry.names("passes") + entry.names("reopens")}
        self.unchecked = [one for one in self.unchecked if one.feature not in vouched]
        self.unchecked += [UncheckedFeature(oid, past.key, id) for id in past.unchecked]
        self.findings += [
            OpenFinding(oid, past.key, v.code, v.message, v.features, v.files)
            for v in past.violations
            if v.lasting
        ]
        if "revert" in kinds:
            self.ungated = []
        if past.ungated or "undo" in kinds:
            self.ungated.append(oid)
        elif past.restores and not self.ungated:
            self.baselines = [oid]

    def _extend(self, tip: Snapshot, beyond: list[str]) -> None:
        """Add the commits that `tip` has and `beyond` have not, but for those behind a green one."""
        covered, unsealed = set[str](), []
        for oid, parents in graph.listed(tip.repo, tip.oid, *(f"^{oid}" for oid in beyond)):
            if oid in covered:
                covered.update(parents)
            elif checkpoints.is_green(snapshot := Snapshot.of(tip.repo, oid)):
                self._trust(snapshot)
                covered.update(parents)
            else:
                unsealed.append(oid)
        for oid in reversed(unsealed):
            self._add(PastCommit.of(tip.repo, oid))

    def _trust(self, green: Snapshot) -> None:
        """A checkpoint on a merged branch has settled all that came before it."""
        self.baselines.append(green.oid)
        self._settle(lambda one: graph.is_ancestor(green.repo.objects, one.commit, green.oid))


def since_checkpoint(tip: Snapshot, *merged: Snapshot) -> SinceCheckpoint:
    since, beyond = _known_start(tip)
    if beyond != [tip.oid] and tip.oid:
        since._extend(tip, beyond)
        cache.save(tip.repo, "since-checkpoint", tip.oid, since.as_json())
    for position, other in enumerate(merged):
        since._extend(other, [side.oid for side in (tip, *merged[:position])])
    return since


def _known_start(tip: Snapshot) -> tuple[SinceCheckpoint, list[str]]:
    """What is known for the nearest commit on the first-parent line, and the commits that it covers."""
    for snapshot in checkpoints.main_line(tip):
        if checkpoints.is_green(snapshot):
            return SinceCheckpoint(snapshot.oid, baselines=[snapshot.oid]), [snapshot.oid]
        if known := cache.load(tip.repo, "since-checkpoint", snapshot.oid):
            known["findings"] = [OpenFinding(**row) for row in known["findings"]]
            known["unchecked"] = [UncheckedFeature(**row) for row in known["unchecked"]]
            return SinceCheckpoint(**known), [snapshot.oid]
        parents = snapshot.parents()
        is_first = snapshot.initialised and not any(parent.initialised for parent in parents)
        if is_first and PastCommit(snapshot, parents).adopts:
            return SinceCheckpoint(), [parent.oid for parent in parents]
    return SinceCheckpoint(), []
