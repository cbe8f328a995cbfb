"""Save all of a work tree under a ref, and read it back. Ignored files stay where they are."""

from __future__ import annotations

import os
import shutil
import time
from collections.abc import Collection, Iterable

from harness import files
from harness.errors import HarnessError
from harness.gate import replacing
from harness.gate.replacing import FILES, STAGED, Shelf
from harness.git import trees, worktree, writing
from harness.git.calls import Git
from harness.git.objects import EXECUTABLE, FILE, SUBMODULE, Item
from harness.git.repo import Repo
from harness.history import private_files
from harness.model import paths
from harness.model.message import Message
from harness.model.text import escape, one_line, some, unescape
from harness.store.snapshot import Snapshot
from harness.values import Value

_RULES = ".gitignore"


def ignored_files(repo: Repo) -> list[str]:
    """What Git ignores now. A folder ends in a slash."""
    options = ("--porcelain", "-z", "--no-renames", "--untracked-files=normal", "--ignored=matching")
    rows = worktree.split(repo.run("--no-optional-locks", "status", *options))
    return [row[3:] for row in rows if row.startswith("!!")]


def _folders_above(path: str) -> list[str]:
    parts = path.rstrip("/").split("/")
    return ["/".join(parts[:depth]) for depth in range(len(parts))]


def _rules_among(names: Collection[str]) -> set[str]:
    return {path for path in names if os.path.basename(path) == _RULES}


def spared(head: Snapshot, target: Snapshot, changed: list[str], owners: Collection[str]) -> set[str]:
    """The files that seem new since `target`, but that were ignored then, or that `owners` covers."""
    differing = {*changed, *trees.difference(head.repo.objects, target.tree, head.tree)}
    places, rules = {path.rstrip("/") for path in owners}, _rules_among(differing)
    if not (places or rules):
        return set()
    new = [path for path in differing if not target.item(path) and os.path.lexists(head.repo.path(path))]
    found = {path for path in new if not places.isdisjoint([path, *_folders_above(path)])}
    return found | _ignored_by(target, rules, new) if rules else found


def exposed(old: Snapshot, new: Snapshot, names: list[str]) -> list[str]:
    """Those of the paths that the rules of `old` ignore, and those of `new` do not."""
    if not (rules := _rules_among(trees.difference(old.repo.objects, old.tree, new.tree))):
        return []
    return sorted(_ignored_by(old, rules, names) - _ignored_by(new, rules, names))


def keep_ignored(now: Snapshot, target: Snapshot, owners: Collection[str]) -> list[str]:
    """List in info/exclude what the target's rules would not ignore, or `git add -A` might commit a secret.

    This comes before the switch, so that a kill exposes nothing.
    """
    repo = now.repo
    rules = _rules_among(trees.difference(repo.objects, now.tree, target.tree))
    names = [path for path in owners if os.path.lexists(repo.path(path))]
    names += ignored_files(repo) if rules else []
    names = [path for path in names if not target.blob_id(path.rstrip("/"))]
    exposed = sorted(set(names) - _ignored_by(target, rules, names))
    if exposed:
        special = str.maketrans({**{character: "\\" + character for character in "\\*?[ "}, "\n": "?"})
        exclude = os.path.join(repo.common_dir, "info", "exclude")
        lines = "".join(f"/{path.translate(special)}\n" for path in exposed)
        files.write(exclude, (files.read(exclude) or b"").rstrip(b"\n") + b"\n" + os.fsencode(lines))
    return exposed


def _ignored_by(target: Snapshot, replaced: set[str], paths: list[str]) -> set[str]:
    """Asks Git, in a stand-in work tree that has nothing but the rules as they will be."""
    if not paths:
        return set()
    repo = target.repo
    stand_in = repo.state("ignore-rules")
    shutil.rmtree(stand_in, ignore_errors=True)
    os.makedirs(stand_in)
    for path in {os.path.join(folder, _RULES) for name in paths for folder in _folders_above(name)}:
        rules = target.read(path) if target.item(path) or path in replaced else files.read(repo.path(path))
        if rules:
            files.write(os.path.join(stand_in, path), rules)
    for path in paths:
        if path.endswith("/"):
            os.makedirs(os.path.join(stand_in, path), exist_ok=True)
    git = Git(stand_in, {**repo.env, "GIT_DIR": repo.git_dir, "GIT_WORK_TREE": stand_in})
    asked = {path.rstrip("/"): path for path in paths}
    ignored = worktree.ignored(git, list(asked), even_tracked=True)
    shutil.rmtree(stand_in, ignore_errors=True)
    return {asked[path] for path in ignored}


# Format 1: the ref names a commit of the working files. Its parents are HEAD, a commit of the index,
# and a commit of the files at risk as their own bytes, whose line endings Git may change on the way.
# Its trailers hold what a tree cannot: unusual file modes, the paths named by `git add -N`, and the name of
# the shelf that has what must not be in a ref.


REFS = "refs/harness/rescue/"
_USUAL_MODES = {FILE: 0o644, EXECUTABLE: 0o755}


def _commit(
    repo: Repo, tree: str, parents: list[str], subject: str, facts: dict[str, str]
) -> tuple[str, str]:
    """Gives a name for the ref, and its commit."""
    now = time.time()
    ref = f"{REFS}{time.strftime('%Y%m%d-%H%M%S', time.gmtime(now))}-{int(now % 1 * 1e6):06d}"
    facts = {"Version": "1", "Worktree": _worktree_name(repo), **facts}
    trailers = "".join(f"Rescue-{key}: {value}\n" for key, value in facts.items() if value)
    return ref, writing.create_private(repo, tree, parents, f"{one_line(subject, 200)}\n\n{trailers}")


def _publish(repo: Repo, ref: str, oid: str, kept: Collection[str] = ()) -> str:
    """Gives the place, which is a bundle on a shelf where the `kept` commits hold a private file."""
    repo.run("update-ref", ref, oid, "")
    elsewhere = ("--not", "--branches", "--remotes", "--tags")
    own = repo.text("rev-list", *kept, *elsewhere).split() if kept else []
    snapshots = (Snapshot.of(repo, one) for one in own)
    if not any(private_files.in_tree(one, one.parents(), one.usable_config()) for one in snapshots):
        return ref
    repo.run("bundle", "create", "--quiet", bundle := Shelf(repo).place("commits.bundle"), ref, *elsewhere)
    repo.run("update-ref", "-d", ref)
    return bundle


def _worktree_name(repo: Repo) -> str:
    return escape(os.path.relpath(repo.git_dir, repo.common_dir), " ")


def keep_file(repo: Repo, path: str, data: bytes) -> str:
    tree = trees.edit(repo.objects, None, {path: (FILE, repo.objects.put("blob", data))})
    return _publish(repo, *_commit(repo, tree, [], f"Keep {path} as it was", {"Kind": "file"}))


def keep_commits(repo: Repo, oids: list[str], subject: str) -> str:
    """A ref whose commit has these as its parents, and the files of the first."""
    ref, oid = _commit(repo, repo.objects.commit(oids[0]).tree, oids, subject, {"Kind": "commits"})
    return _publish(repo, ref, oid, oids)


class Rescue:
    def __init__(self, repo: Repo, ref: str) -> None:
        self.ref = ref
        self.work = Snapshot.of(repo, repo.objects.resolve(ref))
        assert self.work.commit
        self._message = Message(self.work.commit.message)
        self._parts = self.work.parents()

    def fact(self, key: str) -> str:
        return "".join(self._message.values(f"Rescue-{key}"))

    @property
    def head(self) -> Snapshot:
        return self._parts[0]

    @property
    def index(self) -> Snapshot:
        return self._parts[1]

    @property
    def origin(self) -> Rescue:
        """A revert that only repeats an earlier one points to that one, which has the work whole."""
        return Rescue(self.work.repo, self.fact("Resumes")) if self.fact("Resumes") else self

    def undoable_from(self, head: Snapshot) -> bool:
        return head.digest in (self.fact("Result"), self.head.digest, self.origin.head.digest)

    def paths(self, key: str) -> list[str]:
        return [unescape(word) for word in self.fact(key).split()]

    @property
    def shelf(self) -> Shelf:
        return Shelf(self.work.repo, self.fact("Shelf"))

    def shelved(self) -> list[str]:
        """The working files that are on its shelf still."""
        return [path for path in self.paths("Shelved") if self.shelf.has(FILES + path)]

    def staged_on_shelf(self) -> dict[str, Item | None]:
        """The index entries that the ref leaves out, made again from the shelf."""
        items: dict[str, Item | None] = {}
        for path in self.paths("Staged"):
            if os.path.isfile(place := self.shelf.path(STAGED + path)):
                oid = self.work.repo.text("hash-object", "-w", f"--path={path}", "--", place)
                items[path] = (EXECUTABLE if os.access(place, os.X_OK) else FILE, oid)
        return items

    def own_bytes(self, work: Snapshot) -> dict[str, str]:
        """The unfiltered blobs of those files that `work` has as they were saved."""
        raw = trees.difference(work.repo.objects, None, self._parts[2].tree) if self._parts[2:] else {}
        return {
            path: item[1]
            for path, (_, item) in raw.items()
            if item and path != paths.LOG and work.item(path) and work.item(path) == self.work.item(path)
        }

    def modes(self) -> dict[str, int]:
        return {path: int(mode, 8) for mode, _, path in (word.partition(":") for word in self.paths("Modes"))}


def latest(repo: Repo, kinds: tuple[str, ...]) -> Rescue | None:
    for ref in repo.text("for-each-ref", "--sort=-refname", "--format=%(refname)", REFS).split():
        found = Rescue(repo, ref)
        if found.fact("Kind") in kinds and found.fact("Worktree") == _worktree_name(repo):
            return found
    return None


def with_newer(saved: Snapshot, base: Snapshot, now: Snapshot) -> tuple[Snapshot, list[str]]:
    """`saved` with what was done since `base`. Also gives the paths where both differ, and `saved` wins."""
    kept: dict[str, Item | None] = {}
    clashes = []
    for path, (was, item) in trees.difference(now.repo.objects, base.tree, now.tree).items():
        if paths.is_log(path):
            continue
        above = [path[:end] for end, character in enumerate(path) if character == "/"]
        if saved.item(path) in (was, item) and not any(saved.blob_id(p) and p not in kept for p in above):
            kept[path] = item
        else:
            clashes.append(path)
    return saved.edited(kept), clashes


class PendingRescue(Value):
    """A rescue whose ref is yet to be made, and whose `shelved` files are yet to go on its shelf."""

    ref: str
    commit: str
    shelf: Shelf
    shelved: list[str]


def _survey(head: Snapshot) -> worktree.Changes:
    """A hidden edit that `dirty_ok` names is the owner's local setting, and is left alone."""
    changes = worktree.Survey(head.repo).changes()
    if changes.conflicts:
        fix = "resolve the conflicts and `git add` them; nothing is lost by that"
        raise HarnessError(
            "in-progress", f"{some(changes.conflicts)} has conflicts, which cannot be saved", fix
        )
    if hidden := head.usable_config().dirty(changes.hidden):
        fix = "show them with `git update-index --no-assume-unchanged PATH` or `--no-skip-worktree PATH`"
        raise HarnessError("hidden-edits", f"{some(hidden)} has edits that Git is told to overlook", fix)
    return changes


def _file_items(tree: Snapshot, names: Iterable[str]) -> dict[str, Item | None]:
    return {path: tree.item(path) if tree.blob_id(path) else None for path in names}


class WorkState:
    """The index and the files as they are now. Ignored files, caches and nested repositories are no part.

    Two kinds of file are in `index` and `work` only as HEAD has them. The `private` ones are saved on a
    shelf. The `spared` ones are no work at all: `owners` covers them, or only a change of .gitignore since
    `target` lets Git see them.
    """

    def __init__(self, head: Snapshot, owners: Collection[str] = (), target: Snapshot | None = None) -> None:
        self.repo = repo = head.repo
        self.head, self.owners = head, owners
        changes = _survey(head)
        inner = [path for path in changes.unstaged if worktree.is_repository(repo, path)]
        untracked = [path for path in changes.untracked if not paths.is_cache(path)]
        self.nested = inner + [path for path in untracked if path.endswith("/")]
        on_disk = [path for path in changes.unstaged + untracked if path not in self.nested]
        self.spared = spared(head, target or head, changes.staged + on_disk, owners) | {*changes.hidden}
        self.changed = [path for path in dict.fromkeys(changes.staged + on_disk) if path not in self.spared]
        self.intended = changes.intended

        self._index_path = repo.state("index-rescue")
        self._env = {"GIT_INDEX_FILE": self._index_path}
        os.makedirs(repo.state(), exist_ok=True)
        files.remove(self._index_path + ".lock")
        shutil.copy2(os.path.join(repo.git_dir, "index"), self._index_path)
        self.staged = Snapshot(repo, repo.text("write-tree", env=self._env))  # the index as it really is
        self.private = self._private(changes.staged)
        self._staged_private = [path for path in changes.staged if path in self.private]
        withheld = self.spared | self.private
        self.index = self.staged.edited(_file_items(head, withheld))

        replaced = [path for path in inner if (self.index.item(path) or ("",))[0] != SUBMODULE]
        worktree.unstage(repo, replaced, self._env)
        self.changed += replaced
        worktree.stage_files(repo, [path for path in on_disk if path not in withheld], self._env)
        gone = [path for path in self.private if not os.path.lexists(repo.path(path))]
        work = Snapshot(repo, repo.text("write-tree", env=self._env))
        self.work = work.edited(_file_items(head, withheld) | dict.fromkeys(gone))

    def _private(self, staged: list[str]) -> set[str]:
        head = self.head
        found = private_files.in_folder(head, self.changed)
        found += private_files.in_tree(self.staged, [head], head.usable_config()) if staged else []
        return set(private_files.covered(found, self.changed)) - {paths.LOG}

    def private_on_disk(self) -> list[str]:
        return sorted(path for path in self.private if os.path.isfile(self.repo.path(path)))

    def save(self, subject: str, facts: dict[str, str]) -> str:
        """Save it all and leave it in place. Gives the ref, or the bundle."""
        record = self.record(subject, facts, self.work, self.private_on_disk())
        for path in record.shelved:
            replacing.copy_file(self.repo.path(path), record.shelf.place(FILES + path))
        return _publish(self.repo, record.ref, record.commit, [self.head.oid])

    def record(
        self, subject: str, facts: dict[str, str], target: Snapshot, shelved: list[str]
    ) -> PendingRescue:
        """`target` is where the files go next. A filter can hide bytes even in a file that looks clean."""
        repo, head, shelf = self.repo, self.head.oid, Shelf(self.repo)
        assert self.index.tree and self.work.tree
        withheld = self.spared | self.private
        plain = {
            path: item
            for path in [*self.changed, *trees.difference(repo.objects, self.work.tree, target.tree)]
            if (item := self.work.item(path)) and item[0] in _USUAL_MODES and path not in withheld
            if os.path.isfile(repo.path(path))
        }
        # What a filter encrypts or stores elsewhere must not be in a ref as its own bytes.
        filtered = [path for path in worktree.filtered(repo, list(plain)) if path != paths.LOG]
        for path in filtered:
            del plain[path]
        shelved = list(dict.fromkeys(shelved + filtered))
        modes = [
            f"{mode:04o}:{path}"
            for path, item in plain.items()
            if (mode := os.stat(repo.path(path)).st_mode & 0o7777) != _USUAL_MODES[item[0]]
        ]
        details = {
            "Modes": modes,
            "Intended": self.intended,
            "Spared": sorted(filter(self.head.blob_id, self.spared)),
            "Shelved": shelved,
            "Staged": self._shelve_staged(shelf),
        }
        facts = facts | {key: " ".join(escape(word, " ") for word in words) for key, words in details.items()}
        facts["Shelf"] = shelf.name if shelved or shelf.names else ""
        parents = [head, writing.create_private(repo, self.index.tree, [head], "The index\n")]
        parents += [self._unfiltered(list(plain))] if plain else []
        return PendingRescue(*_commit(repo, self.work.tree, parents, subject, facts), shelf, shelved)

    def _unfiltered(self, names: list[str]) -> str:
        oids = worktree.hash_files(self.repo, names, "-w", "--no-filters")
        raw: dict[str, Item | None] = {path: (FILE, oid) for path, oid in zip(names, oids, strict=True)}
        tree = trees.edit(self.repo.objects, None, raw)
        return writing.create_private(self.repo, tree, [], "Unfiltered bytes\n")

    def _shelve_staged(self, shelf: Shelf) -> list[str]:
        if staged := list(filter(self.staged.blob_id, self._staged_private)):
            prefix = f"--prefix={shelf.place(STAGED)}"
            writing_out = ("checkout-index", "--ignore-skip-worktree-bits", prefix, "-z", "--stdin")
            self.repo.run(*writing_out, data=worktree.join(staged))
        return staged

    def close(self) -> None:
        files.remove(self._index_path)
