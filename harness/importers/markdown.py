"""Decide which parts of a Markdown document are features, phases and goals.

One walk notes each list, table and heading that could give tasks, with the form in which it is written.
The clearest form then wins, in each phase and outside them. If another is about as likely, nothing is taken.
"""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Any

from harness.errors import HarnessError
from harness.importers import markdown_tasks as tasks
from harness.importers.outline import Block, Item, Prose, Section, label_of, read_outline, unmarked
from harness.importers.plan import Source, Task, add_text, by_an_agent, invalid, quote, some
from harness.importers.tables import header_roles, read_rows
from harness.importers.vocabulary import (
    ASIDE,
    EXCLUDED,
    GOAL_WORDS,
    PHASE,
    PHASE_WORDS,
    SECTION_WORDS,
    WORK,
    Numbered,
    numbered,
    state_of,
    topic_of,
)
from harness.model.text import count, shell_word

_CRITERIA = ("success", "success_criteria")
_UNPLANNED = r"(?i)\W*(?:[\d.-]+\W+)?(?:TBD|to be planned)\W*(?:\(.*\))?"
_AFTER_NAME = r" \(\d+(?:/\d+)? plans?\)(?: [–—-]+)? ?| [–—-]+ "  # of a phase in an overview
_FINISHED = r"(?i)\W*(?:complete|done|shipped)|(\d+)/\1 (?:plans? )?complete"


class Form(IntEnum):
    """The ways to write tasks, the clearest first."""

    TASK_HEADINGS = 0
    NUMBERED_WORK = 1  # `1. Add it` as a heading in a phase, or under a title such as `Changes`
    CHECKBOXES = 2
    TASK_TABLE = 3
    LISTED_WORK = 4  # whatever else stands under such a title
    NUMBERED_HEADINGS = 5
    BULLETS = 6
    OTHER_TABLE = 7
    WHOLE_PHASES = 8
    NO_TASKS = 9


# How many times as many tasks another reading must give to be as likely as one of these forms.
_ODDS = {Form.TASK_HEADINGS: 4, Form.NUMBERED_WORK: 3, Form.CHECKBOXES: 2}


@dataclass(eq=False)
class _Phase:
    data: dict[str, Any]
    path: tuple[Section, ...]
    done: bool
    is_unplanned: bool = False  # It has a placeholder among its tasks.

    @property
    def section(self) -> Section:
        return self.path[-1]


@dataclass(frozen=True)
class _Scope:
    """Where in the document a block stands."""

    path: tuple[Section, ...]
    phase: _Phase | None = None
    category: str | None = None
    key: str | None = None  # of the goals or the phase, if text here belongs to one
    sort: str | None = None  # what the nearest known title says: WORK, ASIDE or EXCLUDED
    work: Section | None = None  # the outermost section whose title says WORK
    done: bool = False  # Under "Done", a bullet needs no tick of its own.


@dataclass(eq=False)
class _Find:
    form: Form
    line: int
    scope: _Scope
    content: Section | Prose | list[Item]  # the prose is a table

    @property
    def size(self) -> int:
        """How many tasks it would give."""
        if isinstance(self.content, Section):
            return 1
        return len(self.content.rows) - 1 if isinstance(self.content, Prose) else len(self.content)


def read_markdown(text: str, name: str, choice: str | None = None, indented_code: bool = True) -> Source:
    """With a `choice`, only the sections of that title are read, and their clearest form is taken."""
    root = read_outline(text, name, indented_code)
    if choice and not _only(root, choice).children:
        titles = some(quote(tasks.title_of(section)) for section in root.walk()[1:])
        raise invalid(name, None, f"has no section {quote(choice)}", f"use one of {titles}")
    reader = _Reader(_only(root, choice), name)
    taken = reader.clearest()
    if choice is None and (readings := reader.doubts(taken)):
        raise _ambiguous(root, name, readings)
    return reader.source_of(taken)


def _only(root: Section, title: str | None) -> Section:
    if not title:
        return root
    titled = [one for one in root.walk() if tasks.title_of(one).casefold() == title.casefold()]
    inner = {section for one in titled for section in one.walk()[1:]}
    return replace(root, blocks=[], children=[replace(one, level=1) for one in titled if one not in inner])


class _Reader:
    def __init__(self, root: Section, name: str) -> None:
        self.root, self.name = root, name
        self.goals: dict[str, Any] = {}
        self.phases: list[_Phase] = []
        self.finds: list[_Find] = []
        self.headings = tasks.Headings(root)
        self.names_work = any(
            SECTION_WORDS.get(topic_of(one.title)) == WORK for one in root.walk() if one.level > 1
        )
        self.is_roadmap = False  # GSD's: only the `Plans` of its phases are tasks.
        self.ticked: set[str] = set()  # the phases that an overview marks as done
        self.unlisted: set[_Phase | None] = set()  # where text that is no list may describe work
        self._section(_Scope((root,)))
        # Whether the document is little more than lists under headings.
        asides = {find.scope.path[-1] for find in self.finds if find.scope.sort == ASIDE}
        has_code = any(block.verbatim and not block.rows for one in root.walk() for block in one.prose())
        self.is_list = not self.unlisted and len(asides) < 2 and not has_code

    # The walk

    def _section(self, scope: _Scope) -> None:
        section = scope.path[-1]
        self._blocks(scope)
        if scope.sort in (None, WORK) and not section.is_list():
            self.unlisted.add(scope.phase)
        series = self.headings.series(section, is_work=scope.sort == WORK or scope.phase is not None)
        for child in section.children:
            inner = replace(scope, path=(*scope.path, child))
            phase = self.headings.phase(child)
            if scope.sort == EXCLUDED or self.headings.is_title(child):
                self._section(inner)
            elif phase and self._is_new(phase) and (scope.sort != ASIDE or self.headings.has_marks(child)):
                self._phase(child, phase, scope)
            elif self.headings.is_task(
                child, in_phase=bool(scope.phase or self.headings.names_phase(section))
            ):
                self._note_section(Form.TASK_HEADINGS, child, scope)
            elif child not in series or scope.sort == ASIDE:
                self._section(self._enter(inner, tasks.title_of(child), child))
            elif scope.sort == WORK or scope.phase:
                self._note_section(Form.NUMBERED_WORK if series[child] else Form.LISTED_WORK, child, scope)
            else:
                self._note_section(Form.NUMBERED_HEADINGS, child, scope)
                self._section(self._enter(inner, tasks.title_of(child), child))

    def _note_section(self, form: Form, section: Section, scope: _Scope) -> None:
        self.finds.append(_Find(form, section.line, scope, section))

    def _key(self, label: str, scope: _Scope) -> str | None:
        return (PHASE_WORDS if scope.phase else GOAL_WORDS).get(topic_of(label))

    def _enter(self, scope: _Scope, label: str, section: Section | None = None) -> _Scope:
        """The scope below a label, or the heading of `section`."""
        topic, key = topic_of(label), self._key(label, scope)
        sort, state = SECTION_WORDS.get(topic), state_of(topic) if len(topic) > 2 else None
        if scope.sort == EXCLUDED:
            return scope
        if key:
            return replace(scope, key=key, sort=EXCLUDED if key in _CRITERIA else ASIDE)
        if sort in (ASIDE, EXCLUDED):
            return replace(scope, key=None, sort=sort)
        if sort == WORK:
            return replace(scope, key=None, sort=WORK, work=scope.work or section)
        # Beside `To do`, the tasks stand under `In progress` and `Done` too.
        sort = WORK if state and scope.sort is None and self.names_work else scope.sort
        return replace(
            scope, key=None, sort=sort, category=label.rstrip(":"), done=scope.done or state == "done"
        )

    def _is_new(self, heading: Numbered) -> bool:
        """`Phase 3 Notes` only speaks of a phase."""
        return heading.set_off or all(phase.data["id"] != heading.number for phase in self.phases)

    def _phase(self, section: Section, heading: Numbered, outer: _Scope) -> None:
        name = re.sub(r" ?\(INSERTED\)$", "", heading.title)
        data = {"id": heading.number, "name": name} if name else {"id": heading.number}
        self.phases.append(_Phase(data, (*outer.path, section), done=tasks.is_marked_done(section.title)))
        self._section(_Scope(self.phases[-1].path, self.phases[-1]))

    def _blocks(self, outer: _Scope) -> None:
        section, scope, is_intro = outer.path[-1], outer, True
        is_top = section.level <= 1 or (outer.phase is not None and outer.phase.section is section)
        for block, following in zip(section.blocks, [*section.blocks[1:], None], strict=False):
            if isinstance(block, list):
                self._list(block, scope)
                scope, is_intro = outer, False
            elif block.rows:
                self._table(block, scope)
                scope, is_intro = outer, False
            elif block.verbatim or not (label := label_of(block.text)[0]):
                self._text(block.text, scope, is_intro=is_top and is_intro and not block.verbatim)
            elif self._labelled(block.text, outer):
                scope = self._enter(outer, label) if topic_of(label) == "plans" else outer
            elif not label_of(block.text)[1] and (isinstance(following, list) or self._key(label, outer)):
                scope = self._enter(outer, unmarked(label))
            else:
                self._text(block.text, scope)

    def _labelled(self, text: str, scope: _Scope) -> bool:
        """Take a line such as `Goal: A skeleton` as that key."""
        name, value = label_of(text)
        topic = topic_of(name)
        if scope.phase and (topic == "plans" or "(what must be true)" in text.lower()):
            self.is_roadmap = True
        if scope.phase and value and topic in ("plans", "status"):
            scope.phase.done |= bool(re.match(_FINISHED, value))
            return topic == "plans"
        key = self._key(name, scope) if value else None
        if key and not re.fullmatch(_UNPLANNED, value):
            self._text(value, replace(scope, key=key))
        return bool(key)

    def _text(self, text: str, scope: _Scope, is_intro: bool = False) -> None:
        if re.match(r"</?(?:details|summary)", text):
            return
        if scope.phase:
            add_text(scope.phase.data, scope.key or ("purpose" if is_intro else "notes"), text)
        elif scope.key or (is_intro and scope.sort is None and not self.finds):
            add_text(self.goals, scope.key or "what", text)

    def _table(self, table: Prose, scope: _Scope) -> None:
        roles = header_roles(table.rows[0].cells) if scope.sort in (None, WORK) else set()
        is_clear = "id" in roles or roles & {"passes", "depends_on"} or (roles and scope.sort == WORK)
        form = Form.TASK_TABLE if is_clear else Form.OTHER_TABLE if roles else Form.NO_TASKS
        self.finds.append(_Find(form, table.rows[0].line, scope, table))

    def _list(self, items: list[Item], scope: _Scope) -> None:
        items = [item for item in tasks.with_subtasks(items) if not self._is_no_task(item, scope)]
        has_boxes = any(item.has_box() for item in items) and scope.sort != EXCLUDED
        if scope.key and not has_boxes:
            self._keep_as_text(items, scope)
        elif has_boxes:
            is_checklist = any(item.checked is not None for item in items)
            for item in items:
                if tasks.is_group(item):
                    self._list(item.children, self._enter(scope, unmarked(item.text)))
                else:
                    form = Form.CHECKBOXES if is_checklist or item.has_box() else Form.BULLETS
                    self.finds.append(_Find(form, item.line, scope, [item]))
        elif items:
            forms = {None: Form.BULLETS, WORK: Form.LISTED_WORK}
            self.finds.append(_Find(forms.get(scope.sort, Form.NO_TASKS), items[0].line, scope, items))

    def _is_no_task(self, item: Item, scope: _Scope) -> bool:
        """An item may be empty, a placeholder, a key of its phase, or a phase. It is dealt with as that."""
        text = " ".join(item.text.split())
        if scope.phase and re.fullmatch(_UNPLANNED, text):
            scope.phase.is_unplanned = True
            return True
        if scope.phase:
            return item.is_empty() or (
                item.checked is None and not item.children and self._labelled(text, scope)
            )
        heading = numbered(unmarked(text))
        if not heading or heading.kind != PHASE or not heading.set_off or scope.sort == EXCLUDED:
            return item.is_empty()
        number = tasks.unpadded(heading.number)
        if item.checked:
            self.ticked.add(number)
        is_mention = scope.sort == ASIDE or (self.headings.phases and not item.has_box())
        if is_mention or number in self.headings.phases:
            return not is_mention
        # A shipped phase of a roadmap keeps only its line in the overview.
        self.is_roadmap |= bool(re.search(r"\(\d+/\d+ plans?\)", text))
        if all(tasks.unpadded(phase.data["id"]) != number for phase in self.phases):
            name, *about = re.split(_AFTER_NAME, heading.title, maxsplit=1)
            blocks: list[Block] = [*map(Prose, filter(None, about)), *item.prose, item.children]
            self._phase(Section(item.line, 7, text, blocks), heading._replace(title=name), scope)
        return True

    def _keep_as_text(self, items: list[Item], scope: _Scope) -> None:
        for part in (part for item in items for part in item.walk()):
            self._text(" ".join(part.text.split()), scope)

    # The choice

    def clearest(self) -> list[_Find]:
        by_phase: dict[_Phase | None, list[_Find]] = {phase: [] for phase in (None, *self.phases)}
        for find in self.finds:
            by_phase[find.scope.phase].append(find)
        taken = [find for phase in self.phases for find in self._of_phase(phase, by_phase[phase])]
        if not self.phases:
            return _of_best_form(by_phase[None])
        # Beside phases, only those count that are marked as the phases' own are.
        best = min(find.form for find in taken)
        if best <= Form.CHECKBOXES and not self.is_roadmap:
            taken += [find for find in by_phase[None] if find.form == best and not _is_afterword(find)]
        return sorted(taken, key=lambda find: find.line)

    def _of_phase(self, phase: _Phase, finds: list[_Find]) -> list[_Find]:
        """Bullets among code and prose tell only a part of the work. Then the whole phase is one task."""
        best = _of_best_form(finds)
        form = best[0].form if best else Form.NO_TASKS
        if self.is_roadmap:
            is_clear = form <= Form.LISTED_WORK
        elif form == Form.LISTED_WORK:
            # `Tasks` under one topic of the phase says nothing of the lists under the others.
            is_part = best[0].scope.category and any(find.form == Form.BULLETS for find in finds)
            is_clear = not is_part and all(map(_is_whole, best))
        elif form == Form.BULLETS:
            # Of several lists in one section, any may hold files, results or criteria.
            holders = {find.scope.path[-1] for find in best}
            are_groups = 1 < len(holders) == len(finds)
            is_own = holders == {phase.section} and best == finds[:1]
            is_clear = (
                phase not in self.unlisted and (are_groups or is_own) and not any(map(_has_fields, best))
            )
        else:
            is_clear = form < Form.LISTED_WORK
        whole = _Find(Form.WHOLE_PHASES, phase.section.line, _Scope(phase.path, phase), phase.section)
        return best + [whole] * phase.is_unplanned if is_clear else [whole]

    def doubts(self, taken: list[_Find]) -> list[list[_Find]]:
        """The readings that are about as likely as each other, if there are such."""
        if not taken or self.is_roadmap:
            return []
        form = min(find.form for find in taken)
        others = [find for find in self._left_out(taken) if find.form < Form.NO_TASKS]
        rival = _of_best_form([find for find in others if self._rivals(find, form)])
        if rival and _size(rival) >= _size(taken) * _ODDS.get(form, 0.5):
            return [taken, rival]
        is_marked = form in (Form.TASK_HEADINGS, Form.TASK_TABLE)
        if is_marked or self.phases or self.is_list or _stand_as_tasks(taken, others):
            return []
        return sorted(_by_place(taken + others), key=_likelihood)[::-1]

    def _rivals(self, find: _Find, form: Form) -> bool:
        if find.scope.phase or find.scope.sort == ASIDE or (find.form == form and _is_afterword(find)):
            return False
        if find.form == Form.TASK_TABLE:  # Beside tasks that are written out, it only sums them up.
            return form == Form.WHOLE_PHASES and find.size > len(self.phases)
        if find.form == Form.BULLETS:
            return form == Form.LISTED_WORK and not self.phases and self.is_list
        if find.form == Form.LISTED_WORK and form == Form.CHECKBOXES:
            return not self.phases
        if find.form in (Form.LISTED_WORK, Form.NUMBERED_HEADINGS):
            return form == Form.WHOLE_PHASES or (form == Form.LISTED_WORK and not self.phases)
        return find.form <= Form.CHECKBOXES

    def _left_out(self, taken: list[_Find]) -> list[_Find]:
        chosen = set(taken)
        whole = {find.content for find in taken if isinstance(find.content, Section)}
        return [find for find in self.finds if find not in chosen and whole.isdisjoint(find.scope.path)]

    # The result

    def source_of(self, taken: list[_Find]) -> Source:
        source, left_out = Source(goals=self.goals), self._left_out(taken)
        for find in left_out:
            if find.scope.phase and isinstance(find.content, list):
                self._keep_as_text(find.content, replace(find.scope, key=None))
        for phase in self.phases:
            phase.done |= tasks.unpadded(phase.data["id"]) in self.ticked
            source.add_phase(phase.data, f"line {phase.section.line}")
        tasks.settle_phases(source.phases, self.is_roadmap)
        unfinished = []
        for find in taken:
            own, found = find.scope.phase, self._tasks(find)
            shared = {"category": find.scope.category, "phase": own and own.data["id"]}
            for task in found:
                task.fields = {key: value for key, value in shared.items() if value} | task.fields
                if own and own.done and task.fields.get("status") == "todo":
                    unfinished.append(own.data["id"])
            source.tasks += found
        tasks.settle_ids(source.tasks, self.is_roadmap)
        source.remarks = [f"took {count(_size(taken), 'feature')} from {_places(taken)}"]
        if left_out:
            source.remarks.append(f"left out what stands under {_places(left_out)}")
        source.remark("these phases are marked done, but have tasks that are not", unfinished)
        return source

    def _tasks(self, find: _Find) -> list[Task]:
        content, phase = find.content, find.scope.phase
        if isinstance(content, Prose):
            return read_rows(content.rows, self.name)
        done = find.scope.done or bool(phase and phase.done)
        if isinstance(content, list):
            return [tasks.item_task(item, done) for item in content]
        if phase and find.form == Form.WHOLE_PHASES:
            return [tasks.phase_task(phase.data, content, done, self.is_roadmap)]
        return [tasks.section_task(content, done=done)]


def _of_best_form(finds: list[_Find]) -> list[_Find]:
    best = min((find.form for find in finds), default=Form.NO_TASKS)
    return [find for find in finds if find.form == best < Form.NO_TASKS]


def _by_place(finds: list[_Find]) -> list[list[_Find]]:
    places: dict[Section, list[_Find]] = {}
    for find in finds:
        places.setdefault(find.scope.work or find.scope.path[-1], []).append(find)
    return list(places.values())


def _likelihood(finds: list[_Find]) -> tuple[bool, bool, int]:
    return finds[0].form == Form.CHECKBOXES, _is_ordered(finds[0]), _size(finds)


def _stand_as_tasks(taken: list[_Find], others: list[_Find]) -> bool:
    """A design has lists of many things. So its tasks must stand together, where the titles say so."""
    form, scope = taken[0].form, taken[0].scope
    if form == Form.CHECKBOXES:  # One short checklist among its lists may as well hold open questions.
        return len(_by_place(taken)) > 1 or scope.sort == WORK or _size(others) < 3 * _size(taken)
    if len(_by_place(taken)) > 1 or not all(map(_is_whole, taken)):
        return False
    if form == Form.NUMBERED_HEADINGS:  # Chapters have topics below them, and no `Context` beside them.
        sections = scope.path[-1].children
        topics = [one for one in sections if not all(map(tasks.has_known_title, one.children))]
        return not others and 2 * len(topics) < len(taken) and any(map(tasks.has_known_title, sections))
    return scope.work is not None or form == Form.OTHER_TABLE


def _has_fields(find: _Find) -> bool:
    """Whether its bullets are fields, such as `Files:` and `Deliverables:`."""
    items = find.content if isinstance(find.content, list) else []
    return any(topic_of(label_of(item.text)[0]) in SECTION_WORDS for item in items)


def _size(finds: list[_Find]) -> int:
    return sum(find.size for find in finds)


def _is_afterword(find: _Find) -> bool:
    return find.scope.sort == ASIDE or bool(re.search("(?i)checklist|next steps", find.scope.path[-1].title))


def _is_ordered(find: _Find) -> bool:
    """Sections and numbered items are whole tasks, also where code stands between them."""
    return not isinstance(find.content, list) or find.content[0].number is not None


def _is_whole(find: _Find) -> bool:
    return _is_ordered(find) or find.scope.path[-1].is_list()


def _places(finds: list[_Find]) -> str:
    """Each section in which they stand, with how many it holds. In a phase, that is the phase."""
    sizes: Counter[Section] = Counter()
    for find in finds:
        is_taken = find.scope.phase and find.scope.sort in (None, WORK) and find.form < Form.WHOLE_PHASES
        sizes[find.scope.phase.section if find.scope.phase and is_taken else find.scope.path[-1]] += find.size
    return some((f"{_title(section)} ({size})" for section, size in sizes.items()), limit=10)


def _title(section: Section) -> str:
    return quote(tasks.title_of(section)[:40]) if section.title else "the top of the file"


def _ambiguous(root: Section, name: str, readings: list[list[_Find]]) -> HarnessError:
    """A section is offered only if choosing it gives that reading."""
    named, choices = [], []
    for finds in readings[:3]:
        paths = [find.scope.path for find in finds]
        holder = [level[0] for level in zip(*paths, strict=False) if len(set(level)) == 1][-1]
        form = finds[0].form.name.lower().replace("_", " ")
        named.append(f"{_size(finds)} from the {form} in {_title(holder)}")
        for title in map(tasks.title_of, (holder, paths[0][-1])):
            chosen = _Reader(_only(root, title), name).clearest()
            if [find.line for find in chosen] == [find.line for find in finds]:
                choices.append(f"`{shell_word(f'{name}#{title}')}`")
                break
    if len(readings) != len(named) or len(named) == 1:
        named.append("none of them" if len(named) == 1 else "another part")
    fixes = [f"read one part, by giving {' or '.join(choices)} as the file"] if choices else []
    fixes += ["write each task as `- [ ] text`", by_an_agent(name)]
    problem = f"it is not clear which are the tasks: {', or '.join(named)}"
    return invalid(name, None, problem, "; or ".join(fixes), "plan-ambiguous")
