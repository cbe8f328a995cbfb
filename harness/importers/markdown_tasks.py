"""Tell tasks from the rest of an outline, and make one of a list item or a `Step N` section."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import replace
from typing import Any, NamedTuple

from harness.importers import vocabulary
from harness.importers.outline import PHASE, STEP, Item, Prose, Section, Table, unmarked
from harness.importers.phases import add_text
from harness.importers.plan import Task
from harness.importers.vocabulary import fold, id_prefix, role_of, state_of

LEADING_ID = re.compile(
    r"(?s)[*`\[]{0,3}([A-Z]{1,8}[-_]?\d+(?:[.-]\d+)*[a-z]?|\d+(?:\.\d+)+)"
    r"(?:[*`\]:.]{0,4}|\)) +(?:[–—-] )?(.+)"
)
SURE_ID = re.compile(r"[A-Z]+[-_]?0\d+[a-z]?|[TF]\d{3,}[a-z]?")
DONE_MARK = re.compile(
    r"(?i)^(?:✅|✔|\[x\](?= ))\ufe0f?"
    r"|(?:[✅✔✓]\ufe0f?(?: (?:done|completed?))?|[(\[](?:done|completed?)[)\]])$"
)
MENTION = re.compile(
    r"(?i)(?:depends on|blocked by|(?<=\()(?:after|needs|requires|depends|deps))\b:? ([^()\n]+)"
)
_LABEL = re.compile(r"(?s)[^\w`\[]{0,8}(\w[\w ]{0,30}?)[*_]{0,2}[:：](?:\*\*|__)?\s*(.*)")
_LABEL_WITH_ASIDE = re.compile(
    r"(?s)\*\*(\w[\w ]{0,30}?)(?:\*\*)? \([^()]{1,40}\)(?:\*\*)?[:：](?:\*\*)?\s*(.*)"
)
_OUTLINE_NUMBER = re.compile(r"\**(\d{1,4})(?:((?:\.\d+)+[a-z]?)\.?|\.)\**\s")
_STRUCK = re.compile(r"~~([^~]+)~~")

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


class Label(NamedTuple):
    name: str
    value: str


def label_of(text: str) -> Label | None:
    """`**Depends on**: T1` as its label and its value."""
    if found := _LABEL.fullmatch(text) or _LABEL_WITH_ASIDE.fullmatch(text):
        return Label(found[1], found[2].strip())
    return Label(text[2:-2], "") if re.fullmatch(r"\*\*[\w ]{1,30}\*\*", text) else None


def with_subtasks(items: list[Item]) -> list[Item]:
    """Kiro often writes `2.1` with no more indent than the task `2.` that it belongs to."""
    found: list[Item] = []
    parent = None
    for item in items:
        number = _OUTLINE_NUMBER.match(item.text) if item.checked is not None else None
        if number and number[2] and number[1] == parent:
            found[-1].children.append(item)
        else:
            parent = number[1] if number and not number[2] else None
            found.append(replace(item, children=list(item.children)))
    return found


def item_task(item: Item) -> Task:
    first, *more = item.text.split("\n")
    task = Task({}, f"line {item.line}", item.number)
    wrapped = [line.strip() for line in more if not _read_label(task, line.strip())]
    _read_title(task, " ".join([first.strip(), *wrapped]), item.checked)
    for prose in item.prose:
        _read_prose(task, prose)
    _read_items(task, item.children)
    task.has_open_subtask = _any_open(item.children)
    if item.optional:
        task.fields["optional"] = True
        task.fields.setdefault("priority", "low")
    return task


def _any_open(items: list[Item]) -> bool:
    """Whether a box is still to be ticked. An optional or struck item is not owed, nor is what it holds."""
    owed = (item for item in items if not (item.optional or _STRUCK.fullmatch(item.text.strip())))
    return any(item.checked is False or _any_open(item.children) for item in owed)


def section_task(section: Section, title: str | None = None) -> Task:
    task = Task({}, f"line {section.line}")
    for part in section.walk():
        if part is not section and _names_step(part):
            task.fields.setdefault("steps", []).append(part.title)
        elif part is not section:
            add_text(task.fields, "details", part.title)
        for block in part.blocks:
            if isinstance(block, Table):
                add_text(task.fields, "details", block.text)
            elif isinstance(block, Prose):
                _read_prose(task, block)
            else:
                _read_items(task, block)
                task.has_open_subtask |= _any_open(block)
        task.has_open_subtask |= part is not section and part.title.startswith("[ ]")
    ticked = any(item.checked for item in section.items())
    done = bool(DONE_MARK.search(section.title) or ticked and not task.has_open_subtask)
    _read_title(task, title or heading_text(section), done)
    return task


def _names_step(section: Section) -> bool:
    title = heading_text(section)
    other = vocabulary.numbered(title)
    return bool(STEP.fullmatch(title) or other and other.kind in (vocabulary.TASK, vocabulary.EITHER))


def heading_text(section: Section) -> str:
    return unmarked(re.sub(r"^\[ \]", "", DONE_MARK.sub("", section.title)).strip())


def settle_ids(tasks: list[Task]) -> None:
    """Take ids from the start of the text where that is what they are: `T001 Add` but not `S3 upload`."""
    found = [
        None if "id" in task.fields else LEADING_ID.fullmatch(task.fields.get("title", "")) for task in tasks
    ]
    families = Counter(id_prefix(own) for own in {match[1] for match in found if match})
    everywhere = all(match or "id" in task.fields for task, match in zip(tasks, found, strict=True))
    for task, match in zip(tasks, found, strict=True):
        if not match:
            continue
        marked = match.string[match.end(1)] != " "
        if SURE_ID.fullmatch(match[1]) or families[id_prefix(match[1])] > 1 and (everywhere or marked):
            title = match[2]
            while tag := re.match(r"\[(P|US\d+)\] *(?=\S)", title):
                task.fields |= {"parallel": True} if tag[1] == "P" else {"user_story_id": tag[1]}
                title = title[tag.end() :]
            unpaired = match.string.startswith("**") and title.count("**") % 2
            task.fields |= {"id": match[1], "title": title.replace("**", "", 1) if unpaired else title}


def _read_title(task: Task, text: str, checked: bool | None) -> None:
    text = text.strip()
    if struck := _STRUCK.fullmatch(text):
        text = struck[1]
        task.fields.setdefault("status", "done" if checked else "cancelled")
    if checked is None and DONE_MARK.search(text):
        text, checked = DONE_MARK.sub("", text).strip(), True
    bare = text.replace("**", "", 2) if text.startswith("**") else text
    if step := STEP.fullmatch(bare) or re.fullmatch(r"(\d{1,4})[.)] (.+)", bare):
        if "." in step[1]:
            task.fields["id"] = step[1]
        task.number, text = step[1], step[2] or text
    task.mentions += MENTION.findall(text.replace("**", ""))
    task.fields["title"] = text
    task.fields.setdefault("status", "done" if checked else "todo")


def _read_items(task: Task, items: list[Item]) -> None:
    for item in items:
        text = " ".join(line.strip() for line in item.text.split("\n"))
        if item.checked is None and not item.children and _read_label(task, text):
            pass
        elif text:
            task.fields.setdefault("steps", []).append(text + " (optional)" * item.optional)
        for prose in item.prose:
            _read_prose(task, prose)
        _read_items(task, item.children)


def _read_prose(task: Task, prose: Prose) -> None:
    if prose.verbatim or not _read_label(task, prose.text):
        add_text(task.fields, "details", prose.text)


def _read_label(task: Task, text: str) -> bool:
    """Take a line such as `Priority: high` as a key. Prose never becomes a command or a test id."""
    label, value = label_of(text) or ("", "")
    role = role_of(label)
    fields: dict[str, Any] = task.fields
    if not value:
        return role == "steps"
    if role == "depends_on":
        task.mentions.append(value)
        add_text(fields, "details", text)
    elif role == "passes" and "status" not in fields and (fold(label) == "status" or state_of(value)):
        fields["status"] = value
    elif role in ("priority", "category", "description") and role not in fields:
        fields[role] = value
    elif role == "outputs" and role not in fields and re.fullmatch(r"[^\s,]+(, ?[^\s,]+)*", value):
        fields[role] = value
    else:
        return False
    return True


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
