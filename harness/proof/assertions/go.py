"""Finds a Go test, subtest or example by its run-time name, and traces it."""

from __future__ import annotations

import re

from tree_sitter import Node

from harness.proof.assertions import terms as t
from harness.proof.assertions.compiled import CompiledFile, origin, subtest_name
from harness.proof.assertions.go_syntax import SKIP, Lowering, Subtest, foreign, plain
from harness.proof.assertions.statements import MAY_SKIP, Check, Each, Guard, Trace
from harness.proof.assertions.terms import NOTHING, Ref, Statement, Term, Var, dotted, unwrap
from harness.proof.parsing import field, parse_whole, parts, text, walk

_QUIET = ("Log", "Logf", "Parallel", "Helper")
_PRINTS = ("Print", "Printf", "Println")
# That one of these gave no error is a check on the set-up, and says nothing of the code under test.
_SET_UP = {"os", "io", "ioutil", "filepath", "net", "http", "httptest", "url", "exec", "time", "regexp"}
_OUTPUT = re.compile(r"\s*(unordered )?output:", re.IGNORECASE)


# A subtest, with the titles on the way to it. One that is worked out at run time is None.
_Run = tuple[tuple[str | None, ...], Trace]


class GoFile(CompiledFile):
    def __init__(self, path: str, source: bytes) -> None:
        super().__init__()
        # The grammar wants a line break after the last declaration.
        root = parse_whole(source + b"\n", "go")
        lowering = Lowering(root)
        self._module, self._handles = self.scope, lowering.handles
        self._tests: dict[str, Node] = {}
        self._methods: dict[str, list[Term]] = {}
        self._traced: dict[Var, tuple[Trace, list[_Run]]] = {}
        self._runs: list[_Run] = []
        self._titles: tuple[str | None, ...] = ()
        self._depth = 0  # of the calls, where the present subtest began
        self._may_skip = False
        for node in parts(root):
            name = text(field(node, "name"))
            if node.type == "function_declaration":
                self._tests[name] = node
                self.store(self.scope, name, self.argument(lowering.function(node)))
            elif node.type == "method_declaration" and lowering.takes_handle(node):
                self._methods.setdefault(name, []).append(self.argument(lowering.function(node)))
            elif node.type == "import_declaration":
                self._import(node)
        for kind in ("const_declaration", "var_declaration"):
            self.run([one for node in parts(root) if node.type == kind for one in lowering.statement(node)])

    def _import(self, declaration: Node) -> None:
        for spec in (one for one in walk(declaration) if one.type == "import_spec"):
            folders = text(field(spec, "path"))[1:-1].split("/")
            package = folders[-2] if len(folders) > 1 and re.fullmatch(r"v\d+", folders[-1]) else folders[-1]
            self.store(self.scope, text(field(spec, "name")) or package, t.Import((package,)))

    def is_quiet(self, callee: Term) -> bool:
        *owner, name = dotted(callee)
        if not owner:
            return name in ("print", "println")
        return name in _QUIET or (owner in (["fmt"], ["log"]) and name in _PRINTS)

    def names(self) -> list[str]:
        return [name for name in self._tests if name.startswith(("Test", "Example")) and name != "TestMain"]

    def declared(self) -> list[str]:
        """Go runs neither `Testify`, whose name goes on in lower case, nor an example with no output."""
        return [
            name
            for name in self.names()
            if (_output(self._tests[name]) if name.startswith("Example") else not name[4:5].islower())
        ]

    def traces(self, name: str) -> list[Trace]:
        test, _, rest = name.partition("/")
        method, _, deeper = rest.partition("/")
        if method.startswith("Test") and method in self._methods:
            # testify runs each method of a suite as a subtest.
            return [trace for one in self._methods[method] for trace in self._follow_to(one, deeper)]
        return self._follow_to(self._module.names[test], rest) if test in self._tests else []

    def _follow_to(self, function: Term, subtest: str) -> list[Trace]:
        if not isinstance(function, Var) or not function.closure:
            return []
        if function not in self._traced:
            self._runs, self._titles, self._depth, self._may_skip = [], (), 0, False
            trace, _ = self.follow(function.closure)
            if function.name.startswith("Example"):
                trace.checks += _output(self._tests[function.name])
            self._traced[function] = trace, self._runs
        whole, runs = self._traced[function]
        if not subtest:
            return [whole]
        named = [(titles.count(None), run) for titles, run in runs if _is_named(titles, subtest)]
        fewest = min((unknowns for unknowns, _ in named), default=0)
        # Each name has a copy, which makes it a case of its own.
        return [run.replace() for unknowns, run in named if unknowns == fewest]

    def value(self, source: Term) -> Term:
        if source is SKIP:
            # The `return` that follows a skip only leaves the helper that it stands in.
            self._may_skip |= len(self.active) > self._depth + 1
        if not isinstance(source, Subtest):
            return super().value(source)
        given = self.argument(source.function)
        if not (closure := t.closure_of(given)):
            return given
        outer, first = (self._titles, self._depth, self._may_skip), len(self.trace.checks)
        title = t.text_of(source.title)
        self._titles, self._depth = (*self._titles, title and subtest_name(title)), len(self.active)
        self.enter(closure, [], {})
        is_idle = None not in self._titles and self.is_idle(closure.function.body())
        run = self.trace.replace(checks=self.trace.checks[first:], can_fail=not is_idle)
        self._runs.append((self._titles, run))
        self._titles, self._depth, self._may_skip = outer
        return NOTHING

    def call(self, source: t.Call) -> Term:
        callee = source.callee
        if isinstance(callee, t.Attribute) and len(methods := self._methods.get(callee.name, [])) == 1:
            if not isinstance(self.argument(callee.of), Ref):
                return self.apply(methods[0], t.Call(callee, [callee.of, *source.arguments], []))
        return super().call(source)

    def claims(self, call: t.Call) -> list[Term]:
        given = [one for one in call.arguments if not (isinstance(one, Var) and one.name in self._handles)]
        claim = foreign(dotted(call.callee)[-1], given)
        return [claim] if claim else []

    def claim(self, claims: list[Term]) -> Term:
        outer = self.guards
        self.guards += (MAY_SKIP,) if self._may_skip else ()
        claimed = super().claim([plain(one) for one in claims if not _checks_set_up(one)])
        self.guards = outer
        return claimed

    def run(self, body: list[Statement], guard: Guard | None = None) -> bool:
        if isinstance(guard, Each) and not any(isinstance(row, t.Pair) for row in guard.rows):
            # Over a slice, the first variable of a `range` is only the position.
            guard.columns = guard.columns[-1:]
        return super().run(body, guard)


def _checks_set_up(claim: Term) -> bool:
    match claim:
        case t.Comparison(operator="==", left=error, right=right) if right is NOTHING:
            made = unwrap(error)
            is_result = isinstance(made.of if isinstance(made, t.Index) else made, t.Call)
            return is_result and origin(error) in _SET_UP
    return False


def _is_named(titles: tuple[str | None, ...], name: str) -> bool:
    pattern = "/".join(".*" if title is None else re.escape(title) for title in titles)
    return bool(re.fullmatch(pattern, name))


def _output(example: Node) -> list[Check]:
    """Each line that an example must print is an assertion, so that it may go on to print more."""
    comments = [text(one) for one in walk(example) if one.type == "comment"]
    lines = [line for one in comments for line in one[2:].removesuffix("*/").splitlines()]
    starts = [at for at, line in enumerate(lines) if _OUTPUT.match(line)]
    if not starts:
        return []
    first, *rest = lines[starts[-1] :]
    wanted = filter(None, map(str.strip, [first.partition(":")[2], *rest]))
    return [
        Check(t.Expectation("prints", NOTHING, [t.string(line)], []), (), f"// Output: {line}".__str__)
        for line in wanted
    ]
