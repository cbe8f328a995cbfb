"""A worker's worktree: where it lives, how it changes commits, and how it goes with nothing lost."""

from __future__ import annotations

import hashlib
import os
import shutil
from contextlib import closing, suppress

from harness.agents.loop import journal, leftovers, processes, stale_locks, submodules
from harness.agents.loop.shelf import Shelf
from harness.errors import HarnessError
from harness.git import porcelain, worktree
from harness.git.commit import Commit
from harness.git.repo import Repo
from harness.model import events, paths
from harness.store.snapshot import Snapshot
from harness.suites import homes
from harness.workflows.recovery import rescue
from harness.workflows.recovery.rescue import WorkState


def home(repo: Repo) -> str:
    """Outside the project: test runners skip what lies under `.git`, and clients refuse to edit there."""
    cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return os.path.join(cache, "harness", "worktrees", _home_name(repo.git_dir))


def _home_name(git_dir: str) -> str:
    return hashlib.sha256(os.fsencode(git_dir)).hexdigest()[:12]


def works_for(worker: Repo, git_dir: str) -> bool:
    """Whether this is a worker of the worktree with that Git folder."""
    return os.path.basename(os.path.dirname(worker.root)) == _home_name(git_dir)


def find(repo: Repo, folder: str) -> Repo | None:
    worker = Repo.find(folder) if os.path.isfile(os.path.join(folder, ".git")) else None
    if worker:
        worker.listener = repo.listener
    return worker


def add(repo: Repo, folder: str, oid: str) -> Repo:
    # A `worktree add` that was killed leaves its place locked, which takes the second `--force`.
    porcelain.run(repo.root, "worktree", "add", "--quiet", "--force", "--force", "--detach", folder, oid)
    worker = find(repo, folder)
    assert worker
    return worker


def go_to(worker: Repo, oid: str) -> None:
    porcelain.run(worker.root, "checkout", "--quiet", "--force", "--no-recurse-submodules", "--detach", oid)
    follow_submodules(worker)


def follow_submodules(worker: Repo) -> None:
    if submodules.stores(worker):
        submodules.follow(worker, list(submodules.checked_out(worker)))


def save(worker: Repo, subject: str) -> str:
    with closing(WorkState(Snapshot.head(worker))) as state:
        return state.save(subject, {"Kind": "session"})


def save_uncommitted(worker: Repo, feature: str | None) -> None:
    """Even a judged session may leave some, in the files that `dirty_ok` names."""
    with closing(WorkState(Snapshot.head(worker))) as state:
        if set(state.changed) - {paths.LOG}:
            ref = state.save("What a worker left uncommitted", {"Kind": "session"})
            worker.listener(events.LeftoverSaved(feature, "left uncommitted files in its worker", ref))


def _is_replaced(repo: Repo, old: Commit, namesakes: list[Commit]) -> bool:
    """The stamp replaces a gated commit, and a commit of the harness's own is made anew once it is tested."""
    return any(
        new.identity("author") == old.identity("author")
        or Snapshot.of(repo, new.oid).digest == Snapshot.of(repo, old.oid).digest
        for new in namesakes
    )


def _save_unreachable(repo: Repo, worker: Repo) -> None:
    """The commits that only this worktree's HEAD, its reflog or its private refs lead to.

    A reviewer's checkout starts from work that has not landed yet, which `repo` still has.
    """
    known = worker.text("rev-list", "--walk-reflogs", "HEAD").split()
    known += worker.text("for-each-ref", "--format=%(objectname)", "refs/worktree", "refs/bisect").split()
    shared = ("--exclude=refs/worktree/*", "--exclude=refs/bisect/*", "--glob=refs/*")
    asked = "\n".join([*known, "HEAD", ""]).encode()
    oids = worker.text("rev-list", "--stdin", "--not", *shared, repo.head() or "", data=asked).split()
    if not (lost := [worker.objects.commit(oid) for oid in oids]):
        return
    since = f"--max-age={min(commit.time for commit in lost)}"
    kept: dict[tuple[str, ...], list[Commit]] = {}
    for one in map(worker.objects.commit, worker.text("rev-list", since, *shared).split()):
        kept.setdefault((*one.parents, one.subject), []).append(one)
    own = [
        one.oid for one in lost if not _is_replaced(worker, one, kept.get((*one.parents, one.subject), []))
    ]
    if own:
        ref = rescue.keep_commits(worker, own, "Commits that only a worker had")
        worker.listener(events.LeftoverSaved(None, "left commits that no ref led to", ref))


def _has_own_work(folder: str) -> bool:
    """False for an untouched clone, such as `init.sh` may make."""
    questions = (("status", "--porcelain"), ("rev-list", "-1", "--all", "--not", "--remotes"))
    return any(porcelain.attempt(folder, *question)[:2] != (0, "") for question in questions)


def _empty(repo: Repo, worker: Repo) -> None:
    """Save all that exists only here."""
    processes.end_strays(worker)
    stale_locks.clear(worker)
    _save_unreachable(repo, worker)
    changes = worktree.Survey(worker).changes()
    leftovers.restore_submodules(worker, None, changes.unstaged)
    submodules.hand_over(worker, repo)
    save_uncommitted(worker, None)
    ignored = leftovers.shed_ignored(worker, journal.unshed_since(worker))
    leftovers.announce(worker, None, ignored, "ignored files")
    shelf, own = Shelf(worker), {worker.path(path) for path in submodules.checked_out(worker)}
    for folder, inner, names in os.walk(worker.root):
        name = os.path.relpath(folder, worker.root)
        if paths.is_cache(f"{name}/"):
            inner.clear()
        elif name != "." and (".git" in inner or (".git" in names and folder not in own)):
            if _has_own_work(folder):
                inner.clear()
                shelf.take(folder, name)
    leftovers.announce(worker, None, shelf, "a nested repository")


def dismiss(repo: Repo, folder: str) -> None:
    """Remove a worker, unless its session is open. One that cannot be read is shelved whole."""
    shelf = Shelf(repo)
    if worker := find(repo, folder):
        with worker:
            if (entry := journal.read(worker)) and entry.feature is not None:
                return
            try:
                _empty(repo, worker)
            except (HarnessError, OSError):
                shutil.copytree(worker.git_dir, os.path.join(shelf.folder, "git"), symlinks=True)
                os.unlink(os.path.join(folder, ".git"))
                shelf.take(folder, "files")
    elif os.path.isdir(folder) and os.listdir(folder):
        shelf.take(folder, "files")
    leftovers.announce(repo, None, shelf, "a worker that Git cannot read")
    homes.remove(repo, folder)
    porcelain.attempt(repo.root, "worktree", "remove", "--force", "--force", folder)
    shutil.rmtree(folder, ignore_errors=True)
    with suppress(OSError):
        os.rmdir(os.path.dirname(folder))
