"""Reads the parts of tree-sitter's trees that Go and Rust have in common."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

from tree_sitter import Language, Node, Parser

from harness.assertions import terms as t
from harness.assertions.terms import Literal, Term

_COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
_OPPOSITE = {"<": ">=", ">=": "<", ">": "<=", "<=": ">"}
_ESCAPE = re.compile(r"\\(?:x(\w\w)|u\{(\w+)\}|u(\w{4})|U(\w{8})|\r?\n\s*|(.))", re.DOTALL)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "\\": "\\", '"': '"', "'": "'", None: ""}


def parse(grammar: object, source: bytes) -> Node:
    root = Parser(Language(grammar)).parse(source).root_node
    if root.has_error:
        raise SyntaxError
    return root


def text(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def field(node: Node | None, name: str) -> Node | None:
    return node.child_by_field_name(name) if node else None


def parts(node: Node | None) -> list[Node]:
    return [child for child in node.named_children if not child.type.endswith("comment")] if node else []


def walk(node: Node) -> Iterator[Node]:
    stack = [node]
    while stack:
        yield (one := stack.pop())
        stack += reversed(one.named_children)


def tokens(node: Node | None) -> list[Node]:
    """Without comments and commas. A literal is one token."""
    if not node or node.type.endswith("comment") or node.type == ",":
        return []
    if not node.children or node.type.endswith("literal"):
        return [node]
    return [token for child in node.children for token in tokens(child)]


def spelling(node: Node | None) -> Literal:
    """For code that is only compared as it is written."""
    return Literal("code", " ".join(map(text, tokens(node))))


def quote(node: Node) -> Callable[[], str]:
    return lambda: text(node).rstrip(";")


def unescaped(content: str) -> str:
    def character(escape: re.Match[str]) -> str:
        if digits := next(filter(None, escape.groups()[:4]), None):
            try:
                return chr(int(digits, 16))
            except (ValueError, OverflowError):
                return escape[0]
        return _ESCAPED.get(escape[5], escape[0])

    return _ESCAPE.sub(character, content)


def number(digits: str) -> Literal:
    digits = digits.replace("_", "")
    try:
        is_whole = digits.isdigit() or digits[:2].lower() in ("0x", "0o", "0b")
        return Literal("number", int(digits, 0) if is_whole else float(digits))
    except ValueError:
        return Literal("code", digits)


def binary(operator: str, left: Term, right: Term) -> Term:
    if operator in ("&&", "||"):
        return t.flattened(t.And if operator == "&&" else t.Or, [left, right])
    if operator in ("==", "!=") and isinstance(right, Literal) and right.type == "bool":
        return left if right.value == (operator == "==") else opposite(left)
    if operator in _COMPARISONS:
        return t.Comparison(operator, left, right)
    if operator == "+" and t.text_of(left) is not None and t.text_of(right) is not None:
        return t.joined([left, right])
    return t.Operation([left, right], operator)


def unary(operator: str, operand: Term) -> Term:
    if operator in ("&", "*"):
        return operand
    if operator == "!":
        return opposite(operand)
    if operator == "-" and isinstance(operand, Literal) and isinstance(operand.value, (int, float)):
        return Literal("number", -operand.value)
    return t.Operation([operand], operator)


def opposite(condition: Term) -> Term:
    """With the negation pushed inwards, so that `if a != b { fail }` reads as `a == b` is asserted."""
    if isinstance(condition, (t.And, t.Or)):
        return t.flattened(t.Or if isinstance(condition, t.And) else t.And, map(opposite, condition.parts))
    if isinstance(condition, t.Comparison) and condition.operator in _OPPOSITE:
        return t.Comparison(_OPPOSITE[condition.operator], condition.left, condition.right)
    return t.negated(condition)


def counting(start: Term, end: Term) -> Term:
    """The table of a loop that counts."""
    ends = [end] if start == Literal("number", 0) else [start, end]
    return t.Call(t.Name("range"), ends, [])
