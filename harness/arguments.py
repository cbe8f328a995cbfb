"""Check what a program passes to `Project`. Each function gives the value in the form that workflows take."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from typing import Any

from harness.errors import usage_error
from harness.model import message
from harness.model.plan import strings

Path = str | os.PathLike[str]


def choice(name: str, value: str | None, choices: Sequence[str]) -> str | None:
    if value is not None and value not in choices:
        raise usage_error(f"{value!r} is no value of `{name}`", f"choose from {', '.join(choices)}")
    return value


def limit(value: int | None) -> int | None:
    if value is not None and value < 1:
        raise usage_error(f"the limit is {value}", "give 1 or more")
    return value


def reason(text: str) -> str:
    if not text.strip():
        raise usage_error("the reason is empty", "say why, in a few words")
    return text


def optional_path(path: Path | None) -> str | None:
    return None if path is None else os.fspath(path)


def many(values: Sequence[str]) -> list[str]:
    """One string is one value, and not a sequence of letters."""
    return [values] if isinstance(values, str) else list(values)


def feature_keys(keys: Mapping[str, Any]) -> dict[str, Any]:
    if own := [key for key in ("id", "passes") if key in keys]:
        raise usage_error(f"`{own[0]}` is set by the harness", "leave it out")
    return {key: list(value) if isinstance(value, tuple) else value for key, value in keys.items()}


def trailers(
    proof: Sequence[str], test_change: str | None, others: Sequence[str], feature: str | None = None
) -> list[tuple[str, str]]:
    found = [(message.PROOF, value) for value in many(proof)]
    found += [(message.TEST_CHANGE, why) for why in strings(test_change)]
    for trailer in many(others):
        if not (parts := re.fullmatch(r"(?s)\s*([A-Za-z0-9-]+)\s*[:=]\s*(\S.*)", trailer)):
            raise usage_error(
                f"the trailer {trailer!r} is not 'KEY: VALUE'", "write it as `--trailer 'KEY: VALUE'`"
            )
        found.append((parts[1], parts[2]))
    return found + [(message.FEATURE, id) for id in strings(feature)]
