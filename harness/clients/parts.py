"""The kinds of file that `integrate` adds to. Each edit leaves the user's own bytes as they were."""

from __future__ import annotations

import json
import re
import sys
import zlib
from abc import abstractmethod
from importlib import import_module
from typing import Any

from harness.clients.contract import Part, dig, listed, text
from harness.errors import HarnessError
from harness.model.json_text import Document, Place

# A user may have put a path or `uv run` before our command, and it is still ours.
_HOOK = r"harness['\"]? agent-hook \w+ (\w+)"
_SERVER = r"(^|[ /])harness mcp( |$)"


def with_block(old: str, block: str) -> str:
    """A file that ends without a newline goes on doing so, which lets `without_block` restore it."""
    newline = "\r\n" if "\r\n" in old else "\n"
    block = block.replace("\n", newline)
    return old + block if old.endswith("\n") or not old else old + newline + block.removesuffix(newline)


def without_block(text: str, start: int, end: int) -> str:
    """`end` is that of the block's last line, before its newline."""
    if end == len(text):
        return re.sub(r"\r?\n\Z", "", text[:start])
    return text[:start] + re.sub(r"\A\r?\n", "", text[end:])


class WholeFile(Part):
    """Once the user has edited its words, it is theirs: it is neither overwritten nor deleted.

    `former` has the checksums of the versions that earlier releases wrote.
    """

    def __init__(self, path: str, template: str, *former: int) -> None:
        super().__init__(path, template)
        self._former = former

    def is_in(self, text: str) -> bool:
        return True

    def add(self, text: str) -> str:
        return self.ours if not text or _checksum(text) in self._former else text

    def strip(self, text: str, before: str) -> str:
        return "" if _checksum(text) in (_checksum(self.ours), *self._former) else text


def _checksum(text: str) -> int:
    return zlib.crc32(" ".join(text.split()).encode(errors="replace"))


# Codex, Gemini CLI and Cursor all read this folder.
SHARED_SKILL = WholeFile(".agents/skills/harness-check/SKILL.md", "check-skill.md")


class Block(Part):
    """A few fixed lines at the end of a file, unless the pattern `needless` is found in it."""

    def __init__(self, path: str, template: str, needless: str) -> None:
        super().__init__(path, template)
        self._needless = needless

    def is_in(self, text: str) -> bool:
        return self.strip(text, "") != text

    def add(self, text: str) -> str:
        if re.search(self._needless, text, re.M):
            return text
        # Formatters of Markdown want a blank line between blocks.
        return with_block(text, f"\n{self.ours}" if text else self.ours)

    def strip(self, text: str, before: str) -> str:
        lines = r"(?:\r?\n)+".join(map(re.escape, filter(None, self.ours.splitlines())))
        found = re.search(rf"^(?:\r?\n)?{lines}(?=\r?$)", text, re.M)
        return without_block(text, *found.span()) if found else text


class JsonPart(Part):
    def __init__(self, path: str, template: str, allows_comments: bool = False) -> None:
        super().__init__(path, template)
        self._allows_comments = allows_comments

    @abstractmethod
    def put_in(self, document: Document, wanted: dict[str, Any]) -> None: ...

    @abstractmethod
    def take_out(self, document: Document, before: str) -> None: ...

    def add(self, text: str) -> str:
        if not text.strip():
            return self.ours
        document = self.read(text)
        self.put_in(document, json.loads(self.ours))
        return document.text

    def strip(self, text: str, before: str) -> str:
        document = self.read(text)
        self.take_out(document, before)
        return "" if document.text.strip() == "{}" else document.text

    def read(self, text: str) -> Document:
        try:
            document = Document(text, self._allows_comments)
        except json.JSONDecodeError as error:
            raise self.broken(f"line {error.lineno}, column {error.colno}: {error.msg}") from None
        except (ValueError, RecursionError) as error:
            raise self.broken(str(error)) from None
        if not isinstance(document.data, dict):
            raise self.broken("the settings must be an object")
        return document

    def expect(self, document: Document, section: str, key: str, *kinds: type) -> None:
        """The section and its key may be missing, but must not hold another kind of value."""
        members = document.data.get(section, {})
        if not isinstance(members, dict):
            raise self.broken(f"{section} must be an object")
        if key in members and not isinstance(members[key], kinds):
            raise self.broken(f"{section}.{key} must be an {'object' if dict in kinds else 'array'}")


def put(document: Document, section: str, key: str, value: object) -> None:
    if section in document.data:
        document.add((section,), value, key)
    else:
        document.add((), {key: value}, section)


def prune(document: Document, place: Place) -> None:
    """Remove the item, and each container that this empties."""
    document.remove(place)
    if place[:-1] and not document.get(place[:-1]):
        prune(document, place[:-1])


class Hooks(JsonPart):
    """Each event lists groups of hooks. Cursor lists the hooks themselves, and has a `version` too."""

    def is_in(self, text: str) -> bool:
        return bool(re.search(_HOOK, text))

    def put_in(self, document: Document, wanted: dict[str, Any]) -> None:
        if "version" in wanted and "version" not in document.data:
            document.add((), wanted["version"], "version")
        # With a plan, the hook that only checks gives way to the others.
        for place, event in reversed(_our_hooks(document)):
            if event == "check" and not is_check_only(self.ours):
                _remove_hook(document, place)
        for name, entries in wanted["hooks"].items():
            for entry in entries:
                self._add_entry(document, name, entry)

    def _add_entry(self, document: Document, name: str, entry: dict[str, Any]) -> None:
        event = _event_of(entry.get("hooks", [entry])[0])
        if places := [place for place, own in _our_hooks(document) if place[1] == name and own == event]:
            # An earlier release may have named fewer of the client's tools.
            group = document.get(places[0][:3])
            tools, wanted = (set(text(one, "matcher").split("|")) for one in (group, entry))
            if tools < wanted and len(listed(group, "hooks")) < 2:
                document.replace((*places[0][:3], "matcher"), entry["matcher"])
        elif dig(document.data, "hooks", name) is None:
            put(document, "hooks", name, [entry])
        else:
            document.add(("hooks", name), entry)

    def take_out(self, document: Document, before: str) -> None:
        for place, _ in reversed(_our_hooks(document)):
            _remove_hook(document, place)
        if list(document.data) == ["version"] and '"version"' in self.ours and '"version"' not in before:
            document.remove(("version",))

    def read(self, text: str) -> Document:
        """One wrong value makes a client drop every hook in the file, and say nothing."""
        document = super().read(text)
        for name, (sample, *_) in json.loads(self.ours)["hooks"].items():
            self.expect(document, "hooks", name, list)
            is_group = "hooks" in sample
            for index, entry in enumerate(listed(document.data, "hooks", name)):
                if not isinstance(entry, dict) or (is_group and not isinstance(entry.get("hooks"), list)):
                    shape = "an object with a `hooks` array" if is_group else "an object"
                    raise self.broken(f"hooks.{name}[{index}] must be {shape}")
        return document


def is_check_only(text: str) -> bool:
    return set(re.findall(_HOOK, text)) == {"check"}


def _event_of(hook: object) -> str | None:
    found = re.search(_HOOK, text(hook, "command"))
    return found[1] if found else None


def _our_hooks(document: Document) -> list[tuple[Place, str]]:
    """Where each stands, and which of our events it asks for."""
    hooks: list[tuple[Place, object]] = []
    for name in document.data.get("hooks", {}):
        for index, entry in enumerate(listed(document.data, "hooks", name)):
            place = ("hooks", name, index)
            hooks.append((place, entry))
            hooks += [((*place, "hooks", at), hook) for at, hook in enumerate(listed(entry, "hooks"))]
    return [(place, event) for place, hook in hooks if (event := _event_of(hook))]


def _remove_hook(document: Document, place: Place) -> None:
    """A group that lost its last hook would be left with only its matcher, so it goes too."""
    is_alone = len(document.get(place[:-1])) == 1
    prune(document, place[:3] if is_alone else place)


def _is_our_server(server: object) -> bool:
    words = [dig(server, "command"), *listed(server, "args")]
    return bool(re.search(_SERVER, " ".join(map(str, words))))


def _is_registered(part: Part, server: object) -> bool:
    if server is not None and not _is_our_server(server):
        raise part.broken("another MCP server is called `harness`", "give that server another name")
    return server is not None


class JsonServer(JsonPart):
    """The entry through which a client starts `harness mcp`."""

    _PLACE = ("mcpServers", "harness")

    def is_in(self, text: str) -> bool:
        try:
            return _is_our_server(dig(self.read(text).data, *self._PLACE))
        except HarnessError:
            # Then `strip` says what is broken.
            return '"harness"' in text and '"mcp"' in text

    def put_in(self, document: Document, wanted: dict[str, Any]) -> None:
        self.expect(document, *self._PLACE, dict)
        if not _is_registered(self, dig(document.data, *self._PLACE)):
            put(document, *self._PLACE, dig(wanted, *self._PLACE))

    def take_out(self, document: Document, before: str) -> None:
        prune(document, self._PLACE)


class TomlServer(Part):
    """The same as a table at the file's end. Each edit is parsed again, to see that nothing else changed."""

    # Its header, and its lines up to the last that is no comment or blank.
    _TABLE = (
        r"(?m)(?:^|(?<=\A\ufeff))\[mcp_servers\.harness[].][^\r\n]*"
        r"(?:(?:\r?\n[ \t]*(?:#[^\r\n]*)?)*\r?\n[ \t]*[^\s#\[][^\r\n]*)*"
    )

    def is_in(self, text: str) -> bool:
        try:
            return _is_our_server(self._split(text)[0])
        except HarnessError:
            return bool(re.search(self._TABLE, text))

    def add(self, text: str) -> str:
        server, rest = self._split(text)
        if _is_registered(self, server):
            return text
        new = with_block(text, self.ours)
        if not self._keeps(rest, new):
            step = "write each server as a table of its own, `[mcp_servers.NAME]`"
            raise self.broken("harness cannot add to `mcp_servers` as it is laid out", step)
        return new

    def strip(self, text: str, before: str) -> str:
        rest, new = self._split(text)[1], text
        while table := re.search(self._TABLE, new):
            new = without_block(new, *table.span())
        return new if self._keeps(rest, new) and not self.is_in(new) else text

    def _keeps(self, rest: object, text: str) -> bool:
        try:
            return self._split(text)[1] == rest
        except HarnessError:
            return False

    def _split(self, text: str) -> tuple[object, object]:
        """Our server, and all the other settings."""
        # Codex's hooks load this module, and have no use for the parser.
        toml = import_module("tomllib" if sys.version_info >= (3, 11) else "tomli")
        try:
            settings = toml.loads(text.removeprefix("\ufeff"))
        except (ValueError, RecursionError) as error:
            raise self.broken(str(error)) from None
        servers = settings.setdefault("mcp_servers", {})
        return servers.pop("harness", None) if isinstance(servers, dict) else None, settings
