"""Takes the inline tests out of a Rust file, and puts them into another version of it."""

from __future__ import annotations

import tree_sitter_rust
from tree_sitter import Node

from harness.proof.source.outline import Edit, edited
from harness.proof.source.rust_emptying import attributes
from harness.proof.source.trees import code_of, field, is_comment, parse, parts, text

_CONTAINERS = ("mod_item", "impl_item", "trait_item")
_TEST_MARKS = ("test", "rstest", "test_case", "bench", "quickcheck", "proptest", "wasm_bindgen_test")


class _Item:
    """An item, with the attributes and comments that belong to it."""

    def __init__(self, nodes: list[Node], source: bytes) -> None:
        self.nodes = nodes
        self.main = next((node for node in reversed(nodes) if not is_comment(node)), nodes[-1])
        self.is_test = any(map(_marks_test, nodes))
        self.body = field(self.main, "body") if self.main.type in _CONTAINERS else None
        self.start, self.end = nodes[0].start_byte, _end(nodes[-1])
        line = source[source.rfind(b"\n", 0, self.start) + 1 : self.start]
        self.indent = b"" if line.strip() else line

    def heading(self) -> list[list[str]]:
        """What tells this container from its siblings."""
        return [code_of(part) for name in ("name", "trait", "type") if (part := field(self.main, name))]


def is_test(node: Node) -> bool:
    return any(map(_marks_test, attributes(node))) or _is_all_tests(node)


def _marks_test(node: Node) -> bool:
    """Whether this is an attribute that keeps its item out of an ordinary build."""
    if node.type not in ("attribute_item", "inner_attribute_item") or not parts(node):
        return False
    name, *arguments = parts(parts(node)[0]) or [node]
    if text(name) == "cfg":
        return any(map(_requires_test, arguments))
    return text(name).rpartition("::")[2] in _TEST_MARKS


def _requires_test(conditions: Node) -> bool:
    inside = parts(conditions)
    return any(
        text(one) in ("test", "doctest") or (text(one) == "all" and _requires_test(following))
        for one, following in zip(inside, [*inside[1:], inside[-1]] if inside else [], strict=True)
    )


def removed(source: bytes) -> bytes:
    root = parse(tree_sitter_rust.language(), source)
    code = _without_tests(root, source)
    return code + _line_break(source) if code else b""


def restored(code: bytes, source: bytes) -> bytes:
    old, new = (parse(tree_sitter_rust.language(), version) for version in (code, source))
    if _is_all_tests(new):
        return source
    return edited(code, _insertions(old, code, _items(new, source), source))


def _is_all_tests(container: Node) -> bool:
    return any(node.type == "inner_attribute_item" and _marks_test(node) for node in container.children)


def _end(node: Node) -> int:
    """A doc comment's node includes its line break."""
    return node.start_byte + len((node.text or b"").rstrip())


def _line_break(source: bytes) -> bytes:
    return b"\r\n" if source.partition(b"\n")[0].endswith(b"\r") else b"\n"


def _items(container: Node, source: bytes) -> list[_Item]:
    groups: list[list[Node]] = []
    for node in container.children:
        if node.type in ("{", "}") and container.parent:
            continue
        if groups and _belongs(groups[-1], node, source):
            groups[-1].append(node)
        else:
            groups.append([node])
    items = [_Item(group, source) for group in groups]
    for item in items:
        item.is_test |= bool(item.body and _is_all_tests(item.body))
    return items


def _belongs(group: list[Node], node: Node, source: bytes) -> bool:
    breaks = source.count(b"\n", _end(group[-1]), node.start_byte)
    code = [one for one in group if not is_comment(one)]
    if code and code[-1].type != "attribute_item":
        return node.type in (";", "empty_statement") or (is_comment(node) and not breaks)
    if text(group[-1]).startswith(("//!", "/*!")):
        return breaks < 2 and text(node).startswith("//!")
    return breaks < 2 or bool(code) or text(group[-1]).startswith("///")


def _without_tests(container: Node, source: bytes) -> bytes:
    """Nothing says which of the blank lines around a test came with it, so all are laid out afresh."""
    if _is_all_tests(container):
        return b""
    line_break, pieces, previous = _line_break(source), [], ""
    for item in _items(container, source):
        if item.is_test:
            continue
        code = source[item.start : item.end]
        if item.body:
            inner = _without_tests(item.body, source)
            inner = inner and line_break + inner + line_break + item.indent
            code = source[item.start : item.body.start_byte + 1] + inner
            code += source[item.body.end_byte - 1 : item.end]
        kind = "" if b"\n" in code or item.main.type == "function_item" else item.main.type
        pieces += [line_break * (1 if kind and kind == previous else 2), item.indent + code]
        previous = kind
    return b"".join(pieces[1:])


def _insertions(container: Node, code: bytes, items: list[_Item], source: bytes) -> list[Edit]:
    present = [item for item in _items(container, code) if item.body]
    end = container.end_byte - 1 if container.parent else len(code)
    edits = []
    for item in items:
        twins = (one.body for one in present if item.body and one.heading() == item.heading())
        if item.body and not item.is_test and (twin := next(twins, None)):
            edits += _insertions(twin, code, _items(item.body, source), source)
        elif tests := _only_tests(item, source):
            edits.append((end, end, tests))
    return edits


def _only_tests(item: _Item, source: bytes) -> bytes:
    """A module that the other version lacks is made for its tests, as its name is part of their ids."""
    if item.is_test:
        return b"\n" + item.indent + source[item.start : item.end] + b"\n"
    if not item.body or item.main.type != "mod_item":
        return b""
    tests = b"".join(_only_tests(inner, source) for inner in _items(item.body, source))
    return tests and b"\n" + source[item.main.start_byte : item.body.start_byte + 1] + tests + b"}\n"
