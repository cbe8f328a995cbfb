"""Split a `cargo test` into one call for each target that holds a chosen test.

A filter on names alone would apply to every target, and a target that does not build would stop the rest.
"""

from __future__ import annotations

import argparse
import fnmatch
import json
import os
import subprocess
from typing import Any, NamedTuple

from harness.runners.probes.python.harness_probe_record import Record

DOC = " (doc)"
PLURALS = {"bin": "bins", "test": "tests", "example": "examples", "bench": "benches"}


class Call(NamedTuple):
    """The arguments after `cargo test`, and the file that fails if they do not build."""

    arguments: list[str]
    source: str


def calls(cargo: list[str], arguments: list[str], record: Record) -> list[Call]:
    """The calls that run the chosen tests among those that `arguments` would run."""
    whole = [Call(arguments, os.path.abspath("Cargo.toml"))]
    if record.chosen is None:
        return whole
    end = arguments.index("--") if "--" in arguments else len(arguments)
    for_tests = [word for word in arguments[end + 1 :] if word != "--exact"]
    asked, options = _parser().parse_known_args(arguments[:end])
    manifest = [f"--manifest-path={asked.manifest_path}"] if asked.manifest_path else []
    listed = subprocess.run(
        [*cargo, "metadata", "--no-deps", "--format-version=1", *manifest], capture_output=True, check=False
    )
    if listed.returncode:
        # The manifest is broken, and cargo says how when the command runs as it is.
        return whole
    workspace = json.loads(listed.stdout)
    packages = [package for package in workspace["packages"] if _has_package(asked, package, workspace)]
    # Cargo refuses a feature that none of the selected packages has, so then they all stay selected.
    has_features = any(word.startswith(("--features", "-F")) for word in options)
    found = []
    for package in packages:
        selected = [f"--package={each['name']}" for each in (packages if has_features else [package])]
        start = [*options, *manifest, *selected]
        for target in package["targets"]:
            kind = target["kind"][0] if target["kind"][0] in (*PLURALS, "custom-build") else "lib"
            source = target["src_path"]
            names = [name for name in record.chosen_in(source) if name and not _is_doc(name)]
            if names and _has_target(asked, kind, target):
                flag = "--lib" if kind == "lib" else f"--{kind}={target['name']}"
                found.append(Call([*start, flag, "--", *for_tests, "--exact", *names], source))
            if target.get("doctest") and (asked.doc or not _names_targets(asked)):
                if filters := _doc_filters(package, workspace, record):
                    found.append(Call([*start, "--doc", "--", *for_tests, *filters], source))
    return found


def _parser() -> argparse.ArgumentParser:
    """Reads the options that select packages and targets, and leaves the others."""
    parser = argparse.ArgumentParser(prog="cargo test", add_help=False, allow_abbrev=False)
    parser.add_argument("--manifest-path")
    parser.add_argument("--package", "-p", action="append", default=[])
    parser.add_argument("--workspace", "--all", action="store_true")
    for name in ("exclude", *PLURALS):
        parser.add_argument(f"--{name}", action="append", default=[])
    for name in ("lib", "doc", "all-targets", *PLURALS.values()):
        parser.add_argument(f"--{name}", action="store_true")
    return parser


def _matches(name: str, patterns: list[str]) -> bool:
    return any(fnmatch.fnmatchcase(name, pattern.partition("@")[0]) for pattern in patterns)


def _has_package(asked: argparse.Namespace, package: Any, workspace: Any) -> bool:
    if asked.workspace:
        return not _matches(package["name"], asked.exclude)
    if asked.package:
        return _matches(package["name"], asked.package)
    return package["id"] in workspace.get("workspace_default_members", workspace["workspace_members"])


def _names_targets(asked: argparse.Namespace) -> bool:
    return any(getattr(asked, name) for name in ("lib", "doc", "all_targets", *PLURALS, *PLURALS.values()))


def _has_target(asked: argparse.Namespace, kind: str, target: Any) -> bool:
    if asked.all_targets or (target.get("test", True) and (asked.tests or not _names_targets(asked))):
        return True
    if kind not in PLURALS:
        return bool(asked.lib)
    return getattr(asked, PLURALS[kind]) or _matches(target["name"], getattr(asked, kind))


def _is_doc(name: str) -> bool:
    return f" {name}".endswith(DOC)


def _owner(path: str, workspace: Any) -> Any:
    """The innermost package around `path`, since a workspace's root may be a package too."""
    packages = {os.path.dirname(each["manifest_path"]) + os.sep: each for each in workspace["packages"]}
    return packages.get(max(filter(path.startswith, packages), key=len, default=""))


def _doc_filters(package: Any, workspace: Any, record: Record) -> list[str]:
    """rustdoc splits filters at spaces, which a doc test's full name has, so these match parts of names."""
    return [
        f" {name}".removesuffix(DOC).strip() or os.path.basename(file)
        for file, names in (record.chosen or {}).items()
        if _owner(os.path.join(record.root, file), workspace) is package
        for name in names
        if _is_doc(name)
    ]
