"""Find the tasks in JSON or YAML data: a feature list, Ralph's prd.json, Task Master's tasks.json."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from harness.importers.features import scalar
from harness.importers.phases import read_goals, read_phase
from harness.importers.plan import Source, Task, invalid, quote, some
from harness.importers.strict_json import load_json
from harness.importers.vocabulary import fold, keys_by_role
from harness.store.yaml_text import line_finder, load_yaml

Path = tuple[str | int, ...]
LISTS = {"features", "featurelist", "userstories", "stories", "tasks", "todos", "items", "backlog", "plan"}
PHASES = {"phases", "milestones"}
GROUPS = PHASES | {"categories", "epics"}


@dataclass
class Document:
    data: Any
    name: str
    line_of: Callable[[Path], int | None]

    def at(self, path: Path) -> Any:
        value = self.data
        for part in path:
            value = value[part]
        return value

    def place(self, path: Path) -> str:
        if line := self.line_of(path):
            return f"line {line}"
        return ", ".join(f"item {part + 1}" if isinstance(part, int) else quote(part) for part in path)


class _Entry(NamedTuple):
    path: Path
    label: str | None  # It is the key of an item of a mapping.
    value: Any


def find_list(document: Document, choice: str | None = None) -> Path:
    """The path of the one list of tasks, or of groups of tasks. `choice` picks among several."""
    data, name = document.data, document.name
    if isinstance(data, list) and choice is None:
        return ()
    paths: list[Path] = []
    if isinstance(data, dict):
        for key, value in data.items():
            if isinstance(value, dict) and (inner := _lists_in(value)):
                paths += [(key, one) for one in inner]
            elif _lists_in({key: value}):
                paths.append((key,))
    if not paths:
        keys = f" (its keys are {some(map(quote, data))})" if isinstance(data, dict) and data else ""
        fix = "give an array of features, or an object with 'features', 'userStories' or 'tasks'"
        raise invalid(name, None, f"holds no list of features{keys}", fix, "no-plan")
    names = {".".join(map(str, path)) if _shares(path, paths) else str(path[0]): path for path in paths}
    if choice is not None:
        if choice not in names:
            raise invalid(name, None, f"has no list {quote(choice)}", f"use one of {some(map(quote, names))}")
        return names[choice]
    filled = {label: path for label, path in names.items() if document.at(path)}
    if len(filled) > 1:
        filled = {label: path for label, path in filled.items() if not _only_cites(document, path)} or filled
    if len(filled) > 1:
        problem = f"holds several lists of tasks: {some(map(quote, filled))}"
        fix = f"keep one, or import one by its name, as in {name + '#' + next(iter(filled))!r}"
        raise invalid(name, None, problem, fix, "plan-ambiguous")
    return next(iter(filled.values()), paths[0])


def read_document(document: Document, path: Path) -> Source:
    source = Source()
    holders = [document.at(path[:length]) for length in range(len(path))]
    for holder in holders:
        for part in (holder.get("project"), holder.get("goals"), holder):
            source.goals |= read_goals(part) if isinstance(part, dict) else {}
    word = fold(str(path[-1])) if path else ""
    if word in GROUPS:
        for position, (where, label, group) in enumerate(_entries(document, path), 1):
            _read_group(document, source, where, label, group, position if word in PHASES else None)
        return source
    source.tasks = list(_tasks(document, path, {}))
    for key, value in holders[-1].items() if holders else ():
        if fold(key) in PHASES and isinstance(value, (list, dict)):
            _read_phases(document, source, (*path[:-1], key))
    return source


def refuse_names(items: object, name: str) -> None:
    """In machine learning, a feature list is the names of a table's columns."""
    items = list(items.values()) if isinstance(items, dict) else items
    if isinstance(items, list) and items and all(isinstance(item, str) for item in items):
        problem = f"is a list of names ({some(map(quote, items[:3]))}), not of features"
        fix = (
            'if it is a plan, write each as {"description": "...", "passes": false}; if not, use another file'
        )
        raise invalid(name, None, problem, fix, "no-plan")


def task_lists(group: dict[str, Any]) -> list[str]:
    return [key for key in _lists_in(group) if fold(key) in LISTS]


def _only_cites(document: Document, path: Path) -> bool:
    """Phases such as `{id: 1, tasks: [T1, T2]}` name the tasks of another list."""
    return fold(str(path[-1])) in PHASES and all(
        isinstance(group, dict) and all(scalar(item) for key in task_lists(group) for item in group[key])
        for _, _, group in _entries(document, path)
    )


def _shares(path: Path, paths: list[Path]) -> bool:
    return len(path) > 1 and sum(other[0] == path[0] for other in paths) > 1


def _lists_in(data: dict[str, Any]) -> list[str]:
    return [
        key
        for key, value in data.items()
        if isinstance(value, (list, dict))
        and (fold(key) in LISTS or fold(key) in GROUPS and _has_tasks(value))
    ]


def _has_tasks(groups: list[Any] | dict[str, Any]) -> bool:
    """Whether groups hold the tasks themselves, rather than citing a list that is elsewhere."""
    if isinstance(groups, dict) and any(isinstance(group, list) and group for group in groups.values()):
        return True
    return any(
        isinstance(group, dict) and any(fold(key) in LISTS and group[key] for key in group)
        for group in (groups.values() if isinstance(groups, dict) else groups)
    )


def _entries(document: Document, path: Path) -> Iterator[_Entry]:
    items = document.at(path)
    for key in items if isinstance(items, dict) else range(len(items)):
        yield _Entry((*path, key), key if isinstance(key, str) else None, items[key])


def _read_phases(document: Document, source: Source, path: Path) -> None:
    by_id = {scalar(task.fields.get("id")): task for task in source.tasks}
    for position, (where, label, item) in enumerate(_entries(document, path), 1):
        fields = item if isinstance(item, dict) else {"name": item}
        phase = read_phase(({"id": label} if label else {}) | fields, position)
        source.add_phase(phase, document.place(where))
        for key in task_lists(fields):
            for cited in filter(None, map(scalar, fields[key])):
                if cited not in by_id:
                    problem = f"this phase lists {quote(cited)}, which is no task's id"
                    raise invalid(document.name, document.place(where), problem, "correct or remove it")
                by_id[cited].fields.setdefault("phase", phase["id"])


def _read_group(
    document: Document, source: Source, path: Path, label: str | None, group: Any, position: int | None
) -> None:
    if not isinstance(group, (dict, list)):
        raise invalid(document.name, document.place(path), "this is no group of tasks", "give it 'tasks'")
    own = group if isinstance(group, dict) else {}
    lists = task_lists(own)
    fields = ({"id": label} if label else {}) | {key: own[key] for key in own if key not in lists}
    phase = read_phase(fields, position or 0)
    if position:
        source.add_phase(phase, document.place(path))
    shared = {"phase": phase["id"]} if position else {"category": phase.get("name", label)}
    for where in [(*path, key) for key in lists] if isinstance(group, dict) else [path]:
        source.tasks += _tasks(document, where, shared)


def _tasks(document: Document, path: Path, shared: dict[str, Any]) -> Iterator[Task]:
    ralph = bool(path) and fold(str(path[-1])) == "userstories"
    for where, label, item in _entries(document, path):
        if isinstance(item, list) and label is not None:
            yield from _tasks(document, where, shared | {"category": label})
            continue
        if isinstance(item, str):
            item = {"description": item}
        elif not isinstance(item, dict):
            problem = f"{quote(item)} is no task"
            raise invalid(
                document.name, document.place(where), problem, "make it an object with a description"
            )
        keys = keys_by_role(list(item))
        given = shared | ({"id": label} if label else {})
        fields = {key: value for key, value in given.items() if key not in keys} | item
        native = not ralph and "passes" in item and "description" in item
        yield Task(fields, document.place(where), native=native)


def json_document(text: str, name: str) -> Document:
    document = Document(load_json(text, name), name, lambda path: None)
    # On one line, a position says more than a line number does.
    if "\n" in text.strip():
        document.line_of = lambda path: getattr(document.at(path), "line", None)
    return document


def yaml_document(text: str, name: str) -> Document:
    return Document(load_yaml(text, name, exact_decimals=True), name, line_finder(text))
