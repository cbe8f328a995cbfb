"""Keep what sessions do in submodules. Each worktree has its own copy of a submodule's repository."""

from __future__ import annotations

import os
import shutil
from collections.abc import Callable

from harness.agents.loop.shelf import Shelf
from harness.git import porcelain, worktree, writing
from harness.git.objects import SUBMODULE
from harness.git.repo import Repo

KEPT = "refs/harness/kept/"
_FETCH = ("fetch", "--quiet", "--no-tags", "--update-shallow", "--no-recurse-submodules")
_NO_SIDE_EFFECTS = ("-c", f"core.hooksPath={os.devnull}", "-c", "protocol.file.allow=always")


def _in_store(store: str, *arguments: str) -> str:
    # The work tree that its config names may be gone.
    return porcelain.run(store, *_NO_SIDE_EFFECTS, "--git-dir=.", "--work-tree=.", *arguments)


def stores(repo: Repo) -> list[str]:
    """The Git folders of this worktree's submodules, each before those of its own submodules."""
    found = []
    for folder, inner, names in os.walk(os.path.join(repo.git_dir, "modules")):
        if "HEAD" in names and "objects" in inner:
            found.append(folder)
            inner[:] = ["modules"] if "modules" in inner else []
    return found


def _recorded(repo: Repo) -> dict[str, str]:
    rows = (row.partition("\t") for row in worktree.split(repo.run("ls-files", "-z", "--stage")))
    return {path: facts.split()[1] for facts, _, path in rows if facts.startswith(SUBMODULE)}


def checked_out(repo: Repo) -> dict[str, str]:
    """The submodules that have files here, each with the commit that the index records."""
    return {path: oid for path, oid in _recorded(repo).items() if worktree.is_repository(repo, path)}


def vacant(repo: Repo) -> list[str]:
    """The folders of submodules that are not checked out. Git sees nothing that is written there."""
    folders = [path for path in _recorded(repo) if os.path.isdir(repo.path(path))]
    return [path for path in folders if not worktree.is_repository(repo, path)]


def _pin(store: str) -> list[str]:
    """Give a ref to each commit that no remote has, even to one that only a reflog knows."""
    unpublished = ("--all", "--reflog", "--not", "--remotes", "--tags")
    rows = [row.split() for row in _in_store(store, "rev-list", "--parents", *unpublished).splitlines()]
    tips = {row[0] for row in rows} - {parent for row in rows for parent in row[1:]}
    tagged = _in_store(store, "rev-list", "--no-walk=unsorted", "--tags", "--not", "--remotes").split()
    for oid in (pinned := sorted({*tips, *tagged})):
        _in_store(store, "update-ref", KEPT + oid, oid)
    return pinned


def _copy_commits(source: str, target: str) -> None:
    if not os.path.isdir(target):
        # `git submodule update` takes up a repository that it finds in this place.
        draft = f"{target}.harness-tmp"
        shutil.rmtree(draft, ignore_errors=True)
        shutil.copytree(source, draft, symlinks=True, ignore=_without_checkout(source))
        config = os.path.join(draft, "config")
        porcelain.attempt(os.sep, "config", "--file", config, "--unset", "core.worktree")
        os.rename(draft, target)
    _in_store(target, *_FETCH, source, f"+{KEPT}*:{KEPT}*")


def _without_checkout(store: str) -> Callable[[str, list[str]], list[str]]:
    return lambda folder, _: ["index", "modules", "worktrees"] if folder == store else []


def hand_over(worker: Repo, repo: Repo) -> None:
    """Make each commit of the worker's submodules reachable in the user's checkout."""
    targets = {
        store: os.path.join(repo.git_dir, os.path.relpath(store, worker.git_dir)) for store in stores(worker)
    }
    for path in checked_out(worker):
        with Repo.open(worker.path(path)) as inner:
            if worktree.is_repository(repo, path):
                with Repo.open(repo.path(path)) as users:
                    targets[inner.git_dir] = users.git_dir
            else:
                # A repository that was added with plain `git add` has no place but the project's own.
                targets.setdefault(inner.git_dir, repo.common_dir)
    for store, target in targets.items():
        if _pin(store):
            _copy_commits(store, target)


def lend(repo: Repo, worker: Repo) -> None:
    """Give a worker the commits that others have handed over, which no remote could give it."""
    for store in stores(repo):
        if _in_store(store, "for-each-ref", "--count=1", KEPT):
            _copy_commits(store, os.path.join(worker.git_dir, os.path.relpath(store, repo.git_dir)))


def follow(repo: Repo, paths: list[str]) -> None:
    """Check out the recorded commits. Git refuses where that would overwrite an edit."""
    for path in paths:
        options = ("--quiet", "--init", "--recursive", "--checkout")
        porcelain.attempt(repo.root, "--literal-pathspecs", "submodule", "update", *options, "--", path)


def put_back(repo: Repo, paths: list[str], shelf: Shelf) -> dict[str, str]:
    """Return these submodules to their recorded commits. Gives the ref, in each, that has what was there."""
    saved: dict[str, str] = {}
    for path, recorded in checked_out(repo).items():
        if path not in paths:
            continue
        with Repo.open(repo.path(path)) as inner:
            changes = worktree.Survey(inner).changes()
            deeper = put_back(inner, changes.unstaged, shelf)
            saved |= {f"{path}/{name}": ref for name, ref in deeper.items()}
            for name in changes.untracked:
                if name.endswith("/"):
                    shelf.take(inner.path(name[:-1]), f"{path}/{name[:-1]}")
            saved[path] = _save(inner)
            inner.run(*_NO_SIDE_EFFECTS, "reset", "--quiet", "--hard")
            inner.start(*_NO_SIDE_EFFECTS, "checkout", "--quiet", "--detach", recorded).finish()
    follow(repo, [path for path in saved if path in paths])
    return saved


def _save(inner: Repo) -> str:
    """A commit of all the files, on top of HEAD. They stay staged, so a reset removes the new ones."""
    _pin(inner.git_dir)
    inner.run("add", "--all")
    tree, oid = inner.text("write-tree"), inner.head() or ""
    if tree != inner.objects.commit(oid).tree:
        oid = writing.create_private(inner, tree, [oid], "What a session left uncommitted\n")
    inner.run("update-ref", KEPT + oid, oid)
    return KEPT + oid
