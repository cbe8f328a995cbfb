"""pytest, which finds its probe as a plugin on PYTHONPATH."""

from __future__ import annotations

import os

from harness.runners import project_files
from harness.runners.known import python
from harness.runners.protocol import Launch, Runner

AUTOLOAD = "PYTEST_DISABLE_PLUGIN_AUTOLOAD"
PROGRAMS = (*python.PROGRAMS, "pytest")
NAME_THE_PLUGIN = """case "$harness_program ${1:-} ${2:-}" in
pytest* | *" -m pytest")
    if [ -n "${PYTEST_DISABLE_PLUGIN_AUTOLOAD:-}" ]; then
        export PYTEST_PLUGINS="${PYTEST_PLUGINS:-harness_pytest_probe}"
    fi
esac"""


class Pytest(Runner):
    stack = python.STACK
    in_recipe = "pytest"
    direct_call = r"(uv run( --frozen| --with \S+)* |poetry run )?(\S*/)?(python[\d.]*'? -m )?pytest"

    def wire(self, launch: Launch) -> None:
        python.offer_probes(launch, PROGRAMS)
        off = AUTOLOAD in launch.env or AUTOLOAD in launch.text or "--disable-plugin-autoload" in launch.text
        # A plugin that is asked for by name fails the run where it cannot be imported.
        if off and not python.may_lose_probes(launch):
            launch.extend("PYTEST_PLUGINS", ",", "harness_pytest_probe")
        for program in PROGRAMS:
            launch.shim(program, NAME_THE_PLUGIN, needed=False)

    def detect(self, root: str, alone: bool) -> str | None:
        # Beside another stack, settings alone are no reason to expect tests.
        planned = alone and (
            project_files.has(root, "pytest.ini") or "pytest" in project_files.text(root, *python.SETTINGS)
        )
        if not planned and not self.stack.may_have_tests(root):
            return None
        import shlex

        is_usual = project_files.find(root, python.TEST_FILE) or "python_files" in self.stack.test_settings(
            root
        )
        return " ".join(
            [self._start(root), *map(shlex.quote, [] if is_usual else python.plain_test_files(root))]
        )

    def _start(self, root: str) -> str:
        # This import costs more than all of the wiring, which every commit loads this module for.
        from shutil import which

        search = os.environ.get("PATH", os.defpath)
        inner = self._inner_paths(root)
        if project_files.has(root, "uv.lock") and which("uv", path=search):
            return _with_path(inner, "uv run --frozen --with pytest python -m pytest")
        source = os.path.join(root, "src")
        in_src = not project_files.has(source, "__init__.py") and project_files.find(source, r".*\.py")
        paths = list(dict.fromkeys([*["src"] * bool(in_src), *inner]))
        search = f"{os.path.join(root, '.venv', 'bin')}:{search}"
        program = which("pytest", path=search)
        if program and os.path.dirname(program) != os.path.dirname(which("python3", path=search) or ""):
            # As pipx installs it: python3 cannot import this pytest, which leaves the root off sys.path.
            return _with_path([".", *paths], "pytest")
        return _with_path(paths, "python3 -m pytest")

    def _inner_paths(self, root: str) -> list[str]:
        """Where the code lies, if the manifest is here and the tests are all further down."""
        has_own = any(os.path.isdir(os.path.join(root, name)) for name in ("test", "tests"))
        if has_own or not project_files.has(root, *self.stack.manifests):
            return []
        is_set = "pythonpath" in self.stack.test_settings(root)
        return [] if is_set else list(python.import_roots(root).values())


def _with_path(folders: list[str], command: str) -> str:
    import shlex

    return f"PYTHONPATH={shlex.quote(':'.join(folders))} {command}" if folders else command
