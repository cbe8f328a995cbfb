"""Gives JavaScript's strings, numbers, templates and JSX one spelling, whatever a formatter chose."""

from __future__ import annotations

import html
import re
from collections.abc import Callable

from tree_sitter import Node

from harness.assertions import terms as t
from harness.assertions.terms import Literal, Term, joined, string

_ESCAPE = re.compile(r"\\(?:u\{([0-9a-fA-F]{1,5})\}|u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|(\r\n|.))", re.DOTALL)
_LETTERS = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f", "v": "\v", "0": "\0", "\n": "", "\r\n": ""}
# Prettier also formats the code inside templates with these tags.
_EMBEDDED = re.compile(r"(css|keyframes|createGlobalStyle|styled|graphql|gql|html|markdown|md)\b")


def text(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def parts(node: Node | None) -> list[Node]:
    return [child for child in node.named_children if child.type != "comment"] if node else []


def unescaped(source: str) -> str:
    def character(escape: re.Match[str]) -> str:
        code = escape[1] or escape[2] or escape[3]
        return chr(int(code, 16)) if code else _LETTERS.get(escape[4], escape[4])

    decoded = _ESCAPE.sub(character, source.replace("\r\n", "\n"))
    return decoded.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")


def number(source: str) -> Term:
    digits = source.lower().replace("_", "")
    try:
        if digits.endswith("n"):
            return Literal("bigint", int(digits[:-1], 0))
        value = float(int(digits, 0)) if digits.startswith(("0x", "0o", "0b")) else float(digits)
    except (ValueError, OverflowError):
        return Literal("digits", digits)
    return Literal("number", int(value) if value.is_integer() else value)


def _split(node: Node) -> tuple[list[str], list[Node]]:
    """A template's stretches of text, and the expressions between them."""
    source, start = node.text or b"", 1
    stretches, holes = [], []
    for child in node.named_children:
        if child.type == "template_substitution":
            stretches.append(source[start : child.start_byte - node.start_byte])
            holes.append(child)
            start = child.end_byte - node.start_byte
    return [unescaped(raw.decode(errors="replace")) for raw in (*stretches, source[start:-1])], holes


def template(node: Node, lower: Callable[[Node], Term], tag: str = "") -> Term:
    stretches, holes = _split(node)
    if re.search(r"\.(each|for)$", tag):
        columns = [string(name.strip()) for name in stretches[0].split("|")]
        values = [lower(hole) for hole in holes]
        rows = [zip(columns, values[i:], strict=False) for i in range(0, len(values), len(columns))]
        return t.List([t.Dict([t.Pair(*cell) for cell in row]) for row in rows])
    if _EMBEDDED.match(tag):
        stretches = [re.sub(r"""[\s;,'"/0]""", "", stretch).lower() for stretch in stretches]
    pieces: list[Term] = [string(stretches[0])]
    for hole, stretch in zip(holes, stretches[1:], strict=True):
        pieces += [lower(hole), string(stretch)]
    return joined(pieces)


def jsx(node: Node, lower: Callable[[Node], Term]) -> Term:
    whole = node.type == "jsx_element"
    opening = node.named_children[0] if whole else node
    head: list[Term] = []
    for part in parts(opening):
        if part.type == "jsx_attribute":
            name, *given = parts(part)
            values = [string(html.unescape(text(v)[1:-1])) if v.type == "string" else lower(v) for v in given]
            head.append(t.Pair(string(text(name)), values[0]) if values else string(text(name)))
        elif part.type != "type_arguments":
            head.append(lower(part))
    pieces: list[Term] = []
    source, start = node.text or b"", opening.end_byte
    for child in node.named_children[1:] if whole else []:
        if child.type not in ("jsx_text", "html_character_reference"):
            between = source[start - node.start_byte : child.start_byte - node.start_byte]
            lines = re.split(r"[ \t]*[\r\n][ \t\r\n]*", between.decode(errors="replace"))
            pieces.append(string(html.unescape(" ".join(filter(None, lines)))))
            if child.type != "jsx_closing_element" and (child.type != "jsx_expression" or parts(child)):
                pieces.append(lower(child))
            start = child.end_byte
    content = joined(pieces)
    children = content.parts if isinstance(content, t.Text) else [content]
    return t.Syntax([t.List(head), *(substituted(" +", " ", child) for child in children)], "jsx")


def substituted(pattern: str, replacement: str, term: Term) -> Term:
    """`re.sub` for a term that is a literal string. Any other term stays as it is."""
    return string(re.sub(pattern, replacement, found)) if (found := t.text_of(term)) else term
