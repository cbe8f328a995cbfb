"""Google's Gemini CLI."""

from __future__ import annotations

import json
import os
import sys
from contextlib import suppress
from typing import Any

from harness import files, resources
from harness.clients import contract
from harness.clients.contract import Answer, Client, Launch, LaunchRequest, SessionOutcome, Transcript, text
from harness.clients.parts import SHARED_SKILL, Hooks, JsonServer, prune, put
from harness.model.events import AGENT, EXAMINER, REVIEWER
from harness.model.json_text import Document

_CONTEXT = ("context", "fileName")
_INSTRUCTIONS = "AGENTS.md"
_MODES = ("-y", "--yolo", "--approval-mode")


class _Settings(Hooks):
    """Gemini CLI reads AGENTS.md only where `context.fileName` names it."""

    def read(self, text: str) -> Document:
        document = super().read(text)
        self.expect(document, *_CONTEXT, list, str)
        return document

    def put_in(self, document: Document, wanted: dict[str, Any]) -> None:
        names = document.get(_CONTEXT)
        if names is None:
            put(document, *_CONTEXT, wanted["context"]["fileName"])
        elif isinstance(names, str) and names != _INSTRUCTIONS:
            document.replace(_CONTEXT, [names, _INSTRUCTIONS])
        elif _INSTRUCTIONS not in names:
            document.add(_CONTEXT, _INSTRUCTIONS)
        super().put_in(document, wanted)

    def take_out(self, document: Document, before: str) -> None:
        super().take_out(document, before)
        names = document.get(_CONTEXT)
        if not isinstance(names, list) or _INSTRUCTIONS not in names or f'"{_INSTRUCTIONS}"' in before:
            return
        default = json.loads(self.ours)["context"]["fileName"]
        if names == default and '"fileName"' not in before:
            prune(document, _CONTEXT)
        else:
            prune(document, (*_CONTEXT, names.index(_INSTRUCTIONS)))


class Gemini(Client):
    parts = (_Settings(".gemini/settings.json", "gemini.json", allows_comments=True),)
    check_parts = (Hooks(".gemini/settings.json", "gemini-check.json", allows_comments=True), SHARED_SKILL)
    mcp_part = JsonServer(".gemini/settings.json", "gemini-mcp.json", allows_comments=True)
    needs_trust = "Gemini CLI runs these hooks only in a folder that you have trusted."
    # It exits with the status of the failed request, of which the system keeps the low byte.
    statuses = {status % 256: status for status in (401, 402, 403, 408, 429, 500, 502, 503, 504)}
    # It has no flag for a schema, or to leave out the project's instructions.
    roles = (AGENT, REVIEWER, EXAMINER)

    def launch(self, request: LaunchRequest) -> Launch:
        own = request.extra
        if request.role == REVIEWER:
            # Not `plan`: with no terminal, the model may leave that mode for one that approves everything.
            mode = ["--approval-mode", "default", *_with_policy(request, "gemini-review.toml")]
            own = request.without(*_MODES)
        elif request.has(*_MODES):
            mode = []
        elif request.unrestricted:
            mode = ["--approval-mode", "yolo"]
        else:
            # `auto_edit` has no shell, so a policy adds it.
            mode = ["--approval-mode", "auto_edit", *_with_policy(request, "gemini-shell.toml")]
        # It will not start in a folder that it has not been told to trust, and each worktree is a new one.
        trust = contract.unless_set(GEMINI_CLI_TRUST_WORKSPACE="true")
        return Launch(["gemini", "--output-format", "stream-json", *mode, *own], trust, request.prompt)

    def read(self, transcript: Transcript) -> SessionOutcome:
        result = transcript.last("result")
        spoke = any(event.get("role") == "assistant" for event in transcript.of("message"))
        acted = spoke or bool(transcript.of("tool_use"))
        failure = text(result, "error", "message")
        # An answer that broke off is reported in an event of its own, and the result gives no reason.
        broke_off = result.get("status") == "error" and not failure
        return SessionOutcome(
            answered=acted or broke_off or result.get("status") == "success",
            message=text(transcript.last("error"), "message") if broke_off else failure,
            tokens=contract.total(result.get("stats"), "total_tokens"),
            last_words=_last_words(transcript),
        )

    def answer(self, event: str, text: str) -> Answer:
        if event in ("guard", "edit"):
            return {"decision": "deny", "reason": text}
        if event == "rebrief":
            return {"hookSpecificOutput": {"hookEventName": "AfterTool", "additionalContext": text}}
        return super().answer(event, text)

    def shows_compaction(self, line: bytes) -> bool:
        # It writes this turn after it compacts. Inside a tool's output the quotes would be escaped.
        return b'"Got it. Thanks for the additional context!"' in line


def _last_words(transcript: Transcript) -> str:
    """It comes in pieces, after the last use of a tool."""
    pieces: list[str] = []
    for event in transcript.of("message", "tool_use"):
        if event.get("role") == "assistant":
            pieces.append(text(event, "content"))
        else:
            pieces.clear()
    return "".join(pieces)


def _with_policy(request: LaunchRequest, name: str) -> list[str]:
    """Naming one policy drops the user's own, unless those are named too."""
    policies = (*_own_policies(request), resources.path(f"init_templates/agents/{name}"))
    return [word for policy in policies for word in ("--policy", policy)]


def _own_policies(request: LaunchRequest) -> list[str]:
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
            data = Document((files.read(path) or b"{}").decode(), comments=True).data
            found += [os.path.expandvars(str(policy)) for policy in contract.listed(data, "policyPaths")]
    return found or [os.path.join(home, ".gemini", "policies")]


CLIENT = Gemini()
