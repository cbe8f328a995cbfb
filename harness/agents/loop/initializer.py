"""The first session of `harness run --spec`: from a spec to goals, a failing feature list and `init.sh`."""

from __future__ import annotations

import itertools
import json
import os
from contextlib import closing

from harness import files, resources
from harness.agents.loop import (
    committing,
    epic_draft,
    journal,
    leftovers,
    pull_request,
    rounds,
    session,
    tidying,
)
from harness.agents.loop.aftermath import account
from harness.agents.loop.interventions import Interventions
from harness.agents.loop.state import Run, Stop
from harness.errors import REFUSED, USAGE, HarnessError, usage_error
from harness.gate import locks
from harness.git import worktree, writing
from harness.git.objects import EXECUTABLE
from harness.git.repo import Repo
from harness.history import past_commit
from harness.importers import adopt_list
from harness.importers.decoding import decode
from harness.model import events, log_text, paths, plan, plan_text
from harness.model.plan import NONE, Plan
from harness.model.settings import Config, Goals
from harness.model.text import count, one_line, some
from harness.rules.violation import Refusal
from harness.runners import stacks
from harness.store import owner_commits, settings, working_log
from harness.store.snapshot import Snapshot
from harness.workflows import verify
from harness.workflows.overview import Overview
from harness.workflows.own_commit import OwnCommit
from harness.workflows.plan import amend, epics
from harness.workflows.recovery.rescue import WorkState
from harness.workflows.recovery.revert import revert
from harness.workflows.setup.init import InitRequest, init

_MOST_SPEC_BYTES = 1 << 20
_MOST_LINES = 20
_MAY_SET = ("test", "suites", "timeout", "init_timeout", "serve", "serve_timeout")


def _spec(run: Run) -> str:
    path = run.options.spec or ""
    raw = files.read(path) if os.path.isfile(path) else None
    if not raw or not raw.strip() or len(raw) > _MOST_SPEC_BYTES:
        raise HarnessError(
            "no-file", f"{path} is missing, empty or over 1 MiB", "give `--spec` a text file", USAGE
        )
    return decode(raw, path)


def _require_clean(run: Run, repo: Repo, config: Config) -> None:
    spec = os.path.relpath(os.path.realpath(run.options.spec or ""), repo.root)
    if dirty := [path for path in config.dirty(worktree.Survey(repo).changes().beyond_head) if path != spec]:
        fix = "commit it, or put it aside with `git stash -u`"
        raise HarnessError(
            "dirty-tree", f"a run will not start on top of uncommitted work: {some(dirty)}", fix
        )


def _no_first_plan() -> HarnessError:
    return usage_error("an epic adds to a plan, and there is none yet", "leave out `--epic`")


def adopt(run: Run) -> None:
    """Put the project under the harness, where it is not yet."""
    _spec(run)
    if repo := Repo.find(run.folder):
        with repo:
            if Snapshot.head(repo).initialised:
                return
            if not repo.bare:
                _require_clean(run, repo, Config({}))
    if run.options.epic is not None:
        raise _no_first_plan()
    init(run.folder, InitRequest(), run.tell)
    run.tell(events.HarnessSetUp())


def _starter() -> Plan:
    return plan.parse(resources.template("starter.json").encode())


def _epic(run: Run, view: Overview) -> str | None:
    return None if run.options.epic is None else epics.name_for(view.goals, run.options.epic)


def _interrupted(repo: Repo, epic: str | None) -> journal.Journal | None:
    entry = journal.read(repo)
    return entry if entry and entry.feature is None and entry.epic == epic else None


def is_needed(run: Run, repo: Repo) -> bool:
    """An epic that has features is written, so that the same command resumes the work on it."""
    view = Overview(repo)
    is_empty, epic = view.plan.items in ({}, _starter().items), _epic(run, view)
    if epic is None:
        return is_empty or _interrupted(repo, None) is not None
    if is_empty:
        raise _no_first_plan()
    return not epics.members(view.plan, view.goals.epics, epic)


def _checked_epic(view: Overview, epic: str, spec: str) -> OwnCommit:
    written = {path: files.read(view.repo.path(path)) or b"" for path in (*paths.PLAN, paths.INIT_SCRIPT)}
    owners = [path for path in paths.PROTECTED if path != paths.GOALS and path in view.dirty]
    problems = [f"{path} is for the owner to change: `git checkout {path}`" for path in owners]
    if problems := problems or _check_set_up(view, written):
        raise HarnessError("plan-invalid", "\n".join(f"- {problem}" for problem in problems), "mend them")
    draft = epic_draft.prepare(view, epic, written, spec)
    draft.adopted = {path: view.repo.objects.put("blob", written[path]) for path in (paths.LIST, paths.GOALS)}
    return draft


def _checked_draft(view: Overview) -> OwnCommit:
    """The plan commit for what the agent wrote. Raises all that is wrong with it at once."""
    repo, head = view.repo, view.head
    written = {path: files.read(repo.path(path)) or b"" for path in (*paths.PLAN, paths.INIT_SCRIPT)}
    problems = []
    for check in (_check_list, _check_goals, _check_config, _check_set_up):
        try:
            problems += check(view, written)
        except HarnessError as error:
            problems.append(f"{error.message} ({error.fix})")
    if problems:
        raise HarnessError("plan-invalid", "\n".join(f"- {problem}" for problem in problems), "mend them")
    adopted = head.with_files(written)
    features = plan.parse(adopt_list(written[paths.LIST], paths.LIST)[0])
    # The owner may have added some while the session wrote.
    known = {*features.items, *_starter().items}
    features = features.with_items({id: data for id, data in view.plan.items.items() if id not in known})
    tree = adopted.with_files({paths.LIST: plan_text.fresh(features)})
    tree = tree.edited({paths.INIT_SCRIPT: (EXECUTABLE, tree.blob_id(paths.INIT_SCRIPT) or "")})
    told = f"{count(len(features.items), 'feature')} from the spec"
    draft = amend.prepare(head, tree, features, "commit", f"Plan: {told}", told)
    draft.adopted = {path: adopted.blob_id(path) or "" for path in written}
    os.chmod(repo.path(paths.INIT_SCRIPT), 0o755)
    return draft


def _check_list(view: Overview, written: dict[str, bytes]) -> list[str]:
    features = plan.parse(adopt_list(written[paths.LIST], paths.LIST)[0])
    if features.items in ({}, _starter().items):
        return [f"{paths.LIST} has none of the spec's features yet"]
    if pinned := [id for id, data in features.items.items() if plan.PINNED in data]:
        return [f"only the owner may pin tests, so take `{plan.PINNED}` out of {some(pinned)}"]
    passing = features.passing()
    return [f"every feature must start with `passes: false`, but {some(passing)} does not"] if passing else []


def _check_goals(view: Overview, written: dict[str, bytes]) -> list[str]:
    goals = Goals(settings.parse(paths.GOALS, written[paths.GOALS]))
    missing = [key for key in ("why", "what", "success") if not getattr(goals, key)]
    return [f"{paths.GOALS} lacks {some(missing)}"] if missing else []


def _check_config(view: Overview, written: dict[str, bytes]) -> list[str]:
    old, new = view.config, Config(settings.parse(paths.CONFIG, written[paths.CONFIG]))
    changed = [key for key in {**old.data, **new.data} if old.data.get(key) != new.data.get(key)]
    problems = [
        f"`{key}` in {paths.CONFIG} is for the owner to change" for key in changed if key not in _MAY_SET
    ]
    if {"test", "suites"} & set(changed) and (
        old.suites or not all(stacks.can_fail(suite.run) for suite in new.suites)
    ):
        problems.append(
            f"`test` in {paths.CONFIG} may be set only while it is empty, to a command that can fail."
            " The same holds for `suites`"
        )
    return problems


def _check_set_up(view: Overview, written: dict[str, bytes]) -> list[str]:
    if not written[paths.INIT_SCRIPT].strip():
        return [f"{paths.INIT_SCRIPT} is missing or empty"]
    return ["\n".join([f"{one.message}:", *one.explanation()]) for one in verify.set_up(view)]


def _as_uncommitted(repo: Repo, entry: journal.Journal) -> journal.Journal:
    """Whatever the agent committed or did to the log, its files are judged as one change.

    The owner's commits stay, and the journal that it gives starts after them.
    """
    tidying.tidy(repo, entry)
    owners = Interventions(repo, entry.start)
    commits = past_commit.between(Snapshot.of(repo, entry.start), Snapshot.head(repo))
    for past in itertools.takewhile(owners.has, commits):
        entry.start = past.commit.oid
    if repo.head() != entry.start:
        with closing(WorkState(Snapshot.head(repo))) as state:
            state.save("What the initializer committed", {"Kind": "session"})
        writing.move_head(repo, entry.start, repo.head(), "take the initializer's commits through the gate")
    repo.run("read-tree", "--reset", entry.start)
    leftovers.move_nested(repo, None)
    head = Snapshot.head(repo)
    committed = head.read(paths.LOG) or b""
    added = log_text.free_text(log_text.surplus(working_log.read(repo) or b"", committed))
    log = log_text.append(
        log_text.union(committed, log_text.terminated(added.encode())),
        working_log.uncommitted(repo, head.log),
    )
    files.write(repo.path(paths.LOG), log)
    owners.restore()
    return journal.begin(repo, None, epic=entry.epic)


def _commit_scaffold(run: Run, repo: Repo) -> None:
    try:
        committing.commit_all(repo, NONE, ["Add the scaffold"], [])
    except HarnessError as error:
        if error.exit_code != REFUSED:
            raise
        if error.code != "nothing-staged":
            problem = account(error.violations) if isinstance(error, Refusal) else error.message
            _put_aside(run, repo, f"had its scaffold refused: {problem}")


def _put_aside(run: Run, repo: Repo, problem: str) -> None:
    """The spec is the user's, so it stays where it is."""
    spec = files.read(run.options.spec or "")
    saved = revert(repo, repo.head(), one_line(f"the plan {problem}", 300), feature=NONE).rescue
    if spec is not None and not os.path.exists(run.options.spec or ""):
        files.write(run.options.spec or "", spec)
    rounds.commit_notes(repo)
    run.tell(events.WorkPutAside(None, problem, saved))


def _tell_failure(run: Run, ending: session.Ending, problems: str) -> None:
    """The result has one cause. Where that is not all, each problem follows on lines of its own."""
    lines = [one_line(line, 300) for line in problems.split("\n")[:_MOST_LINES]]
    cause = lines[0].removeprefix("- ").rstrip(":")
    if ending.trouble:
        cause = ": ".join(filter(None, [ending.trouble, one_line(ending.outcome.message, 200)]))
    elif len(lines) == 1:
        lines = []
    listed = [line if line.startswith("- ") else f"  {line}" for line in lines]
    session.conclude(run, ending.session, events.FAILED, f"failed: {cause}", details=listed)


def make_plan(run: Run, repo: Repo) -> None:
    epic, known = _epic(run, Overview(repo)), set(Overview(repo).plan.items)
    entry = _interrupted(repo, epic)
    if entry is None or journal.touched_since(repo, Overview(repo).dirty):
        if epic is not None:
            rounds.resume(run, repo)
            amend.settled_view(repo)
        _require_clean(run, repo, Overview(repo).config)
        pull_request.leave_default_branch(run, repo)
        owner_commits.forget_withdrawn(repo)
        entry = journal.begin(repo, None, epic=epic)
    template = "run/initializer.md" if epic is None else "run/epic.md"
    spec, errors, failures = _spec(run), "", 0
    while failures < run.options.attempts:
        run.reserve_session()
        again = True
        while again:
            name = {"epic": epic or "", "id": json.dumps(epic, ensure_ascii=False)}
            ending = session.hold(
                run, repo, None, resources.template(template, spec=spec, errors=errors, **name)
            )
            ending.session.outcome, ending.session.result = events.CUT_SHORT, "cut short"
            entry = _as_uncommitted(repo, entry)
            session.log_spending(run, repo)
            again = session.recover(run, ending)
        if ending.cut_short:
            continue
        try:
            with locks.gate(repo):
                view = Overview(repo)
                draft = (
                    _checked_draft(view)
                    if epic is None
                    else _checked_epic(view, epic, run.options.spec or "")
                )
                amend.finish(draft)
        except HarnessError as error:
            if error.exit_code != REFUSED:
                raise
            failures += 1
            errors = resources.template("run/errors.md", errors=error.message)
            _tell_failure(run, ending, error.message)
            continue
        journal.end(repo)
        _commit_scaffold(run, repo)
        written = set(draft.tree.plan.items) - (set() if epic is None else known)
        session.conclude(run, ending.session, events.PLANNED, f"wrote {count(len(written), 'feature')}")
        return
    _put_aside(run, repo, "was not valid")
    journal.end(repo)
    raise Stop(f"there is no valid plan after {count(failures, 'session')}; the last {ending.session.result}")
