"""The public API: one method for each command.

Each method loads its own workflow, so that `harness status` does not pay for `run` or `report`.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

from harness import arguments, errors, install, results
from harness.arguments import Path
from harness.commands import live, queries
from harness.commands.briefing import BUDGET
from harness.commands.project_state import ProjectState, require_project
from harness.git.repo import Repo
from harness.git.worktree import Survey
from harness.model import entries, paths
from harness.model.events import Event
from harness.rules import ownership

_Result = TypeVar("_Result")


class Project:
    """A Git repository under the harness.

    A method prints nothing, and leaves no process or file open. A failure is a `HarnessError`.
    `on_event` is told of long work, such as a run of the tests, while it goes on.
    """

    def __init__(self, path: Path = ".", on_event: Callable[[Event], None] | None = None) -> None:
        """Nothing is checked yet, so `path` may be a folder that `init` is to make a repository of."""
        self.path = os.path.abspath(path)
        self._listener = on_event or (lambda event: None)

    @classmethod
    def open(cls, path: Path = ".", on_event: Callable[[Event], None] | None = None) -> Project:
        """The repository that holds `path`."""
        with cls(path)._repository() as repo:
            return cls(repo.root, on_event)

    def __enter__(self) -> Project:
        return self

    def __exit__(self, *_: object) -> None:
        """Each method has closed what it opened."""

    @contextmanager
    def _repository(self) -> Iterator[Repo]:
        with _explained(), Repo.open(self.path) as repo:
            repo.listener = self._listener
            yield repo

    @contextmanager
    def _work_tree(self) -> Iterator[Repo]:
        with self._repository() as repo:
            yield require_project(repo)

    def _change(
        self, workflow: Callable[[Repo], _Result], command: str = "", as_owner: bool = False
    ) -> _Result:
        """Change the plan or its states, even while a run is at work. `command` is set if it is the owner's.

        It starts again where it has collided with a commit by the run's agent.
        """

        def attempt() -> _Result:
            with self._work_tree() as repo, live.beside_run(repo, command):
                return workflow(repo)

        if command:
            ownership.require(command, as_owner)
        for _ in range(live.TRIES - 1):
            with suppress(live.Collision):
                return attempt()
        return attempt()

    # Set up

    def init(
        self,
        features: Sequence[str] = (),
        *,
        source: Path | None = None,
        test: str | None = None,
        keep_status: bool = False,
        hooks: str | None = None,
        agents: Sequence[str] = (),
        set_up: bool = False,
        ignore_failing: bool = False,
    ) -> results.Initialised:
        """Create the plan, the log and `init.sh`, install the hooks, and commit them.

        `set_up` runs `init.sh` before the tests. Until the first checkpoint, `ignore_failing` changes
        the config to leave out what still fails.
        """
        from harness.clients import integrate
        from harness.commands.setup.init import InitRequest, init

        arguments.choice("hooks", hooks, install.MODES)
        with _explained():
            path, wanted = arguments.optional_path(source), arguments.many(features)
            edits = integrate.edits(arguments.many(agents), self.path)
            request = InitRequest(path, wanted, test, keep_status, hooks, edits, set_up, ignore_failing)
            os.makedirs(self.path, exist_ok=True)
            return init(self.path, request, self._listener)

    def install(self, hooks: str | None = None) -> results.Installed:
        """Install or repair the Git hooks."""
        from harness.commands import installing

        with self._repository() as repo:
            return installing.install(repo, arguments.choice("hooks", hooks, install.MODES))

    def uninstall(self, *, purge: bool = False, as_owner: bool = False) -> results.Uninstalled:
        """Remove the Git hooks and the clients' hooks. The plan and the log stay, unless you `purge`."""
        from harness.clients import integrate
        from harness.commands.installing import Purge

        ownership.require("uninstall", as_owner)
        with self._repository() as repo:
            ownership.require("uninstall", _is_owner(repo, as_owner))
            purging = Purge(repo) if purge else None
            remarks = install.uninstall(repo) + integrate.remove_all(repo.root)
            return results.Uninstalled(remarks + (purging.run() if purging else []))

    def doctor(self) -> results.Diagnosis:
        """Check that the hooks really fire, and that the plan is valid."""
        from harness.commands.installing import doctor

        with self._repository() as repo:
            return doctor(repo)

    def integrate(self, *clients: str, mcp: bool = False) -> results.Integrated:
        """Set up agent clients, or without a plan only their check. `mcp` also registers `harness mcp`."""
        from harness.clients import integrate

        with self._repository() as repo:
            return integrate.set_up(repo, list(dict.fromkeys(clients)), mcp)

    def ci(
        self,
        host: str = "github",
        *,
        source: str | None = None,
        output: Path | None = None,
        check: bool = False,
    ) -> results.CiJob:
        """Write a CI job for "github" or "gitlab". It installs harness from the Git URL `source`.

        With `check`, the job runs `harness check`, and the repository needs no plan.
        """
        from harness.commands import ci_job

        arguments.choice("host", host, list(ci_job.FOLDERS))
        with self._repository() as repo:
            return ci_job.write(repo, host, source, arguments.optional_path(output), check)

    @staticmethod
    def demo(folder: Path | None = None, on_event: Callable[[Event], None] | None = None) -> results.Demo:
        """Take a small real project, in a new folder, through the real commands."""
        from harness.commands.demo import demo

        with _explained():
            return demo(arguments.optional_path(folder), on_event or (lambda event: None))

    # Look

    def status(self, *, check: bool = False, budget: int = BUDGET) -> results.Status:
        """Where the project stands. `check` first runs `init.sh` and the tests."""
        with self._work_tree() as repo:
            checked = None
            if check:
                from harness.commands import verify

                checked = verify.check(repo)
            return queries.status(ProjectState(repo, Survey(repo)), budget, checked)

    def features(
        self,
        *,
        state: str | None = None,
        phase: str | None = None,
        limit: int | None = None,
        epic: str | None = None,
    ) -> results.FeatureList:
        """The features with their state and proof, as `harness list` gives them."""
        arguments.choice("state", state, queries.STATES)
        with self._work_tree() as repo:
            return queries.features(ProjectState(repo), state, phase, arguments.limit(limit), epic)

    def show(self, feature: str, *, limit: int | None = 10) -> results.FeatureDetails:
        """One feature with its evidence, and the last `limit` entries about it."""
        with self._work_tree() as repo:
            return queries.show(ProjectState(repo), feature, arguments.limit(limit))

    def log(
        self, *, feature: str | None = None, kind: str | None = None, limit: int | None = 20
    ) -> results.Log:
        """The log's entries, newest first."""
        arguments.choice("kind", kind, queries.KINDS)
        with self._work_tree() as repo:
            return queries.log(ProjectState(repo), feature, kind, arguments.limit(limit))

    def checkpoints(self, *, limit: int | None = 20) -> results.Checkpoints:
        """The green commits of this branch, newest first."""
        with self._work_tree() as repo:
            return queries.green_commits(ProjectState(repo), arguments.limit(limit))

    def search(self, text: str, *, limit: int = 8) -> results.Passages:
        """Passages of the log, the knowledge file and the plan, best first."""
        from harness.commands.notes import search

        arguments.limit(limit)
        with self._work_tree() as repo:
            return results.Passages(search(ProjectState(repo), text, limit))

    def report(
        self, output: Path | None = None, *, format: str = "html", since: str | None = None
    ) -> results.WrittenReport:
        """Write one HTML file, a folder of pages ("md"), or a pull request's description ("pr").

        The output "-" writes no file. `since` is the branch that the pull request is to be merged into.
        """
        from harness.report import write

        arguments.choice("format", format, ("html", "md", "pr"))
        with self._work_tree() as repo:
            return write(repo, format, arguments.optional_path(output), since)

    # Work

    def start(self, feature: str | None = None) -> results.Started:
        """Choose a feature, by default the next, so that commits here belong to it."""
        from harness.commands.start import start

        with self._work_tree() as repo:
            return start(ProjectState(repo), feature)

    def done(
        self,
        feature: str | None = None,
        message: str | None = None,
        *,
        proof: Sequence[str] = (),
        test_change: str | None = None,
        trailers: Sequence[str] = (),
        staged: bool = False,
        as_owner: bool = False,
    ) -> results.Done:
        """Mark a feature as passing, and commit everything, or only what is `staged`.

        The owner may waive `require_proof`.
        """
        from harness.commands.commit import done

        added = arguments.trailers(proof, test_change, trailers)
        paragraphs = [] if message is None else [message]
        with self._work_tree() as repo:
            return done(repo, feature, paragraphs, added, _is_owner(repo, as_owner), staged)

    def commit(
        self,
        message: str,
        *,
        feature: str | None = None,
        proof: Sequence[str] = (),
        test_change: str | None = None,
        trailers: Sequence[str] = (),
    ) -> results.Committed:
        """Commit what is staged through the gate, or else the notes that wait."""
        from harness.commands.commit import commit, compose

        added = arguments.trailers(proof, test_change, trailers, feature)
        with self._work_tree() as repo:
            return commit(repo, compose([message], added))

    def note(
        self,
        kind: str,
        text: str,
        *,
        feature: str | None = None,
        closes: str | None = None,
        supersedes: Sequence[str] = (),
        as_agent: bool = False,
    ) -> results.Noted:
        """Write down what later sessions should know. The next commit carries it.

        An agent's answer to a question goes to the owner's review. The kind "retire" ends the fact whose
        id starts the text.
        """
        from harness.commands.notes import note

        arguments.choice("kind", kind, (*entries.NOTES, entries.RETIRE))
        with self._work_tree() as repo:
            entry = note(repo, kind, text, feature, closes, arguments.many(supersedes), as_agent)
            return results.Noted(entry.id, entry)

    def block(self, feature: str, reason: str) -> results.Recorded:
        """Say that a feature cannot be done now, so that the plan moves on."""
        from harness.commands.plan import states

        return self._change(lambda repo: states.block(repo, feature, arguments.reason(reason)))

    def unblock(
        self,
        feature: str | Sequence[str] = (),
        reason: str = "",
        *,
        everything: bool = False,
        as_owner: bool = False,
    ) -> results.Unblocked:
        """Make one blocked feature ready again, or several, or with `everything` all of them."""
        from harness.commands.plan import states

        if bool(ids := arguments.many(feature)) == everything:
            fix = "`harness list --state blocked` shows them"
            raise errors.usage_error("give either the features' ids or --all", fix)
        return self._change(lambda repo: states.unblock(repo, ids or None, reason), "unblock", as_owner)

    def reopen(self, feature: str, reason: str) -> results.Recorded:
        """Say that a passing feature is broken, and release its tests."""
        from harness.commands.plan import states

        return self._change(lambda repo: states.reopen(repo, feature, arguments.reason(reason)))

    def run(self, *, on_event: Callable[[Event], None] | None = None, **options: Any) -> results.RunSummary:
        """Take the plan to done unattended. `options` are the fields of `harness.run.options.Options`.

        With several `jobs`, events come from several threads.
        """
        from harness.run.loop import run_plan
        from harness.run.options import Options
        from harness.run.state import Run

        chosen = Options(**options)
        with _explained():
            return run_plan(Run(chosen, self.path, on_event or self._listener))

    def steer(self, text: str, *, feature: str | None = None, as_owner: bool = False) -> results.Steered:
        """Tell a run's sessions something: all of them, or those on one feature."""
        ownership.require("steer", as_owner)
        with self._work_tree() as repo:
            return live.steer(repo, text, feature)

    def stop(self, *, now: bool = False, as_owner: bool = False) -> results.Stopping:
        """Ask the live run to end after its current sessions, or `now`. It does not wait for that."""
        ownership.require("stop", as_owner)
        with self._repository() as repo:
            return live.stop(repo, now)

    # Plan

    def plan_add(
        self, description: str, *, reason: str | None = None, as_owner: bool = False, **keys: Any
    ) -> results.PlanChanged:
        """Add a failing feature. `keys` are those of the list, such as `steps` and `depends_on`."""
        from harness.commands.plan import amend

        values = arguments.feature_keys(keys)
        return self._change(
            lambda repo: amend.add(repo, description, values, reason, _is_owner(repo, as_owner))
        )

    def plan_import(
        self, source: Path, *, reason: str | None = None, as_owner: bool = False, epic: str | None = None
    ) -> results.PlanChanged:
        """Add the features of a JSON, YAML, CSV or Markdown file, all failing, to the plan or an epic."""
        from harness.commands.plan.importing import import_plan

        path = os.fspath(source)
        return self._change(lambda repo: import_plan(repo, path, reason, epic, _is_owner(repo, as_owner)))

    def plan_edit(
        self,
        feature: str,
        changes: Mapping[str, Any],
        reason: str,
        *,
        restore: bool = False,
        wording: bool = False,
        propose: bool = False,
        as_owner: bool = False,
    ) -> results.PlanChanged:
        """Set keys of a feature, or remove those whose value is None. `restore` undoes a drop.

        With `wording`, a new description or new steps mean what the old ones did, and the proof stays.
        With `propose`, anyone may ask for the change, and the result is a `Proposed`.
        """
        from harness.commands.plan import amend

        values = arguments.feature_keys(changes) | ({"dropped": None, "passes": False} if restore else {})
        edit, command = (amend.propose, "") if propose else (amend.edit, "plan edit")
        arguments.reason(reason)
        return self._change(lambda repo: edit(repo, feature, values, reason, wording), command, as_owner)

    def plan_drop(
        self, feature: str, reason: str, *, propose: bool = False, as_owner: bool = False
    ) -> results.PlanChanged:
        """Mark a feature as dropped. It keeps its place, and leaves the total."""
        ownership.require("plan drop", as_owner or propose)
        return self.plan_edit(feature, {"dropped": True}, reason, propose=propose, as_owner=True)

    def plan_pin(
        self, feature: str, files: Sequence[Path], reason: str = "", *, as_owner: bool = False
    ) -> results.PlanChanged:
        """Commit test files that a feature must pass, and that only the owner may change."""
        from harness.commands.plan.amend import pin

        given = [files] if isinstance(files, (str, os.PathLike)) else files
        names = [os.fspath(path) for path in given]
        return self._change(lambda repo: pin(repo, feature, names, reason), "plan pin", as_owner)

    def plan_commit(self, reason: str, *, as_owner: bool = False) -> results.PlanChanged:
        """Commit hand edits of the plan's files, and accept unsettled ones."""
        from harness.commands.plan import amend

        return self._change(
            lambda repo: amend.commit(repo, arguments.reason(reason)), "plan commit", as_owner
        )

    def approve(self, phase: str, reason: str = "", *, as_owner: bool = False) -> results.Recorded:
        """Let the plan go on past a phase that needs the owner's approval."""
        from harness.commands.plan import states

        return self._change(lambda repo: states.approve(repo, phase, reason), "approve", as_owner)

    def review(self, *items: str, grouped: bool = True) -> results.Review:
        """What needs the owner, the most urgent first. Named `items` come whole, with their diffs."""
        from harness.commands.review.listing import review

        with self._work_tree() as repo:
            return review(ProjectState(repo), list(items), grouped)

    def review_accept(
        self, items: Sequence[str], reason: str = "", *, as_owner: bool = False
    ) -> results.Reviewed:
        """Accept items, each named by the start of its id or by its kind. `reason` answers a question."""
        return self._decide(items, entries.ACCEPT, reason, as_owner)

    def review_reject(self, items: Sequence[str], reason: str, *, as_owner: bool = False) -> results.Reviewed:
        """Reject items. The reason reaches the feature's next briefing."""
        return self._decide(items, entries.REJECT, reason, as_owner)

    def _decide(self, items: Sequence[str], decision: str, reason: str, as_owner: bool) -> results.Reviewed:
        from harness.commands.review.deciding import decide

        names, command = arguments.many(items), f"review --{decision}"
        return self._change(lambda repo: decide(repo, names, decision, reason), command, as_owner)

    # Check and recover

    def check(
        self, base: str | None = None, *, test: str | None = None, budget: float = 60
    ) -> results.Checked:
        """What the tests make of all that has changed since `base`. It needs no `init`, and changes nothing.

        `budget` is the most seconds to spend on the search for gaps.
        """
        from harness.commands.check import check

        if not budget >= 0:
            raise errors.usage_error(f"the budget is {budget}", "give 0 or more seconds")
        with self._repository() as repo:
            return check(repo, base, test, budget)

    def verify(self) -> results.Verified:
        """Test HEAD, and record a checkpoint where it is not green yet."""
        from harness.commands.verify import verify

        with self._work_tree() as repo:
            return verify(repo)

    def challenge(self, feature: str | None = None) -> results.Challenged:
        """See whether a feature's checks notice when its work is taken away. With no feature, all of them."""
        from harness.commands.verify import challenge

        with self._work_tree() as repo:
            return challenge(repo, feature)

    def audit(
        self,
        revisions: str | None = None,
        *,
        list_path: str = paths.LIST,
        retest: bool = False,
        hosted: bool = False,
    ) -> results.Audit:
        """Replay the rules over history. With `hosted`, a pass of the tip excuses hosts and bots."""
        from harness.commands.audit import audit, settle_hosted

        with self._repository() as repo:
            result = audit(repo, revisions, os.path.relpath(repo.path(list_path), repo.root))
            if hosted:
                settle_hosted(repo, result, revisions)
            if retest:
                from harness.commands import retest as retesting

                retesting.retest(repo, result)
            return result

    def revert(self, to: str | None = None, *, reason: str = "", dry_run: bool = False) -> results.Reverted:
        """Save all work under a rescue ref, and return to the last checkpoint, or to the commit `to`."""
        from harness.commands.revert import revert

        with self._work_tree() as repo:
            return revert(repo, to, reason, dry_run)

    def undo(self) -> results.Undone:
        """Bring back what the last revert put aside, staged as it was."""
        from harness.commands.revert import undo

        with self._work_tree() as repo:
            return undo(repo)


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except errors.HarnessError:
        raise
    except Exception as failure:
        raise errors.explain(failure) from failure


def _is_owner(repo: Repo, says_so: bool) -> bool:
    """A run's agent is never the owner, whatever it says."""
    return says_so and not live.is_runs_agent(repo)
