"""Judge what a session left, by the audit's rules and the tests. Keep what is good, and save the rest."""

from __future__ import annotations

import itertools
import os
import re
from collections.abc import Callable
from contextlib import suppress

from harness import files
from harness.commands import rescue, switching, verify
from harness.commands.project_state import ProjectState
from harness.commands.revert import revert
from harness.errors import REFUSED, HarnessError
from harness.gate import locks, repair
from harness.gate.testing import Extent
from harness.git import graph, porcelain, trees, worktree, writing
from harness.git.repo import Repo
from harness.history import checkpoints, past_commit
from harness.history.past_commit import PastCommit
from harness.model import entries, events, log_text, message, paths, tokens
from harness.model.plan import Feature
from harness.model.text import one_line, some
from harness.rules import codes, ownership
from harness.rules.codes import Refusal, Violation
from harness.rules.suite import EVERY, REGULAR
from harness.run import belongings, committing, leftovers, notes
from harness.run.committing import Hooks, Protected
from harness.run.state import Setback, Stop
from harness.run.worker import Journal, Worker, branch_tips, clear_locks
from harness.store import working_log
from harness.store.snapshot import Snapshot


def account(violations: list[Violation]) -> str:
    """What failed, for the next attempt: the rules and the tests by name, never a test's output."""
    told = []
    for violation in violations[:3]:
        names = [f"failed: {one_line(test, 160)}" for test in violation.failed_tests[:3]]
        if violation.code == codes.GIT_REFUSED.code:
            names = violation.detail[-5:]
        told.append(" ".join([f"[{violation.code}] {violation.message}", *names]))
    return one_line("; ".join(told), 380)


def why_refused(error: HarnessError) -> str:
    """For a commit that the gate or a hook did not let through. Any other error is not the work's doing."""
    if error.exit_code != REFUSED and error.code != committing.TIMEOUT:
        raise error
    return account(error.violations) if isinstance(error, Refusal) else error.message


def _mend_git_files(repo: Repo, feature: str | None) -> None:
    """A scaffolder may put a repository of its own in a worker's place, and a crash may cut the index off."""
    link, index = repo.path(".git"), os.path.join(repo.git_dir, "index")
    with leftovers.shelving(repo, feature, "what Git cannot use") as shelf:
        if repo.git_dir != repo.common_dir and not os.path.isfile(link):
            if os.path.lexists(link):
                shelf.take(link, "repository/.git")
            files.write(link, os.fsencode(f"gitdir: {repo.git_dir}\n"))
        clear_locks(repo)
        if os.path.isfile(index) and porcelain.attempt(repo.root, "ls-files", "--unmerged")[0]:
            shelf.take(index, "index")
            repo.run("read-tree", repo.head() or "--empty")


def tidy(worker: Worker, journal: Journal) -> str:
    """Bring a worker in any state to one that can be judged. Gives the session's offence, if any."""
    repo = worker.repo
    _mend_git_files(repo, journal.feature)
    repair.finish_killed(repo)
    changes = worktree.Survey(repo).changes()
    leftovers.open_paths(repo, changes.beyond_head)
    # The run began with no hidden edit but the owner's, which `dirty_ok` names.
    hidden = Snapshot.of(repo, journal.start).usable_config().dirty(changes.hidden)
    for flag in ("--no-assume-unchanged", "--no-skip-worktree") if hidden else ():
        repo.run("update-index", flag, "-z", "--stdin", data=worktree.join(hidden))
    worktree.stage_files(repo, changes.conflicts)
    offence = ""
    if operation := worktree.operation(repo):
        operation = "am" if os.path.exists(f"{repo.git_dir}/rebase-apply/applying") else operation
        repo.start(operation, "--quit").finish()
        offence = f"it left a `git {operation}` unfinished"
    if head := repo.head():
        journal.start = belongings.after_pull(repo, journal.start)
        if graph.is_ancestor(repo.objects, journal.start, head):
            _return_to_branch(repo, journal.branch, head)
            return offence
        worker.save("What a session made of the history")
    _return_to_branch(repo, journal.branch, journal.start)
    if head:
        # The working log still tells of the commits that are gone.
        uncommit(worker, journal, Snapshot.head(repo))
    return "it rewrote commits from before its session"


def _return_to_branch(repo: Repo, branch: str | None, head: str) -> None:
    committing.point_head(repo, branch, head)
    if (left := repo.head()) != head:
        if left and not graph.is_ancestor(repo.objects, left, head):
            rescue.keep_commits(repo, [left], "Commits that a session left behind on the branch")
        writing.move_head(repo, head, left, "return to the session's branch")


def _take_side_branch(repo: Repo, journal: Journal) -> None:
    """An agent may do its work on a branch of its own, and then come back without it."""
    visited = repo.text("rev-list", "--walk-reflogs", "HEAD").split()
    tips = branch_tips(repo, "--no-merged=HEAD")
    found = {name: oid for name, oid in tips.items() if oid in visited and oid != journal.branches.get(name)}
    for name, oid in found.items():
        if len(found) == 1 and repo.head() == journal.start and not ProjectState(repo).dirty:
            with suppress(HarnessError):
                switching.advance(repo, oid, f"take the session's work from {name}")
        if repo.head() != oid:
            repo.listener(events.LeftoverSaved(journal.feature, f"left commits on the branch {name}", None))


def _clear_side_branches(repo: Repo, journal: Journal) -> None:
    """A secret must not stay on a branch that the session has made either. Git's reflog keeps the commits."""
    visited, start = repo.text("rev-list", "--walk-reflogs", "HEAD").split(), Snapshot.of(repo, journal.start)
    for name, oid in branch_tips(repo).items():
        is_new = oid in visited and name not in journal.branches and f"refs/heads/{name}" != journal.branch
        if is_new and any(past.private for past in past_commit.between(start, Snapshot.of(repo, oid))):
            repo.run("update-ref", "-m", "harness: private files", f"refs/heads/{name}", start.oid, oid)
            told = f"committed private files on the branch {name}, which is set back from {oid[:10]}"
            repo.listener(events.LeftoverSaved(journal.feature, told, None))


def uncommit(worker: Worker, journal: Journal, base: Snapshot) -> None:
    """Move the branch back to `base`. What the commits since then changed stays in the files, as do notes."""
    repo, head = worker.repo, Snapshot.head(worker.repo)
    work = belongings.Commits(worker, base, journal)
    logged = [entry for past in work.own for entry in past.entries if entry.kind in entries.LOOSE]
    kept = [entry for entry in logged if not ownership.is_owners(entry)] + notes.waiting(repo)
    text = log_text.free_text(log_text.surplus(working_log.read(repo) or b"", base.log))
    if head.oid != base.oid:
        if not any(map(work.exposes, work.own)):
            rescue.keep_commits(repo, [head.oid], "Commits that were taken off the branch")
        writing.move_head(repo, base.oid, head.oid, "take a session's commits off the branch")
    repo.run("read-tree", "--reset", base.oid)
    for path, (was, _) in trees.difference(repo.objects, base.tree, head.tree).items():
        if was is None and paths.is_entry_file(path):
            files.remove(repo.path(path))
    log = log_text.union(base.read(paths.LOG) or b"", log_text.terminated(tokens.masked(text).encode()))
    files.write(repo.path(paths.LOG), log_text.append(log, kept))


def _retest(repo: Repo, start: Snapshot, even_unchanged: bool) -> str:
    """Trailers and the cache are within an agent's reach, so the tests run once more."""
    with locks.gate(repo):
        view = ProjectState(repo)
        if view.head.same_but_log(start) and not even_unchanged:
            return ""
        if unsettled := view.since.violations():
            return account(unsettled)
        flipped = set(view.plan.passing()) - set((start.last_valid_plan() or view.plan).passing())
        # A tree that has passed gets one retry.
        extent = Extent(EVERY if flipped else REGULAR, cached=False, retries=int(view.green))
        tested = verify.test_head(view, start, extent)
        verify.make_checkpoint(view, tested)
    return account(tested.judgement.violations)


def _may_pass_unflipped(view: ProjectState, feature: Feature) -> bool:
    """Where the plan itself says what proves the feature, the agent's word is not needed."""
    has_checks = feature.verify or feature.test_patterns or feature.listed("outputs")
    return bool(has_checks) and view.progress.is_ready(view.plan[feature.id])


def _through_gate(repo: Repo, id: str, ungated: list[PastCommit]) -> str:
    """Commit again, as one, all that the session did from the first of the `ungated` commits on."""
    view = ProjectState(repo)
    feature = view.plan[id]
    if not ungated and not view.dirty and not _may_pass_unflipped(view, feature):
        return ""
    base = ungated[0].commit.parents[0] if ungated else view.head.oid
    told = [past.message for past in ungated]
    keys = (message.PROOF, message.TEST_CHANGE)
    trailers = [(key, value) for one in told for key in keys for value in one.values(key)]
    stories = [one.story for one in reversed(told) if one.story]
    paragraphs = stories or [f"Work on {one_line(feature.description, 64)}"]
    writing.move_head(repo, base, view.head.oid, "take ungated commits through the gate")
    try:
        if _may_pass_unflipped(ProjectState(repo), feature):
            with suppress(Refusal):
                committing.commit_all(repo, id, paragraphs, trailers, flips=True)
                return ""
        if ProjectState(repo).dirty or ungated:
            committing.commit_all(repo, feature.id, paragraphs, trailers)
    except HarnessError as error:
        if repo.head() == base:
            writing.move_head(repo, view.head.oid, base, "put refused commits back")
        return "" if error.code == "nothing-staged" else why_refused(error)
    return ""


def _has_markers(text: bytes | None) -> bool:
    return all(re.search(rb"(?m)^%s{7} " % sign, text or b"") for sign in (b"<", b">"))


class _Judgement:
    """Of a tidy worker."""

    def __init__(self, worker: Worker, journal: Journal) -> None:
        self.worker, self.repo, self.feature = worker, worker.repo, journal.feature or ""
        self.start = Snapshot.of(self.repo, journal.start)
        self._journal, self._ignored = journal, belongings.owners_ignored(worker.checkout)
        self.work = belongings.Commits(worker, self.start, journal)
        # Git remembers the files whose conflicts were marked as resolved.
        rows = worktree.split(self.repo.run("ls-files", "-z", "--resolve-undo"))
        merged = {row.partition("\t")[2] for row in rows}
        self._conflicted = sorted(path for path in merged if not _has_markers(self.start.read(path)))

    def _in_files(self, read: Callable[[str], bytes | None], exposed: list[str]) -> str:
        if exposed:
            return f"it brought files into Git that must stay out: {some(exposed)}"
        marked = [path for path in self._conflicted if _has_markers(read(path))]
        return f"it left conflict markers in {some(marked)}" if marked else ""

    def _offence(self, past: PastCommit) -> str:
        if past not in self.work.own:
            return ""
        if lasting := [violation for violation in past.violations if violation.lasting]:
            return account(lasting)
        if past.undoes_plan:
            return "it undid a change of the plan, which only the owner may"
        if forbidden := [entry for entry in past.entries if self.work.owners.is_usurped(entry)]:
            return f"it did what only the owner may: {one_line(forbidden[0].subject, 100)}"
        return self._in_files(past.snapshot.read, self.work.exposes(past))

    def offence(self) -> str:
        def read(path: str) -> bytes | None:
            return files.read(place) if os.path.isfile(place := self.repo.path(path)) else None

        in_commits = next(filter(None, map(self._offence, self.work.all)), "")
        return in_commits or self._in_files(read, self.work.seized(ProjectState(self.repo).dirty))

    def last_good(self) -> Snapshot:
        """The newest checkpoint that the session reached before it broke any rule."""
        good = self.start
        for past in itertools.takewhile(lambda past: not self._offence(past), self.work.all):
            if past.commit.oid in self.work.line and checkpoints.is_green(past.snapshot):
                good = past.snapshot
        return good

    def admit(self, trouble: str, cut_short: bool) -> tuple[str, Snapshot]:
        """Commit the work that has not been through the gate. Else say why not, and what may stay."""
        view, work = ProjectState(self.repo), self.work
        skipped = [past for past in work.own if past.ungated]
        unchecked = [past for past in skipped if past.commit.oid in view.since.ungated]
        if problem := (view.dirty or unchecked) and (trouble or _why_unwanted(view, self.feature)):
            if view.dirty and not cut_short:
                committing.require_open(self.repo)
            return problem, self.last_good()
        # What a later checkpoint or someone else's commit stands on cannot be committed again.
        again = [past for past in unchecked if past in work.rewritable]
        if buried := [past for past in skipped if past not in again]:
            if objection := Hooks(self.worker).objection_since(buried[0].commit.parents[0]):
                return f"it skipped the project's hook, which refuses the work: {objection}", self.start
        return "" if trouble else _through_gate(self.repo, self.feature, again), self.last_good()

    def put_aside(self, target: Snapshot, problem: str) -> str:
        """Return to `target`, or as near to it as the branch's remote allows. Gives where the work is."""
        repo, work = self.repo, belongings.Commits(self.worker, self.start, self._journal)
        target = work.shared_after(target)
        # A revert would take back the work of others too, and would leave a secret in the history.
        if not work.can_revert_to(target):
            uncommit(self.worker, self._journal, target)
        if past_commit.since_checkpoint(target).findings:
            return next(iter(switching.reset(repo, target.oid, problem)), "")
        saved = revert(
            repo,
            target.oid,
            problem,
            feature=self.feature,
            takes_back=work.owners.is_usurped,
            owners=[name.rstrip("/") for name in self._ignored],
            makes_room=True,
        ).rescue
        if saved and (shelved := (record := rescue.Rescue(repo, saved)).shelved()):
            told = f"left files that must stay out of Git: {some(shelved)}"
            repo.listener(events.LeftoverSaved(self.feature, told, record.shelf.folder))
        leftovers.clear(repo, self.feature)
        return saved or ""

    def exposure(self) -> str:
        """A rule with a `!` outranks the lines with which the run keeps the owner's files ignored."""
        exposed = rescue.exposed(self.start, Snapshot.head(self.repo), self._ignored)
        return f"its .gitignore would bring the owner's files into Git: {some(exposed)}" if exposed else ""


def _why_unwanted(view: ProjectState, feature: str) -> str:
    if feature in view.plan.items and view.plan[feature].dropped:
        return "the feature is dropped"
    return "the feature is blocked" if feature in view.progress.blocks else ""


def _hold_follow_ups(repo: Repo, feature: str, start: Snapshot) -> None:
    """Features that beget features would keep a run going for ever."""
    view, before = ProjectState(repo), start.last_valid_plan()
    added = view.memory.added
    new = [id for id in added if before and id not in before.items and id not in view.memory.held]
    if feature in added and (held := list(filter(view.progress.is_open, new))):
        text = f"Hold {one_line(some(held, 3), 60)} for the owner's review"
        notes.record(repo, text, {"holds": held})


def _keep_or_put_aside(judged: _Judgement, offence: str, trouble: str, cut_short: bool) -> Setback:
    setback, good = Setback(offence or judged.offence()), judged.last_good()
    try:
        if not setback.problem:
            setback.problem, good = judged.admit(trouble, cut_short)
    except HarnessError as error:
        setback.problem = why_refused(error)
    except Protected as stop:
        setback = Setback("the project's hook protects the branch", stop=stop)
        good = Snapshot.head(judged.repo)
    if setback.problem:
        setback.saved = judged.put_aside(good, setback.problem)
    elif leftovers.clear(judged.repo, judged.feature):
        setback.problem = "it left uncommitted work in a submodule"
    judged.work.owners.restore()
    return setback


def _test_what_is_kept(judged: _Judgement, setback: Setback) -> None:
    """Where it fails, all of the session's work goes."""
    repo, start, local = judged.repo, judged.start, belongings.LocalFiles(judged.repo)
    changed = local.changed()
    if failure := judged.exposure() or _retest(repo, start, even_unchanged=bool(changed)):
        local.put_back(judged.feature, changed)
        setback.problem, setback.saved = failure, judged.put_aside(start, failure) or setback.saved
        judged.work.owners.restore()
        if judged.work.shared_after(start) is not start and (failure := _retest(repo, start, False)):
            setback.stop = Stop(f"commits that the remote has must stay, but are not green: {failure}")


def settle(worker: Worker, journal: Journal, trouble: str, cut_short: bool = False) -> Setback:
    """After `trouble`, such as a crash, only what went through the gate is kept."""
    repo, offence = worker.repo, tidy(worker, journal)
    moved = leftovers.move_nested(repo, journal.feature)
    _take_side_branch(repo, journal)
    _clear_side_branches(repo, journal)
    judged = _Judgement(worker, journal)
    setback = _keep_or_put_aside(judged, offence, trouble, cut_short)
    if not setback.stop:
        _test_what_is_kept(judged, setback)
    # What waited for the session's first commit must outlive its `git reset --hard` or `git stash`.
    notes.put(repo, journal.waiting)
    _hold_follow_ups(repo, judged.feature, judged.start)
    has_failed = bool(setback.problem or trouble) and not cut_short
    setback.moved, setback.excused = moved, has_failed and judged.work.owners.shared_the_checkout
    return setback
