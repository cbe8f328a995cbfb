"""`harness commit` and `harness done`: the gate, run by us, around a real `git commit`."""

from __future__ import annotations

import os

from harness import files
from harness.commands.project_state import ProjectState
from harness.errors import HarnessError, usage_error
from harness.gate import hooks, landing, locks
from harness.gate import receipt as receipts
from harness.gate.hooks import Invocation
from harness.gate.repair import Staging
from harness.git import worktree
from harness.git.repo import Repo
from harness.history import private_files
from harness.model import message, paths, plan, plan_text
from harness.model.message import Message, clean
from harness.model.plan import Feature
from harness.model.text import escape, one_line, shell_word, some
from harness.model.tokens import masked
from harness.process import Ended
from harness.results import Committed, Done
from harness.rules import codes, ownership
from harness.rules.codes import Refusal
from harness.store.snapshot import Snapshot


def compose(paragraphs: list[str], trailers: list[tuple[str, str]]) -> str:
    told = Message(clean(masked("\n\n".join(paragraphs)), None))
    if not told.subject:
        raise usage_error("the commit message is empty", "say what the commit does, with `-m`")
    added = [f"{key}: {one_line(value)}" for key, value in trailers if value not in told.values(key)]
    return "\n\n".join(filter(None, [told.text, "\n".join(added)]))


def _git_commit(repo: Repo, pid: int, text: str) -> Ended:
    # The user's own hooks run as for any commit. Ours see the receipt and stand aside.
    options = ("--quiet", "--allow-empty", "--cleanup=whitespace", "--file=-")
    told, env = text.encode(errors="replace"), {"HARNESS_RECEIPT": str(pid)}
    return hooks.run_git(repo, "commit", *options, data=told, env=env)


def _through_gate(repo: Repo, text: str, by_owner: bool = False) -> Committed:
    if (name := worktree.operation(repo)) in ("rebase", "cherry-pick"):
        raise HarnessError(
            "in-progress", f"a `git {name}` is in progress", f"go on with `git {name} --continue`"
        )
    pid = os.getpid()
    hooks.admit_staged(repo, pid, text, Invocation([]), by_owner)
    if (ended := _git_commit(repo, pid, text)).code:
        receipts.discard(repo, pid)
        said = (ended.output + ended.errors).decode(errors="replace").strip()
        raise Refusal([codes.GIT_REFUSED.broken(detail=masked(said)[-2000:].splitlines())])
    stamped = hooks.post_commit(repo, pid)
    if stamped is None:
        raise HarnessError(
            "not-stamped", "the commit is made, but HEAD moved before its stamp", "run `harness verify`"
        )
    return Committed(stamped.stamped_as, stamped.green, stamped.feature, stamped.render())


def commit(repo: Repo, text: str) -> Committed:
    """Gate and commit what is staged, or else the notes that wait."""
    with locks.gate(repo):
        landing.require_whole(repo)
        changes = worktree.Survey(repo).changes()
        if changes.staged or worktree.operation(repo) or Message(text).values(message.TEST_CHANGE):
            return _through_gate(repo, text)
        if paths.LOG not in changes.unstaged:
            raise HarnessError(
                "nothing-staged", "nothing is staged", "stage the work with `git add`, then commit"
            )
        with Staging(repo, repo.head()) as staging:
            repo.run("add", "--", paths.LOG)
            staging.staged()
            return _through_gate(repo, text)


def stage_everything(repo: Repo) -> list[str]:
    """Gives the new files. Caches stay out, and what is private stops it."""
    changes = worktree.Survey(repo).changes()
    if changes.conflicts:
        fix = "resolve the conflicts, and mark each with `git add`"
        raise HarnessError("in-progress", f"{some(changes.conflicts)} has conflicts", fix)
    new = [path for path in changes.untracked if not paths.is_cache(path) and not path.endswith("/")]
    # The gate would refuse these too, but only after Git had copied them, whatever their size.
    gone = [path for path in changes.beyond_head if not os.path.lexists(repo.path(path))]
    private_files.refuse(private_files.in_folder(Snapshot.head(repo), new + gone, lines=False))
    worktree.stage_files(repo, changes.unstaged + new)
    return new


def _parsed(raw: bytes) -> plan.Plan:
    try:
        return plan.parse(raw)
    except HarnessError as error:
        raise Refusal([codes.LIST_INVALID.broken(problem=error.message, advice=error.fix)]) from None


def _flipped(raw: bytes, id: str) -> bytes:
    listed = _parsed(raw)
    return plan_text.rewrite(raw, listed.with_passes([id], True)) if id in listed.items else raw


def _stage_flip(repo: Repo, id: str) -> None:
    """Past the working file, which may have edits that are to stay unstaged, or be one that Git overlooks."""
    if item := worktree.staged_items(repo, [paths.LIST]).get(paths.LIST):
        if (flipped := _flipped(raw := repo.objects.blob(item[1]), id)) != raw:
            oid = repo.objects.put("blob", flipped)
            repo.objects.flush()
            worktree.stage_items(repo, {paths.LIST: (item[0], oid)}, [])


def _feature_to_finish(view: ProjectState, name: str | None, working: plan.Plan) -> Feature:
    if name is not None:
        return view.plan.require(name)
    flipped = [id for id in working.passing() if id in view.plan.items and not view.plan.is_passing(id)]
    feature = view.plan[flipped[0]] if flipped else view.next
    if not flipped and (begun := view.progress.overtaken()) and feature:
        problem = (
            f"{one_line(begun.id, 80)} is in progress, but the urgent {one_line(feature.id, 80)} is next"
        )
        raise HarnessError("no-feature", problem, "say which of them is done: `harness done ID`")
    if feature is None:
        chore = "other work is a chore: `harness commit --feature none -m MSG`"
        fix = f"to add one, {ownership.advise('plan add', 'TEXT')}; {chore}"
        raise HarnessError("no-feature", f"no feature is ready: {view.progress.why_idle()}", fix)
    return feature


def done(
    repo: Repo,
    name: str | None,
    paragraphs: list[str],
    trailers: list[tuple[str, str]],
    by_owner: bool = False,
    staged: bool = False,
) -> Done:
    """Flip, stage and commit. With `staged`, only the flip joins what is staged already."""
    with locks.gate(repo):
        landing.require_whole(repo)
        view, raw = ProjectState(repo), files.read(repo.path(paths.LIST)) or b""
        feature = _feature_to_finish(view, name, _parsed(raw))
        if feature.passes:
            fix = f"commit further work on it with `harness commit -m MSG --feature {shell_word(feature.id)}`"
            raise HarnessError("already-passing", f"{one_line(feature.id, 80)} passes already", fix)
        text = compose(
            paragraphs or [one_line(feature.description, 72)],
            [*trailers, (message.FEATURE, escape(feature.id))],
        )
        flipped = _flipped(raw, feature.id)
        with Staging(repo, view.head.oid, raw, flipped) as staging:
            worktree.write(repo, paths.LIST, flipped)
            new = [] if staged else stage_everything(repo)
            _stage_flip(repo, feature.id)
            staging.staged()
            return Done(**vars(_through_gate(repo, text, by_owner)), new_files=new)
