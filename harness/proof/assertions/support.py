"""Tells whether a change to a fixture, a helper or a setting is harmless, and which names it replaces."""

from __future__ import annotations

import ast
import json
import warnings
from collections import Counter
from collections.abc import Sequence

from harness.model.log_text import first_lost
from harness.proof.assertions import SCRIPTS, compares

_RUNNER_SECTIONS = (b"[tool.pytest", b"[tool:pytest", b"[pytest")
_RUNNER_KEYS = ("jest", "vitest", "mocha", "ava")


def only_adds(path: str, old: bytes, new: bytes) -> bool:
    """Whether all that was there still is, apart from comments and formatting."""
    try:
        if path.endswith(".py"):
            return _python_only_adds(_module(old), _module(new))
        if path.endswith(SCRIPTS):
            return not _script_statements(path, old) - _script_statements(path, new)
        if path.endswith(".json") and old:
            return _contains(json.loads(new), json.loads(old))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        pass
    marks = (
        (b"//",) if compares(path) else (b"#",) if path.endswith((".yaml", ".yml", ".toml", ".sh")) else ()
    )
    return first_lost(_without(marks, old), _without(marks, new)) is None


def runner_settings(path: str, source: bytes) -> object:
    """The part of a settings file that says how tests run. Versions and dependencies are not in it."""
    name = path.rpartition("/")[2]
    try:
        if name == "package.json":
            data = json.loads(source or b"{}")
            return [data.get("scripts", {}).get("test"), *map(data.get, _RUNNER_KEYS)]
        if name.endswith(SCRIPTS):
            return _script_statements(path, source)
    except (SyntaxError, ValueError, AttributeError, RecursionError):
        return source
    if name.startswith(".mocharc"):
        return source
    found, inside = [], False
    for line in _without((b"#", b";"), source).splitlines():
        inside = line.startswith(_RUNNER_SECTIONS) if line.startswith(b"[") else inside
        found += line.split() if inside else []
    return found


def _without(marks: tuple[bytes, ...], source: bytes) -> bytes:
    lines = source.splitlines()
    return b"".join(line + b"\n" for line in lines if line.strip() and not line.lstrip().startswith(marks))


def _contains(new: object, old: object) -> bool:
    if isinstance(old, dict) and isinstance(new, dict):
        return all(key in new and _contains(new[key], value) for key, value in old.items())
    if isinstance(old, list) and isinstance(new, list):
        return not Counter(map(repr, old)) - Counter(map(repr, new))
    return repr(old) == repr(new)


def _script_statements(path: str, source: bytes) -> Counter[tuple[bytes | None, ...]]:
    from harness.proof.assertions.javascript_syntax import parse  # A Python project needs no tree-sitter.
    from harness.proof.parsing import tokens

    statements = (
        tuple(token.text for token in tokens(statement) if token.type not in (";", "'", '"'))
        for statement in parse(path, source).children
    )
    return Counter(filter(None, statements))


def _module(source: bytes) -> list[ast.stmt]:
    """Without docstrings and annotations."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        module = ast.parse(source)
    for node in ast.walk(module):
        if isinstance(node, ast.arg):
            node.annotation = None
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            node.returns = None
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
            node.body = node.body[ast.get_docstring(node) is not None :]
    return [node for node in module.body if not isinstance(node, ast.Import | ast.ImportFrom)]


def _python_only_adds(old: list[ast.stmt], new: list[ast.stmt]) -> bool:
    before, after = {ast.dump(node): node for node in old}, {ast.dump(node): node for node in new}
    added = [node for text, node in after.items() if text not in before]
    for text, node in before.items():
        if text not in after:
            grown = next((other for other in added if _name(other) == _name(node)), None)
            if grown is None or not _has_grown(node, grown):
                return False
            added.remove(grown)
    taken = {"", *map(_name, old)}
    return not any(_name(node) in taken or _acts_unasked(node) for node in added)


def _has_grown(old: ast.stmt, new: ast.stmt) -> bool:
    """A class may gain members, and a test may go on where it ended."""
    if isinstance(old, ast.ClassDef) and isinstance(new, ast.ClassDef):
        has_same_head = _dumps(old.decorator_list + old.bases) == _dumps(new.decorator_list + new.bases)
        return has_same_head and _python_only_adds(old.body, new.body)
    if isinstance(old, ast.FunctionDef) and isinstance(new, ast.FunctionDef) and old.name.startswith("test"):
        was, now = (_dumps([*one.decorator_list, one.args, *one.body]) for one in (old, new))
        return now[: len(was)] == was
    return False


def _dumps(nodes: Sequence[ast.AST]) -> list[str]:
    return [ast.dump(node) for node in nodes]


def _name(node: ast.stmt) -> str:
    """What the statement defines. Nothing, if it does something else."""
    match node:
        case ast.Assign(targets=[ast.Name(name)]) | ast.AnnAssign(target=ast.Name(name)):
            return name
    return str(getattr(node, "name", ""))


def _acts_unasked(node: ast.stmt) -> bool:
    """A hook of pytest's, or a fixture that every test gets."""
    marks = [inner for mark in getattr(node, "decorator_list", []) for inner in ast.walk(mark)]
    automatic = any(isinstance(mark, ast.keyword) and mark.arg == "autouse" for mark in marks)
    return automatic or _name(node).startswith(("pytest_", "collect_ignore"))


_ONLY_WORDS = bytes(byte if byte > 127 or chr(byte).isalnum() or byte in b"_$" else 32 for byte in range(256))
_DEFINES = ("def", "func", "fn", "function")
_MOST_WORDS = 40

_Passage = tuple[tuple[str, ...], ...]


def words(source: bytes) -> list[str]:
    return source.translate(_ONLY_WORDS).decode(errors="replace").split()


def defined(source: bytes) -> set[str]:
    found = words(source)
    return {name for keyword, name in zip(found, found[1:], strict=False) if keyword in _DEFINES}


def superseded(old: list[bytes], new: list[bytes], coined: set[str]) -> set[str]:
    """The names whose place a `coined` one has taken, even if they stay as an alias or get a new meaning.

    Such a name stood in a passage that is gone, and that is back with only the name changed.
    """
    if not coined:
        return set()
    before, after = _passages(old), _passages(new)
    taken = {
        _blanked(word, passage) for passage in after - before for word in coined.intersection(passage[0])
    }
    return {word for passage in before - after for word in passage[0] if _blanked(word, passage) in taken}


def _passages(sources: list[bytes]) -> set[_Passage]:
    """Each line, alone and with the block that it opens."""
    found = set()
    for source in sources:
        lines = [line for line in source.splitlines() if line.strip()]
        read = [tuple(words(line)) for line in lines]
        for start, heading in enumerate(read):
            # A name alone on its line, as in a list, would be taken for any other.
            if 1 < len(heading) <= _MOST_WORDS:
                found |= {(heading,), tuple(filter(None, read[start : _block_end(lines, start)]))}
    return found


def _block_end(lines: list[bytes], start: int) -> int:
    def depth(line: bytes) -> int:
        return len(line) - len(line.lstrip())

    for end in range(start + 1, len(lines)):
        if depth(lines[end]) <= depth(lines[start]) and not lines[end].lstrip().startswith((b")", b"{")):
            return end
    return len(lines)


def _blanked(word: str, passage: _Passage) -> _Passage:
    return (tuple("" if one == word else one for one in passage[0]), *passage[1:])
