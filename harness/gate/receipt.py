"""What commit-msg leaves for post-commit: the commit that it judged, and how to stamp it."""

from __future__ import annotations

import marshal
import os

from harness import files
from harness.git.commit import Commit
from harness.git.repo import Repo
from harness.model.message import clean
from harness.values import Value

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    StoredRuns = dict[str, dict[str, dict[str, Any]]]  # by what was tested, then by command

_PREFIX = "receipt-"


class Receipt(Value):
    head: str | None  # before the commit
    parents: list[str]
    tree: str
    message: str
    stamped_tree: str = ""
    trailers: list[tuple[str, str]] = []
    summary: str = ""
    feature: str | None = None
    finished: str | None = None  # the feature that turns true
    green: bool = False
    signing_key: str = ""
    by_owner: bool = False
    replay: bool = False  # a `git revert`, which is never judged
    stamped_as: str = ""  # the commit, where another process has done the stamping
    runs: StoredRuns = {}
    adopted: dict[str, str] = {}  # working files that count as staged, with their blob ids

    def is_for(self, commit: Commit) -> bool:
        made = (commit.tree, commit.parents, clean(commit.message, None))
        return made == (self.tree, self.parents, self.message)


def save(repo: Repo, pid: int, receipt: Receipt) -> None:
    repo.objects.flush()
    files.write(repo.state(f"{_PREFIX}{pid}"), marshal.dumps(vars(receipt)))


def load(repo: Repo, pid: int) -> Receipt | None:
    try:
        return Receipt(**marshal.loads(files.read(repo.state(f"{_PREFIX}{pid}")) or b""))
    except (EOFError, ValueError, TypeError):
        return None


def unstamped(repo: Repo, head: Commit) -> dict[int, Receipt]:
    """The receipts for HEAD as Git made it, by process. That is about to stamp it, or was killed."""
    found = {pid: receipt for pid in owners(repo) if (receipt := load(repo, pid))}
    return {
        pid: receipt
        for pid, receipt in found.items()
        if receipt.head != head.oid and receipt.is_for(head) and repo.objects.resolve(receipt.stamped_tree)
    }


def discard(repo: Repo, pid: int) -> None:
    for path in (repo.state(f"{_PREFIX}{pid}"), *pipes(repo, pid)):
        files.remove(path)


def pipes(repo: Repo, pid: int) -> tuple[str, str]:
    """Where post-commit asks for the stamp, and is answered."""
    return repo.state(f"ask-{pid}"), repo.state(f"answer-{pid}")


def owners(repo: Repo) -> list[int]:
    """The processes that have left a receipt."""
    names = os.listdir(repo.state()) if os.path.isdir(repo.state()) else []
    return [
        int(name[len(_PREFIX) :])
        for name in names
        if name.startswith(_PREFIX) and name[len(_PREFIX) :].isdigit()
    ]
