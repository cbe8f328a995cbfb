"""tests/real_clients checks the same readers against the real Claude Code, Codex and Gemini CLI."""

import json
import time
from datetime import datetime, timezone

import pytest

from harness import clients
from harness.clients import contract, outcomes
from harness.errors import HarnessError

WIDE_OPEN = {
    "claude": "--dangerously-skip-permissions",
    "codex": "--dangerously-bypass-approvals-and-sandbox",
    "gemini": "yolo",
    "aider": "--yes-always",
    "cursor": "--force",
}
TALK = "You've hit your usage limit: 429. Invalid API key, please run /login"
USED = "Tokens: 2.5k sent, 1.0k cache hit, 120 received. Cost: $0.01 message, $0.03 session."


def claude_says(text, model="some-model"):
    return {"type": "assistant", "message": {"model": model, "content": [{"type": "text", "text": text}]}}


def claude_fails(text, status=None):
    result = {"type": "result", "subtype": "success", "is_error": True, "api_error_status": status}
    return [claude_says(text, "<synthetic>"), {**result, "result": text}]


def codex_says(text):
    return {"type": "item.completed", "item": {"type": "agent_message", "text": text}}


def codex_fails(text):
    warning = {"type": "item.completed", "item": {"type": "error", "message": "No metadata"}}
    return [warning, {"type": "turn.failed", "error": {"message": text}}]


def gemini_says(text):
    return {"type": "message", "role": "assistant", "content": text}


def gemini_fails(text):
    prompt = {"type": "message", "role": "user", "content": TALK}
    return [prompt, {"type": "result", "status": "error", "error": {"message": f"[API Error: {text}]"}}]


@pytest.fixture
def outcome(tmp_path):
    def read(name, code, *lines):
        text = "".join((line if isinstance(line, str) else json.dumps(line)) + "\n" for line in lines)
        (tmp_path / "transcript").write_bytes(text.encode(errors="surrogateescape"))
        return outcomes.read_outcome(name, code, str(tmp_path / "transcript"))

    return read


@pytest.mark.parametrize("name", ["claude", "codex", "gemini"])
def test_a_client_is_wide_open_only_when_asked(name):
    narrow = clients.launch(name, "Do it", ["/p/.git"], False, ["--model", "m"])
    assert narrow.argv[0] == name and narrow.stdin == "Do it"
    assert "--model m" in " ".join(narrow.argv)
    assert not any(word in " ".join(narrow.argv) for word in ("danger", "yolo", "bypass"))
    assert WIDE_OPEN[name] in clients.launch(name, "Do it", [], True, []).argv


@pytest.mark.parametrize("name", ["aider", "cursor"])
def test_a_client_with_no_narrow_mode_says_what_to_pass(name):
    flag = WIDE_OPEN[name]
    with pytest.raises(HarnessError) as raised:
        clients.launch(name, "Do it", [], False, [])
    assert "--unrestricted" in raised.value.fix and f"--agent-arg={flag}" in raised.value.fix
    for unrestricted, extra in ((True, []), (False, [flag]), (True, [flag])):
        assert clients.launch(name, "Do it", [], unrestricted, extra).argv.count(flag) == 1


@pytest.mark.parametrize("name", clients.NAMES)
def test_a_long_prompt_goes_to_stdin(name):
    launch = clients.launch(name, "é" * 70_000, [], True, [])
    assert launch.stdin.startswith("é" * 70_000) and max(map(len, launch.argv)) < 1000


def test_codex_may_write_each_git_folder():
    argv = clients.launch("codex", "", ["/p/.git/worktrees/a", "/p/.git", "/p/.git"], False, []).argv
    assert "--add-dir /p/.git/worktrees/a --add-dir /p/.git --json" in " ".join(argv)


@pytest.mark.parametrize(("name", "flag"), [("codex", "--sandbox"), ("gemini", "--approval-mode")])
def test_the_users_own_mode_replaces_ours(name, flag):
    for unrestricted in (False, True):
        argv = clients.launch(name, "", [], unrestricted, [f"{flag}=mine"]).argv
        assert flag not in argv and WIDE_OPEN[name] not in argv


def test_the_users_own_variables_win(monkeypatch):
    monkeypatch.setenv("GEMINI_CLI_TRUST_WORKSPACE", "false")
    assert clients.launch("gemini", "", [], False, []).env == {}


def test_an_unknown_client_points_to_command():
    with pytest.raises(HarnessError) as raised:
        clients.launch("other", "", [], False, [])
    assert raised.value.exit_code == 2 and "--command" in raised.value.fix


@pytest.mark.parametrize("code", [0, 1, -9, 143])
@pytest.mark.parametrize(
    ("name", "lines"),
    [
        ("claude", [claude_says(TALK), {"type": "result", "is_error": False, "result": TALK}]),
        ("claude", [claude_says(TALK), *claude_fails("Prompt is too long", 400)]),
        ("codex", [{"type": "error", "message": "429, trying again"}, codex_says(TALK)]),
        ("gemini", ["Attempt 1 failed with status 429", gemini_says(TALK)]),
        ("cursor", [claude_says(TALK)]),
        ("aider", ["litellm.RateLimitError: wait", TALK, "litellm.AuthenticationError: is raised", USED]),
        (None, [TALK]),
    ],
)
def test_an_agent_that_only_talks_of_limits_ran(outcome, name, lines, code):
    assert outcome(name, code, *lines).kind == "ran"


@pytest.mark.parametrize(
    ("name", "code", "lines", "words"),
    [
        ("claude", 1, [claude_says("Hi"), *claude_fails("Request rejected", 429)], "Request rejected"),
        ("claude", 1, claude_fails("You've hit your weekly limit"), "weekly limit"),
        ("claude", 1, claude_fails("API Error: Overloaded", 529), "Overloaded"),
        ("claude", 1, ["Claude AI usage limit reached|4102444800"], "usage limit"),
        ("codex", 1, [codex_says("Hi"), *codex_fails("You’ve hit your usage limit.")], "usage limit"),
        ("codex", 1, codex_fails("exceeded retry limit, last status: 429"), "429"),
        ("gemini", 173, gemini_fails("You have exhausted your daily quota on this model."), "daily quota"),
        ("cursor", 1, [claude_says("Hi"), "Error: You've hit your usage limit", "  more"], "usage limit"),
        ("aider", 0, [USED, "litellm.RateLimitError: slow down"], "slow down"),
        (None, 75, ["Back soon"], "Back soon"),
    ],
)
def test_a_usage_limit(outcome, name, code, lines, words):
    found = outcome(name, code, *lines)
    assert found.kind == "usage-limit" and words in found.message


@pytest.mark.parametrize(
    ("name", "code", "lines", "words"),
    [
        ("claude", 127, ["sh: 1: claude: not found"], "not found"),
        ("claude", 1, ["\x1b[31merror: unknown option '--x'\x1b[0m"], "error: unknown option"),
        ("claude", 1, claude_fails("Not logged in · Please run /login"), "Not logged in"),
        ("claude", 1, [claude_says("Hi"), *claude_fails("OAuth token has expired", 401)], "expired"),
        ("claude", 1, [claude_says("Hi"), *claude_fails("Credit balance is too low", 400)], "Credit"),
        ("codex", 1, codex_fails("Missing environment variable: `KEY`."), "Missing"),
        ("codex", 1, codex_fails("Quota exceeded. Check your plan and billing details."), "billing"),
        ("codex", 1, [codex_says("Hi"), *codex_fails("unexpected status 401 Unauthorized")], "401"),
        ("gemini", 144, gemini_fails("API key not valid."), "API key"),
        (
            "gemini",
            1,
            ["Warning: colours", "Unknown argument: x", "Usage: gemini", *["  --quota"] * 50],
            "Unknown",
        ),
        ("cursor", 1, ["Error: Authentication required."], "Authentication"),
        ("cursor", 3, [], "exited with code 3"),
        ("aider", 0, ["litellm.AuthenticationError: bad key"], "bad key"),
        (None, 126, ["sh: ./agent: Permission denied"], "Permission denied"),
        (None, 127, [], "127"),
    ],
)
def test_a_client_that_cannot_start(outcome, name, code, lines, words):
    found = outcome(name, code, *lines)
    assert found.kind == "cannot-start" and words in found.message
    assert "Warning" not in found.message and "x1b" not in found.message


# Each client's own words, by the kind of ending.
ERRORS = {
    "claude": {
        "outage": [
            "API Error: 500 Internal server error",
            "API Error: 503 Service Unavailable",
            "Request timed out",
            "API Error: Unable to connect to API (ECONNRESET)",
            "API Error: No response from API",
            "API Error: Stream idle timeout - no chunks received",
            "API Error: Connection lost mid-response. The response above may be incomplete.",
            "API Error: Content block not found",
            "API Error: API returned an empty or malformed response (HTTP 200)",
            "Could not refresh your login because another Claude Code process is refreshing it",
        ],
        "usage-limit": [
            "API Error: Repeated 529 Overloaded errors",
            "Opus is experiencing high load",
            "API Error: Server is temporarily limiting requests (not your usage limit)",
            "You've hit your Opus limit · resets 3:45pm",
            "You've hit your org's monthly spend limit · your session limit resets 4pm (Asia/Tokyo)",
        ],
        "cannot-start": [
            "You've hit your monthly spend limit · raise it at claude.ai/settings/usage",
            "You've hit your team's shared budget",
            "You've hit your individual usage limit",
            "API Error: 400 You have reached your specified API usage limits.",
            "API Error: Request rejected (429) · You have reached your API usage limits",
            "API Error: Request rejected (429) · This would exceed your account's monthly spend limit.",
            "Usage credits required for 1M context",
            "Fable 5 requires usage credits",
            "Usage credits ran out before the response was finished.",
            "Your org is out of usage · add funds to continue",
            "Your seat type doesn't include usage credits",
            "Your usage allocation has been disabled by your admin",
            "Your group's usage limit is set to $0",
            "Usage is paused for your organization. For help, please contact support.",
            "This service is disabled for your org",
            "There's an issue with the selected model (x).",
            "API Error: 400 This organization has been disabled",
            "Your account is on hold and can't use Claude Code.",
            "Login expired · Please run /login",
        ],
        "ran": ["Prompt is too long", "The model's tool call could not be parsed (retry also failed)."],
    },
    "codex": {
        "outage": [
            "stream disconnected before completion: stream closed before response.completed",
            "Connection failed: error sending request",
            "Error while reading the server response: error decoding response body",
            "We're currently experiencing high demand, which may cause temporary errors.",
            "exceeded retry limit, last status: 502 Bad Gateway",
            "unexpected status 520 <unknown status code>: Unknown error",
            "request timed out",
        ],
        "usage-limit": [
            "You've hit your usage limit. Visit the settings to purchase more credits or try again later.",
            "Selected model is at capacity. Please try a different model.",
            "Policy-restricted capacity is unavailable. Please try again later.",
            "Flex capacity unavailable.",
            "stream disconnected before completion: Rate limit reached. Please try again in 11s.",
        ],
        "cannot-start": [
            "Your workspace is out of credits. Add credits to continue.",
            "You hit your spend cap set by the owner of your workspace.",
            "Your API project has reached its spend limit.",
            "To use Codex with your ChatGPT plan, upgrade to Plus",
            "Your access token could not be refreshed. Please log out and sign in again.",
            "unexpected status 402 Payment Required: deactivated_workspace",
            "unexpected status 403 Forbidden: Unknown error",
        ],
        "ran": [
            "Codex ran out of room in the model's context window.",
            "stream disconnected before completion: Your input exceeds the context window of this model.",
            "timeout waiting for child process to exit",
        ],
    },
    "gemini": {
        "outage": [
            "exception TypeError: fetch failed sending request",
            "terminated",
            "Premature close",
            "Internal error encountered. (Status: INTERNAL)",
            "The service is currently unavailable.",
            "getaddrinfo EAI_AGAIN",
            "Incomplete JSON segment at the end",
            "The model returned an empty response. This may be a transient API issue",
        ],
        "usage-limit": [
            "You exceeded your current quota, please check your plan and billing details.",
            "No capacity available for model on the server",
        ],
        "cannot-start": [
            "Your project has exceeded its monthly spending cap. (Status: RESOURCE_EXHAUSTED)",
            "Your prepayment credits are depleted. (Status: RESOURCE_EXHAUSTED)",
            "The caller does not have permission (Status: PERMISSION_DENIED)",
        ],
        "ran": ["The input token count (1500000) exceeds the maximum number of tokens allowed"],
    },
    "aider": {
        "outage": [
            "litellm.InternalServerError: Oops\nThe API provider's servers are down or\noverloaded.",
            "litellm.APIConnectionError: OllamaException - [Errno 111]",
            "litellm.Timeout: after 600 s",
        ],
        "usage-limit": ["litellm.RateLimitError: wait\nTry again later or check your quotas."],
        "cannot-start": [
            "litellm.RateLimitError: OpenAIException - You exceeded your\ncurrent quota, please check",
            "litellm.APIError: OpenrouterException - This request requires more credits",
            "litellm.BadRequestError: DeepseekException - Insufficient Balance",
        ],
        "ran": ["litellm.ContentPolicyViolationError: refused"],
    },
    "cursor": {
        "outage": ["ConnectError: [unavailable] Error", "RetriableError: WritableIterable is closed"],
        "usage-limit": [
            "RetriableError: [resource_exhausted] Error",
            "Error: You've hit your usage limit\n  spendLimitHit: false\n  spendLimits: [50,100,200]",
        ],
        "cannot-start": [
            "Error: You've hit your usage limit\n  spendLimitHit: true",
            "Error: You have an unpaid invoice",
            "Error: You've reached your monthly limit. Set a new on-demand limit to continue.",
        ],
        "ran": ["Error: NonRetriableError: Too many MCP tools are enabled for this model."],
    },
}
AFTER_AN_ANSWER = {
    "claude": lambda error: [claude_says("Hi"), *claude_fails(error)],
    "codex": lambda error: [codex_says("Hi"), *codex_fails(error)],
    "gemini": lambda error: [gemini_says("Hi"), *gemini_fails(error)],
    "aider": lambda error: [USED, error],
    "cursor": lambda error: [claude_says("Hi"), error],
}


@pytest.mark.parametrize("name", clients.NAMES)
def test_each_clients_own_errors_after_the_model_has_answered(outcome, name):
    wanted = {error: kind for kind, errors in ERRORS[name].items() for error in errors}
    assert {error: outcome(name, 1, *AFTER_AN_ANSWER[name](error)).kind for error in wanted} == wanted


@pytest.mark.parametrize(
    ("name", "code", "lines"),
    [
        ("claude", 1, claude_fails("Something new", 502)),
        ("claude", 1, [{**claude_fails("")[0], "error": "server_error"}, claude_fails("Something new")[1]]),
        ("gemini", 244, [gemini_says("Hi"), *gemini_fails("Internal error encountered.")]),
        ("codex", 1, [codex_says("Hi"), {"type": "error", "message": "stream disconnected"}]),
        (
            "gemini",
            0,
            [
                {"type": "error", "message": "Model stream ended without a finish reason."},
                {"type": "result", "status": "error"},
            ],
        ),
    ],
)
def test_an_outage_that_is_not_in_the_usual_words(outcome, name, code, lines):
    assert outcome(name, code, *lines).kind == outcomes.OUTAGE == "outage"


@pytest.mark.parametrize(
    ("lines", "kind"),
    [
        (["Working", "connection reset by peer"], "outage"),
        (["API Error: 500"], "outage"),
        (["curl: (6) Could not resolve host: model.invalid"], "outage"),
        (
            ["Error: read ECONNRESET", "    at TCP.onRead {", "  errno: -104", "}", "Node.js v20.1.0"],
            "outage",
        ),
        (["ERROR: stream disconnected before completion", "tokens used", "1,204"], "outage"),
        (["API Error: 529"], "usage-limit"),
        (["You've hit your session limit · resets 3pm"], "usage-limit"),
        (["Credit balance is too low"], "cannot-start"),
        (["Invalid API key · Please run /login"], "cannot-start"),
        (codex_fails("Your workspace is out of credits."), "cannot-start"),
        (claude_fails("Request timed out"), "outage"),
        (["connection reset by peer", "1 failed in 0.2s"], "ran"),
        (["API Error: 529", "  I gave up", "Sorry"], "ran"),
        (["FAILED tests/test_net.py::test_retry - Connection reset by peer"], "ran"),
        (["AssertionError: 'Internal Server Error' != 'OK'"], "ran"),
        (["expected status 200, got status 401"], "ran"),
        (["I could not finish the rate limit, the quota or the billing and authentication pages"], "ran"),
        (["connection reset by peer", claude_says("connection reset by peer")], "ran"),
    ],
)
def test_a_command_is_judged_by_its_last_words(outcome, lines, kind):
    assert outcome(None, 1, *lines).kind == kind
    assert outcome(None, 0, *lines).kind == outcome(None, -9, *lines).kind == "ran"


@pytest.mark.parametrize("name", [*clients.NAMES, None])
def test_a_session_killed_before_it_spoke_is_an_attempt(name, tmp_path):
    assert outcomes.read_outcome(name, -15, str(tmp_path / "missing")).kind == "ran"


def test_cost_and_tokens_where_the_client_reports_them(outcome):
    usage = {"input_tokens": 100, "output_tokens": 10, "cache_read_input_tokens": 5, "cached_input_tokens": 7}
    found = [
        outcome("claude", 0, {"type": "result", "total_cost_usd": 0.25, "usage": usage}),
        outcome("codex", 0, *[{"type": "turn.completed", "usage": usage}] * 2),
        outcome("gemini", 0, {"type": "result", "status": "success", "stats": {"total_tokens": 44}}),
        outcome("aider", 0, USED),
        outcome("cursor", 0, {"type": "result"}),
    ]
    totals = [(0.25, 115), (None, 220), (None, 44), (0.03, 2620), (None, None)]
    assert [(one.cost_usd, one.tokens) for one in found] == totals


@pytest.mark.parametrize(("status", "expected"), [("rejected", 4102444800), ("allowed", None)])
def test_claude_says_when_the_limit_that_stopped_it_ends(outcome, status, expected):
    event = {"type": "rate_limit_event", "rate_limit_info": {"status": status, "resetsAt": 4102444800}}
    assert outcome("claude", 1, event, *claude_fails("No", 429)).resets_at == expected


def test_a_huge_transcript_is_read_from_its_end_and_its_message_is_bounded(outcome):
    huge = claude_says("x" * 2 * contract.TAIL_BYTES)
    found = outcome("claude", 1, huge, *claude_fails("Usage limit " + "y" * 9000))
    assert found.kind == "usage-limit" and len(found.message) <= 600
    assert outcome("claude", 1, huge, "It crashed").kind == "ran"


@pytest.mark.parametrize("name", [*clients.NAMES, None])
def test_odd_output_is_no_error(outcome, name):
    odd = {"usage": [], "stats": 1, "total_cost_usd": float("nan"), "error": "x", "item": None, "message": 1}
    events = [{"type": kind, **odd} for kind in ("result", "assistant", "turn.completed", "item.started")]
    found = outcome(name, 0, "\udcff\0", "{", '{"type": []}', '{"a":' * 100_000, *events)
    assert found == outcomes.SessionOutcome(
        "ran", answered=name in ("claude", "codex", "cursor"), finished=name == "codex"
    )


@pytest.fixture
def tokyo(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "JST-9")
        time.tzset()
        yield
    time.tzset()


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("usage limit reached|4102444800", "2100-01-01 00:00:00"),
        ("try again in 2 days 3 hours 4 minutes.", "2031-01-01 15:04:00"),
        ("Your quota will reset after 1h2m3s.", "2030-12-30 13:02:03"),
        ("Please retry in 34s", "2030-12-30 12:00:34"),
        ("try again at 11:15 PM.", "2030-12-30 14:15:00"),
        ("try again at 9:00 PM.", "2030-12-30 12:00:00"),
        ("try again at Jan 1st, 2100 12:00 AM.", "2099-12-31 15:00:00"),
        ("resets 3am (Europe/Paris)", "2030-12-31 02:00:00"),
        ("resets Jan 2 at 12:30pm (UTC)", "2031-01-02 12:30:00"),
        ("resets Wed 9am (UTC)", "2031-01-01 09:00:00"),
        ("resets Mon 9am (UTC)", "2031-01-06 09:00:00"),
        ("resets 3am (No/Where)", None),
        ("resets Feb 31, 3am", None),
        ("try again later", None),
    ],
)
def test_when_a_limit_ends(tokyo, message, expected):
    found = outcomes.reset_time(message, datetime(2030, 12, 30, 12, tzinfo=timezone.utc).timestamp())
    assert (found and f"{datetime.fromtimestamp(found, timezone.utc):%F %T}") == expected


def test_claude_s_tokens_count_its_subagents_and_a_killed_session_s_messages(outcome):
    models = {"a": {"inputTokens": 900, "cacheReadInputTokens": 50}, "b": {"outputTokens": 2000}}
    result = {"type": "result", "usage": {"input_tokens": 900}, "modelUsage": models}
    assert outcome("claude", 0, result).tokens == 2950
    blocks = [{"type": "assistant", "message": {"id": id, "usage": {"input_tokens": 70}}} for id in "aab"]
    assert outcome("claude", -9, *blocks).tokens == 140


@pytest.mark.parametrize(("overage", "status"), [("allowed", 529), ("allowed", 429), ("rejected", 429)])
def test_the_plan_s_reset_is_not_awaited_while_paid_usage_serves(outcome, overage, status):
    info = {"status": "rejected", "resetsAt": 4e9, "overageStatus": overage}
    found = outcome(
        "claude", 1, {"type": "rate_limit_event", "rate_limit_info": info}, *claude_fails("No", status)
    )
    assert found.kind == outcomes.USAGE_LIMIT and found.is_paid_extra == (overage == "allowed")
    assert found.resets_at == (None if found.is_paid_extra else 4e9)


def test_a_client_has_not_finished_while_its_model_goes_on(outcome):
    assert outcome("claude", 0, {"type": "result"}, {"type": "system"}).finished
    assert not outcome("claude", 0, {"type": "result"}, claude_says("More")).finished
    assert outcome("codex", 0, {"type": "turn.completed"}).finished
    assert not outcome("codex", 0, {"type": "turn.started"}, codex_says("More")).finished


def test_aider_agrees_to_no_analytics_and_opens_no_browser(monkeypatch):
    monkeypatch.setenv("BROWSER", "firefox")
    launch = clients.launch("aider", "", [], True, [])
    assert "--no-analytics" in launch.argv and launch.env == {"BROWSER": "true"}
