"""The JSON file in which a client finds its hooks."""

from __future__ import annotations

import json
import re
from typing import Any

from harness import resources
from harness.agents.clients.parts import broken
from harness.model.json_text import Document, Place

# A user may have put a path or `uv run` before it, and it is still ours.
_OURS = re.compile(r"harness['\"]? agent-hook \w+ (\w+)")


def _event_of(hook: object) -> str | None:
    command = hook.get("command") if isinstance(hook, dict) else None
    match = _OURS.search(command) if isinstance(command, str) else None
    return match[1] if match else None


class HookSettings:
    allows_comments = False

    def __init__(self, path: str, template: str) -> None:
        self.path = path
        self.template = template

    def is_in(self, text: str) -> bool:
        return bool(_OURS.search(text))

    def add(self, old: str | None) -> str:
        template = resources.template(self.template)
        if old is None or not old.strip():
            return template
        document = self.read(old)
        wanted = json.loads(template)
        self.add_others(document, wanted)
        for name, groups in wanted["hooks"].items():
            for group in groups:
                present = {_event_of(document.get(place)) for place in _ours(document) if place[1] == name}
                if _event_of(group["hooks"][0]) not in present:
                    extend(document, ("hooks", name), [group])
        return document.text

    def strip(self, text: str, before: str | None) -> str | None:
        document = self.read(text)
        for place in reversed(_ours(document)):
            document.remove(place)
            # A group that has lost its last hook is left with only its matcher.
            if not document.get(place[:-1]):
                prune(document, place[:-2])
        self.strip_others(document, before or "")
        return None if document.text.strip() == "{}" else document.text

    def add_others(self, document: Document, wanted: dict[str, Any]) -> None:
        """A client that needs more than hooks adds the rest here."""

    def strip_others(self, document: Document, before: str) -> None:
        """This is the inverse of `add_others`."""

    def read(self, text: str) -> Document:
        try:
            document = Document(text, self.allows_comments)
        except json.JSONDecodeError as error:
            raise broken(self.path, f"line {error.lineno}, column {error.colno}: {error.msg}") from None
        except (ValueError, RecursionError) as error:
            raise broken(self.path, str(error)) from None
        if not isinstance(document.data, dict):
            raise broken(self.path, "the settings must be an object")
        self.expect(document, ("hooks",), dict)
        for name in json.loads(resources.template(self.template))["hooks"]:
            self.expect(document, ("hooks", name), list)
            for index, group in enumerate(document.get(("hooks", name)) or []):
                # One wrong value makes a client drop every hook in the file, and say nothing.
                if not isinstance(group, dict) or not isinstance(group.get("hooks"), list):
                    raise broken(self.path, f"hooks.{name}[{index}] must be an object with a `hooks` array")
        return document

    def expect(self, document: Document, place: tuple[str, ...], *kinds: type) -> None:
        parent = document.get(place[:-1]) or {}
        if place[-1] in parent and not isinstance(parent[place[-1]], kinds):
            raise broken(self.path, f"{'.'.join(place)} must be an {'object' if dict in kinds else 'array'}")


def _ours(document: Document) -> list[Place]:
    return [
        ("hooks", name, group_index, "hooks", index)
        for name, groups in document.data.get("hooks", {}).items()
        if isinstance(groups, list)
        for group_index, group in enumerate(groups)
        if isinstance(group, dict) and isinstance(group.get("hooks"), list)
        for index, hook in enumerate(group["hooks"])
        if _event_of(hook)
    ]


def extend(document: Document, place: tuple[str, str], values: list[Any]) -> None:
    section, key = place
    if section not in document.data:
        document.add((), {key: values}, section)
    elif key not in document.data[section]:
        document.add((section,), values, key)
    else:
        for value in values:
            document.add(place, value)


def prune(document: Document, place: Place) -> None:
    """Remove the item, and each container that this empties."""
    document.remove(place)
    if place[:-1] and not document.get(place[:-1]):
        prune(document, place[:-1])
