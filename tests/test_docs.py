"""The manual says what the product does."""

import inspect
import json
import re

import pytest

import harness
from harness.model.entries import KINDS
from harness.model.settings import Config
from harness.rules.codes import CODES
from tests import reference
from tests.project import CALC, ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# Commit and note ids, the names of rescue refs, and dates.
VARYING = r"\d{8}-\d{6}-\d{6}|\b[0-9a-f]{6,10}\b|\d{4}-\d\d-\d\d( \d\d:\d\d)?"


def steady(text):
    return re.sub(VARYING, "VARIES", text).strip()


def follow(page, project):
    """Do as a reader of the page would, and give the number of commands that were run.

    A Python block after "`NAME`:" is saved as that file. Each command of a console block must print
    what the block shows, where a line of only "…" stands for any lines.
    """
    commands = 0
    blocks = r"(?s)`([\w.]+)`:\n\n```python\n(.*?)```|```console\n(.*?)```"
    for path, source, session in re.findall(blocks, page.read_text()):
        if path:
            project.write(path, source)
        for step in re.split(r"(?m)^\$ ", session)[1:]:
            command, _, shown = step.partition("\n")
            said = steady(project.run("sh", "-c", f"exec 2>&1; {command}", code=None).stdout)
            pattern = "".join(
                r"(?:.*\n)*" if line == "…" else re.escape(line) + r"\n" for line in steady(shown).split("\n")
            )
            assert re.fullmatch(pattern, said + "\n"), f"$ {command}\n{said}"
            commands += 1
    return commands


def prose(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text())


def anchors(page):
    """The names that GitHub gives to a page's headings."""
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_the_command_reference_is_current():
    assert reference.PAGE.read_text() == reference.render(), "run `python -m tests.reference`"


@pytest.mark.slow
def test_the_readme_s_workflow_gives_the_readme_s_output(folder):
    folder.git("init")
    for path, text in CALC.items():
        folder.write(path, text)
    folder.commit("Start")
    assert follow(PAGES[0], folder) > 5
    assert folder.green()


@pytest.mark.slow
def test_the_tutorial_leads_from_an_empty_folder_to_a_finished_project(folder):
    assert follow(ROOT / "docs/tutorial.md", folder) > 10
    assert folder.green() and folder.clean() and folder.status()["complete"]


@pytest.mark.slow
def test_the_example_of_a_check(repo):
    repo.write("shop.py", "def total(prices):\n    return sum(prices)\n")
    repo.write("test_shop.py", "import shop\n\n\ndef test_total():\n    assert shop.total([2, 3]) == 5\n")
    repo.commit("Add up prices")
    assert follow(ROOT / "docs/check.md", repo) == 1


def test_links_and_their_anchors_lead_somewhere():
    for page in [*PAGES, ROOT / "CHANGELOG.md"]:
        for path, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", prose(page)):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            assert not anchor or anchor in anchors(target), (page.name, path, anchor)


def test_pages_that_the_product_names_exist():
    sources = [
        path for folder in ("harness", "hooks", "init_templates") for path in (ROOT / folder).rglob("*")
    ]
    texts = [path.read_text() for path in sources if path.is_file() and path.suffix != ".pyc"]
    named = {name for text in texts for name in re.findall(r"\bdocs/[\w-]+\.md", text)}
    assert named <= {f"docs/{page.name}" for page in PAGES}


def test_the_readme_lists_every_page():
    assert all(f"docs/{page.name}" in PAGES[0].read_text() for page in PAGES[1:])


def test_every_refusal_code_and_setting_is_explained():
    codes = set(CODES)
    assert len(codes) > 12 and all(f"`{code}`" in (ROOT / "docs/rules.md").read_text() for code in codes)
    settings = set(json.loads((ROOT / "harness/schemas/config.schema.json").read_text())["properties"])
    assert settings - {"version"} == set(vars(Config({}))) - {"data"}
    assert all(f"| `{key}` |" in (ROOT / "docs/config.md").read_text() for key in settings)


def unnamed(names, *pages):
    """Those of the names that stand in no code span of these pages."""
    text = "".join(prose(ROOT / "docs" / page) for page in pages)
    return set(names) - set(re.findall(r"[\w-]+", " ".join(re.findall(r"`([^`]+)`", text))))


def test_every_error_code_is_explained():
    source = "".join(path.read_text() for path in (ROOT / "harness").rglob("*.py"))
    codes = set(re.findall(r'HarnessError\(\s*"([\w-]+)"', source))
    assert len(codes) > 50 and not unnamed(codes - set(CODES), "errors.md")


def test_every_kind_of_entry_is_explained():
    assert not unnamed(KINDS, "formats.md")


def test_the_library_s_page_names_every_public_name_method_and_argument():
    methods = {name: one for name, one in inspect.getmembers(harness.Project, callable) if name[0] != "_"}
    arguments = {name for method in methods.values() for name in inspect.signature(method).parameters}
    assert not unnamed({*harness.__all__, *methods, *arguments} - {"self"}, "library.md")


def test_the_command_reference_has_both_forms_of_a_switch():
    assert "`--urgent, --not-urgent`" in reference.PAGE.read_text()


def test_the_options_that_the_pages_give_to_a_command_exist():
    sections = re.findall(r"(?ms)^### `harness ([a-z]+)(.*?)(?=^### |\Z)", reference.render())
    known = {(command, option) for command, text in sections for option in re.findall(r"--[a-z-]+", text)}
    for page in PAGES:
        for command, rest in re.findall(r"(?m)(?:^|\$ |`)harness ([a-z]+)([^`|#\n]*)", page.read_text()):
            options = re.findall(r" (--[a-z-]+)", re.sub(r"\".*?\"|'.*?'", "", rest))
            assert {(command, one) for one in options if one not in ("--json", "--help")} <= known, page.name
