"""A repository."""

from __future__ import annotations

import os

from harness import files
from harness.errors import ENVIRONMENT, USAGE, HarnessError
from harness.git.calls import Git, GitFailure
from harness.git.objects import Objects

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

# What `git rev-parse --local-env-vars` lists, split by whether it names a repository or settings.
LOCATION_VARIABLES = (
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_DIR",
    "GIT_GRAFT_FILE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_INTERNAL_SUPER_PREFIX",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
)
SETTING_VARIABLES = (
    "GIT_CONFIG",
    "GIT_CONFIG_COUNT",
    "GIT_CONFIG_PARAMETERS",
    "GIT_NO_REPLACE_OBJECTS",
    "GIT_REPLACE_REF_BASE",
)


class Repo(Git):
    """`root` is the top of the work tree, or the Git folder where the repository is bare.

    `listener` is told of long work that is done here.
    """

    def __init__(self, root: str, git_dir: str, env: dict[str, str], bare: bool = False) -> None:
        super().__init__(root, env)
        self.git_dir = git_dir
        self.bare = bare
        self.listener: Callable[[Any], None] = lambda event: None
        self.before_own_commit: Callable[[str], None] = lambda oid: None  # before HEAD moves to it
        self.hook_seconds: float | None = None  # how long a command may wait for the project's own hooks
        self.objects = Objects(self)
        self.parsed: dict[str, Any] = {}  # what higher layers keep of the objects that they have read
        common = files.text(os.path.join(git_dir, "commondir")).rstrip("\n")
        self.common_dir = os.path.normpath(os.path.join(git_dir, common)) if common else git_dir

    @classmethod
    def find(cls, folder: str = ".") -> Repo | None:
        """The repository that holds `folder`, whatever repository a hook's variables name."""
        env = {name: value for name, value in os.environ.items() if name not in LOCATION_VARIABLES}
        questions = ["--is-inside-work-tree", "--show-cdup", "--absolute-git-dir"]
        try:
            answers = Git(folder, {**env, "LC_ALL": "C"}).text("rev-parse", *questions)
        except GitFailure as failure:
            if "not a git repository" in failure.said:
                return None
            raise
        inside, _, rest = answers.partition("\n")
        if inside != "true":
            return cls(rest, rest, env, bare=True)
        way_up, _, git_dir = rest.partition("\n")
        return cls(os.path.normpath(os.path.join(os.path.realpath(folder), way_up)), git_dir, env)

    @classmethod
    def open(cls, folder: str = ".") -> Repo:
        repo = cls.find(folder) if os.path.isdir(folder) else None
        if repo is None:
            raise HarnessError(
                "no-repository",
                f"{os.path.abspath(folder)} is not in a Git repository",
                "change to your project's folder, or run `harness init` to start one here",
                ENVIRONMENT,
            )
        return repo

    @property
    def main_root(self) -> str:
        """The work tree that the linked ones belong to, where there is one."""
        return os.path.dirname(self.common_dir) if os.path.basename(self.common_dir) == ".git" else self.root

    def path(self, relative: str) -> str:
        return os.path.join(self.root, relative)

    def state(self, *names: str) -> str:
        """A place for this worktree's locks, receipts and raw logs."""
        return os.path.join(self.git_dir, "harness", *names)

    def shared_state(self, *names: str) -> str:
        """A place for what all worktrees share."""
        return os.path.join(self.common_dir, "harness", *names)

    def head(self) -> str | None:
        return self.objects.resolve("HEAD")

    def revision(self, name: str) -> str:
        """The commit that a user named."""
        oid = self.ask("rev-parse", "--quiet", "--verify", "--end-of-options", f"{name}^{{commit}}")
        if oid is None:
            raise HarnessError(
                "unknown-revision", f"{name!r} names no commit", "pick one from `harness checkpoints`", USAGE
            )
        return oid

    def branch(self) -> str | None:
        return self.ask("symbolic-ref", "--quiet", "HEAD")

    def __enter__(self) -> Repo:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
