"""The report's memory with 10 MB logs of other shapes. Every line has an emoji."""

from harness.model import entries
from tests.benchmarks import projects
from tests.benchmarks.figures import show
from tests.benchmarks.measuring import peak_megabytes
from tests.project import LOG

_TEXT = "The totals <of> a page & its rows are checked 🎉"
_SHAPES = {
    "commits": lambda: entries.new("commit", "F0001", f"{_TEXT}\n\n{_TEXT}", {"result": "green"}).render(),
    "facts": lambda: entries.new("fact", None, _TEXT).render(),
    "open questions": lambda: entries.new("question", "F0001", _TEXT).render(),
    "one long line": lambda: entries.new("fact", None, _TEXT * 195_000).render(),
    "one long question": lambda: entries.new("question", None, f"{_TEXT}\n" * 135_000).render(),
    "free text": lambda: f"{_TEXT}\n".encode(),
}


def measure(base, env):
    for name, piece in _SHAPES.items():
        project = projects.harnessed(base / f"emoji-{name}", env)
        project.append(LOG, b"".join(piece() for _ in range(10_000_000 // len(piece()))).decode())
        project.commit_ungated("Bring the log along")
        project.harness("verify")
        for form in ("html", "html -o -", "md", "pr"):
            peak = peak_megabytes(project, "harness", "report", "--format", *form.split())
            show(f"report with 10 MB of {name} and emoji, {form}", peak, 150, "MB")
