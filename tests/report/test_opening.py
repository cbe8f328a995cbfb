"""What needs the owner, the changed tests, and each feature's proof and cost, in both forms."""

import base64
from types import SimpleNamespace

import pytest

from harness.model import entries
from harness.report import content
from tests.project import LOG, slow
from tests.report.night import PICTURE, SHOWN
from tests.report.reading import page_of, rendered


@pytest.fixture(scope="module")
def page(night):
    return page_of(night)


@pytest.fixture(scope="module")
def folder(night, tmp_path_factory):
    path = tmp_path_factory.mktemp("pages")
    night.harness("report", "--format", "md", "-o", path)
    return path


def test_both_forms_open_with_the_items_of_review_in_its_order(night, page, folder):
    items = night.json("review")["items"]
    kinds = ["question", "blocked", "test-change", "claimed", "deviation", "flaky"]
    assert [item["kind"] for item in items] == kinds
    sections = [section.attributes["id"] for section in page.all("section")]
    assert sections[:4] == ["review", "changed-tests", "proof", "summary"]
    overview = rendered((folder / "overview.md").read_text())
    assert next(overview.all("h2")).text == "Needs you"
    for listed in (next(page["review"].all("ol")), next(overview.all("ol"))):
        for row, item in zip(listed.all("li"), items, strict=True):
            assert item["summary"] in row.text and item["command"] in row.text
    assert f"{items[3]['reject_command']} reopens F002" in page[f"r{items[3]['id']}"].text
    assert "+not a test" in page[f"r{items[2]['id']}"].text


def test_the_diff_of_changed_tests_has_only_the_tests_and_stays_text(page, folder):
    lines = [(span.attributes["class"], span.text) for span in next(page["changed-tests"].all("pre")).all()]
    assert [text for kind, text in lines if kind == "file"] == ["checks/base.sh", "checks/other.sh"]
    assert ("removed", "-test -f suite.sh") in lines and ("added", f"+# {SHOWN}") in lines
    assert f"Too slow {SHOWN}" in page["changed-tests"].text
    review = rendered((folder / "review.md").read_text())
    diff = [code.raw for code in review.all("code") if code.attributes.get("class") == "language-diff"][-1]
    assert f"+# {SHOWN}\n" in diff and "not a test" not in diff
    for document in (page, review):
        assert [image.attributes["alt"] for image in document.all("img")] == ["<b>.png"]


def test_a_feature_has_its_challenge_picture_verdicts_and_cost(page, folder):
    row, review = page["w1"], rendered((folder / "review.md").read_text())
    for text in (row.text, review.text):
        assert "fails-without, as its checks fail without its work" in text
        assert text.index("Both steps are there") < text.index("Step 2 is missing") < text.rindex(SHOWN)
    assert (
        "$0.75 2,100 tokens, 2 sessions" in row.text and "$0.75 and 2,100 tokens in 2 sessions" in review.text
    )
    assert (
        "no test or check of its own. Passed by manual: looked" in page["w2"].text
        and "$" not in page["w2"].text
    )
    assert "50 tokens 1 session" in page["w3"].text
    for text in (page["proof"].text, review.text):
        assert "In all, $1.75 and 2,150 tokens in 4 sessions" in text
    assert (
        next(row.all("img")).attributes["src"]
        == f"data:image/png;base64,{base64.b64encode(PICTURE).decode()}"
    )
    assert (folder / next(review.all("img")).attributes["src"]).read_bytes() == PICTURE


def test_flaky_tests_and_waiting_suites_are_named(page, folder):
    overview = rendered((folder / "overview.md").read_text()).text
    assert "checks/F001.sh::F001" in page["flaky"].text and "Flaky tests" in overview
    for text in (page["review"].text, overview):
        assert "have not passed on this commit's files: e2e" in text


@slow
def test_a_picture_is_removed_with_its_feature_s_unless_it_was_edited(night, tmp_path):
    night.harness("report", "--format", "md", "-o", tmp_path / "out")
    (picture,) = (tmp_path / "out").glob("picture-*.png")
    clone = night.clone(tmp_path / "clone", "--depth", "1")
    picture.write_bytes(PICTURE + b"mine")
    assert "edited" in night.harness("report", "--format", "md", "-o", picture.parent, code=1).text
    assert clone.json("report", "--format", "md", "-o", picture.parent)["removed"] == []
    picture.write_bytes(PICTURE)
    assert clone.json("report", "--format", "md", "-o", picture.parent)["removed"] == [str(picture)]
    assert "This clone does not have the commit" in (picture.parent / "review.md").read_text()


def test_with_nothing_to_review_it_says_so(project):
    page = page_of(project)
    assert "Nothing is waiting" in page["review"].text
    assert [section.attributes["id"] for section in page.all("section")][:2] == ["review", "summary"]


@slow
def test_long_lists_and_diffs_are_cut_and_say_where_the_rest_is(project):
    project.git("rm", "-q", "checks/base.sh")
    project.write("checks/long.sh", "true # 🎉\n" * 20_000)
    project.commit("Replace a check\n\nFeature: none\nTest-Change: Longer")
    notes = [entries.new("question", None, f"Why {number}?") for number in range(content.MOST_ITEMS + 5)]
    project.append(LOG, b"".join(note.render() for note in notes).decode())
    page = page_of(project)
    assert "206 items" in page["review"].text and "harness review has 6 more" in page["review"].text
    diff = next(page["changed-tests"].all("pre")).raw
    assert len(diff.encode()) < 31_000 and f"git show {project.head()[:10]}" in diff


def test_a_token_is_masked_even_where_the_diff_of_tests_is_cut(monkeypatch):
    token = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3oR6"
    monkeypatch.setattr(content.work, "commit_of", lambda *_: SimpleNamespace(oid="0" * 40))
    monkeypatch.setattr(content.work, "patch", lambda *_, **__: [" " * 29_970 + token + "\n" * 100])
    change = content.TestChange(SimpleNamespace(head=None), entries.new("commit", None, "Drop a key"))
    assert "git show" in change.diff and token[:20] not in change.diff


@pytest.mark.parametrize(
    ("fields", "told"),
    [
        ({"cost-usd": "0"}, "$0.00 in 1 session"),
        ({"cost-usd": "0.002", "tokens": "many"}, "under $0.01 in 1 session"),
        ({"cost-usd": "-1", "tokens": "inf"}, "None"),
    ],
)
def test_a_cost_that_was_not_reported_is_not_shown_as_zero(fields, told):
    assert str(content.cost([entries.new("session", "F1", "A session", fields)])) == told


@slow
def test_a_real_run_on_a_branch_gives_its_cost_its_verdicts_and_a_description(project):
    project.configure(pull_requests=True)
    project.git("switch", "-qc", "work")
    project.git("rm", "-q", "checks/base.sh")
    project.write("checks/other.sh", "test -f app.txt\n")
    project.commit("Replace a check\n\nFeature: none\nTest-Change: Too slow")
    agent = (
        "f=$HARNESS_FEATURE; mkdir -p src; echo done >src/$f.txt;"
        ' echo "grep -q done src/$f.txt" >checks/$f.sh;'
        """ echo '{"cost_usd": 0.4, "tokens": 900}' >"$HARNESS_USAGE"; harness done $f"""
    )
    reviewer = """echo '{"pass": true, "reasons": ["It adds"]}' >"$HARNESS_VERDICT\""""
    project.harness("run", "--command", agent, "--review", "all", "--review-command", reviewer)
    page = page_of(project)
    for text in ("$0.40 900 tokens, 1 session", "review passed", "It adds"):
        assert text in page["w3"].text
    assert (
        "$1.20 and 2,700 tokens" in page["proof"].text and "-test -f suite.sh" in page["changed-tests"].text
    )
    description = project.harness("report", "--format", "pr", "-o", "-").stdout
    assert "passes 3 features (3 proven" in description and "Too slow" in description
    assert description.count("Reviewer: pass: It adds") == 3
