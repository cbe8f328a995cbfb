from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from harness.model.text import one_line
from harness.report.pages import as_markdown_text
from tests.report.reading import rendered

MARKUP = "# <b>x</b> [a](b) ![c](d) *e* __f__ `g` ~~h~~ | &amp; \\ <!--\n- [x] done\n```\n---"


def pages_of(project, folder):
    project.harness("report", "--format", "md", "-o", folder)
    return {path.name: rendered(path.read_text()) for path in Path(folder).iterdir()}


def test_the_hand_over_has_an_overview_the_design_and_a_page_for_each_phase(shop, tmp_path):
    pages = pages_of(shop, tmp_path / "out")
    expected = {
        "overview.md": ["2 of 59 features passing", "F4: Pay by invoice", "Which currency?", "ungated"],
        "review.md": ["The base check is replaced", "F1: List the goods (proven)"],
        "design.md": ["Orders get lost. Customers leave.", "A small shop", "No accounts for buyers"],
        "phase-01-core.md": [
            "Goods can be found",
            "[x] F1: List the goods (proven)",
            "Step 2: Count the rows",
        ],
        "phase-02-pay.md": ["[ ] F3: Pay by card (blocked)", "commit F4: Begin invoices (green)"],
        "no-phase.md": ["[ ] F60: Translate page 60 (not started)"],
        "log.md": ["Prices are net (superseded)", "Session 1 chose SQLite"],
    }
    assert set(pages) == set(expected)
    for name, texts in expected.items():
        for text in texts:
            assert text in pages[name].text, name
    assert "Begin invoices" not in pages["phase-01-core.md"].text
    assert {link.attributes["href"] for page in pages.values() for link in page.all("a")} == set(pages)
    assert len(list(next(pages["overview.md"].all("tbody")).all("tr"))) == 3


def test_text_stays_text_and_pages_stay_in_the_folder(adopt, tmp_path):
    ids = ["../x", "/x", "X", "..", "設計", "y" * 100]
    phases = [{"id": id, "name": MARKUP, "purpose": MARKUP, "goals": [MARKUP]} for id in ids]
    features = [{"description": MARKUP, "steps": [MARKUP], "passes": False, "phase": id} for id in ids]
    project = adopt(features, {"what": MARKUP, "why": MARKUP, "phases": phases}, MARKUP + "\n\x1b[2J\n")
    project.harness("note", "fact", MARKUP)
    project.harness("note", "question", MARKUP)
    pages = pages_of(project, tmp_path / "deep/out")
    assert [path.name for path in (tmp_path / "deep").iterdir()] == ["out"]
    assert len(pages) == 4 + len(ids)
    for name, page in pages.items():
        assert one_line(MARKUP) in page.text, name
        assert not {"b", "img", "em", "s", "hr"} & {element.tag for element in page.all()}
        assert len(list(page.all("h1"))) == 1
        assert {link.attributes["href"][-3:] for link in page.all("a")} == {".md"}
    assert next(pages["log.md"].all("pre")).raw == MARKUP + "\n\\x1b[2J\n"


def test_an_empty_plan_gets_the_pages_that_need_no_feature(adopt, tmp_path):
    pages = pages_of(adopt([]), tmp_path / "out")
    assert set(pages) == {"overview.md", "review.md", "design.md", "log.md"}
    assert "The plan has no features" in pages["overview.md"].text


@settings(deadline=None)
@given(st.text("\\`*_[]()<>&|~#!-+=.:;/ 12aé\n\t\u202e", min_size=1).filter(str.strip))
def test_any_text_reads_back_as_written(text):
    escaped = as_markdown_text(text)
    for markdown, tags in (
        (escaped, ["p"]),
        (f"# {escaped}", ["h1"]),
        (f"- {escaped}", ["ul", "li"]),
        (f"[{escaped}](page.md)", ["p", "a"]),
        (f"| {escaped} |\n|---|", ["table", "thead", "tr", "th"]),
    ):
        page = rendered(markdown)
        assert ([element.tag for element in page.all()], page.text) == (tags, one_line(text))
