"""Install the hooks, put them back when another tool has replaced them, and uninstall them."""

from __future__ import annotations

import contextlib
import hashlib
import os
import re
from functools import partial

from harness import files
from harness.errors import ENVIRONMENT, HarnessError
from harness.git import worktree
from harness.git.objects import EXECUTABLE, FILE
from harness.git.repo import Repo
from harness.install import chaining, framework, hook_site, launcher
from harness.install.hook_site import HOOKS, Site, shown
from harness.install.installation import NATIVE, PRE_COMMIT, Installation, Ledger
from harness.model import paths
from harness.model.events import HooksRestored
from harness.suites import homes

_HIDING = b"# harness: the next line hides a hook of this clone\n"
# The name of the environments that pre-commit builds, and replaces when `rev` changes.
_FRAMEWORK_ENVIRONMENT = "/py_env-"


def _lock(repo: Repo) -> files.Lock:
    if repo.bare:
        message = f"{repo.root} has no work tree, so nothing is committed here"
        raise HarnessError("no-work-tree", message, "run the command in a clone's work tree", ENVIRONMENT)
    return files.Lock(repo.shared_state("install.lock"))


def install(repo: Repo, mode: str | None, private: bool = False) -> Installation:
    """With `private`, only Git's own hooks folder is joined, and the mode in use is left as it is."""
    with _lock(repo):
        site, ledger = Site(repo), Ledger(repo)
        result = Installation(mode or _mode_in_use(repo, site, ledger))
        if result.mode == PRE_COMMIT:
            ledger.framework_hooks.update(framework.check(repo, site))
        elif mode and ledger.mode == PRE_COMMIT and not private:
            result.advice += framework.remove(repo, ledger.framework_hooks)
            ledger.framework_hooks.clear()
        ledger.mode = ledger.mode if private else result.mode
        folders = {hook_site.default_folder(repo): False} if private else _folders(repo, site)
        ledger.note(*folders)
        launcher.write(repo)
        if not private:
            # Hooks that were put back in private can now be offered to the team.
            _reveal_all(repo)
        if result.mode == PRE_COMMIT:
            framework.put_in(repo, result)
        for folder, husky in folders.items():
            try:
                _join(repo, folder, husky, result)
            except OSError as error:
                # The folder may be an administrator's. All else works without hooks.
                result.advice.append(
                    f"cannot write the hooks in {shown(repo, folder)} ({error.strerror}): mend that "
                    "and run `harness install`, or commit with `harness commit` or `harness done`"
                )
        launcher.start_watch(repo)
        result.remarks += result.advice
        if obstacle := hook_site.obstacle(repo, site):
            result.remarks.append(obstacle.message)
        return result


def _mode_in_use(repo: Repo, site: Site, ledger: Ledger) -> str:
    if site.setting is not None:
        return NATIVE
    return ledger.mode or (PRE_COMMIT if framework.is_configured(repo) else NATIVE)


def _folders(repo: Repo, site: Site) -> dict[str, bool]:
    """Each folder to join, and whether husky runs its scripts."""
    if site.husky:
        return {site.husky: True}
    folders = {site.folder: False}
    # Until `npm install` has run husky, Git uses its own folder. Afterwards it never looks there.
    waiting = repo.path(".husky")
    if site.setting is None and os.path.isdir(waiting):
        if b"husky" in hook_site.start_of(repo.path("package.json")):
            folders[waiting] = True
    return folders


def _join(repo: Repo, folder: str, husky: bool, result: Installation) -> None:
    if hook_site.is_shared(repo, folder):
        chaining.update(_user_file(repo, folder), os.fsencode(hook_site.home(repo)))
        result.advice.append(f"{folder} may serve other repositories; our lines there do nothing in those")
    for hook in HOOKS:
        path = os.path.join(folder, hook) if husky else hook_site.slot(folder, hook)
        if husky:
            result.advice += chaining.attach(path, hook, husky=True)
            chaining.detach(os.path.join(folder, "_"), hook)
        else:
            result.advice += chaining.join_hook(folder, hook)
        if hook_site.in_work_tree(repo, folder):
            _offer(repo, os.path.realpath(folder), os.path.basename(path), hook, husky, result)
    result.advice += chaining.join_watcher(repo, folder)
    if any(b"lefthook" in hook_site.start_of(os.path.join(folder, hook)) for hook in HOOKS):
        result.advice.append("lefthook rewrites its hooks at times; the harness then adds its lines again")


def _offer(repo: Repo, folder: str, name: str, hook: str, husky: bool, result: Installation) -> None:
    """Say how to make the same change to the committed version of a hook in the work tree."""
    path = os.path.relpath(os.path.join(folder, name), os.path.realpath(repo.root))
    # Git declines to answer for a path in a submodule, which is not ours to commit either.
    is_ours_to_commit = repo.start("check-ignore", "--quiet", "--", path).finish().code == 1
    if not is_ours_to_commit or os.path.islink(repo.path(path)):
        return
    if chaining.is_relay(hook_site.start_of(repo.path(path))):
        _offer_relay(repo, path, hook, result)
    else:
        result.edits[path] = partial(_with_block, hook, husky)
        if os.access(repo.path(path), os.X_OK):
            result.executable.add(path)


def _offer_relay(repo: Repo, path: str, hook: str, result: Installation) -> None:
    """The committed hook moves to its second name, as the one in the work tree has."""
    saved = chaining.aside(os.path.dirname(path), hook)
    head = repo.head()
    item = repo.objects.item(repo.objects.commit(head).tree, path) if head else None
    # An edit can neither turn a link into a file nor carry a staged version to the new name.
    if (item and item[0] not in (FILE, EXECUTABLE)) or worktree.staged_items(repo, [path]).get(path) != item:
        result.advice.append(f"{path} was a symlink or had staged changes; commit it and {saved} yourself")
        return
    if item and worktree.ignored(repo, [saved]):
        result.advice.append(f"Git ignores {saved}, which {path} now runs; commit the two yourself")
        return
    committed = repo.objects.blob(item[1]) if item else None
    result.edits[path] = lambda old: old if old and chaining.is_relay(old) else chaining.relay(hook)
    result.executable.add(path)
    if item and committed is not None and not chaining.is_relay(committed):
        result.edits[saved] = lambda old: committed if old is None else old
        if item[0] == EXECUTABLE:
            result.executable.add(saved)


def _with_block(hook: str, husky: bool, old: bytes | None) -> bytes:
    """The committed hook may be in another language than the one in the work tree."""
    return chaining.with_block(hook, old) if old is None or husky or chaining.is_shell(old) else old


def _user_file(repo: Repo, folder: str) -> str:
    """Who uses a shared folder is noted outside it: it may be a checkout of someone's dotfiles."""
    state = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")
    return os.path.join(state, "git-harness", "shared-hooks", _digest(folder), _digest(repo.common_dir))


def _digest(path: str) -> str:
    return hashlib.sha256(os.fsencode(os.path.realpath(path))).hexdigest()[:16]


def _other_users(repo: Repo, folder: str) -> list[str]:
    """The Git folders of the repositories that still need our lines in a shared folder."""
    users = os.path.dirname(_user_file(repo, folder))
    names = sorted(os.listdir(users)) if os.path.isdir(users) else []
    noted = [files.text(os.path.join(users, name)) for name in names]
    return [os.path.dirname(home) for home in noted if home and os.path.isfile(f"{home}/dispatch")]


def prepare(repo: Repo, arguments: list[str]) -> list[str] | None:
    """What our entry in pre-commit's config does. Gives the gate's command, if it has missed its turn.

    pre-commit hides unstaged edits from its hooks, and loses them if a hook changes the same files. So the
    entry only installs the real hooks. Git looks for each as its turn comes, and finds them in this commit.
    """
    # Git sets this for a commit's hooks; `pre-commit run` by hand or in CI does not.
    if "GIT_INDEX_FILE" not in os.environ or not os.path.exists(repo.path(paths.CONFIG)):
        return None
    site = Site(repo)
    found = hook_site.problems(repo, site)
    if not found and not _is_superseded(repo):
        return None
    if site.setting is not None:
        # That folder may be tracked or shared, and must not change unasked.
        if found:
            raise HarnessError(found[0].code, found[0].cause, found[0].fix)
        return None
    hook = _stage(site, arguments)
    missed = not hook_site.is_installed(repo) or hook_site.fault(site, hook)
    install(repo, NATIVE, private=True)
    return ["/bin/sh", hook_site.home(repo, "gate"), hook, *arguments[:1]] if missed else None


def _is_superseded(repo: Repo) -> bool:
    gate = hook_site.gate_paths(repo)
    return gate is not None and _FRAMEWORK_ENVIRONMENT in gate.python and gate.python != launcher.python()


def _stage(site: Site, arguments: list[str]) -> str:
    """The framework does not name the stage, but this is the first in which it has called us."""
    if not arguments:
        return "pre-commit"
    earlier = hook_site.is_framework(os.path.join(site.folder, "prepare-commit-msg"))
    return "prepare-commit-msg" if earlier else "commit-msg"


def restore(repo: Repo) -> None:
    """Put our lines back where another tool has installed its hooks over them.

    Nobody has asked for this. So it changes no tracked file, leaves no new file for Git to see, and joins no
    folder that may serve other repositories.
    """
    restored = []
    # A sandbox may keep the Git folder read-only.
    with contextlib.suppress(OSError), _lock(repo):
        # Another worker, or `harness uninstall`, may have had the lock first.
        site, ledger = Site(repo), Ledger(repo)
        hooks = hook_site.displaced(repo, site)
        is_foreign = hook_site.is_shared(repo, site.folder) and ledger.name(site.folder) not in ledger.folders
        if not hooks or is_foreign:
            return
        ledger.note(site.folder)
        for hook in hooks:
            # Under husky this is its own ignored script, and not the tracked one which that runs.
            path = hook_site.slot(site.folder, hook)
            if not hook_site.in_work_tree(repo, site.folder) or _hide(repo, path):
                chaining.join_hook(site.folder, hook)
                restored.append(hook)
        chaining.join_watcher(repo, site.folder)
    if restored:
        repo.listener(HooksRestored(restored))


def _hide(repo: Repo, path: str) -> bool:
    """Whether Git will not see a change to this file of the work tree. A new file is excluded for that."""
    folder, name = os.path.split(path)
    inner = os.path.relpath(os.path.join(os.path.realpath(folder), name), os.path.realpath(repo.root))
    if worktree.ignored(repo, [inner]):
        # A hook that is no shell script gets a second name.
        return not os.path.lexists(path) or _exclude(repo, inner + hook_site.ASIDE)
    if os.path.lexists(path) or repo.ask("--literal-pathspecs", "ls-files", "--", inner) != "":
        return False
    return _exclude(repo, inner)


def _exclude(repo: Repo, path: str) -> bool:
    """Whether the path is ignored now. A `.gitignore` can overrule our line."""
    file = os.path.join(repo.common_dir, "info", "exclude")
    old, lines = files.read(file) or b"", _HIDING + worktree.ignore_line(path) + b"\n"
    if lines not in old and not worktree.ignored(repo, [path]):
        files.write(file, lines + old)
    return bool(worktree.ignored(repo, [path]))


def _reveal_all(repo: Repo) -> None:
    file = os.path.join(repo.common_dir, "info", "exclude")
    if _HIDING in (old := files.read(file) or b""):
        files.write(file, re.sub(re.escape(_HIDING) + rb".*\n", b"", old))


def uninstall(repo: Repo) -> list[str]:
    with _lock(repo):
        site, ledger = Site(repo), Ledger(repo)
        remarks = []
        launcher.remove(repo)
        # core.hooksPath may have changed since the install.
        named = map(ledger.folder, ("", ".husky", *sorted(ledger.folders)))
        for folder in dict.fromkeys(map(os.path.realpath, [site.husky or site.folder, *named])):
            remarks += _leave(repo, folder)
        _reveal_all(repo)
        remarks += framework.remove(repo, ledger.framework_hooks)
        files.remove(ledger.path)
        for folder in (*map(ledger.folder, ledger.made_folders), hook_site.home(repo)):
            with contextlib.suppress(OSError):
                os.rmdir(folder)
        homes.remove(repo)
        return remarks


def _leave(repo: Repo, folder: str) -> list[str]:
    if not os.path.isdir(folder):
        return []
    if hook_site.is_shared(repo, folder):
        files.remove(_user_file(repo, folder))
        if others := _other_users(repo, folder):
            return [f"our lines stay in {folder} for {others[0]}; they do nothing in this repository"]
    joined = any(hook_site.calls_gate(hook_site.slot(folder, hook), hook) for hook in HOOKS)
    remarks = [remark for hook in (*HOOKS, hook_site.WATCHER) for remark in chaining.detach(folder, hook)]
    if joined and hook_site.in_work_tree(repo, folder) and repo.ask("ls-files", "--", folder):
        remarks.append(f"our lines are gone from {shown(repo, folder)}; commit that to tell your team")
    return remarks + chaining.remove_view(folder)
