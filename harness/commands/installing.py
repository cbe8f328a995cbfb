"""`harness install`, `doctor` and `uninstall --purge`."""

from __future__ import annotations

import contextlib
import glob
import os
import re

from harness import files
from harness import install as installing
from harness.commands.project_state import require_idle
from harness.errors import HarnessError
from harness.gate.replacing import FILES, Shelf
from harness.git import worktree
from harness.git.repo import Repo
from harness.git.worktree import Survey
from harness.install import checkup
from harness.model import entries, paths
from harness.model.text import some
from harness.results import Diagnosis, DoctorCheck, Installed, Problem
from harness.store import live_run
from harness.store.snapshot import Snapshot


def install(repo: Repo, mode: str | None) -> Installed:
    done = installing.install(repo, mode)
    problems = [Problem(code, message) for code, message in installing.problems(repo)]
    uncommitted = Survey(repo).changes().beyond_head if done.edits else []
    changed = [path for path in done.edits if path in uncommitted]
    return Installed(done.mode, changed, done.remarks, problems, done.advice, Snapshot.head(repo).initialised)


def doctor(repo: Repo) -> Diagnosis:
    checks = [
        DoctorCheck(True, name, found, None, None)
        if isinstance(found, str)
        else DoctorCheck(False, name, found.cause, found.code, found.fix)
        for name, found in checkup.examine(repo).items()
    ]
    return Diagnosis(all(check.ok for check in checks), checks)


_OWN = (paths.LIST, paths.LOG, paths.INIT_SCRIPT, paths.FOLDER)
_INSTRUCTIONS, _ATTRIBUTES, _IGNORE = "AGENTS.md", ".gitattributes", ".gitignore"
_OURS = re.compile(b"|".join([b"# harness:", *(re.escape(f"/{name}".encode()) for name in _OWN)]))
_BLOCK = re.compile(rb"(?s)(?:(?<=\n)\r?\n)?<!-- harness:begin -->.*?<!-- harness:end -->\r?\n?")


class Purge:
    """Takes out what `init` added. Its commit tells what that was, whichever release made it.

    Nothing is committed, and nothing is lost: what is deleted is in the history, or else goes on a shelf.
    """

    def __init__(self, repo: Repo) -> None:
        """It refuses here, before the hooks are taken out."""
        require_idle(repo)
        if live_run.read(repo) is not None:
            fix = "end it with `harness stop --now`, and run this command again"
            raise HarnessError("in-progress", "a run is under way here", fix)
        self._repo = repo
        self._before, self._init = _adoption(repo)
        self._remarks: list[str] = []

    def run(self) -> list[str]:
        """Gives remarks for the user."""
        self._remove_own_files()
        self._rewrite(_INSTRUCTIONS, _BLOCK.sub(b"", self._read(_INSTRUCTIONS)))
        for name in (_ATTRIBUTES, *sorted(glob.glob(".*ignore", root_dir=self._repo.root))):
            lines = self._added_lines(name)
            if name == _IGNORE:
                lines = [line for line in lines if not self._still_hides(line)]
            self._rewrite(name, _without(self._read(name), lines))
        common = self._repo.common_dir
        for state in (f"{common}/harness", *glob.glob(f"{glob.escape(common)}/worktrees/*/harness")):
            files.remove_tree(state)
        if others := self._repo.ask("grep", "-l", "harness audit", "--", "*.yml", "*.yaml"):
            self._remarks.append(f"delete the harness's CI job in {some(others.splitlines())} yourself")
        return self._remarks

    def _read(self, name: str) -> bytes:
        path = self._repo.path(name)
        return (files.read(path) or b"") if os.path.isfile(path) else b""

    def _target(self, name: str) -> str:
        """`init` wrote through links."""
        return os.path.relpath(os.path.realpath(self._repo.path(name)), os.path.realpath(self._repo.root))

    def _remove_own_files(self) -> None:
        repo, shelf = self._repo, Shelf(self._repo)
        uncommitted = set(worktree.Survey(repo).changes().beyond_head)
        listed = worktree.split(repo.run("ls-files", "-z", "-c", "-o", "--exclude-standard", "--", *_OWN))
        for name in listed:
            path = repo.path(name)
            if not os.path.lexists(path):
                continue
            if self._before.item(name):
                self._give_back(name, is_edited=name in uncommitted)
            elif name in uncommitted or os.path.isdir(path):
                shelf.take(path, FILES + name)
            else:
                files.remove(path)
        for folder, _, _ in os.walk(repo.path(paths.FOLDER), topdown=False):
            with contextlib.suppress(OSError):
                os.rmdir(folder)
        if shelf.names:
            self._remarks.append(f"what was not committed of the harness's files is now in {shelf.folder}")

    def _give_back(self, name: str, is_edited: bool) -> None:
        """A file that `init` adopted is the user's, and so is what has become of it since."""
        if is_edited or not self._init or Snapshot.head(self._repo).item(name) != self._init.item(name):
            self._remarks.append(f"{name} stays as it is now, since it was here before `harness init`")
        elif self._init.item(name) != self._before.item(name):
            self._repo.run("--literal-pathspecs", "restore", f"--source={self._before.oid}", "--", name)

    def _added_lines(self, name: str) -> list[bytes]:
        if self._init is None:
            return [
                line for line in self._read(name).splitlines() if name == _ATTRIBUTES and _OURS.match(line)
            ]
        old, new = (
            (tree.read(self._target(name)) or b"").splitlines() for tree in (self._before, self._init)
        )
        return new[len(old) :]

    def _still_hides(self, line: bytes) -> bool:
        """With the gate gone, only that line keeps a file such as `.env` out of the next `git add -A`."""
        pattern = os.fsdecode(line)
        if not pattern or pattern[0] in "#!":
            return False
        listed = self._repo.run("ls-files", "-z", "-o", "-i", "--directory", f"--exclude={pattern}")
        hidden = [path for path in worktree.split(listed) if not paths.is_cache(path)]
        if hidden:
            self._remarks.append(f"{_IGNORE} keeps `{pattern}`, which hides {some(hidden)}")
        return bool(hidden)

    def _rewrite(self, name: str, rest: bytes) -> None:
        target = self._target(name)
        if rest == self._read(name) or target.startswith(".." + os.sep):
            return
        old = self._before.read(target)
        if old is None and not rest.strip():
            files.remove(self._repo.path(target))
        else:
            # `init` had to end the last line.
            worktree.write(self._repo, target, old if old and old == rest.rstrip(b"\r\n") else rest)


def _adoption(repo: Repo) -> tuple[Snapshot, Snapshot | None]:
    """The tree before `init`, and its commit. That is None where it was squashed, or is not in the clone."""
    adding = repo.ask("log", "--no-renames", "--diff-filter=A", "--format=%H %P", "--", paths.CONFIG) or ""
    for oid, *parents in map(str.split, adding.splitlines()):
        before, commit = Snapshot.of(repo, next(iter(parents), None)), Snapshot.of(repo, oid)
        known = entries.ids_in(before.log)
        kinds = [entry.kind for entry in entries.parse(commit.log) if entry.id not in known]
        is_cut_off = bool(commit.commit and commit.commit.parents) and not parents
        if "init" in kinds:
            return before, commit if kinds == ["init"] and not is_cut_off else None
    return Snapshot.of(repo, None), None


def _without(text: bytes, added: list[bytes]) -> bytes:
    """The user may have written more lines above, below and between ours."""
    lines = text.splitlines(keepends=True)
    place = len(lines)
    for ours in reversed(added):
        found = [index for index, line in enumerate(lines) if line.rstrip(b"\r\n") == ours]
        # A blank line is ours only directly above one that was.
        if found := [index for index in found if ours or index == place - 1]:
            del lines[place := found[-1]]
    return b"".join(lines)
