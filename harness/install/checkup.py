"""`harness doctor`: try each part that a gated commit depends on. It changes nothing."""

from __future__ import annotations

import os
import re
import shlex
import subprocess
import tempfile

from harness import files
from harness.errors import HarnessError
from harness.git import worktree
from harness.git.repo import Repo
from harness.install import hook_site, launcher
from harness.install.hook_site import BROKEN, HOOKS, MISSING, REINSTALL, SetUpProblem, shown
from harness.model import paths, plan
from harness.rules import ownership
from harness.store import settings, validation
from harness.store.snapshot import Snapshot
from harness.suites import homes

OLDEST_GIT = (2, 39)
_ATTRIBUTES = {paths.LIST: "harness", paths.LOG: "union"}
# No hook takes four arguments. pre-commit runs HOOK.legacy, then counts them and stops short of
# its stash and the user's checks.
_TOO_MANY = ("harness-probe",) * 4

Finding = str | SetUpProblem  # what is in order, or else the problem


def examine(repo: Repo) -> dict[str, Finding]:
    """By the name of each check."""
    if repo.bare:
        message, fix = "a bare repository makes no commits", "run `harness doctor` in a clone"
        return {"git": _git_version(repo), "hooks": SetUpProblem("no-work-tree", message, fix)}
    return {
        "git": _git_version(repo),
        "hooks": _hooks(repo),
        "interpreter": _interpreter(repo),
        "merge-driver": _driver(repo),
        "attributes": _attributes(repo),
        **_plan(repo),
        "checkouts": ", ".join(map(_sized, homes.of(repo))) or "none until the tests first run",
    }


def _sized(folder: str) -> str:
    size = subprocess.run(["du", "-sk", folder], capture_output=True).stdout.split()
    return f"{folder} ({int(size[0] if size else 0) / 1024:.0f} MB)"


def _git_version(repo: Repo) -> Finding:
    text = repo.text("version")
    if tuple(map(int, re.findall(r"\d+", text)[:2])) >= OLDEST_GIT:
        return text
    return SetUpProblem("git-too-old", f"{text} is too old", "install Git {}.{} or later".format(*OLDEST_GIT))


def _hooks(repo: Repo) -> Finding:
    site = hook_site.Site(repo)
    if missing := [problem for problem in hook_site.problems(repo, site) if problem.code == MISSING]:
        # A hook without our lines is all the user's, and is not run for a trial.
        return missing[0]
    if not launcher.is_current(repo) and not launcher.is_earlier(repo):
        return SetUpProblem(BROKEN, "the installed gate is not this version's", REINSTALL)
    for hook in HOOKS:
        if (said := _probe(repo, hook)) is not None:
            message = f"Git ran {hook}, but it did not reach the gate" + (f" ({said})" if said else "")
            fix = f"mend what stops before our lines in {shown(repo, site.slot(hook))}, or {REINSTALL}"
            return SetUpProblem(MISSING, message, fix)
    folder = shown(repo, site.husky or site.folder)
    age = "; `harness install` brings them up to date" if launcher.is_earlier(repo) else ""
    return f"Git reaches the gate through all {len(HOOKS)} hooks in {folder}{age}"


def _probe(repo: Repo, hook: str) -> str | None:
    """None where the hook answered; otherwise the last thing that it said."""
    # Git 2.54 also runs hooks that are named in the config. Those are all the user's.
    keys = (repo.ask("config", "--name-only", "--get-regexp", r"^hook\..*\.event$") or "").splitlines()
    off = [word for key in keys for word in ("-c", key.removesuffix("event") + "enabled=false")]
    call = repo.start(*off, "hook", "run", hook, "--", *_TOO_MANY, env={"HARNESS_PROBE": "1"})
    ended = call.finish()
    lines = (ended.output + ended.errors).decode(errors="replace").strip().splitlines()
    return None if f"harness: reached {hook}" in lines else "".join(lines[-1:])[:200]


def _interpreter(repo: Repo) -> Finding:
    gate = hook_site.gate_paths(repo)
    if gate is None:
        return SetUpProblem(MISSING, "none is on record", REINSTALL)
    if gone := gate.gone():
        return SetUpProblem(BROKEN, f"{gone} is gone", REINSTALL)
    # Merging a list with itself starts the entry script just as Git does, and needs no commit.
    with tempfile.NamedTemporaryFile(suffix=".json") as sample:
        sample.write(b'[{"description": "A sample", "passes": false}]\n')
        sample.flush()
        command = shlex.join([gate.python, "-E", "-S", gate.entry, "merge-list", *[sample.name] * 3])
        ran = subprocess.run(command, shell=True, cwd=repo.root, env=repo.env, input=b"", capture_output=True)
    if ran.returncode:
        last = "".join(ran.stderr.decode(errors="replace").strip().splitlines()[-1:])
        said = last[:200] or f"exit code {ran.returncode}"
        return SetUpProblem(BROKEN, f"{gate.python} cannot run the gate ({said})", REINSTALL)
    return gate.python


def _driver(repo: Repo) -> Finding:
    command, gate = repo.ask("config", "--get", "merge.harness.driver"), hook_site.gate_paths(repo)
    if gate and command == launcher.driver(gate.python, gate.entry):
        return f"{paths.LIST} is merged by id"
    problem = "merge.harness.driver is not set to start the installed harness"
    return SetUpProblem("merge-driver", problem, REINSTALL)


def _attributes(repo: Repo) -> Finding:
    words = worktree.split(repo.run("check-attr", "-z", "merge", "--", *_ATTRIBUTES))
    actual = dict(zip(words[::3], words[2::3], strict=True))
    wrong = [f"`{path} merge={driver}`" for path, driver in _ATTRIBUTES.items() if actual[path] != driver]
    if not wrong:
        return "the list and the log have their merge attributes"
    fix = f"add {' and '.join(wrong)} at the end of .gitattributes"
    return SetUpProblem("attributes", "branches will conflict in the harness's files", fix)


def _plan(repo: Repo) -> dict[str, Finding]:
    """The files as they are now, since an edit that is not committed yet stops the next commit too."""
    head = Snapshot.head(repo)
    if not head.ever_initialised() and not os.path.exists(repo.path(paths.CONFIG)):
        problem = f"there is no {paths.CONFIG}"
        return {"config": SetUpProblem("not-initialised", problem, "run `harness init`")}
    found: dict[str, Finding] = {}
    phases = None
    for name, path in (("config", paths.CONFIG), ("goals", paths.GOALS), ("list", paths.LIST)):
        raw = files.read(repo.path(path))
        try:
            if raw is None:
                raise HarnessError(f"{name}-invalid", f"{path} is missing", "")
            if path == paths.LIST:
                validation.validate_features(list(plan.parse(raw).items.values()), path, phases)
            elif path == paths.GOALS:
                phases = [phase["id"] for phase in settings.parse(path, raw).get("phases") or []]
            else:
                settings.parse(path, raw)
            found[name] = f"{path} is valid"
        except HarnessError as error:
            found[name] = SetUpProblem(error.code, error.message, _way_back(head, path, raw))
    return found


def _way_back(head: Snapshot, path: str, raw: bytes | None) -> str:
    is_committed = head.read(path) in (raw, None)
    undo = "run `harness revert`" if is_committed else f"restore it with `git checkout HEAD -- {path}`"
    return undo if raw is None else f"mend it and {ownership.advise('plan commit', '--reason R')}, or {undo}"
