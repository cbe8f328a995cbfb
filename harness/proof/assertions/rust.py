"""Finds a Rust test by its run-time name, and traces it."""

from __future__ import annotations

from functools import cache

from tree_sitter import Node

from harness.proof.assertions import terms as t
from harness.proof.assertions.compiled import CompiledFile, origin
from harness.proof.assertions.equivalence import Equivalence
from harness.proof.assertions.rust_forms import Success, with_implied
from harness.proof.assertions.rust_syntax import declaration, expression, function
from harness.proof.assertions.statements import Check, Trace
from harness.proof.assertions.terms import NOTHING, Closure, Ref, Scope, Term, dotted
from harness.proof.parsing import attributes, field, parse_whole, parts, quote, text, tokens, walk

_QUIET = ("print!", "println!", "eprint!", "eprintln!", "dbg!")
# That a call into one of these succeeds is a check on the set-up, and says nothing of the code under test.
_SET_UP = {"std", "fs", "env", "File", "thread", "tempfile", "tempdir", "TempDir", "write!", "writeln!"}


class _Test:
    def __init__(self, path: tuple[str, ...], code: Closure, marks: list[Node]) -> None:
        self.path, self.code, self.marks = path, code, marks


class RustFile(CompiledFile):
    def __init__(self, path: str, source: bytes) -> None:
        super().__init__()
        self._functions: dict[str, list[_Test]] = {}
        self._elsewhere: list[tuple[str, ...]] = []
        self._asserting_macros: set[str] = set()
        self._trace = cache(self._follow_test)
        *folders, name = path.removesuffix(".rs").split("/")
        is_test_file = "tests" in folders or name.rpartition("_")[2] in ("test", "tests")
        self._read_module(parse_whole(source, "rust"), (), is_test_file)

    def _read_module(self, module: Node | None, path: tuple[str, ...], is_for_tests: bool) -> None:
        """Only what is there for the tests is followed. The rest of the file is the code under test."""
        items = [one for one in parts(module) if one.type != "attribute_item"]
        is_for_tests |= any(_mentions_test(one) for one in items if one.type == "inner_attribute_item")
        for item in sorted(items, key=lambda item: _ORDER.get(item.type, 0)):
            name, marks = text(field(item, "name")).removeprefix("r#"), attributes(item)
            is_helper = is_for_tests or any(map(_mentions_test, marks))
            if item.type == "mod_item" and not field(item, "body"):
                self._elsewhere.append((*path, name))
            elif item.type == "mod_item":
                outer, self.scope = self.scope, Scope(self.scope, self.trace)
                self._read_module(field(item, "body"), (*path, name), is_helper or name in ("test", "tests"))
                self.scope = outer
                continue
            if is_helper or item.type == "use_declaration":
                self.run(declaration(item))
            if item.type == "function_item":
                test = _Test(path, Closure(function(item), self.scope), marks)
                self._functions.setdefault(name, []).append(test)
            elif item.type == "macro_definition" and is_helper:
                if any(text(one).startswith("assert") for one in walk(item) if one.type == "identifier"):
                    self._asserting_macros.add(f"{name}!")

    def is_quiet(self, callee: Term) -> bool:
        return dotted(callee)[0] in _QUIET

    def names(self) -> list[str]:
        return [
            "::".join([*test.path, name])
            for name, tests in self._functions.items()
            for test in tests
            if any(_mentions_test(mark) and "cfg" not in text(mark) for mark in test.marks)
        ]

    def find(self, name: str) -> list[Trace]:
        *modules, last = (part.removeprefix("r#") for part in name.split("::"))
        if any(tuple(modules[: len(path)]) == path for path in self._elsewhere):
            return []
        # The outer modules are often files, and then have no `mod … {` here.
        for start in range(len(modules) + 1):
            if found := [one for one in self._functions.get(last, []) if list(one.path) == modules[start:]]:
                return [self._trace(test) for test in found]
        return []

    def _follow_test(self, test: _Test) -> Trace:
        trace, frame = self.follow(test.code)
        for mark in test.marks:
            if text(parts(parts(mark)[0])[0]) == "should_panic":
                # Any panic passes such a test, so its other assertions count for nothing.
                message = [expression(one) for one in tokens(mark) if one.type.endswith("string_literal")]
                action = frame.worked[-1] if frame.worked else NOTHING
                trace.checks = [Check(t.Expectation("raises", action, message, []), (), quote(mark))]
        return trace

    def value(self, source: Term) -> Term:
        if not isinstance(source, Success):
            return super().value(source)
        result = self.value(source.of)
        if origin(result) not in _SET_UP:
            # Such a call is most often set-up too, so only its name is held, and its arguments are free.
            called = t.unwrap(result)
            name = dotted(called)[-1] if isinstance(called, t.Call) else ""
            self.claim([t.Expectation("succeeds", t.string(name), [], [])])
        return result

    def claims(self, call: t.Call) -> list[Term]:
        """A helper that cannot be followed is known for an assertion by its name."""
        name = dotted(call.callee)[-1]
        if not name.startswith("assert_") and name not in self._asserting_macros:
            return []
        given = call.arguments
        if not isinstance(call.callee, Ref):
            return [t.Expectation(name, call.callee, given, [])]
        if len(given) < 2:
            return [t.Expectation(name, t.List(given), [], [])]
        return [t.Syntax([t.Comparison(name, *given[:2]), t.Expectation(name, NOTHING, given[2:], [])], name)]

    def claim(self, claims: list[Term]) -> Term:
        found = []
        for stated, *implied in map(with_implied, claims):
            found += [stated, *(one for one in implied if not self._was_just_claimed(one))]
        return super().claim(found)

    def _was_just_claimed(self, claim: Term) -> bool:
        same = Equivalence(self.trace, self.trace).claims
        return any(one.guards == self.guards and same(one.claim, claim) for one in self.trace.checks[-1:])


# A constant may call a function, and a module sees all that stands around it.
_ORDER = {"const_item": 1, "static_item": 1, "mod_item": 2}


def _mentions_test(attribute: Node) -> bool:
    words = [text(token) for token in tokens(attribute)]
    return "test" in words and not {"not", "any", "cfg_attr"}.intersection(words)
