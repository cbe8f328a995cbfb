"""What is known of the runners that have no probe, and only write JUnit XML."""

from __future__ import annotations

# What these programs exit with when tests fail, beside the usual 1.
_OWN_CODES = {"make": 2, "gmake": 2, "phpunit": 2, "bazel": 3, "jasmine": 3, "ctest": 8, "nextest": 100}
# From here on, the shell is saying that a program did not start or was killed.
_FIRST_OF_THE_SHELL = 126


def failure_codes(words: list[str], failures: int) -> set[int]:
    """The exit codes that so many failing tests plausibly give, in a command with these words."""
    programs = {word.rpartition("/")[2] for word in words}
    own = {code for program, code in _OWN_CODES.items() if program in programs}
    # mocha, among others, exits with the number of failures.
    return {1, *own, failures if failures < _FIRST_OF_THE_SHELL else 1}
