"""Chooses a few telling changes of the changed lines, and writes each into the code behind a mark.

Where it can, a mark is passed only when its change would make a difference. So fewer tests are run for it,
and a change whose mark no test passes needs no run at all.
"""

from __future__ import annotations

import re
from collections.abc import Collection

from harness.model.text import one_line
from harness.proof.gaps import quiet, syntax
from harness.proof.gaps.syntax import AND, COMPARISON, IDLE, NOT, OR, Part
from harness.proof.marks import Marks
from harness.proof.source.outline import Edit, insertion
from harness.values import Value

# From the most telling kind of gap to the least.
SHORTCUT, UNCALLED, EMPTIED, UNREACHED, CASE, LEFT_OUT, BOUNDARY, RESTRICTION = range(8)

_BOUNDARIES = {"<": "<=", "<=": "<", ">": ">=", ">=": ">"}


class Site(Value):
    """A mark in the code. Without a `change`, it only shows whether its statement is run."""

    number: int
    line: int
    rank: int
    code: str = ""
    change: str = ""  # in words that follow "no test notices"
    case: str = ""  # when the change makes a difference, unless it always does
    witness: int = 0  # the mark that is passed in the other cases
    guarded: int = 0  # the line that the condition leads to
    is_tried: bool = True  # if not, it is a gap only where no test has its `case`
    is_told: bool = True  # if not, it is no gap, and nor is the condition that leads to it
    is_faint: bool = False


class Sites:
    def __init__(self, language: str, source: bytes, changed: Collection[int], marks: Marks) -> None:
        self._source, self._changed, self._marks = source, changed, marks
        self._lines = source.split(b"\n")
        self._is_python = language == "python"
        self._call = "_harness." if self._is_python else "_harness()."
        self.found: list[Site] = []
        self.edits: list[Edit] = []

    def read(self, part: Part) -> None:
        if _is_idle(part) or not self._line(part):
            return
        if part.kind in syntax.STATEMENTS:
            self._statement(part)
        elif part.kind in (syntax.IF, syntax.CHOICE, syntax.LOOP):
            self._branch(part)
        elif part.kind in (AND, OR) and any(one.kind in (COMPARISON, NOT) for one in part.parts):
            self._operands(part, 0)
        elif part.kind == COMPARISON:
            self._boundary(part)
        else:
            self._read_all(part.parts)

    def _read_all(self, parts: list[Part]) -> None:
        for part in parts:
            if part.kind in syntax.STATEMENTS and quiet.is_called_unreachable(self._lines, part.lines.start):
                return
            self.read(part)

    def _line(self, part: Part) -> int:
        """Its first changed line, or 0."""
        return next((line for line in part.lines if line in self._changed), 0)

    def _text(self, part: Part) -> str:
        return " ".join(self._source[part.start : part.end].decode(errors="replace").split())

    def _code(self, part: Part) -> str:
        return one_line(self._text(part), 80)

    def _insert(self, offset: int, text: str) -> None:
        self.edits.append(insertion(offset, text))

    def _statement(self, part: Part) -> None:
        site = Site(self._marks.new(), self._line(part), UNREACHED, self._code(part))
        site.is_told = not quiet.COMPUTES_NOTHING.fullmatch(self._text(part))
        site.is_faint = bool(quiet.FALLBACK.match(self._text(part)))
        mark = f"{self._call}at({site.number})"
        opening = f"{mark}; "
        if part.kind == syntax.EFFECT and not quiet.HOUSEKEEPING.search(self._text(part)):
            site.change, site.rank = f"the loss of `{site.code}`", LEFT_OUT
            opening = f"if not {mark}: " if self._is_python else f"if (!{mark}) "
        self.found.append(site)
        has_block = not self._is_python and part.kind != syntax.DECLARATION
        self._insert(part.start, "{ " * has_block + opening)
        # What is raised or thrown is mostly wording.
        self._read_all(part.parts if part.kind != syntax.JUMP else [])
        self._insert(part.end, " }" * has_block)

    def _branch(self, part: Part) -> None:
        condition, *rest = part.parts
        if part.kind == syntax.LOOP or quiet.HOUSEKEEPING.search(self._text(condition)):
            self.read(condition)
        elif part.kind == syntax.CHOICE:
            if not quiet.WORDING.fullmatch(self._text(condition)):
                self._condition(condition, rest[0].lines.start if rest else 0)
        elif first := next((one for one in _body(part) if not _is_idle(one)), None):
            known = len(self.found)
            self._condition(condition, first.lines.start)
            leads_to = self._text(first)
            is_way_out, is_refusal = quiet.WAY_OUT.fullmatch(leads_to), quiet.REFUSAL.match(leads_to)
            for site in self.found[known:]:
                site.is_tried &= not (is_way_out and site.rank == CASE)
                site.is_faint &= not is_refusal
        self._read_all(rest)

    def _condition(self, part: Part, guarded: int) -> None:
        if not self._line(part):
            return
        number = self._marks.new(2)
        if part.kind != OR:
            self._force(part, number, False, f"if `{self._code(part)}` is always false", guarded)
        self._test(part, number, guarded)

    def _force(self, part: Part, number: int, to: bool, change: str, guarded: int) -> None:
        own, witness = (number, number + 1) if to else (number + 1, number)
        case = f"`{self._code(part)}` is {'false' if to else 'true'}"
        rank = RESTRICTION if to else CASE
        self.found.append(
            Site(own, self._line(part), rank, "", change, case, witness, guarded, is_faint=True)
        )

    def _test(self, part: Part, number: int, guarded: int) -> None:
        self._insert(part.start, f"{self._call}test({number}, (")
        inner = part.parts[0] if part.kind == NOT else part
        if inner.kind in (AND, OR):
            self._operands(inner, guarded)
        else:
            self.read(part)
        self._insert(part.end, "))")

    def _operands(self, part: Part, guarded: int) -> None:
        """Each is taken out in turn."""
        operands = _flattened(part)
        word = part.kind if self._is_python else {AND: "&&", OR: "||"}[part.kind]
        for position, one in enumerate(operands):
            later = " ".join(map(self._text, operands[position + 1 :]))
            if part.kind == AND and guarded:
                later += self._lines[guarded - 1].decode(errors="replace")
            if (
                not self._line(one)
                or quiet.LITERAL.match(self._text(one))
                or quiet.guards(self._text(one), later)
            ):
                self.read(one)
                continue
            number = self._marks.new(2)
            code = f"({self._code(one)})" if one.kind == OR else self._code(one)
            lost = f"{word} {code}" if position else f"{code} {word}"
            self._force(one, number, part.kind == AND, f"the loss of `{lost}`", guarded)
            self._test(one, number, guarded)

    def _boundary(self, part: Part) -> None:
        left, right = part.parts[0], part.parts[-1]
        sign = re.compile(rb"[\s)]*([<>]=?)").match(self._source, left.end)
        # A comparison with zero mostly asks whether there is anything, as a plain condition does.
        is_rough = "0" in (self._text(left), self._text(right)) or quiet.ROUGH_LIMIT.match(self._text(part))
        if not sign or len(part.parts) != 2 or is_rough:
            self._read_all(part.parts)
            return
        number, old = self._marks.new(2), sign[1].decode()
        change = f"`{_BOUNDARIES[old]}` in place of `{old}` in `{self._code(part)}`"
        case = f"`{self._code(left)}` equals `{self._code(right)}`"
        self.found.append(
            Site(number + 1, self._line(part), BOUNDARY, "", change, case, number, is_faint=True)
        )
        self._insert(part.start, f"{self._call}compare({number}, (")
        self.read(left)
        self.edits.append((*sign.span(1), b'), "%s", (' % sign[1]))
        self.read(right)
        self._insert(part.end, "))")


def _body(branch: Part) -> list[Part]:
    """The statements that an `if` leads to."""
    body = branch.parts[1]
    return body.parts if body.kind == syntax.OTHER and body.parts else [body]


def _flattened(part: Part) -> list[Part]:
    return [
        one for inner in part.parts for one in (_flattened(inner) if inner.kind == part.kind else [inner])
    ]


def _is_idle(part: Part) -> bool:
    """A block or a branch is idle if all that it leads to is."""
    inner = part.parts[1:] if part.kind == syntax.IF else part.parts
    holds_others = part.kind in (syntax.IF, syntax.OTHER) and bool(inner)
    return part.kind == IDLE or (holds_others and all(map(_is_idle, inner)))
