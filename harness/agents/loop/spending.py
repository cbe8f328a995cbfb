"""What sessions cost: a command's own report, the entries that record it, and the caps."""

from __future__ import annotations

import json
import math
import os

from harness.git.repo import Repo
from harness.model import entries
from harness.model.events import AgentSession
from harness.model.text import one_line
from harness.store import working_log
from harness.store.snapshot import Snapshot
from harness.values import Value

VARIABLE = "HARNESS_USAGE"
_MOST_BYTES = 1 << 16
_EXAMPLE = '{"cost_usd": 0.4, "tokens": 900}'


class Usage(Value):
    cost_usd: float | None = None
    tokens: int | None = None
    problem: str = ""  # why something that was written does not count


def read_usage(path: str) -> Usage:
    """The file that a `--command` may write."""
    if not os.path.isfile(path):
        return Usage()
    try:
        with open(path, "rb") as file:
            raw = file.read(_MOST_BYTES + 1)
        if len(raw) > _MOST_BYTES:
            return Usage(problem="is over 64 KiB")
        data = json.loads(raw, parse_int=float)
    except OSError as error:
        return Usage(problem=f"cannot be read ({error.strerror})")
    except (ValueError, RecursionError) as error:
        return Usage(problem=f"is not JSON ({one_line(str(error), 80)})" if raw.strip() else "is empty")
    if not isinstance(data, dict):
        return Usage(problem="is no JSON object")
    given = {key: data[key] for key in ("cost_usd", "tokens") if data.get(key) is not None}
    if not given:
        return Usage(problem="has neither `cost_usd` nor `tokens`")
    good = {key: one for key, one in given.items() if isinstance(one, float) and 0 <= one < math.inf}
    wrong = " and ".join(f"`{key}`" for key in given if key not in good)
    return Usage(
        good.get("cost_usd"),
        round(good["tokens"]) if "tokens" in good else None,
        f"has no number of 0 or more for {wrong}" if wrong else "",
    )


def log(repo: Repo, session: AgentSession) -> None:
    """The entry waits in the log for the next commit."""
    cost, tokens = session.cost_usd, session.tokens
    # A client that could not start reports zeros, which are not worth a commit.
    if cost or tokens:
        fields: entries.Fields = {
            "cost-usd": "" if cost is None else f"{cost:.6f}".rstrip("0").rstrip("."),
            "tokens": "" if tokens is None else str(int(tokens)),
        }
        told = [f"${cost:.2f}"] if cost is not None else []
        told += [f"{tokens:,.0f} tokens"] if tokens is not None else []
        entry = entries.new("session", session.feature, f"A session spent {', '.join(told)}", fields)
        working_log.append(repo, [entry], Snapshot.head(repo).log)


class Caps(Value):
    cost_usd: float | None
    tokens: int | None

    def reached(self, cost_usd: float | None, tokens: float | None) -> str:
        """Why no session may start after this much, if so."""
        # Ten times 0.1 is a little less than 1.
        if self.cost_usd is not None and round(cost_usd or 0, 9) >= self.cost_usd:
            return f"${cost_usd or 0:.2f} is spent, which reaches the cap (--max-cost {self.cost_usd:g})"
        if self.tokens is not None and (tokens or 0) >= self.tokens:
            return f"{tokens or 0:,.0f} tokens are spent, which reaches the cap (--max-tokens {self.tokens})"
        return ""

    def cannot_hold(self, session: AgentSession, client: str | None, problem: str) -> str:
        """Why a cap means nothing after this session, if so."""
        if self.cost_usd is not None and session.cost_usd is None:
            flag, what, other = "--max-cost", "cost", "--max-tokens" if session.tokens is not None else ""
        elif self.tokens is not None and session.tokens is None:
            flag, what, other = "--max-tokens", "tokens", "--max-cost" if session.cost_usd is not None else ""
        else:
            return ""
        fix = f"Limit the run with {other or '--max-sessions or --max-minutes'} instead"
        if client is None:
            wrote = f"What it wrote to ${VARIABLE} {problem}. " if problem else ""
            fix = f"{wrote}Have the command write JSON such as {_EXAMPLE} to the file ${VARIABLE}"
        return f"the cap cannot hold ({flag}), as session {session.number} reported no {what}. {fix}"
