"""Why a feature is as it is: what the owner said of it, and what failed before."""

from __future__ import annotations

from harness.model.entries import ACCEPT, Entry
from harness.model.memory import Memory
from harness.model.text import one_line

MOST = 3
_LENGTH = 400


def remarks(memory: Memory, id: str) -> list[Entry]:
    """Newest first. A decision and the change that it brought about have one reason, which counts once."""
    found: dict[str, Entry] = {}
    for entry in reversed(memory.remarks.get(id, [])):
        if entry.kind == "review" or _reason(entry) not in found:
            found[_reason(entry)] = entry
    return list(found.values())


def failures(memory: Memory, id: str) -> list[Entry]:
    """Newest first, without those whose reasons a remark or the reviewer's verdict gives."""
    logged = memory.failures.get(id, [])
    told = {_reason(entry) for entry in [*remarks(memory, id), *(e for e in logged if e.kind == "verdict")]}
    return [entry for entry in reversed(logged) if entry.kind != "reopen" or _reason(entry) not in told]


def _reason(entry: Entry) -> str:
    return one_line(entry.body or entry.subject)


def decision(entry: Entry) -> str:
    """What a `review` entry decided, and why."""
    verb = "accepted" if entry.fields.get("decision") == ACCEPT else "rejected"
    matter = entry.fields.get("on") or " ".join(entry.names("calms"))
    about = entry.fields.get("about", "item") + f' "{one_line(matter, 80)}"' * bool(matter)
    return f"{verb} ({about}): {entry.body}"


def remark_lines(memory: Memory, id: str) -> list[str]:
    lines = []
    for entry in remarks(memory, id)[:MOST]:
        verb = "unblocked" if entry.kind == "unblock" else "edited"
        told = decision(entry) if entry.kind == "review" else f"{verb}: {_reason(entry)}"
        lines.append(f"  - {entry.time[:10]} {one_line(told, _LENGTH)}")
    return ["From the owner:", *lines] if lines else []


def failure_lines(memory: Memory, id: str) -> list[str]:
    lines = []
    for entry in failures(memory, id)[:MOST]:
        told, room = entry.text, _LENGTH
        if entry.kind == "verdict":
            told, room = (
                f"The reviewer sent it back: {'; '.join((entry.body or told).splitlines())}",
                2 * room,
            )
        saved = f" (work saved at {entry.fields['saved']})" if "saved" in entry.fields else ""
        lines.append(f"  - {entry.time[:10]} {one_line(told, room)}{saved}")
    return ["What failed before:", *lines] if lines else []
