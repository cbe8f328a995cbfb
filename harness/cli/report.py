from __future__ import annotations

import click

from harness.cli.output import Output, reporting, wants_json
from harness.errors import USAGE, HarnessError
from harness.model.text import shell_word

_EXAMPLES = """\b
Examples:
  harness report
  harness report -o progress.html
  harness report --format md -o docs/hand-over
"""


def _check(form: str, output: str | None) -> None:
    if output == "":
        problem, fix = "`-o` names no path", "give a path, or leave `-o` out"
    elif output == "-" and form == "md":
        problem, fix = "the Markdown report is a folder, and cannot be printed", "name one: `-o FOLDER`"
    elif output == "-" and wants_json():
        problem, fix = "`-o -` and `--json` both print to standard output", "leave one of them out"
    elif output and form == "html" and output.lower().endswith(".md"):
        problem = f"{output} would hold HTML"
        fix = f"for a folder of Markdown pages, run `harness report --format md -o {shell_word(output[:-3])}`"
    else:
        return
    raise HarnessError("usage", problem, fix, USAGE)


@click.command("report", epilog=_EXAMPLES)
@click.option(
    "--format",
    "form",
    type=click.Choice(["html", "md"]),
    default="html",
    help="One HTML file (the default), or a folder of Markdown pages.",
)
@click.option(
    "-o",
    "--output",
    metavar="PATH",
    type=click.Path(readable=False, allow_dash=True),
    help="Where to write it (default: under .git/harness/). `-` prints the HTML.",
)
@reporting
def command(form: str, output: str | None) -> Output:
    """Write the plan, its proof and its history as a page for a person.

    It prints the path, and replaces nothing but an earlier report.
    """
    from harness.report import destination, html, markdown
    from harness.report.content import ProgressReport
    from harness.workflows.opening import open_project

    _check(form, output)
    repo = open_project()
    report = ProgressReport(repo)
    if output == "-":
        click.echo(destination.sealed(html.render(report)), nl=False)
        return Output({}, [])
    if form == "html":
        written = destination.write_file(output or repo.state(destination.FILE), html.render(report))
    else:
        written = destination.write_folder(output or repo.state("report"), markdown.render(report))
    return Output({"format": form, **written._asdict()}, [written.path])
