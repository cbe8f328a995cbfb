"""Says what a call of testify, or of a function that compares, claims in Go."""

from __future__ import annotations

from harness.assertions import terms as t
from harness.assertions.compiled_trees import opposite
from harness.assertions.terms import FAIL, NOTHING, Comparison, Expectation, Term, dotted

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


def comparison(call: t.Call) -> Term:
    """A call that only compares two values as a comparison, and any other as it is."""
    if len(call.arguments) == 2 and dotted(call.callee) in _EQUALITIES:
        return Comparison("==", *call.arguments)
    return call


def plain(claim: Term) -> Term:
    """That `cmp.Diff` is empty, or `bytes.Compare` zero, says that the two values are equal."""
    match claim:
        case Comparison(operator="==" | "!=", right=t.Literal(value="" | 0)):
            call = t.unwrap(claim.left)
            if isinstance(call, t.Call) and len(call.arguments) >= 2:
                first, second, *options = call.arguments
                if dotted(call) in (("bytes", "Compare"), ("strings", "Compare")):
                    return Comparison(claim.operator, first, second)
                if dotted(call)[-1] == "Diff":
                    equal = Comparison(claim.operator, second, first)
                    return t.Syntax([equal, *options], "diff") if options else equal
    return claim


def foreign(name: str, arguments: list[Term]) -> Term | None:
    """What a function of another file claims, where its name says that it asserts."""
    given = [one for one in arguments if dotted(one)[-1] != "Commentf"]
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
