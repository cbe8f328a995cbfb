from markdown_it import MarkdownIt

from harness import Checked, CheckedTests, Gap, results
from harness.commands import check_text

HOSTILE = "a`` <img src=x> [b](c) @all\n::error::x ##[stop] 5% \x1b[2J ```"


def checked(**facts):
    empty = dict.fromkeys(("weakened", "changed", "gaps", "unnoticed", "left_out"), [])
    return Checked(ok=True, base="a" * 40, tests=CheckedTests(3, 0, [], []), challenge=None, **empty | facts)


def hostile():
    finding = results.TestFinding(f"t,1.py::{HOSTILE}", HOSTILE)
    return checked(
        weakened=[finding], gaps=[Gap(HOSTILE, 4, "survived", HOSTILE, HOSTILE)], left_out=[HOSTILE]
    )


def test_the_text_gives_seven_gaps_with_their_advice_and_counts_the_rest():
    lines = check_text.text(checked(gaps=[Gap("a.py", n, "not-run", "unseen", "try it") for n in range(9)]))
    assert lines[1:3] == ["  a.py:0: unseen", "    try it"] and lines.count("    try it") == 7
    assert "2 more" in lines[15] and lines[-1].endswith("is ok; tests: 3 passed; 9 gaps")


def test_the_text_has_faint_gaps_only_where_there_are_no_others():
    def shown(strong):
        gaps = [Gap("a.py", n, "not-run", "unseen", "try it", is_faint=n >= strong) for n in range(9)]
        return check_text.text(checked(gaps=gaps)).count("    try it")

    assert [shown(strong) for strong in (0, 1, 5)] == [2, 1, 5]
    assert "is_faint" not in Gap("a.py", 1, "not-run", "unseen").as_json()


def test_the_rows_of_one_table_are_told_once():
    rows = [results.TestFinding(f"t.py::test_a[{n}]", "why") for n in range(3)]
    assert check_text.text(checked(changed=rows))[1] == "  t.py::test_a[0] and 2 other cases: why"


def test_text_from_the_change_stays_text_in_a_comment():
    page = MarkdownIt().render("\n".join(check_text.markdown(hostile())))
    assert "<img" not in page and "<a " not in page and page.count("@all") == page.count("<code") == 6


def test_text_from_the_change_starts_no_workflow_command():
    lines = "\n".join(check_text.github(hostile())).split("\n")
    assert [line.partition(" ")[0] for line in lines] == ["::error", "::warning", *["harness:"] * 4]
    assert lines[0].startswith("::error file=t%2C1.py,title=Weakened tests::") and ",line=4," in lines[1]
    assert not any("##[" in line or "\x1b" in line for line in lines)
