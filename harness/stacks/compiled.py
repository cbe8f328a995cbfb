"""Go, Rust, Maven and Gradle, whose tools find the tests themselves."""

from __future__ import annotations

import os

from harness.stacks.project_files import has, is_shared, sections, setting, text, walk
from harness.stacks.stack import SetUp, Stack


class Go(Stack):
    name = "go"
    manifests = ("go.mod",)
    in_recipe = r"\bgo[)}]? test|gotest"
    testing, tests_in = "go test ./...", r".*_test\.go"

    def includes(self, root: str, folder: str, command: str) -> bool:
        # `./...` stops at every other module, even one that go.work names.
        return False

    def set_up(self, root: str) -> SetUp:
        return SetUp(["go mod download"])


class Rust(Stack):
    name = "rust"
    manifests = ("Cargo.toml",)
    ignored = ("/target/",)
    in_recipe = r"\bcargo[)}]? (next|test)"
    testing, tests_in = "cargo test --workspace", r".*\.rs"

    def includes(self, root: str, folder: str, command: str) -> bool:
        outer, inner = (sections(text(root, f"{at}/Cargo.toml"), "workspace") for at in (".", folder))
        is_excluded = any(f"{folder}/".startswith(f"{one.rstrip('/')}/") for one in setting(outer, "exclude"))
        # Cargo refuses to build any other crate inside a workspace, unless it is a member.
        return bool(outer) and not (inner or is_excluded)

    def set_up(self, root: str) -> SetUp:
        """Without a lock file, fetching would write one. The tests then fetch for themselves."""
        return SetUp(["cargo fetch --quiet"] if is_shared(root, "Cargo.lock") else [])


class Jvm(Stack):
    is_ignored_ahead = False
    wrapper = installed = fetching = ""

    def command(self, root: str, alone: bool = False) -> str | None:
        return f"{self._program(root)} {self.testing}" if self.has_manifest(root) else None

    def may_have_tests(self, root: str) -> bool:
        return self.has_manifest(root) and any(os.path.basename(path) == "test" for path, _ in walk(root))

    def set_up(self, root: str) -> SetUp:
        return SetUp([f"{self._program(root)} {self.fetching}"] if self.command(root) else [])

    def _program(self, root: str) -> str:
        """The project's own wrapper, which fetches the version that it needs, goes first."""
        return started(root, self.wrapper) if has(root, self.wrapper) else self.installed


class Maven(Jvm):
    name = "maven"
    manifests = ("pom.xml",)
    # Each module has one, and a package may have that name too.
    ignored = ("target/", "!**/src/**/target/")
    in_recipe = r"\bmvnw?\b"
    wrapper, installed, testing = "mvnw", "mvn", "--batch-mode --fail-at-end test"
    fetching = "--batch-mode --quiet test-compile"


class Gradle(Jvm):
    name = "gradle"
    manifests = ("build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts")
    ignored = (".gradle/", "build/", "!**/src/**/build/")
    in_recipe = r"\bgradlew?\b"
    wrapper, installed, testing = "gradlew", "gradle", "test --continue"
    # Not every kind of project has a task that only compiles the tests.
    fetching = "--quiet --no-daemon help >/dev/null"

    def command(self, root: str, alone: bool = False) -> str | None:
        # A project that has both builds would run each test twice.
        return None if has(root, "pom.xml") else super().command(root)


def started(root: str, script: str) -> str:
    """The command that starts a script of the project."""
    return f"./{script}" if os.access(os.path.join(root, script), os.X_OK) else f"sh {script}"
