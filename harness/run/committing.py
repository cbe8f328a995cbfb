"""The run's commits of work, which go through the project's own hooks as a person's would."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress

from harness import files
from harness.commands import commit, own_commit
from harness.commands.project_state import ProjectState
from harness.commands.rescue import WorkState
from harness.errors import HarnessError
from harness.gate import locks
from harness.gate.hooks import run_git
from harness.git import worktree
from harness.git.repo import Repo
from harness.model import message, tokens
from harness.model.plan import NONE
from harness.model.text import escape, one_line
from harness.rules import codes
from harness.rules.codes import Refusal
from harness.run.state import Stop
from harness.run.worker import Worker
from harness.store.snapshot import Snapshot
from harness.suites import environment

# One formatter may undo another's work for ever.
_TRIES = 4
TIMEOUT = "hooks-timeout"
_DETACHED_FROM = "detached-from"
Trailers = list[tuple[str, str]]


class Protected(Stop):
    """The project allows no commit on the run's branch."""

    allows_commits = False

    def __init__(self, branch: str, said: str) -> None:
        super().__init__(
            f"the project's hook refuses commits on {branch.removeprefix('refs/heads/')}: {said}."
            " `git switch -c BRANCH`, then run again"
        )


def point_head(repo: Repo, branch: str | None, oid: str) -> None:
    """At the branch, or with none at the commit. The index and the files stay."""
    if branch:
        repo.run("symbolic-ref", "HEAD", branch)
    else:
        repo.run("update-ref", "--no-deref", "HEAD", oid)


def reattach(repo: Repo) -> None:
    """Put HEAD back on the branch that it left while the hooks were asked, even after a kill."""
    if branch := files.text(repo.state(_DETACHED_FROM)):
        if repo.branch() is None and repo.ask("rev-parse", "HEAD") == repo.ask("rev-parse", branch):
            repo.run("symbolic-ref", "HEAD", branch)
        files.remove(repo.state(_DETACHED_FROM))


def _hooks_folder(repo: Repo) -> str:
    return repo.path(repo.text("rev-parse", "--git-path", "hooks"))


class Hooks:
    """Asks the hooks of the user's checkout what they would say to a commit in a worker, without making one.

    The worker itself may lack them, as it does husky's.
    """

    def __init__(self, worker: Worker) -> None:
        self._worker, self._place, self._checkout = worker, worker.repo, worker.checkout
        self._folder = _hooks_folder(self._checkout)

    def _objection(self, name: str, *arguments: str) -> str:
        place, pid = self._place, os.getpid()
        env = {
            "PATH": environment.for_project(self._checkout.root)["PATH"],
            "GIT_EDITOR": ":",
            "GIT_INDEX_FILE": os.path.join(place.git_dir, "index"),
            "HARNESS_RECEIPT": str(pid),
        }
        is_elsewhere = os.path.realpath(_hooks_folder(place)) != os.path.realpath(self._folder)
        setting = ("-c", f"core.hooksPath={self._folder}") if is_elsewhere else ()
        with locks.gate(place):
            # The gate stands aside for a commit that has a receipt.
            files.write(receipt := place.state(f"receipt-{pid}"), b"")
            try:
                ended = run_git(
                    place, *setting, "hook", "run", "--ignore-missing", name, "--", *arguments, env=env
                )
            finally:
                files.remove(receipt)
        said = tokens.masked((ended.output + ended.errors).decode(errors="replace"))[-300:]
        return (one_line(said) or f"{name} exited with code {ended.code}") if ended.code else ""

    def _to_message(self, style: str) -> str:
        path = self._place.state("sample-message")
        text = own_commit.in_style(style, own_commit.CHORE, "Record the progress of the plan")
        files.write(path, f"{text}\n\nFeature: none\n".encode())
        return self._objection("commit-msg", path)

    def learn_style(self) -> None:
        """Remember the first style that the commit-msg hook takes."""
        for style in (own_commit.PLAIN, own_commit.CONVENTIONAL, own_commit.SCOPED):
            if not self._to_message(style):
                own_commit.remember_style(self._place, style)
                return

    def _to_commit(self) -> str:
        """What a formatter changes is taken back, or it would have nothing to say the second time."""
        place = self._place
        index, before = place.text("write-tree"), worktree.Survey(place).changes()
        style = own_commit.style_of(Snapshot.head(place))
        objection = self._objection("pre-commit") or self._to_message(style)
        staged = worktree.split(place.run("diff-index", "--cached", "--name-only", "-z", index))
        if mended := sorted({*staged, *worktree.Survey(place).changes().unstaged} - set(before.unstaged)):
            if set(mended) - set(before.staged):
                # The user may have been the one who wrote.
                self._worker.save("What changed while the hooks ran")
            restore = ("restore", f"--source={index}", "--staged", "--worktree", "--pathspec-file-nul")
            place.run("--literal-pathspecs", *restore, "--pathspec-from-file=-", data=worktree.join(mended))
        return objection

    @contextmanager
    def _head_at(self, oid: str) -> Iterator[None]:
        """Detach HEAD for a while. The index and the files stay, so all that differs is staged."""
        place = self._place
        head, branch = place.revision("HEAD"), place.branch()
        if branch and head == oid:
            files.write(place.state(_DETACHED_FROM), os.fsencode(branch))
        place.run("update-ref", "--no-deref", "HEAD", oid)
        try:
            yield
        finally:
            point_head(place, branch, head)
            files.remove(place.state(_DETACHED_FROM))

    def require_open(self, branch: str | None) -> None:
        """Raise `Protected` where the hooks refuse the worker's files on `branch`, and only there."""
        if branch is None:
            return
        with self._head_at(tip := self._place.revision(branch)):
            self._place.run("symbolic-ref", "HEAD", branch)
            if objection := self._to_commit():
                self._place.run("update-ref", "--no-deref", "HEAD", tip)
                if not self._to_commit():
                    raise Protected(branch, objection)

    def objection_since(self, base: str) -> str:
        """What pre-commit says to all the work since `base`. What a formatter mends is left staged."""
        place, objection = self._place, ""
        with self._head_at(base):
            for _ in range(_TRIES):
                before, objection = _files(place), self._objection("pre-commit")
                if _files(place) == before:
                    break
                worktree.stage_files(place, worktree.Survey(place).changes().unstaged)
        return objection


def _files(repo: Repo) -> str | None:
    with closing(WorkState(Snapshot.head(repo))) as state:
        return state.work.tree


def _past_hooks(repo: Repo, kind: str, paragraphs: list[str], make: Callable[[str], object]) -> None:
    """Try again while a refusal leaves mended files, or shows that the hook wants another style."""
    for tries_left in reversed(range(_TRIES)):
        before, style = _files(repo), own_commit.style_of(Snapshot.head(repo))
        try:
            make(own_commit.in_style(style, kind, "\n\n".join(paragraphs)))
            return
        except Refusal as refusal:
            if refusal.code != codes.GIT_REFUSED.code or not tries_left:
                raise
            if _files(repo) == before:
                hooks = Hooks(Worker(repo))
                hooks.learn_style()
                if own_commit.style_of(Snapshot.head(repo)) == style:
                    hooks.require_open(repo.branch())
                    raise


def require_open(repo: Repo) -> None:
    """An agent may have given up only because a hook protects the branch. Some hooks need staged files."""
    if branch := repo.branch():
        with suppress(Refusal):
            commit.stage_everything(repo)
        # A hook that hangs on this work protects nothing.
        with suppress(HarnessError):
            Hooks(Worker(repo)).require_open(branch)


def commit_tracked(repo: Repo, subject: str, trailers: Trailers) -> None:
    """Commit what is staged, together with what the hooks make of it."""

    def make(text: str) -> None:
        worktree.stage_files(repo, worktree.Survey(repo).changes().unstaged)
        commit.commit(repo, commit.compose([text], trailers))

    _past_hooks(repo, own_commit.CHORE, [subject], make)


def commit_all(
    repo: Repo, feature: str, paragraphs: list[str], trailers: Trailers, flips: bool = False
) -> None:
    named = (message.FEATURE, escape(feature))

    def make(text: str) -> None:
        if flips:
            commit.done(repo, feature, [text], trailers)
        else:
            commit.stage_everything(repo)
            commit.commit(repo, commit.compose([text], [*trailers, named]))

    _past_hooks(repo, own_commit.CHORE if feature == NONE else own_commit.FEATURE, paragraphs, make)
    # A formatter may also mend files, and let the commit pass without them.
    edited = set(worktree.Survey(repo).changes().unstaged).intersection(ProjectState(repo).dirty)
    if any(not worktree.is_repository(repo, path) for path in edited):
        commit_tracked(repo, "Keep what the project's hooks changed", [named])
