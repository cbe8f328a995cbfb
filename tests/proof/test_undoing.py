import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.model.undoing import undo


def text(letters):
    return "".join(f"{letter}\n" for letter in letters).encode()


@pytest.mark.parametrize(
    ("before", "after", "now", "expected"),
    [
        ("a", "ab", "ab", "a"),
        ("a", "ab", "abc", "ac"),
        ("ac", "abc", "XaYbZc", "XaYZc"),
        ("abc", "aBc", "XaBcY", "XabcY"),
        ("abc", "ac", "Xac", "Xabc"),
        ("abcde", "aBcDe", "aBXDe", "abXde"),
        ("abc", "aBc", "abcX", "abcX"),
        ("abc", "aBc", "aXc", None),
        ("a", "abc", "abXc", None),
        ("abc", "ac", "XY", None),
    ],
)
def test_a_change_goes_and_later_ones_stay(before, after, now, expected):
    assert undo(text(before), text(after), text(now)) == (expected and text(expected))


def test_a_last_line_that_gained_its_ending_is_no_conflict():
    assert undo(b"a\n", b"a\nb", b"a\nb\nc\n") == b"a\nc\n"


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(["old", "mine", "later"]), max_size=12))
def test_only_the_change_s_own_lines_go(kinds):
    def version(*wanted):
        return text(f"{kind} {number}" for number, kind in enumerate(kinds) if kind in wanted)

    found = undo(version("old"), version("old", "mine"), version("old", "mine", "later"))
    assert found == version("old", "later") or (found is None and "mine" in kinds and "later" in kinds)
