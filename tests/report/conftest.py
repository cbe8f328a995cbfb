import json
import shutil

import pytest

from tests.project import LIGHT, LIST, LOG, Project, isolated_environment
from tests.report.night import live_through


def _adopted(base, features, goals, log=""):
    project = Project(base / "project", isolated_environment(base))
    project.git("init")
    files = {
        **LIGHT,
        LIST: json.dumps(features, indent=2),
        ".harness/goals.yaml": json.dumps(goals),
        LOG: log,
    }
    for path, text in files.items():
        project.write(path, text)
    project.commit("Start")
    project.harness("init", "--test", "sh suite.sh")
    return project


@pytest.fixture
def adopt(tmp_path):
    return lambda features, goals=None, log="": _adopted(tmp_path, features, goals or {}, log)


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    """A project with a feature in every state and a note of every kind. Tests must not change it."""
    rows = [
        ("List the goods", {"phase": "core", "steps": ["Open the café page", "Count the rows"]}),
        ("Show a price", {"phase": "core", "depends_on": ["F1"]}),
        ("Pay by card", {"phase": "pay", "depends_on": ["F2"]}),
        ("Pay by invoice", {"phase": "pay"}),
        ("Send a fax", {"phase": "pay"}),
        *((f"Translate page {number}", {}) for number in range(6, 61)),
    ]
    features = [
        {"id": f"F{number}", "description": text, "passes": False, **more}
        for number, (text, more) in enumerate(rows, 1)
    ]
    goals = {
        "what": "A small shop",
        "why": "Orders get lost.\n\nCustomers leave.",
        "success": ["No order is lost"],
        "phases": [
            {"id": "core", "name": "Catalogue", "success_criteria": ["Goods can be found"]},
            {"id": "pay", "name": "Payment", "depends_on": ["core"], "approval": True},
        ],
    }
    project = _adopted(tmp_path_factory.mktemp("shop"), features, goals, "Session 1\n  chose SQLite\n")
    project.finish("F1")
    project.harness("done", "F2", "-m", "Show prices", "--proof", "manual: read the page")
    project.harness("block", "F3", "--reason", "No merchant account")
    project.harness("plan", "drop", "F5", "--reason", "Nobody has one", "--as-owner")
    project.write("app.txt", "hurried\n")
    project.commit_ungated("Hurry\n\nFeature: none")
    project.write("checks/other.sh", "test -f app.txt\n")
    project.git("rm", "-q", "checks/base.sh")
    project.commit("Begin invoices\n\nFeature: F4\nTest-Change: The base check is replaced")
    old = project.json("note", "fact", "Prices are net")["id"]
    project.harness("note", "fact", "Prices are gross", "--supersedes", old)
    project.harness("note", "question", "Which currency?")
    project.harness("note", "decision", "No accounts for buyers")
    return project


@pytest.fixture(scope="session")
def night(light_template, tmp_path_factory):
    """Tests must not change it."""
    path = tmp_path_factory.mktemp("night") / "project"
    shutil.copytree(light_template.path, path, symlinks=True)
    project = Project(path, light_template.env)
    return live_through(project)
