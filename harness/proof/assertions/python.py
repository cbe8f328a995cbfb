"""Finds a pytest or unittest test by its run-time name, recognises the calls that assert, and traces it."""

from __future__ import annotations

import ast
import warnings
from functools import cache, lru_cache

from harness.proof.assertions import terms as t
from harness.proof.assertions.python_syntax import Around, block, expression, function
from harness.proof.assertions.statements import Each, Trace, tables_among
from harness.proof.assertions.tables import cells, entry, is_printable
from harness.proof.assertions.terms import NOTHING, UNKNOWN, Comparison, Expectation, Term, dotted, unwrap
from harness.proof.assertions.tracing import Tracer

_Definition = ast.FunctionDef | ast.AsyncFunctionDef
_SET_UP = ("setUpClass", "setup_class", "setUp", "asyncSetUp", "setup_method", "setup")
_LOGGERS = ("logging", "logger", "log", "LOGGER", "LOG")
_CAUGHT = t.Syntax([], "caught")
_DEEPEST_CLASS = 4
_MOST_DASHES = 40

_COMPARISONS = {
    **dict.fromkeys(("Equal", "Equals", "ListEqual", "DictEqual", "SetEqual", "TupleEqual"), "=="),
    "MultiLineEqual": "==",
    "NotEqual": "!=",
    "NotEquals": "!=",
    "Is": "is",
    "IsNot": "is not",
    "In": "in",
    "NotIn": "not in",
    "Less": "<",
    "LessEqual": "<=",
    "Greater": ">",
    "GreaterEqual": ">=",
}
# How many arguments come before unittest's message.
_ARITY = {
    **dict.fromkeys(("AlmostEqual", "NotAlmostEqual"), 3),
    **dict.fromkeys(("CountEqual", "SequenceEqual", "NotRegex", "StartsWith", "EndsWith"), 2),
}
_PYTEST = {"raises", "warns", "deprecated_call", "RaisesGroup"}
_OUTCOMES = ("fnmatch_lines", "re_match_lines", "no_fnmatch_line", "no_re_match_line")
_MESSAGES = {"msg", "err_msg", "verbose", "msg_prefix"}
_ISINSTANCE = t.Ref(("isinstance",), ("isinstance",))
_APPROX = t.Ref(("pytest", "approx"), ("pytest", "approx"))
_SEARCH = t.Ref(("re", "search"), ("re", "search"))


class _Parametrized(Each):
    """The table of a `parametrize` mark, whose rows pytest runs as tests of their own."""

    def __init__(self, columns: list[str], table: Term, ids: Term) -> None:
        super().__init__(columns, table)
        self.ids = ids
        self.labelled: dict[str, list[int]] = {}  # the positions of the rows that have each id


class _Class:
    """A test class, with what it inherits from the classes of its file."""

    def __init__(self, ancestry: list[ast.ClassDef]) -> None:
        self.marks = [mark for base in reversed(ancestry) for mark in base.decorator_list]
        self.members: dict[str, ast.stmt] = {}
        for base in reversed(ancestry):
            for key, node in _definitions(base.body).items():
                if key in self.members:
                    self.members[f"super.{key}"] = self.members[key]
                self.members[key] = node
        used = {node.attr for base in ancestry for node in ast.walk(base) if isinstance(node, ast.Attribute)}
        # To give each test all the others would take time by the square of their number.
        self.shared = {
            key: node
            for key, node in self.members.items()
            if (name := key.removeprefix("super.")) in used or not name.startswith("test")
        }


class PythonFile(Tracer):
    def __init__(self, path: str, source: bytes) -> None:
        super().__init__()
        module = _parse(source)
        self._top = _definitions(module.body)
        self._traces = cache(self._trace)
        # A class's methods are lowered once, and not again for each of its tests.
        self._function = cache(function)
        self._class = cache(lambda node: _Class(self._ancestry(node, [])))
        self._module = self.scope
        self.run(block(module.body))

    def claims(self, call: t.Call) -> list[Term]:
        return _claims(call)

    def is_quiet(self, callee: Term) -> bool:
        names = dotted(callee)
        return names in (("print",), ("time", "sleep"), ("asyncio", "sleep"), ("pprint", "pprint")) or (
            names[0] in _LOGGERS and names[-1] in ("debug", "info", "warning")
        )

    def value(self, source: Term) -> Term:
        if not isinstance(source, Around):
            return super().value(source)
        # `with pytest.raises(E): f()` says something of `f()`, so that becomes its subject.
        checks, first = self.trace.checks, len(self.trace.checks)
        action = self.value(source.action)
        del checks[first:]
        context = self.value(source.context)
        if isinstance(context, t.Claimed) and checks and isinstance(claim := checks[-1].claim, t.Expectation):
            checks[-1].claim = t.Expectation(claim.matcher, action, claim.arguments, claim.options)
        return _CAUGHT

    def member(self, of: Term, name: str) -> Term:
        # What unittest calls the `exception` that was caught, pytest calls its `value`.
        return super().member(of, "value" if name == "exception" and unwrap(of) is _CAUGHT else name)

    def names(self) -> list[str]:
        return list(self._collected())

    def _collected(self) -> dict[str, _Definition]:
        """The tests that the default settings would collect."""
        found = {}
        pending = [("", self._top)]
        for prefix, members in pending:
            for name, node in members.items():
                if isinstance(node, ast.ClassDef) and prefix.count("::") < _DEEPEST_CLASS:
                    pending.append((f"{prefix}{name}::", self._class(node).members))
                elif isinstance(node, _Definition) and name.startswith("test"):
                    found[prefix + name] = node
        return found

    def declared(self) -> list[str]:
        """Without fixtures, and without the methods of helpers and of classes that others build on."""
        lines = [self._ancestry(node, []) for node in self._top.values() if isinstance(node, ast.ClassDef)]
        bases = {base for line in lines for base in line[1:]}
        holders = {"", *(line[0].name for line in lines if line[0] not in bases and _holds_tests(line))}
        tests = self._collected().items()
        return [name for name, node in tests if name.rpartition("::")[0] in holders and not _is_fixture(node)]

    def traces(self, name: str) -> list[Trace]:
        return self._traces(*name.partition("[")[0].split("::"))

    def _trace(self, *path: str) -> list[Trace]:
        members, shared, marks = self._top, self._top, []
        for name in path[:-1]:
            owner = members.get(name)
            if not isinstance(owner, ast.ClassDef):
                return []
            holder = self._class(owner)
            members, shared = holder.members, holder.shared
            marks += holder.marks
        test = members.get(path[-1])
        if not isinstance(test, _Definition):
            return []
        trace = self.begin()
        trace.select = _select
        self.scope = t.Scope(self._module, trace)
        instance = self._instance(shared) if len(path) > 1 else None
        marked = [self.value(expression(mark)) for mark in marks + test.decorator_list]
        for scope in (self._module, self.scope):
            found = unwrap(scope.names.get("pytestmark", UNKNOWN))
            marked += found.parts if isinstance(found, t.List) else [found]
        tables = [table for table in map(_table, marked) if table]
        given = {column for table in tables for column in table.columns}
        fixtures = {
            parameter.arg: self._fixture(parameter.arg, members, tables)
            for parameter in test.args.args + test.args.kwonlyargs
            if parameter.arg not in given
        }
        trace.checks.clear()
        trace.can_fail = False
        self.guards = tuple(tables_among(tables))
        self.enter(self._method(test, instance), [], fixtures)
        trace.can_fail &= bool(trace.checks) or not _forgets_to_assert(test)
        return [trace]

    def _ancestry(self, node: ast.ClassDef, seen: list[ast.ClassDef]) -> list[ast.ClassDef]:
        """The class and its bases in this file, nearest first."""
        if node in seen:
            return []
        line = [node]
        for base in node.bases:
            base = base.value if isinstance(base, ast.Subscript) else base
            parent = self._top.get(base.id) if isinstance(base, ast.Name) else None
            if isinstance(parent, ast.ClassDef):
                further = self._ancestry(parent, [*seen, node])
                line = [known for known in line if known not in further] + further
        return line

    def _method(self, node: _Definition, instance: t.Var | None) -> t.Closure:
        is_static = any(isinstance(one, ast.Name) and one.id == "staticmethod" for one in node.decorator_list)
        return t.Closure(self._function(node), self._module, None if is_static else instance)

    def _instance(self, members: dict[str, ast.stmt]) -> t.Var:
        """`self`, with its class's attributes and what set-up assigns to it."""
        instance = t.Var("self")
        instance.members = self.scope
        for name, node in members.items():
            if isinstance(node, _Definition):
                self.scope.names[name] = t.Var(node.name, closure=self._method(node, instance))
            elif not isinstance(node, ast.ClassDef):
                self.run(block([node]))
        for name in _SET_UP:
            if method := t.closure_of(self.scope.names.get(name, UNKNOWN)):
                self.enter(method, [], {})
        # Fixtures and other tests may change these, so they are no constants of this test.
        self.scope.owner = self.top_level
        for member in self.scope.names.values():
            if isinstance(member, t.Var):
                member.owner = None
        return instance

    def _fixture(self, name: str, members: dict[str, ast.stmt], tables: list[Each]) -> Term:
        """What a fixture of this file gives. Its `params` join the test's tables."""
        node = members.get(name) or self._top.get(name)
        if not isinstance(node, _Definition):
            return UNKNOWN
        for mark in map(expression, node.decorator_list):
            if isinstance(mark, t.Call) and (params := _keyword(self.value(mark), "params")):
                tables.append(Each([name], params))
        frame = self.enter(self._method(node, None), [], {})
        yields = [term for term in frame.worked if isinstance(term, t.Syntax) and term.kind == "Yield"]
        given = frame.returned + [part for term in yields for part in term.parts]
        return t.Var(name, t.Returns(given)) if given else UNKNOWN


# A commit that adds a test has the same source read twice: for what changed, and for empty tests.
@lru_cache(maxsize=2)
def _parse(source: bytes) -> ast.Module:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return ast.parse(source)


def _forgets_to_assert(test: _Definition) -> bool:
    """It ends by returning or dropping a comparison, which passes whether that is true or false."""
    last = test.body[-1]
    verdict = isinstance(last, ast.Return | ast.Expr) and isinstance(last.value, ast.Compare)
    return verdict and not any(isinstance(node, ast.Raise) for node in ast.walk(test))


def _definitions(body: list[ast.stmt]) -> dict[str, ast.stmt]:
    """By name. As in Python, the last one wins."""
    found: dict[str, ast.stmt] = {}
    for node in body:
        match node:
            case ast.If() | ast.Try() | ast.With():
                found |= _definitions(getattr(node, "orelse", []) + node.body)
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                found[node.name] = node
            case ast.Assign(targets=[ast.Name(name), *_]) | ast.AnnAssign(ast.Name(name), _, ast.expr()):
                found[name] = node
    return found


def _keyword(call: Term, name: str) -> Term | None:
    return entry(call, t.string(name)) if isinstance(call, t.Call) else None


def _table(mark: Term) -> Each | None:
    """The guard for a `parametrize` mark."""
    mark = unwrap(mark)
    if not isinstance(mark, t.Call) or dotted(mark)[-1] != "parametrize":
        return None
    given = dict(zip(("argnames", "argvalues"), mark.arguments, strict=False))
    names = unwrap(_keyword(mark, "argnames") or given.get("argnames", UNKNOWN))
    table = _keyword(mark, "argvalues") or given.get("argvalues")
    parts = names.parts if isinstance(names, t.List) else [names]
    spelled = ",".join(t.text_of(unwrap(part)) or "" for part in parts)
    columns = [column.strip() for column in spelled.split(",") if column.strip()]
    return _Parametrized(columns, table, _keyword(mark, "ids") or UNKNOWN) if table else None


def _is_fixture(node: _Definition) -> bool:
    return any(ast.unparse(mark).partition("(")[0].endswith("fixture") for mark in node.decorator_list)


def _holds_tests(ancestry: list[ast.ClassDef]) -> bool:
    bases = (ast.unparse(base) for node in ancestry for base in node.bases)
    return ancestry[0].name.startswith("Test") or any(base.endswith("TestCase") for base in bases)


def _select(name: str, table: Each) -> list[Term]:
    """The row that `test[ID]` runs, as its other rows may belong to other features. All, if unclear."""
    if not isinstance(table, _Parametrized) or not name.endswith("]"):
        return table.rows
    if not table.labelled:
        for position, row in enumerate(table.rows):
            table.labelled.setdefault(_label(table, row, position), []).append(position)
    case = name.partition("[")[2][:-1]
    positions = table.labelled.get(case)
    if not positions and len(pieces := case.split("-")) <= _MOST_DASHES:
        # The id joins a label from each of the test's tables.
        runs = {"-".join(pieces[start:end]) for end in range(len(pieces) + 1) for start in range(end)}
        positions = sorted(position for run in runs for position in table.labelled.get(run, ()))
    return [table.rows[position] for position in positions] if positions else table.rows


def _label(table: _Parametrized, row: Term, position: int) -> str:
    """The id that pytest gives a row."""
    own, ids = _keyword(unwrap(row), "id"), unwrap(table.ids)
    values = cells(row, len(table.columns))
    if isinstance(own, t.Expression):
        values = [own]
    elif not own and isinstance(ids, t.List) and position < len(ids.parts):
        values = [ids.parts[position]]
    parts = []
    for column, cell in zip(table.columns or [""], map(unwrap, values), strict=False):
        if isinstance(cell, t.Literal) and is_printable(cell):
            parts.append(str(cell.value).encode("unicode_escape").decode())
        else:
            parts.append(f"{column}{position}")
    return "-".join(parts)


def _claims(call: t.Call) -> list[Term]:
    callee, arguments, keywords = call.callee, call.arguments, call.keywords
    receiver = callee.of if isinstance(callee, t.Attribute) else None
    names = dotted(callee)
    name = names[-1]
    if name == "fail" and names[0] in ("pytest", "self", "cls") and len(names) == 2:
        return [t.FAIL]
    if name in _PYTEST and (names[0] in ("pytest", "_pytest") or len(names) == 1):
        return [_raising(name, arguments, keywords)]
    if name.startswith(("to_", "not_to_")):
        if isinstance(receiver, t.Call) and dotted(receiver)[-1] == "expect":
            return [Expectation(name, receiver, arguments, keywords)]
        return []
    if not name.lstrip("_").startswith("assert") and name not in _OUTCOMES and "assert_that" not in names:
        return []
    if name.startswith(("assertion", "asserted")) or name == "assert_that" and len(arguments) == 1:
        return []
    if name.startswith(("assert_called", "assert_awaited", "assert_any", "assert_has", "assert_not_")):
        if isinstance(callee, t.Ref) and len(names) > 1 and "testing" not in names:
            receiver = t.Ref(callee.written[:-1], callee.path[:-1])
        if receiver:
            return [Expectation(name, receiver, arguments, keywords)]
    options = [one for one in keywords if not (isinstance(one, t.Pair) and t.text_of(one.key) in _MESSAGES)]
    if name == "assertAlmostEqual" and len(arguments) == 2 and not options:
        return [Comparison("==", arguments[0], t.Call(_APPROX, arguments[1:], []))]
    if name == "assertRegex" and len(arguments) >= 2:
        return [t.Call(_SEARCH, [arguments[1], arguments[0]], [])]
    return [_unittest(name.removeprefix("assert"), arguments) or _other(name, receiver, arguments, options)]


def _unittest(method: str, arguments: list[Term]) -> Term | None:
    """The plain `assert` that says the same, so that moving from unittest to pytest is no change."""
    if len(arguments) >= 2 and method in _COMPARISONS:
        return Comparison(_COMPARISONS[method], *arguments[:2])
    if len(arguments) >= 2 and method in ("IsInstance", "NotIsInstance"):
        test = t.Call(_ISINSTANCE, arguments[:2], [])
        return test if method == "IsInstance" else t.negated(test)
    if arguments and method in ("IsNone", "IsNotNone"):
        return Comparison("is" if method == "IsNone" else "is not", arguments[0], NOTHING)
    if arguments and method in ("True", "_", "False"):
        return t.negated(arguments[0]) if method == "False" else arguments[0]
    return None


def _raising(matcher: str, arguments: list[Term], keywords: list[Term]) -> Term:
    """Each way to expect an error, in the form of `with pytest.raises(error, match=text): action()`."""
    options: list[Term] = []
    if matcher.endswith(("regex", "regexp")) and len(arguments) >= 2:
        matcher, options = matcher.rpartition("regex")[0], [t.Pair(t.string("match"), arguments[1])]
        arguments = [arguments[0], *arguments[2:]]
    if len(arguments) < 2 or matcher not in ("raises", "warns"):
        return Expectation(matcher, NOTHING, arguments, options + keywords)
    return Expectation(matcher, t.Call(arguments[1], arguments[2:], keywords), arguments[:1], options)


def _other(name: str, receiver: Term | None, arguments: list[Term], options: list[Term]) -> Term:
    arguments = arguments[: _ARITY.get(name.removeprefix("assert"))]
    if name.lower().replace("_", "").startswith(("assertraises", "assertwarns")):
        return _raising(name.removeprefix("assert").lower(), arguments, options)
    if receiver and dotted(receiver) not in (("self",), ("cls",)):
        return Expectation(name, receiver, arguments, options)
    if len(arguments) < 2:
        return Expectation(name, arguments[0] if arguments else NOTHING, [], options)
    # Libraries disagree on whether the expected value comes first, so a comparison works that out.
    first, second, *rest = arguments
    return t.Syntax([Comparison(name, first, second), Expectation(name, NOTHING, rest, options)], "asserts")
