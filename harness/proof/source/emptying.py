"""Empties a function of C, C++, Go, Java, the shell, JavaScript or TypeScript, and leaves its type as it was.

The return stands behind a condition, since a compiler would otherwise report the rest as unreachable.
"""

from __future__ import annotations

from tree_sitter import Node

from harness.proof.parsing import field, parts, text, walk
from harness.proof.source.outline import Edit, When, insertion, spelled

SCRIPT_FUNCTIONS = (
    *("function_declaration", "function_expression", "arrow_function", "method_definition"),
    *("generator_function_declaration", "generator_function"),
)
_JAVA_VALUES = {
    "void_type": "",
    "boolean_type": "false",
    "integral_type": "0",
    "floating_point_type": "0",
}

# One file cannot tell whether a class has a default, so the compiler chooses.
_CPP_CHOOSER = """#ifndef HARNESS_EMPTY
#define HARNESS_EMPTY
extern "C++" {
template <class T> constexpr auto harness_empty(int) -> decltype(T()) { return T(); }
template <class T> T harness_empty(long) { throw 0; }
}
#endif
"""


def _early(offset: int, condition: str, leaving: str) -> list[Edit]:
    return [insertion(offset, f" if ({condition}) {{ {leaving}; }}")]


def c(function: Node, body: Node, when: When) -> list[Edit]:
    kind, marks = _result(function)
    if not _gives_value(body, kind, marks):
        leaving = "return"
    elif marks or not kind:
        leaving = "return 0"
    else:
        leaving = f"{kind} harness_empty = {{0}}; return harness_empty"
    # C89 wants declarations first, so the old body becomes a block of its own.
    early = _early(body.start_byte + 1, spelled(when, "(1)", "(0)"), leaving)
    return [*early, insertion(body.start_byte + 1, " {"), insertion(body.end_byte - 1, "}")]


def cpp(function: Node, body: Node, when: When) -> list[Edit]:
    kind, marks = _result(function)
    if body.type != "compound_statement":
        return []
    if not _gives_value(body, kind, marks):
        leaving = "return"
    elif "return *this;" in map(text, parts(body)):
        leaving = "return *this"
    elif "auto" in kind:
        # The type is inferred from the other returns, so no value can be spelt out.
        leaving = "throw 0"
    elif kind and marks == ["reference_declarator"]:
        leaving = f"static {kind} harness_empty{{}}; return harness_empty"
    elif marks or not kind:
        leaving = "return {}"
    else:
        leaving = f"return harness_empty<{kind}>(0)"
    root = function
    while root.parent:
        root = root.parent
    early = _early(body.start_byte + 1, spelled(when, "(1)", "(0)"), leaving)
    return [insertion(root.start_byte, _CPP_CHOOSER), *early]


def _gives_value(body: Node, kind: str, marks: list[str]) -> bool:
    """Where a macro or an alias hides the type, the body's own returns tell."""
    own = walk(body, ("lambda_expression",))
    returns = any(one.type == "return_statement" and parts(one) for one in own)
    return bool(marks) or (kind != "void" and (returns or kind == "int"))


def _result(function: Node) -> tuple[str, list[str]]:
    """The type that a function of C or C++ returns, and the pointers and references around it."""
    written, marks = field(function, "type"), []
    # The grammar takes a macro before the type, or around it, for the type itself.
    is_misread = any(one.type in ("ERROR", "macro_type_specifier") for one in parts(function))
    kind = "" if is_misread else text(written)
    node = field(function, "declarator")
    while node and node.type in ("pointer_declarator", "reference_declarator"):
        marks.append(node.type)
        node = parts(node)[-1]
    trailing = [text(one).removeprefix("->") for one in parts(node) if one.type == "trailing_return_type"]
    return (trailing[0].strip() if trailing else kind), marks


def go(function: Node, body: Node, when: When) -> list[Edit]:
    """Results are given blank names, so that a bare `return` gives their zero values, whatever the types."""
    result = field(function, "result")
    edits = [insertion(body.start_byte + 1, f" if {spelled(when)} {{ return }};")]
    if result and result.type != "parameter_list":
        return [insertion(result.start_byte, "(_ "), insertion(result.end_byte, ")"), *edits]
    return [insertion(one.start_byte, "_ ") for one in parts(result) if not field(one, "name")] + edits


def java(function: Node, body: Node, when: When) -> list[Edit]:
    if kind := field(function, "type"):
        return _early(body.start_byte + 1, spelled(when), f"return {_JAVA_VALUES.get(kind.type, 'null')}")
    # A constructor must assign its final fields on every way out, so it only leaves the rest undone.
    final = {
        text(field(one, "name"))
        for member in parts(function.parent)
        if member.type == "field_declaration" and "final" in text(parts(member)[0]).split()
        for one in parts(member)
    }
    return [
        insertion(statement.start_byte, f"if (!{spelled(when)}) ")
        for statement in parts(body)
        if statement.type.endswith("_statement")
        if final.isdisjoint(text(field(one, "left")).removeprefix("this.") or "?" for one in walk(statement))
    ]


def shell(function: Node, body: Node, when: When) -> list[Edit]:
    return [insertion(body.start_byte + 1, f" if {spelled(when)}; then return 0; fi; ")]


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
    return bool(callee and callee.type in SCRIPT_FUNCTIONS)


def is_module(function: Node) -> bool:
    """Emptying such a wrapper would take away every name inside it."""
    around = function.parent
    while around and around.type in ("parenthesized_expression", "member_expression", "arguments"):
        around = around.parent
    return bool(around and _runs_a_module(around))


def script(is_typed: bool, node: Node, body: Node, when: When) -> list[Edit]:
    """A name may be bound to what a factory makes, so that is emptied in the factory's place."""
    if made := _products(body):
        inner = ((one, field(one, "body")) for one in made)
        return [edit for one, its in inner if its for edit in script(is_typed, one, its, when)]
    # A test command may also check the style.
    edits = _early_return(node, body, is_typed, spelled(when, "1", "0"))
    return edits and [insertion(node.start_byte, "/* eslint-disable */ /* prettier-ignore */ "), *edits]


def _products(body: Node) -> list[Node]:
    """The functions that a body defines and returns."""
    statements = parts(body) if body.type == "statement_block" else []
    given = [parts(one)[0] for one in statements if one.type == "return_statement" and parts(one)] or [body]
    return [
        one
        for one in walk(body, SCRIPT_FUNCTIONS)
        if one.type in SCRIPT_FUNCTIONS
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
        leaving = f"return {nothing}" if _script_gives_value(node, body) else "return"
    # A block after a semicolon is safe whether or not the statement before it has one of its own.
    lead = ";" if start > body.start_byte + 1 else ""
    return [insertion(start, f"{lead} if ({condition}) {{ {leaving}; }}")]


def _is_directive(statement: Node) -> bool:
    return statement.type == "expression_statement" and parts(statement)[0].type == "string"


def _has_super(statement: Node) -> bool:
    return any(text(field(one, "function")) == "super" for one in walk(statement, ("class_body",)))


def _script_gives_value(node: Node, body: Node) -> bool:
    if any(child.type == "set" for child in node.children):
        return False
    if field(node, "return_type") or any(last.type == "throw_statement" for last in parts(body)[-1:]):
        return True
    return any(one.type == "return_statement" and parts(one) for one in walk(body, SCRIPT_FUNCTIONS))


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
