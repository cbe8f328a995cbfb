"""What several commands share: the project, and some arguments and options."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable
from typing import Any

import click

from harness.cli.output import reporting, show_progress
from harness.commands.live import in_a_run
from harness.errors import HarnessError
from harness.project import Project

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def project() -> Project:
    return Project(".", show_progress)


def together(*decorators: Decorator) -> Decorator:
    return lambda function: functools.reduce(
        lambda done, decorate: decorate(done), reversed(decorators), function
    )


def command(*shown: str, within: click.Group | None = None, **settings: Any) -> Decorator:
    """Make a `reporting` command of a function. Its help ends with the `shown` examples."""

    def declare(function: Callable[..., Any]) -> click.Command:
        declaring = within.command if within else click.command
        made: click.Command = declaring(epilog=examples(*shown), **settings)(reporting(function))
        made.params.sort(key=lambda param: param.name == "as_json")
        return made

    return declare


def complete_feature(ctx: click.Context, param: click.Parameter, start: str) -> list[str]:
    try:
        return [one.id for one in Project().features().features if one.id.startswith(start)]
    except HarnessError:
        return []


def feature(required: bool = True) -> Decorator:
    metavar = "ID" if required else "[ID]"
    return click.argument("feature", metavar=metavar, required=required, shell_complete=complete_feature)


def feature_option(help: str) -> Decorator:
    return click.option("--feature", metavar="ID", shell_complete=complete_feature, help=help)


def _filled(ctx: click.Context, param: click.Parameter, value: str | None) -> str:
    if value is not None and not value.strip():
        raise click.BadParameter("it must not be empty")
    return value or ""


def reason(help: str, required: bool = True) -> Decorator:
    return click.option("--reason", metavar="R", required=required, callback=_filled, help=help)


def limit(default: int) -> Decorator:
    """The command gets `limit`, which is None under `--all`."""

    def merged(function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def limited(limit: int, everything: bool, **arguments: Any) -> Any:
            return function(limit=None if everything else limit, **arguments)

        return limited

    help = f"Show at most N (default {default})."
    return together(
        click.option("-n", "--limit", type=click.IntRange(1), default=default, metavar="N", help=help),
        click.option("--all", "everything", is_flag=True, help="Show every one."),
        merged,
    )


def _is_owner(ctx: click.Context, param: click.Parameter, declared: bool) -> bool:
    at_terminal = os.isatty(0) and (os.isatty(1) or os.isatty(2))
    return declared or (at_terminal and not in_a_run())


as_owner = click.option(
    "--as-owner",
    is_flag=True,
    callback=_is_owner,
    help="Say that you are the owner, where there is no terminal.",
)
trailers = together(
    click.option(
        "--proof",
        multiple=True,
        metavar="PROOF",
        help="Claim the feature by an older test's id, or by 'manual: WHAT WAS CHECKED'.",
    ),
    click.option("--test-change", metavar="REASON", help="Allow tests on record to change, and say why."),
    click.option(
        "--trailer", "trailers", multiple=True, metavar="'KEY: VALUE'", help="Add a trailer, as Git does."
    ),
)


def examples(*lines: str) -> str | None:
    return "\b\nExamples:\n" + "".join(f"  {line}\n" for line in lines) if lines else None
