"""Which suites `init` finds. No test runs here."""

import json
import subprocess

import pytest

from harness.model.paths import CONFIG
from harness.model.settings import Config
from harness.rules.suite import impact
from harness.stacks import detection, layout
from harness.stacks.layout import Layout
from harness.stacks.node import without_linters
from harness.store import settings

PYTEST = "python3 -m pytest"
TEST = "def test_a(): pass\n"


def python(folder, name="p", more=""):
    return {
        f"{folder}/pyproject.toml": f'[project]\nname = "{name}"\n{more}',
        f"{folder}/tests/test_a.py": TEST,
    }


def node(folder, script="vitest run", **more):
    manifest = {"scripts": {"test": script} if script else {}, **more}
    return {f"{folder}/package.json": json.dumps(manifest), **({f"{folder}/a.test.js": ""} if script else {})}


def crate(folder, more=""):
    return {f"{folder}/Cargo.toml": f"[package]\n{more}", f"{folder}/src/lib.rs": ""}


@pytest.fixture
def find(write, tools):
    tools(pnpm="", yarn="", cmake="")
    return lambda files: Layout(write(files))


def runs(found):
    return {one.get("dir", ".") + ":" + one["name"]: one["run"] for one in found.suites()}


def bare(imported="app", code="app.py"):
    return {f"backend/{code}": "", "backend/tests/test_a.py": f"import {imported}\n{TEST}"}


LAYOUTS = {
    "no manifest beside the tests": (
        bare() | node("web"),
        {"backend:backend": PYTEST, "web:web": "npm test"},
    ),
    "no manifest, and a src layout": (
        bare(code="src/app/__init__.py"),
        {"backend:backend": f"PYTHONPATH=src {PYTEST}"},
    ),
    "no manifest, and imports from the root": (bare("backend.app"), {".:python": PYTEST}),
    "the manifest above the code": (
        bare() | {"requirements.txt": ""},
        {".:python": f"PYTHONPATH=backend {PYTEST}"},
    ),
    "two folders": (python("api") | node("web"), {"api:api": PYTEST, "web:web": "npm test"}),
    "two stacks at the root": (python(".") | node("."), {".:python": PYTEST, ".:node": "npm test"}),
    "two stacks in a folder": (
        python("app") | node("app"),
        {"app:app-python": PYTEST, "app:app-node": "npm test"},
    ),
    "a name with spaces": (node("my 日本語 web"), {"my 日本語 web:my-web": "npm test"}),
    "examples and fixtures": (
        node(".")
        | node("examples/a")
        | node("test/b")
        | python("Demo")
        | crate("fuzz")
        | node("a/__fixtures__/c"),
        {".:node": "npm test"},
    ),
    "a package with no tests": (
        python("api") | {"web/package.json": '{"scripts": {"test": "jest"}}'},
        {"api:api": PYTEST},
    ),
    "a root that runs its members": (
        node(".", "npm test --workspaces", workspaces=["packages/*"]) | node("packages/a") | node("site"),
        {".:node": "npm test", "site:site": "npm test"},
    ),
    "a root that calls a script that visits a folder": (
        node("web") | {"package.json": '{"scripts": {"test": "npm run web", "web": "cd web && npm test"}}'},
        {".:node": "npm test"},
    ),
    "a root that tests only itself": (
        node(".", "mocha", workspaces=["packages/*"]) | node("packages/a"),
        {".:node": "npm test", "packages/a:packages/a": "npm test"},
    ),
    "members with no script at the root": (
        node(".", None, devDependencies={"vitest": "4"})
        | node("apps/a")
        | {"pnpm-workspace.yaml": "packages:\n  - 'apps/*'\n"},
        {"apps/a:apps/a": "pnpm test"},
    ),
    "a Cargo workspace": (
        crate("a")
        | crate("b")
        | crate("c", "[workspace]\n")
        | {"Cargo.toml": '[workspace]\nmembers = ["a"]\nexclude = ["b"]'},
        dict.fromkeys([".:rust", "b:b", "c:c"], "cargo test --workspace"),
    ),
    "a workspace behind make": (
        crate("a") | {"Cargo.toml": "[workspace]\n", "Makefile": "test:\n\tcargo test --all\n"},
        {".:make": "make test"},
    ),
    "Go modules": (
        {"go.mod": "", "a_test.go": "", "v2/go.mod": "", "v2/a_test.go": ""},
        dict.fromkeys([".:go", "v2:v2"], "go test ./..."),
    ),
    "Python in Python": (
        python(".") | python("plugin") | python("examples/x"),
        {".:python": f"{PYTEST} --ignore=examples/x --ignore=plugin", "plugin:plugin": PYTEST},
    ),
    "testpaths that hold the members": (
        python("libs/a") | {"pytest.ini": "[pytest]\ntestpaths =\n  tests\n  libs/*/tests\n"},
        {".:python": PYTEST},
    ),
    "requirements of a part": (
        python(".") | {"worker/requirements.txt": "", "worker/test_b.py": TEST},
        {".:python": PYTEST},
    ),
    "a makefile that only visits": (
        python("api") | node("web") | {"Makefile": "test:\n\tcd api && pytest\n\tnpm --prefix web test\n"},
        {"api:api": PYTEST, "web:web": "npm test"},
    ),
}


@pytest.mark.parametrize(("files", "wanted"), LAYOUTS.values(), ids=LAYOUTS)
def test_the_suites(find, files, wanted):
    found = find(files)
    assert runs(found) == wanted
    settings.parse(CONFIG, settings.with_tests(b'test: ""\n', layout.settings(found.suites())))


def test_only_a_lone_stack_at_the_root_keeps_the_short_form(find):
    assert layout.settings(find(node(".")).suites()) == {"test": "npm test"}
    assert list(layout.settings(find(node("web")).suites())) == ["suites"]


def test_a_folder_that_git_ignores_or_another_repository_is_no_package(find, write):
    subprocess.run(["git", "init", "-q"], cwd=write({}), check=True)
    files = node("web") | node("tmp/copy") | node("module") | {".gitignore": "tmp/\n", "module/.git": ""}
    assert list(runs(find(files))) == ["web:web"]


@pytest.mark.parametrize(
    "files",
    [python("api") | python("core"), python(".") | node("web"), node("web")],
    ids=["siblings", "beside a suite at the root", "alone"],
)
@pytest.mark.parametrize("changed", ["api/a.py", "core/a.py", "web/a.js", "README.md"])
def test_every_suite_runs_whichever_file_changes(find, files, changed):
    config = Config(layout.settings(find(files).suites()))
    names = {suite.name for suite in config.suites}
    assert names and impact(config, [changed], lambda path: None).suites == names


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({"Makefile": "test:\n\ttox -e py\n"}, PYTEST),
        ({"Makefile": "test:\n\tdocker compose run app pytest\n"}, PYTEST),
        ({"Makefile": "test:\n\tpoetry run pytest\n"}, PYTEST),
        ({"Makefile": "test:\n\tpytest --strict\n"}, "make test"),
        (
            {"tox.ini": "commands = coverage run -m django test --settings=t.s {posargs}"},
            "python3 -m django test --settings=t.s",
        ),
    ],
)
def test_no_route_that_loses_the_results(find, files, command):
    assert list(runs(find(python(".") | files)).values()) == [command]


def test_files_that_pytest_would_not_look_for(find):
    assert runs(find({"test.py": TEST, "tests/unit.py": TEST, "tests/data.py": ""})) == {
        ".:python": f"{PYTEST} test.py tests/unit.py"
    }


@pytest.mark.parametrize(
    ("scripts", "others"),
    [
        ({"test": "jest"}, []),
        (
            {"test": "npm run lint && npm run unit", "lint": "eslint .", "unit": "mocha 'a && b'"},
            ["mocha 'a && b'"],
        ),
        ({"test": 'pnpm run "/^test:.*/"', "test:types": "tsc", "test:spec": "vitest run"}, ["vitest run"]),
        ({"pretest": "npm run build && xo", "build": "tsc", "test": "jest"}, ["tsc && jest"]),
        ({"build": "tsc", "test": "jest"}, ["npm run build && npm test"]),
    ],
)
def test_other_commands_for_a_red_script(write, scripts, others):
    root = write({"package.json": json.dumps({"scripts": scripts})})
    assert detection.other_commands(root, "npm test") == others
    assert detection.other_commands(root, "npm test -- --mine") == []


@pytest.mark.parametrize(
    ("scripts", "alone"),
    [
        ({"test": "npm run lint && vitest run", "lint": "eslint . && prettier -c src"}, "vitest run"),
        ({"pretest": "node generate.js", "test": "xo && ava && tsd"}, "node generate.js && ava && tsd"),
        ({"pretest": "tsc", "test": "jest"}, "npm test"),
        ({"test": "standard; mocha"}, "npm test"),
        ({"test": "standard"}, "npm test"),
    ],
)
def test_a_script_without_its_linters_keeps_every_other_step(write, scripts, alone):
    root = write({"package.json": json.dumps({"scripts": scripts})})
    assert without_linters(root, "npm test") == alone
    assert without_linters(root, "npm test -- --mine") == "npm test -- --mine"


def test_a_red_browser_suite_is_never_replaced_by_the_unit_tests(write):
    scripts = {"build": "tsc", "test": "eslint && jest"}
    write(node(".", scripts=scripts, devDependencies={"@playwright/test": "1"}))
    root = write({"playwright.config.ts": ""})
    assert detection.other_commands(root, "playwright test") == ["npm run build && playwright test"]


BUILDS = {"scripts": {"build": "tsc"}}


@pytest.mark.parametrize(
    ("files", "wanted"),
    [
        (node("."), {}),
        (
            node(".", scripts={"build": "vite build", "type-check": "tsc"}) | {"yarn.lock": ""},
            {"typecheck": "yarn run type-check", "build": "yarn run build"},
        ),
        (python("api") | node("web", **BUILDS), {"web-build": "cd web && npm run build"}),
        (node(".", workspaces=["a"], **BUILDS) | node("a", **BUILDS), {"build": "npm run build"}),
        (node(".", scripts={"build": "npm run db && tsc", "db": "prisma migrate deploy"}), {}),
        (node(".", scripts={"build": "echo none"}), {}),
        (python(".") | {"mypy.ini": "[mypy]\nstrict = true\n"}, {"mypy": "python3 -m mypy ."}),
        (python(".") | {"setup.cfg": "[mypy]\nfiles = src\n"}, {"mypy": "python3 -m mypy"}),
        (python("api") | {"api/pyrightconfig.json": "{}"}, {"api-pyright": "cd api && pyright"}),
    ],
)
def test_the_builds_that_a_project_declares(find, files, wanted):
    suites = Config({"suites": find(files).builds()}).suites
    assert {one.name: one.command for one in suites if one.when == "done"} == wanted


def test_the_members_of_a_red_workspace_are_built(write):
    root = write(node(".", None, workspaces=["a"]) | node("a", scripts={"build": "tsc", "test": "jest"}))
    command = "npm test --workspaces --if-present"
    built = f"npm run build --workspaces --if-present && {command}"
    assert detection.other_commands(root, command) == [built]


@pytest.mark.parametrize(
    "script", ["pnpm -C web test && cd api && poetry run pytest", "cd api && pytest && cd ../web && npm test"]
)
def test_a_script_that_only_visits_folders_gives_way_to_their_suites(find, script):
    found = find(node(".", script) | node("web") | python("api"))
    assert runs(found) == {"api:api": PYTEST, "web:web": "npm test"}


def test_a_package_that_the_script_tests_beside_its_own_is_set_up(find):
    found = find(node(".", "jest && npm test --prefix web") | node("web"))
    assert (runs(found), found.folders()) == ({".:node": "npm test"}, ["", "web"])


def test_other_commands_for_a_red_pytest(tools, write):
    root = write(python(".") | {"pytest.ini": "[pytest]\naddopts = --cov --cov-fail-under=100"})
    assert detection.other_commands(root, PYTEST) == [
        f"{PYTEST} --no-cov",
        f"{PYTEST} --no-cov tests",
    ]


@pytest.mark.parametrize(
    "files",
    [
        {"tests/settings.py": "INSTALLED_APPS = []", "app/settings.py": "INSTALLED_APPS = []"},
        {"tox.ini": "[testenv]\nsetenv =\n  DJANGO_SETTINGS_MODULE = tests.settings\n"},
    ],
)
def test_a_red_django_app_is_tried_with_the_settings_of_its_tests(tools, write, files):
    root = write(python(".") | files)
    assert detection.other_commands(root, PYTEST)[:2] == [
        f"DJANGO_SETTINGS_MODULE=tests.settings {PYTEST}",
        "python3 -m django test --settings=tests.settings",
    ]


def test_tests_under_a_broken_manifest_at_the_root_are_pointed_out(find):
    assert find({"package.json": '{"scripts": {},}'}).without_command() == []
    assert find({"a.test.js": ""}).without_command() == ["."]


def test_tests_under_a_broken_manifest_are_pointed_out(find):
    files = python("api") | node("web") | node("site", None) | {"web/package.json": '{"scripts": {},}'}
    assert find(files).without_command() == ["web"]


def test_which_folders_are_set_up(find):
    files = python("api") | node("web", None) | node("apps/admin", None) | node("packaging/npm/linux", None)
    assert find(files | node("examples", None)).folders() == ["", "api", "apps/admin", "web"]


def test_what_a_subfolder_builds_is_ignored_only_there(find):
    found = find(crate("core") | node("web") | {"app/build.gradle": ""}).ignore_patterns()
    assert {one for one in found if one[0] != "!"} == {
        "/core/target/",
        "node_modules/",
        ".gradle/",
        "/app/**/build/",
    }


@pytest.mark.parametrize(
    ("files", "folder", "project"),
    [
        (python("api") | node("web"), "api", "api"),
        (python("api"), "api/tests", "api"),
        (python("api") | {"api/src/a.py": ""}, "api/src", "api"),
        (python(".") | {"tools/test_b.py": TEST}, "tools", ""),
        (node(".") | {"tools/test_b.py": TEST}, "tools", "tools"),
        ({"pkg/__init__.py": "", "pkg/test_b.py": TEST}, "pkg", ""),
        (python("apps/a") | node("apps/b") | node("."), "apps", "apps"),
        ({"notes/a.txt": ""}, "notes", ""),
    ],
)
def test_the_project_of_a_subfolder(write, files, folder, project):
    root = write(files)
    assert layout.of_folder(root, f"{root}/{folder}").project == project
    given = layout.config(root, f"{root}/{folder}", test="make mine")
    assert [(suite.dir, suite.run) for suite in given.suites] == [(project, "make mine")]
    assert layout.of_config(root, given).project == project


SUITES = [{"name": "a", "run": 'echo "é: #"', "dir": "a", "paths": ["a/", "*.json"]}]


@pytest.mark.parametrize(
    "raw",
    [
        b'# Mine\ntest: ""  # none\ntimeout: 5\n',
        b"\xef\xbb\xbf# Mine\r\n'test':\r\nsuites: []\r\ntimeout: 5",
        b"# Mine\nsuites:\n- name: old\n\n# Why\n  run: x\ntimeout: 5\n",
        b"# Mine\ntimeout: 5\n",
        b'{test: "", timeout: 5}',
    ],
)
@pytest.mark.parametrize("found", [{"test": "make"}, {"suites": SUITES}])
def test_filling_in_a_config_keeps_the_rest(raw, found):
    filled = settings.with_tests(raw, found)
    assert settings.parse(CONFIG, filled) == {"timeout": 5, **found}
    assert (b"# Mine" in filled, b"\r\n" in filled) == (b"# Mine" in raw, b"\r\n" in raw)


BROWSER = {"devDependencies": {"@playwright/test": "1"}}


@pytest.mark.parametrize(
    ("files", "last"),
    [
        (node(".", **BROWSER) | {"playwright.config.ts": ""}, {"name": "e2e", "run": "playwright test"}),
        (
            python("api") | node(".", "playwright test", **BROWSER) | {"playwright.config.ts": ""},
            {"name": "e2e", "run": "npm test"},
        ),
        (
            python("api") | node("web", **BROWSER) | {"web/playwright.config.js": ""},
            {"name": "web-e2e", "run": "playwright test", "dir": "web", "paths": ["."]},
        ),
        (
            node(".") | node("tests/e2e", "playwright test", **BROWSER),
            {"name": "tests/e2e", "run": "npm test", "dir": "tests/e2e", "paths": ["."]},
        ),
    ],
)
def test_browser_tests_beside_others_wait_and_depend_on_everything(find, files, last):
    *others, found = find(files).suites()
    assert found == last | {"when": "done"} and others and not any("when" in one for one in others)


def test_browser_tests_alone_always_run(find):
    files = node(".", None, **BROWSER) | {"playwright.config.ts": "", "e2e/a.spec.ts": ""}
    assert layout.settings(find(files).suites()) == {"test": "playwright test"}


def test_ctest_takes_the_place_of_make_and_includes_its_subfolders(find):
    files = {"CMakeLists.txt": "enable_testing()", "lib/CMakeLists.txt": "enable_testing()"}
    found = runs(find(files | {"Makefile": "test:\n\t./a.out\n", "lib/Makefile": "test:\n\t./b.out\n"}))
    assert list(found) == [".:cmake"] and "ctest" in found[".:cmake"]
