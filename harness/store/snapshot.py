"""The harness's files as one tree holds them."""

from __future__ import annotations

import hashlib
import zlib
from collections.abc import Sequence
from functools import cached_property

from harness.errors import HarnessError
from harness.git import trees
from harness.git.objects import FOLDER, Commit, Item, Listing
from harness.git.repo import Repo
from harness.git.trees import Tree
from harness.model import entries, log_text, message, paths, plan, plan_text
from harness.model.entries import Entry
from harness.model.memory import Memory, essence
from harness.model.plan import NONE, Data, Plan
from harness.model.record import NOTHING, TEST, Record
from harness.model.settings import Config, Goals
from harness.model.text import escape
from harness.store import cache, evidence, settings, working_log
from harness.store.entry_folder import EntryFolder, listing

_HEADS, _REMOTES = "refs/heads/", "refs/remotes/"
_USUAL = ("main", "master", "trunk")
_MOST_BRANCHES = 50


def default_branch(repo: Repo) -> str | None:
    """Its short name, or None where nothing says which it is.

    The Git setting `harness.defaultBranch` decides, then a remote's HEAD, and then the usual names.
    """
    if chosen := repo.ask("config", "harness.defaultBranch"):
        return chosen.removeprefix(_HEADS)
    rows = repo.text("for-each-ref", "--format=%(refname) %(symref)", _HEADS, f"{_REMOTES}*/HEAD")
    targets = dict(row.partition(" ")[::2] for row in rows.splitlines())
    for ref in sorted(targets, key=lambda ref: ref != f"{_REMOTES}origin/HEAD"):
        if ref.startswith(_REMOTES) and targets[ref]:
            return targets[ref].removeprefix(ref.removesuffix("HEAD"))
    local = [ref.removeprefix(_HEADS) for ref in targets if ref.startswith(_HEADS)]
    names = (repo.ask("config", "init.defaultBranch"), *_USUAL)
    # With a remote, a lone branch may well be a pull request that was cloned by itself.
    alone = local[0] if len(local) == 1 and not repo.ask("remote") else None
    return next((name for name in names if name in local), alone)


def is_on_default(repo: Repo) -> bool:
    """False on a detached HEAD."""
    branch = repo.branch()
    return branch is not None and branch.removeprefix(_HEADS) == default_branch(repo)


_KEPT = 5
_recent: dict[tuple[str, bool], Plan | HarnessError] = {}  # lists, by blob and by `initialised`


class Snapshot(Tree):
    """A tree, read as a project under the harness.

    `log`, `record` and `evidence_tree` include what waits in the tree's entry files.
    """

    def __init__(
        self, repo: Repo, tree: str | None, commit: Commit | None = None, list_path: str = paths.LIST
    ) -> None:
        super().__init__(repo, tree, commit)
        self.list_path = list_path
        # The log file, where it is known to be a start of the text that such snapshots share.
        self.log_start: memoryview | None = None

    @classmethod
    def of(cls, repo: Repo, oid: str | None, list_path: str = paths.LIST) -> Snapshot:
        found = Tree.of(repo, oid)
        return cls(repo, found.tree, found.commit, list_path)

    @classmethod
    def head(cls, repo: Repo) -> Snapshot:
        return cls.of(repo, repo.head())

    def parents(self) -> list[Snapshot]:
        """Those that a shallow clone has."""
        found = map(self.repo.objects.find_commit, self.commit.parents if self.commit else [])
        return [Snapshot(self.repo, commit.tree, commit, self.list_path) for commit in found if commit]

    def unmerged(self) -> dict[str, Snapshot]:
        """The tips of the newest branches, local or remote, that this commit lacks."""
        newest = ("--sort=-committerdate", f"--count={_MOST_BRANCHES}", f"--no-merged={self.oid}")
        shape = "--format=%(if)%(symref)%(then)%(else)%(refname:lstrip=2) %(objectname)%(end)"
        rows = self.repo.text("for-each-ref", *newest, shape, _HEADS, _REMOTES).split("\n")
        return {name: Snapshot.of(self.repo, oid) for name, oid in (row.split(" ") for row in rows if row)}

    def with_plan(self, new: Plan) -> Snapshot:
        """The tree with this list, in the layout of its own. Features that fail again lose their proof."""
        tree = self.with_files({paths.LIST: plan_text.rewrite(self.read(paths.LIST) or b"", new)})
        return tree.without_proof(
            [id for id, data in self.plan.items.items() if data["passes"] and not new[id].passes]
        )

    @property
    def entry_files(self) -> dict[str, Item]:
        """By path. Only branches under `pull_requests` write any."""
        return self._listed[0]

    @cached_property
    def _listed(self) -> tuple[dict[str, Item], Listing]:
        folder = trees.folder_id(self.item(paths.ENTRY_FILES))
        return listing(self.repo, folder) if folder else ({}, {})

    @cached_property
    def _folder(self) -> EntryFolder:
        """The trees that one commit is made from mostly share it."""
        parts = self.entry_files, self.blob_id(paths.LOG), self.evidence_folder
        known, folder = self.repo.parsed.get("entry-folder", (None, None))
        folder = folder if known == parts else EntryFolder(self.repo, *parts)
        self.repo.parsed["entry-folder"] = parts, folder
        return folder

    def with_log(self, log: bytes) -> Snapshot:
        """The tree with this as its whole log, and with no entry files."""
        moved: dict[str, Item | None] = dict.fromkeys(self.entry_files)
        if moved:
            moved[paths.EVIDENCE] = (FOLDER, tree) if (tree := self.evidence_tree) else None
        return self.edited(moved).with_files({paths.LOG: log})

    def gathered(self) -> Snapshot:
        """The tree with its entry files moved into the log file and the evidence folder."""
        return self.with_log(self.log) if self.entry_files else self

    def with_evidence(self, changed: Record) -> Snapshot:
        """The tree in which each of these owners has these lines."""
        return self.gathered().edited(evidence.edits(self.repo.objects, changed)) if changed else self

    def stamped_as(self, other: Snapshot) -> Snapshot:
        """The tree with the log file, the entry files and the evidence folder of `other`."""
        items = {path: other.item(path) for path in (paths.LOG, paths.EVIDENCE)}
        return self.edited({**dict.fromkeys(self.entry_files), **other.entry_files, **items})

    def _appended(self, new: list[Entry], log: bytes) -> bytes:
        return log_text.append(log, working_log.uncommitted(self.repo, log) + new)

    def with_entries(self, new: list[Entry], log: bytes) -> Snapshot:
        """The tree with that log, followed by the notes that wait in the work tree and the new entries."""
        return self.with_log(self._appended(new, log))

    def to_commit(self, new: list[Entry], log: bytes, after: Snapshot) -> Snapshot:
        """The same, stored as this branch stores it. `after` has the log and the evidence so far."""
        log = self._appended(new, log)
        if after.initialised and self.usable_config().pull_requests:
            if not is_on_default(self.repo):
                return self._with_entry_file(log_text.surplus(log, after.log), new, after)
            log = log_text.without_repeats(log)
        if after.entry_files:
            # Notes stand in the log file, and so before the entry files, but came after them.
            log = log_text.union(after.log, log)
        return self.with_log(log)

    def _with_entry_file(self, text: bytes, new: list[Entry], after: Snapshot) -> Snapshot:
        tree, edits = self.stamped_as(after), after._folder.edits_to(self.evidence_tree)
        if not (text.strip() or edits):
            return tree
        # A file is known by an entry that no other file can have.
        own = new[-1] if new else entries.new("log", None, "Notes")
        return tree.edited(after._folder.new_file(own.id, log_text.append(text, [own]), edits))

    def trailers(
        self, feature: str | None, green: bool = False, passed: Sequence[str] = ()
    ) -> list[tuple[str, str]]:
        """Those that the harness adds to a commit of this tree. It has `passed` those `done` suites."""
        found = [(message.FEATURE, escape(feature or NONE))]
        if green:
            found += [*[(message.PASSED, " ".join(passed))] * bool(passed), (message.GREEN, self.seal)]
        return found

    def without_proof(self, ids: list[str]) -> Snapshot:
        """Features that fail again keep their own tests, now free to change."""
        held = {id: self.record.get(id, NOTHING) for id in ids}
        kept = {id: frozenset(line for line in lines if line.startswith(TEST)) for id, lines in held.items()}
        return self.with_evidence(kept)

    @property
    def initialised(self) -> bool:
        return self.list_path == paths.LIST and self.blob_id(paths.CONFIG) is not None

    def ever_initialised(self) -> bool:
        """Whether `init` ran on this branch, even if the config has been deleted since."""
        if self.initialised or not self.oid:
            return self.initialised
        return bool(self.repo.text("rev-list", "-1", self.oid, "--", paths.CONFIG))

    def plan_or_error(self) -> Plan | HarnessError:
        oid = self.blob_id(self.list_path)
        if oid is None:
            return HarnessError("list-invalid", f"{self.list_path} is missing", "run `harness revert`")
        key = oid, self.initialised
        if (found := _recent.get(key)) is None:
            for old in list(_recent)[:-_KEPT]:
                _recent.pop(old, None)
            found = _recent[key] = self._load_list(oid)
        return found

    def _load_list(self, oid: str) -> Plan | HarnessError:
        if kept := cache.load(self.repo, "lists", oid):
            return Plan(*kept)
        # A list that the harness has never managed may be in any encoding.
        raw, errors = self.repo.objects.blob(oid), "strict" if self.initialised else "replace"
        try:
            return plan.parse(raw, self.list_path, errors)
        except HarnessError as error:
            return error.with_traceback(None)

    def keep_parsed(self) -> None:
        """Cache the list, config and goals now, so that the next hook or briefing need not parse them."""
        oid = self.blob_id(paths.LIST)
        if self.initialised and oid and not cache.has(self.repo, "lists", oid):
            if isinstance(found := self.plan_or_error(), Plan):
                cache.save(self.repo, "lists", oid, (found.items, found.wrapper), keep=_KEPT)
        self.usable_config()
        self.usable_goals()

    @property
    def plan(self) -> Plan:
        found = self.plan_or_error()
        if isinstance(found, HarnessError):
            raise found
        return found

    def last_valid_plan(self) -> Plan | None:
        """This plan, or where the list is broken or deleted here, the nearest one before it."""
        snapshot: Snapshot | None = self
        while snapshot:
            found = snapshot.plan_or_error()
            if isinstance(found, Plan):
                return found
            missing = snapshot.blob_id(self.list_path) is None and not snapshot.initialised
            snapshot = None if missing and snapshot is not self else next(iter(snapshot.parents()), None)
        return None

    @cached_property
    def log(self) -> bytes:
        return self._folder.log if self.entry_files else bytes(self.log_start or self.read(paths.LOG) or b"")

    @property
    def log_id(self) -> tuple[str | None, dict[str, Item]]:
        """Where it is the same for two trees, so is the log."""
        return self.blob_id(paths.LOG), self.entry_files

    @property
    def config(self) -> Config:
        return Config(settings.load(self.repo, paths.CONFIG, self.blob_id(paths.CONFIG)))

    @property
    def goals(self) -> Goals:
        return Goals(settings.load(self.repo, paths.GOALS, self.blob_id(paths.GOALS)))

    def usable_config(self) -> Config:
        return Config(self._usable(paths.CONFIG))

    def usable_goals(self) -> Goals:
        return Goals(self._usable(paths.GOALS))

    def _usable(self, path: str) -> Data:
        """The defaults stand in for a broken file. Only an ungated commit breaks one, and is a finding."""
        try:
            return settings.load(self.repo, path, self.blob_id(path))
        except HarnessError:
            return {}

    @property
    def evidence_folder(self) -> str | None:
        return trees.folder_id(self.item(paths.EVIDENCE))

    @property
    def evidence_tree(self) -> str | None:
        return self._folder.evidence_tree if self.entry_files else self.evidence_folder

    @cached_property
    def record(self) -> Record:
        return evidence.load(self.repo, self.evidence_tree)

    def content(self) -> list[tuple[str, Item]]:
        """All of the tree but the log and the evidence."""
        objects = self.repo.objects
        rows = dict(objects.tree(self.tree))
        rows.pop(paths.LOG, None)
        if folder := trees.folder_id(rows.get(paths.FOLDER)):
            del rows[paths.FOLDER]
            rows |= {f"{paths.FOLDER}/{name}": item for name, item in objects.tree(folder).items()}
            rows.pop(paths.EVIDENCE, None)
        if self.entry_files:
            del rows[paths.ENTRY_FILES]
            if others := self._listed[1]:
                rows[paths.ENTRY_FILES] = FOLDER, trees.edit(objects, None, {**others})
        return sorted(rows.items())

    @cached_property
    def digest(self) -> str:
        listing = "".join(f"{mode} {oid} {name}\0" for name, (mode, oid) in self.content())
        return hashlib.sha256(listing.encode(errors="surrogateescape")).hexdigest()[:32]

    @property
    def seal(self) -> str:
        """The value of `Harness-Green`. Its last part ties it to the evidence that the run left."""
        return f"v1-{self.digest}-{(self.evidence_tree or '0' * 8)[:8]}"

    def same_but_log(self, other: Snapshot) -> bool:
        return self.evidence_tree == other.evidence_tree and self.content() == other.content()


_WORTH_KEEPING = 32 * 1024
_KEY = "last-2"  # changes whenever `essence` keeps more than it did


def memory_of(repo: Repo, log: bytes, more: list[Entry]) -> Memory:
    """What the log and `more` add up to. Only the part of the log that is new is parsed."""
    size, checksum, rows = cache.load(repo, "memory", _KEY) or (0, 0, [])
    if size > len(log) or zlib.crc32(memoryview(log)[:size]) != checksum:
        size, rows = 0, []
    known = [Entry(*row) for row in rows] + entries.parse(log[size:])
    if len(log) - size > _WORTH_KEEPING and log.endswith(b"\n"):
        known = essence(known)
        rows = [(e.id, e.time, e.kind, e.feature, e.subject, e.body, e.fields) for e in known]
        cache.save(repo, "memory", _KEY, (len(log), zlib.crc32(log), rows))
    return Memory(known + more)
