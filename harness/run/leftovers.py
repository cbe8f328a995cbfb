"""Keep the work that no commit of the project can hold: other repositories, submodules and ignored files."""

from __future__ import annotations

import os
import shutil
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from harness import files
from harness.commands import rescue
from harness.commands.project_state import ProjectState
from harness.gate.replacing import Shelf
from harness.git import porcelain, worktree, writing
from harness.git.objects import SUBMODULE
from harness.git.repo import Repo
from harness.model import events, paths
from harness.model.text import some
from harness.suites.furnishing import is_build_cache

KEPT = "refs/harness/kept/"
_FETCH = ("fetch", "--quiet", "--no-tags", "--update-shallow", "--no-recurse-submodules")
_OF_A_CHECKOUT = ("index", "modules", "worktrees")
_NO_SIDE_EFFECTS = ("-c", f"core.hooksPath={os.devnull}", "-c", "protocol.file.allow=always")


@contextmanager
def shelving(repo: Repo, feature: str | None, what: str) -> Iterator[Shelf]:
    """Afterwards the run says what is on the shelf, and where that is."""
    shelf = Shelf(repo)
    try:
        yield shelf
    finally:
        if shelf.names:
            repo.listener(events.LeftoverSaved(feature, f"left {what}: {some(shelf.names)}", shelf.folder))


def _open_up(place: str) -> None:
    """Nothing can be moved out of a read-only folder, such as those of Go's module cache."""
    needed = stat.S_IRWXU if os.path.isdir(place) else stat.S_IRUSR
    with suppress(OSError):
        if not os.path.islink(place) and ~(mode := os.stat(place).st_mode) & needed:
            os.chmod(place, mode | needed)


def open_paths(repo: Repo, changed: list[str]) -> None:
    folders = {path[:end] for path in changed for end, letter in enumerate(path) if letter == "/"}
    for path in ["", *sorted(folders), *changed]:
        _open_up(repo.path(path))


def open_tree(top: str) -> None:
    _open_up(top)
    for folder, inner, names in os.walk(top):
        for name in inner + names:
            _open_up(os.path.join(folder, name))


def move_nested(repo: Repo, feature: str | None) -> bool:
    """No commit can hold a nested repository, and no run starts beside one. True if there was any."""
    with shelving(repo, feature, "a nested repository") as shelf:
        for path in ProjectState(repo).dirty:
            if path.endswith("/"):
                shelf.take(repo.path(path[:-1]), path[:-1])
    return bool(shelf.names)


def restore_submodules(repo: Repo, feature: str | None, changed: list[str]) -> bool:
    """True if any of the `changed` paths was a submodule."""
    with shelving(repo, feature, "a nested repository") as shelf:
        saved = _put_back(repo, changed, shelf) if changed else {}
    for path, ref in saved.items():
        repo.listener(events.LeftoverSaved(feature, f"left work in the submodule {path}", f"its {ref}"))
    return bool(saved)


def clear(repo: Repo, feature: str | None) -> bool:
    """After a revert, this leaves the worktree clean. True if anything was moved."""
    dirty = ProjectState(repo).dirty
    return bool(dirty) and restore_submodules(repo, feature, dirty) | move_nested(repo, feature)


def _pieces(repo: Repo, path: str) -> Iterator[str]:
    """The files and the whole repositories at or below `path`, without what a tool can make again."""
    place = repo.path(path)
    is_folder = os.path.isdir(place) and not os.path.islink(place)
    is_cache = paths.is_cache(path + "/" * is_folder) or is_build_cache(place)
    if is_cache or os.path.exists(f"{place}/pyvenv.cfg"):
        return
    if is_folder and not worktree.is_repository(repo, path):
        for name in os.listdir(place):
            yield from _pieces(repo, f"{path}/{name}")
    elif os.path.lexists(place):
        yield path


def _has_own_work(folder: str) -> bool:
    """False for an untouched clone, such as `init.sh` may make."""
    questions = (("status", "--porcelain"), ("rev-list", "-1", "--all", "--not", "--remotes"))
    return any(porcelain.attempt(folder, *question)[:2] != (0, "") for question in questions)


def shelve_unseen(worker: Repo, since: float) -> None:
    """Keep what Git does not see of a worker: repositories with work, and files written `since` then."""
    # Git sees nothing in the folder of a submodule that is not checked out.
    vacant = _recorded(worker).keys() - checked_out(worker)
    untracked = worktree.split(worker.run("ls-files", "-z", "--others"))
    unseen = [*rescue.ignored_files(worker), *vacant, *(path for path in untracked if path.endswith("/"))]
    with shelving(worker, None, "what Git does not track") as shelf:
        for piece in sorted({piece for path in unseen for piece in _pieces(worker, path.rstrip("/"))}):
            place, is_repository = worker.path(piece), worktree.is_repository(worker, piece)
            has_work = _has_own_work(place) if is_repository else os.lstat(place).st_ctime >= since
            if has_work:
                shelf.take(place, piece)


# Each worktree has its own copy of a submodule's repository.


def _in_store(store: str, *arguments: str) -> str:
    # The work tree that its config names may be gone.
    return porcelain.run(store, *_NO_SIDE_EFFECTS, "--git-dir=.", "--work-tree=.", *arguments)


def submodule_stores(repo: Repo) -> list[str]:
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
        files.remove_tree(draft)
        shutil.copytree(
            source, draft, symlinks=True, ignore=lambda at, _: _OF_A_CHECKOUT if at == source else ()
        )
        config = os.path.join(draft, "config")
        porcelain.attempt(os.sep, "config", "--file", config, "--unset", "core.worktree")
        os.rename(draft, target)
    _in_store(target, *_FETCH, source, f"+{KEPT}*:{KEPT}*")


def hand_over_submodules(worker: Repo, repo: Repo) -> None:
    """Make each commit of the worker's submodules reachable in the user's checkout."""
    targets = {
        store: os.path.join(repo.git_dir, os.path.relpath(store, worker.git_dir))
        for store in submodule_stores(worker)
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


def lend_submodules(repo: Repo, worker: Repo) -> None:
    """Give a worker the commits that others have handed over, which no remote could give it."""
    for store in submodule_stores(repo):
        if _in_store(store, "for-each-ref", "--count=1", KEPT):
            _copy_commits(store, os.path.join(worker.git_dir, os.path.relpath(store, repo.git_dir)))


def follow_submodules(repo: Repo, paths: Iterable[str]) -> None:
    """Check out the recorded commits. Git refuses where that would overwrite an edit."""
    for path in paths:
        options = ("--quiet", "--init", "--recursive", "--checkout")
        porcelain.attempt(repo.root, "--literal-pathspecs", "submodule", "update", *options, "--", path)


def _put_back(repo: Repo, paths: list[str], shelf: Shelf) -> dict[str, str]:
    """Return these submodules to their recorded commits. Gives the ref, in each, that has what was there."""
    saved: dict[str, str] = {}
    for path, recorded in checked_out(repo).items():
        if path not in paths:
            continue
        with Repo.open(repo.path(path)) as inner:
            changes = worktree.Survey(inner).changes()
            deeper = _put_back(inner, changes.unstaged, shelf)
            saved |= {f"{path}/{name}": ref for name, ref in deeper.items()}
            for name in changes.untracked:
                if name.endswith("/"):
                    shelf.take(inner.path(name[:-1]), f"{path}/{name[:-1]}")
            saved[path] = _save(inner)
            inner.run(*_NO_SIDE_EFFECTS, "reset", "--quiet", "--hard")
            inner.start(*_NO_SIDE_EFFECTS, "checkout", "--quiet", "--detach", recorded).finish()
    follow_submodules(repo, [path for path in saved if path in paths])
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
