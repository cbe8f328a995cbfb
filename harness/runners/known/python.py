"""What the Python runners share: their stack, and the way to their probes through PYTHONPATH."""

from __future__ import annotations

import os

from harness.runners import project_files
from harness.runners.protocol import PROBES, Launch, Stack

PROGRAMS = ("python", "python3")
SETTINGS = ("pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "tox.ini")
TEST_FILE = r"test_.*\.py|.*_test\.py"
KEPT = ':"$HARNESS_PROBE_PYTHON"'


class Python(Stack):
    name = "Python"
    manifests = (*SETTINGS, "requirements.txt")
    ignored = (".venv/", "__pycache__/", ".pytest_cache/", "*.egg-info/")
    setup = "setup/python.sh"
    in_recipe = r"\b[tn]ox\b"

    def describe(self, root: str) -> str:
        return f"Python ({'uv' if project_files.has(root, 'uv.lock') else 'pip'})"

    def may_have_tests(self, root: str) -> bool:
        return bool(project_files.find(root, TEST_FILE))


STACK = Python()


def offer_probes(launch: Launch, programs: tuple[str, ...]) -> None:
    """Make the probes importable, also where a script replaces PYTHONPATH before one of `programs`."""
    folder = launch.env["HARNESS_PROBE_PYTHON"] = os.path.join(PROBES, "python")
    launch.extend("PYTHONPATH", ":", folder)
    kept = _keep_probes(launch.command)
    launch.command, launch.text = kept, launch.text.replace(launch.command, kept, 1)
    for program in programs:
        needed = "PYTHONPATH" in launch.text and may_lose_probes(launch)
        launch.shim(program, "harness_restore PYTHONPATH", needed)


def may_lose_probes(launch: Launch) -> bool:
    replaced = launch.text.count("PYTHONPATH") > launch.text.count(KEPT)
    return replaced or not launch.words.isdisjoint(("-I", "-E", "-Im", "-Em", "tox", "nox"))


def _keep_probes(command: str) -> str:
    """Extend `PYTHONPATH=src` in the command, whose program may be named by its path, past any shim."""
    if "PYTHONPATH=" not in command:
        return command
    # Most commands return above, and their commits are spared this import.
    import re

    # Quoted text is matched first, and so left alone. So is a value that has been extended already.
    pattern = r"""\\.|'[^']*'|"(?:\\.|[^"\\])*"|(?<![^\s;&(])(PYTHONPATH=[\w./:$-]+)(?=[\s;])"""
    return re.sub(pattern, lambda found: found[0] + (KEPT if found[1] else ""), command)
