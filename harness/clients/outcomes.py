"""Tell an attempt from a usage limit, an outage and a client that cannot start, and when a limit ends."""

from __future__ import annotations

import re
import signal
import time
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from harness import clients
from harness.clients.contract import Client, Transcript, text
from harness.clients.contract import SessionOutcome as SessionOutcome
from harness.model.text import one_line

RAN, USAGE_LIMIT, CANNOT_START, OUTAGE = "ran", "usage-limit", "cannot-start", "outage"
MESSAGE_LIMIT = 600
LAST_WORDS_LIMIT = 500
_LONGEST_STATEMENT = 40  # lines
_NOT_RUNNABLE = (126, 127)
_GOING_ON = ("assistant", "message", "turn.started")  # the events of a model that is at work
_TRY_LATER = 75  # EX_TEMPFAIL
_SIGNALLED = {128 + number for number in (signal.SIGHUP, signal.SIGINT, signal.SIGKILL, signal.SIGTERM)}

# What a runtime or a client prints after its error.
_AFTERWORD = re.compile(r"[\]})\s]*$|Node\.js v\d|tokens used\b|[\d,]+$")
_TEST_REPORT = re.compile(
    r"\s*(FAIL(ED)?\b|PASS(ED)?\b|--- FAIL|(not )?ok \d|E {2,}|[✕✖×✗●✓✔])"
    r"|.*(Assertion|\bassert |\b[Ee]xpected\b|\.\w+::\w)"
)


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.I)


def _status(codes: str) -> str:
    return rf"(status|code|error|http|rejected)\W{{1,3}}({codes})\b(?![.,]\d)"


# These phrases mean a failed request wherever they stand. Each is headed by whose words it is.
_NO_CREDIT = _any_of(
    # Claude Code, and Anthropic's API
    r"credit balance|out of usage credits|credits (required|ran out)|requires usage credits|billing_error",
    r"(hit|reached|exceed(s|ed)?) (\S+ ){0,4}(spend(ing)? (cap|limit)|credit limit|hard limit|budget)",
    r"spend[ _]limit[ _](reached|exceeded)|your (specified (\w+ )?)?API usage limits",
    r"your individual usage limit|org is out of usage|seat type doesn.t include|usage limit is set to \$0",
    r"usage allocation has been disabled|usage is paused for your organization",
    # Codex
    r"out of credits|with your ChatGPT plan, upgrade|quota exceeded\. check your plan|payment required",
    # Google's API
    r"credits are depleted|INSUFFICIENT_G1_CREDITS",
    # aider, LiteLLM, and the providers behind them. Google's "exceeded your current quota" may last a minute.
    r"insufficient[ _](quota|credits|balance)|requires more credits|budget ?(has been )?exceeded",
    r"openai\w* - you exceeded your current quota|exceeded your current quota.{0,200}openai\.com",
    # Cursor
    r"unpaid invoice|spendLimitHit\W+true|set a new on-demand limit",
    _status("402"),
)
_REFUSED = _any_of(
    r"not (logged|signed) in|run /login|please (log|sign) ?in again|authentication[ _](required|error)",
    r"(invalid|incorrect|missing) (x-)?api.key|api.key not valid",
    r"(oauth|access|refresh) token (has |was )?(been )?(expired|revoked|could not be refreshed)",
    r"organization has (been )?disabled|account is on hold|service is disabled for your org",
    _status("401|403"),
)
_LIMIT = _any_of(
    # Claude Code and Codex
    r"(hit|reached|exceeded) your (\S+ ){0,2}limit|out of (extra )?usage|temporarily limiting requests",
    r"(usage|rate|session|weekly|hour)[ _-]?limit[ _]?(reached|exceeded|error)|too many requests",
    r"overloaded_error|(error\W+|529 |(model|server|api) is )overloaded|is at capacity",
    r"experiencing high load|(flex|policy-restricted) capacity (is )?unavailable",
    # Gemini CLI, and Google's API
    r"exhausted your|resource.exhausted|resource has been exhausted|exceeded your current quota",
    r"request a quota increase|no capacity available|MODEL_CAPACITY_EX(HAUSTED|CEEDED)",
    # Cursor
    r"spendLimitHit",
    _status("429|529"),
)
_OUTAGE = _any_of(
    # Claude Code
    r"connection (was )?(reset|refused|closed|lost|dropped|aborted|failed|error|stalled|timed out)",
    r"(unable|failed) to connect|no response from API|(request|read|operation|handshake) timed out",
    r"mid-(response|stream)|response (stalled|stopped arriving)|(gateway|stream idle) time-?out",
    r"API returned an empty or malformed response",
    # Codex
    r"(server|stream) disconnected|error sending request|error while reading the server response",
    r"experiencing high demand",
    # LiteLLM
    r"API(Connection|Timeout)Error|litellm\.Timeout|internal ?server ?error|bad ?gateway",
    r"service.?unavailable",
    # Node.js, Bun, gRPC, curl and the C library
    r"\bE(CONN(RESET|REFUSED|ABORTED)|TIMEDOUT|NOTFOUND|AI_AGAIN|(NET|HOST)(UNREACH|DOWN))\b|\bUND_ERR_",
    r"premature.close|socket hang up|fetch failed|socket (connection was closed|disconnected)",
    r"deadline.exceeded|could(n.t| not) (connect|resolve host)|network (error|is (unreachable|down))",
    r"failure in name resolution|name or service not known|no route to host",
    _status(r"5\d\d"),
)

# These could also be the subject of a feature, so they count only in a client's own error.
_HINTS = {
    USAGE_LIMIT: _any_of(
        r"(usage|rate|session|weekly|hour)[ _-]?limit|(?<!disk )quota|(?<!down or )overloaded|at capacity",
        r"capacity exceeded",
    ),
    OUTAGE: _any_of(
        # Claude Code
        r"stream (ended without|was malformed|event unreadable)|response never arrived|went to sleep",
        r"content block (not found|already closed)|another Claude Code process is refreshing",
        r"(temporarily|currently|limit) unavailable|check your (internet )?connection",
        # Gemini CLI, and Node.js
        r"status\W+(unavailable|internal)\b|incomplete json segment|may be a transient API issue",
        r"\bE(PIPE|PROTO)\b|ERR_SSL_|broken pipe|(error|TypeError): terminated",
        # aider, and LiteLLM
        r"down or overloaded|server had an error",
        # Cursor
        r"\[(unavailable|aborted|internal)\]|\bRetriableError",
    ),
    CANNOT_START: _any_of(
        r"/login|\b(log|sign) ?in again|unauthori[sz]ed|unauthenticated|authenticat(e|ion)|invalid_grant",
        r"token (has )?(expired|been revoked)|login expired|PERMISSION_?DENIED|billing|apiKeyHelper",
        r"issue with the selected model|account validation required",
    ),
}
# Codex reports this as a dropped stream, but it is the session that has grown too large.
_TOO_LONG = _any_of(r"context.?(window|length)|prompt is too long")
# The plan's own allowance comes back, whatever has become of the money for more.
_ALLOWANCE_RETURNS = _any_of(r"(session|weekly) limit resets")

_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()
_WEEKDAYS = "mon tue wed thu fri sat sun".split()
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_SPAN = r"(\d{1,9}(?:\.\d+)?) ?(ms|s|m|h|d)[a-z]*"
_EPOCH = re.compile(r"\|(\d{10})\b")
_DELAY = re.compile(rf"(?:again|retry|resets?) (?:in|after) ((?:{_SPAN}(?:,? (?:and )?)?)+)", re.I)
_CLOCK = re.compile(
    r"(?:again|resets?)(?: at| on)? "
    rf"(?:(?P<month>{'|'.join(_MONTHS)})[a-z]* (?P<day>\d\d?)(?:st|nd|rd|th)?,? "
    r"(?:(?P<year>\d{4}),? )?(?:at )?)?"
    rf"(?:(?P<weekday>{'|'.join(_WEEKDAYS)})[a-z]*,? (?:at )?)?"
    r"(?P<hour>\d\d?)(?::(?P<minute>\d\d))? ?(?P<half>[ap])m(?: \((?P<zone>[\w/+-]+)\))?",
    re.I,
)


def read_outcome(name: str | None, exit_code: int, transcript_path: str) -> SessionOutcome:
    """Whether the session counts as an attempt. What it achieved is for the repository to say."""
    transcript = Transcript(transcript_path)
    if name:
        outcome = _of_client(clients.load(name), exit_code, transcript)
    else:
        kind, message = _of_command(exit_code, transcript)
        outcome = SessionOutcome(kind, message, last_words="\n".join(transcript.closing_lines))
    resets_at = outcome.resets_at or reset_time(outcome.message, time.time())
    return outcome.replace(
        message=one_line(outcome.message, MESSAGE_LIMIT),
        last_words=_end_of(outcome.last_words, LAST_WORDS_LIMIT),
        resets_at=resets_at if outcome.kind == USAGE_LIMIT else None,
    )


def _end_of(words: str, limit: int) -> str:
    line = one_line(words)
    return line if len(line) <= limit else "…" + line[1 - limit :]


def _of_client(client: Client, exit_code: int, transcript: Transcript) -> SessionOutcome:
    outcome = client.read(transcript)
    if not (outcome.message or outcome.met_budget) and exit_code and not _was_killed(exit_code):
        outcome.message = _closing_words(transcript, exit_code)
    kind = _kind_of_error(outcome.message, outcome.status or client.statuses.get(exit_code))
    failed_at_once = kind == RAN and outcome.message and not (outcome.answered or transcript.is_cut)
    if failed_at_once or (exit_code in _NOT_RUNNABLE and not transcript.events):
        kind = CANNOT_START
    last = transcript.last(*client.endings, *_GOING_ON)
    return outcome.replace(kind=kind, finished=last.get("type") in client.endings)


def _of_command(exit_code: int, transcript: Transcript) -> tuple[str, str]:
    """The kind and the message. A user's command speaks through its exit code, or the last thing it says."""
    if not exit_code:
        return RAN, ""
    words, last = _closing_words(transcript, exit_code), _last_statement(transcript)
    if exit_code == _TRY_LATER:
        return USAGE_LIMIT, words
    if exit_code in _NOT_RUNNABLE:
        return CANNOT_START, words
    if not _was_killed(exit_code) and (kind := _kind_of_words(last)) != RAN:
        return kind, last
    return RAN, words if transcript.closing_lines else ""


def _was_killed(exit_code: int) -> bool:
    return exit_code < 0 or exit_code in _SIGNALLED


def _last_statement(transcript: Transcript) -> str:
    """The last line with the details indented below it, or else the error in a client's last event."""
    statement: list[str] = []
    for line in reversed(transcript.closing_lines[-_LONGEST_STATEMENT:]):
        if not (_AFTERWORD.match(line) or line.startswith("    at ")):
            statement.insert(0, line[:MESSAGE_LIMIT])
            if not line[0].isspace():
                return "\n".join(statement)
    if statement or not transcript.events:
        return "".join(statement[-1:])
    event = transcript.events[-1]
    return text(event, "result") if event.get("is_error") else text(event, "error", "message")


def _closing_words(transcript: Transcript, exit_code: int) -> str:
    """The last plain lines, without a client's warnings, stack frames and page of help."""
    lines: list[str] = []
    for line in transcript.closing_lines:
        if line.startswith("Usage: ") and lines:
            break
        if line.strip() and not line.lower().startswith(("warning:", "    at ")):
            lines.append(line[:MESSAGE_LIMIT])
    words = _end_of("\n".join(lines[-12:]), MESSAGE_LIMIT)
    return words or f"it exited with code {exit_code} and gave no reason"


def _kind_of_error(error: str, status: float | None) -> str:
    """The kind of a client's own error. `status` is that of the failed request, where it is known."""
    error = " ".join(error.split())
    if _ALLOWANCE_RETURNS.search(error):
        return USAGE_LIMIT
    # No wait brings money back, though providers send these with the status of a limit.
    if _NO_CREDIT.search(error) or status in (401, 402, 403):
        return CANNOT_START
    if _LIMIT.search(error) or _HINTS[USAGE_LIMIT].search(error) or status in (429, 529):
        return USAGE_LIMIT
    if _TOO_LONG.search(error):
        return RAN
    # A login that could not be renewed for want of a network is an outage.
    if _OUTAGE.search(error) or _HINTS[OUTAGE].search(error) or status == 408 or 500 <= (status or 0) < 600:
        return OUTAGE
    return CANNOT_START if _REFUSED.search(error) or _HINTS[CANNOT_START].search(error) else RAN


def _kind_of_words(words: str) -> str:
    """The kind of words that may be a model's or a test's, and so must leave no doubt."""
    is_test_report, words = _TEST_REPORT.match(words), " ".join(words.split())
    limit, refused = _LIMIT.search(words), _REFUSED.search(words)
    # No request fails for both reasons, so words that name both are talk about errors.
    if is_test_report or (limit and refused):
        return RAN
    is_sure = limit or refused or _NO_CREDIT.search(words) or _OUTAGE.search(words)
    return _kind_of_error(words, None) if is_sure else RAN


def reset_time(message: str, now: float) -> float | None:
    """When the usage limit ends that a client's message tells of."""
    if match := _EPOCH.search(message):
        return float(match[1])
    if match := _DELAY.search(message):
        return now + sum(float(size) * _SECONDS[unit] for size, unit in re.findall(_SPAN, match[1].lower()))
    if match := _CLOCK.search(message):
        try:
            return _next_moment(match, now)
        except (ValueError, LookupError, OSError):
            return None
    return None


def _next_moment(match: re.Match[str], now: float) -> float:
    """A client prints local time unless it names a zone, and leaves out today's date and this year."""
    zone = ZoneInfo(match["zone"]) if match["zone"] else None
    hour = int(match["hour"]) % 12 + (12 if match["half"].lower() == "p" else 0)
    today = datetime.fromtimestamp(now, zone)
    moment = today.replace(hour=hour, minute=int(match["minute"] or 0), second=0, microsecond=0)
    # The clock is cut to the minute, so a time just past means "any moment now" and not "tomorrow".
    recently = today - timedelta(minutes=10)
    if match["weekday"]:
        moment += timedelta(days=(_WEEKDAYS.index(match["weekday"].lower()) - today.weekday()) % 7)
        return (moment if moment > recently else moment + timedelta(days=7)).timestamp()
    if not match["month"]:
        return (moment if moment > recently else moment + timedelta(days=1)).timestamp()
    month = _MONTHS.index(match["month"].lower()) + 1
    year = int(match["year"] or today.year + (month < today.month))
    return moment.replace(year=year, month=month, day=int(match["day"])).timestamp()
