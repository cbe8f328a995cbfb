"""Empties a JavaScript or TypeScript function, and leaves its type as the compiler saw it."""

from __future__ import annotations

from tree_sitter import Node

from harness.proof.functions.trees import field, parts, text, walk

TYPE_CHECKING = False
if TYPE_CHECKING:
    from harness.proof.functions.outline import Edit

FUNCTIONS = {
    *("function_declaration", "function_expression", "arrow_function", "method_definition"),
    *("generator_function_declaration", "generator_function"),
}


def emptying(node: Node, is_typed: bool) -> list[Edit]:
    """The condition is `1`, as TypeScript takes what follows `if (true) return` for unreachable."""
    body = field(node, "body")
    if not body or (is_typed and _narrows(node, body)):
        return []
    # `never` fits every declared type, and adds nothing to an inferred one.
    nothing = "(void 0 as never)" if is_typed else "/** @type {never} */ (void 0)"
    if body.type != "statement_block":
        return [(body.start_byte, f"1 ? {nothing} : (".encode()), (body.end_byte, b")")]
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
    return [(start, f"{lead} if (1) {{ {leaving}; }}".encode(errors="surrogateescape"))]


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


def _narrows(node: Node, body: Node) -> bool:
    """Whether TypeScript infers a type predicate, as for `x => x !== null`. A second way out would end it."""
    statements = parts(body) if body.type == "statement_block" else []
    if len(statements) == 1 and statements[0].type == "return_statement":
        body = (parts(statements[0]) or [body])[0]
    if field(node, "return_type") or body.type not in ("binary_expression", "parenthesized_expression"):
        return False
    for one in walk(body, ("call_expression", "ternary_expression", "object", *FUNCTIONS)):
        operator = text(field(one, "operator"))
        if operator in ("typeof", "instanceof", "in"):
            return True
        if operator in ("==", "===", "!=", "!==") and text(field(one, "right")) in ("null", "undefined"):
            return True
    return False
