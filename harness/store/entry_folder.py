"""Read a tree's entry files together with the log and the evidence that they continue."""

from __future__ import annotations

import time

from harness.git import trees
from harness.git.objects import FILE, Item
from harness.git.repo import Repo
from harness.model import entry_file, log_text, record
from harness.model.entry_file import ADDS, REMOVES, Content, Edit, OwnerEdits
from harness.model.record import NOTHING
from harness.store import cache, evidence

_WORTH_KEEPING = 32  # so many files that are new to the cache
_FEW_TAGS = 16


def _contents(repo: Repo, files: dict[str, Item]) -> dict[str, Content]:
    """Where the default branch takes only pull requests there are thousands, so each is read only once."""
    keys = {path: entry_file.id_of(path) + item[1] for path, item in files.items()}
    is_first = "entry-files" not in repo.parsed
    if is_first:
        repo.parsed["entry-files"] = cache.load(repo, "entry-files", "last") or {}
    known: dict[str, Content] = repo.parsed["entry-files"]
    new = [path for path in files if keys[path] not in known]
    for path in new:
        known[keys[path]] = entry_file.parse(entry_file.id_of(path), repo.objects.blob(files[path][1]))
    if is_first and len(new) >= _WORTH_KEEPING:
        cache.save(repo, "entry-files", "last", {key: known[key] for key in keys.values()})
    return {path: known[keys[path]] for path in sorted(files)}


class _Log:
    """One version of the log file, which many commits of a branch share."""

    def __init__(self, repo: Repo, oid: str | None) -> None:
        self.oid = oid
        self.text = repo.objects.blob(oid) if oid else b""
        self._tags: set[bytes] | None = None

    def having(self, tags: set[bytes]) -> set[bytes]:
        if self._tags is None and len(tags) <= _FEW_TAGS:
            return {tag for tag in tags if self.text.startswith(tag) or b"\n" + tag in self.text}
        if self._tags is None:
            self._tags = entry_file.tags_in(self.text)
        return tags & self._tags


class EntryFolder:
    """A file waits until the log file has its entry. A stacked pull request may bring it back after that."""

    def __init__(self, repo: Repo, files: dict[str, Item], log: str | None, settled: str | None) -> None:
        self._repo, self._files, self._settled = repo, files, settled
        if "log-file" not in repo.parsed or repo.parsed["log-file"].oid != log:
            repo.parsed["log-file"] = _Log(repo, log)
        self._log: _Log = repo.parsed["log-file"]
        moved = self._log.having(set(map(entry_file.tag_of, files)))
        self._waiting = _contents(
            repo, {path: item for path, item in files.items() if entry_file.tag_of(path) not in moved}
        )
        self._ids = set(map(entry_file.id_of, self._waiting))
        self._edits: dict[str, list[tuple[str, Edit]]] = {}
        for path, (_, edits) in self._waiting.items():
            for edit in edits:
                self._edits.setdefault(edit[1], []).append((entry_file.id_of(path), edit))
        self._evidence: list[str | None] = []

    def log(self) -> bytes:
        """The log file and then the files that wait, with each entry once."""
        tagged = [(text, entry_file.tags_in(text)) for text, _ in self._waiting.values()]
        seen = self._log.having({tag for _, tags in tagged for tag in tags})
        parts = [log_text.terminated(self._log.text)]
        for text, tags in tagged:
            parts.append(text if seen.isdisjoint(tags) else entry_file.without_tags(text, seen))
            seen |= tags
        return b"".join(parts) if tagged else self._log.text

    def _settled_item(self, owner: str) -> tuple[str, Item | None]:
        name = record.path_of(owner).rpartition("/")[2]
        return name, self._repo.objects.tree(self._settled).get(name)

    def _settled_lines(self, owner: str) -> frozenset[str]:
        name, item = self._settled_item(owner)
        is_file = item and not trees.folder_id(item)
        return record.parse(name, self._repo.objects.blob(item[1]))[1] if item and is_file else NOTHING

    def _item_after(self, owner: str, edits: list[tuple[str, Edit]]) -> tuple[str, Item | None]:
        """Neighbouring commits differ in few owners, so the last result for each is kept."""
        name, item = self._settled_item(owner)
        last = self._repo.parsed.setdefault("entry-evidence", {})
        sources = [source in self._ids for _, edit in edits for source in edit[3]]
        if last.get(owner, (None,))[0] != (given := (item, edits, sources)):
            before = self._settled_lines(owner)
            lines = OwnerEdits(edits, self._ids).applied(before)
            if lines != before:
                item = evidence.edits(self._repo.objects, {owner: lines})[record.path_of(owner)]
            last[owner] = given, item
        return name, last[owner][1]

    def evidence_tree(self) -> str | None:
        """The evidence folder as it will be once the files have been moved."""
        if not self._evidence:
            objects, tree = self._repo.objects, self._settled
            if changed := dict(self._item_after(owner, edits) for owner, edits in self._edits.items()):
                tree = trees.edit(objects, tree, changed)
            self._evidence = [tree if objects.rows(tree) else None]
        return self._evidence[0]

    def edits_to(self, wanted: str | None) -> list[Edit]:
        """What one more file must do for the evidence to be the tree `wanted`."""
        found: list[Edit] = []
        for owner, (was, now) in evidence.difference(
            self._repo.objects, self.evidence_tree(), wanted
        ).items():
            if lost := sorted(was - now):
                known, settled = OwnerEdits(self._edits.get(owner, []), self._ids), self._settled_lines(owner)
                found += [(REMOVES, owner, line, known.sources(line, settled)) for line in lost]
            found += [(ADDS, owner, line, ()) for line in sorted(now - was)]
        return found

    def new_file(self, id: str, text: bytes, edits: list[Edit]) -> dict[str, Item | None]:
        """The tree edit that adds a file for the entry `id`."""
        path = entry_file.new_path(id, time.time(), list(self._files))
        return {path: (FILE, self._repo.objects.put("blob", entry_file.render(id, text, edits)))}
