"""What all workers of a run share: its tally, its limits, and how its owner stops it and hears of it."""

from __future__ import annotations

import json
import os
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from harness import files
from harness.commands import live
from harness.commands.project_state import ProjectState, require_work_tree
from harness.commands.review import listing, matters
from harness.errors import HarnessError
from harness.git.repo import LOCATION_VARIABLES, Repo
from harness.model import entries, events
from harness.model.events import AgentSession
from harness.model.text import one_line
from harness.run.options import Options
from harness.store import live_run
from harness.suites import logs

POLL_SECONDS = 0.2
USAGE = "HARNESS_USAGE"  # names the file in which a user's own command reports what it spends
NOTICE_SECONDS = 30.0
# The items on which work waits. The others can wait for the morning.
_URGENT = (matters.UNSETTLED, matters.APPROVAL, matters.PROPOSAL, matters.QUESTION, matters.UNREVIEWED)
_STOPPED = "the owner stopped the run"


class Stop(Exception):
    """The run cannot go on, for the reason given."""

    allows_commits = True


@dataclass
class Setback:
    problem: str = ""  # why work was put aside
    saved: str = ""
    moved: bool = False  # a nested repository was moved out of the way
    stop: Stop | None = None  # why no feature can be committed on this branch, which is no fault of this one
    said: str = ""  # the agent's last words
    excused: bool = False  # the owner's changes may be the cause


@dataclass
class Conflict:
    """Finished work that could not be merged with what had landed meanwhile."""

    work: str
    problem: str
    times: int


class Doubts:
    """Tells a feature's failure from a failure of everything, where the client's words do not.

    A session that changes nothing is in doubt until another feature has had a session. If that one changes
    nothing either, neither is to blame.
    """

    def __init__(self) -> None:
        self.repeats = 0  # sessions that failed with another, since the last one that did something
        self._open: dict[str, Setback] = {}
        self._due: dict[str, Setback] = {}
        self._lock = threading.Lock()

    def preferred(self, ready: list[str]) -> list[str]:
        """Those of the ready features whose session would tell something new, or else all."""
        return [feature for feature in ready if feature not in self._open] or ready

    def add(self, feature: str, failure: Setback) -> bool:
        """True where another feature's session has changed nothing either."""
        with self._lock:
            self._open[feature] = failure
            self.repeats += (shared := len(self._open) > 1)
            return shared

    def agent_works(self) -> None:
        with self._lock:
            self._due |= {} if self.repeats else self._open
            self._open, self.repeats = {}, 0

    def collect(self, feature: str) -> Setback | None:
        """The failure that has turned out to be this feature's own, if any. It is given once."""
        with self._lock:
            return self._due.pop(feature, None) or (None if self.repeats else self._open.pop(feature, None))


class Tally:
    """What has happened in the run so far."""

    def __init__(self) -> None:
        self.sessions: list[AgentSession] = []
        self.waited = 0.0
        self.doubts = Doubts()
        self.unreviewed: set[str] = set()  # features on which this run got no verdict
        self.unexamined: set[str] = set()  # and criteria
        self.examined = ""  # the files on which the exam's checks last ran
        self.red_trees: set[str] = set()  # the digests of those on which a suite that waits has failed
        self.conflicts: dict[str, Conflict] = {}  # by feature
        self.lock = threading.Lock()
        self._told: set[str] = set()

    def news(self, *things: str) -> list[str]:
        """For what the run says only once: those that it is asked about for the first time."""
        with self.lock:
            new = [one for one in things if one not in self._told]
            self._told.update(new)
        return new

    @property
    def working(self) -> list[str]:
        """The features that have a session now."""
        return list(dict.fromkeys(one.feature for one in self.sessions if one.feature and not one.outcome))

    def total(self, key: str) -> float | None:
        """None where no client reported it."""
        values = [value for session in self.sessions if (value := getattr(session, key)) is not None]
        return sum(values) if values else None


class Limits:
    """How much more the run may do: sessions, time and money."""

    def __init__(self, options: Options, tally: Tally) -> None:
        self._options, self._tally = options, tally
        self._deadline = time.monotonic() + 60 * (options.max_minutes or float("inf"))
        self._uncapped = ""  # why a cap cannot hold
        self._reserved = 0

    @property
    def seconds_left(self) -> float:
        return self._deadline - time.monotonic()

    @property
    def seconds_to_wait(self) -> float:
        return min(60 * self._options.wait_minutes - self._tally.waited, self.seconds_left)

    @property
    def dollars_left(self) -> float | None:
        cap = self._options.max_cost
        return None if cap is None else cap - (self._tally.total("cost_usd") or 0)

    @property
    def has_sessions_left(self) -> bool:
        return self._reserved != self._options.max_sessions

    def reserve_session(self) -> None:
        with self._tally.lock:
            if not self.has_sessions_left:
                raise Stop(f"the limit on sessions is reached (--max-sessions {self._reserved})")
            self._reserved += 1

    def return_session(self) -> None:
        """Take back a reservation that was not used, or whose session met a usage limit or an outage."""
        with self._tally.lock:
            self._reserved -= 1

    def reached(self) -> str:
        """Why no session may start any more, if so."""
        options = self._options
        cost, tokens = self._tally.total("cost_usd") or 0, self._tally.total("tokens") or 0
        # Ten times 0.1 is a little less than 1.
        if options.max_cost is not None and round(cost, 9) >= options.max_cost:
            return f"${cost:.2f} is spent, which reaches the cap (--max-cost {options.max_cost:g})"
        if options.max_tokens is not None and tokens >= options.max_tokens:
            return (
                f"{tokens:,.0f} tokens are spent, which reaches the cap (--max-tokens {options.max_tokens})"
            )
        if self.seconds_left <= 0:
            return f"the limit of {options.max_minutes:g} minutes is reached (--max-minutes)"
        return self._uncapped

    def expect_report(self, session: AgentSession, client: str | None, problem: str) -> None:
        """A cap means nothing after a session that got as far as the model, and did not say what it spent."""
        if self._options.max_cost is not None and session.cost_usd is None:
            flag, what, other = "--max-cost", "cost", "--max-tokens" if session.tokens is not None else ""
        elif self._options.max_tokens is not None and session.tokens is None:
            flag, what, other = "--max-tokens", "tokens", "--max-cost" if session.cost_usd is not None else ""
        else:
            return
        fix = f"Limit the run with {other or '--max-sessions or --max-minutes'} instead"
        if client is None:
            wrote = f"What it wrote to ${USAGE} {problem}. " if problem else ""
            example = '{"cost_usd": 0.4, "tokens": 900}'
            fix = f"{wrote}Have the command write JSON such as {example} to the file ${USAGE}"
        self._uncapped = (
            f"the cap cannot hold ({flag}), as session {session.number} reported no {what}. {fix}"
        )


class Notifier:
    """`--notify`: hands the owner's command one JSON object for each thing that they should hear of.

    The commands run one after another, beside the run. `close` waits for them.
    """

    def __init__(self, command: str | None, folder: str, tell: events.Listener) -> None:
        self._command, self._folder, self._tell = command or "", folder, tell
        self._queue = ThreadPoolExecutor(1)
        self._known: set[str] | None = None
        self._seconds = NOTICE_SECONDS

    def close(self) -> None:
        self._queue.shutdown()

    def send(self, event: str, message: str, **facts: Any) -> None:
        if self._command:
            notice = {"version": 1, "event": event, "message": message, "time": entries.timestamp()}
            self._queue.submit(self._deliver, event, json.dumps({**notice, "folder": self._folder, **facts}))

    def _deliver(self, event: str, line: str) -> None:
        try:
            problem = self._call(event, line)
        except (OSError, ValueError) as error:
            problem = f"could not start: {error}"
        if problem:
            self._tell(events.NoticeFailed(event, problem))

    def _call(self, event: str, line: str) -> str:
        env = {name: value for name, value in os.environ.items() if name not in LOCATION_VARIABLES}
        # With a file for its errors, a child that the command leaves running holds nothing up.
        with tempfile.NamedTemporaryFile() as said:
            process = subprocess.Popen(
                ["/bin/sh", "-c", self._command],
                cwd=self._folder,
                env={**env, live.NOTICE: event},
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=said,
                start_new_session=True,
            )
            try:
                process.communicate(f"{line}\n".encode(), self._seconds)
            except subprocess.TimeoutExpired:
                with process, suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGKILL)
                # A command that hangs on every notice must not hold the run's end up for each in full.
                waited, self._seconds = self._seconds, NOTICE_SECONDS / 10
                return f"was ended after {waited:g} s"
            self._seconds = NOTICE_SECONDS
            code, words = process.returncode, one_line(logs.end_of(said.name))[-200:]
        return f"exited with code {code}{': ' if words else ''}{words}" if code else ""

    def look(self, repo: Repo) -> None:
        """Tell of what has come up since the last look. The first one only tells of approvals."""
        if not self._command:
            return
        found = listing.items(ProjectState(repo), grouped=False)
        if self._known is None:
            self._known = {item.id for item in found if item.kind != matters.APPROVAL}
        for item in found:
            if item.id not in self._known and item.kind in (matters.BLOCKED, *_URGENT):
                event = "blocked" if item.kind == matters.BLOCKED else "needs-owner"
                about = f" {one_line(item.feature, 80)}" if item.feature else ""
                self.send(
                    event, f"{item.kind}{about}: {item.summary}", feature=item.feature, item=item.as_json()
                )
        self._known.update(item.id for item in found)


class Run:
    """Whether the run goes on, and how the owner sees and stops it from another terminal."""

    checkout: Repo  # where it is live

    def __init__(self, options: Options, folder: str, listener: events.Listener) -> None:
        self.options, self.folder, self.listener = options, folder, listener
        self.tally = Tally()
        self.limits = Limits(options, self.tally)
        self.notifier = Notifier(options.notify, folder, listener)
        self.reason = ""  # why no further session starts
        self.halt = threading.Event()  # set to end the sessions that are running, too
        self.waits_until = 0.0
        self.may_commit = True
        self._began = entries.timestamp()
        self._lock = threading.Lock()

    @contextmanager
    def live_in(self, repo: Repo) -> Iterator[None]:
        """Others see the run, and wait for their turn to change the plan."""
        require_work_tree(repo)
        if not (lock := files.Lock(repo.state("run.lock"))).acquire(wait=False):
            fix = "wait for it; `--jobs` runs in parallel"
            raise HarnessError("in-progress", "another `harness run` works here", fix)
        self.checkout, repo.listener = repo, self.tell
        try:
            with live.turn(repo), live_run.being_live(repo):
                self.show()
                yield
        finally:
            lock.release()

    def tell(self, event: events.Event) -> None:
        if isinstance(event, events.Waiting):
            self.waits_until = max(self.waits_until, time.time() + event.seconds)
            self.notifier.send("waiting", event.render(), cause=event.cause, seconds=event.seconds)
        self.show()
        self.listener(event)

    def show(self) -> None:
        """Bring what `status` shows up to date."""
        tally, until = self.tally, self.waits_until
        with self._lock:
            facts = {
                "sessions": len(tally.sessions),
                "cost_usd": tally.total("cost_usd"),
                "tokens": tally.total("tokens"),
                "working": tally.working,
                "started": self._began,
                "waiting_until": entries.timestamp(until) if until > time.time() else None,
            }
            live_run.show(self.checkout, facts)

    def stop(self, stop: Stop) -> None:
        """No further session starts. The first reason stands."""
        with self._lock:
            self.reason = self.reason or str(stop)
            self.may_commit &= stop.allows_commits

    def asked_to_stop(self) -> str | None:
        """Take note of `harness stop`, and say when it wants the run to end."""
        if asked := live_run.asked_to_stop(self.checkout):
            self.stop(Stop(_STOPPED))
            if self.tally.news(f"stop {asked}"):
                self.tell(events.StopAsked(asked == live_run.NOW))
        return asked

    @property
    def must_end_sessions(self) -> bool:
        return self.asked_to_stop() == live_run.NOW or self.halt.is_set() or self.limits.seconds_left <= 0

    def pause(self, seconds: float) -> bool:
        """It ends early, with False, once the run is to stop."""
        deadline = time.monotonic() + seconds
        with live.turn_given_up(self.checkout):
            while not (self.must_end_sessions or self.asked_to_stop()) and time.monotonic() < deadline:
                self.halt.wait(POLL_SECONDS)
        self.show()
        return not (self.must_end_sessions or self.asked_to_stop())

    def require_means(self) -> None:
        """A run that is ending still reviews its last flips, unless it is halted or a limit is spent."""
        if self.asked_to_stop() == live_run.NOW or self.halt.is_set():
            raise Stop(self.reason)
        if reached := self.limits.reached():
            raise Stop(reached)

    def require_leave(self) -> None:
        """What holds even for a session that has been reserved: the limits, and `harness stop`."""
        if self.asked_to_stop():
            raise Stop(_STOPPED)
        self.require_means()

    def require_running(self) -> None:
        if self.reason:
            raise Stop(self.reason)
        self.require_leave()
