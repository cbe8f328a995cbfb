"""Which branch is the default one, into which pull requests are merged."""

from __future__ import annotations

from harness.git.repo import Repo

_HEADS, _REMOTES = "refs/heads/", "refs/remotes/"
_USUAL = ("main", "master", "trunk")


def default_branch(repo: Repo) -> str | None:
    """Its short name, or None where nothing says which it is.

    The Git setting `harness.defaultBranch` decides, then a remote's HEAD, and then the usual names.
    """
    if chosen := repo.ask("config", "harness.defaultBranch"):
        return chosen.removeprefix(_HEADS)
    rows = repo.text("for-each-ref", "--format=%(refname) %(symref)", _HEADS, f"{_REMOTES}*/HEAD")
    targets = dict(row.partition(" ")[::2] for row in rows.splitlines())
    for ref in sorted(targets, key=lambda ref: ref != f"{_REMOTES}origin/HEAD"):
        if ref.startswith(_REMOTES) and targets[ref]:
            return targets[ref].removeprefix(ref.removesuffix("HEAD"))
    local = [ref.removeprefix(_HEADS) for ref in targets if ref.startswith(_HEADS)]
    names = (repo.ask("config", "init.defaultBranch"), *_USUAL)
    # With a remote, a lone branch may well be a pull request that was cloned by itself.
    alone = local[0] if len(local) == 1 and not repo.ask("remote") else None
    return next((name for name in names if name in local), alone)


def is_on_default(repo: Repo) -> bool:
    """False on a detached HEAD."""
    branch = repo.branch()
    return branch is not None and branch.removeprefix(_HEADS) == default_branch(repo)
