"""Where workers claim features and land their work: this clone's branch, or a remote's.

A remote claim, format 1, is a ref under `refs/harness/claims/` whose commit says who holds it, and
until when. Every change of a claim is a push that names the value it expects, so only one can win.
"""

from __future__ import annotations

import hashlib
import os
import re
import socket
import time
import uuid

from harness import files
from harness.commands import live, switching, verify
from harness.commands.project_state import ProjectState
from harness.errors import ENVIRONMENT, USAGE, HarnessError
from harness.gate.hooks import run_git
from harness.git import graph, trees, worktree, writing
from harness.git.objects import SUBMODULE
from harness.git.repo import Repo
from harness.install import launcher
from harness.model import paths
from harness.model.message import Message
from harness.model.text import escape_all, one_line, some
from harness.process import Ended
from harness.rules.codes import Refusal
from harness.run import committing, leftovers
from harness.run.belongings import Interventions
from harness.run.settling import why_refused
from harness.run.state import Stop
from harness.run.worker import Worker, changing_worktrees, clear_locks
from harness.store.snapshot import Snapshot

_LOST_RACE = re.compile(
    "stale info|fetch first|non-fast-forward|cannot lock ref|failed to update ref|atomic transaction failed"
    "|already exists|incorrect old value"
)


def _start_merge(repo: Repo, oid: str, how: str = "--no-ff") -> Ended:
    # A fresh clone has no merge driver yet.
    driver = f"merge.harness.driver={launcher.driver(launcher.python(), launcher.ENTRY)}"
    options = (how, "--no-commit", "--no-overwrite-ignore", "--no-autostash")
    return run_git(repo, "-c", driver, "merge", *options, oid)


def _join_owners_commits(checkout: Repo, remote: str) -> bool:
    """Merge what other machines have landed, where the owner's commands are why this branch has parted."""
    view = ProjectState(checkout)
    if not Interventions(Worker(checkout), remote).commits or view.dirty:
        return False
    # The merge is made in a worktree, as Git's own would overwrite ignored files.
    with Worker(checkout).temporary("merge") as worker:
        if merge(worker, "Merge what other machines have landed", remote, view.head.oid):
            return False
        switching.advance(checkout, worker.repo.head() or "", "merge what other machines have landed")
    return True


def merge(worker: Worker, subject: str, work: str, tip: str) -> str:
    """Leave HEAD at the work on top of `tip`, tested. Else leave it at the work, and say why."""
    repo, problem = worker.repo, ""
    if graph.is_ancestor(repo.objects, tip, work):
        worker.go_to(work)
        return ""
    worker.go_to(tip)
    try:
        if (ended := _start_merge(repo, work)).code:
            said = one_line((ended.errors or ended.output).decode(errors="replace"), 200)
            conflicts = worktree.Survey(repo).changes().conflicts
            problem = f"it conflicts with work that landed meanwhile: {some(conflicts) or said}"
        else:
            leftovers.follow_submodules(repo, leftovers.checked_out(repo))
            # The work that landed meanwhile may need something installed.
            if failed := verify.set_up(ProjectState(repo)):
                raise Refusal(failed)
            committing.commit_tracked(repo, subject, [])
            return ""
    except HarnessError as error:
        problem = f"merged with work that landed meanwhile, it fails: {why_refused(error)}"
    worker.go_to(work)
    return problem


def bring_back(worker: Worker, work: str) -> None:
    """Put work that could not land into the files, conflicts and all, as if it had never been committed."""
    repo = worker.repo
    _start_merge(repo, work, "--squash")
    repo.run("restore", "--source=HEAD", "--staged", "--worktree", "--", paths.LIST, paths.LOG, paths.FOLDER)
    files.remove(os.path.join(repo.git_dir, "SQUASH_MSG"))
    leftovers.follow_submodules(repo, leftovers.checked_out(repo))


def _ref_word(text: str) -> str:
    word = escape_all(text).replace(".", "%2E")
    return word if len(word) <= 100 else word[:80] + hashlib.sha256(word.encode()).hexdigest()[:16]


class Trunk:
    """The branch that is checked out where the run started. Its claims die with the run.

    Workers use it only while they have the turn, so one piece of work lands at a time.
    """

    def __init__(self, repo: Repo) -> None:
        self.repo = repo
        self.held: dict[str, str] = {}
        self.branch = repo.branch()
        self.moved = False  # work has landed that was tested only elsewhere

    def tip(self) -> str:
        if self.repo.branch() != self.branch:
            raise Stop("another branch was checked out while the run worked")
        return self.repo.head() or ""

    def claim(self, feature: str) -> bool:
        self.held[feature] = ""
        return True

    def release(self, feature: str) -> None:
        self.held.pop(feature, None)

    def renew(self) -> None:
        """Claims in memory need no sign of life."""

    def publish(self, commit: str, feature: str) -> bool:
        """Move the trunk on to `commit`. False where the trunk has moved meanwhile."""
        if not graph.is_ancestor(self.repo.objects, self.tip(), commit):
            return False
        self._fast_forward(commit)
        return True

    def _fast_forward(self, commit: str) -> None:
        if commit != (before := self.repo.head()):
            clear_locks(self.repo)
            try:
                switching.advance(self.repo, commit, "land finished work")
            except HarnessError as error:
                problem = f"finished work cannot land in {self.repo.root}"
                raise Stop(f"{problem}: {error.message}; {error.fix}") from None
            self.moved = True
            old, new = (Snapshot.of(self.repo, oid).tree for oid in (before, commit))
            changed = trees.difference(self.repo.objects, old, new)
            links = [path for path, (_, item) in changed.items() if item and item[0] == SUBMODULE]
            leftovers.follow_submodules(self.repo, links)


class RemoteTrunk(Trunk):
    def __init__(self, repo: Repo, remote: str, seconds: float) -> None:
        super().__init__(repo)
        if remote not in repo.text("remote").split("\n"):
            problem = f"{remote!r} is no remote of this clone"
            raise HarnessError("unknown-remote", problem, "see `git remote -v`", USAGE)
        if self.branch is None:
            problem = "`--remote` shares a branch, but HEAD is detached"
            raise HarnessError("detached", problem, "`git switch BRANCH`", USAGE)
        self._remote, self._seconds, self._target = remote, seconds, self.branch
        self._claims = f"refs/harness/claims/{_ref_word(self._target.removeprefix('refs/heads/'))}/"
        self._mirror = f"refs/harness/remotes/{_ref_word(remote)}/{_ref_word(self._target)}/"
        # One run at a time works in a clone, so a claim of this holder that we do not hold is a dead run's.
        place = f"{socket.gethostname()} {uuid.getnode()} {repo.git_dir}"
        self._holder = hashlib.sha256(os.fsencode(place)).hexdigest()[:16]
        self._renewed = time.monotonic()

    def _git(self, command: str, *arguments: str) -> tuple[int, str]:
        options = [word for word in arguments if word.startswith("--")]
        refspecs = [word for word in arguments if not word.startswith("--")]
        env = {"LC_ALL": "C", "GIT_TERMINAL_PROMPT": "0"}
        ended = run_git(self.repo, command, *options, "--", self._remote, *refspecs, env=env)
        return ended.code, (ended.output + ended.errors).decode(errors="replace")

    def _push(self, *arguments: str) -> bool:
        """False where another clone was quicker."""
        code, said = self._git("push", "--porcelain", "--atomic", "--no-follow-tags", *arguments)
        if code and not _LOST_RACE.search(said):
            raise self._unreachable(said)
        return not code

    def _unreachable(self, said: str) -> HarnessError:
        fix = "see that `git fetch` and `git push` work, then run the same command again"
        return HarnessError(
            "git-failed", f"the remote {self._remote} failed: {one_line(said, 400)}", fix, ENVIRONMENT
        )

    def tip(self) -> str:
        """Fetch, and bring this clone's branch and the remote's level."""
        for _ in range(20):
            local = super().tip()
            # A pattern, unlike a name, may match nothing, as on a remote that is still empty.
            refspecs = (f"+{self._target}*:{self._mirror}tip*", f"+{self._claims}*:{self._mirror}claims/*")
            options = ("--quiet", "--prune", "--no-tags", "--no-write-fetch-head")
            # A fetch reads every worktree's HEAD, and fails on one that is half made.
            with changing_worktrees(self.repo):
                code, said = self._git("fetch", *options, *refspecs)
            if code:
                raise self._unreachable(said)
            remote = self.repo.objects.resolve(f"{self._mirror}tip")
            if remote and graph.is_ancestor(self.repo.objects, local, remote):
                self._fast_forward(remote)
                return remote
            if remote and not graph.is_ancestor(self.repo.objects, remote, local):
                if _join_owners_commits(self.repo, remote):
                    continue
                raise Stop(f"this branch and {self._remote}'s have diverged: `git pull`, then run again")
            if self._push(f"{local}:{self._target}"):
                return local
        raise self._unreachable("its branch keeps moving")

    def _swap_claim(self, feature: str, old: str) -> bool:
        until = time.time() + self._seconds
        facts = f"Claim-Version: 1\nClaim-Holder: {self._holder}\nClaim-Until: {until:.3f}\n"
        empty = trees.edit(self.repo.objects, None, {})
        new = writing.create_private(self.repo, empty, [], f"Claim {one_line(feature, 80)}\n\n{facts}")
        ref = self._claims + _ref_word(feature)
        won = self._push("--no-verify", f"--force-with-lease={ref}:{old}", f"{new}:{ref}")
        if won:
            self.held[feature] = new
        return won

    def claim(self, feature: str) -> bool:
        old = self.repo.objects.resolve(f"{self._mirror}claims/{_ref_word(feature)}") or ""
        if old:
            facts = Message(self.repo.objects.commit(old).message)
            until = "".join(facts.values("Claim-Until"))
            alive = until.replace(".", "", 1).isdecimal() and float(until) > time.time()
            if alive and facts.values("Claim-Holder") != [self._holder]:
                return False
        return self._swap_claim(feature, old)

    def renew(self) -> None:
        if time.monotonic() - self._renewed > self._seconds / 3:
            with live.turn(self.repo):
                self._renewed = time.monotonic()
                for feature, old in list(self.held.items()):
                    self._swap_claim(feature, old)

    def _dropping(self, feature: str) -> tuple[str, str]:
        ref = self._claims + _ref_word(feature)
        return f"--force-with-lease={ref}:{self.held[feature]}", f":{ref}"

    def release(self, feature: str) -> None:
        if feature in self.held:
            self._git("push", "--no-verify", *self._dropping(feature))
            del self.held[feature]

    def publish(self, commit: str, feature: str) -> bool:
        """Work lands only together with the end of its claim, so after a takeover it cannot."""
        if not self._push(f"{commit}:{self._target}", *self._dropping(feature)):
            self.tip()
            if self.repo.objects.resolve(f"{self._mirror}claims/{_ref_word(feature)}") != self.held[feature]:
                del self.held[feature]
            return False
        del self.held[feature]
        self._fast_forward(commit)
        return True
