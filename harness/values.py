"""Values with named fields.

This stands in for `dataclasses`. Importing that, or `typing`, would add about a fifth to the time of a
commit, which the commit benchmark does not allow.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, ClassVar

    from typing_extensions import Self, dataclass_transform
else:

    def dataclass_transform():
        return lambda cls: cls


@dataclass_transform()
class Value:
    """Each annotation of a subclass is a field. `as_json` leaves out those that `_unlisted` names."""

    _fields: ClassVar[tuple[str, ...]] = ()
    _unlisted: ClassVar[tuple[str, ...]] = ()

    def __init_subclass__(cls) -> None:
        cls._fields = (*cls._fields, *cls.__annotations__)

    def __init__(self, *values: object, **named: object) -> None:
        given = dict(zip(self._fields, values, strict=False), **named)
        if len(given) != len(values) + len(named) or given.keys() - self._fields:
            raise TypeError(f"{type(self).__name__} takes {', '.join(self._fields)}, each once")
        for name in self._fields:
            if name not in given:
                default = getattr(self, name)
                given[name] = default.copy() if isinstance(default, (list, dict, set)) else default
        vars(self).update(given)

    def replace(self, **changes: object) -> Self:
        return type(self)(**{name: getattr(self, name) for name in self._fields} | changes)

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={getattr(self, name)!r}" for name in self._fields)
        return f"{type(self).__name__}({fields})"

    def as_json(self) -> dict[str, Any]:
        return {name: _plain(getattr(self, name)) for name in self._fields if name not in self._unlisted}


def _plain(value: Any) -> Any:
    if isinstance(value, list):
        return [_plain(item) for item in value]
    return value.as_json() if hasattr(value, "as_json") else value
