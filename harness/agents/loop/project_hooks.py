"""Ask the project's own hooks what they would say to a commit, without making one."""

from __future__ import annotations

import os
from contextlib import closing

from harness import files
from harness.agents.loop.state import Stop
from harness.gate import locks
from harness.git import worktree
from harness.git.repo import Repo
from harness.model.text import one_line
from harness.store.snapshot import Snapshot
from harness.suites import environment
from harness.workflows import commit_style
from harness.workflows.recovery.rescue import WorkState

_DETACHED_FROM = "detached-from"


class Protected(Stop):
    """The project allows no commit on the run's branch."""

    def __init__(self, branch: str, said: str) -> None:
        super().__init__(
            f"the project's hook refuses commits on {branch.removeprefix('refs/heads/')}: {said}."
            " `git switch -c BRANCH`, then run again"
        )


def reattach(repo: Repo) -> None:
    """Put HEAD back on the branch that it left while the hooks were asked, even after a kill."""
    if branch := os.fsdecode(files.read(repo.state(_DETACHED_FROM)) or b""):
        if repo.branch() is None and repo.ask("rev-parse", "HEAD") == repo.ask("rev-parse", branch):
            repo.run("symbolic-ref", "HEAD", branch)
        files.remove(repo.state(_DETACHED_FROM))


class Hooks:
    """The hooks of the user's checkout, run in `place`. A worker may lack them, as it does husky's."""

    def __init__(self, place: Repo, checkout: Repo) -> None:
        self._place, self._checkout = place, checkout
        self._folder = checkout.path(checkout.text("rev-parse", "--git-path", "hooks"))

    def _objection(self, name: str, *arguments: str) -> str:
        place, pid = self._place, os.getpid()
        env = {
            "PATH": environment.for_project(self._checkout.root)["PATH"],
            "GIT_EDITOR": ":",
            "GIT_INDEX_FILE": os.path.join(place.git_dir, "index"),
            "HARNESS_RECEIPT": str(pid),
        }
        command = ("-c", f"core.hooksPath={self._folder}") if self._is_elsewhere() else ()
        with locks.gate(place):
            # The gate stands aside for a commit that has a receipt.
            files.write(receipt := place.state(f"receipt-{pid}"), b"")
            try:
                call = place.start(
                    *command, "hook", "run", "--ignore-missing", name, "--", *arguments, env=env
                )
                ended = call.finish()
            finally:
                files.remove(receipt)
        said = (ended.output + ended.errors).decode(errors="replace")[-300:]
        return (one_line(said) or f"{name} exited with code {ended.code}") if ended.code else ""

    def _is_elsewhere(self) -> bool:
        own = self._place.path(self._place.text("rev-parse", "--git-path", "hooks"))
        return os.path.realpath(own) != os.path.realpath(self._folder)

    def _to_message(self, style: str) -> str:
        path = self._place.state("sample-message")
        text = commit_style.apply(style, commit_style.CHORE, "Record the progress of the plan")
        files.write(path, f"{text}\n\nFeature: none\n".encode())
        return self._objection("commit-msg", path)

    def learn_style(self) -> None:
        """Remember the first style that the commit-msg hook takes."""
        for style in (commit_style.PLAIN, commit_style.CONVENTIONAL, commit_style.SCOPED):
            if not self._to_message(style):
                commit_style.remember(self._place, style)
                return

    def _to_commit(self) -> str:
        """What a formatter changes is taken back, or it would have nothing to say the second time."""
        place = self._place
        index, before = place.text("write-tree"), worktree.Survey(place).changes()
        objection = self._objection("pre-commit") or self._to_message(commit_style.of(Snapshot.head(place)))
        staged = worktree.split(place.run("diff-index", "--cached", "--name-only", "-z", index))
        if mended := sorted({*staged, *worktree.Survey(place).changes().unstaged} - set(before.unstaged)):
            if set(mended) - set(before.staged):
                # The user may have been the one who wrote.
                with closing(WorkState(Snapshot.head(place))) as state:
                    state.save("What changed while the hooks ran", {"Kind": "session"})
            restore = ("restore", f"--source={index}", "--staged", "--worktree", "--pathspec-file-nul")
            place.run("--literal-pathspecs", *restore, "--pathspec-from-file=-", data=worktree.join(mended))
        return objection

    def require_open(self, branch: str | None) -> None:
        """Raise `Protected` where the hooks refuse what is staged on `branch`, and only there.

        HEAD is left at the branch's commit, and is on the branch only if it was before.
        """
        place = self._place
        if branch is None:
            return
        was_on_it, tip = place.branch() == branch, place.revision(branch)
        try:
            if not was_on_it:
                place.run("symbolic-ref", "HEAD", branch)
            if objection := self._to_commit():
                if was_on_it:
                    files.write(place.state(_DETACHED_FROM), os.fsencode(branch))
                place.run("update-ref", "--no-deref", "HEAD", tip)
                if not self._to_commit():
                    raise Protected(branch, objection)
        finally:
            if not was_on_it:
                place.run("update-ref", "--no-deref", "HEAD", tip)
            reattach(place)
