"""`--jobs` and `--remote`: workers in worktrees of their own, whose work lands one piece at a time."""

from __future__ import annotations

import hashlib
import os
import shutil
import threading
import time
from contextlib import closing, suppress

from harness import files
from harness.agents.loop import aftermath, journal, rounds
from harness.agents.loop.state import Run, Stop
from harness.agents.loop.trunk import RemoteTrunk, Trunk
from harness.errors import HarnessError
from harness.git import graph, porcelain, worktree
from harness.git.repo import Repo
from harness.install import launcher
from harness.model import entries, events, log_text
from harness.model.text import one_line, some
from harness.rules.violation import Refusal
from harness.store import working_log
from harness.store.snapshot import Snapshot
from harness.workflows import commit, verify
from harness.workflows.overview import Overview
from harness.workflows.recovery.rescue import WorkState

_POLL_SECONDS = 0.25
_REMOTE_POLL_SECONDS = 2.0
_LANDING_TRIES = 20
_SECONDS_TO_WIND_UP = 30


def _home(repo: Repo) -> str:
    """Outside the project: test runners skip what lies under `.git`, and clients refuse to edit there."""
    cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    name = hashlib.sha256(os.fsencode(repo.git_dir)).hexdigest()[:12]
    return os.path.join(cache, "harness", "worktrees", name)


def _open(folder: str) -> Repo | None:
    return Repo.find(folder) if os.path.isfile(os.path.join(folder, ".git")) else None


def _go_to(repo: Repo, oid: str) -> None:
    porcelain.run(repo.root, "checkout", "--quiet", "--force", "--detach", oid)


def _save(repo: Repo, subject: str) -> str:
    with closing(WorkState(Snapshot.head(repo))) as state:
        return state.save(subject, {"Kind": "session"})


class Workers:
    def __init__(self, run: Run, repo: Repo) -> None:
        self.run = run
        self.repo = repo
        self._home = _home(repo)
        self._failures: list[Exception] = []
        remote = run.options.remote
        self.trunk = RemoteTrunk(repo, remote, run.options.claim_seconds) if remote else Trunk(repo)

    def resume(self) -> None:
        """Land, or save, what the workers of a killed run had."""
        for name in sorted(os.listdir(self._home)) if os.path.isdir(self._home) else []:
            folder = os.path.join(self._home, name)
            if worker := _open(folder):
                with worker:
                    self._resume(worker)
            self._dismiss(folder)

    def _resume(self, worker: Repo) -> None:
        entry = journal.read(worker)
        if entry is None or entry.feature is None:
            return
        if entry.settled:
            files.remove(os.path.join(worker.git_dir, "index.lock"))
            _go_to(worker, entry.start)
        else:
            rounds.resume(self.run, worker, private=True)
        tip = Snapshot.of(self.repo, self.trunk.tip())
        if not tip.plan.is_passing(entry.feature) and self.trunk.claim(entry.feature):
            self._land(worker, entry.feature)
            self.trunk.release(entry.feature)
        elif not graph.is_ancestor(worker.objects, worker.head() or "", tip.oid):
            self.run.tell(events.WorkPutAside(entry.feature, "did not land", _save(worker, "Not landed")))
        rounds.close(worker)

    def _dismiss(self, folder: str) -> None:
        """Only a worktree with no open session goes, and by then all its work has landed or is saved."""
        if (worker := _open(folder)) and journal.read(worker):
            return
        porcelain.attempt(self.repo.root, "worktree", "remove", "--force", "--force", folder)
        shutil.rmtree(folder, ignore_errors=True)
        with suppress(OSError):
            os.rmdir(self._home)

    def work(self) -> None:
        """Until nothing is ready and nobody works, or the run stops."""
        rounds.commit_notes(self.repo)
        self.trunk.tip()
        if Overview(self.repo).next is None:
            return
        rounds.baseline(self.run, self.repo)
        folders = [os.path.join(self._home, str(number)) for number in range(1, self.run.options.jobs + 1)]
        threads = [threading.Thread(target=self._worker, args=(folder,), daemon=True) for folder in folders]
        for thread in threads:
            thread.start()
        try:
            while any(thread.is_alive() for thread in threads):
                time.sleep(_POLL_SECONDS / 5)
                with self.trunk.lock:
                    self.trunk.renew()
        except BaseException:
            self.run.stop("the run was interrupted")
            self.run.halt.set()
            deadline = time.monotonic() + _SECONDS_TO_WIND_UP
            for thread in threads:
                thread.join(max(0, deadline - time.monotonic()))
            raise
        for folder in folders:
            self._dismiss(folder)
        if self._failures:
            raise self._failures[0]
        self.trunk.tip()
        if self.run.reason:
            raise Stop(self.run.reason)
        if Overview(self.repo).next is not None:
            self.work()

    def _claim(self) -> tuple[str, str] | None:
        """A ready feature, and the commit to start from. Others' work may ready more, so it waits."""
        while True:
            self.run.require_time()
            with self.trunk.lock:
                self.trunk.tip()
                ready = [feature.id for feature in Overview(self.repo).progress.ready()]
                if not ready and not self.trunk.held:
                    return None
                if id := next((id for id in ready if self.trunk.claim(id)), None):
                    # Another clone may have finished it between our fetch and our claim.
                    tip, view = self.trunk.tip(), Overview(self.repo)
                    if view.progress.is_ready(view.plan[id]):
                        return id, tip
                    self.trunk.release(id)
                    continue
            self.run.halt.wait(_REMOTE_POLL_SECONDS if self.run.options.remote else _POLL_SECONDS)

    def _worker(self, folder: str) -> None:
        worker = None
        try:
            while claimed := self._claim():
                id, tip = claimed
                try:
                    self.run.reserve_session()
                    if worker is None:
                        adding = ("worktree", "add", "--quiet", "--force", "--detach", folder, tip)
                        with self.trunk.lock:
                            porcelain.run(self.repo.root, *adding)
                        worker = Repo.open(folder)
                    _go_to(worker, tip)
                    rounds.play(self.run, worker, id)
                    if self.run.halt.is_set():
                        return
                    self._land(worker, id)
                    rounds.close(worker)
                finally:
                    with self.trunk.lock:
                        self.trunk.release(id)
        except Stop as stop:
            self.run.stop(str(stop))
        except Exception as failure:
            self._failures.append(failure)
            self.run.stop("a worker failed")
        finally:
            if worker:
                worker.close()

    def _land(self, worker: Repo, id: str) -> None:
        with self.trunk.lock:
            work = Snapshot.head(worker)
            # While HEAD is away from the work, only the journal leads a resumed run back to it.
            journal.begin(worker, id, settled=True)
            failure: aftermath.Setback | None = None
            for _ in range(_LANDING_TRIES):
                tip = self.trunk.tip()
                if graph.is_ancestor(worker.objects, work.oid, tip):
                    return
                if id not in self.trunk.held:
                    break
                if failure is None:
                    failure = self._merge(worker, id, work, tip)
                if failure is not None:
                    self._fail(worker, id, work, tip, failure)
                if self.trunk.publish(worker.head() or "", id):
                    return
            _go_to(worker, work.oid)
            self.run.tell(events.WorkPutAside(id, "was taken over", _save(worker, "Not landed")))

    def _merge(self, worker: Repo, id: str, work: Snapshot, tip: str) -> aftermath.Setback | None:
        """Leave HEAD at the work on top of `tip`, tested. Else save the work, and say why."""
        if graph.is_ancestor(worker.objects, tip, work.oid):
            _go_to(worker, work.oid)
            return None
        _go_to(worker, tip)
        # A fresh clone has no merge driver yet.
        driver = f"merge.harness.driver={launcher.driver(launcher.python(), launcher.ENTRY)}"
        options = ("--no-ff", "--no-commit")
        code, output, errors = porcelain.attempt(worker.root, "-c", driver, "merge", *options, work.oid)
        problem = ""
        try:
            if code:
                conflicts = worktree.Survey(worker).changes().conflicts
                problem = (
                    "it conflicts with work that landed meanwhile:"
                    f" {some(conflicts) or one_line(errors or output, 200)}"
                )
            else:
                # The work that landed meanwhile may need something installed.
                if failed := verify.set_up(Overview(worker)):
                    raise Refusal(failed)
                commit.commit(worker, f"Merge the work on {one_line(id, 60)}")
        except Refusal as refusal:
            problem = (
                f"merged with work that landed meanwhile, it fails: {aftermath.account(refusal.violations)}"
            )
        except HarnessError:
            _go_to(worker, work.oid)
            raise
        if not problem:
            return None
        _go_to(worker, work.oid)
        return aftermath.Setback(problem, _save(worker, problem))

    def _fail(self, worker: Repo, id: str, work: Snapshot, tip: str, failure: aftermath.Setback) -> None:
        """A failed attempt on top of `tip`. The session's notes are kept."""
        _go_to(worker, tip)
        added = entries.parse(log_text.surplus(work.log, Snapshot.head(worker).log))
        working_log.append(worker, [entry for entry in added if entry.kind in entries.NOTES])
        came = rounds.record_failure(self.run, worker, id, failure)
        for session in [session for session in self.run.sessions if session.feature == id][-1:]:
            session.outcome, session.result = came.outcome, came.result
        self.run.tell(events.WorkPutAside(id, came.result, failure.saved))
