"""Keep the images that each feature's tests left, for the report."""

from __future__ import annotations

import os
from contextlib import suppress

from harness import files
from harness.git.repo import Repo
from harness.model import record
from harness.model.plan import NONE
from harness.model.record import Record
from harness.model.suite_run import SuiteRun, name_of
from harness.model.text import escape_all, unescape
from harness.suites import logs
from harness.values import Value

MOST_BYTES, MOST_BYTES_OF_ONE, MOST_OF_A_FEATURE = 20 << 20, 2 << 20, 8
# SVG is left out, as it may hold scripts.
_STARTS = {
    b"\x89PNG": "image/png",
    b"\xff\xd8\xff": "image/jpeg",
    b"GIF8": "image/gif",
    b"RIFF": "image/webp",
}


class Picture(Value):
    caption: str
    media_type: str
    data: bytes


def _media_type(data: bytes) -> str | None:
    found = next((kind for start, kind in _STARTS.items() if data.startswith(start)), None)
    return None if found == "image/webp" and data[8:12] != b"WEBP" else found


def _folder(repo: Repo, owner: str) -> str:
    return repo.shared_state("pictures", os.path.basename(record.path_of(owner)).removesuffix(".txt"))


def keep(repo: Repo, run: SuiteRun, evidence: Record, verifies: dict[str, list[str]], feature: str) -> None:
    """A picture of no known test stays with the feature whose commit first left one of that name."""
    owners = {test: owner for owner, lines in evidence.items() for test in record.of_kind(lines, record.TEST)}
    home = repo.shared_state("pictures")
    holders = {os.path.basename(path): os.path.dirname(path) for path in files.below(home)}
    for command, result in run.results.items():
        for test, found in result.pictures.items():
            for number, path in enumerate(found, 1):
                caption = f"{name_of(test)} ({number})" if test else os.path.basename(path)
                name = escape_all(caption[-80:])[-240:]
                owner = owners.get(test, NONE) if test else next(iter(verifies.get(command, ())), None)
                folder = _folder(repo, owner) if owner else holders.get(name) or _folder(repo, feature)
                # Another checkout may be pruning the folder, and no commit should fail for a picture.
                with suppress(OSError):
                    _store(path, os.path.join(folder, name), for_show=folder != _folder(repo, NONE))
    logs.prune(home, MOST_BYTES)


def _store(source: str, target: str, for_show: bool) -> None:
    """One that is not `for_show`, or is one too many, leaves only its name, which no later feature gets."""
    if not os.path.isfile(source) or os.path.getsize(source) > MOST_BYTES_OF_ONE:
        return
    data, folder = files.read(source) or b"", os.path.dirname(target)
    if _media_type(data):
        others = [one for one in _shown(folder) if one != target]
        files.write(target, data if for_show and len(others) < MOST_OF_A_FEATURE else b"")


def _shown(folder: str) -> list[str]:
    return list(filter(os.path.getsize, files.inside(folder)))


def of(repo: Repo, feature: str) -> list[Picture]:
    found = [(path, files.read(path) or b"") for path in _shown(_folder(repo, feature))]
    return [
        Picture(unescape(os.path.basename(path)), kind, data)
        for path, data in found
        if (kind := _media_type(data))
    ]
