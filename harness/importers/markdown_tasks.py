"""Tell which headings of an outline name tasks and phases, and make a task of an item or a section."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import replace
from typing import Any

from harness.importers.outline import FRONT_MATTER, Item, Prose, Section, label_of, read_outline, unmarked
from harness.importers.plan import Task, add_items, add_text
from harness.importers.vocabulary import (
    EITHER,
    GOAL_WORDS,
    GROUP,
    PHASE,
    SECTION_WORDS,
    TASK,
    Numbered,
    fold,
    id_prefix,
    numbered,
    role_of,
    state_of,
    topic_of,
)
from harness.store.yaml_text import load_yaml

_LEADING_ID = re.compile(
    r"(?s)[*`\[]{0,3}([A-Z]{1,8}[-_]?\d+(?:[.-]\d+)*[a-z]?|\d+(?:\.\d+)+)"
    r"(?:[*`\]:.]{0,4}|\)) +(?:[–—-] )?(.+)"
)
_PLAN_ID = re.compile(  # as in GSD's `01-02-PLAN.md — Store a link`
    r"(?s)[*`]*(\d+(?:\.\d+)?[a-zA-Z]?-\d+[a-z]?)(?:-PLAN(?:\.md)?)?[*`:]*\s+(?:[:–—-]+\s+)?(\S.*)"
)
_SURE_ID = re.compile(r"[A-Z]+[-_]?0\d+[a-z]?|[TF]\d{3,}[a-z]?")
# M1, Q3, P0 and V2 head groups: a milestone, a quarter, a priority, a version.
_ID_HEADING = re.compile(r"(?![MQPV]\d)[A-Z]{1,8}[-_]?\d+(\.\d+)*(:| [–—-]) ")
_PLAIN_NUMBER = re.compile(r"(\d{1,4}[a-z]?)[.):] (.+)|(\d{1,4}(?:\.\d+)+)\.? (.+)")
_DONE_MARK = re.compile(
    r"(?i)^(?:✅|✔|\[x\](?= ))\ufe0f?"
    r"|(?:[✅✔✓]\ufe0f?(?: (?:done|completed?))?|[(\[](?:done|completed?)[)\]])$"
)
_MENTION = re.compile(
    r"(?i)(?:depends on|blocked by|(?<=\()(?:after|needs|requires|depends|deps))\b:? ([^()\n]+)"
)
_STRUCK = re.compile(r"~~([^~]+)~~")
_ENGLISH = re.compile(
    r"(?i)\b(?:the|and|of|with|from|that|this|when|are|should|must"
    r"|add|create|write|build|make|fix|update|setup|implement|check|install|run)\b"
)


def title_of(section: Section) -> str:
    return unmarked(re.sub(r"^\[ \]", "", _DONE_MARK.sub("", section.title)).strip())


def is_marked_done(text: str) -> bool:
    return bool(_DONE_MARK.search(text))


def unpadded(number: str) -> str:
    """A roadmap writes one phase as both `5.1` and `05.1`."""
    return re.sub(r"^0+(?=\d)", "", number)


class Headings:
    """What a heading means can depend on the others of its document."""

    def __init__(self, root: Section) -> None:
        self._root, sections = root, root.walk()
        self._numbered = {section: found for section in sections if (found := numbered(title_of(section)))}
        self._have_ids = sum(bool(_ID_HEADING.match(title_of(section))) for section in sections) > 1
        self._guessed = self._guess_task_words()
        self.phases = {unpadded(found.number) for found in map(self.phase, sections) if found}

    def _kind(self, section: Section) -> str | None:
        found = self._numbered.get(section)
        if found and found.kind == EITHER:
            return PHASE if self._holds(section, TASK) else TASK
        return found and (TASK if found.word in self._guessed else found.kind)

    def _holds(self, section: Section, kind: str) -> bool:
        return any(self._kind(inner) == kind for inner in section.walk()[1:])

    def is_title(self, section: Section) -> bool:
        """The whole document's. It may read `Task 7`, with the real tasks below it."""
        if section.level > 1 or self._root.children != [section]:
            return False
        if self.is_task(section, False):
            return self._holds(section, TASK)
        return bool(section.children) or not self.names_phase(section)

    def names_phase(self, section: Section) -> bool:
        return self._kind(section) == PHASE

    def phase(self, section: Section) -> Numbered | None:
        """A milestone with phases in it only groups them."""
        is_phase = self.names_phase(section) and not self._holds(section, PHASE)
        return self._numbered[section] if is_phase and not self.is_title(section) else None

    def is_task(self, section: Section, in_phase: bool) -> bool:
        title = title_of(section)
        found = _LEADING_ID.fullmatch(title)
        is_marked = (
            self._kind(section) == TASK
            or re.match(r"\[[ xX]\] ", section.title)
            or (found and _SURE_ID.fullmatch(found[1]))
            or (self._have_ids and _ID_HEADING.match(title))
            or (in_phase and re.match(r"\d+\.\d+\.? ", title))
        )
        # `Feature 1` over phases, or over spec-kit's tasks, is a group of them.
        return bool(is_marked) and not (
            self._holds(section, PHASE)
            or any(item.checked is not None and re.match(r"\**T\d{3}", item.text) for item in section.items())
        )

    def has_marks(self, section: Section) -> bool:
        """Whether checkboxes or headings inside it say which are the tasks."""
        return any(item.checked is not None for item in section.items()) or any(
            self.names_phase(inner) or self.is_task(inner, False) for inner in section.walk()[1:]
        )

    def series(self, parent: Section, is_work: bool) -> dict[Section, bool]:
        """The subsections that could each be a task, and whether it is their numbers that say so."""
        unknown = [child for child in parent.children if not has_known_title(child)]
        counted = [child for child in parent.children if self._is_counted(child)]
        # Chapters are numbered too, but some of them are called `Overview` or `Risks`.
        are_tasks = len(counted) > 1 and (is_work or not any(map(has_known_title, counted)))
        if are_tasks and 2 * sum(map(self.has_marks, counted)) < len(counted):
            return dict.fromkeys(counted, True)
        is_titled = is_work and topic_of(title_of(parent)) in SECTION_WORDS
        are_leaves = not any(one.children or self.has_marks(one) for one in unknown)
        if is_titled and are_leaves and not all(map(Section.is_list, unknown)):
            return dict.fromkeys(unknown, False)
        return {}

    def _is_counted(self, section: Section) -> bool:
        """As `2. Add it` and `Fix 2: Add it` are."""
        found = self._numbered.get(section)
        if found and (found.kind in (PHASE, GROUP) or len(found.word) < 2):
            return False
        return bool(_PLAIN_NUMBER.fullmatch(title_of(section)) or (found and found.set_off and found.title))

    def _guess_task_words(self) -> set[str]:
        """Unlisted words that number several checklists, where no other heading names a task.

        In English the words for a task are all listed, so any other one heads a group.
        """
        if any(found.kind in (TASK, EITHER) for found in self._numbered.values()):
            return set()
        words = Counter(
            found.word
            for section, found in self._numbered.items()
            if found.kind is None and found.set_off and len(found.word) > 1 and not section.children
            if not _LEADING_ID.match(section.title) and any(item.has_box() for item in section.items())
        )
        texts = [one.title for one in self._root.walk()] + [item.text for item in self._root.items()]
        is_english = any(map(_ENGLISH.search, texts))
        return {word for word, uses in words.items() if uses > 1 and not (word.isascii() and is_english)}


def has_known_title(section: Section) -> bool:
    topic = topic_of(title_of(section))
    return topic in SECTION_WORDS or topic in GOAL_WORDS


def _as_step(text: str) -> Numbered | None:
    found = numbered(text)
    return found if found and found.kind in (TASK, EITHER) else None


def is_group(item: Item) -> bool:
    """A plain bullet above checkboxes, unless it is numbered as a task is."""
    found = _LEADING_ID.fullmatch(item.text)
    is_named = _as_step(unmarked(item.text)) or (found and _SURE_ID.fullmatch(found[1]))
    return item.checked is None and item.has_box() and not (item.prose or is_named)


def with_subtasks(items: list[Item]) -> list[Item]:
    """Kiro often writes `2.1` with no more indent than the task `2.` that it belongs to."""
    found: list[Item] = []
    parent = None
    for item in items:
        number = re.match(r"\**(\d{1,4})(?:((?:\.\d+)+[a-z]?)\.?|\.)\**\s", item.text)
        if number and item.checked is not None and number[2] and number[1] == parent:
            found[-1].children.append(item)
        else:
            parent = number[1] if number and item.checked is not None and not number[2] else None
            found.append(replace(item, children=list(item.children)))
    return found


def item_task(item: Item, done: bool = False) -> Task:
    """`done` counts for an item that has no checkbox of its own."""
    first, *more = item.text.split("\n")
    task = Task({}, f"line {item.line}", item.number)
    wrapped = [line.strip() for line in more if not _read_label(task, line.strip())]
    text = " ".join([first.strip(), *wrapped]).strip()
    if item.checked is None:
        text, done = _DONE_MARK.sub("", text).strip(), done or is_marked_done(text)
    _read_title(task, text, done if item.checked is None else item.checked)
    for prose in item.prose:
        _read_prose(task, prose)
    _read_items(task, item.children)
    task.has_open_subtask = _any_open(item.children)
    if item.optional:
        task.fields["optional"] = True
        task.fields.setdefault("priority", "low")
    return task


def section_task(section: Section, title: str | None = None, done: bool = False) -> Task:
    task = Task({}, f"line {section.line}")
    for part in section.walk():
        if part is not section and _as_step(title_of(part)):
            task.fields.setdefault("steps", []).append(part.title)
        elif part is not section:
            add_text(task.fields, "details", part.title)
        for block in part.blocks:
            if isinstance(block, Prose):
                _read_prose(task, block)
            else:
                _read_items(task, block)
                task.has_open_subtask |= _any_open(block)
        task.has_open_subtask |= part is not section and part.title.startswith("[ ]")
    is_ticked = any(item.checked for item in section.items()) and not task.has_open_subtask
    done = is_marked_done(section.title) or is_ticked or (done and not section.title.startswith("[ ]"))
    _read_title(task, title or title_of(section), done, is_heading=title is None)
    return task


def phase_task(phase: dict[str, Any], section: Section, done: bool, in_roadmap: bool) -> Task:
    """A phase without tasks is one. In a roadmap, it is checked by its success criteria."""
    name = phase.get("name") or f"Phase {phase['id']}"
    if not in_roadmap:
        return replace(section_task(section, name, done), mentions=[])
    fields = {
        "id": f"phase-{phase['id']}",
        "description": f"{name}: {phase['purpose']}" if "purpose" in phase else name,
        "steps": phase.get("success_criteria"),
        "status": "done" if done and not _any_open(section.items()) else "todo",
    }
    return Task(fields, f"line {section.line}")


def front_matter_task(text: str, name: str) -> dict[str, Any] | None:
    """A file that is one task, as Backlog.md writes it: its keys in YAML, and its criteria as a checklist."""
    front = FRONT_MATTER.match(text)
    if not front or not all(re.search(f"(?m)^{key}:", front[1]) for key in ("id", "title", "status")):
        return None
    # Backlog.md leaves `assignee: @name` unquoted, which is no YAML.
    quoted = re.sub(r"(?m)(^\w+: +\[?|^ *- +|(?<=\w), *)(@[\w.-]+)(?= *[],]| *$)", r'\1"\2"', front[1])
    fields = load_yaml("\n" + quoted, name, exact_decimals=True)
    if not isinstance(fields, dict):
        return None
    for section in read_outline(text, name, indented_code=True).walk():
        if GOAL_WORDS.get(topic := topic_of(section.title)) == "success" and topic != "definitionofdone":
            criteria = [re.sub(r"^#\d+ ", "", " ".join(item.text.split())) for item in section.items()]
            add_items(fields, "steps", *criteria)
    if body := re.sub(r"<!--.*?-->\n?", "", text[front.end() :]).strip():
        fields.setdefault("details", body)
    return fields


def settle_ids(tasks: list[Task], in_roadmap: bool = False) -> None:
    """Take ids from the start of the text where that is what they are: `T001 Add` but not `S3 upload`."""
    pattern = _PLAN_ID if in_roadmap else _LEADING_ID
    unnamed = [task for task in tasks if "id" not in task.fields]
    found = [(task, match) for task in unnamed if (match := pattern.fullmatch(task.fields.get("title", "")))]
    uses = Counter(match[1] for _, match in found)
    families = Counter(map(id_prefix, uses))
    for task, match in found:
        id, title = match.groups()
        is_family = families[id_prefix(id)] > 1
        if in_roadmap:
            is_id = uses[id] == 1
        elif len(found) == len(unnamed):
            is_id = is_family or bool(_SURE_ID.fullmatch(id))
        else:
            # `Step 2: ADR-007 is written` has its number already, and cites a document.
            signs = [is_family, match.string[match.end(1)] != " ", bool(_SURE_ID.fullmatch(id))]
            is_id = bool(re.fullmatch(r"[TF]\d{3,}[a-z]?", id)) or (sum(signs) > 1 and not task.number)
        if is_id:
            while tag := re.match(r"\[(P|US\d+)\] *(?=\S)", title):
                task.fields |= {"parallel": True} if tag[1] == "P" else {"user_story_id": tag[1]}
                title = title[tag.end() :]
            unpaired = match.string.startswith("**") and title.count("**") % 2
            task.fields |= {"id": id, "title": title.replace("**", "", 1) if unpaired else title}
        if in_roadmap:
            task.mentions.clear()  # A plan's line speaks of waves and of other phases, not only of plans.


def settle_phases(phases: list[dict[str, Any]], in_roadmap: bool) -> None:
    """`Dependencies:` may as well list libraries, so only what cites a phase counts."""
    known = {unpadded(phase["id"]): phase["id"] for phase in phases}
    for phase in phases:
        if in_roadmap and "purpose" not in phase and len(phase.get("goals", ())) == 1:
            phase["purpose"] = phase.pop("goals")[0]
        for text in phase.pop("depends_on", ()):
            cited = [known.get(unpadded(number), number) for number in _cited_phases(text)]
            # A roadmap may cite a phase that has been archived.
            kept = [id for id in cited if id != phase["id"] and (unpadded(id) in known or not in_roadmap)]
            for id in kept:
                add_text(phase, "depends_on", id)
            if kept != cited or not re.fullmatch(r"(?i)(phases?|and|none|[\d\W])*", text):
                add_text(phase, "notes", f"Depends on: {text}")


def _cited_phases(text: str) -> list[str]:
    said = re.sub(r" ?\([^()]*\)|(?:;| [–—] ).*|(?i:^no(?:ne|thing)\b).*", "", text)
    lists = re.findall(
        r"(?i)(?:^|phases? )((?:(?:\d[\d.]*|(?-i:[IVX]+|[A-Z]))\b(?:,? and |, ?| & )?)+)", said
    )
    return [number for part in lists for number in re.findall(r"\d+(?:\.\d+)*|[A-Z]+", part)]


def _any_open(items: list[Item]) -> bool:
    """Whether a box is still to be ticked. An optional or struck item is not owed, nor is what it holds."""
    owed = (item for item in items if not (item.optional or _STRUCK.fullmatch(item.text.strip())))
    return any(item.checked is False or _any_open(item.children) for item in owed)


def _read_title(task: Task, text: str, done: bool, is_heading: bool = False) -> None:
    if struck := _STRUCK.fullmatch(text):
        text = struck[1]
        task.fields.setdefault("status", "done" if done else "cancelled")
    bare = text.replace("**", "", 2) if text.startswith("**") else text
    step = numbered(bare) if is_heading and not _LEADING_ID.match(bare) else _as_step(bare)
    if step and (step.set_off or step.kind):
        task.number, text = step.number, step.title or text
        if "." in step.number:
            task.fields["id"] = step.number
    elif (plain := _PLAIN_NUMBER.fullmatch(bare)) and plain[1]:
        task.number, text = plain[1], plain[2]
    task.mentions += _MENTION.findall(text.replace("**", ""))
    task.fields["title"] = text
    task.fields.setdefault("status", "done" if done else "todo")


def _read_items(task: Task, items: list[Item]) -> None:
    for item in items:
        text = " ".join(line.strip() for line in item.text.split("\n"))
        is_key = item.checked is None and not item.children and _read_label(task, text)
        if text and not is_key:
            task.fields.setdefault("steps", []).append(text + " (optional)" * item.optional)
        for prose in item.prose:
            _read_prose(task, prose)
        _read_items(task, item.children)


def _read_prose(task: Task, prose: Prose) -> None:
    if prose.verbatim or not _read_label(task, prose.text):
        add_text(task.fields, "details", prose.text)


def _read_label(task: Task, text: str) -> bool:
    """Take a line such as `Priority: high` as a key. Prose never becomes a command or a test id."""
    label, value = label_of(text)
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
