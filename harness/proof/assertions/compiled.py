"""What Go and Rust have in common: their operators, their tables of structs, and the tracing of a test.

Most of their assertions are syntax, and so are recognised as the source is lowered.
"""

from __future__ import annotations

import re

from tree_sitter import Node

from harness.proof.assertions import statements as s
from harness.proof.assertions import terms as t
from harness.proof.assertions.statements import Each, Guard, Trace
from harness.proof.assertions.tables import rows, truth
from harness.proof.assertions.terms import UNKNOWN, Literal, Ref, Statement, Term, Var, unwrap
from harness.proof.assertions.tracing import Frame, Tracer
from harness.proof.parsing import text, tokens

_COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
_OPPOSITE = {"<": ">=", ">=": "<", ">": "<=", "<=": ">"}
_ESCAPE = re.compile(r"\\(?:x(\w\w)|u\{(\w+)\}|u(\w{4})|U(\w{8})|\r?\n\s*|(.))", re.DOTALL)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "\\": "\\", '"': '"', "'": "'", None: ""}

_ZERO = Ref(("zero",), ("zero",))
_TITLES = ("name", "title", "desc", "label", "msg", "message", "comment", "note", "reason", "about", "case")


def spelling(node: Node | None) -> Literal:
    """For code that is only compared as it is written."""
    return Literal("code", " ".join(map(text, tokens(node))))


def unescaped(content: str) -> str:
    def character(escape: re.Match[str]) -> str:
        if digits := next(filter(None, escape.groups()[:4]), None):
            try:
                return chr(int(digits, 16))
            except (ValueError, OverflowError):
                return escape[0]
        return _ESCAPED.get(escape[5], escape[0])

    return _ESCAPE.sub(character, content)


def number(digits: str) -> Literal:
    digits = digits.replace("_", "")
    try:
        is_whole = digits.isdigit() or digits[:2].lower() in ("0x", "0o", "0b")
        return Literal("number", int(digits, 0) if is_whole else float(digits))
    except ValueError:
        return Literal("code", digits)


def binary(operator: str, left: Term, right: Term) -> Term:
    if operator in ("&&", "||"):
        return t.flattened(t.And if operator == "&&" else t.Or, [left, right])
    if operator in ("==", "!=") and isinstance(right, Literal) and right.type == "bool":
        return left if right.value == (operator == "==") else opposite(left)
    if operator in _COMPARISONS:
        return t.Comparison(operator, left, right)
    if operator == "+" and t.text_of(left) is not None and t.text_of(right) is not None:
        return t.joined([left, right])
    return t.Operation([left, right], operator)


def unary(operator: str, operand: Term) -> Term:
    if operator in ("&", "*"):
        return operand
    if operator == "!":
        return opposite(operand)
    if operator == "-" and isinstance(operand, Literal) and isinstance(operand.value, (int, float)):
        return Literal("number", -operand.value)
    return t.Operation([operand], operator)


def opposite(condition: Term) -> Term:
    """With the negation pushed inwards, so that `if a != b { fail }` reads as `a == b` is asserted."""
    if isinstance(condition, (t.And, t.Or)):
        return t.flattened(t.Or if isinstance(condition, t.And) else t.And, map(opposite, condition.parts))
    if isinstance(condition, t.Comparison) and condition.operator in _OPPOSITE:
        return t.Comparison(_OPPOSITE[condition.operator], condition.left, condition.right)
    return t.negated(condition)


def counting(start: Term, end: Term) -> Term:
    """The table of a loop that counts."""
    ends = [end] if start == Literal("number", 0) else [start, end]
    return t.Call(t.Name("range"), ends, [])


class Struct(t.Dict):
    """`fields` has all that the type declares, where that is known. The parts leave out zero values."""

    def __init__(self, parts: list[Term], fields: list[str]) -> None:
        self.parts, self.fields = parts, fields


class Cell(Var):
    """A field of the row that a loop has come to."""

    def __init__(self, field: str) -> None:
        super().__init__(_column(field))
        self.literal = True


def _column(field: str) -> str:
    """A field named `out` or `result` holds what is expected, so it must not pass for such a variable."""
    return f"{field}:"


class _Table(Each):
    """`titled` has every row, also those that a condition leaves out, with the strings that may name it."""

    def __init__(self, columns: list[str], table: Term, titled: list[tuple[Term, set[str]]]) -> None:
        super().__init__(columns, table)
        self.titled = titled


def is_zero(term: Term) -> bool:
    return (isinstance(term, t.Literal) and not term.value) or term in (_ZERO, t.List([]))


def tabulate(trace: Trace, read: set[str]) -> None:
    """Rewrites the loops around each check. `read` has the names that the test uses outside its messages."""
    made: dict[tuple[int, ...], Guard] = {}
    for check in trace.checks:
        for loop in s.tables_among(check.guards):
            if not (records := _records(loop)):
                continue
            # A condition on a column only chooses rows, so a new one is harmless if the old rows meet it.
            choices = [(one, wanted) for one in check.guards if (wanted := _choice(one, records[0]))]
            key = (id(loop), *(id(one) for one, _ in choices))
            if key not in made:
                made[key] = _table(records, [wanted for _, wanted in choices], read)
            kept = [one for one in check.guards if id(one) not in key[1:]]
            check.guards = tuple(made[key] if one is loop else one for one in kept)


def select(name: str, loop: Each) -> list[Term]:
    """The rows that a subtest's name stands for, as the others may belong to other features."""
    if not isinstance(loop, _Table):
        return loop.rows
    named = {id(row) for row, titles in loop.titled if any(name.endswith(f"/{one}") for one in titles)}
    return [row for row in loop.rows if id(row) in named] if named else loop.rows


def subtest_name(title: str) -> str:
    return "".join("_" if character.isspace() else character for character in title)


def _records(loop: Each) -> list[dict[str, Term]]:
    """Each row by column, all with the same columns. Nothing, unless every row is a struct or a tuple."""
    records = [_record(unwrap(row), loop.columns) for row in loop.rows]
    if not all(records):
        return []
    columns = dict.fromkeys(column for record in records for column in record)
    return [{column: record.get(column, _ZERO) for column in columns} for record in records]


def _record(row: Term, names: list[str]) -> dict[str, Term]:
    if isinstance(row, Struct):
        given = {t.text_of(one.key) or "": one.value for one in row.parts if isinstance(one, t.Pair)}
        return {_column(field): given.get(field, _ZERO) for field in [*row.fields, *given]}
    if isinstance(row, t.Pair) and len(names) == 2:
        return {names[0]: row.key} | (_record(unwrap(row.value), []) or {names[1]: row.value})
    if isinstance(row, t.List) and 1 < len(names) == len(row.parts) == len(set(names) - {""}):
        return dict(zip(names, row.parts, strict=True))
    return {}


def _choice(guard: Guard, record: dict[str, Term]) -> tuple[str, bool] | None:
    """The column that a condition tests, and whether it wants that to be set."""
    match guard.on if guard.kind == "if" else None:
        case Cell(name=name) if name in record:
            return name, True
        case t.Not(of=Cell(name=name)) if name in record:
            return name, False
        case t.Comparison(operator="==" | "!=" as operator, left=Cell(name=name), right=right):
            return (name, operator == "!=") if name in record and is_zero(right) else None
    return None


def _table(records: list[dict[str, Term]], choices: list[tuple[str, bool]], read: set[str]) -> _Table:
    columns = [name for name in records[0] if name.removesuffix(":") in read or not _is_title(name)]
    titled, chosen = [], []
    for record in records:
        cells = [record[column] for column in columns]
        row = cells[0] if len(cells) == 1 else t.List(cells)
        titles = {subtest_name(one) for cell in record.values() if (one := t.text_of(unwrap(cell)))}
        titled.append((row, titles))
        if all(is_zero(unwrap(record[column])) != is_set for column, is_set in choices):
            chosen.append(row)
    return _Table(columns, t.List(chosen), titled)


def _is_title(column: str) -> bool:
    return column == "_" or any(word in column.lower() for word in _TITLES)


class CompiledFile(Tracer):
    def __init__(self) -> None:
        super().__init__()
        self._read: set[str] = set()

    def follow(self, test: t.Closure) -> tuple[Trace, Frame]:
        """Traces a test's function."""
        trace = self.begin()
        trace.select = select
        self._read = set()
        frame = self.enter(test, [], {})
        tabulate(trace, self._read)
        trace.can_fail = not self.is_idle(test.function.body())
        return trace, frame

    def look_up(self, name: str) -> Var | Ref:
        self._read.add(name)
        return super().look_up(name)

    def member(self, of: Term, name: str) -> Term:
        self._read.add(name)
        if self._is_row(of):
            cell = Cell(name)
            self.trace.names.add(cell.name)
            return cell
        return super().member(of, name)

    def _is_row(self, term: Term) -> bool:
        term = unwrap(term)
        while isinstance(term, t.Altered):
            term = unwrap(term.before)
        for loop in s.tables_among(self.guards):
            first = loop.rows[0]
            if not isinstance(unwrap(first.value if isinstance(first, t.Pair) else first), Struct):
                continue
            if isinstance(term, Var) and not isinstance(term, Cell) and term.name in loop.columns:
                return True
            if isinstance(term, t.Index) and isinstance(term.key, Var) and rows(term.of) is loop.rows:
                return True
        return False

    def is_idle(self, body: list[Statement]) -> bool:
        """Whether a body only prints and asserts constants. Anything more may be there to be compiled."""
        for statement in body:
            match statement:
                case s.Exit(how="return", value=value):
                    return _is_constant(value) or self.is_idle([s.Do(value, str)])
                case s.Assert(value=claim) if truth(claim):
                    continue
                case s.Bind(value=Literal(), target=t.Name()) | s.Bind(value=t.Name(), target=t.Name(id="_")):
                    continue
                case s.Do(value=t.Call(callee=callee, arguments=arguments)):
                    if self.is_quiet(callee) and all(map(_is_constant, arguments)):
                        continue
                case s.Do(value=value) if _is_constant(value):
                    continue
            return False
        return True


def _is_constant(term: Term) -> bool:
    if isinstance(term, t.List):
        return all(map(_is_constant, term.parts))
    return isinstance(term, t.Literal)


def origin(term: Term) -> str:
    """The outside name that a value comes from, through any calls, fields and variables."""
    while True:
        match unwrap(term):
            case t.Call(callee=inner) | t.Attribute(of=inner) | t.Index(of=inner) | t.Altered(before=inner):
                term = inner
            case root:
                return root.path[0] if isinstance(root, Ref) else ""


def unknown(names: list[str]) -> list[Statement]:
    return [s.Bind(UNKNOWN, str, t.Name(name)) for name in names]
