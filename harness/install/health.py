"""Tell from the files alone, and quickly, whether Git would reach the gate."""

from __future__ import annotations

import os

from harness.git.repo import Repo
from harness.install import layout
from harness.install.layout import Site

MISSING, BROKEN = "hooks-missing", "hooks-broken"
REINSTALL = "run `harness install`"
_OVERWRITTEN, _ABSENT = "overwritten", "missing"
_WITHOUT_HOOKS = "commit with `harness commit` or `harness done`"


class HookProblem(tuple[str, str]):
    """The pair of `code` and `message`. It is no NamedTuple, as this check must not load `typing`."""

    code: str
    message: str
    cause: str
    fix: str

    def __new__(cls, code: str, cause: str, fix: str) -> HookProblem:
        problem = super().__new__(cls, (code, f"{cause}: {fix}"))
        problem.code, problem.message = problem
        problem.cause, problem.fix = cause, fix
        return problem

    def __getnewargs__(self) -> tuple[str, str, str]:
        return self.code, self.cause, self.fix


class GatePaths:
    """The interpreter and the entry script that the installed gate starts."""

    def __init__(self, python: str, entry: str) -> None:
        self.python = python
        self.entry = entry

    def gone(self) -> str | None:
        if not os.access(self.python, os.X_OK):
            return self.python
        return None if os.path.isfile(self.entry) else self.entry


def gate_paths(repo: Repo) -> GatePaths | None:
    lines = os.fsdecode(layout.start_of(layout.home(repo, "gate"))).split("\n")
    values = [line.partition("=")[2] for line in lines if line.startswith(("python=", "entry="))][:2]
    # This undoes `shlex.quote` by hand, because `harness status` cannot afford to import its module.
    paths = [value[1:-1].replace("'\"'\"'", "'") if value.startswith("'") else value for value in values]
    return GatePaths(*paths) if len(paths) == 2 else None


def fault(site: Site, hook: str) -> str | None:
    """What keeps one hook from calling the gate."""
    first, slot = os.path.join(site.folder, hook), site.slot(hook)
    if not layout.calls_gate(slot, hook) and not (site.husky and layout.calls_gate(first, hook)):
        return _OVERWRITTEN if os.path.lexists(slot) else _ABSENT
    if not os.access(first, os.X_OK) or not (site.husky or os.access(slot, os.X_OK)):
        return "not executable"
    return None


def is_installed(repo: Repo) -> bool:
    return os.path.isfile(layout.home(repo, "dispatch"))


def is_plainly_whole(repo: Repo) -> bool:
    """Whether Git's own folder is in use and has all our lines. Every command asks, so this starts no Git."""
    configs = (os.path.join(repo.common_dir, "config"), os.path.join(repo.git_dir, "config.worktree"))
    if any(b"hookspath" in layout.start_of(path).lower() for path in configs):
        return False
    folder = layout.default_folder(repo)
    return all(layout.calls_gate(layout.slot(folder, hook), hook) for hook in layout.HOOKS)


def displaced(repo: Repo, site: Site) -> list[str]:
    """The hooks that have lost our lines since `harness install` ran in this clone."""
    if not is_installed(repo) or obstacle(repo, site):
        return []
    return [hook for hook in layout.HOOKS if fault(site, hook) in (_OVERWRITTEN, _ABSENT)]


def obstacle(repo: Repo, site: Site) -> HookProblem | None:
    """What `harness install` cannot mend."""
    if site.switched_off:
        return _not_gated(f"hooks are switched off (core.hooksPath is {site.setting!r})", _WITHOUT_HOOKS)
    if site.husky and os.environ.get("HUSKY") == "0":
        return _not_gated("HUSKY=0 switches the hooks off", f"unset it, or {_WITHOUT_HOOKS}")
    if site.husky and not all(os.access(os.path.join(site.folder, hook), os.X_OK) for hook in layout.HOOKS):
        cause = f"husky's hooks are missing from {layout.shown(repo, site.folder)}"
        return _not_gated(cause, f"run `npx husky`, or {_WITHOUT_HOOKS}")
    return None


def problems(repo: Repo, site: Site) -> list[HookProblem]:
    if problem := obstacle(repo, site):
        return [problem]
    paths = gate_paths(repo)
    if paths is None or not is_installed(repo):
        return [_not_gated("this clone has no harness hooks", REINSTALL)]
    found = []
    faults: dict[str, list[str]] = {}
    for hook in layout.HOOKS:
        if kind := fault(site, hook):
            faults.setdefault(kind, []).append(hook)
    if faults:
        what = "; ".join(f"{kind}: {', '.join(hooks)}" for kind, hooks in faults.items())
        folder = layout.shown(repo, site.husky or site.folder)
        found.append(HookProblem(MISSING, f"hooks in {folder} do not reach the gate ({what})", REINSTALL))
    if gone := paths.gone():
        cause = f"the hooks start {gone}, which is gone, so commits are refused"
        found.append(HookProblem(BROKEN, cause, REINSTALL))
    return found


def _not_gated(cause: str, fix: str) -> HookProblem:
    return HookProblem(MISSING, f"{cause}, so `git commit` is not gated", fix)
