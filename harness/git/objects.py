"""Read objects through one long-lived `cat-file`, and write many through one `unpack-objects`."""

from __future__ import annotations

import hashlib
import os
import re
import zlib
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache

from harness.errors import ENVIRONMENT, HarnessError
from harness.git.calls import Call, Git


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
# By default Git maps whole packs and keeps 96 MB of delta bases, which a long audit would fill.
_FRUGAL = ("core.packedGitWindowSize=4m", "core.packedGitLimit=16m", "core.deltaBaseCacheLimit=16m")


class Objects:
    """New objects can be read back at once, and reach the repository at `flush`."""

    def __init__(self, git: Git) -> None:
        self.git = git
        self._reader: Call | None = None
        self._unwritten: dict[str, tuple[str, bytes]] = {}
        self._commits: dict[str, Commit] = {}
        self._width = 0
        self.tree, self.rows = lru_cache(_KEPT)(self._tree), lru_cache(_KEPT)(self._rows)

    def warm(self) -> Call:
        """Start the reader, unless it runs. An early call has it ready when the first question comes."""
        if self._reader is None or self._reader.closed:
            settings = [word for setting in _FRUGAL for word in ("-c", setting)]
            self._reader = self.git.start(*settings, "cat-file", "--batch-command")
            self._answers = open(self._reader.stdout, "rb", closefd=False)
        return self._reader

    def _ask(self, command: str, name: str) -> list[bytes] | None:
        reader = self.warm()
        with suppress(BrokenPipeError):
            os.write(reader.stdin, os.fsencode(f"{command} {name}\n"))
        line = self._answers.readline()
        if not line:
            reason = os.read(reader.stderr, 2000).decode(errors="replace").strip()
            fix = "run `git fsck`"
            if "promisor" in reason:
                fix = "this partial clone must fetch old files: reach its remote, and try again"
            raise HarnessError("git-failed", f"Git cannot read {name}: {reason}", fix, ENVIRONMENT)
        return None if line.endswith((b" missing\n", b" ambiguous\n")) else line.split()

    def _read(self, name: str) -> tuple[str, bytes] | None:
        if name in self._unwritten:
            return name, self._unwritten[name][1]
        header = self._ask("contents", name)
        if header is None:
            return None
        data = self._answers.read(int(header[2]))
        self._answers.read(1)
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
        headers = filter(None, (self._ask("info", name) for name in names))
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

    def _tree(self, oid: str | None) -> Listing:
        return parse_rows(self.rows(oid))

    def _rows(self, oid: str | None) -> list[bytes]:
        """A tree's entries as Git stores them. Two wide trees are compared without parsing all of either."""
        return re.findall(rb"(?s)[^\0]+\0.{%d}" % (len(oid) // 2), self.blob(oid)) if oid else []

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


def parse_rows(rows: Iterable[bytes]) -> Listing:
    tree: Listing = {}
    for row in rows:
        label, _, oid = row.partition(b"\0")
        mode, _, name = label.decode(errors="surrogateescape").partition(" ")
        tree[name] = (mode, oid.hex())
    return tree
