"""The options of a run. Each is a keyword of `Project.run`, and says here how the command line spells it."""

from __future__ import annotations

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Any

from harness import arguments, clients
from harness.errors import usage_error
from harness.model.events import AGENT, EXAMINER, REVIEWER

CLAIMED, ALL = "claimed", "all"
_ABOVE_ZERO = math.ulp(0)


@dataclass(frozen=True)
class Flag:
    """`spelling` is as in a usage line. `kind` is the type of the value, or a tuple of its choices."""

    spelling: str
    help: str
    kind: type | tuple[str, ...]
    least: float = _ABOVE_ZERO
    most: float = math.inf

    @property
    def names(self) -> list[str]:
        return [word for word in self.spelling.split() if word.startswith("--")]

    def check(self, value: Any) -> None:
        if isinstance(self.kind, tuple):
            arguments.choice(self.names[0], value, self.kind)
        elif self.kind in (int, float) and not self.least <= value <= self.most:
            lowest = "above 0" if self.least == _ABOVE_ZERO else f"of {self.least:g} or more"
            highest = f", up to {self.most:,.0f}" if math.isfinite(self.most) else ""
            raise usage_error(f"{self.names[0]} cannot be {value:g}", f"give a number {lowest}{highest}")
        elif self.spelling.endswith(" CMD") and not value.strip():
            raise usage_error(f"{self.names[0]} is empty", "give a shell command")


def _option(
    spelling: str, help: str, kind: type | tuple[str, ...] = str, default: object = None, **bounds: float
) -> Any:
    return field(default=default, metadata={"flag": Flag(spelling, help, kind, **bounds)})


@dataclass
class Options:
    agent: str | None = _option("--agent", "The client to start for each feature.", clients.NAMES)
    command: str | None = _option(
        "--command CMD",
        "Any other agent: a shell command, with the prompt on stdin and the id in HARNESS_FEATURE.",
    )
    agent_arguments: Sequence[str] = _option(
        "--agent-arg WORD", "Pass one more word to the client.", list, ()
    )
    unrestricted: bool = _option(
        "--unrestricted", "Let the client run with no sandbox and no approvals.", bool, False
    )
    spec: str | None = _option(
        "--spec FILE", "With no plan yet, have a first session write one from this file."
    )
    epic: str | None = _option("--epic NAME", "Add what --spec describes to the plan, as this epic.")
    attempts: int = _option("--attempts N", "Failed sessions before a feature is blocked.", int, 3)
    max_sessions: int | None = _option("--max-sessions N", "Start no more sessions than this.", int, least=0)
    max_minutes: float | None = _option("--max-minutes N", "Stop after this long.", float)
    session_seconds: float = _option(
        "--session-timeout --timeout SECONDS", "End a session after this long.", float, 3600
    )
    idle_seconds: float = _option(
        "--idle-timeout SECONDS",
        "End a session that has printed nothing and changed no file for this long.",
        float,
        1200,
    )
    wait_minutes: float = _option(
        "--max-wait MINUTES", "The most to wait out usage limits and outages, in all.", float, 360, least=0
    )
    jobs: int = _option(
        "--jobs N", "Work on this many features at once, each in a worktree.", int, 1, most=64
    )
    remote: str | None = _option(
        "--remote NAME", "Share the plan with other machines through this Git remote."
    )
    claim_seconds: float = _option(
        "--claim-timeout SECONDS", "How long a dead machine's claim lasts.", float, 300, least=1
    )
    review: str | None = _option(
        "--review",
        "Have a second, read-only session judge each claimed feature, or every one.",
        (CLAIMED, ALL),
    )
    review_command: str | None = _option(
        "--review-command CMD",
        "Any other reviewer: it gets the prompt on stdin, and writes its verdict to $HARNESS_VERDICT.",
    )
    examine: bool = _option(
        "--examine", "Have a fresh session write checks of the success criteria, and run them.", bool, False
    )
    examine_command: str | None = _option(
        "--examine-command CMD",
        "Any other examiner: it gets the prompt on stdin, and writes its checks to $HARNESS_VERDICT.",
    )
    max_cost: float | None = _option(
        "--max-cost USD", "Start no session once this much is spent.", float, most=1e9
    )
    max_tokens: int | None = _option(
        "--max-tokens N", "Start no session once this many tokens are spent.", int
    )
    notify: str | None = _option(
        "--notify CMD", "A shell command that gets each notable event as JSON on stdin."
    )

    def __post_init__(self) -> None:
        """Whatever is wrong shows before any session is paid for."""
        self.agent_arguments = arguments.many(self.agent_arguments)
        self.spec = self.spec and os.fspath(self.spec)
        # A script may pass a variable that is empty.
        self.agent, self.command, self.notify = self.agent or None, self.command or None, self.notify or None
        if bool(self.agent) == bool(self.command):
            raise usage_error("give either --agent NAME or --command CMD", "name one agent")
        for name, flag in FLAGS.items():
            if (value := getattr(self, name)) is not None:
                flag.check(value)
        self._require_client(AGENT)
        if self.epic is not None and self.spec is None:
            raise usage_error("--epic names the epic that --spec describes", "add `--spec FILE`")
        if self.review_command and not self.review:
            fix = "give both, as in `--review all --review-command CMD`"
            raise usage_error("--review-command needs --review", fix)
        if self.review and not self.review_command:
            self._require_client(REVIEWER, "--review")
        self.examine = self.examine or bool(self.examine_command)
        if self.examine and self.remote:
            fix = "when the machines are done, run once more with the exam and without `--remote`"
            raise usage_error("with --remote, each machine would hold an exam of its own", fix)
        if self.examine and not self.examine_command:
            self._require_client(EXAMINER, "--examine")

    def _require_client(self, role: str, flag: str = "") -> None:
        if self.agent:
            clients.launch(self.agent, "", [], self.unrestricted, list(self.agent_arguments), role=role)
        elif flag:
            fix = f"name the {role} with `{flag}-command CMD`"
            raise usage_error(f"with --command, there is no client for {flag}", fix)


FLAGS: dict[str, Flag] = {one.name: one.metadata["flag"] for one in fields(Options)}
