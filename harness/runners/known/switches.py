"""Tell by its name what an option of a C or C++ build turns on."""

from __future__ import annotations

_VERB = "(?:build|enable|enabled|with|opt|option|run|compile|include|make)"
_TESTS = "(?:unit_?)?test(?:s|ing|_?suite)?"
_NEGATIVE = {"no", "not", "disable", "skip", "without", "exclude"}
# Such tests need other tools or much time.
_SPECIAL = {"fuzz", "perf", "performance", "stress", "long", "slow", "valgrind", "integration", "install"}
_EXTRAS = set("doc docs documentation doxygen example examples samples benchmark benchmarks werror".split())


def turns_extras_on(name: str) -> bool:
    """What the tests do not need: documents, examples, benchmarks, and warnings that count as errors."""
    words = name.lower().split("_")
    return _NEGATIVE.isdisjoint(words) and (words[-1] in _EXTRAS or words[-2:] == ["as", "errors"])


def turns_tests_on(name: str, project: str) -> bool:
    """True for FOO_BUILD_TESTS and FOO_TESTS, but not for FOO_BUILD_CUDA_TESTS or FOO_WITHOUT_TESTS."""
    import re

    name, project = (re.sub(r"\W", "_", text.lower()) for text in (name, project))
    if (_NEGATIVE | _SPECIAL).intersection(name.split("_")):
        return False
    start = rf"(?:\w*_)?{_VERB}_?|(?:{re.escape(project)}|[^_]+)_|"
    # A project made by cmake-init has its tests behind its developer mode.
    return bool(re.fullmatch(rf"(?:{start}){_TESTS}(?:_{_VERB})?|\w+_developer_mode", name))
