"""Reads tree-sitter's trees, in the ways that are the same for every language."""

from __future__ import annotations

from collections.abc import Container, Iterator

from tree_sitter import Language, Node, Parser

# The shape of the tree already says what these do, and formatters add and drop them.
_LAYOUT = {";", ",", "(", ")", '"', "'", "\n", "empty_statement"}
_TRANSPARENT = {"parenthesized_expression", "formal_parameters", "required_parameter"}


def parse(grammar: object, source: bytes) -> Node:
    return Parser(Language(grammar)).parse(source).root_node


def text(node: Node | None) -> str:
    return (node.text or b"").decode(errors="surrogateescape") if node else ""


def field(node: Node | None, name: str) -> Node | None:
    return node.child_by_field_name(name) if node else None


def is_comment(node: Node) -> bool:
    return node.type.endswith("comment")


def parts(node: Node | None) -> list[Node]:
    return [child for child in node.named_children if not is_comment(child)] if node else []


def walk(node: Node | None, stop: Container[str] = ()) -> Iterator[Node]:
    """The node and all below it, without going into those of the types in `stop`."""
    stack = [node] if node else []
    while stack:
        one = stack.pop()
        yield one
        if one.type not in stop:
            stack += reversed(one.named_children)


def code_of(node: Node) -> list[str]:
    """The same for two nodes that differ only in comments and formatting."""
    found: list[str] = []
    stack: list[Node | None] = [node]
    while stack:
        one = stack.pop()
        if one is None:
            found.append(")")
        elif is_comment(one) or one.type in _LAYOUT:
            continue
        elif one.type == "jsx_text":
            found += text(one).split()
        elif not one.children:
            found.append(text(one))
        elif one.type in _TRANSPARENT:
            stack += reversed(one.children)
        else:
            found.append(f"({one.type}")
            stack += [None, *reversed(one.children)]
    return found
