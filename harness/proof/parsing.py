"""Parses source with tree-sitter, and reads its trees in the ways that are the same for every language."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterator

from tree_sitter import Language, Node, Parser

# The package and its function, for the grammars that are not named after their language.
_GRAMMARS = {
    "c++": ("cpp", "language"),
    "shell": ("bash", "language"),
    "typescript": ("typescript", "language_typescript"),
    "tsx": ("typescript", "language_tsx"),
}
# The shape of the tree already says what these do, and formatters add and drop them.
_LAYOUT = {";", ",", "(", ")", '"', "'", "\n", "empty_statement"}
_TRANSPARENT = {"parenthesized_expression", "formal_parameters", "required_parameter"}


def parse(language: str, source: bytes) -> Node:
    package, function = _GRAMMARS.get(language, (language, "language"))
    grammar = getattr(__import__(f"tree_sitter_{package}"), function)
    return Parser(Language(grammar())).parse(source).root_node


def parse_whole(source: bytes, *languages: str) -> Node:
    """In the first of the languages in which it has no error."""
    for language in languages:
        if not (root := parse(language, source)).has_error:
            return root
    raise SyntaxError


def text(node: Node | None) -> str:
    return (node.text or b"").decode(errors="surrogateescape") if node else ""


def between(node: Node, start: int, end: int) -> str:
    """A part of the node's text, by its offsets in the file."""
    return (node.text or b"")[start - node.start_byte : end - node.start_byte].decode(errors="replace")


def quote(node: Node) -> Callable[[], str]:
    return lambda: text(node).rstrip(";")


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


def tokens(node: Node | None) -> list[Node]:
    """Without comments and commas. A literal is one token."""
    if not node or is_comment(node) or node.type == ",":
        return []
    if not node.children or node.type.endswith("literal"):
        return [node]
    return [token for child in node.children for token in tokens(child)]


def attributes(item: Node) -> list[Node]:
    """Those that stand before an item of Rust."""
    found, node = [], item.prev_named_sibling
    while node and (node.type == "attribute_item" or is_comment(node)):
        found += [] if is_comment(node) else [node]
        node = node.prev_named_sibling
    return found[::-1]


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
