"""The functions of a file, in the form that every language gives them, and which of them differ."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    # An offset in the source, and what to insert there.
    Edit = tuple[int, bytes]


class Function:
    """A function, or the top level of a file, which has no parent.

    `label` tells it from its siblings in another version of the file. `code` is what it does, without
    comments or formatting. `emptying` gives no edits if the function has to stay whole.
    """

    def __init__(
        self,
        parent: Function | None = None,
        label: str = "",
        code: Callable[[], object] = str,
        emptying: Callable[[], list[Edit]] = list,
    ) -> None:
        self.parent, self.code, self.emptying = parent, code, emptying
        self.key: tuple[str, ...] = (*parent.key, label) if parent else ()
        self.inner: list[Function] = []
        if parent:
            parent.inner.append(self)

        # How it is reached: by a plain name, or as the member of a class or an object.
        self.names: set[str] = set()
        self.owner = ""
        self.member = ""
        # A constructor or an operator runs without being named.
        self.is_implicit = False
        # An `init` or a class hook runs whenever the code around it does.
        self.is_hook = False
        self.parameters: set[str] = set()

        # What its own statements do, leaving out those of its inner functions.
        self.calls: set[str] = set()
        self.calls_result_of: set[str] = set()
        self.receivers: set[str] = set()
        self.members: set[str] = set()
        self.returns: set[str] = set()
        # Each callee, with a name that it is handed.
        self.hands: set[tuple[str, str]] = set()
        # For each name that it binds, the names that the value is made from. A member starts with a dot.
        self.sources: dict[str, set[str]] = {}

    def descendants(self) -> Iterator[Function]:
        for function in self.inner:
            yield function
            yield from function.descendants()

    def products(self) -> list[Function]:
        """The inner functions that it returns, as a decorator or a factory does."""
        return [function for function in self.inner if function.names & self.returns]


def differing(old: Function | None, new: Function, whole: set[Function]) -> Iterator[tuple[Function, bool]]:
    """The outermost functions to empty, each with whether it is new."""
    earlier: dict[tuple[str, ...], list[object]] = {}
    for function in old.descendants() if old else ():
        earlier.setdefault(function.key, []).append(function.code())

    def within(parent: Function) -> Iterator[tuple[Function, bool]]:
        # Functions may share a label, so the unchanged ones take their partners first.
        unmatched = []
        for function in parent.inner:
            codes = earlier.get(function.key, [])
            if codes and (code := function.code()) in codes:
                codes.remove(code)
            else:
                unmatched.append(function)
        for function in unmatched:
            codes = earlier.get(function.key, [])
            is_new = not codes
            del codes[:1]
            # Another file may call a factory as it loads, so what it makes is emptied in its place.
            if function in whole or function.products() or not function.emptying():
                yield from within(function)
            else:
                yield function, is_new

    return within(new)


def edited(source: bytes, edits: list[Edit]) -> bytes:
    pieces, done = [], 0
    for offset, insertion in sorted(edits, key=lambda edit: edit[0]):
        pieces += [source[done:offset], insertion]
        done = offset
    return b"".join([*pieces, source[done:]])
