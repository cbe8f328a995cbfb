"""Where the project stands. The list is read from HEAD: a flip counts only once it is committed."""

from __future__ import annotations

import copy
from functools import cached_property

from harness import install
from harness.errors import ENVIRONMENT, HarnessError
from harness.gate import repair
from harness.git import worktree
from harness.git.repo import Repo
from harness.history import checkpoints, past_commit
from harness.history.past_commit import SinceCheckpoint
from harness.model import entries, log_text, paths, record
from harness.model.entries import Entry
from harness.model.gaps import Gap, on_record
from harness.model.memory import Memory
from harness.model.plan import Feature, Plan, reworded
from harness.model.settings import UNMET, Config, Criterion, Epic, Goals
from harness.model.text import count, one_line, shell_word, some
from harness.results import EpicInfo, FeatureInfo, Problem
from harness.rules import ownership, proof
from harness.rules.progress import Progress
from harness.store import cache, exam, snapshot, working_log
from harness.store.snapshot import Snapshot
from harness.suites import placement


def require_project(repo: Repo) -> Repo:
    """A work tree under the harness. What a killed command or another tool has broken is mended first."""
    require_work_tree(repo)
    repair.finish_killed(repo)
    if not Snapshot.head(repo).ever_initialised():
        message = f"this branch is not under the harness: it has no {paths.CONFIG}"
        raise HarnessError("not-initialised", message, "run `harness init`", ENVIRONMENT)
    install.restore(repo)
    return repo


def require_work_tree(repo: Repo) -> None:
    if repo.bare:
        raise HarnessError(
            "no-work-tree", f"{repo.root} has no work tree", "run this in a clone", ENVIRONMENT
        )


def require_idle(repo: Repo) -> None:
    if operation := worktree.operation(repo):
        fix = f"finish it with `git {operation} --continue`, or give it up with `git {operation} --abort`"
        raise HarnessError("in-progress", f"a `git {operation}` is in progress", fix)


class ProjectState:
    """What commands ask about a project. Each answer is worked out once, when it is first needed.

    With `at`, it is the state of that commit, which knows nothing of the notes that wait to be committed.
    """

    def __init__(self, repo: Repo, survey: worktree.Survey | None = None, at: str | None = None) -> None:
        self.repo = repo
        self.head = Snapshot.of(repo, at or repo.head())
        self._survey = survey
        self._at = at

    @cached_property
    def plan(self) -> Plan:
        return self.head.last_valid_plan() or Plan({})

    @cached_property
    def config(self) -> Config:
        return self.head.usable_config()

    @cached_property
    def goals(self) -> Goals:
        return self.head.usable_goals()

    @cached_property
    def uncommitted_notes(self) -> list[Entry]:
        return [] if self._at else working_log.uncommitted(self.repo, self.head.log)

    @cached_property
    def entries(self) -> list[Entry]:
        return entries.parse(self.head.log) + self.uncommitted_notes

    @cached_property
    def free_text(self) -> str:
        """What people and earlier tools wrote in the log."""
        return log_text.free_text(log_text.union(self.head.log, working_log.read(self.repo) or b""))

    @cached_property
    def memory(self) -> Memory:
        return snapshot.memory_of(self.repo, self.head.log, self.uncommitted_notes)

    @cached_property
    def progress(self) -> Progress:
        progress = Progress(self.plan, self.goals, self.memory, cache.started_feature(self.repo))
        if self.config.pull_requests and not self._at:
            wanted = {feature.id for feature in progress.open} - {progress.started}
            progress.elsewhere = self._passing_elsewhere(wanted)
        return progress

    def _passing_elsewhere(self, wanted: set[str]) -> dict[str, str]:
        """Those of the features that pass on a branch which is not merged here, each with that branch."""
        found: dict[str, str] = {}
        for name, tip in self.head.unmerged().items() if wanted else ():
            if not isinstance(theirs := tip.plan_or_error(), Plan):
                continue
            ids = wanted.intersection(theirs.passing()).difference(found)
            # A squashed branch stays unmerged for Git. Its flips are in this log, and may be reopened since.
            news = entries.parse(log_text.surplus(tip.log, self.head.log)) if ids else []
            for id in ids.intersection(id for entry in news for id in entry.names("passes")):
                if not reworded(theirs.items[id], self.plan.items[id]):
                    found[id] = name
        return found

    @property
    def started(self) -> str | None:
        return self.progress.started

    @cached_property
    def next(self) -> Feature | None:
        return self.progress.next()

    @cached_property
    def since(self) -> SinceCheckpoint:
        return past_commit.since_checkpoint(self.head)

    @property
    def green(self) -> bool:
        return self.since.checkpoint == self.head.oid

    @cached_property
    def waiting(self) -> list[str]:
        """The `done` suites that HEAD's files have not passed."""
        return checkpoints.waiting(self.head, self.since.checkpoint, self.config)

    @cached_property
    def dirty(self) -> list[str]:
        return self.config.dirty((self._survey or worktree.Survey(self.repo)).changes().beyond_head)

    def evidence(self, id: str) -> frozenset[str]:
        return self.head.record.get(id, record.NOTHING)

    @cached_property
    def proven(self) -> set[str]:
        proven = {id for id in self.plan.passing() if record.standing(self.evidence(id)) == record.PROVEN}
        return proven.difference(self.since.unchecked_ids())

    def require_open(self, name: str) -> Feature:
        feature = self.plan.require(name)
        if not self.progress.is_open(feature.id):
            word = shell_word(feature.id)
            fix = f"if it is broken, `harness reopen {word} --reason R`"
            if feature.dropped:
                fix = f"to bring it back, {ownership.advise('plan edit', f'{word} --restore --reason R')}"
            problem = f"{one_line(feature.id, 80)} is {self.progress.state(feature)}"
            raise HarnessError("not-open", problem, f"{fix}; `harness list --state ready` shows others")
        return feature

    def standing(self, feature: Feature) -> str | None:
        if not self.plan.is_passing(feature.id):
            return None
        return record.PROVEN if feature.id in self.proven else record.CLAIMED

    def why_claimed(self, id: str) -> str | None:
        if not self.plan.is_passing(id) or id in self.proven:
            return None
        if id in self.since.unchecked_ids():
            return "it was marked done outside the gate"
        return proof.why_claimed(self.evidence(id), self.config)

    def challenge(self, id: str) -> str | None:
        stands = self.plan.is_passing(id) and id not in self.since.unchecked_ids()
        return record.challenge(self.evidence(id)) if stands else None

    def gaps(self, id: str) -> list[Gap]:
        """The functions that a passing feature added, and that no test ran."""
        return on_record(self.evidence(id)) if self.plan.is_passing(id) else []

    @cached_property
    def counts(self) -> dict[str, int]:
        passing = len(self.plan.passing())
        total = passing + len(self.progress.open)
        return {
            "total": total,
            "passing": passing,
            "proven": len(self.proven),
            "claimed": passing - len(self.proven),
            "blocked": len(self.progress.blocks),
            "dropped": len(self.plan.items) - total,
            "challenged": len(self.proven),
        }

    @cached_property
    def criteria(self) -> list[Criterion]:
        product = exam.product(self.head) if self.memory.exams else ""
        return exam.criteria(self.head.usable_goals(), exam.checks(self.head), self.memory.exams, product)

    @property
    def complete(self) -> bool:
        is_built = 0 < self.counts["passing"] == self.counts["total"]
        is_tested = self.green and not self.waiting and not self.failing
        return is_built and is_tested and all(one.state != UNMET for one in self.criteria)

    @cached_property
    def failing(self) -> dict[str, str]:
        """The commands that this clone last saw fail on HEAD's files, whatever the commit says."""
        return checkpoints.seen_of(self.head).failing

    @cached_property
    def why_in_place(self) -> str:
        return placement.why_in_place(self.repo, self.config, self.head.tree)

    def describe(self, feature: Feature) -> FeatureInfo:
        return FeatureInfo(
            id=feature.id,
            description=feature.description,
            steps=feature.listed("steps"),
            tests=feature.listed("tests"),
            outputs=feature.listed("outputs"),
            phase=feature.phase,
            depends_on=self.plan.dependencies(feature),
            state=self.progress.state(feature),
            proof=self.standing(feature),
            challenge=self.challenge(feature.id),
            # Parsed lists are shared, and a program may change what it is given.
            data=copy.deepcopy(feature.data),
            waits_for=self.progress.waits(feature) if self.progress.is_open(feature.id) else [],
            phase_details=self.goals.phases.get(feature.phase or ""),
            epic_details=self.goals.epics.of(feature),
            skipped_approvals=self.progress.skipped_approvals(feature),
            why_claimed=self.why_claimed(feature.id),
            gaps=self.gaps(feature.id),
        )

    @cached_property
    def epics(self) -> list[EpicInfo]:
        members: dict[Epic, list[Feature]] = {epic: [] for epic in self.goals.epics.values()}
        for feature in self.plan.features() if members else ():
            if (epic := self.goals.epics.of(feature)) and not feature.dropped:
                members[epic].append(feature)
        return [
            EpicInfo(
                **vars(epic),
                state=self.progress.joint_state(own),
                passing=sum(feature.passes for feature in own),
                total=len(own),
            )
            for epic, own in members.items()
        ]

    @cached_property
    def warnings(self) -> list[Problem]:
        found = {v.code: f"{v.message}. Fix: {v.fix}" for v in self.since.violations()}
        if command := worktree.operation(self.repo):
            found["in-progress"] = f"a `git {command}` is in progress: finish it, or `git {command} --abort`"
        found.update(install.problems(self.repo))
        if self.since.ungated and not self.since.findings:
            passed = [id for id in self.since.unchecked_ids() if self.plan.is_passing(id)]
            marked = f", marking {some(passed)} done" if passed else ""
            found["ungated"] = f"{count(len(self.since.ungated), 'commit')} skipped the gate{marked}"
        found.update(self._warning_on_tests())
        if edited := [path for path in self.dirty if path in paths.OWNERS]:
            fix = ownership.advise("plan commit", "--reason R")
            found["protected-file"] = f"{some(edited)} is edited: {fix}"
        return [Problem(code, message) for code, message in found.items()]

    def _warning_on_tests(self) -> dict[str, str]:
        if self.green and self.failing:
            command, problem = next(iter(self.failing.items()))
            told = f"HEAD was green, but `{one_line(command, 80)}` {problem} when it last ran"
            return {"tests-failed": f"{told}: `harness verify` tests it again"}
        if self.green:
            return {}
        if self.config.suites and not self.since.checkpoint:
            told = "no commit is green yet: add a passing test, or see with `harness verify` what fails"
            return {"not-green": told}
        if self.config.suites:
            return {"not-green": "HEAD is not green: `harness verify` tests it, `harness revert` goes back"}
        told = "there is no test command yet. The first commit that brings a known runner sets it"
        return {"no-tests": f"{told}; else the owner sets `test` in {paths.CONFIG}"}
