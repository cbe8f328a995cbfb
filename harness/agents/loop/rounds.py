"""One round in one worktree: check the baseline, hold a session, and record what came of it."""

from __future__ import annotations

from harness import resources
from harness.agents.loop import aftermath, journal, owed_reviews, reviewing, session
from harness.agents.loop.aftermath import Setback
from harness.agents.loop.interventions import Interventions
from harness.agents.loop.state import Run, Stop
from harness.gate import locks
from harness.gate.tree_test import Extent
from harness.git.repo import Repo
from harness.model import events
from harness.model.plan import reworded
from harness.model.text import count, one_line, shell_word, some
from harness.rules.selection import EVERY, REGULAR
from harness.store import started
from harness.store.snapshot import Snapshot
from harness.values import Value
from harness.workflows import commit_style, start, verify
from harness.workflows.briefing import text as briefing
from harness.workflows.overview import Overview
from harness.workflows.own_commit import OwnCommit
from harness.workflows.plan import states

# A feature that passes and is reopened again and again has no failed attempts, but must not loop for ever.
_SESSIONS_PER_ATTEMPT = 3


class Conclusion(Value):
    outcome: str
    result: str
    shared: bool = False  # another feature has failed in the same way


OVERTAKEN = Conclusion(events.CUT_SHORT, "is no attempt, as the owner changed the plan meanwhile")


def _half_built(view: Overview) -> list[str]:
    return sorted(filter(view.progress.is_open, view.memory.worked_on))


def _needs_done_suites(view: Overview, id: str | None, afresh: bool) -> bool:
    """One that is red would block every feature. Only the one that is half built may start on it."""
    if afresh:
        return not view.progress.open
    half_built = _half_built(view)
    return bool(view.waiting) and (id not in half_built if id else not half_built)


def baseline(run: Run, repo: Repo, id: str | None = None, afresh: bool = False) -> bool:
    """Run `init.sh` and see that the tests pass. A project that has no test yet may go on.

    False where the feature `id` must wait for one that is half built.
    """
    scope = REGULAR
    with locks.gate(repo):
        view = Overview(repo)
        violations = view.since.violations() or verify.set_up(view)
        if not violations:
            view = Overview(repo)
            scope = EVERY if _needs_done_suites(view, id, afresh) else REGULAR
            # What an earlier run left in the cache says nothing of the machine as it is now.
            extent = Extent(scope, cached=bool(run.sessions) and not afresh, retries=int(view.green))
            tested = verify.test_head(view, extent=extent)
            verify.make_checkpoint(view, tested)
            violations = tested.verdict.violations
    if not violations:
        return True
    causes, advice = _half_built(view) if scope == EVERY else [], "See `harness status --check`"
    if any(view.progress.is_ready(view.plan[cause]) for cause in causes):
        run.red_trees.add(view.head.digest)
        return False
    if causes:
        advice = f"The unfinished work on {some(causes)} may be why: unblock it, or `harness revert --to REV`"
    raise Stop(f"the baseline is not green: {aftermath.account(violations)}. {advice}")


def candidates(run: Run, view: Overview) -> list[str]:
    """The ready features that a session may take now, in order."""
    ready = [feature.id for feature in view.progress.ready()]
    if view.head.digest in run.red_trees:
        ready = [id for id in ready if id in view.memory.worked_on] or ready
    return run.doubts.preferred(ready)


def _prompt(repo: Repo, id: str) -> str:
    view = Overview(repo)
    feature = view.plan[id]
    started.start(repo, id)
    told = [
        briefing.render(view, 2 * briefing.BUDGET, feature),
        *briefing.context_lines(start.context(view, feature)),
        *reviewing.feedback(view, id),
    ]
    if style := commit_style.of(view.head):
        told.append(f"Commit subjects here follow Conventional Commits: `{style.format('feat')}add ...`")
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


def amend_outcome(run: Run, id: str, came: Conclusion) -> None:
    """What came of the feature's last session has only now become clear."""
    for last in [one for one in run.sessions if one.feature == id and not one.is_review][-1:]:
        last.outcome, last.result = came.outcome, came.result


def review(run: Run, repo: Repo) -> None:
    """Hold the reviews that this worktree owes. A fail counts as an attempt."""
    for id, problem in reviewing.catch_up(run, repo):
        # A worker's reviewer has not seen what the owner has committed meanwhile.
        is_overtaken = Interventions(repo, repo.head()).concern(id)
        came = OVERTAKEN if is_overtaken else record_failure(run, repo, id, Setback(problem))
        amend_outcome(run, id, came)
        run.tell(events.WorkPutAside(id, came.result, None))
    if run.worker.unlogged:
        session.log_spending(run, repo)
        commit_notes(repo)


def _doubt(run: Run, view: Overview, id: str, ending: session.Ending) -> Conclusion | None:
    """For a session that failed and changed nothing. None where no other feature can be tried."""
    if run.doubts.add(id, ending.trouble, ending.outcome.message):
        return Conclusion(events.CUT_SHORT, f"failed as another feature did: {ending.trouble}", shared=True)
    others = [feature.id for feature in view.progress.ready() if feature.id != id]
    if others and (
        run.has_sessions_left or any(not one.outcome for one in run.sessions if one.feature != id)
    ):
        return Conclusion(events.FAILED, f"failed, and changed nothing: {ending.trouble}")
    run.doubts.collect(id)
    return None


def _reopen_if_reworded(repo: Repo, id: str, before: Snapshot) -> None:
    """The agent built what its prompt asked for, which is no longer what the feature says."""
    plan = Overview(repo).plan
    if plan.is_passing(id) and reworded(before.plan.items.get(id), plan.items[id]):
        states.reopen(
            repo, id, "The owner changed it during the session. Check the work against what it says now."
        )


def _conclude(
    run: Run, repo: Repo, id: str, ending: session.Ending, found: Setback, before: Snapshot
) -> Conclusion:
    owners = Interventions(repo, before.oid)
    if overtaken := owners.concern(id):
        _reopen_if_reworded(repo, id, before)
    view = Overview(repo)
    progressed = not view.head.same_but_log(owners.applied_to(before))
    idle = not (progressed or found.problem or found.moved)
    if not (ending.cut_short or (idle and ending.trouble)):
        run.doubts.agent_works()
    if view.plan.is_passing(id):
        return Conclusion(events.PASSED, f"passes ({view.standing(view.plan[id])})")
    if block := view.progress.blocks.get(id):
        who = "owner" if owners.wrote(block) else "agent"
        return Conclusion(events.BLOCKED, f"blocked by the {who}: {one_line(block.body, 200)}")
    if overtaken or found.excused:
        return OVERTAKEN
    if ending.cut_short:
        return Conclusion(events.CUT_SHORT, "cut short")
    if idle and ending.trouble and (doubted := _doubt(run, view, id, ending)):
        return doubted
    unfinished = (
        "the session committed work, but did not finish" if progressed else "the session changed nothing"
    )
    found.problem = found.problem or ending.trouble or unfinished
    return record_failure(run, repo, id, found)


def _goes_in_circles(run: Run, repo: Repo, id: str) -> bool:
    """Each word of the owner's on the feature, such as `unblock`, earns it as many sessions again."""
    held = sum(
        one.feature == id and one.outcome not in (events.CUT_SHORT, events.REVIEWED) for one in run.sessions
    )
    allowed = _SESSIONS_PER_ATTEMPT * run.options.attempts
    return held >= allowed and held >= allowed * (1 + Interventions(repo, None).count(id))


def play(run: Run, repo: Repo, id: str) -> None:
    """The journal stays open, for the caller to `close` once the result is safe."""
    if _goes_in_circles(run, repo, id):
        states.block(repo, id, "It passes and is reopened again and again.")
        return
    if problem := run.doubts.collect(id):
        came = record_failure(run, repo, id, Setback(problem))
        amend_outcome(run, id, came)
        if came.outcome == events.BLOCKED:
            run.tell(events.WorkPutAside(id, came.result, None))
            run.return_session()
            return
    again, chosen_at = True, repo.head()
    while again:
        commit_notes(repo)
        journal.begin(repo, id)
        try:
            may_start = baseline(run, repo, id)
            commit_notes(repo)
            entry = journal.begin(repo, id)
            before = Overview(repo).head
            run.require_allowance()
            # While the tests ran or the run waited, the owner may have changed what it chose by.
            if not may_start or Interventions(repo, chosen_at).concern(id):
                run.return_session()
                return
            reviewing.expect(run, repo)
            ending = session.hold(run, repo, id, _prompt(repo, id))
        except Exception:
            owed_reviews.forget(repo)
            close(repo)
            raise
        trouble = "the session was cut short" if ending.cut_short else ending.trouble
        found = aftermath.settle(repo, entry, trouble, ending.cut_short)
        journal.begin(repo, id)
        session.log_spending(run, repo)
        if found.protection:
            # The notes wait in the working log, for a run on another branch.
            session.conclude(run, ending.session, events.CUT_SHORT, "cannot be committed", found.saved)
            review(run, repo)
            run.stop(found.protection)
            return
        came = _conclude(run, repo, id, ending, found, before)
        commit_notes(repo)
        session.conclude(run, ending.session, came.outcome, came.result, found.saved, ending.last_words)
        review(run, repo)
        try:
            if came.shared:
                session.back_off(run, ending)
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
    if private or not (
        journal.switched_since(repo, entry) or journal.touched_since(repo, Overview(repo).dirty)
    ):
        found = aftermath.settle(repo, entry, "the run was interrupted", cut_short=True)
        commit_notes(repo)
        reviewing.take_stock(repo)
        if found.saved:
            run.tell(events.WorkPutAside(entry.feature, "was interrupted", found.saved))
    if not private:
        close(repo)
