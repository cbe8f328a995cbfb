"""The words and marks that tell tasks from the rest of a Markdown document."""

from __future__ import annotations

import re
from typing import Any

from harness.importers.markdown_tasks import LEADING_ID, SURE_ID, heading_text
from harness.importers.outline import PHASE, STEP, Item, Section, unmarked
from harness.importers.phases import add_text
from harness.importers.vocabulary import fold

EXCLUDED = set(
    "nongoals outofscope notinscope wontdo tableofcontents contents legend "
    "selfreview selfreviewchecklist 自检 自检清单 самопроверка".split()
)
ASIDES = set(
    "note notes references links resources risks assumptions constraints questions openquestions context "
    "prerequisites glossary license changelog techstack dependencies dependenciesexecutionorder "
    "pathconventions implementationstrategy".split()
)
TASK_WORDS = set("tasks features steps todo checklist deliverables plan backlog userstories".split())


def word_of(label: str) -> str:
    return fold(re.sub(r"^[\d.]+ |\([^()]*\)$", "", label))


def has_box(item: Item) -> bool:
    return any(part.checked is not None for part in item.walk())


def has_id(title: str) -> bool:
    # M1, Q3, P0 and V2 head groups: a milestone, a quarter, a priority, a version.
    return bool(re.match(r"(?![MQPV]\d)[A-Z]{1,8}[-_]?\d+(\.\d+)*(:| [–—-]) ", title))


def is_named(text: str) -> bool:
    found = LEADING_ID.fullmatch(text)
    return bool(STEP.fullmatch(unmarked(text)) or found and SURE_ID.fullmatch(found[1]))


def groups_tasks(section: Section) -> bool:
    """A `Feature 1` heading over phases or spec-kit's tasks is a group of them, not a task."""
    if any(re.match(r"\**T\d{3}", item.text) for item in section.items() if item.checked is not None):
        return True
    titles = map(heading_text, section.walk()[1:])
    return any(PHASE.fullmatch(title) for title in titles)


def keep_cited_phases(phase: dict[str, Any]) -> None:
    """`Dependencies:` may as well list libraries, so only what cites a phase counts."""
    for text in phase.pop("depends_on", ()):
        lists = re.findall(
            r"(?i)(?:^|phases? )((?:(?:\d[\d.]*|(?-i:[IVX]+|[A-Z]))\b(?:,? and |, ?| & )?)+)", text
        )
        cited = [own for part in lists for own in re.findall(r"\d+(?:\.\d+)*|[A-Z]+", part)]
        for own in cited if not re.match(r"(?i)none\b", text) else ():
            add_text(phase, "depends_on", own)
        if not re.fullmatch(r"(?i)(phases?|and|none|[\d\W])*", text):
            add_text(phase, "notes", f"Depends on: {text}")
