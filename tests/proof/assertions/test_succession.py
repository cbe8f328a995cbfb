"""Which new tests hold an old test's assertions. The ids are those that the runner would give."""

import sys

import pytest

from harness.proof.assertions.likeness import Leeway
from harness.proof.assertions.succession import Succession, follow

HEAD = "import pytest, calc\n"
ONE, TWO = "assert calc.add(1, 2) == 3", "assert calc.add(2, 2) == 4"


def plain(**bodies):
    return "".join(f"def {name}():\n    {body}\n" for name, body in bodies.items())


def table(rows, body="assert calc.add(*pair) == total", name="t"):
    return f"@pytest.mark.parametrize('pair, total', {rows})\ndef {name}(pair, total):\n    {body}\n"


def became(old, old_ids, new, new_ids, leeway=None, path="t.py"):
    """Ids are separated by `|`. With no new ids, they are taken from the source."""
    head = HEAD if path.endswith(".py") else ""
    found = follow(
        {path: (head + old).encode()},
        {path: (head + new).encode()},
        {f"{path}::{name}": ["F1"] for name in old_ids.split("|")},
        new_ids and [f"{path}::{name}" for name in new_ids.split("|")],
        lambda: leeway or Leeway(),
    )

    def short(tests):
        return sorted(test.partition("::")[2] for test in tests)

    told = {short([test])[0]: "|".join(short(heirs)) for test, heirs in found.heirs.items()}
    marks = {"lost": found.losses, "doubt": found.doubtful, "gone": found.gone, "unread": found.unread}
    return told | {mark: short(tests) for mark, tests in marks.items() if tests}


UNITTEST = """
class T(unittest.TestCase):
    def setUp(self):
        self.cart = calc.Cart(1)
    def test_it(self):
        self.assertEqual(self.cart.total(), 3)
        self.assertRaises(TypeError, calc.add, 1, None)
        self.assertAlmostEqual(calc.half(1), 0.5)
        with self.assertRaisesRegex(KeyError, "no") as caught:
            calc.get("x")
        self.assertIn("x", str(caught.exception))
"""
PYTEST = """
@pytest.fixture
def cart():
    return calc.Cart(1)
def test_cart(cart):
    assert cart.total() == 3
    with pytest.raises(TypeError):
        calc.add(1, None)
    assert calc.half(1) == pytest.approx(0.5)
    with pytest.raises(KeyError, match="no") as info:
        calc.get("x")
    assert "x" in str(info.value)
"""
ROWS = table("[((1, 2), 3), ((2, 2), 4)]")
IDS = "t[pair0-3]|t[pair1-4]"
SET_UP = "got = calc.add(*pair)\n    assert got == total"
RANDOM = table("[(uuid(), 1), (uuid(), 1)]")
OPAQUE = table("cases()")
STEPS = "c = calc.C()\n    assert c.n == {}\n    c.step()\n    assert c.n == {}"

CASES = {
    "renamed": (plain(a=ONE), "a", plain(b=ONE), "b", {"a": "b"}),
    "names exchanged": (plain(a=ONE, b=TWO), "a|b", plain(b=ONE, a=TWO), "a|b", {"a": "b", "b": "a"}),
    "renamed and extended": (plain(a=ONE), "a", plain(b=f"{TWO}; {ONE}"), "b", {"a": "b"}),
    "renamed with a variable": (
        plain(a=ONE),
        "a",
        plain(b="r = calc.add(1, 2); assert r == 3"),
        "b",
        {"a": "b"},
    ),
    "no assertion": (plain(a="calc.run(1)"), "a", plain(b="calc.run(1)"), "b", {"a": "b"}),
    "split": (plain(a=f"{ONE}; {TWO}"), "a", plain(a=ONE, b=TWO), "a|b", {"a": "a|b"}),
    "split, with no results": (
        plain(a=f"{ONE}; {TWO}"),
        "a",
        plain(a=ONE, test_b=TWO),
        None,
        {"a": "a|test_b"},
    ),
    "split, with its set-up made another way": (
        plain(a=f"{ONE}; cart = calc.Cart(); assert cart.total() == 0"),
        "a",
        plain(a=ONE, b="cart = calc.new_cart(); assert cart.total() == 0"),
        "a|b",
        {"a": "a|b", "doubt": ["a"]},
    ),
    "merged": (plain(a=ONE, b=TWO), "a|b", plain(a=f"{ONE}; {TWO}"), "a", {"b": "a"}),
    "into a table": (plain(a=ONE, b=TWO), "a|b", ROWS, IDS, {"a": "t[pair0-3]", "b": "t[pair1-4]"}),
    "out of a table": (ROWS, IDS, plain(a=ONE, b=TWO), "a|b", {"t[pair0-3]": "a", "t[pair1-4]": "b"}),
    "to pytest": (UNITTEST, "T::test_it", PYTEST, "test_cart", {"T::test_it": "test_cart"}),
    "ids that mean other rows now": (
        table("[((1, 2), 3), ((2, 1), 3)]", SET_UP),
        "t[pair0-3]|t[pair1-3]",
        table("[((0, 3), 3), ((1, 2), 3), ((2, 1), 3)]", SET_UP),
        "t[pair0-3]|t[pair1-3]|t[pair2-3]",
        {"t[pair0-3]": "t[pair1-3]", "t[pair1-3]": "t[pair2-3]"},
    ),
    "repeated row": (
        table("[((1, 2), 3), ((2, 2), 4), ((1, 2), 3)]"),
        IDS + "|t[pair2-3]",
        ROWS,
        IDS,
        {"t[pair2-3]": "t[pair0-3]"},
    ),
    "random ids": (RANDOM, "t[a]|t[b]", RANDOM + "#", "t[c]|t[d]", {"t[a]": "t[c]", "t[b]": "t[d]"}),
    "repeated test": (plain(a=ONE, b=ONE), "a|b", plain(a=ONE), "a", {"b": "a", "doubt": ["b"]}),
    "renamed with other set-up": (
        plain(a="c = calc.C(1); assert c.n == 0"),
        "a",
        plain(b="c = calc.C(2); assert c.n == 0"),
        "b",
        {"a": "b", "doubt": ["a"]},
    ),
    "deleted": (plain(a=ONE), "a", plain(b="assert calc.mul(1, 3) == 3"), "b", {"gone": ["a"]}),
    "deleted beside a look-alike": (
        plain(a="r = calc.add(1, 2); assert r == 3"),
        "a",
        plain(b="r = calc.mul(1, 3); assert r == 3"),
        "b",
        {"gone": ["a"]},
    ),
    "deleted, with steps of its own": (
        plain(a=ONE, b=f"calc.mode(2); {ONE}"),
        "a|b",
        plain(a=ONE),
        "a",
        {"gone": ["b"]},
    ),
    "renamed and skipped": (plain(a=ONE, c=TWO), "a|c", plain(b=ONE, c=TWO), "c", {"gone": ["a"]}),
    "renamed and emptied": (plain(a=ONE), "a", plain(b="pass"), "b", {"gone": ["a"]}),
    "renamed and loosened": (
        plain(a=ONE),
        "a",
        plain(b="assert calc.add(1, 2)"),
        "b",
        {"a": "b", "lost": ["a"]},
    ),
    "renamed and guarded": (plain(a=ONE), "a", plain(b=f"if calc.on: {ONE}"), "b", {"a": "b", "lost": ["a"]}),
    "weakened beside a twin": (
        plain(a=ONE, b=ONE),
        "a|b",
        plain(a=ONE, b="assert calc.add(1, 2)"),
        "a|b",
        {"lost": ["b"]},
    ),
    "split with a loss": (plain(a=f"{ONE}; {TWO}"), "a", plain(b=ONE), "b", {"a": "b", "lost": ["a"]}),
    "values swapped": (
        plain(a=STEPS.format(0, 1)),
        "a",
        plain(b=STEPS.format(1, 0)),
        "b",
        {"a": "b", "lost": ["a"]},
    ),
    "lost row that only set-up reads": (
        table("[((1, 2), 3), ((2, 1), 3)]", SET_UP),
        "t[pair0-3]|t[pair1-3]",
        table("[((1, 2), 3), ((0, 3), 3)]", SET_UP),
        "t[pair0-3]|t[pair1-3]",
        {"lost": ["t[pair1-3]"]},
    ),
    "lost row of an unseen table": (
        OPAQUE,
        "t[a]|t[b]",
        table("cases()", name="u"),
        "u[b]",
        {"t[b]": "u[b]", "gone": ["t[a]"]},
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_what_becomes_of_a_python_test(case):
    *change, expected = CASES[case]
    assert became(*change) == expected


@pytest.mark.parametrize(
    ("new", "ids", "expected"),
    [
        ("describe('sum', () => { it('a', () => {A}); it('b', () => {B}) })", "sum > a|sum > b", None),
        ("it.each([[1, 3], [2, 4]])('n %i', (n, sum) => expect(add(n, 2)).toBe(sum))", "n 1|n 2", None),
        (
            "it.each([{n: 1, s: 3}, {n: 2, s: 4}])('n $n', (r) => expect(add(r.n, 2)).toBe(r.s))",
            "n 1|n 2",
            None,
        ),
        (
            "for (let {n, s} of [{n: 1, s: 3}, {n: 2, s: 4}]) it(`n ${n}`, () => expect(add(n, 2)).toBe(s))",
            "n 1|n 2",
            None,
        ),
        ("describe('sum', () => { it('a', () => {A}); it('b', () => {A}) })", "sum > a|sum > b", ["add > b"]),
    ],
)
def test_what_becomes_of_javascript_tests(new, ids, expected):
    old = "describe('add', () => { it('a', () => {A}); it('b', () => {B}) })"
    old, new = (
        text.replace("{A}", "expect(add(1, 2)).toBe(3)").replace("{B}", "expect(add(2, 2)).toBe(4)")
        for text in (old, new)
    )
    found = became(old, "add > a|add > b", new, ids, path="t.test.js")
    assert found.pop("lost", None) == expected
    assert found == dict(zip(["add > a", "add > b"], ids.split("|"), strict=True))


@pytest.mark.parametrize(
    ("old", "new", "mark"),
    [
        ("Exception", "calc.Bad", None),
        ("LookupError", "KeyError", None),
        ("(KeyError, TypeError)", "TypeError", None),
        ("ValueError", "calc.Bad", "doubt"),
        ("KeyError", "LookupError", "lost"),
        ("calc.Bad", "ValueError", "lost"),
        ("TypeError", "(KeyError, TypeError)", "lost"),
    ],
)
def test_an_expected_error_may_narrow(old, new, mark):
    before, after = (plain(a=f"with pytest.raises({error}): calc.f()") for error in (old, new))
    assert became(before, "a", after, "a") == ({mark: ["a"]} if mark else {})


@pytest.mark.parametrize(
    ("old", "new", "kept"),
    [
        (f"{ONE}; {ONE}", ONE, True),
        (f"{ONE}; calc.step(); {ONE}", f"{ONE}; calc.step()", False),
        ("assert calc.f()", "assert calc.f() is True", True),
        ("assert calc.f() is not None", "assert calc.f() == 3", True),
        ("assert calc.f()", "assert calc.f() == 0", False),
        ("assert calc.f() in {1, 2}", "assert calc.f() in {1}", True),
        ("assert calc.f() in {1}", "assert calc.f() in {1, 2}", False),
    ],
)
def test_an_assertion_may_tighten_and_a_repetition_may_go(old, new, kept):
    assert became(plain(a=old), "a", plain(a=new), "a") == ({} if kept else {"lost": ["a"]})


def test_a_test_may_follow_a_name_that_the_product_has_dropped():
    old, new = plain(test_add=ONE), plain(test_plus=ONE.replace("add", "plus"))
    renamed = Leeway(dropped={"add"}, coined={"plus"})
    assert became(old, "test_add", new, "test_plus", renamed) == {
        "test_add": "test_plus",
        "doubt": ["test_add"],
    }
    assert became(old, "test_add", new, "test_plus", Leeway(coined={"plus"})) == {"gone": ["test_add"]}
    assert "lost" in became(old, "test_add", new.replace("== 3", "> 0"), "test_plus", renamed)


def test_a_test_may_follow_a_respelled_name_whose_alias_stays():
    old, new = plain(a=ONE), plain(a=ONE.replace("add", "_add"))
    assert became(old, "a", new, "a", Leeway(coined={"_add"})) == {"doubt": ["a"]}


def test_a_result_that_is_read_through_other_set_up_cannot_be_judged():
    old = plain(a="f = open('a'); assert f.read() == 'x'")
    new = plain(a="p = Path('a'); assert p.read_text() == 'x'")
    assert became(old, "a", new, "a") == {"doubt": ["a"]}
    assert became(old, "a", old.replace("read", "name"), "a") == {"lost": ["a"]}


def test_assertions_that_go_to_a_helper_in_another_file_cannot_be_judged():
    old, new = plain(a=ONE), plain(a="check(calc.add(1, 2), 3)")
    assert became(old, "a", new, "a", Leeway(helpers={"check": {"helpers.py"}})) == {"doubt": ["a"]}
    assert became(old, "a", new, "a") == {"lost": ["a"]}


SHAPES = {
    "functions": ("t.py", "{}", "def {name}{n}(): assert f({n}) == {n}\n", "{name}{n}"),
    "twins": ("t.py", "{}", "def {name}{n}(): assert f() == 1\n", "{name}{n}"),
    "methods": ("t.py", "class T:\n{}", " def {name}{n}(self): assert f({n})\n", "T::{name}{n}"),
    "rows": ("t.py", "@mark.parametrize('n', [{}])\ndef {name}(n): assert f(n)", "{n},", "{name}[{n}]"),
    "titles": ("t.js", "{}", "it('{name} {n}', () => assert(f({n})));", "{name} {n}"),
}


@pytest.mark.slow
@pytest.mark.parametrize("shape", SHAPES)
def test_the_calls_grow_in_step_with_the_renamed_tests(shape):
    path, whole, part, id = SHAPES[shape]

    def calls(count):
        old, new = (
            whole.format("".join(part.format(name=name, n=n) for n in range(count)), name=name).encode()
            for name in ("test_a", "test_b")
        )
        was, now = (
            [f"{path}::{id.format(name=name, n=n)}" for n in range(count)] for name in ("test_a", "test_b")
        )
        events = []
        sys.setprofile(lambda *_: events.append(None))
        try:
            found = follow({path: old}, {path: new}, {test: ["F1"] for test in was}, now)
        finally:
            sys.setprofile(None)
        assert found == Succession(heirs={a: [b] for a, b in zip(was, now, strict=True)})
        return len(events)

    calls(1)
    assert calls(200) < 11 * calls(20)


def parsing(module, wanted="== []"):
    return f"import {module}\ndef test_empty():\n    assert {module}.parse('') {wanted}\n".encode()


def siblings(own, other, leeway):
    """`a.py` had a test of `csv_in`. It is now `own`, and `b.py` is new."""
    new = {path: source for path, source in {"a.py": own, "b.py": other}.items() if source}
    passing = [f"{path}::test_empty" for path in new]
    return follow({"a.py": parsing("csv_in")}, new, {"a.py::test_empty": ["F1"]}, passing, lambda: leeway)


WROTE_PARSE = Leeway(written={"parse"}, given_up={"yaml_in": set()})
MOVED = {"a.py::test_empty": ["b.py::test_empty"]}


@pytest.mark.parametrize("leeway", [WROTE_PARSE, Leeway()], ids=["new module", "old module"])
def test_a_like_test_of_another_module_does_not_make_up_for_a_weakened_one(leeway):
    found = siblings(parsing("csv_in", "is not None"), parsing("yaml_in"), leeway)
    assert (found.heirs, list(found.losses)) == ({}, ["a.py::test_empty"])


def test_a_like_test_of_a_new_module_does_not_make_up_for_a_deleted_one():
    assert siblings(None, parsing("yaml_in"), WROTE_PARSE) == Succession(gone={"a.py::test_empty"})


@pytest.mark.parametrize(
    "leeway",
    [Leeway(), Leeway(written={"parse"}, given_up={"csv_in": set(), "yaml_in": set()})],
    ids=["both modules were there", "the old one may have become a wrapper"],
)
def test_a_move_to_another_module_is_in_doubt_where_nothing_tells(leeway):
    found = siblings(None, parsing("yaml_in"), leeway)
    assert found == Succession(heirs=MOVED, doubtful={"a.py::test_empty"})


@pytest.mark.parametrize(
    ("module", "leeway"),
    [("tables", Leeway(written={"parse"}, given_up={"csv_in": {"parse"}})), ("formats.csv_in", Leeway())],
    ids=["moved code", "same module"],
)
def test_a_test_moves_with_its_code(module, leeway):
    assert siblings(None, parsing(module), leeway) == Succession(heirs=MOVED)


def test_a_like_test_of_a_new_script_is_no_heir():
    def script(module):
        test = "test('empty', () => expect(parse('')).toEqual([]))"
        return f"import {{ parse }} from '../src/{module}.js'\n{test}".encode()

    old, new = {"a.test.js": script("csv")}, {"b.test.js": script("yaml")}
    found = follow(old, new, {"a.test.js::empty": ["F1"]}, ["b.test.js::empty"], lambda: WROTE_PARSE)
    assert found == Succession(gone={"a.test.js::empty"})
