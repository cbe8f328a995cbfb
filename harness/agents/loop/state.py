"""What a run was asked to do, and its tally so far. Workers share one of these."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass

from harness.agents.loop.doubts import Doubts
from harness.agents.loop.notifying import Notifier
from harness.agents.loop.spending import Caps
from harness.git.repo import Repo
from harness.model import entries
from harness.model.events import AgentSession, CommandEvent, Event, StopAsked, Waiting
from harness.store import live_run, steering
from harness.workflows.live.checkout_lock import CheckoutLock

POLL_SECONDS = 0.2
_STOPPED = "the owner stopped the run"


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
    epic: str | None = None
    max_cost: float | None = None
    max_tokens: int | None = None
    notify: str | None = None
    review: str | None = None
    review_command: str | None = None


class _Worker(threading.local):
    """What each thread of a run has for itself."""

    def __init__(self) -> None:
        self.number: int | None = None  # None in the run's own checkout
        self.unlogged: list[AgentSession] = []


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
        self._listener = listener or self._say
        self.sessions: list[AgentSession] = []
        self.reason = ""
        self.waited = 0.0
        self.doubts = Doubts()
        self.worker = _Worker()
        self.unreviewed: set[str] = set()  # features on which this run got no verdict
        self.red_trees: set[str] = set()  # the digests of those on which a suite that waits has failed
        self.halt = threading.Event()  # set to end the sessions that are running, too
        self._deadline = None if options.max_minutes is None else time.monotonic() + 60 * options.max_minutes
        self.caps = Caps(options.max_cost, options.max_tokens)
        self.notifier = Notifier(options.notify, folder, self.tell)
        self.asked_to_stop: str | None = None  # when, by `harness stop`
        self.steering_folder = ""
        self.heard: set[str] = set()  # the owner's messages that have reached a session
        self._presence: live_run.Presence | None = None
        self._checkout: CheckoutLock | None = None
        self._began = entries.timestamp()
        self._waits_until = 0.0
        self._uncapped = ""  # why a cap cannot hold
        self._reserved = 0
        self._lock = threading.Lock()

    def _say(self, event: Event) -> None:
        if not isinstance(event, CommandEvent):
            self.say(event.render())

    def tell(self, event: Event) -> None:
        if isinstance(event, Waiting):
            self._waits_until = max(self._waits_until, time.time() + event.seconds)
            self.notifier.waiting(event)
        self.show()
        self._listener(event)

    @contextmanager
    def live_in(self, repo: Repo) -> Iterator[None]:
        """Others see the run, and wait for their turn to change the plan."""
        self.steering_folder, self._checkout = repo.state(steering.FOLDER), CheckoutLock(repo)
        with self._checkout, live_run.Presence(repo) as self._presence:
            try:
                self.show()
                yield
            finally:
                self._presence = None

    def owners_turn(self) -> AbstractContextManager[None]:
        """For as long as the run itself leaves its checkout alone."""
        return self._checkout.given_up() if self._checkout else nullcontext()

    def show(self) -> None:
        """Bring what `status` shows up to date."""
        with self._lock:
            if presence := self._presence:
                working = [one.feature for one in self.sessions if one.feature and not one.outcome]
                until = self._waits_until
                presence.show(
                    {
                        "sessions": len(self.sessions),
                        "cost_usd": self.total("cost_usd"),
                        "tokens": self.total("tokens"),
                        "working": list(dict.fromkeys(working)),
                        "started": self._began,
                        "waiting_until": entries.timestamp(until) if until > time.time() else None,
                    }
                )

    def heed_owner(self) -> None:
        """Take note of `harness stop`."""
        with self._lock:
            asked = self._presence.asked_to_stop() if self._presence else None
            is_news = asked is not None and asked != self.asked_to_stop
            self.asked_to_stop = asked or self.asked_to_stop
        if is_news:
            self.stop(_STOPPED)
            self.tell(StopAsked(asked == live_run.NOW))

    @property
    def must_end_sessions(self) -> bool:
        self.heed_owner()
        return self.seconds_left <= 0 or self.halt.is_set() or self.asked_to_stop == live_run.NOW

    def pause(self, seconds: float) -> None:
        """It ends early once the run is to stop."""
        deadline = time.monotonic() + seconds
        with self.owners_turn():
            while (
                not (self.must_end_sessions or self.asked_to_stop)
                and (left := deadline - time.monotonic()) > 0
            ):
                self.halt.wait(min(left, POLL_SECONDS))
        self.show()

    def end_wait(self) -> None:
        """What the run waited for has come early."""
        self._waits_until = 0
        self.show()

    def stop(self, reason: str) -> None:
        """No further session starts. The first reason stands."""
        with self._lock:
            self.reason = self.reason or reason

    @property
    def seconds_left(self) -> float:
        return float("inf") if self._deadline is None else self._deadline - time.monotonic()

    def count_spending(self, session: AgentSession, client: str | None, problem: str) -> None:
        """For a session that got as far as the model, and so should have reported what it spent."""
        self._uncapped = self._uncapped or self.caps.cannot_hold(session, client, problem)

    def require_allowance(self) -> None:
        """What holds even for a session that has been reserved: the limits, and `harness stop`."""
        self.heed_owner()
        if self.asked_to_stop:
            raise Stop(_STOPPED)
        self.require_means()

    def require_time(self) -> None:
        self.heed_owner()
        if self.reason:
            raise Stop(self.reason)
        self.require_means()

    def require_means(self) -> None:
        """A run that is ending still reviews its last flips, unless it is halted or a limit is spent."""
        self.heed_owner()
        if self.halt.is_set() or self.asked_to_stop == live_run.NOW:
            raise Stop(self.reason or "the run was interrupted")
        if spent := self.caps.reached(self.total("cost_usd"), self.total("tokens")) or self._uncapped:
            raise Stop(spent)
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
            session = AgentSession(
                number, feature, transcript(number), time.monotonic(), worker=self.worker.number
            )
            self.sessions.append(session)
            self.worker.unlogged.append(session)
            return session

    def total(self, key: str) -> float | None:
        """None where no client reported it."""
        values = [value for session in self.sessions if (value := getattr(session, key)) is not None]
        return sum(values) if values else None
