"""The agent clients. Each is one module, which ends with `CLIENT` and is loaded when it is named."""

from __future__ import annotations

from importlib import import_module

from harness.clients.contract import Client, Launch, LaunchRequest
from harness.errors import USAGE, HarnessError, usage_error
from harness.model.events import AGENT, REVIEWER

NAMES = ("claude", "codex", "gemini", "aider", "cursor")


def load(name: str) -> Client:
    if name not in NAMES:
        raise HarnessError(
            "unknown-agent",
            f"{name!r} is no agent client that harness knows",
            f"choose from {', '.join(NAMES)}; any other agent only needs to read AGENTS.md, "
            "and `harness run --command CMD` starts it",
            USAGE,
        )
    client: Client = import_module(f"{__name__}.{name}").CLIENT
    return client


def launch(
    name: str,
    prompt: str,
    git_dirs: list[str],
    unrestricted: bool,
    extra: list[str],
    budget_usd: float | None = None,
    role: str = AGENT,
) -> Launch:
    """The narrowest way to start the client so that it can do what the role asks."""
    client = load(name)
    if role in client.roles:
        return client.launch(LaunchRequest(prompt, git_dirs, unrestricted, extra, budget_usd, role))
    flag = "--review-command" if role == REVIEWER else "--examine-command"
    raise usage_error(f"harness cannot start {name} as the {role}", f"name one with `{flag} CMD`")
