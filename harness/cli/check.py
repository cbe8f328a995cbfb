"""The commands that check a project, and recover it."""

from __future__ import annotations

import click

from harness.cli import options
from harness.cli.options import command, project
from harness.cli.output import Output, committed, cut_notice, recorded
from harness.commands import check_text
from harness.model import paths, record
from harness.model.text import GOOD, Toned, count, one_line, some
from harness.results import Audit
from harness.rules import codes

_CLEAN = "a clean checkout must pass after init.sh; if it passes here, `git status --ignored` may show why"


@command("harness check", "harness check HEAD~3 --test 'make check'", "harness check origin/main --format md")
@click.argument("base", required=False)
@click.option("--test", metavar="CMD", help="The test command, where the detected one is not right.")
@click.option("--strict", is_flag=True, help="Exit 1 also for gaps, and for old tests that now fail.")
@click.option(
    "--budget",
    type=click.FloatRange(0),
    default=60,
    metavar="SECONDS",
    help="The most to spend on the search for gaps (default 60).",
)
@click.option(
    "--format",
    "form",
    type=click.Choice(list(check_text.FORMATS)),
    default="text",
    help="`md` is a pull request's comment, and `github` annotates the lines in a workflow.",
)
def check(base: str | None, test: str | None, strict: bool, budget: float, form: str) -> Output:
    """Say what the tests make of a change. It needs no set-up, and changes nothing.

    The change is all since the merge base with BASE (default: the default branch), with uncommitted work.
    With a started feature, it is that feature's work. Exit 1 unless it is ok.
    """
    result = project().check(base, test=test, budget=budget)
    return Output(result, check_text.FORMATS[form](result), not (result.is_clean if strict else result.ok))


@command()
def verify() -> Output:
    """Test HEAD, and record a checkpoint where it is not green yet."""
    result = project().verify()
    told = f"committed {result.commit[:7]}: a checkpoint" if result.recorded else "HEAD passes"
    exam = [f"  exam: {one_line(check, 120)} {how}" for check, how in result.exam.items()]
    return Output(result, [Toned(f"harness: {told}, green; tests: {result.tests}", GOOD), *exam])


@command("harness challenge F003", "harness challenge --all")
@options.feature(required=False)
@click.option("--all", "everything", is_flag=True, help="Challenge every passing feature that has checks.")
def challenge(feature: str | None, everything: bool) -> Output:
    """See whether a passing feature's checks notice when its work is taken away.

    It works in a checkout of HEAD, and records the result.
    """
    if everything == (feature is not None):
        raise click.UsageError("give either a feature's ID or --all")
    result, lines = project().challenge(feature), list[str]()
    for row in result.features:
        verb = "stays" if row.challenge == record.CANNOT_RUN else "is"
        lines.append(f"{one_line(row.feature, 80)} {verb} {row.proof}: {row.why} ({row.challenge})")
        lines += [f"  to prove it, commit for it {row.advice}"] * bool(row.advice)
    ending = f"recorded in {result.commit[:7]}" if result.commit else "nothing new to record"
    return Output(result, [*lines, f"harness: {ending}"])


def _audit_lines(result: Audit, limit: int | None, retested: bool) -> list[str]:
    unsettled, changes, lines = result.unsettled, result.test_changes[::-1], []
    ordered = sorted(result.findings, key=lambda finding: not finding.settled)[::-1]
    for finding in ordered[:limit]:
        found = finding.violation
        about = f" {some(found.features)}" * bool(found.features) + " (settled)" * finding.settled
        lines.append(f"{finding.commit[:10]} [{found.code}]{about}: {one_line(finding.subject, 60)}")
        lines += [f"  {line}" for line in [one_line(found.message, 300), *found.explanation()]]
    lines += cut_notice(len(ordered[:limit]), len(ordered))
    lines += [
        f"{change.commit[:10]} Test-Change: {one_line(change.reason, 200)}" for change in changes[:limit]
    ]
    lines += cut_notice(len(changes[:limit]), len(changes))
    verdict = f"{count(len(ordered), 'finding')}, {len(unsettled)} unsettled" if ordered else "no findings"
    again = f" and retested {count(result.retested, 'checkpoint')}" if retested else ""
    again += f" and tested {some([oid[:7] for oid in result.tested])}" if result.tested else ""
    lines.append(f"harness: audited {count(result.commits, 'commit')}{again}: {verdict}")
    return [*lines, f"fix: {_audit_fix(result)}"] if unsettled and result.initialised else lines


def _audit_fix(result: Audit) -> str:
    worst = max(
        # What `--hosted` finds in the tip comes last, and is the cause of the rest.
        reversed(result.unsettled) if result.tested else result.unsettled,
        key=lambda one: (one.violation.lasting, one.by_retest, bool(one.violation.detail)),
    )
    found = worst.violation
    if worst.by_retest:
        return _CLEAN
    return found.fix if found.lasting or found.detail or result.tested else codes.UNGATED.fix


@command("harness audit", "harness audit origin/main..HEAD --hosted", "harness audit --list scripts/prd.json")
@click.argument("revisions", metavar="[RANGE]", required=False)
@click.option(
    "--list",
    "list_path",
    default=paths.LIST,
    metavar="PATH",
    help="The feature list, from the top of the repository.",
)
@click.option(
    "--retest", is_flag=True, help="Also run init.sh and the tests of each checkpoint, in a clean checkout."
)
@click.option(
    "--hosted",
    is_flag=True,
    help="For CI: test the range's tip, and if it passes, accept what a host or a bot made without the gate.",
)
@options.limit(20)
def audit(revisions: str | None, list_path: str, retest: bool, hosted: bool, limit: int | None) -> Output:
    """Replay the rules over history. Exit 1 while a finding is unsettled.

    It needs no `init` and no work tree. JSON always has every finding.
    """
    result = project().audit(revisions, list_path=list_path, retest=retest, hosted=hosted)
    return Output(result, _audit_lines(result, limit, retest), bool(result.unsettled))


@command()
@click.option("--to", metavar="REV", help="Go to this commit, whatever that abandons.")
@options.reason("What went wrong, for the next attempt to read.", required=False)
@click.option("--dry-run", is_flag=True, help="Only say what would be put aside.")
def revert(to: str | None, reason: str, dry_run: bool) -> Output:
    """Save all work under a rescue ref, and return to the last green checkpoint.

    It adds a commit and rewrites none. Ignored files stay as they are. `harness undo` brings the work back.
    """
    result = project().revert(to, reason=reason, dry_run=dry_run)
    place, aside = f"{result.target[:7]} ({one_line(result.subjects[result.target], 60)})", result.given_up()
    if result.rescue:
        lines = [f"harness: back at {place}", f"Put aside: {aside or 'an edit of the log'}"]
        lines.append(f"Saved at {result.rescue}; `harness undo` brings it back.")
    elif dry_run and aside:
        lines = [f"harness: would go back to {place}", f"Would put aside: {aside}"]
        lines += [f"  {oid[:7]} {one_line(result.subjects[oid], 72)}" for oid in result.abandoned[-10:]]
    else:
        lines = [f"harness: nothing to revert; the files are those of {place}"]
    lines += result.remarks
    return Output(result, lines + (recorded(result.recorded).lines if result.recorded else []))


@command()
def undo() -> Output:
    """Bring back what the last revert put aside, staged as it was."""
    result = project().undo()
    lines = ["harness: the work is back as it was before the revert", *result.remarks]
    if result.replaced:
        lines.append(f"Your newer edits to {some(result.replaced)} are saved at {result.rescue}")
    return Output(result, lines + ([committed(result.recorded)] if result.recorded else []))
