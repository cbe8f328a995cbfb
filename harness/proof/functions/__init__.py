"""Takes the work out of a source file, by emptying the functions that it added or changed.

A function is emptied by an early return, with its body kept behind it. So every import and variable is
still used, and every inferred type stays the same. Each language's module loads only when it is needed.
"""

from __future__ import annotations

import re

from harness.model.test_files import C_HEADERS, C_SOURCES
from harness.proof.functions.loading import run_at_load
from harness.proof.functions.outline import Function, differing, edited
from harness.values import Value

# The module has `outline(path, source)`, which raises SyntaxError if the source does not parse.
LANGUAGES = {
    "python": (".py",),
    "javascript": (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts"),
    "go": (".go",),
    "rust": (".rs",),
}


class Emptied(Value):
    """`added` is how many of the emptied functions are new."""

    source: bytes
    added: int


def emptied(path: str, before: bytes | None, after: bytes) -> Emptied | None:
    """`after`, with each function emptied that is not the same in `before`. None if there is none."""
    new = _outline(path, after) if before != after else None
    if new is None:
        return None
    old = _outline(path, before) if before else None
    found = list(differing(old, new, whole=run_at_load(new)))
    if not found:
        return None
    edits = [edit for function, _ in found for edit in function.emptying()]
    return Emptied(edited(after, edits), sum(is_new for _, is_new in found))


def stand_in(path: str, source: bytes) -> bytes | None:
    """What takes the place of a new file without which a build would not start, whatever the tests check."""
    if path.endswith(".rs"):
        name = path.rpartition("/")[2]
        return (
            b"\n" if name == "lib.rs" else b"fn main() {}\n" if re.search(rb"\bfn main\(", source) else None
        )
    if not path.endswith(C_SOURCES + C_HEADERS):
        return None
    has_main = path.endswith(C_SOURCES) and re.search(rb"(?m)^(int\s+)?main\s*\(", source)
    # A strict compiler refuses a file that declares nothing.
    return b"int main(void) { return 0; }\n" if has_main else b"struct harness_stand_in;\n"


def without_inline_tests(path: str, source: bytes) -> bytes:
    """The file without its tests. The blank lines between its items are made regular, tests or no tests."""
    if not path.endswith(LANGUAGES["rust"]):
        return source
    from harness.proof.functions import rust_tests

    return rust_tests.removed(source)


def with_inline_tests(path: str, code: bytes, source: bytes) -> bytes:
    """`code`, which has no tests, with those of `source` in the modules that they had there."""
    if not path.endswith(LANGUAGES["rust"]):
        return code
    from harness.proof.functions import rust_tests

    return rust_tests.restored(code, source)


def _outline(path: str, source: bytes) -> Function | None:
    for language, suffixes in LANGUAGES.items():
        if path.endswith(suffixes):
            module = __import__(f"{__name__}.{language}", fromlist=["outline"])
            try:
                found: Function = module.outline(path, source)
            except (SyntaxError, ValueError, RecursionError, MemoryError):
                # Python's parser reports too deep a nesting as MemoryError, and a NUL byte as ValueError.
                break
            return found
    return None
