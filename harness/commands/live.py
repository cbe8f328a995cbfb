"""What the owner does to a run from another terminal: change its plan, steer it, watch it and stop it."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from harness import files
from harness.commands.project_state import ProjectState
from harness.errors import HarnessError, usage_error
from harness.gate import locks, receipt, repair
from harness.git import graph
from harness.git.repo import Repo
from harness.model import events
from harness.model.text import NEXT, Toned, count, some, visible
from harness.process import is_alive
from harness.results import LiveRun, Steered, Stopping
from harness.rules import ownership
from harness.store import live_run

SESSION_OF = "HARNESS_SESSION_OF"  # in a session: the repository whose run started it
IN_RUN = "HARNESS_RUN"  # in a session
NOTICE = "HARNESS_EVENT"  # in the owner's `--notify` command
# Clients set these for the commands that their agent runs. Some give it a real terminal too.
_AGENT_VARIABLES = (IN_RUN, "CLAUDECODE", "GEMINI_CLI", "CODEX_THREAD_ID", "CURSOR_AGENT")
TRIES = 4
MOST_CHARACTERS = 6000  # of all the steering that one session gets
_SECONDS_FOR_A_COMMIT = 3.0
_turns = threading.local()  # the locks that this thread holds, by Git folder


# Who is calling


def in_a_run() -> bool:
    return bool(os.environ.get(IN_RUN))


def is_under_client() -> bool:
    """A sign of an agent that also holds outside a run, though an agent could hide it."""
    return any(map(os.environ.get, _AGENT_VARIABLES))


def mark(repo: Repo) -> str:
    """The same in every worktree."""
    found = os.stat(repo.common_dir)
    return f"{found.st_dev}:{found.st_ino}"


def is_runs_agent(repo: Repo) -> bool:
    """An agent can pass any flag and unset any variable, but it cannot choose the processes it descends from.

    A session's keeper adopts what the agent detaches, so it stays an ancestor.
    The tests and `init.sh` are agents' code too. The run starts those in process groups of their own, which
    tells them from other children of a program that holds a run.
    """
    import psutil  # A client's hook needs only the variables.

    run_pid = (live_run.read(repo) or {}).get("pid")
    groups, is_notice = set[int | None](), False
    for process in [own := psutil.Process(), *own.parents()]:
        group, environment = None, {}
        with suppress(psutil.Error, OSError):
            group = os.getpgid(process.pid)
            environment = process.environ()
        if environment.get(SESSION_OF) == mark(repo):
            return True
        if process.pid == run_pid:
            return bool(groups - {group, None}) and not is_notice
        groups.add(group)
        is_notice = NOTICE in environment
    return False


# Taking turns with a run


@contextmanager
def turn(repo: Repo, on_wait: Callable[[], None] = lambda: None) -> Iterator[None]:
    """It keeps apart threads as well as processes. A thread that has the turn may take it again.

    The gate's lock covers one commit. This covers all that a run does between two sessions.
    """
    if repo.git_dir in vars(_turns):
        yield
        return
    _take_turn(repo, on_wait)
    try:
        yield
    finally:
        _end_turn(repo)


@contextmanager
def turn_given_up(repo: Repo) -> Iterator[None]:
    """Let others have the turn for a while, if this thread has it."""
    had_it = _end_turn(repo)
    try:
        yield
    finally:
        if had_it:
            _take_turn(repo, lambda: None)


def _take_turn(repo: Repo, on_wait: Callable[[], None]) -> None:
    lock = files.Lock(repo.state("checkout.lock"))
    # Whoever waits holds the queue, so a busy run cannot take the lock back before their turn.
    with files.Lock(f"{lock.path}.queue"):
        if not lock.acquire(wait=False):
            on_wait()
            lock.acquire()
    vars(_turns)[repo.git_dir] = lock


def _end_turn(repo: Repo) -> bool:
    if lock := vars(_turns).pop(repo.git_dir, None):
        lock.release()
    return lock is not None


class Collision(HarnessError):
    """An agent's plain `git commit` got in the way. Nothing has changed, so the command can start again."""

    def __init__(self) -> None:
        problem = "the run's agent is committing in this checkout"
        fix = "run the command again. If Git's index.lock is stale, the run removes it after the session"
        super().__init__("head-moved", problem, fix)


@contextmanager
def beside_run(repo: Repo, command: str = "") -> Iterator[Repo]:
    """For a command that commits at once. `command` names it in `rules.ownership`, if it is the owner's."""
    if is_runs_agent(repo):
        if command:
            ownership.require(command, as_owner=False)
        yield repo
    elif "HARNESS_RECEIPT" in os.environ:
        # A hook must not wait for the very command that waits for it.
        yield repo
    else:
        with turn(repo, lambda: repo.listener(events.WaitingForTurn())), _on_record(repo):
            yield repo


def _is_committing(repo: Repo) -> bool:
    """Between its hooks, a plain `git commit` holds none of the harness's locks."""
    is_locked = os.path.exists(os.path.join(repo.git_dir, "index.lock"))
    return is_locked or any(pid and is_alive(pid) for pid in receipt.owners(repo))


def _let_commit_finish(repo: Repo) -> None:
    """While it runs its tests it holds the gate, and that time does not count."""
    for _ in range(int(_SECONDS_FOR_A_COMMIT / 0.05)):
        with locks.gate(repo):
            if not _is_committing(repo):
                break
        time.sleep(0.05)
    repair.finish_killed(repo)


@contextmanager
def _on_record(repo: Repo) -> Iterator[None]:
    """A killed run's open session is judged by the next run, which needs the record too."""
    if live_run.read(repo) is None and not os.path.exists(repo.state("session")):
        yield
        return
    _let_commit_finish(repo)
    earlier, made = live_run.owner_commits(repo), list[str]()

    def record(oid: str) -> None:
        if _is_committing(repo):
            raise Collision
        made.append(oid)
        live_run.set_owner_commits(repo, earlier + made)

    before, repo.before_own_commit = repo.before_own_commit, record
    try:
        yield
    except BaseException as error:
        live_run.set_owner_commits(repo, earlier + _on_branch(repo, made))
        if isinstance(error, HarnessError) and error.code == "head-moved":
            # After one commit of several, starting again would find some of the work done.
            raise (HarnessError(error.code, error.message, error.fix) if made else Collision()) from None
        raise
    else:
        # Once a commit is tested, another with the same parent takes its place.
        last = {tuple(repo.objects.commit(oid).parents): oid for oid in made}
        live_run.set_owner_commits(repo, [*earlier, *last.values()])
    finally:
        repo.before_own_commit = before


def _on_branch(repo: Repo, oids: list[str]) -> list[str]:
    return [oid for oid in oids if graph.is_ancestor(repo.objects, oid, repo.head() or "")]


def forget_withdrawn(repo: Repo) -> None:
    """For when no session here is left to judge. What has left the branch then was the owner's doing."""
    live_run.set_owner_commits(repo, _on_branch(repo, live_run.owner_commits(repo)))


# Watching, steering and stopping


def live_run_of(repo: Repo) -> LiveRun | None:
    shown = live_run.read(repo)
    return None if shown is None else LiveRun(**{key: shown[key] for key in LiveRun._fields if key in shown})


def spending(sessions: int, cost_usd: float | None, tokens: float | None) -> str:
    spent = [count(sessions, "session")]
    spent += [] if cost_usd is None else [f"${cost_usd:.2f}"]
    return ", ".join(spent + ([f"{tokens:,.0f} tokens"] if tokens else []))


def run_line(run: LiveRun) -> str:
    doing = f"working on {some(run.working)}" if run.working else "with no feature in hand"
    if run.waiting_until and not run.working:
        doing = f"waiting until {run.waiting_until}"
    spent = spending(run.sessions, run.cost_usd, run.tokens)
    return Toned(f"A run is {'stopping' if run.stopping else 'live'}, {doing} ({spent})", NEXT)


def steer(repo: Repo, text: str, name: str | None) -> Steered:
    ownership.require("steer", not is_runs_agent(repo))
    text, folder = visible(text.replace("\r\n", "\n")).strip(), repo.state(live_run.STEERING)
    if not text:
        raise usage_error("the message is empty", 'write it in quotes: `harness steer "TEXT"`')
    feature = None if name is None else ProjectState(repo).require_open(name).id
    sizes: dict[str | None, int] = {feature: len(text)}
    for one in live_run.steerings(folder):
        sizes[one.feature] = sizes.get(one.feature, 0) + len(one.text)
    if (size := sizes.pop(None, 0) + max(sizes.values(), default=0)) > MOST_CHARACTERS:
        problem = f"a session would get {size:,} characters of steering, and the limit is {MOST_CHARACTERS:,}"
        raise usage_error(problem, "shorten it, or name a file that the agent should read")
    live_run.add_steering(folder, text, feature)
    return Steered(text, feature, live_run_of(repo))


def stop(repo: Repo, now: bool) -> Stopping:
    ownership.require("stop", not is_runs_agent(repo))
    run = live_run_of(repo)
    if run is None:
        fix = "`harness status` shows a live run, in the worktree where it was started"
        raise HarnessError("no-run", "no run is live here", fix)
    live_run.ask_to_stop(repo, live_run.NOW if now else live_run.AFTER_SESSIONS)
    return Stopping(now, run.replace(stopping=True))
