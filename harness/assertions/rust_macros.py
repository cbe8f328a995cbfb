"""Parses what a Rust macro is given, which tree-sitter leaves as a flat tree of tokens."""

from __future__ import annotations

import re

import tree_sitter_rust
from tree_sitter import Node

from harness.assertions.compiled_trees import field, parse, parts, text


def name_of(invocation: Node) -> str:
    return text(field(invocation, "macro")).rpartition("::")[2]


def contents(invocation: Node) -> Node | None:
    """The arguments as one array expression. None if they are not expressions."""
    return _expression(f"[{text(parts(invocation)[-1])[1:-1]}\n]")


def as_match(invocation: Node) -> Node | None:
    """The arguments of `matches!` and its like, as a `match` with one arm."""
    pieces: list[list[Node]] = [[]]
    tree = parts(invocation)[-1]
    for token in tree.children[1:-1]:
        if token.type == ",":
            pieces.append([])
        else:
            pieces[-1].append(token)
    if len(pieces) < 2 or not all(pieces[:2]):
        return None
    subject, pattern = (
        (tree.text or b"")[one[0].start_byte - tree.start_byte : one[-1].end_byte - tree.start_byte]
        for one in pieces[:2]
    )
    return _expression((b"match (%s\n) { %s\n => () }" % (subject, pattern)).decode(errors="replace"))


def as_closure(definition: Node) -> Node | None:
    """A macro that has one rule and takes plain arguments, as the closure that does the same."""
    rules = [one for one in parts(definition) if one.type == "macro_rule"]
    if len(rules) != 1:
        return None
    bindings = parts(field(rules[0], "left"))
    if any(one.type != "token_binding_pattern" for one in bindings):
        return None
    names = ", ".join(text(field(one, "name")) for one in bindings)
    return _expression(re.sub(r"\$(?=\w)", "", f"|{names}| {{ {text(field(rules[0], 'right'))[1:-1]}\n}}"))


def _expression(code: str) -> Node | None:
    try:
        root = parse(tree_sitter_rust.language(), f"const _: () = {code};".encode())
    except SyntaxError:
        return None
    return field(parts(root)[0], "value")
