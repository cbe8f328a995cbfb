"""The report as one HTML file that needs nothing else."""

from __future__ import annotations

import base64
import hashlib
import os
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from markupsafe import Markup

from harness import files
from harness.model.text import one_line, visible
from harness.report import chart, templating
from harness.report.content import MARKS, Group, ProgressReport
from harness.report.dependency_graph import Drawing, lay_out
from harness.suites.pictures import Picture

_HOUR = 3600
_LINE_KINDS = {"+": "added", "-": "removed", "@": "hunk", " ": "", "\\": "hunk", "…": "hunk"}


class _Asset(NamedTuple):
    text: Markup
    hash: str  # By it, the page's policy lets this text, and no other, take effect.


def _asset(name: str) -> _Asset:
    data = (files.read(os.path.join(templating.FOLDER, "html", name)) or b"").replace(b"\r\n", b"\n")
    return _Asset(Markup(data.decode()), f"sha256-{base64.b64encode(hashlib.sha256(data).digest()).decode()}")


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


def _charts(report: ProgressReport) -> dict[str, chart.Chart]:
    """The first is the one shown. Time says little about a history that took under an hour."""
    points = report.history.points
    if not any(point.total for point in points):
        return {}
    charts = [("time", chart.by_time(points)), ("commit", chart.by_commit(points))]
    return dict(charts if points[-1].seconds - points[0].seconds >= _HOUR else charts[::-1])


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


def render(report: ProgressReport) -> Iterator[str]:
    environment = templating.environment("html", visible)
    environment.globals.update(report=report, view=report.view, marks=MARKS)
    environment.filters.update(diff_lines=_diff_lines, data_url=_data_url)
    charts = _charts(report)
    return environment.get_template("report.html").generate(
        style=_asset("report.css"),
        script=_asset("report.js"),
        charts=charts,
        chart_data={
            "axes": {name: {"xs": drawn.xs, "top": drawn.top} for name, drawn in charts.items()},
            "points": [
                (point.time, point.passing, point.total, point.commit[:7], one_line(point.subject, 80))
                for point in report.history.points
            ],
        },
        phase_graph=_phase_graph(report),
        feature_graph=_feature_graph,
        kinds=sorted(Counter(entry.kind for entry in report.view.entries).items()),
    )
