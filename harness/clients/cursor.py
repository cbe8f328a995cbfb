"""Cursor: its command-line agent, and the hooks that it shares with the editor."""

from __future__ import annotations

from harness.clients import contract
from harness.clients.contract import Answer, Client, Launch, LaunchRequest, SessionOutcome, Transcript, text
from harness.clients.parts import SHARED_SKILL, Hooks, JsonServer, WholeFile

# Linux allows 128 KiB for one argument.
_LONGEST_ARGUMENT = 100_000
_TOKENS = ("inputTokens", "outputTokens", "cacheReadTokens", "cacheWriteTokens")


class Cursor(Client):
    parts = (
        WholeFile(".cursor/rules/harness.mdc", "cursor.mdc", 0x4BEA717C),
        Hooks(".cursor/hooks.json", "cursor.json", allows_comments=True),
    )
    check_parts = (Hooks(".cursor/hooks.json", "cursor-check.json", allows_comments=True), SHARED_SKILL)
    mcp_part = JsonServer(".cursor/mcp.json", "cursor-mcp.json", allows_comments=True)
    needs_trust = "Cursor runs these hooks only in a workspace that you have trusted."
    silence: Answer | None = {}

    def launch(self, request: LaunchRequest) -> Launch:
        mode = request.consent("Cursor", "--force", "-f", "--yolo")
        argv = ["cursor-agent", "--print", "--trust", *mode, "--output-format", "stream-json", *request.extra]
        # An argument is the documented way to give the prompt.
        prompt = request.prompt
        is_short = len(prompt.encode(errors="replace")) <= _LONGEST_ARGUMENT
        if is_short and not prompt.startswith("-") and "\0" not in prompt:
            return Launch([*argv, prompt])
        return Launch(argv, stdin=prompt)

    def read(self, transcript: Transcript) -> SessionOutcome:
        """Most failures are plain text after the last event, which `read_outcome` reads for every client."""
        result = transcript.last("result")
        failed = bool(result.get("is_error"))
        return SessionOutcome(
            answered=bool(transcript.of("assistant", "tool_call") or (result and not failed)),
            message=text(result, "result") if failed else "",
            last_words="" if failed else text(result, "result"),
            tokens=contract.total(result.get("usage"), *_TOKENS),
        )

    def answer(self, event: str, text: str) -> Answer:
        if event in ("guard", "edit"):
            return {"permission": "deny", "user_message": text, "agent_message": text}
        return {"followup_message" if event in ("stop", "check") else "additional_context": text}


CLIENT = Cursor()
