"""Cursor's command-line agent."""

from __future__ import annotations

from harness.agents.clients.contract import Client, Launch, LaunchRequest, Reading, needs_consent
from harness.agents.clients.parts.text_parts import WholeFile
from harness.agents.clients.transcript import Transcript, text, total

# Linux allows 128 KiB for one argument.
_LONGEST_ARGUMENT = 100_000


class Cursor(Client):
    parts = (WholeFile(".cursor/rules/harness.mdc", "agents/cursor.mdc"),)

    def launch(self, request: LaunchRequest) -> Launch:
        forced = request.has("-f", "--force", "--yolo")
        if not forced and not request.unrestricted:
            raise needs_consent("Cursor", "--force")
        mode = [] if forced else ["--force"]
        argv = ["cursor-agent", "--print", "--trust", *mode, "--output-format", "stream-json", *request.extra]
        # An argument is the documented way to give the prompt.
        prompt = request.prompt
        if (
            len(prompt.encode(errors="replace")) > _LONGEST_ARGUMENT
            or prompt.startswith("-")
            or "\0" in prompt
        ):
            return Launch(argv, stdin=prompt)
        return Launch([*argv, prompt])

    def read(self, transcript: Transcript) -> Reading:
        """Most failures are plain text after the last event, which `read_outcome` reads for every client."""
        result = transcript.last("result")
        failed = bool(result.get("is_error"))
        return Reading(
            answered=bool(transcript.of("assistant", "tool_call") or (result and not failed)),
            failure=text(result, "result") if failed else "",
            tokens=total(
                result.get("usage"), "inputTokens", "outputTokens", "cacheReadTokens", "cacheWriteTokens"
            ),
        )


CLIENT = Cursor()
