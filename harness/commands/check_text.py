"""The result of `harness check` in words: for a terminal, a pull request's comment, or a workflow's log."""

from __future__ import annotations

import re

from harness.model.record import FAILS_WITHOUT, PASSES_EMPTIED, PASSES_WITHOUT
from harness.model.suite_run import file_of
from harness.model.tests import without_row
from harness.model.text import BAD, DOUBTFUL, GOOD, Toned, count, one_line, some
from harness.results import Checked, TestFinding
from harness.values import Value

_MOST, _MOST_FAINT = 7, 2
_CHALLENGES = {
    FAILS_WITHOUT: "The new and changed tests fail without the change.",
    PASSES_WITHOUT: "The new and changed tests pass without the change too.",
}
_CALL_IT = "Write a test that calls the real code, not a stub or a mock, and asserts what it does."


class _Row(Value):
    """One fact. A row about a test has its file, and no line."""

    about: str
    detail: str
    advice: str = ""
    file: str = ""
    line: int = 0


class _Section(Value):
    title: str
    rows: list[_Row]
    is_fault: bool = False
    most: int = _MOST

    @property
    def shown(self) -> list[_Row]:
        return self.rows[: self.most]

    @property
    def rest(self) -> list[str]:
        more = len(self.rows) - self.most
        return [f"… {more} more, which `--json` has"] if more > 0 else []


def _of_tests(findings: list[TestFinding]) -> list[_Row]:
    """The rows of one table of cases are one test to a reader."""
    tables: dict[str, list[TestFinding]] = {}
    for finding in findings:
        tables.setdefault(without_row(finding.test), []).append(finding)
    return [
        _Row(
            first.test + f" and {count(len(more), 'other case')}" * bool(more),
            first.detail,
            "",
            file_of(name),
        )
        for name, (first, *more) in tables.items()
    ]


def _unnoticed(result: Checked) -> list[_Row]:
    if result.challenge == PASSES_EMPTIED:
        detail = "they still pass with its functions emptied, or its values changed"
    elif result.unnoticed:
        detail = f"they notice none of the functions that it adds: {some(result.unnoticed)}"
    else:
        return []
    return [_Row("the new and changed tests", detail, _CALL_IT)]


def _sections(result: Checked) -> list[_Section]:
    gaps = [_Row(f"{gap.file}:{gap.line}", gap.detail, gap.advice, gap.file, gap.line) for gap in result.gaps]
    most = min(_MOST, sum(not gap.is_faint for gap in result.gaps)) or _MOST_FAINT
    sections = [
        _Section("Tests that fail with the change", _of_tests(result.tests.failed), is_fault=True),
        _Section("Weakened tests", _of_tests(result.weakened), is_fault=True),
        _Section("Tests that do not notice the change", _unnoticed(result), is_fault=True),
        _Section("Changed behaviour: the old version of these tests fails", _of_tests(result.changed)),
        _Section("Gaps: changed lines that the tests do not hold", gaps, most=most),
    ]
    return [section for section in sections if section.rows]


def _remarks(result: Checked) -> list[str]:
    remarks = [_CHALLENGES[result.challenge]] if result.challenge in _CHALLENGES else []
    if result.challenge is None:
        remarks.append("No passing test is new or changed.")
    if before := result.tests.failed_at_base:
        remarks.append(f"Failing before the change too: {some(before)}.")
    if result.weakened:
        remarks.append("If a test had to change, say why in a commit's trailer `Test-Change: REASON`.")
    return [one_line(remark, 400) for remark in [*remarks, *result.left_out]]


def _verdict(result: Checked) -> str:
    tests = result.tests
    counts = {
        "passed": tests.passed,
        "failed": len(tests.failed) + len(tests.failed_at_base),
        "skipped": tests.skipped,
    }
    told = ", ".join(f"{number} {word}" for word, number in counts.items() if number) or "none ran"
    since = f" since {result.base[:7]}" if result.base else ""
    gaps = f"; {count(len(result.gaps), 'gap')}" if result.gaps else ""
    return f"the change{since} is {'ok' if result.ok else 'not ok'}; tests: {told}{gaps}"


def text(result: Checked) -> list[str]:
    lines: list[str] = []
    for section in _sections(result):
        lines.append(Toned(f"{section.title}:", BAD if section.is_fault else DOUBTFUL))
        for row in section.shown:
            lines.append(f"  {one_line(row.about, 200)}: {one_line(row.detail, 300)}")
            lines += [f"    {one_line(row.advice, 300)}"] if row.advice else []
        lines += [f"  {line}" for line in section.rest]
    return [*lines, *_remarks(result), Toned(f"harness: {_verdict(result)}", GOOD if result.ok else BAD)]


def _code(words: str) -> str:
    """In a code span, a host follows no link, shows no markup and notifies nobody."""
    words = one_line(words, 400)
    fence = "`" * (1 + max(map(len, re.findall("`+", words)), default=0))
    return f"{fence} {words} {fence}"


def markdown(result: Checked) -> list[str]:
    lines = [f"### harness check: {_verdict(result)}"]
    for section in _sections(result):
        lines += ["", f"**{section.title}**", ""]
        for row in section.shown:
            lines.append(f"- {_code(row.about)}")
            lines += [f"  - {_code(words)}" for words in (row.detail, row.advice) if words]
        lines += [f"- {line}" for line in section.rest]
    remarks = [remark.replace("```", "'''") for remark in _remarks(result)]
    return [*lines, "", "```text", *remarks, "```"] if remarks else lines


def _escaped(words: str, also: str = "") -> str:
    """For a workflow command. The runner also takes `##[` for one, anywhere in a line."""
    plain = one_line(words, 700).replace("##[", "# #[")
    return re.sub(f"[%{also}]", lambda found: f"%{ord(found[0]):02X}", plain)


def github(result: Checked) -> list[str]:
    lines = []
    for section in _sections(result):
        for row in section.shown:
            facts = {"file": row.file, "line": row.line, "title": section.title}
            place = ",".join(f"{key}={_escaped(str(value), ':,')}" for key, value in facts.items() if value)
            message = _escaped(f"{row.about}: {row.detail}. {row.advice}")
            lines.append(f"::{'error' if section.is_fault else 'warning'} {place}::{message}")
    return [*lines, *(f"harness: {_escaped(line)}" for line in [*_remarks(result), _verdict(result)])]


FORMATS = {"text": text, "md": markdown, "github": github}
