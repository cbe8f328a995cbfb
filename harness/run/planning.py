"""The first session of `harness run --spec`: from a spec to a plan and `init.sh`, or to a new epic."""

from __future__ import annotations

import itertools
import json
import os
from collections.abc import Callable

from harness import files, resources
from harness.commands import live, verify
from harness.commands.own_commit import OwnCommit
from harness.commands.plan import amend, epics, importing
from harness.commands.project_state import ProjectState
from harness.commands.revert import revert
from harness.commands.setup.init import InitRequest, init
from harness.errors import REFUSED, USAGE, HarnessError, usage_error
from harness.gate import locks
from harness.git.objects import EXECUTABLE
from harness.git.repo import Repo
from harness.history import past_commit
from harness.importers import ImportedPlan, adopt_list
from harness.importers.decoding import decode
from harness.model import events, paths, plan, plan_text
from harness.model.plan import NONE, Data, Plan, strings
from harness.model.settings import SEPARATOR, Config, Goals
from harness.model.text import count, one_line, some
from harness.run import belongings, committing, leftovers, notes, rounds, session, settling
from harness.run.belongings import Interventions
from harness.run.state import Run, Stop
from harness.run.worker import Journal, Worker
from harness.stacks import detection
from harness.store import settings
from harness.store.snapshot import Snapshot

_GOALS = ("why", "what", "success")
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
    rounds.require_clean(repo, config, but=spec)


def _invalid(problems: list[str]) -> HarnessError:
    return HarnessError("plan-invalid", "\n".join(f"- {problem}" for problem in problems), "mend them")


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
    init(run.folder, InitRequest(), run.listener)
    run.listener(events.HarnessSetUp())


def _starter() -> Plan:
    return plan.parse(resources.template("starter.json").encode())


def _epic(run: Run, view: ProjectState) -> str | None:
    return None if run.options.epic is None else epics.name_for(view.goals, run.options.epic)


def _interrupted(repo: Repo, epic: str | None) -> Journal | None:
    entry = Worker(repo).journal()
    return entry if entry and entry.feature is None and entry.epic == epic else None


def is_needed(run: Run, repo: Repo) -> bool:
    """An epic that has features is written, so that the same command resumes the work on it."""
    view = ProjectState(repo)
    is_empty, epic = view.plan.items in ({}, _starter().items), _epic(run, view)
    if epic is None:
        return is_empty or _interrupted(repo, None) is not None
    if is_empty:
        raise _no_first_plan()
    return not epics.members(view.plan, view.goals.epics, epic)


def _local(name: str, data: Data, keys: tuple[str, ...]) -> Data:
    """The import puts the epic's name before each phase, where the session may have put it already."""

    def bare(value: object) -> object:
        if isinstance(value, list):
            return list(map(bare, value))
        return str(value).removeprefix(name + SEPARATOR)

    return {key: bare(value) if key in keys and value is not None else value for key, value in data.items()}


def _epic_features(view: ProjectState, written: dict[str, bytes], problems: list[str]) -> list[Data]:
    """A list that has none of the plan's features is the epic's alone, whatever its ids."""
    old, new = view.plan.items, _features(written).items
    if not any(id in old and old[id]["description"] == data["description"] for id, data in new.items()):
        old = {}
    if changed := [id for id, data in old.items() if new.get(id, data) != data]:
        fix = f"`git diff {paths.LIST}` shows how it was"
        problems.append(f"only the owner may change {some(changed)}: {fix}")
    added = {id: data for id, data in new.items() if id not in old}
    problems += _check_new(added)
    return list(added.values())


def _epic_goals(view: ProjectState, name: str, goals: Goals, problems: list[str]) -> Data:
    """Where the session wrote them in place of the project's own, they are taken for the epic's."""
    if epic := goals.epics.named(name):
        found = {key: getattr(epic, key) for key in _GOALS}
    else:
        found = {
            key: getattr(goals, key) for key in _GOALS if getattr(goals, key) != getattr(view.goals, key)
        }
    missing = [key for key in ("why", "success") if not found.get(key)]
    if missing and name not in view.goals.epics:
        problems.append(f"{paths.GOALS} lacks {some(missing)} for the epic {name}, under `epics`")
    return {key: value for key, value in found.items() if value}


def _epic_draft(view: ProjectState, name: str, written: dict[str, bytes], spec: str) -> OwnCommit:
    """Nothing else that the session did to the two files reaches the commit."""
    problems: list[str] = []
    goals = Goals(settings.parse(paths.GOALS, written[paths.GOALS]))
    features = _epic_features(view, written, problems)
    own = _epic_goals(view, name, goals, problems)
    known = view.goals.data.get("phases") or []
    phases = [
        _local(name, one, ("id", "depends_on")) for one in goals.data.get("phases") or [] if one not in known
    ]
    features = [_local(name, data, ("phase",)) for data in features]
    ids = {str(phase["id"]) for phase in phases}
    if strays := [id for phase in phases for id in strings(phase.get("depends_on")) if id not in ids]:
        problems.append(
            f"the epic's phases may depend only on each other, and {some(strays)} is not one of them"
        )
    if problems:
        raise _invalid(problems)
    return importing.prepare_import(view, ImportedPlan(features, phases, own), spec, epic=name).draft


def _draft(run: Run, view: ProjectState, epic: str | None) -> OwnCommit:
    """The plan commit for what the session wrote. Raises all that is wrong with it at once."""
    written = {path: files.read(view.repo.path(path)) or b"" for path in (*paths.PLAN, paths.INIT_SCRIPT)}
    checks = (_check_list, _check_goals, _check_config) if epic is None else (_check_owners_files,)
    problems: list[str] = []
    for check in (*checks, _check_set_up):
        try:
            problems += check(view, written)
        except HarnessError as error:
            problems.append(f"{error.message} ({error.fix})")
    if problems:
        raise _invalid(problems)
    if epic is None:
        draft, adopted = _first_draft(view, written), list(written)
    else:
        draft, adopted = _epic_draft(view, epic, written, run.options.spec or ""), [paths.LIST, paths.GOALS]
    draft.adopted = {path: view.repo.objects.put("blob", written[path]) for path in adopted}
    return draft


def _features(written: dict[str, bytes]) -> Plan:
    return plan.parse(adopt_list(written[paths.LIST], paths.LIST)[0])


def _first_draft(view: ProjectState, written: dict[str, bytes]) -> OwnCommit:
    features = _features(written)
    # The owner may have added some while the session wrote.
    known = {*features.items, *_starter().items}
    features = features.with_items({id: data for id, data in view.plan.items.items() if id not in known})
    tree = view.head.with_files({**written, paths.LIST: plan_text.fresh(features)})
    tree = tree.edited({paths.INIT_SCRIPT: (EXECUTABLE, tree.blob_id(paths.INIT_SCRIPT) or "")})
    os.chmod(view.repo.path(paths.INIT_SCRIPT), 0o755)
    told = f"{count(len(features.items), 'feature')} from the spec"
    return amend.prepare(view.head, tree, features, "commit", f"Plan: {told}", told)


def _check_owners_files(view: ProjectState, written: dict[str, bytes]) -> list[str]:
    edited = [path for path in paths.PROTECTED if path != paths.GOALS and path in view.dirty]
    return [f"{path} is for the owner to change: `git checkout {path}`" for path in edited]


def _check_list(view: ProjectState, written: dict[str, bytes]) -> list[str]:
    return _check_new(_features(written).items)


def _check_new(features: dict[str, Data]) -> list[str]:
    if features in ({}, _starter().items):
        return [f"{paths.LIST} has none of the spec's features yet"]
    if pinned := [id for id, data in features.items() if plan.PINNED in data]:
        return [f"only the owner may pin tests, so take `{plan.PINNED}` out of {some(pinned)}"]
    passing = [id for id, data in features.items() if data["passes"]]
    return [f"every feature must start with `passes: false`, but {some(passing)} does not"] if passing else []


def _check_goals(view: ProjectState, written: dict[str, bytes]) -> list[str]:
    goals = Goals(settings.parse(paths.GOALS, written[paths.GOALS]))
    missing = [key for key in _GOALS if not getattr(goals, key)]
    return [f"{paths.GOALS} lacks {some(missing)}"] if missing else []


def _check_config(view: ProjectState, written: dict[str, bytes]) -> list[str]:
    old, new = view.config, Config(settings.parse(paths.CONFIG, written[paths.CONFIG]))
    changed = [key for key in {**old.data, **new.data} if old.data.get(key) != new.data.get(key)]
    problems = [
        f"`{key}` in {paths.CONFIG} is for the owner to change" for key in changed if key not in _MAY_SET
    ]
    if {"test", "suites"} & set(changed) and (
        old.suites or not all(detection.can_fail(suite.run) for suite in new.suites)
    ):
        problems.append(
            f"`test` in {paths.CONFIG} may be set only while it is empty, to a command that can fail."
            " The same holds for `suites`"
        )
    return problems


def _check_set_up(view: ProjectState, written: dict[str, bytes]) -> list[str]:
    if not written[paths.INIT_SCRIPT].strip():
        return [f"{paths.INIT_SCRIPT} is missing or empty"]
    return ["\n".join([f"{one.message}:", *one.explanation()]) for one in verify.set_up(view)]


def _as_uncommitted(worker: Worker, entry: Journal) -> Journal:
    """Whatever the agent committed or did to the log, its files are judged as one change.

    The owner's commits stay, and the journal that it gives starts after them.
    """
    settling.tidy(worker, entry)
    repo, owners = worker.repo, Interventions(worker, entry.start)
    commits = past_commit.between(Snapshot.of(repo, entry.start), Snapshot.head(repo))
    for past in itertools.takewhile(owners.has, commits):
        entry.start = past.commit.oid
    settling.uncommit(worker, entry, Snapshot.of(repo, entry.start))
    leftovers.move_nested(repo, None)
    owners.restore()
    notes.put(repo, entry.waiting)
    return worker.begin(None, epic=entry.epic)


def _commit_scaffold(run: Run, repo: Repo) -> None:
    try:
        committing.commit_all(repo, NONE, ["Add the scaffold"], [])
    except HarnessError as error:
        if error.code != "nothing-staged":
            _put_aside(run, repo, f"had its scaffold refused: {settling.why_refused(error)}")


def _put_aside(run: Run, repo: Repo, problem: str) -> None:
    """The spec is the user's, so it stays where it is."""
    spec = files.read(run.options.spec or "")
    reason, owners = one_line(f"the plan {problem}", 300), belongings.owners_ignored(repo)
    saved = revert(repo, repo.head(), reason, feature=NONE, owners=owners, makes_room=True).rescue
    if spec is not None and not os.path.exists(run.options.spec or ""):
        files.write(run.options.spec or "", spec)
    notes.commit(repo)
    run.tell(events.WorkPutAside(None, problem, saved))


def _tell_failure(ending: session.Ending, problems: str) -> None:
    """The result has one cause. Where that is not all, each problem follows on lines of its own."""
    lines = [one_line(line, 300) for line in problems.split("\n")[:_MOST_LINES]]
    cause = lines[0].removeprefix("- ").rstrip(":")
    if ending.trouble:
        cause = ": ".join(filter(None, [ending.trouble, one_line(ending.outcome.message, 200)]))
    elif len(lines) == 1:
        lines = []
    listed = [line if line.startswith("- ") else f"  {line}" for line in lines]
    ending.conclude(events.FAILED, f"failed: {cause}", details=listed)


def make_plan(run: Run, worker: Worker, before_work: Callable[[], None]) -> None:
    repo = worker.repo
    epic, known = _epic(run, ProjectState(repo)), set(ProjectState(repo).plan.items)
    entry = _interrupted(repo, epic)
    if entry is None or worker.was_touched(entry):
        if epic is not None:
            amend.settled_view(repo)
        _require_clean(run, repo, ProjectState(repo).config)
        before_work()
        live.forget_withdrawn(repo)
        entry = worker.begin(None, epic=epic)
    template = "run/initializer.md" if epic is None else "run/epic.md"
    spec, errors, failures = _spec(run), "", 0
    while failures < run.options.attempts:
        run.require_running()
        run.limits.reserve_session()
        prompt = resources.template(
            template, spec=spec, errors=errors, epic=epic or "", id=json.dumps(epic, ensure_ascii=False)
        )
        ending = session.hold(run, worker, None, prompt)
        ending.session.outcome, ending.session.result = events.CUT_SHORT, "cut short"
        entry = _as_uncommitted(worker, entry)
        session.log_spending(run, worker)
        if session.recover(ending):
            run.limits.return_session()
        if ending.cut_short:
            continue
        try:
            with locks.gate(repo):
                draft = _draft(run, ProjectState(repo), epic)
                amend.finish(draft)
        except HarnessError as error:
            if error.exit_code != REFUSED:
                raise
            failures += 1
            errors = resources.template("run/errors.md", errors=error.message)
            _tell_failure(ending, error.message)
            continue
        worker.end()
        _commit_scaffold(run, repo)
        written = set(draft.tree.plan.items) - (set() if epic is None else known)
        ending.conclude(events.PLANNED, f"wrote {count(len(written), 'feature')}")
        return
    _put_aside(run, repo, "was not valid")
    worker.end()
    raise Stop(f"there is no valid plan after {count(failures, 'session')}; the last {ending.session.result}")
