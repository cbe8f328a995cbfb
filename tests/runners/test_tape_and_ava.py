"""tape and AVA, installed from the registry."""

import pytest

pytestmark = pytest.mark.network

TAPE = """const test = require('tape');
test('adds', (t) => { t.ok(true); t.end(); });
test('breaks', (t) => { t.ok(false); t.end(); });
test('later', { skip: true }, (t) => t.end());
"""
AVA = """const test = require('ava');
test('adds', (t) => t.pass());
test('breaks', (t) => t.fail());
test.skip('later', (t) => t.pass());
"""
A = "test/a.js::"
EXPECTED = {f"{A}adds": "passed", f"{A}breaks": "failed", f"{A}later": "skipped"}


@pytest.mark.parametrize("package", ["tape@4", "tape@5", "ava@6"])
def test_results_are_heard_ignored_and_chosen(suite, package):
    suite.need("npm")
    is_tape = package.startswith("tape")
    command, text = ("tape test/a.js", TAPE) if is_tape else ("ava", AVA)
    suite.write({"package.json": "{}", "test/a.js": text})
    suite.shell(f"npm install --no-audit --no-fund {package}")
    assert suite.outcomes(command, code=1) == EXPECTED
    assert (suite.run(command, ignored=[f"{A}breaks"]).outcomes, suite.code) == (EXPECTED, 0)
    assert suite.run(command, tests=[f"{A}adds"]).outcomes == {f"{A}adds": "passed"}

    suite.write({"test/a.js": text + "test('quits', (t) => process.exit(0));"})
    assert suite.run(command).outcomes[f"{A}quits"] == "failed"
    if is_tape:
        suite.write(
            {"test/a.js": text + "test('out', (t) => t.test('in', (u) => { u.plan(2); u.pass(); }));"}
        )
        assert suite.run(command).outcomes[f"{A}out > in"] == "failed"
    else:
        suite.write({"test/a.js": "throw new Error('no');"})
        assert suite.outcomes(command, code=1) == {"test/a.js": "failed"}
