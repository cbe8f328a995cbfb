"""Which parts of a Markdown document are its tasks, and when that is too unclear to say."""

import re
import shlex

import pytest

from harness.errors import HarnessError
from harness.importers import plan_files, read_plan

TASKS = "## Task 1: Menu\n- [ ] Draw\n## Task 2: Cart\n- [ ] Sum\n"
BOXES = "## Shop\n- [ ] Menu\n- [ ] Cart\n"
CODE = "```\nx = 1\n```\n"


def texts(plan):
    return [feature["description"] for feature in plan.features]


@pytest.mark.parametrize(
    "text",
    [
        TASKS + "## Before merging\n- [ ] Two commits\n- [ ] No warnings\n- [ ] Docs read\n",
        BOXES + "## 5. Final verification (by hand)\n- [ ] It opens\n",
        BOXES + "## Non-goals\n- [ ] Fax\n### Also\n- [ ] Telex\n",
        BOXES + "\n**Critical files to modify:**\n- [ ] `shop.py`\n",
        "## Status legend\n- [ ] Open\n- [x] Closed\n" + BOXES,
        "## Email verification\n- [ ] Menu\n## Static files\n- [ ] Cart\n",
        "## 対象外\n- 課金\n## 画面\n- Menu\n- Cart\n",
        "## Context\nOld.\n## Changes\n### 1. Menu\n- small\n### 2. Cart\n"
        "## Files\n- `a.py`\n## Verification\n1. Run\n",
        f"## Design\n- Layers\n## Proposed changes\n### Menu\n{CODE}### Cart\n- small\n",
        "## Context\nOld.\n## 1. Menu\n- small\n## 2. Cart\nLarge.\n",
        "## Fixes\n### Fix 1: Menu\n- small\n### Fix 2: Cart\n",
        "## Tasks\n### 1. Front\n- [ ] Menu\n### 2. Back\n- [ ] Cart\n",
        f"## Architecture\n{CODE}- Layers\n## Users\n- Shoppers\n## Features\n- Menu\n- Cart\n",
        "## To do\n- Menu\n## In progress\n- Cart\n",
        f"## Phase 1: Menu\n### Problem\nSlow.\n### Changes\n{CODE}- a detail\n## Phase 2: Cart\n",
        "## Phase 1: Base\n### Front\n- Menu\n### Back\n- Cart\n- Acceptance: It builds\n",
        "## Milestone 1: Start\n### Phase 1: Base\n- Menu\n- Cart\n## Phase 1 notes\nNone.\n",
        "# Phase 2 in detail\n## Deliverables\n- A shop\n## 2.1 Menu\n- [ ] Draw\n## 2.2 Cart\n",
        "## Phase 1: Base\n### 1a: Menu\n- small\n### 1b: Cart\n",
        "## Phase 1: Base\n- [ ] Menu\n- [ ] Cart\n## Release checklist\n- [ ] A\n## Future\n- [ ] B\n",
        "## Phase 1: Base\n- [ ] Menu\n- [ ] Cart\n## Next steps\n1. [ ] Build phase 1\n",
        "# Task 7: Shop\n## Step 1: Menu\n## Step 2: Cart\n",
        "## Task 1: Menu\n```markdown\n# Guide\n```sh\nrun\n```\n## Task 9: Quoted\n```\n## Task 2: Cart\n",
        "## Task 1: Menu\n````md\n```sh\n## Task 9: Quoted\n````\n## Task 2: Cart\n",
    ],
)
def test_only_the_tasks_are_taken(read, text):
    assert texts(read("a.md", text)) == ["Menu", "Cart"]


@pytest.mark.parametrize(
    "body",
    [
        "- Draw\n\nGood enough once:\n- Prices show\n",
        "Files:\n- `menu.py`\n\nAfterwards:\n- Prices show\n",
        "### Front\n- Draw\n\nAfterwards:\n- Prices show\n### Back\n- Store\n",
        "- **Deliverables:**\n  - Draw\n  - Prices show\n",
        "### Front\n- Prices show\n### Back\n**Tasks:**\n- Store\n",
    ],
)
def test_a_phase_whose_bullets_may_not_be_its_tasks_is_one_feature(read, body):
    plan = read("a.md", f"## Phase 1: Menu\n{body}## Phase 2: Till\n- Cart\n\nFiles:\n- `cart.py`\n")
    assert texts(plan) == ["Menu", "Cart"]
    assert "Prices show" in plan.features[0]["steps"]


def test_the_numbered_chapters_of_a_design_are_no_tasks(refusal):
    text = "## Goal\nA shop.\n## 1. Screens\n### Colours\nRed.\n## 2. Data\n### Tables\nTwo.\n"
    assert "not clear which are the tasks" in refusal("a.md", text)


def test_one_short_checklist_in_a_design_needs_a_title_that_names_work(read, refusal):
    design = f"## Screens\n{CODE}- Menu\n- Cart\n- Till\n"
    assert "1 from the checkboxes in 'To settle'" in refusal("a.md", design + "## To settle\n- [ ] Name\n")
    assert texts(read("a.md", design + "## Tasks\n- [ ] Name\n")) == ["Name"]


def test_what_was_taken_and_what_was_left_out_is_told(read):
    plan = read("a.md", BOXES + "## Till\n- [ ] Pay\n## Out of scope\n- Fax\n- Telex\n")
    assert plan.remarks == [
        "took 3 features from 'Shop' (2), 'Till' (1)",
        "left out what stands under 'Out of scope' (2)",
    ]


@pytest.mark.parametrize(
    "text", ["### Step 1: Plan\n### Step 2: ADR-007 is written\n", "- [ ] Plan\n- [ ] ADR-007 is written\n"]
)
def test_the_number_of_a_document_is_no_id(read, text):
    assert texts(read("a.md", text)) == ["Plan", "ADR-007 is written"]


@pytest.mark.parametrize(
    ("text", "readings"),
    [
        ("## Stages\n### Phase 1: A\n- Menu\n- Cart\n## Check #1\n- [ ] Pay\n", [["Menu", "Cart"], ["Pay"]]),
        ("## Phase 1: Menu\nSoon.\n## Queue's work\n### 1. Pay\n### 2. Ship\n", [["Menu"], ["Pay", "Ship"]]),
        (f"## Front\n{CODE}- Menu\n- Cart\n## Colours\n- Red\n", [["Menu", "Cart"], ["Red"]]),
        (f"## Routes\n{CODE}- /a\n- /b\n## Кроки\n1. Menu\n", [["Menu"], ["/a", "/b"]]),
        ("## Tasks\n1. Menu\n2. Cart\n## Before merging\n- [ ] Tag\n", [["Tag"], ["Menu", "Cart"]]),
        ("## A\n### Tasks\n- Menu\n## B\n### Tasks\n- Cart\n## C\n- [ ] Tag\n", [["Tag"], ["Menu", "Cart"]]),
        ("## Later\n### Feature 1: Fax\n## Now\n" + "- [ ] Pay\n" * 4, [["Fax"], ["Pay"] * 4]),
    ],
)
def test_two_likely_readings_are_named_and_each_can_be_chosen(read, text, readings):
    with pytest.raises(HarnessError) as caught:
        read("a.md", text)
    assert caught.value.code == "plan-ambiguous" and "--spec" in caught.value.fix
    choices = [shlex.split(word)[0] for word in re.findall(r"`([^`]*\.md#[^`]*)`", caught.value.fix)]
    assert [texts(read_plan(choice)) for choice in choices] == readings


def test_a_section_that_is_not_there_is_refused_with_those_that_are(read, tmp_path):
    read("a.md", BOXES)
    with pytest.raises(HarnessError, match="has no section 'Till'") as caught:
        read_plan(f"{tmp_path}/a.md#Till")
    assert "'Shop'" in caught.value.fix


def test_the_plans_of_a_repository_are_found_by_name_and_content(folder):
    folder.write("TODO.md", BOXES)
    folder.write("PLAN.md", "Only prose.\n")
    folder.write("README.md", BOXES)
    folder.write("prd.json", "{broken")
    folder.write(".beads/issues.jsonl", '{"id": "b-1", "title": "Menu"}\n')
    assert plan_files(str(folder.path)) == ["TODO.md", ".beads/issues.jsonl"]
