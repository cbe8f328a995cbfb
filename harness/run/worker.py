"""A worker is a folder in which sessions work: the user's own checkout, or a worktree that the run makes.

Whatever a session has left there, its processes and its locks too, must not stop the next one.
"""

from __future__ import annotations

import glob
import hashlib
import json
import os
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import psutil

from harness import files
from harness.commands import rescue, switching
from harness.commands.project_state import ProjectState
from harness.commands.rescue import WorkState
from harness.errors import HarnessError
from harness.gate import repair
from harness.git import porcelain, worktree
from harness.git.objects import Commit
from harness.git.repo import Repo
from harness.model import entries, events
from harness.model.text import some
from harness.run import keeper, leftovers, notes
from harness.run.state import Stop
from harness.store.cache import release_start
from harness.store.snapshot import Snapshot
from harness.suites import furnishing, homes
from harness.suites.checkout import neighbours
from harness.suites.environment import work_trees

_JOURNAL, _FIRST_SESSION = "session", "unshed"
MARK = "HARNESS_SESSION"
_PATIENCE_SECONDS = 5.0
# A lock's holder that we cannot see, as in another container, gets this long to finish.
_QUIET_SECONDS = 1.0
# These may run for hours, and hold no lock while they do.
_READERS = {"cat-file", "log", "show", "fsmonitor--daemon", "credential-cache--daemon"}
_SLACK_SECONDS, _SLACK_SECONDS_FOR_HEAD = 3, 1


@dataclass
class Journal:
    """The mark that a worker's uncommitted work is an agent's, which lets a killed run resume."""

    feature: str | None  # None for the session that writes the plan
    start: str
    branch: str | None
    branches: dict[str, str]  # the commit of each, when it began
    began: float
    notes: str  # the entries that waited for a commit, which the session may wipe out
    epic: str | None = None  # that the session is to write
    held: bool = False  # a session starts here, so a verdict that comes since is forged
    review: str | None = None  # the value of `--review` for that session
    settled: bool = False  # the session is judged, and `start` is its result, which has yet to land

    @property
    def waiting(self) -> list[entries.Entry]:
        return entries.parse(self.notes.encode())


def branch_tips(repo: Repo, *options: str) -> dict[str, str]:
    rows = repo.text("for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", *options, "refs/heads")
    return dict(row.split() for row in rows.splitlines())


class Worker:
    """`repo` is the worker's own folder, and `checkout` the one in which the run was started."""

    def __init__(self, checkout: Repo, repo: Repo | None = None, number: int | None = None) -> None:
        self.checkout, self.repo, self.number = checkout, repo or checkout, number
        self.is_checkout = repo is None

    def begin(self, feature: str | None, **facts: Any) -> Journal:
        repo = self.repo
        waiting = b"".join(entry.render() for entry in notes.waiting(repo)).decode()
        journal = Journal(
            feature, repo.head() or "", repo.branch(), branch_tips(repo), time.time(), waiting, **facts
        )
        files.write(repo.state(_JOURNAL), json.dumps(vars(journal)).encode())
        return journal

    def journal(self) -> Journal | None:
        try:
            return Journal(**json.loads(files.read(self.repo.state(_JOURNAL)) or b""))
        except (ValueError, TypeError):
            return None

    def end(self) -> None:
        files.remove(self.repo.state(_JOURNAL))
        release_start(self.repo)

    def beat(self) -> None:
        """The journal's time says until when the session lived."""
        if not os.path.exists(self.repo.state(_FIRST_SESSION)):
            files.write(self.repo.state(_FIRST_SESSION), b"")
        with suppress(FileNotFoundError):
            os.utime(self.repo.state(_JOURNAL))

    @property
    def last_seen(self) -> float:
        """A time after which the last session cannot have changed anything."""
        return files.time_of(self.repo.state(_JOURNAL)) + _SLACK_SECONDS

    def was_touched(self, journal: Journal) -> bool:
        """Whether the user has edited, committed or switched branches here since the session ended."""
        if not self.is_checkout:
            return False
        repo, view = self.repo, ProjectState(self.repo)
        ended = files.time_of(repo.state(_JOURNAL))
        edits = [files.time_of(repo.path(path)) for path in view.dirty]
        edits.append(view.head.commit.time if view.head.commit else 0)
        moves = [files.time_of(os.path.join(repo.git_dir, name)) for name in ("HEAD", "reftable/tables.list")]
        switched = repo.branch() != journal.branch and max(moves) > ended + _SLACK_SECONDS_FOR_HEAD
        return switched or max(edits) > self.last_seen

    def save(self, subject: str) -> str:
        """HEAD and the files, under a rescue ref."""
        with closing(WorkState(Snapshot.head(self.repo))) as state:
            return state.save(subject, {"Kind": "session"})

    def go_to(self, oid: str) -> None:
        """For a worktree. Even a judged session may leave work there, in the files that `dirty_ok` names."""
        repo = self.repo
        if worktree.operation(repo) == "merge":
            repo.run("merge", "--abort")
        for place in switching.reset(repo, oid, "What a worker left uncommitted"):
            repo.listener(events.LeftoverSaved(None, "left uncommitted files in its worker", place))
        leftovers.follow_submodules(repo, leftovers.checked_out(repo))

    def move_in(self, oid: str, with_dependencies: bool = True) -> None:
        """Bring a worktree to this commit, with all that the tests get in their checkout."""
        self.go_to(oid)
        # Other threads use the run's own `Repo`.
        with Repo.open(self.checkout.root) as checkout:
            furnishing.furnish(checkout, self.repo, with_dependencies)

    @contextmanager
    def temporary(self, name: str, with_dependencies: bool = True) -> Iterator[Worker]:
        """Another worker at this one's HEAD. Whatever is left there afterwards is saved."""
        head = self.repo.head() or ""
        place = hire(self.checkout, name, head, self.number)
        try:
            with place.repo:
                leftovers.lend_submodules(self.repo, place.repo)
                place.move_in(head, with_dependencies)
                yield place
        finally:
            dismiss(self.checkout, os.path.dirname(place.repo.root), place.repo.root, head)

    def recover(self) -> None:
        """After a kill: end what still runs here, and finish what was half done."""
        end_strays(self.repo)
        clear_locks(self.repo)
        repair.finish_killed(self.repo)


def home(checkout: Repo) -> str:
    """Outside the project: test runners skip what lies under `.git`, and clients refuse to edit there."""
    cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return os.path.join(
        cache, "harness", "worktrees", hashlib.sha256(os.fsencode(checkout.git_dir)).hexdigest()[:12]
    )


def _lock_reason(checkout: Repo) -> str:
    """It names the checkout in a way that outlives a renaming of the project."""
    return f"harness run ({os.path.relpath(checkout.git_dir, checkout.common_dir)})"


def _is_ours(checkout: Repo, folder: str) -> bool:
    """After a renaming of the project, its link is mended. After a copying, it is still the original's."""
    link = files.text(f"{folder}/.git") if os.path.isfile(f"{folder}/.git") else ""
    git_dir = os.path.join(folder, link.removeprefix("gitdir:").strip())
    if not os.path.isdir(git_dir):
        porcelain.attempt(checkout.root, "worktree", "repair", folder)
    return not link or not os.path.isdir(git_dir) or os.path.samefile(f"{git_dir}/../..", checkout.common_dir)


def rooms(checkout: Repo) -> dict[str, str]:
    """Each folder that the run has made for a worker, with the worktree that is or was in it."""
    place = os.path.realpath(home(checkout))
    names = os.listdir(place) if os.path.isdir(place) else []
    found = {f"{place}/{name}": f"{place}/{name}" for name in names}
    for record in os.fsdecode(checkout.run("worktree", "list", "--porcelain", "-z")).split("\0\0"):
        facts = dict(row.partition(" ")[::2] for row in record.split("\0"))
        if facts.get("locked") == _lock_reason(checkout) and _is_ours(checkout, facts["worktree"]):
            found[os.path.dirname(facts["worktree"])] = facts["worktree"]
    return dict(sorted(found.items()))


def find(checkout: Repo, folder: str, number: int | None = None) -> Worker | None:
    repo = Repo.find(folder) if os.path.isfile(os.path.join(folder, ".git")) else None
    if repo is None:
        return None
    repo.listener, repo.hook_seconds = checkout.listener, checkout.hook_seconds
    return Worker(checkout, repo, number)


def changing_worktrees(checkout: Repo) -> files.Lock:
    """Git can trip over a worktree that another process is just adding or removing."""
    return files.Lock(checkout.shared_state("worktrees.lock"))


def hire(checkout: Repo, name: str, oid: str, number: int | None) -> Worker:
    """Its folder has the project's name, and links to the project's neighbours, as in `../shared`."""
    room = os.path.join(os.path.realpath(home(checkout)), name)
    folder = os.path.join(room, os.path.basename(checkout.root) or "root")
    if os.path.lexists(room):
        dismiss(checkout, room, folder, oid)  # A killed run has left it.
    with changing_worktrees(checkout):
        # Locked, it is safe from tools that tidy worktrees. A killed `add` takes the second `--force`.
        adding = ("worktree", "add", "--force", "--force", "--detach", "--no-checkout")
        porcelain.run(checkout.root, *adding, "--lock", "--reason", _lock_reason(checkout), folder, oid)
    worker = find(checkout, folder, number)
    assert worker
    # git-crypt looks for its key in each worktree's own Git folder.
    if os.path.isdir(keys := os.path.join(checkout.git_dir, "git-crypt")):
        os.symlink(keys, os.path.join(worker.repo.git_dir, "git-crypt"))
    worker.repo.run("read-tree", "--reset", "-u", "--no-recurse-submodules", oid)
    for neighbour, real in neighbours(checkout).items():
        if not os.path.lexists(link := os.path.join(room, neighbour)):
            os.symlink(real, link)
    return worker


def _replaces(repo: Repo, new: Commit, old: Commit) -> bool:
    """The stamp replaces a gated commit, and a commit of the harness's own is made anew once it is tested."""
    return (new.parents, new.subject) == (old.parents, old.subject) and (
        new.identity("author") == old.identity("author")
        or Snapshot.of(repo, new.oid).digest == Snapshot.of(repo, old.oid).digest
    )


def _save_unreachable(worker: Repo, start: str) -> None:
    """The commits that only this worktree's HEAD, its reflog or its private refs lead to."""
    known = worker.text("rev-list", "--walk-reflogs", "HEAD").split()
    known += worker.text("for-each-ref", "--format=%(objectname)", "refs/worktree", "refs/bisect").split()
    shared = ("--exclude=refs/worktree/*", "--exclude=refs/bisect/*", "--glob=refs/*")
    asked = "\n".join([*known, "HEAD", ""]).encode()
    oids = worker.text("rev-list", "--stdin", "--not", *shared, start, data=asked).split()
    if not (lost := [worker.objects.commit(oid) for oid in oids]):
        return
    since = f"--max-age={min(commit.time for commit in lost)}"
    kept = [worker.objects.commit(oid) for oid in worker.text("rev-list", since, *shared).split()]
    if own := [old.oid for old in lost if not any(_replaces(worker, new, old) for new in kept)]:
        ref = rescue.keep_commits(worker, own, "Commits that only a worker had")
        worker.listener(events.LeftoverSaved(None, "left commits that no ref led to", ref))


def _empty(worker: Worker, start: str) -> None:
    """Save all that exists only here."""
    repo = worker.repo
    worker.recover()
    _save_unreachable(repo, start)
    leftovers.restore_submodules(repo, None, worktree.Survey(repo).changes().unstaged)
    leftovers.hand_over_submodules(repo, worker.checkout)
    leftovers.shelve_unseen(repo, files.time_of(repo.state(_FIRST_SESSION)) or float("inf"))
    worker.go_to(repo.head() or "")


def dismiss(checkout: Repo, room: str, folder: str, start: str = "") -> None:
    """Remove a worker, unless its session is open. What Git cannot read is shelved whole.

    A reviewer has its `start` at work that has not landed yet, and that another worker still has.
    """
    with (
        changing_worktrees(checkout),
        leftovers.shelving(checkout, None, "files in a worker's place") as shelf,
    ):
        leftovers.open_tree(room)
        if worker := find(checkout, folder):
            with worker.repo:
                if (journal := worker.journal()) and journal.feature is not None:
                    return
                try:
                    _empty(worker, start or checkout.head() or "")
                    files.remove_tree(folder)
                except (HarnessError, OSError):
                    files.remove(os.path.join(folder, ".git"))
                    shelf.take(worker.repo.git_dir, "git")
        for entry in list(os.scandir(room)) if os.path.isdir(room) else []:
            if not entry.is_symlink():
                shelf.take(entry.path, entry.name)
        homes.remove(checkout, folder)
        files.remove_tree(room)
        porcelain.attempt(checkout.root, "worktree", "remove", "--force", "--force", folder)
        with suppress(OSError):
            os.rmdir(os.path.dirname(room))


# The processes and the locks that a session leaves


def mark(repo: Repo) -> str:
    """A worktree has one session at a time. The inode tells it from one at the same path in a container."""
    place = f"{repo.git_dir} {os.stat(repo.git_dir).st_ino}"
    return hashlib.sha256(os.fsencode(place)).hexdigest()[:20]


def end_strays(repo: Repo) -> None:
    """End what still runs of this worktree's last session, as it may where the keeper itself was killed."""
    # A child that cleared its environment stays known after its parent has gone.
    known, wanted = set[psutil.Process](), mark(repo)

    def find() -> set[int]:
        for pid in psutil.pids():
            with suppress(psutil.Error, OSError):
                if (process := psutil.Process(pid)).environ().get(MARK) == wanted:
                    known.update([process, *process.children(recursive=True)])
        return keeper.living(known)

    # We may be part of that session ourselves.
    if os.environ.get(MARK) != wanted:
        keeper.end_all(find)


def _locks_in(git_dir: str) -> list[str]:
    # `packed-refs.new` is made under a lock, and stops Git just as one does.
    patterns = ("*.lock", "packed-refs.new", "refs/**/*.lock", "logs/**/*.lock", "reftable/*.lock")
    folder = glob.escape(git_dir)
    return [path for pattern in patterns for path in glob.glob(f"{folder}/{pattern}", recursive=True)]


def _identity(path: str) -> tuple[int, int] | None:
    try:
        facts = os.lstat(path)
    except OSError:
        return None
    return facts.st_ino, facts.st_ctime_ns


def _may_lock(words: list[str]) -> bool:
    name = os.path.basename(words[0]) if words else ""
    if name != "git" and not name.startswith("git-"):
        return False
    pairs = zip(words, words[1:], strict=False)
    command = next((word for last, word in pairs if last not in ("-C", "-c") and word[:1] != "-"), "")
    return command not in _READERS


def _works_in(process: psutil.Process, places: list[str]) -> bool:
    try:
        folder, words = process.cwd(), [*process.cmdline(), process.environ().get("GIT_DIR", "")]
    except psutil.AccessDenied:
        return True
    named = [os.path.realpath(os.path.join(folder, word.rpartition("=")[2])) for word in words]
    return any(f"{path}/".startswith(f"{os.path.realpath(place)}/") for path in named for place in places)


def _suspects(lock: str, places: list[str]) -> list[psutil.Process]:
    """The processes that may hold the lock."""
    found, real = [], os.path.realpath(lock)
    for pid in psutil.pids():
        with suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            is_git_here = _may_lock(process.cmdline()) and _works_in(process, places)
            if is_git_here or any(file.path == real for file in process.open_files()):
                found.append(process)
    return found


def clear_locks(repo: Repo) -> None:
    """Remove the lock files that killed Git commands have left, or stop the run where it needs one of them.

    A lock does not name its holder, and Git often closes the file while it still holds it. But the holder is
    among the processes that live when the lock is first seen. Once those have gone, the same lock is stale.
    """
    folders = {repo.git_dir, repo.common_dir, *leftovers.submodule_stores(repo)}
    seen = {lock: _identity(lock) for folder in folders for lock in _locks_in(folder)}
    if not seen:
        return
    own = [os.path.join(repo.git_dir, name) for name in ("index.lock", "HEAD.lock")]
    here, anywhere = [repo.root, repo.git_dir], [repo.root, repo.common_dir, *work_trees(repo.common_dir)]
    suspects = {lock: _suspects(lock, here if lock in own else anywhere) for lock in seen}
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while seen and time.monotonic() < deadline:
        for lock, identity in list(seen.items()):
            if identity is None or _identity(lock) != identity:
                del seen[lock]
            elif not keeper.living(suspects[lock]) and abs(time.time() - identity[1] / 1e9) > _QUIET_SECONDS:
                files.remove(lock)
        time.sleep(0.05)
    needed = [*own, os.path.join(repo.common_dir, f"{repo.branch()}.lock")]
    if held := [lock for lock in seen if lock in needed]:
        raise Stop(
            f"a live process may hold {some(held)}. Let it finish, or delete the file if no Git command runs"
        )
