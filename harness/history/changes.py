"""Work out what a commit did, in the form that the rules take."""

from __future__ import annotations

import re

from harness.errors import HarnessError
from harness.git import graph, trees
from harness.git.objects import FOLDER, Item
from harness.git.repo import Repo
from harness.model import entries, log_text, paths, plan_text
from harness.model.plan import Difference, Plan, reworded
from harness.model.record import NOTHING, Record
from harness.rules.commit import StateChange
from harness.store import evidence, exam, settings
from harness.store.snapshot import Snapshot

_NAMESAKES = 10


def _plan(snapshot: Snapshot) -> Plan:
    return snapshot.last_valid_plan() or Plan({})


def _pinned_changes(before: Snapshot, after: Snapshot) -> list[str]:
    return [path for path in _plan(before).pinned() if before.item(path) != after.item(path)]


def _exam_changes(before: Snapshot, after: Snapshot) -> list[str]:
    """Earlier releases knew no exam, so a folder of that name is protected only once it holds a check."""
    old, new = (trees.folder_id(side.item(paths.EXAM)) for side in (before, after))
    changed = list(trees.difference(after.repo.objects, old, new, f"{paths.EXAM}/"))
    checks = (check for side in (before, after) for check in exam.written_checks(side))
    return changed if changed and any(check.criteria for check in checks) else []


def _differs(path: str, before: Snapshot, after: Snapshot) -> bool:
    """In more than a formatter changes. YAML must keep its values, and the words of its comments."""
    if before.blob_id(path) == after.blob_id(path):
        return False

    def meaning(side: Snapshot) -> object:
        text = side.read(path) or b""
        if not path.endswith(".yaml"):
            return text.split()
        comments = b" ".join(re.findall(rb"(?<!\S)#(.*)", text))
        return repr(settings.load(side.repo, path, side.blob_id(path))), re.findall(rb"[^\s'\"]+", comments)

    try:
        return not before.blob_id(path) or meaning(before) != meaning(after)
    except HarnessError:
        return True


def _changed_evidence(before: Snapshot, after: Snapshot) -> list[str]:
    return list(evidence.difference(after.repo.objects, before.evidence_tree, after.evidence_tree))


def _differing_entry_files(one: Snapshot, other: Snapshot) -> list[str]:
    return sorted({path for path, _ in one.entry_files.items() ^ other.entry_files.items()})


def _logs_to_compare(parent: Snapshot, result: Snapshot) -> tuple[bytes, bytes]:
    """Without the start that they are known to share."""
    old, new = parent.log_start, result.log_start
    if old and new and len(old) <= len(new) and not (parent.entry_files or result.entry_files):
        return b"", bytes(new[len(old) :])
    return (parent.log, result.log) if parent.log_id != result.log_id else (b"", b"")


def plain(parent: Snapshot, result: Snapshot) -> StateChange:
    change = StateChange.of_list(_plan(parent), result.plan_or_error())
    if not (parent.initialised or result.initialised):
        return change
    changed = [path for path in paths.PROTECTED if result.blob_id(path) and _differs(path, parent, result)]
    changed += [paths.INCLUDE] * (result.blob_id(paths.INCLUDE) != parent.blob_id(paths.INCLUDE))
    old_log, new_log = _logs_to_compare(parent, result)
    return change.replace(
        changed_files=changed + _pinned_changes(parent, result) + _exam_changes(parent, result),
        deleted_files=[path for path in paths.REQUIRED if parent.blob_id(path) and not result.blob_id(path)],
        changed_evidence=_changed_evidence(parent, result),
        edits_entry_files=any(path in parent.entry_files for path in _differing_entry_files(parent, result)),
        entries=entries.parse(log_text.surplus(new_log, old_log)),
        lost_line=log_text.first_lost(old_log, new_log),
        restore_from=parent.oid[:10] or "HEAD",
    )


class Merge:
    """Two sides and where they parted. `git revert` is one too: the reverted commit is the base."""

    def __init__(self, base: Snapshot, ours: Snapshot, theirs: Snapshot, reverts: bool = False) -> None:
        self.base, self.ours, self.theirs = base, ours, theirs
        self.has_entry_files = any(side.entry_files for side in (base, ours, theirs))
        self._joins_files = self.has_entry_files and not reverts

    def _merged_evidence(self, base: str | None, ours: str | None, theirs: str | None) -> Record:
        """What their side does to our evidence, given the three trees of it."""
        objects = self.base.repo.objects
        mine = evidence.difference(objects, base, ours)
        return {
            owner: plan_text.merge_sets(was, mine.get(owner, (was, was))[1], now)
            for owner, (was, now) in evidence.difference(objects, base, theirs).items()
        }

    def _record_changes(self) -> Record:
        return self._merged_evidence(*(side.evidence_tree for side in (self.base, self.ours, self.theirs)))

    def _taken(self) -> dict[str, Item | None]:
        """Their entry files, log file and evidence folder, each where ours is as in the base."""
        base, ours, theirs = self.base, self.ours, self.theirs
        return {
            path: theirs.item(path)
            for path in (paths.LOG, paths.EVIDENCE)
            if base.item(path) == ours.item(path)
        } | {
            path: theirs.entry_files.get(path)
            for path in _differing_entry_files(base, theirs)
            if base.entry_files.get(path) == ours.entry_files.get(path)
        }

    def _is_as_expected(self, result: Snapshot) -> bool:
        """Where that shows without building the expected evidence, which an audit would do for each merge."""
        ours = self.ours
        if not self._joins_files:
            made = evidence.difference(ours.repo.objects, ours.evidence_tree, result.evidence_tree)
            return {owner: now for owner, (_, now) in made.items()} == self._record_changes()
        taken = self._taken()
        return (
            all(result.item(path) == taken.pop(path, ()) for path in (paths.LOG, paths.EVIDENCE))
            and taken.keys() >= set(_differing_entry_files(ours, result))
            and all(result.entry_files.get(path) == item for path, item in taken.items())
        )

    def stored(self) -> Snapshot:
        """Our side with the log file, the entry files and the evidence folder each merged by itself."""
        base, ours, theirs = sides = self.base, self.ours, self.theirs
        edits = self._taken()
        if paths.EVIDENCE not in edits:
            merged = self._merged_evidence(*(side.evidence_folder for side in sides))
            edits |= evidence.edits(base.repo.objects, merged)
        if paths.LOG in edits or theirs.item(paths.LOG) == base.item(paths.LOG):
            return ours.edited(edits)
        log = log_text.union(ours.read(paths.LOG) or b"", theirs.read(paths.LOG) or b"")
        return ours.edited(edits).with_files({paths.LOG: log})

    def expected(self) -> Snapshot:
        """Our side with the merged evidence."""
        return self.stored() if self._joins_files else self.ours.with_evidence(self._record_changes())

    def with_expected_evidence(self, result: Snapshot) -> Snapshot:
        tree = self.expected().evidence_tree
        if result.evidence_tree == tree:
            return result
        return result.gathered().edited({paths.EVIDENCE: (FOLDER, tree) if tree else None})

    def change(self, result: Snapshot) -> StateChange:
        after = result.plan_or_error()
        merged, conflicts = plan_text.merge_plans(_plan(self.base), _plan(self.ours), _plan(self.theirs))
        if isinstance(after, Plan):
            for id in conflicts:
                self._accept_resolution(merged, after, id)
        change = StateChange.of_list(merged, after).replace(merges=True)
        if not (self.ours.initialised or self.theirs.initialised):
            return change
        exams = dict.fromkeys(_exam_changes(self.ours, result) + _exam_changes(self.theirs, result))
        changed = [path for path in (*paths.OWNERS, *exams) if self._strays(path, result)]
        changed += [path for path in (paths.INCLUDE, *exams) if self._is_dropped(path, result)]
        changed += [path for path in merged.pinned() if self._strays(path, result) or not result.item(path)]
        added = log_text.surplus(result.log, self.ours.log, repeats=False)
        return change.replace(
            changed_files=changed,
            deleted_files=[path for path in paths.REQUIRED if self._is_dropped(path, result)],
            changed_evidence=self._stray_evidence(result),
            entries=entries.parse(log_text.surplus(added, self.theirs.log, repeats=False)),
            lost_line=self._lost(self.ours, self.theirs, result)
            or self._lost(self.theirs, self.ours, result),
        )

    def _lost(self, side: Snapshot, other: Snapshot, result: Snapshot) -> str | None:
        """A line that the other side had dropped is that side's doing, not the merge's."""
        if not (lost := log_text.surplus(side.log, result.log, repeats=False)):
            return None
        dropped = log_text.surplus(self.base.log, other.log, repeats=False)
        return log_text.first_lost(lost, dropped, repeats=False)

    def _accept_resolution(self, merged: Plan, after: Plan, id: str) -> None:
        """Whoever merges decides a disputed feature, but it passes only as it passed on a side."""
        sides = [_plan(side).items.get(id) for side in (self.ours, self.theirs)]
        chosen = after.items.get(id)
        if chosen is not None:
            passed = any(side and side["passes"] and not reworded(side, chosen) for side in sides)
            merged.items[id] = {**chosen, "passes": chosen["passes"] and passed}
        elif None in sides:
            del merged.items[id]

    def _is_dropped(self, path: str, result: Snapshot) -> bool:
        """Whether `result` lacks a file that a side has, and that neither has deleted."""
        sides = [side.blob_id(path) for side in (self.ours, self.theirs)]
        return not result.blob_id(path) and (all(sides) if self.base.blob_id(path) else any(sides))

    def _strays(self, path: str, result: Snapshot) -> bool:
        base, ours, theirs, found = (
            side.blob_id(path) for side in (self.base, self.ours, self.theirs, result)
        )
        if found is None or base in (ours, theirs):
            return found not in (None, ours if base == theirs else theirs)
        known = {line for side in (self.ours, self.theirs) for line in (side.read(path) or b"").splitlines()}
        return not known.issuperset((result.read(path) or b"").splitlines())

    def _stray_evidence(self, result: Snapshot) -> list[str]:
        """A union merge may keep a line that one side removed; anything else is an edit."""
        if self._is_as_expected(result):
            return []
        objects, made = result.repo.objects, result.evidence_tree
        differences = evidence.difference(objects, self.expected().evidence_tree, made)
        once = evidence.difference(objects, made, self.base.evidence_tree) if differences else {}
        return [
            owner
            for owner, (expected, found) in differences.items()
            if expected - found or found - expected - once.get(owner, (NOTHING, found))[1]
        ]


def before_edits(repo: Repo) -> str:
    """During a merge, what to restore a file from. HEAD's version would lack the other side's changes."""
    return "AUTO_MERGE" if repo.ask("rev-parse", "--quiet", "--verify", "AUTO_MERGE") else "HEAD"


def merge_of(parents: list[Snapshot], result: Snapshot) -> Merge:
    """The merge that made `result`. Of several bases, it takes one that explains the list."""
    repo, ours = result.repo, parents[0]
    for theirs in parents[1:]:
        bases = graph.merge_bases(repo.objects, parents[0].oid, theirs.oid)
        options = [Merge(Snapshot.of(repo, base, result.list_path), ours, theirs) for base in bases or [""]]
        fitting = (one for one in options if len(options) == 1 or not one.change(result).difference)
        merge = next(fitting, options[0])
        if theirs is not parents[-1]:
            ours = _folded(merge)
    return merge


def _folded(merge: Merge) -> Snapshot:
    """An octopus is merged one side at a time."""
    base, ours, theirs = merge.base, merge.ours, merge.theirs
    guarded = (*paths.OWNERS, *_exam_changes(base, theirs))
    theirs_now = {path: theirs.item(path) for path in guarded if theirs.item(path) != base.item(path)}
    plan = plan_text.merge_plans(_plan(base), _plan(ours), _plan(theirs))[0]
    contents = {ours.list_path: plan_text.fresh(plan)}
    if not merge.has_entry_files:
        contents[paths.LOG] = log_text.union(ours.log, theirs.log)
    return merge.expected().edited(theirs_now).with_files(contents)


def inverse(parent: Snapshot, result: Snapshot, named: str | None) -> Merge | None:
    """Where `result` undoes exactly the ancestor that its message names, the merge that does so."""
    objects = result.repo.objects
    oid = objects.resolve(f"{named}^{{commit}}") if named else None
    if oid is None or not graph.is_ancestor(objects, oid, parent.oid):
        return None
    reverted = Snapshot.of(result.repo, oid, result.list_path)
    for earlier in reverted.parents():
        if _undoes(parent, result, reverted, earlier):
            return Merge(reverted, parent, earlier, reverts=True)
    return None


def _undoes(parent: Snapshot, result: Snapshot, reverted: Snapshot, earlier: Snapshot) -> bool:
    """Whether the step from `parent` to `result` is the one from `reverted` back to `earlier`."""
    # With entry files, the same evidence can be stored in two places. The merge itself compares it.
    is_spread = any(one.entry_files for one in (parent, result, reverted, earlier))

    def step(old: Snapshot, new: Snapshot) -> trees.Difference:
        found = trees.difference(new.repo.objects, old.tree, new.tree)
        skipped = set(filter(paths.is_stamped, found)) if is_spread else {paths.LOG}
        return {path: pair for path, pair in found.items() if path not in skipped}

    done, undo = step(parent, result), step(reverted, earlier)
    if (undo and not done) or done.keys() - undo.keys() - set(_renamed(done, undo, parent)):
        return False
    # Where later commits touched a file too, Git merges, and the result cannot be foretold here.
    return all(result.item(path) == now for path, (was, now) in undo.items() if parent.item(path) == was)


def inverse_by_title(parent: Snapshot, result: Snapshot, title: str) -> Merge | None:
    """The same for one of the last ancestors whose message has this title."""
    asked = ("rev-list", f"-{_NAMESAKES}", "-F", f"--grep={title}", parent.oid, "--")
    found = (inverse(parent, result, oid) for oid in result.repo.text(*asked).split())
    return next(filter(None, found), None)


def _renamed(done: trees.Difference, undo: trees.Difference, parent: Snapshot) -> list[str]:
    """Git follows a file that has moved since. One other path may change for each that is gone."""
    gone = sum(1 for path, (was, _) in undo.items() if was and parent.item(path) is None)
    others = [path for path in done if path not in undo and not path.startswith(paths.FOLDER + "/")]
    return others if len(others) <= gone and paths.LIST not in others else []


def account(before: Snapshot, after: Snapshot) -> dict[str, list[str]]:
    """The entry fields that vouch for every difference that the rules would object to."""
    change = Difference(_plan(before), _plan(after))
    files = [path for path in paths.OWNERS if before.blob_id(path) != after.blob_id(path)]
    files += dict.fromkeys(_pinned_changes(before, after) + _pinned_changes(after, before))
    files += _exam_changes(before, after)
    return {
        "passes": change.turned_true,
        "reopens": change.turned_false,
        "changes": change.redefined,
        "files": files + ([paths.LIST] if change.moved or change.wrapper else []),
        "evidence": _changed_evidence(before, after),
    }
