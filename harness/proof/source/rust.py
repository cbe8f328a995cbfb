"""Empties a Rust function, and moves the inline tests of a file into another version of it."""

from __future__ import annotations

from tree_sitter import Node

from harness.proof.parsing import attributes, code_of, field, is_comment, parse, parts, text, walk
from harness.proof.source.outline import Edit, When, edited, insertion, spelled

_CONTAINERS = ("mod_item", "impl_item", "trait_item")
_TEST_MARKS = ("test", "rstest", "test_case", "bench", "quickcheck", "proptest", "wasm_bindgen_test")
_PANIC = 'panic!("emptied")'
_WHOLE_NUMBERS = {"bool", *(sign + size for sign in "iu" for size in ("8", "16", "32", "64", "128", "size"))}
# One file cannot tell whether a type has a default, so the compiler chooses: a method call takes the
# first two where their bounds hold, and only otherwise borrows once more to reach the third.
# The module sees the prelude's names, which the file may shadow, and the underscores keep off dead_code.
_CHOOSER = (
    "mod _std { pub(super) type _Result<T, E> = Result<T, E>;"
    " pub(super) fn _ok<T, E>(value: T) -> Result<T, E> { Ok(value) } }"
    " struct _Of<T>([T; 0]);"
    " trait _Plain<T> { fn _empty(&self) -> T; }"
    " impl<T: Default> _Plain<T> for _Of<T> { fn _empty(&self) -> T { T::default() } }"
    " trait _Fine<T> { fn _empty(&self) -> T; }"
    " impl<T: Default, E> _Fine<_std::_Result<T, E>> for _Of<_std::_Result<T, E>>"
    " { fn _empty(&self) -> _std::_Result<T, E> { _std::_ok(T::default()) } }"
    f" trait _Other<T> {{ fn _empty(&self) -> T {{ {_PANIC} }} }}"
    " impl<T> _Other<T> for &_Of<T> {}"
)


def emptying(function: Node, body: Node, when: When) -> list[Edit]:
    """It returns a value that compiles, whatever its type turns out to be."""
    result = field(function, "return_type")
    modifiers = [text(part) for part in parts(function) if part.type == "function_modifiers"]
    if not result or result.type == "unit_type":
        leaving = "return;"
    elif "const" in " ".join(modifiers).split():
        # It may not call a trait's method.
        leaving = f"return false as {text(result)};" if text(result) in _WHOLE_NUMBERS else f"{_PANIC};"
    elif any(part.type in ("abstract_type", "never_type") for part in walk(result)):
        leaving = {"Option": "return None;"}.get(text(field(result, "type")), f"{_PANIC};")
    else:
        leaving = f"{_CHOOSER} return {_value(result, function, depth=3)};"
    inner = [part.end_byte for part in parts(body) if part.type == "inner_attribute_item"]
    # Without the condition, the rest would be an `unreachable_code` warning.
    return [insertion(max([body.start_byte + 1, *inner]), f" if {spelled(when)} {{ {leaving} }}")]


def _value(kind: Node, function: Node, depth: int) -> str:
    """A type of the same module is built from its parts, since `default` may be missing or call `new`."""
    arguments = parts(field(kind, "type_arguments"))
    if arguments and text(field(kind, "type")).rpartition("::")[2] == "Result":
        if built := _built(arguments[0], function, depth):
            return f"_std::_ok({built})"
    return _built(kind, function, depth) or f"(&_Of::<{text(kind)}>([]))._empty()"


def _built(kind: Node, function: Node, depth: int) -> str | None:
    definition = _definition(text(kind), function) if depth else None
    if not definition:
        return None
    name, body = text(field(definition, "name")), field(definition, "body")
    if any(mark in text(body) for mark in ("#[cfg", "#[deprecated", "Self")):
        return None
    if definition.type == "enum_item":
        variants = [one for one in parts(body) if one.type == "enum_variant" and not field(one, "body")]
        return f"{name}::{text(field(variants[0], 'name'))}" if variants else None
    if body and body.type == "ordered_field_declaration_list":
        kinds = body.children_by_field_name("type")
        return f"{name}({', '.join(_value(one, function, depth - 1) for one in kinds)})"
    fields = [
        f"{text(field(one, 'name'))}: {_value(inner, function, depth - 1)}"
        for one in parts(body)
        if (inner := field(one, "type"))
    ]
    return f"{name} {{ {', '.join(fields)} }}"


def _definition(name: str, function: Node) -> Node | None:
    """The struct or enum of this name in the function's module, if it is the same in every build."""
    module = function.parent
    block = module.parent if module else None
    if block and block.type != "mod_item":
        name = text(field(block, "type")) if name == "Self" else name
        module = block.parent
    generics = [one for owner in (function, block) for one in walk(field(owner, "type_parameters"))]
    if name in map(text, generics):
        return None
    for item in parts(module):
        if item.type in ("struct_item", "enum_item") and text(field(item, "name")) == name:
            is_plain = all(
                text(mark).startswith(("#[derive", "#[repr", "#[must")) for mark in attributes(item)
            )
            return item if is_plain and not field(item, "type_parameters") else None
    return None


class _Item:
    """An item, with the attributes and comments that belong to it."""

    def __init__(self, nodes: list[Node], source: bytes) -> None:
        self.main = next((node for node in reversed(nodes) if not is_comment(node)), nodes[-1])
        self.body = field(self.main, "body") if self.main.type in _CONTAINERS else None
        self.is_test = any(map(_marks_test, nodes)) or bool(self.body and _is_all_tests(self.body))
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


def without_tests(source: bytes) -> bytes:
    code = _laid_out(parse("rust", source), source)
    return code + _line_break(source) if code else b""


def with_tests(code: bytes, source: bytes) -> bytes:
    old, new = (parse("rust", version) for version in (code, source))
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
    return [_Item(group, source) for group in groups]


def _belongs(group: list[Node], node: Node, source: bytes) -> bool:
    breaks = source.count(b"\n", _end(group[-1]), node.start_byte)
    code = [one for one in group if not is_comment(one)]
    if code and code[-1].type != "attribute_item":
        return node.type in (";", "empty_statement") or (is_comment(node) and not breaks)
    if text(group[-1]).startswith(("//!", "/*!")):
        return breaks < 2 and text(node).startswith("//!")
    return breaks < 2 or bool(code) or text(group[-1]).startswith("///")


def _laid_out(container: Node, source: bytes) -> bytes:
    """Nothing says which of the blank lines around a test came with it, so all are laid out afresh."""
    if _is_all_tests(container):
        return b""
    line_break, pieces, previous = _line_break(source), [], ""
    for item in _items(container, source):
        if item.is_test:
            continue
        code = source[item.start : item.end]
        if item.body:
            inner = _laid_out(item.body, source)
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
