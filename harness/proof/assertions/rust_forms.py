"""Puts into one form what Rust says in several ways: a claim about a value, and a macro's arguments."""

from __future__ import annotations

import re

from tree_sitter import Node

from harness.proof.assertions import terms as t
from harness.proof.assertions.terms import Comparison, Literal, Term
from harness.proof.parsing import between, field, parse_whole, parts, text, tokens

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


def name_of(invocation: Node) -> str:
    return text(field(invocation, "macro")).rpartition("::")[2]


def contents(invocation: Node) -> Node | None:
    """The arguments as one array expression. None if they are not expressions."""
    return _expression(f"[{text(parts(invocation)[-1])[1:-1]}\n]")


def as_match(invocation: Node) -> Node | None:
    """The arguments of `matches!` and its like, as a `match` with one arm."""
    pieces: list[list[Node]] = [[]]
    tree = parts(invocation)[-1]
    for token in tree.children[1:-1]:
        if token.type == ",":
            pieces.append([])
        else:
            pieces[-1].append(token)
    if len(pieces) < 2 or not all(pieces[:2]):
        return None
    subject, pattern = (between(tree, one[0].start_byte, one[-1].end_byte) for one in pieces[:2])
    return _expression(f"match ({subject}\n) {{ {pattern}\n => () }}")


def as_closure(definition: Node) -> Node | None:
    """A macro that has one rule and takes plain arguments, as the closure that does the same."""
    rules = [one for one in parts(definition) if one.type == "macro_rule"]
    if len(rules) != 1:
        return None
    bindings = parts(field(rules[0], "left"))
    if any(one.type != "token_binding_pattern" for one in bindings):
        return None
    names = ", ".join(text(field(one, "name")) for one in bindings)
    return _expression(re.sub(r"\$(?=\w)", "", f"|{names}| {{ {text(field(rules[0], 'right'))[1:-1]}\n}}"))


def _expression(code: str) -> Node | None:
    try:
        root = parse_whole(f"const _: () = {code};".encode(), "rust")
    except SyntaxError:
        return None
    return field(parts(root)[0], "value")
