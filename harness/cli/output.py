"""How commands print: text for people and agents, or one JSON object."""

from __future__ import annotations

import functools
import json
import os
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import click

from harness import terminal
from harness.errors import HarnessError
from harness.model.entries import GREEN
from harness.model.text import BAD, DOUBTFUL, GOOD, NEXT, Toned, visible
from harness.results import Committed, Recorded, Result
from harness.rules.codes import Refusal, Violation

_COLOURS = {BAD: "red", DOUBTFUL: "yellow", GOOD: "green", NEXT: "cyan"}
_wants_json = False
show_progress = terminal.Progress()


class Output(NamedTuple):
    result: Result
    lines: list[str]
    failed: bool = False


def _coloured(line: str) -> str:
    if not (isinstance(line, Toned) and line.tone):
        return visible(line)
    before, part, after = map(visible, line.rpartition(line.part))
    return before + click.style(part, fg=_COLOURS[line.tone]) + after


def say(*lines: str, err: bool = False) -> None:
    """Control characters are spelled out. On a terminal, a line with a tone gets its colour."""
    show = _coloured if not os.environ.get("NO_COLOR") and os.isatty(2 if err else 1) else visible
    if lines:
        click.echo("\n".join(map(show, lines)), err=err)


def print_json(data: Mapping[str, object]) -> None:
    click.echo(json.dumps({"version": 1, **data}, indent=2 if os.isatty(1) else None))


def fail(error: HarnessError) -> int:
    if _wants_json:
        print_json(error.as_json())
    if isinstance(error, Refusal):
        lines = [line for violation in error.violations for line in violation.lines()]
    else:
        lines = Violation(error.code, [], error.message, error.fix).lines("harness: error")
    say(*lines, err=True)
    return error.exit_code


def reporting(function: Callable[..., Output]) -> Callable[..., int]:
    """Give a command `--json`, and print the `Output` that it returns."""

    @click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
    @functools.wraps(function)
    def command(as_json: bool, **arguments: Any) -> int:
        global _wants_json
        _wants_json = as_json
        output = function(**arguments)
        if as_json:
            print_json(output.result.as_json())
        else:
            say(*output.lines)
        return int(output.failed)

    return command


def wants_json() -> bool:
    return _wants_json


def warnings(violations: list[Violation]) -> list[str]:
    """Problems that refused nothing."""
    return [line for violation in violations for line in violation.lines("Warning")]


def committed(result: Committed) -> str:
    line = f"harness: {result.summary}"
    return Toned(line, GOOD, GREEN) if result.green else Toned(line, DOUBTFUL)


def recorded(result: Recorded) -> Output:
    return Output(result, [committed(result), *warnings(result.problems)])


def cut_notice(shown: int, total: int) -> list[str]:
    return [f"… {total - shown} more: add `--all`"] if shown < total else []
