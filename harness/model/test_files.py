"""Which files are tests, or only support them, judged by their paths."""

from __future__ import annotations

_FOLDERS = frozenset(
    "test tests __tests__ spec specs e2e cypress testdata test_data fixtures __fixtures__ __snapshots__ "
    "__mocks__".split()
)
_TESTS = (
    "test_*.py *_test.py test.py tests.py conftest.py *_test.go tests.rs *_test.rs *_tests.rs test.js "
    "*.test.* *.spec.* *.test-d.ts *Test.java *Tests.java *.snap *.ambr *.golden"
).split()
_SETTINGS = (
    "*pytest.ini tox.ini noxfile.py .coveragerc setup.cfg setup.py pyproject.toml requirements*.txt Pipfile "
    "*.lock *-lock.json *-lock.yaml package.json pnpm-workspace.yaml turbo.json tsconfig*.json .babelrc "
    "babel.config.* jest.config.* jest.setup.* vitest.config.* vitest.setup.* vitest.workspace.* "
    "vite.config.* playwright.config.* setupTests.* .mocharc* go.mod go.sum go.work Cargo.toml"
).split()
_MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
_BUILD = (
    "CMakeLists.txt meson.build pom.xml *.gradle *.gradle.kts Gemfile Rakefile "
    "composer.json *.csproj .gitignore .gitattributes .worktreeinclude *.mk *.cmake meson.options "
    "meson_options.txt Makefile.am configure.ac"
).split()
C_SOURCES = (".c", ".cc", ".cpp", ".cxx")
C_HEADERS = (".h", ".hh", ".hpp", ".hxx")
_TEST_WORDS = frozenset("test tests unittest unittests".split())
_CHECK_WORDS = _TEST_WORDS.union(
    "check checks verify smoke spec e2e accept acceptance assert validate".split()
)


def _is_named(path: str, patterns: list[str]) -> bool:
    name = path.rpartition("/")[2]
    return any(_fits(pattern, name) for pattern in patterns)


def _fits(pattern: str, name: str) -> bool:
    """Every commit asks this, and compiling the patterns for `fnmatch` would slow it."""
    start, star, rest = pattern.partition("*")
    if not star:
        return name == pattern
    middle, _, end = rest.rpartition("*")
    return name.startswith(start) and name.endswith(end) and middle in name[len(start) :]


def _is_c_test(path: str) -> bool:
    """The id of such a test does not name its file, so only the file's own name can tell."""
    return path.endswith(C_SOURCES) and _starts_or_ends_with(path, _TEST_WORDS)


def is_named_like_a_check(path: str) -> bool:
    return _starts_or_ends_with(path, _CHECK_WORDS)


def _starts_or_ends_with(path: str, wanted: frozenset[str]) -> bool:
    name = path.rpartition("/")[2]
    stem = (name.rpartition(".")[0] or name).rstrip("0123456789")
    words = stem.lower().replace("-", "_").replace(".", "_").split("_")
    return not wanted.isdisjoint((words[0], words[-1])) or stem.endswith(("Test", "Tests"))


def is_test_material(path: str) -> bool:
    """A test, or a fixture, snapshot, helper or expected value that belongs to tests."""
    return not _FOLDERS.isdisjoint(path.split("/")[:-1]) or _is_named(path, _TESTS) or _is_c_test(path)


def is_runner_setting(path: str) -> bool:
    """A runner's settings or hooks, or a list of dependencies."""
    return _is_named(path, _SETTINGS)


def is_build_setting(path: str) -> bool:
    """It may list the tests, so to take it away would fail them, whatever they check."""
    return is_makefile(path) or _is_named(path, _BUILD)


def is_makefile(path: str) -> bool:
    return path.rpartition("/")[2] in _MAKEFILES
