"""`harness run`, and its live line on a terminal."""

from __future__ import annotations

import os
import threading
import time
from typing import Any

import click

from harness.agents.clients import NAMES
from harness.cli import options
from harness.cli.output import Output, reporting, say, wants_json
from harness.model import events
from harness.model.text import count, one_line, some
from harness.workflows.briefing.text import tally

_POSITIVE = click.FloatRange(0, min_open=True)
_CLEAR_LINE = "\r\x1b[K"


class _Screen:
    """Prints the run's events. On a terminal, the last line shows the sessions that are running."""

    def __init__(self) -> None:
        self._live = os.isatty(2) and os.environ.get("TERM") != "dumb"
        self._sessions: list[events.AgentSession] = []
        self._lock = threading.Lock()
        self._finished = threading.Event()
        self._drawing = threading.Thread(target=self._draw, daemon=True)

    def __enter__(self) -> _Screen:
        if self._live:
            self._drawing.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._finished.set()
        if self._live:
            self._drawing.join()

    def show(self, event: events.Event) -> None:
        if isinstance(event, events.SessionStarted):
            self._sessions.append(event.session)
        if not isinstance(event, events.CommandEvent):
            with self._lock:
                click.echo(_CLEAR_LINE * self._live, nl=False, err=True)
                say(f"harness: {event.render()}", err=wants_json())

    def _draw(self) -> None:
        while not self._finished.wait(0.5):
            now, sessions = time.monotonic(), self._sessions
            busy = [
                f"{one.feature or 'plan'} {now - one.started:.0f} s" for one in sessions if not one.outcome
            ]
            passed = sum(one.outcome == events.PASSED for one in sessions)
            line = f"{passed} passed in {count(len(sessions), 'session')} | {', '.join(busy) or 'checking'}"
            with self._lock:
                width = os.get_terminal_size(2).columns or 80
                click.echo(_CLEAR_LINE + one_line(line, width - 1), nl=False, err=True)
        click.echo(_CLEAR_LINE, nl=False, err=True)


@click.command(
    epilog=options.examples(
        "harness run --agent claude --max-minutes 480",
        "harness run --agent codex --spec spec.md --jobs 3",
        "harness run --command ./my-agent.sh --remote origin",
    )
)
@click.option("--agent", type=click.Choice(NAMES), help="The client to start for each feature.")
@click.option(
    "--command",
    metavar="CMD",
    help="Any other agent: a shell command, with the prompt on stdin and the id in HARNESS_FEATURE.",
)
@click.option(
    "--agent-arg", "agent_arguments", multiple=True, metavar="WORD", help="Pass one more word to the client."
)
@click.option("--unrestricted", is_flag=True, help="Let the client run with no sandbox and no approvals.")
@click.option(
    "--spec", metavar="FILE", help="With no plan yet, have a first session write one from this file."
)
@click.option(
    "--attempts",
    type=click.IntRange(1),
    default=3,
    metavar="N",
    help="Failed sessions before a feature is blocked (default 3).",
)
@click.option("--max-sessions", type=click.IntRange(0), metavar="N", help="Start no more sessions than this.")
@click.option("--max-minutes", type=_POSITIVE, metavar="N", help="Stop after this long.")
@click.option(
    "--session-timeout",
    "--timeout",
    "session_seconds",
    type=_POSITIVE,
    default=3600,
    metavar="SECONDS",
    help="End a session after this long (default 3600).",
)
@click.option(
    "--max-wait",
    "wait_minutes",
    type=click.FloatRange(0),
    default=360,
    metavar="MINUTES",
    help="The most to wait out usage limits and outages, in all (default 360).",
)
@click.option(
    "--jobs",
    type=click.IntRange(1, 64),
    default=1,
    metavar="N",
    help="Work on this many features at once, each in a worktree.",
)
@click.option("--remote", metavar="NAME", help="Share the plan with other machines through this Git remote.")
@click.option(
    "--claim-timeout",
    "claim_seconds",
    type=click.FloatRange(1),
    default=300,
    metavar="SECONDS",
    help="How long a dead machine's claim lasts (default 300).",
)
@click.option(
    "--review",
    type=click.Choice(("claimed", "all")),
    help="Have a second, read-only session judge each claimed feature, or every one.",
)
@click.option(
    "--review-command",
    metavar="CMD",
    help="Any other reviewer: it gets the prompt on stdin, and writes its verdict to $HARNESS_VERDICT.",
)
@reporting
def run(**given: Any) -> Output:
    """Take the plan to done unattended, with a fresh agent for each feature.

    Exit 0 only when the plan is complete. After an interruption the same command resumes.
    """
    with _Screen() as screen:
        result = options.project().run(**given, on_event=screen.show)
    spent = [count(len(result.sessions), "session")]
    spent += [] if result.cost_usd is None else [f"${result.cost_usd:.2f}"]
    spent += [f"{result.tokens:,.0f} tokens"] if result.tokens else []
    kept = f"; transcripts in {os.path.dirname(result.sessions[0].transcript)}" if result.sessions else ""
    lines = [
        "harness: the plan is complete"
        if result.complete
        else f"harness: the plan is not complete: {result.reason}",
        tally(result.features),
        *[f"Blocked: {some(result.blocked, 20)}"] * bool(result.blocked),
        f"Spent: {', '.join(spent)}{kept}",
    ]
    return Output(result, lines, not result.complete)
