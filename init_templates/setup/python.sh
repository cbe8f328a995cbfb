# Python: a .venv with the project, its requirements, its test and dev extras or groups, and pytest.
steps="$steps python"
is_python() {
    for file in pyproject.toml setup.py setup.cfg pytest.ini tox.ini requirements.txt Pipfile manage.py; do
        [ ! -f "$file" ] || return 0
    done
    # Without a manifest, only tests that belong to no project further down count.
    for file in ./test_*.py ./*_test.py test.py tests.py test/*.py tests/*.py tests/*/test_*.py; do
        [ ! -f "$file" ] || return 0
    done
    for file in ./*/pyproject.toml ./*/*/pyproject.toml ./*/setup.py ./*/manage.py ./*/requirements.txt; do
        [ ! -f "$file" ] || [ "$file" = ./docs/requirements.txt ] || return 1
    done
    find . \( -name '.?*' -o -name node_modules -o -name venv -o -name env -o -name target -o -name vendor \
        -o -name build -o -name dist -o -name site-packages \) -prune \
        -o \( -name 'test_*.py' -o -name '*_test.py' \) -print 2>/dev/null | grep -q .
}

python_install() {
    if has uv; then
        uv pip install --quiet --compile-bytecode --python .venv/bin/python "$@"
    else
        .venv/bin/python -m pip --version >/dev/null 2>&1 || .venv/bin/python -m ensurepip >/dev/null
        .venv/bin/python -m pip install --quiet --disable-pip-version-check "$@"
    fi
}

# Prints an installed Python that is new enough for the project: python3 if that will do, or else the oldest.
python_choice() {
    least=$(sed -En 's/^ *(requires-python|python_requires|python) *= *.?(>=|\^|~=?|==)? *3\.([0-9]+).*/\3/p' \
        pyproject.toml setup.cfg setup.py 2>/dev/null | head -n 1)
    # Under pyenv, a .python-version that is not installed breaks python3 in this folder alone.
    set -- python3 "$(cd / && python3 -c 'import sys; print(sys.executable)' 2>/dev/null)"
    for minor in 9 10 11 12 13 14 15 16 17 18; do
        set -- "$@" "python3.$minor" "${PYENV_ROOT:-${HOME:-}/.pyenv}/versions/3.$minor."*/bin/python3
    done
    for oldest in "${least:-0}" 0; do
        for python; do
            "$python" -c "import ensurepip, sys; sys.exit(sys.version_info < (3, $oldest))" 2>/dev/null || continue
            echo "$python" && return
        done
    done
    echo python3
}

python_venv() {
    if [ -x .venv/bin/python ]; then
        :
    elif ! has uv || ! uv venv --quiet --allow-existing .venv; then
        python=$(python_choice)
        need "$python" "this Python project"
        "$python" -m venv .venv
    fi
    hide .venv
}

# Whether a uv workspace in a folder above installs this package.
python_is_member() {
    outer=$PWD
    while [ "$outer" != "$root" ] && [ "$outer" != / ]; do
        inner=${PWD#"$(dirname -- "$outer")"/}
        outer=$(dirname -- "$outer")
        for glob in $(sed -n '/^\[tool\.uv\.workspace\]/,/^\[/p' "$outer/pyproject.toml" 2>/dev/null |
            sed -n '/^members/,/\]/p' | tr "\"',[]=\r" ' '); do
            # shellcheck disable=SC2254
            case $inner in ${glob%/}) return 0 ;; esac
        done
    done
    return 1
}

# Prints, one a line, the test and dev `extras` or `groups` in pyproject.toml, the `pins` in a lock file,
# or the `requirements` that the project's settings name. `essentials` are those without the dev tools.
# `wishes` are what the tests use beyond those.
pyproject() {
    .venv/bin/python - "$1" <<'PYTHON'
import configparser
import re
import subprocess
import sys
from importlib import metadata
from pathlib import Path

try:
    import tomllib
except ImportError:
    import tomli as tomllib  # comes with pytest
asked = sys.argv[1]
wanted = ("test", "tests", "testing") + ("dev", "develop", "development") * (asked != "essentials")


def load(path):
    try:
        return tomllib.loads(path.read_text("utf-8-sig")) if path.is_file() else {}
    except ValueError as error:
        sys.exit(f"init.sh: {path}: {error}. Mend it and run ./init.sh again.")


def table(data, keys):
    for key in keys.split():
        data = data.get(key, {})
    return data


def plain(name):
    return re.sub(r"[-_.]+", "-", name).lower()


def local(path):
    text = (path / "pyproject.toml").read_text("utf-8") if (path / "pyproject.toml").is_file() else ""
    return [f"-e {path.resolve().as_uri()}"] * ("[build-system]" in text or (path / "setup.py").is_file())


def poetry_range(text):
    parts = []
    for sign, version in re.findall(r"([~^<>=!]*)\s*(\d[\w.*+]*)", "" if "|" in text else text):
        numbers = [int(number) for number in re.findall(r"\d+", version)[:3]]
        if sign in ("^", "~"):
            first = next((at for at, number in enumerate(numbers) if number), len(numbers) - 1)
            at = first if sign == "^" else min(1, len(numbers) - 1)
            parts += [f">={version}", "<" + ".".join(map(str, [*numbers[:at], numbers[at] + 1]))]
        else:
            parts.append(("==" if sign in ("", "=") else sign) + version)
    return ",".join(parts)


def poetry(folder, dependencies):
    for name, specs in dependencies.items():
        for spec in specs if isinstance(specs, list) else [specs] * (name != "python"):
            spec = spec if isinstance(spec, dict) else {"version": spec}
            name_and_extras = name + f"[{','.join(spec.get('extras', []))}]" * bool(spec.get("extras"))
            pythons = re.findall(r"([<>=!~]+)([^,]+)", poetry_range(spec.get("python", "")))
            markers = [f"python_full_version {sign} '{version}'" for sign, version in pythons]
            markers += [f"({spec.get('markers')})"] * ("markers" in spec)
            markers += [f"sys_platform == '{spec.get('platform')}'"] * ("platform" in spec)
            ending = f" ; {' and '.join(markers)}" * bool(markers)
            if "path" in spec:
                yield from local(folder / spec["path"]) or [str(folder / spec["path"])]
            elif "git" in spec or "url" in spec:
                at = "".join(f"@{spec[key]}" for key in ("rev", "tag", "branch") if key in spec)
                yield f"{name_and_extras} @ {spec.get('url') or 'git+' + spec['git'] + at}{ending}"
            else:
                yield name_and_extras + poetry_range(spec.get("version", "")) + ending


def requirements(folder):
    data = load(folder / "pyproject.toml")
    project, groups, uv = table(data, "project"), table(data, "dependency-groups"), table(data, "tool uv")
    extras = table(project, "optional-dependencies")
    sources = {plain(name): source for name, source in table(uv, "sources").items()}

    def expand(items):
        for item in items:
            if not isinstance(item, str):
                yield from expand(groups.pop(item["include-group"], []))
                continue
            # The project itself, or a package beside it, must never be fetched from a registry.
            name, own_extras = re.match(r"([\w.-]*)\s*(?:\[(.*?)\])?", item).groups()
            source = sources.get(plain(name), {})
            if name and plain(name) == plain(project.get("name", "")):
                for extra in (own_extras or "").split(","):
                    yield from expand(extras.pop(extra.strip(), []))
            elif "path" in source:
                yield from local(folder / source["path"]) or [str(folder / source["path"])]
            elif "git" in source:
                yield from poetry(folder, {name: source})
            elif "workspace" not in source:
                yield item

    lists = [extras, groups, table(data, "tool pdm dev-dependencies")]
    yield from expand(project.get("dependencies", []))
    yield from expand(item for name in wanted for one in lists for item in one.pop(name, []))
    yield from poetry(folder, table(data, "tool poetry dependencies"))
    yield from poetry(folder, table(load(folder / "Pipfile"), "packages"))
    for name, group in table(data, "tool poetry group").items():
        if name in wanted or (asked != "essentials" and not group.get("optional")):
            yield from poetry(folder, table(group, "dependencies"))
    for name in ("default", "hatch-test", *wanted):
        env = table(data, f"tool hatch envs {name}")
        yield from expand(env.get("dependencies", []) + env.get("extra-dependencies", []))
        yield from expand(item for one in env.get("features", []) for item in extras.pop(one, []))
    if asked != "essentials":
        yield from expand(uv.get("dev-dependencies", []))
        yield from poetry(folder, table(data, "tool poetry dev-dependencies"))
        yield from poetry(folder, table(load(folder / "Pipfile"), "dev-packages"))
    for glob in table(uv, "workspace").get("members", []):
        for member in sorted(set(folder.glob(f"{glob}/pyproject.toml")) - {folder / "pyproject.toml"}):
            yield from [*local(member.parent), *requirements(member.parent)]


def ini(name, section, key):
    settings = configparser.ConfigParser(interpolation=None, strict=False, inline_comment_prefixes=["#"])
    try:
        settings.read(name, "utf-8-sig")
    except (configparser.Error, ValueError):
        return ""
    return settings.get(section, key, fallback="")


def tox(key):
    """Only plain lines count, and none that is meant for some environments."""
    lines = (ini("tox.ini", "testenv", key) or ini("setup.cfg", "testenv", key)).splitlines()
    for settings in (load(Path("tox.toml")), table(load(Path("pyproject.toml")), "tool tox")):
        lines += [line for line in table(settings, "env_run_base").get(key, []) if isinstance(line, str)]
    lines = [re.sub(r"^-r\s*(\{tox\w+\}/)?", lambda _: "-r ../", line) for line in lines]
    return [line for line in lines if re.fullmatch(r"\w[^:{}/]*|-r [^:{}]*", line)]


def plugins():
    """pytest does not start without the plugins whose options its settings use."""
    places = [("pytest.ini", "pytest"), ("tox.ini", "pytest"), ("setup.cfg", "tool:pytest")]
    known = {"--cov": "cov", "--benchmark": "benchmark", "--timeout": "timeout", "--numprocesses": "xdist"}
    text = str(table(load(Path("pyproject.toml")), "tool pytest"))
    text += " ".join(ini(*place, "addopts") for place in places)
    return [f"pytest-{name}" for option, name in known.items() if option in text]


def wishes():
    """The packages of any extra, group or tox environment that a test imports, and the tests' usual aids."""
    listed = subprocess.run(["git", "ls-files", "-zco", "--exclude-standard", "*test*.py"], capture_output=True)
    paths = [Path(name) for name in listed.stdout.decode(errors="replace").split("\0")]
    text = "\n".join(path.read_text("utf-8", "replace") for path in paths if path.is_file())
    imported = set(map(plain, re.findall(r"""(?m)(?:^\s*(?:from|import) |importorskip\(["'])(\w+)""", text)))
    data = load(Path("pyproject.toml"))
    lists = [*table(data, "project optional-dependencies").values(), *table(data, "dependency-groups").values()]
    for group in [table(data, "tool poetry"), *table(data, "tool poetry group").values()]:
        lists.append(poetry(Path(), table(group, "dependencies")))
    lists.append(re.sub(r"(?m)^[^:;]*: *", "", ini("tox.ini", "testenv", "deps")).splitlines())
    # As in `requirements`, nothing of the project's own may be fetched from a registry.
    own = {plain(name) for name in [table(data, "project").get("name", ""), *table(data, "tool uv sources")]}
    found = {}
    for item in (item for one in lists for item in one if isinstance(item, str) and ":" not in item):
        name = plain(re.match(r"[\w.-]*", item)[0])
        if name not in own and {name, re.sub("^py(thon-)?|-py(thon)?$", "", name)} & imported:
            found.setdefault(name, item)
    text += str(table(data, "tool pytest"))
    aids = {
        "pytest-asyncio": r"mark\.asyncio|import pytest_asyncio|'asyncio_mode'",
        "pytest-mock": r"def test\w*\([^)]*\bmocker\b",
        "pytest-django": r"mark\.django_db|'DJANGO_SETTINGS_MODULE':",
        "httpx": r"from (fastapi|starlette)\.testclient ",
    }
    found = {name: name for name, sign in aids.items() if re.search(sign, text)} | found
    return [item for name, item in found.items() if not any(metadata.distributions(name=name))]


wanted += tuple(re.findall(r"[\w.-]+", " ".join(tox("extras") + tox("dependency_groups"))))
if asked == "pins":
    pins = {}
    for package in [*load(Path("uv.lock")).get("package", []), *load(Path("poetry.lock")).get("package", [])]:
        if "registry" in package.get("source", ["registry"]):
            pins.setdefault(package["name"], set()).add(package["version"])
    lines = [f"{name}=={min(versions)}" for name, versions in pins.items() if len(versions) == 1]
elif asked in ("extras", "groups"):
    keys = "project optional-dependencies" if asked == "extras" else "dependency-groups"
    lines = [name for name in wanted if name in table(load(Path("pyproject.toml")), keys)]
elif asked == "wishes":
    lines = wishes()
else:
    lines = [*requirements(Path()), *tox("deps"), *plugins()]
print("\n".join(dict.fromkeys(lines)))
PYTHON
}

python_sync() {
    extras=$(pyproject extras) && groups=$(pyproject groups) || exit
    set --
    for name in $extras; do set -- "$@" --extra "$name"; done
    for name in $groups; do set -- "$@" --group "$name"; done
    uv sync --quiet --frozen --inexact --all-packages --compile-bytecode "$@"
}

# Prints the files that list the `requirements` or the `essentials`.
python_lists() {
    if [ "$1" = requirements ]; then
        set -- requirements[-_.]dev.txt dev[-_]requirements.txt requirements/dev*.txt requirements/local.txt
    else
        set --
    fi
    for file in .venv/init-requirements.txt requirements.txt requirements[-_.]test*.txt test[-_]requirements.txt \
        requirements/base.txt requirements/test*.txt test/requirements.txt tests/requirements.txt "$@"; do
        [ ! -f "$file" ] || echo "$file"
    done
}

# Installs the `requirements` or the `essentials`, with any further options for the installer.
python_project() {
    kind=$1 extras=test,tests,testing
    shift
    pyproject "$kind" >.venv/init-requirements.txt || exit
    [ "$kind" != requirements ] || extras=$extras,dev
    for file in $(python_lists "$kind"); do set -- "$@" -r "$file"; done
    if [ -f setup.py ] || grep -qs '^\[options' setup.cfg; then
        python_install "$@" -e ".[$extras]"
    elif grep -Eqs '^\[(build-system|project|tool\.poetry)\]' pyproject.toml; then
        # This may be an application that was never meant to be built.
        python_install "$@" -e . 2>.venv/init-build.log || {
            python_install "$@" pytest &&
                echo "init.sh: the project did not build (see ${place}.venv/init-build.log), but its dependencies are there"
        }
    else
        python_install "$@" pytest
    fi
}

python_lines() {
    pyproject "$1" >.venv/init-requirements.txt || exit
    for file in $(python_lists "$1"); do awk NF "$file"; done
}

# Installs the lines of its input. One that does not install must not keep the others out, so each half
# then gets its own try. The last try for a line is without its version.
python_most() (
    lines=$(sed -e 's/[[:space:]]#.*//' -e 's/[[:space:]\\]*$//' | grep '^[[:alnum:]]') || exit 0
    printf '%s\n' "$lines" >.venv/init-some.txt
    ! python_install -r .venv/init-some.txt 2>>.venv/init-errors.log </dev/null || exit 0
    half=$(($(wc -l <.venv/init-some.txt) / 2)) name=${lines%%[=\<\>~! ]*}
    if [ "$half" -gt 0 ]; then
        printf '%s\n' "$lines" | sed "${half}q" | python_most && status=0 || status=1
        printf '%s\n' "$lines" | sed "1,${half}d" | python_most && exit "$status"
    elif [ "$name" != "$lines" ] && [ "$lines" = "${lines#*[@/]}" ] && python_install "$name" 2>/dev/null; then
        echo "init.sh: $lines did not install, so another version stands in"
    else
        echo "init.sh: $lines did not install (see ${place}.venv/init-errors.log)" >&2
        exit 1
    fi
)

# With a manifest of static files, Django renders no page until they are collected.
python_static_files() {
    [ -f manage.py ] && grep -rqs ManifestStaticFilesStorage ./*/settings* || return 0
    ask='import os; from django.conf import settings; print(os.path.relpath(settings.STATIC_ROOT))'
    static=$(.venv/bin/python manage.py shell -c "$ask" 2>/dev/null | tail -n 1)
    case $static in '' | . | ..*) return 0 ;; esac
    [ -z "$(git ls-files -- "$static")" ] || return 0
    .venv/bin/python manage.py collectstatic --noinput --verbosity 0 || true
    hide "$static"
}

# pytest does not start beside a plugin that uses a hook which it has since dropped.
python_suit_plugins() {
    for major in 9 8 7; do
        .venv/bin/python -m pytest -VV -c /dev/null --noconftest 2>&1 | grep -q PluginValidationError || return 0
        echo "init.sh: a plugin does not work with this pytest, so trying one before $major"
        python_install "pytest<$major" || return 0
    done
}

set_up_python() {
    is_python || return 0
    ! (set -f && python_is_member) || return 0
    # An editable install names this folder, so a copy or a move counts as a change.
    state="$PWD $(checksum pyproject.toml setup.py setup.cfg tox.* uv.lock poetry.lock Pipfile ./*requirements*.txt \
        requirements/*.txt test*/requirements.txt ./*/pyproject.toml packages/*/pyproject.toml)"
    [ ! -x .venv/bin/python ] || ! unchanged .venv/init-state "$state" || return 0
    echo "init.sh: setting up Python in ${place}.venv"
    python_venv
    [ -x .venv/bin/pytest ] || python_install pytest
    if ! { [ -f uv.lock ] && has uv && python_sync; }; then
        pyproject pins >.venv/init-pins.txt
        python_project requirements -c .venv/init-pins.txt || {
            echo "init.sh: trying again without the lock file's versions, and with the dev tools apart"
            python_lines essentials >.venv/init-essentials.txt
            if ! python_project essentials; then
                python_most <.venv/init-essentials.txt || state=''
                python_install --no-deps -e . 2>.venv/init-build.log || true
            fi
            python_lines requirements | grep -vxFf .venv/init-essentials.txt | python_most || true
        }
        python_suit_plugins
    fi
    pyproject wishes | python_most || true
    python_static_files
    for folder in ./*.egg-info src/*.egg-info; do hide "$folder"; done
    [ -n "$state" ] && echo "$state" >.venv/init-state
}
