"""A whole run, from its preconditions to its summary."""

from __future__ import annotations

from harness import files
from harness.agents.loop import initializer, processes, pull_request, reviewing, rounds, stale_locks, steered
from harness.agents.loop.project_hooks import Hooks, reattach
from harness.agents.loop.state import Run, Stop
from harness.agents.loop.workers import Workers
from harness.errors import HarnessError, explain
from harness.git.repo import Repo
from harness.model.text import some
from harness.results import FeatureCounts, RunSummary
from harness.store import owner_commits
from harness.workflows.overview import Overview
from harness.workflows.preconditions import require_idle, require_project, require_work_tree


class _FailingHere(Overview):
    """A project whose tests fail in this checkout, whatever its commits say."""

    @property
    def complete(self) -> bool:
        return False


def run_plan(run: Run) -> Overview:
    """Gives the project as the run left it. Where that is not complete, `run.reason` says why."""
    reviewing.require_reviewer(run.options)
    with run.notifier:
        try:
            if run.options.spec is not None:
                initializer.adopt(run)
            with Repo.open(run.folder) as repo:
                repo.listener = run.tell
                require_work_tree(repo)
                holds = _work_alone(run, repo)
        except BaseException as error:
            run.notifier.broke_off(
                explain(error).message if isinstance(error, Exception) else "it was interrupted"
            )
            raise
        view = Overview(repo) if holds else _FailingHere(repo)
        if run.options.notify:
            run.notifier.finished(summary(run, view))
    return view


def summary(run: Run, view: Overview) -> RunSummary:
    with view.repo:
        reason = run.reason if view.progress.open or view.green else f"HEAD is not green: {run.reason}"
        counts, blocked = FeatureCounts(**view.counts), list(view.progress.blocks)
        spent = run.total("cost_usd"), run.total("tokens")
        if unreviewed := reviewing.shortfall(run, view):
            reason = (
                unreviewed
                if view.complete and reason == view.progress.why_idle()
                else f"{reason}; {unreviewed}"
            )
        complete = view.complete and not unreviewed
        push = pull_request.to_push(view, run.options.remote)
        return RunSummary(complete, None if complete else reason, counts, blocked, run.sessions, *spent, push)


def _work_alone(run: Run, repo: Repo) -> bool:
    """False where the tests fail on what the run has left."""
    lock = files.Lock(repo.state("run.lock"))
    if not lock.acquire(wait=False):
        raise HarnessError(
            "in-progress", "another `harness run` works here", "wait for it; `--jobs` runs in parallel"
        )
    try:
        with run.live_in(repo):
            holds = _work_until_stopped(run, repo)
            run.notifier.look(repo)
            steered.wind_up(run, Overview(repo))
            return holds
    finally:
        lock.release()


def _work_until_stopped(run: Run, repo: Repo) -> bool:
    try:
        return _work(run, repo)
    except Stop as stop:
        run.stop(str(stop))
        return False
    except KeyboardInterrupt:
        # Ctrl-C also ends the Git processes that served us, so they are started anew.
        repo.close()
        rounds.resume(run, repo)
        raise


def _work(run: Run, repo: Repo) -> bool:
    processes.end_strays(repo)
    stale_locks.clear(repo)
    reattach(repo)
    require_project(repo)
    run.notifier.look(repo)
    if run.options.spec is not None and initializer.is_needed(run, repo):
        initializer.make_plan(run, repo)
    rounds.resume(run, repo)
    require_idle(repo)
    if dirty := Overview(repo).dirty:
        fix = "commit it, or put it aside with `git stash -u` or `harness revert`"
        raise HarnessError(
            "dirty-tree", f"a run will not start on top of uncommitted work: {some(dirty)}", fix
        )
    if Overview(repo).next is not None or (run.options.review and reviewing.shortfall(run, Overview(repo))):
        pull_request.leave_default_branch(run, repo)
    workers = Workers(run, repo)
    try:
        _play_rounds(run, repo, workers)
    except Stop as stop:
        run.stop(str(stop))
    progress = Overview(repo).progress
    if workers.trunk.moved or (not progress.open and progress.plan.passing()):
        try:
            rounds.baseline(run, repo, afresh=True)
            rounds.commit_notes(repo)
        except Stop as stop:
            run.reason = f"in {repo.root}, {stop}"
            return False
    return True


def _play_rounds(run: Run, repo: Repo, workers: Workers) -> None:
    reviewing.ask_again(run, repo)
    rounds.review(run, repo)
    if Overview(repo).next is not None:
        hooks = Hooks(repo, repo)
        hooks.learn_style()
        hooks.require_open(repo.branch())
    workers.resume()
    owner_commits.forget(repo)
    if run.options.jobs > 1 or run.options.remote:
        workers.work()
    while ready := rounds.candidates(run, Overview(repo)):
        run.reserve_session()
        owner_commits.forget_withdrawn(repo)
        rounds.play(run, repo, ready[0])
        rounds.close(repo)
        run.notifier.look(repo)
    run.stop(Overview(repo).progress.why_idle(to_owner=True))
