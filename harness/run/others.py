"""What the owner changed while a session went on. It is never the agent's doing, and must outlive it."""

from __future__ import annotations

from harness.gate import locks
from harness.git import graph
from harness.history.past_commit import PastCommit
from harness.model import entries, message, paths
from harness.model.entries import Entry, Fields
from harness.rules import ownership
from harness.run.worker import Worker
from harness.store import owner_commits
from harness.store.snapshot import Snapshot
from harness.workflows.own_commit import OwnCommit
from harness.workflows.recovery import abandoned

# These tell of the commit that an entry first came in, and not of the owner's decision.
_OF_THE_COMMIT = (
    "result passes reopens changes files evidence settles accepts tests ran not-run flaky ignored"
)


def _decisions(past: PastCommit) -> list[Entry]:
    """A commit also carries the notes that waited, which may be the agent's."""
    return [entry for entry in past.entries if entry.kind not in entries.LOOSE or ownership.is_owners(entry)]


class Interventions:
    """The owner's commits that the commit `start` does not have. With no `start`, all of this run's."""

    def __init__(self, worker: Worker, start: str | None) -> None:
        self._repo = repo = worker.repo
        self.commits: list[PastCommit] = []
        self._here: list[PastCommit] = []
        for one in owner_commits.read(repo):
            is_here = one.git_dir == repo.git_dir
            if not (is_here or one.git_dir == worker.checkout.git_dir):
                continue
            if repo.objects.find_commit(one.oid) and not (
                start and graph.is_ancestor(repo.objects, one.oid, start)
            ):
                snapshot = Snapshot.of(repo, one.oid)
                self.commits.append(PastCommit(snapshot, snapshot.parents()))
                self._here += self.commits[-1:] * is_here

    def has(self, past: PastCommit) -> bool:
        return any(one.commit.oid == past.commit.oid for one in self.commits)

    def wrote(self, entry: Entry) -> bool:
        return any(one.id == entry.id for past in self.commits for one in _decisions(past))

    def count(self, feature: str) -> int:
        return sum(any(feature in entry.features() for entry in _decisions(past)) for past in self.commits)

    def concern(self, feature: str) -> bool:
        return self.count(feature) > 0

    def applied_to(self, start: Snapshot) -> Snapshot:
        """This worktree as it would be, had its agent done nothing."""
        return abandoned.with_plan_changes(start, self._here, lambda entry: False) if self._here else start

    def changed_more_than_the_list(self) -> bool:
        """Such as the config or a pinned test, which work that was done without them may fail."""
        return any(
            set(one.names("files")) - {paths.LIST} for past in self.commits for one in _decisions(past)
        )

    def _lost(self) -> list[PastCommit]:
        head = self._repo.head() or ""
        return [
            past for past in self._here if not graph.is_ancestor(self._repo.objects, past.commit.oid, head)
        ]

    @property
    def shared_the_checkout(self) -> bool:
        """Then they may be why a session failed: its `git commit` can collide, and its list can go stale."""
        return bool(self._here)

    def is_usurped(self, entry: Entry) -> bool:
        """Whether a revert of the session must take the entry back.

        A plan change that an agent has amended may hold more than the owner wrote. `restore` makes it anew.
        """
        if not ownership.is_owners(entry):
            return False
        source = next((past for past in self.commits if entry.id in [one.id for one in past.entries]), None)
        return source is None or (entry.kind not in entries.LOG_ONLY and source in self._lost())

    def restore(self) -> None:
        """Commit again what an agent's reset, amend or rebase has taken off the branch."""
        for past in self._lost():
            with locks.gate(self._repo):
                if commit := _repetition(Snapshot.head(self._repo), past):
                    reasons = past.message.values(message.PLAN_CHANGE)
                    commit.trailers = [(message.PLAN_CHANGE, reason) for reason in reasons]
                    commit.land()
                    owner_commits.add(self._repo, self._repo.head() or "")
            owner_commits.remove(self._repo, [past.commit.oid])


def _repetition(head: Snapshot, past: PastCommit) -> OwnCommit | None:
    """Entries that change no file come back as they were, since others may name them by their ids."""
    decisions = _decisions(past)
    missing = [one for one in decisions if one.kind in entries.LOG_ONLY and one.id.encode() not in head.log]
    changes = [one for one in decisions if one.kind not in entries.LOG_ONLY]
    tree = abandoned.with_change(head, past, changes[-1]) if changes else head
    if tree.same_but_log(head):
        text = f"Restore what the owner had committed: {past.commit.subject}"
        return OwnCommit(head, head.with_entries(missing, head.log), "log", None, text) if missing else None
    entry = changes[-1]
    fields: Fields = {key: value for key, value in entry.fields.items() if key not in _OF_THE_COMMIT.split()}
    text = f"{entry.subject}\n\n{entry.body}"
    return OwnCommit(head, tree.with_entries(missing, tree.log), entry.kind, entry.feature, text, fields)
