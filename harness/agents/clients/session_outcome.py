"""Tell an attempt from a usage limit and from a client that cannot start."""

from __future__ import annotations

import re
import signal
import time
from dataclasses import dataclass

from harness.agents.clients import resets, table
from harness.agents.clients.contract import Reading
from harness.agents.clients.transcript import Transcript
from harness.model.text import one_line

RAN, USAGE_LIMIT, CANNOT_START = "ran", "usage-limit", "cannot-start"
MESSAGE_LIMIT = 600
_NOT_RUNNABLE = (126, 127)
_TRY_LATER = 75  # EX_TEMPFAIL
_SIGNALLED = {128 + number for number in (signal.SIGHUP, signal.SIGINT, signal.SIGKILL, signal.SIGTERM)}

# No wait brings money back, though providers send these with the status of a limit.
_NO_CREDIT = re.compile(
    r"credit balance|insufficient[ _](quota|credits)|quota exceeded\. check your plan|payment required", re.I
)
_LIMIT = re.compile(
    r"(usage|rate|session|weekly|hour|spend)[ _-]?limit(?!s:)|hit your (\w+ )?limit|out of (extra )?usage"
    r"|quota|resource.exhausted|exhausted your|too many requests|overloaded|at capacity|high demand"
    r"|service.?unavailable|(status|code|error)\W{1,3}(429|503|529)\b",
    re.I,
)
_LOGIN = re.compile(
    r"not (logged|signed) in|/login|\b(log|sign) ?in again|unauthori[sz]ed|unauthenticated|authenticat(e|ion)"
    r"|(invalid|incorrect|missing|expired) (x-)?api.key|api.key (is )?(not valid|expired)"
    r"|token (has )?(expired|been revoked)|(status|code|error)\W{1,3}401\b",
    re.I,
)


@dataclass(frozen=True)
class SessionOutcome:
    kind: str
    message: str = ""
    resets_at: float | None = None
    cost_usd: float | None = None
    tokens: int | None = None


# Programs that were written against the first release know it by this name.
Outcome = SessionOutcome


def read_outcome(name: str | None, exit_code: int, transcript_path: str) -> SessionOutcome:
    """Whether the session counts as an attempt. What it achieved is for the repository to say."""
    transcript = Transcript(transcript_path)
    if name is None:
        return _of_command(exit_code, transcript)
    return _of_client(table.load(name).read(transcript), exit_code, transcript)


def _of_client(reading: Reading, exit_code: int, transcript: Transcript) -> SessionOutcome:
    killed = exit_code < 0 or exit_code in _SIGNALLED
    failure = reading.failure
    if not failure and exit_code and not killed:
        lines = transcript.closing_lines if reading.closing_lines is None else reading.closing_lines
        failure = _closing_words(lines, exit_code)
    kind = RAN
    if exit_code in _NOT_RUNNABLE and not transcript.events:
        kind = CANNOT_START
    elif _NO_CREDIT.search(failure) or reading.status in (401, 402, 403):
        kind = CANNOT_START
    elif _LIMIT.search(failure) or reading.status in (429, 503, 529):
        kind = USAGE_LIMIT
    elif _LOGIN.search(failure) or (failure and not reading.answered and not transcript.is_cut):
        kind = CANNOT_START
    resets_at = (reading.resets_at or resets.find(failure, time.time())) if kind == USAGE_LIMIT else None
    return SessionOutcome(kind, one_line(failure, MESSAGE_LIMIT), resets_at, reading.cost_usd, reading.tokens)


def _of_command(exit_code: int, transcript: Transcript) -> SessionOutcome:
    """A user's own command speaks through its exit code alone."""
    words = _closing_words(transcript.closing_lines, exit_code) if exit_code else ""
    message = one_line(words, MESSAGE_LIMIT)
    if exit_code == _TRY_LATER:
        return SessionOutcome(USAGE_LIMIT, message, resets.find(words, time.time()))
    return SessionOutcome(CANNOT_START if exit_code in _NOT_RUNNABLE else RAN, message)


def _closing_words(closing_lines: list[str], exit_code: int) -> str:
    """The last plain lines, without a client's warnings, stack frames and page of help."""
    lines: list[str] = []
    for line in closing_lines:
        if line.startswith("Usage: ") and lines:
            break
        if line.strip() and not line.lower().startswith(("warning:", "    at ")):
            lines.append(line[:MESSAGE_LIMIT])
    lines = lines[-12:]
    while sum(map(len, lines)) > MESSAGE_LIMIT:
        lines.pop(0)
    return "\n".join(lines) or f"it exited with code {exit_code} and gave no reason"
