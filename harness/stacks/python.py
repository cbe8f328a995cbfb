"""Python: where the tests and their code lie, and the command that runs them."""

from __future__ import annotations

import os
import re
import shlex
import shutil
from fnmatch import fnmatchcase
from glob import glob

from harness.stacks import python_packages
from harness.stacks.project_files import files, find, has, sections, setting, text, walk
from harness.stacks.stack import SetUp, Stack
from harness.suites import environment

PYTEST_FILES = ("pytest.toml", ".pytest.toml", "pytest.ini")
SETTINGS = (*PYTEST_FILES, "pyproject.toml", "setup.py", "setup.cfg", "tox.ini")
PROJECT_FILES = ("pyproject.toml", "setup.py", "manage.py")
TEST_FILE = r"test_.*\.py|.*_test\.py"
TEST_FOLDERS = ("tests", "test")


class Python(Stack):
    name = "python"
    manifests = (*SETTINGS, "requirements.txt", "Pipfile", "manage.py")
    ignored = (".venv/", "__pycache__/", ".pytest_cache/", "*.egg-info/")
    in_recipe = (
        r"pytest|unittest|\b[tn]ox\b|\b(hatch|pdm|poetry) (run )?test"
        r"|(manage\.py|django-admin|-m django)\)? test|\bruntests\.py"
    )

    def command(self, root: str, alone: bool = False) -> str | None:
        if django := _django_command(root):
            return django
        # Beside another stack, settings alone are no reason to expect tests.
        is_planned = alone and (has(root, *PYTEST_FILES) or "pytest" in text(root, *SETTINGS))
        if not (is_planned or self.may_have_tests(root)):
            return None
        finds_them = find(root, TEST_FILE) or "python_files" in pytest_settings(root)
        named = [] if finds_them else _plain_test_files(root)
        return " ".join([self._start(root), *map(shlex.quote, named)])

    def may_have_tests(self, root: str) -> bool:
        globs = setting(pytest_settings(root), "python_files")
        names = [TEST_FILE, *(re.escape(os.path.basename(one)).replace(r"\*", ".*") for one in globs)]
        return bool(find(root, "|".join(names)) or _plain_test_files(root))

    def includes(self, root: str, folder: str, command: str) -> bool:
        inner = os.path.join(root, folder)
        is_own_project = has(inner, *PROJECT_FILES) or not self.has_manifest(root)
        if has(inner, "__init__.py") or not is_own_project:
            return True
        tops = (os.path.normpath(path).split("/") for path in _test_paths(root))
        return any(all(map(fnmatchcase, folder.split("/"), top)) for top in tops)

    def apart_from(self, root: str, folders: list[str], command: str) -> str | None:
        holding = [one for one in folders if find(os.path.join(root, one), TEST_FILE)]
        if not holding or not command.endswith("pytest"):
            return command
        if not find(root, TEST_FILE, apart=holding):
            return None
        left_out = [] if _test_paths(root) else holding
        return " ".join([command, *(shlex.quote(f"--ignore={folder}") for folder in left_out)])

    def other_commands(self, root: str, command: str) -> list[str]:
        """With Django's settings, without the demand for coverage, and without other folders' conftest.py."""
        if not command.endswith("pytest"):
            return []
        settings, others = pytest_settings(root), []
        plain = f"{command} --no-cov" if "--cov" in settings else command
        if "DJANGO_SETTINGS" not in settings and (module := _django_settings(root)):
            others += [
                f"DJANGO_SETTINGS_MODULE={module} {plain}",
                f"python3 -m django test --settings={module}",
            ]
        if plain != command:
            others.append(plain)
        return others + [f"{plain} {folder}" for folder in _test_folders(root)[:1]]

    def builds(self, root: str, top: str) -> dict[str, str]:
        settings = text(root, "mypy.ini", ".mypy.ini", "pyproject.toml", "setup.cfg")
        if mypy := sections(settings, r"(?:tool\.)?mypy"):
            names_targets = any(setting(mypy, key) for key in ("files", "packages", "modules"))
            return {"mypy": "python3 -m mypy" + ("" if names_targets else " .")}
        has_pyright = has(root, "pyrightconfig.json") or "[tool.pyright]" in settings
        return {"pyright": "pyright"} if has_pyright else {}

    def set_up(self, root: str) -> SetUp:
        plugins = None if _django_command(root) else pytest_settings(root)
        # With a manifest of static files, Django renders no page until they are collected.
        settings = glob("*/settings*.py", root_dir=root) + glob("*/settings/*.py", root_dir=root)
        if has(root, "manage.py") and "ManifestStaticFilesStorage" in text(root, *settings):
            return python_packages.set_up(root, plugins, "manage.py collectstatic --noinput --verbosity 0")
        return python_packages.set_up(root, plugins)

    def installs(self, root: str, folder: str) -> bool:
        return python_packages.is_member(root, folder)

    def _start(self, root: str) -> str:
        """The project's environment is first on PATH when tests run, so no tool need start it."""
        paths = ["src"] if _has_src_layout(root) else []
        if self.has_manifest(root) and not _test_folders(root) and "pythonpath" not in pytest_settings(root):
            paths += import_roots(root).values()
        search = environment.for_project(root)["PATH"]
        pytest, python = (shutil.which(name, path=search) or "" for name in ("pytest", "python3"))
        is_apart = os.path.dirname(pytest) != os.path.dirname(python)
        command = (is_apart and _unittest_command(root)) or "python3 -m pytest"
        if pytest and is_apart and command.endswith("pytest") and not environment.own_environment(root):
            # As pipx installs it: python3 cannot import this pytest, which leaves the root off sys.path.
            command, paths = "pytest", [".", *paths]
        return f"PYTHONPATH={shlex.quote(':'.join(dict.fromkeys(paths)))} {command}" if paths else command


PYTHON = Python()


def pytest_settings(root: str) -> str:
    return sections(text(root, *SETTINGS), r"(?:tool[.:])?pytest[\w.]*")


def import_roots(root: str) -> dict[str, str]:
    """The subfolders whose tests import code that `root` does not offer, each with that code's folder.

    So `backend/tests` may import `app` from `backend`, or from `backend/src`. Projects are left out.
    """

    def offers(folder: str, name: str) -> bool:
        path = os.path.join(root, folder, name)
        return os.path.isfile(f"{path}.py") or bool(find(path, r".*\.py"))

    found = {}
    for path, names in walk(root):
        parts = os.path.relpath(path, root).split(os.sep)
        end = next((at for at, part in enumerate(parts) if part in TEST_FOLDERS), 0)
        home, above = "/".join(parts[:end]), (os.path.join(root, *parts[: at + 1]) for at in range(end))
        if not home or home in found or any(has(one, *PROJECT_FILES) for one in above):
            continue
        tests = [name for name in names if re.fullmatch(rf"conftest\.py|{TEST_FILE}", name)]
        imported = set(re.findall(r"(?m)^\s*(?:from|import) (\w+)", text(path, *tests[:20])))
        if parts[0] in imported or has(os.path.join(root, home), "__init__.py"):
            continue
        for place in (f"{home}/src", home):
            if any(offers(place, name) and not offers("", name) for name in imported - {*TEST_FOLDERS}):
                found[home] = place
    return found


def _test_paths(root: str) -> list[str]:
    return setting(pytest_settings(root), "testpaths")


def _test_folders(root: str) -> list[str]:
    return [name for name in TEST_FOLDERS if os.path.isdir(os.path.join(root, name))]


def _has_src_layout(root: str) -> bool:
    source = os.path.join(root, "src")
    return not has(source, "__init__.py") and bool(find(source, r".*\.py"))


def _plain_test_files(root: str) -> list[str]:
    """Files of tests with names that pytest does not look for, such as `test.py`."""
    found = ["test.py", "tests.py"]
    for folder in sorted(name for name in next(os.walk(root), ("", [], []))[1] if name[0] != "."):
        names = os.listdir(os.path.join(root, folder)) if folder in TEST_FOLDERS else ["tests.py"]
        found += [f"{folder}/{name}" for name in sorted(names) if name.endswith(".py")]
    return [name for name in found if re.search(r"(?m)^\s*(async )?def test", text(root, name))]


def _unittest_command(root: str) -> str | None:
    """For a project that never speaks of pytest, and has all its tests where unittest finds them."""
    paths = list(files(root, rf"conftest\.py|{TEST_FILE}"))
    folders = set(map(os.path.dirname, paths))
    if len(folders) != 1 or "pytest" in text(root, *SETTINGS, *glob("*requirements*.txt", root_dir=root)):
        return None
    for path in paths:
        code = text(root, path)
        needs_pytest = "unittest" not in code or re.search(r"(?m)pytest|^(async )?def test|^class \w+:", code)
        if needs_pytest or not os.path.basename(path).startswith("test_"):
            return None
    folder = folders.pop()
    return f"python3 -m unittest discover -s {shlex.quote(folder)}" if folder else "python3 -m unittest"


def _django_command(root: str) -> str | None:
    """Django's own runner, unless the project runs its tests through pytest-django."""
    # An app has no manage.py. The command that tox would run says where its settings are.
    call = r"(?:-m django|django-admin(?:\.py)?) test\b.*?(--settings[= ][\w.]+)"
    if called := re.search(call, text(root, "tox.ini", "Makefile")):
        return f"python3 -m django test {called[1]}"
    for script in ("runtests.py", "tests/runtests.py"):
        if "django" in text(root, script) and not pytest_settings(root):
            return f"python3 {script}"
    has_settings = re.search("DJANGO_SETTINGS_MODULE|--ds", text(root, *SETTINGS))
    uses_pytest = has_settings or has(root, "conftest.py", "tests/conftest.py")
    return "python3 manage.py test" if "django" in text(root, "manage.py") and not uses_pytest else None


def _django_settings(root: str) -> str:
    """The module that holds Django's settings for the tests, if there is one."""
    if named := re.search(r"(?:DJANGO_SETTINGS_MODULE *= *|--ds[= ])([\w.]+)", text(root, "tox.ini")):
        return named[1]
    for path in files(root, r"\w*settings\w*\.py"):
        is_for_tests = re.fullmatch(r"[\w/]*test[\w/]*\.py", path)
        if is_for_tests and re.search(r"(?m)^INSTALLED_APPS\b", text(root, path)):
            return path.removesuffix(".py").replace("/", ".")
    return ""
