"""A run's events as lines, and below them on a terminal a live table of its workers."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

import click

from harness import terminal
from harness.cli.output import say, wants_json
from harness.model import events
from harness.model.events import AgentSession
from harness.model.text import count, one_line

_SECONDS_BETWEEN_DRAWINGS = 0.5
_HEADINGS = ("Worker", "Feature", "Doing", "Time", "Cost")
_DOING = {events.REVIEWER: "review", events.EXAMINER: "exam"}
_CLEAR_RIGHT, _CLEAR_BELOW = "\x1b[K", "\x1b[J"
_WRAP_OFF, _WRAP_ON = "\x1b[?7l", "\x1b[?7h"  # A line that wraps cannot be cleared.


def _clock(seconds: float) -> str:
    minutes, second = divmod(int(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02d}:{second:02d}" if minutes >= 60 else f"{minutes}:{second:02d}"


def _cost(sessions: list[AgentSession]) -> str:
    known = [one.cost_usd for one in sessions if one.cost_usd is not None]
    return f"${sum(known):.2f}" if known else ""


def _row(number: int, sessions: list[AgentSession], now: float) -> tuple[str, ...]:
    """Its cost is the feature's, over all of this run's sessions."""
    busy = [one for one in sessions if (one.worker or 1) == number and not one.outcome]
    if not busy:
        return str(number), "-", "", "", ""
    session = busy[-1]
    doing = _DOING.get(session.role, "build" if session.feature else "plan")
    cost = _cost([one for one in sessions if one.feature == session.feature])
    return str(number), one_line(session.feature or "-", 30), doing, _clock(now - session.started), cost


def table(
    sessions: list[AgentSession], jobs: int, max_cost: float | None, began: float, now: float
) -> list[str]:
    rows = [_HEADINGS, *(_row(number, sessions, now) for number in range(1, jobs + 1))]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    passed = len({one.feature for one in sessions if one.outcome == events.PASSED})
    tokens, cost = sum(one.tokens or 0 for one in sessions), _cost(sessions)
    totals = [
        f"{passed} passed in {count(len(sessions), 'session')}",
        _clock(now - began),
        cost if max_cost is None else f"{cost or '$0.00'} of ${max_cost:.2f}",
        f"{tokens:,.0f} tokens" if tokens else "",
    ]
    return [*lines, " | ".join(filter(None, totals))]


@contextmanager
def _despite_lost_output(descriptor: int) -> Iterator[None]:
    """The run goes on when its terminal has gone, or the `tee` that it writes to."""
    try:
        yield
    except OSError:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), descriptor)


class RunScreen:
    def __init__(self, jobs: int, max_cost: float | None) -> None:
        self._jobs, self._max_cost, self._began = jobs, max_cost, time.monotonic()
        self._live = terminal.can_redraw()
        self._sessions: list[AgentSession] = []
        self._commands: dict[int, str] = {}  # what each thread runs now, such as the tests
        self._drawn = 0  # lines
        self._lock = threading.Lock()
        self._finished = threading.Event()
        self._drawing = threading.Thread(target=self._keep_drawing, daemon=True)

    def __enter__(self) -> RunScreen:
        if self._live:
            self._drawing.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._finished.set()
        if self._live:
            self._drawing.join()

    def show(self, event: events.Event) -> None:
        with self._lock:
            if isinstance(event, events.SessionStarted):
                self._sessions.append(event.session)
            if isinstance(event, events.CommandEnded):
                self._commands.pop(threading.get_ident(), None)
            elif isinstance(event, events.CommandEvent):
                self._commands[threading.get_ident()] = event.render()
            else:
                with _despite_lost_output(2):
                    self._draw([])
                with _despite_lost_output(2 if wants_json() else 1):
                    say(f"harness: {event.render()}", err=wants_json())

    def _lines(self) -> list[str]:
        *rows, totals = table(self._sessions, self._jobs, self._max_cost, self._began, time.monotonic())
        rows += self._commands.values()
        # The cursor cannot go back to a line that has scrolled away.
        room = max(1, (os.get_terminal_size(2).lines or 24) - 2)
        if len(rows) > room:
            rows = [*rows[: room - 1], f"… {len(rows) - room + 1} more"]
        return [*rows, totals]

    def _draw(self, lines: list[str]) -> None:
        if lines or self._drawn:
            up = f"\x1b[{self._drawn - 1}A" if self._drawn > 1 else ""
            self._drawn = len(lines)
            # It clears last: from the screen's top corner, tmux would keep each drawing in its history.
            text = f"{_CLEAR_RIGHT}\n".join(lines)
            click.echo(f"{up}\r{_WRAP_OFF}{text}{_CLEAR_BELOW}{_WRAP_ON}", nl=False, err=True)

    def _keep_drawing(self) -> None:
        with _despite_lost_output(2):
            while not self._finished.wait(_SECONDS_BETWEEN_DRAWINGS):
                with self._lock:
                    self._draw(self._lines())
            with self._lock:
                self._draw([])
