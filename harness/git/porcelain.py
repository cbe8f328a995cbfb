"""Repository-level commands, through GitPython. It is slow to import, so hooks never load this."""

from __future__ import annotations

import os

from harness.git.calls import GitFailure
from harness.git.repo import LOCATION_VARIABLES


def attempt(folder: str, *arguments: str, env: dict[str, str] | None = None) -> tuple[int, str, str]:
    """Run Git in `folder`, and give its exit code, output and errors."""
    # Only the command runner is safe: GitPython's own index and ref readers fail on newer formats.
    from git import Git

    unset = [word for name in LOCATION_VARIABLES if name in os.environ for word in ("-u", name)]
    code, output, errors = Git(folder).execute(
        [*(["env", *unset] if unset else []), "git", *arguments],
        with_extended_output=True,
        with_exceptions=False,
        env={"GIT_TERMINAL_PROMPT": "0", **(env or {})},
    )
    return code, output, errors


def run(folder: str, *arguments: str, env: dict[str, str] | None = None) -> str:
    code, output, errors = attempt(folder, *arguments, env=env)
    if code:
        raise GitFailure(arguments, errors or output)
    return output
