"""A text file with one task a line."""

from __future__ import annotations

import re

from harness.importers.markdown_tasks import item_task, settle_ids
from harness.importers.outline import BOX, PHASE, STEP, Item, heading_level, plain_spaces, read_box
from harness.importers.plan import Source, invalid

BULLET = r"(?:[-*+–]\s|[•◦▪・]|\d+[.)]\s)\s*"
LONGEST_LINE = 400
WRAP_COLUMN = 60


def has_markup(text: str) -> bool:
    """Whether bullets, or `Phase N` and `Step N` lines, say which lines are the tasks."""
    lines = [line for line in plain_spaces(text).split("\n") if line.strip()]
    margin = min(map(_indent, lines), default=0)
    outer = [line.strip() for line in lines if _indent(line) == margin]
    # A title may stand over a list that is indented as a whole.
    return any(
        re.match(BULLET, line)
        or PHASE.match(line.lstrip("#* "))
        or STEP.match(line.lstrip("#* "))
        or heading_level(line)
        for line in (outer if len(outer) > 1 else map(str.strip, lines))
    )


def read_lines(text: str, name: str) -> Source:
    """An indented line is a step of the line above it. Comments and titles are no tasks."""
    text = plain_spaces(text)
    titles = r"(?m)^[ \t]*#.*|\A\s*\S.*\n(?:={3,}|-{3,}) *$|\A\s*\S.*: *$(?=\n+\S)"
    numbered = enumerate(re.sub(titles, lambda found: "\n" * found[0].count("\n"), text).split("\n"), 1)
    lines = [(at, line) for at, line in numbered if re.search(r"\w", line)]
    _refuse_prose(lines, name)
    items: list[Item] = []
    for at, line in lines:
        box = read_box(re.sub("^" + BULLET, "", line.strip()))
        is_step = items and _indent(line) > _indent(lines[0][1]) + 1
        (items[-1].children if is_step else items).append(
            Item(at, box.text, box.checked, None, optional=box.optional)
        )
    tasks = [item_task(item) for item in items]
    settle_ids(tasks)
    return Source(tasks, remarks=[f"{name} has no bullets, so each line was read as a feature"])


def _indent(line: str) -> int:
    line = line.expandtabs(4)
    return len(line) - len(line.lstrip())


def _refuse_prose(lines: list[tuple[int, str]], name: str) -> None:
    wrapped = [
        at
        for (above, first), (at, second) in zip(lines, lines[1:], strict=False)
        if at == above + 1
        and len(first) >= WRAP_COLUMN
        and not first.lstrip()[:1].islower()
        and second[0].islower()
    ]
    long = [at for at, line in lines if len(line) > LONGEST_LINE]
    alone = [at for at, line in lines if len(lines) == 1 and not BOX.match(line.strip())]
    if suspects := long or wrapped or alone:
        fix = "start each feature's line with '- ', or give features with --feature"
        raise invalid(name, f"line {suspects[0]}", "this reads like prose, not like a list", fix, "no-plan")
