"""Which functions are emptied. Python's are run here too, as that needs no other program."""

import asyncio
import re

import pytest

from harness.proof.functions import emptied


def versions(case):
    return [re.sub("«(.*?)→(.*?)»", side, case, flags=re.S).encode() for side in (r"\1", r"\2")]


def loaded(source, before=None):
    names = {"__name__": "calc"}
    exec(emptied("calc.py", before, source if isinstance(source, bytes) else source.encode()).source, names)
    return names


@pytest.mark.parametrize(
    ("path", "case"),
    [
        ("a.py", "def f(a):\n    «→'''Doc.'''  # why\n    »return «'x' + a→(\n\"x\" + a)»"),
        ("a.py", "LIMIT = «1→2»\ndef f(): return LIMIT"),
        ("a.py", "«→def f(:»"),
        ("a.ts", "const f = «a→(a)» => { «→/* why */» return «g('x', a)→(g(\"x\", a,));» }"),
        ("a.js", "«→if (import.meta.vitest) { it('a', () => { f() }) }»"),
        ("a.js", "«→function f( {»"),
        ("a.go", "package a\nfunc f() int {«→\n// why\n» return g(1«→,\n»)«→\n»}"),
        ("a.rs", "«→/// Doc.\n»fn f() -> u8 { g(1«→,») }"),
        ("a.rs", "«→#[test] fn a() { f() } #[cfg(all(test, unix))] mod t { fn helper() {} }»"),
        ("a.rs", "«→pub const fn size() -> usize { 4 }»"),
        ("build.rs", "«→fn main() { generate() }»"),
        ("a.rs", "«→#[proc_macro] pub fn m(input: TokenStream) -> TokenStream { input }»"),
        ("a.rb", "«→def f; 1; end»"),
    ],
)
def test_there_may_be_nothing_to_empty(path, case):
    assert emptied(path, *versions(case)) is None


@pytest.mark.parametrize(
    ("path", "function"),
    [
        ("a.py", "def {}(): return {}\n"),
        ("a.py", "{} = lambda: {}\n"),
        ("a.js", "exports.{} = () => {};\n"),
        ("a.jsx", "app.get('/{}', (q, r) => <p>{}</p>);\n"),
        ("a.tsx", "class {} {{ get n(): number {{ return {} }} }}\n"),
        ("a.go", "func (s *{}) N() int {{ return {} }}\n"),
        ("a.rs", "impl {} {{ fn n() -> u8 {{ {} }} }}\n"),
    ],
)
def test_new_and_changed_functions_are_emptied_and_new_ones_counted(path, function):
    same, old, changed, new = (function.format(*pair) for pair in ("a1", "b2", "b3", "c4"))
    result = emptied(path, (same + old).encode(), (new + same + changed).encode())
    assert result.added == 1
    assert [one.encode() in result.source for one in (same, changed, new)] == [True, False, False]
    assert emptied(path, old.encode(), changed.encode()).added == 0


def test_an_emptied_python_function_can_be_used_as_before():
    calc = loaded('''
import contextlib, functools
def add(a, b):
    """Adds."""
    @functools.cache
    def inner(): return a + b
    return inner()
def count(): yield 1
async def fetch():
    for n in [1]: return n
@contextlib.contextmanager
def opened(): yield 1
class Cart:
    def __init__(self): self.n = 1
    def __len__(self): return 1
    def __iter__(self): yield 1
    def __repr__(self): return "cart"
''')
    cart = calc["Cart"]()
    assert (calc["add"](1, 2), calc["add"].__doc__) == (None, "Adds.")
    assert (list(calc["count"]()), asyncio.run(calc["fetch"]())) == ([], None)
    assert (vars(cart), len(cart), list(cart), repr(cart)) == ({}, 0, [], "")
    with calc["opened"]() as value:
        assert value is None


def test_what_runs_while_a_python_module_loads_stays_whole():
    calc = loaded("""
import enum
def twice(times):
    def decorate(target):
        def wrapper(): return target() * times
        return wrapper
    return decorate
@twice(2)
def base(): return helper()
def helper(): return 2
class Plugin:
    known = []
    def __init_subclass__(cls): cls.known.append(cls)
    def __init__(self): self.size = self.measure()
    def measure(self): return 3
    def work(self): return 1
class First(Plugin): pass
class Planet(enum.Enum):
    EARTH = 5
    def __init__(self, mass): self.mass = mass
def rank(n): return -n
TOTAL = base() + Plugin.known[0]().size + Planet.EARTH.mass + sorted(map(lambda n: n, [1, 2]), key=rank)[0]
def main(): return 1
if __name__ == "__main__": main()
""")
    assert (calc["TOTAL"], calc["First"]().work(), calc["main"]()) == (14, None, None)


def test_a_decorator_still_serves_other_modules():
    calc = loaded("""
def logged(target):
    def wrapper(): return target()
    return wrapper
def register(fn): return fn
""")
    assert calc["logged"](int)() is None and calc["register"](int) is int


@pytest.mark.parametrize(
    "source",
    [
        "# coding: latin-1\nf = {'é': lambda: 1}['é']\n".encode("latin-1"),
        "\ufeffdef f(é=1): return é\r\n".encode(),
        b"def f():\r\n\tif 1:\r\n\t\treturn 1",
    ],
)
def test_any_encoding_and_line_ending_is_kept(source):
    assert loaded(source)["f"]() is None
