"""Hold one session: start an agent with a prompt, see it end, and note what it spent."""

from __future__ import annotations

import json
import math
import os
import shlex
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import psutil

from harness import clients, files, resources
from harness.clients import outcomes
from harness.clients.contract import Launch
from harness.commands import live
from harness.gate import locks
from harness.git.repo import LOCATION_VARIABLES, Repo
from harness.model import entries, events
from harness.model.events import AgentSession
from harness.model.text import escape_all, one_line, some
from harness.run import belongings, keeper
from harness.run import worker as workers
from harness.run.state import POLL_SECONDS, USAGE, Run, Stop
from harness.run.worker import Worker
from harness.store import live_run, working_log
from harness.suites import environment, logs
from harness.values import Value

_FIRST_WAIT, _LONGEST_WAIT = 15.0, 900.0
# Nothing says that a failure of unknown cause will pass, so it gets only these waits.
_WAITS_FOR_SAME_FAILURE = (15.0, 30.0, 60.0)
_PASSING = {events.USAGE_LIMIT: "a usage limit", events.OUTAGE: "an outage"}
_MOST_BYTES = 1 << 16
_UNLOGGED = "unlogged"
_TO_FILE = "Write it, and nothing else, to the file that the environment variable HARNESS_VERDICT names."
_AS_ANSWER = "End your last message with it, or give it as your structured output where you have that."
# The keeper sees none of the user's Python settings, so it is told where psutil is.
_START_KEEPER = (
    "import runpy, sys; sys.path.append(sys.argv.pop()); runpy.run_path(sys.argv.pop(1), {}, '__main__')"
)
_SECONDS_TO_EXIT, _SECONDS_BETWEEN_READINGS = 30.0, 2.0


@dataclass
class Ending:
    run: Run
    session: AgentSession
    client: str | None  # None for a user's own command
    outcome: outcomes.SessionOutcome
    trouble: str = ""  # how the agent crashed or hung
    cut_short: bool = False  # by us, by a usage limit or by an outage: no fault of the agent's

    @property
    def unfinished(self) -> str:
        """Why the session did not come to its own end, if so."""
        causes = filter(None, [self.trouble, self.outcome.message])
        return (": ".join(causes) or "it was cut short") if self.trouble or self.cut_short else ""

    @property
    def verdict_path(self) -> str:
        """A client gives it as its last message, and a command writes it to a file."""
        return self.session.transcript if self.client else _beside(self.session.transcript, ".verdict")

    @property
    def said(self) -> str:
        """The agent's last words, or else the client's error, with any permission that it was denied."""
        outcome = self.outcome
        denied = f"It was denied permission for {some(outcome.denied)}." if outcome.denied else ""
        return " ".join(filter(None, [outcome.last_words or outcome.message, denied]))

    def conclude(
        self, outcome: str, result: str, saved: str | None = None, details: Sequence[str] = ()
    ) -> None:
        session = self.session
        session.outcome, session.result = outcome, result
        self.run.tell(events.SessionEnded(session, time.monotonic() - session.started, saved, tuple(details)))


class Usage(Value):
    cost_usd: float | None = None
    tokens: int | None = None
    problem: str = ""  # why something that was written does not count


def read_usage(path: str) -> Usage:
    """The file that a `--command` may write."""
    if not os.path.isfile(path):
        return Usage()
    try:
        if os.path.getsize(path) > _MOST_BYTES:
            return Usage(problem="is over 64 KiB")
        raw = files.read(path) or b""
        data = json.loads(raw, parse_int=float)
    except OSError as error:
        return Usage(problem=f"cannot be read ({error.strerror})")
    except (ValueError, RecursionError) as error:
        return Usage(problem=f"is not JSON ({one_line(str(error), 80)})" if raw.strip() else "is empty")
    if not isinstance(data, dict):
        return Usage(problem="is no JSON object")
    given = {key: data[key] for key in ("cost_usd", "tokens") if data.get(key) is not None}
    if not given:
        return Usage(problem="has neither `cost_usd` nor `tokens`")
    good = {key: one for key, one in given.items() if isinstance(one, float) and 0 <= one < math.inf}
    wrong = " and ".join(f"`{key}`" for key in given if key not in good)
    return Usage(
        good.get("cost_usd"),
        round(good["tokens"]) if "tokens" in good else None,
        f"has no number of 0 or more for {wrong}" if wrong else "",
    )


@contextmanager
def _kept(
    repo: Repo, command: str, env: dict[str, str], transcript: str
) -> Iterator[subprocess.Popen[bytes]]:
    """Start a shell command under a keeper. Leaving the `with` block ends all that it has started."""
    library = os.path.dirname(os.path.dirname(psutil.__file__))
    python = [sys.executable, "-I", "-S", "-c", _START_KEEPER]
    process = subprocess.Popen(
        [*python, keeper.__file__, command, _beside(transcript, ".prompt"), transcript, library],
        cwd=repo.root,
        env=env,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    try:
        yield process
    finally:
        process.communicate()
        workers.end_strays(repo)


def _environment(repo: Repo, session: AgentSession) -> dict[str, str]:
    withheld = (*LOCATION_VARIABLES, "HARNESS_FEATURE", live_run.HEARD)
    env = {name: value for name, value in os.environ.items() if name not in withheld}
    projects = environment.for_project(repo.root)
    if "VIRTUAL_ENV" in projects:
        env["VIRTUAL_ENV"] = projects["VIRTUAL_ENV"]
    if session.feature is not None:
        env["HARNESS_FEATURE"] = session.feature.replace("\0", "")
    return env | {
        # The prompt tells the agent to call `harness`, which the user may have started by its full path.
        "PATH": projects["PATH"] + os.pathsep + os.path.dirname(sys.executable),
        "PWD": repo.root,
        "HARNESS_PORT": str(environment.free_port()),
        USAGE: _beside(session.transcript, ".usage"),
        live.IN_RUN: "1",
        live.SESSION_OF: live.mark(repo),
        workers.MARK: workers.mark(repo),
    }


def _beside(transcript: str, suffix: str) -> str:
    return transcript.removesuffix(".log") + suffix


def _prune_transcripts(run: Run, ended: AgentSession) -> None:
    in_use = [one.transcript for one in run.tally.sessions if one is ended or not one.outcome]
    spare = [_beside(path, suffix) for path in in_use for suffix in (".log", ".prompt", ".usage", ".verdict")]
    logs.prune(os.path.dirname(ended.transcript), logs.TRANSCRIPTS_BYTES, tuple(spare))


def hold(run: Run, worker: Worker, feature: str | None, prompt: str) -> Ending:
    """A session of the run's agent. Its prompt has the owner's steering, and its hooks learn of any more."""
    heard = live_run.new_list(worker.checkout.state(live_run.STEERING))
    if said := live_run.take_news(heard, feature):
        prompt += "\n" + resources.template("run/steering.md", messages=live_run.listed_steering(said))
    return attend(run, worker, events.AGENT, feature, prompt, {live_run.HEARD: heard})


def _take_usage(session: AgentSession, usage: Usage) -> None:
    """A report that is being written must not blank the last one."""
    session.cost_usd = session.cost_usd if usage.cost_usd is None else usage.cost_usd
    session.tokens = session.tokens if usage.tokens is None else usage.tokens


def _read_result(
    session: AgentSession, client: str | None, code: int
) -> tuple[outcomes.SessionOutcome, Usage]:
    outcome = outcomes.read_outcome(client, code, session.transcript)
    _take_usage(session, usage := read_usage(_beside(session.transcript, ".usage")))
    _take_usage(session, Usage(outcome.cost_usd, outcome.tokens))
    return outcome, usage


def _launch(run: Run, place: Repo, role: str, prompt: str) -> tuple[str | None, str, Launch]:
    """The client, the shell command that starts it, and what that gets. A user's command has no client."""
    options = run.options
    commands = {events.REVIEWER: options.review_command, events.EXAMINER: options.examine_command}
    own = commands.get(role, options.command)
    if role != events.AGENT:
        prompt += f"{_TO_FILE if own else _AS_ANSWER}\n"
    if own or not options.agent:
        return None, own or "", Launch([], stdin=prompt)
    folders, words = [place.git_dir, place.common_dir], list(options.agent_arguments)
    budget = run.limits.dollars_left
    launch = clients.launch(options.agent, prompt, folders, options.unrestricted, words, budget, role)
    return options.agent, shlex.join(launch.argv), launch


def _open(run: Run, place: Worker, role: str, feature: str | None, client: str | None) -> AgentSession:
    label = "-".join(filter(None, [role if role != events.AGENT else "", feature])) or "plan"
    # An agent may print any secret that it has read.
    os.makedirs(folder := place.repo.shared_state("transcripts"), exist_ok=True)
    os.chmod(folder, 0o700)
    with run.tally.lock:
        number, unlogged = len(run.tally.sessions) + 1, place.checkout.state(_UNLOGGED)
        name = f"{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}-{number}-{escape_all(label)[:60]}.log"
        session = AgentSession(
            number, feature, f"{folder}/{name}", time.monotonic(), worker=place.number, role=role
        )
        run.tally.sessions.append(session)
        files.save(unlogged, [*(files.load(unlogged) or []), (feature, client, session.transcript)])
    run.tell(events.SessionStarted(session))
    return session


def _watch(
    run: Run, place: Worker, session: AgentSession, client: str | None, process: subprocess.Popen[bytes]
) -> tuple[int | None, str]:
    """Wait for the exit code. It is None for a session that must be ended, with why if that is its fault."""
    most, most_idle = run.options.session_seconds, run.options.idle_seconds
    began = active = read = time.time()
    finished = None  # when the client gave its result
    while not run.must_end_sessions:
        place.beat()
        _take_usage(session, read_usage(_beside(session.transcript, ".usage")))
        run.show()
        with suppress(subprocess.TimeoutExpired):
            return process.wait(POLL_SECONDS), ""
        now, printed = time.time(), files.time_of(session.transcript)
        if client and printed >= read and now > read + _SECONDS_BETWEEN_READINGS:
            has_result = outcomes.read_outcome(client, 0, session.transcript).finished
            read, finished = now, (finished or printed) if has_result else None
        active = max(active, printed)
        if now - active > most_idle:
            active = max(active, _last_change(place.repo))
        if finished and now > min(finished + _SECONDS_TO_EXIT, began + most):
            return 0, ""
        if now - began > most:
            return None, f"the session timed out after {most:g} s"
        if now - active > most_idle and not finished:
            return None, f"the session printed nothing and changed no file for {most_idle:g} s"
    return None, ""


def _last_change(repo: Repo) -> float:
    """The gate's tests run elsewhere and may be silent, but they have a time limit of their own."""
    if not (gate := locks.gate(repo)).acquire(wait=False):
        return time.time()
    gate.release()
    newest = files.time_of(os.path.join(repo.git_dir, "index"))
    for folder, inner, names in os.walk(repo.root):
        inner[:] = [name for name in inner if name != ".git"]
        newest = max([newest, files.time_of(folder), *(files.time_of(f"{folder}/{name}") for name in names)])
    return min(newest, time.time())


def attend(
    run: Run, place: Worker, role: str, feature: str | None, prompt: str, variables: dict[str, str]
) -> Ending:
    """A session in any role, from its start to the end of its last process."""
    client, command, launch = _launch(run, place.repo, role, prompt)
    belongings.note(place)
    session = _open(run, place, role, feature, client)
    files.write(_beside(session.transcript, ".prompt"), launch.stdin.encode(errors="replace"), 0o600)
    env = _environment(place.repo, session) | launch.env | variables
    if role != events.AGENT and not client:
        env["HARNESS_VERDICT"] = _beside(session.transcript, ".verdict")
        # An earlier session must not be able to leave one.
        files.remove_tree(env["HARNESS_VERDICT"])
    place.beat()
    with live.turn_given_up(run.checkout), _kept(place.repo, command, env, session.transcript) as process:
        code, late = _watch(run, place, session, client, process)
    place.beat()
    belongings.put_back(place, feature, math.inf)
    _prune_transcripts(run, session)
    return _ending(run, session, client, code, late)


def _ending(run: Run, session: AgentSession, client: str | None, code: int | None, late: str) -> Ending:
    """`code` is None for a session that the run has ended."""
    outcome, usage = _read_result(session, client, code or 0)
    if outcome.is_paid_extra and run.tally.news("paid usage"):
        run.tell(events.PaidUsage())
    if outcome.kind != outcomes.RAN or (code is None and not late):
        return Ending(run, session, client, outcome, cut_short=True)
    # What a command wrote earlier is not its total, unless it was ended in the middle of a write.
    spoilt = usage.problem and client is None and code is not None
    last = session.replace(cost_usd=usage.cost_usd, tokens=usage.tokens) if spoilt else session
    run.limits.expect_report(last, client, usage.problem)
    if outcome.met_budget:
        run.stop(Stop(run.limits.reached() or f"the {session.role} has spent its budget"))
        return Ending(run, session, client, outcome, cut_short=True)
    crash = f"the {session.role} exited with code {code}" if code else ""
    return Ending(run, session, client, outcome, trouble=late if code is None else crash)


def log_spending(run: Run, worker: Worker) -> None:
    """Of every session that has ended, even a killed run's. The entries wait for the worker's next commit."""
    with run.tally.lock:
        held, path = {one.transcript: one for one in run.tally.sessions}, worker.checkout.state(_UNLOGGED)
        spent, running = [], []
        for feature, client, transcript in files.load(path) or []:
            if (session := held.get(transcript)) is None:
                _read_result(session := AgentSession(0, feature, transcript, 0), client, 0)
            elif not session.outcome:
                running.append((feature, client, transcript))
                continue
            # A client that could not start reports zeros, which are not worth an entry.
            if session.cost_usd or session.tokens:
                spent.append(_spending(session))
        if spent:
            working_log.append(worker.repo, spent)
        files.save(path, running)


def _spending(session: AgentSession) -> entries.Entry:
    cost, tokens = session.cost_usd, session.tokens
    fields: entries.Fields = {
        "cost-usd": "" if cost is None else f"{cost:.6f}".rstrip("0").rstrip("."),
        "tokens": "" if tokens is None else str(int(tokens)),
    }
    told = [f"${cost:.2f}"] if cost is not None else []
    told += [f"{tokens:,.0f} tokens"] if tokens is not None else []
    return entries.new("session", session.feature, f"A session spent {', '.join(told)}", fields)


def _wait(run: Run, waiting: events.Waiting) -> None:
    run.require_leave()
    run.tell(waiting)
    # Workers that wait side by side use up the allowance once.
    total = run.tally.waited + waiting.seconds
    run.pause(waiting.seconds)
    run.tally.waited = max(run.tally.waited, total)
    run.require_running()


def back_off(ending: Ending) -> None:
    """Sessions on different features have changed nothing. A crash may pass, but a clean exit will not."""
    run, said = ending.run, one_line(ending.said or ending.trouble or "it said nothing", 700)
    if not ending.trouble:
        raise Stop(f"the agent changes nothing on different features: {said}")
    rounds = max(0, run.tally.doubts.repeats - 1) // run.options.jobs
    seconds = min(sum(_WAITS_FOR_SAME_FAILURE[rounds : rounds + 1]), run.limits.seconds_to_wait)
    if seconds <= 0:
        raise Stop(f"the agent fails on different features, and changes nothing: {said}")
    _wait(run, events.Waiting(seconds, said, events.SAME_FAILURE))


def recover(ending: Ending) -> bool:
    """Whether the same session should start again, as it may after a usage limit or an outage."""
    run, outcome = ending.run, ending.outcome
    if outcome.kind == outcomes.CANNOT_START:
        raise Stop(f"the {ending.session.role} cannot start: {one_line(outcome.message, 600)}")
    if outcome.kind not in _PASSING:
        return False
    allowed = run.limits.seconds_to_wait
    seconds = min(max(run.tally.waited, _FIRST_WAIT), _LONGEST_WAIT, allowed)
    if outcome.resets_at is not None:
        seconds = max(1.0, outcome.resets_at - time.time() + 1)
    if not 0 < seconds <= allowed:
        raise Stop(
            f"{_PASSING[outcome.kind]} outlasts the time to wait (--max-wait, --max-minutes):"
            f" {one_line(outcome.message, 400)}"
        )
    _wait(run, events.Waiting(seconds, outcome.message, outcome.kind))
    return True
