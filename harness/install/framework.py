"""`--hooks pre-commit`: let the pre-commit framework carry the harness to every clone."""

from __future__ import annotations

import os
import subprocess
import sys

from harness import files
from harness.errors import ENVIRONMENT, HarnessError
from harness.git.repo import Repo
from harness.install import framework_config, layout, slots
from harness.install.framework_config import NAME
from harness.install.install_record import InstallRecord
from harness.install.installation import Installation

_STAGE_IT = f"pre-commit refuses commits while its config has unstaged changes: run `git add {NAME}`"


def is_configured(repo: Repo) -> bool:
    return framework_config.has_entry(layout.start_of(repo.path(NAME)))


def _missing(repo: Repo, config: bytes) -> list[str]:
    """A script that is there already stays, since it names the user's own copy of pre-commit."""
    folder = layout.default_folder(repo)
    types = framework_config.hook_types(config)
    return [name for name in types if not layout.is_framework(os.path.join(folder, name))]


def check(repo: Repo, site: layout.Site) -> None:
    """Refuse before anything is changed."""
    if site.setting is not None:
        raise HarnessError(
            "hooks-path",
            f"pre-commit does not install while core.hooksPath is set (to {site.setting!r})",
            "use `--hooks native`, which works beside it",
        )
    for name in _missing(repo, framework_config.with_entry(files.read(repo.path(NAME)))):
        path = os.path.join(site.folder, name)
        if os.path.lexists(path) and os.path.lexists(path + layout.LEGACY):
            raise HarnessError(
                "hook-in-the-way",
                f"pre-commit would move {layout.shown(repo, path)} over {name}{layout.LEGACY}",
                f"rename or delete {name}{layout.LEGACY}, which nothing runs, or use `--hooks native`",
            )


def add(repo: Repo, record: InstallRecord, result: Installation) -> None:
    config = framework_config.with_entry(files.read(repo.path(NAME)))
    slots.update(repo.path(NAME), config)
    if not os.path.islink(repo.path(NAME)):
        result.edits[NAME] = framework_config.with_entry
    missing = _missing(repo, config)
    if not missing:
        return
    record.framework_hooks.update(missing)
    record.save()
    for name in missing:
        path = os.path.join(layout.default_folder(repo), name)
        if name in layout.HOOKS and os.path.lexists(path):
            result.advice += slots.attach(path, name, keep_name=True)
    # The project's own modules must not stand in for pre-commit's, so its folder leaves the path.
    program = "import sys; del sys.path[0]; import pre_commit.__main__ as m; sys.exit(m.main())"
    argv = [sys.executable, "-c", program, "install", *(f"--hook-type={name}" for name in missing)]
    env = {name: value for name, value in repo.env.items() if name != "PYTHONSAFEPATH"}
    ran = subprocess.run(argv, cwd=repo.root, env=env, input=b"", capture_output=True)
    if ran.returncode:
        said = (ran.stdout + ran.stderr).decode(errors="replace").strip().splitlines()[-1:]
        raise HarnessError(
            "pre-commit-failed",
            f"`pre-commit install` failed: {''.join(said)}",
            "mend that and run the command again, or use `--hooks native`",
            ENVIRONMENT,
        )


def remove(repo: Repo, record: InstallRecord) -> list[str]:
    remarks = []
    old = files.read(repo.path(NAME))
    new = old and framework_config.without_entry(old)
    for name in sorted(record.framework_hooks):
        path = os.path.join(layout.default_folder(repo), name)
        if layout.is_framework(path):
            if os.path.lexists(path + layout.LEGACY):
                os.replace(path + layout.LEGACY, path)
            else:
                os.unlink(path)
    record.framework_hooks.clear()
    if new is None and old is not None:
        os.unlink(repo.path(NAME))
        remarks.append(f"{NAME} held only our entry, and is deleted; commit that to tell your team")
    elif new is not None and new != old:
        files.write(repo.path(NAME), new)
        remarks.append(f"our entry is gone from {NAME}. {_STAGE_IT}")
    if new and framework_config.has_entry(new):
        remarks.append(f"the `harness` hook in {NAME} sets the hooks up again at the next commit: delete it")
    return remarks
