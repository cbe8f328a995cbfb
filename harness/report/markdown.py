"""The report as hand-over documents: the overview, review, design, each phase, and the log."""

from __future__ import annotations

import re
from collections.abc import Iterable

from markupsafe import Markup

from harness.model.entries import Entry
from harness.model.text import one_line, visible
from harness.report import destination, templating
from harness.report.content import Group, ProgressReport, about
from harness.suites.pictures import Picture

# What means something to CommonMark or to GitHub's additions. An underscore inside a word does not.
_SPECIAL = re.compile(r"(?i)[\\`*\[\]<>&|~$#@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.|^[-+=]")
_LIST_NUMBER = re.compile(r"^(\d+)([.)])(?= |$)")
_BATCH = 50


def as_text(text: str) -> str:
    """One line that shows as it was written, wherever on a page it stands."""
    return _LIST_NUMBER.sub(r"\1\\\2", _SPECIAL.sub(r"\\\g<0>", one_line(text)))


def _fence(longest_backticks: int) -> Markup:
    return Markup("`" * max(3, longest_backticks + 1))


def _fenced(text: str, language: str = "text") -> Markup:
    """Text that keeps its lines, inside a fence that nothing in it can close."""
    fence = _fence(max(map(len, re.findall("`+", text)), default=0))
    return Markup(f"{fence}{language}\n{visible(text)}\n{fence}")


def _file_name(picture: Picture) -> str:
    return destination.picture_name(picture.data, picture.media_type)


def _page(group: Group) -> str:
    """The number keeps pages apart and in order. Of the id, only letters and digits get into the name."""
    if group.id is None:
        return "no-phase.md"
    words = "-".join(re.findall(r"[^\W_]+", group.id.lower()))[:40].rstrip("-")
    return f"phase-{group.number:02}{'-' if words else ''}{words}.md"


def _histories(report: ProgressReport) -> dict[int, list[Entry]]:
    """The entries of each group by its number, newest first. Those of no group are under 0."""
    histories: dict[int, list[Entry]] = {number: [] for number in range(len(report.groups) + 1)}
    for entry in reversed(report.view.entries):
        phases = {report.rows[id].phase for id in about(entry) if id in report.rows} | {*entry.names("phase")}
        for number in [report.group_of[id].number for id in phases if id in report.group_of] or [0]:
            histories[number].append(entry)
    return histories


def render(report: ProgressReport) -> dict[str, Iterable[str] | bytes]:
    """The text of each page in pieces, and the bytes of each picture, by file name."""
    environment = templating.environment("md", as_text)
    environment.globals.update(report=report, view=report.view)
    environment.filters.update(
        fenced=_fenced,
        fence=_fence,
        code=lambda text: Markup(f"`{one_line(text).replace('`', '')}`"),
        verbatim=lambda text: Markup(visible(text)),
        file_name=_file_name,
        page=_page,
        batches=lambda items: [items[at : at + _BATCH] for at in range(0, len(items) or 1, _BATCH)],
        paragraphs=lambda text: [part for part in re.split(r"\n\s*\n", text) if part.strip()],
    )
    histories = _histories(report)

    def page(template: str, **values: object) -> Iterable[str]:
        return environment.get_template(f"{template}.j2").generate(values)

    return {
        "overview.md": page("overview.md"),
        "review.md": page("review.md"),
        "design.md": page("design.md"),
        **{
            _page(group): page("phase.md", group=group, entries=histories[group.number])
            for group in report.groups
        },
        "log.md": page("log.md", entries=histories[0]),
        **{_file_name(picture): picture.data for row in report.worked for picture in row.pictures},
    }
