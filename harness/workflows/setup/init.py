"""Put a project under the harness, committing the harness's own files and none of the user's work."""

from __future__ import annotations

import json
import os
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field

from harness import files, install, resources
from harness.gate import locks, repair
from harness.git import porcelain, worktree
from harness.git.objects import EXECUTABLE, FILE, Item
from harness.git.repo import Repo
from harness.history import since_checkpoint
from harness.install import excludes
from harness.model import paths
from harness.model.events import Event
from harness.model.log_text import terminated
from harness.model.text import count, some
from harness.results import FirstRun, Initialised
from harness.runners import stacks
from harness.store import settings, validation
from harness.store.snapshot import Snapshot
from harness.workflows.own_commit import OwnCommit
from harness.workflows.preconditions import require_idle, require_work_tree
from harness.workflows.recovery import rescue
from harness.workflows.setup import ignored_files
from harness.workflows.setup.first_plan import FirstPlan

Edit = Callable[[bytes | None], bytes]


@dataclass
class InitRequest:
    source: str | None = None
    features: list[str] = field(default_factory=list)
    test: str | None = None
    keep_status: bool = False
    hooks: str | None = None
    edits: dict[str, Edit] = field(default_factory=dict)  # further files of the user's to add to


def init(folder: str, request: InitRequest, listener: Callable[[Event], None]) -> Initialised:
    with ExitStack() as stack:
        repo = Repo.find(folder)
        if repo:
            require_work_tree(stack.enter_context(repo))
            repair.finish_killed(repo)
            if (head := Snapshot.head(repo)).initialised:
                return _again(repo, request)
            require_idle(repo)
            if head.ever_initialised():
                since_checkpoint.of(head).require_settled()
        root = repo.root if repo else os.path.abspath(folder)
        first = FirstPlan(root, request.source, request.features, request.keep_status)
        own = _own_files(root, first, request)
        edits = [*_additions(root).items(), *request.edits.items()]
        if lines := ignored_files.exceptions(root, repo, own):
            block = "".join(f"{line}\n" for line in ("# The harness must commit these.", *lines))
            edits.append((".gitignore", _appending(block, block)))
            first.remarks.append(
                f"Git ignored files of the harness, so .gitignore now has {some(lines, 10)}."
            )
        for path, edit in edits:
            # A file that cannot be added to stops us before any write.
            edit(files.read(os.path.join(root, path)))
        porcelain.run(root, "var", "GIT_COMMITTER_IDENT")
        if repo is None:
            porcelain.run(root, "init", "--quiet")
            repo = stack.enter_context(Repo.open(root))
        repo.listener = listener
        stack.enter_context(locks.gate(repo))
        installation = install.install(repo, request.hooks)
        first.remarks += installation.remarks
        if first.replaced is not None:
            ref = rescue.keep_file(repo, paths.LIST, first.replaced)
            first.remarks.append(f"The list as it was: `git show {ref}:{paths.LIST}`")
        commit = _commit(repo, own, [*edits, *installation.edits.items()], installation.executable, first)
        return _result(commit.certify(), first)


def _result(commit: OwnCommit, first: FirstPlan) -> Initialised:
    plan, test = first.plan, commit.tree.config.test
    result = Initialised(True, first.remarks, commit.recorded(), len(plan.items), len(plan.passing()), test)
    if commit.tested and test:
        suite = commit.tested.suite
        result.first_run = FirstRun(suite.counts(), suite.failed.get(test, []), suite.outcomes is not None)
    return result


def _again(repo: Repo, request: InitRequest) -> Initialised:
    installation = install.install(repo, request.hooks)
    remarks = installation.remarks
    for path, edit in request.edits.items():
        _edit_on_disk(repo, path, edit)
    changed = worktree.Survey(repo).changes().beyond_head
    if waiting := [path for path in (*installation.edits, *request.edits) if path in changed]:
        remarks.append(f"To share the set-up, commit {some(waiting, 10)} as a chore.")
    if request.source or request.features or request.test:
        remarks.append("The plan and the config stay as they are. To change them, see `harness plan --help`.")
    return Initialised(False, remarks)


def _own_files(root: str, first: FirstPlan, request: InitRequest) -> dict[str, bytes]:
    """The content of each harness file: the user's where there is one, else new."""
    test = request.test.strip() if request.test is not None else stacks.detect_test(root)
    new = {
        paths.LOG: resources.template("claude-progress.txt").encode(),
        paths.INIT_SCRIPT: stacks.setup_script(root).encode(),
        paths.CONFIG: resources.template(
            "config.yaml", test=json.dumps(test or "", ensure_ascii=False)
        ).encode(),
        paths.GOALS: first.goals,
        paths.RULES: resources.template("rules.md").encode(),
        paths.KNOWLEDGE: resources.template("knowledge.md").encode(),
    }
    found = {path: files.read(os.path.join(root, path)) for path in new}
    own = {path: new[path] if data is None else data for path, data in found.items()}
    config = settings.parse(paths.CONFIG, own[paths.CONFIG])
    if request.test and config.get("test") != test:
        first.remarks.append(f"{paths.CONFIG} exists, so its `test` stands and `--test` is not used.")
    phases = [str(phase["id"]) for phase in settings.parse(paths.GOALS, own[paths.GOALS]).get("phases") or []]
    if phases:
        validation.validate_features(list(first.plan.items.values()), paths.LIST, phases)
    return {paths.LIST: first.list, **own}


def _appending(block: str, mark: str) -> Edit:
    def edit(old: bytes | None) -> bytes:
        old = old or b""
        if mark.encode() in old:
            return old
        newline = b"\r\n" if b"\r\n" in old else b"\n"
        return terminated(old) + (newline if old.strip() else b"") + block.encode().replace(b"\n", newline)

    return edit


def _additions(root: str) -> dict[str, Edit]:
    edits = {
        "AGENTS.md": _appending(resources.template("AGENTS.md"), "<!-- harness:begin -->"),
        ".gitattributes": _appending(resources.template("gitattributes"), "merge=harness"),
    }
    patterns = stacks.ignore_patterns(root)

    def ignoring(old: bytes | None) -> bytes:
        known = {line.strip().strip(b"/") for line in (old or b"").splitlines()}
        missing = [pattern for pattern in patterns if pattern.strip("/").encode() not in known]
        return _appending("".join(f"{line}\n" for line in missing), "\0")(old) if missing else old or b""

    return {**edits, ".gitignore": ignoring} if patterns else edits


def _edit_on_disk(repo: Repo, path: str, edit: Edit) -> None:
    old = files.read(repo.path(path))
    if edit(old) != old:
        worktree.write(repo, path, edit(old))


def _commit(
    repo: Repo, own: dict[str, bytes], edits: list[tuple[str, Edit]], executable: set[str], first: FirstPlan
) -> OwnCommit:
    head, objects = Snapshot.head(repo), repo.objects
    modified = worktree.Survey(repo).changes().beyond_head
    changes: dict[str, Item | None] = {}
    for path, data in own.items():
        if path in modified and head.blob_id(path) and path in (paths.INIT_SCRIPT, paths.KNOWLEDGE):
            continue
        existed = os.path.exists(repo.path(path))
        runs = os.access(repo.path(path), os.X_OK) if existed else path == paths.INIT_SCRIPT
        if files.read(repo.path(path)) != data:
            worktree.write(repo, path, data, 0o755 if runs else None)
        changes[path] = (EXECUTABLE if runs else FILE, objects.put("blob", data))
    adopted = {path: item[1] for path, item in changes.items() if item}

    # A file of the user's has up to three versions. Each gets our lines, and only HEAD's is committed.
    # Two edits may name one file, also through a link, and then build on each other.
    inside = []
    for name, edit in edits:
        path = ignored_files.target(repo.root, name)
        if path.startswith(".." + os.sep):
            first.remarks.append(f"{name} links to a file outside the repository, and is left alone.")
            continue
        _edit_on_disk(repo, path, edit)
        inside.append((name, path, edit))
    # Git is asked only now, because our lines in .gitignore may change its answer.
    private = excludes.ignored(repo, [path for _, path, _ in inside])
    if private:
        first.remarks.append(
            f"Git ignores {some(private, 10)}, so the harness's lines there stay in this clone."
        )
    for name, path, edit in inside:
        if path in private:
            continue
        so_far = changes.get(path) or head.item(path)
        mode = EXECUTABLE if name in executable else (so_far or (FILE,))[0]
        changes[path] = (mode, objects.put("blob", edit(objects.blob(so_far[1]) if so_far else None)))
        staged = worktree.staged_items(repo, [path]).get(path)
        if staged and staged != head.item(path):
            item = (staged[0], objects.put("blob", edit(objects.blob(staged[1]))))
            objects.flush()
            worktree.stage_items(repo, {path: item}, [])

    tree: Snapshot = head.edited(changes)
    draft = OwnCommit(
        head, tree, "init", None, f"Add the harness, with {count(len(first.plan.items), 'feature')}"
    )
    draft.adopted = adopted
    return draft.land()
