"""The bases of terms, statements and guards.

These are plain classes because Git hooks load them, and importing `dataclasses` would slow the commit.
"""


class Node:
    """It equals another node of its class that has the same fields."""

    def __eq__(self, other: object) -> bool:
        return type(self) is type(other) and vars(self) == vars(other)


class Statement(Node):
    """One step of a function's body."""


class Guard(Node):
    """A condition, loop or handler that stands between the start of a test and an assertion."""
