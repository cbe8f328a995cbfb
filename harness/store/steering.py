"""What the owner has told a run's sessions, one file for each message, and which a session has heard.

A client's hook reads this before each command, so it needs no repository.
"""

from __future__ import annotations

import json
import os
import time

from harness import files
from harness.values import Value

FOLDER = "steering"
HEARD = "HARNESS_STEERING"  # in a session: the file, in that folder, that lists what it has heard
_SUFFIX, _LIST = ".json", "heard-"


class Steering(Value):
    name: str
    text: str
    feature: str | None  # None where it is for every session


def add(folder: str, text: str, feature: str | None) -> None:
    path = os.path.join(folder, f"{time.time_ns():020d}-{os.getpid()}{_SUFFIX}")
    files.write(path, json.dumps([text, feature]).encode())


def read(folder: str) -> list[Steering]:
    """Oldest first."""
    found = []
    for name in sorted(os.listdir(folder)) if os.path.isdir(folder) else []:
        if name.endswith(_SUFFIX):
            try:
                text, feature = json.loads(files.read(os.path.join(folder, name)) or b"")
            except (ValueError, TypeError):
                continue
            found.append(Steering(name, str(text), feature))
    return found


def remove(folder: str, message: Steering) -> None:
    files.remove(os.path.join(folder, message.name))


def new_list(folder: str) -> str:
    return os.path.join(folder, f"{_LIST}{os.urandom(6).hex()}")


def remove_lists(folder: str) -> None:
    """A killed run leaves those of its sessions."""
    for name in os.listdir(folder) if os.path.isdir(folder) else []:
        if name.startswith(_LIST):
            files.remove(os.path.join(folder, name))


def heard(list_path: str) -> list[str]:
    return (files.read(list_path) or b"").decode(errors="replace").split()


def take_news(list_path: str, feature: str | None) -> list[Steering]:
    """What a session on `feature` has not heard yet. From now on it has."""
    known = heard(list_path)
    news = [
        one
        for one in read(os.path.dirname(list_path))
        if one.feature in (None, feature) and one.name not in known
    ]
    if news:
        files.write(list_path, "\n".join([*known, *(one.name for one in news)]).encode())
    return news


def listed(messages: list[Steering]) -> str:
    """Each as an item of a list, so that no line of it can pass for a part of the prompt."""
    return "\n".join("- " + "\n  ".join(one.text.splitlines()) for one in messages)
