"""Lowers Go's statements. An `if` that fails the test becomes an assertion of the opposite."""

from __future__ import annotations

from collections.abc import Callable

from tree_sitter import Node

from harness.assertions import go_claims
from harness.assertions import statements as s
from harness.assertions import terms as t
from harness.assertions.compiled import unknown
from harness.assertions.compiled_trees import (
    binary,
    counting,
    field,
    opposite,
    parts,
    quote,
    spelling,
    text,
    walk,
)
from harness.assertions.go_expressions import Expressions
from harness.assertions.nodes import Statement
from harness.assertions.terms import FAIL, NOTHING, UNKNOWN, Term

SKIP = t.Syntax([], "skip")
_FAILURES = ("Error", "Errorf", "Fatal", "Fatalf", "Fail", "FailNow")
_HANDLE_TYPES = ("testing.T", "testing.TB", "testing.B", "testing.F", "TestingT")


class Subtest(t.Expression):
    def __init__(self, title: Term, function: Term) -> None:
        self.title, self.function = title, function


class Lowering:
    """It knows the names that one file gives to its `*testing.T` and to testify's objects."""

    def __init__(self, root: Node) -> None:
        self.handles, self._asserters = {"t"}, {"assert", "require"}
        types: dict[str, Node] = {}
        for node in walk(root):
            match node.type:
                case "parameter_declaration" | "field_declaration":
                    if text(field(node, "type")).endswith(_HANDLE_TYPES):
                        self.handles.update(map(text, node.children_by_field_name("name")))
                case "type_spec" if kind := field(node, "type"):
                    # Each test may declare its own `testCase`, and then the name says nothing.
                    name = text(field(node, "name"))
                    types[name] = kind if text(types.get(name, kind)) == text(kind) else node
                case "short_var_declaration":
                    if text(field(node, "right")).startswith(("assert.New(", "require.New(")):
                        self._asserters.add(text(field(node, "left")))
                case "method_declaration" if text(field(node, "name")).startswith("Test"):
                    self._asserters.update(text(field(one, "name")) for one in parts(field(node, "receiver")))
        self._expressions = Expressions(types, self.function)
        self._value = self._expressions.lower

    def function(self, node: Node) -> t.Function:
        parameters = []
        for declaration in parts(field(node, "receiver")) + parts(field(node, "parameters")):
            for name in list(map(text, declaration.children_by_field_name("name"))) or ["_"]:
                is_variadic = declaration.type.startswith("variadic")
                parameters.append(t.Parameter(t.Spread(t.Name(name)) if is_variadic else t.Name(name)))
        return t.Function(parameters, lambda: self._block(field(node, "body")))

    def takes_handle(self, node: Node) -> bool:
        """Whether a method can fail a test."""
        named = {text(one) for one in walk(node) if one.type in ("identifier", "field_identifier")}
        return bool(named & (self.handles | self._asserters))

    def _block(self, node: Node | None) -> list[Statement]:
        return [lowered for one in _statements(node) for lowered in self.statement(one)]

    def statement(self, node: Node | None) -> list[Statement]:
        if node is None:
            return []
        match node.type:
            case "expression_statement" | "defer_statement" | "go_statement":
                return self._effect(parts(node)[0])
            case "short_var_declaration" | "assignment_statement":
                return self._assignment(node, parts(field(node, "left")), field(node, "right"))
            case "var_declaration" | "const_declaration" | "var_spec_list" | "labeled_statement":
                return [s.MayRaise(), *(one for part in parts(node) for one in self.statement(part))]
            case "var_spec" | "const_spec":
                names = [one for one in node.children_by_field_name("name") if one.is_named]
                value = field(node, "value")
                return self._assignment(node, names, value) if value else unknown(list(map(text, names)))
            case "if_statement":
                return [s.Block([*self.statement(field(node, "initializer")), *self._if(node)])]
            case "for_statement":
                return [s.Block(self._for(node))]
            case "expression_switch_statement" | "type_switch_statement" | "select_statement":
                return [s.Block([*self.statement(field(node, "initializer")), *self._switch(node)])]
            case "block":
                return [s.Block(self._block(node))]
            case "return_statement":
                values = [value for one in parts(node) for value in self._expressions.all(one)]
                returned = t.List(values) if len(values) > 1 else values[0] if values else NOTHING
                return [s.Exit(returned, quote(node), "return")]
            case "break_statement" | "continue_statement":
                return [s.Exit(NOTHING, quote(node), node.type.removesuffix("_statement"))]
            case "empty_statement":
                return []
        return [s.MayRaise()]

    def _assignment(self, node: Node, left: list[Node], right: Node | None) -> list[Statement]:
        targets, values = [self._value(one) for one in left], self._expressions.all(right)
        if operator := text(field(node, "operator"))[:-1]:
            values = [binary(operator, targets[0], values[0])]
        declares = node.type != "assignment_statement"
        if len(targets) == 1:
            return [s.Bind(values[0], quote(node), targets[0], declares)]
        value = t.List(values) if len(values) > 1 else values[0]
        return [s.Bind(value, quote(node), t.Unpack(list(range(len(targets))), targets), declares)]

    def _effect(self, node: Node) -> list[Statement]:
        if claim := self._claim(node):
            return [s.Assert(claim, quote(node))]
        callee, arguments = field(node, "function"), parts(field(node, "arguments"))
        receiver, method = field(callee, "operand"), text(field(callee, "field"))
        if self._is_handle(receiver) or text(receiver) in self._asserters:
            if method in ("Skip", "Skipf", "SkipNow"):
                return [s.Do(SKIP, quote(node)), s.Exit(NOTHING, quote(node), "return")]
            if method == "Run" and len(arguments) == 2:
                return [s.Do(Subtest(*map(self._value, arguments)), quote(node))]
        return [s.Do(self._value(node), quote(node))]

    def _is_handle(self, node: Node | None) -> bool:
        name = text(field(node, "field") or node)
        return name in self.handles or name.endswith(".T()")

    def _claim(self, node: Node | None) -> Term | None:
        """What a call asserts, if it is an assertion."""
        callee, arguments = field(node, "function"), parts(field(node, "arguments"))
        receiver, method = field(callee, "operand"), text(field(callee, "field"))
        if method in _FAILURES and self._is_handle(receiver):
            return FAIL
        if text(receiver) in self._asserters or text(receiver).endswith((".Require()", ".Assert()")):
            given = arguments[1:] if arguments and self._is_handle(arguments[0]) else arguments
            return go_claims.testify(method, [self._value(one) for one in given])
        return None

    def _fails(self, block: Node | None) -> bool:
        """Whether the test has failed once it is in this block, so that nothing else in it matters."""
        for node in [block] if block and block.type == "if_statement" else _statements(block):
            if node.type == "expression_statement" and self._claim(parts(node)[0]) is FAIL:
                return True
            if node.type == "if_statement" and self._fails(field(node, "consequence")):
                if self._fails(field(node, "alternative")):
                    return True
            if any(one.type in ("return_statement", "continue_statement") for one in walk(node)):
                break
        return False

    def _if(self, node: Node) -> list[Statement]:
        test, then, otherwise = (field(node, name) for name in ("condition", "consequence", "alternative"))
        condition, heading = self._value(test), _heading(node, then)
        if claim := self._claim(test):
            return [s.Assert(claim, heading), *self.statement(then)]
        if text(field(test, "operator")) == "!" and (claim := self._claim(field(test, "operand"))):
            return [s.Assert(claim, heading), *self.statement(otherwise)]
        if self._fails(then):
            return [*_never(condition, heading), *self.statement(otherwise)]
        if self._fails(otherwise):
            return [*_never(opposite(condition), heading), *self.statement(then)]
        return [s.If(condition, self.statement(then), self.statement(otherwise))]

    def _for(self, node: Node) -> list[Statement]:
        clause, body = parts(node)[0], self.statement(field(node, "body"))
        if clause.type == "range_clause":
            key, value = [*map(text, parts(field(clause, "left"))), "_", "_"][:2]
            table = self._value(field(clause, "right"))
            if isinstance(table, t.Literal) and table.type == "number":
                table = counting(t.Literal("number", 0), table)
            return [s.Loop(t.Unpack([None, None], [t.Name(key), t.Name(value)]), table, body)]
        start = self.statement(field(clause, "initializer"))
        if clause.type == "block":
            return [s.Loop(None, UNKNOWN, body)]
        test = field(clause, "condition") if clause.type == "for_clause" else clause
        match start, self._value(test) if test else t.Literal("bool", True):
            case [s.Bind(target=counter, value=first)], t.Comparison(operator="<", left=left, right=end):
                if left == counter:
                    return [s.Loop(counter, counting(first, end), body)]
        loop = s.Loop(None, UNKNOWN, body)
        return [*start, s.If(self._value(test), [loop], []) if test else loop]

    def _switch(self, node: Node) -> list[Statement]:
        subject = field(node, "value")
        lowered = unknown([text(one) for one in parts(field(node, "alias"))])
        cases = []
        for case in (one for one in parts(node) if one.type.endswith("_case")):
            options = self._expressions.all(field(case, "value"))
            if subject:
                options = [binary("==", self._value(subject), option) for option in options]
            on: Term = t.List([spelling(one) for one in case.children_by_field_name("type")])
            if options:
                on = t.flattened(t.Or, options) if len(options) > 1 else options[0]
            if options and self._fails(case):
                lowered += _never(on, _heading(case, next(iter(_statements(case)), None)))
            else:
                cases.append(s.Guarded(s.Condition(case.type, on), [s.Block(self._block(case))]))
        return [*lowered, s.Switch(cases)]


def _statements(node: Node | None) -> list[Node]:
    """Older versions of the grammar have no `statement_list`."""
    found = [
        one for part in parts(node) for one in (parts(part) if part.type == "statement_list" else [part])
    ]
    heading = [field(node, "communication")]
    kinds = ("_statement", "_declaration", "block")
    return [one for one in found if one.type.endswith(kinds) and one not in heading]


def _heading(node: Node, body: Node | None) -> Callable[[], str]:
    length = (body.start_byte if body else node.end_byte) - node.start_byte
    return lambda: (node.text or b"")[:length].decode(errors="replace").strip()


def _never(condition: Term, heading: Callable[[], str]) -> list[Statement]:
    """`if a && b { fail }` is the same as `if a { if b { fail } }`."""
    if isinstance(condition, t.Or):
        return [one for part in condition.parts for one in _never(part, heading)]
    if isinstance(condition, t.And):
        lowered = _never(condition.parts[-1], heading)
        for part in reversed(condition.parts[:-1]):
            lowered = [s.If(part, lowered, [])]
        return lowered
    return [s.Assert(opposite(condition), heading)]
