"""The search for gaps, under real runners. In each sample, `GAP words` ends a line that has such a gap."""

import re
import shutil
import sys

import pytest

from harness.git import trees
from harness.git.objects import FILE
from harness.git.repo import Repo
from harness.model.settings import Config
from harness.model.tests import is_test_material
from harness.proof import gaps, work
from harness.proof.challenge import challenge
from harness.proof.checks import Checks
from tests.suites.runners.conftest import PATH, TOOLS

PYTEST = f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 '{sys.executable}' -m pytest -q"
PYTHON = '''"""A shop."""
from __future__ import annotations
import functools, logging, os

def fee(total):
    if total >= 50:  # GAP `>` in place of `>=`
        return 0
    return 5

def note(text):
    if "\\n" in text or "\\r" in text:  # GAP the loss of `or "\\r" in text`
        raise ValueError("one line" if text else "")
    if text.startswith("!"):
        logging.warning("loud %s", text)
    if text is None or text.isdigit():
        text = int(text)  # GAP no test runs `text = int(text)`
        return text
    return text

class Cart:
    def __init__(self): self.items = []; self.count = 0
    def add(self, item, reverse=False):
        self.items.append(item)
        self.count += 1  # GAP the loss of `self.count += 1`
        self.items.sort(reverse=reverse)  # GAP the loss of `self.items.sort
    def __repr__(self): ...
    def hook(self): raise NotImplementedError

def audit(entries):  # GAP if `audit` does nothing
    entries.append("seen")

def refund(total):  # GAP no test runs `refund`
    return -total

def countdown(n):
    while n:
        n -= 1
    return n

def doubled(items):
    if len(items) == 0:
        return []
    return [2 * item for item in items]

def last(items):
    return items[len(items) - 1] if items else None

def fits(text, limit):
    if len(text) > limit:
        raise ValueError
    return len(text) >= 3  # GAP `len(text)` equals `3`

def label(count):
    return "item" if count == 1 else "items"  # GAP `count == 1` is true

def words(lines, is_muted):
    if is_muted:
        return []
    found = []
    for line in lines:
        if not line:
            continue
        found.append(line)
    if len(found) != 0:
        return found
    return []

def show(path):
    if os.name == "nt":
        path = path.lower()
    if path == "-":
        print(
            f"Reading {path}"
        )
    print(path)  # GAP the loss of `print(path)`
    return path

def is_free(price):
    if price == 0:
        return True
    return False  # GAP no test runs `return False`

def group(): return lambda function: function  # pragma: no cover
@group()
def orders():
    pass

@functools.cache
def table():
    found = {}
    found["a"] = 1
    return found

def overdue(column):
    if column is not None:
        return column < 28
    # This should never be reached,
    # but mypy cannot tell.
    problem = "no column"
    raise RuntimeError(problem)

def greeting(words):
    words.append("hello")
    return words
GREETING = greeting([])
'''
PYTHON_TESTS = """import pytest, shop
def test_fee(): assert [shop.fee(10), shop.fee(90)] == [5, 0]
def test_note():
    assert shop.note("a") == "a"
    with pytest.raises(ValueError): shop.note("a\\nb")
def test_cart():
    cart = shop.Cart(); cart.add(1); shop.audit([])
    assert cart.items == [1]
def test_countdown(): assert shop.countdown(3) == 0 and shop.last([1, 2]) == 2
class Column:
    __lt__, __le__ = (lambda *_: "below"), (lambda *_: "up to")
def test_query(): assert shop.overdue(Column()) == "below"
def test_doubled(): assert shop.doubled([]) == [] and shop.doubled([1]) == [2]
def test_words(): assert shop.words(["a"], False) == ["a"] and shop.label(2) == "items" and shop.is_free(0)
def test_show(): assert shop.show("a") == "a"
def test_fits():
    assert shop.fits("long", 9) and not shop.fits("", 9)
    with pytest.raises(ValueError): shop.fits("long", 2)
def test_first_use(): shop.table()
def test_later_use(): assert shop.table() == {"a": 1} and shop.GREETING == ["hello"]
"""
SCRIPT = """'use strict'
function fee(total) {
  if (total >= 50) return 0 // GAP `>` in place of `>=`
  else return 5
}
function note(text, seen) {
  if (!seen) return
  if (text.includes('\\n') || text.includes('\\r')) throw new Error('one line') // GAP `|| text.includes
  if (text === 'debug') console.log(text)
  for (let n = 0; n !== 1; n++) seen.push(text) // GAP the loss of `seen.push(text)`
  if (text === '') {
    return 'empty' // GAP no test runs `return 'empty'`
  }
  return text
}
const said = (error) => (error instanceof Error ? error.message : String(error))
const sizes = (rows) => (rows && Array.isArray(rows) ? rows.map(String) : [])
const refund = (total) => -total // GAP no test runs `refund`
"""
SCRIPT_TESTS = """test('fee', () => assert.deepEqual([fee(10), fee(90)], [5, 0]))
test('note', () => { assert.equal(note('a', []), 'a'); assert.throws(() => note('a\\n', [])) })
test('guards', () => assert.deepEqual([said(new Error('a')), sizes([1]), sizes()], ['a', ['1'], []]))
"""
NAMES = "{ fee, note, said, sizes, refund }"


@pytest.fixture
def search(repo, monkeypatch):
    monkeypatch.setenv("PATH", PATH)

    def search(command, files, before=None, seconds=600, way=gaps.find, tests=(), also=None):
        with Repo.open(str(repo.path)) as git:
            old, new = (
                trees.edit(
                    git.objects,
                    None,
                    {p: (FILE, git.objects.put("blob", t.encode())) for p, t in side.items()},
                )
                for side in (before or {}, files)
            )
            commands = [command, *filter(None, [also])]
            config = Config({"suites": [{"name": f"s{n}", "run": one} for n, one in enumerate(commands)]})
            checks = Checks(
                config, config.commands, list(tests), test_files=[*filter(is_test_material, files)]
            )
            piece = work.find(git, new, [work.Change(old, new)], checks)
            return way(git, piece, checks, git.head(), *[seconds] * (way is gaps.find))

    return search


def assert_marked(found, source):
    expected = {
        n: mark[1] for n, line in enumerate(source.split("\n"), 1) if (mark := re.search("GAP (.*)", line))
    }
    details = {gap.line: gap.detail for gap in found.gaps}
    assert found.left_out == [] and len(details) == len(found.gaps)
    assert {
        n: expected[n] if expected.get(n, "\0") in text else text for n, text in details.items()
    } == expected


def test_python(search):
    found = search(PYTEST, {"shop.py": PYTHON, "test_shop.py": PYTHON_TESTS})
    assert_marked(found, PYTHON)
    assert "audit" in found.gaps[0].detail and not found.notices_nothing
    faint = [gap.detail.split("`")[1] for gap in found.gaps if gap.is_faint]
    assert sorted(faint) == ["count == 1", "len(text)", "refund", "return False", "total"]
    assert [gap.is_faint for gap in found.gaps] == sorted(gap.is_faint for gap in found.gaps)
    unnoticed = {one.name: one.is_run for one in found.added if one.is_noticed is False}
    assert unnoticed == {"audit": True, "refund": False}


@pytest.mark.parametrize(
    ("command", "head"),
    [
        ("node --test", "const test = require('node:test')"),
        pytest.param("jest", "", marks=pytest.mark.slow),
        pytest.param("mocha shop.test.js", "const test = it", marks=pytest.mark.slow),
    ],
)
def test_javascript(search, command, head):
    if not shutil.which(command.split()[0], path=PATH):
        pytest.skip("needs the runner")
    tests = f"{head}\nconst assert = require('node:assert'), {NAMES} = require('./shop.js')\n{SCRIPT_TESTS}"
    files = {"shop.js": f"{SCRIPT}module.exports = {NAMES}\n", "shop.test.js": tests, "package.json": "{}"}
    assert_marked(search(command, files), SCRIPT)


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("vitest", path=PATH), reason="needs vitest")
def test_typescript_in_one_vitest(search):
    source = SCRIPT.replace("(total)", "(total: number)") + f"export {NAMES}\n"
    tests = f"import assert from 'node:assert'\nimport {NAMES} from './shop'\n{SCRIPT_TESTS}"
    files = {"shop.ts": source, "shop.test.ts": tests, "package.json": '{"type": "module"}'}
    assert_marked(search("vitest run --globals", files), source)


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("tsc", path=PATH), reason="needs TypeScript's compiler")
def test_the_marks_neither_trouble_a_compiler_nor_hide_an_error_from_it(search):
    command = "tsc --strict --module commonjs --target es2022 shop.ts && node --test shop.test.js"
    source = (
        "export function size(a: string | null) {\n  return a !== null && a.length > 2 // GAP equals\n}\n"
    )
    test = "const { size } = require('./shop.js'), { ok } = require('node:assert')\n"
    test += "require('node:test')('size', () => ok(size('long') && !size('')))\n"
    assert_marked(search(command, {"shop.ts": source, "shop.test.js": test}), source)
    found = search(command, {"shop.ts": source.replace("a !== null && ", ""), "shop.test.js": test})
    assert not found.run.results[command].succeeded


HALF = "def half(n):\n    if n < 5:\n        return 0\n    return n / 2\n"
IDLE = "import shop\nshop.half(8)\n"
SCRIPT_ALONE = f"'{sys.executable}' test_shop.py"


def test_only_changed_lines_count_and_a_test_that_fails_anyway_holds_nothing(search):
    old = HALF.replace("n / 2", "n // 2")
    tests = "import shop\ndef test_it(): shop.half(8)\ndef test_broken(): assert shop.half(1) == 9\n"
    found = search(PYTEST, {"shop.py": HALF, "test_shop.py": tests}, {"shop.py": old})
    assert (found.gaps, found.added, found.left_out) == ([], [], [])
    assert found.run.outcomes([PYTEST])["test_shop.py::test_broken"] == "failed"


def test_a_stub_and_a_function_that_is_mocked_come_first(search):
    source = "def a(): return 1\ndef b(): return 2\ndef c():\n    raise NotImplementedError\n"
    tests = "import shop\ndef test_it(monkeypatch): monkeypatch.setattr(shop, 'b', int)\n"
    assert [gap.line for gap in search(PYTEST, {"shop.py": source, "test_shop.py": tests}).gaps] == [2, 3, 1]


def test_a_stub_that_the_tests_run_is_a_gap_too(search):
    source = "def actions(key):\n    return ''\ndef sql(key):\n    return key + actions(key)\n"
    tests = "import shop\ndef test_it(): assert shop.sql('a') == 'a'\n"
    found = search(PYTEST, {"shop.py": source, "test_shop.py": tests})
    assert [(gap.line, gap.detail) for gap in found.gaps] == [
        (1, "no test notices that `actions` is only a stub")
    ]


def test_of_functions_that_no_test_runs_the_one_that_does_most_comes_first(search):
    source = "def a(n): return -n\ndef b(n):\n    n += 2\n    return n\n" + HALF
    found = search(PYTEST, {"shop.py": source, "test_shop.py": "import shop\ndef test_it(): pass\n"})
    assert [gap.line for gap in found.gaps] == [5, 2, 1]


def test_a_getter_is_no_gap_and_a_helper_is_part_of_its_caller_s(search):
    source = "def a(n): return n.real\ndef b(n): return c(-n)\ndef c(n):\n    n += 2\n    return b(n)\n"
    found = search(PYTEST, {"shop.py": source, "test_shop.py": "import shop\ndef test_it(): pass\n"})
    assert [gap.line for gap in found.gaps] == [3] and len(found.added) == 3


def test_an_unrun_example_or_migration_and_a_value_behind_a_condition_are_no_gaps(search):
    source = "def sized(n):\n    return n != 1 and [n]\n"
    tests = "import shop\ndef test_it(): assert [shop.sized(1), shop.sized(2)] == [False, [2]]\n"
    aside = dict.fromkeys(["examples/half.py", "shop/migrations/first.py", "features/steps/a.py"], HALF)
    found = search(PYTEST, {"shop.py": source, "test_shop.py": tests, **aside})
    assert (found.gaps, found.left_out) == ([], [])


def test_a_suite_that_fails_whole_spares_only_the_files_that_the_others_do_not_reach(search):
    files = {"shop.py": HALF, "other.py": HALF, "test_shop.py": IDLE}
    found = search(SCRIPT_ALONE, files, also="exit 2")
    assert {gap.file for gap in found.gaps} == {"shop.py"}
    assert found.left_out == ["No gaps were looked for in other.py, as `exit 2` fails."]


def test_tests_that_notice_no_new_function(search):
    assert search(SCRIPT_ALONE, {"shop.py": HALF, "test_shop.py": IDLE}).notices_nothing


def test_what_the_budget_leaves_is_said_and_is_no_gap(search):
    found = search(SCRIPT_ALONE, {"shop.py": HALF, "test_shop.py": IDLE}, seconds=0.0001)
    assert [gap.line for gap in found.gaps] == [3, 2] and not found.notices_nothing
    assert found.left_out == ["The budget left 1 of 1 changes untried."]


@pytest.mark.parametrize(
    ("check", "said"),
    [
        ("assert inspect.getsource(shop.half).count('if') == 1", "fails with marks in the code"),
        (
            "subprocess.run([sys.executable, '-c', 'import shop; shop.half(1), shop.half(8)'], env={})",
            "no clear answer",
        ),
    ],
)
def test_what_cannot_be_told_is_no_gap(search, check, said):
    tests = f"import inspect, subprocess, sys, shop\n{check}\n"
    found = search(SCRIPT_ALONE, {"shop.py": HALF.replace("n < 5", "n == 1"), "test_shop.py": tests})
    assert found.gaps == [] and said in found.left_out[0] and not found.notices_nothing


def test_a_script_that_the_tests_read_as_text_hides_no_gap_of_other_files(search):
    tests = IDLE + f"assert open('page.js').read() == {SCRIPT!r}\n"
    found = search(SCRIPT_ALONE, {"shop.py": HALF, "page.js": SCRIPT, "test_shop.py": tests})
    assert {gap.file for gap in found.gaps} == {"shop.py"} and "page.js" in found.left_out[0]


def test_a_script_that_may_run_in_a_browser_is_left_out_as_an_unknown_language_is(search):
    found = search("true", {"page.js": SCRIPT, "page.rb": "p 1"})
    assert found.gaps == [] and not found.notices_nothing
    assert "page.js" in found.left_out[0] and "page.rb" in found.left_out[1]


GO_TEST = 'package m\nimport "testing"\nfunc TestIt(t *testing.T) { if used() != 1 { t.Fail() } }\n'
JAVA_TEST = "class MTest { public static void main(String[] a) { System.exit(M.used() - 1); } }"
COMPILED = {
    "cc": (
        "cc -std=c89 -Wall -Wextra -Wpedantic -Werror m.c test.c && ./a.out",
        {
            "m.c": "int used(void) { return 1; }\nint idle(void) { return 2; }\n",
            "test.c": "int used(void);\nint main(void) { return used() - 1; }\n",
        },
    ),
    "c++": (
        "c++ -Wall -Werror test.cc && ./a.out",
        {
            "m.hpp": "constexpr int one() { return 1; } inline int used() { return one(); }\n"
            "inline int idle() { return 2; }\n",
            "test.cc": '#include "m.hpp"\nint main() { return used() - 1; }\n',
        },
    ),
    "go": (
        "go test ./...",
        {
            "m.go": "package m; func used() int { return 1 }\nfunc idle() int { return 2 }\n",
            "m_test.go": GO_TEST,
            "go.mod": "module m\n\ngo 1.20\n",
        },
    ),
    "rustc": (
        "rustc --edition 2021 -D warnings --test m.rs && ./m",
        {
            "m.rs": "pub const fn one() -> u8 { 1 } pub fn used() -> u8 { one() }\n"
            "pub fn idle() -> u8 { 2 }\n"
            "#[test] fn it() { assert_eq!(used(), 1) }\n"
        },
    ),
    "javac": (
        "javac -Xlint:all -Werror M.java MTest.java && java MTest",
        {
            "M.java": "class M { static int used() { return 1; }\nstatic int idle() { return 2; } }\n",
            "MTest.java": JAVA_TEST,
        },
    ),
}


@pytest.mark.parametrize(
    "tool", [pytest.param(one, marks=[pytest.mark.slow] * (one != "cc")) for one in COMPILED]
)
def test_a_function_that_no_test_runs_in_a_compiled_language(search, monkeypatch, tool):
    if not shutil.which(tool, path=PATH):
        pytest.skip("needs the compiler")
    monkeypatch.setenv("GOCACHE", str(TOOLS / "go-cache"))
    found = search(*COMPILED[tool])
    assert [(gap.line, gap.kind, gap.detail) for gap in found.gaps] == [(2, "not-run", "no test runs `idle`")]
    assert not found.notices_nothing


def test_the_challenge_names_them_too_and_does_without_marks_that_do_not_build(search):
    command, files = COMPILED["cc"]
    answer = search(command, files, way=challenge)
    assert (answer.result, [one.name for one in answer.not_run]) == ("fails-without", ["idle"])
    answer = search(f"! grep -q stdio m.c && {command}", files, way=challenge)
    assert (answer.result, answer.not_run) == ("fails-without", [])
