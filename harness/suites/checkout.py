"""Show a tree in a folder of its own, and run the project's commands there.

The folder is kept from one run to the next, so only what differs is written, and builds stay incremental.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from harness import files
from harness.errors import HarnessError
from harness.git import worktree
from harness.git.calls import Git, GitFailure
from harness.git.objects import SUBMODULE
from harness.git.repo import LOCATION_VARIABLES, Repo
from harness.model import paths
from harness.model.settings import Config
from harness.model.suite_run import SuiteRun
from harness.suites import lacking, running
from harness.suites.environment import Place
from harness.suites.furnishing import Furniture, is_build_cache
from harness.suites.homes import Home
from harness.suites.placement import Placement
from harness.suites.request import SuiteRequest

_PLAIN = (
    "core.sparseCheckout=false",
    "core.splitIndex=false",
    "core.fsmonitor=false",
    "core.untrackedCache=false",
    "core.ignoreStat=false",
    "core.hooksPath=/dev/null",
    # One user's taste in line endings would break scripts that work in their folder and in every clone.
    "core.autocrlf=false",
    # Setting a document's time of access is no change of it.
    "core.trustctime=false",
)
_CONFIG = "[core]\n\trepositoryformatversion = {version}\n\ttrustctime = false\n"
_SHA256 = "[extensions]\n\tobjectformat = sha256\n"
_MOST_NEIGHBOURS = 200


def run(repo: Repo, tree: str, head: str | None, request: SuiteRequest) -> SuiteRun:
    """Run the commands on `tree`. Git commands there see the commit `head`."""
    builds = _builds(repo, request.config, tree)
    with Home(repo) as home:
        checkout = Checkout(repo, home)
        checkout.show(tree, head)
        return checkout.run(request.replace(builds=builds))


@contextmanager
def shown(
    repo: Repo, tree: str, head: str | None, config: Config
) -> Iterator[Callable[[SuiteRequest], SuiteRun]]:
    """Show and build `tree` once, for many quiet runs. Several threads may make them at a time."""
    builds = _builds(repo, config, tree)
    with Home(repo) as home:
        checkout = Checkout(repo, home)
        checkout.show(tree, head)
        for command, result in (checkout.run(SuiteRequest(config, builds)).results if builds else {}).items():
            if not result.succeeded:
                raise HarnessError("tests-failed", f"`{command}` {result.problem}", f"see {result.output}")
        try:
            yield checkout.run_aside
        finally:
            files.remove_tree(f"{home.folder}/aside")


def _builds(repo: Repo, config: Config, tree: str) -> list[str]:
    placement = Placement.of(repo, config, tree)
    if placement.reaches_real_folder:
        raise HarnessError("system", f"this clone tests in place, as {placement.why}", "see `harness status`")
    return placement.builds


class Checkout:
    def __init__(self, repo: Repo, home: Home) -> None:
        self._repo, self.home = repo, home.folder
        # Tools name things after the project's folder.
        name = os.path.basename(os.path.realpath(repo.root)) or "root"
        self.folder = os.path.join(home.folder, "tree", name)
        self._documents = Documents(self.folder, os.path.join(home.folder, "documents"))

    def run(self, request: SuiteRequest, watch: AbstractContextManager[None] | None = None) -> SuiteRun:
        """Test the tree that was shown last. `watch` is entered for just the time of the tests."""
        request = request.replace(variables=self._furniture.variables() | request.variables)
        with watch or nullcontext():
            found = running.run(request, self._place, f"{self.home}/fence")
        found.unread = self._documents.unread()
        if found.missing or any(map(request.has_failed, found.results.values())):
            lacking.explain(self._repo, self._tree, request, found, self._furniture.paths())
        return found

    def run_aside(self, request: SuiteRequest) -> SuiteRun:
        """It asks Git nothing, tells no listener, and keeps no output."""
        request = request.replace(variables=self._furniture.variables() | request.variables)
        own = f"{self.home}/aside/{os.urandom(4).hex()}"
        try:
            return running.Commands(request, self._place, f"{own}/logs", own, lambda event: None).run()
        finally:
            files.remove_tree(own)

    def show(self, tree: str, head: str | None, with_dependencies: bool = True) -> Place:
        """Make the files exactly those of `tree`, and add what the project has installed."""
        self._repo.objects.flush()
        self._documents.unread()  # A run that was killed may have read some, and Git is about to.
        self._tree, self._place = tree, Place(self._repo, self.folder)
        self._furniture = furniture = Furniture(self._repo, tree, with_dependencies)
        try:
            names, extra = self._write(self._repo, "", tree, head)
            _clear(self.folder, extra, furniture.paths())
        except (GitFailure, OSError):
            # The last tests may have left anything here, such as a read-only folder.
            for name in ("tree", "indexes"):
                files.remove_tree(os.path.join(self.home, name))
            names, _ = self._write(self._repo, "", tree, head)
        furniture.bring(self._place, os.path.join(self.home, "copies"))
        self._link_neighbours()
        self._documents.watch(names)
        return self._place

    def _write(self, repo: Repo, inner: str, tree: str, head: str | None) -> tuple[list[str], list[str]]:
        """Of the project, or of its submodule at `inner`. Gives the tree's files, and what else is there."""
        folder = os.path.join(self.folder, inner)
        index = os.path.join(self.home, "indexes", inner, "%index")
        os.makedirs(folder, exist_ok=True)
        os.makedirs(os.path.dirname(index), exist_ok=True)
        refs = repo.start(
            "for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/tags", "refs/remotes"
        )
        is_new = not os.path.exists(index)
        files.remove(f"{index}.lock")
        # The real repository writes the files, as it has the filters, such as LFS and git-crypt.
        env = {name: value for name, value in repo.env.items() if name not in LOCATION_VARIABLES}
        git = Git(folder, env | {"GIT_DIR": repo.git_dir, "GIT_WORK_TREE": folder, "GIT_INDEX_FILE": index})
        plain = [word for setting in _PLAIN for word in ("-c", setting)]
        writing = git.start(*plain, "read-tree", "--reset", "-u", "--no-recurse-submodules", tree)
        try:
            _lend_history(repo, os.path.join(folder, ".git"), head, refs.output(), len(tree) == 64)
        finally:
            writing.output()
        os.link(index, os.path.join(folder, ".git", "index"))
        listed = worktree.split(git.run(*plain, "ls-files", "-z", "-t", "--stage", "--others", "--directory"))
        rows = [row[2:] for row in listed if row[0] != "?"]
        # Git rewrites no file because its attributes have changed.
        attributes = [row for row in rows if row.endswith(".gitattributes")]
        if files.load(f"{index}.attributes") != attributes:
            if not is_new:
                files.remove(index)
                return self._write(repo, inner, tree, head)
            files.save(f"{index}.attributes", attributes)
        extra = [inner + row[2:].rstrip("/") for row in listed if row[0] == "?"]
        for row in rows:
            if row.startswith(SUBMODULE):
                facts, _, path = row.partition("\t")
                extra += self._write_submodule(repo, inner, path, facts.split()[1])
        return [row.partition("\t")[2] for row in rows], extra

    def _write_submodule(self, repo: Repo, inner: str, path: str, commit: str) -> list[str]:
        """One that the real folder has not fetched stays empty."""
        if worktree.is_repository(repo, path):
            with Repo.open(repo.path(path)) as submodule:
                if found := submodule.objects.find_commit(commit):
                    return self._write(submodule, f"{inner}{path}/", found.tree, commit)[1]
        return [f"{inner}{path}/{name}" for name in os.listdir(os.path.join(self.folder, inner, path))]

    def _link_neighbours(self) -> None:
        wanted = neighbours(self._repo)
        here, own = os.path.split(self.folder)
        wanted.pop(own, None)
        for entry in list(os.scandir(here)):
            if entry.is_symlink() and os.readlink(entry.path) == wanted.get(entry.name):
                del wanted[entry.name]
            elif entry.name != own:
                files.remove_tree(entry.path)
        for name, real in wanted.items():
            os.symlink(real, os.path.join(here, name))


def neighbours(repo: Repo) -> dict[str, str]:
    """A project may depend on a folder beside it, or beside its main work tree, as in `../shared`."""
    return _beside(repo.main_root) | _beside(os.path.realpath(repo.root))


def _beside(root: str) -> dict[str, str]:
    found = {os.path.basename(path): path for path in files.inside(os.path.dirname(root)) if path != root}
    shown = {name: path for name, path in found.items() if name[0] != "."}
    return shown if len(shown) <= _MOST_NEIGHBOURS else {}


def _lend_history(repo: Repo, git_dir: str, head: str | None, refs: bytes, is_sha256: bool) -> None:
    """Make a repository that reads our objects, and has copies of our refs, so that no test can touch them.

    `git init` and `git fetch` would take longer than the rest of a commit.
    """
    files.remove_tree(git_dir)
    for name in ("refs", "objects/info"):
        os.makedirs(os.path.join(git_dir, name))
    branch = files.read(os.path.join(repo.git_dir, "HEAD")) or b""
    rows = refs.splitlines(keepends=True)
    is_on_branch = head is not None and branch.replace(b"ref:", head.encode()) in rows
    contents = {
        "HEAD": branch if is_on_branch else (head or "ref: refs/heads/main").encode() + b"\n",
        "config": (_CONFIG.format(version=int(is_sha256)) + _SHA256 * is_sha256).encode(),
        "packed-refs": refs,
        "objects/info/alternates": os.fsencode(os.path.join(repo.common_dir, "objects")) + b"\n",
        "shallow": files.read(os.path.join(repo.common_dir, "shallow")),
    }
    for name, data in contents.items():
        if data:
            with open(os.path.join(git_dir, name), "wb") as file:
                file.write(data)


def _is_fresh_bytecode(place: str) -> bool:
    """Python would take bytecode for fresh whose source has the same size and the same second."""
    folder, found, name = place.rpartition("/__pycache__/")
    source = f"{folder}/{name.partition('.')[0]}.py"
    is_bytecode = found and name.endswith(".pyc") and os.path.isfile(source)
    return bool(is_bytecode) and os.stat(source).st_ctime_ns < os.lstat(place).st_mtime_ns


def _clear(folder: str, extra: list[str], kept: set[str]) -> None:
    """Remove these paths, but for what is `kept` and the caches of builds, which may lie inside them."""
    for path in extra:
        place = os.path.join(folder, path)
        if path in kept or is_build_cache(place) or _is_fresh_bytecode(place):
            continue
        if os.path.islink(place) or not os.path.isdir(place):
            files.remove(place)
        else:
            _clear(folder, [f"{path}/{name}" for name in os.listdir(place)], kept)
            if not os.listdir(place):
                os.rmdir(place)


def is_code(path: str) -> bool:
    """As against what Git, editors and the harness itself read at any time."""
    return not (
        path in paths.REQUIRED or paths.is_document(path) or "/." in f"/{path}" or paths.is_cache(path)
    )


def _date_back(path: str) -> None:
    """Under `relatime`, a read moves the time of access only if that is older than the file."""
    found = os.lstat(path)
    if found.st_atime_ns:
        os.utime(path, ns=(0, found.st_mtime_ns), follow_symlinks=False)


def _was_read(path: str) -> bool:
    try:
        return bool(os.lstat(path).st_atime_ns)
    except OSError:
        return True


class Documents:
    """Sees which documents the tests read, in any language, by their times of access.

    A warm cache hides later reads, so a document that was read once counts as read from then on.
    """

    def __init__(self, folder: str, notes: str) -> None:
        self._folder, self._notes = folder, notes
        self._watched: set[str]
        self._read: set[str]
        self._watched, self._read = files.load(notes) or (set(), set())

    def watch(self, names: list[str]) -> None:
        """Call it once Git has written the files, as Git reads some too."""
        self._watched = set(filter(paths.is_document, names)) - self._read
        for path in self._watched:
            _date_back(f"{self._folder}/{path}")
        self._save(read=set())
        # No read shows on a disk that is mounted with `noatime`.
        _date_back(self._notes)
        files.read(self._notes)
        if not _was_read(self._notes):
            self._save(read=self._watched)

    def unread(self) -> set[str]:
        if read := {path for path in self._watched if _was_read(f"{self._folder}/{path}")}:
            self._save(read)
        return self._watched

    def _save(self, read: set[str]) -> None:
        self._watched, self._read = self._watched - read, self._read | read
        files.save(self._notes, (self._watched, self._read))
