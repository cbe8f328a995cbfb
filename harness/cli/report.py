"""`harness report`."""

from __future__ import annotations

import click

from harness.cli import options
from harness.cli.output import Output, reporting, wants_json
from harness.errors import usage_error


@click.command(
    epilog=options.examples(
        "harness report",
        "harness report -o progress.html",
        "harness report --format md -o docs/hand-over",
        "harness report --format pr --since origin/main -o - | gh pr create --title Search --body-file -",
    )
)
@click.option(
    "--format",
    "form",
    type=click.Choice(["html", "md", "pr"]),
    default="html",
    help="One HTML file (the default), a folder of Markdown pages, or a pull request's description.",
)
@click.option(
    "--since", metavar="REV", help="With `--format pr`, the branch to merge into (default: the default one)."
)
@click.option(
    "-o",
    "--output",
    metavar="PATH",
    type=click.Path(readable=False, allow_dash=True),
    help="Where to write it (default: under .git/harness/). `-` prints the HTML or the description.",
)
@reporting
def report(form: str, since: str | None, output: str | None) -> Output:
    """Write what needs the owner, the plan, its proof and its history as a page for a person.

    It prints the path, and replaces nothing but an earlier report.
    """
    if output == "-" and wants_json():
        raise usage_error("`-o -` and `--json` both print to standard output", "leave one of them out")
    result = options.project().report(output, format=form, since=since)
    click.echo(result.html or result.text.encode(), nl=False)
    return Output(result, [] if output == "-" else [result.path])
