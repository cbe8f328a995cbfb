"""A whole run: each worker claims a feature and plays a round on it, until none is ready."""

from __future__ import annotations

import threading
import time
from contextlib import closing

from harness import files
from harness.commands import live
from harness.commands.project_state import ProjectState, require_idle, require_project
from harness.errors import explain, usage_error
from harness.git.repo import Repo
from harness.model import events
from harness.model.entries import Entry
from harness.model.settings import MET
from harness.model.text import shell_word, some
from harness.results import FeatureCounts, RunSummary, ToPush
from harness.run import (
    belongings,
    committing,
    examining,
    leftovers,
    notes,
    planning,
    reviewing,
    rounds,
    session,
)
from harness.run import worker as workers
from harness.run.landing import RemoteTrunk, Trunk
from harness.run.rounds import Round
from harness.run.state import POLL_SECONDS, Run, Stop
from harness.run.worker import Worker, clear_locks, end_strays
from harness.store import live_run, snapshot

_HEADS = "refs/heads/"
_REMOTE_POLL_SECONDS = 2.0
_SECONDS_TO_WIND_UP = 30


def run_plan(run: Run) -> RunSummary:
    with closing(run.notifier) as notifier:
        try:
            if run.options.spec is not None:
                planning.adopt(run)
            with Repo.open(run.folder) as repo, run.live_in(repo):
                passes_here = _work(run, repo)
                notifier.look(repo)
                _end_steering(run, ProjectState(repo))
                summary = _summary(run, repo, passes_here)
        except BaseException as error:
            reason = explain(error).message if isinstance(error, Exception) else "it was interrupted"
            notifier.send("finished", f"the run broke off: {reason}", complete=False, reason=reason)
            raise
        state = "complete" if summary.complete else f"not complete: {summary.reason}"
        notifier.send("finished", f"the plan is {state}", **summary.as_json())
    return summary


def _work(run: Run, repo: Repo) -> bool:
    """False where the tests fail on what the run has left."""
    try:
        _get_ready(run, repo)
        remote = run.options.remote
        trunk = RemoteTrunk(repo, remote, run.options.claim_seconds) if remote else Trunk(repo)
        try:
            _take_over(run, trunk)
            _build_and_examine(run, trunk)
        except Stop as stop:
            run.stop(stop)
        passes_here = _passes_here(run, trunk)
        session.log_spending(run, Worker(repo))
        # Where the run may not commit, the notes wait in the working log for the next one.
        if run.may_commit and repo.branch() == trunk.branch:
            notes.commit(repo)
        return passes_here
    except Stop as stop:
        run.stop(stop)
        return False
    except KeyboardInterrupt:
        # Ctrl-C also ends the Git processes that served us, so they are started anew.
        repo.close()
        _resume(run, Worker(repo), Trunk(repo))
        raise
    finally:
        belongings.release_ignored(repo)


def _resume(run: Run, worker: Worker, trunk: Trunk) -> None:
    if (journal := worker.journal()) and journal.feature is not None:
        Round(run, worker, trunk, journal.feature).resume(journal)


def _get_ready(run: Run, repo: Repo) -> None:
    """Settle what a killed run has left in the checkout, and have the plan written where there is none."""
    end_strays(repo)
    clear_locks(repo)
    committing.reattach(repo)
    require_project(repo)
    repo.hook_seconds = ProjectState(repo).config.timeout
    run.notifier.look(repo)
    _resume(run, Worker(repo), Trunk(repo))
    if run.options.spec is not None and planning.is_needed(run, repo):
        planning.make_plan(run, Worker(repo), lambda: _leave_default_branch(run, repo))
    require_idle(repo)
    view = ProjectState(repo)
    rounds.require_clean(repo, view.config)
    examining.require_possible(run, view)
    if _has_work(run, view):
        _leave_default_branch(run, repo)


def _has_work(run: Run, view: ProjectState) -> bool:
    is_review_owed = run.options.review and reviewing.shortfall(run, view)
    is_check_owed = any(one.checks and one.state != MET for one in view.criteria)
    return bool(view.next or is_review_owed or is_check_owed or examining.due(run, view))


def _take_over(run: Run, trunk: Trunk) -> None:
    """Get to know the project's hooks, and finish what an earlier run owes: landings, reviews and notes."""
    repo = trunk.repo
    if _has_work(run, ProjectState(repo)):
        hooks = committing.Hooks(Worker(repo))
        hooks.learn_style()
        hooks.require_open(repo.branch())
    for room, folder in workers.rooms(repo).items():
        if left := workers.find(repo, folder):
            with left.repo:
                _resume(run, left, trunk)
        workers.dismiss(repo, room, folder)
    belongings.forget_sessions(repo)
    reviewing.ask_again(run, repo)
    rounds.review(run, Worker(repo))
    live_run.set_owner_commits(repo, [])
    notes.commit_if_needed(run, repo)


def _build_and_examine(run: Run, trunk: Trunk) -> None:
    """The workers leave when an exam is due. That may add features, as may the owner at any time."""
    while not run.reason and trunk.tip():
        examining.catch_up(run, Worker(trunk.repo))
        if (view := ProjectState(trunk.repo)).next is None and not examining.due(run, view):
            raise Stop(view.progress.why_idle(to_owner=True))
        if run.options.jobs > 1 or run.options.remote:
            _serve_in_worktrees(run, trunk)
        else:
            _serve(run, trunk, None)


def _serve(run: Run, trunk: Trunk, number: int | None) -> None:
    """The loop of one worker. With no `number`, it works in the user's checkout."""
    worker = Worker(trunk.repo) if number is None else None
    try:
        while claimed := _claim(run, trunk):
            id, tip, waiting = claimed
            try:
                run.limits.reserve_session()
                worker = worker or workers.hire(trunk.repo, str(number), tip, number)
                if not worker.is_checkout:
                    with live.turn(trunk.repo):
                        leftovers.lend_submodules(trunk.repo, worker.repo)
                    worker.move_in(tip)
                    notes.lend(worker.repo, waiting)
                Round(run, worker, trunk, id).play()
            finally:
                with live.turn(trunk.repo):
                    trunk.release(id)
            with live.turn(trunk.repo):
                run.notifier.look(trunk.repo)
                if not worker.is_checkout:
                    _notice_edits(run, trunk.repo, id)
    finally:
        if worker and not worker.is_checkout:
            worker.repo.close()


def _notice_edits(run: Run, checkout: Repo, id: str) -> None:
    """An agent may leave its worker, and write in the user's checkout. So may the user, so the files stay."""
    if new := run.tally.news(*ProjectState(checkout).dirty):
        told = f"may have left work in your checkout, where this is now uncommitted: {some(new)}"
        run.tell(events.LeftoverSaved(id, told, None))


def _candidates(run: Run, view: ProjectState) -> list[str]:
    """The ready features that a session may take now, in order."""
    ready = [feature.id for feature in view.progress.ready()]
    if view.head.digest in run.tally.red_trees:
        ready = [id for id in ready if id in view.memory.worked_on] or ready
    return run.tally.doubts.preferred(ready)


def _claim(run: Run, trunk: Trunk) -> tuple[str, str, list[Entry]] | None:
    """A ready feature, with the commit and the notes to start from. Others may ready more, so it waits."""
    while not run.halt.is_set():
        with live.turn(trunk.repo):
            trunk.tip()
            ready = _candidates(run, view := ProjectState(trunk.repo))
            # A later phase must not start before the exam has had its say on an earlier one.
            if examining.due(run, view) or not (ready or trunk.held):
                break
            run.require_running()
            if id := next((id for id in ready if id not in trunk.held and trunk.claim(id)), None):
                # Another clone may have finished it between our fetch and our claim.
                tip, view = trunk.tip(), ProjectState(trunk.repo)
                if view.progress.is_ready(view.plan[id]):
                    live.forget_withdrawn(trunk.repo)
                    return id, tip, view.uncommitted_notes
                trunk.release(id)
                continue
        run.halt.wait(_REMOTE_POLL_SECONDS if run.options.remote else POLL_SECONDS)
    return None


def _serve_in_worktrees(run: Run, trunk: Trunk) -> None:
    repo, failures = trunk.repo, list[Exception]()

    def serve(number: int) -> None:
        try:
            _serve(run, trunk, number)
        except Stop as stop:
            run.stop(stop)
        except Exception as failure:
            failures.append(failure)
            run.stop(Stop("a worker failed"))

    rounds.baseline(run, repo)
    if why := ProjectState(repo).why_in_place:
        problem = f"`--jobs` and `--remote` need workers, but this clone tests in place: {why}"
        raise usage_error(problem, "run without them; once the tests can move, `harness verify` sees that")
    notes.commit_if_needed(run, repo)
    numbers = range(1, run.options.jobs + 1)
    with live.turn_given_up(run.checkout):
        _oversee(run, trunk, [threading.Thread(target=serve, args=[one], daemon=True) for one in numbers])
    for room, folder in workers.rooms(repo).items():
        workers.dismiss(repo, room, folder)
    if failures:
        raise failures[0]


def _oversee(run: Run, trunk: Trunk, threads: list[threading.Thread]) -> None:
    for thread in threads:
        thread.start()
    try:
        while any(thread.is_alive() for thread in threads):
            time.sleep(POLL_SECONDS / 4)
            run.asked_to_stop()
            trunk.renew()
    except BaseException:
        run.stop(Stop("the run was interrupted"))
        run.halt.set()
        deadline = time.monotonic() + _SECONDS_TO_WIND_UP
        for thread in threads:
            thread.join(max(0, deadline - time.monotonic()))
        raise


def _passes_here(run: Run, trunk: Trunk) -> bool:
    """Test afresh what has landed from elsewhere, and a plan that looks complete."""
    repo, progress = trunk.repo, ProjectState(trunk.repo).progress
    try:
        if run.may_commit and not run.must_end_sessions:
            examining.repeat(run, repo)
        if trunk.moved or (not progress.open and progress.plan.passing()):
            rounds.baseline(run, repo, afresh=True)
    except Stop as stop:
        run.reason = f"in {repo.root}, {stop}"
        return False
    return True


def _end_steering(run: Run, view: ProjectState) -> None:
    """A message ends with the run that heard it. One that none heard waits, while there is work for it."""
    heard = live_run.collect_heard(folder := view.repo.state(live_run.STEERING))
    for one in live_run.steerings(folder):
        has_work = view.progress.is_open(one.feature) if one.feature else bool(view.progress.open)
        if one.name not in heard:
            run.tell(events.SteeringUnheard(one.text, one.feature, kept=has_work))
        if one.name in heard or not has_work:
            files.remove(f"{folder}/{one.name}")


def _summary(run: Run, repo: Repo, passes_here: bool) -> RunSummary:
    view, reason = ProjectState(repo), run.reason
    is_built = view.complete and passes_here
    if not (view.progress.open or view.green):
        reason = f"HEAD is not green: {reason}"
    if owed := "; ".join(filter(None, [reviewing.shortfall(run, view), examining.shortfall(run, view)])):
        is_all = not view.progress.open and reason == view.progress.why_idle()
        reason = owed if is_all else f"{reason}; {owed}"
    complete = is_built and not owed
    return RunSummary(
        complete,
        None if complete else reason,
        FeatureCounts(**view.counts),
        list(view.progress.blocks),
        run.tally.sessions,
        run.tally.total("cost_usd"),
        run.tally.total("tokens"),
        _to_push(view, run.options.remote),
        view.criteria,
    )


def _leave_default_branch(run: Run, repo: Repo) -> None:
    """Where that takes only pull requests. The files stay as they are."""
    may_commit_here = repo.branch() is not None and not snapshot.is_on_default(repo)
    if may_commit_here or not ProjectState(repo).config.pull_requests:
        return
    if run.options.remote:
        problem = "`--remote` pushes to this branch, but with `pull_requests` it takes only pull requests"
        raise usage_error(problem, "`git switch -c BRANCH`, with one name on every machine")
    name = time.strftime("harness-run-%Y%m%d-%H%M%S")
    while repo.objects.resolve(_HEADS + name):
        name += "-2"
    repo.run("update-ref", _HEADS + name, "HEAD", "")
    repo.run("symbolic-ref", "-m", "harness: start a branch for the run", "HEAD", _HEADS + name)
    run.tell(events.BranchStarted(name))


def _to_push(view: ProjectState, shared_through: str | None) -> ToPush | None:
    """None where the branch has nothing that the default one lacks."""
    repo, branch = view.repo, (view.repo.branch() or "").removeprefix(_HEADS)
    if not (view.config.pull_requests and branch) or branch == (base := snapshot.default_branch(repo)):
        return None
    remotes = repo.text("remote").split()
    chosen = repo.ask("config", f"branch.{branch}.pushRemote") or repo.ask("config", "remote.pushDefault")
    remote = shared_through or chosen or ("origin" if "origin" in remotes or not remotes else remotes[0])
    since = next(filter(repo.objects.resolve, [f"{remote}/{base}", base] if base else []), None)
    if since and not repo.text("rev-list", "-1", "HEAD", f"^{since}", "--"):
        return None
    return ToPush(branch, since, f"git push -u {shell_word(remote)} {shell_word(branch)}")
