"""Outlines a Python file."""

from __future__ import annotations

import ast
import codecs
import io
import itertools
import tokenize
import warnings
from collections.abc import Iterable
from functools import lru_cache, partial

from harness.proof.source.outline import (
    Code,
    Edit,
    Function,
    Outline,
    When,
    changed_literal,
    insertion,
    is_stub,
)

_Definition = ast.FunctionDef | ast.AsyncFunctionDef
_Function = _Definition | ast.Lambda

# Decorators, metaclasses and a module's `__getattr__` run on import too, and there they must still work.
_NOT_IMPORTING = (
    'not [1 for _f, _ in __import__("traceback").walk_stack(__import__("sys")._getframe())'
    ' if _f.f_code.co_name == "<module>" and _f.f_globals.get("__spec__")'
    ' and _f.f_globals.get("__name__") != "__main__"]'
)
# A test command may also check types, style and coverage.
_EXEMPT = "  # type: ignore  # noqa  # pragma: no cover  # fmt: skip"
# Python raises if one of these methods gives None, or never ends a loop.
_PROTOCOLS = {
    **dict.fromkeys(("__len__", "__hash__", "__int__", "__index__", "__length_hint__"), "return 0"),
    **dict.fromkeys(("__str__", "__repr__", "__format__", "__fspath__"), "return ''"),
    **dict.fromkeys(("__iter__", "__reversed__", "__await__"), "return ().__iter__()"),
    "__bool__": "return False",
    "__float__": "return 0.0",
    "__bytes__": "return b''",
    "__dir__": "return []",
    "__next__": "raise StopIteration",
    "__anext__": "raise StopAsyncIteration",
}


@lru_cache(maxsize=8)
def tree_of(source: bytes) -> ast.Module | None:
    """None if this Python cannot parse it."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.parse(source)
    except (SyntaxError, ValueError, MemoryError):
        # The parser reports too deep a nesting as MemoryError, and a NUL byte as ValueError.
        return None


def read(source: bytes) -> Outline | None:
    if not (module := tree_of(source)):
        return None
    reader = _Reader(source)
    reader.read(module, "", is_value=True)
    code = [one for one in _statements(module) if getattr(one, "module", "") != "__future__"]
    start = reader.start_of(code[0])[0] if code else 0
    words = Code(source, lambda: _code(module.body)[:-1])
    return reader.found.replace(code=words, language="python", start=start)


class Text:
    """Finds the bytes of a file that its nodes stand for."""

    def __init__(self, source: bytes) -> None:
        self.source = source
        self.lines = source.splitlines(keepends=True)
        self.starts = [0, *itertools.accumulate(map(len, self.lines))]
        self.encoding = tokenize.detect_encoding(io.BytesIO(source).readline)[0].removesuffix("-sig")
        if source.startswith(codecs.BOM_UTF8):
            self.lines[0] = self.lines[0].removeprefix(codecs.BOM_UTF8)
            self.starts[0] = len(codecs.BOM_UTF8)

    def start_of(self, statement: ast.stmt | ast.expr) -> tuple[int, str]:
        """Its offset, with its decorators, and what stands before it on that line."""
        line = min(one.lineno for one in [statement, *getattr(statement, "decorator_list", [])])
        while line != statement.lineno and not self.lines[line - 1].lstrip().startswith(b"@"):
            line -= 1
        offset = self._offset(line, statement.col_offset)
        return offset, self.source[self.starts[line - 1] : offset].decode(self.encoding, "replace")

    def span(self, node: ast.AST) -> tuple[int, int]:
        assert isinstance(node, ast.expr | ast.stmt)
        assert node.end_lineno and node.end_col_offset is not None
        return self._offset(node.lineno, node.col_offset), self._offset(node.end_lineno, node.end_col_offset)

    def _offset(self, line: int, column: int) -> int:
        """`ast` counts a column in bytes of UTF-8, whatever the file's encoding."""
        before = self.lines[line - 1].decode(self.encoding, "replace").encode()[:column]
        return self.starts[line - 1] + len(before.decode().encode(self.encoding, "replace"))


class _Reader(Text):
    def __init__(self, source: bytes) -> None:
        super().__init__(source)
        self.found = Outline()

    def read(self, node: ast.AST, place: str, is_value: bool) -> None:
        """`place` names the class or the variable around the node. Unless `is_value`, a string is a name."""
        if _is_prose(node):
            return
        if is_value and _is_literal(node):
            start, end = self.span(node)
            changed = changed_literal(self.source[start:end].decode(self.encoding, "replace"))
            self.found.values.append((start, end, changed.encode(self.encoding, "replace")))
            return
        self.found.names += [value for _, value in ast.iter_fields(node) if isinstance(value, str)]
        match node:
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.Lambda():
                self._define(node, place)
                for part in (node.args, *getattr(node, "decorator_list", ())):
                    self.found.names += _code(part)
                return
            case ast.ClassDef(name):
                place += f"{name}."
            case ast.Assign([target, *_]) | ast.AnnAssign(target):
                place += ast.unparse(target)
                is_value &= not place.endswith(("__all__", "__slots__"))
            case ast.Expr(ast.Call()) if is_value:
                # What a script does is changed by leaving it undone.
                self.found.values.append(insertion(self.span(node)[0], "0 and "))
                is_value = False
        naming = set(_naming_parts(node))
        for child in ast.iter_child_nodes(node):
            self.read(child, place, is_value and child not in naming)

    def _define(self, node: _Function, place: str) -> None:
        function = Function(
            key=place + getattr(node, "name", ""),
            name="" if isinstance(node, ast.Lambda) or _is_declaration(node) else place + node.name,
            lines=range(node.lineno, (node.end_lineno or 0) + 1),
            code=Code(self.source[self.start_of(node)[0] : self.span(node)[1]], partial(_code, node)),
            emptying=partial(self._emptying, node, True),
            is_stub=_is_stub(node),
            is_cached=any("cache" in ast.unparse(one) for one in getattr(node, "decorator_list", ())),
            is_argument=isinstance(node, ast.Lambda),
            emptying_at_load=partial(self._emptying, node, False),
        )
        self.found.functions.append(function)

    def _emptying(self, outer: _Function, spares_imports: bool, when: When) -> list[Edit]:
        functions, condition = [outer], when if isinstance(when, str) else f"{when:d}"
        if spares_imports and not isinstance(when, str):
            # What a decorator makes on import is called later, so the inner functions are emptied too.
            functions = [one for one in ast.walk(outer) if isinstance(one, _Function) and not _is_stub(one)]
            condition += f" and {_NOT_IMPORTING}"
        elif not spares_imports and _is_decorator(outer):
            return []
        edits = []
        for node in functions:
            if isinstance(node, ast.Lambda):
                start, end = self.span(node.body)
                edits += [insertion(start, f"None if {condition} else ("), insertion(end, ")")]
            else:
                edits.append(self._first_line(node, f"if {condition}: {_leaving(node)}{_EXEMPT}"))
        return edits

    def _first_line(self, node: _Definition, line: str) -> Edit:
        """Puts the line before the function's code, and if possible behind its docstring."""
        for first in (*_statements(node)[:1], node.body[0]):
            offset, before = self.start_of(first)
            if not before.strip():
                return insertion(offset, f"{line}\n{before}")
        indent = self.start_of(node)[1] + " "
        return insertion(offset, f"\n{indent}{line}\n{indent}")


def _is_literal(node: ast.AST) -> bool:
    return isinstance(node, ast.JoinedStr) or (
        isinstance(node, ast.Constant) and node.value not in (None, ...)
    )


def _naming_parts(node: ast.AST) -> Iterable[ast.AST | None]:
    """The children whose constants name or check something, and so are no values of the work."""
    match node:
        case ast.Dict(keys):
            return keys
        case ast.Subscript(_, ast.Constant(str()) as part) | ast.AnnAssign(_, part):
            return [part]
        case ast.Assert() | ast.Compare(ast.Name("__name__")):
            return ast.iter_child_nodes(node)
    return []


def _statements(node: _Definition | ast.Module) -> list[ast.stmt]:
    return [one for one in node.body if not _is_prose(one)]


def _is_stub(node: _Function) -> bool:
    body = [node.body] if isinstance(node, ast.Lambda) else _statements(node)
    return not any(hasattr(one, "body") for one in body) and is_stub(map(ast.unparse, body))


def _is_declaration(node: _Definition) -> bool:
    """Such as an overload, a method of a protocol or an abstract class, or a group of commands."""
    is_method = any(one.arg in ("self", "cls") for one in node.args.args[:1])
    is_group = any("group(" in ast.unparse(one) for one in node.decorator_list)
    return not _statements(node) or ((is_method or is_group) and _is_stub(node))


def _is_decorator(node: _Function) -> bool:
    """Whether it may give back a function. Emptied on import, it would take the decorated names away."""
    made = {one.name for one in ast.walk(node) if isinstance(one, _Definition)}
    handed = {one.arg for one in ast.walk(node.args) if isinstance(one, ast.arg)}
    returned = [one.value for one in ast.walk(node) if isinstance(one, ast.Return) and one.value]
    return any(
        ast.unparse(value) in handed or isinstance(value, ast.Lambda) or not made.isdisjoint(_names(value))
        for value in returned
    )


def _names(node: ast.AST) -> list[str]:
    return [one.id for one in ast.walk(node) if isinstance(one, ast.Name)]


def _leaving(node: _Definition) -> str:
    if any(ast.unparse(mark).endswith("contextmanager") for mark in node.decorator_list):
        return "yield; return"
    is_generator = any(isinstance(one, ast.Yield | ast.YieldFrom) for one in ast.walk(node))
    return "return" if is_generator else _PROTOCOLS.get(node.name, "return")


def _code(node: object) -> tuple[str, ...]:
    """The same for two nodes that differ only in comments, docstrings and formatting."""
    words, stack = [], [node]
    while stack:
        one = stack.pop()
        if isinstance(one, list):
            stack += ["]", *reversed(one)]
        elif not isinstance(one, ast.AST):
            words.append(repr(one))
        elif not _is_prose(one):
            words.append(type(one).__name__)
            stack += [getattr(one, name, None) for name in one._fields]
    return tuple(words)


def _is_prose(node: ast.AST) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
