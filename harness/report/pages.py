"""The report as one HTML page, or as Markdown pages: the overview, review, design, each phase and the log."""

from __future__ import annotations

import base64
import hashlib
import os
import re
from collections import Counter
from collections.abc import Callable, Iterator

import jinja2
from markupsafe import Markup

from harness import files
from harness.model import entries, text
from harness.model.entries import Entry
from harness.model.text import one_line, visible
from harness.report import drawings
from harness.report.content import MARKS, Group, ProgressReport
from harness.report.drawings import Drawing, lay_out
from harness.suites.pictures import Picture

_FOLDER = os.path.join(os.path.dirname(__file__), "templates")
_BOOKKEEPING = ("result", "evidence", "settles", "voids", "closes", "supersedes", "action")
_LISTS = ("passes", "reopens", "changes", "files", "altered", "phase")
_VERDICTS = {entries.PASS: "review passed", entries.FAIL: "review failed"}

_LINE_KINDS = {"+": "added", "-": "removed", "@": "hunk", " ": "", "\\": "hunk", "…": "hunk"}

# What means something to CommonMark or to GitHub's additions. An underscore inside a word does not.
_SPECIAL = re.compile(r"(?i)[\\`*\[\]<>&|~$#@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.|^[-+=]")
_LIST_NUMBER = re.compile(r"^(\d+)([.)])(?= |$)")


def _particulars(entry: Entry) -> list[tuple[str, str]]:
    """The fields of an entry that tell a person something."""
    return [
        (key, text.some(entry.names(key), 12) if key in _LISTS else value)
        for key, value in entry.fields.items()
        if key not in _BOOKKEEPING or (key == "result" and "(" in value)
    ]


def _count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def _environment(report: ProgressReport, form: str, as_text: Callable[[str], str]) -> jinja2.Environment:
    """Every plain string that a template prints goes through `as_text`, so none can forget to escape."""

    def finalize(value: object) -> object:
        return value if hasattr(value, "__html__") else as_text(str(value).replace("\r\n", "\n"))

    found = jinja2.Environment(
        loader=jinja2.FileSystemLoader(os.path.join(_FOLDER, form)),
        autoescape=form == "html",
        finalize=finalize,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    found.globals.update(report=report, view=report.view, marks=MARKS)
    found.filters.update(
        count=_count,
        line=text.one_line,
        some=text.some,
        word=text.shell_word,
        particulars=_particulars,
        verdict=lambda entry: _VERDICTS.get(entry.fields.get("verdict"), "no verdict"),
        reasons=lambda entry: [line for line in entry.body.split("\n") if line.strip()],
        number=lambda number: f"{number:,}",
        when=lambda time: time[:16].replace("T", " "),
        label=lambda name: name.replace("-", " "),
    )
    return found


def _asset(name: str) -> tuple[Markup, str]:
    """Its text, and the hash by which the page's policy lets that text, and no other, take effect."""
    data = (files.read(os.path.join(_FOLDER, "html", name)) or b"").replace(b"\r\n", b"\n")
    return Markup(data.decode()), f"sha256-{base64.b64encode(hashlib.sha256(data).digest()).decode()}"


def _phase_graph(report: ProgressReport) -> Drawing:
    """Groups go by their numbers here, as one of them has no id."""
    needs = {
        str(group.number): [
            str(report.group_of[id].number) for id in group.phase.depends_on if id in report.group_of
        ]
        for group in report.groups
    }
    return lay_out(needs, keep_order=True)


def _feature_graph(group: Group) -> Drawing:
    needed = {id for row in group.rows for id in row.needs}
    return lay_out({row.id: row.needs for row in group.rows if row.needs or row.id in needed})


def _charts(report: ProgressReport) -> dict[str, drawings.Chart]:
    """The first is the one shown. Time says little about a history that took under an hour."""
    points = report.points
    if not any(point.total for point in points):
        return {}
    charts = [("time", drawings.by_time(points)), ("commit", drawings.by_commit(points))]
    return dict(charts if points[-1].seconds - points[0].seconds >= drawings.HOUR else charts[::-1])


def _diff_lines(diff: str) -> Iterator[tuple[str, str]]:
    """Each line with its kind. Of a file's header, only the lines that tell a reader something are kept."""
    in_header = False
    for line in diff.split("\n"):
        if line.startswith("diff --git "):
            old, _, new = line.removeprefix("diff --git a/").partition(" b/")
            yield "file", new if old == new else line
            in_header = True
        elif in_header and line.startswith(("index ", "--- ", "+++ ")):
            continue
        else:
            in_header &= not line.startswith("@@")
            yield _LINE_KINDS.get(line[:1], "hunk"), line


def _data_url(picture: Picture) -> Markup:
    return Markup(f"data:{picture.media_type};base64,{base64.b64encode(picture.data).decode()}")


def render_html(report: ProgressReport) -> str:
    """One file that needs nothing else."""
    environment = _environment(report, "html", visible)
    environment.filters.update(diff_lines=_diff_lines, data_url=_data_url)
    charts = _charts(report)
    return environment.get_template("report.html").render(
        asset=_asset,
        charts=charts,
        chart_data={
            "axes": {name: {"xs": drawn.xs, "top": drawn.top} for name, drawn in charts.items()},
            "points": [
                (point.time, point.passing, point.total, point.commit[:7], one_line(point.subject, 80))
                for point in report.points
            ],
        },
        phase_graph=_phase_graph(report),
        feature_graph=_feature_graph,
        kinds=sorted(Counter(entry.kind for entry in report.view.entries).items()),
    )


def as_markdown_text(text: str) -> str:
    """One line that shows as it was written, wherever on a page it stands."""
    return _LIST_NUMBER.sub(r"\1\\\2", _SPECIAL.sub(r"\\\g<0>", one_line(text)))


def _fenced(text: str, language: str = "text") -> Markup:
    """Text that keeps its lines, inside a fence that nothing in it can close."""
    longest = max(map(len, re.findall("`+", text)), default=0)
    fence = "`" * max(3, longest + 1)
    return Markup(f"{fence}{language}\n{visible(text)}\n{fence}")


def _file_name(picture: Picture) -> str:
    return f"picture-{hashlib.sha256(picture.data).hexdigest()[:16]}.{picture.media_type.partition('/')[2]}"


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
        phases = {report.rows[id].phase for id in entry.features() if id in report.rows}
        phases.update(entry.names("phase"))
        for number in [report.group_of[id].number for id in phases if id in report.group_of] or [0]:
            histories[number].append(entry)
    return histories


def render_markdown(report: ProgressReport) -> dict[str, str | bytes]:
    """The text of each page, and the bytes of each picture, by file name."""
    environment = _environment(report, "md", as_markdown_text)
    environment.filters.update(
        fenced=_fenced,
        code=lambda text: Markup(f"`{one_line(text).replace('`', '')}`"),
        file_name=_file_name,
        page=_page,
        paragraphs=lambda text: [part for part in re.split(r"\n\s*\n", text) if part.strip()],
    )
    histories = _histories(report)

    def page(template: str, **values: object) -> str:
        return environment.get_template(f"{template}.j2").render(values)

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
