"""Empties a function of C, C++, Go, Java or the shell.

The return stands behind a condition, since a compiler would otherwise report the rest as unreachable.
"""

from __future__ import annotations

from tree_sitter import Node

from harness.proof.source.outline import Edit, insertion
from harness.proof.source.trees import field, parts, text, walk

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


def _early(offset: int, condition: object, leaving: str) -> list[Edit]:
    return [insertion(offset, f" if ({str(condition).lower()}) {{ {leaving}; }}")]


def c(function: Node, body: Node, is_on: bool) -> list[Edit]:
    kind, marks = _result(function)
    if not _gives_value(body, kind, marks):
        leaving = "return"
    elif marks or not kind:
        leaving = "return 0"
    else:
        leaving = f"{kind} harness_empty = {{0}}; return harness_empty"
    # C89 wants declarations first, so the old body becomes a block of its own.
    early = _early(body.start_byte + 1, f"({is_on:d})", leaving)
    return [*early, insertion(body.start_byte + 1, " {"), insertion(body.end_byte - 1, "}")]


def cpp(function: Node, body: Node, is_on: bool) -> list[Edit]:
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
    return [insertion(root.start_byte, _CPP_CHOOSER), *_early(body.start_byte + 1, f"({is_on:d})", leaving)]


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


def go(function: Node, body: Node, is_on: bool) -> list[Edit]:
    """Results are given blank names, so that a bare `return` gives their zero values, whatever the types."""
    result = field(function, "result")
    edits = [insertion(body.start_byte + 1, f" if {str(is_on).lower()} {{ return }};")]
    if result and result.type != "parameter_list":
        return [insertion(result.start_byte, "(_ "), insertion(result.end_byte, ")"), *edits]
    return [insertion(one.start_byte, "_ ") for one in parts(result) if not field(one, "name")] + edits


def java(function: Node, body: Node, is_on: bool) -> list[Edit]:
    if kind := field(function, "type"):
        return _early(body.start_byte + 1, is_on, f"return {_JAVA_VALUES.get(kind.type, 'null')}")
    # A constructor must assign its final fields on every way out, so it only leaves the rest undone.
    final = {
        text(field(one, "name"))
        for member in parts(function.parent)
        if member.type == "field_declaration" and "final" in text(parts(member)[0]).split()
        for one in parts(member)
    }
    return [
        insertion(statement.start_byte, f"if ({str(not is_on).lower()}) ")
        for statement in parts(body)
        if statement.type.endswith("_statement")
        if final.isdisjoint(text(field(one, "left")).removeprefix("this.") or "?" for one in walk(statement))
    ]


def shell(function: Node, body: Node, is_on: bool) -> list[Edit]:
    return [insertion(body.start_byte + 1, f" if {str(is_on).lower()}; then return 0; fi; ")]
