"""The cached essence of a log remembers all that `review` and the briefing need."""

import random

import pytest

from harness.model import entries
from harness.model.memory import Memory, essence


def _random_log(rng):
    log = []
    for _ in range(rng.randint(1, 25)):
        id, about = rng.choice("AB"), rng.choice(["A", "B", None])
        earlier = [entry.id for entry in log[-3:]]
        kind, fields = rng.choice(
            [
                ("commit", {}),
                ("commit", {"passes": [id]}),
                ("squash", {"passes": [id]}),
                ("commit", {"reopens": [id]}),
                ("reopen", {"reopens": [id], "sent-back": "yes"}),
                ("commit", {"flaky": ["test"]}),
                ("plan", {"action": rng.choice(["add", "edit"]), "changes": [id], "by": "other"}),
                ("review", {"items": earlier, "concerns": [id], "calms": ["test"]}),
                ("verdict", {"verdict": rng.choice(["fail", "missing"])}),
                ("next", {"until": rng.choice([[], [id]])}),
                (rng.choice(["proposal", "question", "block", "unblock"]), {}),
            ]
        )
        log.append(entries.new(kind, about, "Subject\nReason", fields))
    return log


@pytest.mark.parametrize("seed", range(3))
def test_the_essence_remembers_the_same(seed):
    rng = random.Random(seed)
    for _ in range(300):
        log = _random_log(rng)
        cut = rng.randint(0, len(log))
        assert vars(Memory(essence(essence(log[:cut]) + log[cut:]))) == vars(Memory(log))


def test_a_feature_that_a_release_added_is_not_up_for_review():
    def added(**fields):
        return list(
            Memory([entries.new("plan", "A", "Add", {"action": "add", "changes": ["A"], **fields})]).added
        )

    assert (added(), added(by="owner"), added(by="other")) == ([], [], ["A"])
