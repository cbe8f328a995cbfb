"""Maven, whose Surefire and Failsafe plugins leave a report for each class in each module."""

from __future__ import annotations

from harness.runners import project_files
from harness.runners.known import jvm
from harness.runners.protocol import Launch, Runner

REPORTS = ("target/surefire-reports", "target/failsafe-reports")


class MavenProject(jvm.Jvm):
    name = "Maven"
    manifests = ("pom.xml",)
    # Each module has one, and a package may have that name too.
    ignored = ("target/", "!**/src/**/target/")
    setup = "setup/maven.sh"


class Maven(Runner):
    stack = MavenProject()
    in_recipe = r"\bmvnw?\b"

    def wire(self, launch: Launch) -> None:
        if launch.names("mvn", "mvnw", "mvnd") and not launch.writes_junit("pom.xml"):
            launch.readers.append(jvm.Reports(launch, REPORTS).read)

    def detect(self, root: str, alone: bool) -> str | None:
        if not project_files.has(root, "pom.xml"):
            return None
        return f"{jvm.program(root, 'mvnw', 'mvn')} --batch-mode --fail-at-end test"
