"""Where a test imports its names from, which tells moved code from other code of the same name."""

from __future__ import annotations

from harness.assertions.cases import Case
from harness.assertions.terms import Ref, within

_NO_PLACE = {"", "index", "super", "crate", "self"}

Home = tuple[str, ...]  # the packages and the module of an import


def rehomed(old: Case, new: Case) -> dict[str, set[Home]]:
    """The names that the two tests take from unrelated modules, each with its homes in `old`."""
    if old.traces[0].imports == new.traces[0].imports:
        return {}
    before, after = homes(old), homes(new)
    return {
        name: before[name]
        for name in before.keys() & after.keys()
        if not any(_are_related(was, now) for was in before[name] for now in after[name])
    }


def homes(case: Case) -> dict[str, set[Home]]:
    found: dict[str, set[Home]] = {}
    for term in within(case.terms):
        if isinstance(term, Ref):
            name = term.written[-1]
            found.setdefault(name, set()).add(tuple(word for word in places(term.path) if word != name))
    return found


def _are_related(first: Home, second: Home) -> bool:
    """A package often passes on the names of its modules."""
    return set(first) <= set(second) or set(second) <= set(first)


def places(path: tuple[str, ...]) -> list[str]:
    """The words by which an import, or a file's path, names a module."""
    return [stem for part in path if (stem := part.partition(".")[0]) not in _NO_PLACE]
