"""OpenAI's Codex CLI."""

from __future__ import annotations

from harness import resources
from harness.clients import contract
from harness.clients.contract import Client, Launch, LaunchRequest, SessionOutcome, Transcript, text, total
from harness.clients.parts import SHARED_SKILL, Hooks, TomlServer
from harness.model.events import AGENT, EXAMINER, REVIEWER

_NO_SANDBOX = "--dangerously-bypass-approvals-and-sandbox"
_MODES = ("-s", "--sandbox", "--approve-for-me", "--yolo", _NO_SANDBOX)
# A login shell resets PATH on Debian and others, and `harness` would be lost with it.
_EXEC = ("codex", "exec", "--config", "allow_login_shell=false")


class Codex(Client):
    parts = (Hooks(".codex/hooks.json", "codex.json"),)
    check_parts = (Hooks(".codex/hooks.json", "codex-check.json"), SHARED_SKILL)
    mcp_part = TomlServer(".codex/config.toml", "codex-mcp.toml")
    needs_trust = "Codex runs these hooks only once you have trusted the project, and then the hooks."
    roles = (AGENT, REVIEWER, EXAMINER)
    endings = ("turn.completed", "turn.failed")

    def launch(self, request: LaunchRequest) -> Launch:
        if schema := contract.SCHEMAS.get(request.role):
            # It commits nothing, and gets neither AGENTS.md nor hooks.
            own = request.without("--trust", "--dangerously-bypass-hook-trust", "--output-schema")
            ours = ["--config", "project_doc_max_bytes=0", "--output-schema", resources.path(schema)]
            request = request.replace(git_dirs=[], extra=[*own, *ours])
        # The sandbox keeps the Git folders read-only, and Codex exits 0 after a commit failed on that.
        writable = [word for folder in dict.fromkeys(request.git_dirs) for word in ("--add-dir", folder)]
        # Codex refuses a flag that is given twice.
        if request.role == REVIEWER:
            words = [*request.without(*_MODES, "--add-dir"), "--sandbox", "read-only"]
        elif request.has(*_MODES):
            words = [*request.extra, *writable]
        elif request.unrestricted:
            words = [*request.extra, _NO_SANDBOX]
        else:
            words = [*request.extra, "--sandbox", "workspace-write", *writable]
        return Launch([*_EXEC, *words, "--json", "-"], stdin=request.prompt)

    def read(self, transcript: Transcript) -> SessionOutcome:
        ending = transcript.last(*self.endings)
        items = {text(event, "item", "type") for event in transcript.of("item.started", "item.completed")}
        usages = [turn.get("usage") for turn in transcript.of("turn.completed")]
        turns = [total(usage, "input_tokens", "output_tokens") for usage in usages]
        # Errors that it got over are followed by other events.
        last = transcript.events[-1] if transcript.events and not ending else {}
        completed = [event.get("item") for event in transcript.of("item.completed")]
        said = [text(item, "text") for item in completed if text(item, "type") == "agent_message"]
        is_error = last.get("type") == "error"
        return SessionOutcome(
            last_words="".join(said[-1:]),
            answered=bool(items - {"error"} or turns),
            message=text(last, "message") if is_error else text(ending, "error", "message"),
            tokens=sum(filter(None, turns)) or None,
        )


CLIENT = Codex()
