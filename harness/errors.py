"""The one error type. Whoever raises it knows what went wrong and how to mend it."""

from __future__ import annotations

import sys

REFUSED = 1
USAGE = 2
ENVIRONMENT = 3
INTERRUPTED = 130


class HarnessError(Exception):
    """A failure with a stable `code`, a `message` that names the place, and a `fix`."""

    def __init__(self, code: str, message: str, fix: str, exit_code: int = REFUSED) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.fix = fix
        self.exit_code = exit_code

    def render(self) -> str:
        return f"harness: error [{self.code}]: {self.message}\nfix: {self.fix}"

    def as_json(self) -> dict[str, object]:
        return {"error": {"code": self.code, "message": self.message, "fix": self.fix}}


def usage_error(problem: str, fix: str) -> HarnessError:
    return HarnessError("usage", problem, fix, USAGE)


def require_posix() -> None:
    """The hooks are shell scripts, and the harness relies on POSIX signals, locks and process groups."""
    import signal  # Hooks load this module, and have no need of that one.

    if sys.platform == "win32" or not hasattr(signal, "SIGHUP"):
        message = "native Windows is not supported; harness needs WSL"
        raise HarnessError("unsupported-platform", message, "install it and run it inside WSL", ENVIRONMENT)


def explain(error: Exception) -> HarnessError:
    """Turn any failure into one that can be shown without a traceback."""
    if isinstance(error, HarnessError):
        return error
    if isinstance(error, OSError):
        place = f"{error.filename}: " if error.filename else ""
        return HarnessError(
            "system",
            f"{place}{error.strerror or error}",
            "check the path, its permissions and the free disk space, then run the command again",
            ENVIRONMENT,
        )
    return HarnessError(
        "bug",
        f"{type(error).__name__}: {error}",
        "this is a fault in harness; run it again with HARNESS_DEBUG=1 and report the traceback",
        ENVIRONMENT,
    )
