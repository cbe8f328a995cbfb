"""Recognises the calls that assert in Python: unittest's, pytest's, mock's, numpy's and their like."""

from __future__ import annotations

from harness.assertions import terms as t
from harness.assertions.terms import FAIL, NOTHING, Comparison, Expectation, Ref, Term, dotted, negated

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
_ISINSTANCE = Ref(("isinstance",), ("isinstance",))
_APPROX = Ref(("pytest", "approx"), ("pytest", "approx"))
_SEARCH = Ref(("re", "search"), ("re", "search"))


def claims(call: t.Call) -> list[Term]:
    callee, arguments, keywords = call.callee, call.arguments, call.keywords
    receiver = callee.of if isinstance(callee, t.Attribute) else None
    names = dotted(callee)
    name = names[-1]
    if name == "fail" and names[0] in ("pytest", "self", "cls") and len(names) == 2:
        return [FAIL]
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
        if isinstance(callee, Ref) and len(names) > 1 and "testing" not in names:
            receiver = Ref(callee.written[:-1], callee.path[:-1])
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
        return test if method == "IsInstance" else negated(test)
    if arguments and method in ("IsNone", "IsNotNone"):
        return Comparison("is" if method == "IsNone" else "is not", arguments[0], NOTHING)
    if arguments and method in ("True", "_", "False"):
        return negated(arguments[0]) if method == "False" else arguments[0]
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
