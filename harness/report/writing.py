"""`harness report`: draw the project, and put the pages where they were asked for."""

from __future__ import annotations

from harness.errors import usage_error
from harness.git.repo import Repo
from harness.model.text import shell_word
from harness.report import destination, pages, pull_request
from harness.report.content import ProgressReport
from harness.results import WrittenReport


def _check(form: str, output: str | None, since: str | None) -> None:
    if since is not None and form != "pr":
        problem, fix = "`--since` is for a pull request's description", "add `--format pr`, or leave it out"
    elif output == "":
        problem, fix = "`-o` names no path", "give a path, or leave `-o` out"
    elif output == "-" and form == "md":
        problem, fix = "the Markdown report is a folder, and cannot be printed", "name one: `-o FOLDER`"
    elif output and form == "html" and output.lower().endswith(".md"):
        problem = f"{output} would hold HTML"
        fix = f"for a folder of Markdown pages, run `harness report --format md -o {shell_word(output[:-3])}`"
    else:
        return
    raise usage_error(problem, fix)


def _write_description(repo: Repo, output: str | None, since: str | None) -> WrittenReport:
    text, name = pull_request.describe(repo, since), destination.DESCRIPTION
    if output == "-":
        return WrittenReport("pr", output, text=text)
    written = destination.write_file(output or repo.state(name), text, name, destination.DEFINITION)
    return WrittenReport("pr", written.path, written.files)


def write(repo: Repo, form: str, output: str | None, since: str | None = None) -> WrittenReport:
    _check(form, output, since)
    if form == "pr":
        return _write_description(repo, output, since)
    report = ProgressReport(repo)
    if output == "-":
        return WrittenReport(form, output, html=destination.sealed(pages.render_html(report)))
    if form == "html":
        written = destination.write_file(output or repo.state(destination.FILE), pages.render_html(report))
    else:
        written = destination.write_folder(output or repo.state("report"), pages.render_markdown(report))
    return WrittenReport(form, written.path, written.files, written.removed)
