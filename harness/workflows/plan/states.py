"""`reopen`, `block`, `unblock` and `approve`: statements that commit at once."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from harness.errors import USAGE, HarnessError
from harness.gate import locks
from harness.git.repo import Repo
from harness.model import message, paths
from harness.model.text import one_line, shell_word, some
from harness.results import Recorded
from harness.store import started
from harness.workflows.overview import Overview
from harness.workflows.own_commit import OwnCommit
from harness.workflows.preconditions import require_idle


@contextmanager
def _holding(repo: Repo) -> Iterator[Overview]:
    with locks.gate(repo):
        require_idle(repo)
        yield Overview(repo)


def _statement(view: Overview, kind: str, id: str, reason: str) -> OwnCommit:
    return OwnCommit(view.head, view.head, kind, id, f"{kind.title()} {one_line(id, 80)}\n\n{reason}")


def reopen(repo: Repo, name: str, reason: str) -> Recorded:
    with _holding(repo) as view:
        head = view.head
        feature = head.plan.require(name)
        id, told = feature.id, one_line(feature.id, 80)
        if not feature.passes:
            raise HarnessError("not-passing", f"{told} does not pass", "there is nothing to reopen")
        tree = head.with_plan(head.plan.with_passes([id], False))
        return OwnCommit(head, tree, "reopen", id, f"Reopen {told}\n\n{reason}").land().certify().recorded()


def block(repo: Repo, name: str, reason: str) -> Recorded:
    with _holding(repo) as view:
        feature = view.plan.require(name)
        if not view.progress.is_open(feature.id):
            fix = f"if it is broken, `harness reopen {shell_word(feature.id)} --reason R`"
            raise HarnessError(
                "not-open", f"{one_line(feature.id, 80)} is {view.progress.state(feature)}", fix
            )
        commit = _statement(view, "block", feature.id, reason).land()
        if started.read(repo) == feature.id:
            started.release(repo)
        return commit.recorded()


def unblock(repo: Repo, name: str, reason: str) -> Recorded:
    with _holding(repo) as view:
        feature = view.plan.require(name)
        if feature.id not in view.progress.blocks:
            fix = "`harness list --state blocked` shows those that are"
            raise HarnessError("not-blocked", f"{one_line(feature.id, 80)} is not blocked", fix)
        return _statement(view, "unblock", feature.id, reason).land().recorded()


def approve(repo: Repo, phase: str, reason: str) -> Recorded:
    with _holding(repo) as view:
        waiting = [id for id in view.goals.phases if view.progress.awaits_approval(id)]
        if phase not in waiting:
            problem = "needs no approval" if phase in view.goals.phases else f"is not in {paths.GOALS}"
            fix = f"these wait for approval: {some(waiting)}" if waiting else "no phase waits for approval"
            raise HarnessError("unknown-phase", f"phase {one_line(phase, 80)!r} {problem}", fix, USAGE)
        subject = f"Approve phase {one_line(phase, 80)}"
        commit = OwnCommit(
            view.head, view.head, "approve", None, f"{subject}\n\n{reason}", {"phase": [phase]}
        )
        commit.trailers = [(message.PLAN_CHANGE, reason or subject)]
        return commit.land().recorded()
