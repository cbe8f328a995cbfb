"""`harness uninstall`."""

from __future__ import annotations

import contextlib
import os

from harness.git.repo import Repo
from harness.install import excludes, framework, joining, launcher, layout, shared_folders, slots
from harness.install.install_record import InstallRecord
from harness.suites import homes


def uninstall(repo: Repo) -> list[str]:
    with joining.lock(repo):
        site, record = layout.Site(repo), InstallRecord(repo)
        remarks = []
        launcher.remove(repo)
        # core.hooksPath may have changed since the install.
        named = [_folder(repo, name) for name in ("", ".husky", *sorted(record.folders))]
        for folder in dict.fromkeys(map(os.path.realpath, [site.husky or site.folder, *named])):
            remarks += _leave(repo, folder)
        excludes.reveal_all(repo)
        remarks += framework.remove(repo, record)
        for name in record.made_folders:
            _remove_if_empty(_folder(repo, name))
        record.remove()
        homes.remove(repo)
        _remove_if_empty(layout.home(repo))
        return remarks


def _folder(repo: Repo, name: str) -> str:
    return repo.path(name) if name else layout.default_folder(repo)


def _remove_if_empty(folder: str) -> None:
    with contextlib.suppress(OSError):
        os.rmdir(folder)


def _leave(repo: Repo, folder: str) -> list[str]:
    if not os.path.isdir(folder):
        return []
    if shared_folders.is_shared(repo, folder) and (others := shared_folders.leave(repo, folder)):
        return [f"our lines stay in {folder} for {others[0]}; they do nothing in this repository"]
    joined = any(layout.calls_gate(layout.slot(folder, hook), hook) for hook in layout.HOOKS)
    remarks = [remark for hook in (*layout.HOOKS, layout.WATCHER) for remark in slots.detach(folder, hook)]
    if joined and layout.in_work_tree(repo, folder) and repo.ask("ls-files", "--", folder):
        remarks.append(f"our lines are gone from {layout.shown(repo, folder)}; commit that to tell your team")
    return remarks + slots.remove_view(folder)
