"""Read the config and the goals. YAML and jsonschema load only for a version not seen before."""

from __future__ import annotations

from harness.errors import HarnessError
from harness.git.repo import Repo
from harness.model import paths
from harness.store import cache

TYPE_CHECKING = False
if TYPE_CHECKING:
    from harness.model.plan import Data


def parse(path: str, raw: bytes) -> Data:
    from harness.store import validation
    from harness.store.yaml_text import load_yaml

    code = "config-invalid" if path == paths.CONFIG else "goals-invalid"
    try:
        data = load_yaml(raw.decode("utf-8-sig"), path) or {}
    except UnicodeDecodeError:
        raise HarnessError(code, f"{path} is not UTF-8", "save it as UTF-8") from None
    (validation.validate_config if path == paths.CONFIG else validation.validate_goals)(data, path)
    assert isinstance(data, dict)
    return data


def load(repo: Repo, path: str, oid: str | None) -> Data:
    if oid is None:
        return {}
    shelf = path.rpartition("/")[2]
    data: Data | None = cache.load(repo, shelf, oid)
    if data is None:
        data = parse(path, repo.objects.blob(oid))
        cache.save(repo, shelf, oid, data)
    return data


def with_tests(raw: bytes, found: Data) -> bytes:
    """The config with `test` or `suites` set as `found` has it, and every other setting as it was."""
    return with_keys(raw, {"test": None, "suites": None, **found})


def with_keys(raw: bytes, changes: Data) -> bytes:
    """The config with these keys set, or removed where the value is None. Its comments stay if they can."""
    import re

    from harness.store.yaml_text import dump_yaml

    wanted = {key: value for key, value in (parse(paths.CONFIG, raw) | changes).items() if value is not None}
    text = raw.decode("utf-8-sig").replace("\r\n", "\n").rstrip("\n") + "\n"
    # The new keys stand together, in the place of the first old one.
    block = "".join(_spelled(key, value) for key, value in changes.items() if value is not None)
    entry = rf"(?m)^[\"']?(?:{'|'.join(changes)})[\"']? *:.*\n(?:(?:#.*\n|\n)*[ \t-].*\n)*"
    first, *rest = re.split(entry, text)
    edited = (first + block + "".join(rest)).replace("\n", "\r\n" if b"\r\n" in raw else "\n").encode()
    try:
        if {key: value for key, value in parse(paths.CONFIG, edited).items() if value is not None} == wanted:
            return edited
    except HarnessError:
        pass
    # The file is in a style that has no line for each key, such as `{test: "", timeout: 60}`.
    return dump_yaml(wanted).encode()


def _spelled(key: str, value: object) -> str:
    import json

    def plain(one: object) -> str:
        return json.dumps(one, ensure_ascii=False)

    def item(one: object) -> str:
        pairs = one.items() if isinstance(one, dict) else ()
        return "\n    ".join(f"{name}: {plain(inner)}" for name, inner in pairs) or plain(one)

    if isinstance(value, list) and value:
        return f"{key}:\n" + "".join(f"  - {item(one)}\n" for one in value)
    return f"{key}: {plain(value)}\n"
