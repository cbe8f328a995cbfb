"""What to run, and where."""

from __future__ import annotations

from harness.model.settings import Config
from harness.values import Value


class SuiteRequest(Value):
    folder: str  # any checkout of the project
    logs: str  # the folder that keeps the output of the last few runs
    config: Config  # for the time limits and the server
    commands: list[str]
    outputs: list[str] = []  # files that must exist afterwards
    env: dict[str, str] | None = None  # in place of the usual environment for the folder
    tests: list[str] | None = None  # the ids of the tests to run, where the runner can choose; None is all
