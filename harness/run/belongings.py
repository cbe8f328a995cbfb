"""What the owner or anyone else has, and a session can reach. It stays theirs, or is put back.

That is the Git config, the stash, ignored files, and the commits that came during a session from others.
"""

from __future__ import annotations

import filecmp
import itertools
import marshal
import os
import re

from harness import files
from harness.commands import rescue, revert
from harness.commands.own_commit import OwnCommit
from harness.gate import locks
from harness.gate.replacing import Shelf
from harness.git import graph, porcelain, trees, worktree
from harness.git.repo import Repo
from harness.history import checkpoints, past_commit
from harness.history.past_commit import PastCommit
from harness.model import entries, events, message, paths
from harness.model.entries import Entry, Fields
from harness.model.text import some
from harness.rules import ownership
from harness.run import leftovers
from harness.run.worker import Journal, Worker, clear_locks
from harness.store import live_run
from harness.store.snapshot import Snapshot
from harness.suites import copying
from harness.suites.furnishing import Furniture

_SHARED, _IGNORED, _LOCAL = "shared-before", "ignored-before", "local-before"
# Ordinary work writes these, as `git push -u` and `git submodule update --init` do.
_BOOKKEEPING = ("branch.", "submodule.", "lfs.")
# These tell of the commit that an entry first came in, and not of the owner's decision.
_OF_THE_COMMIT = (
    "result passes reopens changes files evidence settles accepts tests ran not-run flaky ignored"
)
_BEGIN, _END = b"# harness: these stay ignored while a run works\n", b"# harness: end of the run's lines\n"
_BLOCK = re.compile(re.escape(_BEGIN) + rb".*?" + re.escape(_END), re.S)


def _lock(checkout: Repo) -> files.Lock:
    return files.Lock(checkout.state(f"{_SHARED}.lock"))


def note(worker: Worker) -> None:
    """Before a session. While another one runs, the config and the stash may already show its doing."""
    with _lock(worker.checkout), Repo.open(worker.checkout.root) as checkout:
        working, config, stash = files.load(checkout.state(_SHARED)) or ([], b"", [])
        if not (working := [one for one in working if one != worker.repo.git_dir]):
            config, stash = files.read(_config_file(checkout)) or b"", _stash(checkout)
        _save_shared(checkout, [*working, worker.repo.git_dir], config, stash)
        listed = {path for path in rescue.ignored_files(checkout) if not paths.is_cache(path)}
        if not listed.issubset(known := owners_ignored(checkout)):
            files.save(checkout.state(_IGNORED), sorted(listed.union(known)))
            _write_excludes(checkout, _BEGIN + _lines(owners_ignored(checkout)) + _END)


def put_back(worker: Worker, feature: str | None, ended: float) -> None:
    """After a session. A config that has changed since that `ended` is the owner's."""
    checkout = worker.checkout
    with _lock(checkout):
        working, config, stash = files.load(checkout.state(_SHARED)) or ([], b"", [])
        if worker.repo.git_dir not in working:
            return
        if not os.path.exists(path := _config_file(checkout)) or os.path.getmtime(path) <= ended:
            _put_back_config(worker.repo, feature, config)
        _put_back_stash(worker, feature, stash)
        _save_shared(checkout, [one for one in working if one != worker.repo.git_dir], config, stash)


def forget_sessions(checkout: Repo) -> None:
    """For when none is left to settle."""
    files.remove(checkout.state(_SHARED))
    files.remove_tree(checkout.state(_LOCAL))


def _save_shared(checkout: Repo, working: list[str], config: bytes, stash: list[str]) -> None:
    # A remote's address may hold a password.
    files.write(checkout.state(_SHARED), marshal.dumps((working, config, stash)), 0o600)


# The Git config


def _config_file(repo: Repo) -> str:
    return os.path.join(repo.common_dir, "config")


def _config(path: str, *arguments: str) -> tuple[int, str, str]:
    # In the repository, a config that Git cannot read would fail every command.
    return porcelain.attempt(os.sep, "config", "--file", path, *arguments)


def _settings(path: str) -> dict[str, list[str]] | None:
    code, listing, _ = _config(path, "--list", "-z")
    found: dict[str, list[str]] = {}
    for key, has_value, value in (row.partition("\n") for row in listing.split("\0")[:-1]):
        if not key.startswith(_BOOKKEEPING):
            found.setdefault(key, []).append(value if has_value else "true")
    return None if code else found


def _put_back_config(repo: Repo, feature: str | None, before: bytes) -> None:
    if (now := files.read(path := _config_file(repo)) or b"") == before:
        return
    # The session may have left the real file locked.
    files.write(draft := repo.state("config-draft"), before, 0o600)
    old, new = _settings(draft) or {}, _settings(path)
    if keys := [key for key in old | (new or {}) if old.get(key) != (new or {}).get(key)]:
        shelf = Shelf(repo)
        files.write(shelf.place("config"), now)
        told = f"changed the Git config, which is put back: {some(keys)}"
        repo.listener(events.LeftoverSaved(feature, told, shelf.folder))
        files.write(draft, before if new is None else now)
        for key in keys:
            _config(draft, "--unset-all", key)
            for value in old.get(key, []):
                _config(draft, "--add", key, value)
        files.write(path, files.read(draft) or before)
    files.remove(draft)


# The stash


def _stash(checkout: Repo) -> list[str]:
    """Each entry's commit and message, oldest first."""
    return porcelain.attempt(checkout.root, "stash", "list", "--format=%H %gs")[1].splitlines()[::-1]


def _put_back_stash(worker: Worker, feature: str | None, before: list[str]) -> None:
    """With nothing to stash, an agent's `git stash` and `git stash pop` take the owner's entry."""
    now = _stash(worker.checkout) if before else []
    for oid, _, subject in (entry.partition(" ") for entry in before if entry not in now):
        clear_locks(worker.repo)
        porcelain.run(worker.checkout.root, "stash", "store", "--message", subject, oid)
        told = f"took your stash entry, which is put back. Its changes may be in the work too: {subject}"
        worker.repo.listener(events.LeftoverSaved(feature, told, None))


# Ignored files


def owners_ignored(checkout: Repo) -> list[str]:
    """What was ignored in the user's checkout when a session of this run began. Folders end in a slash."""
    return files.load(checkout.state(_IGNORED)) or []


def _lines(names: list[str]) -> bytes:
    """A folder's line also matches a link of that name, which an agent may make in a worker."""
    return b"".join(worktree.ignore_line(name.rstrip("/")) + b"\n" for name in names)


def _write_excludes(repo: Repo, lines: bytes) -> None:
    """These take the place of the run's own lines."""
    path = os.path.join(repo.common_dir, "info", "exclude")
    files.write(path, lines + _BLOCK.sub(b"", files.read(path) or b""))


def release_ignored(checkout: Repo) -> None:
    """When the run ends. What the project's own rules no longer ignore keeps its line."""
    if not (names := owners_ignored(checkout)):
        return
    _write_excludes(checkout, b"")
    present = [name.rstrip("/") for name in names if os.path.lexists(checkout.path(name))]
    if exposed := sorted(set(present) - set(worktree.ignored(checkout, present, even_tracked=True))):
        _write_excludes(checkout, _lines(exposed))
        told = f"stopped ignoring {some(exposed)}. To stay yours, it is now listed in .git/info/exclude"
        checkout.listener(events.LeftoverSaved(None, told, None))
    files.remove(checkout.state(_IGNORED))


class LocalFiles:
    """The ignored files that the tests get, such as `.env`. No revert mends one that a session spoils."""

    def __init__(self, repo: Repo) -> None:
        self._repo, self._folder = repo, repo.state(_LOCAL)

    def _now(self) -> set[str]:
        furniture = Furniture(self._repo, Snapshot.head(self._repo).tree or "", with_dependencies=False)
        places = {name: self._repo.path(name) for name in furniture.paths()}
        return {name for name, place in places.items() if os.path.isfile(place) and not os.path.islink(place)}

    def _noted(self) -> set[str]:
        found = (os.path.join(folder, name) for folder, _, names in os.walk(self._folder) for name in names)
        return {os.path.relpath(path, self._folder) for path in found}

    def note(self) -> None:
        os.makedirs(self._folder, 0o700, exist_ok=True)
        for name in self._noted() - (now := self._now()):
            files.remove(f"{self._folder}/{name}")
        for name in now:
            copying.make_same(self._repo.path(name), f"{self._folder}/{name}")

    def changed(self) -> list[str]:
        if not os.path.isdir(self._folder):
            return []
        _, differing, one_sided = filecmp.cmpfiles(self._folder, self._repo.root, self._noted() | self._now())
        return sorted(differing + one_sided)

    def put_back(self, feature: str | None, names: list[str]) -> None:
        with leftovers.shelving(self._repo, feature, "ignored files that the tests failed with") as shelf:
            for name in names:
                if os.path.lexists(self._repo.path(name)):
                    shelf.take(self._repo.path(name), name)
                copying.make_same(f"{self._folder}/{name}", self._repo.path(name))


# Commits


def _decisions(past: PastCommit) -> list[Entry]:
    """A commit also carries the notes that waited, which may be the agent's."""
    return [entry for entry in past.entries if entry.kind not in entries.LOOSE or ownership.is_owners(entry)]


class Interventions:
    """The owner's commits that the commit `start` does not have. With no `start`, all of this run's."""

    def __init__(self, worker: Worker, start: str | None) -> None:
        self._repo, self._start = worker.repo, start or ""
        self._here = self._made_in(worker.repo)
        self.commits = self._here if worker.is_checkout else self._here + self._made_in(worker.checkout)

    def _made_in(self, place: Repo) -> list[PastCommit]:
        objects = self._repo.objects
        known = filter(objects.find_commit, live_run.owner_commits(place))
        new = (oid for oid in known if not graph.is_ancestor(objects, oid, self._start))
        return [PastCommit.of(self._repo, oid) for oid in new]

    def has(self, past: PastCommit) -> bool:
        return any(one.commit.oid == past.commit.oid for one in self.commits)

    def wrote(self, entry: Entry) -> bool:
        return any(one.id == entry.id for past in self.commits for one in _decisions(past))

    def concerning(self, feature: str) -> int:
        return sum(any(feature in entry.features() for entry in _decisions(past)) for past in self.commits)

    def applied_to(self, start: Snapshot) -> Snapshot:
        """This worktree as it would be, had its agent done nothing."""
        return revert.with_plan_changes(start, self._here, lambda entry: False) if self._here else start

    def _lost(self) -> list[PastCommit]:
        head = self._repo.head() or ""
        return [
            past for past in self._here if not graph.is_ancestor(self._repo.objects, past.commit.oid, head)
        ]

    @property
    def shared_the_checkout(self) -> bool:
        """Then they may be why a session failed: its `git commit` can collide, and its list can go stale."""
        return bool(self._here)

    def is_usurped(self, entry: Entry) -> bool:
        """Whether a revert of the session must take the entry back.

        A plan change that an agent has amended may hold more than the owner wrote. `restore` makes it anew.
        """
        if not ownership.is_owners(entry):
            return False
        source = next((past for past in self.commits if entry.id in [one.id for one in past.entries]), None)
        return source is None or (entry.kind not in entries.LOG_ONLY and source in self._lost())

    def restore(self) -> None:
        """Commit again what an agent's reset, amend or rebase has taken off the branch."""
        for past in self._lost():
            oids = [oid for oid in live_run.owner_commits(self._repo) if oid != past.commit.oid]
            live_run.set_owner_commits(self._repo, oids + repeat(self._repo, past))


def repeat(repo: Repo, past: PastCommit) -> list[str]:
    """Commit the decisions of another commit on HEAD, unless that has them. Gives the commits made."""
    with locks.gate(repo):
        if not (commit := _repetition(Snapshot.head(repo), past)):
            return []
        commit.trailers = [(message.PLAN_CHANGE, why) for why in past.message.values(message.PLAN_CHANGE)]
        return [commit.land().recorded().commit]


def _repetition(head: Snapshot, past: PastCommit) -> OwnCommit | None:
    """Entries that change no file come back as they were, since others may name them by their ids."""
    decisions = _decisions(past)
    missing = [one for one in decisions if one.kind in entries.LOG_ONLY and one.id.encode() not in head.log]
    changes = [one for one in decisions if one.kind not in entries.LOG_ONLY]
    tree = revert.with_change(head, past, changes[-1]) if changes else head
    if tree.same_but_log(head):
        text = f"Restore: {past.commit.subject}"
        return OwnCommit(head, head.with_entries(missing, head.log), "log", None, text) if missing else None
    entry = changes[-1]
    fields: Fields = {key: value for key, value in entry.fields.items() if key not in _OF_THE_COMMIT.split()}
    text = f"{entry.subject}\n\n{entry.body}"
    return OwnCommit(head, tree.with_entries(missing, tree.log), entry.kind, entry.feature, text, fields)


def after_pull(repo: Repo, start: str) -> str:
    """The commit that stands for `start` on this branch, where `git pull --rebase` has made it anew."""
    if graph.is_ancestor(repo.objects, start, repo.head() or ""):
        return start
    old = repo.objects.commit(start)
    for new in map(repo.objects.commit, repo.text("rev-list", "HEAD", f"^{start}", "--").split()):
        if (new.identity("author"), new.subject) == (old.identity("author"), old.subject):
            return new.oid if _held(repo, start, new.oid, "--remotes") else start
    return start


def _held(repo: Repo, start: str, tip: str, *holders: str) -> set[str]:
    """Those of the commits from `start` to `tip` that one of the `holders` has too."""
    span = ("rev-list", "--ignore-missing", tip, f"^{start}")
    return set(repo.text(*span, "--").split()) - set(repo.text(*span, "--not", *holders, "--").split())


def _remote_twins(repo: Repo) -> list[str]:
    """What names this branch on the remotes."""
    if not (branch := (repo.branch() or "").removeprefix("refs/heads/")):
        return []
    upstream = repo.ask("rev-parse", "--quiet", "--verify", "@{upstream}")
    return [f"--remotes=*/{branch}", *filter(None, [upstream])]


class Commits:
    """`all` that a worker has gained since `start`, oldest first, and which are the session's `own`.

    The rest are the owner's changes of the plan, and what the session has pulled or merged. No commit that is
    held elsewhere may be reverted or made anew, even one of its own that it has pushed.
    """

    def __init__(self, worker: Worker, start: Snapshot, journal: Journal) -> None:
        repo, head = worker.repo, Snapshot.head(worker.repo)
        self._repo, self._start, self._head, self._began = repo, start, head.oid, journal.began
        self._checkout = worker.checkout
        self._ignored = {name.rstrip("/") for name in owners_ignored(worker.checkout)}
        self.owners = Interventions(worker, start.oid)
        self.all = past_commit.between(start, head)
        line = itertools.takewhile(lambda one: one.oid != start.oid, checkpoints.main_line(head))
        self.line = [snapshot.oid for snapshot in line]  # newest first
        landed = [] if worker.is_checkout else [repo.text("-C", worker.checkout.root, "rev-parse", "HEAD")]
        merged = _held(repo, start.oid, head.oid, *journal.branches.values(), *landed)
        published = _held(repo, start.oid, head.oid, "--remotes")
        self._elsewhere = merged | published
        self._shared = _held(repo, start.oid, head.oid, *_remote_twins(repo))
        others = merged | {oid for oid in published if not self._is_made_here(oid)}
        self.own = [past for past in self.all if not (past.commit.oid in others or self.owners.has(past))]

    def _is_made_here(self, oid: str) -> bool:
        commit, me = self._repo.objects.commit(oid), self._repo.ask("var", "GIT_COMMITTER_IDENT") or ""
        return commit.time >= int(self._began) and f"<{commit.identity('committer')[1]}>" in me

    @property
    def rewritable(self) -> list[PastCommit]:
        """The session's last commits, none of which is held elsewhere or merges one that is."""

        def is_free(past: PastCommit) -> bool:
            return past in self.own and self._elsewhere.isdisjoint(
                [past.commit.oid, *past.commit.parents[1:]]
            )

        return list(itertools.takewhile(is_free, self.all[::-1]))[::-1]

    def shared_after(self, target: Snapshot) -> Snapshot:
        """The newest commit of this branch that its remote has, where that is newer than `target`."""
        later = itertools.takewhile(lambda oid: oid != target.oid, self.line)
        return next((Snapshot.of(self._repo, oid) for oid in later if oid in self._shared), target)

    def can_revert_to(self, target: Snapshot) -> bool:
        """Whether all since then is the session's or the owner's, and may stay in the history."""
        later = {oid for oid, _ in graph.listed(self._repo, self._head, f"^{target.oid}")}
        exposing = {past.commit.oid for past in self.own if self.exposes(past)}
        return later.isdisjoint(self._elsewhere | exposing)

    def exposes(self, past: PastCommit) -> list[str]:
        """The private files that a commit adds, and the owner's ignored ones."""
        changed = trees.difference(
            self._repo.objects, past.parents[0].tree if past.parents else None, past.snapshot.tree
        )
        added = [path for path in changed if not any(parent.item(path) for parent in past.parents)]
        return list(dict.fromkeys([*(one.path for one in past.private), *self.seized(added)]))

    def seized(self, changed: list[str]) -> list[str]:
        """Those of the paths that were there, and ignored, when the session began."""

        def was_in_ignored_folder(path: str) -> bool:
            folders = (path[:end] for end, letter in enumerate(path) if letter == "/")
            is_inside = not self._ignored.isdisjoint(folders) and os.path.lexists(self._checkout.path(path))
            return is_inside and os.lstat(self._checkout.path(path)).st_mtime < self._began

        ignored = [path for path in changed if path in self._ignored or was_in_ignored_folder(path)]
        return [path for path in ignored if not self._start.item(path)]
