"""Check a feature list, a config and goals: their schemas, and the rules that a schema cannot state.

jsonschema is slow to load, so code that hooks or `status` run imports this module only when it needs it.
"""

from __future__ import annotations

import difflib
import json
import math
import re
from collections.abc import Collection, Sequence
from functools import cache
from graphlib import CycleError, TopologicalSorter
from typing import Any

from jsonschema import Draft202012Validator, validators

from harness import resources
from harness.errors import HarnessError
from harness.model.paths import GOALS, MAX_DEPTH, MAX_FEATURES
from harness.model.plan import NONE, short_id, strings
from harness.model.settings import Config, covers

SHOWN = 8


def validate_features(
    features: list[dict[str, Any]],
    name: str,
    phases: list[str] | None = None,
    *,
    places: Sequence[str] | None = None,
) -> None:
    """`places` names each feature's place in its source, such as `line 7`; the default is its position."""
    code = "list-invalid"
    if not isinstance(features, list):
        raise HarnessError(code, f"{name}: the features are not a list", "write them as an array of objects")
    if len(features) > MAX_FEATURES:
        message = f"{name}: {len(features):,} features are more than the limit of {MAX_FEATURES:,}"
        raise HarnessError(code, message, "split the plan, or make small features steps of larger ones")
    places = places or [f"feature {position}" for position in range(1, len(features) + 1)]
    ids, known = [], {str(phase) for phase in phases or ()}
    for position, (feature, place) in enumerate(zip(features, places, strict=True), 1):
        where = f"{name}, {place}"
        if _too_deep(feature):
            raise HarnessError(code, f"{where}: nests deeper than {MAX_DEPTH} levels", "flatten it")
        _apply_schema("feature_list", feature, where, code)
        ids.append(own := str(position if feature.get("id") is None else feature["id"]))
        if own.lower() == NONE:
            message = f"{where}: the id {own!r} is reserved for chores ('Feature: none')"
            raise HarnessError(code, message, "give the feature another id")
        if known and (phase := feature.get("phase")) is not None and str(phase) not in known:
            fix = (
                f"{_nearest(str(phase), known)}use one of {_some(sorted(known))}, or add the phase to {GOALS}"
            )
            raise HarnessError(code, f"{where}: the phase {_show(phase)} is not in the goals", fix)
    _check_graph(features, ids, places, name, code, "feature")


def _too_deep(value: object, levels: int = MAX_DEPTH) -> bool:
    inner = list(value.values()) if isinstance(value, dict) else value
    return not levels or (isinstance(inner, list) and any(_too_deep(one, levels - 1) for one in inner))


def validate_config(data: Any, name: str) -> None:
    known = _validator("config").schema["properties"]
    _require_known(data, known, name)
    suites = data.get("suites") if isinstance(data, dict) else None
    for position, suite in enumerate(suites if isinstance(suites, list) else [], 1):
        _require_known(suite, known["suites"]["items"]["properties"], f"{name}, suites, item {position}")
    _apply_schema("config", data, name, "config-invalid")
    _check_suites(Config(data or {}), name)


def _require_known(data: object, known: Collection[str], where: str) -> None:
    for key in data if isinstance(data, dict) else ():
        if key not in known:
            fix = f"{_nearest(str(key), known)}the settings are {', '.join(known)}"
            raise HarnessError("config-invalid", f"{where}: {_show(key)} is not a setting", fix)


def _check_suites(config: Config, name: str) -> None:
    def invalid(problem: str, fix: str) -> HarnessError:
        return HarnessError("config-invalid", f"{name}: {problem}", fix)

    if config.test and config.data.get("suites"):
        raise invalid("it has both `test` and `suites`", "make that command one of the suites, or remove it")
    for position, suite in enumerate(config.suites):
        for earlier in config.suites[:position]:
            if earlier.name == suite.name:
                raise invalid(f"two suites are named {_show(suite.name)}", "give each its own name")
            if earlier.command == suite.command:
                problem = f"the suites {_some([earlier.name, suite.name])} run one command in one folder"
                raise invalid(problem, "make them one suite, with the `paths` of both")
    given = [suite.get(key) for suite in config.data.get("suites") or () for key in ("dir", "paths")]
    for path in (path for value in [*given, config.data.get("untested")] for path in strings(value)):
        if ".." in path.split("/") or "\\" in path or path.startswith(("/", "~", "!")):
            fix = "count it from the root of the repository, with `/` and without `..` or `!`"
            raise invalid(f"{_show(path)} is no path inside the repository", fix)
    if all(covers(config.untested, path) for path in ("any", "some/file.txt")):
        raise invalid("`untested` covers every file", "name only what no test depends on, such as docs/")


def validate_goals(data: object, name: str, *, places: Sequence[str] | None = None) -> None:
    code = "goals-invalid"
    _apply_schema("goals", data, name, code)
    if not isinstance(data, dict):
        return
    known = _validator("goals").schema["properties"]
    phases = data.get("phases") or []
    places = places or [f"phases, item {position}" for position in range(1, len(phases) + 1)]
    _check_spelling(data, known, name)
    for phase, place in zip(phases, places, strict=True):
        _check_spelling(phase, known["phases"]["items"]["properties"], f"{name}, {place}")
    _check_graph(phases, [str(phase["id"]) for phase in phases], places, name, code, "phase")


def _check_spelling(data: dict[str, Any], known: Collection[str], where: str) -> None:
    """Goals may carry keys of their own, but a misspelt `approval` would silently hold nothing."""
    for key in data:
        if key not in known and (near := difflib.get_close_matches(str(key).lower(), known, 1, 0.8)):
            message = f"{where}: {_show(key)} is not a key of the goals"
            raise HarnessError("goals-invalid", message, f"did you mean {near[0]!r}? Rename the key")


@cache
def _validator(kind: str) -> Any:
    schema = json.loads(resources.text(f"schemas/{kind}.schema.json"))
    # jsonschema counts 1.0 as an integer, whose text is not the id "1", and NaN as a number.
    types = Draft202012Validator.TYPE_CHECKER.redefine_many(
        {
            "integer": lambda _, value: type(value) is int,
            "number": lambda _, value: type(value) is int or type(value) is float and math.isfinite(value),
        }
    )
    strict = validators.extend(Draft202012Validator, type_checker=types)  # type: ignore[no-untyped-call]
    return strict(schema["$defs"]["feature"] if kind == "feature_list" else schema)


def _apply_schema(kind: str, data: object, where: str, code: str) -> None:
    error = next(_validator(kind).iter_errors(data), None)
    if error is None:
        return
    path = ", ".join(f"item {part + 1}" if isinstance(part, int) else part for part in error.absolute_path)
    if error.validator == "required":
        key = next(key for key in error.validator_value if key not in error.instance)
        message = f"{where}{f', {path}' if path else ''}: {key!r} is missing"
        raise HarnessError(code, message, f"add {key!r}, as {error.schema['properties'][key]['title']}")
    value, expected, types = error.instance, error.schema["title"], error.schema["type"]
    fix = f"make it {expected}"
    if error.validator == "type" and "string" in types and isinstance(value, (bool, int, float)):
        fix = f'quote it, as in "{_show(value)}": without quotes it is not read as text'
    elif error.validator == "type" and "string" in types and isinstance(value, dict) and len(value) == 1:
        fix += "; in YAML, quote text that holds ': '"
    elif error.validator == "type" and "array" in types and isinstance(value, (str, int)):
        fix += f", as in [{_show(value)}]"
    raise HarnessError(code, f"{where}: {path or 'it'} must be {expected}, not {_show(value)}", fix)


def _check_graph(
    items: list[dict[str, Any]], ids: list[str], places: Sequence[str], name: str, code: str, noun: str
) -> None:
    index: dict[str, int] = {}
    by_stem: dict[str, list[str]] = {}
    for position, own in enumerate(ids):
        where = f"{name}, {places[position]}"
        if not own.strip():
            raise HarnessError(code, f"{where}: the id is empty", f"give the {noun} an id")
        if own != own.strip() or re.search("[\x00-\x1f\x7f-\x9f\u2028\u2029]", own):
            message = f"{where}: the id {_show(own)} has a control character, or a space at one end"
            raise HarnessError(code, message, "remove it, since an id has to fit in a commit trailer")
        if own in index:
            message = f"{where}: the id {_show(own)} is already used by {places[index[own]]}"
            raise HarnessError(code, message, f"give each {noun} an id of its own")
        index[own] = position
        if noun == "feature" and short_id(own) != own:
            by_stem.setdefault(short_id(own), []).append(own)
    edges: list[list[int]] = []
    for item, own, place in zip(items, ids, places, strict=True):
        edges.append([])
        for wanted in map(str, item.get("depends_on") or ()):
            matches = [wanted] if wanted in index else by_stem.get(wanted, [])
            if len(matches) != 1:
                start = f"{name}, {place}: {_show(own)} depends on {_show(wanted)}"
                if matches:
                    raise HarnessError(code, f"{start}, which could be {_some(matches)}", "write the full id")
                fix = f"{_nearest(wanted, index.keys() - {own})}correct or remove the dependency"
                raise HarnessError(code, f"{start}, which is no {noun}'s id", fix)
            edges[-1].append(index[matches[0]])
    if cycle := find_cycle(edges):
        names = [ids[position] for position in cycle]
        if len(names) > 2 * SHOWN:
            names[SHOWN:-SHOWN] = [f"({len(names) - 2 * SHOWN:,} more)"]
        message = f"{name}, {places[cycle[0]]}: the dependencies form a cycle: {' -> '.join(names)}"
        raise HarnessError(code, message, f"remove one of these dependencies, so that one {noun} can start")


def find_cycle(edges: list[list[int]]) -> list[int]:
    """A cycle with its first node repeated at the end, or nothing. Each node depends on the next."""
    try:
        TopologicalSorter(dict(enumerate(edges))).prepare()
    except CycleError as error:
        return list(reversed(error.args[1]))
    return []


def _nearest(word: str, known: Collection[str]) -> str:
    folded = {candidate[:100].lower(): candidate for candidate in sorted(known)}
    near = difflib.get_close_matches(word[:100].lower(), folded, 1)
    return f"did you mean {_show(folded[near[0]])}? Otherwise " if near else ""


def _some(names: list[str]) -> str:
    return ", ".join(map(_show, names[:SHOWN])) + (", ..." if len(names) > SHOWN else "")


def _show(value: object) -> str:
    if isinstance(value, (list, dict)):
        return "a list" if isinstance(value, list) else "a mapping"
    text = repr(value) if isinstance(value, str) else json.dumps(value, default=str)
    return text if len(text) <= 80 else text[:77] + "..."
