"""Python and scripts in one small form, so that one set of rules chooses the changes for both."""

from __future__ import annotations

import ast
import re
from collections.abc import Collection
from typing import TYPE_CHECKING

from harness.proof.source import python
from harness.values import Value

if TYPE_CHECKING:
    from tree_sitter import Node

# The first part of these is a condition. The second of an IF is its body, and a third its `else`.
IF, CHOICE, LOOP = "if", "choice", "loop"
AND, OR, NOT, COMPARISON = "and", "or", "not", "comparison"
# Statements. An EFFECT may be left out, and a DECLARATION may not be put into a block.
EFFECT, PLAIN, RETURN, JUMP, DECLARATION = STATEMENTS = "effect", "plain", "return", "jump", "declaration"
IDLE, OTHER = "idle", "other"  # nothing in an IDLE part is a gap

_IDLE = re.compile(
    r"(await )?((self|this)\.)?(\w+\.)?_?(log|logger|logging|LOG|LOGGER|console|warnings|debug\w*)[.(]"
    r"|raise (NotImplemented|Assertion)Error|super\(|['\"]use \w+['\"]|assert_?[nN]ever"
    r"|(\w+\.)?(print|s?echo)\(\s*f?['\"]"
)
_NOT_COVERED = re.compile(
    rb"pragma: no cover|(istanbul|[cv]8) ignore|TYPE_CHECKING"
    rb"|\b(sys\.platform|platform\.system|os\.name|process\.platform)\b"
)
_PYTHON_KINDS: dict[type, str] = {
    **dict.fromkeys((ast.Pass, ast.Import, ast.ImportFrom, ast.Global, ast.Nonlocal, ast.Assert), IDLE),
    **dict.fromkeys((ast.JoinedStr, ast.arguments), IDLE),
    **dict.fromkeys((ast.Raise, ast.Break, ast.Continue), JUMP),
    **dict.fromkeys((ast.Assign, ast.AnnAssign, ast.AugAssign, ast.Delete, ast.Expr), PLAIN),
    ast.Return: RETURN,
    ast.If: IF,
    ast.While: LOOP,
    ast.IfExp: CHOICE,
    ast.Compare: COMPARISON,
}
_SCRIPT_KINDS = {
    **dict.fromkeys(("template_string", "formal_parameters", "empty_statement"), IDLE),
    **dict.fromkeys(("throw_statement", "break_statement", "continue_statement"), JUMP),
    **dict.fromkeys(("<", "<=", ">", ">=", "==", "===", "!=", "!==", "in", "instanceof"), COMPARISON),
    **dict.fromkeys(("lexical_declaration", "variable_declaration"), DECLARATION),
    "expression_statement": EFFECT,
    "return_statement": RETURN,
    "if_statement": IF,
    "while_statement": LOOP,
    "ternary_expression": CHOICE,
    "&&": AND,
    "||": OR,
    "!": NOT,
}


class Part(Value):
    kind: str
    start: int
    end: int
    lines: range
    parts: list[Part] = []


def _part(source: bytes, kind: str, span: tuple[int, int], lines: range, parts: list[Part]) -> Part:
    """Messages are idle, and so is what the project has put beyond its tests or wrote for one platform."""
    if kind in (*STATEMENTS, IF):
        head = source[span[0] : span[0] + 200]
        is_message = kind != IF and _IDLE.match(head.decode(errors="replace"))
        if is_message or _NOT_COVERED.search(head.partition(b"\n")[0]):
            kind = IDLE
    return Part(kind, *span, lines, parts)


def bodies(language: str, source: bytes, first_lines: Collection[int]) -> list[Part]:
    """Of the outermost functions that start on these lines."""
    if language == "python":
        return _Python(source).bodies(python.tree_of(source), first_lines)
    # These load tree-sitter.
    from harness.proof import parsing
    from harness.proof.source import emptying, grammars

    nodes = parsing.walk(grammars.tree_of(language, source))
    found: list[Part] = []
    for node in nodes:
        is_outer = not found or node.start_byte >= found[-1].end
        if is_outer and node.type in emptying.SCRIPT_FUNCTIONS and node.start_point[0] + 1 in first_lines:
            found += [_of_script(source, body) for body in node.children_by_field_name("body")]
    return found


def _of_script(source: bytes, node: Node) -> Part:
    children = [one for one in node.named_children if one.type != "comment"]
    if node.type == "parenthesized_expression" and len(children) == 1:
        return _of_script(source, children[0])
    operator = node.child_by_field_name("operator")
    kind = _SCRIPT_KINDS.get(operator.type if operator and "expression" in node.type else node.type, OTHER)
    if kind == EFFECT and _sets_a_variable(children[0]):
        kind = PLAIN
    if kind in STATEMENTS and node.parent and node.parent.type == "for_statement":
        kind = kind if node == node.parent.child_by_field_name("body") else OTHER
    lines = range(node.start_point[0] + 1, node.end_point[0] + 2)
    parts = [_of_script(source, child) for child in children]
    return _part(source, kind, (node.start_byte, _end(node)), lines, parts)


def _sets_a_variable(node: Node) -> bool:
    return node.type == "assignment_expression" and node.children[0].type == "identifier"


def _end(node: Node) -> int:
    """A statement with no semicolon takes in the comment behind it."""
    inner = [one for one in node.children if one.type != "comment"]
    return _end(inner[-1]) if inner else node.end_byte


class _Python(python.Text):
    def bodies(self, node: ast.AST | None, first_lines: Collection[int]) -> list[Part]:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            return [self._block(node.body)] if node.lineno in first_lines else []
        children = ast.iter_child_nodes(node) if node and not isinstance(node, ast.expr) else ()
        return [body for child in children for body in self.bodies(child, first_lines)]

    def _block(self, statements: list[ast.stmt]) -> Part:
        parts = [part for one in statements for part in self._parts(one)]
        lines = range(parts[0].lines.start, parts[-1].lines.stop)
        return Part(OTHER, parts[0].start, parts[-1].end, lines, parts)

    def _parts(self, node: ast.AST) -> list[Part]:
        """One for a statement or an expression. Any other node gives those that it holds."""
        if isinstance(node, ast.If):
            parts = [*self._parts(node.test), *(self._block(one) for one in (node.body, node.orelse) if one)]
        else:
            parts = [part for child in ast.iter_child_nodes(node) for part in self._parts(child)]
        if isinstance(node, ast.comprehension):
            first = len(parts) - len(node.ifs)
            return parts[:first] + [one.replace(kind=CHOICE, parts=[one]) for one in parts[first:]]
        if not isinstance(node, ast.stmt | ast.expr):
            return parts
        lines = range(node.lineno, (node.end_lineno or 0) + 1)
        return [_part(self.source, self._kind(node), self.span(node), lines, parts)]

    def _kind(self, node: ast.AST) -> str:
        match node:
            case ast.BoolOp(operator):
                return AND if isinstance(operator, ast.And) else OR
            case ast.UnaryOp(ast.Not()):
                return NOT
            case ast.Expr(ast.Constant()) | ast.AnnAssign(value=None):
                return IDLE
            case (
                ast.Expr() | ast.AugAssign() | ast.Delete() | ast.Assign([ast.Attribute() | ast.Subscript()])
            ):
                is_followed = re.compile(rb" *;").match(self.source, self.span(node)[1])
                return PLAIN if is_followed or self.start_of(node)[1].strip() else EFFECT
        return _PYTHON_KINDS.get(type(node), OTHER)
