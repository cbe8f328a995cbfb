"""What a project's code refers to: which packages need which, and which documents nothing reads.

Both err on the side of running a suite.
"""

from __future__ import annotations

import os
import re

from harness.model.test_files import is_build_setting, is_runner_setting, is_test_material
from harness.runners import project_files, scripts
from harness.runners.protocol import Stack

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

CODE = (
    r".*\.(py|[cm]?[jt]sx?|vue|svelte|astro|go|rs|c|cc|cpp|cxx|h|hpp|java|kt|scala|rb|php|pl|sh|bash|cmake)"
)
DOCUMENT = (
    r"(?i)[\w.-]+\.(md|rst|adoc)|(readme|changelog|changes|history|news|authors|licen[cs]e|copying)(\.txt)?"
)
DOCUMENT_FOLDERS = ("docs", "doc")
# A test command with one of these checks the documents themselves.
CHECKS_DOCUMENTS = r"(?i)prettier|markdown|remark|spell|dprint|oxfmt|sphinx|mkdocs|pre-commit|twine|readme"
# These only copy documents into a package, or build the documents.
PACKAGING = r"setup\.py|noxfile\.py|conf\.py"
COMMENT = r"(?m)^[ \t]*(#(?![!\[]|\s*include)|//|/?\*).*|https?://[^\s\"'`]+"
UPWARD_PATH = r"(?<![\w./])(?:\./)?((?:\.\./)+\w[\w./@-]*)"
MAX_FILES = 5000
MAX_FILE_BYTES = 256 * 1024


class Needs:
    """What each package's tests depend on beside its own folder."""

    def __init__(self, root: str, packages: dict[str, list[Stack]], project: str) -> None:
        self._root, self._packages, self._project = root, packages, project
        self._direct: dict[str, set[str]] = {}
        self._names = {
            (stack.name, _plain(name)): folder
            for folder, found in packages.items()
            for stack in found
            if (name := stack.package_name(os.path.join(root, folder)))
        }

    def of(self, folder: str) -> list[str]:
        reached = [folder]
        for one in reached:
            if one in self._packages:
                if one not in self._direct:
                    self._direct[one] = {*self._by_name(one), *self._by_path(one), *self._shared(one)}
                reached += self._direct[one] - set(reached)
        others = [path for path in reached if not f"{path}/".startswith(f"{folder}/")]
        return sorted(path + "/" * os.path.isdir(os.path.join(self._root, path)) for path in others)

    def _by_name(self, folder: str) -> Iterator[str]:
        for stack in self._packages[folder]:
            manifests = project_files.text(os.path.join(self._root, folder), *stack.manifests)
            for word in set(re.findall(r"[@\w][\w./-]*", manifests)):
                if sibling := self._names.get((stack.name, _plain(word))):
                    yield sibling

    def _by_path(self, folder: str) -> Iterator[str]:
        """A path in the code counts from its file, or from the package's folder, where the tests run."""
        for path, text in _sources(os.path.join(self._root, folder), with_settings=True):
            for upward in set(re.findall(UPWARD_PATH, text)):
                for start in (os.path.dirname(path), os.path.join(self._root, folder)):
                    target = os.path.relpath(os.path.join(start, upward), self._root)
                    if whole := self._whole(target, folder):
                        yield whole

    def _whole(self, target: str, folder: str) -> str | None:
        """The package that holds the target, or else the outermost folder of it that is not above ours."""
        parts = target.split("/")
        tops = ["/".join(parts[: end + 1]) for end in range(len(parts))]
        beside = [top for top in tops if not f"{folder}/".startswith(f"{top}/")]
        if parts[0] == ".." or folder in tops or not beside:
            return None
        found = next((top for top in reversed(beside) if top in self._packages), beside[0])
        return found if os.path.exists(os.path.join(self._root, found)) else None

    def _shared(self, folder: str) -> Iterator[str]:
        """The manifests, lock files and runner settings above it, as a workspace has them."""
        while folder != self._project:
            folder = os.path.dirname(folder)
            outer = os.path.join(self._root, folder)
            yield from (os.path.join(folder, name) for name in os.listdir(outer) if is_runner_setting(name))


def unread_documents(root: str, project: str, settings: str) -> list[str]:
    """The documents at the top of the project that neither its code nor its tests' `settings` name."""
    base = os.path.join(root, project)
    if re.search(CHECKS_DOCUMENTS, re.sub(r"(?i)readme\.\w+", "", settings)):
        return []
    sources = dict(_sources(base))
    if len(sources) >= MAX_FILES:
        return []
    inner = {name: os.path.join(base, name, "") for name in DOCUMENT_FOLDERS}
    code = "\n".join(
        text
        for path, text in sources.items()
        if not re.fullmatch(PACKAGING, os.path.basename(path))
        if not path.startswith(tuple(inner.values())) and path != os.path.join(root, "init.sh")
    )
    code = f"{code}\n{settings}"

    def is_read(name: str) -> bool:
        stem, ending = map(re.escape, os.path.splitext(name))
        by_ending = rf"|[*\"'`\\]{ending}\b|[\"'`{{,]{ending[2:]}[\"'`}},]" if ending else ""
        return bool(re.search(rf"\b{stem}{ending}\b|[\"'`/]{stem}[*\"'`]{by_ending}", code))

    def is_read_folder(name: str) -> bool:
        held = [os.path.join(at, one) for at, names in project_files.walk(inner[name]) for one in names]
        has_tests = any(is_test_material(os.path.relpath(path, base)) for path in held)
        is_named = re.search(rf"(?<![\w-]){name}/|[\"'`/]{name}[\"'`]|\b(from|import) {name}[ .]", code)
        is_searched = re.search(rf"\b{name}\b|doctest", settings) or re.search(r"\*\.(md|rst)\b", code)
        return bool(has_tests or is_named or is_searched)

    names = sorted(os.listdir(base))
    found = [
        name
        for name in names
        if re.fullmatch(DOCUMENT, name) and project_files.has(base, name) and not is_read(name)
    ]
    found += [f"{name}/" for name in inner if os.path.isdir(inner[name]) and not is_read_folder(name)]
    return [os.path.join(project, name) for name in found]


def _sources(folder: str, with_settings: bool = False) -> Iterator[tuple[str, str]]:
    """At most `MAX_FILES` files of code, each with its text but for comments and links."""
    paths = (
        os.path.join(at, name)
        for at, names in project_files.walk(folder)
        for name in names
        if re.fullmatch(CODE, name) or (with_settings and (is_runner_setting(name) or is_build_setting(name)))
    )
    for _, path in zip(range(MAX_FILES), filter(os.path.isfile, paths), strict=False):
        yield path, re.sub(COMMENT, "", scripts.start_of(path, MAX_FILE_BYTES))


def _plain(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()
