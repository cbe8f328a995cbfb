"""The commands that show where a project stands."""

from __future__ import annotations

import click

from harness.cli import options
from harness.cli.options import command, project
from harness.cli.output import Output, cut_notice, say, wants_json, warnings
from harness.commands import feature_text, queries
from harness.commands.briefing import BUDGET
from harness.commands.feature_text import entry_line, feature_lines
from harness.errors import usage_error
from harness.model import record
from harness.model.plan import NONE, PINNED, WORDING
from harness.model.text import DOUBTFUL, GOOD, Toned, one_line, some
from harness.rules import progress

_TONES = {record.PROVEN: GOOD, record.CLAIMED: DOUBTFUL, progress.BLOCKED: DOUBTFUL}
_SHOWN_FIELDS = (
    "tests",
    "not-run",
    "flaky",
    "proof",
    "challenge",
    "test-change",
    "altered",
    "weakened",
    "ignored",
    "skipped-here",
    "abandoned",
    "saved",
    "urgent",
)
_WITH_REASONS = ("plan", "proposal", "reopen", "review", "unblock", "verdict")
_SHOWN_ALREADY = ("id", "description", "passes", "steps", "tests", "verify", "outputs", "depends_on", PINNED)


@command()
@click.option("--check", is_flag=True, help="First run init.sh and the tests. Exit 1 if they fail.")
@click.option(
    "--budget",
    type=click.IntRange(1),
    default=BUDGET,
    metavar="BYTES",
    help="The most to print (default 4000).",
)
def status(check: bool, budget: int) -> Output:
    """Brief a new session: the goal, the next feature, and what was learnt."""
    result = project().status(check=check, budget=budget)
    problems = result.check.problems if result.check else []
    say(*warnings(problems), err=True)
    return Output(result, result.briefing, bool(problems))


@command(name="list")
@click.option("--state", type=click.Choice(queries.STATES), help="Only features in this state.")
@click.option("--phase", metavar="PHASE", help="Only this phase's features.")
@click.option("--epic", metavar="NAME", help="Only this epic's features.")
@options.limit(50)
def list_(state: str | None, phase: str | None, epic: str | None, limit: int | None) -> Output:
    """List the features with their state and proof.

    Where there are too many to show, the open ones come first. JSON has all, unless -n is given.
    """
    source = click.get_current_context().get_parameter_source("limit")
    if wants_json() and source == click.core.ParameterSource.DEFAULT:
        limit = None
    result = project().features(state=state, phase=phase, epic=epic, limit=limit)
    width = min(max((len(feature.id) for feature in result.features), default=0), 24)
    lines: list[str] = []
    for feature in result.features:
        after = f" (waits for {one_line(', '.join(feature.waits_for), 50)})" if feature.waits_for else ""
        after += f" ({feature.why_claimed})" if feature.why_claimed else ""
        after += feature_text.tags(feature)
        label = feature.proof or feature.state
        told = f"{one_line(feature.id, 80):<{width}}  {label:<11}  {one_line(feature.description, 90)}{after}"
        lines.append(Toned(told, _TONES.get(label, "")))
    lines += cut_notice(len(result.features), result.total) if result.total else ["No feature matches."]
    if result.phases and not state:
        lines.append("Phases: " + one_line(", ".join(f"{one.id} {one.state}" for one in result.phases), 600))
    if result.epics and not state:
        epics = (f"{one.id} {one.state} ({one.passing} of {one.total})" for one in result.epics)
        lines.append("Epics: " + one_line(", ".join(epics), 600))
    return Output(result, lines)


@command()
@options.feature()
@options.limit(10)
def show(feature: str, limit: int | None) -> Output:
    """Show one feature whole, with its proof and its history."""
    result = project().show(feature, limit=limit)
    found, evidence = result.feature, result.evidence
    state = ", ".join(filter(None, [found.state, found.proof]))
    lines = [f"{one_line(found.id)} ({state}): {one_line(found.description)}", *feature_lines(found)]
    lines += [f"  {line}" for line in feature_text.epic_lines(found.epic_details)]
    lines += [
        f"  {key}: {one_line(str(value), 1000 if limit else 0)}"
        for key, value in found.data.items()
        if key not in (*_SHOWN_ALREADY, WORDING)
        and value not in (None, "", [])
        and not feature_text.tells(found, key)
    ]
    lines += [f"  depends on: {some(found.depends_on, 20)}"] if found.depends_on else []
    lines += [f"Waits for: {some(found.waits_for, 20)}"] if found.waits_for else []
    lines += [f"Blocked: {one_line(result.block.body)}"] if result.block else []
    lines += feature_text.proof_lines(found, evidence.proof, result.entries)
    history = [
        entry_line(entry)
        + (f" (Test-Change: {entry.fields['test-change']})" if "test-change" in entry.fields else "")
        + (f" ({entry.body})" if entry.body and entry.kind in _WITH_REASONS else "")
        for entry in reversed(result.entries)
    ]
    for title, rows, total in (
        ("Tests on record", evidence.tests[:limit], len(evidence.tests)),
        ("Older tests that it relies on", evidence.borrowed[:limit], len(evidence.borrowed)),
        ("History", history, result.entries_total),
    ):
        if rows:
            lines += [f"{title}:", *(f"  {one_line(row, 300)}" for row in rows)]
            lines += cut_notice(len(rows), total)
    return Output(result, lines)


@command()
@options.feature_option("Only this feature's entries.")
@click.option(
    "--kind",
    type=click.Choice(queries.KINDS),
    metavar="KIND",
    help="Only one kind, such as commit, fact, question or test-change.",
)
@options.limit(20)
def log(feature: str | None, kind: str | None, limit: int | None) -> Output:
    """Show the log's entries, newest first."""
    result = project().log(feature=feature, kind=kind, limit=limit)
    lines, width = [], 240 if limit else 0
    for entry in result.entries:
        facts = [f"{key}: {one_line(entry.fields[key], 160)}" for key in _SHOWN_FIELDS if key in entry.fields]
        lines.append(f"{entry.id[:6]} {entry_line(entry, width)}")
        lines += [f"       {more}" for more in (one_line(entry.body, width), "; ".join(facts)) if more]
    lines += cut_notice(len(result.entries), result.total) if result.total else ["No entry matches."]
    return Output(result, lines)


@command()
@options.limit(20)
def checkpoints(limit: int | None) -> Output:
    """List the green commits of this branch, newest first."""
    result = project().checkpoints(limit=limit)
    lines = [
        f"{one.commit[:7]}  {one.time[:16].replace('T', ' ')}  {one_line(one.feature or NONE, 40):<4} "
        f" {one_line(one.subject, 80)}"
        for one in result.checkpoints
    ]
    return Output(result, lines + ["… more: add `--all`"] * result.more or ["No checkpoint yet."])


@command()
@click.argument("words", metavar="TEXT", nargs=-1, required=True)
@click.option(
    "-n", "--limit", type=click.IntRange(1, 10**6), default=8, metavar="N", help="Show at most N (default 8)."
)
def search(words: tuple[str, ...], limit: int) -> Output:
    """Find passages in the log, the knowledge file and the plan."""
    result = project().search(" ".join(words), limit=limit)
    lines = []
    for hit in result.results:
        lines += [f"{hit.source}: {hit.place}".rstrip(": "), f"  {hit.text}"]
    return Output(result, lines or ["Nothing matches."])


@command(
    "harness report",
    "harness report -o progress.html",
    "harness report --format md -o docs/hand-over",
    "harness report --format pr --since origin/main -o - | gh pr create --title Search --body-file -",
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
def report(form: str, since: str | None, output: str | None) -> Output:
    """Write what needs the owner, the plan, its proof and its history as a page for a person.

    It prints the path, and replaces nothing but an earlier report.
    """
    if output == "-" and wants_json():
        raise usage_error("`-o -` and `--json` both print to standard output", "leave one of them out")
    result = project().report(output, format=form, since=since)
    click.echo(result.html or result.text.encode(), nl=False)
    return Output(result, [] if output == "-" else [result.path])
