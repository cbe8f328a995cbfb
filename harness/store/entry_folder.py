"""Entry files, format 1: what each commit of a branch adds to the log and does to the evidence."""

from __future__ import annotations

import time
from collections.abc import Container
from functools import cached_property

from harness.git import trees
from harness.git.objects import FILE, FOLDER, SUBMODULE, Item, Listing
from harness.git.repo import Repo
from harness.model import log_text, paths, record
from harness.model.entries import MARK, TAG_WIDTH
from harness.model.log_text import terminated
from harness.model.record import NOTHING
from harness.model.text import escape, unescape
from harness.store import cache, evidence

#     .harness/log/ORDER-ID.txt
#
#     [v1:ID] …                       the log's new lines, which end with the commit's own entry
#     [e1:ID] + OWNER LINE            a line that the evidence gains
#     [e1:ID] - OWNER SOURCES LINE    one that it loses, with the files that had added it
#
# A file never changes and no two have one name, so no merge can conflict in them. A removal names what it
# removes, so the evidence is the same in whatever order branches are merged.


ADDS, REMOVES = "+", "-"
_SETTLED = "evidence"  # the source of a line that the evidence folder holds

Edit = tuple[str, str, str, tuple[str, ...]]  # sign, owner, line and sources
Content = tuple[bytes, list[Edit]]


def id_of(path: str) -> str:
    return path[-len("123456789abc.txt") : -len(".txt")]


def tag_of(path: str) -> bytes:
    """How each line of the file's own entry starts."""
    return MARK + id_of(path).encode() + b"] "


def new_path(id: str, now: float, earlier: list[str]) -> str:
    """It sorts after the `earlier` files, even where they were written by a clock that is ahead."""
    last = max((int(path.rpartition("/")[2][: paths.ORDER_WIDTH]) for path in earlier), default=0)
    order = min(max(int(now * 1000), last + 1), 10**paths.ORDER_WIDTH - 1)
    return f"{paths.ENTRY_FILES}/{order:0{paths.ORDER_WIDTH}d}-{id}.txt"


def render(id: str, text: bytes, edits: list[Edit]) -> bytes:
    rows = []
    for sign, owner, line, sources in edits:
        named = [",".join(sources)] * (sign == REMOVES)
        shown = escape(line, " " if line != line.strip() else "")
        rows.append(" ".join([f"[e1:{id}]", sign, escape(owner, " "), *named, shown]) + "\n")
    return terminated(text) + "".join(rows).encode()


def parse(id: str, raw: bytes) -> Content:
    mark, text, edits = f"[e1:{id}] ".encode(), [], list[Edit]()
    for row in terminated(raw.removeprefix(b"\xef\xbb\xbf")).split(b"\n")[:-1]:
        if not row.startswith(mark):
            text.append(row + b"\n")
            continue
        sign, _, rest = row[len(mark) :].decode(errors="replace").strip().partition(" ")
        owner, _, rest = rest.partition(" ")
        sources, _, line = rest.partition(" ") if sign == REMOVES else ("", "", rest)
        if sign in (ADDS, REMOVES) and line:
            edits.append((sign, unescape(owner), unescape(line), tuple(filter(None, sources.split(",")))))
    return b"".join(text), edits


def tags_in(text: bytes) -> set[bytes]:
    return {MARK + piece[: TAG_WIDTH - len(MARK)] for piece in (b"\n" + text).split(b"\n" + MARK)[1:]}


class OwnerEdits:
    """What the files that wait do to one owner's lines. `waiting` has the ids of all those files."""

    def __init__(self, edits: list[tuple[str, Edit]], waiting: Container[str]) -> None:
        self.added: dict[str, set[str]] = {}  # each line, with the files whose addition stands
        self.removed: set[str] = set()  # from the evidence folder
        for id, (sign, _, line, _) in edits:
            if sign == ADDS:
                self.added.setdefault(line, set()).add(id)
        for _, (sign, _, line, sources) in edits:
            if sign == REMOVES:
                self.added.get(line, set()).difference_update(sources)
                # What a file added is in the folder once that file has been moved.
                if not all(source in waiting for source in sources):
                    self.removed.add(line)

    def applied(self, settled: frozenset[str]) -> frozenset[str]:
        return settled.difference(self.removed).union(line for line, ids in self.added.items() if ids)

    def sources(self, line: str, settled: frozenset[str]) -> tuple[str, ...]:
        """All that a removal of the line must name."""
        return (*sorted(self.added.get(line, ())), *[_SETTLED] * (line in settled))


_WORTH_KEEPING = 32  # so many files that are new to the cache
_FEW_TAGS = 32


def listing(repo: Repo, folder: str) -> tuple[dict[str, Item], Listing]:
    """The folder's entry files by path, and the user's other things in it by name."""
    known, files, others = repo.parsed.setdefault("entry-listing", (None, {}, {}))
    if known != folder:
        (gone, new), files, others = trees.apart(repo.objects, known, folder), files.copy(), others.copy()
        for name in gone:
            files.pop(f"{paths.ENTRY_FILES}/{name}", None)
            others.pop(name, None)
        for name, item in new.items():
            path = f"{paths.ENTRY_FILES}/{name}"
            if item[0] not in (FOLDER, SUBMODULE) and paths.is_entry_file(path):
                files[path] = item
            else:
                others[name] = item
        repo.parsed["entry-listing"] = folder, files, others
    return files, others


def _contents(repo: Repo, files: dict[str, Item]) -> dict[str, Content]:
    """Where the default branch takes only pull requests there are thousands, so each is read only once."""
    if not files:
        return {}
    keys = {path: id_of(path) + item[1] for path, item in files.items()}
    is_first = "entry-files" not in repo.parsed
    if is_first:
        repo.parsed["entry-files"] = cache.load(repo, "entry-files", "last") or {}
    known: dict[str, Content] = repo.parsed["entry-files"]
    new = [path for path in files if keys[path] not in known]
    for path in new:
        known[keys[path]] = parse(id_of(path), repo.objects.blob(files[path][1]))
    if is_first and len(new) >= _WORTH_KEEPING:
        cache.save(repo, "entry-files", "last", {key: known[key] for key in keys.values()})
    return {path: known[keys[path]] for path in sorted(files)}


def _logged(tags: set[bytes], log: bytes) -> set[bytes]:
    """Those of the tags that the log has. For a few, a search is quicker than cutting it into lines."""
    if len(tags) > _FEW_TAGS:
        return tags & tags_in(log)
    return {tag for tag in tags if log.startswith(tag) or b"\n" + tag in log}


class EntryFolder:
    """A file waits until the log file has its entry. A stacked pull request may bring it back after that."""

    def __init__(self, repo: Repo, files: dict[str, Item], log: str | None, settled: str | None) -> None:
        self._objects, self._files, self._settled = repo.objects, files, settled
        self._log = repo.objects.blob(log) if log else b""
        moved = _logged(set(map(tag_of, files)), self._log)
        self._waiting = _contents(repo, {path: files[path] for path in files if tag_of(path) not in moved})

    @cached_property
    def log(self) -> bytes:
        """The log file and then the files that wait, with each entry once."""
        texts = [text for text, _ in self._waiting.values()]
        parts, seen = [terminated(self._log)], _logged(tags_in(b"".join(texts)), self._log)
        for text in texts:
            tags = tags_in(text)
            parts.append(text if seen.isdisjoint(tags) else log_text.without_tags(text, seen))
            seen |= tags
        return b"".join(parts) if texts else self._log

    @cached_property
    def _edits(self) -> dict[str, OwnerEdits]:
        by_owner: dict[str, list[tuple[str, Edit]]] = {}
        for path, (_, edits) in self._waiting.items():
            for edit in edits:
                by_owner.setdefault(edit[1], []).append((id_of(path), edit))
        ids = set(map(id_of, self._waiting))
        return {owner: OwnerEdits(edits, ids) for owner, edits in by_owner.items()}

    def _settled_lines(self, owner: str) -> frozenset[str]:
        name = record.path_of(owner).rpartition("/")[2]
        item = self._objects.tree(self._settled).get(name)
        is_file = item and not trees.folder_id(item)
        return record.parse(name, self._objects.blob(item[1]))[1] if item and is_file else NOTHING

    @cached_property
    def evidence_tree(self) -> str | None:
        """The evidence folder as it will be once the files have been moved."""
        changed = {}
        for owner, edits in self._edits.items():
            before = self._settled_lines(owner)
            if (lines := edits.applied(before)) != before:
                changed[owner] = lines
        items = {
            path.rpartition("/")[2]: item for path, item in evidence.edits(self._objects, changed).items()
        }
        tree = trees.edit(self._objects, self._settled, items)
        return tree if self._objects.rows(tree) else None

    def edits_to(self, wanted: str | None) -> list[Edit]:
        """What one more file must do for the evidence to be the tree `wanted`."""
        found: list[Edit] = []
        for owner, (was, now) in evidence.difference(self._objects, self.evidence_tree, wanted).items():
            if lost := sorted(was - now):
                known, settled = self._edits.get(owner, OwnerEdits([], ())), self._settled_lines(owner)
                found += [(REMOVES, owner, line, known.sources(line, settled)) for line in lost]
            found += [(ADDS, owner, line, ()) for line in sorted(now - was)]
        return found

    def new_file(self, id: str, text: bytes, edits: list[Edit]) -> dict[str, Item | None]:
        """The tree edit that adds a file for the entry `id`."""
        path = new_path(id, time.time(), list(self._files))
        return {path: (FILE, self._objects.put("blob", render(id, text, edits)))}
