"""Recognises what asserts in JavaScript: `expect` chains, `assert`, `should`, and the `t` of tape and AVA."""

from __future__ import annotations

import re
from typing import NamedTuple

from harness.assertions import terms as t
from harness.assertions.javascript_literals import substituted
from harness.assertions.javascript_syntax import CONSTANTS, UNDEFINED
from harness.assertions.terms import FAIL, NOTHING, UNKNOWN, Comparison, Expectation, Ref, Term, Var, negated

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
_STATES = {**CONSTANTS, "toBeNull": NOTHING, "toBeUndefined": UNDEFINED}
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


def of_context(method: str, arguments: list[Term]) -> list[Term]:
    """What `t.method(…)` asserts."""
    return _asserted(["assert", _OF_CONTEXT[method]], arguments) if method in _OF_CONTEXT else []


def claims(term: Term) -> list[Term]:
    """What a traced call, or a chain that ends in a property, asserts."""
    called = isinstance(term, t.Call)
    chain, arguments = (term.callee, term.arguments) if isinstance(term, t.Call) else (term, [])
    root, names = _chain(chain)
    if not called and names and re.match("to[A-Z]", names[-1]):
        # Unlike chai's properties, a jest matcher does nothing until it is called.
        return []
    if "should" in names[1:] or ("should" in names and not isinstance(root, Ref)):
        at = names.index("should")
        if at + 1 < len(names):
            return [_matched(_rebuilt(root, names[:at]), names[at + 1 :], arguments)]
    if names[-1:] == ["expect"] and called and _is_request(root, names, arguments):
        # The callback that ends a supertest chain is no expectation.
        wanted = [one for one in arguments if not (isinstance(one, Var) and one.value is UNKNOWN)]
        return [Expectation("response", NOTHING, wanted, [])]
    if isinstance(root, t.Claimed) and names and names[0] in _FILLERS | {"not", "a", "an", "but"}:
        return [_matched(root, names, arguments)]
    if isinstance(root, t.Call) and names and root.arguments:
        opener = _spelling(root.callee)
        if {"expect", "should"} & set(opener[-2:]) and opener[-1] in _OPENERS:
            return [_matched(root.arguments[0], names, arguments)]
    return _asserted(_spelling(chain), arguments) if called else []


class _Chain(NamedTuple):
    """Where `a.b.c` starts, and the names after that."""

    root: Term
    names: list[str]


def _attributes(term: Term) -> _Chain:
    names: list[str] = []
    while isinstance(term, t.Attribute):
        names.insert(0, term.name)
        term = term.of
    return _Chain(term, names)


def _chain(term: Term) -> _Chain:
    """A `Ref` holds the attributes that were read from it, and here they join the others."""
    root, names = _attributes(term)
    if isinstance(root, Ref):
        return _Chain(Ref(root.written[:1], root.written[:1]), [*root.written[1:], *names])
    return _Chain(root, names)


def _spelling(term: Term) -> list[str]:
    """The names along `a.b.c`, starting with the variable's own name or its import's."""
    root, names = _attributes(term)
    if isinstance(found := t.unwrap(root), Ref):
        renamed = found.written in (("assert",), ("expect",)) and found.path[-1:] != found.written
        return [*found.path, *(found.written if renamed else ()), *names]
    return [root.name, *names] if isinstance(root, Var) else names


def _rebuilt(root: Term, names: list[str]) -> Term:
    for name in names:
        root = t.Attribute(root, name)
    return root


def _is_request(root: Term, names: list[str], arguments: list[Term]) -> bool:
    if isinstance(root, Var) and len(names) == 1:
        return root.value is not UNKNOWN and all(map(t.is_literal, arguments[:1]))
    return isinstance(root, (t.Call, t.Claimed)) and len(names) == 1


def _matched(subject: Term, names: list[str], arguments: list[Term]) -> Term:
    words = [_ALIASES.get(name, name) for name in names if name not in _FILLERS]
    matcher = ".".join(word for word in words if word != "not")
    if matcher in _MATCHERS and arguments:
        claim: Term = Comparison(_MATCHERS[matcher], subject, arguments[0])
    elif matcher in _STATES:
        claim = Comparison("===", subject, _STATES[matcher])
    elif matcher == "toBeDefined":
        claim = Comparison("!==", subject, UNDEFINED)
    elif matcher in ("toBeTruthy", "ok", "toBeFalsy"):
        claim = negated(subject) if matcher == "toBeFalsy" else subject
    else:
        if matcher.endswith("InlineSnapshot"):
            # The runner indents a snapshot to fit the code around it.
            arguments = [substituted(r"\n[ \t]*", "\n", argument) for argument in arguments]
        return Expectation(".".join(words), subject, arguments, [])
    return negated(claim) if "not" in words else claim


def _asserted(names: list[str], arguments: list[Term]) -> list[Term]:
    method = names[-1] if names else ""
    if method in ("fail", "unreachable") and (len(names) == 1 or {"assert", "expect"} & set(names)):
        return [FAIL]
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
        claim = Comparison(operator or _ASSERTS[plain], *arguments[:2])
        return [claim if plain == method else negated(claim)]
    chai = "chai" in names or "vitest" in names
    if method in ("throws", "rejects", "doesNotThrow", "doesNotReject"):
        # Node reads a string here as the assertion's message, and chai as the error's.
        arguments = arguments[:3] if chai else [one for one in arguments[:2] if t.text_of(one) is None]
    else:
        arguments = arguments[: _ARITY.get(method)]
    return [Expectation(method, (arguments or [NOTHING])[0], arguments[1:], [])]
