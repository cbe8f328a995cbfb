"""YAML text to plain JSON data and back, with the safe loader only.

PyYAML is slow to load, so code that hooks or `status` run imports this module only when it needs it.
"""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from typing import Any

import yaml

from harness.errors import HarnessError
from harness.model.paths import MAX_DEPTH, MAX_FILE_BYTES

TAG = "tag:yaml.org,2002:"
PLAIN_TAGS = {None, "!"} | {TAG + kind for kind in "str int float bool null seq map timestamp".split()}
TOO_DEEP = f"is nested more than {MAX_DEPTH} levels deep"
# libyaml's safe loader is many times quicker, but PyYAML can be built without it.
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_BYTES_OF_A_VALUE = 32  # besides its text


def load_yaml(text: str, name: str, *, exact_decimals: bool = False) -> object:
    """The data in `text`. With `exact_decimals`, `1.10` stays text rather than turning into 1.1."""
    if len(text) > MAX_FILE_BYTES:
        raise _invalid(name, None, f"is larger than {MAX_FILE_BYTES >> 20} MiB", "split the file")
    try:
        _check_events(yaml.parse(text, _LOADER), name)
        nodes = list(yaml.compose_all(text, _LOADER))
    except yaml.MarkedYAMLError as error:
        if "nesting depth" in str(error.problem):
            raise _invalid(name, None, TOO_DEEP, "flatten it") from None
        mark, start = error.problem_mark, error.context_mark
        context = f" ({error.context} from line {start.line + 1})" if error.context and start else ""
        fix = "indent with spaces, and put quotes round text that holds ': ' or starts with a symbol"
        if pasted := re.search(r"(?m)(?:^ *-?|:)\xa0", text):
            number = text.count("\n", 0, pasted.start()) + 1
            fix = f"replace the no-break space on line {number} with a plain one; {fix}"
        problem = f"is not valid YAML: {error.problem}{context}"
        raise _invalid(name, mark.line + 1 if mark else None, problem, fix) from None
    except (yaml.YAMLError, UnicodeError):
        found = yaml.reader.Reader.NON_PRINTABLE.search(text)
        line = text.count("\n", 0, found.start()) + 1 if found else None
        raise _invalid(name, line, "holds a control character", "remove the character") from None
    documents = [data for data in map(_Reader(name, exact_decimals).read, nodes) if data is not None]
    if len(documents) > 1:
        raise _invalid(name, None, "holds several YAML documents", "remove the '---' lines between them")
    return documents[0] if documents else None


def line_finder(text: str) -> Callable[[tuple[str | int, ...]], int | None]:
    """For text that `load_yaml` has accepted: from a path of keys and indexes to its value's line."""
    lines: dict[tuple[str | int, ...], int] = {}
    pending: list[Any] = [((), node) for node in yaml.compose_all(text, _LOADER)]
    while pending:
        path, node = pending.pop()
        lines[path] = node.start_mark.line + 1
        if isinstance(node, yaml.MappingNode):
            pending += [((*path, key.value), value) for key, value in node.value]
        elif isinstance(node, yaml.SequenceNode):
            pending += [((*path, index), value) for index, value in enumerate(node.value)]
    return lines.get


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)

    def choose_scalar_style(self) -> str:
        """Prettier wants double quotes, unless the text has some."""
        style: str = super().choose_scalar_style()
        return '"' if style == "'" and not re.search(r'["\\]', getattr(self.event, "value", "")) else style

    def represent_str(self, data: str) -> yaml.ScalarNode:
        # YAML folds these three like line breaks unless they are escaped.
        style = '"' if re.search("[\x85\u2028\u2029]", data) else "|" if "\n" in data else None
        return self.represent_scalar(TAG + "str", data, style)


_Dumper.add_representer(str, _Dumper.represent_str)


def dump_yaml(data: object) -> str:
    return yaml.dump(data, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=1 << 20)


def _invalid(name: str, line: int | None, problem: str, fix: str) -> HarnessError:
    return HarnessError("yaml-invalid", f"{name}{f', line {line}' if line else ''}: {problem}", fix)


def _check_events(events: Any, name: str) -> None:
    """This comes before any node is built, as libyaml crashes on text that is nested deeply enough."""
    depth = 0
    for event in events:
        line = event.start_mark.line + 1
        if getattr(event, "tag", None) not in PLAIN_TAGS:
            fix = "remove the tag, or put quotes round text that starts with '!'"
            raise _invalid(name, line, f"uses the tag {event.tag!r}, but only plain data is read", fix)
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_DEPTH:
            raise _invalid(name, line, TOO_DEEP, "flatten it")


class _Reader:
    """Turns nodes into plain data. Each alias gets a copy, so that editing one value edits no other."""

    def __init__(self, name: str, exact_decimals: bool) -> None:
        self._name, self._exact_decimals = name, exact_decimals
        self._room = MAX_FILE_BYTES

    def _invalid(self, node: Any, problem: str, fix: str) -> HarnessError:
        return _invalid(self._name, node.start_mark.line + 1, problem, fix)

    def read(self, node: Any, around: tuple[Any, ...] = ()) -> Any:
        self._room -= _BYTES_OF_A_VALUE + len(node.value)
        if self._room < 0:
            raise self._invalid(node, "its aliases expand to too much data", "use fewer aliases")
        if isinstance(node, yaml.ScalarNode):
            return self._scalar(node.tag.removeprefix(TAG), node.value)
        if node in around:
            raise self._invalid(node, "an alias refers to itself", "write the value out")
        if len(around) == MAX_DEPTH:
            raise self._invalid(node, TOO_DEEP, "flatten it")
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, (*around, node))
        return [self.read(item, (*around, node)) for item in node.value]

    def _mapping(self, node: Any, around: tuple[Any, ...]) -> dict[str, Any]:
        lines: dict[str, int] = {}
        merged, own = {}, {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                fix = "put quotes round text that starts with '{'"
                raise self._invalid(key, "has a key that is not text", fix)
            if key.value in lines:
                problem = f"repeats the key {key.value[:60]!r} of line {lines[key.value]}"
                raise self._invalid(key, problem, "keep one of the two")
            lines[key.value], data = key.start_mark.line + 1, self.read(value, around)
            self._room -= len(key.value)
            if key.tag != TAG + "merge":
                own[key.value] = data
                continue
            for base in reversed(data) if isinstance(data, list) else [data]:
                if not isinstance(base, dict):
                    raise self._invalid(key, "`<<` merges something that is no mapping", "give it a mapping")
                merged.update(base)
        return merged | own

    def _scalar(self, kind: str, text: str) -> object:
        """YAML 1.1 reads the id 010 as 8 and the time 1:30 as 90. Such values, and dates, stay as written."""
        if kind == "null":
            return None
        if kind == "bool":
            return yaml.SafeLoader.bool_values.get(text.lower(), text)
        if kind in ("int", "float") and re.fullmatch(r"[-+]?(0|[1-9][0-9_]{0,99})", text):
            return int(text.replace("_", ""))
        if kind in ("int", "float") and re.fullmatch(
            r"[-+]?([0-9]+\.[0-9]*|\.[0-9]+)([eE][-+][0-9]+)?", text
        ):
            is_lossy = math.isinf(decimal := float(text)) or (self._exact_decimals and repr(decimal) != text)
            return text if is_lossy else decimal
        return text
