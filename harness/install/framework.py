"""`--hooks pre-commit`: let the pre-commit framework carry the harness to every clone.

Each of our changes to its config stands between two marks. A line that had to be replaced waits there as a
comment, so that the file can be put back byte for byte.
"""

from __future__ import annotations

import difflib
import os
import re
import subprocess
import sys
import textwrap
from collections.abc import Iterable
from typing import Any

from harness import files, resources
from harness.errors import ENVIRONMENT, REFUSED, HarnessError
from harness.git.repo import Repo
from harness.install import chaining, hook_site, origin
from harness.install.installation import Installation

NAME = ".pre-commit-config.yaml"
STAGES = ("pre-commit", "prepare-commit-msg", "commit-msg")

_TYPES = "default_install_hook_types"
_BEGIN, _END, _WAS = "# harness: begin", "# harness: end", "# was: "
_MADE = b"# Made by `harness install --hooks pre-commit`.\nrepos:\n"
_SECTION = re.compile(rf"^ *{_BEGIN}\r?\n((?:.*\n)*?) *{_END}(\r?\n|\Z)", re.MULTILINE)
_BOM = "\ufeff"
_OTHER_STAGES = (
    "pre-commit pre-merge-commit pre-push pre-rebase post-checkout post-commit post-merge post-rewrite manual"
)


def _refusal(code: str, problem: str, fix: str, exit_code: int = REFUSED) -> HarnessError:
    return HarnessError(code, problem, f"{fix}, or use `--hooks native`", exit_code)


def _invalid(problem: str, fix: str) -> HarnessError:
    return _refusal("pre-commit-config", f"{NAME} {problem}", fix)


def _load(raw: bytes) -> dict[str, Any]:
    # Hooks load this module, and their Python has no site-packages.
    from harness.store.yaml_text import load_yaml

    try:
        data = load_yaml(raw.decode("utf-8-sig"), NAME) or {}
    except UnicodeDecodeError:
        raise _invalid("is not UTF-8", "save it as UTF-8") from None
    if not isinstance(data, dict) or not isinstance(data.get("repos") or [], list):
        raise _invalid("has no list of `repos`", "mend it until `pre-commit validate-config` passes")
    types = data.get(_TYPES, [])
    if not isinstance(types, list) or not all(isinstance(name, str) for name in types):
        raise _invalid(f"has a `{_TYPES}` that is no list of names", "write it as in `[pre-commit]`")
    return data


def _hook_ids(repo: object) -> list[object]:
    hooks = repo.get("hooks") if isinstance(repo, dict) else None
    return [hook.get("id") for hook in hooks if isinstance(hook, dict)] if isinstance(hooks, list) else []


def _has_entry(raw: bytes) -> bool:
    """Ours, or the published hook. A file that cannot be read has neither."""
    try:
        return b"harness" in raw and any("harness" in _hook_ids(one) for one in _load(raw).get("repos") or [])
    except HarnessError:
        return False


def with_entry(raw: bytes | None) -> bytes:
    from harness.store import yaml_editing

    raw = _MADE if raw is None else raw
    _load(raw)
    if _has_entry(raw):
        return raw
    wanted = yaml_editing.edited(raw, _add_entry)
    marked = _marked(raw, wanted)
    try:
        if _load(marked) == _load(wanted):
            return marked
    except HarnessError:
        pass
    raise _invalid("is laid out so that no entry can be added", "write `repos` as a block of `- repo:` items")


def _add_entry(data: Any) -> None:
    from ruamel.yaml import YAML

    before = list(data.get(_TYPES, ["pre-commit"]))
    lacking = [stage for stage in STAGES if stage not in before]
    if lacking and "default_stages" not in data:
        # A hook that names no stages would now run on the commit message too.
        stages = [*_OTHER_STAGES.split(), *(stage for stage in STAGES[1:] if stage in before)]
        data.insert(0, "default_stages", stages)
    if _TYPES in data:
        data[_TYPES].extend(lacking)
    else:
        data.insert(0, _TYPES, YAML().load(f"[{', '.join(STAGES)}]"))
    entry = YAML().load(resources.template("install/pre-commit-entry.yaml", install=origin.team_hint()))
    if data.get("repos"):
        data["repos"].insert(0, entry[0])
    else:
        data["repos"] = entry


def _marked(old: bytes, new: bytes) -> bytes:
    """`new`, with marks around each place where it differs from `old`."""
    was, now = (re.findall(r".*\n|.+", raw.decode("utf-8-sig")) for raw in (old, new))
    newline = "\r\n" if b"\r\n" in old else "\n"
    if was and now[-1] == was[-1] + newline:
        now[-1] = was[-1]
    text = _BOM * old.startswith(_BOM.encode())
    for kind, start, end, new_start, new_end in difflib.SequenceMatcher(None, was, now, False).get_opcodes():
        added = "".join(now[new_start:new_end])
        text += added if kind == "equal" else _section(added, was[start:end], newline)
    return text.encode()


def _section(added: str, replaced: list[str], newline: str) -> str:
    """It ends as the last replaced line did, which may be without a newline."""
    indent = " " * (len(added) - len(added.lstrip(" ")))
    opening = "".join(line.rstrip("\r\n") + newline for line in (_BEGIN, *(_WAS + one for one in replaced)))
    ending = newline if not replaced or replaced[-1].endswith("\n") else ""
    return textwrap.indent(opening, indent) + added + indent + _END + ending


def _restored(found: re.Match[str]) -> str:
    lines = (line.lstrip(" ") for line in re.findall(r".*\n", found[1]))
    was = "".join(line.removeprefix(_WAS) for line in lines if line.startswith(_WAS))
    return was.removesuffix("\n").removesuffix("\r") + found[2] if was else ""


def _restored_with_key(found: re.Match[str]) -> str:
    """Entries that were added after ours need the `repos:` line that came with it."""
    return f"repos:{found[2]}" if re.search("(?m)^repos:", found[1]) else _restored(found)


def without_entry(raw: bytes) -> bytes | None:
    """None where we made the file, and nobody has added to it."""
    if _BEGIN.encode() not in raw:
        return raw
    wanted = [repo for repo in _load(raw).get("repos") or [] if not _is_only_ours(repo)]
    for restore in (_restored, _restored_with_key):
        rest = (
            _BOM * raw.startswith(_BOM.encode()) + _SECTION.sub(restore, raw.decode("utf-8-sig"))
        ).encode()
        try:
            if (_load(rest).get("repos") or []) == wanted:
                return None if rest == _MADE else rest
        except HarnessError:
            continue
    raise HarnessError(
        "pre-commit-config",
        f"{NAME} has hooks of yours inside the harness's entry",
        f"move them to a `- repo:` item below `{_END}`, then run the command again",
    )


def _is_only_ours(repo: Any) -> bool:
    return _hook_ids(repo) == ["harness"] and repo.get("repo") == "local"


def is_configured(repo: Repo) -> bool:
    return _has_entry(hook_site.start_of(repo.path(NAME)))


def _missing(repo: Repo, config: bytes) -> dict[str, str]:
    """The hooks that lack pre-commit's script, with their paths. One that has it may name the user's copy."""
    folder = hook_site.default_folder(repo)
    paths = {name: os.path.join(folder, name) for name in _load(config).get(_TYPES, ["pre-commit"])}
    return {name: path for name, path in paths.items() if not hook_site.is_framework(path)}


def check(repo: Repo, site: hook_site.Site) -> list[str]:
    """Refuse before anything is changed. Gives the hooks for which `put_in` will install a script."""
    if site.setting is not None:
        problem = f"pre-commit does not install while core.hooksPath is set (to {site.setting!r})"
        raise _refusal("hooks-path", problem, "unset it")
    missing = _missing(repo, with_entry(files.read(repo.path(NAME))))
    for name, path in missing.items():
        if os.path.lexists(path) and os.path.lexists(path + hook_site.LEGACY):
            problem = f"pre-commit would move {hook_site.shown(repo, path)} over {name}{hook_site.LEGACY}"
            raise _refusal("hook-in-the-way", problem, "rename or delete the second, which nothing runs")
    return list(missing)


def put_in(repo: Repo, result: Installation) -> None:
    """Add the entry, and have pre-commit install its scripts."""
    config = with_entry(files.read(repo.path(NAME)))
    chaining.update(repo.path(NAME), config)
    if not os.path.islink(repo.path(NAME)):
        result.edits[NAME] = with_entry
    if not (missing := _missing(repo, config)):
        return
    for name, path in missing.items():
        if name in hook_site.HOOKS and os.path.lexists(path):
            result.advice += chaining.attach(path, name, keep_name=True)
    # The project's own modules must not stand in for pre-commit's, so its folder leaves the path.
    program = "import sys; del sys.path[0]; import pre_commit.__main__ as m; sys.exit(m.main())"
    argv = [sys.executable, "-c", program, "install", *(f"--hook-type={name}" for name in missing)]
    env = {name: value for name, value in repo.env.items() if name != "PYTHONSAFEPATH"}
    ran = subprocess.run(argv, cwd=repo.root, env=env, input=b"", capture_output=True)
    if ran.returncode:
        said = (ran.stdout + ran.stderr).decode(errors="replace").strip().splitlines()[-1:]
        problem = f"`pre-commit install` failed: {''.join(said)}"
        raise _refusal("pre-commit-failed", problem, "mend that and run the command again", ENVIRONMENT)


def remove(repo: Repo, scripts: Iterable[str]) -> list[str]:
    """Take out the entry, and the scripts that we had pre-commit install."""
    remarks = []
    old = files.read(repo.path(NAME))
    new = old and without_entry(old)
    for name in scripts:
        path = os.path.join(hook_site.default_folder(repo), name)
        if hook_site.is_framework(path):
            if os.path.lexists(path + hook_site.LEGACY):
                os.replace(path + hook_site.LEGACY, path)
            else:
                os.unlink(path)
    if new is None and old is not None:
        os.unlink(repo.path(NAME))
        remarks.append(f"{NAME} held only our entry, and is deleted; commit that to tell your team")
    elif new is not None and new != old:
        files.write(repo.path(NAME), new)
        remarks.append(f"our entry is gone from {NAME}; `git add` it, or pre-commit refuses to commit")
    if new and _has_entry(new):
        remarks.append(f"the `harness` hook in {NAME} sets the hooks up again at the next commit: delete it")
    return remarks
