"""Find values in JSON text, add some and take some away, and leave every other byte as it was."""

from __future__ import annotations

import json
import re
from collections import Counter
from unicodedata import east_asian_width

from harness.model.text import one_line
from harness.values import Value

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

Place = tuple[str | int, ...]

_WIDTH = 80
_GAP = re.compile(r"[\s,:\ufeff]*")
_STRING_OR_COMMENT = r'(?s)"(?:[^"\\\n]|\\.)*"|(//[^\r\n]*|/\*.*?\*/|\A\ufeff)'


class Item(Value):
    """A member of an object or an element of an array, as offsets in the text. `start` is that of its key."""

    key: str | int
    start: int
    value: int
    end: int


def find(text: str, place: Place) -> Item:
    """The item that the keys and indexes in `place` lead to. The text must be valid, and must have it."""
    start = _skip(text, 0)
    item = Item("", start, start, len(text.rstrip()))
    for key in place:
        item = next(inner for inner in items_in(text, item) if inner.key == key)
    return item


def items_in(text: str, container: Item) -> Iterator[Item]:
    decode = json.JSONDecoder().raw_decode
    is_object = text[container.value] == "{"
    key, start = -1, _skip(text, container.value + 1)
    while start < container.end - 1:
        if is_object:
            key, after = decode(text, start)
            value = _skip(text, after)
        else:
            key, value = key + 1, start
        end = decode(text, value)[1]
        yield Item(key, start, value, end)
        start = _skip(text, end)


def replaced(text: str, item: Item, value: object) -> str:
    return text[: item.value] + json.dumps(value) + text[item.end :]


def pretty(value: object, step: str = "  ", indent: str = "", beside: int = 0) -> str:
    """As Prettier lays it out. The first line has `beside` characters of other text after its `indent`."""
    flat = json.dumps(value, ensure_ascii=False)
    if not value or not isinstance(value, (dict, list)):
        return flat
    if isinstance(value, dict):
        members = [(f"{json.dumps(key, ensure_ascii=False)}: ", one) for key, one in value.items()]
    else:
        members = [("", one) for one in value]
        width = len(indent) + beside + len(flat)
        if width <= _WIDTH and not any(isinstance(one, (dict, list)) for one in value):
            if width + sum(east_asian_width(letter) in "WF" for letter in flat) <= _WIDTH:
                return flat
    inner = indent + step
    lines = [
        inner + label + pretty(one, step, inner, len(label) + (at < len(members)))
        for at, (label, one) in enumerate(members, 1)
    ]
    return "\n".join([flat[0], ",\n".join(lines), indent + flat[-1]])


def indent_at(text: str, offset: int) -> str:
    line = text[text.rfind("\n", 0, offset) + 1 : offset]
    return line[: len(line) - len(line.lstrip(" \t"))]


def _skip(text: str, offset: int) -> int:
    gap = _GAP.match(text, offset)
    return gap.end() if gap else offset


def once_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """An `object_pairs_hook`. Left to itself, Python keeps the last value of a repeated key."""
    members = dict(pairs)
    if len(members) != len(pairs):
        repeated = Counter(key for key, _ in pairs).most_common(1)[0][0]
        owner = one_line(str(members.get("id", "an object")), 40)
        raise ValueError(f"{owner} repeats the key {one_line(repeated, 40)!r}")
    return members


class Document:
    """A small file that is read again after each edit. Text that is no JSON raises ValueError."""

    def __init__(self, text: str, comments: bool = False) -> None:
        self._comments = comments
        self._newline = "\r\n" if "\r\n" in text else "\n"
        self._load(text)
        indented = re.search(r'^[ \t]+(?=")', self._bare, re.M)
        self._step = indented[0] if indented else "  "

    def _load(self, text: str) -> None:
        def blank(match: re.Match[str]) -> str:
            is_skipped = match[1] and (self._comments or match[1] == "\ufeff")
            return re.sub(r"[^\r\n]", " ", match[0]) if is_skipped else match[0]

        self.text = text
        # Comments turn into as many spaces, so an offset means the same in both texts.
        self._bare = re.sub(_STRING_OR_COMMENT, blank, text)
        self.data = json.loads(self._bare, object_pairs_hook=once_each)

    def get(self, place: Place) -> Any:
        value = self.data
        for key in place:
            value = value.get(key) if isinstance(value, dict) else value[key] if value else None
        return value

    def add(self, place: Place, value: object, key: str | None = None) -> None:
        """Put `value` last in the array at `place`, or under `key` in the object there."""
        container = find(self._bare, place)
        items, text = list(items_in(self._bare, container)), self.text
        label = "" if key is None else f"{json.dumps(key)}: "
        if items and "\n" not in text[container.value : items[0].start]:
            end = items[-1].end
            self._load(f"{text[:end]}, {label}{json.dumps(value)}{text[end:]}")
            return
        outer = indent_at(text, container.start)
        inner = indent_at(text, items[-1].start) if items else outer + self._step
        new = f"\n{inner}{label}{pretty(value, self._step, inner, len(label))}".replace("\n", self._newline)
        end = items[-1].end if items else container.value + 1
        comment = re.match(r"[ \t]*//[^\r\n]*", text[end:])
        after = end + comment.end() if comment else end
        if not items and "\n" not in text[end : container.end]:
            new += self._newline + outer
        self._load(text[:end] + ("," if items else "") + text[end:after] + new + text[after:])

    def replace(self, place: Place, value: object) -> None:
        self._load(replaced(self.text, find(self._bare, place), value))

    def remove(self, place: Place) -> None:
        """This is the exact inverse of `add`, where the container was not empty."""
        container = find(self._bare, place[:-1])
        items, text = list(items_in(self._bare, container)), self.text
        item = next(item for item in items if item.key == place[-1])
        if len(items) == 1:
            inside = _closed_up(text[container.value + 1 : item.start], text[item.end : container.end - 1])
            self._load(text[: container.value + 1] + (inside.strip() and inside) + text[container.end - 1 :])
        elif item is items[0]:
            comma = self._bare.index(",", item.end)
            self._load(text[: item.start] + (text[item.end : comma] + text[comma + 1 :]).lstrip())
        else:
            comma = self._bare.rindex(",", 0, item.start)
            self._load(text[:comma] + _closed_up(text[comma + 1 : item.start], text[item.end :]))


def _closed_up(before: str, after: str) -> str:
    """A `//` comment before a removed item must not swallow what followed the item on its line."""
    return (before if before.strip() and not after.startswith(("\r", "\n")) else before.rstrip()) + after
