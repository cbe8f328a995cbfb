"""`harness init`: put a project under the harness, and get it to its first checkpoint."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field

from harness import files, install
from harness.commands import rescue, verify
from harness.commands.own_commit import OwnCommit
from harness.commands.plan import states
from harness.commands.project_state import ProjectState, require_idle, require_work_tree
from harness.commands.setup import first_green
from harness.commands.setup.adoption import IGNORE, Adoption, Edit, edit_on_disk, ignoring
from harness.commands.setup.first_plan import FirstPlan
from harness.errors import HarnessError
from harness.gate import locks, repair
from harness.gate.testing import TestedTree
from harness.git import porcelain, worktree
from harness.git.repo import Repo
from harness.history import past_commit
from harness.model import paths
from harness.model.events import Event
from harness.model.settings import DONE, Config
from harness.model.text import some
from harness.results import FirstRun, Initialised, Recorded
from harness.rules import ownership
from harness.stacks import layout, node, script
from harness.store.snapshot import Snapshot


@dataclass
class InitRequest:
    source: str | None = None
    features: list[str] = field(default_factory=list)
    test: str | None = None
    keep_status: bool = False
    hooks: str | None = None
    edits: dict[str, Edit] = field(default_factory=dict)  # further files of the user's to add to
    set_up: bool = False
    ignore_failing: bool = False

    @property
    def wants_green(self) -> bool:
        return self.set_up or self.ignore_failing


def init(folder: str, request: InitRequest, listener: Callable[[Event], None]) -> Initialised:
    if request.wants_green:
        first_green.require_outside_run()
    with ExitStack() as stack:
        if repo := Repo.find(folder):
            require_work_tree(stack.enter_context(repo))
            repair.finish_killed(repo)
            if (head := Snapshot.head(repo)).initialised:
                repo.listener = listener
                return _green_at_last(repo, request) if request.wants_green else _again(repo, request)
            require_idle(repo)
            if head.ever_initialised():
                if request.wants_green:
                    first_green.require_no_checkpoint(repo)
                past_commit.since_checkpoint(head).require_settled()
        root = repo.root if repo else os.path.abspath(folder)
        first = FirstPlan(root, request.source, request.features, request.keep_status)
        adoption = Adoption(repo, layout.of_folder(root, folder), first, request.test, request.edits)
        porcelain.run(root, "var", "GIT_COMMITTER_IDENT")
        if repo is None:
            porcelain.run(root, "init", "--quiet")
            repo = stack.enter_context(Repo.open(root))
        repo.listener = listener
        stack.enter_context(locks.gate(repo))
        adoption.require_committable(Snapshot.head(repo))
        installation = install.install(repo, request.hooks)
        adoption.remarks += installation.remarks
        if first.replaced is not None:
            ref = rescue.keep_file(repo, paths.LIST, first.replaced)
            adoption.remarks.append(f"The list as it was: `git show {ref}:{paths.LIST}`")
        commit = adoption.commit(repo, installation.edits, installation.executable)
        return _first_run(repo, commit, request, adoption.remarks)


def _again(repo: Repo, request: InitRequest) -> Initialised:
    """Install the hooks and bring init.sh up to date. Nothing is committed."""
    installation = install.install(repo, request.hooks)
    edits, remarks = list(request.edits.items()), installation.remarks
    found = layout.of_config(repo.root, Snapshot.head(repo).usable_config())
    if new := script.renewed(files.read(repo.path(paths.INIT_SCRIPT)) or b"", found):
        edits.append((paths.INIT_SCRIPT, lambda _: new))
        # What the script installs must stay out of Git.
        if patterns := found.ignore_patterns():
            edits.append((IGNORE, ignoring(patterns)))
        remarks.append(f"Wrote {paths.INIT_SCRIPT} anew, for the project's manifests as they are now.")
    for path, edit in edits:
        edit_on_disk(repo, path, edit)
    changed = worktree.Survey(repo).changes().beyond_head
    if waiting := [path for path in installation.edits | dict(edits) if path in changed]:
        remarks.append(f"To share the set-up, commit {some(waiting, 10)}.")
    if request.source or request.features or request.test:
        remarks.append("The plan and the config stay as they are. To change them, see `harness plan --help`.")
    return Initialised(False, remarks)


def _green_at_last(repo: Repo, request: InitRequest) -> Initialised:
    """For a project that an earlier `init` left red, or green with tests that skip until it is set up."""
    with states.holding(repo) as view:
        if view.green and (request.ignore_failing or view.dirty):
            remark = f"HEAD is green, so nothing was done. `./{paths.INIT_SCRIPT}` sets up a new clone."
            return Initialised(False, [remark])
        if not view.green:
            first_green.require_no_checkpoint(repo)
        view.since.require_settled()
        return _first_run(repo, None, request, _again(repo, request).remarks)


def _first_run(
    repo: Repo, adoption: OwnCommit | None, request: InitRequest, remarks: list[str]
) -> Initialised:
    before = ProjectState(repo)
    own_work, was_green = set(before.dirty), not adoption and before.green
    if request.ignore_failing and paths.CONFIG in own_work:
        fix = f"{ownership.advise('plan commit', '--reason R')}, and then this command again"
        raise HarnessError("dirty-tree", f"{paths.CONFIG} has edits that are not committed", fix)
    if request.set_up:
        remarks += first_green.set_up(repo)
    last = adoption.certify() if adoption else first_green.checkpoint(repo)
    tested, work = _with_work(repo, last)
    if request.ignore_failing and tested and not last.green:
        if commit := first_green.excuse(repo, tested, own_work, remarks):
            last, (tested, work) = commit, _with_work(repo, commit)
    # A project that has no test yet may well have a build.
    is_sound = tested and not (work or tested.judgement.violations)
    if is_sound and (commit := first_green.add_builds(repo, remarks)):
        last, tested = commit, commit.tested
    if request.wants_green and (written := first_green.written(ProjectState(repo), own_work)):
        remarks.append(f"Setting up or testing wrote {some(written)}. Commit that, or have Git ignore it.")

    plan, config = last.tree.plan, last.tree.config
    problems = tested.judgement.violations if tested else []
    unchanged = Recorded(last.head.oid, False, None, f"HEAD is {last.result}", problems)
    recorded = last.recorded().replace(problems=problems) if last.landed else unchanged
    result = Initialised(
        bool(adoption), remarks, recorded, len(plan.items), len(plan.passing()), _test(config)
    )
    if tested and config.suites:
        suite = tested.suite
        failed = [test for tests in suite.failed.values() for test in tests]
        result.first_run = FirstRun(suite.counts(), failed, suite.outcomes is not None)
        result.cause = first_green.red_cause(tested, work)
        has_tried = was_green or (request.set_up and request.ignore_failing)
        result.next_command = first_green.red_command(tested, work, has_tried)
        if not (result.cause or request.set_up) and first_green.skips_many(tested):
            result.next_command = first_green.SET_UP
    return result


def _with_work(repo: Repo, last: OwnCommit) -> tuple[TestedTree | None, list[str]]:
    """The run to report, and the files that are not committed. HEAD may be red only for want of those."""
    view = ProjectState(repo)
    if last.green or not (view.config.suites and view.dirty):
        return last.tested, []
    return last.tested if view.why_in_place else verify.test_work(view), view.dirty


def _test(config: Config) -> str:
    """One command for all the suites but the builds, as it could be typed at the root."""
    suites = [
        suite for suite in config.suites if not suite.name.endswith(tuple(node.BUILDS)) or suite.when != DONE
    ]
    return " && ".join(f"({one.command})" if one.dir and len(suites) > 1 else one.command for one in suites)
