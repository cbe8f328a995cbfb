"""Lowers Go's expressions to terms."""

from __future__ import annotations

from collections.abc import Callable

from tree_sitter import Node

from harness.assertions import go_claims
from harness.assertions import terms as t
from harness.assertions.compiled_tables import Struct, is_zero
from harness.assertions.compiled_trees import binary, field, number, parts, spelling, text, unary, unescaped
from harness.assertions.terms import NOTHING, Literal, Term, string

_CONVERSIONS = {
    *("string", "byte", "rune", "any", "float32", "float64"),
    *(f"{sign}int{size}" for sign in ("", "u") for size in ("", "8", "16", "32", "64")),
}


class Expressions:
    """`types` has the file's type declarations by name, and `function` lowers a function literal."""

    def __init__(self, types: dict[str, Node], function: Callable[[Node], Term]) -> None:
        self._types, self._function = types, function

    def all(self, node: Node | None) -> list[Term]:
        return [self.lower(part) for part in parts(node)]

    def lower(self, node: Node | None) -> Term:
        if node is None:
            return NOTHING
        operand = field(node, "operand")
        match node.type:
            case "identifier":
                return t.Name(text(node))
            case "nil":
                return NOTHING
            case "true" | "false":
                return Literal("bool", node.type == "true")
            case "int_literal" | "float_literal":
                return number(text(node))
            case "interpreted_string_literal" | "rune_literal":
                return string(unescaped(text(node)[1:-1]))
            case "raw_string_literal":
                return string(text(node)[1:-1].replace("\r", ""))
            case "parenthesized_expression" | "literal_element":
                return self.lower(parts(node)[0])
            case "type_conversion_expression":
                return self.lower(operand)
            case "type_assertion_expression":
                return t.Syntax([self.lower(operand), spelling(field(node, "type"))], "as")
            case "selector_expression":
                return t.Attribute(self.lower(operand), text(field(node, "field")))
            case "index_expression":
                return t.Index(self.lower(operand), self.lower(field(node, "index")))
            case "slice_expression":
                ends = [self.lower(field(node, name)) for name in ("operand", "start", "end")]
                return t.Operation(ends, "slice")
            case "unary_expression":
                return unary(text(field(node, "operator")), self.lower(operand))
            case "binary_expression":
                left, right = self.lower(field(node, "left")), self.lower(field(node, "right"))
                return binary(text(field(node, "operator")), left, right)
            case "variadic_argument":
                return t.Spread(self.lower(parts(node)[0]))
            case "call_expression":
                return self._call(self.lower(field(node, "function")), self.all(field(node, "arguments")))
            case "composite_literal":
                return self._composite(field(node, "body"), field(node, "type"))
            case "func_literal":
                return self._function(node)
        return spelling(node)

    def _call(self, callee: Term, arguments: list[Term]) -> Term:
        if isinstance(callee, t.Name) and arguments:
            if callee.id in _CONVERSIONS:
                return arguments[0]
            if callee.id == "append":
                return t.Operation([arguments[0], t.List(arguments[1:])], "+")
        if t.dotted(callee)[0] == "ioutil" and isinstance(callee, t.Attribute):
            # Go moved these, and every older project follows sooner or later.
            home = "io" if callee.name in ("ReadAll", "NopCloser") else "os"
            callee = t.Attribute(t.Name(home), callee.name)
        return go_claims.comparison(t.Call(callee, arguments, []))

    def _composite(self, body: Node | None, kind: Node | None) -> Term:
        kind = self._underlying(kind)
        elements = parts(body)
        pairs = [parts(one) for one in elements if one.type == "keyed_element"]
        inner = field(kind, "element") or field(kind, "value")
        if inner and pairs:
            key = field(kind, "key")
            return t.Dict(
                [t.Pair(self._element(one, key), self._element(value, inner)) for one, value in pairs]
            )
        declared = _fields(kind)
        if pairs and all(parts(key)[0].type == "identifier" for key, _ in pairs):
            given = {text(key): value for key, value in pairs}
        elif pairs:
            return t.Dict(
                [t.Pair(self._element(key, None), self._element(value, None)) for key, value in pairs]
            )
        elif declared and len(elements) in (0, len(declared)):
            given = dict(zip(declared, elements, strict=False))
        else:
            return t.List([self._element(one, inner) for one in elements])
        values = {name: self._element(value, declared.get(name)) for name, value in given.items()}
        set_fields = [t.Pair(string(name), value) for name, value in values.items() if not is_zero(value)]
        return Struct(list(set_fields), list(declared))

    def _element(self, element: Node, kind: Node | None) -> Term:
        """An element may leave out its type."""
        value = parts(element)[0] if element.type == "literal_element" else element
        return self._composite(value, kind) if value.type == "literal_value" else self.lower(value)

    def _underlying(self, kind: Node | None) -> Node | None:
        if kind and kind.type == "pointer_type":
            kind = parts(kind)[0]
        return self._types.get(text(kind), kind) if kind and kind.type == "type_identifier" else kind


def _fields(kind: Node | None) -> dict[str, Node | None]:
    """A struct's fields in order, each with its type."""
    declarations = parts(parts(kind)[0]) if kind and kind.type == "struct_type" else []
    return {
        text(name).rpartition(".")[2]: field(declaration, "type")
        for declaration in declarations
        for name in declaration.children_by_field_name("name") or declaration.children_by_field_name("type")
    }
