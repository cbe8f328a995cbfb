"""Start one agent with a prompt, and see it end."""

from __future__ import annotations

import os
import shlex
import sys
import time
from dataclasses import dataclass

from harness import files
from harness.agents import clients
from harness.agents.loop import journal
from harness.agents.loop.state import Run, Stop
from harness.git.repo import LOCATION_VARIABLES, Repo
from harness.model import events
from harness.model.events import AgentSession
from harness.model.text import escape_all, one_line
from harness.process import Group
from harness.testing import environment

_FIRST_WAIT, _LONGEST_WAIT = 15.0, 900.0


@dataclass
class Ending:
    session: AgentSession
    outcome: clients.SessionOutcome
    trouble: str = ""  # how the agent crashed or hung
    cut_short: bool = False  # by us, or by a usage limit: no fault of the agent's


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
        if name not in (*LOCATION_VARIABLES, "HARNESS_FEATURE")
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
        "HARNESS_RUN": "1",
        **({} if feature is None else {"HARNESS_FEATURE": feature.replace("\0", "")}),
    }


def hold(run: Run, repo: Repo, feature: str | None, prompt: str) -> Ending:
    command, extra, stdin = _launch(run, repo, prompt)
    label = "plan" if feature is None else feature
    name = f"{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}-{{}}-{escape_all(label)[:60]}.log"
    session = run.open_session(feature, lambda number: repo.shared_state("transcripts", name.format(number)))
    run.tell(events.SessionStarted(session))
    input_path = session.transcript.removesuffix(".log") + ".prompt"
    files.write(input_path, stdin.encode(errors="replace"))
    deadline = time.monotonic() + run.options.session_seconds
    with Group(
        command, repo.root, {**_environment(repo, feature), **extra}, session.transcript, input_path
    ) as agent:
        try:
            while (
                agent.wait(0.2) is None
                and time.monotonic() < deadline
                and run.seconds_left > 0
                and not run.halt.is_set()
            ):
                journal.beat(repo)
        finally:
            code = agent.code
    journal.beat(repo)
    outcome = clients.read_outcome(run.options.agent, code or 0, session.transcript)
    session.cost_usd, session.tokens = outcome.cost_usd, outcome.tokens
    if code is None and time.monotonic() >= deadline:
        return Ending(
            session, outcome, trouble=f"the session timed out after {run.options.session_seconds:g} s"
        )
    if code is None or outcome.kind != clients.RAN:
        return Ending(session, outcome, cut_short=True)
    return Ending(session, outcome, trouble=f"the agent exited with code {code}" if code else "")


def conclude(run: Run, session: AgentSession, outcome: str, result: str, saved: str | None = None) -> None:
    session.outcome, session.result = outcome, result
    run.tell(events.SessionEnded(session, time.monotonic() - session.started, saved))


def recover(run: Run, ending: Ending) -> bool:
    """Whether the same session should start again, which it may after a wait for a usage limit."""
    outcome = ending.outcome
    if outcome.kind == clients.CANNOT_START:
        raise Stop(f"the agent cannot start: {one_line(outcome.message, 600)}")
    if outcome.kind != clients.USAGE_LIMIT:
        return False
    allowed = min(60 * run.options.wait_minutes - run.waited, run.seconds_left)
    seconds = min(max(run.waited, _FIRST_WAIT), _LONGEST_WAIT, allowed)
    if outcome.resets_at is not None:
        seconds = max(1.0, outcome.resets_at - time.time() + 1)
    if not 0 < seconds <= allowed:
        raise Stop(
            "a usage limit outlasts the time to wait (--max-wait, --max-minutes):"
            f" {one_line(outcome.message, 400)}"
        )
    run.tell(events.Waiting(seconds, outcome.message))
    # Workers that wait side by side use up the allowance once.
    total = run.waited + seconds
    run.halt.wait(seconds)
    run.waited = max(run.waited, total)
    run.require_time()
    return True
