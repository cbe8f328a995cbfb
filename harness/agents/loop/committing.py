"""The run's commits of work, which go through the project's own hooks as a person's would."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import closing, suppress

from harness.agents.loop.project_hooks import Hooks
from harness.git import worktree
from harness.git.repo import Repo
from harness.model import message
from harness.model.plan import NONE
from harness.model.text import escape
from harness.rules import codes
from harness.rules.violation import Refusal
from harness.store.snapshot import Snapshot
from harness.workflows import commit, commit_style
from harness.workflows.overview import Overview
from harness.workflows.recovery.rescue import WorkState

# One formatter may undo another's work for ever.
_TRIES = 4
Trailers = list[tuple[str, str]]


def _files(repo: Repo) -> str | None:
    with closing(WorkState(Snapshot.head(repo))) as state:
        return state.work.tree


def _past_hooks(repo: Repo, kind: str, paragraphs: list[str], make: Callable[[str], object]) -> None:
    """Try again while a refusal leaves mended files, or shows that the hook wants another style."""
    for tries_left in reversed(range(_TRIES)):
        before, style = _files(repo), commit_style.of(Snapshot.head(repo))
        try:
            make(commit_style.apply(style, kind, "\n\n".join(paragraphs)))
            return
        except Refusal as refusal:
            if refusal.code != codes.GIT_REFUSED.code or not tries_left:
                raise
            if _files(repo) == before:
                hooks = Hooks(repo, repo)
                hooks.learn_style()
                if commit_style.of(Snapshot.head(repo)) == style:
                    hooks.require_open(repo.branch())
                    raise


def require_open(repo: Repo) -> None:
    """An agent may have given up only because a hook protects the branch. Some hooks need staged files."""
    if branch := repo.branch():
        with suppress(Refusal):
            commit.stage_everything(repo)
        Hooks(repo, repo).require_open(branch)


def commit_tracked(repo: Repo, subject: str, trailers: Trailers) -> None:
    """Commit what is staged, together with what the hooks make of it."""

    def make(text: str) -> None:
        worktree.stage_files(repo, worktree.Survey(repo).changes().unstaged)
        commit.commit(repo, commit.compose([text], trailers))

    _past_hooks(repo, commit_style.CHORE, [subject], make)


def _keep_mended(repo: Repo, feature: str) -> None:
    """A formatter may also mend files, and let the commit pass without them."""
    edited = set(worktree.Survey(repo).changes().unstaged).intersection(Overview(repo).dirty)
    if any(not worktree.is_repository(repo, path) for path in edited):
        commit_tracked(repo, "Keep what the project's hooks changed", [(message.FEATURE, escape(feature))])


def commit_all(repo: Repo, feature: str, paragraphs: list[str], trailers: Trailers) -> None:
    def make(text: str) -> None:
        whole = commit.compose([text], [*trailers, (message.FEATURE, escape(feature))])
        commit.stage_everything(repo)
        commit.commit(repo, whole)

    _past_hooks(repo, commit_style.CHORE if feature == NONE else commit_style.FEATURE, paragraphs, make)
    _keep_mended(repo, feature)


def finish(repo: Repo, feature: str, paragraphs: list[str], trailers: Trailers) -> None:
    def make(text: str) -> None:
        commit.done(repo, feature, [text], trailers)

    _past_hooks(repo, commit_style.FEATURE, paragraphs, make)
    _keep_mended(repo, feature)
