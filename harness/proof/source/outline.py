"""What the challenge needs to know of a file, in the form that every language gives it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable

from harness.values import Value

# The bytes from one offset to another, and what takes their place.
Edit = tuple[int, int, bytes]


class Function(Value):
    """A function that stands in no other. `key` finds it in another version of the file.

    `emptying(True)` makes it return at once, with its body kept behind. So every import and variable is
    still used, and every inferred type stays the same. `emptying(False)` adds the same code, switched off.
    """

    key: str
    code: tuple[str, ...]  # without comments or formatting
    emptying: Callable[[bool], list[Edit]]
    is_stub: bool
    is_argument: bool = False  # such as a callback, where an empty one is no sign of unfinished work
    # Where `emptying` spares the calls that are made while a module loads, this does not.
    emptying_at_load: Callable[[bool], list[Edit]] | None = None


class Outline(Value):
    """`names` and `values` are those outside the functions. Each of the `values` is a change of one."""

    code: tuple[str, ...] = ()  # all of it, without comments or formatting
    names: list[str] = []
    functions: list[Function] = []
    values: list[Edit] = []

    def functions_unlike(self, old: Outline) -> list[Function]:
        """Those that are new or changed."""
        earlier = {(function.key, function.code) for function in old.functions}
        return [function for function in self.functions if (function.key, function.code) not in earlier]

    def adds_names_to(self, old: Outline) -> bool:
        """Filling in a stub counts too, since the stub was no more than a name."""
        built = {function.key for function in old.functions if not function.is_stub}
        has_new = any(function.key not in built for function in self.functions_unlike(old))
        return has_new or bool(Counter(self.names) - Counter(old.names))


def insertion(offset: int, text: str) -> Edit:
    return offset, offset, text.encode(errors="surrogateescape")


def edited(source: bytes, edits: Iterable[Edit]) -> bytes:
    pieces, done = [], 0
    for start, end, replacement in sorted(edits, key=lambda edit: edit[:2]):
        pieces += [source[done:start], replacement]
        done = end
    return b"".join([*pieces, source[done:]])
