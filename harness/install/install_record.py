"""What `install` did that the hook files cannot tell `uninstall`. It is written before the deed."""

from __future__ import annotations

import json

from harness import files
from harness.git.repo import Repo
from harness.install import layout, slots
from harness.install.installation import MODES


class InstallRecord:
    """Folders in the repository are kept relative to its root, so that it can be moved."""

    def __init__(self, repo: Repo) -> None:
        self._path = layout.home(repo, "ledger.json")
        try:
            data = json.loads(files.read(self._path) or b"{}")
        except ValueError:
            data = {}
        data = data if isinstance(data, dict) else {}
        self.mode: str | None = data.get("mode") if data.get("mode") in MODES else None
        self.folders = _texts(data.get("folders"))
        self.made_folders = _texts(data.get("made_folders"))
        self.framework_hooks = _texts(data.get("framework_hooks"))

    def save(self) -> None:
        lists = {name: sorted(getattr(self, name)) for name in ("folders", "made_folders", "framework_hooks")}
        slots.update(self._path, json.dumps({"mode": self.mode, **lists}, indent=2).encode() + b"\n")

    def remove(self) -> None:
        files.remove(self._path)


def _texts(value: object) -> set[str]:
    return {item for item in value if isinstance(item, str)} if isinstance(value, list) else set()
