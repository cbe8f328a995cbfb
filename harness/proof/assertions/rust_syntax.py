"""Lowers Rust to terms and statements. A branch that panics becomes an assertion that it is not taken."""

from __future__ import annotations

import re

from tree_sitter import Node

from harness.proof.assertions import compiled
from harness.proof.assertions import rust_forms as forms
from harness.proof.assertions import statements as s
from harness.proof.assertions import terms as t
from harness.proof.assertions.compiled import binary, opposite, spelling, unknown
from harness.proof.assertions.rust_forms import SHAPES, Failure, Success, bound_names, matches, shape_of
from harness.proof.assertions.terms import FAIL, NOTHING, UNKNOWN, Literal, Statement, Term, string
from harness.proof.parsing import field, parts, quote, text

_PANICS = ("panic", "unreachable")
_COMPARES = {"assert_eq": "==", "assert_ne": "!="}
_FLOW = {
    *("if_expression", "match_expression", "for_expression", "while_expression", "loop_expression", "block"),
    *("unsafe_block", "return_expression", "break_expression", "continue_expression"),
    *("assignment_expression", "compound_assignment_expr"),
}
# These change how a value is held, and not what it is.
_SAME_VALUE = {
    *("to_string", "to_owned", "into", "clone", "cloned", "copied", "to_vec", "as_str", "as_ref", "as_slice"),
    *("as_deref", "iter", "into_iter", "iter_mut", "unwrap", "expect"),
}
_HOLDERS = {("String", "from"), ("Vec", "from"), ("Box", "new")}
_SUFFIX = re.compile(r"[iu](8|16|32|64|128|size)$|f(32|64)$")


def function(node: Node) -> t.Function:
    declared = [one for one in parts(field(node, "parameters")) if one.type != "attribute_item"]
    parameters = [t.Parameter(_target(field(one, "pattern") or one)) for one in declared]
    return t.Function(parameters, lambda: _body(field(node, "body"), is_result=True))


def declaration(node: Node) -> list[Statement]:
    """An item, which is in scope in the whole of its block."""
    name = text(field(node, "name"))
    match node.type:
        case "function_item":
            return [s.Bind(function(node), str, t.Name(name))]
        case "const_item" | "static_item":
            return [s.Bind(expression(field(node, "value")), str, t.Name(name))]
        case "macro_definition":
            closure = forms.as_closure(node)
            return [s.Bind(function(closure), str, t.Name(f"{name}!"))] if closure else []
        case "use_declaration":
            return _imports(field(node, "argument"), ())
    return []


def _imports(node: Node | None, prefix: tuple[str, ...]) -> list[Statement]:
    if node is None or node.type == "use_wildcard":
        return []
    if node.type == "use_list":
        return [one for part in parts(node) for one in _imports(part, prefix)]
    if node.type == "scoped_use_list":
        return _imports(field(node, "list"), (*prefix, *_path(field(node, "path"))))
    path = (*prefix, *_path(field(node, "path") if node.type == "use_as_clause" else node))
    if not path or path[0] in ("super", "crate") and len(path) == 2 and not field(node, "alias"):
        # The name may be a helper of the module around this one.
        return []
    return [s.Bind(t.Import(path), str, t.Name(text(field(node, "alias")) or path[-1]))]


def _path(node: Node | None) -> tuple[str, ...]:
    if node and node.type in ("scoped_identifier", "scoped_type_identifier"):
        return (*_path(field(node, "path")), text(field(node, "name")))
    if node and node.type.startswith("generic_"):
        return _path(parts(node)[0])
    return (text(node),) if node and node.type != "self" else ()


def _body(node: Node | None, is_result: bool = False) -> list[Statement]:
    """If `is_result`, the block's last expression is what its function returns."""
    if node is None or node.type != "block":
        return _step(node, is_result) if node else []
    nodes = [one for one in parts(node) if one.type not in ("attribute_item", "empty_statement", "label")]
    items = [one for one in nodes if one.type.endswith(("_item", "_definition", "use_declaration"))]
    lowered = [one for item in items for one in (s.MayRaise(), *declaration(item))]
    for one in nodes:
        if one.type == "let_declaration":
            lowered += _let(one)
        elif one not in items:
            is_last = one == nodes[-1] and not text(one).endswith(";")
            lowered += _step(
                parts(one)[0] if one.type == "expression_statement" else one, is_result and is_last
            )
    return lowered


def _scoped(node: Node | None, is_result: bool, *first: Statement) -> list[Statement]:
    if node and node.type == "else_clause":
        node = parts(node)[0]
    return [s.Block([*first, *_body(node, is_result)])]


def _let(node: Node) -> list[Statement]:
    pattern, value = field(node, "pattern"), field(node, "value")
    if value is None:
        return [s.MayRaise(), *unknown(bound_names(pattern))]
    if otherwise := field(node, "alternative"):
        subject = expression(value)
        if _panics(otherwise):
            return _must_match(subject, pattern, node)
        missed = s.If(opposite(matches(subject, shape_of(pattern))), _scoped(otherwise, False), [])
        return [missed, *_bindings(subject, pattern)]
    if text(pattern).startswith("_") and _is_unwrapped(value):
        return _step(value, False)
    bound = s.Bind(expression(value), quote(node), _target(pattern))
    # A type on anything but a literal may be the very thing that is tested.
    return [s.MayRaise(), bound] if field(node, "type") and "literal" not in value.type else [bound]


def _target(pattern: Node | None) -> Term:
    if pattern and pattern.type in ("reference_pattern", "mut_pattern", "ref_pattern"):
        return _target(parts(pattern)[-1])
    if pattern and pattern.type in ("tuple_pattern", "slice_pattern") and ".." not in text(pattern):
        inner = [one for one in pattern.children if one.type == "_" or one in parts(pattern)]
        return t.Unpack(list(range(len(inner))), [_target(one) for one in inner])
    if pattern is None or not pattern.children:
        return t.Name(text(pattern))
    names = bound_names(pattern)
    return t.Unpack([None] * len(names), [t.Name(name) for name in names])


def _step(node: Node, is_result: bool) -> list[Statement]:
    inner, body = next(iter(parts(node)), None), field(node, "body")
    match node.type:
        case "macro_invocation" if (asserted := _assertion(node)) is not None:
            return asserted
        case "if_expression":
            return _if(node, is_result)
        case "match_expression":
            return _match(node, is_result)
        case "for_expression":
            table = expression(field(node, "value"))
            return [s.Block([s.Loop(_target(field(node, "pattern")), table, _body(body))])]
        case "while_expression":
            condition, bound = _condition(field(node, "condition"))
            return [s.If(condition, [s.Loop(None, UNKNOWN, _scoped(body, False, *bound))], [])]
        case "loop_expression":
            return [s.Loop(None, UNKNOWN, _scoped(body, False))]
        case "block" | "unsafe_block":
            return _scoped(node if node.type == "block" else inner, is_result)
        case "return_expression":
            return [s.Exit(expression(inner), quote(node), "return")]
        case "break_expression" | "continue_expression":
            return [s.Exit(NOTHING, quote(node), node.type.removesuffix("_expression"))]
        case "assignment_expression" | "compound_assignment_expr":
            target, value = expression(field(node, "left")), expression(field(node, "right"))
            if operator := text(field(node, "operator"))[:-1]:
                value = binary(operator, target, value)
            return [s.Bind(value, quote(node), target, declares=False)]
    value = expression(node)
    if is_result:
        return [s.Exit(value, quote(node), "return")]
    if isinstance(value, Failure):
        return [s.Assert(matches(value.of, SHAPES["is_err"]), quote(node))]
    return [s.Do(Success(value) if _is_unwrapped(node) else value, quote(node))]


def _is_unwrapped(node: Node) -> bool:
    method = text(field(field(node, "function"), "field"))
    return node.type == "try_expression" or method in ("unwrap", "expect")


def _assertion(node: Node) -> list[Statement] | None:
    name = forms.name_of(node).removeprefix("debug_").removeprefix("prop_")
    if name in _PANICS:
        return [s.Assert(FAIL, quote(node)), s.Exit(NOTHING, quote(node), "raise")]
    if name == "assert_matches":
        return [s.Assert(_matches_macro(node), quote(node))]
    if name != "assert" and name not in _COMPARES:
        return None
    match [expression(one) for one in parts(forms.contents(node))[: 1 if name == "assert" else 2]]:
        case [Literal(value=False)]:
            claim: Term = FAIL
        case [claim]:
            pass
        case [Literal(type="bool") as wanted, subject] | [subject, wanted]:
            claim = binary(_COMPARES[name], subject, wanted)
        case _:
            claim = t.Expectation(name, spelling(parts(node)[-1]), [], [])
    return [s.Assert(claim, quote(node))]


def _panics(node: Node | None) -> bool:
    """Whether a branch does nothing but fail, after printing at most."""
    if node and node.type in ("block", "else_clause", "expression_statement"):
        *before, last = parts(node) or [node]
        return last != node and _panics(last) and not any("return" in text(one) for one in before)
    if not node or node.type != "macro_invocation":
        return False
    name = forms.name_of(node)
    return name in _PANICS or (
        name == "assert" and text(parts(node)[-1])[1:].startswith(("false,", "false)"))
    )


def _condition(node: Node | None) -> tuple[Term, list[Statement]]:
    """A condition, and the variables that it binds."""
    if node and node.type == "let_condition":
        subject, pattern = expression(field(node, "value")), field(node, "pattern")
        return matches(subject, shape_of(pattern)), _bindings(subject, pattern)
    if node and node.type == "let_chain":
        links = [_condition(one) for one in parts(node)]
        return t.And([condition for condition, _ in links]), [one for _, bound in links for one in bound]
    return expression(node), []


def _bindings(subject: Term, pattern: Node | None) -> list[Statement]:
    names = bound_names(pattern)
    if names and shape_of(pattern) == SHAPES["is_err"]:
        return [s.Bind(Failure(subject), str, t.Name(names[0]))]
    return unknown(names)


def _must_match(subject: Term, pattern: Node | None, node: Node) -> list[Statement]:
    shape, names = shape_of(pattern), bound_names(pattern)
    if shape in forms.UNWRAPPED:
        # It is `unwrap`, written out.
        return [s.Bind(subject, str, t.Name(names[0])) if names else s.Do(Success(subject), quote(node))]
    return [s.Assert(matches(subject, shape), quote(node)), *_bindings(subject, pattern)]


def _if(node: Node, is_result: bool) -> list[Statement]:
    test, then, otherwise = (field(node, name) for name in ("condition", "consequence", "alternative"))
    condition, bound = _condition(test)
    if _panics(then):
        return [s.Assert(opposite(condition), quote(node)), *_scoped(otherwise, is_result)]
    if not _panics(otherwise):
        return [s.If(condition, _scoped(then, is_result, *bound), _scoped(otherwise, is_result))]
    if test and test.type == "let_condition":
        subject = expression(field(test, "value"))
        return _scoped(then, is_result, *_must_match(subject, field(test, "pattern"), node))
    return _scoped(then, is_result, s.Assert(condition, quote(node)), *bound)


def _match(node: Node, is_result: bool) -> list[Statement]:
    subject, arms = expression(field(node, "value")), forms.arms_of(node)
    passing = [arm for arm in arms if not _panics(field(arm, "value"))]
    if len(passing) == 1 < len(arms) and shape_of(pattern := field(passing[0], "pattern")) != "_":
        required = _must_match(subject, pattern, node)
        if guard := forms.guard_of(passing[0]):
            required.append(s.Assert(expression(guard), quote(node)))
        return _scoped(field(passing[0], "value"), is_result, *required)
    lowered: list[Statement] = [s.Do(subject, quote(node))]
    if len(passing) < len(arms):
        allowed = " | ".join(sorted(shape_of(field(arm, "pattern")) for arm in passing))
        refused = [shape_of(field(arm, "pattern")) for arm in arms if arm not in passing]
        claims = [opposite(matches(subject, shape)) for shape in refused if shape != "_"]
        claims += [matches(subject, allowed)] if "_" in refused else []
        lowered = [s.Assert(claim, quote(node)) for claim in claims]
    for arm in passing:
        pattern = field(arm, "pattern")
        body = _body(field(arm, "value"), is_result)
        body = [s.If(expression(guard), body, [])] if (guard := forms.guard_of(arm)) else body
        case = s.Guard("case", string(shape_of(pattern)))
        lowered.append(s.Guarded(case, [s.Block([*_bindings(subject, pattern), *body])]))
    return lowered


def _matches_macro(node: Node) -> Term:
    match = forms.as_match(node)
    if match is None:
        return spelling(node)
    arm = forms.arms_of(match)[0]
    pattern = field(arm, "pattern")
    claim = matches(expression(field(match, "value")), shape_of(pattern))
    guard = forms.guard_of(arm)
    return t.And([claim, t.Local(bound_names(pattern), expression(guard))]) if guard else claim


def expression(node: Node | None) -> Term:
    if node is None:
        return NOTHING
    inside = parts(node)
    match node.type:
        case "identifier" | "self" | "scoped_identifier" | "generic_function":
            return _named(node)
        case "boolean_literal":
            return Literal("bool", text(node) == "true")
        case "integer_literal" | "float_literal":
            digits = text(node).partition("u")[0] if "x" in text(node) else _SUFFIX.sub("", text(node))
            return compiled.number(digits)
        case "string_literal" | "char_literal":
            return string(compiled.unescaped(text(node).lstrip("bc")[1:-1]))
        case "raw_string_literal":
            return string(text(node).lstrip("bcr").strip("#")[1:-1])
        case "parenthesized_expression" | "try_expression" | "await_expression" | "type_cast_expression":
            return expression(inside[0])
        case "reference_expression":
            return expression(field(node, "value"))
        case "unary_expression":
            return compiled.unary(text(node)[0], expression(inside[0]))
        case "binary_expression":
            return binary(text(field(node, "operator")), expression(inside[0]), expression(inside[-1]))
        case "field_expression":
            return t.Attribute(expression(inside[0]), text(field(node, "field")))
        case "index_expression":
            is_whole = text(inside[1]) == ".."
            return expression(inside[0]) if is_whole else t.Index(*map(expression, inside[:2]))
        case "array_expression" | "tuple_expression" | "unit_expression":
            items = [expression(one) for one in inside if one.type != "attribute_item"]
            return t.Operation(items, "repeat") if field(node, "length") else t.List(items)
        case "range_expression" if len(inside) == 2 and any(one.type == ".." for one in node.children):
            return compiled.counting(*map(expression, inside))
        case "range_expression":
            return t.Operation([expression(one) for one in node.children], "range")
        case "struct_expression":
            return compiled.Struct([_member(one) for one in parts(field(node, "body"))], [])
        case "call_expression":
            return _call(node)
        case "closure_expression":
            return function(node)
        case "async_block":
            return t.Call(t.Function([], lambda: _body(inside[-1], is_result=True)), [], [])
        case "macro_invocation" if _assertion(node) is None:
            return _macro(node)
    if node.type in _FLOW or node.type == "macro_invocation":
        return t.Call(t.Function([], lambda: _step(node, is_result=True)), [], [])
    return spelling(node)


def _named(node: Node) -> Term:
    if node.type == "generic_function":
        return expression(field(node, "function"))
    first, *rest = [name for name in _path(node) if name not in ("super", "crate")] or [text(node)]
    last = [first, *rest][-1]
    if last[0].isupper() and not last.isupper():
        return forms.variant(last)
    return t.chained(t.Name(first), rest)


def _member(node: Node) -> Term:
    if node.type == "field_initializer":
        return t.Pair(string(text(field(node, "field"))), expression(field(node, "value")))
    if node.type == "shorthand_field_initializer":
        return t.Pair(string(text(node)), t.Name(text(node)))
    return t.Spread(expression(parts(node)[0])) if node.type == "base_field_initializer" else spelling(node)


def _call(node: Node) -> Term:
    callee = expression(field(node, "function"))
    arguments = [expression(one) for one in parts(field(node, "arguments"))]
    if isinstance(callee, Literal):
        return t.List([callee, *arguments])
    if t.dotted(callee) in _HOLDERS and len(arguments) == 1:
        return arguments[0]
    if isinstance(callee, t.Attribute) and text(field(field(node, "function"), "field")):
        if callee.name in _SAME_VALUE and len(arguments) == (callee.name == "expect"):
            return callee.of
        if callee.name in SHAPES:
            return matches(callee.of, SHAPES[callee.name])
        if callee.name in ("unwrap_err", "expect_err", "err"):
            return Failure(callee.of)
        if callee.name == "is_empty":
            return binary("==", t.Call(t.Attribute(callee.of, "len"), [], []), Literal("number", 0))
        if callee.name == "enumerate":
            return t.Call(t.Name("enumerate"), [callee.of], [])
    return t.Call(callee, arguments, [])


def _macro(node: Node) -> Term:
    name = forms.name_of(node)
    if name == "matches":
        return _matches_macro(node)
    contents = forms.contents(node)
    if contents and name == "vec":
        return expression(contents)
    arguments = list(map(_argument, parts(contents) if contents else parts(node)[-1:]))
    if name == "format" and arguments and (template := t.text_of(arguments[0])) is not None:
        return _formatted(template, arguments[1:])
    if name == "try" and len(arguments) == 1:
        return arguments[0]
    return t.Call(t.Name(f"{name}!"), arguments, [])


def _argument(node: Node) -> Term:
    """A macro may take `name = value`."""
    if node.type == "assignment_expression":
        return t.Pair(string(text(field(node, "left"))), expression(field(node, "right")))
    return expression(node)


def _formatted(template: str, arguments: list[Term]) -> Term:
    """The same whether a value is named inside the braces or after the string."""
    pieces: list[Term] = []
    for at, piece in enumerate(re.split(r"(?<!\{)\{([A-Za-z_]\w*|)(:[^{}]*|)\}", template)):
        if at % 3 != 1:
            pieces.append(string(piece))
        else:
            pieces.append(t.Name(piece) if piece else arguments.pop(0) if arguments else UNKNOWN)
    found = t.joined([*pieces, *arguments])
    # As `to_string` reads.
    return found.parts[0] if isinstance(found, t.Text) and len(found.parts) == 1 else found
