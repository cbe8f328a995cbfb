"""The commands of a working session."""

from __future__ import annotations

from typing import Any

import click

from harness.cli import options
from harness.cli.options import command, project
from harness.cli.output import Output, committed, recorded
from harness.commands.feature_text import context_lines, next_lines
from harness.model import entries
from harness.model.text import shell_word, some


@command()
@options.feature(required=False)
def start(feature: str | None) -> Output:
    """Start a feature (by default the next), so that commits here belong to it."""
    result = project().start(feature)
    finish = f"When a test proves it: `harness done {shell_word(result.feature.id)} -m MSG`"
    return Output(
        result, [*next_lines(result.feature), *result.reasons, *context_lines(result.context), finish]
    )


@command(
    'harness done F003 -m "Sort the report by date"',
    'harness done F004 --proof "manual: opened the page, and saw the chart"',
)
@options.feature(required=False)
@click.option(
    "-m",
    "--message",
    multiple=True,
    metavar="MSG",
    help="The commit message (default: the feature's description).",
)
@click.option("--staged", is_flag=True, help="Commit only what is staged already, with the flip.")
@options.trailers
@click.option(
    "--as-owner", is_flag=True, help="As the owner, let a claimed feature pass under `require_proof`."
)
def done(feature: str | None, message: tuple[str, ...], **trailers: Any) -> Output:
    """Mark a feature as passing, stage everything, and commit through the gate.

    It works with hooks switched off. A refusal undoes the flip and the staging.
    """
    result = project().done(feature, "\n\n".join(message) if message else None, **trailers)
    return Output(
        result, [*[f"New files: {some(result.new_files, 20)}"] * bool(result.new_files), committed(result)]
    )


@command()
@click.option("-m", "--message", multiple=True, required=True, metavar="MSG", help="The commit message.")
@options.feature_option("The commit's feature, or `none` for a chore.")
@options.trailers
def commit(message: tuple[str, ...], **trailers: Any) -> Output:
    """Commit what is staged through the gate, even with hooks switched off.

    With nothing staged, it commits the notes that wait.
    """
    result = project().commit("\n\n".join(message), **trailers)
    return Output(result, [committed(result)])


@command(
    'harness note fact "The API pages at 100 items"',
    'harness note fact "The API pages at 50 items" --supersedes 3f9a1c',
    "harness note retire 3f9a1c",
    'harness note answer "Use UTC" --closes 77e2b0',
)
@click.argument("kind", type=click.Choice([*entries.NOTES, entries.RETIRE]))
@click.argument("words", metavar="TEXT", nargs=-1, required=True)
@options.feature_option("The feature that it is about (default: the started one).")
@click.option("--closes", metavar="NOTE", help="The question that this answers (default: the only open one).")
@click.option("--supersedes", multiple=True, metavar="NOTE", help="An earlier fact that no longer holds.")
def note(kind: str, words: tuple[str, ...], **given: Any) -> Output:
    """Write down what later sessions should know. The next commit carries it."""
    result = project().note(kind, " ".join(words), **given)
    carried = "the next commit carries it (alone: `harness commit -m Notes`)"
    return Output(result, [f"harness: noted {kind} {result.id[:6]}; {carried}"])


@command()
@options.feature()
@options.reason("What stands in the way.")
def block(feature: str, reason: str) -> Output:
    """Say that a feature cannot be done now, so that the plan moves on."""
    return recorded(project().block(feature, reason))


@command()
@click.argument("feature", metavar="[ID]...", nargs=-1, shell_complete=options.complete_feature)
@click.option("--all", "everything", is_flag=True, help="Unblock every blocked feature.")
@options.reason("What has changed.", required=False)
@options.as_owner
def unblock(feature: tuple[str, ...], everything: bool, reason: str, as_owner: bool) -> Output:
    """Make blocked features ready again. This is for the owner."""
    return recorded(project().unblock(feature, reason, everything=everything, as_owner=as_owner))


@command()
@options.feature()
@options.reason("What is wrong with it.")
def reopen(feature: str, reason: str) -> Output:
    """Say that a passing feature is broken, and release its tests."""
    return recorded(project().reopen(feature, reason))
