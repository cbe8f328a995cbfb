"""What `install` tells its caller."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

NATIVE, PRE_COMMIT = MODES = ("native", "pre-commit")


class Installation:
    def __init__(self, mode: str) -> None:
        self.mode = mode
        # What was done, and what is left for the user to do. It never repeats one of `problems`.
        self.advice: list[str] = []
        # The advice, and then the message of a problem that no install can mend.
        self.remarks: list[str] = []
        # For each work-tree file that holds our lines, a pure and idempotent way to add them.
        self.edits: dict[str, Callable[[bytes | None], bytes]] = {}
        self.executable: set[str] = set()
