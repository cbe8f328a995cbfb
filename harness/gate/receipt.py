"""The receipt that commit-msg leaves for post-commit, and the stamp that is made from it.

The stamp rebuilds the commit that Git has made, with its entry, its evidence and its trailers.
"""

from __future__ import annotations

import os
import select

from harness import files
from harness.gate.landing import Landing
from harness.git import writing
from harness.git.objects import Commit
from harness.git.repo import Repo
from harness.model.message import Message, clean
from harness.process import is_alive
from harness.store import cache
from harness.values import Value

_POLL_SECONDS = 0.05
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
    adopted: dict[str, str] = {}  # working files that count as staged, with their blob ids
    # Once it is stamped: the commit that Git made, and the one that has taken its place.
    made_as: str = ""
    stamped_as: str = ""

    def is_for(self, commit: Commit) -> bool:
        made = (commit.tree, commit.parents, clean(commit.message, None))
        return made == (self.tree, self.parents, self.message)

    def render(self, beside_git: bool = False) -> str:
        """Git goes on to print the id of the commit that it made."""
        old = f" in place of {self.made_as[:7]}" if beside_git and self.made_as != self.stamped_as else ""
        return f"committed {self.stamped_as[:7]}{old}: {self.summary}"


def save(repo: Repo, pid: int, receipt: Receipt) -> None:
    repo.objects.flush()
    files.save(repo.state(f"{_PREFIX}{pid}"), vars(receipt))


def load(repo: Repo, pid: int) -> Receipt | None:
    """A commit that was killed before an upgrade may have left one with other fields."""
    if not isinstance(saved := files.load(repo.state(f"{_PREFIX}{pid}")), dict):
        return None
    return Receipt(**{field: saved[field] for field in Receipt._fields if field in saved})


def unstamped(repo: Repo, head: Commit) -> dict[int, Receipt]:
    """The receipts for HEAD as Git made it, by process. That is about to stamp it, or was killed."""
    found = {pid: receipt for pid in owners(repo) if (receipt := load(repo, pid))}
    return {
        pid: receipt
        for pid, receipt in found.items()
        if receipt.head != head.oid and receipt.is_for(head) and repo.objects.resolve(receipt.stamped_tree)
    }


def discard(repo: Repo, pid: int) -> None:
    for path in (repo.state(f"{_PREFIX}{pid}"), *_pipes(repo, pid)):
        files.remove(path)


def _pipes(repo: Repo, pid: int) -> tuple[str, str]:
    """Where post-commit asks for the stamp, and is answered."""
    return repo.state(f"ask-{pid}"), repo.state(f"answer-{pid}")


def owners(repo: Repo) -> list[int]:
    """The processes that have left a receipt."""
    names = os.listdir(repo.state()) if os.path.isdir(repo.state()) else []
    ids = (name.removeprefix(_PREFIX) for name in names if name.startswith(_PREFIX))
    return [int(id) for id in ids if id.isdigit()]


def dead_owners(repo: Repo) -> list[int]:
    return [pid for pid in owners(repo) if not pid or not is_alive(pid)]


def stamp(repo: Repo, commit: Commit, receipt: Receipt) -> Receipt:
    # The message keeps its bytes, whatever its encoding.
    text = Message(commit.raw_message.decode(errors="surrogateescape")).stamped(receipt.trailers)
    message = text.encode(errors="surrogateescape")
    oid = commit.oid
    if (receipt.stamped_tree, message) != (commit.tree, commit.raw_message):
        oid = writing.rebuild(repo, commit, receipt.stamped_tree, message, receipt.signing_key)
        landing = Landing(oid, commit.tree, receipt.stamped_tree, receipt.adopted)
        landing.land(repo, commit.oid, f"stamp {commit.subject}")
    if receipt.finished is not None and receipt.finished == cache.started_feature(repo):
        cache.release_start(repo)
    return receipt.replace(made_as=commit.oid, stamped_as=oid)


def await_post_commit(repo: Repo, pid: int) -> str | None:
    """Fork. The child gives the name of the hook for which it is to stamp, and has that hook's stderr.

    The two talk through named pipes. Post-commit starts Python as usual unless it is told "taken", so the
    stamp never depends on this process.
    """
    if not pid or not (receipt := load(repo, pid)):
        return None
    try:
        for path in _pipes(repo, pid):
            os.mkfifo(path, 0o600)
        # Opened for both ways, a pipe needs nobody at its other end.
        ask, answer = (os.open(path, os.O_RDWR) for path in _pipes(repo, pid))
        if os.fork():
            return None
    except OSError:
        return None
    try:
        # Whoever runs the hooks may read their output to its end before Git goes on.
        nowhere = os.open(os.devnull, os.O_RDWR)
        for stream in range(3):
            os.dup2(nowhere, stream)
        while not (is_asked := select.select([ask], [], [], _POLL_SECONDS)[0]) and is_alive(pid):
            pass
        # A pipe that is left behind would stop any program that copies or searches the folder.
        for path in _pipes(repo, pid):
            files.remove(path)
        if not is_asked:
            os._exit(0)
        # commit-msg may have been given a temporary index.
        repo.env.pop("GIT_INDEX_FILE", None)
        hook, _, index = os.fsdecode(os.read(ask, 1 << 16)).removesuffix("\n").partition(" ")
        if index:
            repo.env["GIT_INDEX_FILE"] = index
        commit = repo.objects.commit(repo.head() or "")
        # To sign again or to judge again takes the hook's own terminal and environment.
        if not commit.signed and receipt.is_for(commit):
            os.write(answer, b"taken\n")
            os.dup2(answer, 2)
            return hook
    except BaseException:
        os._exit(0)
    os._exit(0)
