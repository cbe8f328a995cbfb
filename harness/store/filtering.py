"""Working files as Git would store them, for the commits that the harness makes without `git add`."""

from __future__ import annotations

from collections.abc import Callable

from harness.errors import USAGE, HarnessError
from harness.git import worktree
from harness.git.objects import SUBMODULE
from harness.git.repo import Repo
from harness.model import paths
from harness.model.text import one_line
from harness.store.snapshot import Snapshot

_READ_FROM_COMMITS = (paths.LIST, paths.LOG, paths.KNOWLEDGE, *paths.OWNERS)


def other_repository(head: Snapshot, path: str) -> str | None:
    """The submodule or nested repository that holds the path."""
    folders = (path[:end] for end, character in enumerate(path) if character == "/")
    for folder in folders:
        if worktree.is_repository(head.repo, folder) or (head.item(folder) or ("",))[0] == SUBMODULE:
            return folder
    return None


def _cleaned(repo: Repo, path: str, data: bytes) -> str:
    return repo.text("hash-object", "-w", f"--path={path}", "--stdin", data=data)


def stored(head: Snapshot, contents: dict[str, bytes]) -> dict[str, bytes]:
    """These files after Git's clean filter. Refuses those that a commit cannot hold."""
    found = {}
    for path, data in contents.items():
        name = one_line(path, 200)
        if inner := other_repository(head, path):
            problem = f"{name} belongs to the repository in {one_line(inner, 200)}, and not to this one"
            raise HarnessError("no-file", problem, "use a copy of it outside that folder", USAGE)
        is_as_committed = data == head.read(path)
        found[path] = data if is_as_committed else head.repo.objects.blob(_cleaned(head.repo, path, data))
        if path in _READ_FROM_COMMITS and found[path].split() != data.split():
            problem = f"a Git filter changes {name}, which the harness must be able to read in every commit"
            fix = f"if it may be committed as it is, end .gitattributes with the line `/{name} -filter`"
            raise HarnessError("filtered-file", problem, fix)
    return found


def edited(repo: Repo, path: str, oid: str | None, edit: Callable[[bytes | None], bytes]) -> str:
    """The blob after an edit of the text that it stands for, which a filter may have encrypted."""
    if oid is None:
        return _cleaned(repo, path, edit(None))
    if not worktree.filtered(repo, [path]):
        return repo.objects.put("blob", edit(repo.objects.blob(oid)))
    repo.objects.flush()
    return _cleaned(repo, path, edit(repo.run("cat-file", "--filters", f"--path={path}", oid)))
