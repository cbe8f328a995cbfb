"""Start one agent with a prompt, and see it end."""

from __future__ import annotations

import os
import shlex
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass

from harness import files
from harness.agents import clients
from harness.agents.loop import journal, processes, spending, steered
from harness.agents.loop.state import POLL_SECONDS, Run, Stop
from harness.git.repo import LOCATION_VARIABLES, Repo
from harness.model import events
from harness.model.events import AgentSession
from harness.model.text import escape_all, one_line
from harness.store import steering
from harness.suites import environment, pruning
from harness.workflows.live import caller

_FIRST_WAIT, _LONGEST_WAIT = 15.0, 900.0
# Nothing says that a failure of unknown cause will pass, so it gets only these waits.
_WAITS_FOR_SAME_FAILURE = (15.0, 30.0, 60.0)
_PASSING = {events.USAGE_LIMIT: "a usage limit", events.OUTAGE: "an outage"}


@dataclass
class Ending:
    session: AgentSession
    outcome: clients.SessionOutcome
    trouble: str = ""  # how the agent crashed or hung
    cut_short: bool = False  # by us, by a usage limit or by an outage: no fault of the agent's

    @property
    def last_words(self) -> list[str]:
        """For the screen. The log is committed, and an agent's output may hold a secret."""
        said = self.outcome.message if self.trouble else ""
        return [f"its last words: {one_line(said[-300:])}"] if said else []


@dataclass
class Reviewer:
    """What to start in place of the run's agent. `client` is None for a user's own command."""

    client: str | None
    command: str
    env: dict[str, str]


def _role(session: AgentSession) -> str:
    return "reviewer" if session.is_review else "agent"


def _launch(run: Run, repo: Repo, prompt: str) -> tuple[str, dict[str, str], str]:
    options = run.options
    if options.agent is None:
        return options.command or "", {}, prompt
    folders = [repo.git_dir, repo.common_dir]
    launch = clients.launch(
        options.agent, prompt, folders, options.unrestricted, list(options.agent_arguments)
    )
    return shlex.join(launch.argv), launch.env, launch.stdin


def _environment(repo: Repo, feature: str | None) -> dict[str, str]:
    env = {
        name: value
        for name, value in os.environ.items()
        if name not in (*LOCATION_VARIABLES, "HARNESS_FEATURE", steering.HEARD)
    }
    env |= {
        name: value
        for name, value in environment.for_project(repo.root).items()
        if name in ("PATH", "VIRTUAL_ENV")
    }
    # The prompt tells the agent to call `harness`, which the user may have started by its full path.
    env["PATH"] += os.pathsep + os.path.dirname(sys.executable)
    return {
        **env,
        caller.IN_RUN: "1",
        **({} if feature is None else {"HARNESS_FEATURE": feature.replace("\0", "")}),
    }


def _prune_transcripts(run: Run, ended: AgentSession) -> None:
    in_use = [one.transcript for one in run.sessions if one is ended or not one.outcome]
    beside = [path.removesuffix(".log") + suffix for path in in_use for suffix in (".prompt", ".usage")]
    pruning.prune(os.path.dirname(ended.transcript), pruning.TRANSCRIPTS_BYTES, (*in_use, *beside))


def hold(run: Run, repo: Repo, feature: str | None, prompt: str, reviewer: Reviewer | None = None) -> Ending:
    if reviewer:
        return _attend(run, repo, feature, reviewer.command, reviewer.env, prompt, reviewer)
    with steered.hearing(run, feature, prompt) as (prompt, variables):
        command, extra, stdin = _launch(run, repo, prompt)
        return _attend(run, repo, feature, command, {**extra, **variables}, stdin)


def _take_usage(run: Run, session: AgentSession, usage: spending.Usage) -> None:
    """A report that is being written must not blank the last one."""
    session.cost_usd = session.cost_usd if usage.cost_usd is None else usage.cost_usd
    session.tokens = session.tokens if usage.tokens is None else usage.tokens
    run.show()


def _attend(
    run: Run,
    repo: Repo,
    feature: str | None,
    command: str,
    extra: dict[str, str],
    stdin: str,
    reviewer: Reviewer | None = None,
) -> Ending:
    label = "plan" if feature is None else f"review-{feature}" if reviewer else feature
    name = f"{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}-{{}}-{escape_all(label)[:60]}.log"
    session = run.open_session(feature, lambda number: repo.shared_state("transcripts", name.format(number)))
    session.is_review = reviewer is not None
    run.tell(events.SessionStarted(session))
    input_path = session.transcript.removesuffix(".log") + ".prompt"
    files.write(input_path, stdin.encode(errors="replace"))
    deadline = time.monotonic() + run.options.session_seconds
    usage_path = session.transcript.removesuffix(".log") + ".usage"
    env = {**_environment(repo, feature), spending.VARIABLE: usage_path, **extra}
    journal.expect_files(repo)
    with run.owners_turn(), processes.Agent(repo, command, env, input_path, session.transcript) as agent:
        while agent.runs_after(POLL_SECONDS) and time.monotonic() < deadline and not run.must_end_sessions:
            journal.beat(repo)
            _take_usage(run, session, spending.read_usage(usage_path))
        is_late = time.monotonic() >= deadline
    code = agent.code
    journal.beat(repo)
    client = reviewer.client if reviewer else run.options.agent
    outcome = clients.read_outcome(client, code or 0, session.transcript)
    _take_usage(run, session, usage := spending.read_usage(usage_path))
    _take_usage(run, session, spending.Usage(outcome.cost_usd, outcome.tokens))
    if outcome.kind == clients.RAN and (code is not None or is_late):
        # What a command wrote earlier is not its total, unless it was ended in the middle of a write.
        spoilt = usage.problem and client is None and code is not None
        last = session.replace(cost_usd=usage.cost_usd, tokens=usage.tokens) if spoilt else session
        run.count_spending(last, client, usage.problem)
    _prune_transcripts(run, session)
    if code is None and is_late:
        return Ending(
            session, outcome, trouble=f"the session timed out after {run.options.session_seconds:g} s"
        )
    if code is None or outcome.kind != clients.RAN:
        return Ending(session, outcome, cut_short=True)
    return Ending(session, outcome, trouble=f"the {_role(session)} exited with code {code}" if code else "")


def log_spending(run: Run, repo: Repo) -> None:
    """For this worker's sessions that have ended since the last call."""
    while run.worker.unlogged:
        spending.log(repo, run.worker.unlogged.pop(0))


def conclude(
    run: Run,
    session: AgentSession,
    outcome: str,
    result: str,
    saved: str | None = None,
    details: Sequence[str] = (),
) -> None:
    session.outcome, session.result = outcome, result
    run.tell(events.SessionEnded(session, time.monotonic() - session.started, saved, tuple(details)))


def _time_to_wait(run: Run) -> float:
    return min(60 * run.options.wait_minutes - run.waited, run.seconds_left)


def _wait(run: Run, waiting: events.Waiting) -> None:
    run.require_allowance()
    run.tell(waiting)
    # Workers that wait side by side use up the allowance once.
    total = run.waited + waiting.seconds
    run.pause(waiting.seconds)
    run.waited = max(run.waited, total)
    run.require_time()


def back_off(run: Run, ending: Ending) -> None:
    """Wait after a failure that different features have shared, or stop the run."""
    said = one_line(ending.outcome.message or ending.trouble, 400)
    rounds = max(0, run.doubts.repeats - 1) // run.options.jobs
    seconds = min(sum(_WAITS_FOR_SAME_FAILURE[rounds : rounds + 1]), _time_to_wait(run))
    if seconds <= 0:
        raise Stop(f"the agent fails in the same way on different features, and changes nothing: {said}")
    _wait(run, events.Waiting(seconds, said, events.SAME_FAILURE))


def recover(run: Run, ending: Ending) -> bool:
    """Whether the same session should start again, as it may after a usage limit or an outage."""
    outcome = ending.outcome
    if outcome.kind == clients.CANNOT_START:
        raise Stop(f"the {_role(ending.session)} cannot start: {one_line(outcome.message, 600)}")
    if outcome.kind not in _PASSING:
        return False
    allowed = _time_to_wait(run)
    seconds = min(max(run.waited, _FIRST_WAIT), _LONGEST_WAIT, allowed)
    if outcome.resets_at is not None:
        seconds = max(1.0, outcome.resets_at - time.time() + 1)
    if not 0 < seconds <= allowed:
        raise Stop(
            f"{_PASSING[outcome.kind]} outlasts the time to wait (--max-wait, --max-minutes):"
            f" {one_line(outcome.message, 400)}"
        )
    _wait(run, events.Waiting(seconds, outcome.message, outcome.kind))
    return True
