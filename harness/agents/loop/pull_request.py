"""Where the default branch takes only pull requests, a run works on a branch, and says what to push."""

from __future__ import annotations

import time

from harness.agents.loop.state import Run
from harness.errors import usage_error
from harness.git import porcelain
from harness.git.repo import Repo
from harness.model import events
from harness.model.text import shell_word
from harness.results import ToPush
from harness.store import branches
from harness.workflows.overview import Overview

_HEADS = "refs/heads/"


def leave_default_branch(run: Run, repo: Repo) -> None:
    """The files stay as they are."""
    if not Overview(repo).config.pull_requests or not (repo.branch() is None or branches.is_on_default(repo)):
        return
    if run.options.remote:
        problem = "`--remote` pushes to this branch, but with `pull_requests` it takes only pull requests"
        raise usage_error(problem, "`git switch -c BRANCH`, with one name on every machine")
    taken = repo.text("for-each-ref", "--format=%(refname)", _HEADS).split()
    stem = time.strftime("harness-run-%Y%m%d-%H%M%S")
    names = (stem + f"-{number}" * (number > 1) for number in range(1, len(taken) + 2))
    name = next(name for name in names if _HEADS + name not in taken)
    porcelain.run(repo.root, "switch", "--quiet", "--no-track", "--create", name)
    run.tell(events.BranchStarted(name))


def to_push(view: Overview, shared_through: str | None) -> ToPush | None:
    """None where the branch has nothing that the default one lacks."""
    repo, branch = view.repo, (view.repo.branch() or "").removeprefix(_HEADS)
    if not (view.config.pull_requests and branch) or branch == (base := branches.default_branch(repo)):
        return None
    remotes = repo.text("remote").split()
    chosen = repo.ask("config", f"branch.{branch}.pushRemote") or repo.ask("config", "remote.pushDefault")
    remote = shared_through or chosen or ("origin" if "origin" in remotes or not remotes else remotes[0])
    since = next(filter(repo.objects.resolve, [f"{remote}/{base}", base] if base else []), None)
    if since and not repo.text("rev-list", "-1", "HEAD", f"^{since}", "--"):
        return None
    return ToPush(branch, since, f"git push -u {shell_word(remote)} {shell_word(branch)}")
