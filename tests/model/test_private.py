"""What counts as a secret or as private, on plain data."""

import json
import string

import pytest

from harness.history import private_files
from harness.model import entries, tokens
from harness.model.text import one_line
from tests.made_up import KEY, TOKEN, key, noise, token

UPPER, HEX = string.ascii_uppercase + "234567", "0123456789abcdef"
SAMPLES = {
    "an age key": "AGE-SECRET-KEY-1" + noise(58, letters="QPZRY9X8GF2TVDW0S3JN54KHCE6MUA7L"),
    "an Anthropic key": f"sk-ant-api03-{noise(93)}AA",
    "an AWS key": "AKIA" + noise(16, letters=UPPER),
    "a DigitalOcean token": "dop_v1_" + noise(64, letters=HEX),
    "a Doppler token": "dp.pt." + noise(43),
    "a GitHub token": f"github_pat_{noise(22)}_{noise(59)}",
    "a GitLab token": "glpat-" + noise(20),
    "a Google key": "AIza" + noise(35),
    "a Grafana token": f"glsa_{noise(32)}_{noise(8, letters=HEX)}",
    "a Heroku key": "HRKU-AA" + noise(58),
    "a Hugging Face token": "hf_" + noise(34, letters=string.ascii_letters),
    "a Linear key": "lin_api_" + noise(40),
    "a Notion token": "ntn_" + noise(11, letters=string.digits) + noise(35),
    "an npm token": "npm_" + noise(36),
    "a 1Password token": "ops_eyJ" + noise(300),
    "an OpenAI key": f"sk-proj-{noise(74)}T3BlbkFJ{noise(74, 'b')}",
    "a Perplexity key": "pplx-" + noise(48),
    "a PlanetScale token": "pscale_pw_" + noise(43),
    "a PyPI token": "pypi-AgEIcHlwaS5vcmc" + noise(150),
    "a RubyGems key": "rubygems_" + noise(48, letters=HEX),
    "a SendGrid key": f"SG.{noise(22)}.{noise(43)}",
    "a Shopify token": "shpat_" + noise(32, letters=HEX),
    "a Slack token": "-".join(["xoxb", *(noise(n, letters=string.digits) for n in (12, 13)), noise(24)]),
    "a Slack webhook": f"hooks.slack.com/services/T{noise(9, letters=UPPER)}/B{noise(10, letters=UPPER)}/"
    + noise(24),
    "a Stripe key": "sk_live_" + noise(99),
    "a Vault token": "hvs." + noise(95),
    "a private key": KEY,
}


@pytest.mark.parametrize("kind", SAMPLES)
def test_each_shape_is_found_and_masked_whole(kind):
    text = f'before = "{SAMPLES[kind]}" # after'
    assert [secret.kind for secret in tokens.find(text)] == [kind]
    masked = tokens.masked(text)
    assert (masked[:17], masked[25:]) == ('before = "MASKED-', '" # after')
    assert tokens.masked(masked) == masked


@pytest.mark.parametrize("around", ["https://me:{}@host", "a\\n{}", "q=%20{}", "\x1b[31m{}\x1b[0m", "t[{}]"])
def test_a_token_is_found_among_other_signs(around):
    assert TOKEN not in tokens.masked(around.format(TOKEN))


@pytest.mark.parametrize(
    "text",
    [
        "AKIA" + "IOSFODNN7EXAMPLE",
        "ghp_" + "x" * 36,
        "ghp_" + "16C7e42F292c6912E7710c838347Ae178B4a",
        "ghp_" + string.ascii_lowercase + string.digits,
        "sk_test_" + noise(24),
        "npm_config_registry task-runner-with-a-rather-long-name",
        noise(30) + "AIza" + noise(35) + "/",
        'if line == "-----BEGIN RSA PRIVATE KEY-----":',
        f"-----BEGIN PRIVATE KEY-----\n{noise(64)}\n...\n-----END PRIVATE KEY-----",
        f"-----BEGIN PRIVATE KEY-----{noise(4000)}...",
        KEY.replace("RSA PRIVATE", "PUBLIC"),
    ],
    ids=lambda text: text[:12],
)
def test_examples_and_look_alikes_are_no_secrets(text):
    assert tokens.find(text) == []


@pytest.mark.parametrize(
    "laid_out",
    [
        json.dumps({"private_key": KEY + "\n"}),
        KEY.replace("\n", "\r\n"),
        KEY.replace("\n", "\n    "),
        '"' + KEY.replace("\n", '\\n" +\n  "') + '"',
        KEY.replace("-----\n", "-----\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,0F\n\n", 1),
    ],
)
def test_a_key_is_the_same_key_however_it_is_laid_out(laid_out):
    assert [secret.value for secret in tokens.find(laid_out)] == [tokens.find(KEY)[0].value]
    assert not any(line in tokens.masked(laid_out) for line in KEY.split("\n"))


@pytest.mark.parametrize("before", ["", key("another"), KEY[:200]])
def test_the_changed_part_of_a_long_text_has_the_whole_of_a_new_key(before):
    filler = "".join(f"line {number}\n" for number in range(10_000))
    for at in [*range(0, len(filler), 997), len(filler)]:
        old, new = (f"{filler[:at]}\n{one}\n{filler[at:]}" for one in (before, KEY))
        part = private_files.changed_part(old, new)
        assert KEY in part and len(part) < len(new) / 2


def test_texts_that_differ_in_a_secret_still_differ():
    assert len({tokens.masked(text) for text in (TOKEN, token("other"), KEY, key("other"))}) == 4


def test_a_token_is_masked_before_a_line_is_cut_and_in_every_part_of_an_entry():
    assert TOKEN[:12] not in one_line(f"see {TOKEN}", 30)
    entry = entries.new("fact", None, f"Use {TOKEN}\n\n{KEY}", {"why": TOKEN, "files": [f"a {TOKEN}"]})
    assert entry.render().count(b"MASKED-") == 4 and entries.parse(entry.render())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_token_is_found_in_each_encoding(encoding):
    text = private_files.text_of(f"café\r\n{TOKEN}\r\n".encode(encoding))
    assert [secret.value for secret in private_files.secrets_in("a.txt", text)] == [TOKEN]


@pytest.mark.parametrize(
    ("path", "data", "expected"),
    [
        ("web/.env", b"A=1", True),
        (".env.production.local", b"A=1", True),
        ("config/master.key", b"0f" * 16, True),
        ("release.jks", b"\xfe\xed", True),
        (".env", b"\n", False),
        (".env", b"\0GITCRYPT\0abc", False),
        (".env.example", b"A=1", False),
        (".env.production", b"A=1", False),
        ("id_rsa.pub", b"ssh-rsa", False),
        ("android/debug.keystore", b"\xfe\xed", False),
        ("tests/fixtures/.env", b"A=1", False),
        ("talk.key", b"PK" * 5000, False),
    ],
)
def test_files_for_secrets(path, data, expected):
    assert private_files.is_secret_file(path, lambda: data) == expected


@pytest.mark.parametrize(
    ("path", "line", "expected"),
    [
        (".env.production", "DB_PASSWORD=k8fj2Lq0z", True),
        ("prod.env", "URL=postgres://app:k8fj2Lq0z@db/app", True),
        (".npmrc", "//host/:_authToken=0b1f-77aa-41c9", True),
        ("credentials.json", '{"client_secret": "k8fj2Lq0z"}', True),
        (".aws/credentials", "aws_secret_access_key = k8fj/2Lq0z", True),
        (".npmrc", "//host/:_authToken=${NPM_TOKEN}", False),
        (".env.test", "DB_PASSWORD=postgres", False),
        (".env.production", "NEXT_PUBLIC_MAP_KEY=k8fj2Lq0z", False),
        (".env.production", "TLS_KEY=/etc/tls/2024.key", False),
        ("settings.py", "password = 'k8fj2Lq0z'", False),
    ],
)
def test_a_file_of_settings_is_private_only_where_it_sets_a_secret(path, line, expected):
    assert bool(private_files.secrets_in(path, f"# settings\r\n{line}\r\n")) == expected


def test_generated_files_are_named_by_their_outermost_folder():
    expected = {
        "web/node_modules/a/node_modules/b/i.js": "web/node_modules/",
        "target/debug/app": "target/debug/",
        "src/main.o": "src/main.o",
        "tests/fixtures/__pycache__/a.pyc": "tests/fixtures/__pycache__/",
        "tests/fixtures/node_modules/a/i.js": None,
        "docs/node_modules.md": None,
        "dist/index.js": None,
    }
    assert {path: private_files.generated(path) for path in expected} == expected


def test_an_edited_entry_keeps_its_id_and_counts_again():
    made = [entries.new("block", "F001", f"Code {number} is swordfish\n\nMore") for number in range(50)]
    log, ids = b"free text\n" + b"".join(entry.render() for entry in made), [entry.id for entry in made]
    for old, new in ((b"swordfish", b"gone"), (b"More", b"Less")):
        log = entries.mended(log.replace(old, new), set(ids))
        assert [entry.id for entry in entries.parse(log)] == ids
    assert entries.parse(log)[7].text == "Code 7 is gone\nLess" and log.count(b"edited: ") == 50
    assert entries.parse(entries.mended(made[0].render().replace(b"More", b"Less"), {"another"})) == []
