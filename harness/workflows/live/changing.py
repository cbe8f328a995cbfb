"""Change the plan or its states so that a run at work here neither undoes it nor blames its agent."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager

from harness.git import graph
from harness.git.repo import Repo
from harness.model import events
from harness.rules import ownership
from harness.store import live_run, owner_commits
from harness.workflows.live import caller
from harness.workflows.live.checkout_lock import CheckoutLock


def is_agent(repo: Repo) -> bool:
    return caller.is_agent(repo, (live_run.read(repo) or {}).get("pid"))


@contextmanager
def beside_run(repo: Repo, command: str = "") -> Iterator[Repo]:
    """For a command that commits at once. `command` names it in `rules.ownership`, if it is the owner's."""
    if is_agent(repo):
        if command:
            ownership.require(command, as_owner=False)
        yield repo
    elif "HARNESS_RECEIPT" in os.environ:
        # A hook must not wait for the very command that waits for it.
        yield repo
    else:
        with CheckoutLock(repo, lambda: repo.listener(events.WaitingForTurn())), _on_record(repo):
            yield repo


@contextmanager
def _on_record(repo: Repo) -> Iterator[None]:
    """A killed run's open session is judged by the next run, which needs the record too."""
    if live_run.read(repo) is None and not os.path.exists(repo.state("session")):
        yield
        return
    made: list[str] = []

    def record(oid: str) -> None:
        owner_commits.add(repo, oid)
        made.append(oid)

    before, repo.before_own_commit = repo.before_own_commit, record
    try:
        yield
    except BaseException:
        head = repo.head() or ""
        owner_commits.remove(repo, [oid for oid in made if not graph.is_ancestor(repo.objects, oid, head)])
        raise
    else:
        # Once a commit is tested, another with the same parent takes its place.
        last = {tuple(repo.objects.commit(oid).parents): oid for oid in made}
        owner_commits.remove(repo, [oid for oid in made if oid not in last.values()])
    finally:
        repo.before_own_commit = before
