"""Read a reviewer's or an examiner's verdict, from a command's file or from a client's last message."""

from __future__ import annotations

import json
import os
import re
from typing import Any, NamedTuple

from harness import clients
from harness.clients.contract import Transcript, text
from harness.model.entries import FAIL, MISSING, PASS
from harness.model.text import one_line

MOST_REASONS, LONGEST_REASON = 20, 600
MOST_CHECKS, LONGEST_COMMAND = 50, 10_000
LARGEST_FILE = 1 << 20
_LONGEST_QUOTE = 2000
_MOST_OPENINGS = 200


class Verdict(NamedTuple):
    result: str  # "pass", "fail" or "missing"
    reasons: list[str]


class Check(NamedTuple):
    criterion: str
    run: str
    summary: str


class Void(Exception):
    """The verdict cannot be taken. Its arguments are the lines that the owner gets to read."""


def missing(why: str) -> Verdict:
    return Verdict(MISSING, [one_line(why, LONGEST_REASON)])


def review(path: str, client: str | None = None) -> Verdict:
    """From a command's file, or with a `client` from its transcript."""
    try:
        data = _object(written := _written(path, client), "pass", bool, "true or false")
        # Some languages write an empty list as null.
        given = [] if data.get("reasons") is None else data["reasons"]
        if not isinstance(given, list) or not all(isinstance(reason, str) for reason in given):
            raise _malformed("The verdict's `reasons` must be a list of strings.", written)
    except Void as error:
        return Verdict(MISSING, list(error.args))
    reasons = [line for reason in given if (line := one_line(reason, LONGEST_REASON))]
    if len(reasons) > MOST_REASONS:
        reasons[MOST_REASONS:] = [f"… and {len(reasons) - MOST_REASONS} more"]
    if data["pass"]:
        return Verdict(PASS, reasons)
    if others := {key: value for key, value in data.items() if key not in ("pass", "reasons")}:
        reasons = reasons or [one_line(json.dumps(others, ensure_ascii=False), _LONGEST_QUOTE)]
    return Verdict(FAIL, reasons or ["It gave no reason."])


def exam(path: str, client: str | None = None) -> list[Check]:
    """One bad check voids all: a criterion must not count as met while a check of it was lost."""
    given = _object(_written(path, client), "checks", list, "a list")["checks"]
    if len(given) > MOST_CHECKS:
        raise Void(f"The verdict has more than {MOST_CHECKS} checks.")
    checks = [Check(*(text(check, key).strip() for key in Check._fields)) for check in given]
    if not all(map(all, checks)):
        raise Void("Each check of the verdict needs `criterion`, `run` and `summary`, as text.")
    if any(len(check.run) > LONGEST_COMMAND or re.search("[\0\ud800-\udfff]", check.run) for check in checks):
        raise Void(f"A check's `run` must be a command of at most {LONGEST_COMMAND:,} characters.")
    return [check._replace(summary=one_line(check.summary, LONGEST_REASON)) for check in checks]


def _object(written: str, key: str, kind: type, wanted: str) -> dict[str, Any]:
    def said_once(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if sum(name == key for name, _ in pairs) > 1:
            raise ValueError(f"`{key}` is given twice")
        return dict(pairs)

    try:
        data = json.loads(written, object_pairs_hook=said_once)
    except (ValueError, RecursionError) as error:
        raise _malformed(f"The verdict is not valid JSON: {error}", written) from None
    if not isinstance(data, dict) or not isinstance(data.get(key), kind):
        raise _malformed(f"The verdict must be an object whose `{key}` is {wanted}.", written)
    return data


def _malformed(fault: str, written: str) -> Void:
    """It is quoted, as it may well say what is wrong with the work."""
    return Void(one_line(fault, LONGEST_REASON), one_line(f"It reads: {written}", _LONGEST_QUOTE))


def _written(path: str, client: str | None) -> str:
    if client:
        return _closing_object(client, path)
    # Opening a pipe would wait for ever.
    if not os.path.isfile(path) or not os.path.getsize(path):
        raise Void("The command wrote no verdict to $HARNESS_VERDICT.")
    if os.path.getsize(path) > LARGEST_FILE:
        raise Void("The verdict is larger than 1 MiB.")
    try:
        with open(path, "rb") as file:
            raw = file.read(LARGEST_FILE)
    except OSError as error:
        raise Void(f"The verdict cannot be read: {error.strerror}") from None
    return raw.decode(json.detect_encoding(raw), "replace")


def _closing_object(client: str, path: str) -> str:
    """Only an object that ends the last message counts. An earlier one may be a quote from the work."""
    message = clients.load(client).read(Transcript(path)).last_words.rstrip().removesuffix("```").rstrip()
    for opening in list(re.finditer(r'\{\s*"', message))[-_MOST_OPENINGS:]:
        try:
            if json.JSONDecoder().raw_decode(message, opening.start())[1] == len(message):
                return message[opening.start() :]
        except (ValueError, RecursionError):
            continue
    raise Void(f"The last message does not end with a verdict: {one_line(message[-300:]) or 'none'}")
