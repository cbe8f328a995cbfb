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
    """The config with its empty `test` filled in, and every other line as it was."""
    import json
    import re

    line = b"test: " + json.dumps(found["test"], ensure_ascii=False).encode()
    filled, replaced = re.subn(rb"(?m)^test *:[^\r\n]*", lambda _: line, raw, count=1)
    return filled if replaced else raw.rstrip(b"\n") + b"\n" + line + b"\n"
