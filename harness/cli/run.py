"""`harness run`, and the commands that steer and stop it."""

from __future__ import annotations

import os
from collections import Counter
from typing import Any

import click

from harness.cli import options
from harness.cli.output import Output
from harness.cli.run_screen import RunScreen
from harness.commands import live
from harness.commands.briefing import review_lines, tally
from harness.commands.feature_text import criteria_lines
from harness.model.events import AGENT, PLANNED
from harness.model.text import NEXT, Toned, one_line, shell_word, some
from harness.results import RunSummary
from harness.run.options import FLAGS, Flag, Options


def _option(name: str, flag: Flag) -> options.Decorator:
    default = getattr(Options, name)
    if flag.kind is bool:
        return click.option(*flag.names, name, is_flag=True, help=flag.help)
    if isinstance(flag.kind, tuple):
        return click.option(*flag.names, name, type=click.Choice(flag.kind), help=flag.help)
    how: dict[str, Any] = {"multiple": True} if flag.kind is list else {"type": flag.kind, "default": default}
    help = f"{flag.help.removesuffix('.')} (default {default})." if default else flag.help
    return click.option(*flag.names, name, metavar=flag.spelling.split()[-1], help=help, **how)


def _failed_to_plan(result: RunSummary) -> bool:
    planners = [one for one in result.sessions if one.feature is None and one.role == AGENT]
    return bool(planners) and planners[-1].outcome != PLANNED


@options.command(
    "harness run --agent claude --max-minutes 480",
    "harness run --agent codex --spec spec.md --jobs 3 --examine",
    "harness run --command ./my-agent.sh --remote origin",
)
@options.together(*(_option(name, flag) for name, flag in FLAGS.items()))
def run(**given: Any) -> Output:
    """Take the plan to done unattended, with a fresh agent for each feature.

    Exit 0 only when the plan is complete. After an interruption the same command resumes.
    """
    with RunScreen(given["jobs"], given["max_cost"]) as screen:
        result = options.project().run(**given, on_event=screen.show)
    kept = f"; transcripts in {os.path.dirname(result.sessions[0].transcript)}" if result.sessions else ""
    lines = [
        "harness: the plan is complete"
        if result.complete
        else f"harness: the plan is not complete: {result.reason}",
        f"No feature was written from {one_line(given['spec'])}. The same command tries again."
        if _failed_to_plan(result)
        else tally(result.features),
        *criteria_lines(result.criteria),
        *[f"Blocked: {some(result.blocked, 20)}"] * bool(result.blocked),
        f"Spent: {live.spending(len(result.sessions), result.cost_usd, result.tokens)}{kept}",
        *review_lines(Counter(item.label for item in options.project().review(grouped=False).items)),
    ]
    if push := result.push:
        pushed = f"The work is on {one_line(push.branch)}, and is pushed. Open a pull request for it."
        advice = pushed if given["remote"] else f"Push the work, and open a pull request: {push.command}"
        lines.append(Toned(advice, NEXT))
        if push.base:
            lines.append(f"Its description: harness report --format pr --since {shell_word(push.base)} -o -")
    return Output(result, lines, not result.complete)


@options.command('harness steer "Use decimals, not floats"', 'harness steer "Try the v2 API" --feature F004')
@click.argument("text")
@options.feature_option("Tell only the sessions on this feature.")
@options.as_owner
def steer(text: str, feature: str | None, as_owner: bool) -> Output:
    """Tell a live run's agents something.

    It stands in every later prompt of the run, and reaches a running session through the client's hooks.
    """
    result = options.project().steer(text, feature=feature, as_owner=as_owner)
    about = f" on {one_line(result.feature, 80)}" if result.feature else ""
    if result.run is None:
        return Output(
            result, [f"harness: no run is live, so the sessions{about} of the next one will get it"]
        )
    lines = [f"harness: every later session{about} of this run will get it"]
    if running := [id for id in result.run.working if result.feature in (None, id)]:
        lines.append(f"The work on {some(running)} has begun, and hears it only through the client's hooks.")
    return Output(result, lines)


@options.command()
@click.option("--now", is_flag=True, help="End the running sessions too, and save their work.")
@options.as_owner
def stop(now: bool, as_owner: bool) -> Output:
    """End a live run after its current sessions."""
    result = options.project().stop(now=now, as_owner=as_owner)
    if not result.run.working:
        when = "now, or after the tests that it is running" if now else "before another session starts"
    elif now:
        when = f"now, and save the work on {some(result.run.working)}"
    else:
        when = f"after its work on {some(result.run.working)}; `harness stop --now` ends that too"
    return Output(result, [f"harness: the run will stop {when}"])
