"""Give the task and phase headings of any language the English form that the reader knows."""

from __future__ import annotations

import re
from collections import defaultdict

from harness.importers import heading_words
from harness.importers.heading_words import EITHER, TASK, Numbered, numbered
from harness.importers.markdown_tasks import heading_text
from harness.importers.outline import PHASE, STEP, Prose, Section
from harness.importers.plan import quote

_ENGLISH = re.compile(
    r"(?i)\b(?:the|and|of|with|from|that|this|when|are|should|must"
    r"|add|create|write|build|make|fix|update|setup|implement|check|install|run)\b"
)


def translate(root: Section) -> list[str]:
    """Rewrite the titles in place, and give a remark for each word whose meaning was guessed."""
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
            kind = heading_words.PHASE if holds_tasks else TASK
        if heading and kind in (TASK, heading_words.PHASE):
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
