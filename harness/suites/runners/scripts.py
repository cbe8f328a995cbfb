"""Read a command, and the scripts that it leads to, for hints of what it will start."""

from __future__ import annotations

import os

from harness.suites.runners import workspaces

MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
PACKAGE_TOOLS = ("npm", "pnpm", "yarn", "turbo")
LEADS_TO = {
    **dict.fromkeys(("make", "gmake", "MAKE"), MAKEFILES),
    **dict.fromkeys(PACKAGE_TOOLS, ("package.json",)),
    "just": ("justfile", "Justfile"),
    "task": ("Taskfile.yml", "Taskfile.yaml"),
}
SEPARATORS = str.maketrans(dict.fromkeys("\"'`;&|(){}<>=,@\\", " "))
MAX_FILES = 256
MAX_BYTES = 64 * 1024


def words(text: str) -> list[str]:
    return text.translate(SEPARATORS).split()


def reachable_folders(command: str, root: str) -> list[str]:
    """Where the command starts, the folders that it names, and the packages of a workspace there."""
    # `cd web && npm test` and `make -C web` name the folder to look in.
    folders = [root, *(path for word in words(command) if os.path.isdir(path := os.path.join(root, word)))]
    if not set(words(command)).isdisjoint(PACKAGE_TOOLS):
        folders += [member for folder in folders for member in workspaces.members(folder)]
    return folders


def settings_text(folders: list[str], named: set[str], starts: tuple[str, ...]) -> str:
    """The files in these folders whose names start so, and those elsewhere that a word names."""
    if not starts:
        return ""
    paths = [word for word in named if "/" in word and os.path.basename(word).startswith(starts)]
    found = []
    for folder in filter(lambda folder: os.access(folder, os.R_OK), folders):
        here = [name for name in os.listdir(folder) if name.startswith(starts)]
        found += [start_of(os.path.join(folder, name)) for name in (*here, *paths)]
    return "\n".join(found)


def reachable_text(command: str, folders: list[str]) -> str:
    """The command, with the makefiles, package.json files and shell scripts that it names, and theirs."""
    texts = [command]
    seen: set[str] = set()
    for text in texts:
        for word in dict.fromkeys(words(text)):
            if word in LEADS_TO:
                names: tuple[str, ...] = LEADS_TO[word]
            elif word.endswith((".sh", ".bash", ".mk")) or ("/" in word and not os.path.splitext(word)[1]):
                names = (word,)
            else:
                continue
            for path in (os.path.join(folder, name) for folder in folders for name in names):
                if path not in seen and len(seen) < MAX_FILES and os.path.isfile(path):
                    seen.add(path)
                    if "\0" not in (found := start_of(path)):
                        texts.append(found)
    return "\n".join(texts)


def start_of(path: str) -> str:
    """The first part of a file as text. One that cannot be read hints at nothing."""
    try:
        with open(path, "rb") as file:
            return file.read(MAX_BYTES).decode("utf-8", "replace").removeprefix("\ufeff")
    except OSError:
        return ""
