"""Outlines a Python file."""

from __future__ import annotations

import ast
import codecs
import io
import itertools
import tokenize
import warnings

from harness.proof.functions.outline import Function

TYPE_CHECKING = False
if TYPE_CHECKING:
    from harness.proof.functions.outline import Edit

_Definition = ast.FunctionDef | ast.AsyncFunctionDef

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
_CLASS_HOOKS = {
    *("__init_subclass__", "__class_getitem__", "__set_name__", "__prepare__", "__mro_entries__"),
    *("__subclasshook__", "__get_pydantic_core_schema__", "_generate_next_value_"),
}
_DECORATED = {"f", "fn", "func", "function", "cls", "klass", "method", "handler", "callback", "view"}


def outline(path: str, source: bytes) -> Function:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        tree = ast.parse(source)
    module, reader = Function(), _Reader(source)
    for statement in tree.body:
        reader.read(statement, module, None, "")
    return module


class _Reader:
    def __init__(self, source: bytes) -> None:
        self.lines = source.splitlines(keepends=True)
        self.starts = [0, *itertools.accumulate(map(len, self.lines))]
        self.encoding = tokenize.detect_encoding(io.BytesIO(source).readline)[0].removesuffix("-sig")
        if source.startswith(codecs.BOM_UTF8):
            self.lines[0] = self.lines[0].removeprefix(codecs.BOM_UTF8)
            self.starts[0] = len(codecs.BOM_UTF8)

    def read(self, node: ast.AST, within: Function, owner: ast.ClassDef | None, target: str) -> None:
        """Notes what a node does. `target` is what the statement around it assigns to."""
        children = list(ast.iter_child_nodes(node))
        match node:
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                self._define(node, within, owner)
                children = [*node.decorator_list, node.args]
            case ast.Lambda():
                self._lambda(node, within, owner, target)
                children = [node.args]
            case ast.ClassDef():
                _decorate(node, within)
                within.sources[node.name].update(*map(_names, node.bases))
                within.calls.update(*(_names(keyword.value) for keyword in node.keywords))
                owner = node
            case ast.If(test=ast.Compare(ast.Name("__name__"), [ast.Eq()])):
                # This runs as a program and not on import, so its calls count for nothing.
                program = Function()
                for statement in node.body:
                    self.read(statement, program, owner, "")
                within.inner += program.inner
                children = list(node.orelse)
            case ast.Assign([first, *_], value) | ast.AnnAssign(first, _, ast.expr() as value):
                target = _last_name(first)
                within.sources.setdefault(target, set()).update(_names(value))
            case ast.Call():
                _call(node.func, within)
                for argument in [*node.args, *(keyword.value for keyword in node.keywords)]:
                    within.hands.add((_last_name(node.func), _last_name(argument)))
            case ast.Attribute(value, name, ast.Load()):
                within.members.add(name)
                within.receivers.add(_last_name(value))
            case ast.Subscript(value):
                within.receivers.add(_last_name(value))
            case ast.Return(ast.expr() as value):
                within.returns |= _returned(value)
        for child in children:
            self.read(child, within, owner, target)

    def _define(self, node: _Definition, within: Function, owner: ast.ClassDef | None) -> None:
        label = f"{owner.name}.{node.name}" if owner else node.name
        function = Function(within, label, lambda: _code(node), lambda: self._emptying(node))
        _name(function, node.name, node.args, owner)
        _decorate(node, within)
        for statement in node.body:
            self.read(statement, function, None, "")

    def _lambda(self, node: ast.Lambda, within: Function, owner: ast.ClassDef | None, target: str) -> None:
        body = node.body
        start = self._offset(body.lineno, body.col_offset)
        end = self._offset(body.end_lineno or body.lineno, body.end_col_offset or 0)
        edits = [(start, b"None if True else ("), (end, b")")]
        label = f"{owner.name}.{target}" if owner else target
        function = Function(within, label, lambda: _code(node), lambda: edits)
        _name(function, target, node.args, owner)
        function.names.add(_last_name(node))
        self.read(ast.Return(body), function, None, "")

    def _emptying(self, node: _Definition) -> list[Edit]:
        body = node.body[ast.get_docstring(node) is not None :]
        if _is_declaration(node, body) or _hands_back(node):
            return []
        first = body[0]
        line = min(one.lineno for one in [first, *getattr(first, "decorator_list", [])])
        while line != first.lineno and not self.lines[line - 1].lstrip().startswith(b"@"):
            line -= 1
        offset = self._offset(line, first.col_offset)
        before = self.lines[line - 1][: offset - self.starts[line - 1]]
        # Only a simple statement may follow a semicolon, and only a compound one needs a line of its own.
        is_compound = hasattr(first, "body") or isinstance(first, ast.Match)
        return [(offset, _leaving(node).encode() + (b"\n" + before if is_compound else b"; "))]

    def _offset(self, line: int, column: int) -> int:
        """`ast` counts a column in bytes of UTF-8, whatever the file's encoding."""
        before = self.lines[line - 1].decode(self.encoding, "replace").encode()[:column]
        return self.starts[line - 1] + len(before.decode().encode(self.encoding, "replace"))


def _name(function: Function, name: str, arguments: ast.arguments, owner: ast.ClassDef | None) -> None:
    function.parameters = {one.arg for one in ast.walk(arguments) if isinstance(one, ast.arg)}
    is_special = name.startswith("__") and name.endswith("__")
    if not owner:
        function.names.add(name)
        # The import system asks a module's `__getattr__` for `__path__`.
        function.is_hook = name == "__getattr__"
        return
    function.owner, function.member, function.is_implicit = owner.name, name, is_special
    bases = [_last_name(base) for base in owner.bases]
    builds_classes = any(base == "type" or base.endswith(("Meta", "Enum", "Flag")) for base in bases)
    function.is_hook = name in _CLASS_HOOKS or (builds_classes and name in ("__new__", "__init__"))


def _decorate(node: _Definition | ast.ClassDef, within: Function) -> None:
    within.sources.setdefault(node.name, set()).update(*map(_names, node.decorator_list))
    for decorator in node.decorator_list:
        _call(decorator, within)


def _call(callee: ast.expr, within: Function) -> None:
    if isinstance(callee, ast.Call):
        within.calls_result_of.add(_last_name(callee.func))
    elif isinstance(callee, ast.Subscript):
        _call(callee.value, within)
    elif not isinstance(callee, ast.Attribute):
        within.calls.add(_last_name(callee))


def _last_name(node: ast.AST) -> str:
    match node:
        case ast.Name(name) | ast.Attribute(_, name):
            return name
        case ast.Lambda():
            return f"#{node.lineno}:{node.col_offset}"
        case ast.Subscript(inner) | ast.Call(inner):
            return _last_name(inner)
    return "?"


def _names(node: ast.AST) -> set[str]:
    if isinstance(node, ast.Name | ast.Lambda):
        return {_last_name(node)}
    return {name for child in ast.iter_child_nodes(node) for name in _names(child)}


def _returned(value: ast.expr) -> set[str]:
    """The names of the functions that a `return` may give, seen through a call that only dresses one."""
    match value:
        case ast.Name() | ast.Lambda():
            return {_last_name(value)}
        case ast.IfExp(_, first, second):
            return _returned(first) | _returned(second)
        case ast.Call(callee, arguments) if _last_name(callee) in ("cast", "wraps", "update_wrapper"):
            return {name for argument in arguments for name in _returned(argument)}
    return set()


def _is_declaration(node: _Definition, body: list[ast.stmt]) -> bool:
    """An overload, or a method of a protocol or an abstract class, has no work in it."""
    match body:
        case [] | [ast.Expr(ast.Constant())]:
            return True
    return any(_last_name(mark) in ("overload", "abstractmethod") for mark in node.decorator_list)


def _hands_back(node: _Definition) -> bool:
    """Whether it is a decorator that returns what it decorates, which another file may use as it loads."""
    match node.body[-1]:
        case ast.Return(ast.Name(name)) if name in (
            one.arg for one in node.args.posonlyargs + node.args.args
        ):
            return name in _DECORATED
    return False


def _leaving(node: _Definition) -> str:
    if any(_last_name(mark).endswith("contextmanager") for mark in node.decorator_list):
        return "yield; return"
    is_generator = any(isinstance(one, ast.Yield | ast.YieldFrom) for one in ast.walk(node))
    return "return" if is_generator else _PROTOCOLS.get(node.name, "return")


def _code(node: object) -> object:
    """The same for two functions that differ only in comments, docstrings and formatting."""
    if isinstance(node, list):
        return [_code(one) for one in node if not _is_prose(one)]
    if isinstance(node, ast.Constant):
        return repr(node.value)
    if isinstance(node, ast.AST):
        return type(node), [_code(value) for _, value in ast.iter_fields(node)]
    return node


def _is_prose(node: object) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
