"""Google's Gemini CLI."""

from __future__ import annotations

import os
import sys
from contextlib import suppress

from harness import files, resources
from harness.agents.clients.contract import Launch, Reading, Request, unless_set
from harness.agents.clients.transcript import Transcript, dig, text, total
from harness.model.json_text import Document


def launch(request: Request) -> Launch:
    if request.has("-y", "--yolo", "--approval-mode"):
        mode = []
    elif request.unrestricted:
        mode = ["--approval-mode", "yolo"]
    else:
        # `auto_edit` has no shell, so a policy adds it. Naming one policy drops the user's own, unless
        # those are named too.
        mode = ["--approval-mode", "auto_edit"]
        for policy in (*_own_policies(request), resources.path("init_templates/agents/gemini-shell.toml")):
            mode += ["--policy", policy]
    argv = ["gemini", *mode, "--output-format", "stream-json", *request.extra]
    # It will not start in a folder that it has not been told to trust, and each worktree is a new one.
    return Launch(argv, unless_set(GEMINI_CLI_TRUST_WORKSPACE="true"), request.prompt)


def _own_policies(request: Request) -> list[str]:
    """Those that Gemini CLI would load unasked: `policyPaths` in its settings, else the user's folder."""
    home = os.environ.get("GEMINI_CLI_HOME") or os.path.expanduser("~")
    system = "/Library/Application Support/GeminiCli" if sys.platform == "darwin" else "/etc/gemini-cli"
    projects = [os.path.dirname(folder) for folder in request.git_dirs if folder.endswith("/.git")]
    settings = [
        os.environ.get("GEMINI_CLI_SYSTEM_DEFAULTS_PATH") or f"{system}/system-defaults.json",
        os.environ.get("GEMINI_CLI_SYSTEM_SETTINGS_PATH") or f"{system}/settings.json",
        *(os.path.join(folder, ".gemini", "settings.json") for folder in (home, *projects)),
    ]
    found: list[str] = []
    for path in settings:
        # Gemini CLI reports broken settings itself.
        with suppress(OSError, ValueError):
            listed = dig(Document((files.read(path) or b"{}").decode(), comments=True).data, "policyPaths")
            if isinstance(listed, list):
                found += [os.path.expandvars(policy) for policy in listed if isinstance(policy, str)]
    return found or [os.path.join(home, ".gemini", "policies")]


def read(transcript: Transcript) -> Reading:
    result = transcript.last("result")
    spoke = any(event.get("role") == "assistant" for event in transcript.of("message"))
    return Reading(
        answered=spoke or bool(transcript.of("tool_use")) or result.get("status") == "success",
        failure=text(result, "error", "message"),
        tokens=total(result.get("stats"), "total_tokens"),
    )
