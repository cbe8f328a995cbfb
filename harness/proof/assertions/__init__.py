"""Reads test files without running them: which assertions changed, and which tests cannot fail.

This is imported inside Git hooks, so each language's module loads only when it is needed.
"""

from __future__ import annotations

from functools import cache

TYPE_CHECKING = False
if TYPE_CHECKING:
    from harness.proof.assertions.statements import Trace
    from harness.proof.assertions.tracing import Tracer

SCRIPTS = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts")
# A module, and its subclass of `Tracer`.
_READERS = {
    ".py": ("python", "PythonFile"),
    **dict.fromkeys(SCRIPTS, ("javascript", "ScriptFile")),
    ".go": ("go", "GoFile"),
    ".rs": ("rust", "RustFile"),
}


def compares(path: str) -> bool:
    """Whether assertions in this file's language can be compared."""
    return path.endswith(tuple(_READERS))


def changed(path: str, old: bytes, new: bytes, names: list[str]) -> dict[str, str]:
    """A one-line account for each named test that has an assertion changed or removed.

    A test that is missing from either source, or a source that does not parse, gives nothing.
    """
    if old == new or not names or not compares(path):
        return {}
    from harness.proof.assertions.matching import loss

    before, after = SourceFile(path, old).traces, SourceFile(path, new).traces
    return {name: account for name in names if (account := loss(before(name), after(name), name=name))}


def empty(path: str, source: bytes, names: list[str]) -> set[str]:
    """The named tests that cannot fail."""
    read = SourceFile(path, source).traces
    return {name for name in names if read(name) and not any(trace.can_fail for trace in read(name))}


class SourceFile:
    """A test file, as its language's reader sees it. What does not parse, or nests too deep, is unknown."""

    def __init__(self, path: str, source: bytes) -> None:
        self._reader = _read(path, source) if compares(path) else None
        # Callers know a trace by its identity, so a name must always give the same ones.
        self.traces = cache(self._traces)

    def _traces(self, name: str) -> list[Trace]:
        try:
            return self._reader.find(name) if self._reader else []
        except RecursionError:
            return []

    def names(self) -> list[str]:
        try:
            return self._reader.names() if self._reader else []
        except RecursionError:
            return []

    def declared(self) -> list[str]:
        return self._reader.declared() if self._reader else []


def _read(path: str, source: bytes) -> Tracer | None:
    module, name = _READERS[path[path.rfind(".") :]]
    # Importing `importlib` would slow every commit.
    reader = getattr(__import__(f"{__name__}.{module}", fromlist=[name]), name)
    # Only Python says how it is encoded. Other runners report a stray byte as the replacement character.
    source = source if module == "python" else source.decode(errors="replace").encode()
    try:
        found: Tracer = reader(path, source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        # Python's parser reports too deep a nesting as MemoryError, and a NUL byte as ValueError.
        return None
    return found
