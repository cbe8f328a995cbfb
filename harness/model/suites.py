"""A suite: one test command, where it runs, and the files that it depends on."""

from __future__ import annotations

from harness.model.plan import strings
from harness.model.text import matches

TYPE_CHECKING = False
if TYPE_CHECKING:
    from harness.model.plan import Data

ALWAYS, DONE = "always", "done"
SHORT_FORM = "test"  # the name of the one suite that the `test` key stands for


def tidy(path: str) -> str:
    """A folder or a pattern, counted from the root. The root itself is empty."""
    return "/".join(part for part in path.strip().split("/") if part not in ("", "."))


def covers(patterns: list[str], path: str) -> bool:
    """Whether one of the tidy patterns names the file, or a folder around it."""
    return any(
        not glob or path.startswith(f"{glob}/") or matches(glob, path) or _covers_folder(glob, path)
        for glob in patterns
    )


def _covers_folder(glob: str, path: str) -> bool:
    return ("*" in glob or "?" in glob) and matches(f"{glob}/*", path)


class Suite:
    """`command` is what to type at the root to run it, and tells it from every other check."""

    def __init__(self, data: Data, timeout: float, serve: str) -> None:
        self.name = str(data["name"])
        self.run = str(data["run"]).strip()
        self.dir = tidy(data.get("dir") or "")
        self.paths = [tidy(path) for path in strings(data.get("paths"))] or [self.dir]
        self.when: str = data.get("when") or ALWAYS
        self.timeout: float = data.get("timeout") or timeout
        has_own = data.get("serve") is not None
        self.serve: str = data["serve"].strip() if has_own else serve
        self.serve_dir = self.dir if has_own else ""
        self.command = f"cd {quoted(self.dir)} && {self.run}" if self.dir else self.run


def quoted(folder: str) -> str:
    # `shlex` loads `re`, which an accepted commit does not need.
    is_plain = all(letter.isalnum() or letter in "_-./" for letter in folder)
    return folder if is_plain else "'" + folder.replace("'", "'\\''") + "'"
