"""The record follows a test to its new ids."""

import pytest

from harness.rules.evidence import drifted, followed


def test_each_line_keeps_its_kind_and_its_owner():
    record = {"A": frozenset(["test a", "test b", "proof tests"]), "B": frozenset(["borrowed a"])}
    heirs = {("A", "a"): ["b"], ("A", "b"): ["c", "d"], ("B", "a"): ["b"], ("C", "a"): ["b"]}
    assert followed(record, heirs) == {
        "A": {"test b", "test c", "test d", "proof tests"},
        "B": {"borrowed b"},
    }


@pytest.mark.parametrize(
    ("old", "new", "same"),
    [
        ("t.py::test_a[3f2a]", "t.py::test_a[<C at 0x7f>]", True),
        ("t.js::a > at 0x7f01 ok", "t.js::a > at 0x7f99 ok", True),
        ("t.js::a > greets bob", "t.js::a > greets eve", True),
        ("t_test.go::TestA/x", "t_test.go::TestA/y", True),
        ("t.py::test_1", "t.py::test_2", False),
        ("t.py::test_a[1]", "t.py::test_b[1]", False),
        ("t.py::test_a[1]", "u.py::test_a[2]", False),
    ],
)
def test_a_generated_id_may_differ_on_each_run(old, new, same):
    assert drifted({"A": frozenset([f"test {old}"])}, {new: "passed"}, [new]) == ({old: new} if same else {})


def test_a_skipped_test_has_not_drifted():
    outcomes = {"t.py::a[1]": "skipped", "t.py::a[2]": "passed"}
    assert drifted({"A": frozenset(["test t.py::a[1]"])}, outcomes, ["t.py::a[2]"]) == {}
