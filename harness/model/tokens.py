"""Secrets of well-known shapes: where a text has them, and the text without them.

The shapes are facts from the rules of gitleaks. Only those with a fixed start are taken, so that a plain
search rules out nearly every text, and only those that give access to something real.
"""

from __future__ import annotations

import re
import zlib
from collections.abc import Iterator

MASK, CHECKSUM_WIDTH = "MASKED-", 8
PRIVATE_KEY = "a private key"

_PLAIN, _URL_SAFE, _HEX = "[A-Za-z0-9]", "[A-Za-z0-9_-]", "[a-f0-9]"
# What lies between the lines of a key, also where it is quoted in code or in JSON.
_GAP = r"""(?:[\s"'`,>|#]|\s\+|\\{1,2}[rn]|\\\s){0,80}"""
_KEY = (
    r"[A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
    rf"(?:{_GAP}[A-Z][\w-]+: [^\r\n\\]{{1,80}}(?=[\r\n\\])){{0,3}}"
    rf"(?:{_GAP}[A-Za-z0-9+/=]{{40,}}(?![A-Za-z0-9+/=]))+(?!{_GAP}\.\.\.)"
    rf"(?:(?:{_GAP}[A-Za-z0-9+/=]{{1,39}}){{0,2}}{_GAP}-----END[A-Z0-9 ]+-----)?"
)
# What it is, how it can start, and a pattern for the rest.
_SHAPES = (
    (PRIVATE_KEY, "-----BEGIN", _KEY),
    ("an age key", "AGE-SECRET-KEY-1", "[A-Z0-9]{58}"),
    ("an Anthropic key", "sk-ant-", rf"[a-z]+\d\d-{_URL_SAFE}{{80,}}"),
    ("an AWS key", "AKIA", "[A-Z2-7]{16}"),
    ("a DigitalOcean token", "dop_v1_ doo_v1_", _HEX + "{64}"),
    ("a Doppler token", "dp.pt.", _PLAIN + "{43}"),
    ("a GitHub token", "ghp_ gho_ ghu_ ghs_ ghr_", _PLAIN + "{36,}"),
    ("a GitHub token", "github_pat_", r"\w{82}"),
    ("a GitLab token", "glpat- gldt- glrt-", _URL_SAFE + r"{20,}(?:\.[a-z0-9]+)*"),
    ("a Google key", "AIza", _URL_SAFE + "{35}"),
    ("a Grafana token", "glsa_", _PLAIN + "{32}_[A-Fa-f0-9]{8}"),
    ("a Heroku key", "HRKU-", _URL_SAFE + "{60}"),
    ("a Hugging Face token", "hf_", "[A-Za-z]{34}"),
    ("a Linear key", "lin_api_", _PLAIN + "{40}"),
    ("a Notion token", "ntn_", rf"\d{{11}}{_PLAIN}{{35}}"),
    ("an npm token", "npm_", _PLAIN + "{36}"),
    ("a 1Password token", "ops_eyJ", "[A-Za-z0-9+/]{250,}"),
    ("an OpenAI key", "sk-", f"{_URL_SAFE}{{20,90}}T3BlbkFJ{_URL_SAFE}{{20,}}"),
    ("a Perplexity key", "pplx-", _PLAIN + "{48}"),
    ("a PlanetScale token", "pscale_", f"(?:tkn|oauth|pw)_{_URL_SAFE}{{32,}}"),
    ("a PyPI token", "pypi-AgEIcHlwaS5vcmc", _URL_SAFE + "{50,}"),
    ("a RubyGems key", "rubygems_", _HEX + "{48}"),
    ("a SendGrid key", "SG.", rf"{_URL_SAFE}{{22}}\.{_URL_SAFE}{{43}}"),
    ("a Shopify token", "shpat_ shpss_", "[A-Fa-f0-9]{32}"),
    ("a Slack token", "xox", rf"[bpe]-(?:\d{{8,14}}-){{1,3}}{_PLAIN}{{18,}}"),
    ("a Slack webhook", "hooks.slack.com/services/", rf"T[A-Z0-9]+/B[A-Z0-9]+/{_PLAIN}{{24}}"),
    ("a Stripe key", "sk_live_ rk_live_", _PLAIN + "{24,}"),
    ("a Vault token", "hvs.", _URL_SAFE + "{90,}"),
)
_STARTS = [(start, kind, rest) for kind, starts, rest in _SHAPES for start in starts.split()]
# A token may follow an escape, as in `\n` or `%20`, but it is never the end of a longer word.
_BORDER = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-F]{2})|(?<=[0-9]m)|(?=-))"
_SHORTEST, _TOO_LONG_TO_SPLIT = len("-----BEGIN"), 1 << 20

_MADE_UP = (
    *"example sample dummy fake placeholder redacted changeme your xxxxx 000000 123456 abcdef".split(),
    "16c7e42f292c6912e7710c838347ae178b4a",  # in GitHub's manual
)
_FEWEST_CHARACTERS = 8


class Secret:
    """Where one stands in a text. `value` is the same however the lines of a key are laid out."""

    def __init__(self, kind: str, start: int, end: int, value: str) -> None:
        self.kind, self.start, self.end, self.value = kind, start, end, value


def is_placeholder(value: str) -> bool:
    lower = value.lower()
    return any(word in lower for word in _MADE_UP)


def find(text: str) -> list[Secret]:
    """In the order of the text."""
    # A start is sought among the distinct words that are long enough, which are far less than the text.
    words = text
    if len(text) < _TOO_LONG_TO_SPLIT:
        words = " ".join(word for word in set(text.split()) if len(word) >= _SHORTEST)
    found = [
        secret
        for start, kind, rest in _STARTS
        if start in words
        for secret in _shaped(text, start, kind, rest)
    ]
    return sorted(found, key=lambda secret: secret.start)


def _shaped(text: str, start: str, kind: str, rest: str) -> Iterator[Secret]:
    border, ending = re.compile(_BORDER), "" if kind == PRIVATE_KEY else f"(?!{_PLAIN})"
    for match in re.finditer(f"{re.escape(start)}({rest}){ending}", text):
        if kind == PRIVATE_KEY:
            value = "".join(re.findall("[A-Za-z0-9+/=]{40,}", re.sub(r"\\[rn]", " ", match[1])))
            is_real = len(set(value)) >= 2 * _FEWEST_CHARACTERS
        else:
            value = match[0]
            is_real = len(set(match[1])) >= _FEWEST_CHARACTERS and not is_placeholder(value)
        if is_real and border.match(text, match.start()):
            yield Secret(kind, match.start(), match.end(), value)


def masked(text: str) -> str:
    """Each secret gives way to a word with its checksum, so that texts which differed still do."""
    parts, done = [], 0
    for secret in find(text):
        if secret.start >= done:
            checksum = zlib.crc32(secret.value.encode())
            parts += [text[done : secret.start], f"{MASK}{checksum:0{CHECKSUM_WIDTH}x}"]
        done = max(done, secret.end)
    return "".join([*parts, text[done:]]) if parts else text


def masked_bytes(data: bytes) -> bytes:
    """All other bytes stay as they are, whatever their encoding."""
    return masked(data.decode("latin-1")).encode("latin-1")
