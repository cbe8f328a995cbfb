"""Markdown or plain text to an outline: sections that hold prose, lists and tables, each with its line."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markdown_it.tree import SyntaxTreeNode

from harness.importers.plan import invalid
from harness.importers.tables import Row
from harness.importers.vocabulary import EITHER, PHASE, PHASE_WORDS, TASK, numbered, topic_of
from harness.model.paths import MAX_DEPTH

_LEVELS: dict[str | None, int] = {PHASE: 7, EITHER: 8, TASK: 8}
_NO_HEADING = 0
FRONT_MATTER = re.compile(r"\s*---[ \t]*\n([\w-]+:.*\n(?:.*\n)*?)---[ \t]*(?:\n|$)")
_BULLET = r"(?:[-*+–]\s|[•◦▪・]|\d+[.)]\s)\s*"
_LONGEST_LINE, _WRAP_COLUMN = 400, 60
_LABEL = re.compile(r"(?s)[^\w`\[]{0,8}(\w[\w ]{0,30}?)[*_]{0,2}[:：](?:\*\*|__)?\s*(.*)")
_LABEL_WITH_ASIDE = re.compile(
    r"(?s)\*\*(\w[\w ]{0,30}?)(?:\*\*)? \([^()]{1,40}\)(?:\*\*)?[:：](?:\*\*)?\s*(.*)"
)
BOX = re.compile(
    r"\[([ xX✓✔~/>-]?| [xX] ?|[xX] )\](?![(\[:])(?P<optional>\\?\*(?=\s|\d))?\s*"
    r"|(?P<sign>[☐☑☒✅⬜])\ufe0f?\s*"
)


@dataclass
class Prose:
    text: str
    verbatim: bool = False  # as code and tables are
    rows: list[Row] = field(default_factory=list)  # of a table


@dataclass
class Item:
    line: int
    text: str
    checked: bool | None  # None where it has no checkbox.
    number: str | None
    children: list[Item] = field(default_factory=list)
    prose: list[Prose] = field(default_factory=list)
    optional: bool = False  # Kiro puts a star after the checkbox.

    def walk(self) -> list[Item]:
        return [self, *(item for child in self.children for item in child.walk())]

    def has_box(self) -> bool:
        return any(item.checked is not None for item in self.walk())

    def is_empty(self) -> bool:
        return not (self.text.strip() or self.children or self.prose)


Block = Prose | list[Item]


@dataclass(eq=False)
class Section:
    line: int
    level: int
    title: str
    blocks: list[Block] = field(default_factory=list)
    children: list[Section] = field(default_factory=list)

    def walk(self) -> list[Section]:
        return [self, *(section for child in self.children for section in child.walk())]

    def items(self) -> list[Item]:
        lists = [block for section in self.walk() for block in section.blocks if isinstance(block, list)]
        return [item for block in lists for top in block for item in top.walk()]

    def prose(self) -> list[Prose]:
        return [block for block in self.blocks if isinstance(block, Prose)]

    def is_list(self) -> bool:
        """Whether its own lists say all that it has to say. A title may have a few words below it."""
        items = sum(len(block) for block in self.blocks if isinstance(block, list))
        lines = sum(not label_of(block.text)[0] for block in self.prose())
        return not any(block.verbatim for block in self.prose()) and lines <= items + 3 * bool(self.children)


def unmarked(text: str) -> str:
    """A heading or label without bold marks and leading emoji."""
    return re.sub(r"^[^\w\[(`~]+", "", " ".join(text.replace("**", "").split()))


def label_of(text: str) -> tuple[str, str]:
    """`**Depends on**: T1` as its label and its value. Both are empty for a text that has no label."""
    if found := _LABEL.fullmatch(text) or _LABEL_WITH_ASIDE.fullmatch(text):
        return found[1], found[2].strip()
    return (text[2:-2] if re.fullmatch(r"\*\*[\w ]{1,30}\*\*", text) else ""), ""


def _boxed(line: int, text: str, number: str | None = None) -> Item:
    """An item of this text, without its leading checkbox."""
    if not (box := BOX.match(text)):
        return Item(line, text, None, number)
    is_ticked = (box[1] or box["sign"] or "").strip() in set("xX✓✔☑☒✅")
    return Item(line, text[box.end() :], is_ticked, number, optional=bool(box["optional"]))


def read_outline(text: str, name: str, indented_code: bool) -> Section:
    parser = MarkdownIt("commonmark", {"maxNesting": MAX_DEPTH}).enable("table")
    parser.disable(["inline", "reference"] + ([] if indented_code else ["code"]))
    text = _standardised(text)
    if not indented_code:
        # Markdown would join a list that is indented as a whole to the line above it.
        margin = min(map(len, re.findall(r"(?m)^([ \t]*)(?:[-*+]|\d+[.)])\s", text)), default=0)
        text = re.sub(rf"(?m)^[ \t]{{{margin}}}", "", text)
    lines = _with_nested_fences(text.split("\n"))
    tokens = _parse(parser, lines, name)
    if levels := _implied_headings(lines, tokens):
        marked = [f"# {line.strip()}" if at in levels else line for at, line in enumerate(lines, 1)]
        tokens = _parse(parser, marked, name)
    stack = [Section(0, 0, "")]
    for node in SyntaxTreeNode(tokens).children:
        if node.type != "heading":
            stack[-1].blocks += _blocks(node, lines)
            continue
        level = levels.get(_line(node), int(node.tag[1]))
        if level == _NO_HEADING:
            stack[-1].blocks.append(Prose(node.children[0].content))
            continue
        if level == _LEVELS[PHASE]:  # It follows a phase that has a real heading, and is no part of it.
            level = next((one.level for one in stack if _heading_level(one.title) == level), level)
        while stack[-1].level >= level:
            stack.pop()
        section = Section(_line(node), level, " ".join(node.children[0].content.split()))
        stack[-1].children.append(section)
        stack.append(section)
    return stack[0]


def plain_spaces(text: str) -> str:
    """Text from a web page has no-break spaces, which would hide a checkbox, a `Phase 1` or a label."""
    return re.sub(r"[\u00a0\u2007\u202f]", " ", text)


def _standardised(text: str) -> str:
    text = plain_spaces(text)
    if front := FRONT_MATTER.match(text):
        text = "\n" * front[0].count("\n") + text[front.end() :]
    # Word processors write other bullets and spaces than Markdown knows.
    text = re.sub(r"(?m)^[ \u3000]+", lambda found: " " * len(found[0]), text)
    text = re.sub(r"(?m)^([ \t]*)(?:[•◦▪・][^\S\n]*|–[^\S\n]+|-(?=\[[ xX]\]\*? )|(?=[☐☑☒]))", r"\1- ", text)
    return re.sub(r"(?m)^([ \t]*(?:[-*+]|#+|\d+[.)]))\u3000", r"\1 ", text)


def _with_nested_fences(lines: list[str]) -> list[str]:
    """People put a code block into one with the same fence. Markdown would end the outer with the inner."""
    opened: list[tuple[int, str]] = []
    is_nested = False
    for at, line in enumerate(lines):
        fence = re.fullmatch(r"\s*(`{3,})([^`]*)", line)
        if not fence or (opened and len(fence[1]) < len(opened[0][1])):
            continue
        if not opened or fence[2].strip():
            is_nested = bool(opened)
            opened.append((at, fence[1]))
            continue
        start = opened.pop()[0]
        for end in (start, at) if is_nested and not opened else ():
            lines[end] = lines[end].replace("```", "`" * 9, 1)
    return lines


def _parse(parser: MarkdownIt, lines: list[str], name: str) -> list[Token]:
    tokens = parser.parse("\n".join(lines) + "\n")
    for token in tokens:
        start, end = token.map or (0, 0)
        # Past its limit the parser drops text without a word.
        if token.level >= MAX_DEPTH - 1 and end:
            raise invalid(name, f"line {start + 1}", "is nested too deeply", "flatten the list")
        unclosed = token.type == "fence" and token.content.count("\n") >= end - start - 1
        if unclosed and token.level == 0 and token.content.strip():
            fix = f"close it with {token.markup[:9]}, or everything after it counts as code"
            raise invalid(name, f"line {start + 1}", "this code block is never closed", fix)
    return tokens


def _implied_headings(lines: list[str], tokens: list[Any]) -> dict[int, int]:
    """By line, the level of each heading without marks, even one that Markdown joins to a bullet above."""
    levels = {}
    for token in tokens:
        for at in range(*token.map) if token.type == "paragraph_open" else ():
            outside_lists = token.level == 0 or at > token.map[0] and lines[at][0] not in " \t>"
            if outside_lists and (level := _heading_level(lines[at])):
                levels[at + 1] = level
            elif outside_lists and token.level and _is_key_of_phase(lines[at]):
                levels[at + 1] = _NO_HEADING
    return levels


def _heading_level(text: str) -> int | None:
    """A line such as `Phase 1: Setup` is a heading in all but its marks, unlike `Phase 1 is next`."""
    found = numbered(unmarked(text))
    return _LEVELS.get(found.kind) if found and found.set_off else None


def _is_key_of_phase(line: str) -> bool:
    """Such a line ends the list above it, though no blank line stands between them."""
    topic = topic_of(label_of(line)[0])
    return topic in ("plans", "tasks") or PHASE_WORDS.get(topic) in ("goals", "success_criteria")


def _line(node: Any) -> int:
    return int(node.map[0]) + 1


def _blocks(node: Any, lines: list[str]) -> list[Block]:
    if node.type in ("bullet_list", "ordered_list"):
        return [[_item(child, lines) for child in node.children]]
    if node.type == "paragraph":
        return [Prose(line.strip()) for line in node.children[0].content.split("\n")]
    written = "\n".join(lines[node.map[0] : node.map[1]]).strip("\n")
    if node.type == "table":
        rows = [row for part in node.children for row in part.children]
        return [Prose(written, True, [Row(_line(row), list(map(_cell, row.children))) for row in rows])]
    if node.type == "hr" or re.fullmatch(r"(?s)<!--.*-->", written.strip()):
        return []
    return [Prose(written, verbatim=True)]


def _cell(node: Any) -> str:
    return re.sub(r"^\*\*([^*]+)\*\*$", r"\1", re.sub(r"<br ?/?>", "\n", node.children[0].content.strip()))


def _item(node: Any, lines: list[str]) -> Item:
    first, rest = "", node.children
    if rest and rest[0].type in ("paragraph", "heading"):
        first, rest = rest[0].children[0].content, rest[1:]
    item = _boxed(_line(node), first, node.info or None)
    for block in (block for child in rest for block in _blocks(child, lines)):
        if isinstance(block, list):
            item.children += block
        else:
            item.prose.append(block)
    return item


def has_markup(text: str) -> bool:
    """Whether bullets, or `Phase N` and `Step N` lines, say which lines are the tasks."""
    lines = [line for line in plain_spaces(text).split("\n") if line.strip()]
    margin = min(map(_indent, lines), default=0)
    outer = [line.strip() for line in lines if _indent(line) == margin]
    # A title may stand over a list that is indented as a whole.
    candidates = outer if len(outer) > 1 else [line.strip() for line in lines]
    return any(re.match(_BULLET, line) or _heading_level(line.lstrip("#* ")) for line in candidates)


def read_lines(text: str, name: str) -> list[Item]:
    """A text with one task a line. An indented line is a step of the line above it. Titles are no tasks."""
    text = plain_spaces(text)
    titles = r"(?m)^[ \t]*#.*|\A\s*\S.*\n(?:={3,}|-{3,}) *$|\A\s*\S.*: *$(?=\n+\S)"
    counted = enumerate(re.sub(titles, lambda found: "\n" * found[0].count("\n"), text).split("\n"), 1)
    lines = [(at, line) for at, line in counted if re.search(r"\w", line)]
    _refuse_prose(lines, name)
    items: list[Item] = []
    for at, line in lines:
        is_step = items and _indent(line) > _indent(lines[0][1]) + 1
        (items[-1].children if is_step else items).append(_boxed(at, re.sub(f"^{_BULLET}", "", line.strip())))
    return items


def _indent(line: str) -> int:
    line = line.expandtabs(4)
    return len(line) - len(line.lstrip())


def _refuse_prose(lines: list[tuple[int, str]], name: str) -> None:
    wrapped = [
        at
        for (above, first), (at, second) in zip(lines, lines[1:], strict=False)
        if at == above + 1
        and len(first) >= _WRAP_COLUMN
        and not first.lstrip()[:1].islower()
        and second[0].islower()
    ]
    long = [at for at, line in lines if len(line) > _LONGEST_LINE]
    alone = [at for at, line in lines if len(lines) == 1 and not BOX.match(line.strip())]
    if suspects := long or wrapped or alone:
        fix = "start each feature's line with '- ', or give features with --feature"
        raise invalid(name, f"line {suspects[0]}", "this reads like prose, not like a list", fix, "no-plan")
