"""The feature that this worktree has started, with `harness start`."""

from __future__ import annotations

from harness import files
from harness.git.repo import Repo


def read(repo: Repo) -> str | None:
    raw = files.read(repo.state("taken"))
    return raw.decode(errors="surrogatepass") if raw else None


def start(repo: Repo, feature: str) -> None:
    files.write(repo.state("taken"), feature.encode(errors="surrogatepass"))


def release(repo: Repo) -> None:
    files.remove(repo.state("taken"))
