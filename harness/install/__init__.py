"""Hook set-up. `harness status` loads this, so the work is imported only when it is asked for."""

from __future__ import annotations

from harness.git.repo import Repo
from harness.install import health, layout
from harness.install.health import HookProblem
from harness.install.installation import MODES, NATIVE, PRE_COMMIT, Installation

__all__ = ["MODES", "NATIVE", "PRE_COMMIT", "HookProblem", "Installation", "install", "problems", "uninstall"]


def install(repo: Repo, mode: str | None = None) -> Installation:
    """Set up the hooks and the merge driver. Without `mode`, keep or detect the one in use."""
    from harness.install import adding

    return adding.install(repo, mode)


def uninstall(repo: Repo) -> list[str]:
    """Put back what `install` found, and give remarks for the user."""
    from harness.install import removing

    return removing.uninstall(repo)


def problems(repo: Repo) -> list[HookProblem]:
    """Why a commit would not be gated."""
    return [] if repo.bare else health.problems(repo, layout.Site(repo))
