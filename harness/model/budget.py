"""Fit sections of text into a number of bytes, cutting the least important first."""

from __future__ import annotations

_SHORTEST_STUB = 40


def size(lines: list[str]) -> int:
    return sum(len(line.encode()) + 1 for line in lines)


def clip(text: str, budget: int) -> str:
    raw = text.encode()
    return text if len(raw) <= budget else raw[: max(0, budget - 3)].decode(errors="ignore") + "…"


class Section:
    """`more` is the command that shows the rest. A lower `rank` is cut later."""

    def __init__(self, rank: int, lines: list[str], more: str, partial: bool = False) -> None:
        self.rank = rank
        self.lines = lines
        self.notice = f"  … more: `{more}`"
        self.partial = partial

    def whole(self) -> list[str]:
        return [*self.lines, self.notice] if self.partial else self.lines

    def within(self, budget: int) -> list[str]:
        if size(self.whole()) <= budget:
            return self.whole()
        left = budget - size([self.notice])
        if left < 0:
            return []
        kept = []
        for line in self.lines:
            if size([line]) > left:
                kept += [clip(line, left - 1)] if left > _SHORTEST_STUB else []
                break
            kept.append(line)
            left -= size([line])
        return [*kept, self.notice]

    def capped(self, budget: int) -> Section:
        if size(self.whole()) > budget:
            self.lines, self.partial = self.within(budget)[:-1], True
        return self


def lines_within(sections: list[Section], budget: int) -> list[str]:
    """The sections in their order. Each that is cut says where the rest is, while there is room to."""
    sections = [section for section in sections if section.whole()]
    shown: dict[Section, list[str]] = {}
    ranked = sorted(sections, key=lambda section: section.rank)
    for position, section in enumerate(ranked):
        notices = sum(min(size(later.whole()), size([later.notice])) for later in ranked[position + 1 :])
        # The first ranks come before the notices of the others.
        shown[section] = section.within(budget - (notices if section.rank > 1 else 0))
        budget -= size(shown[section])
    return [line for section in sections for line in shown[section]]
