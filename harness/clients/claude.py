"""Claude Code."""

from __future__ import annotations

import json
import math

from harness import resources
from harness.clients import contract
from harness.clients.contract import Client, Launch, LaunchRequest, SessionOutcome, Transcript, dig, text
from harness.clients.parts import Block, Hooks, JsonServer, WholeFile
from harness.model.events import AGENT, EXAMINER, REVIEWER

# CLAUDE.md may import AGENTS.md, be a link to it (in Git, a file that holds its name) or be a copy of it.
_HAS_INSTRUCTIONS = r"(^|\s)@(\./)?AGENTS\.md\b|\A(\./)?AGENTS\.md\Z|<!-- harness:begin -->"
_TOKENS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens")
_MODEL_TOKENS = ("inputTokens", "cacheCreationInputTokens", "cacheReadInputTokens", "outputTokens")
# The client's own names for what went wrong, as the statuses that mean the same.
_STATUSES = {"billing_error": 402, "authentication_failed": 401, "rate_limit": 429, "server_error": 500}


class Claude(Client):
    parts = (
        Hooks(".claude/settings.json", "claude.json"),
        WholeFile(".claude/commands/harness-plan.md", "command-plan.md", 0xA014891E),
        WholeFile(".claude/commands/harness-next.md", "command-next.md", 0xB3853920, 0x9B3A7072),
        Block("CLAUDE.md", "claude-import.md", _HAS_INSTRUCTIONS),
    )
    check_parts = (
        Hooks(".claude/settings.json", "claude-check.json"),
        WholeFile(".claude/skills/harness-check/SKILL.md", "check-skill.md"),
    )
    mcp_part = JsonServer(".mcp.json", "claude-mcp.json")
    next_step = "In Claude Code, /harness-plan writes a plan with you, and /harness-next does a feature."
    roles = (AGENT, REVIEWER, EXAMINER)

    def launch(self, request: LaunchRequest) -> Launch:
        mode, own = ["--permission-mode", "acceptEdits", "--allowedTools", "Bash"], request.extra
        if request.role == REVIEWER:
            mode = ["--tools", "Read,Glob,Grep", "--permission-mode", "dontAsk"]
            own = request.without("--dangerously-skip-permissions", "--permission-mode", "--tools")
        elif request.unrestricted:
            mode = ["--dangerously-skip-permissions"]
        if schema := contract.SCHEMAS.get(request.role):
            # Safe mode leaves out CLAUDE.md, hooks and MCP servers.
            mode += ["--json-schema", resources.text(schema), "--safe-mode"]
        # Only the stream says when a limit ends, and it leaves a transcript even if the session is killed.
        stream = ["--output-format", "stream-json", "--verbose"]
        # After two minutes a command moves to the background, where a slow gate would overlap the next one.
        env = contract.unless_set(BASH_DEFAULT_TIMEOUT_MS="600000")
        return Launch(["claude", "-p", *mode, *stream, *_budget(request), *own], env, request.prompt)

    def read(self, transcript: Transcript) -> SessionOutcome:
        result = transcript.last("result")
        outcome = SessionOutcome(tokens=_tokens(transcript))
        outcome.cost_usd = contract.number(result, "total_cost_usd")
        tools = [text(one, "tool_name") for one in contract.listed(result, "permission_denials")]
        outcome.denied = list(dict.fromkeys(filter(None, tools)))
        outcome.met_budget = result.get("subtype") == "error_max_budget_usd"
        limit = transcript.last("rate_limit_event").get("rate_limit_info")
        # The plan's limit also says "rejected" while paid extra usage serves the requests.
        outcome.is_paid_extra = dig(limit, "isUsingOverage") is True or (
            text(limit, "status") == "rejected" and text(limit, "overageStatus").startswith("allowed")
        )
        # The client puts its own errors in the model's mouth, under this name.
        speakers = {text(event, "message", "model") for event in transcript.of("assistant")}
        outcome.answered = bool(speakers - {"<synthetic>"} or outcome.tokens)
        # A failed request still has the subtype "success".
        if result.get("is_error") and not outcome.met_budget:
            errors = "; ".join(map(str, contract.listed(result, "errors")))
            outcome.message = text(result, "result") or errors or text(result, "subtype")
            named = _STATUSES.get(text(transcript.last("assistant"), "error"))
            # Exhausted credit comes with the status of any bad request.
            outcome.status = named if named == 402 else contract.number(result, "api_error_status") or named
            if text(limit, "status") == "rejected" and not outcome.is_paid_extra and outcome.status != 529:
                outcome.resets_at = contract.number(limit, "resetsAt")
        elif result:
            outcome.answered = True
            structured = result.get("structured_output")
            outcome.last_words = json.dumps(structured) if structured else text(result, "result")
        return outcome


def _budget(request: LaunchRequest) -> list[str]:
    if request.budget_usd is None or request.has("--max-budget-usd"):
        return []
    # Rounded up, so that a session which has spent it has also reached the run's cap.
    return ["--max-budget-usd", f"{max(1, math.ceil(round(request.budget_usd * 100, 6))) / 100:.2f}"]


def _tokens(transcript: Transcript) -> int | None:
    """Only `modelUsage` counts the subagents. A session that was killed has just its messages' counts."""
    result = transcript.last("result")
    if isinstance(models := result.get("modelUsage"), dict) and models:
        return sum(contract.total(one, *_MODEL_TOKENS) or 0 for one in models.values())
    if result:
        return contract.total(result.get("usage"), *_TOKENS)
    # A message comes once for each of its blocks.
    messages = [event.get("message") for event in transcript.of("assistant")]
    usages = {text(message, "id"): dig(message, "usage") for message in messages}
    return sum(contract.total(usage, *_TOKENS) or 0 for usage in usages.values()) or None


CLIENT = Claude()
