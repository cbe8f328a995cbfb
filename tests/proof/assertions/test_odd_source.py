import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.proof.assertions import SourceFile, changed, compares, empty

pytestmark = pytest.mark.slow

PYTHON = "def test_it():\n    {}\n    assert f() == {}\n"
SCRIPT = "test('test_it', () => {{ {}; expect(f()).toBe({}) }})"


def test_which_languages_are_compared():
    assert [path for path in ("a.py", "a.mts", "a.go", "a.rs", "a.json", "py") if compares(path)] == [
        "a.py",
        "a.mts",
        "a.go",
        "a.rs",
    ]


@pytest.mark.parametrize(("path", "shape"), [("a.py", PYTHON), ("a.js", SCRIPT)])
@pytest.mark.parametrize(
    "odd", ["(((", "\0\0(", "x = " + "[" * 5000 + "]" * 5000, "x = y" + ".a()" * 5000], ids=len
)
def test_source_that_cannot_be_read_gives_nothing(path, shape, odd):
    old, new = (shape.format(odd, value).encode() for value in (1, 2))
    assert changed(path, old, new, ["test_it"]) == {}
    assert empty(path, new, ["test_it"]) == set()


def test_a_test_that_parses_but_is_too_deep_to_trace_is_unknown():
    source = PYTHON.format("x = y" + ".a()" * 400, 1).encode()
    file = SourceFile("a.py", source)
    assert (file.names(), file.traces("test_it")) == (["test_it"], [])


def test_a_missing_test_gives_nothing():
    source = PYTHON.format("pass", 1).encode()
    assert changed("a.py", b"", source, ["test_it"]) == changed("a.py", source, b"", ["test_it"]) == {}


def test_values_and_helpers_that_double_at_each_step_are_still_compared():
    helpers = "".join(f"def h{i}(): h{i + 1}(); h{i + 1}()\n" for i in range(40))
    doubling = "h0(); x = [{}]" + "; x = x + x" * 60 + "\n    for y in x: assert y"
    old, new = ((helpers + PYTHON.format(doubling.format(n), "x")).encode() for n in (1, 2))
    assert list(changed("a.py", old, new, ["test_it"])) == ["test_it"]


PIECES = [
    *("x", "y = ", "f(x)", "1", "'a'", "[x, 2]", "{}", "()", "(", ")", ".", ",", " == ", " + ", "; ", "*x"),
    *("assert ", "assert", "expect", "(x)", ".toBe", ".should", ".each", "test", "return ", "...x", "() => "),
    *("self.assertEqual", "pytest.raises", "lambda: ", "[0]", ".catch", ".forEach", "range", "`${x}`"),
]


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.lists(st.sampled_from(PIECES), max_size=6).map("".join))
def test_a_comment_is_never_a_change_whatever_the_code(code):
    for path, shape, comment in (("a.py", PYTHON, b"# note\n"), ("a.ts", SCRIPT, b"// note\n")):
        source = shape.format(code, 1).encode()
        assert changed(path, source, comment + source, ["test_it"]) == {}
        assert empty(path, source, ["test_it"]) == empty(path, comment + source, ["test_it"])


def test_reading_python_loads_nothing_heavy(pytestconfig):
    program = (
        "import sys, harness.proof.assertions as a\n"
        "print(a.changed('a.py', b'def t(): assert x', b'def t(): pass', ['t']) != {},"
        " {'typing', 'dataclasses', 'tree_sitter'} & set(sys.modules))"
    )
    run = subprocess.run(
        [sys.executable, "-S", "-c", program], cwd=pytestconfig.rootpath, capture_output=True, text=True
    )
    assert run.stdout == "True set()\n", run.stderr
