"""A checkout in a temporary folder, which uses the project's dependencies but none of its own files."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from harness import files
from harness.git import trees, worktree
from harness.git.calls import Git
from harness.git.objects import SUBMODULE
from harness.git.repo import LOCATION_VARIABLES, Repo
from harness.model.settings import Config
from harness.model.text import matches
from harness.process import Piped
from harness.suites import environment, plug_and_play
from harness.suites.request import SuiteRequest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from harness.model.plan import Data

INCLUDE = ".worktreeinclude"
_REDIRECT = os.path.join(os.path.dirname(os.path.abspath(__file__)), "redirect")
# It outlives a kill of ours, and then lets the tests' own processes end before it removes their folder.
_REMOVER = 'exec 2>/dev/null; read _ || sleep 1; chmod -R u+rwX "$0"; rm -rf "$0"'
_ENVIRONMENTS = (".venv", "venv")
_PACKAGES = "node_modules"
_PACKAGE_CACHES = (".cache", ".vite", ".vite-temp", ".vitest")
# Installing a project writes these beside its code, and its tests do not start without them.
_INSTALLED = ("*.egg-info", "_version.py", "version.py", "Cargo.lock")
_PLAIN_CHECKOUT = (
    "core.sparseCheckout=false",
    "core.splitIndex=false",
    "core.fsmonitor=false",
    "core.hooksPath=/dev/null",
)


def borrow_objects(repo: Repo, folder: str, oid: str) -> None:
    """Make `folder` a repository of its own that reads our objects, so that no test can touch our refs."""
    hashing = "sha256" if len(oid) == 64 else "sha1"
    _git(repo, folder).run("init", "--quiet", "--template=", f"--object-format={hashing}")
    objects = os.fsencode(os.path.join(repo.common_dir, "objects"))
    files.write(os.path.join(folder, ".git", "objects", "info", "alternates"), objects + b"\n")
    if os.path.exists(shallow := os.path.join(repo.common_dir, "shallow")):
        shutil.copy(shallow, os.path.join(folder, ".git"))


def _git(repo: Repo, folder: str) -> Git:
    return Git(folder, {name: value for name, value in repo.env.items() if name not in LOCATION_VARIABLES})


def _ignored(repo: Repo, *options: str) -> list[str]:
    return [
        path.rstrip("/")
        for path in worktree.split(repo.run("ls-files", "-z", "--others", "--ignored", *options))
    ]


def copy_included(repo: Repo, folder: str) -> list[str]:
    """Copy the ignored files that `.worktreeinclude` names into another checkout, and give their paths."""
    if not os.path.isfile(repo.path(INCLUDE)) or not (
        named := _ignored(repo, f"--exclude-from={repo.path(INCLUDE)}")
    ):
        return []
    asked = repo.start("check-ignore", "-z", "--stdin").finish(worktree.join([f"./{path}" for path in named]))
    found = [path.removeprefix("./") for path in worktree.split(asked.output)]
    for path in found:
        _copy(repo.path(path), os.path.join(folder, path))
    return found


def _copy(source: str, target: str) -> None:
    if os.path.isdir(source) and not os.path.islink(source):
        shutil.copytree(
            source, target, symlinks=True, ignore=shutil.ignore_patterns(".git"), dirs_exist_ok=True
        )
    elif not os.path.lexists(target):
        os.makedirs(os.path.dirname(target), exist_ok=True)
        shutil.copy2(source, target, follow_symlinks=False)


@contextmanager
def checkout(repo: Repo, head: str) -> Iterator[Scratch]:
    """`head` is the commit that Git commands see there. The folder goes even if we are killed."""
    home = os.path.join(os.path.realpath(tempfile.gettempdir()), f"harness-scratch-{os.urandom(8).hex()}")
    # The remover starts first, so that there is no moment at which a kill leaves the folder behind.
    remover = Piped(["/bin/sh", "-c", _REMOVER, home], {"PATH": os.defpath}, own_group=True)
    try:
        os.mkdir(home, 0o700)
        yield Scratch(repo, home, head)
    finally:
        remover.finish(b"\n")


class Scratch:
    def __init__(self, repo: Repo, home: str, head: str) -> None:
        self._repo, self._root = repo, os.path.realpath(repo.root)
        self.folder = os.path.join(home, "tree", os.path.basename(self._root))
        self._strays = os.path.join(home, "strays")
        os.makedirs(self.folder)
        borrow_objects(repo, self.folder, head)
        _git(repo, self.folder).run(
            "-c", "core.hooksPath=/dev/null", "update-ref", "--no-deref", "HEAD", head
        )
        self._ignored = _ignored(repo, "--exclude-standard", "--directory")
        self._tree: str | None = None

    def show(self, tree: str) -> None:
        """Make the files those of `tree`. Nothing that an earlier run built from other files stays."""
        repo, git = self._repo, _git(self._repo, self.folder)
        repo.objects.flush()
        if self._tree:
            git.run("--git-dir=.git", "clean", "-ffdxq", f"--exclude={_PACKAGES}")
        # Our own repository checks it out, as it has the filters, such as LFS.
        place = {
            "GIT_DIR": repo.git_dir,
            "GIT_WORK_TREE": self.folder,
            "GIT_INDEX_FILE": f"{self.folder}/.git/index",
        }
        settings = [word for setting in _PLAIN_CHECKOUT for word in ("-c", setting)]
        git.run(*settings, "read-tree", "--reset", "-u", "--no-recurse-submodules", tree, env=place)
        self._tree = tree
        if repo.objects.item(tree, ".gitmodules"):
            for path, (_, item) in trees.difference(repo.objects, None, tree).items():
                if item and item[0] == SUBMODULE and os.path.isdir(repo.path(path)):
                    _copy(repo.path(path), os.path.join(self.folder, path))
        self._furnish()

    def _furnish(self) -> None:
        for path in dict.fromkeys([*self._ignored, *_ENVIRONMENTS, _PACKAGES]):
            source, target, name = f"{self._root}/{path}", f"{self.folder}/{path}", os.path.basename(path)
            if os.path.lexists(target) or not (
                os.path.exists(source) and os.path.isdir(os.path.dirname(target))
            ):
                continue
            if name == _PACKAGES:
                self._link_packages(source, target)
            elif os.path.isfile(f"{source}/pyvenv.cfg"):
                os.symlink(source, target)
            elif name in plug_and_play.MAPS:
                plug_and_play.copy_install(source, target)
            elif any(matches(pattern, name) for pattern in _INSTALLED):
                _copy(source, target)
        copy_included(self._repo, self.folder)

    def _link_packages(self, source: str, target: str) -> None:
        """A link to the whole folder would lead a workspace's packages back to the real tree."""
        os.mkdir(target)
        for entry in list(os.scandir(source)):
            place = os.path.join(target, entry.name)
            if entry.is_symlink():
                real = os.path.realpath(entry.path)
                os.symlink(
                    real
                    if _PACKAGES in os.path.relpath(real, self._root).split(os.sep)
                    else self.moved(real),
                    place,
                )
            elif entry.is_dir() and (entry.name.startswith("@") or entry.name == ".bin"):
                self._link_packages(entry.path, place)
            elif entry.name not in _PACKAGE_CACHES:
                os.symlink(entry.path, place)

    def moved(self, text: str) -> str:
        """A path or a command, with the real tree's place changed to this one."""
        for root in {self._root, self._repo.root}:
            for end in "/:'\" ;\0":
                text = f"{text}\0".replace(root + end, self.folder + end)[:-1]
        return text

    def request(self, config: Config, commands: list[str], env: dict[str, str]) -> SuiteRequest:
        """To run here what the project runs in the real tree."""

        def moved(data: Data) -> Data:
            return data | {key: self.moved(data[key]) for key in ("test", "run", "serve") if data.get(key)}

        suites = [moved(suite) for suite in config.data.get("suites") or ()]
        here, repo = Config(moved(config.data) | {"suites": suites}), self._repo
        commands = [*map(self.moved, commands)]
        return SuiteRequest(
            self.folder, repo.state("runs"), here, commands, env=env, shared=repo.shared_state()
        )

    def environment(self, modules: list[str]) -> dict[str, str]:
        """`modules` are the Python modules of the work, which must not come from an installed copy."""
        env = environment.for_project(self._repo.root)
        env |= {name: self.moved(env[name]) for name in ("PATH", "PYTHONPATH", "NODE_PATH") if name in env}
        return env | {
            "PYTHONPATH": os.pathsep.join(filter(None, [_REDIRECT, env.get("PYTHONPATH")])),
            "NODE_OPTIONS": f'{env.get("NODE_OPTIONS", "")} --require "{_REDIRECT}/strays.cjs"'.strip(),
            "HARNESS_REAL_TREE": self._root,
            "HARNESS_SCRATCH_TREE": self.folder,
            "HARNESS_WORK_MODULES": " ".join(modules[:1000]),
            "HARNESS_STRAYS": self._strays,
            # What is built here must never be taken for a build of the real files. Dependencies are kept.
            "CARGO_TARGET_DIR": self._repo.state("scratch-target"),
            # uv would install the scratch tree into the project's own environment.
            "UV_NO_SYNC": "1",
        }

    def strays(self) -> list[str]:
        """The files of the project that the tests loaded from somewhere else than this checkout."""
        return os.fsdecode(files.read(self._strays) or b"").splitlines()
