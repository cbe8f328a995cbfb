"""One round in one worktree: check the baseline, hold a session, and record what came of it."""

from __future__ import annotations

from harness import resources
from harness.agents.loop import aftermath, journal, session
from harness.agents.loop.aftermath import Setback
from harness.agents.loop.state import Run, Stop
from harness.gate import locks
from harness.git.repo import Repo
from harness.model import events
from harness.model.text import count, one_line, shell_word
from harness.store import started
from harness.values import Value
from harness.workflows import start, verify
from harness.workflows.briefing import text as briefing
from harness.workflows.overview import Overview
from harness.workflows.own_commit import OwnCommit
from harness.workflows.plan import states

# A feature that passes and is reopened again and again has no failed attempts, but must not loop for ever.
_SESSIONS_PER_ATTEMPT = 3


class Conclusion(Value):
    outcome: str
    result: str


def baseline(run: Run, repo: Repo) -> None:
    """Run `init.sh` and see that the tests pass. A project that has no test yet may go on."""
    with locks.gate(repo):
        view = Overview(repo)
        violations = view.since.violations() or verify.set_up(view)
        if not violations:
            view = Overview(repo)
            # What an earlier run left in the cache says nothing of the machine as it is now.
            tested = verify.test_head(view, cached=bool(run.sessions))
            verify.make_checkpoint(view, tested)
            violations = tested.verdict.violations
    if violations:
        raise Stop(
            f"the baseline is not green: {aftermath.account(violations)}. See `harness status --check`"
        )


def _prompt(repo: Repo, id: str) -> str:
    view = Overview(repo)
    feature = view.plan[id]
    started.start(repo, id)
    told = [
        briefing.render(view, 2 * briefing.BUDGET, feature),
        *briefing.context_lines(start.context(view, feature)),
    ]
    return resources.template(
        "run/feature.md", id=one_line(id), word=shell_word(id), briefing="\n".join(told)
    )


def commit_notes(repo: Repo) -> None:
    view = Overview(repo)
    if view.uncommitted_notes:
        OwnCommit(view.head, view.head, "log", None, "Keep the session's notes").land()


def record_failure(run: Run, repo: Repo, id: str, found: Setback) -> Conclusion:
    """Log the attempt, block the feature after the last one, and say what happened."""
    view = Overview(repo)
    number, allowed = view.memory.attempts.get(id, 0) + 1, run.options.attempts
    text = f"Attempt {number} failed\n\n{found.problem}"
    OwnCommit(view.head, view.head, "attempt", id, text, {"saved": found.saved}).land()
    if number < allowed:
        return Conclusion(events.FAILED, f"failed (attempt {number} of {allowed}): {found.problem}")
    states.block(repo, id, f"{count(number, 'attempt')} failed. The last: {found.problem}")
    return Conclusion(events.BLOCKED, f"blocked after {count(number, 'attempt')}: {found.problem}")


def _conclude(
    run: Run, repo: Repo, id: str, ending: session.Ending, found: Setback, progressed: bool
) -> Conclusion:
    view = Overview(repo)
    if view.plan.is_passing(id):
        return Conclusion(events.PASSED, f"passes ({view.standing(view.plan[id])})")
    if block := view.progress.blocks.get(id):
        return Conclusion(events.BLOCKED, f"blocked by the agent: {one_line(block.body, 200)}")
    if ending.cut_short:
        return Conclusion(events.CUT_SHORT, "cut short")
    unfinished = (
        "the session committed work, but did not finish" if progressed else "the session changed nothing"
    )
    found.problem = found.problem or ending.trouble or unfinished
    return record_failure(run, repo, id, found)


def play(run: Run, repo: Repo, id: str) -> None:
    """The journal stays open, for the caller to `close` once the result is safe."""
    if (
        sum(one.feature == id and one.outcome != events.CUT_SHORT for one in run.sessions)
        >= _SESSIONS_PER_ATTEMPT * run.options.attempts
    ):
        states.block(repo, id, "It passes and is reopened again and again.")
        return
    again = True
    while again:
        commit_notes(repo)
        journal.begin(repo, id)
        try:
            baseline(run, repo)
            entry = journal.begin(repo, id)
            before = Overview(repo).head
            ending = session.hold(run, repo, id, _prompt(repo, id))
        except Exception:
            close(repo)
            raise
        trouble = "the session was cut short" if ending.cut_short else ending.trouble
        found = aftermath.settle(repo, entry, trouble)
        journal.begin(repo, id)
        came = _conclude(run, repo, id, ending, found, not Overview(repo).head.same_but_log(before))
        commit_notes(repo)
        session.conclude(run, ending.session, came.outcome, came.result, found.saved)
        try:
            again = session.recover(run, ending) and came.outcome == events.CUT_SHORT
        except Stop as stop:
            run.stop(str(stop))
            return


def close(repo: Repo) -> None:
    journal.end(repo)
    started.release(repo)


def resume(run: Run, repo: Repo, private: bool = False) -> None:
    """Settle an interrupted session. Only a `private` worktree cannot hold the user's work."""
    entry = journal.read(repo)
    if entry is None or entry.feature is None:
        return
    same_branch = repo.branch() == entry.branch
    if private or (same_branch and not journal.touched_since(repo, Overview(repo).dirty)):
        found = aftermath.settle(repo, entry, "the run was interrupted")
        commit_notes(repo)
        if found.saved:
            run.tell(events.WorkPutAside(entry.feature, "was interrupted", found.saved))
    if not private:
        close(repo)
