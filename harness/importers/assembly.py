"""A source's tasks to a checked plan: ids, dependencies, phases and what the user should be told."""

from __future__ import annotations

import re
from typing import Any

from harness.importers.dependencies import Citations
from harness.importers.features import ORDER, UNFINISHED, to_feature
from harness.importers.phases import check_order, settle_phases
from harness.importers.plan import ImportedPlan, Source, quote, some
from harness.importers.sampling import too_many
from harness.importers.vocabulary import state_of
from harness.model.limits import MAX_FEATURES
from harness.store.validation import validate_features, validate_goals


def assemble(source: Source, name: str, id_format: str = "F{:03}") -> ImportedPlan:
    tasks = source.tasks
    if len(tasks) > MAX_FEATURES:
        raise too_many(name, len(tasks))
    features = [to_feature(task, name) for task in tasks]
    remarks = list(source.remarks)
    generated = _give_ids(features, id_format)
    if 0 < len(generated) < len(features):
        remarks.append(f"tasks without an id were given one: {some(generated)}")
    phases = settle_phases(source.phases, features)
    citations = Citations(tasks, features, name)
    unmatched = []
    for at, feature in enumerate(features):
        ids, prose = citations.resolve(at)
        if ids or "depends_on" in feature:
            feature["depends_on"] = ids
        unmatched += [f"{quote(piece)} ({tasks[at].place})" for piece in prose]
    if unmatched:
        remarks.append(f"these dependencies name no task and were kept as text only: {some(unmatched)}")
    features = [{key: feature[key] for key in ORDER if key in feature} | feature for feature in features]
    places = [task.place for task in tasks]
    validate_goals({**source.goals, "phases": phases}, name, places=source.phase_places)
    validate_features(features, name, [phase["id"] for phase in phases], places=places)
    check_order(features, phases, places, name)
    remarks += _remarks(features)
    return ImportedPlan(
        features, phases, source.goals, remarks, len(generated) == len(features), source.from_tracker
    )


def _give_ids(features: list[dict[str, Any]], id_format: str) -> list[str]:
    taken = {feature["id"] for feature in features if "id" in feature}
    generated = []
    spare = len(features)
    for position, feature in enumerate(features, 1):
        if "id" not in feature:
            new = id_format.format(position)
            while new in taken:
                spare += 1
                new = id_format.format(spare)
            feature["id"] = new
            generated.append(new)
    return generated


def _remarks(features: list[dict[str, Any]]) -> list[str]:
    def having(key: str, value: object = None) -> list[str]:
        found = (item for item in features if item.get(key) and value in (None, item[key]))
        return [re.sub(r"[^\w.#-]", "?", item["id"][:40]) for item in found]

    statuses = [item["source_status"] for item in features if "source_status" in item]
    lists = {
        "these statuses are not known and count as not done": [
            quote(status) for status in statuses if state_of(status) is None and status != UNFINISHED
        ],
        "these tasks are marked done, but have an open subtask, so they count as not done": having(
            "source_status", UNFINISHED
        ),
        "these tasks are optional, but stay in the plan until the owner drops them": having("optional", True),
        "cancelled or dropped tasks stay in the list as dropped": having("dropped"),
        "the gate will run the verify commands of these features, so read them first": having("verify"),
        "values that do not fit a feature's key were kept under another": [
            f"source_{key}" for key in ORDER if key != "steps" and having(f"source_{key}")
        ],
    }
    return [f"{text}: {some(names)}" for text, names in lists.items() if names]
