"""Our share of one file in a user's project."""

from __future__ import annotations

from typing import Protocol

from harness.errors import HarnessError


class Part(Protocol):
    path: str

    def add(self, old: str | None) -> str:
        """The file with our share in it. Adding twice is adding once."""

    def strip(self, text: str, before: str | None) -> str | None:
        """The file without our share, or None where that was all. `before` is how it once was, if known."""

    def is_in(self, text: str) -> bool:
        """Whether the file holds anything of ours."""


def broken(path: str, problem: str, fix: str = "mend the file, then run the command again") -> HarnessError:
    return HarnessError("settings-invalid", f"{path}: {problem}", fix)
