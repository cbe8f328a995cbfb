"""The list and the goals that `init` starts from."""

from __future__ import annotations

import itertools
import os
import shlex

from harness import files, resources
from harness.errors import USAGE, HarnessError, usage_error
from harness.importers import adopt_list, plan_files, read_plan
from harness.model import paths, plan, plan_text
from harness.model.plan import Data, Plan
from harness.model.text import count
from harness.store import validation
from harness.store.yaml_text import dump_yaml


class FirstPlan:
    """Reads and checks, and writes nothing. `replaced` has the bytes of a list that must change."""

    def __init__(self, root: str, source: str | None, descriptions: list[str], keep_status: bool) -> None:
        self.remarks: list[str] = []
        self.replaced: bytes | None = None
        self._goals: Data = {"version": 1, "why": "", "what": "", "success": [], "phases": []}
        path = os.path.join(root, paths.LIST)
        existing = files.read(path)
        in_place = source is not None and os.path.realpath(source) == os.path.realpath(path)
        given = self._given(None if in_place and existing is not None else source, descriptions, keep_status)
        if existing is None:
            self.list = plan_text.fresh(given) if given.items else resources.template("starter.json").encode()
            if source is None:
                self._point_to_plans(root, is_starter=not given.items)
        else:
            self.list = self._adopt(existing, given, reset=in_place and not keep_status)
        self.goals = resources.template("goals.yaml", goals=dump_yaml(self._goals).rstrip("\n")).encode()
        self.plan = plan.parse(self.list)

    def _point_to_plans(self, root: str, is_starter: bool) -> None:
        if is_starter:
            self.remarks.append(
                'The plan has one starter feature. Add yours with `harness plan add "TEXT"` or `harness'
                " plan import FILE`."
            )
        # The command is to be typed where `init` was, which may be a subfolder.
        for path in (os.path.relpath(os.path.join(root, name)) for name in plan_files(root)[:3]):
            self.remarks.append(
                f"{path} looks like a plan: `harness plan import {shlex.quote(path)}` adds it."
            )

    def _given(self, source: str | None, descriptions: list[str], keep_status: bool) -> Plan:
        features: list[Data] = []
        if source is not None:
            imported = read_plan(source)
            features = [{**data, "passes": data["passes"] and keep_status} for data in imported.features]
            self._goals |= {**imported.goals, "phases": imported.phases}
            self.remarks += imported.remarks
            done = sum(data["passes"] for data in imported.features)
            if done and not keep_status:
                self.remarks.append(
                    f"{source} marks {count(done, 'feature')} done. All start failing; `--keep-status` would"
                    " keep them."
                )
        items = {str(data["id"]): data for data in features}
        ids = (id for number in itertools.count(len(items) + 1) if (id := f"F{number:03}") not in items)
        for description, id in zip(descriptions, ids, strict=False):
            if not description.strip():
                raise usage_error("`--feature` is empty", "describe the feature in a few words")
            items[id] = {"id": id, "description": description.strip(), "steps": [], "passes": False}
        validation.validate_features(list(items.values()), paths.LIST)
        return Plan(items)

    def _adopt(self, existing: bytes, given: Plan, reset: bool) -> bytes:
        raw, remarks = adopt_list(existing, paths.LIST)
        adopted = plan.parse(raw)
        # The same features are what an `init` that was cut short has left.
        if given.items and given.items != adopted.items:
            raise HarnessError(
                "list-exists",
                f"{paths.LIST} exists, and `init` never overwrites it",
                "run `harness init` alone to adopt it, then add to it with `harness plan add` or `harness"
                " plan import`",
                USAGE,
            )
        if reset:
            raw = plan_text.rewrite(raw, adopted.with_passes(adopted.passing(), False))
        self.remarks += remarks
        self.replaced = existing if raw != existing else None
        return raw
