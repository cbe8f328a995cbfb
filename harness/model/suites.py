"""A suite: one test command, where it runs, and the files that it depends on."""

from __future__ import annotations

from harness.model.plan import strings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from harness.model.plan import Data

ALWAYS, DONE = "always", "done"
SHORT_FORM = "test"  # the name of the one suite that the `test` key stands for
# Brackets are themselves, as in the folder `[id]` of a web app.
_GLOB_PART = r"(?s)(?<![^/])\*\*/|\*+|\{[^{}]*,[^{}]*\}|."
_EXPRESSIONS: dict[str, str] = {}  # by glob, as a commit may change thousands of files


def tidy(path: str) -> str:
    """A folder or a pattern, counted from the root. The root itself is empty."""
    return "/".join(part for part in path.strip().split("/") if part not in ("", "."))


def covers(patterns: list[str], path: str) -> bool:
    """Whether one of the tidy patterns names the file, or a folder around it."""
    return any(not glob or f"{path}/".startswith(f"{glob}/") or _fits(glob, path) for glob in patterns)


def _fits(glob: str, path: str) -> bool:
    if not any(sign in glob for sign in "*?{"):
        return False
    import re  # A config with no glob does not need it.

    def spelled(found: re.Match[str]) -> str:
        part = found[0]
        if len(part) > 1 and part[0] == "{":
            return f"(?:{'|'.join(re.sub(_GLOB_PART, spelled, one) for one in part[1:-1].split(','))})"
        return {"**/": "(?:.*/)?", "?": "."}.get(part) or (".*" if part[0] == "*" else re.escape(part))

    if glob not in _EXPRESSIONS:
        _EXPRESSIONS[glob] = rf"(?s){re.sub(_GLOB_PART, spelled, glob)}(?:/|\Z)"
    return bool(re.match(_EXPRESSIONS[glob], path))


class Suite:
    """`command` is what to type at the root to run it, and tells it from every other check."""

    def __init__(self, data: Data, timeout: float, serve: str) -> None:
        self.name = str(data["name"])
        self.run = str(data["run"]).strip()
        self.dir = tidy(data.get("dir") or "")
        given = [tidy(path) for path in strings(data.get("paths"))]
        # Someone who counts them from `dir` would otherwise have a suite that no change ever runs.
        self.paths = given + [f"{self.dir}/{path}" for path in given if self.dir and path] or [self.dir]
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
