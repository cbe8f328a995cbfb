"""Gradle, whose test tasks leave a report for each class, and do not run while they are up to date."""

from __future__ import annotations

import os

from harness.runners import project_files
from harness.runners.known import jvm
from harness.runners.protocol import Launch, Runner

REPORTS = ("build/test-results",)


class GradleProject(jvm.Jvm):
    name = "Gradle"
    manifests = ("build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts")
    # Each module has one, and a package may have that name too.
    ignored = (".gradle/", "build/", "!**/src/**/build/")
    setup = "setup/gradle.sh"


class Gradle(Runner):
    stack = GradleProject()
    in_recipe = r"\bgradlew?\b"

    def wire(self, launch: Launch) -> None:
        if not launch.names("gradle", "gradlew") or launch.writes_junit("build.gradle"):
            return
        launch.extend("GRADLE_OPTS", " ", "-Dorg.gradle.caching=false")
        reports = jvm.Reports(launch, REPORTS)
        for path in {os.path.dirname(path): path for path in reports.before}.values():
            _outdate(path)
        reports.look_again()
        launch.readers.append(reports.read)

    def detect(self, root: str, alone: bool) -> str | None:
        # A project that has both builds would run each test twice.
        if project_files.has(root, "pom.xml") or not project_files.has(root, *self.stack.manifests):
            return None
        return f"{jvm.program(root, 'gradlew', 'gradle')} test --continue"


def _outdate(report: str) -> None:
    """A task whose output has changed runs again. No option could reach a `./gradlew` inside a script."""
    try:
        with open(report, "ab") as file:
            file.write(b"\n")
    except OSError:
        # Gradle cannot replace such a file either, and will say so.
        return
