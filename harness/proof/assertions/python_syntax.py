"""Lowers Python's syntax tree to terms."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable

from harness.proof.assertions import statements as s
from harness.proof.assertions import terms as t
from harness.proof.assertions.statements import CALLBACK, SWALLOWS_ALL, SWALLOWS_ASSERTIONS, Guard
from harness.proof.assertions.terms import FAIL, NOTHING, UNKNOWN, Statement, Term, string

_SYMBOLS = {
    "Eq": "==",
    "NotEq": "!=",
    "Lt": "<",
    "LtE": "<=",
    "Gt": ">",
    "GtE": ">=",
    "Is": "is",
    "IsNot": "is not",
    "In": "in",
    "NotIn": "not in",
    "Add": "+",
    "Sub": "-",
    "Mult": "*",
    "Div": "/",
}
_EXPECTS_ERROR = ("raises", "assertraises", "assert_raises", "warns", "assertwarns", "assert_warns")
_LOOP_ELSE = Guard("loop-else", NOTHING)
# `except*` came with Python 3.11.
_TRY: tuple[type[ast.Try], ...] = (ast.Try, getattr(ast, "TryStar", ast.Try))


class Around(t.Expression):
    """The context of a `with` that expects an error, and the expression that is meant to raise it."""

    def __init__(self, context: Term, action: Term) -> None:
        self.context, self.action = context, action


def block(nodes: list[ast.stmt]) -> list[Statement]:
    return [lowered for node in nodes for lowered in _statement(node)]


def function(node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda) -> t.Function:
    spec = node.args
    positional = spec.posonlyargs + spec.args
    defaults = [None] * (len(positional) - len(spec.defaults)) + spec.defaults
    parameters = [
        t.Parameter(t.Name(name.arg), expression(default) if default else UNKNOWN)
        for name, default in zip(positional + spec.kwonlyargs, defaults + spec.kw_defaults, strict=True)
    ]
    if spec.vararg:
        parameters.insert(len(positional), t.Parameter(t.Spread(t.Name(spec.vararg.arg))))
    if spec.kwarg:
        parameters.append(t.Parameter(t.Name(spec.kwarg.arg)))
    body = node.body
    if isinstance(body, list):
        return t.Function(parameters, lambda: block(body))
    return t.Function(parameters, lambda: [s.Exit(expression(body), _quote(body), "return")])


def _quote(node: ast.AST) -> Callable[[], str]:
    def quote() -> str:
        try:
            return ast.unparse(node).partition("\n")[0].removesuffix(":")
        except ValueError:
            return f"line {getattr(node, 'lineno', 1)}"

    return quote


def _statement(node: ast.stmt) -> list[Statement]:
    quote = _quote(node)
    match node:
        case ast.FunctionDef() | ast.AsyncFunctionDef():
            name = t.Name(node.name)
            defined = s.Bind(function(node), quote, name)
            if node.decorator_list and node.col_offset:
                # A decorator may register a nested function with something that calls it.
                return [defined, s.Do(t.Syntax([name], "decorated"), quote)]
            return [defined]
        case ast.Expr(ast.Await(ast.Name())):
            return [s.MayRaise()]
        case ast.Expr():
            return [s.Do(expression(node.value), quote)]
        case ast.Assert(test=ast.Call(ast.Name("all"), [ast.GeneratorExp() | ast.ListComp() as over])):
            body: list[Statement] = [s.Assert(expression(over.elt), quote)]
            for clause in reversed(over.generators):
                for condition in clause.ifs:
                    body = [s.If(expression(condition), body, [])]
                body = [s.Loop(_target(clause.target), expression(clause.iter), body)]
            return [s.Block(body)]
        case ast.Assert():
            test = expression(node.test)
            return [s.Assert(FAIL if isinstance(test, t.Literal) and not test.value else test, quote)]
        case ast.Assign():
            return [s.Bind(expression(node.value), quote, _target(to)) for to in node.targets]
        case ast.AnnAssign(value=ast.expr() as value):
            return [s.Bind(expression(value), quote, _target(node.target))]
        case ast.AugAssign():
            total = expression(ast.BinOp(node.target, node.op, node.value))
            return [s.Bind(total, quote, _target(node.target), declares=False)]
        case ast.If():
            return [s.If(expression(node.test), block(node.body), block(node.orelse))]
        case ast.For() | ast.AsyncFor():
            loop = s.Loop(_target(node.target), expression(node.iter), block(node.body))
            return [loop, s.Guarded(_LOOP_ELSE, block(node.orelse))]
        case ast.While():
            loop = s.Loop(None, UNKNOWN, block(node.body))
            return [s.If(expression(node.test), [loop], []), s.Guarded(_LOOP_ELSE, block(node.orelse))]
        case ast.With() | ast.AsyncWith():
            return _with(node)
        case ast.Match():
            cases = [(Guard("case", string(ast.dump(case.pattern))), case) for case in node.cases]
            return [s.Do(expression(node.subject), quote), *(s.Guarded(on, block(c.body)) for on, c in cases)]
        case ast.Return():
            return [s.Exit(expression(node.value), quote, "return")]
        case ast.Break() | ast.Continue():
            return [s.Exit(NOTHING, quote, type(node).__name__.lower())]
        case ast.Raise():
            raised = s.Exit(expression(node.exc), quote, "raise")
            return [s.Assert(FAIL, quote), raised] if _last_name(node.exc) == "AssertionError" else [raised]
        case ast.Import() | ast.ImportFrom():
            return [s.Bind(t.Import(tuple(path)), quote, t.Name(name)) for name, path in _imports(node)]
        case ast.ClassDef():
            made = s.Bind(t.Syntax(_expressions(node.bases), "class"), quote, t.Name(node.name))
            if not node.col_offset:
                return [made]
            methods = [m for m in node.body if isinstance(m, ast.FunctionDef | ast.AsyncFunctionDef)]
            return [made, s.Guarded(CALLBACK, [s.Do(t.List([function(m) for m in methods]), quote)])]
        case ast.Delete():
            return [s.Do(t.Syntax(_expressions(node.targets), "delete"), quote)]
    return _try(node) if isinstance(node, _TRY) else []


def _imports(node: ast.Import | ast.ImportFrom) -> list[tuple[str, list[str]]]:
    if isinstance(node, ast.ImportFrom):
        module = (node.module or "").split(".")
        return [(alias.asname or alias.name, [*module, alias.name]) for alias in node.names]
    paths = [(alias.asname, alias.name.split(".")) for alias in node.names]
    return [(alias, path) if alias else (path[0], path[:1]) for alias, path in paths]


def _last_name(node: ast.AST | None) -> str:
    node = node.func if isinstance(node, ast.Call) else node
    return str(getattr(node, "attr", None) or getattr(node, "id", ""))


def _swallowing(caught: list[ast.expr]) -> Guard | None:
    names = {_last_name(name) for one in caught for name in getattr(one, "elts", [one])}
    if names & {"Exception", "BaseException"}:
        return SWALLOWS_ALL
    return SWALLOWS_ASSERTIONS if names & {"AssertionError", "failureException", "Failed"} else None


def _ends_in_failure(body: list[ast.stmt]) -> bool:
    for node in body:
        match node:
            case ast.Raise() | ast.Assert(test=ast.Constant(False | 0)):
                return True
            case ast.Expr(value=ast.Call() as call) if _last_name(call) == "fail":
                return True
    return False


def _try(node: ast.Try) -> list[Statement]:
    guard = None
    for handler in node.handlers:
        catches = _swallowing([handler.type or ast.Name("BaseException")])
        if catches:
            guard = None if _ends_in_failure(handler.body) else catches
            break
    if any(isinstance(last, ast.Return) for last in node.finalbody):
        guard = SWALLOWS_ALL
    lowered: list[Statement] = [s.Attempt(guard, block(node.body))]
    for handler in node.handlers:
        error = [s.Bind(UNKNOWN, str, t.Name(handler.name))] if handler.name else []
        lowered.append(s.Guarded(Guard("handler", expression(handler.type)), [*error, *block(handler.body)]))
    return lowered + block(node.orelse) + block(node.finalbody)


def _with(node: ast.With | ast.AsyncWith) -> list[Statement]:
    body = block(node.body)
    quote = _quote(node)
    for item in reversed(node.items):
        context = item.context_expr
        source, name = expression(context), _last_name(context).lower()
        if isinstance(context, ast.Call) and name.startswith((*_EXPECTS_ERROR, "suppress")):
            if name != "suppress":
                source = Around(source, _action(node.body[-1]))
            guard = None if "warns" in name else _swallowing(context.args)
            body = [s.Attempt(guard if name == "suppress" else guard and SWALLOWS_ASSERTIONS, body)]
        target = _target(item.optional_vars) if item.optional_vars else None
        body = [s.MayRaise(), s.Bind(source, quote, target), *body]
    return body


def _action(node: ast.stmt) -> Term:
    """The expression that is meant to raise."""
    while isinstance(node, ast.With | ast.AsyncWith):
        node = node.body[-1]
    if isinstance(node, ast.Expr | ast.Assign | ast.AnnAssign | ast.Return):
        return expression(node.value)
    return t.Syntax([], type(node).__name__)


def _target(node: ast.expr) -> Term:
    if not isinstance(node, ast.Tuple | ast.List):
        return _target(node.value) if isinstance(node, ast.Starred) else expression(node)
    starred = any(isinstance(part, ast.Starred) for part in node.elts)
    return t.Unpack([None if starred else i for i in range(len(node.elts))], list(map(_target, node.elts)))


def _expressions(nodes: Iterable[ast.AST | None]) -> list[Term]:
    return list(map(expression, nodes))


def _as_literal(node: ast.AST | None) -> Term | None:
    """The literal that a linter would write in its place."""
    match node:
        case ast.Call(ast.Name("dict"), [], named):
            return t.Dict(_keywords(named))
        case ast.Call(ast.Name("list" | "tuple"), [], []):
            return t.List([])
        case ast.Call(ast.Name("list" | "tuple" | "set" as kind), [ast.List(items) | ast.Tuple(items)], []):
            return (t.Set if kind == "set" else t.List)(_expressions(items))
        case ast.Call(ast.Attribute(ast.Constant(str() as form), "format"), values, []):
            return _filled(form.split("{}"), "{}", values)
        case ast.BinOp(ast.Constant(str() as form), ast.Mod(), given):
            return _filled(form.split("%s"), "%", given.elts if isinstance(given, ast.Tuple) else [given])
    return None


def _filled(pieces: list[str], special: str, values: list[ast.expr]) -> Term | None:
    if len(pieces) != len(values) + 1 or not set(special).isdisjoint("".join(pieces)):
        return None
    pairs = zip(_expressions(values), map(string, pieces[1:]), strict=True)
    return t.joined([string(pieces[0]), *(part for pair in pairs for part in pair)])


def expression(node: ast.AST | None) -> Term:
    if isinstance(node, ast.Call | ast.BinOp) and (literal := _as_literal(node)):
        return literal
    match node:
        case ast.Name():
            return t.Name(node.id)
        case None | ast.Constant(None):
            return NOTHING
        case ast.Constant(value):
            return t.Literal("number" if type(value) in (int, float) else type(value).__name__, value)
        case ast.Attribute(ast.Call(ast.Name("super")), name):
            return t.Attribute(t.Name("self"), f"super.{name}")
        case ast.Attribute():
            return t.Attribute(expression(node.value), node.attr)
        case ast.Call():
            return t.Call(expression(node.func), _expressions(node.args), _keywords(node.keywords))
        case ast.Subscript():
            return t.Index(expression(node.value), expression(node.slice))
        case ast.List() | ast.Tuple() | ast.Set():
            return (t.Set if isinstance(node, ast.Set) else t.List)(list(map(expression, node.elts)))
        case ast.Dict():
            return t.Dict(list(map(_pair, node.keys, node.values)))
        case ast.Starred():
            return t.Spread(expression(node.value))
        case ast.Compare():
            sides = _expressions([node.left, *node.comparators])
            links: list[Term] = list(map(t.Comparison, map(_symbol, node.ops), sides, sides[1:]))
            return links[0] if len(links) == 1 else t.And(links)
        case ast.BoolOp():
            return t.flattened(t.And if isinstance(node.op, ast.And) else t.Or, _expressions(node.values))
        case ast.UnaryOp(ast.Not()):
            return t.Not(expression(node.operand))
        case ast.UnaryOp(ast.USub(), ast.Constant(int() | float() as number)):
            return t.Literal("number", -number)
        case ast.UnaryOp():
            return t.Operation([expression(node.operand)], _symbol(node.op))
        case ast.BinOp():
            return t.Operation([expression(node.left), expression(node.right)], _symbol(node.op))
        case ast.Await() | ast.NamedExpr() | ast.FormattedValue(conversion=-1, format_spec=None):
            return expression(node.value)
        case ast.FormattedValue():
            return t.Text(
                [expression(node.value), string(str(node.conversion)), expression(node.format_spec)]
            )
        case ast.IfExp():
            return t.Choice(_expressions([node.test, node.body, node.orelse]))
        case ast.JoinedStr():
            return t.joined(_expressions(node.values))
        case ast.Lambda():
            return function(node)
    fields = [
        one for _, field in ast.iter_fields(node) for one in (field if isinstance(field, list) else [field])
    ]
    parts = _expressions([one for one in fields if one is None or isinstance(one, ast.AST)])
    found = t.Syntax(parts, type(node).__name__)
    clauses = getattr(node, "generators", [])
    names = [n.id for clause in clauses for n in ast.walk(clause.target) if isinstance(n, ast.Name)]
    return t.Local(names, found) if names else found


def _symbol(operator: ast.AST) -> str:
    return _SYMBOLS.get(type(operator).__name__, type(operator).__name__)


def _pair(key: ast.expr | None, value: ast.expr) -> Term:
    return t.Pair(expression(key), expression(value)) if key else t.Spread(expression(value))


def _keywords(named: list[ast.keyword]) -> list[Term]:
    return [_pair(ast.Constant(one.arg) if one.arg else None, one.value) for one in named]
