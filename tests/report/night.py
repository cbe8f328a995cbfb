"""A project on the morning after a run, with something in every part of the report's opening."""

import base64

from harness.model import entries
from tests.project import CONFIG, LOG

MARKUP = "</pre><img src=x onerror=alert(1)> ``` *a* \x1b[31m"
SHOWN = MARKUP.replace("\x1b", r"\x1b")
PICTURE = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
)


def log(project, kind, feature, text, fields):
    project.append(LOG, entries.new(kind, feature, text, fields).render().decode())


def live_through(project):
    project.write(CONFIG, "suites: [{name: unit, run: sh suite.sh}, {name: e2e, run: 'true', when: done}]\n")
    project.harness("plan", "commit", "--reason", "Add a slow suite", "--as-owner")
    project.write("shot.png", PICTURE)
    project.build("F001")
    project.write("checks/F001.sh", 'cp shot.png "$HARNESS_ARTIFACTS/<b>.png"\ngrep -q done src/F001.txt\n')
    project.commit("Build F001")
    project.harness("done", "F002", "--proof", "manual: looked")
    project.git("rm", "-q", "checks/base.sh")
    project.write("checks/other.sh", f"# {MARKUP}\ntest -f app.txt\n")
    project.write("app.txt", "not a test\n")
    project.commit(f"Replace a check\n\nFeature: none\nTest-Change: Too slow {MARKUP}")
    project.write("app.txt", "more\n")
    project.commit("Tidy\n\nFeature: none")
    project.harness("note", "deviation", "Used SQLite")
    project.harness("note", "question", MARKUP)
    log(project, "flaky", None, "A flake", {"flaky": ["checks/F001.sh::F001"]})
    log(project, "verdict", "F001", f"Failed\n\nStep 2 is missing\n{MARKUP}", {"verdict": "fail"})
    log(project, "verdict", "F001", "Passed\n\nBoth steps are there", {"verdict": "pass"})
    for feature, fields in (
        ("F001", {"cost-usd": "0.4", "tokens": "900"}),
        ("F001", {"cost-usd": "0.35", "tokens": "1200"}),
        ("F003", {"tokens": "50", "cost-usd": "nan"}),
        (None, {"cost-usd": "1"}),
    ):
        log(project, "session", feature, "A session", fields)
    project.harness("block", "F003", "--reason", "No account")
    return project
