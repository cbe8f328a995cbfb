"""The commands that set a project, a clone, a client or a CI job up."""

from __future__ import annotations

import os
import shlex
from importlib import metadata
from typing import Any

import click

from harness.cli import options, output
from harness.cli.options import command, project
from harness.cli.output import Output, committed, say, wants_json
from harness.clients import NAMES
from harness.commands.ci_job import FOLDERS, GITHUB, GITLAB
from harness.errors import ENVIRONMENT, HarnessError
from harness.install import MODES, origin
from harness.model import paths
from harness.model.text import DOUBTFUL, Toned, count, one_line, shell_word
from harness.project import Project
from harness.results import Initialised
from harness.rules import ownership
from harness.rules.codes import Violation


def _advice(result: Initialised, problems: list[Violation]) -> list[str]:
    run = result.first_run
    if run is None and not result.test:
        how = f"The first commit that brings a known runner sets it; or set `test` in {paths.CONFIG}."
        return [f"No test command yet. {how}"]
    lines = [f"Tests (`{one_line(result.test, 100)}`): {run.counts}"] if run else []
    # The command below is the fix for them all.
    lines += [
        line for one in problems for line in one.lines("Warning")[: -1 if result.next_command else None]
    ]
    if result.cause:
        lines.append(Toned(f"The start is not green: {result.cause}.", DOUBTFUL))
    elif run and not run.per_test:
        lines.append(
            "This command gives only an exit code, so features will be claimed, not proven. JUnit XML at"
            " $HARNESS_REPORT changes that."
        )
    return lines


def _next_step(result: Initialised, problems: list[Violation]) -> list[str]:
    if result.next_command and not result.cause:
        return [
            f"Many tests were skipped, perhaps for want of a package. This runs {paths.INIT_SCRIPT}, and"
            " records those that pass then.",
            f"Next: {result.next_command}",
        ]
    if result.next_command:
        what = f"runs {paths.INIT_SCRIPT}, and lists what still fails under `ignore_tests`"
        return [
            f"This {what if problems else 'commits your files, and tests them'}.",
            f"Next: {result.next_command}",
        ]
    if result.cause:
        mend = (
            f"mend that, or the command in {paths.CONFIG} and {ownership.quote('plan commit', '--reason R')}"
        )
        return [f"Next: {mend}. Then `harness verify` records a checkpoint."]
    passing = f" {count(result.passing, 'feature')} came as passing, and will count as claimed." * bool(
        result.passing
    )
    return [f"Next: `harness status` shows what to do.{passing}"]


@command(
    'harness init --feature "Parse a CSV file" --feature "Print totals"',
    'harness init --from plan.md --test "make check" --agent claude',
    "harness init --set-up --ignore-failing",
)
@click.option(
    "--from", "source", metavar="FILE", help="Take the plan from a JSON, YAML, CSV or Markdown file."
)
@click.option(
    "--feature", "features", multiple=True, metavar="TEXT", help="A feature of the plan. Repeat for more."
)
@click.option("--test", metavar="CMD", help="The test command, where the detected one is not right.")
@click.option("--keep-status", is_flag=True, help="Keep what --from marks as done, as claimed.")
@click.option("--hooks", type=click.Choice(MODES), help="How to install the hooks.")
@click.option(
    "--agent", "agents", multiple=True, type=click.Choice(NAMES), help="Also integrate this client."
)
@click.option("--set-up", is_flag=True, help="Run init.sh, and then put the tests that pass on record.")
@click.option(
    "--ignore-failing",
    is_flag=True,
    help="Have the config leave out what fails. Only until the first checkpoint.",
)
def init(**given: Any) -> Output:
    """Create the plan, the log and init.sh, install the hooks, and commit them."""
    result = project().init(**given)
    if result.recorded is None:
        return Output(result, ["harness: this project is under the harness already", *result.remarks])
    problems = result.recorded.problems
    lines = [*result.remarks, *_advice(result, problems), committed(result.recorded)]
    has_failed = bool(problems) and (given["set_up"] or given["ignore_failing"])
    return Output(result, [*lines, *_next_step(result, problems)], has_failed)


@command()
@click.option("--hooks", type=click.Choice(MODES), help="How to install them (default: as before).")
def install(hooks: str | None) -> Output:
    """Install or repair the Git hooks, as each new clone needs."""
    result = project().install(hooks)
    lines = list(result.advice)
    if result.changed:
        lines.append(
            f"Share our lines: `git add {shlex.join(result.changed)}`, and commit with `Feature: none`."
        )
    problems = [
        Toned(f"Warning [{problem.code}]: {problem.message}", DOUBTFUL) for problem in result.problems
    ]
    lines += problems or [f"harness: the hooks are installed ({result.mode})"]
    if not result.initialised:
        lines.append(f"This branch has no {paths.CONFIG}, so nothing is gated until `harness init`.")
    return Output(result, lines, bool(problems))


@command()
@click.option("--purge", is_flag=True, help="Also take out the plan, the log and all else that init added.")
@options.as_owner
def uninstall(purge: bool, as_owner: bool) -> Output:
    """Remove the hooks and put back what was there. The plan and the log stay."""
    result = project().uninstall(purge=purge, as_owner=as_owner)
    if purge:
        last = "its files and hooks are removed; commit that. The history and any rescued work stay"
    else:
        last = "the hooks are removed; the plan, the log and the history stay"
    return Output(result, [*result.remarks, f"harness: {last}"])


@command()
def doctor() -> Output:
    """Check that the hooks really fire, and that the plan is valid."""
    result, lines = project().doctor(), list[str]()
    for check in result.checks:
        if check.ok:
            lines.append(f"ok  {check.name:<12}  {check.message}")
        else:
            lines += [
                Toned(f"Warning [{check.code}] {check.name}: {check.message}", DOUBTFUL),
                f"fix: {check.fix}",
            ]
    return Output(result, lines, not result.ok)


@command(
    "harness integrate claude",
    "harness integrate codex gemini",
    help=f"""Set up agent clients: {", ".join(NAMES)}.

    Those with hooks get the briefing, a guard against skipping the gate, and a check for uncommitted work
    when they stop. Without a plan, they only hear what `harness check` finds. Your own settings stay, and
    `harness uninstall` takes ours out again.
    """,
)
@click.argument("names", nargs=-1, required=True, metavar="NAME...")
@click.option("--mcp", is_flag=True, help="Also register `harness mcp` as one of the client's MCP servers.")
def integrate(names: tuple[str, ...], mcp: bool) -> Output:
    result = project().integrate(*names, mcp=mcp)
    clients = ", ".join(result.clients)
    lines = [f"harness: set up {'for' if result.changed else 'already for'} {clients}"]
    lines += [*(f"  {path}" for path in result.changed), *result.remarks]
    if result.ignored:
        lines.append(
            f"Git ignores {', '.join(result.ignored)}, so other clones and worktrees will not have that."
        )
    if shared := [f":/{path}" for path in result.changed if path not in result.ignored]:
        program = ["git", "commit"] if result.check_only else ["harness", "commit", "--feature", "none"]
        commit = [*program, "-m", f"Integrate {clients}"]
        lines.append(f"Next: {shlex.join(['git', 'add', *shared])} && {shlex.join(commit)}")
    return Output(result, lines)


@command()
@click.argument("folder", metavar="[DIR]", required=False)
def demo(folder: str | None) -> Output:
    """Watch a small real project go through a refusal, a pass, a breakage and a revert."""
    result = Project.demo(folder, None if wants_json() else lambda step: say(step.render()))
    return Output(result, [f"\nThe project is in {result.folder}. Try `harness log` there."])


@command("harness ci", "harness ci --source https://example.com/harness.git@v1", "harness ci gitlab --check")
@click.argument("host", type=click.Choice(list(FOLDERS)), default=GITHUB)
@click.option("--source", metavar="URL", help="The Git URL from which the job installs harness.")
@click.option("-o", "--output", metavar="PATH", help="Where to write it. `-` prints it.")
@click.option("--check", is_flag=True, help="Run `harness check` on pull requests. It needs no plan.")
def ci(host: str, source: str | None, output: str | None, check: bool) -> Output:
    """Write a CI job that audits pull requests and pushes, by default for GitHub.

    It never overwrites a file.
    """
    result = project().ci(host, source=source, output=output, check=check)
    if output == "-":
        return Output(result, result.text.splitlines())
    path = os.path.relpath(result.path)
    lines = [f"harness: wrote {path}" if result.written else f"harness: {path} is there already"]
    if result.source:
        lines.append(f"The job installs harness from {result.source}")
    else:
        lines.append(f"First write the Git URL that you cloned harness from as HARNESS_SOURCE in {path}.")
    if host == GITLAB and output is None:
        lines.append(f"Add `include: {FOLDERS[GITLAB]}/{os.path.basename(path)}` to .gitlab-ci.yml.")
    if result.written:
        commit = (
            "git commit -m 'ci: check changes'" if check else "harness commit --feature none -m 'Audit in CI'"
        )
        lines.append(f"Next: git add {shell_word(path)} && {commit}")
    return Output(result, lines)


def _require_extra() -> None:
    try:
        version = metadata.version("mcp")
    except metadata.PackageNotFoundError:
        version = ""
    if version.partition(".")[0] == "2":
        return
    found = f"version {version} is installed" if version else "it is not installed"
    problem = f"`harness mcp` needs version 2 of the `mcp` package, and {found}"
    raise HarnessError("missing-extra", problem, origin.install_hint("mcp"), ENVIRONMENT)


@click.command(epilog=options.examples("harness mcp", "harness mcp --directory ~/shop"))
@click.option(
    "-C",
    "--directory",
    default=".",
    metavar="FOLDER",
    type=click.Path(exists=True, file_okay=False),
    help="The project, for a client that starts its servers elsewhere.",
)
def mcp(directory: str) -> None:
    """Serve an agent's commands as MCP tools, on standard input and output.

    An agent client starts it. It needs the extra `mcp`, and has no `--json`.
    """
    _require_extra()
    from harness.mcp.server import serve

    if os.isatty(0):
        output.say("harness: waiting for an MCP client on standard input; Ctrl-C ends it", err=True)
    serve(os.path.abspath(directory))
