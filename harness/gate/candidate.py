"""The staged tree and its parents, with the stamps of earlier attempts at the same commit taken out."""

from __future__ import annotations

import os

from harness.gate import landing
from harness.gate import receipt as receipts
from harness.gate.receipt import Receipt
from harness.git import trees, worktree
from harness.git.objects import FILE, Item
from harness.git.repo import Repo
from harness.history.changes import Merge
from harness.model import entries, log_text, message, paths, record
from harness.model.entries import Entry
from harness.model.message import Message
from harness.model.plan import NONE
from harness.rules.ownership import WAIVE
from harness.store import working_log
from harness.store.snapshot import Snapshot


class Candidate:
    """`receipt` says what Git is about to commit. The gate fills in the rest of it."""

    def __init__(self, repo: Repo, receipt: Receipt, amends: bool) -> None:
        self.repo = repo
        self.receipt = receipt
        self.head = Snapshot.of(repo, receipt.head)
        self.parents = self.head.parents() if amends else [Snapshot.of(repo, oid) for oid in receipt.parents]
        self.staged = Snapshot(repo, receipt.tree)
        self.amends = amends
        self.feature: str | None = None  # of the commit that this one replaces
        self.trailers: list[tuple[str, str]] = []  # of that commit, which hold unless the message has its own
        self.lagging: list[str] = []  # paths in which the index is behind an interrupted commit
        self.merge: Merge | None = None
        self._brought: dict[str, Item] = {}  # the entry files that are staged

    @property
    def adds_to_head(self) -> bool:
        """An amend of a commit that the harness made is judged as a further commit on top of it."""
        return self.amends and self.parents == [self.head]

    def prepare(self) -> None:
        working_log.offer(self.repo, self.staged.blob_id(paths.LOG))
        self._include_interrupted()
        is_squash = os.path.exists(os.path.join(self.repo.git_dir, "SQUASH_MSG"))
        is_plain = len(self.parents) == 1 and not (self.amends or is_squash)
        for_hosts = self.head.usable_config().pull_requests
        if is_plain and for_hosts:
            self._include_left_behind()
        self._brought = self.staged.entry_files
        if self.amends:
            self._replace_head()
        elif is_plain:
            self._replace_reset_commit()
        if for_hosts and len(self.parents) == 1 and not is_squash:
            from harness.store import list_layout  # Only `pull_requests` needs it.

            self.staged = list_layout.as_least_edit(self.parents[0], self.staged)

    def stored(self) -> Snapshot:
        """The log and the evidence as stored before this commit, with the entry files that it brings."""
        if self.merge:
            is_plain = not (self.merge.has_entry_files or self.staged.usable_config().pull_requests)
            return self.parents[0] if is_plain else self.merge.stored()
        parent = self.parents[0]
        new = {path: item for path, item in self._brought.items() if path not in parent.entry_files}
        if not new:
            return parent
        from harness.model import entry_file  # Most repositories have none.

        kept = entry_file.tags_in(self.staged.log)
        return parent.edited({path: item for path, item in new.items() if entry_file.tag_of(path) in kept})

    def _include_left_behind(self) -> None:
        """After `git reset HEAD^` its entry file is untracked, and `git commit -a` would miss it."""
        left = list(filter(paths.is_entry_file, worktree.Survey(self.repo).changes().untracked))
        if len(left) == 1 and left[0] not in self.lagging:
            oid = worktree.hash_files(self.repo, left, "-w")[0]
            self.staged = self.staged.edited({left[0]: (FILE, oid)})
            self.receipt.adopted, self.lagging = {left[0]: oid}, self.lagging + left

    def expect(self, stamped: Snapshot) -> None:
        working_log.expect(self.repo, self.staged.blob_id(paths.LOG), stamped.blob_id(paths.LOG))

    def _include_interrupted(self) -> None:
        """A hook may not move HEAD, so where HEAD or the index lacks a stamp, this commit carries it."""
        if self.head.commit is None:
            return
        if pending := landing.unfinished(self.repo):
            old, new = pending.old_tree, pending.new_tree
        elif not self.amends and (found := receipts.unstamped(self.repo, self.head.commit)):
            old, new = self.head.tree, next(iter(found.values())).stamped_tree
            self.parents[0] = Snapshot(self.repo, new, self.head.commit)
        else:
            return
        difference = trees.difference(self.repo.objects, old, new)
        self.lagging = list(difference)
        self.staged = self.staged.edited(
            {
                path: landing.followed_item(self.repo, path, self.staged.item(path), *pair)
                for path, pair in difference.items()
            }
        )

    def _own_entries(self, snapshot: Snapshot) -> list[Entry]:
        added = snapshot.log
        for parent in self.parents:
            added = log_text.surplus(added, parent.log)
        return [entry for entry in entries.parse(added) if entry.kind not in entries.LOOSE]

    def _replace_head(self) -> None:
        own = self._own_entries(self.head)
        self.feature = (own[-1].feature or NONE) if own and own[-1].kind != "log" else None
        replaceable = len(own) <= 1 and all(entry.kind in (*entries.JUDGED, "log") for entry in own)
        if not replaceable or not any(parent.initialised for parent in self.parents):
            earlier = Message(self.head.commit.message if self.head.commit else "")
            self.trailers = [(message.PLAN_CHANGE, reason) for reason in earlier.values(message.PLAN_CHANGE)]
            self.parents = [self.head]
        elif own:
            stamped = [paths.EVIDENCE, *own[0].names("files")] if len(self.parents) == 1 else []
            staged, head = self.staged.gathered(), self.head.gathered()
            self._unstamp(own[0], [path for path in stamped if staged.item(path) == head.item(path)])

    def _replace_reset_commit(self) -> None:
        """After `git reset HEAD^` the files still hold that commit's entry and evidence."""
        if self.staged.log_id == self.parents[0].log_id:
            return
        own = self._own_entries(self.staged)
        if len(own) == 1 and own[0].kind in ("commit", "chore"):
            self.feature = own[0].feature or NONE
            self._unstamp(own[0], [*map(record.path_of, own[0].names("evidence")), *own[0].names("files")])

    def _unstamp(self, entry: Entry, stamped: list[str]) -> None:
        self.receipt.by_owner |= entry.fields.get("action") == WAIVE
        if reason := entry.fields.get("test-change"):
            self.trailers.append((message.TEST_CHANGE, reason))
        if entry.feature in entry.names("passes") and entry.feature is not None:
            held = self.staged.record.get(entry.feature, record.NOTHING)
            manual = [how for how in record.of_kind(held, record.PROOF) if how.startswith(record.MANUAL)]
            self.trailers += [
                (message.PROOF, offer) for offer in manual + record.of_kind(held, record.BORROWED)
            ]
        parent = self.parents[0].gathered()
        self.staged = self.staged.gathered().edited({path: parent.item(path) for path in stamped})
        if self.staged.blob_id(paths.LOG):
            self.staged = self.staged.with_log(log_text.without(self.staged.log, [entry]))
