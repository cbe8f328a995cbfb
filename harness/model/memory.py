"""What the log adds up to: blocks, approvals, open questions and the facts that still stand."""

from __future__ import annotations

from harness.model.entries import JUDGED, Entry


class Memory:
    """Order in the log, not the clock, says what came later: a merge keeps causes before effects."""

    def __init__(self, entries: list[Entry]) -> None:
        self.blocks: dict[str, Entry] = {}
        self.approved: set[str] = set()
        self.worked_on: set[str] = set()
        self.failures: dict[str, list[Entry]] = {}
        self.attempts: dict[str, int] = {}  # failed sessions since the last `unblock`
        self.questions: dict[str, Entry] = {}
        self.facts: dict[str, Entry] = {}  # facts, decisions and answers
        self.deviations: list[Entry] = []
        self.test_changes: list[Entry] = []
        self.flaky: dict[str, Entry] = {}  # by test, with the last entry that says so
        self.hand_over: Entry | None = None
        void = {id for entry in entries if "voids" in entry.fields for id in entry.names("voids")}
        for entry in entries:
            if entry.id not in void:
                self._take(entry)

    def _take(self, entry: Entry) -> None:
        kind, feature = entry.kind, entry.feature
        if "flaky" in entry.fields:
            self.flaky.update(dict.fromkeys(entry.names("flaky"), entry))
        if kind in JUDGED:
            self._take_commit(entry)
        elif kind in ("fact", "decision", "answer"):
            self.facts[entry.id] = entry
            for id in entry.names("supersedes"):
                self.facts.pop(id, None)
            for id in entry.names("closes"):
                self.questions.pop(id, None)
        elif kind == "question":
            self.questions[entry.id] = entry
        elif kind == "deviation":
            self.deviations.append(entry)
        elif kind == "next":
            self.hand_over = entry
        elif kind == "approve":
            self.approved.update(entry.names("phase"))
        elif feature is None:
            return
        elif kind == "block":
            self.blocks[feature] = entry
        elif kind == "unblock":
            self.blocks.pop(feature, None)
            self.attempts.pop(feature, None)
        elif kind in ("attempt", "revert", "rescue", "reopen"):
            # A failed attempt tells again of the revert that saved its work.
            saved = entry.fields.get("saved", entry.id)
            earlier = [one for one in self.failures.get(feature, []) if one.fields.get("saved") != saved]
            self.failures[feature] = [*earlier[-9:], entry]
            self.attempts[feature] = self.attempts.get(feature, 0) + (kind == "attempt")

    def _take_commit(self, entry: Entry) -> None:
        if entry.feature is not None:
            self.worked_on.add(entry.feature)
        if "test-change" in entry.fields:
            self.test_changes.append(entry)
        for id in entry.names("passes"):
            self.worked_on.discard(id)
            self.blocks.pop(id, None)
            self.failures.pop(id, None)
            self.attempts.pop(id, None)
            if self.hand_over and self.hand_over.feature == id:
                self.hand_over = None


def essence(entries: list[Entry]) -> list[Entry]:
    """Fewer entries that add up to the same memory. Most commits leave nothing to remember."""
    noted: set[str | None] = set()
    last_work: dict[str | None, str] = {}
    kept: dict[str, Entry] = {}
    for entry in entries:
        if entry.kind not in JUDGED:
            noted.add(entry.feature)
            kept[entry.id] = entry
            continue
        passes = entry.names("passes")
        for feature in (entry.feature, *passes):
            kept.pop(last_work.pop(feature, ""), None)
        if "test-change" in entry.fields or "flaky" in entry.fields or noted.intersection(passes):
            noted.add(entry.feature)
            kept[entry.id] = entry
        elif entry.feature not in passes:
            last_work[entry.feature] = entry.id
            kept[entry.id] = entry
    return list(kept.values())
