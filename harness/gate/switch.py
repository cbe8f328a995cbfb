"""The part of a landing that replaces uncommitted work once it is saved, as `revert` and `undo` do."""

from __future__ import annotations

import os

from harness import files
from harness.gate import replacing
from harness.gate.replacing import Replacement
from harness.gate.shelf import FILES, Shelf
from harness.git import trees, worktree
from harness.git.objects import Item
from harness.git.repo import Repo
from harness.model import log_text, paths
from harness.store import working_log
from harness.values import Value


class Switch(Value):
    """What two trees of the working files cannot say. Each step can be done twice."""

    index: dict[str, Item | None] = {}  # the entries to set
    intended: list[str] = []  # to name with `git add -N`
    spared: list[str] = []  # files that stay as they are, whatever the trees say
    shelved: list[str] = []  # files that go on the shelf
    lender: str = ""  # an earlier shelf
    returned: list[str] = []  # files that come back from that one
    own_bytes: dict[str, str] = {}  # blobs to write as they are, past the filters
    modes: dict[str, int] = {}

    def follow(self, repo: Repo, old: str | None, new: str, shelf_name: str) -> None:
        shelf, lender = Shelf(repo, shelf_name), Shelf(repo, self.lender)
        for path in self.shelved:
            if os.path.lexists(repo.path(path)) and not shelf.has(FILES + path):
                shelf.take(repo.path(path), FILES + path)
        changes = self._changes(repo, old, new, lender)
        with working_log.lock(repo):
            same = self._follow_log(repo, changes)
            with Replacement(repo, changes) as replacement:
                written = replacement.write(shelf)
                same += [path for path in written if self.index.get(path) == changes[path][1]]
                replacement.write_outside_cone(sorted(set(written) - set(same)))
        self._restore_details(repo)
        for path in self.returned:
            if lender.has(FILES + path):
                for name in replacing.occupants(repo, path):
                    shelf.take(repo.path(name), FILES + name)
                files.remove_tree(repo.path(path))
                lender.give_back(FILES + path, repo.path(path))
        worktree.stage_items(repo, self.index, same)
        if intended := [path for path in self.intended if os.path.lexists(repo.path(path))]:
            adding = ("add", "-N", "--force", "--sparse", "--pathspec-from-file=-", "--pathspec-file-nul")
            repo.run("--literal-pathspecs", *adding, data=worktree.join(intended))

    def _changes(self, repo: Repo, old: str | None, new: str, lender: Shelf) -> trees.Difference:
        changes = trees.difference(repo.objects, old, new)
        for path in self.shelved:
            if (item := repo.objects.item(new, path)) and not trees.folder_id(item):
                changes.setdefault(path, (item, item))
        is_back = [path for path in self.returned if not lender.has(FILES + path)]
        for path in (*self.spared, *is_back):
            changes.pop(path, None)
        return changes

    def _follow_log(self, repo: Repo, changes: trees.Difference) -> list[str]:
        """Take the log out of `changes`, and keep the notes that it has gained since it was saved."""
        old, new = changes.get(paths.LOG, (None, None))
        if not new or os.path.islink(place := repo.path(paths.LOG)) or not os.path.isfile(place):
            return []
        del changes[paths.LOG]
        gained = log_text.surplus(working_log.read(repo) or b"", repo.objects.blob(old[1]) if old else b"")
        log = log_text.union(target := repo.objects.blob(new[1]), gained)
        worktree.write(repo, paths.LOG, log)
        return [paths.LOG] if log == target and self.index.get(paths.LOG) == new else []

    def _restore_details(self, repo: Repo) -> None:
        plain = [path for path in self.own_bytes if os.path.isfile(repo.path(path))]
        for path, oid in zip(plain, worktree.hash_files(repo, plain, "--no-filters"), strict=True):
            if oid != self.own_bytes[path]:
                worktree.write(repo, path, repo.objects.blob(self.own_bytes[path]))
            if path in self.modes:
                os.chmod(repo.path(path), self.modes[path])
