"""Decide which parts of a Markdown document are features, phases and goals."""

from __future__ import annotations

import re
from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Any

from harness.importers import roadmap, vocabulary
from harness.importers.markdown_tasks import (
    ASIDES,
    DONE_MARK,
    EXCLUDED,
    LEADING_ID,
    SURE_ID,
    TASK_WORDS,
    groups_tasks,
    has_box,
    has_id,
    heading_text,
    is_named,
    item_task,
    keep_cited_phases,
    label_of,
    section_task,
    settle_ids,
    with_subtasks,
    word_of,
)
from harness.importers.outline import PHASE, STEP, Item, Prose, Section, Table, read_outline, unmarked
from harness.importers.phases import GOAL_WORDS, PHASE_WORDS, add_text
from harness.importers.plan import Source, Task, quote, some
from harness.importers.tables import header_roles, read_rows
from harness.importers.vocabulary import EITHER, TASK, Numbered, numbered, state_of

_CRITERIA = ("success", "success_criteria")

_ENGLISH = re.compile(
    r"(?i)\b(?:the|and|of|with|from|that|this|when|are|should|must"
    r"|add|create|write|build|make|fix|update|setup|implement|check|install|run)\b"
)


def read_markdown(text: str, name: str, indented_code: bool = True) -> Source:
    root = read_outline(text, name, indented_code)
    remarks = _translate(root)
    if roadmap.is_roadmap(root):
        source = roadmap.read_roadmap(root)
        source.goals = _Reader(roadmap.preface(root), name).read().goals
    else:
        source = _Reader(root, name).read()
    source.remarks[:0] = remarks
    return source


@dataclass(frozen=True)
class _Scope:
    """Where in the document a block stands."""

    phase: dict[str, Any] | None = None
    category: str | None = None
    key: str | None = None  # The key of the goals or the phase that text here belongs to.
    aside: bool = False  # Plain bullets here are remarks, not tasks.
    excluded: bool = False
    done: bool = False  # Under "Done", or a phase marked so: a bullet needs no tick of its own.


class _Reader:
    def __init__(self, root: Section, name: str) -> None:
        self.root, self.name = root, name
        self.source = Source()
        self.skipped: list[int] = []
        self.tables: list[tuple[Table, _Scope]] = []
        # Plain bullets are tasks only where nothing marks the tasks more clearly.
        self.boxes = any(item.checked is not None for item in root.items())
        titles = [heading_text(section) for section in root.walk()]
        self.numbered = sum(map(has_id, titles)) > 1
        self.steps = any(self._is_step(section, False) for section in root.walk())
        self.structured = self.steps or any(map(PHASE.fullmatch, titles))
        self.marked = self._marked(root)

    def read(self) -> Source:
        self._section(self.root, _Scope(), bullets=not self.marked and not self.structured)
        for table, scope in self.tables if not self.source.tasks else ():
            self.skipped.remove(table.rows[0].line)
            self._add(read_rows(table.rows, self.name), scope)
        settle_ids(self.source.tasks)
        if self.skipped:
            lines = some(map(str, sorted(self.skipped)))
            self.source.remarks.append(f"lists and tables that are not tasks were left out: line {lines}")
        return self.source

    def _is_step(self, section: Section, in_phase: bool) -> bool:
        title = heading_text(section)
        if re.match(r"\[[ xX]\] ", section.title) and not PHASE.fullmatch(title):
            return True
        found = LEADING_ID.fullmatch(title)
        by_id = found and (SURE_ID.fullmatch(found[1]) or self.numbered and has_id(title))
        return bool(STEP.fullmatch(title) or by_id or in_phase and re.match(r"\d+\.\d+\.? ", title))

    def _marked(self, section: Section, in_phase: bool = False) -> bool:
        """Whether it has tasks that are marked as such: by a checkbox, a heading or a table's header."""
        if self._key(heading_text(section), in_phase) in _CRITERIA:
            return False
        criteria = False
        for block in section.blocks:
            if isinstance(block, Prose) and (label := label_of(block.text)):
                criteria = not label.value and self._key(label.name, in_phase) in _CRITERIA
            elif isinstance(block, Table) and self._holds_tasks(block, in_phase):
                return True
            elif isinstance(block, list) and not criteria and any(map(has_box, block)):
                return True
        return any(
            self._is_step(child, in_phase) or self._marked(child, in_phase) for child in section.children
        )

    def _holds_tasks(self, table: Table, in_phase: bool) -> bool:
        """Beside checkboxes, steps or phases, a table with a status column only sums them up."""
        roles = header_roles(table.rows[0].cells)
        wanted = {"id"} if self.structured and not in_phase else {"id", "passes", "depends_on"}
        return bool(roles & wanted) and not (self.boxes or self.steps)

    def _key(self, label: str, in_phase: bool) -> str | None:
        return (PHASE_WORDS if in_phase else GOAL_WORDS).get(word_of(label))

    def _enter(self, scope: _Scope, label: str) -> _Scope:
        word, key = word_of(label), self._key(label, scope.phase is not None)
        if key or word in ASIDES or word in EXCLUDED:
            return replace(scope, key=key, aside=True, excluded=scope.excluded or word in EXCLUDED)
        if word in TASK_WORDS:
            return replace(scope, key=None, aside=False)
        return replace(
            scope, category=label.rstrip(":"), key=None, done=scope.done or state_of(word) == "done"
        )

    def _section(self, section: Section, scope: _Scope, bullets: bool) -> None:
        self._blocks(section, scope, bullets)
        for child in section.children:
            title = heading_text(child)
            if scope.excluded:
                self._section(child, scope, bullets)
            elif (found := PHASE.fullmatch(title)) and not (scope.aside and not self._marked(child, True)):
                self._phase(child, found[1], found[2])
            elif self._is_step(child, scope.phase is not None) and not groups_tasks(child):
                self._add([section_task(child)], scope)
            elif section is self.root and child.level == 1 and len(section.children) == 1:
                self._section(child, scope, bullets)
            else:
                inner = self._enter(scope, title)
                wanted = word_of(title) in TASK_WORDS and scope.phase is None and not self.marked
                self._section(child, inner, bullets or wanted)

    def _phase(self, section: Section, own: str, title: str) -> None:
        phase: dict[str, Any] = {"id": own, "name": title} if title else {"id": own}
        self.source.add_phase(phase, f"line {section.line}")
        before = len(self.source.tasks)
        scope = _Scope(phase, done=bool(DONE_MARK.search(section.title)))
        self._section(section, scope, bullets=not self._marked(section, True))
        if len(self.source.tasks) == before:
            task = section_task(section, title or f"Phase {own}")
            task.mentions.clear()
            self._add([task], _Scope(phase))
        keep_cited_phases(phase)

    def _blocks(self, section: Section, outer: _Scope, bullets: bool) -> None:
        scope, listed = outer, False
        for at, block in enumerate(section.blocks):
            if isinstance(block, Prose):
                label = None if block.verbatim else label_of(block.text)
                leads_list = at + 1 < len(section.blocks) and isinstance(section.blocks[at + 1], list)
                if (
                    label
                    and not label.value
                    and (leads_list or self._key(label.name, scope.phase is not None))
                ):
                    scope = self._enter(outer, unmarked(label.name))
                elif block.verbatim or not self._labelled(block.text, scope):
                    top = section.level <= 1 or bool(PHASE.fullmatch(heading_text(section)))
                    self._text(block.text, scope, intro=top and not (block.verbatim or label or listed))
                else:
                    scope = outer
                continue
            if isinstance(block, list):
                self._list(block, scope, bullets)
            elif self._holds_tasks(block, scope.phase is not None) and not scope.aside:
                self._add(read_rows(block.rows, self.name), scope)
            else:
                self.skipped.append(block.rows[0].line)
                if header_roles(block.rows[0].cells) and not scope.aside:
                    self.tables.append((block, scope))
            scope, listed = outer, True

    def _labelled(self, text: str, scope: _Scope) -> bool:
        label, value = label_of(text) or ("", "")
        if key := value and self._key(label, scope.phase is not None):
            self._text(value, replace(scope, key=key))
        return bool(key)

    def _text(self, text: str, scope: _Scope, intro: bool = False) -> None:
        if scope.phase is not None:
            add_text(scope.phase, scope.key or ("purpose" if intro else "notes"), text)
        elif scope.key or intro and not (scope.aside or self.source.tasks):
            add_text(self.source.goals, scope.key or "what", text)

    def _list(self, items: list[Item], scope: _Scope, bullets: bool) -> None:
        checklist = any(item.checked is not None for item in items)
        criteria = scope.key in _CRITERIA
        left_out, items = False, with_subtasks(items)
        lists_phases = any(item.children and PHASE.fullmatch(unmarked(item.text)) for item in items)
        for item in items:
            text = " ".join(item.text.split())
            if not (text or item.children or item.prose):
                continue
            plain = item.checked is None
            phase = None if scope.aside or scope.phase else PHASE.fullmatch(unmarked(text))
            if phase and self.structured:
                left_out = True  # An overview of the phases that have their own sections.
            elif phase and (item.children or plain and lists_phases):
                self._phase(Section(item.line, 7, text, [*item.prose, item.children]), phase[1], phase[2])
            elif plain and not item.children and scope.phase and self._labelled(text, scope):
                continue
            elif (
                scope.excluded
                or criteria
                or not (has_box(item) or not scope.aside and (bullets or checklist))
            ):
                for part in item.walk():
                    self._text(" ".join(part.text.split()), scope)
                left_out = left_out or not scope.key
            elif plain and item.children and has_box(item) and not item.prose and not is_named(text):
                self._list(item.children, self._enter(scope, unmarked(text)), bullets)
            else:
                self._add([item_task(replace(item, checked=True) if plain and scope.done else item)], scope)
        if left_out:
            self.skipped.append(items[0].line)

    def _add(self, tasks: list[Task], scope: _Scope) -> None:
        for task in tasks:
            if scope.category:
                task.fields.setdefault("category", scope.category)
            if scope.phase:
                task.fields.setdefault("phase", scope.phase["id"])
        self.source.tasks += tasks


def _translate(root: Section) -> list[str]:
    """Give the headings of other languages their English form, with a remark for each guessed word."""
    found = {
        id(section): heading
        for section in root.walk()
        if not _has_english_form(section) and (heading := numbered(section.title))
    }
    if not found:
        return []
    guessed = _guess_task_words(root, found)

    def is_task(section: Section) -> bool:
        heading = found.get(id(section))
        if heading is None:
            return bool(STEP.fullmatch(heading_text(section)))
        return heading.kind == TASK or heading.word in guessed

    def rewrite(section: Section) -> None:
        heading = found.get(id(section))
        kind = TASK if is_task(section) else heading and heading.kind
        holds_tasks = kind in (TASK, EITHER) and any(map(is_task, section.walk()[1:]))
        # The title of the whole document may be `Task 7: ...`, with the real tasks below it.
        if heading and section.level == 1 and len(root.children) == 1 and holds_tasks:
            kind = None
        elif kind == EITHER:
            kind = vocabulary.PHASE if holds_tasks else TASK
        if heading and kind in (TASK, vocabulary.PHASE):
            own = heading.title or section.title.removeprefix(heading.marks) * (kind == TASK)
            section.title = f"{heading.marks}{kind.title()} {heading.number}: {own}"
        # What stands inside a task stays in its own words, as that task's steps.
        for child in section.children if kind != TASK else ():
            rewrite(child)

    rewrite(root)
    return [f"headings such as {quote(title)} were read as tasks" for title in guessed.values()]


def _has_english_form(section: Section) -> bool:
    title = heading_text(section)
    return bool(STEP.fullmatch(title) or PHASE.fullmatch(title))


def _is_in_english(root: Section) -> bool:
    """There, the words for a task are all known, so any other one heads a group."""
    sections = root.walk()
    prose = [
        one.text for part in sections for one in part.blocks if isinstance(one, Prose) and not one.verbatim
    ]
    texts = [*(section.title for section in sections), *prose, *(item.text for item in root.items())]
    return any(map(_ENGLISH.search, texts))


def _guess_task_words(root: Section, found: dict[int, Numbered]) -> dict[str, str]:
    """Unlisted words, each with a sample, that number several checklists where nothing else names tasks."""
    sections = root.walk()
    if any(one.kind in (TASK, EITHER) for one in found.values()) or any(
        STEP.fullmatch(heading_text(section)) for section in sections
    ):
        return {}
    families: dict[str, list[Section]] = defaultdict(list)
    for section in sections:
        heading = found.get(id(section))
        if heading and heading.kind is None and heading.set_off and heading.title and len(heading.word) > 1:
            families[heading.word].append(section)
    guessed, in_english = {}, bool(families) and _is_in_english(root)
    for word, members in families.items():
        items = [item for section in members for item in section.items()]
        is_id = re.search(r"[A-Z]{2}[-_]?\d", members[0].title)
        if (
            len({found[id(section)].number for section in members}) > 1
            and any(item.checked is not None for item in items)
            and not any(id(inner) in found for section in members for inner in section.walk()[1:])
            and not (word.isascii() and (is_id or in_english))
        ):
            guessed[word] = members[0].title
    return guessed
