"""Read objects through one long-lived `cat-file`, and write many through one `unpack-objects`."""

from __future__ import annotations

import hashlib
import os
import zlib
from collections.abc import Iterable

from harness.errors import ENVIRONMENT, HarnessError
from harness.git.calls import Git


class Commit:
    def __init__(self, oid: str, data: bytes) -> None:
        self.oid = oid
        self.header, _, self.raw_message = data.partition(b"\n\n")
        self.parents: list[str] = []
        self._fields: dict[str, str] = {}
        for line in self.header.decode(errors="surrogateescape").split("\n"):
            key, _, value = line.partition(" ")
            if key == "parent":
                self.parents.append(value)
            else:
                self._fields[key] = value
        self.tree = self._fields["tree"]
        self.encoding = self._fields.get("encoding")
        self.signed = "gpgsig" in self._fields or "gpgsig-sha256" in self._fields

    @property
    def message(self) -> str:
        try:
            return self.raw_message.decode(self.encoding or "utf-8", "replace")
        except LookupError:
            return self.raw_message.decode(errors="replace")

    @property
    def subject(self) -> str:
        return self.message.strip().partition("\n")[0]

    @property
    def time(self) -> int:
        seconds = self.identity("committer")[2].partition(" ")[0]
        return int(seconds) if seconds.isdigit() else 0

    def identity(self, role: str) -> tuple[str, str, str]:
        """The name, address and raw date of the `author` or the `committer`."""
        name, _, rest = self._fields.get(role, "").partition("<")
        address, _, date = rest.rpartition(">")
        return name.strip(), address, date.strip()


FILE, EXECUTABLE, FOLDER, SUBMODULE = "100644", "100755", "40000", "160000"
Item = tuple[str, str]  # a tree's mode and object id for one name
Listing = dict[str, Item]

_PACK_TYPES = {"tree": 2, "blob": 3}
_KEPT = 64
_FIRST_ROW = 32
# By default Git maps whole packs and keeps 96 MB of delta bases, which a long audit would fill.
_FRUGAL = ("core.packedGitWindowSize=4m", "core.packedGitLimit=16m", "core.deltaBaseCacheLimit=16m")


class _Batch:
    def __init__(self, git: Git) -> None:
        self.call = git.start(
            *(word for setting in _FRUGAL for word in ("-c", setting)), "cat-file", "--batch-command"
        )
        self.answers = open(self.call.stdout, "rb", closefd=False)

    def ask(self, command: str, name: str) -> list[bytes] | None:
        try:
            os.write(self.call.stdin, os.fsencode(f"{command} {name}\n"))
        except BrokenPipeError:
            pass
        line = self.answers.readline()
        if not line:
            reason = os.read(self.call.stderr, 2000).decode(errors="replace").strip()
            fix = "run `git fsck`"
            if "promisor" in reason:
                fix = "this partial clone must fetch old files: reach its remote, and try again"
            raise HarnessError("git-failed", f"Git cannot read {name}: {reason}", fix, ENVIRONMENT)
        return None if line.endswith((b" missing\n", b" ambiguous\n")) else line.split()


class Objects:
    """New objects can be read back at once, and reach the repository at `flush`."""

    def __init__(self, git: Git) -> None:
        self.git = git
        self._reader: _Batch | None = None
        self._unwritten: dict[str, tuple[str, bytes]] = {}
        self._trees: dict[str, Listing] = {}
        self._rows: dict[str, list[bytes]] = {}
        self._wide: dict[bytes, tuple[bytes, list[bytes]]] = {}  # the last version of each, by its start
        self._commits: dict[str, Commit] = {}
        self._width = 0

    def _batch(self) -> _Batch:
        if self._reader is None or self._reader.call.closed:
            self._reader = _Batch(self.git)
        return self._reader

    def warm(self) -> None:
        """Start the reader now, so that it is ready when the first question comes."""
        self._batch()

    def _read(self, name: str) -> tuple[str, bytes] | None:
        if name in self._unwritten:
            return name, self._unwritten[name][1]
        batch = self._batch()
        header = batch.ask("contents", name)
        if header is None:
            return None
        data = batch.answers.read(int(header[2]))
        batch.answers.read(1)
        self._width = len(header[0]) // 2
        return header[0].decode(), data

    def resolve(self, name: str) -> str | None:
        found = self._read(name)
        return found[0] if found else None

    def blob(self, oid: str) -> bytes:
        found = self._read(oid)
        if found is None:
            raise HarnessError("git-failed", f"object {oid} is missing", "run `git fsck`", ENVIRONMENT)
        return found[1]

    def blob_sizes(self, names: Iterable[str]) -> dict[str, int]:
        """By id, for those of the names that are blobs."""
        headers = filter(None, (self._batch().ask("info", name) for name in names))
        return {oid.decode(): int(size) for oid, kind, size in headers if kind == b"blob"}

    def size(self, oid: str) -> int:
        return self.blob_sizes([oid]).get(oid, 0)

    def find_commit(self, oid: str) -> Commit | None:
        """None beyond the edge of a shallow clone."""
        if oid not in self._commits:
            found = self._read(oid)
            if found is None:
                return None
            if len(self._commits) > 8 * _KEPT:
                self._commits.clear()
            self._commits[oid] = Commit(*found)
        return self._commits[oid]

    def commit(self, oid: str) -> Commit:
        return self.find_commit(oid) or Commit(oid, self.blob(oid))

    def tree(self, oid: str | None) -> Listing:
        if oid is None:
            return {}
        if oid not in self._trees:
            if len(self._trees) > _KEPT:
                self._trees.clear()
            self._trees[oid] = parse_rows(self.rows(oid))
        return self._trees[oid]

    def rows(self, oid: str | None) -> list[bytes]:
        """A tree's entries as Git stores them. Two wide trees are compared without parsing all of either."""
        if oid is None:
            return []
        if oid not in self._rows:
            if len(self._rows) > _KEPT:
                self._rows.clear()
                self._wide.clear()
            data, step = self.blob(oid), 1 + len(oid) // 2
            rows, start = _shared_rows(data, *self._wide.get(data[:_FIRST_ROW], (b"", [])))
            while start < len(data):
                end = data.index(0, start) + step
                rows.append(data[start:end])
                start = end
            self._rows[oid] = rows
            if len(rows) > _KEPT:
                self._wide[data[:_FIRST_ROW]] = data, rows
        return self._rows[oid]

    def item(self, tree: str | None, path: str) -> Item | None:
        item = (FOLDER, tree) if tree else None
        for name in path.split("/"):
            item = self.tree(item[1]).get(name) if item and item[0] == FOLDER else None
        return item

    def hash(self, kind: str, data: bytes | memoryview) -> str:
        return self._digest(data, b"%s %d\0" % (kind.encode(), len(data))).hex()

    def _digest(self, data: bytes | memoryview, header: bytes = b"") -> bytes:
        if not self._width:
            self._width = 32 if self.git.text("rev-parse", "--show-object-format") == "sha256" else 20
        found = hashlib.new("sha256" if self._width == 32 else "sha1", header, usedforsecurity=False)
        found.update(data)
        return found.digest()

    def put(self, kind: str, data: bytes) -> str:
        oid = self.hash(kind, data)
        self._unwritten[oid] = (kind, data)
        return oid

    def flush(self) -> None:
        if not self._unwritten:
            return
        parts = [b"PACK\0\0\0\2", len(self._unwritten).to_bytes(4, "big")]
        for kind, data in self._unwritten.values():
            header, size = [_PACK_TYPES[kind] << 4 | len(data) & 15], len(data) >> 4
            while size:
                header[-1] |= 128
                header.append(size & 127)
                size >>= 7
            parts += [bytes(header), zlib.compress(data, 0)]
        pack = b"".join(parts)
        self.git.run("unpack-objects", "-q", data=pack + self._digest(pack))
        self._unwritten.clear()


def _shared_rows(data: bytes, known: bytes, rows: list[bytes]) -> tuple[list[bytes], int]:
    """Rows of the `known` tree with which `data` starts, and their length. A wide tree often only grows."""
    count, length, drop = len(rows), len(known), 1
    while count and not data.startswith(memoryview(known)[:length]):
        fewer = max(count - drop, 0)
        count, length, drop = fewer, length - sum(map(len, rows[fewer:count])), 2 * drop
    return rows[:count], length


def parse_rows(rows: Iterable[bytes]) -> Listing:
    tree: Listing = {}
    for row in rows:
        label, _, oid = row.partition(b"\0")
        mode, _, name = label.decode(errors="surrogateescape").partition(" ")
        tree[name] = (mode, oid.hex())
    return tree
