"""The exam: a session that built nothing checks the success criteria, and what fails becomes a feature."""

from __future__ import annotations

import hashlib
import json
import os
from collections import defaultdict

from harness import files, resources
from harness.clients import verdicts
from harness.clients.verdicts import Void
from harness.commands import exam as checking
from harness.commands.own_commit import OwnCommit
from harness.commands.plan import amend, states
from harness.commands.project_state import ProjectState
from harness.errors import HarnessError, usage_error
from harness.gate import locks, testing
from harness.gate.testing import Extent
from harness.git import worktree
from harness.git.objects import Item
from harness.git.repo import Repo
from harness.model import entries, events, paths
from harness.model.entries import Fields
from harness.model.plan import Data
from harness.model.settings import UNMET, Criterion
from harness.model.text import count, one_line, some
from harness.rules import ownership
from harness.rules.suite import EVERY
from harness.run import rounds, session, settling
from harness.run.state import Run
from harness.run.worker import Worker
from harness.store import exam, snapshot
from harness.store.exam import Check
from harness.store.snapshot import Snapshot

_MOST_FILES, _MOST_BYTES = 200, 10 << 20


def require_possible(run: Run, view: ProjectState) -> None:
    if run.options.examine and not view.criteria:
        command = ownership.quote("plan commit", "--reason R")
        fix = f"list them under `success` in {paths.GOALS}, and run {command}"
        raise usage_error("the exam checks the success criteria, and the plan has none", fix)
    if run.options.examine and view.why_in_place:
        problem = f"the exam needs a checkout, but this clone tests in place: {view.why_in_place}"
        raise usage_error(problem, "run without it, and put checks of your own under .harness/exam/")


def due(run: Run, view: ProjectState) -> list[Criterion]:
    """The criteria that an examiner is to be asked about now."""
    wanted = exam.due(view.criteria, view.progress) if run.options.examine else []
    return [one for one in wanted if one.id not in run.tally.unexamined]


def shortfall(run: Run, view: ProjectState) -> str:
    """Why the run may not call the plan complete, though every feature may pass."""
    if unmet := [one.text for one in view.criteria if one.state == UNMET]:
        return f"the exam finds this unmet: {some(unmet, 3)}"
    if run.options.examine and (left := exam.due(view.criteria, view.progress)):
        return f"the exam gave no verdict on: {some([one.text for one in left], 3)}"
    return ""


def catch_up(run: Run, worker: Worker) -> None:
    """Hold the round that is due, again if it is cut short. With no feature left, repeat the checks."""
    while asked := due(run, ProjectState(worker.repo)):
        rounds.baseline(run, worker.repo)
        require_possible(run, ProjectState(worker.repo))
        _hold(run, worker, asked)
    if ProjectState(worker.repo).next is None:
        repeat(run, worker.repo)


def repeat(run: Run, repo: Repo) -> None:
    """Once for each state of the files, whatever is on record: the log is within an agent's reach."""
    head = Snapshot.head(repo)
    if not exam.checks(head) or exam.product(head) == run.tally.examined:
        return
    rounds.baseline(run, repo)
    with locks.gate(repo):
        found = checking.repeat(ProjectState(repo))
        view = ProjectState(repo)
        run.tally.examined = exam.product(view.head)
        # Each machine would add the same features, and a branch for pull requests takes none.
        may_add = not (run.options.remote or (view.config.pull_requests and snapshot.is_on_default(repo)))
        if may_add and (features := _findings(view, exam.checks(view.head), found)):
            amend.finish(_draft(view, view.head, features))


# The examiner's session


def _prompt(view: ProjectState, asked: list[Criterion]) -> str:
    goals, serve = view.goals, view.config.serve
    epics = [goals.epics[id] for id in dict.fromkeys(one.epic for one in asked) if id]
    aims = [(goals.what, goals.why), *((epic.what, epic.why) for epic in epics)]
    rows = [row for what, why in aims for row in (("What it is", what), ("Why", why))]
    start = "The harness starts nothing for a check. One that needs a server starts it on a free port."
    if serve:
        start = f"Start it with `{serve}`, on `$HARNESS_PORT`. The harness does the same for each check."
    return resources.template(
        "run/exam.md",
        goals="\n".join(f"{label}: {one_line(text, 4000)}" for label, text in rows if text),
        criteria="\n".join(f"- {one.id}: {one.text}" for one in asked),
        start=start,
        seconds=f"{view.config.timeout:g}",
        earlier="\n".join(f"- {one.summary or one.path}" for one in exam.checks(view.head)) or "- nothing",
    )


def _hold(run: Run, worker: Worker, asked: list[Criterion]) -> None:
    """One session, in a worktree of its own."""
    run.require_running()
    before = ProjectState(worker.repo)
    with worker.temporary("exam") as place:
        listed = place.repo.state("criteria.json")
        files.write(listed, json.dumps([{"id": one.id, "text": one.text} for one in asked]).encode())
        prompt = _prompt(before, asked)
        ending = session.attend(run, place, events.EXAMINER, None, prompt, {"HARNESS_CRITERIA": listed})
        # The entry is to ride with the exam's commit.
        ending.session.outcome = events.CUT_SHORT
        session.log_spending(run, worker)
        if ending.cut_short:
            ending.conclude(events.CUT_SHORT, "was cut short")
        else:
            result, *details = _conclude(ending, place.repo, before.head, asked)
            ending.conclude(events.EXAMINED, result, details=details)
    session.recover(ending)


def _conclude(ending: session.Ending, place: Repo, before: Snapshot, asked: list[Criterion]) -> list[str]:
    """Commit what came of the session, and give that in lines."""
    run, repo = ending.run, before.repo
    examined: Fields = {"examined": [one.id for one in asked]}
    with locks.gate(repo):
        view = amend.settled_view(repo)
        try:
            if ending.unfinished:
                raise Void(ending.unfinished)
            scripts = _scripts(asked, verdicts.exam(ending.verdict_path, ending.client))
            written = _written(place, before, view.head)
            told = _take(view, view.head.edited({**written}).with_files(scripts), examined)
        except (Void, HarnessError) as error:
            why = " ".join(error.args) if isinstance(error, Void) else settling.why_refused(error)
            run.tally.unexamined.update(one.id for one in asked)
            fields = {**examined, "problem": f"the examiner gave no verdict: {one_line(why, 600)}"}
            OwnCommit(view.head, view.head, "exam", None, "Exam: no verdict", fields).land()
            return [f"gave no verdict: {one_line(why, 300)}"]
    head = Snapshot.head(repo)
    run.tally.examined = exam.product(head)
    # What is committed needs no rescue.
    for path in filter(head.item, written):
        files.remove(place.path(path))
    return told


def _written(place: Repo, before: Snapshot, head: Snapshot) -> dict[str, Item]:
    """The examiner's new files. Had it changed an older one, its checks would not run as it wrote them."""
    listed = worktree.split(place.run("ls-files", "-z", "--cached", "--others", "--", paths.EXAM))
    real = {path: place.path(path) for path in listed if not paths.is_cache(path)}
    plain = [path for path in real if os.path.isfile(real[path]) and not os.path.islink(real[path])]
    sizes = {path: os.path.getsize(real[path]) for path in plain}
    if len(sizes.keys() - exam.files(before)) > _MOST_FILES or sum(sizes.values()) > _MOST_BYTES:
        raise Void(f"{paths.EXAM} would gain over {_MOST_FILES} files, or hold over {_MOST_BYTES >> 20} MiB")
    now = exam.files(amend.with_working_files(before, sizes, place))
    written = {path: item for path, item in now.items() if item != before.item(path)}
    if taken := [path for path in written if head.item(path) or path.endswith(exam.SUFFIX)]:
        raise Void(f"it wrote to {some(taken)}, but may only add files, and no `*{exam.SUFFIX}`")
    return written


def _scripts(asked: list[Criterion], given: list[verdicts.Check]) -> dict[str, bytes]:
    """The file of each check, by path. One that rests on several criteria is still one check."""
    known, headings = {one.id: one.text for one in asked}, defaultdict[str, str](str)
    for id, command, summary in given:
        if id not in known:
            raise Void(f"{one_line(id, 80)!r} is the id of no criterion that it was given")
        headings[f"# summary: {summary}\n{command}\n"] += f"# criterion: {id} {known[id]}\n"
    texts = [(heading + rest).encode() for rest, heading in headings.items()]
    return {f"{paths.EXAM}/{hashlib.sha256(text).hexdigest()[:10]}{exam.SUFFIX}": text for text in texts}


# The harness's side


def _take(view: ProjectState, tree: Snapshot, examined: Fields) -> list[str]:
    """Run the old checks and the new ones. Commit those that count, with their results and their findings."""
    checks = exam.checks(tree)
    found = checking.results(view, tree, checks)
    new = [one for one in checks if not view.head.item(one.path)]
    discarded = [one for one in new if found[one.path] in (exam.IDLE, exam.UNSTEADY)]
    reasons = [f"discarded {one.summary!r}: {exam.MEANINGS[found.pop(one.path)]}" for one in discarded]
    tree = view.head if discarded == new else tree.edited({one.path: None for one in discarded})
    features = _findings(view, checks, found)
    failed = [one for one in checks if found.get(one.path) == exam.FAILED]
    unmet = [one.id for one in view.criteria if any(check.rests_on(one) for check in failed)]
    fields = {**examined, "findings": unmet}
    draft = _draft(view, tree, features) if tree is not view.head or features else None
    subject, results = checking.account(draft.tree if draft else tree, found)
    text = "\n".join([subject, "", *reasons])
    if draft:
        # No builder may mend the examiner's files, so they must break no suite.
        tested = testing.of_committed(draft.tree, [view.head], view.since, Extent(EVERY))
        if violations := tested.judgement.violations:
            raise Void(f"with its files, the project's own tests fail: {settling.account(violations)}")
        states.carrying(draft.take(tested), [entries.new("exam", None, text, results | fields)]).land()
    else:
        OwnCommit(view.head, view.head, "exam", None, text, results | fields).land()
    passed = sum(result == exam.PASSED for result in found.values())
    added = [f"added {id}: {one_line(data['description'], 200)}" for id, data in features.items()]
    return [f"has {passed} of {count(len(found), 'check')} passing", *added, *reasons]


def _findings(view: ProjectState, checks: list[Check], found: dict[str, str]) -> dict[str, Data]:
    """A feature for each failing check that has had none. One for unfinished work may just be early."""
    known, features = {one.verify for one in view.plan.features()}, []
    for check in checks:
        built = [one for one in view.criteria if check.rests_on(one) and exam.is_built(one, view.progress)]
        if built and found.get(check.path) == exam.FAILED and check.command not in known:
            place = {key: value for key in ("phase", "epic") if (value := getattr(built[0], key))}
            steps = [f"This success criterion holds: {one.text}" for one in built]
            description = check.summary or built[0].text
            features.append({"description": description, "steps": steps, **place, "verify": check.command})
    ids = amend.new_ids(view.plan, len(features))
    return {id: {"id": id, **data, "passes": False} for id, data in zip(ids, features, strict=True)}


def _draft(view: ProjectState, tree: Snapshot, features: dict[str, Data]) -> OwnCommit:
    told = f"add {count(len(features), 'finding')} of the exam" if features else "add the exam's checks"
    draft = amend.prepare(view.head, tree, view.plan.with_items(features), "commit", f"Plan: {told}", told)
    # No command has this action, so a session that commits such an entry has forged it.
    draft.fields["action"] = "exam"
    return draft
