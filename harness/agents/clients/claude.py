"""Claude Code."""

from __future__ import annotations

from harness.agents.clients.contract import Client, Launch, LaunchRequest, Reading, unless_set
from harness.agents.clients.parts.hook_settings import HookSettings
from harness.agents.clients.parts.text_parts import Block, WholeFile
from harness.agents.clients.transcript import Transcript, number, text, total

# CLAUDE.md may import AGENTS.md, be a link to it (in Git, a file that holds its name) or be a copy of it.
_HAS_INSTRUCTIONS = r"(^|\s)@(\./)?AGENTS\.md\b|\A(\./)?AGENTS\.md\Z|<!-- harness:begin -->"
_TOKENS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens")


class Claude(Client):
    parts = (
        HookSettings(".claude/settings.json", "agents/claude.json"),
        WholeFile(".claude/commands/harness-plan.md", "agents/command-plan.md"),
        WholeFile(".claude/commands/harness-next.md", "agents/command-next.md"),
        Block("CLAUDE.md", "agents/claude-import.md", _HAS_INSTRUCTIONS),
    )
    next_step = "In Claude Code, /harness-plan writes a plan with you, and /harness-next does a feature."

    def launch(self, request: LaunchRequest) -> Launch:
        mode = ["--permission-mode", "acceptEdits", "--allowedTools", "Bash"]
        if request.unrestricted:
            mode = ["--dangerously-skip-permissions"]
        # Only the stream says when a limit ends, and it leaves a transcript even if the session is killed.
        argv = ["claude", "-p", *mode, "--output-format", "stream-json", "--verbose", *request.extra]
        # After two minutes a command moves to the background, where a slow gate would overlap the next one.
        return Launch(argv, unless_set(BASH_DEFAULT_TIMEOUT_MS="600000"), request.prompt)

    def read(self, transcript: Transcript) -> Reading:
        result = transcript.last("result")
        reading = Reading(
            cost_usd=number(result, "total_cost_usd"), tokens=total(result.get("usage"), *_TOKENS)
        )
        # The client puts its own errors in the model's mouth, under this name.
        speakers = {text(event, "message", "model") for event in transcript.of("assistant")}
        reading.answered = bool(speakers - {"<synthetic>"} or reading.tokens)
        # A failed request still has the subtype "success".
        if result.get("is_error"):
            errors = result.get("errors")
            listed = "; ".join(map(str, errors)) if isinstance(errors, list) else ""
            reading.failure = text(result, "result") or listed or text(result, "subtype")
            reading.status = number(result, "api_error_status")
            limit = transcript.last("rate_limit_event").get("rate_limit_info")
            if text(limit, "status") == "rejected":
                reading.resets_at = number(limit, "resetsAt")
        elif result:
            reading.answered = True
        return reading


CLIENT = Claude()
