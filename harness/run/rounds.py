"""One round: a worker prepares, holds a session, settles what it left, has that reviewed, and lands it."""

from __future__ import annotations

import time

from harness import resources
from harness.commands import briefing, live, own_commit, start, verify
from harness.commands.feature_text import context_lines
from harness.commands.plan import states
from harness.commands.project_state import ProjectState
from harness.errors import HarnessError
from harness.gate import locks
from harness.gate.testing import Extent
from harness.git import graph, worktree
from harness.git.repo import Repo
from harness.history import past_commit
from harness.model import entries, events, log_text, paths
from harness.model.entries import Entry
from harness.model.plan import reworded
from harness.model.settings import Config
from harness.model.text import count, one_line, shell_word, some
from harness.rules import ownership
from harness.rules.suite import EVERY, REGULAR
from harness.run import belongings, landing, leftovers, notes, reviewing, session, settling
from harness.run.belongings import Interventions
from harness.run.committing import Hooks, Protected
from harness.run.landing import Trunk
from harness.run.session import Ending
from harness.run.state import Conflict, Run, Setback, Stop
from harness.run.worker import Journal, Worker, end_strays
from harness.store import cache, exam, working_log
from harness.store.snapshot import Snapshot
from harness.values import Value

# A feature that passes and is reopened again and again has no failed attempts, but must not loop for ever.
_SESSIONS_PER_ATTEMPT = 3
_LANDING_TRIES = 20
_MOST_CONFLICTS = 3
_SECONDS_FOR_AN_EDIT = 600


class Conclusion(Value):
    outcome: str
    result: str
    shared: bool = False  # another feature has failed in the same way


OVERTAKEN = Conclusion(events.CUT_SHORT, "is no attempt, as the owner changed the plan meanwhile")


class Round:
    def __init__(self, run: Run, worker: Worker, trunk: Trunk, id: str) -> None:
        self.run, self.worker, self.repo, self.trunk, self.id = run, worker, worker.repo, trunk, id
        self._conflict = run.tally.conflicts.get(id)  # that this round is to resolve

    def play(self) -> None:
        """It uses up a session that the caller has reserved, or gives that back."""
        if not (journal := self._prepare()):
            self.run.limits.return_session()
            self._land()
            return
        ending = self._hold()
        came = self._settle(journal, ending)
        review(self.run, self.worker)
        self._land()
        if came.shared:
            session.back_off(ending)
        if session.recover(ending) and came.outcome == events.CUT_SHORT:
            self.run.limits.return_session()

    def resume(self, journal: Journal) -> None:
        """Finish the round of a run that was interrupted. Work that the user has touched since is theirs."""
        run, worker, repo = self.run, self.worker, self.repo
        end_strays(repo)
        if journal.settled:
            worker.recover()
            worker.go_to(journal.start)
            notes.put(repo, journal.waiting)
        elif not worker.was_touched(journal):
            belongings.put_back(worker, self.id, worker.last_seen)
            found = settling.settle(worker, journal, "the run was interrupted", cut_short=True)
            if found.saved:
                run.tell(events.WorkPutAside(self.id, "was interrupted", found.saved))
        reviewing.take_stock(repo, journal)
        if not worker.is_checkout:
            worker.begin(self.id)
            review(run, worker)
            tip = Snapshot.of(worker.checkout, self.trunk.tip())
            if not tip.plan.is_passing(self.id) and self.trunk.claim(self.id):
                self._land()
                self.trunk.release(self.id)
            elif graph.is_ancestor(repo.objects, repo.head() or "", tip.oid):
                notes.put(worker.checkout, notes.take(repo))
            else:
                run.tell(events.WorkPutAside(self.id, "did not land", worker.save("Not landed")))
        worker.end()

    # Prepare

    def _prepare(self) -> Journal | None:
        """None where the feature gets no session after all."""
        chosen_at = self.repo.head()
        if self._is_given_up():
            return None
        self.worker.begin(self.id)
        try:
            may_start = baseline(self.run, self.repo, self.id)
            self.run.require_leave()
        except Exception:
            self.worker.end()
            raise
        # While the tests ran, the owner may have changed what the feature was chosen by.
        if not may_start or Interventions(self.worker, chosen_at).concerning(self.id):
            return None
        belongings.LocalFiles(self.repo).note()
        session.log_spending(self.run, self.worker)
        notes.commit_if_needed(self.run, self.repo)
        return self.worker.begin(self.id, held=True, review=self.run.options.review)

    def _is_given_up(self) -> bool:
        """Each word of the owner's on the feature, such as `unblock`, earns it as many sessions again."""
        run, id = self.run, self.id
        uncounted = (events.CUT_SHORT, events.REVIEWED)
        held = sum(one.feature == id and one.outcome not in uncounted for one in run.tally.sessions)
        allowed = _SESSIONS_PER_ATTEMPT * run.options.attempts
        if held >= allowed and held >= allowed * (1 + Interventions(self.worker, None).concerning(id)):
            states.block(self.repo, id, "It passes and is reopened again and again.")
            return True
        if failure := run.tally.doubts.collect(id):
            came = record_failure(run, self.repo, id, failure)
            amend_outcome(run, id, came, None)
            return came.outcome == events.BLOCKED
        return False

    # Hold

    def _hold(self) -> Ending:
        prompt = _prompt(self.repo, self.id, self._conflict)
        if self._conflict:
            waiting = notes.take(self.repo)
            landing.bring_back(self.worker, self._conflict.work)
            notes.put(self.repo, waiting)
        return session.hold(self.run, self.worker, self.id, prompt)

    # Settle

    def _settle(self, journal: Journal, ending: Ending) -> Conclusion:
        trouble = "the session was cut short" if ending.cut_short else ending.trouble
        found = settling.settle(self.worker, journal, trouble, ending.cut_short)
        found.said = ending.said
        if not ending.cut_short:
            self.run.tally.conflicts.pop(self.id, None)
        reviewing.take_stock(self.repo, journal)
        self.worker.begin(self.id)
        if found.stop:
            came = Conclusion(events.CUT_SHORT, "cannot be committed")
            self.run.stop(found.stop)
        else:
            came = self._conclude(ending, found, Snapshot.of(self.repo, journal.start))
        details = [f"its last words: {found.said}"] if found.said and came.outcome != events.PASSED else []
        ending.conclude(came.outcome, came.result, found.saved, details)
        return came

    def _conclude(self, ending: Ending, found: Setback, before: Snapshot) -> Conclusion:
        id, owners = self.id, Interventions(self.worker, before.oid)
        if overtaken := owners.concerning(id):
            _reopen_if_reworded(self.repo, id, before)
        view = ProjectState(self.repo)
        progressed = not view.head.same_but_log(owners.applied_to(before))
        idle = not (progressed or found.problem or found.moved or id in view.progress.blocks)
        if not (ending.cut_short or idle):
            self.run.tally.doubts.agent_works()
        if view.plan.is_passing(id):
            return Conclusion(events.PASSED, f"passes ({view.standing(view.plan[id])})")
        if block := view.progress.blocks.get(id):
            who = "owner" if owners.wrote(block) else "agent"
            return Conclusion(events.BLOCKED, f"blocked by the {who}: {one_line(block.body, 200)}")
        if overtaken or found.excused:
            return OVERTAKEN
        if ending.cut_short:
            return Conclusion(events.CUT_SHORT, "cut short")
        deed = "committed work, but did not finish" if progressed else "changed nothing"
        found.problem = found.problem or ending.trouble or f"the session {deed}"
        return (self._doubt(view, found) if idle else None) or record_failure(self.run, self.repo, id, found)

    def _doubt(self, view: ProjectState, found: Setback) -> Conclusion | None:
        """For a session that changed nothing. None where no other feature can be tried."""
        tally = self.run.tally
        if tally.doubts.add(self.id, found):
            told = f"failed as another feature did: {found.problem}"
            return Conclusion(events.CUT_SHORT, told, shared=True)
        has_others = any(feature.id != self.id for feature in view.progress.ready())
        if has_others and (self.run.limits.has_sessions_left or set(tally.working) - {self.id}):
            return Conclusion(events.FAILED, f"failed: {found.problem}")
        tally.doubts.collect(self.id)
        return None

    # Land

    def _land(self) -> None:
        """Work in the user's checkout is on the branch already. A halted run leaves the rest to the next."""
        worker = self.worker
        if not worker.is_checkout:
            if self.run.halt.is_set():
                return
            # A cost waits for the next round, unless only this clone would then have it.
            if self.run.options.remote:
                session.log_spending(self.run, worker)
            notes.commit_if_needed(self.run, self.repo)
            work = Snapshot.head(self.repo)
            # While HEAD is away from the work, only the journal leads a resumed run to it and to its notes.
            worker.begin(self.id, settled=True)
            waiting = notes.take(self.repo)
            with live.turn(self.trunk.repo):
                leftovers.hand_over_submodules(self.repo, worker.checkout)
                if not self._publish(work, waiting):
                    worker.go_to(work.oid)
                    self.run.tell(events.WorkPutAside(self.id, "was taken over", worker.save("Not landed")))
        worker.end()

    def _publish(self, work: Snapshot, waiting: list[Entry]) -> bool:
        """The work, or else the account of why it cannot land. False where the claim is lost.

        The notes then wait in the user's checkout, where each later round finds them.
        """
        id, trunk, failure = self.id, self.trunk, None
        for _ in range(_LANDING_TRIES):
            _await_owner(self.run, trunk.repo)
            tip = trunk.tip()
            if graph.is_ancestor(self.repo.objects, work.oid, tip):
                notes.put(trunk.repo, waiting)
                return True
            if id not in trunk.held:
                break
            leftovers.lend_submodules(trunk.repo, self.repo)
            failure = failure or self._merge(work, tip)
            to_leave = self._give_account(work, waiting, tip, failure) if failure else waiting
            _await_owner(self.run, trunk.repo)
            if trunk.publish(self.repo.head() or "", id):
                notes.put(trunk.repo, to_leave)
                is_reopened = work.plan.is_passing(id) and not ProjectState(trunk.repo).plan.is_passing(id)
                if is_reopened and not failure:
                    amend_outcome(self.run, id, OVERTAKEN, None)
                return True
        return False

    def _merge(self, work: Snapshot, tip: str) -> Setback | None:
        """A landing runs no commit hook on the branch, so they are asked here, with the work staged."""
        worker, id = self.worker, self.id
        worker.go_to(work.oid)
        if Snapshot.of(self.repo, tip).plan[id].dropped:
            return Setback("the feature is dropped", worker.save("Not landed"), excused=True)
        try:
            Hooks(worker).require_open(self.trunk.branch)
        except Protected:
            # The worker stays, and the next run lands its work.
            self.run.tell(events.WorkPutAside(id, "may not land here", worker.save("Not landed")))
            raise
        except HarnessError as error:
            return Setback(problem := settling.why_refused(error), worker.save(problem))
        if not (problem := landing.merge(worker, f"Merge the work on {one_line(id, 60)}", work.oid, tip)):
            return None
        times = 1 + (self._conflict.times if self._conflict else 0)
        if times <= _MOST_CONFLICTS:
            self.run.tally.conflicts[id] = Conflict(work.oid, problem, times)
        return Setback(problem, worker.save(problem))

    def _give_account(self, work: Snapshot, waiting: list[Entry], tip: str, failure: Setback) -> list[Entry]:
        """On top of `tip`. The session's notes, its cost and the features that it added are kept.

        Gives what of the account still waits for a commit.
        """
        repo, id = self.repo, self.id
        self.worker.go_to(tip)
        notes.lend(repo, notes.waiting(self.trunk.repo))
        for past in past_commit.between(Snapshot.of(repo, tip), work):
            if any(entry.kind in ("plan", "proposal") or "holds" in entry.fields for entry in past.entries):
                belongings.repeat(repo, past)
        added = entries.parse(log_text.surplus(work.log, Snapshot.head(repo).log)) + waiting
        notes.put(repo, [entry for entry in added if entry.kind in (*entries.NOTES, "session")])
        if failure.excused or id in self.run.tally.conflicts:
            goes_back = Conclusion(events.CUT_SHORT, f"goes back to a session: {failure.problem}")
            came = OVERTAKEN if failure.excused else goes_back
            text = f"Work put aside, as no attempt: {failure.problem}"
            working_log.append(repo, [entries.new("rescue", id, text, {"saved": failure.saved})])
        else:
            came = record_failure(self.run, repo, id, failure)
        notes.commit_if_needed(self.run, repo)
        amend_outcome(self.run, id, came, failure.saved)
        return notes.take(repo)


def _await_owner(run: Run, checkout: Repo) -> None:
    """What the owner has begun to decide, in the list or in a note, comes before the work that lands."""
    if paths.LIST in ProjectState(checkout).dirty:
        deadline = time.monotonic() + _SECONDS_FOR_AN_EDIT
        command = ownership.quote("plan commit", "--reason R")
        told = f"{paths.LIST} is edited, so finished work cannot land: run {command}"
        run.tell(events.Waiting(_SECONDS_FOR_AN_EDIT, told, events.OWNERS_EDIT))
        while paths.LIST in ProjectState(checkout).dirty:
            if not run.pause(0.5) or time.monotonic() > deadline:
                raise Stop(f"{told}, and then run again")
        run.waits_until = 0
        run.show()
    notes.commit_if_needed(run, checkout)


def require_clean(repo: Repo, config: Config, but: str = "") -> None:
    """A run would take the user's uncommitted work for its agent's."""
    changes = worktree.Survey(repo).changes()
    if dirty := [path for path in config.dirty(changes.beyond_head) if path != but]:
        fix = "commit it, or put it aside with `git stash -u`"
        if hidden := [path for path in dirty if path in changes.hidden]:
            fix = (
                f"to keep your edit of {some(hidden)} out of Git, list it under `dirty_ok` in {paths.CONFIG}"
                f" and run {ownership.quote('plan commit', '--reason R')}. Otherwise"
                f" `git update-index --no-skip-worktree PATH` (or `--no-assume-unchanged`), and {fix}"
            )
        problem = f"a run will not start on top of uncommitted work: {some(dirty)}"
        raise HarnessError("dirty-tree", problem, fix)


def _half_built(view: ProjectState) -> list[str]:
    return sorted(filter(view.progress.is_open, view.memory.worked_on))


def _needs_done_suites(view: ProjectState, id: str | None, afresh: bool) -> bool:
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
        view = ProjectState(repo)
        violations = view.since.violations() or verify.set_up(view)
        if not violations:
            view = ProjectState(repo)
            scope = EVERY if _needs_done_suites(view, id, afresh) else REGULAR
            # An earlier run's cache says nothing of the machine now, nor does any after a failed session.
            ended = [one.outcome for one in run.tally.sessions if one.outcome and one.role == events.AGENT]
            went_well = ended[-1:] in ([events.PASSED], [events.PLANNED])
            extent = Extent(scope, cached=went_well and not afresh, retries=int(view.green))
            tested = verify.test_head(view, extent=extent)
            verify.make_checkpoint(view, tested)
            violations = tested.judgement.violations
    if not violations:
        return True
    causes, advice = _half_built(view) if scope == EVERY else [], "See `harness status --check`"
    if any(view.progress.is_ready(view.plan[cause]) for cause in causes):
        run.tally.red_trees.add(view.head.digest)
        return False
    if causes:
        advice = f"The unfinished work on {some(causes)} may be why: unblock it, or `harness revert --to REV`"
    raise Stop(f"the baseline is not green: {settling.account(violations)}. {advice}")


def _prompt(repo: Repo, id: str, conflict: Conflict | None) -> str:
    view = ProjectState(repo)
    feature = view.plan[id]
    cache.note_start(repo, id)
    told = [
        briefing.render(view, 2 * briefing.BUDGET, feature),
        *context_lines(start.context(view, feature)),
        *reviewing.feedback(view, id),
    ]
    if exam.behind(view.head, feature.verify):
        told.append(resources.template("run/finding.md"))
    if conflict:
        told.append(resources.template("run/conflict.md", problem=conflict.problem))
    if style := own_commit.style_of(view.head):
        told.append(f"Commit subjects here follow Conventional Commits: `{style.format('feat')}add ...`")
    if not view.green:
        tests = "there is no test yet"
    else:
        tests = f"the tests pass, but {some(view.waiting)} may not" if view.waiting else "the tests pass"
    return resources.template(
        "run/feature.md",
        id=one_line(id),
        word=shell_word(id),
        tests=tests,
        briefing="\n".join(told),
        challenge=resources.template("run/challenge.md") if view.config.challenge else "",
    )


def record_failure(run: Run, repo: Repo, id: str, found: Setback) -> Conclusion:
    """Log the attempt, block the feature after the last one, and say what happened."""
    view = ProjectState(repo)
    number, allowed = view.memory.attempts.get(id, 0) + 1, run.options.attempts
    text = f"Attempt {number} failed\n\n{found.problem}"
    working_log.append(repo, [entries.new("attempt", id, text, {"saved": found.saved, "said": found.said})])
    if number < allowed:
        return Conclusion(events.FAILED, f"failed (attempt {number} of {allowed}): {found.problem}")
    states.block(repo, id, f"{count(number, 'attempt')} failed. The last: {found.problem}")
    return Conclusion(events.BLOCKED, f"blocked after {count(number, 'attempt')}: {found.problem}")


def _reopen_if_reworded(repo: Repo, id: str, before: Snapshot) -> None:
    """The agent built what its prompt asked for, which is no longer what the feature says."""
    plan = ProjectState(repo).plan
    if plan.is_passing(id) and reworded(before.plan.items.get(id), plan.items[id]):
        reason = "The owner changed it during the session. Check the work against what it says now."
        states.reopen(repo, id, reason)


def amend_outcome(run: Run, id: str, came: Conclusion, saved: str | None) -> None:
    """What came of the feature's last session has only now become clear."""
    for last in [one for one in run.tally.sessions if one.feature == id and one.role == events.AGENT][-1:]:
        last.outcome, last.result = came.outcome, came.result
    run.tell(events.WorkPutAside(id, came.result, saved))


def review(run: Run, worker: Worker) -> None:
    """Hold the reviews that the worker owes. A fail counts as an attempt."""
    repo = worker.repo
    for id, problem in reviewing.catch_up(run, worker):
        # A worker's reviewer has not seen what the owner has committed meanwhile.
        is_overtaken = Interventions(worker, repo.head()).concerning(id)
        came = OVERTAKEN if is_overtaken else record_failure(run, repo, id, Setback(problem))
        amend_outcome(run, id, came, None)
