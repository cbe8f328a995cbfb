"""Puts Rust's several ways to say one thing of a value into one form."""

from __future__ import annotations

from tree_sitter import Node

from harness.assertions import terms as t
from harness.assertions.compiled_trees import field, parts, text, tokens
from harness.assertions.terms import Comparison, Literal, Term

SHAPES = {"is_ok": "Ok ( _ )", "is_err": "Err ( _ )", "is_some": "Some ( _ )", "is_none": "None"}
UNWRAPPED = (SHAPES["is_ok"], SHAPES["is_some"])


class Success(t.Expression):
    """The claim of an `unwrap`, an `expect` or a `?` whose value is not used."""

    def __init__(self, of: Term) -> None:
        self.of = of


class Failure(t.Expression):
    """The error that `unwrap_err` takes out of a result."""

    def __init__(self, of: Term) -> None:
        self.of = of


def variant(name: str) -> Literal:
    return Literal("variant", name)


def matches(subject: Term, shape: str) -> Term:
    if shape.isidentifier():
        return Comparison("==", subject, variant(shape))
    return Comparison("matches", subject, Literal("pattern", shape))


def bound_names(pattern: Node | None) -> list[str]:
    return [text(token) for token in _pattern_tokens(pattern) if _binds(token)]


def shape_of(pattern: Node | None) -> str:
    """A pattern without its paths and the names that it binds."""
    found: list[str] = []
    for token in _pattern_tokens(pattern):
        if token.type == "::":
            del found[-1:]
        elif text(token) not in ("ref", "mut", "&"):
            found.append("_" if token.type == "identifier" and _binds(token) else text(token))
    return " ".join(found).replace("( .. )", "( _ )").replace("( ( ) )", "( _ )")


def _pattern_tokens(pattern: Node | None) -> list[Node]:
    if pattern and pattern.type == "match_pattern":
        pattern = pattern.children[0]
    return tokens(pattern)


def _binds(token: Node) -> bool:
    is_path = token.parent is not None and token.parent.type.startswith("scoped")
    is_name = token.type in ("identifier", "shorthand_field_identifier")
    return is_name and not is_path and not text(token)[0].isupper()


def guard_of(arm: Node) -> Node | None:
    return field(field(arm, "pattern"), "condition")


def arms_of(match: Node) -> list[Node]:
    return [arm for arm in parts(field(match, "body")) if arm.type == "match_arm"]


def with_implied(claim: Term) -> list[Term]:
    """`x == Err(Full)` also says `x.is_err()`, so a test may be tightened from the one to the other."""
    if not isinstance(claim, Comparison):
        return [claim]
    for subject, wanted in ((claim.left, claim.right), (claim.right, claim.left)):
        head = ""
        match claim.operator, t.unwrap(subject), t.unwrap(wanted):
            case "==", Failure(of=result), _:
                # Held in a variable, the call stays set-up.
                result = t.Var(subject.name, result) if isinstance(subject, t.Var) else result
                return with_implied(Comparison("==", result, t.List([variant("Err"), wanted])))
            case _, Failure(of=result), _:
                return [claim, matches(result, SHAPES["is_err"])]
            case "==", _, t.List(parts=[Literal(type="variant", value=str(head)), inner]):
                if head in ("Ok", "Some") and t.unwrap(inner) != variant("None"):
                    # This is how `x.unwrap() == inner` reads.
                    claim = Comparison("==", subject, inner)
            case "matches", _, Literal(type="pattern", value=str(shape)) if "|" not in shape:
                head = "" if shape in SHAPES.values() else shape.partition(" ")[0]
        if head in ("Ok", "Err", "Some"):
            return [claim, matches(subject, f"{head} ( _ )")]
    return [claim]
