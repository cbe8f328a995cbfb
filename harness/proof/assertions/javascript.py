"""Finds a JavaScript or TypeScript test by its run-time title, recognises what asserts, and traces it."""

from __future__ import annotations

import re
from functools import cache

from harness.proof.assertions import javascript_syntax as syntax
from harness.proof.assertions import terms as t
from harness.proof.assertions.javascript_titles import HOLE, SEPARATOR, TableWords, fillings, pattern
from harness.proof.assertions.statements import CALLBACK, SWALLOWS_ALL, Do, Each, Trace, tables_among
from harness.proof.assertions.terms import NOTHING, UNKNOWN, Closure, Ref, Term, Var, dotted, negated, unwrap
from harness.proof.assertions.tracing import Tracer, each
from harness.proof.parsing import parts

_SUITES = {"describe", "suite", "context", "fdescribe", "xdescribe"}
_TESTS = {"test", "it", "specify", "fit", "xit", "xtest", "tape"}
_MODIFIERS = set("only skip each for concurrent sequential serial shuffle skipIf runIf".split())
_SET_UP = {"before", "beforeAll", "beforeEach"}
_LOOPS = {"forEach", "map", "flatMap"}
# These run the function that they are given before the test ends, and pass its error on.
_SURELY_RUN = {"then", "finally", "waitFor", "act", "Promise", "step", "toPass"}
_QUIET = {("done",), ("expect", "assertions"), ("expect", "hasAssertions"), ("Promise", "resolve")}

_MATCHERS = {
    "toBe": "===",
    "toEqual": "equal",
    "toStrictEqual": "strictly equal",
    "toBeGreaterThan": ">",
    "toBeGreaterThanOrEqual": ">=",
    "toBeLessThan": "<",
    "toBeLessThanOrEqual": "<=",
    "equal": "===",
    "equals": "===",
    "eq": "===",
    "eql": "equal",
    "deep.equal": "equal",
}
_STATES = {**syntax.CONSTANTS, "toBeNull": NOTHING, "toBeUndefined": syntax.UNDEFINED}
_FILLERS = set("to be been is that which and has have with at of does still".split())
_OPENERS = {"expect", "should", "soft", "poll", "element"}
_ALIASES = {
    "toThrowError": "toThrow",
    "toBeCalled": "toHaveBeenCalled",
    "toBeCalledWith": "toHaveBeenCalledWith",
}
_ASSERTS = {"equal": "==", "strictEqual": "===", "deepEqual": "equal", "deepStrictEqual": "strictly equal"}
_STRICT = {"==": "===", "equal": "strictly equal"}
# How many arguments come before the message.
_ARITY = {
    **dict.fromkeys(("isTrue", "isFalse", "isNull", "isNotNull", "isDefined", "isUndefined", "exists"), 1),
    **dict.fromkeys(("ifError", "snapshot"), 1),
    **dict.fromkeys(("match", "doesNotMatch", "partialDeepStrictEqual", "include", "notInclude"), 2),
    **dict.fromkeys(("throws", "rejects", "doesNotThrow", "doesNotReject", "lengthOf", "instanceOf"), 2),
}
# The assertions on the object that tape, tap and AVA hand to a test, under the names that `assert` has.
_OF_CONTEXT = {
    own: usual
    for usual, names in {
        "ok": "ok true truthy assert",
        "notOk": "notOk notok false falsy",
        "strictEqual": "is equal equals isEqual strictEqual strictEquals",
        "notStrictEqual": "not isNot notEqual notEquals isNotEqual notStrictEqual notStrictEquals",
        "deepStrictEqual": "deepEqual deepEquals isEquivalent same strictSame",
        "notDeepStrictEqual": "notDeepEqual notDeepEquals notEquivalent notSame strictNotSame",
        "equal": "looseEqual looseEquals",
        "notEqual": "notLooseEqual notLooseEquals",
        "deepEqual": "deepLooseEqual",
        "notDeepEqual": "notDeepLooseEqual",
        "match": "match regex",
        "doesNotMatch": "doesNotMatch notMatch notRegex",
        "partialDeepStrictEqual": "like has hasStrict",
        "instanceOf": "type",
        "throws": "throws",
        "rejects": "rejects throwsAsync",
        "doesNotThrow": "doesNotThrow notThrows",
        "doesNotReject": "resolves notThrowsAsync",
        "ifError": "error ifError ifErr iferror",
        "snapshot": "snapshot matchSnapshot",
        "fail": "fail",
    }.items()
    for own in names.split()
}


class _Test:
    """One that `is_wrapped`, as in `test("adds", withDatabase(() => {…}))`, is never called empty."""

    def __init__(
        self, title: str, body: Closure, is_wrapped: bool, tables: list[Each], set_ups: list[list[Closure]]
    ) -> None:
        self.title, self.body, self.is_wrapped = title, body, is_wrapped
        self.tables, self.set_ups = tables, set_ups


class ScriptFile(Tracer):
    def __init__(self, path: str, source: bytes) -> None:
        super().__init__()
        self._tests: list[_Test] = []
        self._by_start: dict[str, list[_Test]] = {}  # by the text of their titles before any hole
        self._trace = cache(self._follow)
        self._table_words: dict[int, TableWords] = {}
        self._prefix = ""
        self._contexts = {"t"}  # the names under which tests take the object that their runner hands them
        self._set_ups: list[list[Closure]] = [[]]
        self.run(syntax.block(parts(syntax.parse(path, source))))
        self._outermost = list(dict.fromkeys(test.title for test in self._tests))

    def names(self) -> list[str]:
        # Tracing a test finds its subtests, so this list grows on the way.
        for test in self._tests:
            self._trace(test)
        return list(dict.fromkeys(test.title for test in self._tests))

    def declared(self) -> list[str]:
        """Without subtests, which run with their parent."""
        return self._outermost

    def traces(self, name: str) -> list[Trace]:
        pieces = name.split(SEPARATOR)
        for depth in range(1, len(pieces)):
            # Tracing a test finds its subtests.
            for test in self._titled(SEPARATOR.join(pieces[:depth])):
                self._trace(test)
        ranked = []
        for test in self._titled(name):
            filled = fillings(test.title, name) or []
            known = [w for w in filled if any(w in self._words(table).places for table in test.tables)]
            ranked.append(((not filled, len(test.title.replace(HOLE, "")) + sum(map(len, known))), test))
        best = max((rank for rank, _ in ranked), default=None)
        return [self._trace(test) for rank, test in ranked if rank == best]

    def _titled(self, name: str) -> list[_Test]:
        """The tests known so far whose title can give this name."""
        name = " ".join(name.split())
        begun = [test for end in range(len(name) + 1) for test in self._by_start.get(name[:end], ())]
        return [test for test in begun if fillings(test.title, name) is not None]

    def _words(self, table: Each) -> TableWords:
        if id(table) not in self._table_words:
            self._table_words[id(table)] = TableWords(table.rows)
        return self._table_words[id(table)]

    def _follow(self, test: _Test) -> Trace:
        def select(name: str, table: Each) -> list[Term]:
            is_own = any(table is own for own in test.tables)
            return self._words(table).rows_for(fillings(test.title, name) or []) if is_own else table.rows

        trace = self.begin()
        trace.select = select
        self._prefix, self._set_ups = test.title + SEPARATOR, [*test.set_ups, []]
        for set_up in [one for suite in test.set_ups for one in suite]:
            self.enter(set_up, [], {})
        trace.checks.clear()
        trace.can_fail = test.is_wrapped
        self.guards = tuple(test.tables)
        self.enter(test.body, [], {})
        return trace

    def claims(self, call: t.Call) -> list[Term]:
        method = _OF_CONTEXT.get(self._context_method(call.callee))
        own = _asserted(["assert", method], call.arguments) if method else []
        return own or _claims(call)

    def _context_method(self, callee: Term) -> str:
        if isinstance(callee, t.Attribute) and isinstance(root := unwrap(callee.of), Var):
            return callee.name if root.name in self._contexts and not root.closure else ""
        return ""

    def claim(self, claims: list[Term]) -> Term:
        if claims == [syntax.THROWN]:
            # In a function that is handed to other code, a `throw` is a stand-in's behaviour.
            return NOTHING if CALLBACK in self.guards else super().claim([t.FAIL])
        return super().claim(claims)

    def is_quiet(self, callee: Term) -> bool:
        names = dotted(callee)
        if self._context_method(callee) in ("end", "pass", "comment", "log"):
            return True
        return names[0] == "console" or names[-2:] in _QUIET or names[1:] in (("diagnostic",), ("plan",))

    def value(self, source: Term) -> Term:
        if isinstance(source, syntax.Assignment):
            assigned = self.argument(source.value)
            self.bind(source.target, assigned, declares=False)
            return assigned
        found = super().value(source)
        claims = _claims(found) if isinstance(source, t.Attribute) else []
        return self.claim(claims) if claims else found

    def call(self, source: t.Call) -> Term:
        given = source.arguments
        outer = self.guards
        catches = isinstance(source.callee, t.Attribute) and source.callee.name == "catch"
        if catches and given and syntax.swallows(given[0]):
            self.guards += (SWALLOWS_ALL,)
        callee = self.argument(source.callee)
        self.guards = outer
        if t.closure_of(callee):
            return self.apply(callee, source)
        name = _role(callee)
        if name in _SUITES | _TESTS and len(given) >= 2:
            return self._declare(callee, name in _SUITES, given)
        if given and (function := self._function(given[0])):
            if name in _SET_UP:
                self._set_ups[-1].append(function)
                return NOTHING
            if name in _LOOPS | _SURELY_RUN:
                target = next((one.target for one in function.function.parameters), None)
                table = callee.of if isinstance(callee, t.Attribute) else callee
                done = self.call_back(function, each(target, table) if name in _LOOPS else None)
                return t.Call(callee, [done, *self.values(given[1:])], [])
        return self.apply(callee, source)

    def _function(self, source: Term) -> Closure | None:
        return t.closure_of(self.argument(source)) if isinstance(source, (t.Function, t.Name)) else None

    def _declare(self, callee: Term, is_suite: bool, given: list[Term]) -> Term:
        table = None
        if isinstance(callee, t.Call) and dotted(callee)[-1] in ("each", "for") and callee.arguments:
            table = Each([], callee.arguments[0])
        title = self._prefix + pattern(self.value(given[0]), formatted=table is not None)
        own = next(filter(None, map(self._function, given[1:])), None)
        if own:
            targets = [one.target for one in own.function.parameters]
            if table:
                row = targets[0] if len(targets) == 1 else t.Unpack(list(range(len(targets))), targets)
                table = each(row, table.on)
            elif targets and isinstance(targets[0], t.Name):
                self._contexts.add(targets[0].id)
        wrapped: list[t.Statement] = [Do(argument, self.quote) for argument in given[1:]]
        body = own or Closure(t.Function([], lambda: wrapped), self.scope)
        self.trace.can_fail = True
        if is_suite:
            outer = self._prefix, self._set_ups
            self._prefix, self._set_ups = title + SEPARATOR, [*self._set_ups, []]
            self.call_back(body, table)
            self._prefix, self._set_ups = outer
        else:
            # A condition around a whole test shows in the runner's report, so only tables are kept.
            test = _Test(title, body, not own, tables_among([*self.guards, table]), self._set_ups)
            self._tests.append(test)
            self._by_start.setdefault(" ".join(title.partition(HOLE)[0].split()), []).append(test)
        return NOTHING


def _role(callee: Term) -> str:
    """The name that says what a call does: `test` for `test.concurrent.each(…)`, and for its aliases."""
    root = callee
    while isinstance(root, (t.Attribute, t.Call)):
        root = root.of if isinstance(root, t.Attribute) else root.callee
    spellings = [dotted(callee), tuple(name for name in dotted(unwrap(root)) if name != "extend")]
    if isinstance(root, Ref):
        spellings[1] = root.written
    names = [[name for name in spelling if name not in _MODIFIERS] or [""] for spelling in spellings]
    aliased = names[1][-1] in _SUITES | _TESTS and (len(names[0]) == 1 or isinstance(callee, Ref))
    return names[1][-1] if aliased else names[0][-1]


def _claims(term: Term) -> list[Term]:
    """What a traced call, or a chain that ends in a property, asserts."""
    called = isinstance(term, t.Call)
    chain, arguments = (term.callee, term.arguments) if isinstance(term, t.Call) else (term, [])
    root, names = _attributes(chain)
    if isinstance(root, Ref):
        # It holds the attributes that were read from it, and here they join the others.
        root, names = Ref(root.written[:1], root.written[:1]), [*root.written[1:], *names]
    if not called and names and re.match("to[A-Z]", names[-1]):
        # Unlike chai's properties, a jest matcher does nothing until it is called.
        return []
    if "should" in names[1:] or ("should" in names and not isinstance(root, Ref)):
        at = names.index("should")
        if at + 1 < len(names):
            return [_matched(t.chained(root, names[:at]), names[at + 1 :], arguments)]
    if names[-1:] == ["expect"] and called and _is_request(root, names, arguments):
        # The callback that ends a supertest chain is no expectation.
        wanted = [one for one in arguments if not (isinstance(one, Var) and one.value is UNKNOWN)]
        return [t.Expectation("response", NOTHING, wanted, [])]
    if isinstance(root, t.Claimed) and names and names[0] in _FILLERS | {"not", "a", "an", "but"}:
        return [_matched(root, names, arguments)]
    if isinstance(root, t.Call) and names and root.arguments:
        opener = _spelling(root.callee)
        if {"expect", "should"} & set(opener[-2:]) and opener[-1] in _OPENERS:
            return [_matched(root.arguments[0], names, arguments)]
    return _asserted(_spelling(chain), arguments) if called else []


def _attributes(term: Term) -> tuple[Term, list[str]]:
    """Where `a.b.c` starts, and the names after that."""
    names: list[str] = []
    while isinstance(term, t.Attribute):
        names.insert(0, term.name)
        term = term.of
    return term, names


def _spelling(term: Term) -> list[str]:
    """The names along `a.b.c`, starting with the variable's own name or its import's."""
    root, names = _attributes(term)
    if isinstance(found := t.unwrap(root), Ref):
        renamed = found.written in (("assert",), ("expect",)) and found.path[-1:] != found.written
        return [*found.path, *(found.written if renamed else ()), *names]
    return [root.name, *names] if isinstance(root, Var) else names


def _is_request(root: Term, names: list[str], arguments: list[Term]) -> bool:
    if isinstance(root, Var) and len(names) == 1:
        return root.value is not UNKNOWN and all(map(t.is_literal, arguments[:1]))
    return isinstance(root, (t.Call, t.Claimed)) and len(names) == 1


def _matched(subject: Term, names: list[str], arguments: list[Term]) -> Term:
    words = [_ALIASES.get(name, name) for name in names if name not in _FILLERS]
    matcher = ".".join(word for word in words if word != "not")
    if matcher in _MATCHERS and arguments:
        claim: Term = t.Comparison(_MATCHERS[matcher], subject, arguments[0])
    elif matcher in _STATES:
        claim = t.Comparison("===", subject, _STATES[matcher])
    elif matcher == "toBeDefined":
        claim = t.Comparison("!==", subject, syntax.UNDEFINED)
    elif matcher in ("toBeTruthy", "ok", "toBeFalsy"):
        claim = negated(subject) if matcher == "toBeFalsy" else subject
    else:
        if matcher.endswith("InlineSnapshot"):
            # The runner indents a snapshot to fit the code around it.
            arguments = [syntax.substituted(r"\n[ \t]*", "\n", argument) for argument in arguments]
        return t.Expectation(".".join(words), subject, arguments, [])
    return negated(claim) if "not" in words else claim


def _asserted(names: list[str], arguments: list[Term]) -> list[Term]:
    method = names[-1] if names else ""
    if method in ("fail", "unreachable") and (len(names) == 1 or {"assert", "expect"} & set(names)):
        return [t.FAIL]
    if not ({"assert", "should"} & set(names) or re.match("(assert|expect)[A-Z_]", method)):
        return []
    if not arguments or method == "expectTypeOf":
        return []
    if method in ("assert", "strict", "ok", "isOk"):
        return [arguments[0]]
    if method in ("notOk", "isNotOk"):
        return [negated(arguments[0])]
    plain = method[3:4].lower() + method[4:] if method.startswith("not") else method
    if plain in _ASSERTS and len(arguments) >= 2:
        operator = _STRICT.get(_ASSERTS[plain]) if "strict" in names else None
        claim = t.Comparison(operator or _ASSERTS[plain], *arguments[:2])
        return [claim if plain == method else negated(claim)]
    chai = "chai" in names or "vitest" in names
    if method in ("throws", "rejects", "doesNotThrow", "doesNotReject"):
        # Node reads a string here as the assertion's message, and chai as the error's.
        arguments = arguments[:3] if chai else [one for one in arguments[:2] if t.text_of(one) is None]
    else:
        arguments = arguments[: _ARITY.get(method)]
    return [t.Expectation(method, (arguments or [NOTHING])[0], arguments[1:], [])]
