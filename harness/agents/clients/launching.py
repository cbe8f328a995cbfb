"""Start a client without a terminal."""

from __future__ import annotations

from harness.agents.clients import table
from harness.agents.clients.contract import Launch, LaunchRequest


def launch(name: str, prompt: str, git_dirs: list[str], unrestricted: bool, extra: list[str]) -> Launch:
    """The narrowest way to start the client so that it can edit, run the shell and commit."""
    return table.load(name).launch(LaunchRequest(prompt, list(dict.fromkeys(git_dirs)), unrestricted, extra))
