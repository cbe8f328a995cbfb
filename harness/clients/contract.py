"""What the harness asks of a client's module, and the values that pass between the two."""

from __future__ import annotations

import json
import os
import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from harness import resources
from harness.errors import USAGE, HarnessError
from harness.model.events import AGENT, EXAMINER, REVIEWER
from harness.values import Value

Answer = dict[str, Any]
# The form of the verdict, for each role that gives one.
SCHEMAS = {
    REVIEWER: "init_templates/agents/verdict.schema.json",
    EXAMINER: "init_templates/agents/exam.schema.json",
}
TAIL_BYTES = 2 << 20  # Every client reports its totals and its failure last.


class LaunchRequest(Value):
    prompt: str
    git_dirs: list[str]
    unrestricted: bool
    extra: list[str]  # the user's own words for the client
    budget_usd: float | None  # what the run has left to spend
    role: str

    def has(self, *flags: str) -> bool:
        """Whether the user passed one of these flags, and so has made that choice already."""
        return any(word.partition("=")[0] in flags for word in self.extra)

    def without(self, *flags: str) -> list[str]:
        """The user's words, but for these flags and the values that follow them."""
        kept, flag = [], ""
        for word in self.extra:
            flag = word.partition("=")[0] if word.startswith("-") else flag
            if flag not in flags:
                kept.append(word)
        return kept

    def consent(self, client: str, flag: str, *synonyms: str) -> list[str]:
        """The words to add for a client that has no narrower mode than to approve everything."""
        if self.has(flag, *synonyms):
            return []
        if self.unrestricted:
            return [flag]
        raise HarnessError(
            "needs-unrestricted",
            f"{client} cannot work unattended without {flag}, which approves whatever it asks",
            f"if you accept that, ideally in a container, pass `--unrestricted` or `--agent-arg={flag}`",
            USAGE,
        )


class Launch(Value):
    argv: list[str]
    env: dict[str, str] = {}
    stdin: str = ""


class Transcript:
    """The end of a session's output, in which a client's events and its plain lines are mixed."""

    def __init__(self, path: str) -> None:
        self.is_cut, tail = False, b""
        if os.path.exists(path):
            with open(path, "rb") as file:
                self.is_cut = file.seek(max(0, file.seek(0, os.SEEK_END) - TAIL_BYTES)) > 0
                tail = file.read(TAIL_BYTES)
        uncoloured = re.sub(r"\x1b\[[0-9;?]*[A-Za-z]", "", tail.decode(errors="replace"))
        # Not splitlines: a JSON string may hold a raw U+2028.
        self.lines = uncoloured.split("\n")[self.is_cut :]
        self.events: list[dict[str, Any]] = []
        self.closing_lines: list[str] = []  # the plain ones after the last event
        for line in self.lines:
            try:
                event = json.loads(line) if line.startswith("{") else {}
            except (ValueError, RecursionError):
                event = {}
            if text(event, "type"):
                self.events.append(event)
                self.closing_lines.clear()
            elif line.strip():
                self.closing_lines.append(line.rstrip())

    def of(self, *types: str) -> list[dict[str, Any]]:
        return [event for event in self.events if event["type"] in types]

    def last(self, *types: str) -> dict[str, Any]:
        return next(reversed(self.of(*types)), {})


class SessionOutcome(Value):
    """How a session ended. A client reads the facts from its transcript, and `outcomes` decides the kind."""

    kind: str = ""
    message: str = ""  # what went wrong, in the client's own words and never the model's
    status: float | None = None  # of the request that failed
    resets_at: float | None = None
    cost_usd: float | None = None
    tokens: int | None = None
    answered: bool = False  # the model has said or done something
    last_words: str = ""  # the model's
    denied: list[str] = []  # the tools that it was not allowed to use
    finished: bool = False  # the client has given its result, and the model has not gone on since
    met_budget: bool = False
    is_paid_extra: bool = False  # the plan's allowance is used up, and requests cost money


class Part(ABC):
    """Our share of one file in a user's project. `ours` is its template in init_templates/agents/."""

    def __init__(self, path: str, template: str) -> None:
        self.path = path
        self._template = f"agents/{template}"

    @property
    def ours(self) -> str:
        return resources.template(self._template)

    @abstractmethod
    def is_in(self, text: str) -> bool:
        """Whether the file holds anything of ours."""

    @abstractmethod
    def add(self, text: str) -> str:
        """The file with our share in it. Adding twice is adding once."""

    @abstractmethod
    def strip(self, text: str, before: str) -> str:
        """The file without our share, and empty if that was all. `before` is how it once was, if known."""

    def broken(self, problem: str, step: str = "mend the file") -> HarnessError:
        fix = f"{step}, then run the command again"
        return HarnessError("settings-invalid", f"{self.path}: {problem}", fix)


class Client(ABC):
    """A client states only where it differs from these defaults."""

    parts: Sequence[Part] = ()  # what `harness integrate` writes
    check_parts: Sequence[Part] = ()  # what it writes where there is no plan: a hook, and then a skill
    mcp_part: Part | None = None  # what `--mcp` adds
    needs_trust = ""  # what the user must do before the hooks run
    next_step = ""  # how to go on with a plan
    has_hooks = True  # its settings call `harness agent-hook`
    silence: Answer | None = None  # what a hook prints that has nothing to say
    statuses: dict[int, int] = {}  # by exit code, the HTTP status of the request that failed
    roles: Sequence[str] = (AGENT,)
    endings: Sequence[str] = ("result",)  # the types of event with which it gives its result

    @abstractmethod
    def launch(self, request: LaunchRequest) -> Launch:
        """A reviewer can only read, whatever the user allows the agent. An examiner has the agent's rights.

        Where the client allows it, both are spared the instructions that the agent could have written.
        """

    @abstractmethod
    def read(self, transcript: Transcript) -> SessionOutcome: ...

    def answer(self, event: str, text: str) -> Answer:
        """How a hook hands `text` to the agent: as a briefing, a denial or a reason to go on."""
        if event in ("stop", "check"):
            return {"decision": "block", "reason": text}
        if event in ("guard", "edit"):
            decision = {"permissionDecision": "deny", "permissionDecisionReason": text}
            return {"hookSpecificOutput": {"hookEventName": "PreToolUse", **decision}}
        return {"hookSpecificOutput": {"hookEventName": "SessionStart", "additionalContext": text}}

    def shows_compaction(self, line: bytes) -> bool:
        """Where no event tells of a compaction, the `rebrief` hook asks this of each line of the chat."""
        return False


def unless_set(**variables: str) -> dict[str, str]:
    return {name: value for name, value in variables.items() if name not in os.environ}


def dig(value: object, *keys: str) -> Any:
    """Clients change their formats, so a missing or oddly typed field is only a missing value."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def text(value: object, *keys: str) -> str:
    found = dig(value, *keys)
    return found if isinstance(found, str) else ""


def listed(value: object, *keys: str) -> list[object]:
    found = dig(value, *keys)
    return found if isinstance(found, list) else []


def number(value: object, *keys: str) -> float | None:
    found = dig(value, *keys)
    is_number = isinstance(found, (int, float)) and not isinstance(found, bool)
    return found if is_number and 0 <= found < 1e18 else None


def total(value: object, *keys: str) -> int | None:
    found = [count for key in keys if (count := number(value, key)) is not None]
    return int(sum(found)) if found else None
