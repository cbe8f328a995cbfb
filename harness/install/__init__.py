"""Hook set-up. Every command loads this, so the work is imported only when it is asked for."""

from __future__ import annotations

from harness.git.repo import Repo
from harness.install import hook_site
from harness.install.installation import MODES, NATIVE, PRE_COMMIT, Installation

__all__ = ["MODES", "NATIVE", "PRE_COMMIT", "Installation", "install", "problems", "restore", "uninstall"]


def install(repo: Repo, mode: str | None = None) -> Installation:
    """Set up the hooks and the merge driver. Without `mode`, keep or detect the one in use."""
    from harness.install import installing

    return installing.install(repo, mode)


def uninstall(repo: Repo) -> list[str]:
    """Put back what `install` found, and give remarks for the user."""
    from harness.install import installing

    return installing.uninstall(repo)


def restore(repo: Repo) -> None:
    """Put back the hooks that another tool has replaced, and tell the repository's listener."""
    if repo.bare or not hook_site.is_installed(repo) or hook_site.is_plainly_whole(repo):
        return
    if hook_site.displaced(repo, hook_site.Site(repo)):
        from harness.install import installing

        installing.restore(repo)


def problems(repo: Repo) -> list[tuple[str, str]]:
    """The code and the message of each reason why a commit would not be gated."""
    found = [] if repo.bare else hook_site.problems(repo, hook_site.Site(repo))
    return [(problem.code, problem.message) for problem in found]
