"""Write a plan back over its old text, so that only what changed has other bytes."""

from __future__ import annotations

import json

from harness.model import json_text
from harness.model.plan import CONTAINERS, Plan, parse, same_definition


def fresh(plan: Plan) -> bytes:
    features = list(plan.items.values())
    top: object = features
    if plan.wrapper is not None:
        top = {**plan.wrapper, next(key for key in CONTAINERS if key in plan.wrapper): features}
    return _encode(json.dumps(top, indent=2, ensure_ascii=False) + "\n")


def rewrite(raw: bytes, new: Plan) -> bytes:
    old = parse(raw)
    if old.wrapper != new.wrapper or not old.items or not new.items:
        return raw if (old.items, old.wrapper) == (new.items, new.wrapper) else fresh(new)
    text = raw.decode()
    place = () if old.wrapper is None else (next(key for key in CONTAINERS if key in old.wrapper),)
    array = json_text.find(text, place)
    sources, gaps, end = {}, [], array.value + 1
    for id, item in zip(old.items, json_text.items_in(text, array), strict=True):
        gaps.append(text[end : item.start])
        sources[id], end = text[item.start : item.end], item.end
    usual_gap = gaps[-1] if len(gaps) > 1 else "," + gaps[0]
    sample = next(reversed(sources.values()))
    parts = [text[: array.value + 1]]
    gaps += [usual_gap] * (len(new.items) - len(gaps))
    for gap, (id, data) in zip(gaps, new.items.items(), strict=False):
        parts.append(gap)
        if data == old.items.get(id):
            parts.append(sources[id])
        elif same_definition(data, old.items.get(id)):
            flag = json_text.find(sources[id], ("passes",))
            parts.append(json_text.replaced(sources[id], flag, data["passes"]))
        else:
            parts.append(_like(sample, data))
    return _encode("".join([*parts, text[end:]]))


def _encode(text: str) -> bytes:
    # A lone surrogate can only stand in a JSON string, where this spelling is its escape.
    return text.encode(errors="backslashreplace")


def _like(sample: str, data: object) -> str:
    """`data` as JSON, laid out as `sample` is."""
    lines = sample.split("\n")
    if len(lines) == 1:
        return json.dumps(data, ensure_ascii=False)
    outer, inner = (json_text.indent_at(line, len(line)) for line in (lines[-1], lines[1]))
    newline = "\r\n" if lines[0].endswith("\r") else "\n"
    dumped = json.dumps(data, indent=inner.removeprefix(outer), ensure_ascii=False)
    return dumped.replace("\n", newline + outer)
