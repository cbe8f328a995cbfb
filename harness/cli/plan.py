"""The commands that change the plan."""

from __future__ import annotations

import json
import os
from typing import Any

import click

from harness.cli import options
from harness.cli.options import command, project
from harness.cli.output import Output, recorded
from harness.errors import USAGE, HarnessError
from harness.results import PlanChanged

_feature_options = options.together(
    click.option(
        "--step", "steps", multiple=True, metavar="TEXT", help="A step to check it by. Repeat for more."
    ),
    click.option("--category", metavar="TEXT", help="A label of your own."),
    click.option("--priority", metavar="P", help="A number (lower comes first), or high, medium or low."),
    click.option("--phase", metavar="PHASE", help="Its phase in the goals."),
    click.option("--epic", metavar="NAME", help="The epic that it belongs to."),
    click.option(
        "--urgent/--not-urgent",
        default=None,
        help="An urgent one comes next, and waits for no phase or approval.",
    ),
    click.option(
        "--depends-on",
        multiple=True,
        metavar="ID",
        shell_complete=options.complete_feature,
        help="A feature that comes first. Repeat for more.",
    ),
    click.option(
        "--tests",
        "--test",
        "tests",
        multiple=True,
        metavar="ID",
        help="A test, file or glob that proves it. Repeat for more.",
    ),
    click.option("--verify", metavar="CMD", help="A command that must succeed."),
    click.option(
        "--output",
        "outputs",
        multiple=True,
        metavar="PATH",
        help="A file that must exist. Repeat for more.",
    ),
)


_propose = click.option(
    "--propose", is_flag=True, help="Only ask for it. Anyone may, and the owner decides in `harness review`."
)


def _values(given: dict[str, Any]) -> dict[str, Any]:
    """The options that were given. An empty one stands for "remove this key"."""
    values: dict[str, Any] = {}
    for key, value in given.items():
        if isinstance(value, tuple) and value:
            values[key] = [item for item in value if item] or None
        elif isinstance(value, str):
            values[key] = int(value) if key == "priority" and value.isdecimal() else value or None
        elif isinstance(value, bool):
            values[key] = value or None
    return values


def _output(result: PlanChanged) -> Output:
    failing = [f"Failing again, until the gate passes them: {', '.join(result.reopened[:20])}"]
    return Output(result, [*result.remarks, *failing * bool(result.reopened), *recorded(result).lines])


@click.group(
    epilog=options.examples(
        'harness plan add "Export as CSV" --step "Click Export" --depends-on F002',
        'harness plan edit F003 --description "Sort by date" --reason "Clearer"',
        'harness plan commit --reason "Raise the timeout"',
    )
)
def plan() -> None:
    """Change the plan, the config, the goals or the rules, in a commit of its own.

    Anyone may add features, or propose an edit or a drop. The rest is for the owner, at a terminal.
    """


@command(within=plan)
@click.argument("text")
@_feature_options
@options.reason("Why the plan needs it.", required=False)
@options.as_owner
def add(text: str, reason: str, as_owner: bool, **given: Any) -> Output:
    """Add a failing feature."""
    return _output(project().plan_add(text, reason=reason, as_owner=as_owner, **_values(given)))


@command(name="import", within=plan)
@click.argument("source", metavar="FILE")
@click.option("--epic", metavar="NAME", help="Keep it apart, as an epic with its own why and phases.")
@options.reason("Why the plan needs them.", required=False)
@options.as_owner
def import_(source: str, epic: str | None, reason: str, as_owner: bool) -> Output:
    """Add the features of a JSON, YAML, CSV or Markdown file, all failing."""
    return _output(project().plan_import(source, reason=reason, as_owner=as_owner, epic=epic))


def _from_editor(data: dict[str, Any]) -> dict[str, Any]:
    shown = {key: value for key, value in data.items() if key not in ("id", "passes")}
    text = click.edit(
        json.dumps(shown, indent=2, ensure_ascii=False) + "\n", extension=".json", require_save=False
    )
    try:
        edited = dict(json.loads(text or ""))
    except (ValueError, TypeError) as error:
        raise HarnessError(
            "list-invalid", f"the edited feature is no JSON object ({error}):\n{text}", "edit it again", USAGE
        ) from None
    return {key: edited.get(key) for key in {**shown, **edited} if key not in ("id", "passes")}


@command(within=plan)
@options.feature()
@click.option("--description", metavar="TEXT", help="Its new description.")
@_feature_options
@click.option("--restore", is_flag=True, help="Bring a dropped feature back.")
@click.option("--wording", is_flag=True, help="The new description or steps mean the same: keep its proof.")
@options.reason("Why it changes.")
@_propose
@options.as_owner
def edit(
    feature: str, restore: bool, wording: bool, reason: str, propose: bool, as_owner: bool, **given: Any
) -> Output:
    """Change a feature. Reworded, it fails again, unless `--wording` is given.

    An empty value removes a key. With no values, a terminal opens your editor.
    """
    values = _values(given)
    if as_owner and not (values or restore) and os.isatty(0):
        values = _from_editor(project().show(feature).feature.data)
    return _output(
        project().plan_edit(
            feature, values, reason, restore=restore, wording=wording, propose=propose, as_owner=as_owner
        )
    )


@command(within=plan)
@options.feature()
@options.reason("Why it is no longer wanted.")
@_propose
@options.as_owner
def drop(feature: str, reason: str, propose: bool, as_owner: bool) -> Output:
    """Mark a feature as dropped. It keeps its place, and leaves the total."""
    return _output(project().plan_drop(feature, reason, propose=propose, as_owner=as_owner))


@command(within=plan)
@options.feature()
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@options.reason("What the tests stand for.", required=False)
@options.as_owner
def pin(feature: str, files: tuple[str, ...], reason: str, as_owner: bool) -> Output:
    """Commit test files that a feature must pass, and that only the owner may change."""
    return _output(project().plan_pin(feature, files, reason, as_owner=as_owner))


@command(within=plan)
@options.reason("Why the plan changes.")
@options.as_owner
def commit(reason: str, as_owner: bool) -> Output:
    """Commit hand edits of the plan's files, and accept unsettled ones."""
    return _output(project().plan_commit(reason, as_owner=as_owner))


@command()
@click.argument("phase")
@options.reason("What you checked.", required=False)
@options.as_owner
def approve(phase: str, reason: str, as_owner: bool) -> Output:
    """Let the plan go on past a phase that needs the owner's approval."""
    return recorded(project().approve(phase, reason, as_owner=as_owner))
