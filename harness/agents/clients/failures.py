"""Tell from an error's words whether the account, a limit or the network has failed."""

from __future__ import annotations

import re

RAN, USAGE_LIMIT, CANNOT_START, OUTAGE = "ran", "usage-limit", "cannot-start", "outage"


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.I)


def _status(codes: str) -> str:
    return rf"(status|code|error|http|rejected)\W{{1,3}}({codes})\b(?![.,]\d)"


# These phrases mean a failed request wherever they stand.
_NO_CREDIT = _any_of(
    r"credit balance|insufficient[ _](quota|credits|balance|funds)|payment required|unpaid invoice",
    r"out of (usage )?credits|credits (are |have been )?(depleted|exhausted|required)|requires more credits",
    r"(hit|reached|exceeded|exceeds) (\S+ ){0,4}(spend(ing)? (cap|limit)|credit limit|hard limit|budget)",
    r"spend(ing)?[ _](cap|limit)[ _](reached|exceeded)|spendLimitHit\W+true|budget ?(has been )?exceeded",
    r"specified (\w+ )?API usage limits|your individual usage limit|with your ChatGPT plan, upgrade",
    r"billing[ _](error|hard_limit|disabled|not_active|to be enabled)|quota exceeded\. check your plan",
    # Google says the same of a limit for one minute.
    r"openai\w* - you exceeded your current quota|exceeded your current quota.{0,200}openai\.com",
    _status("402"),
)
_REFUSED = _any_of(
    r"not (logged|signed) in|run /login|please (log|sign) ?in again|authentication[ _](required|error)",
    r"(invalid|incorrect|missing|expired) (x-)?api.key|api.key (is )?(not valid|expired)",
    r"(oauth|access|refresh) token (has |was )?(been )?(expired|revoked|could not be refreshed)",
    r"organization has (been )?disabled|account is on hold|account does not have access",
    _status("401|403"),
)
_LIMIT = _any_of(
    r"(hit|reached|exceeded) your (\S+ ){0,2}limit|out of (extra )?usage|exhausted your|too many requests",
    r"(usage|rate|session|weekly|hour)[ _-]?limit[ _]?(reached|exceeded|error)|temporarily limiting requests",
    r"resource.exhausted|exceeded your current quota|request a quota increase|spendLimitHit",
    r"overloaded_error|(error\W+|529 |(model|server|api) is )overloaded|is at capacity",
    r"experiencing high load|no capacity available|resource has been exhausted",
    _status("429|529"),
)
_OUTAGE = _any_of(
    r"connection (was )?(reset|refused|closed|lost|aborted|failed|error|stalled|timed out)",
    r"API(Connection|Timeout)Error|premature.close|network (error|is (unreachable|down))",
    r"\bE(CONN(RESET|REFUSED|ABORTED)|TIMEDOUT|NOTFOUND|AI_AGAIN|(NET|HOST)UNREACH)\b|\bUND_ERR_",
    r"(unable|failed) to connect|could(n.t| not) (connect|resolve host)",
    r"failure in name resolution|name or service not known|no route to host|socket hang up|fetch failed",
    r"socket (connection was closed|disconnected)|(server|stream) disconnected|remote end closed",
    r"error sending request|error while reading the server response|no response from API",
    r"(request|read|operation|handshake) timed out|(gateway|stream idle) time-?out|litellm\.Timeout",
    r"deadline.exceeded|mid-(response|stream)|response (stalled|stopped arriving)",
    r"internal ?server ?error|bad ?gateway|service.?unavailable|experiencing high demand",
    _status(r"5\d\d"),
)

# These could also be the subject of a feature, so they count only in a client's own error.
_HINTS = {
    USAGE_LIMIT: _any_of(
        r"(usage|rate|session|weekly|hour)[ _-]?limit|(?<!disk )quota|(?<!down or )overloaded|at capacity"
    ),
    OUTAGE: _any_of(
        r"\bE(PIPE|PROTO)\b|ERR_SSL_|broken pipe|(error|TypeError): terminated",
        r"\[(unavailable|aborted|internal)\]",
        r"status\W+(unavailable|internal)\b|(temporarily|currently|limit) unavailable|\bRetriableError",
        r"stream (ended without|was malformed|event unreadable)|response never arrived|went to sleep",
        r"content block (not found|already closed)|an error occurred while processing|server had an error",
        r"another Claude Code process is refreshing|check your (internet )?connection|down or overloaded",
    ),
    CANNOT_START: _any_of(
        r"/login|\b(log|sign) ?in again|unauthori[sz]ed|unauthenticated|authenticat(e|ion)|invalid_grant",
        r"token (has )?(expired|been revoked)|login expired|PERMISSION_DENIED|billing|apiKeyHelper",
    ),
}
# Codex reports this as a dropped stream, but it is the session that has grown too large.
_TOO_LONG = _any_of(r"context.?(window|length)|prompt is too long")
# The plan's own allowance comes back, whatever has become of the money for more.
_ALLOWANCE_RETURNS = _any_of(r"(session|weekly) limit resets")


def of_client(error: str, status: float | None) -> str:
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


def of_unknown_speaker(words: str) -> str:
    """The kind of words that may be a model's or a test's, and so must leave no doubt."""
    words = " ".join(words.split())
    limit, refused = _LIMIT.search(words), _REFUSED.search(words)
    # No request fails for both reasons, so this is talk about errors.
    if limit and refused:
        return RAN
    return (
        of_client(words, None)
        if limit or refused or _NO_CREDIT.search(words) or _OUTAGE.search(words)
        else RAN
    )
