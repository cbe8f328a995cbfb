"""Lowers Go to terms and statements. An `if` that fails the test becomes an assertion of the opposite."""

from __future__ import annotations

from collections.abc import Callable

from tree_sitter import Node

from harness.proof.assertions import compiled
from harness.proof.assertions import statements as s
from harness.proof.assertions import terms as t
from harness.proof.assertions.compiled import binary, counting, is_zero, opposite, spelling, unknown
from harness.proof.assertions.terms import FAIL, NOTHING, UNKNOWN, Comparison, Expectation, Statement, Term
from harness.proof.parsing import between, field, parts, quote, text, walk

_COMPARISONS = {
    **dict.fromkeys(("Equal", "EqualValues", "Exactly", "DeepEqual"), "=="),
    **dict.fromkeys(("NotEqual", "NotEqualValues"), "!="),
}
_ORDERS = {"Less": "<", "LessOrEqual": "<=", "Greater": ">", "GreaterOrEqual": ">="}
# How many arguments come before the message.
_ARITY = {
    **dict.fromkeys(("True", "False", "Nil", "NotNil", "NoError", "NilError", "Error", "Assert", "Check"), 1),
    **dict.fromkeys(("Empty", "NotEmpty", "Zero", "NotZero", "Panics", "NotPanics", "Positive"), 1),
    **dict.fromkeys(("Negative", "FileExists", "NoFileExists", "DirExists", "Eventually", "Never"), 1),
    **dict.fromkeys((*_COMPARISONS, *_ORDERS, "Len", "Contains", "NotContains", "ElementsMatch"), 2),
    **dict.fromkeys(("ErrorIs", "NotErrorIs", "ErrorAs", "EqualError", "ErrorContains", "Subset"), 2),
    **dict.fromkeys(("NotSubset", "Same", "NotSame", "IsType", "Implements", "Regexp", "NotRegexp"), 2),
    **dict.fromkeys(("JSONEq", "YAMLEq", "PanicsWithValue", "PanicsWithError", "EqualExportedValues"), 2),
    **dict.fromkeys(("InDelta", "InEpsilon", "InDeltaSlice", "WithinDuration", "WithinRange"), 3),
    **dict.fromkeys(("Fail", "FailNow"), 0),
}
_EXPECTED_FIRST = (
    *("Same", "NotSame", "IsType", "Implements", "Regexp", "NotRegexp", "JSONEq", "YAMLEq", "In"),
    *("PanicsWith", "WithinDuration", "EqualExported"),
)
_EQUALITIES = {
    ("reflect", "DeepEqual"),
    ("errors", "Is"),
    *((name, "Equal") for name in ("bytes", "slices", "maps", "cmp")),
}

_CONVERSIONS = {
    *("string", "byte", "rune", "any", "float32", "float64"),
    *(f"{sign}int{size}" for sign in ("", "u") for size in ("", "8", "16", "32", "64")),
}

SKIP = t.Syntax([], "skip")
_FAILURES = ("Error", "Errorf", "Fatal", "Fatalf", "Fail", "FailNow")
_HANDLE_TYPES = ("testing.T", "testing.TB", "testing.B", "testing.F", "TestingT")


def testify(method: str, arguments: list[Term]) -> Term | None:
    """In the form of the `if` that says the same, where there is one."""
    method = method if method in _ARITY else method.removesuffix("f")
    if method not in _ARITY or len(arguments) < _ARITY[method]:
        return None
    if not _ARITY[method]:
        return FAIL
    first, *rest = arguments[: _ARITY[method]]
    if method in _COMPARISONS:
        return Comparison(_COMPARISONS[method], rest[0], first)
    if method in _ORDERS:
        return Comparison(_ORDERS[method], first, rest[0])
    if method.startswith(_EXPECTED_FIRST):
        return Expectation(method, rest[0], [first, *rest[1:]], [])
    match method:
        case "True" | "Assert" | "Check":
            return first
        case "False":
            return opposite(first)
        case "Nil" | "NoError" | "NilError":
            return Comparison("==", first, NOTHING)
        case "NotNil" | "Error":
            return Comparison("!=", first, NOTHING)
        case "Len":
            return Comparison("==", t.Call(t.Name("len"), [first], []), rest[0])
        case "ErrorIs":
            return Comparison("==", first, rest[0])
        case "EqualError":
            message = Comparison("==", t.Call(t.Attribute(first, "Error"), [], []), rest[0])
            return t.And([message, Comparison("!=", first, NOTHING)])
        case "ErrorContains" | "ErrorAs":
            return t.And([Expectation(method, first, rest, []), Comparison("!=", first, NOTHING)])
    return Expectation(method, first, rest, [])


def plain(claim: Term) -> Term:
    """That `cmp.Diff` is empty, or `bytes.Compare` zero, says that the two values are equal."""
    match claim:
        case Comparison(operator="==" | "!=", right=t.Literal(value="" | 0)):
            call = t.unwrap(claim.left)
            if isinstance(call, t.Call) and len(call.arguments) >= 2:
                first, second, *options = call.arguments
                if t.dotted(call) in (("bytes", "Compare"), ("strings", "Compare")):
                    return Comparison(claim.operator, first, second)
                if t.dotted(call)[-1] == "Diff":
                    equal = Comparison(claim.operator, second, first)
                    return t.Syntax([equal, *options], "diff") if options else equal
    return claim


def foreign(name: str, arguments: list[Term]) -> Term | None:
    """What a function of another file claims, where its name says that it asserts."""
    given = [one for one in arguments if t.dotted(one)[-1] != "Commentf"]
    match given:
        case [subject, t.Ref(path=[*_, checker]), *wanted] if name in ("Assert", "Check"):
            # quicktest and gocheck name a checker after the subject.
            if checker in ("Equals", "DeepEquals") and wanted:
                return Comparison("==", subject, wanted[0])
            return testify(checker.removeprefix("Is"), [subject]) or Expectation(checker, subject, wanted, [])
        case [first, second, *_] if name.lower().startswith("assert"):
            return Comparison(name, first, second)
        case [subject] if name.lower().startswith("assert"):
            return Expectation(name, subject, [], [])
    return None


def _fields(kind: Node | None) -> dict[str, Node | None]:
    """A struct's fields in order, each with its type."""
    declarations = parts(parts(kind)[0]) if kind and kind.type == "struct_type" else []
    return {
        text(name).rpartition(".")[2]: field(declaration, "type")
        for declaration in declarations
        for name in declaration.children_by_field_name("name") or declaration.children_by_field_name("type")
    }


class Subtest(t.Expression):
    def __init__(self, title: Term, function: Term) -> None:
        self.title, self.function = title, function


class Lowering:
    """It knows one file's types, and its names for its `*testing.T` and for testify's objects."""

    def __init__(self, root: Node) -> None:
        self.handles, self._asserters = {"t"}, {"assert", "require"}
        self._types: dict[str, Node] = {}
        for node in walk(root):
            match node.type:
                case "parameter_declaration" | "field_declaration":
                    if text(field(node, "type")).endswith(_HANDLE_TYPES):
                        self.handles.update(map(text, node.children_by_field_name("name")))
                case "type_spec" if kind := field(node, "type"):
                    # Each test may declare its own `testCase`, and then the name says nothing.
                    name = text(field(node, "name"))
                    self._types[name] = kind if text(self._types.get(name, kind)) == text(kind) else node
                case "short_var_declaration":
                    if text(field(node, "right")).startswith(("assert.New(", "require.New(")):
                        self._asserters.add(text(field(node, "left")))
                case "method_declaration" if text(field(node, "name")).startswith("Test"):
                    self._asserters.update(text(field(one, "name")) for one in parts(field(node, "receiver")))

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
                values = [value for one in parts(node) for value in self._values(one)]
                returned = t.List(values) if len(values) > 1 else values[0] if values else NOTHING
                return [s.Exit(returned, quote(node), "return")]
            case "break_statement" | "continue_statement":
                return [s.Exit(NOTHING, quote(node), node.type.removesuffix("_statement"))]
            case "empty_statement":
                return []
        return [s.MayRaise()]

    def _assignment(self, node: Node, left: list[Node], right: Node | None) -> list[Statement]:
        targets, values = [self._value(one) for one in left], self._values(right)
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
            return testify(method, [self._value(one) for one in given])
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
            options = self._values(field(case, "value"))
            if subject:
                options = [binary("==", self._value(subject), option) for option in options]
            on: Term = t.List([spelling(one) for one in case.children_by_field_name("type")])
            if options:
                on = t.flattened(t.Or, options) if len(options) > 1 else options[0]
            if options and self._fails(case):
                lowered += _never(on, _heading(case, next(iter(_statements(case)), None)))
            else:
                cases.append(s.Guarded(s.Guard(case.type, on), [s.Block(self._block(case))]))
        return [*lowered, s.Switch(cases)]

    def _values(self, node: Node | None) -> list[Term]:
        return [self._value(part) for part in parts(node)]

    def _value(self, node: Node | None) -> Term:
        if node is None:
            return NOTHING
        operand = field(node, "operand")
        match node.type:
            case "identifier":
                return t.Name(text(node))
            case "nil":
                return NOTHING
            case "true" | "false":
                return t.Literal("bool", node.type == "true")
            case "int_literal" | "float_literal":
                return compiled.number(text(node))
            case "interpreted_string_literal" | "rune_literal":
                return t.string(compiled.unescaped(text(node)[1:-1]))
            case "raw_string_literal":
                return t.string(text(node)[1:-1].replace("\r", ""))
            case "parenthesized_expression" | "literal_element":
                return self._value(parts(node)[0])
            case "type_conversion_expression":
                return self._value(operand)
            case "type_assertion_expression":
                return t.Syntax([self._value(operand), spelling(field(node, "type"))], "as")
            case "selector_expression":
                return t.Attribute(self._value(operand), text(field(node, "field")))
            case "index_expression":
                return t.Index(self._value(operand), self._value(field(node, "index")))
            case "slice_expression":
                ends = [self._value(field(node, name)) for name in ("operand", "start", "end")]
                return t.Operation(ends, "slice")
            case "unary_expression":
                return compiled.unary(text(field(node, "operator")), self._value(operand))
            case "binary_expression":
                left, right = self._value(field(node, "left")), self._value(field(node, "right"))
                return binary(text(field(node, "operator")), left, right)
            case "variadic_argument":
                return t.Spread(self._value(parts(node)[0]))
            case "call_expression":
                return self._call(node)
            case "composite_literal":
                return self._composite(field(node, "body"), field(node, "type"))
            case "func_literal":
                return self.function(node)
        return spelling(node)

    def _call(self, node: Node) -> Term:
        callee, arguments = self._value(field(node, "function")), self._values(field(node, "arguments"))
        if isinstance(callee, t.Name) and arguments:
            if callee.id in _CONVERSIONS:
                return arguments[0]
            if callee.id == "append":
                return t.Operation([arguments[0], t.List(arguments[1:])], "+")
        if t.dotted(callee)[0] == "ioutil" and isinstance(callee, t.Attribute):
            # Go moved these, and every older project follows sooner or later.
            home = "io" if callee.name in ("ReadAll", "NopCloser") else "os"
            callee = t.Attribute(t.Name(home), callee.name)
        if len(arguments) == 2 and t.dotted(callee) in _EQUALITIES:
            return Comparison("==", *arguments)
        return t.Call(callee, arguments, [])

    def _composite(self, body: Node | None, kind: Node | None) -> Term:
        kind = self._underlying(kind)
        elements = parts(body)
        pairs = [parts(one) for one in elements if one.type == "keyed_element"]
        inner = field(kind, "element") or field(kind, "value")
        declared = _fields(kind)
        if pairs and (inner or any(parts(key)[0].type != "identifier" for key, _ in pairs)):
            keyed = field(kind, "key")
            return t.Dict([t.Pair(self._element(k, keyed), self._element(v, inner)) for k, v in pairs])
        if pairs:
            given = {text(key): value for key, value in pairs}
        elif declared and len(elements) in (0, len(declared)):
            given = dict(zip(declared, elements, strict=False))
        else:
            return t.List([self._element(one, inner) for one in elements])
        values = {name: self._element(value, declared.get(name)) for name, value in given.items()}
        set_fields = [t.Pair(t.string(name), value) for name, value in values.items() if not is_zero(value)]
        return compiled.Struct(list(set_fields), list(declared))

    def _element(self, element: Node, kind: Node | None) -> Term:
        """An element may leave out its type."""
        value = parts(element)[0] if element.type == "literal_element" else element
        return self._composite(value, kind) if value.type == "literal_value" else self._value(value)

    def _underlying(self, kind: Node | None) -> Node | None:
        if kind and kind.type == "pointer_type":
            kind = parts(kind)[0]
        return self._types.get(text(kind), kind) if kind and kind.type == "type_identifier" else kind


def _statements(node: Node | None) -> list[Node]:
    """Older versions of the grammar have no `statement_list`."""
    found = [
        one for part in parts(node) for one in (parts(part) if part.type == "statement_list" else [part])
    ]
    heading = [field(node, "communication")]
    kinds = ("_statement", "_declaration", "block")
    return [one for one in found if one.type.endswith(kinds) and one not in heading]


def _heading(node: Node, body: Node | None) -> Callable[[], str]:
    return lambda: between(node, node.start_byte, body.start_byte if body else node.end_byte).strip()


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
