"""Real runners and compilers, on work whose changed tree may fail for the wrong reason."""

import shutil
import sys

import pytest

from tests.proof.challenge.starting import begin, result

pytestmark = pytest.mark.slow

PYTEST = f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 '{sys.executable}' -m pytest -q"
ALIAS = """def _new(): return 1
def __getattr__(name):
    if name == "old": return _new
    raise AttributeError(name)
"""
TABLE = "def build(): return {'a': 1}\nTABLE = build()\n"
DECORATED = "def logged(fn):\n    return lambda a: fn(a)\n@logged\ndef same(a): return a\n"


@pytest.mark.parametrize(
    ("code", "check", "expected"),
    [
        (ALIAS, "calc.old is calc._new", "fails-without"),
        (TABLE, "calc.TABLE == {'a': 1}", "fails-without"),
        (TABLE + "A = TABLE['a']\n", "callable(calc.build)", "passes-emptied"),
        (DECORATED, "callable(calc.same)", "passes-emptied"),
        ("LIMIT = 5\n", "calc.LIMIT == 5", "fails-without"),
        ("LIMIT = 5\n", "hasattr(calc, 'LIMIT')", "passes-emptied"),
        ("class Full(Exception): pass\n", "calc.Full", "cannot-run"),
    ],
)
def test_python(folder, code, check, expected):
    begin(folder, PYTEST, {"calc.py": ""})
    folder.write("calc.py", code)
    folder.write("NEWS.md", "Words that no test reads.\n")
    folder.write("test_calc.py", f"import calc\ndef test_it(): assert {check}\n")
    assert result(folder) == expected


@pytest.mark.skipif(not shutil.which("node"), reason="needs node")
@pytest.mark.parametrize(
    ("check", "expected"), [("calc.add(1, 2) === 3", "fails-without"), ("calc.add", "cannot-run")]
)
def test_a_function_that_the_module_needs_to_load_is_left_whole(folder, check, expected):
    begin(folder, "node --test", {"calc.js": ""})
    folder.write("calc.js", "const table = () => [1]\nconst [one] = table()\nexports.add = (a, b) => a + b\n")
    use = "const calc = require('./calc.js'), assert = require('node:assert')"
    folder.write("calc.test.js", f"{use}\nrequire('node:test')('adds', () => assert({check}))\n")
    assert result(folder) == expected


@pytest.mark.skipif(not shutil.which("c++"), reason="needs a compiler")
@pytest.mark.parametrize(
    ("code", "check", "expected"),
    [
        ("int make(int n) { return n; }", "make(2) != 2", "fails-without"),
        ("int make(int n) { return n; }", "make(2) < 0", "passes-emptied"),
        ("struct N { N(int) {} } one(1); N &make() { return one; }", "!&make", "cannot-run"),
    ],
)
def test_a_broken_build_is_no_proof_where_the_check_only_gives_an_exit_code(project, code, check, expected):
    (id,) = project.json("plan", "add", "Make", "--verify", "c++ -w test.cc -o a.local && ./a.local")[
        "features"
    ]
    project.write("make.h", f"// A namespace would do too.\n{code}\n")
    project.write("test.cc", f'#include "make.h"\nint main() {{ return {check}; }}\n')
    assert result(project, id) == expected
