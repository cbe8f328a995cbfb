"""Find what must stay out of Git: the secrets, generated files and huge files that a commit would add."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Sequence

from harness import files
from harness.git import trees, worktree
from harness.git.objects import EXECUTABLE, FILE, Item, Objects
from harness.model import log_text, paths, tokens
from harness.model.settings import Config
from harness.model.tokens import Secret
from harness.rules import codes, stages
from harness.rules.codes import Refusal
from harness.rules.commit import Private
from harness.store.snapshot import Snapshot
from harness.values import Value

LARGEST = 50 << 20  # GitHub warns from here on, and refuses a push at twice this size

# Tools fill these folders. `dist`, `build` and `vendor` are not here, as many projects commit them.
_GENERATED_FOLDERS = (
    *"node_modules bower_components .venv site-packages .tox .nox .terraform __pycache__".split(),
    *".pytest_cache .mypy_cache .ruff_cache .next .nuxt .svelte-kit .turbo .parcel-cache .gradle".split(),
    *"CMakeFiles target/debug target/release target/classes target/test-classes".split(),
)
_GENERATED_ENDINGS = (".pyc", ".o")
_FIXTURE_FOLDERS = frozenset(("fixtures", "__fixtures__", "testdata"))

_STORED_ELSEWHERE = (b"lfs", b"git-crypt", b"crypt")

_SECRET_NAMES = frozenset(
    ".env .netrc _netrc .pgpass .git-credentials id_rsa id_dsa id_ecdsa id_ed25519".split()
)
_SECRET_ENDINGS = (".key", ".p12", ".pfx", ".jks", ".keystore", ".ppk", ".tfstate", ".tfstate.backup")
_LONGEST_KEY = 4096
_BLOCK = 2 * _LONGEST_KEY
_PUBLIC_NAMES = ("debug.keystore",)  # Android's, whose password everyone knows
_SAMPLE_WORDS = frozenset(("example", "sample", "template", "dist"))
# How git-crypt, OpenSSL, Ansible Vault, SOPS and dotenvx mark what they have encrypted.
_ENCRYPTED = (b"\0GITCRYPT\0", b"U2FsdGVkX1", b"$ANSIBLE_VAULT;", b"ENC[AES256_GCM,", b"DOTENV_PUBLIC_KEY")

# Projects commit these with harmless settings, so it takes a line that sets a secret.
_SETTINGS_NAMES = frozenset((".envrc", ".npmrc", ".pypirc", ".dev.vars", "credentials"))
_SETTINGS_STARTS = ("credentials.", "secrets.", "client_secret")
_SETTINGS_FORMATS = (".json", ".yaml", ".yml", ".toml", ".ini")
_SETTING = (
    r"""(?im)(?:(?<![\w-])(?![\w-]{0,80}?(?:public|publishable))[\w-]{0,80}"""
    r"""(?:secret|token|password|passwd|key|_auth)["']?[ \t]*[=:][ \t]*["']?|://[\w.-]*:(?=[^\s@/]+@))"""
    r"""([\w+=~!#%^&*-][\w+=~!#%^&*/.-]{7,})(?=["'@\s]|$)"""
)


def generated(path: str) -> str | None:
    """The folder of installed dependencies or build output that holds this file, or else such a file."""
    ends = [at + len(name) + 1 for name in _GENERATED_FOLDERS if (at := f"/{path}".find(f"/{name}/")) >= 0]
    found = path[: min(ends)] if ends else path if path.endswith(_GENERATED_ENDINGS) else None
    is_fixture = found and "__pycache__" not in found and _is_fixture(found)
    return None if is_fixture else found


def _is_fixture(path: str) -> bool:
    return not _FIXTURE_FOLDERS.isdisjoint(path.split("/")[:-1])


def _name(path: str) -> str:
    """Empty for a sample, whose name says nothing about secrets."""
    name = path.rpartition("/")[2].lower()
    is_sample = not _SAMPLE_WORDS.isdisjoint(name.replace("-", ".").replace("_", ".").split("."))
    return "" if is_sample or name in _PUBLIC_NAMES or _is_fixture(path) else name


def is_secret_file(path: str, read: Callable[[], bytes]) -> bool:
    """Whether it is a file that holds secrets by convention, and is neither empty nor encrypted."""
    name = _name(path)
    is_local = name.startswith(".env.") and name.endswith(".local")
    if not (name in _SECRET_NAMES or name.endswith(_SECRET_ENDINGS) or is_local):
        return False
    data = read()
    if name.endswith(".key") and (b"-----BEGIN" in data or len(data) > _LONGEST_KEY):
        return False  # a key in PEM says itself whether it is private, and Keynote has this ending too
    return bool(data.strip()) and not any(mark in data for mark in _ENCRYPTED)


def _holds_settings(name: str) -> bool:
    is_env = name.startswith(".env.") or name.endswith(".env")
    is_list = name.startswith(_SETTINGS_STARTS) and name.endswith(_SETTINGS_FORMATS)
    return is_env or is_list or name in _SETTINGS_NAMES


def text_of(data: bytes) -> str:
    """Tokens are ASCII, so only UTF-16 needs decoding."""
    return data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "latin-1", errors="replace")


def secrets_in(path: str, text: str) -> list[Secret]:
    """Its tokens, and in a file for credentials also the passwords and keys that it sets."""
    found = tokens.find(text)
    if _holds_settings(_name(path)):
        found += [
            Secret("a password or key", match.start(1), match.end(1), match[1])
            for match in re.finditer(_SETTING, text)
            if re.search(r"\d", match[1]) and not match[1].isdigit() and not tokens.is_placeholder(match[1])
        ]
    return found


def changed_part(old: str, new: str) -> str:
    """`new` without the blocks at its ends that `old` has too. One of each stays, as a key has many lines."""
    start, end, step = 0, len(new), 2 * _BLOCK
    while start < end and old.startswith(new[start : start + step], start):
        start += _BLOCK
    while end - step > start and old.endswith(new[end - step : end], 0, max(len(old) - len(new) + end, 0)):
        end -= _BLOCK
    return new[start:end]


def refuse(found: list[Private]) -> None:
    if found:
        raise Refusal(stages.on_private(found))


class _File(Value):
    size: int
    read: Callable[[], bytes]
    oid: str = ""


class _Before:
    """What is committed already. Each of the `touched` paths says whether its file is gone now."""

    def __init__(self, objects: Objects, sides: Sequence[Snapshot], touched: dict[str, bool]) -> None:
        self._objects, self._sides, self._touched = objects, sides, touched
        self._gone = [path for path, is_gone in touched.items() if is_gone]
        self._secrets: dict[str, set[str]] = {}

    def _blobs(self, path: str) -> list[str]:
        return [item[1] for side in self._sides if (item := side.item(path)) and _is_file(item)]

    def has_folder(self, folder: str) -> bool:
        """Whether these generated files are there, or under the same name in a place that they have left."""
        left = (_last_name(generated(path) or "") for path in self._gone)
        return any(side.item(folder.rstrip("/")) for side in self._sides) or _last_name(folder) in left

    def has_file(self, path: str, file: _File) -> bool:
        """Whether it is there, or has moved: with its name to another folder, or unchanged to any place."""
        namesakes = [old for old in [path, *self._gone] if _last_name(old) == _last_name(path)]
        return any(map(self._blobs, namesakes)) or self._has_moved(file)

    def has_huge(self, path: str, file: _File) -> bool:
        return any(self._objects.size(oid) > LARGEST for oid in self._blobs(path)) or self._has_moved(file)

    def _has_moved(self, file: _File) -> bool:
        return any(self._is_same(file, oid) for old in self._gone for oid in self._blobs(old))

    def _is_same(self, file: _File, oid: str) -> bool:
        if file.oid:
            return file.oid == oid
        is_as_long = self._objects.size(oid) == file.size
        return is_as_long and (file.size > LARGEST or self._objects.blob(oid) == file.read())

    def has_secret(self, path: str, value: str) -> bool:
        # Nearly always it is in the same file, which spares reading the others.
        places = (path, *self._touched)
        return any(value in self._secrets_of(old, oid) for old in places for oid in self._blobs(old))

    def _secrets_of(self, path: str, oid: str) -> set[str]:
        if oid not in self._secrets:
            self._secrets[oid] = {one.value for one in secrets_in(path, self._text(oid))}
        return self._secrets[oid]

    def _text(self, oid: str) -> str:
        return text_of(self._objects.blob(oid)) if self._objects.size(oid) <= LARGEST else ""

    def text_at(self, path: str) -> str:
        return "".join(map(self._text, self._blobs(path)[:1]))


def _is_file(item: Item) -> bool:
    return item[0] in (FILE, EXECUTABLE)


def _last_name(path: str) -> str:
    return path.rstrip("/").rpartition("/")[2]


def _as_a_whole(path: str, file: _File, before: _Before) -> Private | None:
    if file.size > LARGEST:
        return None if before.has_huge(path, file) else Private(path, codes.HUGE)
    is_secret = is_secret_file(path, file.read) and not before.has_file(path, file)
    return Private(path, codes.SECRET_FILE) if is_secret else None


def _by_its_lines(path: str, file: _File, before: _Before) -> Private | None:
    text = text_of(file.read()) if file.size <= LARGEST else ""
    if len(text) > 8 * _BLOCK and not secrets_in(path, changed_part(before.text_at(path), text)):
        return None
    for secret in secrets_in(path, text):
        if not before.has_secret(path, secret.value):
            return Private(path, codes.TOKEN, text.count("\n", 0, secret.start) + 1, secret.kind)
    return None


def _find(
    changed: Iterable[str], look: Callable[[str], _File], before: _Before, config: Config, lines: bool = True
) -> list[Private]:
    """A new folder of generated files is named once, and none of its files is looked at."""
    found: list[Private] = []
    is_new: dict[str, bool] = {}
    for path in changed:
        if config.allows(path):
            continue
        if (folder := generated(path)) and folder not in is_new:
            is_new[folder] = not before.has_folder(folder)
            found += [Private(folder, codes.GENERATED)] * is_new[folder]
        if folder and is_new[folder]:
            continue
        file = look(path)
        if one := _as_a_whole(path, file, before) or (lines and _by_its_lines(path, file, before)):
            found.append(one)
    return found


def in_tree(tree: Snapshot, committed: Sequence[Snapshot], config: Config) -> list[Private]:
    """What `tree` has, and none of the `committed` ones: its parents, or the commit that it replaces."""
    objects = tree.repo.objects
    differences = [trees.difference(objects, side.tree, tree.tree) for side in committed]
    first, *others = differences or [trees.difference(objects, None, tree.tree)]
    changed = {
        path: now[1]
        for path, (_, now) in first.items()
        if now and _is_file(now) and all(path in other for other in others)
    }
    if committed and paths.LOG in changed:
        # The log is long and only grows, so its new lines tell whether the whole is worth a look.
        if not tokens.find(text_of(log_text.surplus(tree.log, committed[0].log))):
            del changed[paths.LOG]
    touched = {path: now is None for difference in differences for path, (_, now) in difference.items()}

    def look(path: str) -> _File:
        oid = changed[path]
        # Git cannot tell the size of an object that we have yet to write.
        return _File(objects.size(oid) or len(objects.blob(oid)), lambda: objects.blob(oid), oid)

    return _find(changed, look, _Before(objects, committed, touched), config)


def in_folder(head: Snapshot, changed: Sequence[str], lines: bool = True) -> list[Private]:
    """The same for working files that differ from `head`. Name deleted ones too, so that a move is seen.

    Without `lines`, it finds only the files that are private as a whole, and reads next to none.
    """
    repo = head.repo
    present = [
        path for path in changed if os.path.isfile(repo.path(path)) and not os.path.islink(repo.path(path))
    ]

    def look(path: str) -> _File:
        place = repo.path(path)
        return _File(
            os.path.getsize(place), lambda: (files.read(place) or b"") if os.access(place, os.R_OK) else b""
        )

    before = _Before(repo.objects, [head], {path: not os.path.lexists(repo.path(path)) for path in changed})
    found = _find(present, look, before, head.usable_config(), lines)
    if not found:
        return found
    # Git LFS, git-crypt and transcrypt commit something else than the working file.
    answers = repo.run(
        "check-attr", "-z", "--stdin", "filter", data=worktree.join([one.path for one in found])
    )
    filters = answers.split(b"\0")[2::3]
    return [one for one, name in zip(found, filters, strict=True) if name not in _STORED_ELSEWHERE]


def covered(found: list[Private], changed: Iterable[str]) -> list[str]:
    """Those of the paths that were found, or lie in a folder that was."""
    places = {one.path for one in found}
    return [path for path in changed if path in places or generated(path) in places]
