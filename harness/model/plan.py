"""The feature list, as data."""

from __future__ import annotations

import json
import zlib

from harness.errors import USAGE, HarnessError
from harness.model import paths
from harness.model.json_text import once_each
from harness.model.paths import MAX_DEPTH, MAX_FEATURES, MAX_FILE_BYTES
from harness.model.text import one_line, some

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

Data = dict[str, "Any"]

NONE = "none"  # stands for "no feature" in trailers and evidence, so no feature may have this id
CONTAINERS = ("features", "userStories")
PINNED = "pinned_tests"
# Two checksums: of the words that the feature stands for, and of those that the owner has put in their place.
WORDING = "wording_digests"
WORDS, CHECKS = ("description", "steps"), ("tests", "verify", "outputs", PINNED)
_RANKS = {
    "critical": 0,
    "urgent": 0,
    "highest": 0,
    "high": 1,
    "medium": 2,
    "normal": 2,
    "low": 3,
    "lowest": 4,
}


def strings(value: object) -> list[str]:
    """One string, or a list of them, as a list."""
    if value is None or value == "":
        return []
    return [str(item) for item in value] if isinstance(value, list) else [str(value)]


class Feature:
    __slots__ = ("data", "id")

    def __init__(self, id: str, data: Data) -> None:
        self.id = id
        self.data = data

    @property
    def description(self) -> str:
        return str(self.data.get("description") or self.data.get("title") or self.data.get("name") or "")

    @property
    def passes(self) -> bool:
        return bool(self.data["passes"])

    @property
    def dropped(self) -> bool:
        return bool(self.data.get("dropped"))

    @property
    def phase(self) -> str | None:
        return next(iter(strings(self.data.get("phase"))), None)

    @property
    def urgent(self) -> bool:
        return self.data.get("urgent") is True

    @property
    def verify(self) -> str:
        return str(self.data.get("verify") or "")

    @property
    def rank(self) -> float:
        """Lower comes first. A feature with no priority comes after every number, but before `low`."""
        value = self.data.get("priority")
        if value is None:
            return 1e9
        word = str(value).strip().lower()
        if word in _RANKS:
            return _RANKS[word] + (2e9 if word.startswith("low") else 0)
        try:
            return float(word.removeprefix("p"))
        except ValueError:
            return 1e9

    @property
    def test_patterns(self) -> list[str]:
        return self.listed("tests") + self.listed(PINNED)

    def listed(self, key: str) -> list[str]:
        return strings(self.data.get(key))


def same_definition(one: Data | None, other: Data | None) -> bool:
    """Whether all but `passes` is equal."""
    if one is None or other is None:
        return one is other
    return one == other or {**one, "passes": None} == {**other, "passes": None}


def differs(old: Data | None, new: Data, keys: tuple[str, ...] = (*WORDS, *CHECKS)) -> bool:
    return old is None or any((old.get(key) or None) != (new.get(key) or None) for key in keys)


def reworded(old: Data | None, new: Data) -> bool:
    """Whether what the feature asks for, or what proves it, has changed. Words that mean the same do not."""
    if old is None or differs(old, new, CHECKS):
        return True
    return differs(old, new, WORDS) and _meaning(old) != _meaning(new)


def wording(old: Data, new: Data) -> str:
    """The value of `WORDING` which says that the `new` words mean what the `old` ones did.

    It stands in the list, and not in the log, because a merge driver and a host see nothing else.
    """
    return f"{_meaning(old)} {_digest(new)}"


def _meaning(data: Data) -> str:
    meant, _, written = str(data.get(WORDING)).partition(" ")
    return meant if written == _digest(data) else _digest(data)


def _digest(data: Data) -> str:
    return f"{zlib.crc32(ascii([data.get(key) or None for key in WORDS]).encode()):08x}"


class Plan:
    """`items` maps each id to its feature's data, in order. `wrapper` is the object around the array."""

    def __init__(self, items: dict[str, Data], wrapper: Data | None = None) -> None:
        self.items = items
        self.wrapper = wrapper
        self._pinning: list[Feature] | None = None

    def __getitem__(self, id: str) -> Feature:
        return Feature(id, self.items[id])

    def features(self) -> list[Feature]:
        return [Feature(id, data) for id, data in self.items.items()]

    def passing(self) -> list[str]:
        return [id for id, data in self.items.items() if data["passes"] and not data.get("dropped")]

    def is_passing(self, id: str) -> bool:
        data = self.items.get(id)
        return bool(data and data["passes"] and not data.get("dropped"))

    def pinned(self, passing: bool | None = None) -> list[str]:
        """The files that features pin: all of them, or those of the features that do or do not pass."""
        if self._pinning is None:
            self._pinning = [Feature(id, data) for id, data in self.items.items() if PINNED in data]
        chosen = [one for one in self._pinning if passing in (None, self.is_passing(one.id))]
        return list(dict.fromkeys(path for one in chosen for path in one.listed(PINNED)))

    def with_items(self, changed: dict[str, Data]) -> Plan:
        return Plan({**self.items, **changed}, self.wrapper)

    def with_passes(self, ids: list[str], passes: bool) -> Plan:
        return self.with_items({id: {**self.items[id], "passes": passes} for id in ids})

    def candidates(self, name: str) -> list[str]:
        """What `name` could mean: itself, else the ids that only add a suffix or differ in case."""
        if name in self.items:
            return [name]
        name = name.lower()
        return [id for id in self.items if name in (id.lower(), short_id(id).lower())]

    def resolve(self, name: str) -> str | None:
        found = self.candidates(name)
        return found[0] if len(found) == 1 else None

    def advice(self, name: str) -> str:
        from difflib import get_close_matches

        near = self.candidates(name) or get_close_matches(name.upper(), self.items, 1, 0.5)
        near = near or get_close_matches(name, self.items, 1, 0.5)
        return (f"did you mean {some(near)}? " if near else "") + "`harness list` shows the ids"

    def require(self, name: str) -> Feature:
        """The feature that a user named on the command line."""
        id = self.resolve(name)
        if id is None:
            message = f"{one_line(name, 80)!r} names no single feature of {paths.LIST}"
            raise HarnessError("unknown-feature", message, self.advice(name), USAGE)
        return self[id]

    def dependencies(self, feature: Feature) -> list[str]:
        return [self.resolve(name) or name for name in feature.listed("depends_on")]


def short_id(id: str) -> str:
    """`F004` for `F004-k7`; other ids are their own short form."""
    stem, dash, suffix = id.rpartition("-")
    return stem if dash and stem[-1:].isdigit() and suffix[:1].isalpha() and len(suffix) <= 4 else id


def parse(raw: bytes, name: str = paths.LIST, errors: str = "strict") -> Plan:
    """Check what the rules rely on. The full schema is applied when a list is created or amended."""

    def invalid(problem: str, fix: str = "") -> HarnessError:
        restore = f"restore it with `git checkout HEAD -- {name}`"
        return HarnessError("list-invalid", f"{name}{problem}", f"{fix}, or {restore}" if fix else restore)

    def no_constant(word: str) -> None:
        raise ValueError(f"{word} is not JSON")

    if len(raw) > MAX_FILE_BYTES:
        raise invalid(f" is larger than {MAX_FILE_BYTES >> 20} MiB", "split the plan")
    try:
        text = raw.decode(errors=errors).removeprefix("\ufeff")
        top = json.loads(text, object_pairs_hook=once_each, parse_constant=no_constant)
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        raise invalid(f", line {line}: is not UTF-8", "save it as UTF-8") from None
    except json.JSONDecodeError as error:
        raise invalid(f", line {error.lineno}, column {error.colno}: {error.msg}", "mend the JSON") from None
    except RecursionError:
        raise invalid(f" nests deeper than {MAX_DEPTH} levels", "flatten it") from None
    except ValueError as error:
        raise invalid(f": {error}", "mend the JSON") from None
    wrapper = None
    if isinstance(top, dict) and (key := next((key for key in CONTAINERS if key in top), None)):
        wrapper, top = {**top, key: None}, top[key]
    if not isinstance(top, list):
        raise invalid(" is neither an array nor an object with `features`")
    if len(top) > MAX_FEATURES:
        raise invalid(f" has more than {MAX_FEATURES} features", "split the plan")
    items: dict[str, Data] = {}
    for position, data in enumerate(top, 1):
        if not isinstance(data, dict):
            raise invalid(f", feature {position}: is not an object")
        id = str(position if data.get("id") is None else data["id"])
        if not isinstance(data.get("passes"), bool):
            found = one_line(json.dumps(data["passes"]), 40) if "passes" in data else "missing"
            fix = "write true or false, unquoted"
            raise invalid(f", feature {one_line(id, 40)}: `passes` is {found}", fix)
        if id in items:
            raise invalid(f", feature {position}: repeats the id {one_line(id, 40)}", "give it its own id")
        items[id] = data
    return Plan(items, wrapper)


class Difference:
    """How one plan differs from another."""

    def __init__(self, old: Plan, new: Plan) -> None:
        self.added: list[str] = []
        self.edited: list[str] = []
        self.turned_true: list[str] = []
        self.turned_false: list[str] = []
        self.removed: list[str] = []
        self.moved = False
        self.wrapper = _extras(old) != _extras(new)
        if old is new:
            return
        for id, data in new.items.items():
            was = old.items.get(id)
            if data == was:
                continue
            if was is None:
                self.added.append(id)
            elif not same_definition(was, data):
                self.edited.append(id)
            if data["passes"] != (was is not None and was["passes"]):
                (self.turned_true if data["passes"] else self.turned_false).append(id)
        if list(old.items) != list(new.items):
            self.removed = [id for id in old.items if id not in new.items]
            staying = [id for id in old.items if id in new.items]
            self.moved = staying != [id for id in new.items if id in old.items]

    @property
    def flips(self) -> list[str]:
        return self.turned_true + self.turned_false

    @property
    def redefined(self) -> list[str]:
        return self.edited + self.added + self.removed

    def __bool__(self) -> bool:
        return bool(self.flips or self.redefined or self.moved or self.wrapper)


def _extras(plan: Plan) -> Data:
    return {key: value for key, value in (plan.wrapper or {}).items() if key not in CONTAINERS}
