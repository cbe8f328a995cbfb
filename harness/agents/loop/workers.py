"""`--jobs` and `--remote`: workers in worktrees of their own, whose work lands one piece at a time."""

from __future__ import annotations

import os
import threading
import time

from harness.agents.loop import journal, merging, processes, rounds, stale_locks, submodules, worker_tree
from harness.agents.loop.aftermath import Setback
from harness.agents.loop.interventions import Interventions
from harness.agents.loop.project_hooks import Protected
from harness.agents.loop.state import Run, Stop
from harness.agents.loop.trunk import RemoteTrunk, Trunk
from harness.errors import usage_error
from harness.git import graph
from harness.git.repo import Repo
from harness.model import entries, events, log_text, paths
from harness.rules import ownership
from harness.store import owner_commits, working_log
from harness.store.snapshot import Snapshot
from harness.suites import furnishing
from harness.workflows.overview import Overview

_POLL_SECONDS = 0.25
_REMOTE_POLL_SECONDS = 2.0
_LANDING_TRIES = 20
_SECONDS_TO_WIND_UP = 30
_SECONDS_FOR_AN_EDIT = 600


class Workers:
    def __init__(self, run: Run, repo: Repo) -> None:
        self.run = run
        self.repo = repo
        self._home = worker_tree.home(repo)
        self._failures: list[Exception] = []
        remote = run.options.remote
        self.trunk = RemoteTrunk(repo, remote, run.options.claim_seconds) if remote else Trunk(repo)

    def resume(self) -> None:
        """Land, or save, what the workers of a killed run had."""
        for name in sorted(os.listdir(self._home)) if os.path.isdir(self._home) else []:
            folder = os.path.join(self._home, name)
            if worker := worker_tree.find(self.repo, folder):
                with worker:
                    self._resume(worker)
            worker_tree.dismiss(self.repo, folder)

    def _resume(self, worker: Repo) -> None:
        entry = journal.read(worker)
        if entry is None or entry.feature is None:
            return
        if entry.settled:
            processes.end_strays(worker)
            stale_locks.clear(worker)
            worker_tree.go_to(worker, entry.start)
        else:
            rounds.resume(self.run, worker, private=True)
            rounds.review(self.run, worker)
        tip = Snapshot.of(self.repo, self.trunk.tip())
        if not tip.plan.is_passing(entry.feature) and self.trunk.claim(entry.feature):
            self._land(worker, entry.feature, resumed=True)
            self.trunk.release(entry.feature)
        elif not graph.is_ancestor(worker.objects, worker.head() or "", tip.oid):
            self.run.tell(
                events.WorkPutAside(entry.feature, "did not land", worker_tree.save(worker, "Not landed"))
            )
        rounds.close(worker)

    def work(self) -> None:
        """Until nothing is ready and nobody works, or the run stops."""
        rounds.commit_notes(self.repo)
        self.trunk.tip()
        if Overview(self.repo).next is None:
            return
        rounds.baseline(self.run, self.repo)
        self._require_checkout()
        rounds.commit_notes(self.repo)
        folders = [os.path.join(self._home, str(number)) for number in range(1, self.run.options.jobs + 1)]
        threads = [
            threading.Thread(target=self._worker, args=place, daemon=True) for place in enumerate(folders, 1)
        ]
        with self.run.owners_turn():
            self._oversee(threads)
        for folder in folders:
            worker_tree.dismiss(self.repo, folder)
        if self._failures:
            raise self._failures[0]
        self.trunk.tip()
        if self.run.reason:
            raise Stop(self.run.reason)
        if Overview(self.repo).next is not None:
            self.work()

    def _require_checkout(self) -> None:
        """Tests that cannot move would test the owner's folder, and not a worker's."""
        if why := Overview(self.repo).why_in_place:
            problem = f"`--jobs` and `--remote` need workers, but this clone tests in place: {why}"
            raise usage_error(
                problem, "run without them; once the tests can move, `harness verify` sees that"
            )

    def _oversee(self, threads: list[threading.Thread]) -> None:
        for thread in threads:
            thread.start()
        try:
            while any(thread.is_alive() for thread in threads):
                time.sleep(_POLL_SECONDS / 5)
                self.run.heed_owner()
                if self.trunk.is_due:
                    with self.trunk.lock:
                        self.trunk.renew()
        except BaseException:
            self.run.stop("the run was interrupted")
            self.run.halt.set()
            deadline = time.monotonic() + _SECONDS_TO_WIND_UP
            for thread in threads:
                thread.join(max(0, deadline - time.monotonic()))
            raise

    def _claim(self) -> tuple[str, str] | None:
        """A ready feature, and the commit to start from. Others' work may ready more, so it waits."""
        while True:
            self.run.require_time()
            with self.trunk.lock:
                self.trunk.tip()
                ready = rounds.candidates(self.run, Overview(self.repo))
                if not ready and not self.trunk.held:
                    return None
                if id := next((id for id in ready if self.trunk.claim(id)), None):
                    # Another clone may have finished it between our fetch and our claim.
                    tip, view = self.trunk.tip(), Overview(self.repo)
                    if view.progress.is_ready(view.plan[id]):
                        owner_commits.forget_withdrawn(self.repo)
                        return id, tip
                    self.trunk.release(id)
                    continue
            self.run.halt.wait(_REMOTE_POLL_SECONDS if self.run.options.remote else _POLL_SECONDS)

    def _worker(self, number: int, folder: str) -> None:
        self.run.worker.number, worker = number, None
        try:
            while claimed := self._claim():
                id, tip = claimed
                try:
                    self.run.reserve_session()
                    with self.trunk.lock:
                        worker = worker or worker_tree.add(self.repo, folder, tip)
                        submodules.lend(self.repo, worker)
                    worker_tree.go_to(worker, tip)
                    furnishing.furnish(self.repo, worker)
                    rounds.play(self.run, worker, id)
                    if self.run.halt.is_set():
                        return
                    self._land(worker, id)
                    rounds.close(worker)
                finally:
                    with self.trunk.lock:
                        self.trunk.release(id)
                        self.run.notifier.look(self.repo)
        except Stop as stop:
            self.run.stop(str(stop))
        except Exception as failure:
            self._failures.append(failure)
            self.run.stop("a worker failed")
        finally:
            if worker:
                worker.close()

    def _land(self, worker: Repo, id: str, resumed: bool = False) -> None:
        work = Snapshot.head(worker)
        worker_tree.save_uncommitted(worker, id)
        # While HEAD is away from the work, only the journal leads a resumed run back to it.
        journal.begin(worker, id, settled=True)
        failure = merging.without_ignored_files(worker, self.repo, id, resumed)
        with self.trunk.lock:
            submodules.hand_over(worker, self.repo)
            for _ in range(_LANDING_TRIES):
                self._await_owner()
                tip = self.trunk.tip()
                if graph.is_ancestor(worker.objects, work.oid, tip):
                    return
                if id not in self.trunk.held:
                    break
                submodules.lend(self.repo, worker)
                owners = Interventions(worker, work.oid)
                failure = failure or self._if_dropped(worker, id, work, tip)
                if failure is None:
                    self._ask_hooks(worker, id, work)
                    if failure := merging.merge(worker, id, work, tip):
                        failure.excused = owners.concern(id) or owners.changed_more_than_the_list()
                if failure is not None:
                    self._fail(worker, id, work, tip, failure)
                self._await_owner()
                if self.trunk.publish(worker.head() or "", id):
                    if (
                        not failure
                        and work.plan.is_passing(id)
                        and not Overview(self.repo).plan.is_passing(id)
                    ):
                        rounds.amend_outcome(self.run, id, rounds.OVERTAKEN)
                        self.run.tell(events.WorkPutAside(id, "landed, but the owner has changed it", None))
                    return
            worker_tree.go_to(worker, work.oid)
            self.run.tell(events.WorkPutAside(id, "was taken over", worker_tree.save(worker, "Not landed")))

    def _await_owner(self) -> None:
        """Git lands nothing on edited files: the list before `plan commit`, or the log with a note."""
        if paths.LIST in Overview(self.repo).dirty:
            deadline = time.monotonic() + _SECONDS_FOR_AN_EDIT
            told = f"{paths.LIST} is edited, so finished work cannot land: {ownership.advise('plan commit')}"
            self.run.tell(events.Waiting(_SECONDS_FOR_AN_EDIT, told, events.OWNERS_EDIT))
            while paths.LIST in Overview(self.repo).dirty:
                if self.run.must_end_sessions or self.run.asked_to_stop or time.monotonic() > deadline:
                    raise Stop(f"{told}, and then run again")
                self.run.pause(_POLL_SECONDS * 2)
            self.run.end_wait()
        rounds.commit_notes(self.repo)

    def _if_dropped(self, worker: Repo, id: str, work: Snapshot, tip: str) -> Setback | None:
        if not Snapshot.of(worker, tip).plan[id].dropped:
            return None
        worker_tree.go_to(worker, work.oid)
        return Setback("the feature is dropped", worker_tree.save(worker, "Not landed"), excused=True)

    def _ask_hooks(self, worker: Repo, id: str, work: Snapshot) -> None:
        """Where they protect the branch, the worker stays, and the next run lands its work."""
        worker_tree.go_to(worker, work.oid)
        try:
            merging.require_open(worker, self.repo, work, self.trunk.branch)
        except Protected:
            self.run.tell(
                events.WorkPutAside(id, "may not land here", worker_tree.save(worker, "Not landed"))
            )
            raise

    def _fail(self, worker: Repo, id: str, work: Snapshot, tip: str, failure: Setback) -> None:
        """A failed attempt on top of `tip`. The session's notes and its cost are kept."""
        worker_tree.go_to(worker, tip)
        added = entries.parse(log_text.surplus(work.log, Snapshot.head(worker).log))
        working_log.append(worker, [entry for entry in added if entry.kind in (*entries.NOTES, "session")])
        if failure.excused:
            came, text = rounds.OVERTAKEN, f"Work put aside after a change of the plan: {failure.problem}"
            working_log.append(worker, [entries.new("rescue", id, text, {"saved": failure.saved})])
            rounds.commit_notes(worker)
        else:
            came = rounds.record_failure(self.run, worker, id, failure)
        rounds.amend_outcome(self.run, id, came)
        self.run.tell(events.WorkPutAside(id, came.result, failure.saved))
