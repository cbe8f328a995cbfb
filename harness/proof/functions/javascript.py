"""Outlines a JavaScript or TypeScript file."""

from __future__ import annotations

import tree_sitter_javascript
import tree_sitter_typescript
from tree_sitter import Node

from harness.proof.functions.javascript_emptying import FUNCTIONS, emptying
from harness.proof.functions.outline import Function
from harness.proof.functions.trees import anonymous, code_of, field, parse_strictly, parts, text, walk

_CLASSES = ("class", "class_declaration", "abstract_class_declaration")
_WRAPPERS = ("parenthesized_expression", "as_expression", "satisfies_expression", "non_null_expression")
# The fields that hold the target and the value.
_BINDINGS = {
    "variable_declarator": ("name", "value"),
    "assignment_expression": ("left", "right"),
    "pair": ("key", "value"),
    "field_definition": ("property", "value"),
    "public_field_definition": ("name", "value"),
}


def outline(path: str, source: bytes) -> Function:
    is_typed = path.endswith((".ts", ".tsx", ".mts", ".cts"))
    if not is_typed:
        grammar = tree_sitter_javascript.language()
    elif path.endswith(".tsx"):
        grammar = tree_sitter_typescript.language_tsx()
    else:
        grammar = tree_sitter_typescript.language_typescript()
    module = Function()
    _Reader(is_typed).read(parse_strictly(grammar, source), module, (), "")
    return module


class _Reader:
    def __init__(self, is_typed: bool) -> None:
        self.is_typed = is_typed

    def read(self, node: Node, within: Function, place: tuple[str, ...], call: str) -> None:
        """Notes what a node does. `place` names what it is assigned to, and `call` what it is passed to."""
        children = parts(node)
        if node.type in FUNCTIONS:
            self._define(node, within, place, call)
            children = [child for child in children if child.type == "decorator"]
        elif node.type in _CLASSES:
            place = (text(field(node, "name")),) if field(node, "name") else place or ("default",)
            bases = [_names(child) for child in children if child.type == "class_heritage"]
            within.sources.setdefault(place[-1], set()).update(*bases)
        elif node.type in _BINDINGS:
            target, value = (field(node, name) for name in _BINDINGS[node.type])
            is_member = node.type not in ("variable_declarator", "assignment_expression")
            place = (*(place or ("",) if is_member else ()), *_path(target))
            for name in {place[-1], f".{place[-1]}" if len(place) > 1 else place[-1]}:
                within.sources.setdefault(name, set()).update(_names(value))
            if target and target.type == "member_expression":
                children.remove(target)
        elif node.type == "if_statement":
            condition = "".join(text(field(node, "condition")).split())
            if "import.meta.vitest" in condition:
                return
            if any(sign in condition for sign in ("require.main==", "==require.main", "import.meta.main")):
                # This runs as a program and not on import, so its calls count for nothing.
                program = Function()
                self.read(children.pop(1), program, (), "")
                within.inner += program.inner
        elif node.type in ("call_expression", "new_expression"):
            call = _call(node, within)
        elif node.type == "decorator":
            _invoke(children[0], within)
        elif node.type in ("member_expression", "subscript_expression"):
            within.members.add(text(field(node, "property")) or "?")
            within.receivers.add(_last_name(field(node, "object")))
        elif node.type == "return_statement" and children:
            within.returns.add(_last_name(children[0]))
        for child in children:
            self.read(child, within, place, call)

    def _define(self, node: Node, within: Function, place: tuple[str, ...], call: str) -> None:
        name = text(field(node, "name"))
        if node.type == "method_definition":
            place = (*(place or ("",)), name)
        elif node.type.endswith("declaration"):
            place = (name,)
        label = " ".join([*place, call]) if place or call else name
        function = Function(within, label, lambda: code_of(node), lambda: emptying(node, self.is_typed))
        function.names = {anonymous(node)}
        if len(place) > 1:
            function.owner = next((one for one in reversed(place[:-1]) if one != "prototype"), "")
            function.member = place[-1]
            function.is_implicit = name == "constructor" or name.startswith("[")
        if node.type != "method_definition" or not place[0]:
            function.names |= {name, *place[-1:]} - {""}
        parameters = field(node, "parameters") or field(node, "parameter")
        function.parameters = _names(parameters)
        for part in (parameters, body := field(node, "body")):
            if part:
                self.read(part, function, (), "")
        if body and body.type != "statement_block":
            function.returns.add(_last_name(body))


def _call(node: Node, within: Function) -> str:
    """Gives the callee and the call's strings, which tell one route's handler from another's."""
    callee, arguments = field(node, "function") or field(node, "constructor"), parts(field(node, "arguments"))
    name = _invoke(callee, within)
    within.hands |= {(name, _last_name(argument)) for argument in arguments}
    strings = [text(one)[1:-1] for one in arguments if one.type == "string"]
    return " ".join(["" if name.startswith("#") else name, *strings])


def _invoke(callee: Node | None, within: Function) -> str:
    callee = _unwrapped(callee)
    name = _last_name(callee)
    if callee and callee.type == "call_expression":
        within.calls_result_of.add(_last_name(field(callee, "function")))
    elif not callee or callee.type != "member_expression":
        within.calls.add(name)
    elif name in ("call", "apply"):
        return _invoke(field(callee, "object"), within)
    else:
        # As in `new shapes.Circle()`.
        within.receivers.add(name)
    return name


def _unwrapped(node: Node | None) -> Node | None:
    while node and node.type in _WRAPPERS:
        node = parts(node)[0]
    return node


def _last_name(node: Node | None) -> str:
    node = _unwrapped(node)
    if node and node.type in FUNCTIONS:
        return anonymous(node)
    if node and node.type == "member_expression":
        return text(field(node, "property"))
    return text(node) if node and node.type == "identifier" else "?"


def _path(target: Node | None) -> tuple[str, ...]:
    if target and target.type == "member_expression":
        return (*_path(field(target, "object")), text(field(target, "property")))
    return (text(target).strip("'\""),)


def _names(node: Node | None) -> set[str]:
    kinds = ("identifier", "shorthand_property_identifier")
    return {text(one) for one in walk(node, FUNCTIONS) if one.type in kinds}
