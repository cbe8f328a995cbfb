"""Keep copies of installed dependencies, which lead nowhere back to the real folder.

Links would be quicker, but an install or a code generator writes through them, and some tools reject them.
"""

from __future__ import annotations

import os
import stat
import time
from operator import attrgetter

from harness import files
from harness.errors import ENVIRONMENT, HarnessError
from harness.git import worktree
from harness.process import Piped
from harness.suites.environment import Place

# Each copy has its own of these.
_CACHES = frozenset((".cache", ".vite", ".vite-temp", ".vitest", ".tmp", "__pycache__"))
# The files in which installers write the project's own path, as tests for `find`.
_WITH_PATHS = (
    "-path */bin/* -o -path */.bin/* -o -name *.pth -o -name *.egg-link -o -name __editable__*.py"
    " -o -name pyvenv.cfg -o -name direct_url.json -o -name .modules.yaml -o -name .pnpm-workspace-state*"
).split()
_LARGEST_SCRIPT = 1 << 20
_COMPARED = attrgetter("st_mode", "st_size", "st_mtime_ns")
# A file's times come from a clock that moves in steps of a few milliseconds.
_TICK = 0.012


def _start(*argv: str) -> Piped:
    return Piped(list(argv), {"PATH": os.environ.get("PATH", os.defpath)})


def mirror(folders: dict[str, str], place: Place, notes: str) -> None:
    """Bring the copy at each path up to date, whether the real folder has changed or a test wrote to it."""
    sources = {os.path.join(place.folder, path): os.path.realpath(real) for path, real in folders.items()}
    known: dict[str, tuple[str, int]] = files.load(f"{notes}/folders") or {}
    now = {target: (source, os.stat(source).st_ino) for target, source in sources.items()}
    kept = {
        target: source
        for target, source in sources.items()
        if known.get(target) == now[target] and os.path.isdir(target) and not os.path.islink(target)
    }
    began, changed = time.time() - _TICK, _changed(kept, notes)
    if not any(changed.values()) and known.keys() == now.keys() == kept.keys():
        return
    # After a kill from here on, everything is copied anew.
    files.remove(f"{notes}/folders")
    for target in known.keys() - now.keys():
        files.remove_tree(target)
    for target, source in sources.items():
        if target not in kept:
            files.remove_tree(target)
            copy_folder(source, target, place)
        elif changed[target]:
            for name in changed[target]:
                make_same(f"{source}/{name}", f"{target}/{name}")
            _relocate(source, target, place)
    for name in ("began", "ended"):
        files.write(f"{notes}/{name}", b"")
    os.utime(f"{notes}/began", (began, began))
    files.save(f"{notes}/folders", now)
    time.sleep(_TICK)


def _changed(sources: dict[str, str], notes: str) -> dict[str, set[str]]:
    """For each copy, the names at its top that have changed on either side since it was made."""
    sides = {
        "began": {source: target for target, source in sources.items()},
        "ended": {one: one for one in sources},
    }
    # No program can set the time of a change back, and `find` reads it several times faster than Python.
    calls = [
        (tops, _start("find", *tops, "-cnewer", f"{notes}/{name}", "-print0"))
        for name, tops in sides.items()
        if tops
    ]
    found = {target: set(os.listdir(source)) ^ set(os.listdir(target)) for target, source in sources.items()}
    for tops, call in calls:
        for path in worktree.split(call.finish().output):
            top = next(top for top in tops if f"{path}/".startswith(f"{top}/"))
            if (inner := path[len(top) + 1 :]) and "/__pycache__" not in inner:
                found[tops[top]].add(inner.partition("/")[0])
    return {target: names - _CACHES for target, names in found.items()}


def copy_folder(source: str, target: str, place: Place) -> None:
    source = os.path.realpath(source)
    os.makedirs(target)
    _copy([f"{source}/{name}" for name in os.listdir(source) if name not in _CACHES], target)
    _relocate(source, target, place)


def _copy(sources: list[str], target: str) -> None:
    """`cp` shares the blocks of the two files where the disk can."""
    for start in range(0, len(sources), 400):
        if (ended := _start("cp", "-pRP", *sources[start : start + 400], target).finish()).code:
            said = "".join(ended.errors.decode(errors="replace").splitlines()[:1])
            fix = "free some disk space or set TMPDIR to a larger disk, and see that you may read the file"
            raise HarnessError("system", f"the dependencies cannot be copied: {said}", fix, ENVIRONMENT)


def _look(path: str) -> os.stat_result | None:
    try:
        return os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None


def make_same(source: str, target: str) -> None:
    """Of a file or a whole folder, and judged by sizes and times."""
    real, copy = _look(source), _look(target)
    if real and copy and stat.S_ISDIR(real.st_mode) and stat.S_ISDIR(copy.st_mode):
        for name in {*os.listdir(source), *os.listdir(target)} - {"__pycache__"}:
            make_same(f"{source}/{name}", f"{target}/{name}")
        return
    if real and copy and _COMPARED(real) == _COMPARED(copy):
        return
    files.remove_tree(target)
    if real and stat.S_ISREG(real.st_mode) and real.st_size < _LARGEST_SCRIPT:
        files.write(target, files.read(source) or b"", stat.S_IMODE(real.st_mode))
        os.utime(target, ns=(real.st_atime_ns, real.st_mtime_ns))
    elif real:
        os.makedirs(os.path.dirname(target), exist_ok=True)
        _copy([source], target)


def _relocate(source: str, target: str, place: Place) -> None:
    """Point scripts, editable installs and links at the copy, so that `pip` there installs there."""

    def moved(text: str) -> str:
        return place.moved(text.replace(f"{source}/", f"{target}/"))

    found = _start("find", target, "(", "-type", "l", "-o", *_WITH_PATHS, ")", "-print0").finish()
    for path in worktree.split(found.output):
        if os.path.islink(path):
            link = os.readlink(path)
            end = os.path.normpath(os.path.join(os.path.dirname(source + path[len(target) :]), link))
            if moved(end) != os.path.normpath(os.path.join(os.path.dirname(path), link)):
                os.unlink(path)
                os.symlink(moved(end), path)
        elif os.path.isfile(path) and os.path.getsize(path) < _LARGEST_SCRIPT:
            text = files.text(path)
            if "\0" not in text and moved(text) != text:
                files.write(path, os.fsencode(moved(text)))
