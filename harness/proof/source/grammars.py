"""Outlines a file in any of the languages that tree-sitter reads. A row of the table says how they differ."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import partial

from tree_sitter import Node

from harness.proof.parsing import between, code_of, field, is_comment, parse, parts, text
from harness.proof.source import emptying, outline, rust
from harness.proof.source.outline import Code, Edit, Function, Outline, When
from harness.values import Value


class _Language(Value):
    functions: tuple[str, ...]
    emptying: Callable[[Node, Node, When], list[Edit]]  # of a function and its body
    is_test: Callable[[Node], bool] | None = None  # for tests that stand among the code
    is_module: Callable[[Node], bool] | None = None  # for a function that only wraps the file's code


def _script(is_typed: bool) -> _Language:
    empty = partial(emptying.script, is_typed)
    return _Language(emptying.SCRIPT_FUNCTIONS, empty, emptying.is_inline_test, emptying.is_module)


_LANGUAGES = {
    "c": _Language(("function_definition",), emptying.c),
    "c++": _Language(("function_definition",), emptying.cpp),
    "go": _Language(("function_declaration", "method_declaration", "func_literal"), emptying.go),
    "java": _Language(
        ("method_declaration", "constructor_declaration", "compact_constructor_declaration"), emptying.java
    ),
    "javascript": _script(is_typed=False),
    "typescript": _script(is_typed=True),
    "tsx": _script(is_typed=True),
    "rust": _Language(("function_item",), rust.emptying, rust.is_test),
    "shell": _Language(("function_definition",), emptying.shell),
}

# The grammars name their nodes alike, and where they do not, the names do not clash.
_LITERAL = re.compile(
    r"(\w+_)?string(_literal)?|(\w+_)?(number|int|integer|float|floating_point|boolean)_literal|number|true|false"
)
# The strings in these name a module, a type or a setting of the compiler.
_HOLDS_NAMES = re.compile(r"import_\w+|preproc_include|\w*attribute_item|\w*annotation|\w+_type|ERROR")
# With this in it, the grammar would take a class for a function.
_EXPORT_MACRO = re.compile(rb"\b(class|struct) +[A-Z][A-Z\d_]+(?= +(?!final)\w+\s*(?:final|[:{]))")
_NAMING_FIELDS = ("name", "key", "left", "property", "receiver", "trait")
_BLOCKS = ("block", "statement_block", "compound_statement", "constructor_body", "statement_list")


def tree_of(name: str, source: bytes) -> Node:
    if name == "c++":
        source = _EXPORT_MACRO.sub(lambda found: found[1].ljust(len(found[0])), source)
    # Go's grammar wants a line break after the last declaration.
    return parse(name, source + b"\n")


def read(name: str, source: bytes) -> Outline:
    """A macro or new syntax may spoil a part of the tree. The functions elsewhere are still found."""
    root, reader = tree_of(name, source), _Reader(_LANGUAGES[name])
    reader.read(root, "", is_value=True)
    heads = [one.end_byte for one in root.children if one.type in ("package_clause", "hash_bang_line")]
    start = max([root.start_byte, *heads])
    return reader.found.replace(code=Code(source, lambda: code_of(root)[1:-1]), language=name, start=start)


class _Reader:
    def __init__(self, language: _Language) -> None:
        self.language, self.found = language, Outline()

    def read(self, node: Node, place: str, is_value: bool) -> None:
        """`place` has the names of what is around the node. Unless `is_value`, a string is a name."""
        language = self.language
        if is_comment(node) or (language.is_test and language.is_test(node)):
            return
        if is_value and (change := _change(node)):
            self.found.values.append(change)
            is_value = False
            if change[0] != change[1]:
                return
        place += _label(node)
        children, body = parts(node), field(node, "body")
        if not children:
            self.found.names.append(text(node))
        if body and node.type in language.functions and not (language.is_module and language.is_module(node)):
            self._define(node, body, place)
            children.remove(body)
            is_value = False
        is_value &= not (
            _HOLDS_NAMES.fullmatch(node.type) or text(field(node, "function")) in ("require", "import")
        )
        naming = [field(node, name) for name in ("key", "index", "source", "condition")]
        for child in children:
            self.read(child, place, is_value and child not in naming)

    def _define(self, node: Node, body: Node, place: str) -> None:
        function = Function(
            key=place + text(field(node, "declarator")),
            name=_name(node, body),
            lines=range(node.start_point[0] + 1, node.end_point[0] + 2),
            code=Code(node.text or b"", partial(code_of, node)),
            emptying=partial(self.language.emptying, node, body),
            is_stub=outline.is_stub(map(text, _statements(body))),
            is_argument=bool(node.parent and node.parent.type in ("arguments", "argument_list")),
        )
        self.found.functions.append(function)


def _name(function: Node, body: Node) -> str:
    """Its own, or that of the variable or the property that it is given to."""
    head = between(function, function.start_byte, body.start_byte)
    if re.search(r"\bconst(expr|eval)\b|\bconst\b[^(]*\bfn\b", head):
        return ""
    if declarator := field(function, "declarator"):
        return text(declarator).partition("(")[0].strip("*& ")
    names = [field(function, "name"), *(field(function.parent, one) for one in ("name", "key", "left"))]
    return text(next(filter(None, names), None))


def _label(node: Node) -> str:
    """What a node adds to the key of a function inside it. A call's strings tell one route from another."""
    named = [field(node, name) for name in _NAMING_FIELDS]
    named += [field(node, "type")] if node.type == "impl_item" else []
    named += [one for one in parts(field(node, "arguments")) if "string" in one.type]
    return "".join(f"{text(one)}." for one in named if one)


def _statements(body: Node) -> list[Node]:
    return [one for part in parts(body) for one in _statements(part)] if body.type in _BLOCKS else [body]


def _change(node: Node) -> Edit | None:
    """What a script does is changed by leaving it undone."""
    if node.type == "command":
        return outline.insertion((field(node, "name") or node).start_byte, ": ")
    if emptying.is_step_of_a_script(node):
        return outline.insertion(node.start_byte, "0 && ")
    if node.type == "preproc_arg":
        changed = re.sub(outline.LITERAL, lambda found: outline.changed_literal(found[0]), text(node))
    elif node.type in ("regex_pattern", "word"):
        changed = outline.changed_text(text(node))
    elif _LITERAL.fullmatch(node.type) and node.parent and node.parent.type != "expression_statement":
        changed = outline.changed_literal(text(node))
    else:
        return None
    replacement = changed.encode(errors="surrogateescape")
    return (node.start_byte, node.end_byte, replacement) if replacement != node.text else None
