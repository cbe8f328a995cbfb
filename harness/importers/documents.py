"""Find the tasks in JSON or YAML data: a feature list, Ralph's prd.json, Task Master's tasks.json."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any

from harness.errors import HarnessError
from harness.importers.assembly import ORDER, assemble
from harness.importers.decoding import decode, load_json
from harness.importers.plan import Source, Task, add_text, as_text, invalid, quote, scalar, some
from harness.importers.vocabulary import GOAL_WORDS, PHASE_WORDS, fold, keys_by_role
from harness.model import json_text
from harness.model.paths import MAX_FILE_BYTES
from harness.model.plan import Data
from harness.store.validation import validate_features
from harness.store.yaml_text import line_finder, load_yaml

LISTS = {"features", "featurelist", "userstories", "stories", "tasks", "todos", "items", "backlog", "plan"}
PHASES = {"phases", "milestones"}
GROUPS = PHASES | {"categories", "epics"}


@dataclass
class _Node:
    """A value, and where it stands in the file `name`."""

    value: Any
    name: str
    line_of: Callable[[_Node], int | None]
    path: tuple[str | int, ...] = ()
    label: str = ""  # its key, if it stands in a mapping

    def child(self, key: str | int) -> _Node:
        label = key if isinstance(key, str) else ""
        return replace(self, value=self.value[key], path=(*self.path, key), label=label)

    def children(self) -> Iterator[_Node]:
        return map(self.child, self.value if isinstance(self.value, dict) else range(len(self.value)))

    def named(self, words: set[str]) -> list[_Node]:
        """Its lists and mappings that have one of these keys."""
        inner = self.children() if isinstance(self.value, dict) else ()
        return [one for one in inner if fold(one.label) in words and isinstance(one.value, (list, dict))]

    @property
    def place(self) -> str:
        if line := self.line_of(self):
            return f"line {line}"
        return ", ".join(f"item {part + 1}" if isinstance(part, int) else quote(part) for part in self.path)


def read_data(text: str, name: str, choice: str | None, is_json: bool) -> Source:
    root = _json_root(text, name) if is_json else _yaml_root(text, name)
    listed = _find_list(root, choice)
    if is_json and listed is root:
        _refuse_names(root)
    return _read(root, listed)


def _json_root(text: str, name: str) -> _Node:
    # On one line, a position says more than a line number does.
    has_lines = "\n" in text.strip()
    data = load_json(text, name)
    return _Node(data, name, lambda node: getattr(node.value, "line", None) if has_lines else None)


def _yaml_root(text: str, name: str) -> _Node:
    data, line_at = load_yaml(text, name, exact_decimals=True), line_finder(text)
    return _Node(data, name, lambda node: line_at(node.path))


def _find_list(root: _Node, choice: str | None = None) -> _Node:
    """The one list of tasks, or of groups of tasks. `choice` picks among several."""
    data, name = root.value, root.name
    if isinstance(data, list) and choice is None:
        return root
    lists: dict[str, _Node] = {}
    for top in root.children() if isinstance(data, dict) else ():
        inner = list(filter(_holds_tasks, top.named(LISTS | GROUPS)))
        if len(inner) > 1:
            lists |= {f"{top.label}.{one.label}": one for one in inner}
        elif inner or _holds_tasks(top):
            lists[top.label] = inner[0] if inner else top
    if not lists:
        keys = f" (its keys are {some(map(quote, data))})" if isinstance(data, dict) and data else ""
        fix = "give an array of features, or an object with 'features', 'userStories' or 'tasks'"
        raise invalid(name, None, f"holds no list of features{keys}", fix, "no-plan")
    if choice is not None:
        if choice not in lists:
            raise invalid(name, None, f"has no list {quote(choice)}", f"use one of {some(map(quote, lists))}")
        return lists[choice]
    filled = [label for label, one in lists.items() if one.value]
    likely = [label for label in filled if not _only_cites(lists[label])] or filled
    if len(likely) > 1:
        problem = f"holds several lists of tasks: {some(map(quote, likely))}"
        fix = f"keep one, or import one by its name, as in {name + '#' + likely[0]!r}"
        raise invalid(name, None, problem, fix, "plan-ambiguous")
    return lists[[*likely, *lists][0]]


def _holds_tasks(node: _Node) -> bool:
    """Groups count only if they have lists of their own."""
    if not isinstance(node.value, (list, dict)):
        return False
    if fold(node.label) in GROUPS:
        return any(one.label and one.value for group in node.children() for one in _lists_of(group))
    return fold(node.label) in LISTS


def _lists_of(group: _Node) -> list[_Node]:
    """A group has its tasks under a key, or is itself the list."""
    return [group] if isinstance(group.value, list) else group.named(LISTS)


def _only_cites(node: _Node) -> bool:
    """Phases such as `{id: 1, tasks: [T1, T2]}` name the tasks of another list."""
    return fold(node.label) in PHASES and all(
        isinstance(group.value, dict)
        and all(scalar(item) for one in group.named(LISTS) for item in one.value)
        for group in node.children()
    )


def _refuse_names(node: _Node) -> None:
    """In machine learning, a feature list is the names of a table's columns."""
    items = [one.value for one in node.children()]
    if items and all(isinstance(item, str) for item in items):
        problem = f"is a list of names ({some(map(quote, items[:3]))}), not of features"
        fix = 'if it is a plan, write each as {"description": "...", "passes": false}'
        raise invalid(node.name, None, problem, fix, "no-plan")


def _read(root: _Node, listed: _Node) -> Source:
    source = Source()
    holders = list(accumulate(listed.path, _Node.child, initial=root))[:-1]
    for data in (holder.value for holder in holders):
        for part in (data.get("project"), data.get("goals"), data):
            source.goals |= _read_goals(part) if isinstance(part, dict) else {}
    if fold(listed.label) in GROUPS:
        _read_groups(source, listed)
        return source
    source.tasks = list(_tasks(listed, {}))
    for phases in holders[-1].named(PHASES) if holders else ():
        _read_phases(source, phases)
    return source


def _read_goals(data: Data) -> Data:
    goals: Data = {}
    for key, value in data.items():
        if (role := GOAL_WORDS.get(fold(key))) and value and isinstance(value, (str, list)):
            for item in value if isinstance(value, list) else [value]:
                add_text(goals, role, as_text(item))
    return goals


def _read_phase(label: str, fields: Data, position: int) -> Data:
    data = ({"id": label} if label else {}) | fields
    by_word = {fold(key): scalar(value) for key, value in data.items()}
    title = by_word.get("name") or by_word.get("title")
    id_words = ("id", "phaseid", "phase", "number")
    own = next(filter(None, map(by_word.get, id_words)), str(position))
    phase: Data = {"id": own, "name": title} if title else {"id": own}
    for key, value in data.items():
        if value is None or fold(key) in (*id_words, "name", "title") and scalar(value) in (own, title):
            continue
        if key == "approval":
            phase[key] = value
        elif role := PHASE_WORDS.get(fold(key)):
            for item in value if isinstance(value, list) else [value]:
                add_text(phase, role, as_text(item))
        else:
            add_text(phase, "notes", as_text({key: value}) if scalar(value) is None else f"{key}: {value}")
    return phase


def _read_phases(source: Source, phases: _Node) -> None:
    """Those that stand beside the list of tasks."""
    by_id = {scalar(task.fields.get("id")): task for task in source.tasks}
    for position, node in enumerate(phases.children(), 1):
        fields = node.value if isinstance(node.value, dict) else {"name": node.value}
        source.add_phase(phase := _read_phase(node.label, fields, position), node.place)
        for cited in filter(None, (scalar(item) for one in node.named(LISTS) for item in one.value)):
            if cited not in by_id:
                problem = f"this phase lists {quote(cited)}, which is no task's id"
                raise invalid(node.name, node.place, problem, "correct or remove it")
            by_id[cited].fields.setdefault("phase", phase["id"])


def _read_groups(source: Source, groups: _Node) -> None:
    for position, group in enumerate(groups.children(), 1):
        if not isinstance(group.value, (dict, list)):
            raise invalid(group.name, group.place, "this is no group of tasks", "give it 'tasks'")
        lists = _lists_of(group)
        own = {one.label: one.value for one in group.children() if one.label and one not in lists}
        phase = _read_phase(group.label, own, position)
        shared = {"category": phase.get("name", group.label)}
        if fold(groups.label) in PHASES:
            source.add_phase(phase, group.place)
            shared = {"phase": phase["id"]}
        source.tasks += [task for one in lists for task in _tasks(one, shared)]


def _tasks(listed: _Node, shared: Data) -> Iterator[Task]:
    for node in listed.children():
        item = {"description": node.value} if isinstance(node.value, str) else node.value
        if isinstance(item, list) and node.label:
            yield from _tasks(node, shared | {"category": node.label})
            continue
        if not isinstance(item, dict):
            fix = "make it an object with a description"
            raise invalid(node.name, node.place, f"{quote(item)} is no task", fix)
        keys = keys_by_role(list(item))
        given = shared | ({"id": node.label} if node.label else {})
        fields = {key: value for key, value in given.items() if key not in keys} | item
        is_ralphs = fold(listed.label) == "userstories"
        yield Task(fields, node.place, native=not is_ralphs and "passes" in item and "description" in item)


def adopt_list(data: bytes, name: str) -> tuple[bytes, list[str]]:
    """The bytes to keep of a project's own list, and remarks. No remarks means the same bytes.

    The project's scripts may read the list, so what it has stays where it is, and our keys are added.
    """
    if len(data) > MAX_FILE_BYTES:
        raise invalid(name, None, f"is larger than {MAX_FILE_BYTES >> 20} MiB", "split the plan")
    remarks: list[str] = []
    if not (text := decode(data, name, remarks)).strip():
        raise invalid(name, None, "is empty", "delete it, or write [] for a list with no features", "no-plan")
    root = _json_root(text, name)
    if (reason := _fault(root.value, name)) is None:
        converted = f"{name} was converted to UTF-8; nothing else in it changed"
        return (text.encode(), [*remarks, converted]) if remarks else (data, [])
    _refuse_names(listed := _find_list(root))
    source = _read(root, listed)
    plan = assemble(source, name, id_format="{}")
    features = [_added_to(task.fields, one) for task, one in zip(source.tasks, plan.features, strict=True)]
    whole = features if listed is root else _wrapped(root, listed.path[0], features)
    where = "" if listed.path in ((), ("features",)) else ", in the new list under 'features'"
    told = f"{name} was given the keys that harness needs ({reason}). From now on only `passes` counts{where}"
    return f"{json_text.pretty(whole)}\n".encode(), [*remarks, told, *plan.remarks]


def _fault(data: Any, name: str) -> str | None:
    """Why the list cannot stay as it is."""
    if isinstance(data, dict) and "features" not in data:
        return "its tasks were not under 'features'"
    try:
        validate_features(data["features"] if isinstance(data, dict) else data, name)
    except HarnessError as error:
        return error.message.removeprefix(name).lstrip(",: ")
    return None


def _added_to(own: dict[str, Any], feature: dict[str, Any]) -> dict[str, Any]:
    """A key of the user's changes only where the harness would read its value in another way."""
    kept = {
        key: value
        for key, value in own.items()
        if key in feature or key not in (*ORDER, "urgent") or value is None
    }
    for key, value in feature.items():
        is_same_id = key in ("id", "phase", "depends_on") and _ids(own.get(key)) == _ids(value)
        kept[key] = own[key] if is_same_id else value
    return kept


def _ids(value: object) -> object:
    """The id 1 is the id "1"."""
    return list(map(_ids, value)) if isinstance(value, list) else str(value) if type(value) is int else value


def _wrapped(root: _Node, key: object, features: list[Data]) -> object:
    held = root.value.get("features")
    if held and key != "features":
        problem = f"its tasks are under {quote(key)}, but 'features' holds something else"
        raise invalid(root.name, None, problem, "rename the key 'features'", "plan-ambiguous")
    moved = {"source_features": held} if isinstance(held, dict) else {}
    return {**root.value, **moved, "features": features}
