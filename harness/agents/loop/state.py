"""What a run was asked to do, and its tally so far. Workers share one of these."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

from harness.agents.loop.doubts import Doubts
from harness.model.events import AgentSession, CommandEvent, Event


class Stop(Exception):
    """The run cannot go on, for the reason given."""


@dataclass(frozen=True)
class Options:
    agent: str | None = None
    command: str | None = None
    agent_arguments: tuple[str, ...] = ()
    unrestricted: bool = False
    spec: str | None = None
    attempts: int = 3
    max_sessions: int | None = None
    max_minutes: float | None = None
    session_seconds: float = 3600
    wait_minutes: float = 360
    jobs: int = 1
    remote: str | None = None
    claim_seconds: float = 300
    review: str | None = None
    review_command: str | None = None


class Run:
    """`say` gets each event in words. A `listener` gets the events themselves, in its place."""

    def __init__(
        self,
        options: Options,
        say: Callable[[str], None] = lambda line: None,
        folder: str = ".",
        listener: Callable[[Event], None] | None = None,
    ) -> None:
        self.options = options
        self.say = say
        self.folder = folder
        self.tell = listener or self._say
        self.sessions: list[AgentSession] = []
        self.reason = ""
        self.waited = 0.0
        self.doubts = Doubts()
        self.unreviewed: set[str] = set()  # features on which this run got no verdict
        self.halt = threading.Event()  # set to end the sessions that are running, too
        self._deadline = None if options.max_minutes is None else time.monotonic() + 60 * options.max_minutes
        self._reserved = 0
        self._lock = threading.Lock()

    def _say(self, event: Event) -> None:
        if not isinstance(event, CommandEvent):
            self.say(event.render())

    def stop(self, reason: str) -> None:
        """No further session starts. The first reason stands."""
        with self._lock:
            self.reason = self.reason or reason

    @property
    def seconds_left(self) -> float:
        return float("inf") if self._deadline is None else self._deadline - time.monotonic()

    def require_time(self) -> None:
        if self.reason:
            raise Stop(self.reason)
        self.require_means()

    def require_means(self) -> None:
        """A run that is ending still reviews its last flips, unless it is halted or a limit is spent."""
        if self.halt.is_set():
            raise Stop(self.reason or "the run was interrupted")
        if self.seconds_left <= 0:
            raise Stop(f"the limit of {self.options.max_minutes:g} minutes is reached (--max-minutes)")

    @property
    def has_sessions_left(self) -> bool:
        return self._reserved != self.options.max_sessions

    def return_session(self) -> None:
        """Take back a reservation that was not used."""
        with self._lock:
            self._reserved -= 1

    def reserve_session(self) -> None:
        self.require_time()
        with self._lock:
            if not self.has_sessions_left:
                raise Stop(f"the limit on sessions is reached (--max-sessions {self._reserved})")
            self._reserved += 1

    def open_session(self, feature: str | None, transcript: Callable[[int], str]) -> AgentSession:
        with self._lock:
            number = len(self.sessions) + 1
            self.sessions.append(AgentSession(number, feature, transcript(number), time.monotonic()))
            return self.sessions[-1]

    def total(self, key: str) -> float | None:
        """None where no client reported it."""
        values = [value for session in self.sessions if (value := getattr(session, key)) is not None]
        return sum(values) if values else None
