"""Outlines a Go file."""

from __future__ import annotations

import tree_sitter_go
from tree_sitter import Node

from harness.proof.functions.outline import Function
from harness.proof.functions.trees import anonymous, code_of, field, parse_strictly, parts, text, walk

TYPE_CHECKING = False
if TYPE_CHECKING:
    from harness.proof.functions.outline import Edit

_FUNCTIONS = ("function_declaration", "method_declaration", "func_literal")
_BINDINGS = {"var_spec": "name", "short_var_declaration": "left", "assignment_statement": "left"}


def outline(path: str, source: bytes) -> Function:
    module = Function()
    # The grammar wants a line break after the last declaration.
    _read(parse_strictly(tree_sitter_go.language(), source + b"\n"), module, "")
    return module


def _read(node: Node, within: Function, target: str) -> None:
    """Notes what a node does. `target` is what the code around it assigns to."""
    if node.type in _FUNCTIONS:
        _define(node, within, target)
        return
    if node.type in ("type_declaration", "import_declaration") or _is_interface_check(node):
        return
    if node.type in _BINDINGS:
        target = text(field(node, _BINDINGS[node.type]))
        value = field(node, "value") or field(node, "right")
        names = {text(one) for one in walk(value, _FUNCTIONS) if one.type == "identifier"}
        within.sources.setdefault(target, set()).update(names)
    elif node.type == "keyed_element":
        target = f"{target}.{text(parts(node)[0])}"
    elif node.type == "call_expression":
        target += _call(node, within)
    elif node.type == "type_identifier":
        within.receivers.add(text(node))
    elif node.type == "return_statement":
        within.returns |= {_last_name(value) for values in parts(node) for value in parts(values)}
    for child in parts(node):
        _read(child, within, target)


def _is_interface_check(node: Node) -> bool:
    return node.type == "var_spec" and text(field(node, "name")) == "_" and bool(field(node, "type"))


def _call(node: Node, within: Function) -> str:
    """Gives the call's strings, which tell one route's handler from another's."""
    callee, arguments = field(node, "function"), parts(field(node, "arguments"))
    name = _last_name(callee)
    if callee and callee.type == "selector_expression":
        within.members.add(name)
    elif callee and callee.type == "call_expression":
        within.calls_result_of.add(_last_name(field(callee, "function")))
    else:
        within.calls.add(name)
    within.hands |= {(name, _last_name(argument)) for argument in arguments}
    return "".join(text(one) for one in arguments if one.type.endswith("string_literal"))


def _last_name(node: Node | None) -> str:
    match node.type if node else "":
        case "func_literal" if node:
            return anonymous(node)
        case "selector_expression":
            return text(field(node, "field"))
        case "index_expression" | "parenthesized_expression" | "type_instantiation_expression":
            return _last_name(parts(node)[0])
    return text(node) if node and node.type.endswith("identifier") else "?"


def _define(node: Node, within: Function, target: str) -> None:
    name = text(field(node, "name")) or target
    owner = next((text(one) for one in walk(field(node, "receiver")) if one.type == "type_identifier"), "")
    function = Function(within, f"{owner}.{name}", lambda: code_of(node), lambda: _emptying(node))
    if owner:
        function.owner, function.member = owner, name
    else:
        function.names = {name, anonymous(node)}
        function.member = name.rpartition(".")[2] if "." in name else ""
        function.is_hook = node.type == "function_declaration" and name == "init"
    function.parameters = {text(one) for one in walk(field(node, "parameters")) if one.type == "identifier"}
    for part in parts(node):
        _read(part, function, "")


def _emptying(node: Node) -> list[Edit]:
    """Results are given blank names, so that a bare `return` gives their zero values, whatever the types."""
    body, result = field(node, "body"), field(node, "result")
    if not body:
        return []
    # Without the condition, `go vet` would report the rest as unreachable.
    edits = [(body.start_byte + 1, b" if true { return };")]
    if result and result.type != "parameter_list":
        return [(result.start_byte, b"(_ "), (result.end_byte, b")"), *edits]
    return [(one.start_byte, b"_ ") for one in parts(result) if not field(one, "name")] + edits
