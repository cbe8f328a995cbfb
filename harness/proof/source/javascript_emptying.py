"""Empties a JavaScript or TypeScript function, and leaves its type as the compiler saw it."""

from __future__ import annotations

from tree_sitter import Node

from harness.proof.source.outline import Edit, insertion
from harness.proof.source.trees import field, parts, text, walk

FUNCTIONS = (
    *("function_declaration", "function_expression", "arrow_function", "method_definition"),
    *("generator_function_declaration", "generator_function"),
)


def is_inline_test(node: Node) -> bool:
    return node.type == "if_statement" and "import.meta.vitest" in text(field(node, "condition"))


def is_step_of_a_script(node: Node) -> bool:
    """Whether it is a call that stands as a statement, and does not hold the file's other code."""
    if not (node.parent and node.parent.type in ("program", "statement_block")):
        return False
    calls = [one for one in parts(node) if one.type == "call_expression"]
    return node.type == "expression_statement" and bool(calls) and not _runs_a_module(calls[0])


def _runs_a_module(call: Node) -> bool:
    """Whether the callee is written on the spot, as in `(function () { ... })()`."""
    callee = field(call, "function")
    while callee and callee.type in ("parenthesized_expression", "member_expression"):
        callee = parts(callee)[0]
    return bool(callee and callee.type in FUNCTIONS)


def is_module(function: Node) -> bool:
    """Emptying such a wrapper would take away every name inside it."""
    around = function.parent
    while around and around.type in ("parenthesized_expression", "member_expression", "arguments"):
        around = around.parent
    return bool(around and _runs_a_module(around))


def emptying(is_typed: bool, node: Node, body: Node, is_on: bool) -> list[Edit]:
    """A name may be bound to what a factory makes, so that is emptied in the factory's place."""
    if made := _products(body):
        inner = ((one, field(one, "body")) for one in made)
        return [edit for one, its in inner if its for edit in emptying(is_typed, one, its, is_on)]
    # A test command may also check the style.
    edits = _early_return(node, body, is_typed, f"{is_on:d}")
    return edits and [insertion(node.start_byte, "/* eslint-disable */ /* prettier-ignore */ "), *edits]


def _products(body: Node) -> list[Node]:
    """The functions that a body defines and returns."""
    statements = parts(body) if body.type == "statement_block" else []
    given = [parts(one)[0] for one in statements if one.type == "return_statement" and parts(one)] or [body]
    return [
        one
        for one in walk(body, FUNCTIONS)
        if one.type in FUNCTIONS
        if one in given or text(field(one, "name") or field(one.parent, "name")) in map(text, given)
    ]


def _early_return(node: Node, body: Node, is_typed: bool, condition: str) -> list[Edit]:
    """The condition is a number, as TypeScript takes what follows `if (true) return` for unreachable."""
    # `never` fits every declared type, and adds nothing to an inferred one.
    nothing = "(void 0 as never)" if is_typed else "/** @type {never} */ (void 0)"
    if body.type != "statement_block":
        return [insertion(body.start_byte, f"{condition} ? {nothing} : ("), insertion(body.end_byte, ")")]
    statements = parts(body)
    is_constructor = node.type == "method_definition" and text(field(node, "name")) == "constructor"
    start = body.start_byte + 1
    for position, statement in enumerate(statements):
        if all(map(_is_directive, statements[: position + 1])) or (is_constructor and _has_super(statement)):
            start = statement.end_byte
    if is_constructor:
        leaving = "".join(f"this{name} = {nothing}; " for name in _required_fields(node)) + "return"
    else:
        leaving = f"return {nothing}" if _gives_value(node, body) else "return"
    # A block after a semicolon is safe whether or not the statement before it has one of its own.
    lead = ";" if start > body.start_byte + 1 else ""
    return [insertion(start, f"{lead} if ({condition}) {{ {leaving}; }}")]


def _is_directive(statement: Node) -> bool:
    return statement.type == "expression_statement" and parts(statement)[0].type == "string"


def _has_super(statement: Node) -> bool:
    return any(text(field(one, "function")) == "super" for one in walk(statement, ("class_body",)))


def _gives_value(node: Node, body: Node) -> bool:
    if any(child.type == "set" for child in node.children):
        return False
    if field(node, "return_type") or any(last.type == "throw_statement" for last in parts(body)[-1:]):
        return True
    return any(one.type == "return_statement" and parts(one) for one in walk(body, FUNCTIONS))


def _required_fields(constructor: Node) -> list[str]:
    """The fields that TypeScript wants assigned on every way out of the constructor."""
    found = []
    for member in parts(constructor.parent):
        marks = {child.type for child in member.children}
        if member.type == "public_field_definition" and "type_annotation" in marks:
            if not marks & {"=", "?", "!", "static", "abstract", "declare"}:
                name = text(field(member, "name"))
                found.append(name if name[0] == "[" else f"[{name}]" if name[0] in "'\"" else f".{name}")
    return found
