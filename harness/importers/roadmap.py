"""GSD's ROADMAP.md: an overview of phases, and for each a goal, success criteria and plans."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from harness.importers.markdown_tasks import (
    DONE_MARK,
    has_box,
    heading_text,
    item_task,
    keep_cited_phases,
    label_of,
    word_of,
)
from harness.importers.outline import PHASE, STEP, Block, Item, Prose, Section, Table, unmarked
from harness.importers.phases import GOAL_WORDS, PHASE_WORDS, add_text
from harness.importers.plan import Source, Task, some

_PLAN = re.compile(
    r"(?s)[*`]*(\d+(?:\.\d+)?[a-zA-Z]?-\d+[a-z]?)(?:-PLAN(?:\.md)?)?[*`:]*\s+(?:[:–—-]+\s+)?(\S.*)"
)
_UNPLANNED = re.compile(r"(?i)\W*(?:TBD|to be planned)\W*(?:\(.*\))?")
_FINISHED = re.compile(r"(?i)\W*(?:complete|done|shipped)|(\d+)/\1 (?:plans? )?complete")
_PLANS = "plans"


def is_roadmap(root: Section) -> bool:
    """Its phases have a goal and `Plans`. Once a milestone has shipped, only the overview may be left."""
    if any(STEP.fullmatch(heading_text(section)) for section in root.walk()):
        return False
    sections = _phase_sections(root)
    for section in sections:
        lines = [block.text for block in _blocks(section) if isinstance(block, Prose)]
        words = {word_of(label.name) for label in map(label_of, lines) if label}
        if {"goal", _PLANS} <= words or any("(what must be true)" in line.lower() for line in lines):
            return True
    entries = () if sections else _overview(root).values()
    return any(re.search(r"\(\d+/\d+ plans?\)", item.text) for item in entries)


def preface(root: Section) -> Section:
    """The parts of the roadmap that give the project's goals."""
    titled = len(root.children) == 1
    return replace(
        root,
        blocks=[block for block in root.blocks if isinstance(block, Prose)],
        children=[preface(root.children[0])]
        if titled and root.level == 0
        else [replace(one, children=[]) for one in root.children if word_of(heading_text(one)) in GOAL_WORDS],
    )


def read_roadmap(root: Section) -> Source:
    source, overview, sections = Source(), _overview(root), _phase_sections(root)
    detailed = {_number(heading_text(section)) for section in sections}
    # A shipped phase keeps only its line in the overview.
    bare = [_as_section(item) for number, item in overview.items() if number not in detailed]
    unfinished = []
    for section in sorted([*bare, *sections], key=_position) if bare else sections:
        entry = overview.get(_number(heading_text(section)))
        if _read_phase(source, section, ticked=bool(entry and entry.checked)):
            unfinished.append(source.phases[-1]["id"])
    if unfinished:
        source.remarks.append(
            f"these phases are marked done, but their unticked plans count as not done: {some(unfinished)}"
        )
    _settle_dependencies(source.phases)
    _settle_ids(source.tasks)
    if lines := [str(item.line) for item in _outside(root) if has_box(item) and not _is_overview(item)]:
        source.remarks.append(f"checkboxes outside the roadmap's phases were left out: line {some(lines)}")
    return source


def _phase_of(text: str) -> re.Match[str] | None:
    """Milestones group a roadmap's phases, and `Phase 3 Notes` only speaks of one."""
    found = PHASE.fullmatch(text)
    is_set_off = found and (not found[2] or text[found.end(1) : found.start(2)].strip())
    return found if is_set_off and not re.match(r"(?i)[\d. ]*milestone", text) else None


def _number(text: str) -> str:
    found = PHASE.fullmatch(text)
    return _unpadded(found[1]) if found else ""


def _unpadded(number: str) -> str:
    """A roadmap writes one phase as both `5.1` and `05.1`."""
    return re.sub(r"^0+(?=\d)", "", number)


def _position(section: Section) -> list[int]:
    return [int(part) for part in re.findall(r"\d{1,9}", _number(heading_text(section)))]


def _phase_sections(section: Section) -> list[Section]:
    if _phase_of(heading_text(section)):
        return [section, *(inner for child in section.children for inner in _phase_sections(child))]
    return [inner for child in section.children for inner in _phase_sections(child)]


def _outside(section: Section) -> Iterator[Item]:
    if not _phase_of(heading_text(section)):
        yield from (item for block in section.blocks if isinstance(block, list) for item in block)
        for child in section.children:
            yield from _outside(child)


def _is_overview(item: Item) -> bool:
    """A line for a phase, or for a milestone."""
    return bool(_phase_of(unmarked(item.text)) or re.match(r"v\d", unmarked(item.text)))


def _overview(root: Section) -> dict[str, Item]:
    boxes = (item for item in _outside(root) if item.checked is not None)
    return {_number(unmarked(item.text)): item for item in boxes if _phase_of(unmarked(item.text))}


def _as_section(item: Item) -> Section:
    title, *rest = re.split(r" \(\d+(?:/\d+)? plans?\)| [–—-]+ ", unmarked(item.text), maxsplit=1)
    about = "".join(rest).strip(" –—-")
    blocks: list[Block] = [Prose(item.line, f"Purpose: {about}")] if about else []
    return Section(item.line, 7, title, [*blocks, *([item.children] if item.children else [])])


def _blocks(section: Section) -> Iterator[Block]:
    """A phase's blocks, with its headings as labels."""
    for block in section.blocks:
        yield from _split(block) if isinstance(block, list) else [block]
    for child in section.children:
        if not _phase_of(heading_text(child)):
            yield Prose(child.line, f"**{heading_text(child)}**")
            yield from _blocks(child)


def _split(items: list[Item]) -> Iterator[Block]:
    """No blank line stands before `**Plans**:`, so Markdown takes it for the end of the item above."""
    for item in items:
        lines = item.text.split("\n")
        labels = (
            at for at, line in enumerate(lines) if at and re.match(r"\*\*|Plans:", line) and label_of(line)
        )
        end = next(labels, len(lines))
        yield [replace(item, text="\n".join(lines[:end]))]
        yield from (Prose(item.line + at, lines[at].strip()) for at in range(end, len(lines)))


def _read_phase(source: Source, section: Section, ticked: bool) -> bool:
    """Gives whether it is marked done although a plan of it is open."""
    found = PHASE.fullmatch(heading_text(section))
    assert found
    name = re.sub(r" ?\(INSERTED\)$", "", found[2])
    phase: dict[str, Any] = {"id": found[1], "name": name} if name else {"id": found[1]}
    source.add_phase(phase, f"line {section.line}")
    done, key = ticked or bool(DONE_MARK.search(section.title)), ""
    plans: list[Item] = []
    for block in _blocks(section):
        if isinstance(block, list):
            (item,) = block
            is_plan = has_box(item) or key == _PLANS or item.number is None and _PLAN.fullmatch(item.text)
            if is_plan and key != "success_criteria":
                plans.append(item)
                continue
            for part in item.walk():
                add_text(
                    phase,
                    key if key in ("success_criteria", "goals") else "notes",
                    " ".join(part.text.split()),
                )
        elif isinstance(block, Table) or block.verbatim or not (label := label_of(block.text)):
            if not re.match(r"</?(?:details|summary)", block.text):
                add_text(phase, "notes", block.text)
        else:
            word = word_of(label.name)
            key = _PLANS if word == _PLANS else PHASE_WORDS.get(word, "")
            done = done or word in (_PLANS, "status") and bool(_FINISHED.match(label.value))
            if key != _PLANS and (label.value or not key) and not _UNPLANNED.fullmatch(label.value):
                add_text(phase, key or "notes", label.value if key else block.text)
            key = "" if label.value and key not in (_PLANS, "success_criteria") else key
    if "purpose" not in phase and len(phase.get("goals", ())) == 1:
        phase["purpose"] = phase.pop("goals")[0]
    tasks = [_plan_task(item, done) for item in plans if not _is_placeholder(item)]
    is_open = any(item.checked is False for item in plans)
    if len(tasks) < len(plans) or not tasks:
        tasks.append(_phase_task(phase, section.line, done and not is_open))
    for task in tasks:
        task.fields["phase"] = phase["id"]
    source.tasks += tasks
    return done and is_open


def _is_placeholder(item: Item) -> bool:
    found = _PLAN.fullmatch(item.text)
    return not item.text.strip() or bool(_UNPLANNED.fullmatch(found[2] if found else item.text))


def _plan_task(item: Item, phase_is_done: bool) -> Task:
    task = item_task(replace(item, checked=True) if item.checked is None and phase_is_done else item)
    task.mentions.clear()  # A plan's line speaks of waves and of other phases, not only of plans.
    return task


def _phase_task(phase: dict[str, Any], line: int, done: bool) -> Task:
    """A phase that has no plans yet is one feature, which is checked by its success criteria."""
    fields = {"title": phase.get("name") or f"Phase {phase['id']}", "status": "done" if done else "todo"}
    if "purpose" in phase:
        fields = {"description": f"{fields['title']}: {phase['purpose']}", "status": fields["status"]}
    steps = {"steps": list(phase["success_criteria"])} if "success_criteria" in phase else {}
    return Task({"id": f"phase-{phase['id']}", **fields, **steps}, f"line {line}")


def _settle_ids(tasks: list[Task]) -> None:
    found = [_PLAN.fullmatch(task.fields.get("title", "")) for task in tasks]
    uses = Counter(match[1] for match in found if match)
    for task, match in zip(tasks, found, strict=True):
        if match and uses[match[1]] == 1 and "id" not in task.fields:
            task.fields |= {"id": match[1], "title": match[2]}


def _settle_dependencies(phases: list[dict[str, Any]]) -> None:
    """A phase may cite one that has been archived, and name others in an aside."""
    known = {_unpadded(phase["id"]): phase["id"] for phase in phases}
    for phase in phases:
        written = phase.pop("depends_on", [])
        cited = {
            "depends_on": [
                re.sub(r" ?\([^()]*\)|(?:;| [–—] ).*|(?i:^nothing\b).*", "", text) for text in written
            ]
        }
        keep_cited_phases(cited)
        numbers = [_unpadded(number) for number in cited.get("depends_on", ())]
        if ids := [known[number] for number in numbers if known.get(number, phase["id"]) != phase["id"]]:
            phase["depends_on"] = ids
        if len(ids) < len(numbers) or "notes" in cited:
            add_text(phase, "notes", f"Depends on: {'; '.join(written)}")
