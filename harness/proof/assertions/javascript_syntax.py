"""Lowers tree-sitter's JavaScript and TypeScript trees to terms."""

from __future__ import annotations

import html
import re
from collections.abc import Callable

from tree_sitter import Node

from harness.proof.assertions import statements as s
from harness.proof.assertions import terms as t
from harness.proof.assertions.statements import SWALLOWS_ALL, UNAWAITED, Guard
from harness.proof.assertions.terms import NOTHING, UNKNOWN, Literal, Statement, Term, dotted, string, text_of
from harness.proof.parsing import between, field, parse_whole, parts, quote, text

_ESCAPE = re.compile(r"\\(?:u\{([0-9a-fA-F]{1,5})\}|u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|(\r\n|.))", re.DOTALL)
_LETTERS = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f", "v": "\v", "0": "\0", "\n": "", "\r\n": ""}
# Prettier also formats the code inside templates with these tags.
_EMBEDDED = re.compile(r"(css|keyframes|createGlobalStyle|styled|graphql|gql|html|markdown|md)\b")

UNDEFINED = Literal("undefined", None)
CONSTANTS = {
    "true": Literal("bool", True),
    "false": Literal("bool", False),
    "null": NOTHING,
    "undefined": UNDEFINED,
}
THROWN = t.Syntax([], "thrown")

_WRAPPERS = {
    *("parenthesized_expression", "await_expression", "as_expression", "satisfies_expression"),
    *("non_null_expression", "template_substitution", "jsx_expression", "computed_property_name"),
    "instantiation_expression",
}
_FUNCTIONS = {"arrow_function", "function_expression", "function", "generator_function", "method_definition"}
_DECLARED = ("function_declaration", "generator_function_declaration")
_NAMES = "identifier this super shorthand_property_identifier shorthand_property_identifier_pattern".split()
_COMPARISONS = {"==", "===", "!=", "!==", "<", "<=", ">", ">="}
_PROMISED = {
    *"resolves rejects then eventually throwsAsync notThrowsAsync poll toPass toBeOK toHaveURL".split(),
    *"toHaveTitle toHaveCount toHaveScreenshot toMatchAriaSnapshot toBeAttached toBeInViewport".split(),
}
_WEB_MATCHERS = {
    *"toBeVisible toBeHidden toBeChecked toBeDisabled toBeEnabled toBeEditable toBeEmpty toBeFocused".split(),
    *"toHaveText toContainText toHaveValue toHaveValues toHaveAttribute toHaveClass toHaveCSS".split(),
}
_FAILS = re.compile(r"\bthrow\b|\b(fail|reject|unreachable)\s*\(|\bdone\s*\(\s*\w")


def parse(path: str, source: bytes) -> Node:
    if path.endswith(("ts", "tsx")):
        return parse_whole(source, "typescript" if path.endswith("ts") else "tsx")
    # Most Flow annotations in a .js file read as TypeScript.
    return parse_whole(source, "javascript", "tsx")


def unescaped(source: str) -> str:
    def character(escape: re.Match[str]) -> str:
        code = escape[1] or escape[2] or escape[3]
        return chr(int(code, 16)) if code else _LETTERS.get(escape[4], escape[4])

    decoded = _ESCAPE.sub(character, source.replace("\r\n", "\n"))
    return decoded.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")


def number(source: str) -> Term:
    digits = source.lower().replace("_", "")
    try:
        if digits.endswith("n"):
            return Literal("bigint", int(digits[:-1], 0))
        value = float(int(digits, 0)) if digits.startswith(("0x", "0o", "0b")) else float(digits)
    except (ValueError, OverflowError):
        return Literal("digits", digits)
    return Literal("number", int(value) if value.is_integer() else value)


def template(node: Node, tag: str = "") -> Term:
    holes = [child for child in node.named_children if child.type == "template_substitution"]
    starts = [node.start_byte + 1, *(hole.end_byte for hole in holes)]
    ends = [*(hole.start_byte for hole in holes), node.end_byte - 1]
    stretches = [unescaped(between(node, start, end)) for start, end in zip(starts, ends, strict=True)]
    if re.search(r"\.(each|for)$", tag):
        columns = [string(name.strip()) for name in stretches[0].split("|")]
        values = [expression(hole) for hole in holes]
        rows = [zip(columns, values[i:], strict=False) for i in range(0, len(values), len(columns))]
        return t.List([t.Dict([t.Pair(*cell) for cell in row]) for row in rows])
    if _EMBEDDED.match(tag):
        stretches = [re.sub(r"""[\s;,'"/0]""", "", stretch).lower() for stretch in stretches]
    pieces: list[Term] = [string(stretches[0])]
    for hole, stretch in zip(holes, stretches[1:], strict=True):
        pieces += [expression(hole), string(stretch)]
    return t.joined(pieces)


def jsx(node: Node) -> Term:
    whole = node.type == "jsx_element"
    opening = node.named_children[0] if whole else node
    head: list[Term] = []
    for part in parts(opening):
        if part.type == "jsx_attribute":
            name, *given = parts(part)
            key = string(text(name))
            if given and given[0].type == "string":
                head.append(t.Pair(key, string(html.unescape(text(given[0])[1:-1]))))
            else:
                head.append(t.Pair(key, expression(given[0])) if given else key)
        elif part.type != "type_arguments":
            head.append(expression(part))
    pieces: list[Term] = []
    start = opening.end_byte
    for child in node.named_children[1:] if whole else []:
        if child.type not in ("jsx_text", "html_character_reference"):
            lines = re.split(r"[ \t]*[\r\n][ \t\r\n]*", between(node, start, child.start_byte))
            pieces.append(string(html.unescape(" ".join(filter(None, lines)))))
            if child.type != "jsx_closing_element" and (child.type != "jsx_expression" or parts(child)):
                pieces.append(expression(child))
            start = child.end_byte
    content = t.joined(pieces)
    children = content.parts if isinstance(content, t.Text) else [content]
    return t.Syntax([t.List(head), *(substituted(" +", " ", child) for child in children)], "jsx")


def substituted(pattern: str, replacement: str, term: Term) -> Term:
    """`re.sub` for a term that is a literal string. Any other term stays as it is."""
    return string(re.sub(pattern, replacement, found)) if (found := t.text_of(term)) else term


class Assignment(t.Expression):
    def __init__(self, target: Term, value: Term) -> None:
        self.target, self.value = target, value


class _Coalesce(t.Group):
    """The operands of `??`."""


def block(nodes: list[Node]) -> list[Statement]:
    hoisted = sorted(nodes, key=lambda node: node.type not in (*_DECLARED, "import_statement"))
    return [lowered for node in hoisted for lowered in _statement(node)]


def _statement(node: Node | None) -> list[Statement]:
    if node is None:
        return []
    what, quoted, inner = node.type, quote(node), parts(node)
    if what == "expression_statement":
        return _effect(inner[0], quoted)
    if what in ("lexical_declaration", "variable_declaration", "using_declaration"):
        values = [(field(one, "name"), field(one, "value")) for one in inner]
        return [s.Bind(expression(v) if v else UNKNOWN, quoted, _target(name)) for name, v in values]
    if what in _DECLARED:
        return [s.Bind(_function(node), quoted, expression(field(node, "name")))]
    if what in ("class_declaration", "abstract_class_declaration"):
        return [s.Bind(_class(node), quoted, t.Name(text(field(node, "name"))))]
    if what == "statement_block":
        return [s.Block(block(inner))]
    if what in ("else_clause", "finally_clause", "labeled_statement", "export_statement", "with_statement"):
        return block(inner[-1:])
    if what == "if_statement":
        branches = [_statement(field(node, name)) for name in ("consequence", "alternative")]
        return [s.If(expression(field(node, "condition")), *branches)]
    if what in ("for_in_statement", "for_statement", "while_statement", "do_statement"):
        return [s.Block(_loop(node))]
    if what == "try_statement":
        return _try(node)
    if what == "switch_statement":
        cases = [(expression(field(case, "value")), case) for case in parts(field(node, "body"))]
        arms = [
            s.Guarded(Guard("case", on), block(case.children_by_field_name("body"))) for on, case in cases
        ]
        return [s.Do(expression(field(node, "value")), quoted), s.Switch(arms)]
    if what == "return_statement":
        return [s.Exit(expression(inner[0] if inner else None), quoted, "return")]
    if what == "throw_statement":
        return [s.Assert(THROWN, quoted), s.Exit(expression(inner[0]), quoted, "raise")]
    if what in ("break_statement", "continue_statement"):
        return [s.Exit(NOTHING, quoted, what.partition("_")[0])]
    return _imports(node) if what == "import_statement" else []


def _effect(node: Node, quoted: Callable[[], str]) -> list[Statement]:
    while node.type == "parenthesized_expression":
        node = parts(node)[0]
    if node.type == "sequence_expression":
        return [lowered for part in parts(node) for lowered in _effect(part, quoted)]
    lowered = expression(node)
    if isinstance(lowered, Assignment):
        return [s.Bind(lowered.value, quoted, lowered.target, declares=False)]
    if node.type == "await_expression" and isinstance(lowered, t.Name):
        return [s.MayRaise()]
    if node.type != "await_expression" and _is_promised(dotted(lowered), node):
        return [s.Guarded(UNAWAITED, [s.Do(lowered, quoted)])]
    return [s.Do(lowered, quoted)]


def _is_promised(names: tuple[str, ...], node: Node) -> bool:
    """Whether a call, if it asserts anything, does so only later."""
    is_promised = (
        not _PROMISED.isdisjoint(names)
        or ("expect" in names[2:] and "end" not in names)
        # jest-dom has matchers of the same names, which check at once.
        or (names[-1] in _WEB_MATCHERS and re.search(r"(?i)page|locator", text(node)))
    )
    return bool(is_promised) and not re.search(r"\bdone\b", text(node))


def _loop(node: Node) -> list[Statement]:
    body = _statement(field(node, "body"))
    if node.type == "for_in_statement":
        return [s.Loop(_target(field(node, "left")), expression(field(node, "right")), body)]
    start = _statement(field(node, "initializer"))
    test = field(node, "condition")
    if test is None or test.type == "empty_statement" or node.type == "do_statement":
        return [*start, s.Loop(None, UNKNOWN, body)]
    condition = expression(parts(test)[0] if test.type == "expression_statement" else test)
    match start, condition:
        case [s.Bind(value=Literal(type="number", value=0))], t.Comparison(
            operator="<", left=counter, right=end
        ):
            if isinstance(end, t.Attribute) and end.name == "length":
                return [s.Loop(counter, end.of, body)]
            return [s.Loop(counter, t.Call(t.Import(("range",)), [end], []), body)]
    return [*start, s.If(condition, [s.Loop(None, UNKNOWN, body)], [])]


def _try(node: Node) -> list[Statement]:
    handler = field(node, "handler")
    final = _statement(field(node, "finalizer"))
    caught = field(handler, "body")
    rethrows = any(
        _FAILS.match(text(one).removeprefix("assert.").removeprefix("expect.")) for one in parts(caught)
    )
    returns = any(
        isinstance(last, s.Exit) for one in final if isinstance(one, s.Block) for last in one.body[-1:]
    )
    swallows = SWALLOWS_ALL if (handler and not rethrows) or returns else None
    lowered: list[Statement] = [s.Attempt(swallows, _statement(field(node, "body")))]
    if handler:
        caught_as = field(handler, "parameter")
        error = s.Bind(UNKNOWN, str, _target(caught_as) if caught_as else None)
        lowered.append(s.Guarded(Guard("handler", NOTHING), [s.Block([error, *_statement(caught)])]))
    return lowered + final


def swallows(handler: Term) -> bool:
    """Whether a function given to a promise's `catch` lets the error go."""
    return isinstance(handler, t.Function) and not any(
        isinstance(step, s.Assert)
        or (isinstance(step, (s.Do, s.Exit)) and dotted(step.value)[-1] in ("fail", "done", "reject"))
        for step in handler.body()
    )


def _module(source: str) -> t.Import:
    return t.Import(tuple(source.removeprefix("node:").split("/")))


def _imports(node: Node) -> list[Statement]:
    module = _module(text(field(node, "source"))[1:-1])
    bound = []
    for clause in (one for child in parts(node) if child.type == "import_clause" for one in parts(child)):
        if clause.type == "named_imports":
            for names in map(parts, parts(clause)):
                bound += [(text(names[-1]), t.Import((*module.path, text(names[0]))))] if names else []
        else:
            bound.append((text((parts(clause) or [clause])[-1]), module))
    return [s.Bind(path, quote(node), t.Name(name)) for name, path in bound]


def _key(node: Node | None) -> Term:
    if node and node.type.endswith(("identifier", "identifier_pattern")):
        return string(text(node))
    key = expression(node)
    return string(str(key.value)) if isinstance(key, Literal) else key


def _taken(pattern: Node, part: Node, position: int) -> int | str | None:
    """The position or the member of a value that one part of a pattern takes."""
    if pattern.type == "array_pattern":
        return None if part.type == "rest_pattern" else position
    return text_of(_key(field(part, "key") or field(part, "left") or part))


def _target(node: Node | None) -> Term:
    if node is None:
        return NOTHING
    if node.type in ("array_pattern", "object_pattern"):
        keys = [_taken(node, part, position) for position, part in enumerate(parts(node))]
        return t.Unpack(keys, list(map(_target, parts(node))))
    if node.type == "pair_pattern":
        return _target(field(node, "value"))
    if node.type in ("assignment_pattern", "object_assignment_pattern", "rest_pattern"):
        return _target(parts(node)[0])
    return expression(node)


def _function(node: Node) -> t.Function:
    single = field(node, "parameter")
    parameters = []
    for parameter in [single] if single else parts(field(node, "parameters")):
        pattern = field(parameter, "pattern") or parameter
        default = field(parameter, "value") or field(parameter, "right")
        if pattern.type != "this":
            target = t.Spread(_target(pattern)) if pattern.type == "rest_pattern" else _target(pattern)
            parameters.append(t.Parameter(target, expression(default) if default else UNKNOWN))
    body = field(node, "body")
    if body is None or body.type == "statement_block":
        return t.Function(parameters, lambda: block(parts(body)))
    return t.Function(parameters, lambda: [s.Exit(expression(body), quote(body), "return")])


def _class(node: Node) -> Term:
    members = parts(field(node, "body"))
    return t.Syntax([_function(member) for member in members if member.type == "method_definition"], "class")


def _member(node: Node) -> Term:
    if node.type == "spread_element":
        return expression(node)
    if node.type == "method_definition":
        return t.Pair(_key(field(node, "name")), _function(node))
    return t.Pair(_key(field(node, "key") or node), expression(field(node, "value") or node))


def _call(node: Node) -> Term:
    named, given = field(node, "function") or field(node, "constructor"), field(node, "arguments")
    if given and given.type == "template_string":
        arguments = [template(given, "".join(text(named).split()))]
    else:
        arguments = [expression(argument) for argument in parts(given)]
    if named and named.type in ("identifier", "import") and text(named) in ("require", "import"):
        if arguments and (source := text_of(arguments[0])) is not None:
            return _module(source)
    return t.Call(expression(named), arguments, [])


def _operation(node: Node) -> Term:
    symbol = text(field(node, "operator"))
    operands = [expression(part) for part in parts(node)]
    if node.type == "assignment_expression":
        return Assignment(_target(parts(node)[0]), operands[-1])
    if node.type in ("augmented_assignment_expression", "update_expression"):
        return Assignment(operands[0], t.Operation(operands, symbol[:-1]))
    match symbol, operands:
        case "&&" | "||" | "??", _:
            return t.flattened({"&&": t.And, "||": t.Or, "??": _Coalesce}[symbol], operands)
        case "!", [operand]:
            return t.Not(operand)
        case "-", [Literal(type="number", value=int() | float() as number)] if number:
            return Literal("number", -number)
        case "+", [_, _] if any(isinstance(one, t.Text) or text_of(one) is not None for one in operands):
            # Linters rewrite it as a template.
            return t.joined(t.parts_of(t.flattened(t.Text, operands)))
        case _, [left, right] if symbol in _COMPARISONS:
            return t.Comparison(symbol, left, right)
    return t.Operation(operands, symbol)


def expression(node: Node | None) -> Term:
    if node is None:
        return NOTHING
    what = node.type
    if what in _NAMES:
        return UNDEFINED if text(node) == "undefined" else t.Name(text(node))
    if what == "member_expression":
        return t.Attribute(expression(field(node, "object")), text(field(node, "property")))
    if what in ("call_expression", "new_expression"):
        return _call(node)
    if what == "string":
        return string(unescaped(text(node)[1:-1]))
    if what == "number":
        return number(text(node))
    if what in CONSTANTS:
        return CONSTANTS[what]
    if what in _FUNCTIONS:
        return _function(node)
    if what == "template_string":
        return template(node)
    if what == "regex":
        flags = "".join(sorted(text(field(node, "flags"))))
        return Literal("regex", f"{text(field(node, 'pattern'))}/{flags}")
    if what in ("jsx_element", "jsx_self_closing_element"):
        return jsx(node)
    if what.endswith(("binary_expression", "unary_expression", "assignment_expression", "update_expression")):
        return _operation(node)
    inner = parts(node)
    if what in _WRAPPERS or what == "type_assertion":
        return expression(inner[-1 if what == "type_assertion" else 0] if inner else None)
    if what == "subscript_expression":
        of, key = expression(field(node, "object")), expression(field(node, "index"))
        return t.Index(of, key) if (name := text_of(key)) is None else t.Attribute(of, name)
    if what == "object":
        return t.Dict(list(map(_member, inner)))
    if what == "class":
        return _class(node)
    if what == "spread_element":
        return t.Spread(expression(inner[0]))
    lowered = list(map(expression, inner))
    if what == "array":
        return t.List(lowered)
    return t.Choice(lowered) if what == "ternary_expression" else t.Syntax(lowered, what)
