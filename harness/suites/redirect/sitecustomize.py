"""Have Python import a project from its scratch checkout, although an editable install names the real tree.

This runs in the project's own Python, which may be older than ours.
"""

from __future__ import annotations

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import module_from_spec, spec_from_file_location

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

_REAL = os.environ.get("HARNESS_REAL_TREE", "")
_SCRATCH = os.environ.get("HARNESS_SCRATCH_TREE", "")
_WORK = set(os.environ.get("HARNESS_WORK_MODULES", "").split())
_HERE = os.path.dirname(os.path.abspath(__file__))


def _is_in(path: str, folder: str) -> bool:
    return (path + os.sep).startswith(folder + os.sep)


def _moved(path: str) -> str:
    """The environment may lie inside the real tree, and so may the harness's own probes. Those stay."""
    real = os.path.realpath(path) if os.path.isabs(path) else path
    kept = "site-packages" in real or _is_in(real, os.path.dirname(os.path.dirname(_HERE)))
    in_python = _is_in(os.path.realpath(sys.prefix), _REAL) and _is_in(real, os.path.realpath(sys.prefix))
    return _SCRATCH + real[len(_REAL) :] if _is_in(real, _REAL) and not (kept or in_python) else path


class _Redirect:
    """Some editable installs use a finder of their own, and no entry of `sys.path`."""

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: object = None
    ) -> ModuleSpec | None:
        others = [finder for finder in sys.meta_path if hasattr(finder, "find_spec")]
        specs = (finder.find_spec(name, path) for finder in others[others.index(self) + 1 :])
        spec = next(filter(None, specs), None)
        if spec is None or not spec.origin or not spec.has_location:
            if spec and isinstance(spec.submodule_search_locations, list):
                spec.submodule_search_locations = [_moved(place) for place in spec.submodule_search_locations]
            return spec
        origin = _moved(spec.origin)
        if origin != spec.origin:
            if not os.path.exists(origin):
                raise ModuleNotFoundError(f"No module named {name!r}", name=name)
            return spec_from_file_location(name, origin)
        is_library = "site-packages" not in origin and _is_in(origin, os.path.dirname(os.__file__))
        if name in _WORK and not is_library and not _is_in(os.path.realpath(origin), _SCRATCH):
            with open(os.environ["HARNESS_STRAYS"], "a") as file:
                file.write(origin + "\n")
        return spec


def _start() -> None:
    sys.path[:] = [_moved(folder) for folder in sys.path]
    sys.meta_path.insert(0, _Redirect())
    # This module hides the one of the same name that the environment may have.
    own = PathFinder.find_spec(__name__, [folder for folder in sys.path if os.path.abspath(folder) != _HERE])
    if own and own.loader:
        own.loader.exec_module(module_from_spec(own))


if __name__ == "sitecustomize" and _REAL:
    _start()
