"""Empties a Rust function, with a value that compiles whatever its return type turns out to be."""

from __future__ import annotations

from tree_sitter import Node

from harness.proof.source.outline import Edit, insertion
from harness.proof.source.trees import field, is_comment, parts, text, walk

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


def attributes(item: Node) -> list[Node]:
    found, node = [], item.prev_named_sibling
    while node and (node.type == "attribute_item" or is_comment(node)):
        found += [] if is_comment(node) else [node]
        node = node.prev_named_sibling
    return found


def emptying(function: Node, body: Node, is_on: bool) -> list[Edit]:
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
    return [insertion(max([body.start_byte + 1, *inner]), f" if {str(is_on).lower()} {{ {leaving} }}")]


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
