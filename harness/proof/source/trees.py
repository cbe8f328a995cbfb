"""Tells code from its comments and formatting, in any language that tree-sitter reads."""

from __future__ import annotations

from tree_sitter import Node

from harness.proof.parsing import is_comment, text
from harness.proof.parsing import walk as walk

# The shape of the tree already says what these do, and formatters add and drop them.
_LAYOUT = {";", ",", "(", ")", '"', "'", "\n", "empty_statement"}
_TRANSPARENT = {"parenthesized_expression", "formal_parameters", "required_parameter"}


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
