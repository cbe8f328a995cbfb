"""Tell by its name whether an option of a C or C++ build turns on the project's ordinary tests."""

from __future__ import annotations

_VERB = "(?:build|enable|enabled|with|opt|option|run|compile|include|make)"
_TESTS = "(?:unit_?)?test(?:s|ing|_?suite)?"
_NEGATIVE = {"no", "not", "disable", "skip", "without", "exclude"}
# Such tests need other tools or much time.
_SPECIAL = {"fuzz", "perf", "performance", "stress", "long", "slow", "valgrind", "integration", "install"}


def turns_tests_on(name: str, project: str) -> bool:
    """True for FOO_BUILD_TESTS and FOO_TESTS, but not for FOO_BUILD_CUDA_TESTS or FOO_WITHOUT_TESTS."""
    import re

    name, project = (re.sub(r"\W", "_", text.lower()) for text in (name, project))
    if (_NEGATIVE | _SPECIAL).intersection(name.split("_")):
        return False
    start = rf"(?:\w*_)?{_VERB}_?|(?:{re.escape(project)}|[^_]+)_|"
    # A project made by cmake-init has its tests behind its developer mode.
    return bool(re.fullmatch(rf"(?:{start}){_TESTS}(?:_{_VERB})?|\w+_developer_mode", name))
