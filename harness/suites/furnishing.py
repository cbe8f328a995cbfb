"""What a checkout or a worker gets from the real folder beside its tree: dependencies and local files."""

from __future__ import annotations

import os
import re

from harness import files
from harness.git import worktree
from harness.git.repo import Repo
from harness.model import paths
from harness.suites import copying
from harness.suites.environment import Place

# Installing a project writes these beside its code, and its tests do not start without them.
_INSTALLED = ("_version.py", "version.py", "Cargo.lock")
_CACHE_MARKS = ("CACHEDIR.TAG", "CMakeCache.txt", "meson-private")
_CACHES = ("/.gradle", "/.next/cache", "/.tox", "/.nox", "/.turbo")
_GRADLE = ("build.gradle", "build.gradle.kts")

# Yarn's Plug'n'Play has a map of where each package lies, in place of `node_modules`.
_PLUG_AND_PLAY = (".pnp.cjs", ".pnp.data.json")
# Yarn starts no script without these.
_COMPANIONS = (".pnp.loader.mjs", ".yarn/install-state.gz")
_LOCATION = r'(?<="packageLocation": ")\.\.?/[^"]*'
# One package under several names. The number says how many folders to go up from `.yarn`.
_VIRTUAL = r"(\./\.yarn/__virtual__/[^/]+)/(\d+)/(.*)"


def is_build_cache(place: str) -> bool:
    """Whether a known tool keeps this folder, and sees for itself what in there is out of date."""
    folder, name = os.path.split(place)
    # pytest's would make `--last-failed` run other tests than a clone does.
    if name == ".pytest_cache" or os.path.islink(place) or not os.path.isdir(place):
        return False
    is_gradles = name == "build" and any(os.path.exists(f"{folder}/{one}") for one in _GRADLE)
    is_marked = any(os.path.exists(f"{place}/{mark}") for mark in _CACHE_MARKS)
    return place.endswith(_CACHES) or is_gradles or is_marked


class Furniture:
    """It starts to look at the real folder at once, and has the answer when it is first asked."""

    def __init__(self, repo: Repo, tree: str, with_dependencies: bool = True) -> None:
        self._repo, self._tree, self._with_dependencies = repo, tree, with_dependencies
        self._listing = repo.start("ls-files", "-z", "--others", "--directory")
        self._folders: list[str] = []  # of dependencies
        self._files: list[str] = []

    def paths(self) -> set[str]:
        if not self._listing.closed:
            self._choose([path.rstrip("/") for path in worktree.split(self._listing.output())])
        return {*self._folders, *self._files}

    def _choose(self, untracked: list[str]) -> None:
        repo, if_ignored, folders = self._repo, list[str](), list[str]()
        for path in untracked:
            name, place = path.rpartition("/")[2], repo.path(path)
            if (name == "node_modules" and os.path.isdir(place)) or os.path.isfile(f"{place}/pyvenv.cfg"):
                folders.append(path)
            elif paths.is_env_file(name) and os.path.isfile(place) and os.access(place, os.R_OK):
                self._files.append(path)
            elif name.endswith(".egg-info") and os.path.isdir(place):
                self._files += [f"{path}/{one.name}" for one in os.scandir(place) if one.is_file()]
            elif name in _INSTALLED or name in _PLUG_AND_PLAY:
                if_ignored.append(path)
        self._files += worktree.ignored(repo, if_ignored + self._included(folders))
        self._files = [path for path in self._files if not repo.objects.item(self._tree, path)]
        self._folders = [path for path in folders if self._with_dependencies and self._has_room_for(path)]

    def _has_room_for(self, path: str) -> bool:
        item, parent = self._repo.objects.item, os.path.dirname(path)
        return not item(self._tree, path) and bool(not parent or item(self._tree, parent))

    def _included(self, dependencies: list[str]) -> list[str]:
        """The tree's own `.worktreeinclude` counts, as only the owner may change that one."""
        repo = self._repo
        if not (item := repo.objects.item(self._tree, paths.INCLUDE)):
            return []
        patterns = repo.state("included", item[1])
        if not os.path.exists(patterns):
            files.write(patterns, repo.objects.blob(item[1]))
        apart = [f":(exclude,literal){path}" for path in dependencies]
        options = ("-z", "--others", "--ignored", f"--exclude-from={patterns}")
        return [path.rstrip("/") for path in worktree.split(repo.run("ls-files", *options, "--", *apart))]

    def bring(self, place: Place, notes: str) -> None:
        """Make the place's copies the same as the real ones. The folder `notes` keeps track of them."""
        if not self.paths() and not os.path.exists(notes):
            return
        copying.mirror({path: self._repo.path(path) for path in self._folders}, place, notes)
        for path in self._files:
            self._copy(path, place)

    def variables(self) -> dict[str, str]:
        """uv would install the project again in every run, perhaps into the real environment."""
        return {"UV_NO_SYNC": "1"} if self._folders or "UV_PROJECT_ENVIRONMENT" in os.environ else {}

    def lend(self, place: Place) -> None:
        """Give a worker what it has not got. What it has is its own, and stays."""
        for path in sorted(self.paths()):
            if os.path.lexists(target := os.path.join(place.folder, path)):
                continue
            if path in self._folders:
                copying.copy_folder(self._repo.path(path), target, place)
            else:
                self._copy(path, place)

    def _copy(self, path: str, place: Place) -> None:
        source, target = self._repo.path(path), os.path.join(place.folder, path)
        if os.path.basename(path) in _PLUG_AND_PLAY:
            copy_plug_and_play(source, target)
        else:
            # Through a link, a test could write to the real file.
            copying.make_same(os.path.realpath(source), target)


def furnish(repo: Repo, worker: Repo, with_dependencies: bool = True) -> None:
    """Give another worktree what a checkout gets."""
    tree = repo.objects.commit(worker.head() or "").tree
    Furniture(repo, tree, with_dependencies).lend(Place(repo, worker.root))


def copy_plug_and_play(source: str, target: str) -> None:
    """The copy leads to the packages that are installed, and to the workspaces beside `target`."""
    real, here = os.path.dirname(source), os.path.dirname(target)
    text = files.text(source)
    # In the script, the map stands between single quotes.
    quote = "\\'" if source.endswith(".cjs") else "'"
    text = re.sub(
        _LOCATION, lambda found: _moved(found[0].replace(quote, "'"), real, here).replace("'", quote), text
    )
    files.write(target, os.fsencode(text))
    for name in _COMPANIONS:
        if not os.path.lexists(f"{here}/{name}") and (data := files.read(f"{real}/{name}")):
            files.write(f"{here}/{name}", data)


def _moved(location: str, real: str, here: str) -> str:
    virtual = re.fullmatch(_VIRTUAL, location)
    path = os.path.normpath(f".yarn/{'../' * int(virtual[2])}{virtual[3]}" if virtual else location)
    if not path.startswith(("../", ".yarn/")):
        return location
    if not virtual:
        return f"{os.path.relpath(os.path.join(real, path), here)}/"
    parts = os.path.relpath(os.path.join(real, path), os.path.join(here, ".yarn")).split("/")
    return f"{virtual[1]}/{parts.count('..')}/{'/'.join(part for part in parts if part != '..')}/"
