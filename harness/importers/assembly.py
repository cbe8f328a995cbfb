"""A source's tasks to a checked plan: ids, dependencies, phases and what the user should be told."""

from __future__ import annotations

import math
import re
import unicodedata
from collections.abc import Iterator
from itertools import count
from typing import Any

from harness.importers.plan import ImportedPlan, Source, Task, as_text, invalid, joined, quote, scalar, some
from harness.importers.vocabulary import NOTHING, fold, id_prefix, keys_by_role, role_of, state_of
from harness.model.paths import MAX_FEATURES
from harness.store.validation import find_cycle, validate_features, validate_goals

ORDER = "id description category phase priority steps depends_on tests outputs verify dropped passes".split()
UNFINISHED = "done, but with an open subtask"
SEPARATOR = re.compile(r"[,;|\n、，]|(?<=\s)(?:and|&|\+)(?=\s)")
NOUN = re.compile(r"^(?:(?:task|step|feature|story|test|item)s? ?#?|#)(?=\d)|^(?:task|step|feature|story)s? ")
ID_LIKE = re.compile(r"\d+(\.\d+)*|[a-z]{1,8}[-_]?\d+(\.\d+)*[a-z]?")
RANGE = re.compile(r"(.*\d) ?(?:-|–|\.\.|to|through) ?(\S*\d)")


def assemble(source: Source, name: str, id_format: str = "F{:03}") -> ImportedPlan:
    tasks = source.tasks
    if len(tasks) > MAX_FEATURES:
        problem = f"{len(tasks):,} features are more than the limit of {MAX_FEATURES:,}"
        raise invalid(name, None, problem, "split the plan, or make small features steps of larger ones")
    features = [_to_feature(task, name) for task in tasks]
    generated = _give_ids(features, id_format)
    has_no_ids = len(generated) == len(features)
    source.remark("tasks without an id were given one", [] if has_no_ids else generated)
    phases = _settle_phases(source.phases, features)
    _settle_dependencies(source, features, name)
    features = [{key: feature[key] for key in ORDER if key in feature} | feature for feature in features]
    places = [task.place for task in tasks]
    validate_goals({**source.goals, "phases": phases}, name, places=source.phase_places)
    validate_features(features, name, [phase["id"] for phase in phases], places=places)
    _check_order(features, phases, places, name)
    _remark_on(source, features)
    return ImportedPlan(features, phases, source.goals, source.remarks, has_no_ids, source.from_tracker)


def _give_ids(features: list[dict[str, Any]], id_format: str) -> list[str]:
    """By position. Where the source uses that id, with a number after the last position."""
    taken = {feature["id"] for feature in features if "id" in feature}
    spare = (id for id in map(id_format.format, count(len(features) + 1)) if id not in taken)
    for position, feature in enumerate(features, 1):
        if "id" not in feature:
            feature["id"] = next(spare) if (id := id_format.format(position)) in taken else id
    return [feature["id"] for feature in features if feature["id"] not in taken]


def _to_feature(task: Task, name: str) -> dict[str, Any]:
    """Its id may still be missing, and its dependencies are as written."""
    rest = {key: value for key, value in task.fields.items() if not (role_of(key) and _is_blank(value))}
    keys = keys_by_role(list(rest))
    feature: dict[str, Any] = {"description": _description(task, rest, keys, name)}
    for role, read in READERS.items():
        for key in keys.get(role, ()):
            # A second id or category is just another key, while steps and dependencies add up.
            if role in feature and role not in ("steps", "depends_on"):
                continue
            if (result := read(value := rest[key])) is not None:
                feature[role] = feature[role] + result if role in feature else result
                if role != "steps" or not _has_more_than_text(value):
                    del rest[key]
            elif role in ("id", "depends_on"):
                problem = f"{quote(key)} holds {quote(value)}, which is no id"
                raise invalid(name, task.place, problem, "write ids as text or whole numbers")
    feature["passes"] = False
    if "passes" in keys:
        _read_status(task, rest, keys["passes"], feature, name)
    if feature["passes"] and (task.has_open_subtask or not task.native and _has_open_subtask(task.fields)):
        feature["passes"] = False
        rest["source_status"] = UNFINISHED
    for key, value in rest.items():
        # Only `plan add` makes a feature urgent, one at a time and with a trace in the log.
        while key in ORDER or key in feature or (key == "urgent" and value is True):
            key = f"source_{key}"
        feature[key] = value
    return feature


def _is_blank(value: object) -> bool:
    return value is None or scalar(value) == ""


def _description(task: Task, rest: dict[str, Any], keys: dict[str, list[str]], name: str) -> str:
    title, body = (
        next((key for key in keys.get(role, ()) if scalar(rest[key])), None)
        for role in ("title", "description")
    )
    if body is None and title is None:
        problem = f"this task has no text (it has {some(map(quote, task.fields)) or 'no keys'})"
        raise invalid(name, task.place, problem, "give it a description, title or name, or remove it")
    if body is None or title is None or task.native:
        value = rest.pop(body or title or "")
        return value if task.native and isinstance(value, str) else str(value).strip()
    return joined([str(rest[title]).strip(), str(rest.pop(body)).strip()])


def _read_status(
    task: Task, rest: dict[str, Any], keys: list[str], feature: dict[str, Any], name: str
) -> None:
    # `completed` may hold a date, so a key that can be understood goes first.
    key = next((key for key in keys if fold(key) == "passes" or state_of(rest[key])), keys[0])
    value = rest.pop(key)
    state = state_of(value)
    if state is None and fold(key) == "passes":
        raise invalid(name, task.place, f"'passes' is {quote(value)}", "make it true or false")
    feature["passes"] = state == "done"
    if state == "cancelled":
        feature.setdefault("dropped", f"{value} in the imported plan")
    elif state not in ("done", "open"):
        rest["source_status" if "source_status" not in rest else key] = value


def _has_open_subtask(fields: dict[str, Any]) -> bool:
    lists = [value for key, value in fields.items() if fold(key) == "subtasks" and isinstance(value, list)]
    for subtask in (item for value in lists for item in value if isinstance(item, dict)):
        given = (state_of(subtask[key]) for key in keys_by_role(list(subtask)).get("passes", ()))
        state = next(filter(None, given), None)
        if state != "cancelled" and (state in ("open", "underway") or _has_open_subtask(subtask)):
            return True
    return False


def _has_more_than_text(steps: object) -> bool:
    return isinstance(steps, list) and any(
        isinstance(step, dict) and (len(step) > 1 or not all(map(scalar, step.values()))) for step in steps
    )


def _steps(value: object) -> list[str] | None:
    if isinstance(value, list):
        return [as_text(step) for step in value if step is not None]
    text = scalar(value)
    return [line.strip() for line in text.splitlines() if line.strip()] if text else None


def _dependencies(value: object) -> list[str] | None:
    if value is False:
        return []
    items = value if isinstance(value, list) else [value]
    texts = [scalar(item.get("id") if isinstance(item, dict) else item) for item in items if item is not None]
    return None if None in texts else [text for text in texts if text]


def _paths(value: object) -> list[str] | None:
    if isinstance(value, str):
        parts = (part.strip(" \t\r`") for part in re.split(r"[,;|\n]", value))
        return [part for part in parts if part.lower() not in NOTHING | {"n/a"}]
    return value if isinstance(value, list) and all(isinstance(item, str) for item in value) else None


def _tests(value: object) -> object:
    # A parametrised test id may hold a comma, so text is not split.
    if isinstance(value, str):
        return [] if fold(value) in NOTHING else value
    return _paths(value)


def _priority(value: object) -> object:
    text = scalar(value)
    try:
        number = float(text or "")
    except ValueError:
        return text
    return text if not math.isfinite(number) else int(number) if number.is_integer() else number


def _dropped(value: object) -> object:
    # In a table, "no" is not a reason to drop.
    if isinstance(value, str) and fold(value) not in ("true", "yes", "x", "1", "false", "no", "0", "-"):
        return value
    return {"done": True, "open": False}.get(state_of(value) or "")


READERS: dict[str, Any] = {
    "id": scalar,
    "category": scalar,
    "phase": scalar,
    "priority": _priority,
    "steps": _steps,
    "depends_on": _dependencies,
    "tests": _tests,
    "outputs": _paths,
    "verify": lambda value: value if isinstance(value, str) else None,
    "dropped": _dropped,
}


def _remark_on(source: Source, features: list[dict[str, Any]]) -> None:
    def having(key: str, value: object = None) -> list[str]:
        found = (item for item in features if item.get(key) and value in (None, item[key]))
        return [re.sub(r"[^\w.#-]", "?", item["id"][:40]) for item in found]

    statuses = [item["source_status"] for item in features if "source_status" in item]
    unknown = [quote(status) for status in statuses if state_of(status) is None and status != UNFINISHED]
    unfinished, optional = having("source_status", UNFINISHED), having("optional", True)
    moved = [f"source_{key}" for key in ORDER if key != "steps" and having(f"source_{key}")]
    remark = source.remark
    remark("these statuses are not known and count as not done", unknown)
    remark("these tasks are marked done, but have an open subtask, so they count as not done", unfinished)
    remark("these tasks are optional, but stay in the plan until the owner drops them", optional)
    remark("cancelled or dropped tasks stay in the list as dropped", having("dropped"))
    remark("the gate will run the verify commands of these features, so read them first", having("verify"))
    remark("values that do not fit a feature's key were kept under another", moved)


def _settle_dependencies(source: Source, features: list[dict[str, Any]], name: str) -> None:
    """Point each citation of a feature at its id. An unknown id stays, for the validation to refuse."""
    citations = Citations(source.tasks, features, name)
    missing, unmatched = [], []
    for at, (task, feature) in enumerate(zip(source.tasks, features, strict=True)):
        ids = []
        for piece, found in citations.pieces(feature.get("depends_on", []), at):
            ids += [piece] if found is None else found
        for piece, found in citations.pieces(task.mentions, at):
            if found is None and not (found := citations.in_prose(piece, at)):
                unmatched.append(f"{quote(piece)} ({task.place})")
            ids += found or []
        if source.from_tracker:  # An export need not hold every issue.
            missing += [id for id in ids if id not in citations.exact]
            ids = [id for id in ids if id in citations.exact]
        if ids or "depends_on" in feature:
            feature["depends_on"] = list(dict.fromkeys(ids))
    source.remark("blockers that are deleted or not in the export were left out", missing)
    source.remark("these dependencies name no task and were kept as text only", unmatched)


class Citations:
    """Every way to cite a feature of one plan."""

    def __init__(self, tasks: list[Task], features: list[dict[str, Any]], name: str) -> None:
        self.tasks, self.features, self.name = tasks, features, name
        self.exact = {feature["id"]: at for at, feature in enumerate(features)}
        self.ids: dict[str, list[int]] = {}
        self.others: dict[str, list[int]] = {}
        self.prefixes: set[str] = set()
        numbered = any(task.number for task in tasks)
        for at, (task, feature) in enumerate(zip(tasks, features, strict=True)):
            keys = keys_by_role(list(task.fields))
            names = [scalar(task.fields[key]) for key in keys.get("title", []) + keys.get("description", [])]
            if any(scalar(task.fields[key]) for key in keys.get("id", ())):
                self.ids.setdefault(_plain(feature["id"]), []).append(at)
                self.prefixes.add(id_prefix(_plain(feature["id"])))
            else:
                names.append(task.number if numbered else str(at + 1))
            # Task Master cites a subtask as 3.2, and that subtask is now a step of feature 3.
            if isinstance(subtasks := task.fields.get("subtasks"), list):
                names += [f"{feature['id']}.{sub.get('id')}" for sub in subtasks if isinstance(sub, dict)]
            for word in {_plain(word) for word in names if word}:
                self.others.setdefault(word, []).append(at)

    def pieces(self, texts: list[str], at: int) -> Iterator[tuple[str, list[str] | None]]:
        """Each citation in these texts of the feature `at`, with the ids that it names, or None."""
        for text in texts:
            if (whole := self._find(text, at)) is not None:
                yield text, whole
                continue
            for part in SEPARATOR.split(text):
                piece = part.strip().strip("[]'\"`*").rstrip(".")
                found = self._find(piece, at)
                if found is None and len(words := re.split(r"[\s/]+", piece)) > 1:
                    each = [self._find(word, at) for word in words]
                    found = None if None in each else [own for ids in each for own in ids or ()]
                yield piece, found

    def in_prose(self, piece: str, at: int) -> list[str]:
        """The ids for those of its words that look like a citation."""
        if re.fullmatch(r"[\d.]+", NOUN.sub("", _plain(piece))):
            return [piece]
        ids = []
        for word in (word.rstrip(".") for word in re.findall(r"(?i)(?:(?:task|step) )?[\w.-]+", piece)):
            is_marked = NOUN.match(plain := _plain(word)) or id_prefix(plain) in self.prefixes - {""}
            if is_marked and ID_LIKE.fullmatch(NOUN.sub("", plain)):
                ids += self._find(word, at) or [word]
        return ids

    def _find(self, word: str, at: int) -> list[str] | None:
        if (one := self._position(word, at)) is not None:
            subtask = one == at and word.startswith(self.features[at]["id"] + ".")
            return [] if subtask else [self.features[one]["id"]]
        if fold(word) in NOTHING or word.lower().startswith("none ("):
            return []
        if len(word) < 80 and (ends := RANGE.fullmatch(word)):
            first, last = self._position(ends[1], at), self._position(ends[2], at)
            if first is not None and last is not None and first < last:
                return [feature["id"] for feature in self.features[first : last + 1]]
        return None

    def _position(self, word: str, at: int) -> int | None:
        if word in self.exact:
            return self.exact[word]
        plain = _plain(word)
        for key in (plain, _plain(NOUN.sub("", plain))):
            found = self.ids.get(key) or self.others.get(key, [])
            if len(found) > 1 and key == self.tasks[found[0]].number:
                phase = self.features[at].get("phase")
                found = [one for one in found if self.features[one].get("phase") == phase] or found
            if len(found) > 1:
                places = some(self.tasks[one].place for one in found)
                problem = f"the dependency {quote(word)} fits {len(found)} tasks ({places})"
                raise invalid(self.name, self.tasks[at].place, problem, "give them ids, and cite the id")
            if found:
                return found[0]
        return None


def _plain(word: str) -> str:
    word = " ".join(unicodedata.normalize("NFKC", word).casefold().split())
    # Spreadsheets write the id 1 as 01, 1.0 or 1E+00.
    if re.fullmatch(r"[0-9](\.[0-9]{1,9})?e\+0[0-9]", word):
        word = str(float(word))
    number = re.fullmatch(r"([0-9]+)(\.0+)?", word)
    return number[1].lstrip("0") or "0" if number else word


def _settle_phases(phases: list[dict[str, Any]], features: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Point each citation of a phase at its id. Where only the features name phases, list those."""
    if not phases:
        ids = list(dict.fromkeys(feature["phase"] for feature in features if "phase" in feature))
        numbers = [
            re.fullmatch(r"(?i)(?:phase|p)?[ _-]?([0-9]{1,9}(?:\.[0-9]+)?)(?:[: ].*)?", own) for own in ids
        ]
        if all(numbers):
            ids = [own for _, own in sorted((float(found[1]), found.string) for found in numbers if found)]
        return [{"id": own} for own in ids]
    known = {phase["name"].casefold(): phase["id"] for phase in phases if "name" in phase}
    known |= {phase["id"].casefold(): phase["id"] for phase in phases}
    known |= {phase["id"]: phase["id"] for phase in phases}

    def find(text: str) -> str | None:
        words = (text, text.casefold(), re.sub(r"^phases? ", "", text.strip(" .*").casefold()))
        return next(filter(None, map(known.get, words)), None)

    for phase in (phase for phase in phases if "depends_on" in phase):
        needed: list[str] = []
        for text in phase["depends_on"]:
            pieces = [one.strip() for one in re.split(r"[,;&]| and ", text) if fold(one) not in NOTHING]
            needed += [whole] if (whole := find(text)) else [find(piece) or piece for piece in pieces]
        phase["depends_on"] = list(dict.fromkeys(needed))
    for feature in features:
        if "phase" in feature:
            feature["phase"] = find(feature["phase"]) or feature["phase"]
    return phases


def _check_order(
    features: list[dict[str, Any]], phases: list[dict[str, Any]], places: list[str], name: str
) -> None:
    """Refuse a feature that waits for a phase that in turn waits for it."""
    feature_at = {feature["id"]: at for at, feature in enumerate(features)}
    phase_at = {phase["id"]: at for at, phase in enumerate(phases, len(features))}
    edges = [
        [feature_at[own] for own in item.get("depends_on", ()) if own in feature_at] for item in features
    ]
    edges += [[phase_at[own] for own in phase.get("depends_on", ())] for phase in phases]
    waits = [list(targets) for targets in edges]
    for at, feature in enumerate(features):
        if "phase" in feature:
            edges[at] += waits[phase_at[feature["phase"]]]
            edges[phase_at[feature["phase"]]].append(at)
    if cycle := find_cycle(edges):
        names = [quote(item["id"]) for item in features] + [f"phase {quote(item['id'])}" for item in phases]
        path = " -> ".join(names[at] for at in cycle[:16]) + (" -> ..." if len(cycle) > 16 else "")
        problem = f"the dependencies of features and phases form a cycle: {path}"
        raise invalid(name, places[min(cycle)], problem, "move the feature, or remove a dependency")
