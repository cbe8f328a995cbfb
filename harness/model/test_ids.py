"""The parts of a test's id that stay when it is moved, or when the runner generates the rest."""

from __future__ import annotations

from harness.model.suite_run import file_of, name_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable


def without_row(test: str) -> str:
    path, _, name = test.partition("::")
    if path.endswith(".go"):
        return f"{path}::{name.partition('/')[0]}"
    return f"{path}::{name.partition('[')[0]}" if name.endswith("]") else test


def row_of(test: str) -> str:
    return test[len(without_row(test)) :]


def title_of(test: str) -> str:
    """Its own name, without its file, class, groups and row."""
    return name_of(without_row(test)).rpartition("::")[2].rpartition(" > ")[2]


def stem_of(test: str) -> str:
    """Without its row, and without the later words that have a digit, such as a line number or an address."""
    first, *rest = name_of(without_row(test)).split(" ")
    return " ".join([file_of(test), first, *("#" if any(map(str.isdigit, word)) else word for word in rest)])


def outline_of(test: str) -> str:
    """For a title of several words: its groups, its first word and its length."""
    groups, _, title = test.rpartition(" > " if " > " in test else "::")
    first, *rest = title.split(" ")
    return f"{groups} {first} {len(rest)}" if rest and not row_of(test) else test


def paired(old: Iterable[str], new: Iterable[str], *keys: Callable[[str], object]) -> dict[str, str]:
    """Give each old id a new one of its own that has the same key. The keys are tried in order."""
    found: dict[str, str] = {}
    waiting, spare = list(old), list(new)
    for key in keys:
        if not waiting or not spare:
            break
        offers: dict[object, list[str]] = {}
        for test in reversed(spare):
            offers.setdefault(key(test), []).append(test)
        for test in waiting:
            if offered := offers.get(key(test)):
                found[test] = offered.pop()
        taken = set(found.values())
        waiting, spare = [t for t in waiting if t not in found], [t for t in spare if t not in taken]
    return found
